"""What a loader gives, and what it counts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ._arrays import Integers


class _Five(NamedTuple):
    features: Any
    """A float32 array `[B, T, dim]`, where T is the greatest length, or on a GPU a `DeviceArray`.
    Audio is `[B, T]` or `[B, T, channels]`."""
    lengths: Integers
    """The frames or samples of each utterance, as int64 `[B]` on the host."""
    keys: list[str]
    """The name of each utterance."""
    texts: list[str] | None
    """The transcripts, or `None` if the corpus has none."""
    step: int
    """The batch's place in this rank's epoch, from 0."""


class Batch(_Five):
    """What `Loader` yields: some utterances, padded to one length.

    It unpacks as a tuple of five: `features`, `lengths`, `keys`, `texts` and `step`. The others are
    only attributes, which a DataLoader does not pass on.
    """

    __module__ = "speechfeat"

    speakers: list[str]
    """The speaker of each utterance, or its key if it has none."""
    fields: dict[str, list[str | None]]
    """The utterances' values of each field that the loader was asked for."""
    true_lengths: Integers
    """The lengths without the padding that the line adds, as with `pad-duration`."""
    frame_rate: float
    """Frames or samples a second."""

    if not TYPE_CHECKING:

        def _replace(self, /, **changes):
            batch = super()._replace(**changes)
            vars(batch).update(vars(self))
            return batch

        def __getattr__(self, name):
            if name in Batch.__annotations__:
                raise AttributeError(
                    f"this batch has lost its {name}, because a DataLoader or a framework has "
                    "rebuilt it as a tuple of five; use speechfeat.torch.Loader, which gives dicts"
                )
            raise AttributeError(f"a Batch has no attribute {name!r}")


@dataclass
class LoaderStats:
    """Statistics of the batches that a loader has yielded in its current or last loop."""

    batches: int = 0
    """The number of batches."""
    utterances: int = 0
    """The number of utterances."""
    frames: int = 0
    """The sum of the utterances' lengths."""
    padded_frames: int = 0
    """The sum of the batches' sizes, B times T."""
    padding_share: float = 0.0
    """The share of `padded_frames` that is padding."""
    length_spread: float = 0.0
    """The mean over the batches of 1 - shortest / longest."""
    shortest: int = 0
    """The length of the shortest utterance."""
    longest: int = 0
    """The length of the longest utterance."""
    repeats: int = 0
    """How many utterances were yielded again, to keep the ranks in step."""
    wait_seconds: float = 0.0
    """How long the loop has waited for the loader."""

    def _add(self, lengths: Integers) -> None:
        shortest, longest = int(lengths.min()), int(lengths.max())
        self.batches += 1
        self.utterances += len(lengths)
        self.frames += int(lengths.sum())
        self.padded_frames += len(lengths) * longest
        self.padding_share = 1 - self.frames / self.padded_frames
        self.length_spread += (1 - shortest / longest - self.length_spread) / self.batches
        self.shortest = min(self.shortest or shortest, shortest)
        self.longest = max(self.longest, longest)
