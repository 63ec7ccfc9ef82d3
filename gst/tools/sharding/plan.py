"""The launch line of a single run, and what it becomes for each shard."""

import contextlib
import errno
import fcntl
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

SOURCES = ("corpussrc", "arkreader")
WRITERS = ("arkwriter", "npywriter")
LISTS = ("scp", "utt2num-frames", "utt2dur", "utt2spk")
# These leave finished work as it is, so a rerun may change them.
MAY_CHANGE = ("on-error", "allow-commands", "threads", "resume")


class Failure(Exception):
    """Its text is for the user."""


@dataclass
class Element:
    """Also stands for caps and for a branch such as `t.`, which are passed on as they are."""

    name: str
    settings: dict[str, str]
    linked: bool  # a `!` comes before it


def parse(words: list[str]) -> list[Element]:
    elements: list[Element] = []
    linked = False
    for word in words:
        name, equals, value = word.partition("=")
        if word == "!":
            linked = True
        elif linked or not equals or not elements:
            elements.append(Element(word, {}, linked))
            linked = False
        else:
            quoted = len(value) > 1 and value[0] == value[-1] == '"'
            elements[-1].settings[name.replace("_", "-")] = value[1:-1] if quoted else value
    return elements


def unparse(elements: list[Element]) -> list[str]:
    words = []
    for element in elements:
        words += ["!", element.name] if element.linked else [element.name]
        words += [f"{name}={value}" for name, value in element.settings.items()]
    return words


def outputs(element: Element) -> dict[str, str]:
    """The properties that name what an element writes."""
    names = ("location", "manifest", *LISTS) if element.name in WRITERS else ("write-stats",)
    return {name: element.settings[name] for name in names if name in element.settings}


def check(elements: list[Element]) -> None:
    if not elements or elements[0].name not in SOURCES:
        raise Failure("the line must begin with corpussrc or arkreader, and be given as words")
    if sum(element.name in SOURCES for element in elements) > 1:
        raise Failure("the line must have one source")
    if taken := {"shard", "keys", "write-order"} & set(elements[0].settings):
        raise Failure(f"leave out {min(taken)}: the line is that of a single, whole run")
    for element in elements:
        if element.name in WRITERS and "location" not in element.settings:
            raise Failure(f"{element.name} needs a location")
        if element.name == "arkwriter" and "scp" not in element.settings:
            raise Failure("arkwriter needs scp=FILE, which lists the archives of all shards")
        for name, value in outputs(element).items():
            path = Path(value)
            is_folder = (element.name, name) == ("npywriter", "location")
            if value == "-" or (path.exists() and not is_folder and not path.is_file()):
                raise Failure(f"{name}={value} must be a regular file")
    if not any(map(outputs, elements)):
        raise Failure("the line writes nothing: it needs arkwriter, npywriter or write-stats")
    if not any(element.name in WRITERS for element in elements) and elements[-1].name != "fakesink":
        raise Failure("a line without a writer must end in fakesink")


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
    """`work` has plan.json and, for each shard, a folder with its log and its side files."""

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
            for marker in self.work.glob("*/done"):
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
        path = Path(self.elements[place].settings["location"])
        return path.with_name(f"{path.stem}.{shard}{path.suffix}")

    def file(self, shard: int, place: int, name: str) -> Path:
        """Where a shard puts what this property of the element at this place names."""
        if (self.elements[place].name, name) == ("arkwriter", "location"):
            # Past any link, as Kaldi's recipes spread archives over disks that way.
            path = self.archive(shard, place)
            return Path(f"{path.resolve() if path.is_symlink() else path}.unmerged")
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
