"""GStreamer in the test's own process, through PyGObject, and a player to put a tap into."""

import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest


def _load():
    """Returns Gst, or the reason why there is none that fits the build."""
    try:
        from speechfeat.gst import Gst
    except ImportError as error:
        return None, str(error)
    built_for = subprocess.check_output(["gst-launch-1.0", "--version"], text=True).split()[2]
    if tuple(map(int, built_for.split(".")[:2])) != (Gst.VERSION_MAJOR, Gst.VERSION_MINOR):
        return None, f"PyGObject does not have GStreamer {built_for}"
    Gst.init([])
    # What the probes use besides, for the reason that speechfeat.gst gives.
    for name in ["Event", "EventType", "FlowReturn", "Pad", "PadProbeInfo", "PadProbeReturn"]:
        getattr(Gst, name)
    return Gst, ""


Gst, _reason = _load()
needs_gi = pytest.mark.skipif(Gst is None, reason=_reason)


def uri_of(path):
    return Path(path).resolve().as_uri()


def stream_time(sample):
    return sample.get_segment().to_stream_time(Gst.Format.TIME, sample.get_buffer().pts)


def pull(appsink):
    """A sample to keep. After a flush, GStreamer 1.22's appsink writes to the one that it gave."""
    sample = appsink.emit("pull-sample")
    return Gst.Sample.new(sample.get_buffer(), sample.get_caps(), sample.get_segment(), None)


class Player:
    """A playbin that plays tracks without a gap, and keeps all that its audio sink gets."""

    def __init__(self, tracks, line=None, kind="playbin", sync=False, caps=None, **properties):
        self.uris = [uri_of(track) for track in tracks]
        self.is_gapless = len(tracks) > 1
        self.heard, self.warnings, self.drops = [], [], []
        self.sink = Gst.ElementFactory.make("appsink")
        self.sink.set_property("sync", sync)
        self.sink.set_property("emit-signals", True)
        if caps:
            self.sink.set_property("caps", Gst.Caps.from_string(caps))
        self.sink.connect("new-sample", self._hear)
        self.bin = Gst.ElementFactory.make(kind)
        self.bin.set_property("audio-sink", self.sink)
        self.bin.connect("about-to-finish", self._queue_next)
        self._queue_next(self.bin)
        if line is not None:
            self.tap = Gst.ElementFactory.make("feattap")
            for name, value in {"line": line, **properties}.items():
                Gst.util_set_object_arg(self.tap, name.replace("_", "-"), str(value))
            self.bin.set_property("audio-filter", self.tap)

    def _hear(self, sink):
        # playbin has a race, with no tap too, if it changes tracks while it is still starting.
        if self.is_gapless:
            self.bin.get_state(60 * Gst.SECOND)
        self.heard.append(pull(sink))
        return Gst.FlowReturn.OK

    def _queue_next(self, player):
        if self.uris:
            player.set_property("uri", self.uris.pop(0))

    def _note(self, message):
        assert message.type != Gst.MessageType.ERROR, message.parse_error()
        if message.type == Gst.MessageType.WARNING:
            self.warnings.append(message.parse_warning()[0].message)
            details = message.parse_warning_details()
            if details and details.has_name("speechfeat/dropped"):
                self.drops.append((details.get_value("start"), details.get_value("duration")))

    def until(self, kind):
        while True:
            message = self.bin.get_bus().timed_pop(60 * Gst.SECOND)
            assert message, f"gave up waiting for {kind}"
            self._note(message)
            if message.type == kind:
                return self

    def collect(self, name, before=None):
        """The samples of an appsink of the line, in a list that grows."""
        samples = []

        def take(sink):
            if before:
                before()
            samples.append(pull(sink))
            return Gst.FlowReturn.OK

        sink = self.tap.emit("get-by-name", name)
        sink.set_property("emit-signals", True)
        sink.connect("new-sample", take)
        return samples

    def _enter(self, state):
        """GStreamer 1.22's playbin3 starts its source before its decoder, and hangs if a buffer
        comes in between, with no tap too. So the source is held until the decoder has started."""
        probes, caller = [], threading.current_thread()

        def hold(player, source):
            if threading.current_thread() is caller:
                pad = source.get_static_pad("src")
                kind = Gst.PadProbeType.BLOCK | Gst.PadProbeType.BUFFER
                probes.append((pad, pad.add_probe(kind, lambda *_: Gst.PadProbeReturn.OK)))

        handler = self.bin.connect("source-setup", hold)
        self.bin.set_state(state)
        self.bin.disconnect(handler)
        for pad, probe in probes:
            pad.remove_probe(probe)

    def preroll(self):
        self._enter(Gst.State.PAUSED)
        return self.settle()

    def settle(self):
        assert self.bin.get_state(60 * Gst.SECOND)[0] == Gst.StateChangeReturn.SUCCESS
        return self

    def start(self):
        self._enter(Gst.State.PLAYING)
        return self

    def to_end(self):
        return self.start().until(Gst.MessageType.EOS)

    def seek(self, start, stop=None, rate=1.0, flags=None):
        flags = Gst.SeekFlags.FLUSH if flags is None else flags
        assert self.bin.seek(
            rate,
            Gst.Format.TIME,
            flags | Gst.SeekFlags.ACCURATE,
            Gst.SeekType.SET,
            round(start * Gst.SECOND),
            Gst.SeekType.SET,
            -1 if stop is None else round(stop * Gst.SECOND),
        )
        return self.settle()

    def stop(self):
        self.bin.set_state(Gst.State.READY)
        while message := self.bin.get_bus().pop():
            self._note(message)
        self.bin.set_state(Gst.State.NULL)
        return self

    def sound(self):
        """The caps, the time and the bytes of every buffer."""
        buffers = [(sample.get_caps().to_string(), sample.get_buffer()) for sample in self.heard]
        return [(caps, b.pts, b.extract_dup(0, b.get_size())) for caps, b in buffers]

    def samples(self):
        return np.frombuffer(b"".join(data for _, _, data in self.sound()), "<i2")
