"""The lists of a data directory's copies at other speeds, named and rounded as in Kaldi."""

import os
import re
import shlex
from typing import NamedTuple

import console
from console import Failure, shown
from datadir import BY_RECORDING, BY_SPEAKER, Lists, narrow, read_segment

SHORTEST_SEGMENT = 0.01  # seconds
NOT_WAV = re.compile(rb"\.(flac|mp3|ogg|oga|opus|m4a|aac|sph|aiff?|au|caf|w64)$", re.IGNORECASE)


class Copy(NamedTuple):
    speed: float
    prefix: bytes = b""  # of utterances, recordings and speakers
    suffix: bytes = b""  # of utterances and recordings

    def key(self, key: bytes) -> bytes:
        return self.prefix + key + self.suffix

    def speaker(self, speaker: bytes) -> bytes:
        return self.prefix + speaker


def label(speed: float) -> bytes:
    return f"sp{speed!r}".encode()


def quote(path: bytes) -> bytes:
    """For the shell. Even then, SoX takes a name for an option, a command or a URL if it can."""
    if re.match(rb"[-|~]|[^/]*:/", path):
        path = b"./" + path
    return os.fsencode(shlex.quote(os.fsdecode(path)))


def sped_up(location: bytes, speed: float) -> bytes:
    """An entry of wav.scp that plays another at a speed, spelt as Kaldi's script spells it.

    gst/store/waventry.c writes such entries for data-dir. This cannot call it, because these lists
    are made before any element runs, and by a Python that does not load the library.
    """
    ending = f"-t wav - speed {speed!r} |".encode()
    if location.endswith(b"|"):
        return b"%s | sox -t wav - %s" % (location[:-1].rstrip(), ending)
    if re.search(rb":[0-9]+$", location):
        return b"wav-copy %s - | sox -t wav - %s" % (quote(location), ending)
    return b"sox %s%s%s %s" % (
        b"--no-glob " if re.search(rb"[*?[{\\]", location) else b"",
        b"" if NOT_WAV.search(location) else b"-t wav ",
        quote(location),
        ending,
    )


def copy_segments(lists: Lists, copy: Copy) -> dict[bytes, bytes]:
    """Kaldi rounds both ends to 10 ms, so a copy may be a frame longer or shorter than is exact."""
    segments = {}
    for key in lists["segments"]:
        recording, start, end, channel = read_segment(lists, key)
        if end != -1 and end / copy.speed <= start / copy.speed + SHORTEST_SEGMENT:
            console.warn(f"segment {shown(copy.key(key))} is left out: it has 0.01 s or less")
            continue
        times = b"%.2f %.2f" % (start / copy.speed, -1 if end == -1 else end / copy.speed)
        segments[copy.key(key)] = b" ".join([copy.key(recording), times, *channel])
    return segments


def make_copy(lists: Lists, copy: Copy) -> Lists:
    # At its own speed, a recording that is cut into segments keeps its name.
    keeps_recordings = copy.speed == 1 and "segments" in lists
    made = {}
    for name, table in lists.items():
        rename = copy.speaker if name in BY_SPEAKER else copy.key
        if name in BY_RECORDING and keeps_recordings:
            made[name] = table
        else:
            made[name] = {rename(key): rest for key, rest in table.items()}
    made["utt2spk"] = {key: copy.speaker(name) for key, name in made["utt2spk"].items()}
    origins = lists.get("utt2uniq", {})
    made["utt2uniq"] = {copy.key(key): origins.get(key, key) for key in lists["utt2spk"]}
    if copy.speed == 1:
        return made

    made["wav.scp"] = {key: sped_up(old, copy.speed) for key, old in made["wav.scp"].items()}
    for name in made.keys() & {"utt2dur", "reco2dur"}:
        made[name] = {key: b"%g" % (float(old) / copy.speed) for key, old in made[name].items()}
    if "segments" in lists:
        made["segments"] = copy_segments(lists, copy)
        return narrow(made, made["segments"].keys())
    return made


def combine_copies(lists: Lists, copies: list[Copy]) -> Lists:
    """Every utterance in the lists must have a speaker and a recording."""
    combined: Lists = {}
    for copy in copies:
        for name, table in make_copy(lists, copy).items():
            whole = combined.setdefault(name, {})
            if name not in BY_SPEAKER and (clashes := whole.keys() & table.keys()):
                raise Failure(
                    f"two copies would be called {shown(min(clashes))}; "
                    "is the directory perturbed already?"
                )
            whole |= table
    # Without segments, the files that it names are those of one speed only.
    if "segments" not in combined:
        combined.pop("reco2file_and_channel", None)
    return combined
