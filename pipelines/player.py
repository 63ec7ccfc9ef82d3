#!/usr/bin/python3
"""Plays files without a gap, and prints the loudest mel band of each second as it is heard.

    pipelines/player.py [--archive FEATURES.ark] [--scope] TRACK...

It needs PyGObject and numpy. AUDIO_SINK and SCOPE_SINK replace the sinks.
"""

import argparse
import contextlib
import os
import sys
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

try:
    import speechfeat.gst
except ModuleNotFoundError:  # the package is not installed, so take the checkout's
    checkout = Path(__file__).resolve().parent.parent
    os.environ.setdefault("SPEECHFEAT_BUILD", str(checkout / "build"))
    sys.path.insert(0, str(checkout / "gst" / "python"))
    import speechfeat.gst


def make_tap(archive: str | None, scope: bool) -> Gst.Element:
    line = "fbank num-mel-bins=80 allow-upsample=true ! tee name=features"
    line += " features. ! queue ! appsink name=meter emit-signals=true"
    if archive:
        line += " features. ! queue ! arkwriter name=writer"
    if scope:
        sink = os.environ.get("SCOPE_SINK", "autovideosink")
        line += f" features. ! queue ! featscope ! videoconvert ! {sink}"
    tap = Gst.ElementFactory.make("feattap")
    tap.set_property("line", line)
    if archive:
        tap.emit("get-by-name", "writer").set_property("location", archive)
    return tap


class Meter:
    """The line calls it on a thread of its own, so however slow it is, the sound goes on."""

    def __init__(self) -> None:
        self.last: tuple[object, int] | None = None

    def __call__(self, appsink: Gst.Element) -> Gst.FlowReturn:
        sample = appsink.emit("pull-sample")
        track = speechfeat.gst.get_utterance(sample).attributes.get("uri", "")
        time = sample.get_segment().to_stream_time(Gst.Format.TIME, sample.get_buffer().pts)
        if (track, time // Gst.SECOND) != self.last:
            self.last = (track, time // Gst.SECOND)
            band = speechfeat.gst.to_array(sample).mean(axis=0).argmax()
            name = str(track).rpartition("/")[2]
            print(f"{name} {time / Gst.SECOND:6.2f} s  band {band}", flush=True)
        return Gst.FlowReturn.OK


def play(player: Gst.Element) -> int:
    """Returns the exit status, which is 0 only if every track was played and tapped."""
    loop = GLib.MainLoop()
    complaints = []

    def on_message(bus: Gst.Bus, message: Gst.Message) -> None:
        if message.type in (Gst.MessageType.WARNING, Gst.MessageType.ERROR):
            failed = message.type == Gst.MessageType.ERROR
            complaints.append((message.parse_error() if failed else message.parse_warning())[0])
            print(complaints[-1].message, file=sys.stderr)
        if message.type in (Gst.MessageType.EOS, Gst.MessageType.ERROR):
            loop.quit()

    bus = player.get_bus()
    bus.add_signal_watch()
    bus.connect("message", on_message)
    player.set_state(Gst.State.PLAYING)
    with contextlib.suppress(KeyboardInterrupt):
        loop.run()

    # A writer that is stopped says so on the way to READY, and NULL would empty the bus.
    player.set_state(Gst.State.READY)
    while message := bus.pop():
        on_message(bus, message)
    player.set_state(Gst.State.NULL)
    return 1 if complaints else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--archive", help="store the features, with a matrix for each track")
    parser.add_argument("--scope", action="store_true", help="show them in a window")
    parser.add_argument("tracks", nargs="+", metavar="TRACK", help="a file or a URI")
    arguments = parser.parse_args()

    speechfeat.gst.init()
    uris = [t if Gst.uri_is_valid(t) else Gst.filename_to_uri(t) for t in arguments.tracks]
    tap = make_tap(arguments.archive, arguments.scope)
    tap.emit("get-by-name", "meter").connect("new-sample", Meter())

    def queue_next(player: Gst.Element) -> None:
        if uris:
            player.set_property("uri", uris.pop(0))

    player = Gst.ElementFactory.make("playbin")
    player.set_property("audio-filter", tap)
    if sink := os.environ.get("AUDIO_SINK"):
        player.set_property("audio-sink", Gst.parse_bin_from_description(sink, True))
    player.connect("about-to-finish", queue_next)
    queue_next(player)
    return play(player)


if __name__ == "__main__":
    sys.exit(main())
