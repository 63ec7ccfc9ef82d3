"""RTP calls over the loopback, from pipelines/rtp-send to pipelines/rtp-receive."""

import re
import signal
import socket
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from livesupport import RAW, offline, speech
from scripts import holes_in, listed
from support import ROOT, needs, read_ark, shell, write_wav

LOOPBACK = "127.0.0.1"
# By their numbers: the first, single ones, a burst, and the last.
LOST = {0, 20, *range(40, 48), 60, 62, -1}
NARROW = RAW.replace("16000", "8000")


class Packet(NamedTuple):
    time: int  # in ticks of the codec's clock since the first one
    payload: bytes
    arrived: bool


def talk():
    """Two phrases, and pauses before, between and after them."""
    pause = np.zeros(20000, "<i2")
    return np.concatenate([pause[:8000], speech()[4000:28000], pause, speech()[28000:40000], pause])


def udp_socket():
    bound = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    bound.bind((LOOPBACK, 0))
    return bound


def unread_bytes(port):
    """Of the socket that is bound to a port, as a list of one; or an empty list."""
    pattern = rf"\d+: 0100007F:{port:04X} \S+ \S+ \w+:(\w+)"
    return [int(size, 16) for size in re.findall(pattern, Path("/proc/net/udp").read_text())]


def receive(start, name, codec, env):
    with udp_socket() as probe:
        port = probe.getsockname()[1]
    receiver = start([ROOT / "pipelines/rtp-receive", name, codec, str(port)], env=env)
    receiver.until(lambda: unread_bytes(port), "the receiver")
    return receiver, port


def datagrams(network, sender):
    network.settimeout(0.1)
    while True:
        has_ended = sender.poll() is not None
        try:
            yield network.recv(2000)
        except TimeoutError:
            if has_ended:
                assert sender.returncode == 0, sender.said()
                return


def call(start, codec, receivers):
    """Makes a call through a network that loses packets, and returns all that were sent."""
    write_wav("talk.wav", talk())
    ends = [receive(start, name, codec, env) for name, env in receivers.items()]
    with udp_socket() as network:
        arguments = [ROOT / "pipelines/rtp-send", "talk.wav", codec, str(network.getsockname()[1])]
        sent = []
        for datagram in datagrams(network, start(arguments)):
            # Each is passed on when the next comes, so that the last can be lost.
            for _, port in ends if sent and len(sent) - 1 not in LOST else []:
                network.sendto(sent[-1], (LOOPBACK, port))
            sent.append(datagram)
    for receiver, port in ends:
        receiver.until(lambda port=port: unread_bytes(port) == [0], "the last packet")
        assert "WARNING" not in receiver.finish(signal.SIGINT)
    times = [struct.unpack_from("!I", datagram, 4)[0] for datagram in sent]
    return [
        Packet((time - times[0]) % 2**32, datagram[12:], not {i, i - len(sent)} & LOST)
        for i, (time, datagram) in enumerate(zip(times, sent, strict=True))
    ]


