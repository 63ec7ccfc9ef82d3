"""The Python package beside the extractors and loaders that people train with."""

import importlib
import importlib.util
import os
import runpy
import statistics
import subprocess
import sys
import tarfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from corpus import RATE, all_speech
from harness import Bench, Job, installed

ROOT = Path(__file__).resolve().parents[2]
CLIP_SECONDS = 10
CLIPS = 200  # in one job, for a corpus of an hour
CALLS = 2000  # on one second, likewise
EPOCHS = 12  # of the training example, likewise
MAX_FRAMES = 20000
LINE = "tempo-augment ! fbank num-mel-bins=80 dither=0 ! cmvn mode=utterance ! spec-augment"
FLAC_LINE = "speed-augment ! fbank preset=icefall ! spec-augment"
SHARD_SIZE = 50


def scaled(bench: Bench, number: int) -> int:
    return max(round(number * min(bench.hours, 1)), 1)


@contextmanager
def on_cores(cores: int) -> Iterator[None]:
    """Confines this process, with the threads that it has and the workers that it starts."""

    def confine(allowed: set[int]) -> None:
        for thread in Path("/proc/self/task").iterdir():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), allowed)
        if importlib.util.find_spec("torch"):
            importlib.import_module("torch").set_num_threads(len(allowed))

    before = os.sched_getaffinity(0)
    confine(set(sorted(before)[-cores:]))
    try:
        yield
    finally:
        confine(before)


def timed(work: Callable[[], object]) -> Job:
    def job() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return job


def on_each(extract: Callable[[Any], object], clips: list[Any]) -> Job:
    def work() -> None:
        for clip in clips:
            extract(clip)

    return timed(work)


def against_fastest(
    bench: Bench, name: str, ours: Job, peers: dict[str, Job], target: str, audio: float
) -> None:
    seconds = {peer: min(job(), job()) for peer, job in peers.items()}
    for peer, taken in seconds.items():
        bench.report(f"{name}, {peer} alone", f"{audio / taken:,.0f} times real time", "")
    if peers:
        fastest = min(seconds, key=seconds.__getitem__)
        bench.compare(name, ours, peers[fastest], target, audio, chart=fastest)


def cut_clips(number: int) -> list[Any]:
    import numpy as np

    speech = np.frombuffer(all_speech(), "<i2").astype(np.float32) / 32768
    starts = np.linspace(0, len(speech) // 2, number, dtype=int)
    return [speech[start : start + CLIP_SECONDS * RATE] for start in starts]


def fbank(bench: Bench, clips: list[Any]) -> None:
    """Everyone computes icefall's features, from the type of input that suits them best."""
    import speechfeat

    peers = {}
    if installed("torchaudio"):
        import torch
        from torchaudio.compliance import kaldi

        peers["torchaudio"] = on_each(
            lambda clip: kaldi.fbank(clip, num_mel_bins=80, snip_edges=False, high_freq=-400),
            [torch.from_numpy(clip)[None] for clip in clips],
        )
    if installed("kaldi_native_fbank"):
        import kaldi_native_fbank as knf

        options = knf.FbankOptions()
        options.frame_opts.dither, options.frame_opts.snip_edges = 0, False
        options.mel_opts.num_bins, options.mel_opts.high_freq = 80, -400

        def online(samples: list[float]) -> None:
            """At its best: no frame is copied to Python."""
            extractor = knf.OnlineFbank(options)
            extractor.accept_waveform(RATE, samples)
            extractor.input_finished()

        peers["kaldi-native-fbank"] = on_each(online, [clips[0].tolist()] * len(clips))
    if installed("lhotse"):
        import lhotse

        layers = lhotse.Fbank()
        peers["lhotse"] = on_each(lambda clip: layers.extract(clip, RATE), clips)

    ours = on_each(lambda clip: speechfeat.fbank(clip, preset="icefall"), clips)
    audio = len(clips) * CLIP_SECONDS
    against_fastest(bench, "fbank of arrays", ours, peers, "12 times", audio)


def whisper(bench: Bench, clips: list[Any]) -> None:
    """Both pad to 30 s, as the model needs."""
    if not installed("transformers", "torch"):
        return
    import speechfeat
    import transformers

    extractor = transformers.WhisperFeatureExtractor()
    bench.compare(
        "Whisper log-mel",
        on_each(lambda clip: speechfeat.fbank(clip, preset="whisper", pad_duration=30), clips),
        on_each(lambda clip: extractor(clip, sampling_rate=RATE), clips),
        "8 times",
        len(clips) * CLIP_SECONDS,
        chart="transformers",
    )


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
    against_fastest(bench, "augmented batches", ours, peers, "15 times", bench.seconds)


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


def use_the_build(bench: Bench) -> None:
    """Before the package is imported."""
    sys.path.insert(0, str(ROOT / "gst" / "python"))
    os.environ["SPEECHFEAT_BUILD"] = str(bench.build)
    os.environ["GST_REGISTRY"] = bench.env["GST_REGISTRY"]
    os.environ["SPEECHFEAT_CACHE"] = bench.env["SPEECHFEAT_CACHE"] = str(bench.work / "cache")


def run(bench: Bench) -> None:
    if not installed("numpy"):
        return
    use_the_build(bench)
    clips = cut_clips(scaled(bench, CLIPS))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the peers' deprecations
        with on_cores(1):
            overhead(bench, clips[0])
            fbank(bench, clips)
            whisper(bench, clips)
            nemo(bench, clips)
            if bench.has("flac"):
                paths = make_flac(bench)
                from_flac(bench, paths)
                in_a_worker(bench, paths)
        with on_cores(2):
            batches(bench)
            example(bench)
