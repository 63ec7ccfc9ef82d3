"""Memory stays bounded, what waits in a file comes back the same, and a lack of it is an error."""

import os
import re
import resource
import struct
from pathlib import Path

import numpy as np
import pytest
from support import (
    SPEECH,
    assert_same,
    features,
    launch,
    make_data,
    peak_megabytes,
    read_ark,
    read_wav,
    refuse,
    without_sanitizer,
    write_ark,
    write_wav,
)


def many_short(count, per_speaker, samples=1200):
    """A data directory whose utterances take turns among seven recordings."""
    speech = read_wav(SPEECH[0])
    for i in range(7):
        write_wav(f"{i}.wav", speech[4000 + 500 * i :][: samples + 40 * i])
    entries = [(f"u{i:06}", f"s{i // per_speaker:06}", f"{i % 7}.wav") for i in range(count)]
    return make_data("data", entries)


def sparse(path, head, size):
    """A file of `size` zeros after its head, which takes no room."""
    Path(path).write_bytes(head)
    os.truncate(path, len(head) + size)


def two_hours():
    size = 2 * 3600 * 16000 * 2
    layout = struct.pack("<IHHIIHH", 16, 1, 1, 16000, 32000, 2, 16)
    head = b"RIFF%bWAVEfmt %bdata%b" % (
        struct.pack("<I", size + 36),
        layout,
        struct.pack("<I", size),
    )
    sparse("long.wav", head, size)
    Path("long.scp").write_text("long long.wav\n", encoding="ascii")
    sparse("long.ark", struct.pack("<10sbibi", b"long \0BFM ", 4, 720000, 4, 80), 720000 * 80 * 4)


@without_sanitizer
@pytest.mark.parametrize("threads", [1, 2])
def test_memory_does_not_grow_with_the_utterances(threads):
    many_short(20000, 10)
    elements = [
        "corpussrc location=data",
        "tempo-augment",
        "mfcc",
        "deltas",
        "cmvn",
        "spec-augment",
    ]
    line = " ! ".join(f"{element} threads={threads}" for element in elements)
    assert peak_megabytes(f"{line} ! fakesink") < 50


@without_sanitizer
@pytest.mark.parametrize("mode", ["global", "speaker"])
def test_cmvn_keeps_to_max_memory(mode):
    many_short(50000, 4)
    line = (
        "corpussrc location=data order=shuffle threads=2 ! fbank num-mel-bins=80 threads=2 "
        f"! cmvn mode={mode} max-memory=1000000 threads=2 ! fakesink"
    )
    assert peak_megabytes(line) < 60


@pytest.mark.parametrize(
    "cmvn",
    [
        "norm-vars=true write-stats=stats.ark",
        "mode=global write-stats=stats.ark",
        "norm-means=false write-stats=stats.ark",
        "mode=online stats=global.mat",
    ],
)
def test_what_cmvn_spills_comes_back_the_same(cmvn):
    many_short(600, 5)
    Path("3.wav").unlink()
    front = "corpussrc location=data order=shuffle on-error=skip ! volume-augment ! fbank"
    launch(f"{front} ! cmvn mode=global write-stats=global.mat ! fakesink")
    Path("stats.ark").touch()

    def outputs(limit):
        launch(f"{front} ! cmvn {cmvn} {limit} ! arkwriter location=a utt2dur=b utt2spk=c")
        return [Path(name).read_bytes() for name in ("a", "b", "c", "stats.ark")]

    expected = outputs("")
    assert len(read_ark("a")) > 500
    for limit in (0, 100000):
        assert outputs(f"max-memory={limit}") == expected


def test_events_keep_their_order_and_fields_through_a_file():
    many_short(200, 5)

    def events(limit):
        line = f"corpussrc location=data ! tempo-augment ! fbank ! cmvn mode=global {limit}"
        printed = launch(f"-v {line} ! fakesink silent=false").splitlines()
        # Addresses and the stream's id differ from run to run.
        return [re.sub(r"0x\w+|\w{32}", "", text) for text in printed if "last-message" in text]

    expected = events("")
    assert sum("speechfeat/utterance" in text for text in expected) == 200
    assert events("max-memory=0") == expected


