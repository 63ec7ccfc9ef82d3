"""What the launch line of a single run becomes for each shard."""

import contextlib
import errno
import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from line import WRITERS, Element, Failure, archive_of, outputs, parse, unparse

# These leave finished work as it is, so a rerun may change them.
MAY_CHANGE = (
    *("on-error", "allow-commands", "allow-truncated", "resume", "sync-interval"),
    *("threads", "device", "max-memory", "max-device-memory"),
)
# A finished file has this ending until the merge gives it its name.
UNMERGED = ".unmerged"
KEYS_IN_A_WORD = 100


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that has its name only once it is complete and on the disk."""
    path = path.resolve()
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


@contextlib.contextmanager
def locked(path: Path, wait: bool) -> Iterator[None]:
    with path.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except OSError as error:
            # Some cluster file systems have no locks at all, which must not stop a job.
            if error.errno == errno.EWOULDBLOCK:
                raise Failure(f"'{path.parent}' is in use by another job") from None
        yield


@dataclass
class Plan:
    """`work` has plan.json and a folder for each shard, which gst/tools/merge/job.h describes."""

    work: Path
    count: int
    elements: list[Element]

    @classmethod
    def load(cls, work: Path) -> "Plan":
        path = work / "plan.json"
        try:
            stored = json.loads(path.read_bytes())
            if stored["format_version"] != 1:
                raise Failure(f"'{path}' was written by a later speechfeat")
            return cls(work, stored["shards"], parse(stored["line"]))
        except (ValueError, KeyError, TypeError):
            raise Failure(f"'{path}' is damaged; remove '{work}' to start afresh") from None

    def begin(self) -> None:
        """Goes on with an unfinished run of the same line, or starts a new one."""
        for shard in self.shards:
            self.folder(shard).mkdir(exist_ok=True)
        if not (self.work / "plan.json").exists():
            self.clear()
        elif Plan.load(self.work).identity() != self.identity() and any(self.work.glob("*/done")):
            raise Failure(
                f"'{self.work}' holds an unfinished run of another line or number of shards; "
                "remove it to start afresh"
            )
        stored = {"format_version": 1, "shards": self.count, "line": unparse(self.elements)}
        with replacing(self.work / "plan.json") as file:
            file.write(json.dumps(stored, indent=2).encode() + b"\n")

    def end(self) -> None:
        """The next run starts afresh, as a single one does: its input may have changed."""
        (self.work / "plan.json").unlink()
        self.clear()

    def clear(self) -> None:
        """Removes what the shards of a run that is over have left, but for their logs."""
        for pattern in ("merged", "no-keys", "*/done", "*/keys", "*/part.*", "*/*.keep-journal"):
            for path in self.work.glob(pattern):
                path.unlink()
        for place, element in enumerate(self.elements):
            for shard in self.shards:
                if element.name == "arkwriter":
                    self.file(shard, place, "location").unlink(missing_ok=True)
                elif element.name == "npywriter":
                    shutil.rmtree(self.file(shard, place, "location"), ignore_errors=True)

    def identity(self) -> object:
        """What a rerun must share with the run that it continues."""
        return self.count, [
            (e.name, {name: value for name, value in e.settings.items() if name not in MAY_CHANGE})
            for e in self.elements
        ]

    @property
    def shards(self) -> range:
        return range(1, self.count + 1)

    def folder(self, shard: int) -> Path:
        return self.work / str(shard)

    def archive(self, shard: int, place: int) -> Path:
        return archive_of(self.elements[place], shard)

    def file(self, shard: int, place: int, name: str) -> Path:
        """Where a shard puts what this property of the element at this place names."""
        if (self.elements[place].name, name) == ("arkwriter", "location"):
            # Past any link, as Kaldi's recipes spread archives over disks that way.
            path = self.archive(shard, place)
            return Path(f"{path.resolve() if path.is_symlink() else path}{UNMERGED}")
        return self.folder(shard) / f"{place}.{name}"

    def is_done(self, shard: int) -> bool:
        # Listing a folder makes NFS look again, where a test for one name may be cached.
        return any(path.name == "done" for path in self.folder(shard).iterdir())

    def with_a_writer(self) -> list[Element]:
        """Only a writer accounts for every key, so one takes the place of a last fakesink."""
        if any(element.name in WRITERS for element in self.elements):
            return self.elements
        writer = Element("arkwriter", {"location": os.devnull}, self.elements[-1].linked)
        return [*self.elements[:-1], writer]

    def shard_line(self, shard: int, resume: bool) -> list[str]:
        elements = []
        for place, element in enumerate(self.with_a_writer()):
            settings = {k: v for k, v in element.settings.items() if k not in outputs(element)}
            names = [name for name in outputs(element) if name in ("location", "write-stats")]
            if element.name in WRITERS:
                names += ["manifest", "keep-journal"]
                settings["resume"] = str(resume).lower()
            settings |= {name: str(self.file(shard, place, name)) for name in names}
            if element.name != self.elements[place].name:
                settings |= {"location": os.devnull, "resume": "false"}
            elements.append(Element(element.name, settings, element.linked))
        elements[0].settings["write-order"] = str(self.file(shard, 0, "write-order"))
        source, *rest = unparse(elements)
        return [source, *self.part(shard), *rest]

    def part(self, shard: int) -> list[str]:
        """The words that choose a shard's utterances. speechfeat-merge may have listed its keys."""
        listed = self.folder(shard) / "keys"
        if not listed.exists():
            return [f"shard={shard}/{self.count}"]
        # Linux limits the length of a word. GStreamer joins words with spaces, which are escaped.
        keys = [f'"{os.fsdecode(key)}"' for key in listed.read_bytes().split(b"\n")[:-1]]
        words = [
            ",".join(keys[i : i + KEYS_IN_A_WORD]) for i in range(0, len(keys), KEYS_IN_A_WORD)
        ]
        words[0] = f"keys=<{words[0]}"
        return [*(f"{word},\\" for word in words[:-1]), f"{words[-1]}>"]
