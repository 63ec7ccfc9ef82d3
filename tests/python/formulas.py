"""Front ends in double precision. Each takes samples from -1 to 1, and gives [frames, dim]."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

EPSILON = 2.0**-23
RATES = {"librosa": 22050, "hifigan": 22050, "vocos": 24000}


def centred_frames(x, length, shift, mode, later=0):
    return sliding_window_view(np.pad(x, length // 2 - later, mode), length)[::shift]


def spectrum(frames, window, size=None):
    """The power. Windows are periodic, but for those with Kaldi's names."""
    length = frames.shape[1]
    weights = {
        "hann": np.hanning(length + 1)[:-1],
        "periodic-hamming": np.hamming(length + 1)[:-1],
        "hanning": np.hanning(length),
        "hamming": np.hamming(length),
        "povey": np.hanning(length) ** 0.85,
    }[window]
    return np.abs(np.fft.rfft(frames * weights, size)) ** 2


def htk_mel(hz):
    return 1127 * np.log1p(hz / 700)


def corners(style, count, high):
    """In Hz, from 0."""
    if style != "slaney":
        return 700 * np.expm1(np.linspace(0, htk_mel(high), count + 2) / 1127)
    step = np.log(6.4) / 27
    mel = np.linspace(0, 15 + np.log(high / 1000) / step, count + 2)
    return np.where(mel < 15, mel * 1000 / 15, 1000 * np.exp((mel - 15) * step))


def triangles(positions, left, peak, right):
    x = positions[:, None]
    return np.maximum(0, np.minimum((x - left) / (peak - left), (right - x) / (right - peak)))


def filtered(values, style, count, rate=16000, high=None):
    points = corners(style, count, high or rate / 2)
    left, peak, right = points[:-2], points[1:-1], points[2:]
    if style == "speechbrain":
        right = 2 * peak - left
    weights = triangles(np.linspace(0, rate / 2, values.shape[1]), left, peak, right)
    return values @ (weights * 2 / (right - left) if style == "slaney" else weights)


def kaldi_log_mel(x, count, window):
    frames = sliding_window_view(x, 400)[::160]
    frames = frames - frames.mean(1, keepdims=True)
    frames = frames - 0.97 * np.pad(frames, ((0, 0), (1, 0)), "edge")[:, :-1]
    points = np.linspace(htk_mel(20), htk_mel(8000), count + 2)
    weights = triangles(htk_mel(np.linspace(0, 8000, 257)), points[:-2], points[1:-1], points[2:])
    return np.log(np.maximum(spectrum(frames, window, 512) @ weights, EPSILON))


def standardise(rows, variance_offset=0, deviation_offset=0):
    deviation = np.sqrt(rows.var(0, ddof=1) + variance_offset) + deviation_offset
    return (rows - rows.mean(0)) / deviation


def nemo(x):
    emphasised = x - 0.97 * np.pad(x, (1, 0))[:-1]
    power = spectrum(centred_frames(emphasised, 400, 160, "constant")[:-1], "hanning", 512)
    return standardise(np.log(filtered(power, "slaney", 80) + 2.0**-24), deviation_offset=1e-5)


def espnet(x):
    power = spectrum(centred_frames(x, 512, 128, "reflect"), "hann")
    return np.log(np.maximum(filtered(power, "slaney", 80), 1e-10))


def speechbrain(x):
    power = spectrum(centred_frames(x, 400, 160, "constant"), "periodic-hamming")
    decibels = 10 * np.log10(np.maximum(filtered(power, "speechbrain", 40), 1e-10))
    return np.maximum(decibels, decibels.max() - 80)


def torchaudio(x, size=400, count=128):
    return filtered(spectrum(centred_frames(x, 400, 200, "reflect"), "hann", size), "htk", count)


def librosa(x):
    power = spectrum(centred_frames(x, 2048, 512, "constant"), "hann")
    return filtered(power, "slaney", 128, 22050)


def wespeaker(x):
    rows = kaldi_log_mel(32768 * x, 80, "hamming")
    return rows - rows.mean(0)


def w2v_bert(x):
    rows = standardise(kaldi_log_mel(32768 * x, 80, "povey"), variance_offset=1e-7)
    return np.pad(rows, ((0, len(rows) % 2), (0, 0))).reshape(-1, 160)


def ast(x):
    rows = kaldi_log_mel(x, 128, "hanning")[:1024]
    return (np.pad(rows, ((0, 1024 - len(rows)), (0, 0))) + 4.2677393) / 9.1379948


def hifigan(x):
    power = spectrum(centred_frames(x, 1024, 256, "reflect", later=128), "hann")
    return np.log(np.maximum(filtered(np.sqrt(power + 1e-9), "slaney", 80, 22050, 8000), 1e-5))


def vocos(x):
    power = spectrum(centred_frames(x, 1024, 256, "reflect"), "hann")
    return np.log(np.maximum(filtered(np.sqrt(power), "htk", 100, 24000), 1e-7))


FORMULAS = {
    "nemo": nemo,
    "espnet": espnet,
    "speechbrain": speechbrain,
    "torchaudio": torchaudio,
    "librosa": librosa,
    "wespeaker": wespeaker,
    "w2v-bert": w2v_bert,
    "ast": ast,
    "hifigan": hifigan,
    "vocos": vocos,
}
