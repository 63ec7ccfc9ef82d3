"""A loader for PyTorch and the trainers that are built on it. Importing this imports torch."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any, Literal

import torch

from . import _loader
from ._arrays import DeviceArray
from ._batch import Batch, LoaderStats
from ._corpus import Corpus
from ._line import PadValue, Properties, StrPath
from ._native import Error
from ._pipeline import Pipeline
from ._planner import BatchSampler, Order
from ._position import LoaderState
from ._tensors import InFlight, PlannedBatch

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import SourceOptions

    class _Options(SourceOptions, total=False):
        """The keywords that mean just what they do for speechfeat.Loader."""

        max_frames: int | None
        max_seconds: float | None
        max_utterances: int | None
        max_length: int | None
        bucket: int
        drop_last: bool
        batch_sampler: BatchSampler | None
        seed: int
        rank: int | None
        world_size: int | None
        text: StrPath | Literal[False] | None
        durations: Literal["stated", "exact"]
        properties: Properties | None
        on_error: Literal["fail", "skip"] | None
        prefetch: int
        threads: int
        backend: Literal["cpu", "cuda"]
        device: int
        max_device_memory: int


__all__ = ["Loader"]

Tensors = dict[str, Any]

_NAMES = ("features", "lengths", "keys", "texts", "speakers")


class _TrainersLoader(_loader.Loader):
    _is_for_trainers = True


def _to_tensors(batch: Batch, in_flight: InFlight) -> Tensors:
    if isinstance(batch.features, PlannedBatch):
        in_flight.collect()
        features, _ = batch.features.enqueue(torch)
        in_flight.add(batch.features, is_told=True)
    elif isinstance(batch.features, DeviceArray):
        features = torch.from_dlpack(batch.features)
    else:
        features = torch.from_numpy(batch.features)
    values = features, torch.from_numpy(batch.true_lengths), batch.keys, batch.texts, batch.speakers
    return dict(zip(_NAMES, values, strict=True)) | batch.fields


class _Steps:
    """The epoch as a dataset whose items are its batches, and as the batch sampler of that.

    Hugging Face's Trainer resumes by making a DataLoader from those two that skips some steps.
    """

    def __init__(self, loader: _loader.Loader) -> None:
        self._loader = loader
        self._batches: Generator[Batch, None, None] | None = None
        self._next_step = -1
        self._in_flight = InFlight()

    def set_epoch(self, epoch: int) -> None:
        self._loader.set_epoch(epoch)

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[list[int]]:
        return ([step] for step in range(len(self)))

    def __getitem__(self, step: int) -> Tensors:
        if not 0 <= step < len(self):
            raise IndexError(f"the epoch has no step {step}")
        if self._batches is None or step != self._next_step:
            self._batches = self._loader._loop_from(step)
        self._next_step = step + 1
        tensors = _to_tensors(next(self._batches), self._in_flight)
        if self._next_step == len(self):
            self._in_flight.collect(wait=True)
        return tensors


class Loader(torch.utils.data.IterableDataset):  # type: ignore[misc, type-arg, unused-ignore]
    """Yields padded batches as dicts of tensors, and goes wherever a DataLoader would.

    A batch has `"features"`, `"lengths"`, `"keys"`, `"texts"`, `"speakers"` and each of the
    `fields`. The lengths leave out padding that the line adds, as with `pad-duration`.

    Unlike `speechfeat.Loader`, it finds its rank by itself, every loop is the next epoch, and all
    epochs have the same number of steps, which `len()` gives.

    Args:
        corpus: A `Corpus`, or a path to make one from.
        line: The elements that each utterance goes through, or a `Pipeline`.
        shuffle: `True` means `order="shuffle"`.
        order: The order of the utterances, as in `speechfeat.Loader`. By default it is `"list"`.
        fields: The names of other fields of the corpus that batches should have.
        pad_value: What follows an utterance's last frame: a number or `"silence"`, as in
            `Pipeline.batch()`.
        options: The other keywords of `speechfeat.Loader`, such as `max_seconds`.
            Here `max_utterances` alone turns the default limit on frames off.
    """

    def __init__(
        self,
        corpus: StrPath | Corpus,
        line: str | Pipeline = "fbank",
        *,
        shuffle: bool = False,
        order: Order | None = None,
        fields: Sequence[str] = (),
        pad_value: PadValue = "silence",
        **options: "Unpack[_Options]",
    ) -> None:
        if shuffle and order not in (None, "shuffle"):
            raise ValueError(f'shuffle=True excludes order="{order}"')
        if taken := set(_NAMES).intersection(fields):
            raise ValueError(f"every batch has {min(taken)}, so no field can have that name")
        world_size = options.get("world_size")
        if world_size != 1 and (options.get("rank") is None) != (world_size is None):
            raise ValueError("give both rank and world_size, or neither")
        order = order or ("shuffle" if shuffle else "list")
        self._loader = _TrainersLoader(
            corpus, line, order=order, fields=fields, pad_value=pad_value, **options
        )

    def __iter__(self) -> Generator[Tensors, None, None]:
        return self._convert(iter(self._loader))

    @staticmethod
    def _convert(batches: Generator[Batch, None, None]) -> Generator[Tensors, None, None]:
        in_flight = InFlight()
        try:
            with closing(batches):
                for batch in batches:
                    yield _to_tensors(batch, in_flight)
        except GeneratorExit:
            # Lightning leaves every loop so, after len() batches. No one could catch an error here.
            with suppress(Error):
                in_flight.collect(wait=True)
            raise
        in_flight.collect(wait=True)

    def __len__(self) -> int:
        return len(self._loader)

    @property
    def epoch(self) -> int:
        """The epoch of the current or last loop, or the one that was set or restored."""
        return self._loader.epoch

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch of the next loop, which decides the shuffle and every random draw.

        If `load_state_dict()` has restored a position in that epoch, the position is kept.
        """
        self._loader.set_epoch(epoch)

    def state_dict(self) -> LoaderState:
        """Returns the position after the last batch, to be saved with a checkpoint.

        After a whole loop, that is the start of the next epoch.
        """
        return self._loader.state_dict()

    def load_state_dict(self, state: LoaderState) -> None:
        """Makes the next loop go on from a saved position, which any rank may have saved.

        If `world_size` or the size of the batches has changed, the rest of the epoch is cut into
        new batches. It is an `Error` if the corpus, the line's lengths, the order or the seed
        differs.
        """
        self._loader.load_state_dict(state)

    @property
    def skipped(self) -> dict[str, str]:
        """The keys that this epoch is so far known to leave out, each with its reason."""
        return self._loader.skipped

    @property
    def dropped(self) -> list[str]:
        """The keys that `drop_last` leaves out of this epoch."""
        return self._loader.dropped

    @property
    def stats(self) -> LoaderStats:
        """The statistics of the current or last loop."""
        return self._loader.stats

    # The rest is what trainers look for on a DataLoader.

    @property
    def sampler(self) -> "Loader":
        """The loader itself. Lightning looks here for `set_epoch()`."""
        return self

    @property
    def dataset(self) -> _Steps:
        """For trainers that rebuild a DataLoader: the epoch, as a dataset of batches."""
        return _Steps(self._loader)

    batch_sampler = dataset
    """For such trainers: the epoch's steps, each as a list of one index into `dataset`."""
    prefetch_factor = None
    """For such trainers: always `None`. The keyword `prefetch` sets how far the loader reads
    ahead."""

    @staticmethod
    def collate_fn(items: list[Tensors]) -> Tensors:
        """For such trainers: returns the only item, which is already a batch."""
        return items[0]
