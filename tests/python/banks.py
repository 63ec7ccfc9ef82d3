"""Noises and rooms for the tests of the augmenters, and the formulas in double precision."""

import re
from pathlib import Path

import numpy as np
from support import SPEECH, launch, read_wav, write_wav

RATE = 16000


def speech(number=-1):
    return read_wav(SPEECH[number]) / 32768


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(0, 0.05, length)


def room(length=RATE, seed=0, delay=90):
    """Direct sound after a delay, and then reflections that die away."""
    response = noise(length, seed) * np.exp(-7 * np.arange(length) / length)
    response[:delay] *= 0.1
    response[delay] = 0.8
    return response


def write_bank(folder, clips, rate=RATE):
    """Returns the clips as they are stored, by key."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    stored = {key: np.round(np.asarray(clip) * 32768) for key, clip in clips.items()}
    for key, samples in stored.items():
        write_wav(f"{folder}/{key}.wav", samples, rate)
    return {key: samples / 32768 for key, samples in stored.items()}


def write_usual_banks():
    write_bank("rirs", {f"room{n}": room(3000 + 4000 * n, n) for n in range(3)})
    write_bank("musan/noise", {"short": noise(7000, 1), "long": noise(200000, 2)})
    write_bank("musan/music", {"fast": noise(90000, 3)}, 22050)
    write_bank("musan/speech", {path.stem: speech(n) for n, path in enumerate(SPEECH)})


def power(samples):
    return np.mean(np.square(samples, dtype=float))


def snr(clean, noisy):
    return 10 * np.log10(power(clean) / power(noisy - clean))


def reverberate(dry, response):
    size = len(dry) + len(response)
    full = np.fft.irfft(np.fft.rfft(dry, size) * np.fft.rfft(response, size), size)
    wet = full[response.argmax() :][: len(dry)]
    return wet * np.sqrt(power(dry) / power(wet))


def looped(clip, start, length):
    return clip[(start + np.arange(length)) % len(clip)]


def attributes(line):
    """The fields of each utterance's event at the end of a launch line, as text, by key."""
    printed = launch(f"-v {line} ! fakesink silent=false")
    events = re.findall(r"speechfeat/utterance, (.*);\)", printed)
    fields = [dict(re.findall(r'([\w-]+)=\(\w+\)("[^"]*"|[^,]*)', event)) for event in events]
    plain = [{name: re.sub(r'["\\]', "", text) for name, text in f.items()} for f in fields]
    return {utterance["key"]: utterance for utterance in plain}
