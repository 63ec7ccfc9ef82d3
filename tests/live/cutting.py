"""Speech with known pauses, and what the endpointer makes of it."""

import sys
from functools import cache
from pathlib import Path

import numpy as np
from livesupport import RAW
from support import ROOT, SPEECH, launch, read_wav

sys.path.append(str(ROOT / "tests" / "bench"))
import pauses

RATE = pauses.RATE
STORE = "fbank dither=0 ! arkwriter location=a.ark segments=segments"


@cache
def clips():
    return [kept for path in SPEECH if (kept := pauses.trim(read_wav(path))) is not None]


def talk(count=4, seed=0, ratio=30):
    """Utterances in white noise, and their times."""
    draw = np.random.default_rng(seed)
    speech, truth = pauses.arrange(draw, clips(), count)
    return pauses.mix(speech, draw.standard_normal(len(speech)), ratio), truth


def noise(seconds, level, seed=0):
    return np.random.default_rng(seed).standard_normal(int(seconds * RATE)) * level


def segments(path="segments"):
    """Each key's recording, start and end."""
    lines = [line.split() for line in Path(path).read_text().splitlines()]
    return {key: (recording, float(start), float(end)) for key, recording, start, end, *_ in lines}


def times(path="segments"):
    return np.array([place[1:] for place in segments(path).values()])


def source(samples, caps=RAW, block=4096):
    samples.tofile("in.raw")
    return f"filesrc location=in.raw blocksize={block} ! {caps}"


def cut(samples, options=""):
    """The times of the utterances in samples on the 16-bit scale."""
    samples = np.clip(np.round(samples), -32768, 32767).astype("<i2")
    launch(f"{source(samples)} ! endpointer {options} ! {STORE}")
    return times()


def assert_found(found, truth, slack=0.2):
    """Each utterance once, with all its speech and about the default padding."""
    assert np.shape(found) == np.shape(truth), (found, truth)
    truth = np.asarray(truth)
    assert (found[:, 0] <= truth[:, 0]).all() and (found[:, 1] >= truth[:, 1]).all(), (found, truth)
    np.testing.assert_allclose(found, truth + np.array([-0.25, 0.25]), atol=slack + 0.05)
