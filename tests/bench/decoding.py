"""Corpora in FLAC and in lossy codecs."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Bench

FBANK = "fbank num-mel-bins=80 ! arkwriter location=/dev/null"
LOSSY = [
    ("m4a", "-c:a aac", "4 times"),
    ("opus", "-c:a libopus -b:a 32k", "1.3 times"),
    ("mp3", "-ar 48000 -b:a 64k", "1.2 times"),
]


def encode(bench: Bench, ending: str, command: str) -> Path:
    """`command` has a {} for the input and one for the output."""
    folder = bench.work / ending
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    lines = [
        command.format(path, folder / f"{path.stem}.{ending}").split()
        for path in (bench.corpus / "audio").iterdir()
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(subprocess.check_call, lines))
    return folder


def flac(bench: Bench) -> None:
    folder = encode(bench, "flac", "flac -s {} -o {}")
    ours = bench.launch(f"corpussrc location={folder} ! {FBANK}")
    # Without a digest to check, flac only decodes, as we do.
    plain = bench.work / "no-digest"
    plain.mkdir()
    for path in folder.iterdir():
        data = path.read_bytes()
        (plain / path.name).write_bytes(data[:26] + bytes(16) + data[42:])
    bench.compare(
        "decoding FLAC",
        bench.launch(f"corpussrc location={plain} ! fakesink"),
        bench.shell(f"exec flac --totally-silent -t {plain}/*"),
        "5 times",
        chart="libFLAC",
    )
    wav = bench.launch(f"corpussrc location={bench.corpus}/audio ! {FBANK}")
    bench.compare("a FLAC corpus against the same as WAV", ours, wav, "0.63 times")
    two = bench.launch(f"corpussrc location={folder} ! {FBANK}", cores=2)
    bench.compare("a FLAC corpus on two cores against one", two, ours, "1.8 times")
    if bench.has("compute-fbank-feats"):
        scp = bench.work / "flac.scp"
        scp.write_text("".join(f"{p.stem} flac -c -d -s {p} |\n" for p in sorted(folder.iterdir())))
        kaldi = bench.shell(f"compute-fbank-feats --num-mel-bins=80 scp:{scp} ark:/dev/null")
        bench.compare("fbank from FLAC", ours, kaldi, "25 times", chart="Kaldi")


def lengths(bench: Bench, name: str, folder: Path) -> None:
    """The run sorts the corpus, and ends at its first utterance."""
    survey = bench.shell(
        f"SPEECHFEAT_CACHE=$PWD exec gst-launch-1.0 -q corpussrc location={folder} order=shortest "
        "write-order=order ! fakesink num-buffers=1"
    )
    decoding = bench.launch(f"corpussrc location={folder} ! fakesink")
    bench.compare(f"the lengths of {name} against decoding", survey, decoding, "15 times")


def lossy(bench: Bench) -> None:
    for ending, options, target in LOSSY:
        folder = encode(bench, ending, f"ffmpeg -v error -nostdin -i {{}} {options} {{}}")
        line = f"corpussrc location={folder} ! {FBANK}"
        if other := bench.earlier(line):
            bench.compare(f"{ending} against the other version", bench.launch(line), other, target)
        wav = bench.launch(f"corpussrc location={bench.corpus}/audio ! {FBANK}")
        bench.compare(f"{ending} against WAV", bench.launch(line), wav, "")
    lengths(bench, "MP3", bench.work / "mp3")
    untagged = "ffmpeg -v error -nostdin -i {} -ar 48000 -b:a 64k -write_xing 0 {}"
    lengths(bench, "MP3 without tags", encode(bench, "mp3", untagged))


def run(bench: Bench) -> None:
    if bench.has("flac"):
        flac(bench)
    if bench.has("ffmpeg"):
        lossy(bench)
