"""The pictures, read as raw pixels."""

import functools
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from livesupport import RAW, SENTENCE, SHORT, speech
from support import ROOT, SPEECH, features, launch, needs, refuse, shell, write_ark, write_wav

SPOKEN = f"filesrc location={SENTENCE} ! decodebin ! fbank num-mel-bins=80"
UNIT_RANGE = "min-value=0 max-value=1"


def pictures(line, width, height, fields="format=RGBx"):
    launch(f"{line} ! video/x-raw,width={width},height={height},{fields} ! filesink location=rgb")
    return np.fromfile("rgb", np.uint8).reshape(-1, height, width, 4)[..., :3]


def draw(matrix, options, width, height, fields="format=RGBx"):
    write_ark("in.ark", {"a": np.asarray(matrix)})
    return pictures(f"arkreader location=in.ark ! featscope {options}", width, height, fields)


@functools.cache
def palette():
    return {tuple(colour): i for i, colour in enumerate(ramp().tolist())}


def ramp(fields="format=RGBx"):
    values = np.linspace(0, 1, 256)[:, None]
    return draw(values, f"mode=utterance {UNIT_RANGE}", 256, 1, fields)[0, 0]


def levels(pixels):
    """Where each pixel lies on the colour scale, from 0 to 255."""
    index = palette()
    flat = [index[tuple(colour)] for colour in pixels.reshape(-1, 3).tolist()]
    return np.reshape(flat, pixels.shape[:-1])


def lightness(colours):
    """CIE L*, which is another model of vision than the one that the scale is built on."""
    value = colours / 255
    linear = np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)
    luminance = linear @ [0.2126, 0.7152, 0.0722]
    return np.where(luminance > (6 / 29) ** 3, 116 * np.cbrt(luminance) - 16, luminance * 903.3)


def test_lightness_rises_evenly_from_dark_to_light():
    light = lightness(ramp())
    assert light[0] < 5 and light[-1] > 93
    assert np.abs(light - np.linspace(light[0], light[-1], 256)).max() < 4
    assert (light[4:] > light[:-4]).all()
    steps = np.diff(light[15::16])
    assert np.abs(steps / steps.mean() - 1).max() < 0.2


@pytest.mark.parametrize("name", ["RGBA", "BGRx", "BGRA"])
def test_every_format_has_the_same_colours(name):
    expected, got = ramp(), ramp(f"format={name}")
    assert (np.fromfile("rgb", np.uint8)[3::4] == 255).all()
    np.testing.assert_array_equal(got if name == "RGBA" else got[:, ::-1], expected)


def test_time_runs_to_the_right_and_columns_upwards():
    matrix = np.random.default_rng(0).integers(0, 256, (5, 3))
    (picture,) = draw(matrix / 255, f"mode=utterance {UNIT_RANGE}", 10, 12)
    np.testing.assert_array_equal(levels(picture), np.kron(matrix.T[::-1], np.ones((4, 2))))


@pytest.mark.parametrize(("width", "height"), [(1, 1), (4, 3), (7, 5), (17, 23)])
def test_a_pixel_is_the_mean_of_what_it_covers(width, height):
    matrix = np.random.default_rng(1).integers(0, 256, (12, 9))
    (picture,) = draw(matrix / 255, f"mode=utterance {UNIT_RANGE}", width, height)
    fine = np.kron(matrix.T[::-1], np.ones((height, width)))
    means = fine.reshape(height, 9, width, 12).mean(axis=(1, 3))
    assert np.abs(levels(picture) - means).max() <= 0.501


def test_values_that_are_not_finite_spoil_nothing_else():
    matrix = np.random.default_rng(2).normal(size=(40, 25))
    clean = levels(draw(matrix, "mode=utterance", 40, 25)[0])
    matrix[3, :3] = [np.nan, -np.inf, np.inf]
    damaged = levels(draw(matrix, "mode=utterance", 40, 25)[0])
    assert list(damaged[:-4:-1, 3]) == [0, 0, 255]
    assert np.abs(np.delete(damaged - clean, 3, axis=1)).max() <= 3


@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_a_picture_of_one_value_is_dark(value):
    assert not levels(draw(np.full((9, 4), value), "mode=utterance", 9, 4)).any()


