"""The Python package beside the loaders that people train with."""

import runpy
import subprocess
import tarfile
import warnings
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from corpus import RATE, all_speech
from harness import Bench, Job, installed
from inprocess import ROOT, against_fastest, on_cores, scaled, timed, use_the_build

EPOCHS = 12  # of the training example, for a corpus of an hour
MAX_FRAMES = 20000
LINE = "tempo-augment ! fbank num-mel-bins=80 dither=0 ! cmvn mode=utterance ! spec-augment"
FLAC_LINE = "speed-augment ! fbank preset=icefall ! spec-augment"
SHARD_SIZE = 50


def epochs_of(loader: Any, set_epoch: Callable[[int], object]) -> Job:
    """Each run is the next epoch."""
    numbers = count()

    def work() -> None:
        set_epoch(next(numbers))
        for _ in loader:
            pass

    return timed(work)


def batches(bench: Bench) -> None:
    """Reading the lists and starting workers come before the clock, on both sides."""
    import speechfeat

    loader = speechfeat.Loader(bench.corpus, LINE, max_frames=MAX_FRAMES, order="shuffle")
    paths = dict(line.split(" ", 1) for line in (bench.corpus / "wav.scp").read_text().splitlines())
    peers = {}
    if installed("torchaudio") and bench.has("sox"):
        from loaders import sox_loader

        theirs = sox_loader([[paths[key] for key in batch.keys] for batch in loader])
        peers["SoX and torchaudio"] = epochs_of(theirs, lambda _: None)
    if installed("lhotse"):
        from loaders import lhotse_loader

        theirs = lhotse_loader(paths, MAX_FRAMES / 100)
        peers["lhotse"] = epochs_of(theirs, theirs.sampler.set_epoch)
    ours = epochs_of(loader, loader.set_epoch)
    name = "tempo, fbank, CMVN and masks from WAV on two cores"
    against_fastest(bench, name, ours, peers, "15 times", bench.seconds)


def make_flac(bench: Bench) -> dict[str, str]:
    """The corpus as FLAC files in `files`, and the same in the tars of `shards`."""
    files, shards = bench.work / "files", bench.work / "shards"
    waves = sorted((bench.corpus / "audio").iterdir())
    paths = {wave.stem: f"{files / wave.stem}.flac" for wave in waves}
    if files.exists():
        return paths
    files.mkdir(), shards.mkdir()
    for first in range(0, len(waves), SHARD_SIZE):
        some = waves[first : first + SHARD_SIZE]
        command = ["flac", "--silent", f"--output-prefix={files}/", *(wave.name for wave in some)]
        subprocess.run(command, cwd=bench.corpus / "audio", check=True)
        with tarfile.open(shards / f"{first // SHARD_SIZE:06}.tar", "w") as shard:
            for wave in some:
                shard.add(files / f"{wave.stem}.flac", f"{wave.stem}.flac")
    return paths


def from_flac(bench: Bench, paths: dict[str, str]) -> None:
    """Speed, fbank and masks. Neither side has worker processes."""
    import speechfeat

    def epochs(location: Path | str) -> Job:
        loader = speechfeat.Loader(location, FLAC_LINE, max_frames=MAX_FRAMES, order="shuffle")
        return epochs_of(loader, loader.set_epoch)

    name, files = "speed, fbank and masks from FLAC on one core", epochs(bench.work / "files")
    if installed("lhotse"):
        from loaders import lhotse_loader

        theirs = lhotse_loader(paths, MAX_FRAMES / 100, workers=False)
        peer = epochs_of(theirs, theirs.sampler.set_epoch)
        bench.compare(name, files, peer, "25 times", chart="lhotse")
    last = (len(paths) - 1) // SHARD_SIZE
    shards = epochs(f"{bench.work}/shards/{{000000..{last:06}}}.tar")
    bench.compare("the same from tar shards, against single files", shards, files, "1 times")


def in_a_worker(bench: Bench, paths: dict[str, str]) -> None:
    """Both sides read FLAC, compute icefall's features, and send the batch to the parent."""
    if not installed("soundfile", "torchaudio"):
        return
    import speechfeat
    from loaders import in_one_worker, torchaudio_batch

    planner = speechfeat.Loader(bench.work / "files", max_frames=MAX_FRAMES, order="shuffle")
    lists = [[paths[key] for key in batch.keys] for batch in planner]
    ours = in_one_worker(lists, speechfeat.Pipeline("fbank preset=icefall", threads=1).batch)
    bench.compare(
        "Pipeline.batch in a forked DataLoader worker",
        epochs_of(ours, lambda _: None),
        epochs_of(in_one_worker(lists, torchaudio_batch), lambda _: None),
        "8 times",
        chart="soundfile and torchaudio",
    )


def example(bench: Bench) -> None:
    if not installed("torch"):
        return
    script = runpy.run_path(str(ROOT / "pipelines" / "train-ctc.py"))
    data, epochs = script["demo_corpus"](), scaled(bench, EPOCHS)
    bench.compare(
        "the training example, with augmentation against without",
        timed(lambda: list(script["train"](data, script["AUGMENTED"], epochs))),
        timed(lambda: list(script["train"](data, script["PLAIN"], epochs))),
        "0.95 times",
        epochs * len(all_speech()) / (4 * RATE),  # it is doubled, and a sample has two bytes
    )


def run(bench: Bench) -> None:
    if not installed("numpy"):
        return
    use_the_build(bench)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the peers' deprecations
        with on_cores(1):
            if bench.has("flac"):
                paths = make_flac(bench)
                from_flac(bench, paths)
                in_a_worker(bench, paths)
        with on_cores(2):
            batches(bench)
            example(bench)
