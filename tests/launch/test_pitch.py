"""pitchfeat and add-pitch against Kaldi: stored values everywhere, and live where it is on PATH."""

import json
from pathlib import Path

import numpy as np
import pytest
from pitch_cases import LIVE, PROCESSORS, STORED, TRACKERS, kaldi_pitch, make_input
from support import (
    LEVELS,
    SPEECH,
    all_speech,
    assert_same,
    cards,
    features,
    flags,
    joined,
    launch,
    make_data,
    needs_kaldi,
    read_ark,
    read_wav,
    refuse,
    shell,
    write_wav,
)

TRACK = "corpussrc location=data ! pitchfeat postprocess=false"
QUIET = "delta-pitch-noise-stddev=0"


def assert_same_path(got, expected, options=""):
    """Rounding decides between paths that nearly tie, which may move a frame by two states."""
    assert got.shape == expected.shape
    step = np.log(1.01 if "delta-pitch=0.01" in options else 1.005)
    apart = np.abs(np.log(got[:, 1] / expected[:, 1])) / step
    same = apart < 0.01
    print(f"{np.sum(~same)} of {len(same)} frames moved, by at most {apart.max():.1f} states")
    assert apart.max() < 2.01
    assert same.mean() >= 0.8
    assert np.abs(got[same, 0] - expected[same, 0]).max() <= 2e-5


def one_recording(samples):
    make_data("data", [("u", "s", write_wav("u.wav", samples))])


@pytest.mark.parametrize("options", TRACKERS)
def test_stored_values_at_every_level(options):
    make_input(options, small=True)
    for level in LEVELS:
        got = joined(features(f"{TRACK} {options}", {"SPEECHFEAT_CPU": level}))
        assert_same_path(got, np.load(STORED)[f"at {options}"], options)


@needs_kaldi
@pytest.mark.parametrize("options", TRACKERS)
def test_live_on_all_the_speech(options):
    make_input(options, small=False)
    got, expected = features(f"{TRACK} {options}"), kaldi_pitch(options)
    assert [m.shape for m in got.values()] == [m.shape for m in expected.values()]
    assert_same_path(joined(got), joined(expected), options)


@needs_kaldi
@pytest.mark.parametrize("options", PROCESSORS)
def test_post_processing_of_our_own_path(data, options):
    launch(f"{TRACK} ! arkwriter location=raw.ark")
    options = f"{QUIET} {options}"
    expected = read_ark(shell(f"process-kaldi-pitch-feats {flags(options)} ark:raw.ark ark:-"))
    assert_same(features(f"corpussrc location=data ! pitchfeat {options}"), expected, 1e-5)


def test_the_noise_on_the_derivative(data):
    clean = joined(features(f"corpussrc location=data ! pitchfeat {QUIET}"))
    noise, other = (
        joined(features(f"corpussrc location=data ! pitchfeat seed={seed}")) - clean
        for seed in [0, 1]
    )
    assert not noise[:, :2].any()
    assert noise[:, 2].std() == pytest.approx(0.05, rel=0.05)
    assert abs(np.corrcoef(noise[:, 2], other[:, 2])[0, 1]) < 0.07
    assert abs(np.corrcoef(noise[1:, 2], noise[:-1, 2])[0, 1]) < 0.07


@pytest.mark.parametrize("pitch", [61, 110, 233])
def test_a_steady_voice(pitch):
    phase = 2 * np.pi * pitch * np.arange(16000) / 16000
    one_recording(3000 * sum(np.sin(k * phase) / k for k in range(1, 6)))
    rows = features(TRACK)["u"][:-3]
    assert np.abs(np.log(rows[:, 1] / pitch)).max() < 2.5 * np.log(1.005)
    assert rows[:, 0].min() > 0.97


def test_silence_and_the_shortest_audio():
    one_recording(np.zeros(397))
    assert features(TRACK)["u"].tolist() == [[0, 400]]
    one_recording(np.zeros(16000))
    assert np.isfinite(features("corpussrc location=data ! pitchfeat")["u"]).all()


@needs_kaldi
@pytest.mark.parametrize(("seconds", "undecided"), [(30, 0), (60, 100)])
def test_a_long_recording_with_digital_silence(seconds, undecided):
    """It comes in pieces. No path wins in the silence, so after 41 s one is taken as it stands."""
    speech = all_speech()
    one_recording(np.concatenate([speech, np.zeros(seconds * 16000), *[speech] * 15]))
    # Kaldi sums each chunk in single precision, which is too coarse for a whole recording.
    chunks = "frames-per-chunk=100"
    got, expected = features(f"{TRACK} {chunks}")["u"], kaldi_pitch(chunks)["u"]
    start = len(speech) // 160
    compared = np.ones(len(expected), bool)
    if undecided:
        compared[start - undecided : start + seconds * 100] = False
    assert_same_path(got[compared], expected[compared])


@pytest.mark.parametrize("front_end", ["fbank", "mfcc subtract-mean=true", "plp snip-edges=false"])
def test_add_pitch_pastes_and_cuts_to_the_shorter(data, front_end):
    Path("pitch.conf").write_text("--min-f0=60  # a comment\n--sample-frequency=16000\n")
    Path("post.conf").write_text(f"--{QUIET}\n--add-raw-log-pitch=true\n--srand=3\n")
    source = "corpussrc location=data"
    left = features(f"{source} ! {front_end}")
    right = features(f"{source} ! pitchfeat config=pitch.conf postprocess-config=post.conf")
    pasted = features(
        f"{source} ! {front_end} add-pitch=true pitch-config=pitch.conf "
        "pitch-postprocess-config=post.conf"
    )
    rows = {key: min(len(left[key]), len(right[key])) for key in left}
    assert_same(pasted, {k: np.hstack([left[k][:n], right[k][:n]]) for k, n in rows.items()})


