#!/usr/bin/env python3
"""Settings of the pitch tracker. Run as a script, with Kaldi on PATH, it remakes pitch.npz."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support import SPEECH, flags, joined, make_data, read_ark, read_wav, shell, write_wav

STORED = Path(__file__).resolve().with_name("pitch.npz")
LIVE = "simulate-first-pass-online=true frames-per-chunk=10"

TRACKERS = [
    "",
    "snip-edges=false",
    "frames-per-chunk=10",
    "frames-per-chunk=7 recompute-frame=100 snip-edges=false",
    "nccf-ballast-online=true frames-per-chunk=25",
    LIVE,
    f"{LIVE} max-frames-latency=20 recompute-frame=120",
    f"{LIVE} max-frames-latency=5 nccf-ballast-online=true snip-edges=false",
    "simulate-first-pass-online=true frames-per-chunk=1",
    "sample-frequency=8000",
    f"sample-frequency=22050 {LIVE}",
    "sample-frequency=44100",
    "min-f0=70 max-f0=600 soft-min-f0=20 delta-pitch=0.01 penalty-factor=0.3",
    "frame-length=32 frame-shift=12.5 preemphasis-coefficient=0.6 snip-edges=false",
    "resample-frequency=6000 lowpass-cutoff=1500 lowpass-filter-width=2 upsample-filter-width=3",
    "nccf-ballast=10 min-f0=30",
]
PROCESSORS = [
    "",
    "add-raw-log-pitch=true pov-scale=1 pov-offset=0.5 pitch-scale=3 delta-pitch-scale=2",
    "normalization-left-context=100 normalization-right-context=10 delay=5 delta-window=4",
    "add-pov-feature=false add-normalized-log-pitch=false",
]


def make_input(options, small):
    """`data`: the recordings, labelled with the rate of the options; or only one and a snippet."""
    settings = dict(option.split("=") for option in options.split())
    rate = settings.get("sample-frequency", 16000)
    recordings = [read_wav(path) for path in (SPEECH[6:7] if small else SPEECH)]
    recordings.append(recordings[0][9000:11000])
    # Without snip-edges, Kaldi's last frames go wrong after a chunk that gives fewer than two.
    if "snip-edges" in settings and "frames-per-chunk" in settings:
        chunk = 160 * int(settings["frames-per-chunk"])
        recordings = [x[: len(x) // chunk * chunk] for x in recordings]
    Path("audio").mkdir(exist_ok=True)
    paths = [write_wav(f"audio/{n:02}.wav", x, int(rate)) for n, x in enumerate(recordings)]
    make_data("data", [(f"u{n:02}", "s", path) for n, path in enumerate(paths)])


def kaldi_pitch(options):
    return read_ark(shell(f"compute-kaldi-pitch-feats {flags(options)} scp:data/wav.scp ark:-"))


def main():
    stored = {}
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        for options in TRACKERS:
            make_input(options, small=True)
            stored[f"at {options}"] = joined(kaldi_pitch(options))
    np.savez_compressed(STORED, **stored)


if __name__ == "__main__":
    main()
