"""A live stream whose pace the test sets: what leaves when, and what the writers leave behind."""

import re
import signal
from pathlib import Path

import numpy as np
import pytest
from livesupport import LIVE, LIVE_STDIN, RAW, RECIPE, SENTENCE, offline, speech
from support import launch, make_data, needs_kaldi, read_ark, shell, without_sanitizer, write_ark

WRITERS = {
    "ark": "arkwriter location=out",
    "text": "arkwriter location=out text=true",
    "npy": "npywriter location=out",
}
each_writer = pytest.mark.parametrize("kind", WRITERS)


def load(kind, path):
    if kind == "npy":
        return np.load(f"{path}/stream.npy")
    if kind == "ark":
        return read_ark(path)["stream"]
    rows = re.fullmatch(r"stream +\[\n(.*)\]\n", Path(path).read_text(), re.DOTALL)[1]
    return np.loadtxt(rows.splitlines(), np.float32, ndmin=2)


def rows_so_far(kind):
    try:
        return len(load(kind, "out.partial"))
    except Exception:  # missing, or caught in the middle of a write
        return 0


def assert_stored(kind, path, expected):
    got = load(kind, path)
    assert got.shape == expected.shape
    np.testing.assert_allclose(got, expected, rtol=1e-6 if kind == "text" else 0, equal_nan=False)


def capture_speech(start, kind, flags=""):
    """Returns a capture that has written all that it can of 2 s, and those seconds' features."""
    samples = speech()[:32000]
    whole = offline(samples, RECIPE)
    capture = start(f"{flags} {LIVE_STDIN} ! {RECIPE} ! {WRITERS[kind]} scp=out.scp")
    capture.feed(samples)
    capture.until(lambda: rows_so_far(kind) == len(whole) - 4, "all but the look-ahead")
    return capture, whole


def test_a_frame_leaves_as_soon_as_its_look_ahead_is_there(start):
    samples = speech()
    capture = start(f"{LIVE_STDIN} ! {RECIPE} ! {WRITERS['ark']}")
    fed = 0
    for rows in [100, 101, 102, 110, 111]:
        needed = 400 + 160 * (rows - 1 + 4)
        capture.feed(samples[fed:needed])
        capture.until(lambda rows=rows: rows_so_far("ark") == rows, f"row {rows}")
        fed = needed
    capture.finish()
    assert_stored("ark", "out", offline(samples[:fed], RECIPE))


@each_writer
@pytest.mark.parametrize("flags", ["-e", ""])
def test_ctrl_c_leaves_a_finished_file(start, kind, flags):
    capture, whole = capture_speech(start, kind, flags)
    capture.finish(signal.SIGINT)
    assert_stored(kind, "out", whole if flags else whole[:-4])
    assert Path("out.scp").read_text().startswith("stream out")
    assert {path.name for path in Path().glob("out*")} == {"out", "out.ark", "out.scp"}


@each_writer
def test_a_killed_capture_is_valid_and_the_next_run_sets_it_aside(start, kind):
    for name in ["out.recovered", "out.recovered-2"]:
        capture, whole = capture_speech(start, kind)
        capture.dispose()
        assert not Path("out").exists()
        assert_stored(kind, "out.partial", whole[:-4])

        said = launch(f"audiotestsrc num-buffers=3 ! fbank ! {WRITERS[kind]}")
        assert f"it is now '{name}'" in said
        assert_stored(kind, name, whole[:-4])
        assert load(kind, "out").shape[1] == 23
        shell("rm -r out")
    assert_stored(kind, "out.recovered", whole[:-4])


@needs_kaldi
@pytest.mark.parametrize("kind", ["ark", "text"])
def test_kaldi_reads_a_killed_capture(start, kind):
    capture, whole = capture_speech(start, kind)
    capture.dispose()
    shell("copy-feats ark:out.partial ark:copy")
    np.testing.assert_allclose(read_ark("copy")["stream"], whole[:-4], rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "tear", "lost"),
    [
        ("ark", lambda data, row: data + row, 0),
        ("ark", lambda data, row: data + b"a [ 1 ]" + row[:-9], 0),
        ("ark", lambda data, row: data[: -len(row) - 1], 2),
        ("text", lambda data, row: data[:-2], 0),
        ("text", lambda data, row: data[:-2] + b"\n\n", 0),
        ("text", lambda data, row: data[:-2] + b"\n  1.5 2.25 -3", 0),
        ("text", lambda data, row: data[:-4], 1),
        ("npy", lambda data, row: data + row[:-9], 0),
        ("npy", lambda data, row: data[:-1], 1),
    ],
)
def test_a_kill_in_the_middle_of_a_write_is_recovered(start, kind, tear, lost):
    """A kill leaves rows that nothing accounts for; a power cut may also take some away."""
    capture, whole = capture_speech(start, kind)
    capture.dispose()
    file = Path("out.partial/stream.npy" if kind == "npy" else "out.partial")
    file.write_bytes(tear(file.read_bytes(), whole[-4].tobytes()))
    launch(f"audiotestsrc num-buffers=3 ! fbank ! {WRITERS[kind]}")
    assert_stored(kind, "out.recovered", whole[: -4 - lost])


