"""Streams: each gives the bytes that it would alone, whatever the others do."""

import os
import pickle
import random
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from speechfeat import DataWarning, Error, Pipeline, Streams
from support import (
    LEVELS,
    SPEECH,
    features,
    launch,
    make_data,
    read_wav,
    without_sanitizer,
    write_wav,
)

VOICE = np.concatenate([read_wav(path) for path in SPEECH[:6]])
SLIDING = "cmvn mode=sliding cmn-window=40 min-cmn-window=10"
LINES = [
    "fbank num-mel-bins=80",
    f"fbank num-mel-bins=80 ! deltas ! {SLIDING}",
    f"mfcc snip-edges=false ! {SLIDING} center=true norm-vars=true ! splice stride=3",
    "fbank num-mel-bins=3 use-energy=true frame-length=20.1 frame-shift=31",
    "fbank preset=nemo subtract-mean=false norm-vars=false",
    "fbank preset=whisper dynamic-range=0 pad-duration=1 cut-duration=0",
    "plp vtln-warp=0.9",
    "spectrogram return-raw-fft=true",
    "tempo-augment probability=0.5 ! speed-augment probability=0.5 ! volume-augment ! fbank",
    "mfcc add-pitch=true pitch-config=pitch.conf ! deltas",
    "waveform sample-frequency=8000",
    "volume-augment probability=0.5",
    "",
]


def parts(rows, counts):
    assert counts.sum() == len(rows)
    return np.split(rows, counts.cumsum()[:-1])


