"""Many streams in one call, on one core: 10 ms of each for every push, in real time."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from corpus import RATE, all_speech
from harness import Bench

TICK = 0.01
START_TICKS, TICKS = 700, 1000
FBANK = "fbank num-mel-bins=80"
CASES = [(FBANK, 10000), (FBANK + " ! deltas ! cmvn mode=sliding", 3000)]


def from_python(line: str, count: int, speech: Path) -> None:
    """What streams.c does and prints."""
    import numpy as np
    import speechfeat

    samples = np.fromfile(speech, np.int16)
    size = round(RATE * TICK)
    pieces = samples[: len(samples) // size * size].reshape(-1, size)
    streams = speechfeat.Streams(line, count)
    random = np.random.default_rng(1)
    for number in random.permutation(count):
        streams.push(np.zeros((1, random.integers(size, 3 * size)), np.int16), streams=[number])

    seconds = []
    for tick in range(START_TICKS + TICKS):
        due = time.perf_counter() + TICK
        chunks = pieces[(37 * np.arange(count) + tick) % len(pieces)]
        start = time.perf_counter()
        rows, _ = streams.push(chunks)
        end = time.perf_counter()
        if tick >= START_TICKS:
            assert len(rows) == count
            seconds.append(end - start)
            time.sleep(max(due - end, 0))
    print(*np.percentile(seconds, [50, 99, 100]), statistics.mean(seconds))


def run(bench: Bench) -> None:
    speech = bench.work / "speech.raw"
    speech.write_bytes(all_speech())
    core = {max(os.sched_getaffinity(0))}
    package = Path(__file__).resolve().parents[2] / "gst" / "python"
    env = bench.env | {"SPEECHFEAT_BUILD": str(bench.build), "PYTHONPATH": str(package)}
    programs = {
        "C": [bench.build / "tests" / "live" / "benchstreams"],
        "Python": [sys.executable, "-B", __file__],
    }
    for line, count in CASES:
        for language, program in programs.items():
            output = subprocess.check_output(
                [*program, line, str(count), speech],
                env=env,
                preexec_fn=lambda: os.sched_setaffinity(0, core),
            )
            median, high, most, mean = map(float, output.split())
            bench.report(
                f"{count:,} streams of {line}, from {language}",
                f"a push takes {median * 1e3:.1f} ms, {high * 1e3:.1f} at the 99th percentile and "
                f"{most * 1e3:.1f} at most; the mean allows {count * TICK / mean:,.0f} streams",
                "10 ms",
            )


if __name__ == "__main__":
    from_python(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
