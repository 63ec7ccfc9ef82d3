"""bench_lines.py HOURS: times runs from WAV files to an archive, on the card and on all cores.

A run includes the start of the process and of CUDA. Two sizes of corpus tell that from the rest.
"""

import array
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from corpus import make_corpus
from reporting import TIMES, figure

LINES = ["fbank num-mel-bins=80", "tempo-augment ! fbank num-mel-bins=80"]
BACKENDS = {"cuda": "the card", "cpu": "the CPU"}
REPEATS = 2


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(line: str, backend: str, corpus: Path, output: Path) -> tuple[float, float]:
    """The seconds that passed, and those that all threads used."""
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    elements = " ! ".join(f"{element} backend={backend}" for element in line.split(" ! "))
    command = ["gst-launch-1.0", "-q", "corpussrc", f"location={corpus}", "!", *elements.split()]
    command += ["!", "arkwriter", f"location={output / 'feats.ark'}"]
    start, used = time.perf_counter(), processor_seconds()
    subprocess.run(command, check=True)
    return time.perf_counter() - start, processor_seconds() - used


def glimpse(archive: Path) -> tuple[int, array.array]:
    """Its size and its last rows, which are all of one utterance."""
    with archive.open("rb") as file:
        size = file.seek(0, 2)
        file.seek(-4 * 80 * 100, 2)
        return size, array.array("f", file.read())


def time_line(line: str, corpus: Path, output: Path) -> dict[str, tuple[float, float]]:
    """The best run of each back end. They take turns, and must write the same."""
    times: dict[str, list[tuple[float, float]]] = {backend: [] for backend in BACKENDS}
    written = {}
    for backend in [*BACKENDS] * REPEATS:
        times[backend].append(run(line, backend, corpus, output))
        written[backend] = glimpse(output / "feats.ark")
    (size, values), (cpu_size, cpu_values) = written["cuda"], written["cpu"]
    difference = sum(abs(a - b) for a, b in zip(values, cpu_values, strict=True)) / len(values)
    assert size == cpu_size and difference < 1e-3, f"{line}: the archives differ ({difference})"
    return {backend: min(runs) for backend, runs in times.items()}


def main(hours: float, work: Path) -> None:
    file_system = subprocess.check_output(["stat", "-f", "-c", "%T", work], text=True).strip()
    figure("The files", f"on {file_system}, read from the page cache; best of {REPEATS} runs")
    corpora = {work / "small": hours / 4, work / "large": hours}
    audio = [make_corpus(folder, size) for folder, size in corpora.items()]
    for line in LINES:
        results = []
        for corpus, seconds in zip(corpora, audio, strict=True):
            results.append(time_line(line, corpus, work / "output"))
            for backend, (passed, used) in results[-1].items():
                figure(
                    f"`{line} ! arkwriter`, {seconds / 3600:.2g} h, on {BACKENDS[backend]}",
                    f"{passed:.2f} s, {seconds / passed:,.0f}{TIMES} real time, "
                    f"{used:.1f} s of CPU",
                )
        for backend, name in BACKENDS.items():
            extra = results[1][backend][0] - results[0][backend][0]
            rate = (
                f"{(audio[1] - audio[0]) / extra:,.0f}{TIMES} real time"
                if extra > 0
                else "too short"
            )
            figure(f"The same on {name}, from the difference between the sizes", rate)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(float(sys.argv[1]), Path(folder))
