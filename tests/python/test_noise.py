"""noise-augment and reverb-augment, against their formulas in double precision."""

from collections import Counter

import numpy as np
import pytest
import speechfeat
from banks import (
    RATE,
    attributes,
    looped,
    noise,
    power,
    reverberate,
    room,
    snr,
    speech,
    write_bank,
    write_usual_banks,
)
from speechfeat import Pipeline
from support import LEVELS, SPEECH, assert_same, features, launch, make_data, refuse, write_wav

NOISE = "noise-augment location=bank probability=1"
REVERB = "reverb-augment location=bank probability=1"


def through(line, samples, key="u"):
    return Pipeline(line)(samples.astype(np.float32), RATE, key=key)


@pytest.mark.parametrize("length", [1, 300, 4096, 4097, RATE, 100000])
def test_reverberation_is_true_convolution(length):
    (response,) = write_bank("bank", {"a": room(length, delay=min(90, length - 1))}).values()
    dry = speech() + 0.01  # Kaldi's convolution turns an offset into a tone
    expected = reverberate(dry, response)
    assert np.abs(through(REVERB, dry) - expected).max() < 2e-6 * np.abs(expected).max()


@pytest.mark.parametrize("level", LEVELS)
def test_reverberation_at_every_level(level):
    (response,) = write_bank("bank", {"a": room(5000, delay=4500)}).values()
    line = f"filesrc location={SPEECH[0]} ! wavparse ! {REVERB} ! filesink location=wet"
    launch(line, {"SPEECHFEAT_CPU": level})
    assert np.abs(np.fromfile("wet", "<f4") - reverberate(speech(0), response)).max() < 2e-6


@pytest.mark.parametrize("clips", [1, 3])
def test_noise_is_what_its_attributes_say(clips):
    lengths = {"tiny": 3, "short": 7001, "long": 300000, "middle": 40000}
    bank = write_bank("bank", {k: noise(n, n) * (1 + n % 4) for k, n in lengths.items()})
    make_data("data")
    line = f"{NOISE} min-clips={clips}"
    drawn = attributes(f"corpussrc location=data ! {line}")
    assert len({fields["noise-snr"] for fields in drawn.values()}) == len(SPEECH)

    for number, (key, fields) in enumerate(drawn.items()):
        clean, names = speech(number), fields["noise-clips"].split()
        starts = [round(float(start) * RATE) for start in fields["noise-starts"].split()]
        assert len(set(names)) == clips
        total = 0
        for name, start in zip(names, starts, strict=True):
            assert len(bank[name]) < len(clean) or start + len(clean) <= len(bank[name])
            part = looped(bank[name], start, len(clean))
            total = total + part / np.sqrt(power(part))
        ratio = float(fields["noise-snr"])
        assert 10 <= ratio <= 20
        expected = clean + total * np.sqrt(power(clean) / power(total) / 10 ** (ratio / 10))
        assert np.abs(through(line, clean, key) - expected).max() < 3e-7


def test_the_ratio_is_over_the_part_used():
    write_bank("bank", {"rising": noise(600000) * np.linspace(0.02, 4, 600000)})
    front, clean = Pipeline(f"{NOISE} snr=5"), speech()
    outputs = [front(SPEECH[-1], key=str(number)) for number in range(20)]
    assert [snr(clean, noisy) for noisy in outputs] == pytest.approx([5] * 20, abs=1e-4)
    assert len({noisy.tobytes() for noisy in outputs}) == 20


def test_an_utterance_longer_than_the_track_keeps_its_ratio():
    write_bank("bank", {"rising": noise(5 << 20) * np.linspace(0.02, 4, 5 << 20)})
    clean = np.resize(speech(), 9 << 20)
    write_wav("long.wav", clean * 32768)
    noisy = Pipeline(f"{NOISE} snr=5")("long.wav", key="u")
    assert snr(clean, noisy) == pytest.approx(5, abs=1e-4)
    assert np.array_equal(noisy, through(f"{NOISE} snr=5", clean))


def many_utterances(count):
    write_wav("short.wav", speech()[:800] * 32768)
    make_data("data", [(f"u{n:04}", "s", "short.wav") for n in range(count)])
    return "corpussrc location=data"


def test_draws_are_uniform():
    write_bank("bank", {str(n): noise(5000, n) for n in range(8)})
    line = "noise-augment location=bank min-clips=3 max-clips=7"
    drawn = attributes(f"{many_utterances(2000)} ! {line}").values()
    clips = [fields["noise-clips"].split() for fields in drawn if "noise-clips" in fields]
    assert 930 < len(clips) < 1070
    counts, uses = Counter(map(len, clips)), Counter(key for some in clips for key in some)
    assert sorted(counts) == [3, 4, 5, 6, 7] and min(counts.values()) > 160
    assert len(uses) == 8 and max(uses.values()) < 1.2 * min(uses.values())


def test_one_of_a_group_acts_and_never_both():
    write_usual_banks()
    line = (
        "reverb-augment location=rirs one-of=a probability=0.2 ! queue"
        " ! noise-augment location=musan one-of=a probability=0.4"
    )
    drawn = attributes(f"{many_utterances(2000)} ! {line}")
    kinds = {key: ("reverb-clip" in f, "noise-clips" in f) for key, f in drawn.items()}
    counts = Counter(kinds.values())
    assert counts[True, True] == 0
    assert abs(counts[True, False] - 400) < 60 and abs(counts[False, True] - 800) < 70

    front, (clean, _) = Pipeline(line), speechfeat.load("short.wav")
    for key in list(kinds)[:50]:
        assert np.array_equal(front("short.wav", key=key), clean) != any(kinds[key])
    with pytest.raises(speechfeat.Error, match=r"one-of=a add up to 1\.1"):
        Pipeline(line.replace("0.4", "0.9"))("short.wav")


