"""energy-vad and select-voiced, against Kaldi and the formula, and through every door."""

import warnings
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from loading import assert_same_from_c, by_key, unpack
from support import (
    SPEECH,
    all_speech,
    as_vectors,
    assert_same,
    features,
    flags,
    joined,
    launch,
    make_data,
    needs_kaldi,
    read_ark,
    refuse,
    shell,
    write_ark,
    write_wav,
)

SPEAKER_VAD = "vad-energy-threshold=5.5 vad-frames-context=2 vad-proportion-threshold=0.12"
SLIDING = "cmvn mode=sliding center=true cmn-window=300"
SETTINGS = [
    "vad-energy-threshold=9",
    "vad-energy-threshold=19 vad-energy-mean-scale=0 vad-frames-context=7",
    "vad-energy-threshold=0 vad-energy-mean-scale=1.1 vad-frames-context=2 "
    "vad-proportion-threshold=0.12",
]
VAD = f"energy-vad {SETTINGS[0]}"
MFCC = "corpussrc location=data ! mfcc"


def marks_of(rows, threshold=9):
    return rows[:, 0] > np.float32(threshold + 0.5 * rows[:, 0].mean(dtype=float))


@needs_kaldi
@pytest.mark.parametrize("options", ["", SPEAKER_VAD, *SETTINGS])
@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_marks_are_kaldis_byte_for_byte(data, options, form):
    Path("vad.conf").write_text(flags(options).replace(" ", "\n"))
    features(f"{MFCC} ! energy-vad config=vad.conf write-vad={form}:vad.ark")
    assert Path("vad.ark").read_bytes() == shell(
        f"compute-vad --config=vad.conf ark:out.ark {form}:-"
    )


@needs_kaldi
def test_the_x_vector_front_end_is_one_line(data):
    launch(f"{MFCC} ! arkwriter location=raw.ark")
    shell(f"compute-vad {flags(SETTINGS[2])} ark:raw.ark ark,scp:vad.ark,vad.scp")
    expected = read_ark(
        shell(
            "apply-cmvn-sliding --center=true --cmn-window=300 ark:raw.ark ark:- | "
            "select-voiced-frames ark:- scp:vad.scp ark:-"
        )
    )
    got = features(f"{MFCC} ! energy-vad {SETTINGS[2]} ! {SLIDING} ! select-voiced")
    assert_same(got, expected, 5e-5)
    for stored in ["vad.ark", "vad.scp"]:
        assert_same(features(f"{MFCC} ! {SLIDING} ! select-voiced vad={stored}"), got)


@pytest.mark.parametrize(
    "between", ["identity", "deltas ! queue", "cmvn", "cmvn max-memory=0", "spec-augment"]
)
@pytest.mark.parametrize("threads", [1, 3])
def test_marks_reach_select_voiced(data, between, threads):
    marks = {key: marks_of(rows) for key, rows in features(MFCC).items()}
    assert 0.3 < joined(marks).mean() < 0.9
    expected = {key: rows[marks[key]] for key, rows in features(f"{MFCC} ! {between}").items()}
    for vad in [VAD, f"{VAD} write-vad=ark,scp:vad.ark,vad.scp"]:
        line = f"{MFCC} threads={threads} ! {vad} threads={threads} ! {between} ! select-voiced"
        assert_same(features(f"{line} threads={threads}"), expected)
    assert Path("vad.ark").read_bytes() == as_vectors(marks)
    assert len(Path("vad.scp").read_text().splitlines()) == len(marks)


@pytest.mark.parametrize("later", ["deltas", "spec-augment fill=mean ! cmvn mode=utterance"])
def test_every_door_gives_the_same_bytes(data, later):
    line = f"mfcc ! {VAD} ! {SLIDING} ! select-voiced ! {later}"
    expected = features(f"corpussrc location=data ! {line}")
    assert_same_from_c(line, 0, expected)
    front = speechfeat.Pipeline(line)
    assert_same(
        {key: front(path, key=key) for key, path in zip(expected, SPEECH, strict=True)}, expected
    )

    limit = max(map(len, expected.values()))
    batches = list(speechfeat.Loader("data", line, max_frames=limit))
    assert_same(by_key(unpack(batches)), expected)


def test_a_loader_selects_behind_a_step_that_gathers_or_expands(data):
    line = f"speed-augment expand=true ! mfcc ! {VAD} ! select-voiced"
    expected = features(f"corpussrc location=data ! {line}")
    got = by_key(unpack(speechfeat.Loader("data", line, max_utterances=4)))
    assert_same(got, dict(sorted(expected.items())))


def test_a_long_recording_and_a_stream():
    speech = np.tile(all_speech(), 32)
    make_data("data", [("u", "s", write_wav("u.wav", speech))])
    wide = "mfcc dither=0 ! splice left-context=0 right-context=8"
    rows = features(f"corpussrc location=data ! {wide}")["u"]
    for source in ["corpussrc location=data", "filesrc location=u.wav ! wavparse"]:
        got = features(f"{source} ! {wide} ! {VAD} write-vad=vad.ark ! queue ! select-voiced")
        assert_same(got, {"u": rows[marks_of(rows)]})
        assert Path("vad.ark").read_bytes().endswith(as_vectors({"": marks_of(rows)}))


