"""The ready-made scripts for live input."""

import re
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
from livesupport import (
    LIVE_STDIN,
    RAW,
    RECIPE,
    SENTENCE,
    SHORT,
    find_rows,
    needs_pulse,
    offline,
    speech,
)
from support import ROOT, needs, read_ark, shell, size_of

PICTURE_BYTES = 800 * 240 * 4


def script(name, *arguments):
    return [ROOT / "pipelines" / name, *map(str, arguments)]


def into(path):
    return f"filesink location={path} buffer-mode=unbuffered sync=true"


def rows_in(path, dim):
    return size_of(path) // (4 * dim)


@needs_pulse
def test_mic_view_shows_speech(start, microphone):
    sink = f"video/x-raw,format=RGBx ! {into('video')}"
    viewer = start(script("mic-view"), env=microphone.env | {"SCOPE_SINK": sink})
    viewer.until(lambda: size_of("video"), "the first picture")
    microphone.play(SHORT)
    shown = size_of("video")
    viewer.until(lambda: size_of("video") > shown + 5 * PICTURE_BYTES, "more pictures")
    viewer.finish(signal.SIGINT)

    last = np.fromfile("video", np.uint8, offset=size_of("video") - PICTURE_BYTES)
    Path("video").unlink()
    red = last.reshape(240, 800, 4)[..., 0].mean(axis=0)
    assert red[0] < 10 and 30 < (red > 150).sum() < 150


@needs_pulse
def test_mic_record_stores_speech(start, microphone):
    recorder = start(script("mic-record", "my talk.ark", "key=talk"), env=microphone.env)
    recorder.until(lambda: size_of("my talk.ark.partial") > 100, "the first frames")
    microphone.play(SHORT)
    recorder.finish(signal.SIGINT)
    matrix = read_ark("my talk.ark")["talk"]
    assert matrix.shape[1] == 240 and np.abs(matrix[:50]).max() < 10 < matrix[100:].max()


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    """The addresses that a port is bound to, as the kernel lists them."""
    return re.findall(rf"\d+: (\w+):{port:04X} \S+ 0A", Path("/proc/net/tcp").read_text())


def serve(start, port, env):
    sender = start(script("tcp-send", port), env=env)
    sender.until(lambda: listening(port), "the server")
    return sender


@needs_pulse
@pytest.mark.parametrize(("chain", "dim"), [(RECIPE, 240), ("mfcc", 13)])
def test_receivers_join_late_and_get_the_very_features(start, microphone, port, chain, dim):
    tap = "filesink location=heard.raw async=false"
    source = f"pulsesrc buffer-time=4000000 ! {RAW} ! tee name=audio ! {tap} audio."
    sender = serve(start, port, microphone.env | {"SOURCE": source, "FEATURES": chain})
    assert listening(port) == ["0100007F"]

    receivers = {}
    for name in ["killed.ark", "interrupted.ark", "last.ark"]:
        receivers[name] = start(script("tcp-receive", name, port))
        if name != "interrupted.ark":
            receivers[name].until(lambda n=name: rows_in(f"{n}.partial", dim) > 1, "features")
    receivers["killed.ark"].dispose()
    microphone.play(SHORT)
    receivers["interrupted.ark"].until(lambda: rows_in("interrupted.ark.partial", dim), "features")
    receivers["interrupted.ark"].finish(signal.SIGINT)
    sender.finish(signal.SIGINT)
    receivers["last.ark"].finish()

    whole = offline(np.fromfile("heard.raw", "<i2"), chain)
    (interrupted,), (last,) = read_ark("interrupted.ark").values(), read_ark("last.ark").values()
    assert find_rows(interrupted, whole) > 0
    assert last.shape[1] == dim and find_rows(last, whole) == len(whole) - len(last)


def test_a_client_that_does_not_read_is_dropped_and_stalls_nothing(start, port):
    """The features are 68 MB, far more than the buffers of a socket."""
    source = LIVE_STDIN.replace("fdsrc", "fdsrc blocksize=3200")
    sender = serve(start, port, {"SOURCE": source})
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        sender.feed(speech())
        assert client.recv(1)
        for _ in range(100):
            sender.feed(speech())
        received = sum(map(len, iter(lambda: client.recv(1 << 20), b"")))
    assert received < 40e6
    sender.finish()


def test_tcp_receive_fails_without_a_sender(start):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        receiver = start(script("tcp-receive", "a.ark", closed.getsockname()[1]))
        assert receiver.wait(60) != 0
    assert "refused" in receiver.said() and not list(Path().glob("a.ark*"))


def play(start, video):
    sinks = {name: into(name) for name in ["VIDEO_SINK", "AUDIO_SINK"]}
    sinks["SCOPE_SINK"] = f"video/x-raw,width=80,height=24 ! {into('SCOPE_SINK')}"
    return start(script("video-features", video, "a.ark"), env=sinks)


PICTURES = "-f lavfi -i testsrc=size=64x48:rate=10:duration=1 -c:v mjpeg -pix_fmt yuvj420p"


@needs("ffmpeg")
def test_video_features_are_those_of_the_sound_track(start):
    shell(f"ffmpeg -v error -i {SENTENCE} -t 1 -ar 48000 -ac 2 sound.wav")
    shell(f"ffmpeg -v error -i sound.wav {PICTURES} -c:a flac 'a film.mkv'")
    play(start, "a film.mkv").finish()

    samples = np.frombuffer(shell("ffmpeg -v error -i sound.wav -f s16le -"), "<i2")
    caps = RAW.replace("16000,channels=1", "48000,channels=2")
    (stored,) = read_ark("a.ark").values()
    assert stored.tobytes() == offline(samples, "fbank num-mel-bins=80", caps).tobytes()
    assert size_of("AUDIO_SINK") == samples.nbytes
    assert size_of("VIDEO_SINK") == 10 * 64 * 48 * 3 // 2
    assert size_of("SCOPE_SINK") == 25 * 80 * 24 * 4


@needs("ffmpeg")
@pytest.mark.parametrize(
    ("source", "track"), [(PICTURES, "audio"), (f"-i {SHORT} -c:a flac", "video")]
)
def test_video_features_names_a_missing_track(start, source, track):
    shell(f"ffmpeg -v error {source} a.mkv")
    player = play(start, "a.mkv")
    assert player.wait(60) == 1 and f"cannot decode any {track}" in player.said()


@pytest.mark.parametrize("name", ["mic-record", "tcp-receive", "video-features"])
def test_a_missing_argument_gives_the_usage(start, name):
    process = start(script(name))
    assert process.wait(60) != 0 and f"usage: {name}" in process.said()
