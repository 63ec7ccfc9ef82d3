"""How a loader and its copies in a DataLoader's workers keep each other informed."""

import ctypes
import os
from typing import Any

from ._hosts import Worker
from ._position import Position

_MAX_WORKERS = 1024


class Noticeboard:
    """Memory that a loader shares with its copies in a DataLoader's workers.

    The loader posts each position that it is given. Each worker notes the epoch that it begins.
    """

    _SERIAL, _EPOCH, _START, _FINISHED, _BEGUN = range(5)

    def __init__(self) -> None:
        from multiprocessing.sharedctypes import RawArray

        self._cells: Any = RawArray(ctypes.c_int64, self._BEGUN + _MAX_WORKERS)
        self._process = os.getpid()
        self._serial = 0  # of the last notice that this copy knows
        self.post(Position())

    @staticmethod
    def can_be_pickled() -> bool:
        """Only for a process that is being started."""
        from multiprocessing.context import get_spawning_popen

        return get_spawning_popen() is not None

    def is_own(self) -> bool:
        return self._process == os.getpid()

    def post(self, position: Position) -> None:
        self._serial += 1
        notice = [self._serial, position.epoch, position.start, -1]
        self._cells[:] = notice + [-1] * _MAX_WORKERS

    def take_news(self) -> tuple[int, int] | None:
        """The epoch and the step that were posted since this copy was made or last asked."""
        if self._serial == self._cells[self._SERIAL]:
            return None
        self._serial = self._cells[self._SERIAL]
        return self._cells[self._EPOCH], self._cells[self._START]

    def begun(self, worker: int = 0) -> int | None:
        """The epoch that a worker of this number has last begun, since the last notice."""
        epoch: int = self._cells[self._BEGUN + worker % _MAX_WORKERS]
        return epoch if epoch >= 0 else None

    def note_begun(self, worker: Worker, epoch: int) -> None:
        # It also speaks for higher numbers, in case the next loop has more workers.
        for number in range(worker.number, _MAX_WORKERS, worker.total):
            self._cells[self._BEGUN + number] = epoch

    def finished(self) -> int | None:
        """The epoch in which the first worker has last run out, since the last notice."""
        epoch: int = self._cells[self._FINISHED]
        return epoch if epoch >= 0 else None

    def note_finished(self, epoch: int) -> None:
        self._cells[self._FINISHED] = epoch
