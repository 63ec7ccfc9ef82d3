"""The baseline of bench_tensors.py: torchaudio's MelSpectrogram and a logarithm."""

import math
from collections.abc import Callable

RATE = 16000


def lengths(count: int) -> list[int]:
    return sorted(2 * RATE + i * 177995 % (18 * RATE) for i in range(count))


def log_mel(device: str) -> tuple[str, Callable]:
    """Its name and the function. Without torchaudio, it is the same steps in plain PyTorch."""
    import torch

    try:
        import torchaudio
    except (ImportError, OSError):
        name, mel = "Plain PyTorch's stft, mel filters and log (no torchaudio)", plain_mel(device)
    else:
        name = f"torchaudio {torchaudio.__version__} MelSpectrogram and log"
        mel = torchaudio.transforms.MelSpectrogram(
            RATE, n_fft=512, win_length=400, hop_length=160, f_min=20, n_mels=80, center=False
        ).to(device)
    return name, torch.inference_mode()(lambda batch: mel(batch).clamp_(min=2**-23).log_())


def plain_mel(device: str) -> Callable:
    import torch

    low, high = (math.log1p(hertz / 700) for hertz in (20, RATE / 2))
    corners = 700 * torch.linspace(low, high, 82).expm1()
    bins, widths = torch.linspace(0, RATE / 2, 257)[:, None], corners.diff()
    rising, falling = (bins - corners[:-2]) / widths[:-1], (corners[2:] - bins) / widths[1:]
    filters = torch.minimum(rising, falling).clamp(min=0).to(device)
    window = torch.hann_window(400, device=device)

    def mel(batch):
        spectra = torch.stft(batch, 512, 160, 400, window, center=False, return_complex=True)
        return (spectra.abs().pow(2).mT @ filters).mT

    return mel
