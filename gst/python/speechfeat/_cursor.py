"""Decides where each loop over a loader begins, in its own process and in a DataLoader's workers.

A loop that follows a spent one begins the next epoch if the cursor advances, and otherwise the same
epoch anew. set_epoch() and a restored position overrule both.
"""

import os
import weakref

from ._hosts import Worker, find_worker, torch_data
from ._native import Error
from ._noticeboard import Noticeboard
from ._position import Position
from ._warnings import warn_of_usage


class Cursor:
    def __init__(self, advances: bool, shuffles: bool) -> None:
        self._advances, self.shuffles = advances, shuffles
        self.is_guided = False  # set_epoch() has been called at some time
        self._position = Position()
        self._board = Noticeboard() if torch_data() else None
        self._was_set_in_worker = False
        _cursors.add(self)

    def __getstate__(self) -> dict[str, object]:
        if self._board and Noticeboard.can_be_pickled():
            self.claim_board()
            return self.__dict__
        return self.__dict__ | {"_position": self.position, "_board": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)
        if not self._board and torch_data():
            self._board = Noticeboard()
        _cursors.add(self)

    def claim_board(self) -> None:
        """Ranks that inherit a loader must not share one board with each other's workers."""
        if self._board and not self._board.is_own() and not find_worker():
            self._board = Noticeboard()
            self._board.post(self._following(self._position))

    @property
    def workers_have_looped(self) -> bool:
        """Whether this loader's copies have gone on from its position."""
        return self._workers_epoch() is not None

    def _workers_epoch(self) -> int | None:
        return self._board.begun() if self._board and self._board.is_own() else None

    @property
    def position(self) -> Position:
        epoch = self._workers_epoch()
        if self._advances and epoch is not None and epoch != self._position.epoch:
            self._position = Position(epoch, is_spent=True)
        if self._board and epoch is not None and self._board.finished() is not None:
            self._position.is_spent = True
        return self._position

    def move_to(self, position: Position) -> None:
        self._position = position
        if find_worker():
            self._was_set_in_worker = True
        elif self._board:
            self.claim_board()
            self._board.post(self._following(position))

    def set_epoch(self, epoch: int) -> None:
        position = self.position if epoch == self.position.epoch else Position(epoch)
        position.is_chosen = self.is_guided = True
        self.move_to(position)

    def _check_repeat(self, position: Position, is_used: bool) -> None:
        if is_used and self.shuffles and not (self._advances or position.is_chosen):
            warn_of_usage(
                f"this loop repeats epoch {position.epoch}, with the same order and draws; "
                "call set_epoch() before each loop, or use speechfeat.torch.Loader"
            )

    def _following(self, position: Position) -> Position:
        """Where a loop begins, if nothing but the loops before it decides."""
        if not position.is_spent:
            return position
        advances = self._advances and not position.is_chosen
        return Position(position.epoch + 1 if advances else position.epoch)

    def begin_loop(self) -> Position:
        """Outside a worker."""
        position = self.position
        if self._advances and self.workers_have_looped:
            position.is_spent, position.is_chosen = True, False
        self._check_repeat(position, position.is_spent)
        position = self._following(position)
        position.step, position.is_chosen = position.start, False
        self.move_to(position)
        return position

    def _heed(self, board: Noticeboard, worker: Worker, world_size: int) -> Position:
        """Where a worker begins, after what the loader and the workers before it have noted."""
        own = self._position
        if news := board.take_news():
            epoch, start = news
            if start and not (own.history and (own.epoch, own.history[-1][1]) == news):
                raise Error("a position cannot reach persistent workers; restore it before a loop")
            own = Position(epoch, start, start, own.history if start else ())

        last_epoch = board.begun(worker.number)
        if self._advances and last_epoch is not None:
            is_restored = own.start and own.epoch == last_epoch
            if (is_restored or world_size > 1) and board.finished() != last_epoch:
                warn_of_usage(
                    f"a loop over workers was left early, so the rest of epoch {last_epoch} is "
                    "passed over, and any rank without that loop is an epoch behind; call "
                    "set_epoch() before each loop"
                )
            return Position(last_epoch + 1)
        if worker.number == 0:
            # A new worker's copy does not know that the workers before it have used up the choice.
            own.is_chosen = own.is_chosen and last_epoch is None
            self._check_repeat(own, own.is_spent or board.finished() is not None)
        return self._following(own)

    def begin_worker_loop(self, worker: Worker, world_size: int) -> Position:
        if self._board and not self._was_set_in_worker:
            position = self._heed(self._board, worker, world_size)
        else:
            position = self._following(self._position)
        if not position.stride:
            position.start, position.stride = position.start + worker.number, worker.total
        position.step, position.is_chosen = position.start, False
        self._position, self._was_set_in_worker = position, False
        if self._board:
            self._board.note_begun(worker, position.epoch)
        return position

    def spend(self, position: Position) -> None:
        """A loop goes on beyond its first batch."""
        is_news, position.is_spent = not position.is_spent, True
        if is_news and position is self._position and not find_worker():
            self.move_to(position)

    def finish_loop(self, position: Position) -> None:
        self.spend(position)
        position.is_finished = True
        worker = find_worker()
        if self._board and worker and worker.number == 0:
            self._board.note_finished(position.epoch)


def _claim_boards() -> None:
    for cursor in list(_cursors):
        cursor.claim_board()


_cursors: weakref.WeakSet[Cursor] = weakref.WeakSet()
os.register_at_fork(before=_claim_boards)
