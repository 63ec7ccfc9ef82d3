"""spec-augment's time warp, its cap on the masks, and padding."""

import numpy as np
import pytest
from speechfeat import Pipeline
from support import SPEECH, features

WARP = "spec-augment time-masks=0 freq-masks=0 time-warp="


def resize(rows, count):
    position = (np.arange(count) + 0.5) * len(rows) / count - 0.5
    total = 0
    for tap in np.floor(position) + np.arange(-1, 3)[:, None]:
        d = np.abs(position - tap)
        near, far = 1.25 * d**3 - 2.25 * d**2 + 1, -0.75 * (d**3 - 5 * d**2 + 8 * d - 4)
        total = total + np.where(d <= 1, near, far)[:, None] * rows.take(
            tap.astype(int), 0, mode="clip"
        )
    return total


def warp(rows, point, moved):
    return np.concatenate([resize(rows[:point], moved), resize(rows[point:], len(rows) - moved)])


def find_draw(rows, got, reach):
    """The point and its new place that explain the output best, with the greatest difference."""
    return min(
        (np.abs(warp(rows, point, moved) - got).max(), point, moved)
        for point in range(reach + 1, len(rows) - reach)
        for moved in range(point - reach, point + reach + 1)
    )


def test_the_warp_is_cubic_on_both_sides_of_a_point():
    rows = Pipeline("fbank")(SPEECH[-1], key="u")[100:112]
    front = Pipeline(WARP + "3")
    draws = [find_draw(rows.astype(float), front(rows, key=str(key)), 3) for key in range(150)]
    assert max(difference for difference, _, _ in draws) < 1e-5
    assert {point for _, point, moved in draws if point != moved} == {4, 5, 6, 7, 8}
    assert {moved - point for _, point, moved in draws} == set(range(-3, 4))


def test_a_short_utterance_is_not_warped():
    rows = Pipeline("fbank")(SPEECH[-1])[:161]
    assert np.array_equal(Pipeline(WARP + "80")(rows), rows)


@pytest.mark.parametrize(("frames", "most"), [(5, 0), (300, 1), (666, 1), (1500, 3), (9000, 10)])
def test_icefalls_masks_hide_what_lhotses_do(frames, most):
    front = Pipeline("spec-augment preset=icefall probability=1 freq-masks=0 time-warp=0 fill=zero")
    hidden = np.stack(
        [front(np.ones((frames, 1), "f4"), key=str(k))[:, 0] == 0 for k in range(400)]
    )
    assert hidden.mean(axis=1).max() <= 0.15
    assert (np.diff(hidden.astype(int), prepend=0) == 1).sum(axis=1).max() == most
    size = min(100, int(0.15 * frames / most)) if most else 1
    assert hidden.mean() == pytest.approx(most * (size - 1) / 2 / frames, rel=0.1)


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_padding_is_not_warped_masked_or_averaged(backend):
    front, masks = (
        "fbank preset=whisper pad-duration=30",
        "spec-augment preset=icefall probability=1",
    )
    (plain,), (length,) = Pipeline(front, backend=backend).batch([SPEECH[-1]], true_lengths=True)
    assert length < len(plain) / 2
    for key in "abc":
        got = Pipeline(f"{front} ! {masks}", backend=backend)(SPEECH[-1], key=key)
        assert np.array_equal(got[length:], plain[length:])
        assert np.array_equal(got[:length], Pipeline(masks)(plain[:length], key=key))
        assert not np.array_equal(got, plain)


@pytest.mark.parametrize(
    "front",
    [
        "fbank preset=whisper pad-duration=30",
        "fbank preset=ast",
        "crop-augment duration=9 short=pad ! fbank",
    ],
)
def test_a_stream_of_unknown_length_tells_its_padding(front):
    line = f"{front} ! spec-augment preset=icefall probability=1"
    (got,) = features(f"filesrc location={SPEECH[-1]} ! wavparse ! {line}").values()
    assert np.array_equal(got, Pipeline(line)(SPEECH[-1], key=""))