@pytest.mark.parametrize("settings", ["", LIVE])
def test_add_pitch_gives_the_same_bytes_in_pieces(settings):
    """A corpus sends a recording of this length in pieces, and filesrc in much smaller ones."""
    Path("pitch.conf").write_text(flags(f"{settings} {QUIET}").replace(" ", "\n"))
    one_recording(np.tile(all_speech(), 16))
    line = "fbank dither=0 add-pitch=true pitch-config=pitch.conf"
    rows = features(f"corpussrc location=data ! {line}")
    assert_same(features(f"filesrc location=u.wav ! wavparse ! {line}"), rows)
    pitch = features("corpussrc location=data ! pitchfeat config=pitch.conf")["u"]
    assert np.array_equal(rows["u"][:, 23:], pitch[: len(rows["u"])])


def test_shifts_that_drift_apart_are_never_silent():
    """At 22050 Hz, 10 ms are cut to 220 samples."""
    one_recording(np.tile(read_wav(SPEECH[0]), 10))
    line = "fbank sample-frequency=22050 allow-upsample=true add-pitch=true"
    corpus, stream = "corpussrc location=data", "filesrc location=u.wav ! wavparse"
    refuse(f"{corpus} ! {line} ! fakesink", "every 9.977.* ms, and .* of pitch, every 10 ms")
    assert "and the pitch differ by" in launch(f"{stream} ! {line} ! fakesink")
    Path("pitch.conf").write_text("--resample-frequency=4410")
    for source in [corpus, stream]:
        assert "WARNING" not in launch(f"{source} ! {line} pitch-config=pitch.conf ! fakesink")


def test_live_input_needs_the_online_settings():
    source = "audiotestsrc is-live=true freq=200 num-buffers=5 ! audio/x-raw,rate=16000"
    for line in ["pitchfeat", "mfcc add-pitch=true"]:
        refuse(f"{source} ! {line} ! fakesink", "without simulate-first-pass-online.*live input")
    Path("live.conf").write_text(flags(LIVE).replace(" ", "\n"))
    got = features(f"{source} ! mfcc add-pitch=true pitch-config=live.conf")
    assert joined(got).shape == (30, 16)


def test_the_manifest_has_what_the_conf_file_said(data):
    Path("pitch.conf").write_text("--min-f0=60\n")
    launch(
        "corpussrc location=data ! fbank add-pitch=true pitch-config=pitch.conf "
        "! arkwriter location=out.ark manifest=out.json"
    )
    assert "min-f0=60" in json.dumps(json.loads(Path("out.json").read_text()))


@pytest.mark.parametrize("line", ["pitchfeat", "fbank dither=0 add-pitch=true"])
def test_a_card_leaves_the_tracking_to_the_cpu_and_says_so(data, line):
    source = "corpussrc location=data"
    said = launch(f"{source} ! {line} backend=cuda ! arkwriter location=card.ark", cards())
    assert said.count("pitch is tracked on the CPU") == 1
    got, expected = joined(read_ark("card.ark")), joined(features(f"{source} ! {line}"))
    assert np.quantile(np.abs(got - expected).max(axis=1), 0.8) < 0.01


@pytest.mark.parametrize(
    ("line", "conf", "message"),
    [
        ("pitchfeat min-f0=400", "", "min-f0 must be less than max-f0"),
        ("pitchfeat max-f0=2000", "", "max-f0 must be at most 1600"),
        ("pitchfeat lowpass-cutoff=2500", "", "lowpass-cutoff must be at most half"),
        ("pitchfeat frame-shift=0.1", "", "at least one sample"),
        ("pitchfeat frame-length=100000", "", "at most 65536 samples"),
        ("pitchfeat delta-pitch=0.0001", "", "more than 4096 steps"),
        ("pitchfeat resample-frequency=4000.5", "", "whole numbers"),
        ("pitchfeat simulate-first-pass-online=true", "", "needs frames-per-chunk"),
        (f"pitchfeat {PROCESSORS[-1]} add-delta-pitch=false", "", "one of add-pov-feature"),
        ("pitchfeat sample-frequency=22050", "", "allow-upsample=true"),
        ("fbank pitch-config=conf", "", "pitch-config needs add-pitch=true"),
        ("fbank add-pitch=true preset=ast", "", "add-pitch excludes"),
        ("fbank add-pitch=true frame-shift=20", "", "every 10 ms, and the features one every 20"),
        ("plp add-pitch=true pitch-config=conf", "--min-fo=5", "add-pitch: .*conf:1.*min-f0"),
        ("plp add-pitch=true pitch-config=conf", "--sample-frequency=8000", "of 8000, and the"),
        ("plp add-pitch=true pitch-config=conf", "--channel=1", "set channel on the element"),
        ("plp add-pitch=true pitch-postprocess-config=conf", "--seed=1", "set seed on the element"),
        ("mfcc add-pitch=true pitch-config=conf", "--frame-length=80", "raise length-tolerance"),
    ],
)
def test_bad_settings(data, line, conf, message):
    Path("conf").write_text(conf)
    refuse(f"corpussrc location=data ! {line} ! fakesink", message)
