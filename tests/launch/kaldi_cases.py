#!/usr/bin/env python3
"""Kaldi's command lines beside ours. Run as a script, with Kaldi on PATH, it remakes kaldi.npz.

Every case reads `data`, and `in.ark`, which holds features of it that Kaldi made.
"""

import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support import SPEECH, flags, joined, make_data, read_ark, read_wav, shell, write_wav

STORED = Path(__file__).resolve().with_name("kaldi.npz")


@dataclass
class Case:
    kind: str  # which tolerance applies
    kaldi: str  # writes an archive to standard output
    ours: str
    rate: int = 16000  # that the recordings are labelled with


def front_end(element, options, kind=None, rate=16000):
    options = f"dither=0 {options}"
    return Case(
        kind or element,
        f"compute-{element}-feats {flags(options)} scp:data/wav.scp ark:-",
        f"corpussrc location=data ! {element} {options}",
        rate,
    )


def rows(kaldi, ours, kind="rows"):
    return Case(kind, kaldi, f"arkreader location=in.ark utt2spk=data/utt2spk ! {ours}")


def same_options(program, element, options, kind="rows"):
    return rows(f"{program} {flags(options)} ark:in.ark ark:-", f"{element} {options}", kind)


SPEAKER_STATS = "compute-cmvn-stats --spk2utt=ark:data/spk2utt ark:in.ark ark:stats.ark"
GLOBAL_STATS = "compute-cmvn-stats ark:in.ark stats.mat"


def speaker_cmvn(options):
    return rows(
        f"{SPEAKER_STATS}; apply-cmvn {flags(options)} "
        "--utt2spk=ark:data/utt2spk ark:stats.ark ark:in.ark ark:-",
        f"cmvn {options}",
    )


def online_cmvn(options):
    return rows(
        f"apply-cmvn-online {flags(options)} "
        "--spk2utt=ark:data/spk2utt global.mat ark:in.ark ark:-",
        f"cmvn mode=online stats=global.mat {options}",
    )


