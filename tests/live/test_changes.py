"""The augmenters' settings change while they play."""

import json
from pathlib import Path

import numpy as np
import pytest
from livesupport import speech
from scripts import MS, OUT, SAMPLE, WRITER, data, key, listed, perform, play, steady
from support import SPEECH, assert_same, features, make_data, read_ark, write_wav

BANK = f"location={SPEECH[0].parent} probability=1"
ARCHIVE = "arkwriter location=out.ark"


def gain(value):
    return [f"set a min-gain {value}", f"set a max-gain {value}"]


def by_utterance(played):
    """The bytes of each utterance that came out."""
    counts = []
    for what, text in played.lines:
        if what == "event" and text.startswith("speechfeat/utterance,"):
            counts.append(0)
        elif what == "buffer":
            counts[-1] += int(text.split()[2])
    unit = len(played.data) // sum(counts)
    return [part.tobytes() for part in np.split(played.values, np.cumsum(counts)[:-1] * unit // 4)]


CHANGES = [
    ("tempo-augment {} name=a", "factor=1.2", "factor=0.7"),
    ("tempo-augment {} name=a", "factors=0.9,1.1", "factors=2"),
    ("speed-augment {} name=a", "factors=0.9,1.1", "probability=0"),
    ("volume-augment {} name=a", "seed=1", "seed=2"),
    ("fbank ! spec-augment preset=icefall probability=1 {} name=a", "", "freq-width=2"),
    (f"noise-augment {BANK} {{}} name=a", "snr=20", "snr=0"),
    (f"reverb-augment {BANK} {{}} name=a", "", "probability=0"),
    ("crop-augment {} name=a", "duration=0.5", "duration=0.8"),
    ("crop-augment {} name=a", "duration=2", "duration=0.3"),
]
each_change = pytest.mark.parametrize(("line", "before", "after"), CHANGES)


def setting(text):
    return "a " + text.replace("=", " ")


@each_change
def test_a_change_applies_from_the_next_utterance(line, before, after):
    def run(options, change=()):
        script = [key("one"), *steady(0, 8000, 4000), *change, *steady(8000, 16000, 4000)]
        script += [key("two"), *steady(16000, 32000, 4000)]
        played = play(line.format(options), speech(), script, live=False)
        assert not played.warnings
        return by_utterance(played)

    old, new = run(before), run(f"{before} {after}")
    assert old[1] != new[1]
    assert run(before, [f"set {setting(after)}"]) == [old[0], new[1]]


@each_change
@pytest.mark.parametrize("threads", [1, 3])
def test_a_corpus_changes_between_two_utterances(line, before, after, threads):
    """Workers, and a source that reads only the windows of a crop, are ahead of the element."""
    make_data("data", [(f"u{i:02}", "s", SPEECH[i % 5]) for i in range(24)])

    def run(options, *script):
        elements = [f"corpussrc location=data ! {line.format(options)}", "deltas"]
        elements[1:1] = [] if "fbank" in line else [f"fbank threads={threads}"]
        chain = " ! ".join(f"{element} threads={threads}" for element in elements)
        chain = chain.replace("location=data", f"location=data threads={threads}")
        played = perform(f"{chain} ! {OUT}", [*script, "run"])
        assert not played.errors and not played.warnings
        return by_utterance(played)

    old, new = run(before), run(f"{before} {after}")
    assert old[7:] != new[7:]
    # It is set as the seventh arrives, whose window the source has read by then.
    first = 7 if "crop" in line else 6
    assert run(before, f"at 7 {setting(after)}") == old[:first] + new[first:]


def test_a_bank_is_not_read_again():
    Path("noise").mkdir()
    write_wav("noise/one.wav", speech()[:20000])
    Path("noise.scp").write_text("one cat noise/one.wav && rm -f noise.scp |\n")
    line = "noise-augment name=a location=noise.scp allow-commands=true probability=1 snr=9"
    script = [key("one"), data(0, 8000), key("two"), "set a snr 3", data(0, 8000)]
    played = play(line, speech(), script, live=False)
    assert not played.warnings and not Path("noise.scp").exists()
    assert [float(fields["noise-snr"]) for fields in played.events("utterance")] == [9, 3]


def test_the_volume_of_an_endless_stream_changes_with_the_next_sample():
    script = [*steady(0, 8000), *gain(2), *steady(8000, 9000), *gain(0.25), *steady(9000, 16000)]
    played = play("volume-augment name=a min-gain=0.5 max-gain=0.5", speech(), script)
    gains = np.repeat([0.5, 2, 0.25], [8000, 1000, 7000])
    np.testing.assert_array_equal(played.values * 32768, speech()[:16000] * gains)
    np.testing.assert_array_equal(played.times(), np.arange(16000) * SAMPLE)
    assert not played.warnings and len(played.events("utterance")) == 1


def stretches(factors, length, size):
    script = []
    for i, factor in enumerate(factors):
        script += [f"set a factor {factor}"] * (i > 0) + steady(i * length, (i + 1) * length, size)
    return script


FACTORS = [1, 0.5, 1.25, 1, 2, 0.8]


@pytest.mark.parametrize("size", [160, 8000])
@pytest.mark.parametrize("kind", ["tempo", "speed"])
def test_a_new_factor_neither_drops_nor_repeats_nor_clicks(kind, size):
    """One channel tells the place of each sample in the input, and the other is a steady tone."""
    places = np.arange(48000)
    tone = 0.5 * np.sin(2 * np.pi * places / 100)
    samples = np.stack([places / 48000 / 64, tone], axis=1).astype("<f4")
    caps = "audio/x-raw,format=F32LE,rate=16000,channels=2,layout=interleaved"
    script = [
        f"data {int(words[1]) * 4} {int(words[2]) * 4} {words[3]} 0" if words[0] == "data" else step
        for step in stretches(FACTORS, 8000, size)
        for words in [step.split()]
    ]
    played = play(f"{kind}-augment name=a factor=1", samples, script, caps=caps)
    counts = [round(8000 / factor) for factor in FACTORS]
    np.testing.assert_array_equal(played.times(), np.arange(sum(counts)) * SAMPLE)
    assert not played.warnings and len(played.events("utterance")) == 1
    assert [discont for *_, discont in played.buffers].count(1) == 1

    place, heard = played.values.reshape(-1, 2)[:-1500].T
    due = np.interp(np.arange(len(place)), np.cumsum([0, *counts]), np.arange(7) * 8000)
    # The tempo kernel plays segments of 82 ms at their own pace. A filter's gain is not quite 1.
    assert np.abs(place * 48000 * 64 - due).max() < (1500 if kind == "tempo" else 100)
    steepest = 0.5 * 2 * np.pi / 100 * (max(FACTORS) if kind == "speed" else 1)
    assert np.abs(np.diff(heard)).max() < 1.25 * steepest
    assert np.abs(heard[: len(heard) // 200 * 200]).reshape(-1, 200).max(axis=1).min() > 0.3


@pytest.mark.parametrize("kind", ["tempo", "speed"])
def test_changes_that_crowd_each_other_or_the_end_lose_nothing(kind):
    script = [*steady(0, 8000), *stretches([1, 2], 8000, 320)[25:], "set a factor 0.5"]
    played = play(f"{kind}-augment name=a factor=1", speech(), [*script, data(16000, 3)])
    assert len(played.values) == 8000 + 4000 + 6
    played = play(f"{kind}-augment name=a factor=1", speech(), stretches([1, 2] * 100, 80, 80))
    assert 8000 <= len(played.values) < 16000
    np.testing.assert_array_equal(played.times(), np.arange(len(played.values)) * SAMPLE)


def test_a_writer_gets_one_utterance_and_later_holes_have_the_new_pace():
    script = [*stretches([1, 2], 16000, 320), f"gap {2000 * MS} {1000 * MS}"]
    script += [*steady(48000, 64000), "segment 0", *steady(0, 8000)]
    played = play("tempo-augment name=a factor=1 ! fbank", speech(), script, f"{ARCHIVE} name=out")
    assert {name: len(rows) for name, rows in read_ark("out.ark").items()} == {
        "stream": 198,
        "stream-2": 23,
    }
    times = np.concatenate([np.arange(150), np.arange(200, 248)]) * 10 * MS
    np.testing.assert_array_equal(played.times()[:198], times)
    assert played.gaps == [(1500 * MS, 500 * MS)] and played.numbers("segment")[1] == (0, 2500 * MS)
    (hole,) = played.events("hole")
    assert [int(hole[name]) / MS for name in ["offset", "stream-time", "lost"]] == [
        1500,
        2000,
        1000,
    ]


@pytest.mark.parametrize(
    ("line", "change", "reason", "live"),
    [
        ("volume-augment", "min-gain=3", "min-gain=3 exceeds max-gain=2", True),
        ("volume-augment", "probability=7", "probability", True),
        ("tempo-augment factor=2", "min-factor=0.9", "alternatives", True),
        ("speed-augment", "factors=1,x", "must be numbers", True),
        ("speed-augment expand=true", "factors=1,2", "expand=true", False),
        (f"noise-augment {BANK} probability=0", "probability=1", "live input", True),
        (f"noise-augment {BANK} one-of=x", "probability=0.1", "one-of=x", False),
        ("tempo-augment", "expand=true", "waits for its next start", True),
        ("volume-augment", "gaps=fill", "waits for its next start", True),
        (f"noise-augment {BANK}", "location=elsewhere", "waits for its next start", False),
        ("fbank", "dither=0", "waits for its next start", True),
    ],
)
def test_a_change_that_cannot_be_made_warns_and_changes_nothing(line, change, reason, live):
    def run(*steps):
        script = [*steady(0, 4000), *steps, *steady(4000, 8000), key("next"), *steady(8000, 16000)]
        return play(f"{line} name=a", speech(), script, live=live)

    played = run(f"set {setting(change)}")
    (warning,) = played.warnings
    assert reason in warning and played.data == run().data


def test_an_invalid_step_on_the_way_to_valid_settings_is_passed():
    script = [data(0, 100), "set a min-gain 4", data(100, 100), "set a max-gain 4", data(200, 100)]
    played = play("volume-augment name=a min-gain=1 max-gain=1", speech(), script)
    assert len(played.warnings) == 1
    gains = np.repeat([1, 1, 4], 100)
    np.testing.assert_array_equal(played.values * 32768, speech()[:300] * gains)


def test_setting_the_same_value_disturbs_nothing():
    line, script = "tempo-augment name=a factor=1.3 ! fbank", stretches([1.3] * 4, 4000, 320)
    played = play(line, speech(), script, WRITER)
    assert not played.warnings and played.data == play(line, speech(), steady(0, 16000)).data


@pytest.mark.parametrize(
    ("side", "name"),
    [("manifest=out.json", "manifest"), ("keep-journal=j", "journal"), ("cuts=c.jsonl", "cut")],
)
def test_a_writer_that_records_the_settings_keeps_them(side, name):
    line = "volume-augment name=a min-gain=1 max-gain=1 ! queue ! fbank"
    script = [*steady(0, 8000), *gain(2), *steady(8000, 16000), f"gap {1000 * MS} {MS}"]
    played = play(line, speech(), script, f"{ARCHIVE} name=out {side}")
    assert name in played.warnings[0] and "stay as they were" in played.warnings[0]
    assert played.data == play(line, speech(), steady(0, 16000)).data
    if name == "manifest":
        assert json.loads(Path("out.json").read_text())["elements"][0]["settings"]["min-gain"] == 1
        assert len(listed()) == 1


def test_a_corpus_that_could_be_resumed_keeps_its_settings():
    line = f"corpussrc location={make_data('data')} ! speed-augment name=a ! fbank"
    expected = features(line)
    (warning,) = perform(f"{line} ! {ARCHIVE}", ["at 3 a probability 0", "run"]).warnings
    assert "the journal of 'out.ark'" in warning
    assert_same(read_ark("out.ark"), expected)