def runs_of(mask):
    """The start and the length of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return [(start, end - start) for start, end in edges]


def check_manifests(heard, rate):
    """`heard` marks the samples that arrived, from the first to the last."""
    hop, holes = rate // 100, runs_of(~heard)
    filled, closed = read_ark("filled")["stream"], read_ark("closed")["stream"]
    assert len(filled) == 1 + (len(heard) - rate // 40) // hop
    assert len(closed) == 1 + (heard.sum() - rate // 40) // hop
    assert holes_in("closed.json")["closed_seconds"] == pytest.approx((~heard).sum() / rate)
    assert holes_in("filled.json")["filled_seconds"] == pytest.approx((~heard).sum() / rate)

    for name, rows in [("filled", filled), ("closed", closed)]:
        row, _, time, duration, is_filled = np.array(listed(f"{name}.json")).T
        starts, lengths = np.array(holes).T
        before = starts if name == "filled" else np.cumsum(heard)[starts]
        np.testing.assert_array_equal(row, np.minimum(-(-before // hop), len(rows)))
        np.testing.assert_allclose(time - time[0], (starts - starts[0]) / rate, rtol=0, atol=1e-6)
        np.testing.assert_allclose(duration, lengths / rate, rtol=0, atol=1e-6)
        assert (is_filled == (name == "filled")).all()


def lag_behind(rows, sent):
    """By how many rows the level of the sent audio must be moved to fit theirs best."""
    level, wanted = (np.exp(matrix[:, :15] / 4).sum(axis=1) for matrix in [rows, sent])
    return np.correlate(level, wanted, "full").argmax() - (len(wanted) - 1)


BOTH = {"filled": {}, "closed": {"GAPS": "close"}}


@needs("sox")
def test_a_g711_call_gives_the_features_of_what_was_heard(start):
    packets = [packet for packet in call(start, "g711", BOTH) if packet.arrived]
    first, last = packets[0], packets[-1]
    coded = np.full(last.time + len(last.payload) - first.time, 0xFF, np.uint8)
    heard = np.zeros(len(coded), bool)
    for time, payload, _ in packets:
        coded[time - first.time :][: len(payload)] = list(payload)
        heard[time - first.time :][: len(payload)] = True
    assert max(length for _, length in runs_of(~heard)) > 6000, "the pause is suppressed"
    check_manifests(heard, 8000)

    coded.tofile("call.ul")
    samples = np.frombuffer(shell("sox -r 8000 -c 1 call.ul -t s16 -"), "<i2")
    for name, audio in [("filled", samples), ("closed", samples[heard])]:
        expected = offline(audio, "fbank sample-frequency=8000", NARROW)
        assert read_ark(name)["stream"].tobytes() == expected.tobytes()

    # Each phrase lies where it was spoken, counted from the first packet.
    rows, sent = read_ark("filled")["stream"], offline(talk(), "fbank sample-frequency=8000")
    assert lag_behind(rows[:200], sent[:260]) == lag_behind(rows[200:], sent[200:])


def test_an_opus_call_keeps_the_times_of_what_was_sent(start):
    sent = call(start, "opus", BOTH | {"concealed": {"PLC": "true"}})
    times = np.array([packet.time // 3 for packet in sent if packet.arrived])
    heard = np.zeros(times[-1] + 320 - times[0], bool)
    for time in times - times[0]:
        heard[time : time + 320] = True
    assert (~heard).sum() > 16000, "the pauses are suppressed"
    check_manifests(heard, 16000)

    # A packet comes every 420 ms of a pause, and the last one is lost.
    assert len(talk()) - times[-1] - 320 < 2 * 6720
    rows, spoken = read_ark("filled")["stream"], offline(talk()[times[0] :], "fbank")
    assert lag_behind(rows[:250], spoken[:250]) == lag_behind(rows[250:], spoken[250:]) == 0

    # The decoder conceals losses and not pauses, and for as long as the jitter buffer guesses.
    concealed = read_ark("concealed")["stream"]
    assert abs(len(concealed) - len(rows)) <= 4
    assert abs(lag_behind(concealed[250:], spoken[250:])) <= 4
    assert 0.15 < (~heard).sum() / 16000 - holes_in("concealed.json")["filled_seconds"] < 0.25


def test_the_sender_can_lose_packets(start):
    write_wav("talk.wav", speech()[4000:20000])
    with udp_socket() as network:
        arguments = [ROOT / "pipelines/rtp-send", "talk.wav", "g711", str(network.getsockname()[1])]
        count = len(list(datagrams(network, start(arguments, env={"LOSS": 0.5}))))
    assert 3 < count < 47


@pytest.mark.parametrize("name", ["rtp-send", "rtp-receive"])
@pytest.mark.parametrize("arguments", [[], ["file", "gsm"]])
def test_wrong_arguments_give_the_usage(start, name, arguments):
    process = start([ROOT / "pipelines" / name, *arguments])
    assert process.wait(60) != 0 and f"usage: {name}" in process.said()