CASES = [
    *(
        front_end("fbank", options)
        for options in [
            "",
            "num-mel-bins=80",
            "num-mel-bins=126",
            "snip-edges=false",
            "snip-edges=false frame-length=20 frame-shift=33",
            "frame-length=32 frame-shift=7.3",
            "frame-length=10 frame-shift=25 num-mel-bins=12",
            "frame-length=64",
            "round-to-power-of-two=false num-mel-bins=40",
            "round-to-power-of-two=false frame-length=21",
            "remove-dc-offset=false preemphasis-coefficient=0",
            "preemphasis-coefficient=0.5 window-type=hanning",
            "window-type=hamming",
            "window-type=sine",
            "window-type=rectangular",
            "window-type=blackman blackman-coeff=0.45",
            "low-freq=300 high-freq=3400",
            "low-freq=0 high-freq=-400",
            "vtln-warp=0.9",
            "vtln-warp=1.15 vtln-low=200 vtln-high=6000",
            "use-power=false",
        ]
    ),
    front_end("fbank", "use-log-fbank=false", "linear"),
    front_end("fbank", "use-log-fbank=false use-power=false", "linear"),
    front_end("fbank", "use-energy=true", "energy first"),
    front_end("fbank", "use-energy=true raw-energy=false energy-floor=1e6", "energy first"),
    front_end("fbank", "use-energy=true htk-compat=true", "energy last"),
    front_end("fbank", "subtract-mean=true", "centred"),
    front_end("fbank", "sample-frequency=8000", rate=8000),
    front_end("fbank", "sample-frequency=8200", rate=8200),
    front_end("fbank", "sample-frequency=22050", rate=22050),
    front_end("fbank", "sample-frequency=44100 round-to-power-of-two=false", rate=44100),
    front_end("fbank", "allow-downsample=true", rate=48000),
    front_end("fbank", "allow-downsample=true", rate=22050),
    front_end("fbank", "allow-upsample=true high-freq=3900", rate=8000),
    *(
        front_end("mfcc", options)
        for options in [
            "",
            "use-energy=false",
            "num-mel-bins=40 num-ceps=40 use-energy=false high-freq=-400",
            "num-mel-bins=26 num-ceps=26 cepstral-lifter=0",
            "htk-compat=true",
            "htk-compat=true use-energy=false cepstral-lifter=10",
            "raw-energy=false energy-floor=1e6 snip-edges=false",
            "vtln-warp=1.1 subtract-mean=true",
        ]
    ),
    *(
        front_end("plp", options)
        for options in [
            "",
            "use-energy=false",
            "htk-compat=true",
            "htk-compat=true use-energy=false cepstral-lifter=10 num-ceps=9",
            "num-mel-bins=40 lpc-order=20 num-ceps=21 low-freq=64 high-freq=-400",
            "num-mel-bins=5 lpc-order=1 num-ceps=1 use-energy=false",
            "compress-factor=0.2 cepstral-lifter=0 use-energy=false",
            "raw-energy=false energy-floor=1e6 snip-edges=false window-type=hamming",
            "round-to-power-of-two=false remove-dc-offset=false preemphasis-coefficient=0.5",
            "vtln-warp=0.85 use-energy=false",
            "vtln-warp=1.15 vtln-low=200 vtln-high=6000 subtract-mean=true",
        ]
    ),
    front_end("plp", "cepstral-scale=10", "plp times 10"),
    front_end("plp", "sample-frequency=8000", rate=8000),
    front_end("plp", "allow-downsample=true", rate=22050),
    *(
        front_end("spectrogram", options)
        for options in [
            "",
            "raw-energy=false energy-floor=1e6 snip-edges=false frame-length=8 frame-shift=20",
            "round-to-power-of-two=false frame-length=10.5 frame-shift=30 window-type=hamming",
        ]
    ),
    front_end("spectrogram", "sample-frequency=8000 frame-shift=30", rate=8000),
    *(
        front_end("spectrogram", f"return-raw-fft=true frame-shift=60 {options}", "raw fft")
        for options in ["", "round-to-power-of-two=false", "frame-length=8 remove-dc-offset=false"]
    ),
    *(
        same_options("add-deltas", "deltas", options)
        for options in ["", "delta-order=0", "delta-order=3 delta-window=4", "truncate=5"]
    ),
    same_options("splice-feats", "splice", "", "exact"),
    rows(
        "splice-feats --left-context=3 --right-context=0 ark:in.ark ark:- | "
        "subsample-feats --n=6 ark:- ark:-",
        "splice left-context=3 right-context=0 stride=6",
        "exact",
    ),
    *(
        speaker_cmvn(options)
        for options in ["", "norm-vars=true", "norm-vars=true skip-dims=0:3", "norm-means=false"]
    ),
    rows(
        "compute-cmvn-stats ark:in.ark ark:stats.ark; "
        "apply-cmvn --norm-vars=true ark:stats.ark ark:in.ark ark:-",
        "cmvn mode=utterance norm-vars=true",
    ),
    rows(
        f"{GLOBAL_STATS}; apply-cmvn --norm-vars=true stats.mat ark:in.ark ark:-",
        "cmvn mode=global norm-vars=true",
    ),
    rows(
        "apply-cmvn --norm-vars=true --reverse=true global.mat ark:in.ark ark:-",
        "cmvn mode=global stats=global.mat norm-vars=true reverse=true",
    ),
    *(
        same_options("apply-cmvn-sliding", "cmvn mode=sliding", options)
        for options in [
            "",
            "cmn-window=10 min-cmn-window=4",
            "cmn-window=10 min-cmn-window=1 norm-vars=true",
            "cmn-window=6 min-cmn-window=15 norm-vars=true",
            "cmn-window=11 min-cmn-window=2 center=true",
            "cmn-window=200 center=true norm-vars=true",
        ]
    ),
    *(
        online_cmvn(options)
        for options in [
            "",
            "norm-vars=true skip-dims=1",
            "cmn-window=12 speaker-frames=8 global-frames=3 norm-vars=true",
            "cmn-window=150 speaker-frames=400 global-frames=500",
        ]
    ),
]


def name(case):
    return f"{case.ours.split(' ! ')[1].strip()} at {case.rate}"


def make_input(rate, small):
    """`data`: all the recordings, or a fifth of a second from three of them."""
    Path("audio").mkdir(exist_ok=True)
    utterances = []
    for path in SPEECH[3:6] if small else SPEECH:
        key = f"{path.parent.name}-{path.stem[-4:]}"
        samples = read_wav(path)[8000 : 8000 + rate // 5] if small else read_wav(path)
        utterances.append((key, path.parent.name, write_wav(f"audio/{key}.wav", samples, rate)))
    make_data("data", utterances)


def make_features():
    shell("compute-fbank-feats --dither=0 --num-mel-bins=9 scp:data/wav.scp ark:in.ark")
    shell("compute-cmvn-stats ark:in.ark global.mat")


def main():
    stored = {}
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        make_input(16000, small=True)
        make_features()
        for file in ["in.ark", "global.mat"]:
            stored[file] = np.fromfile(file, np.uint8)
        for case in CASES:
            make_input(case.rate, small=True)
            stored[name(case)] = joined(read_ark(shell(case.kaldi)))
    np.savez_compressed(STORED, **stored)


if __name__ == "__main__":
    main()
