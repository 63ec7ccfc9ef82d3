"""Holds the card's features of real speech to the CPU's, through the Python package."""

from corpus import SPEECH
from reporting import figure, need

np = need("numpy")


def share_of_log_limit(got, expected) -> float:
    """The greatest difference, as a share of the limit for log-mel values in docs/kaldi.md."""
    depth = expected.max(axis=-1, keepdims=True) - expected
    return float(np.max(abs(got - expected) / (1e-3 + 5e-6 * np.exp(depth / 2))))


def share_of(limit: float):
    return lambda got, expected: float(np.max(abs(got - expected))) / limit


LINES = {
    "fbank num-mel-bins=80": share_of_log_limit,
    "fbank num-mel-bins=80 frame-length=50": share_of_log_limit,  # through cuFFT
    "mfcc": share_of(1e-2),
    "plp": share_of(5e-4),
}


def main() -> None:
    import speechfeat

    recordings = [speechfeat.load(path)[0] for path in sorted(SPEECH.glob("*/*.wav"))]
    assert recordings, f"there is no speech in {SPEECH}"
    for line, share_of_limit in LINES.items():
        card, cpu = (speechfeat.Pipeline(line, backend=backend) for backend in ("cuda", "cpu"))
        shares = []
        for samples in recordings:
            got, expected = (front(samples, sample_rate=16000, key="a") for front in (card, cpu))
            assert got.shape == expected.shape, line
            shares.append(share_of_limit(got, expected))
        worst = np.max(shares)
        figure(f"`{line}`, greatest difference from the CPU", f"{worst:.0%} of the limit")
        assert worst <= 1, line


if __name__ == "__main__":
    main()
