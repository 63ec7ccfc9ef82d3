"""Features of arrays from Python, beside the fastest of the other extractors."""

import statistics
import subprocess
import warnings
from typing import Any

from corpus import RATE, all_speech
from harness import Bench, installed
from inprocess import against_fastest, on_cores, on_each, scaled, use_the_build
from training import LINE

CLIP_SECONDS = 10
CLIPS = 200  # in one job, for a corpus of an hour
CALLS = 2000  # on one second, likewise
AGREEMENT = 1e-3  # the mean difference between a peer's features and ours


def cut_clips(number: int, seconds: int) -> list[Any]:
    import numpy as np

    speech = np.frombuffer(all_speech(), "<i2").astype(np.float32) / 32768
    starts = np.linspace(0, len(speech) // 2, number, dtype=int)
    return [speech[start : start + seconds * RATE] for start in starts]


def race(
    bench: Bench, name: str, ours: Any, peers: dict[str, Any], clips: list[Any], target: str
) -> None:
    """The peers are of extractors.py. Each must first show that it computes what we do."""
    expected = ours(clips[0])
    for peer, extractor in peers.items():
        if extractor.features:
            difference = abs(extractor.features(clips[0]) - expected).mean()
            assert difference < AGREEMENT, f"{name}: {peer} differs by {difference}"
    jobs = {peer: on_each(e.extract, e.prepare(clips)) for peer, e in peers.items()}
    against_fastest(bench, name, on_each(ours, clips), jobs, target, sum(map(len, clips)) / RATE)


def fbank(bench: Bench, clips: list[Any]) -> None:
    """With a Hamming window, because asrfront has no other."""
    import extractors
    import speechfeat

    def ours(clip: Any) -> Any:
        return speechfeat.fbank(clip, num_mel_bins=80, dither=0, window_type="hamming")

    race(bench, "fbank of arrays", ours, extractors.for_kaldi(), clips, "2.4 times")


def whisper(bench: Bench, seconds: int, target: str) -> None:
    """All pad to 30 s, as the model needs."""
    import extractors
    import speechfeat

    def ours(clip: Any) -> Any:
        return speechfeat.fbank(clip, preset="whisper", pad_duration=30)

    clips = cut_clips(scaled(bench, CLIPS), seconds)
    race(bench, f"Whisper log-mel of {seconds} s", ours, extractors.for_whisper(), clips, target)


def nemo(bench: Bench, clips: list[Any]) -> None:
    """Both normalise each clip."""
    if not installed("transformers", "torch", "librosa"):
        return
    import speechfeat
    import transformers

    extractor = transformers.ParakeetFeatureExtractor()
    bench.compare(
        "NeMo log-mel",
        on_each(lambda clip: speechfeat.fbank(clip, preset="nemo"), clips),
        on_each(lambda clip: extractor(clip, sampling_rate=RATE), clips),
        "5 times",
        len(clips) * CLIP_SECONDS,
        chart="transformers",
    )


def overhead(bench: Bench, clip: Any) -> None:
    """What a call on one second of audio costs beyond the time inside its kernels."""
    import speechfeat

    second, keys = clip[:RATE], [str(number) for number in range(scaled(bench, CALLS))]
    second.tofile(bench.work / "second.f32")
    for line in ["fbank num-mel-bins=80", LINE]:
        front = speechfeat.Pipeline(line)
        calls = on_each(lambda key, front=front: front(second, RATE, key=key), keys)
        program = [bench.build / "tests/python/kerneltime", line, "second.f32", str(len(keys))]
        pairs = [
            (calls(), float(subprocess.check_output(program, cwd=bench.work, env=bench.env)))
            for _ in range(4 * bench.rounds + 1)
        ][1:]
        beyond = statistics.median(whole - kernels for whole, kernels in pairs) / len(keys)
        kernels = statistics.median(kernels for _, kernels in pairs) / len(keys)
        figure = f"{beyond * 1e6:.1f} µs beyond {kernels * 1e6:.1f} µs of kernels"
        bench.report(f"a call of Pipeline({line!r}) on 1 s", figure, "20 µs")


def run(bench: Bench) -> None:
    if not installed("numpy"):
        return
    use_the_build(bench)
    clips = cut_clips(scaled(bench, CLIPS), CLIP_SECONDS)
    with warnings.catch_warnings(), on_cores(1):
        warnings.simplefilter("ignore")  # the peers' deprecations
        overhead(bench, clips[0])
        fbank(bench, clips)
        whisper(bench, 30, "1.6 times")
        whisper(bench, CLIP_SECONDS, "1.5 times")
        nemo(bench, clips)
