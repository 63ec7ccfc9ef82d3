"""Noise and reverberation, beside lhotse and scipy."""

import warnings
from pathlib import Path
from typing import Any

import training
from arrays import CLIP_SECONDS, CLIPS, cut_clips
from harness import Bench, installed
from inprocess import on_cores, on_each, scaled, use_the_build

ROOMS = 200
NOISE_SECONDS = 60
NOISES = 120  # for a corpus of an hour; well over what a bank keeps
FBANK = "fbank num-mel-bins=80"


def make_banks(bench: Bench) -> Path:
    import numpy as np
    import sounds

    draw, banks = np.random.default_rng(0), bench.work / "banks"
    for number in range(scaled(bench, ROOMS)):
        sounds.write(banks / f"rirs/{number}.wav", sounds.room(draw))
    for number in range(scaled(bench, NOISES)):
        sounds.write(banks / f"musan/{number}.wav", sounds.coloured_noise(draw, NOISE_SECONDS))
    return banks


def recipe(bench: Bench, banks: Path) -> None:
    """Neither side has worker processes."""
    if not bench.has("flac") or not installed("lhotse"):
        return
    import speechfeat
    from loaders import lhotse_loader

    line = (
        f"speed-augment ! reverb-augment location={banks}/rirs"
        f" ! noise-augment location={banks}/musan ! fbank preset=icefall"
        " ! spec-augment preset=icefall"
    )
    frames = training.MAX_FRAMES
    theirs = lhotse_loader(training.make_flac(bench), frames / 100, workers=False, banks=banks)
    ours = speechfeat.Loader(bench.work / "files", line, max_frames=frames, order="shuffle")
    bench.compare(
        "speed, rooms, noise, fbank, warp and masks from FLAC on one core",
        training.epochs_of(ours, ours.set_epoch),
        training.epochs_of(theirs, theirs.sampler.set_epoch),
        "20 times",
        chart="lhotse",
    )


def convolution(bench: Bench, banks: Path, clips: list[Any]) -> None:
    """scipy only convolves, in single precision. We also align the result and set its level."""
    if not installed("scipy"):
        return
    import speechfeat
    from scipy.signal import fftconvolve

    front = speechfeat.Pipeline(f"reverb-augment location={banks}/rirs probability=1")
    response, rate = speechfeat.load(banks / "rirs/0.wav")
    bench.compare(
        "reverberation of 10 s, with a response of 1 s",
        on_each(lambda clip: front(clip, rate), clips),
        on_each(lambda clip: fftconvolve(clip, response), clips),
        "4 times",
        len(clips) * CLIP_SECONDS,
        chart="scipy",
    )


def cost_of_noise(bench: Bench, banks: Path) -> None:
    source = f"corpussrc location={bench.corpus}"
    alone = bench.launch(f"{source} ! {FBANK} ! fakesink")
    for name, bank in [("beyond max-memory", "musan"), ("of one clip", "musan/0.wav")]:
        noise = f"noise-augment location={banks / bank} probability=1"
        both = bench.launch(f"{source} ! {noise} ! {FBANK} ! fakesink")
        bench.compare(
            f"noise from a bank {name} and fbank, against fbank", both, alone, "0.8 times"
        )


def run(bench: Bench) -> None:
    if not installed("numpy"):
        return
    use_the_build(bench)
    banks = make_banks(bench)
    cost_of_noise(bench, banks)
    with warnings.catch_warnings(), on_cores(1):
        warnings.simplefilter("ignore")  # the peers' deprecations
        convolution(bench, banks, cut_clips(scaled(bench, CLIPS), CLIP_SECONDS))
        recipe(bench, banks)
