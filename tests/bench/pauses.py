"""Real speech with known pauses, and how well a list of utterances fits it. Nothing here uses
speechfeat. docs/endpointer.md has the method."""

from dataclasses import dataclass

import numpy as np

RATE = 16000
FRAME = RATE // 100
SPEECH_RANGE = 30  # dB below a clean clip's loudest frame that still count as speech
LONGEST_BREATH = 0.3  # seconds of pause within an utterance
PAUSES = (0.8, 3)
SPEECH_LEVEL = 1500  # root mean square


def trim(clip):
    """The clip from its first speech to its last, at one level; None if it has a long pause."""
    frames = clip[: len(clip) // FRAME * FRAME].astype(float).reshape(-1, FRAME)
    powers = frames.var(axis=1)
    speech = np.flatnonzero(powers > powers.max() * 10 ** (-SPEECH_RANGE / 10))
    if len(speech) < 20 or np.diff(speech).max() > LONGEST_BREATH * 100:
        return None
    kept = frames[speech[0] : speech[-1] + 1].ravel()
    return (kept - kept.mean()) * SPEECH_LEVEL / kept.std()


def arrange(draw, clips, count):
    """Utterances of one to three trimmed clips. Returns the samples, and their times in seconds."""
    parts, times, length = [], [], 0
    for _ in range(count):
        utterance = []
        for index in draw.integers(len(clips), size=draw.integers(1, 4)):
            breath = np.zeros(int(draw.uniform(0.05, LONGEST_BREATH) * RATE))
            utterance += [breath, clips[index]]
        pause = np.zeros(int(draw.uniform(*PAUSES) * RATE))
        speech = np.concatenate(utterance[1:]) * 10 ** (draw.uniform(-3, 3) / 20)
        parts += [pause, speech]
        length += len(pause) + len(speech)
        times.append(((length - len(speech)) / RATE, length / RATE))
    return np.concatenate([*parts, np.zeros(2 * RATE)], dtype=np.float32), np.array(times)


def coloured(draw, length, slope):
    """Noise whose power falls as frequency ** -slope from 20 Hz on: 0 is white, 1 pink, 2 brown."""
    size = 1 << 21
    frequencies = np.maximum(np.fft.rfftfreq(size, 1 / RATE), 20)
    spectrum = np.fft.rfft(draw.standard_normal(size)) * frequencies ** (-slope / 2)
    return np.resize(np.fft.irfft(spectrum).astype(np.float32), length)


def babble(draw, length, clips, voices=8):
    def voice():
        talk = np.concatenate([clips[i] for i in draw.permutation(len(clips))], dtype=np.float32)
        return np.resize(np.roll(talk, draw.integers(len(talk))), length)

    return sum(voice() for _ in range(voices))


def mix(speech, noise, ratio):
    """With the noise `ratio` dB below the level of the speech, which leaves out its pauses."""
    mixed = noise * float(SPEECH_LEVEL * 10 ** (-ratio / 20) / noise.std())
    mixed += speech
    return mixed.round(out=mixed).clip(-32768, 32767, out=mixed).astype("<i2")


@dataclass
class Score:
    hits: float  # the share of the pauses at which the stream was cut
    false_cuts: float  # cuts within an utterance, for each utterance
    kept: float  # the share of the speech that lies in the output
    false_alarms: int  # outputs without any speech


def score(truth, found):
    """Both are arrays of [start, end]."""
    found = np.reshape(found, (-1, 2))
    ends = np.minimum(truth[:, None, 1], found[None, :, 1])
    overlap = np.maximum(ends - np.maximum(truth[:, None, 0], found[None, :, 0]), 0)
    meets = overlap > 0
    is_found = meets.any(axis=1)
    is_joined = (meets[:-1] & meets[1:]).any(axis=1)
    return Score(
        hits=(is_found[:-1] & is_found[1:] & ~is_joined).mean(),
        false_cuts=np.maximum(meets.sum(axis=1) - 1, 0).mean(),
        kept=overlap.sum() / np.diff(truth).sum(),
        false_alarms=int((~meets.any(axis=0)).sum()),
    )
