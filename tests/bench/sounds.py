"""Simulated rooms and noises, as floats from -1 to 1."""

import wave
from pathlib import Path

import numpy as np
from corpus import RATE


def write(path: Path, samples: np.ndarray) -> None:
    """Turns it down if it would clip."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767 / max(np.abs(samples).max(), 1)).astype("<i2").tobytes())


def room(draw: np.random.Generator) -> np.ndarray:
    """One second: direct sound, and reflections that lose 60 dB in 0.2 to 0.8 s."""
    decay, delay = draw.uniform(0.2, 0.8), draw.integers(20, 200)
    tail = draw.normal(size=RATE - delay) * 10 ** (-3 * np.arange(RATE - delay) / RATE / decay)
    tail *= draw.uniform(0.5, 2) / np.linalg.norm(tail)
    tail[0] = 1
    return np.pad(tail, (delay, 0))


def coloured_noise(draw: np.random.Generator, seconds: float) -> np.ndarray:
    """Between white and brown."""
    spectrum = np.fft.rfft(draw.normal(size=round(seconds * RATE)))
    hertz = np.maximum(np.linspace(0, RATE / 2, len(spectrum)), 50)
    samples = np.fft.irfft(spectrum * hertz ** -draw.uniform(0, 1))
    return 0.1 * samples / samples.std()
