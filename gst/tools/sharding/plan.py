"""What the launch line of a single run becomes for each shard."""

import contextlib
import errno
import fcntl
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from line import WRITERS, Element, Failure, archive_of, outputs, parse, unparse

# These leave finished work as it is, so a rerun may change them.
MAY_CHANGE = ("on-error", "allow-commands", "threads", "resume", "device")
# A finished file has this ending until the merge gives it its name.
UNMERGED = ".unmerged"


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
    """`work` has plan.json, a commit's record, and for each shard a folder of log and lists."""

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
            for marker in [*self.work.glob("commit.*.json"), *self.work.glob("*/done")]:
                marker.unlink()
        elif Plan.load(self.work).identity() != self.identity() and any(self.work.glob("*/done")):
            raise Failure(
                f"'{self.work}' holds an unfinished run of another line or number of shards; "
                "remove it to start afresh"
            )
        for element in self.elements:
            for path in outputs(element).values():
                Path(path).parent.mkdir(parents=True, exist_ok=True)
        stored = {"format_version": 1, "shards": self.count, "line": unparse(self.elements)}
        with replacing(self.work / "plan.json") as file:
            file.write(json.dumps(stored, indent=2).encode() + b"\n")

    def end(self) -> None:
        """The next run starts afresh, as a single one does: its input may have changed."""
        (self.work / "plan.json").unlink()
        for record in self.work.glob("commit.*.json"):
            record.unlink()

    def identity(self) -> object:
        """What a rerun must share with the run that it continues."""
        return self.count, [
            (e.name, {name: value for name, value in e.settings.items() if name not in MAY_CHANGE})
            for e in self.elements
        ]

    @property
    def shards(self) -> range:
        return range(1, self.count + 1)

    @property
    def writers(self) -> list[int]:
        """Places in the line. Without a writer the fakesink counts, which shard_line() replaces."""
        places = [i for i, element in enumerate(self.elements) if element.name in WRITERS]
        return places or [len(self.elements) - 1]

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

    def unfinished(self) -> list[int]:
        # Listing a folder makes NFS look again, where a test for one name may be cached.
        return [s for s in self.shards if all(p.name != "done" for p in self.folder(s).iterdir())]

    def shard_line(self, shard: int, resume: bool) -> list[str]:
        elements = []
        for place, element in enumerate(self.elements):
            names = list(outputs(element))
            if place in self.writers:
                names += ["manifest", "utt2num-frames"]
            if element.name == "npywriter":
                names += ["scp"]
            files = {name: str(self.file(shard, place, name)) for name in names}
            changed = Element(element.name, element.settings | files, element.linked)
            if element.name in WRITERS:
                changed.settings["resume"] = str(resume).lower()
            elif place in self.writers:
                # Only a manifest tells whether all shards read the same list.
                changed = Element("arkwriter", files | {"location": os.devnull}, element.linked)
            elements.append(changed)
        elements[0].settings["shard"] = f"{shard}/{self.count}"
        elements[0].settings["write-order"] = str(self.file(shard, 0, "write-order"))
        return unparse(elements)
