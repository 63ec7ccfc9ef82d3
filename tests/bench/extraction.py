"""Features from a corpus, beside Kaldi's programs."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from corpus import RATE, all_speech, make_corpus
from harness import Bench, Job

RECIPE = "fbank num-mel-bins=80 ! deltas ! cmvn ! arkwriter location=feats.ark scp=feats.scp"
CHUNK = 1 << 20


def against_kaldi(
    bench: Bench, name: str, line: str, target: str, corpus: Path | None = None, audio: float = 0
) -> None:
    """`line` is an element with its properties, which are Kaldi's options too."""
    corpus = corpus or bench.corpus
    element, *options = line.split()
    flags = " ".join(f"--{option}" for option in options)
    bench.compare(
        name,
        bench.launch(f"corpussrc location={corpus} ! {line} ! arkwriter location=/dev/null"),
        bench.shell(f"compute-{element}-feats {flags} scp:{corpus}/wav.scp ark:/dev/null"),
        target,
        audio,
        chart="Kaldi",
    )


def plain_write(bench: Bench, data: bytes) -> Job:
    def job() -> float:
        path = bench.fresh_folder() / "plain"
        start = time.perf_counter()
        with path.open("wb", buffering=0) as file:
            for offset in range(0, len(data), CHUNK):
                file.write(memoryview(data)[offset : offset + CHUNK])
            os.fdatasync(file.fileno())
        return time.perf_counter() - start

    return job


def peak_megabytes(bench: Bench, corpus: Path) -> float:
    """From GNU time, because a child of this process would start with its size."""
    line = f"time -f %M gst-launch-1.0 -q corpussrc location={corpus} ! {RECIPE}"
    run = subprocess.run(
        line.split(), cwd=bench.fresh_folder(), env=bench.env, capture_output=True, check=True
    )
    return int(run.stderr.split()[-1]) * 1024 / 1e6


def recipe(bench: Bench) -> None:
    data = bench.corpus
    ours = bench.launch(f"corpussrc location={data} ! {RECIPE}", cores=2)
    kaldi = f"""compute-fbank-feats --num-mel-bins=80 scp:{data}/wav.scp ark:- |
        add-deltas ark:- ark:raw
        compute-cmvn-stats --spk2utt=ark:{data}/spk2utt ark:raw ark:stats
        apply-cmvn --utt2spk=ark:{data}/utt2spk ark:stats ark:raw ark,scp:feats.ark,feats.scp"""
    bench.compare(
        "the recipe to disk, two cores",
        ours,
        bench.shell(kaldi, cores=2),
        "20 times",
        chart="Kaldi",
    )
    ours()
    write = plain_write(bench, (bench.work / "out" / "feats.ark").read_bytes())
    bench.compare("the recipe against a plain synced write", ours, write, "0.77 times")

    if not bench.has("time"):
        return
    larger = bench.work / "larger"
    larger.mkdir()
    for name in ["wav.scp", "utt2spk"]:
        rows = [line.split() for line in (data / name).read_text().splitlines()]
        (larger / name).write_text(
            "".join(
                f"{copy}{key} {copy if name == 'utt2spk' else ''}{value}\n"
                for copy in range(10)
                for key, value in rows
            )
        )
    small, large = peak_megabytes(bench, data), peak_megabytes(bench, larger)
    bench.report(
        "the recipe's peak memory",
        f"{small:.0f} MB, and {large:.0f} MB on ten times the corpus",
        "under 200 MB, and within 15%",
    )


def other_shapes(bench: Bench) -> None:
    """Without dither, which is where Kaldi is fastest."""
    line = "fbank num-mel-bins=80 dither=0"
    job = "fbank, dither 0"
    against_kaldi(bench, f"{job}, 400-point FFT", f"{line} round-to-power-of-two=false", "10 times")
    for name, seconds, rate, options in [
        ("utterances of 0.5 to 2 s", (0.5, 2), RATE, ""),
        ("8 kHz", (2, 20), 8000, "sample-frequency=8000"),
        ("48 kHz resampled to 16 kHz", (2, 20), 48000, "allow-downsample=true"),
    ]:
        raw = "-t s16 -c 1 -r"
        speech = subprocess.check_output(
            f"sox -V1 -D {raw} {RATE} - {raw} {rate} -".split(), input=all_speech()
        )
        corpus = bench.work / "shape"
        audio = make_corpus(corpus, bench.hours, seconds, speech, rate)
        against_kaldi(bench, f"{job}, {name}", f"{line} {options}", "10 times", corpus, audio)
        shutil.rmtree(corpus)


def run(bench: Bench) -> None:
    if bench.has("compute-fbank-feats"):
        fbank, mfcc = "fbank num-mel-bins=80", "mfcc num-mel-bins=40 num-ceps=40"
        against_kaldi(bench, "fbank", fbank, "60 times")
        against_kaldi(bench, "fbank, dither 0", f"{fbank} dither=0", "18 times")
        against_kaldi(bench, "MFCC", mfcc, "25 times")
        against_kaldi(bench, "MFCC, dither 0", f"{mfcc} dither=0", "9 times")
        recipe(bench)
        if bench.has("sox"):
            other_shapes(bench)