@without_sanitizer
@pytest.mark.parametrize(
    "line",
    [
        "corpussrc location=long.scp ! speed-augment expand=true factors=1,1.1",
        "corpussrc location=long.scp ! fbank preset=whisper ! spec-augment",
        "arkreader location=long.ark ! cmvn mode=utterance ! deltas ! cmvn mode=utterance",
        "arkreader location=long.ark ! cmvn ! cmvn mode=global ! splice",
    ],
)
def test_two_hours_take_bounded_memory(line):
    two_hours()
    assert peak_megabytes(f"{line} ! fakesink") < 220


def test_variants_of_a_long_recording_are_those_of_single_runs():
    write_wav("long.wav", np.resize(read_wav(SPEECH[0]), 9_000_000))
    make_data("data", [("a", "s", "long.wav"), ("b", "s", SPEECH[1])])
    line = "corpussrc location=data ! speed-augment {} ! fbank dither=0"
    got = features(line.format("expand=true factors=0.9,1"))
    assert list(got) == ["sp0.9-a", "a", "sp0.9-b", "b"]
    for prefix, factor in (("sp0.9-", 0.9), ("", 1)):
        for key, matrix in features(line.format(f"factor={factor}")).items():
            assert np.array_equal(got[prefix + key], matrix)


FORMS = {
    "float": "",
    "text": "text=true",
    "CM": "compress=true compression-method=2",
    "CM2": "compress=true compression-method=3",
    "CM3": "compress=true compression-method=5",
}


@pytest.mark.parametrize("form", [*FORMS, "double"])
def test_a_long_matrix_is_read_in_pieces(form):
    random = np.random.default_rng(0)
    long = random.integers(-99, 99, (110003, 41)).astype("f4")
    matrices = {"before": long[:3], "long": long, "after": long[5:9]}
    write_ark("in.ark", matrices)
    if form == "double":
        with Path("x.ark").open("wb") as file:
            for key, matrix in matrices.items():
                file.write(key.encode() + struct.pack("<6sbibi", b" \0BDM ", 4, len(matrix), 4, 41))
                file.write(matrix.astype("<f8").tobytes())
    else:
        launch(f"arkreader location=in.ark ! arkwriter location=x.ark {FORMS[form]}")

    got = features("arkreader location=x.ark")
    assert_same(got, matrices, 1 if form.startswith("CM") else 0)
    with Path("x.ark").open("rb") as file:
        launch("arkreader location=- ! arkwriter location=piped.ark", stdin=file)
    assert Path("piped.ark").read_bytes() == Path("out.ark").read_bytes()

    offset = Path("x.ark").read_bytes().index(b"long ") + 5
    Path("x.scp").write_text(
        f"short x.ark:{offset}[70000:70009,3:5]\nstill-long x.ark:{offset}[7:110000,1:40]\n",
        encoding="ascii",
    )
    expected = {"short": got["long"][70000:70010, 3:6], "still-long": got["long"][7:110001, 1:]}
    assert_same(features("arkreader location=x.scp"), expected)


def test_a_long_matrix_that_is_cut_short_in_a_pipe_is_an_error():
    sparse("x.ark", struct.pack("<7sbibi", b"a \0BFM ", 4, 720000, 4, 80), 20 << 20)
    with Path("x.ark").open("rb") as file:
        refuse("arkreader location=- ! fakesink", "cut short", stdin=file)


@without_sanitizer
@pytest.mark.parametrize(
    "line",
    [
        "corpussrc location=data threads=1 ! fbank frame-shift=0.0625 threads=1 "
        "! splice left-context=1400 right-context=1400 threads=1",
        "arkreader location=huge.ark threads=1 ! cmvn mode=sliding cmn-window=100000000 threads=1",
    ],
)
def test_a_lack_of_memory_is_an_error_that_names_the_size(data, line):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))

    sparse("huge.ark", struct.pack("<7sbibi", b"a \0BFM ", 4, 4000000, 4, 80), 4000000 * 80 * 4)
    launch("fakesrc num-buffers=1 ! fakesink")  # Plugins are scanned without the limit.
    refuse(f"{line} ! fakesink", r"out of memory for .* of \d{9,} bytes", preexec_fn=limit)