def test_each_utterance_gives_one_picture_that_depends_on_it_alone(data):
    scope = "fbank dither=0 ! featscope mode=utterance"
    corpus = pictures(f"corpussrc location=data ! {scope}", 64, 23)
    assert len(corpus) == len(SPEECH)
    (alone,) = pictures(f"filesrc location={SPEECH[6]} ! decodebin ! {scope}", 64, 23)
    np.testing.assert_array_equal(corpus[6], alone)


@needs("ffmpeg")
def test_a_png_has_the_default_size_and_uses_the_whole_scale():
    launch(f"{SPOKEN} ! featscope mode=utterance ! pngenc ! filesink location=a.png")
    assert struct.unpack_from(">II", Path("a.png").read_bytes(), 16) == (800, 240)
    pixels = np.frombuffer(shell("ffmpeg -v error -i a.png -f rawvideo -pix_fmt rgb24 -"), np.uint8)
    shares = np.bincount(levels(pixels.reshape(-1, 3)) // 32) / (800 * 240)
    assert len(shares) == 8 and shares.min() > 0.01 and shares.max() < 0.3


def test_a_scroll_shows_the_last_seconds_at_the_rate_of_the_caps():
    matrix = np.random.default_rng(3).integers(0, 256, (205, 4))
    video = draw(matrix / 255, f"span=0.5 {UNIT_RANGE}", 50, 4, "format=RGBx,framerate=10/1")
    padded = np.vstack([np.zeros((50, 4)), matrix])
    expected = [padded[end : end + 50].T[::-1] for end in [*range(10, 201, 10), 205]]
    np.testing.assert_array_equal(levels(video), expected)


def scroll(samples, options=""):
    """Pictures of 2 s, one a second, at a pixel for each value."""
    samples.astype("<i2").tofile("in.raw")
    line = f"filesrc location=in.raw ! {RAW} ! fbank snip-edges=false {options} ! featscope span=2"
    return levels(pictures(line, 200, 23, "format=RGBx,framerate=1/1"))


def changes(video):
    """For each picture, whether the second that it shares with the one before has new colours."""
    return (video[1:, :, :100] != video[:-1, :, 100:]).any(axis=(1, 2))


def test_the_range_is_steady_through_speech_and_pauses():
    spoken = speech()[:112000]
    video = scroll(np.concatenate([spoken, np.tile(spoken[:2000], 24), spoken // 2]))
    assert len(video) == 17 and not changes(video)[1:].any()


def test_the_range_widens_for_speech_after_a_quiet_start():
    quiet = np.random.default_rng(4).normal(0, 3, 48000)
    video = scroll(np.concatenate([quiet, speech()[:112000]]))
    assert not changes(video)[4:].any()
    assert (video[-2] == 255).mean() < 0.05 and video[-2].std() > 20


def test_digital_silence_does_not_stretch_the_range():
    spoken = speech()[:48000]
    video = scroll(np.concatenate([spoken, np.zeros(48000), spoken]), "dither=0")
    assert not video[5, :, 5:-5].any()
    np.testing.assert_array_equal(video[8, :, :-5], video[2, :, :-5])


def test_the_pictures_do_not_depend_on_buffer_sizes():
    speech()[:16000].tofile("in.raw")
    small, large = (
        pictures(f"filesrc location=in.raw blocksize={size} ! {RAW} ! fbank ! featscope", 80, 23)
        for size in [98, 32000]
    )
    assert len(small) == 25
    np.testing.assert_array_equal(small, large)


def cells(chain, options=""):
    """The features of a sentence, and the level of each of their values in its picture."""
    line = f"filesrc location={SHORT} ! wavparse ! {chain}"
    (matrix,) = features(line).values()
    (picture,) = pictures(f"{line} ! queue ! featscope mode=utterance {options}", *matrix.shape)
    return matrix, levels(picture)[::-1].T


def fit_range(values, shades):
    """The ends of the one scale that gives these values these levels."""
    inner = (shades > 0) & (shades < 255)
    gain, offset = np.polyfit(values[inner], shades[inner], 1)
    assert np.abs(np.clip(values * gain + offset, 0, 255) - shades).max() < 0.7
    return -offset / gain, (255 - offset) / gain


@pytest.mark.parametrize(
    ("chain", "options", "parts"),
    [
        ("fbank num-mel-bins=4 ! deltas", "", "aaaaBBBBCCCC"),
        ("fbank num-mel-bins=4 ! deltas delta-order=1 truncate=2 ! cmvn", "", "aaBB"),
        ("fbank num-mel-bins=3 use-energy=true ! deltas delta-order=1", "", "eaaaFBBB"),
        ("mfcc num-ceps=4 use-energy=false htk-compat=true ! deltas delta-order=1", "", "aaaeBBBF"),
        ("fbank num-mel-bins=3 add-pitch=true ! deltas delta-order=1", "", "aaapqrBBBSTU"),
        (
            "fbank num-mel-bins=3 ! deltas ! splice left-context=1 right-context=0",
            "",
            "aaaBBBCCC" * 2,
        ),
        (
            "fbank num-mel-bins=3 use-energy=true stack-frames=2 snip-edges=false",
            "scales=apart",
            "eaaa" * 2,
        ),
        ("pitchfeat", "scales=apart", "pqr"),
        ("fbank num-mel-bins=3 use-energy=true add-pitch=true", "", "aaaaaaa"),
        ("fbank num-mel-bins=4 ! deltas", "scales=shared", "a" * 12),
    ],
)
def test_each_part_of_a_row_fills_a_scale_of_its_own(chain, options, parts):
    """A letter names the part that a column belongs to. Capitals are derivatives."""
    matrix, shades = cells(chain, options)
    assert matrix.shape[1] == len(parts)
    for part in set(parts):
        chosen = np.array(list(parts)) == part
        low, high = fit_range(matrix[:, chosen], shades[:, chosen])
        values = np.sort(matrix[:, chosen], axis=None)
        count = len(values)
        expected = values[count // 50], values[count * 499 // 500]
        if part.isupper():
            reach = max(-values[count // 100], values[count * 99 // 100])
            expected = -reach, reach
        assert (low, high) == pytest.approx(expected, abs=(high - low) / 100), part


def test_a_fixed_range_is_that_of_the_features_and_not_of_their_deltas():
    matrix, shades = cells("fbank ! deltas", "min-value=5 max-value=25")
    assert fit_range(matrix[:, :23], shades[:, :23]) == pytest.approx((5, 25), abs=0.05)
    assert shades[:, 23:].std() > 30


def read_font():
    source = (ROOT / "gst/elements/canvas.c").read_text()
    rows = re.findall(r'"([.# ]{59})"', source)
    sheet = np.array([list(f"{a} {b}") for a, b in zip(rows[:7], rows[7:], strict=True)]) == "#"
    characters = re.search(r'characters\[\] = "(.*)"', source)[1]
    return {name: sheet[:, 6 * i : 6 * i + 5] for i, name in enumerate(characters)}


def as_numbers(bits):
    """For each place, the 7 by 5 bits there and a border around them, as one number."""
    padded, (height, width) = np.pad(bits, 1).astype(np.int64), bits.shape
    return sum(
        padded[y : y + height - 6, x : x + width - 4] << (7 * y + x) for y, x in np.ndindex(9, 7)
    )


def words(picture):
    """Each word of a small picture, with the middle of its place as (x, y)."""
    numbers = as_numbers((picture == 0xDC).all(axis=-1))
    found = {
        (y, x): name
        for name, glyph in read_font().items()
        for y, x in np.argwhere(numbers == as_numbers(glyph)).tolist()
    }
    result = []
    for y, x in sorted(found):
        if (y, x - 6) not in found:
            text = ""
            while name := found.get((y, x + 6 * len(text))):
                text += name
            result.append((text, (x + 3 * len(text) - 1, y + 3)))
    return result


def tone_picture(chain, hertz, axes):
    """Silence with a tone from 1 s on, for as long again."""
    tone = 8000 * np.sin(2 * np.pi * hertz * np.arange(16000) / 16000)
    write_wav("tone.wav", np.concatenate([np.zeros(16000), tone]))
    line = f"filesrc location=tone.wav ! wavparse ! {chain} ! featscope mode=utterance"
    (picture,) = pictures(f"{line} axes={axes} min-value=0 max-value=28", 400, 280)
    light = picture.sum(axis=-1, dtype=int)[:260]
    brightest = np.flatnonzero(light[:, 300] == light[:, 300].max()).mean()
    return picture, brightest, np.flatnonzero(light[round(brightest), 40:] > 400)[0] + 40


@pytest.mark.parametrize(("hertz", "label"), [(1000, "1k"), (4000, "4k")])
@pytest.mark.parametrize(
    "chain",
    [
        "fbank num-mel-bins=80",
        "fbank num-mel-bins=80 mel-style=slaney low-freq=300 high-freq=6000",
        "spectrogram",
    ],
)
def test_a_tone_lies_at_the_marks_of_its_frequency_and_its_start(chain, hertz, label):
    picture, y, x = tone_picture(chain, hertz, "frequency")
    places = dict(words(picture))
    assert abs(places[label][1] - y) <= 2.5
    # A frame is drawn at its start, and hears the tone up to 25 ms before that.
    assert 0 <= places["1s"][0] - x <= 5


def test_columns_are_numbered_where_they_have_no_frequency():
    matrix = np.zeros((100, 40))
    matrix[:, 20] = 1
    (picture,) = draw(matrix, f"mode=utterance {UNIT_RANGE} axes=frequency", 400, 218)
    places = dict(words(picture))
    assert {"0", "5", "35", "0s", "0.2s", "0.8s"} <= set(places)
    assert places["20"][1] == np.flatnonzero(picture[:200, 200, 0] > 200).mean()


def test_the_time_axis_scrolls():
    video = draw(np.zeros((500, 4)), "span=2 axes=column", 215, 60, "format=RGBx,framerate=1/1")
    marks = [{text: x for text, (x, _) in words(p) if text.endswith("s")} for p in video]
    assert list(marks[0]) == ["0s", "0.5s"] and list(marks[4]) == ["3s", "3.5s", "4s", "4.5s"]
    assert marks[3]["3s"] - marks[4]["3s"] == 101


@pytest.mark.parametrize(
    ("low", "high", "labels"),
    [
        (-2.5, 40, ["40", "-2.5"]),
        (-1.234e-10, 31234, ["31234", "-1e-10"]),
        (0, 1e30, ["1e30", "0"]),
    ],
)
def test_the_key_has_the_ends_of_the_scale_and_all_its_colours(low, high, labels):
    options = f"mode=utterance colour-key=true min-value={low} max-value={high}"
    (picture,) = draw(np.zeros((9, 4)), options, 200, 264)
    assert [text for text, _ in words(picture)] == labels
    np.testing.assert_array_equal(picture[4:260, 155][::-1], ramp())


def test_the_key_names_each_scale():
    line = f"{SPOKEN} use-energy=true ! deltas delta-order=1"
    (picture,) = pictures(f"{line} ! featscope mode=utterance colour-key=true", 400, 240)
    texts = [text for text, _ in words(picture)]
    assert [text for text in texts if text.isalpha()] == ["D", "DE", "E"]
    assert len(texts) == 11 and texts[2] == f"-{texts[0]}"


def test_axes_and_the_key_leave_the_map_as_it_is():
    matrix = np.random.default_rng(5).normal(size=(50, 20))
    (framed,) = draw(matrix, "mode=utterance axes=column colour-key=true", 174, 98)
    np.testing.assert_array_equal(framed[4:84, 19:119], draw(matrix, "mode=utterance", 100, 80)[0])


@pytest.mark.parametrize(("width", "height"), [(1, 1), (50, 200), (900, 20)])
def test_a_picture_without_room_has_neither(width, height):
    matrix = np.random.default_rng(6).normal(size=(50, 20))
    np.testing.assert_array_equal(
        draw(matrix, "mode=utterance axes=column colour-key=true", width, height),
        draw(matrix, "mode=utterance", width, height),
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("featscope span=0", "span"),
        ("featscope min-value=2 max-value=1", "min-value exceeds max-value"),
    ],
)
def test_bad_settings_are_refused(line, cause):
    refuse(f"{SPOKEN} ! {line} ! fakesink", cause)