def test_recovery_keeps_earlier_matrices_and_never_cuts_much():
    rows = {"a": np.ones((3, 2)), "b": np.ones((200_000, 2))}
    whole = Path(write_ark("whole", rows)).read_bytes()
    unaccounted = whole + b"c \0BFM \4\0\0\0\0\4\0\0\0\0" + bytes(range(8))
    damaged = whole.replace(b"b \0BFM", b"b \0\0\0\0")
    for left, kept in [(unaccounted, whole), (damaged, damaged)]:
        Path("out.partial").write_bytes(left)
        Path("out.journal").write_text("speechfeat-journal\t1\tlive\n")
        said = launch(f"audiotestsrc num-buffers=3 ! fbank ! {WRITERS['ark']}")
        assert ("damaged before its end" in said) == (left is damaged)
        assert Path("out.recovered").read_bytes() == kept
        Path("out.recovered").unlink()


def test_text_streams_into_a_pipe(start):
    capture = start(f"-q {LIVE_STDIN} ! fbank ! arkwriter location=- text=true")
    capture.feed(speech()[:720])
    capture.until(lambda: capture.said().count("\n") >= 3, "three rows")
    capture.finish()
    assert_stored("text", capture.log, offline(speech()[:720], "fbank"))


@without_sanitizer
@pytest.mark.parametrize(
    "sink", [*WRITERS.values(), "featscope ! video/x-raw,framerate=1/1 ! fakesink"]
)
def test_memory_is_fixed(start, sink):
    def resident_after(repeats):
        for _ in range(repeats):
            capture.feed(speech())
        status = Path(f"/proc/{capture.pid}/status").read_text()
        return 1024 * int(re.search(r"VmRSS:\s+(\d+)", status)[1])

    # The five minutes between the two readings are 10 MB as audio, and 29 MB as features.
    capture = start(f"fdsrc blocksize=320 ! {RAW} ! {LIVE} ! {RECIPE} ! {sink}")
    early = resident_after(10)
    assert resident_after(42) - early < 1 << 20
    capture.finish()
    shell("rm -rf out")


@pytest.mark.parametrize("mode", ["global", "speaker", "online"])
def test_cmvn_streams_when_it_is_given_statistics(start, mode):
    gather = "speaker" if mode == "speaker" else "global"
    make_data("data", [("a", "only", SENTENCE)])
    launch(f"corpussrc location=data ! fbank ! cmvn mode={gather} write-stats=stats ! fakesink")
    chain = f"fbank ! cmvn mode={mode} stats=stats norm-vars=true"
    whole = offline(speech(), chain)

    capture = start(f"{LIVE_STDIN} ! {chain} ! {WRITERS['ark']}")
    capture.feed(speech())
    capture.until(lambda: rows_so_far("ark") == len(whole), "every row, before the end")
    capture.finish()
    assert_stored("ark", "out", whole)


@pytest.mark.parametrize("front", ["", "speed-augment factor=1.1 !", "tempo-augment factor=0.9 !"])
def test_nan_and_infinity_count_as_silence_and_warn_once(front):
    caps, chain = RAW.replace("S16LE", "F32LE"), f"{front} {RECIPE} norm-vars=true"
    samples = (speech() / 32768).astype("<f4")
    places = [0, 5000, 5001, 30000, 70000]
    samples[places] = [np.nan, np.inf, -np.inf, np.nan, 3e38]
    samples.tofile("damaged.raw")
    source = f"filesrc location=damaged.raw blocksize=640 ! {caps} ! {LIVE}"
    said = launch(f"{source} ! {chain} ! {WRITERS['ark']} key=stream")
    assert said.count("WARNING") == 1 and "NaN, infinity" in said
    samples[places] = 0
    assert_stored("ark", "out", offline(samples, chain, caps))