class Caller:
    """One stream, with all that it has sent and got in its open utterance."""

    def __init__(self, streams, draw, dtype):
        self.key = f"call-{draw.randrange(10**6)}"
        self.rate = draw.choice([16000, 16000, 16000, 48000])
        self.number = streams.join(self.key, epoch=3, sample_rate=self.rate)
        self.voice = VOICE if dtype == np.int16 else (VOICE / 32768).astype(dtype)
        self.position = draw.randrange(len(VOICE) // 2)
        self.sent, self.got = [], []

    def speak(self, draw):
        length = draw.choice([0, 1, 160, 160, 160, 320, draw.randrange(2000)])
        if draw.random() < 0.01:
            length = 30000
        self.sent.append(self.voice[self.position : self.position + length])
        self.position += length
        return self.sent[-1]

    def check(self, alone, ended):
        audio, got = np.concatenate(self.sent), np.concatenate(self.got)
        self.sent, self.got = [], []
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*too short")
            expected = alone(audio, self.rate, key=self.key, epoch=3) if len(audio) else got[:0]
        assert got.tobytes() == expected[: len(expected) if ended else len(got)].tobytes()
        return len(got)


def converse(line, seed, dtype=np.int16, ticks=60):
    """Streams come, go, end and stall at random. Returns how many rows were compared."""
    draw, streams, alone = random.Random(seed), Streams(line), Pipeline(line)
    callers = [Caller(streams, draw, dtype) for _ in range(draw.choice([3, 20, 70]))]
    compared = 0
    for tick in range(ticks):
        last = tick == ticks - 1
        speakers = [caller for caller in callers if last or draw.random() < 0.9]
        draw.shuffle(speakers)
        ends = [last or draw.random() < 0.02 for _ in speakers]
        rows, counts = streams.push(
            [caller.speak(draw) for caller in speakers],
            streams=[caller.number for caller in speakers],
            ends=ends,
        )
        for caller, part, ended in zip(speakers, parts(rows, counts), ends, strict=False):
            caller.got.append(part)
            leaves = draw.random() < 0.02
            if ended or leaves:
                compared += caller.check(alone, ended)
            if leaves:
                streams.leave(caller.number)
                callers[callers.index(caller)] = Caller(streams, draw, dtype)
    return compared


@pytest.mark.parametrize("line", LINES)
@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_each_stream_gives_what_it_would_alone(line, dtype):
    Path("pitch.conf").write_text("--simulate-first-pass-online=true\n--frames-per-chunk=10\n")
    assert converse(line, f"{line} {dtype.__name__}", dtype) > 20


@pytest.mark.parametrize("level", LEVELS)
def test_every_vector_level(level):
    code = "import test_streams as t; assert t.converse(t.LINES[1], 5, ticks=30) > 100"
    paths = os.pathsep.join(sys.path)
    env = os.environ | {"SPEECHFEAT_CPU": level, "PYTHONPATH": paths}
    subprocess.run([sys.executable, "-c", code], env=env, check=True)


def test_ten_milliseconds_at_a_time_gives_a_launch_line_s_bytes():
    line = "fbank num-mel-bins=80 ! deltas ! cmvn mode=sliding"
    audio = VOICE[: 160 * 1400]
    write_wav("u.wav", audio)
    data = make_data("data", [("u", "s", "u.wav")])
    expected = features(f"corpussrc location={data} ! {line}")["u"]
    streams = Streams(line, count=8)
    number = streams.join("u")
    got = []
    for chunk in audio.reshape(-1, 160):
        rows, counts = streams.push(np.tile(chunk, (9, 1)))
        got.append(parts(rows, counts)[number])
    assert [len(part) for part in got[200:]] == [1] * 1200
    assert np.concatenate([*got, streams.end(number)]).tobytes() == expected.tobytes()


def test_a_padded_array_with_lengths_channels_and_a_vacant_number():
    stereo = VOICE[:9000].reshape(3, 1500, 2).astype(np.int32) << 16
    streams = Streams("fbank channel=1", count=3, channels=2)
    streams.leave(1)
    rows, counts = streams.push(stereo, lengths=[1000, 0, 1500])
    alone = [speechfeat.fbank(stereo[0, :1000, 1]), speechfeat.fbank(stereo[2, :, 1])]
    assert counts.tolist() == [4, 0, 7]
    assert rows.tobytes() == np.concatenate(alone).tobytes()
    assert (len(streams), 1 in streams, streams.join(), streams.join()) == (2, False, 1, 3)


def test_a_stream_may_come_twice_in_one_push():
    rows, counts = Streams(count=1).push(VOICE[:1600].reshape(10, 160), streams=[0] * 10)
    assert counts.tolist() == [0, 0] + [1] * 8
    assert rows.tobytes() == speechfeat.fbank(VOICE[:1600]).tobytes()


def test_a_line_of_features_and_statistics_by_speaker():
    data = make_data("data", [("a", "ann", SPEECH[0]), ("b", "bo", SPEECH[1])])
    launch(f"corpussrc location={data} ! fbank ! cmvn write-stats=cmvn.ark ! fakesink")
    line = "cmvn stats=cmvn.ark ! deltas"
    frames = speechfeat.fbank(VOICE[:8000])
    streams = Streams(line, channels=23)
    for speaker in ("ann", "bo"):
        streams.join(speaker=speaker)
    with pytest.raises(Error, match="nothing for speaker cy"):
        streams.join(speaker="cy")
    got = parts(*streams.push([frames, frames], ends=[True, True]))
    for speaker, part in zip(("ann", "bo"), got, strict=True):
        assert part.tobytes() == Pipeline(line)(frames, speaker=speaker).tobytes()
    assert len(streams) == 2


def test_nan_is_reported_once_and_stays_in_its_stream():
    line = f"fbank ! deltas ! {SLIDING}"
    clean = np.tile((VOICE[:3200] / 32768).astype(np.float32), (12, 1))
    clean[5, 1000:] = 0
    damaged = clean.copy()
    damaged[5, 1000:] = np.nan
    streams, reference = Streams(line, 12), Streams(line, 12)
    with pytest.warns(DataWarning) as caught:
        got = [streams.push(chunks)[0] for chunks in np.split(damaged, 20, axis=1)]
    assert [str(warning.message)[:18] for warning in caught] == ["stream 5 holds NaN"]
    expected = [reference.push(chunks)[0] for chunks in np.split(clean, 20, axis=1)]
    assert np.concatenate(got).tobytes() == np.concatenate(expected).tobytes()


@without_sanitizer
def test_memory_is_bounded_with_a_stalled_stream_and_bursts():
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    streams = Streams("fbank num-mel-bins=80 ! deltas ! cmvn mode=sliding", 40)
    chunks, lengths = np.tile(VOICE[:1600], (40, 1)), [0] + [1600] * 39

    def go_on(pushes):
        for _ in range(pushes):
            streams.push(chunks, lengths=lengths)

    before = resident()
    go_on(100)
    full = resident()
    assert full - before < 40 * 800_000, "a window of 600 rows takes 576,000 bytes"
    go_on(400)
    for number in range(1, 40):
        streams.push([VOICE[:160000]], streams=[number])
    assert resident() - full < 8_000_000


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fbank ! cmvn mode=utterance", "live stream"),
        ("fbank preset=whisper", "live input"),
        ("speed-augment expand=true ! fbank", "expand"),
        ("audioresample ! fbank", "not one of speechfeat's"),
        ("audio/x-raw,rate=8000 ! fbank", "8000"),
    ],
)
def test_what_cannot_stream_is_refused_at_once(line, message):
    with pytest.raises(Error, match=message):
        Streams(line, 1)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"chunks": VOICE[:160]}, ValueError, r"\[streams, samples\]"),
        ({"chunks": list(VOICE[:2])}, TypeError, "each chunk must be an array"),
        ({"chunks": [bytes(320), bytes(320)]}, TypeError, "np.frombuffer"),
        ({"chunks": [bytes(320), bytes(640)]}, TypeError, "np.frombuffer"),
        ({"chunks": "abc"}, TypeError, "an array or a list"),
        ({"chunks": np.zeros((3, 160), np.int16)}, Error, "stream 2 has not joined"),
        ({"chunks": np.zeros((2, 160, 2), np.int16)}, ValueError, "channels=1"),
        ({"chunks": np.zeros((2, 160), np.float32)}, TypeError, "so far were int16"),
        ({"chunks": np.zeros((2, 160), np.int64)}, TypeError, "must be int16"),
        ({"chunks": [VOICE[:9], np.zeros(9, np.float32)]}, TypeError, "of one type"),
        ({"streams": [0, -1]}, Error, "stream -1 has not joined"),
        ({"streams": [0]}, ValueError, "2 chunks, but streams"),
        ({"lengths": [0, 161]}, ValueError, "0 to 160"),
        ({"lengths": [-1, 0]}, ValueError, "0 to 160"),
        ({"lengths": [0.5, 1]}, TypeError, "whole numbers"),
        ({"ends": [0, 1]}, TypeError, "booleans"),
    ],
)
def test_a_wrong_push_changes_nothing(arguments, kind, message):
    streams = Streams(count=2)
    streams.push([VOICE[:300]])
    with pytest.raises(kind, match=message):
        streams.push(**{"chunks": np.ones((2, 160), np.int16)} | arguments)
    rows, _ = streams.push([VOICE[300:800]])
    assert rows.tobytes() == speechfeat.fbank(VOICE[:800]).tobytes()


def test_other_mistakes():
    streams = Streams(count=1)
    with pytest.raises(Error, match="allow-upsample"):
        streams.join(sample_rate=8000)
    with pytest.raises(Error, match="stream 1 has not joined"):
        streams.leave(1)
    with pytest.raises(ValueError, match="at most 1048576"):
        Streams(count=2**20 + 1)
    with pytest.raises(TypeError, match="pickled"):
        pickle.dumps(streams)
    with pytest.warns(DataWarning, match="divide these by 32768"):
        streams.push(VOICE[None, 8000:16000].astype(np.float64))
    assert [len(array) for array in Streams().push([])] == [0, 0]


def test_threads_may_share_them():
    streams = Streams(count=4)

    def speak(number):
        chunks = VOICE[:32000].reshape(-1, 1, 160)
        return np.concatenate([streams.push(chunk, streams=[number])[0] for chunk in chunks])

    with ThreadPoolExecutor(4) as pool:
        for rows in pool.map(speak, range(4)):
            assert rows.tobytes() == speechfeat.fbank(VOICE[:32000]).tobytes()
