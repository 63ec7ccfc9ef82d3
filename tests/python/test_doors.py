"""Random lines give the same bytes through pads, the C interface, Pipeline and the Loader.

SPEECHFEAT_TEST_LINES sets how many lines are tried.
"""

import os
import random
import warnings
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from banks import write_usual_banks
from loading import assert_same_from_c, by_key, unpack
from support import (
    all_speech,
    assert_same,
    features,
    launch,
    make_data,
    shell,
    write_wav,
)

AUGMENTERS = {
    "tempo-augment": ["factor=0.8", "probability=0.5", "seed=7"],
    "speed-augment": ["factor=1.1", "probability=0.5", "seed=7"],
    "volume-augment": ["probability=0.5", "seed=7"],
    "noise-augment location=musan": ["probability=1", "max-clips=4", "max-memory=0"],
    "reverb-augment location=rirs": ["probability=1", "seed=7"],
    "crop-augment duration=1": ["short=pad", "seed=7"],
    "waveform": ["normalize=true", "downmix=true"],
}
FRAMING = [
    "snip-edges=false",
    "dither=0",
    "frame-shift=12.5",
    "sample-frequency=8000",
    "window-type=hamming",
    "subtract-mean=true",
    "downmix=true",
    "seed=7",
]
FRONT_ENDS = {
    "fbank": [*FRAMING, "num-mel-bins=40", "use-energy=true"],
    "fbank preset=whisper": ["pad-duration=2"],
    "fbank preset=nemo": ["pad-duration=2", "cut-duration=2"],
    "fbank preset=w2v-bert": ["num-frames=151"],
    "mfcc": [*FRAMING, "num-ceps=20"],
    "plp": [*FRAMING, "lpc-order=16", "htk-compat=true", "vtln-warp=0.9"],
    "spectrogram": [*FRAMING, "return-raw-fft=true"],
    "mfcc add-pitch=true": ["snip-edges=false", "subtract-mean=true", "sample-frequency=8000"],
    "pitchfeat": ["delay=3", "downmix=true", "simulate-first-pass-online=true frames-per-chunk=7"],
}
LATER = {
    "deltas": ["delta-order=1", "delta-window=3"],
    "splice left-context=1 right-context=2": ["stride=3"],
    "cmvn mode=utterance": ["norm-vars=true", "skip-dims=0:2"],
    "cmvn mode=sliding cmn-window=40 min-cmn-window=10": ["center=true", "norm-vars=true"],
    "spec-augment": ["fill=mean", "seed=7", "time-warp=20", "max-time-share=0.2"],
}


def draw_elements(draw, choices, count):
    elements = []
    for name in draw.choices(list(choices), k=count):
        options = [option for option in choices[name] if draw.random() < 0.3]
        elements.append(" ".join([name, *options]))
    return elements


def draw_corpus(draw):
    """Cuts of real speech at several rates, in WAV and FLAC, some in stereo or too short."""
    speech = all_speech()
    utterances = []
    for number in range(6):
        length = draw.randrange(8000, 40000) if number != 3 else draw.randrange(50, 900)
        start = draw.randrange(len(speech) - length)
        samples = speech[start : start + length]
        if draw.random() < 0.2:
            samples = np.stack([samples, samples[::-1]], axis=1)
        path = write_wav(f"{number}.wav", samples, draw.choice([16000, 16000, 22050]))
        if draw.random() < 0.3:
            shell(f"flac -s {path}")
            path = f"{number}.flac"
        utterances.append((f"s{number // 3}-{number}", f"s{number // 3}", Path(path).resolve()))
    make_data("data", utterances)
    return utterances


def draw_line(draw):
    """The elements, and whether one of them is another project's."""
    elements = draw_elements(draw, AUGMENTERS, draw.randrange(4))
    foreign = draw.random() < 0.2
    if foreign:
        elements.insert(draw.randint(0, len(elements)), "volume volume=0.5")
    elements += draw_elements(draw, FRONT_ENDS, 1)
    elements += draw_elements(draw, LATER, draw.randrange(4))
    if draw.random() < 0.25:
        cmvn = f"cmvn mode={draw.choice(['speaker', 'global'])}"
        line = " ! ".join(["corpussrc location=data", *elements, f"{cmvn} write-stats=stats"])
        launch(f"{line} ! fakesink")
        elements.append(f"{cmvn} stats=stats")
    return elements, foreign


def with_rows(pairs):
    return {key: matrix for key, matrix in pairs if len(matrix)}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SPEECHFEAT_TEST_LINES", "40"))))
def test_every_door_gives_the_same_bytes(seed):
    warnings.simplefilter("ignore", speechfeat.DataWarning)
    draw = random.Random(seed)
    utterances = draw_corpus(draw)
    write_usual_banks()
    keys, speakers, paths = zip(*utterances, strict=True)
    elements, foreign = draw_line(draw)
    line, epoch = " ! ".join(elements), draw.randrange(100)
    print(line)

    source = f"corpussrc location=data epoch={epoch}"
    expected = features(f"{source} ! {line}")
    assert len(expected) >= 5
    threaded = [e if e.startswith("volume ") else f"{e} threads=3" for e in elements]
    assert_same(features(" ! ".join([source, *threaded])), expected)
    assert_same(features(" ! queue ! ".join([source, *elements])), expected)

    ways = ["whole", "batch"] if foreign else ["whole", "batch", "pieces"]
    assert_same_from_c(line, epoch, expected, ways)

    front = speechfeat.Pipeline(line)
    loads = [lambda path: [path], lambda path: [path.read_bytes()]]
    # Another project's element may round integers, and load() gives floats.
    for load in loads if foreign else [*loads, speechfeat.load]:
        got = [
            (key, front(*load(path), key=key, speaker=speaker, epoch=epoch))
            for key, speaker, path in utterances
            if key in expected or "stats" not in line
        ]
        assert_same(with_rows(got), expected)
    padded, lengths = front.batch(paths, keys=keys, speakers=speakers, epoch=epoch)
    rows = [matrix[:length] for matrix, length in zip(padded, lengths, strict=True)]
    assert_same(with_rows(zip(keys, rows, strict=True)), expected)

    loader = speechfeat.Loader("data", line, max_utterances=2, order="shuffle")
    loader.set_epoch(epoch)
    assert_same(by_key(unpack(loader)), expected)
