"""speechfeat.Reader, and the scripts that are built on it."""

import signal
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from support import ROOT, launch, make_data, read_ark

sys.path.append(str(ROOT / "tests" / "live"))
from cutting import assert_found, source, talk, times
from livesupport import SHORT, Process, needs_pulse, offline, running_microphone

WINDOWS = [sys.executable, ROOT / "pipelines/keyword-windows.py"]


def test_blocks_have_their_utterance_and_its_place():
    samples, truth = talk()
    line = f"{source(samples)} ! endpointer ! fbank preset=whisper"
    launch(f"{line} ! arkwriter location=a.ark segments=segments")
    with speechfeat.Reader(line) as reader:
        blocks = list(reader)
        assert next(reader, None) is None
    assert next(reader, None) is None
    assert {block.key: block.features.tobytes() for block in blocks} == {
        key: matrix.tobytes() for key, matrix in read_ark("a.ark").items()
    }
    places = np.array([[block.attributes["start"], block.attributes["end"]] for block in blocks])
    assert_found(places, truth)
    np.testing.assert_allclose(places, times(), atol=1e-7)
    for block in blocks:
        assert (block.time, block.frame_rate, block.ends) == (block.attributes["start"], 100, True)
        assert block.attributes["recording"] == "in"


def test_a_transcript_stays_with_its_recording():
    data = make_data("data", [("a", "s", SHORT), ("b", "s", "missing.wav")])
    (data / "text").write_text("a ten of clubs\n")
    with pytest.warns(speechfeat.DataWarning, match="skipped .* utterance b"):
        (block,) = speechfeat.Reader("corpussrc location=data on-error=skip ! endpointer ! fbank")
    assert "text" not in block.attributes and block.attributes["recording-text"] == "ten of clubs"
    assert (block.key, block.attributes["speaker"]) == ("a-0000001", "s")


def test_names_that_are_not_utf8_are_the_lists():
    Path("wav.scp").write_bytes(b"caf\xe9\\n " + bytes(SHORT) + b"\n")
    (block,) = speechfeat.Reader("corpussrc location=wav.scp ! endpointer ! fbank")
    name = "caf\udce9\\n"
    assert block.key == f"{name}-0000001"
    assert [block.attributes.pop(field) for field in ("speaker", "recording", "cut-from")] == [
        name
    ] * 3
    assert set(block.attributes) == {"origin", "duration", "start", "end"}


def test_a_signal_handler_closes_a_reader_that_waits():
    script = """
import signal, speechfeat
reader = speechfeat.Reader("audiotestsrc is-live=true wave=silence ! endpointer ! fbank")
signal.signal(signal.SIGALRM, lambda *_: reader.close())
signal.setitimer(signal.ITIMER_REAL, 0.3)
assert list(reader) == []
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_errors_name_their_cause():
    with pytest.raises(speechfeat.Error, match="must end in features"):
        speechfeat.Reader("audiotestsrc ! endpointer")
    with pytest.raises(speechfeat.Error, match="put endpointer first"):
        next(speechfeat.Reader("audiotestsrc is-live=true ! fbank preset=whisper"))


@pytest.mark.parametrize("how", ["finish", "close"])
def test_another_thread_ends_the_wait_for_speech(how):
    reader = speechfeat.Reader("audiotestsrc is-live=true wave=silence ! endpointer ! fbank")
    timer = threading.Timer(0.2, getattr(reader, how))
    timer.start()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert list(reader) == []
    timer.join()


@pytest.mark.parametrize("drains", [True, False])
def test_a_source_that_waits_for_room_can_be_finished(drains):
    with speechfeat.Reader("audiotestsrc ! fbank") as reader:
        next(reader)
        reader.finish()
        next(reader, None)
        if drains:
            assert len(list(reader)) < 100_000


def test_where_one_input_gives_one_output_it_is_refused(data):
    for make in (
        speechfeat.Pipeline,
        speechfeat.Extractor,
        lambda line: speechfeat.Streams(line, count=1),
        lambda line: next(iter(speechfeat.Loader(data, line))),
    ):
        with pytest.raises(
            speechfeat.Error, match=r"endpointer makes many .* write segments first"
        ):
            make("endpointer ! fbank")


@pytest.mark.parametrize(("seconds", "step"), [(1, 0.25), (0.3, 0.7)])
def test_keyword_windows(seconds, step):
    samples, _ = talk(1)
    line = f"{source(samples, block=320)} ! identity sync=true"
    options = [f"--source={line}", f"--seconds={seconds}", f"--step={step}"]
    printed = subprocess.check_output([*WINDOWS, *options], text=True, timeout=120)
    rows, size, hop = (
        offline(samples, "fbank num-mel-bins=40"),
        round(seconds * 100),
        round(step * 100),
    )
    assert printed.splitlines() == [
        f"{i / 100:.2f} {(i + size) / 100:.2f} {size}x40 {rows[i : i + size].mean():.4f}"
        for i in range(0, len(rows) - size + 1, hop)
    ]


def test_no_keyword_window_joins_two_utterances():
    line = source(talk(3)[0])
    options = [f"--source={line}", "--features=endpointer ! fbank"]
    printed = subprocess.check_output([*WINDOWS, *options], text=True, timeout=120)
    assert printed.splitlines() == [
        f"{block.time + i / 100:.2f} {block.time + i / 100 + 1:.2f} 100x23 "
        f"{block.features[i : i + 100].mean():.4f}"
        for block in speechfeat.Reader(f"{line} ! endpointer ! fbank")
        for i in range(0, len(block.features) - 99, 25)
    ]


@needs_pulse
def test_keyword_windows_of_a_microphone():
    def means():
        return [float(line.split()[3]) for line in spotter.said().split("\n")[:-1]]

    with running_microphone() as microphone, Process(WINDOWS, "log", microphone.env) as spotter:
        spotter.until(means, "the first window")
        microphone.play(SHORT)
        spotter.until(lambda: max(means()) > means()[0] + 5, "a window with speech")
        spotter.finish(signal.SIGINT)
