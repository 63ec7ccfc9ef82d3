"""Streams that are played step by step, with playscript."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
from livesupport import RAW
from support import BUILD, environment

MS = 1_000_000
SAMPLE = 62_500
OUT = "fakesink name=out async=false"
WRITER = "arkwriter name=out location=out.ark manifest=out.json"


def data(first, count, time=-1, discont=False):
    """Sends 16-bit samples of the input."""
    return f"data {2 * first} {2 * count} {time} {int(discont)}"


def steady(first, end, size=320, shift=0):
    """Sends samples in buffers whose times follow from their places."""
    return [data(i, min(size, end - i), i * SAMPLE + shift) for i in range(first, end, size)]


def key(name):
    return f"event speechfeat/utterance,key={name}"


class Played:
    """What came of a script."""

    def __init__(self, said):
        self.lines = [tuple(line.split(" ", 1)) for line in said.splitlines()]
        self.data = Path("out.raw").read_bytes()
        self.values = np.frombuffer(self.data, "<f4", len(self.data) // 4)
        self.warnings, self.errors = self.all("warning"), self.all("error")
        self.buffers, self.gaps = self.numbers("buffer"), self.numbers("gap")

    def all(self, kind):
        return [text for what, text in self.lines if what == kind]

    def numbers(self, kind):
        return [tuple(map(int, text.split())) for text in self.all(kind)]

    def events(self, name):
        return [
            dict(re.findall(r"([\w-]+)=\(\w+\)([^,;]*)", text))
            for text in self.all("event")
            if re.match(rf"speechfeat/{name}[,;]", text)
        ]

    def times(self):
        """The time of each row or sample."""
        return np.concatenate([t + np.arange(n) * d // n for t, d, n, _ in self.buffers])

    def units_before(self, text):
        lines = self.lines[: self.lines.index(("say", text))]
        return sum(int(rest.split()[2]) for what, rest in lines if what == "buffer")


def perform(line, script, status=0):
    result = subprocess.run(
        [BUILD / "tests/live/playscript", line],
        input="".join(f"{step}\n" for step in script),
        env=environment(),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert result.returncode == status, result.stderr
    return Played(result.stdout)


def play(line, samples, script, sink=OUT, live=True, end="eos", caps=RAW):
    Path("in.raw").write_bytes(np.asarray(samples).tobytes())
    script = ["live"] * live + [f"start {caps}", *script, end]
    played = perform(f"{line} ! {sink}", script, -9 if end == "kill" else 0)
    assert not played.errors, played.errors
    return played


def holes_in(path="out.json"):
    """The holes of a manifest's only key."""
    (entry,) = json.loads(Path(path).read_text())["holes"]
    return entry


def listed(path="out.json"):
    names = ["row", "rows", "time", "duration", "filled"]
    return [tuple(hole[name] for name in names) for hole in holes_in(path)["list"]]
