"""What the package needs to know of the frameworks around it. Nothing here imports one."""

import os
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

_TRAINERS = ("lightning.", "pytorch_lightning.", "transformers.trainer")


class Worker(NamedTuple):
    """One of a DataLoader's processes."""

    number: int
    total: int


def torch_data() -> Any:
    """torch.utils.data, if the program has imported it."""
    return sys.modules.get("torch.utils.data")


def find_worker() -> Worker | None:
    info = torch_data() and torch_data().get_worker_info()
    return Worker(info.id, info.num_workers) if info else None


def find_rank() -> tuple[int, int]:
    """This process's rank and the world's size: torch's, or else those that its launchers set."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    rank, world_size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    if rank.isdecimal() and world_size.isdecimal() and int(rank) < int(world_size):
        return int(rank), int(world_size)
    return 0, 1


def find_card() -> int | None:
    """torch's current GPU, if the program has begun to use one."""
    torch = sys.modules.get("torch")
    return torch.cuda.current_device() if torch and torch.cuda.is_initialized() else None


def _callers(frame: FrameType | None) -> Iterator[tuple[str, FrameType]]:
    """The stack from a frame outwards, with the modules' names."""
    while frame:
        yield str(frame.f_globals.get("__name__")), frame
        frame = frame.f_back


def is_under_trainer() -> bool:
    """Whether the caller works for a trainer that asks for an epoch's length only once."""
    return any(module.startswith(_TRAINERS) for module, _ in _callers(sys._getframe(1)))


def is_wrapped() -> bool:
    """Whether the caller is read through a DataLoader."""
    wrappers = ("torch.utils.data.", "torchdata.")
    return any(module.startswith(wrappers) for module, _ in _callers(sys._getframe(1)))


def is_shared_out() -> bool:
    """Whether accelerate is reading the caller's batches in order to deal them to the ranks.

    It gives a dataset no sign of that, so only the stack tells.
    """
    return any(
        module == "accelerate.data_loader"
        and type(frame.f_locals.get("self")).__name__
        in ("IterableDatasetShard", "DataLoaderDispatcher")
        for module, frame in _callers(sys._getframe(1))
    )


def stack_level() -> int:
    """The `stacklevel` at which a warning from the caller names the user's line."""
    for level, (module, _) in enumerate(_callers(sys._getframe(1)), 1):
        if not f"{module}.".startswith(("speechfeat.", "contextlib.", "torch._dynamo.")):
            return level
    return 1
