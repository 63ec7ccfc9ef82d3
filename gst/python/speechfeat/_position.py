"""Where a loader is in its epoch, and the form in which that is saved."""

from dataclasses import asdict, dataclass
from typing import Any, TypedDict

from ._line import whole_number
from ._plan import Layout

# The layouts that an epoch has been taken under, each with the step at which that ended.
History = tuple[tuple[Layout, int], ...]


class _ReleasedState(TypedDict):
    epoch: int
    """The epoch."""
    step: int
    """The number of the next batch."""
    plan: str
    """A digest that identifies the epoch's batches, or `""` between two epochs."""


class LoaderState(_ReleasedState, total=False):
    """A loader's position, as a dict that fits in JSON. Store it whole and unchanged."""

    history: list[dict[str, Any]]
    """The batch limits and world sizes that the epoch has had so far. The last ends at `step`."""
    exact: bool
    """Whether the batches were planned without believing any stated duration."""
    workers: int
    """Only in a DataLoader's worker: the number of workers. `step` is then this worker's next."""


def write_history(history: History) -> list[dict[str, Any]]:
    return [asdict(layout) | {"step": step} for layout, step in history]


def read_history(state: LoaderState) -> History:
    """Empty for a position that does not say how its batches were cut."""
    history = []
    try:
        for saved in state.get("history", []):
            layout = Layout(
                max_frames=whole_number("max_frames", saved["max_frames"], 1),
                max_size=whole_number("max_size", saved["max_size"], 1),
                bucket=whole_number("bucket", saved["bucket"], 0),
                world_size=whole_number("world_size", saved["world_size"], 1, 2**31),
                drop_last=bool(saved["drop_last"]),
                steady=bool(saved["steady"]),
            )
            history.append((layout, whole_number("step", saved["step"], 0)))
    except KeyError as missing:
        raise ValueError(f"the position is damaged: its history lacks {missing}") from None
    return tuple(history)


@dataclass
class Position:
    """A loop changes only the one that it began with, so set_epoch() within it does no harm."""

    epoch: int = 0
    start: int = 0  # of the next loop
    step: int = 0  # the next batch of the current or last loop
    history: History = ()  # what was taken before it was restored
    stride: int = 0  # in a worker, their number, once `start` is this worker's own

    is_chosen: bool = False  # set_epoch() has named it since a loop last began
    is_spent: bool = False  # a loop has gone beyond its first batch, so it was no mere look
    is_finished: bool = False  # a loop has run out
