"""bench_tensors.py UTTERANCES SECONDS: times Pipeline.batch() from tensor to tensor on the card.

Each figure is the median of single calls, from before the call until the card has finished, for
utterances of real speech of 2 to 20 s. Our calls and the baseline's take turns for about SECONDS.
On the stand-in the tensors are on the host, which only rehearses this script.
"""

import itertools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch_baseline
from corpus import RATE, SPEECH, all_speech, write_wav
from reporting import ON_STANDIN, TIMES, cannot_run, figure, need

torch, np = need("torch"), need("numpy")
import speechfeat  # noqa: E402
from speech_parity import share_of_log_limit  # noqa: E402

DEVICE = "cpu" if ON_STANDIN else "cuda"
FBANK = "fbank num-mel-bins=80"
AUGMENTED = (
    "speed-augment ! reverb-augment probability=1 ! noise-augment probability=1 "
    f"! {FBANK} ! spec-augment"
)
# For 64 utterances on an H100.
PLAIN_TARGET, AUGMENTED_TARGET, RATIO_TARGET = 3_000_000, 500_000, 5


def make_batch(count: int):
    """Padded 16-bit speech and its lengths."""
    speech = np.frombuffer(all_speech(), np.int16)
    lengths = torch_baseline.lengths(count)
    waveforms = np.zeros((count, max(lengths)), np.int16)
    for i, length in enumerate(lengths):
        start = i * 7919 % (len(speech) // 2)
        waveforms[i, :length] = speech[start : start + length]
    return torch.from_numpy(waveforms), lengths


def write_rooms(folder: Path) -> None:
    """Responses of half a second: a direct sound, and noise that dies away."""
    random = np.random.default_rng(0)
    for i in range(8):
        response = 2000 * random.standard_normal(RATE // 2) * np.exp(-np.arange(RATE // 2) / 1200)
        response[0] = 20000
        write_wav(folder / f"{i}.wav", response.astype("<i2").tobytes())


def wait() -> None:
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def medians(calls: list[Callable[[], object]], seconds: float) -> list[tuple[float, float]]:
    """For each call, the seconds until the card has finished, and until the call returned."""
    times: list[list[tuple[float, float]]] = [[] for _ in calls]
    for call in calls * (3 if seconds else 0):
        call()
    end = time.perf_counter() + seconds
    while not times[0] or time.perf_counter() < end:
        for call, its_times in zip(calls, times, strict=True):
            wait()
            start = time.perf_counter()
            call()
            returned = time.perf_counter()
            wait()
            its_times.append((time.perf_counter() - start, returned - start))
    return [tuple(map(statistics.median, zip(*its_times, strict=True))) for its_times in times]


def checked_call(line: str, properties: dict, waveforms, lengths) -> Callable[[], object]:
    """The call to time, once it has given the CPU's answer. Each call makes new draws."""
    card, cpu = (
        speechfeat.Pipeline(line, properties=properties, backend=name) for name in ("cuda", "cpu")
    )
    options = {"sample_rate": RATE, "lengths": lengths, "keys": list(map(str, range(len(lengths))))}
    on_card = waveforms.to(DEVICE)
    features, frames = card.batch(on_card, **options)
    expected, expected_frames = cpu.batch(waveforms, **options)
    assert features.device == on_card.device, "the features are not on the card"
    assert frames.tolist() == expected_frames.tolist(), line
    got, expected = features.cpu().numpy(), expected.numpy()
    if line == FBANK:
        assert share_of_log_limit(got, expected) <= 1, line
    else:
        # The limit for single values holds for the same audio, and this audio is rounded apart.
        assert abs(got - expected).mean() < 1e-3, line
    epochs = itertools.count(1)
    return lambda: card.batch(on_card, epoch=next(epochs), **options)


def main(count: int, seconds: float, rooms: Path) -> None:
    if DEVICE == "cuda" and not torch.cuda.is_available():
        cannot_run("PyTorch finds no card")
    integers, lengths = make_batch(count)
    floats = integers / 32768
    audio = sum(lengths) / RATE
    judged = count == 64 and DEVICE == "cuda" and "H100" in torch.cuda.get_device_name()

    def verdict(value: float, target: int) -> str:
        outcome = "met" if value >= target else "missed"
        return f"; target {target:,}{TIMES} {outcome}" if judged else ""

    def report(what: str, times: tuple[float, float], target: int | None = None) -> None:
        speed = audio / times[0]
        figure(
            what,
            f"{1e3 * times[0]:.3f} ms (the call returns after {1e3 * times[1]:.3f}), "
            f"{speed:,.0f}{TIMES} real time{verdict(speed, target) if target else ''}",
        )

    figure("The batch", f"{count} utterances, {audio:.0f} s; PyTorch {torch.__version__}")
    name, log_mel = torch_baseline.log_mel(DEVICE)
    padded = floats.to(DEVICE)
    groups = [
        padded[i : i + 16, : max(lengths[i : i + 16])].contiguous() for i in range(0, count, 16)
    ]
    from_integers, from_floats, theirs, in_groups = medians(
        [
            checked_call(FBANK, {}, integers, lengths),
            checked_call(FBANK, {}, floats, lengths),
            lambda: log_mel(padded),
            lambda: [log_mel(group) for group in groups],
        ],
        seconds,
    )
    report(f"`{FBANK}`, int16 tensor to tensor", from_integers, PLAIN_TARGET)
    report("The same from float32", from_floats, PLAIN_TARGET)
    report(f"{name}, on that float32 batch", theirs)
    report("The same in groups of 16 of like length, with less padding", in_groups)
    ratio = theirs[0] / from_floats[0]
    figure(
        "Our speed over theirs, on the same batch",
        f"{ratio:.1f}{TIMES}{verdict(ratio, RATIO_TARGET)}",
    )

    write_rooms(rooms)
    clips = {"reverb-augment": {"location": rooms}, "noise-augment": {"location": SPEECH / "cards"}}
    [augmented] = medians([checked_call(AUGMENTED, clips, integers, lengths)], seconds)
    report("With speed, reverberation of 0.5 s, noise and masks", augmented, AUGMENTED_TARGET)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]), float(sys.argv[2]), Path(folder))