def test_padding_is_never_voiced(data):
    plain = "corpussrc location=data ! fbank dither=0 use-energy=true"
    expected = features(f"{plain} ! {VAD} ! select-voiced")
    padded = f"{plain} pad-duration=9 pad-with=zeros"
    assert_same(features(f"{padded} ! {VAD} ! select-voiced"), expected)


def test_an_utterance_without_a_voiced_frame_is_listed():
    silence = write_wav("silence.wav", np.zeros(8000))
    make_data("data", [("a", "s", silence), ("b", "s", SPEECH[0])])
    said = launch(f"{MFCC} ! energy-vad write-vad=all.ark ! select-voiced ! arkwriter location=o")
    assert "utterance a: no frame is voiced" in said
    assert list(read_ark("o")) == ["b"]
    launch(f"{MFCC} ! energy-vad write-vad=some.ark omit-unvoiced-utts=true ! fakesink")
    silent = as_vectors({"a": np.zeros(48)})
    assert Path("all.ark").read_bytes() == silent + Path("some.ark").read_bytes()

    warnings.simplefilter("ignore", speechfeat.DataWarning)
    front = speechfeat.Pipeline("mfcc ! energy-vad ! select-voiced ! deltas")
    assert front(silence).shape == (0, 39)


def test_silence_that_comes_in_pieces_is_listed_with_the_same_cause():
    silence = write_wav("silence.wav", np.zeros(16000 * 1200))
    make_data("data", [("a", "s", silence), ("b", "s", SPEECH[0])])
    line = "mfcc ! splice ! energy-vad ! select-voiced ! cmvn ! arkwriter location=o"
    refuse(f"filesrc location={silence} ! wavparse ! {line}", "no frame is voiced")
    assert "utterance a: no frame is voiced" in launch(f"corpussrc location=data ! {line}")
    assert list(read_ark("o")) == ["b"]


@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_stored_marks_select_the_same_frames(data, form):
    expected = features(f"{MFCC} ! {VAD} write-vad={form},scp:vad.ark,vad.scp ! select-voiced")
    for stored in ["vad.ark", "vad.scp"]:
        assert_same(features(f"{MFCC} ! select-voiced vad={stored}"), expected)


def test_stored_marks_of_input_without_a_key(data):
    stream = f"filesrc location={SPEECH[0]} ! wavparse ! mfcc"
    expected = features(f"{stream} ! {VAD} write-vad=vad.ark ! select-voiced")
    assert_same(features(f"{stream} ! select-voiced vad=vad.ark"), expected)
    launch(f"{MFCC} ! {VAD} write-vad=vad.ark ! fakesink")
    refuse(f"{stream} ! select-voiced vad=vad.ark ! fakesink", "no marks for the key stream")


def test_stored_marks_that_do_not_fit_follow_on_error():
    rows = np.arange(12).reshape(4, 3)
    write_ark("in.ark", dict.fromkeys("abcd", rows))
    marks = {"a": [1, 0, 1], "c": [1, 0, 0.5, 0], "d": [0, 1, 1, 0]}
    Path("vad.ark").write_bytes(as_vectors({key: np.array(m) for key, m in marks.items()}))
    line = "select-voiced vad=vad.ark ! arkwriter location=out.ark"
    refuse(f"arkreader location=in.ark ! {line}", "utterance a: it has 4 frames, but marks for 3")
    said = launch(f"arkreader location=in.ark on-error=skip ! {line}")
    assert "utterance b: 'vad.ark' has no marks for the key b" in said
    assert "utterance c: its entry in 'vad.ark' is no vector of 0 and 1" in said
    assert_same(read_ark("out.ark"), {"d": rows[1:3]})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("select-voiced", "put energy-vad before it"),
        ("energy-vad ! select-voiced ! select-voiced", "put energy-vad before it"),
        ("energy-vad ! splice stride=3 ! select-voiced", "the frame rate changes"),
        ("select-voiced vad=missing.scp", "vad: .*missing.scp"),
    ],
)
def test_lines_without_marks_that_fit(data, line, message):
    refuse(f"{MFCC} ! {line} ! fakesink", message)


def test_a_failed_run_keeps_the_old_marks():
    make_data("data", [("a", "s", SPEECH[0]), ("b", "s", "missing.wav")])
    Path("vad.ark").write_text("old")
    refuse(f"{MFCC} ! energy-vad write-vad=vad.ark ! fakesink", "missing.wav")
    assert Path("vad.ark").read_text() == "old"
    with pytest.raises(speechfeat.Error, match="write-vad needs one pass"):
        speechfeat.Pipeline("mfcc ! energy-vad write-vad=vad.ark")
