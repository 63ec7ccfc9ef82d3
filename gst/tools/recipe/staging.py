"""A script's outputs grow under other names, and replace the old ones once all are complete."""

import fcntl
import os
import signal
from contextlib import suppress
from pathlib import Path

from console import Failure, show_as
from tables import Table, format_table

# What a writer that was stopped leaves of a staged archive.
LEFTOVERS = ["", ".partial", ".journal", ".commit.journal"]


class Staging:
    """As a context, it holds a work folder and its lock, and removes all that was not committed."""

    def __init__(self, folder: Path, name: str) -> None:
        self.work = folder / f".{name}.work"
        self._staged: dict[Path, Path] = {}  # by the name that each will get
        self._links: dict[Path, Path] = {}
        self._stale: list[Path] = []

    def __enter__(self) -> "Staging":
        self.work.mkdir(parents=True, exist_ok=True)
        self._lock = (self.work / "lock").open("wb")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise Failure(f"another run is writing the same files in {self.work.parent}") from None
        except OSError:
            pass  # the file system has no locks
        self._empty_work()
        return self

    def __exit__(self, *_: object) -> None:
        for staged in self._staged.values():
            self._discard(staged)
        self._empty_work()
        (self.work / "lock").unlink(missing_ok=True)
        self._lock.close()
        with suppress(OSError):
            self.work.rmdir()

    def _empty_work(self) -> None:
        for path in self.work.iterdir():
            if path.is_dir():
                import shutil  # which is slow to import, and seldom needed

                shutil.rmtree(path, ignore_errors=True)
            elif path.name != "lock":
                with suppress(OSError):
                    path.unlink()

    def _discard(self, staged: Path) -> None:
        for ending in LEFTOVERS:
            with suppress(OSError):
                Path(f"{staged}{ending}").unlink()

    def _stage(self, path: Path) -> Path:
        if path.is_dir():
            raise Failure(f"'{path}' is a folder, where a file belongs")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._staged[path] = staged = path.with_name(f"{path.name}.new")
        self._discard(staged)
        show_as(staged, path)
        return staged

    def archive(self, path: Path, job: int = 1) -> Path:
        """Where to write an archive. Recipes spread those over the disks storage/1, storage/2..."""
        disks = sorted(disk for disk in path.parent.glob("storage/[0-9]*") if disk.is_dir())
        if disks and not path.is_symlink():
            target = disks[job % len(disks)] / path.name
            self._links[path] = target.relative_to(path.parent)
            return self._stage(target)
        return self._stage(Path(os.path.realpath(path)))

    def write(self, path: Path, data: bytes) -> None:
        with self._stage(path).open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())

    def write_table(self, path: Path, table: Table) -> None:
        self.write(path, format_table(table))

    def back_up(self, path: Path) -> None:
        """Has the commit move a file, if it is there, into .backup beside it."""
        self._stale.append(path)

    def commit(self, index: Path) -> None:
        """`index` is the list that leads to the rest. It goes first and comes last, so that it
        never points into an archive of another run."""
        signals = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
        try:
            for path in filter(Path.exists, self._stale):
                (path.parent / ".backup").mkdir(exist_ok=True)
                path.replace(path.parent / ".backup" / path.name)
            index.unlink(missing_ok=True)
            for link, target in self._links.items():
                link.unlink(missing_ok=True)
                link.symlink_to(target)
            for path in sorted(self._staged, key=index.__eq__):
                self._staged[path].replace(path)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
