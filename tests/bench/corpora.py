"""Archives against Kaldi's copy-feats, and lists of a million utterances."""

import gzip
import json
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from corpus import RATE, SPEAKER_SIZE, all_speech, write_wav
from harness import Bench

UTTERANCES = 1_000_000  # with a corpus of an hour or more
CHAIN = "fbank num-mel-bins=80 ! cmvn"
PACKAGE = Path(__file__).resolve().parents[2] / "gst" / "python"
FIRST_BATCH = """
import sys, speechfeat
line = "speed-augment ! fbank num-mel-bins=80 ! spec-augment"
next(iter(speechfeat.Loader(sys.argv[1], line, max_frames=20000, order="shuffle")))
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0], flush=True)
"""


def archives(bench: Bench) -> None:
    """Both sides read one float archive, and write to the disk under test."""
    if not bench.has("copy-feats"):
        return
    stored = bench.work / "stored.ark"
    extract = f"corpussrc location={bench.corpus} ! fbank num-mel-bins=80"
    bench.launch(f"{extract} ! arkwriter location={stored}")()
    for name, ours, theirs in [
        ("compressed", "compress=true", f"--compress=true ark:{stored} ark:feats.ark"),
        ("as text", "text=true", f"ark:{stored} ark,t:feats.ark"),
    ]:
        bench.compare(
            f"an archive copied, {name}",
            bench.launch(f"arkreader location={stored} ! arkwriter location=feats.ark {ours}"),
            bench.shell(f"exec copy-feats {theirs}"),
            "5 times",
            chart="Kaldi",
        )
    stored.unlink()


def make_list(bench: Bench, count: int) -> Path:
    """A data directory with keys and paths as long as LibriSpeech's, all for one tiny recording."""
    directory = bench.work / f"list-{count}"
    directory.mkdir()
    audio = directory / "train-other-500-0000-000000-0000.wav"
    write_wav(audio, all_speech()[32000:33600])
    with (
        (directory / "wav.scp").open("w") as scp,
        (directory / "utt2spk").open("w") as utt2spk,
        (directory / "spk2utt").open("w") as spk2utt,
    ):
        for first in range(0, count, SPEAKER_SIZE):
            speaker = f"{first // SPEAKER_SIZE:08}"
            keys = [f"{speaker}-{i:07}" for i in range(first, min(first + SPEAKER_SIZE, count))]
            scp.writelines(f"{key} {audio}\n" for key in keys)
            utt2spk.writelines(f"{key} {speaker}\n" for key in keys)
            spk2utt.write(f"{speaker} {' '.join(keys)}\n")
    return directory


def first_features(bench: Bench, directory: Path) -> tuple[float, int]:
    """Seconds from the launch until features leave, and the peak of memory until then in bytes."""
    line = f"gst-launch-1.0 -q corpussrc location={directory} ! {CHAIN} ! arkwriter location=-"
    start = time.perf_counter()
    with subprocess.Popen(line.split(), env=bench.env, stdout=subprocess.PIPE) as process:
        if not process.stdout or not os.read(process.stdout.fileno(), 1):
            raise SystemExit(f"{line}\nwrote nothing")
        seconds = time.perf_counter() - start
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    return seconds, 1024 * int(status.partition("VmHWM:")[2].split()[0])