@pytest.mark.parametrize("line", [NOISE + " snr=10", REVERB])
def test_channels_get_the_same_clip_and_one_gain(line):
    (clip,) = write_bank("bank", {"a": np.stack([room(), noise(RATE, 1)], axis=1)}).values()
    clean = np.stack([speech(), speech()[::-1] / 2], axis=1)
    got = through(line, clean)
    if line == REVERB:
        wet = np.stack([np.convolve(x, clip[:, 0])[90:][: len(x)] for x in clean.T], axis=1)
        assert np.abs(got - wet * np.sqrt(power(clean) / power(wet))).max() < 2e-6
    else:
        assert snr(clean, got) == pytest.approx(10, abs=1e-4)
        assert np.abs(np.diff(got - clean)).max() < 1e-7


@pytest.mark.parametrize("line", [NOISE, NOISE + " min-clips=2", REVERB])
@pytest.mark.parametrize("length", [0, 500])
def test_a_silent_clip_changes_nothing_and_is_named(line, length):
    write_bank("bank", {"hush": np.zeros(length)})
    with pytest.warns(speechfeat.DataWarning, match="hush is silent"):
        assert np.array_equal(through(line, speech()), speech())


@pytest.mark.parametrize("line", [NOISE, REVERB])
def test_silent_and_tiny_speech(line):
    write_bank("bank", {"a": room()})
    assert np.array_equal(through(line, np.zeros(5000)), np.zeros(5000))
    assert through(line, np.zeros(0)).shape == (0,)
    for samples in [np.array([0.5]), speech() * 1e-38]:
        assert np.isfinite(through(line, samples)).all()


@pytest.mark.parametrize("line", [NOISE, REVERB])
def test_padding_stays_silent_and_does_not_count(line):
    write_bank("bank", {"a": room()})
    front = Pipeline(f"crop-augment duration=10 short=pad ! {line}")
    (padded,), lengths = front.batch([SPEECH[-1]], keys=["u"], true_lengths=True)
    assert lengths.tolist() == [len(speech())] and not padded[lengths[0] :].any()
    assert np.abs(padded[: lengths[0]] - through(line, speech())).max() < 1e-6


@pytest.mark.parametrize("element", [NOISE, REVERB])
def test_a_stream_of_unknown_length_gives_the_same(element):
    write_bank("bank", {"a": room(), "b": room(100000, 1)}, 22050)
    launch(f"filesrc location={SPEECH[-1]} ! wavparse ! {element} ! filesink location=out")
    assert np.array_equal(np.fromfile("out", "<f4"), through(element, speech(), key=""))


@pytest.mark.parametrize(
    "element",
    [
        "noise-augment location=bank probability=0.001",
        "reverb-augment location=bank probability=0.001",
        "crop-augment",
        "waveform normalize=true",
    ],
)
def test_live_input_is_refused(element):
    write_bank("bank", {"a": room()})
    source = "audiotestsrc is-live=true num-buffers=5"
    refuse(f"{source} ! {element} ! fakesink", "needs each utterance whole.*live input")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("snr=3 min-snr=1", "alternatives"),
        ("min-snr=30", "min-snr=30 exceeds max-snr=20"),
        ("min-clips=3 max-clips=2", "min-clips=3 exceeds max-clips=2"),
        ('one-of="a b"', "one-of must be a name"),
    ],
)
def test_contradictions_are_refused(options, message):
    write_bank("bank", {"a": room()})
    with pytest.raises(speechfeat.Error, match=message):
        Pipeline(f"{NOISE} {options}")


def test_a_card_agrees_with_the_cpu():
    write_usual_banks()
    line = (
        "crop-augment duration=1.5 ! reverb-augment location=rirs ! noise-augment location=musan"
        " ! waveform normalize=true"
    )
    cpu, card = (Pipeline(line, backend=backend) for backend in ["cpu", "cuda"])
    keys = list("abcdefghij")
    got, expected = (front.batch(SPEECH, keys=keys)[0] for front in [card, cpu])
    assert 0 < np.abs(got - expected).max() < 2e-5


@pytest.mark.parametrize(
    "line",
    [
        "speed-augment ! reverb-augment location=rirs ! noise-augment location=musan"
        " ! fbank preset=icefall ! spec-augment preset=icefall",
        "crop-augment duration=2 ! noise-augment location=musan/speech min-clips=3 max-clips=7"
        " ! fbank preset=wespeaker",
    ],
)
def test_the_recipes_of_icefall_and_wespeaker(line):
    write_usual_banks()
    make_data("data")
    expected = features(f"corpussrc location=data epoch=2 ! {line}")
    front = Pipeline(line)
    pairs = zip(expected, SPEECH, strict=True)
    assert_same({key: front(path, key=key, epoch=2) for key, path in pairs}, expected)
    loader = speechfeat.Loader("data", line, max_frames=1000)
    loader.set_epoch(2)
    got = {k: m[:n] for b in loader for k, m, n in zip(b.keys, b.features, b.lengths, strict=True)}
    assert_same(dict(sorted(got.items())), expected)
