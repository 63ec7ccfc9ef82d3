#!/usr/bin/env python3
"""Time torchaudio's MelSpectrogram and a logarithm on the card, over benchcuda's utterances.

It gets its best case: float audio that is on the card already, sorted by length so that little
is padding, and the fastest of several batch sizes.
"""

import argparse
import math
import statistics
import sys
import time
from collections.abc import Callable

RATE = 16000
BATCH_SIZES = (16, 32, 64, 128, 512)
SKIPPED = 77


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


def median_seconds(samples: list[int], batch_size: int, device: str, repeats: int) -> float:
    import torch

    _, transform = log_mel(device)
    groups = [samples[i : i + batch_size] for i in range(0, len(samples), batch_size)]
    batches = [torch.randn(len(group), max(group), device=device) for group in groups]

    times = []
    with torch.inference_mode():
        for _ in range(repeats + 1):
            start = time.perf_counter()
            for batch in batches:
                transform(batch)
            if device != "cpu":
                torch.cuda.synchronize(device)
            times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("utterances", type=int)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--repeats", type=int, default=20)
    options = parser.parse_args()
    try:
        import torch
        import torchaudio
    except (ImportError, OSError) as error:
        print(f"torchaudio: not measured ({error})")
        return SKIPPED
    if options.device != "cpu" and not torch.cuda.is_available():
        print("torchaudio: not measured (PyTorch finds no card)")
        return SKIPPED

    samples = lengths(options.utterances)
    seconds, batch_size = min(
        (median_seconds(samples, size, options.device, options.repeats), size)
        for size in BATCH_SIZES
    )
    print(
        f"torchaudio {torchaudio.__version__} on {options.device}, in batches of {batch_size}: "
        f"{1e3 * seconds:.3f} ms, {sum(samples) / RATE / seconds:.0f} x real time"
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