def lists(bench: Bench) -> None:
    large = max(round(UTTERANCES * min(bench.hours, 1)), 1000)
    directories = {count: make_list(bench, count) for count in (large // 10, large)}

    runs = [first_features(bench, directories[large]) for _ in range(1 + bench.rounds)][1:]
    seconds, peak = (statistics.median(side) for side in zip(*runs, strict=True))
    bench.report(
        f"start of a list of {large:,} utterances",
        f"{seconds:.2f} s and {peak / 1e6:.0f} MB until the first features",
        "2 s and 300 MB for a million",
    )

    writer = "arkwriter location=/dev/null utt2num-frames=frames manifest=manifest"
    jobs = {
        count: bench.launch(f"corpussrc location={directory} ! {CHAIN} ! {writer}")
        for count, directory in directories.items()
    }
    rounds = [[job() / count for count, job in jobs.items()] for _ in range(bench.rounds)]
    few, many = (statistics.median(side) for side in zip(*rounds, strict=True))
    bench.report(
        "whole run on one core, for each utterance of three frames",
        f"{few * 1e6:.1f} µs among {large // 10:,}, {many * 1e6:.1f} µs among {large:,}",
        "the same",
    )


def write_manifests(bench: Bench, count: int) -> dict[str, Path]:
    """With paths and transcripts as long as LibriSpeech's. The files are links to a hundred."""
    folder = bench.work / "manifests" / "train-other-500"
    folder.mkdir(parents=True)
    draw, speech = random.Random(0), all_speech()
    lengths = [draw.randrange(2 * RATE, 20 * RATE) for _ in range(100)]
    for number, length in enumerate(lengths):
        write_wav(folder / f"{number}.wav", speech[: 2 * length])
    words = [f"{draw.getrandbits(20):x}" for _ in range(5000)]
    texts = [" ".join(draw.choices(words, k=30)) for _ in range(5000)]

    paths = {"NeMo": folder / "train.json", "lhotse": folder / "cuts.jsonl.gz"}
    with paths["NeMo"].open("w") as nemo, gzip.open(paths["lhotse"], "wt", 6) as cuts:
        for i in range(count):
            key, text, length = f"{i // SPEAKER_SIZE:05}-{i:07}", texts[i % 5000], lengths[i % 100]
            path, seconds = f"{folder}/{key[:3]}/{key}.wav", length / RATE
            Path(path).parent.mkdir(exist_ok=True)
            Path(path).hardlink_to(folder / f"{i % 100}.wav")
            print(
                json.dumps({"audio_filepath": path, "duration": seconds, "text": text}), file=nemo
            )
            span = {"id": key, "start": 0.0, "duration": seconds, "channel": 0}
            said = span | {"recording_id": key, "text": text, "speaker": key[:5]}
            source = {"type": "file", "channels": [0], "source": path}
            recording = {"id": key, "sources": [source], "sampling_rate": RATE}
            recording |= {"num_samples": length, "duration": seconds, "channel_ids": [0]}
            cut = span | {"supervisions": [said], "recording": recording, "type": "MonoCut"}
            print(json.dumps(cut), file=cuts)
    return paths


def first_batch(bench: Bench, manifest: Path) -> tuple[float, int]:
    """Seconds from Python's start until a shuffled batch, and the peak of memory in bytes."""
    env = bench.env | {"PYTHONPATH": str(PACKAGE), "SPEECHFEAT_BUILD": str(bench.build)}
    start = time.perf_counter()
    words = [sys.executable, "-c", FIRST_BATCH, str(manifest)]
    with subprocess.Popen(words, env=env, stdout=subprocess.PIPE) as process:
        peak = process.stdout.readline() if process.stdout else b""
        seconds = time.perf_counter() - start
    if not peak:
        raise SystemExit(f"{manifest} gave no batch")
    return seconds, 1024 * int(peak)


def manifests(bench: Bench) -> None:
    count = max(round(UTTERANCES * min(bench.hours, 1)), 1000)
    for name, path in write_manifests(bench, count).items():
        runs = [first_batch(bench, path) for _ in range(1 + bench.rounds)][1:]
        seconds, peak = (statistics.median(side) for side in zip(*runs, strict=True))
        bench.report(
            f"a {name} manifest of {count:,} lines",
            f"{seconds:.2f} s and {peak / 1e6:.0f} MB until the first shuffled batch",
            "5 s and 400 MB for a million",
        )
        path.unlink()


def run(bench: Bench) -> None:
    archives(bench)
    lists(bench)
    manifests(bench)
