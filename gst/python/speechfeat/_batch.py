"""What a loader gives, and what it counts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ._arrays import Integers


class _Five(NamedTuple):
    # A numpy array, or a DeviceArray. Features are float32 [B, T, D], where T is the greatest of
    # the lengths, and audio is [B, T] or [B, T, channels].
    features: Any
    lengths: Integers  # [B], on the host
    keys: list[str]
    texts: list[str] | None
    step: int  # its place among this rank's batches of the epoch


class Batch(_Five):
    """A tuple of five: features, lengths, keys, texts and step. The rest are attributes only."""

    __module__ = "speechfeat"

    speakers: list[str]  # an utterance without a speaker is its own
    fields: dict[str, list[str | None]]  # those that the loader was asked for
    true_lengths: Integers  # without the padding that the line adds
    frame_rate: float  # frames or samples a second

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
    """Of the batches that the current or last loop has been given."""

    batches: int = 0
    utterances: int = 0
    frames: int = 0  # without padding
    padded_frames: int = 0  # the sum of B times T
    padding_share: float = 0.0
    length_spread: float = 0.0  # 1 - shortest / longest in a batch, on average
    shortest: int = 0
    longest: int = 0
    repeats: int = 0  # utterances that were given again, to keep the ranks in step
    wait_seconds: float = 0.0  # that the loop has waited for the loader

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
