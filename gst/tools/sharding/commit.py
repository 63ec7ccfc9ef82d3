"""Replacing the outputs of a run together, so that old and new files are never seen side by side.

1. Every new file is written and synced under a temporary name. The old output is untouched.
2. commit.removing.json in the work folder lists the changes, and the old files are removed.
3. The record becomes commit.renaming.json, and the new files get their names.

A run that finds a record goes on with its step.
"""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from line import Failure
from plan import UNMERGED, replacing

REMOVING = "commit.removing.json"
RENAMING = "commit.renaming.json"


def staged_name(target: Path) -> Path:
    return Path(f"{target.resolve()}{UNMERGED}")


class Commit:
    """Files get their names in the order in which they were added, and go in the reverse."""

    def __init__(self, work: Path) -> None:
        self.work = work
        self.renames: list[tuple[str, str]] = []
        self.removals: list[str] = []  # of files that nothing replaces
        self.folders: list[str] = []  # that hold only staged files

    def add(self, staged: Path, target: Path) -> None:
        if target.is_dir():
            raise Failure(f"'{target}' must be a regular file")
        if target.exists():
            shutil.copymode(target, staged)
        self.renames.append((str(staged.absolute()), str(target.absolute())))

    @contextlib.contextmanager
    def writing(self, target: Path) -> Iterator[BinaryIO]:
        staged = staged_name(target)
        # One that an earlier merge left may have been given a mode that forbids writing.
        staged.unlink(missing_ok=True)
        with staged.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        self.add(staged, target.resolve())

    def remove(self, target: Path) -> None:
        if os.path.lexists(target):
            self.removals.append(str(target.absolute()))

    def record(self) -> None:
        """From here on, the commit is completed and not repeated."""
        changes = {"renames": self.renames, "removals": self.removals, "folders": self.folders}
        sync_folders([staged for staged, _ in self.renames])
        with replacing(self.work / REMOVING) as file:
            file.write(json.dumps(changes).encode() + b"\n")


def sync_folders(files: list[str]) -> None:
    """So that a power cut cannot change the order of the steps."""
    for folder in sorted({Path(file).parent for file in files}):
        # Not every file system can sync a folder, and that must not stop a job.
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def is_recorded(work: Path) -> bool:
    return (work / REMOVING).exists() or (work / RENAMING).exists()


def complete(work: Path) -> None:
    removing, renaming = work / REMOVING, work / RENAMING
    has_removed = renaming.exists()
    changes = json.loads((renaming if has_removed else removing).read_bytes())
    renames = [(Path(staged), Path(target)) for staged, target in changes["renames"]]
    for staged, target in renames:
        if not staged.exists() and not (has_removed and target.exists()):
            raise Failure(f"'{staged}' is missing; remove '{work}' to start afresh")

    targets = [target for _, target in changes["renames"]]
    if not has_removed:
        sync_folders([str(removing)])
        for path in [*reversed(targets), *changes["removals"]]:
            Path(path).unlink(missing_ok=True)
        sync_folders(targets + changes["removals"])
        removing.replace(renaming)
        sync_folders([str(renaming)])
    for staged, target in renames:
        if staged.exists():
            staged.replace(target)
    sync_folders(targets)
    for folder in changes["folders"]:
        if Path(folder).exists():
            shutil.rmtree(folder)
