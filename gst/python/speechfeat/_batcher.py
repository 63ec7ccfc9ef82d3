"""One run of the library's loader, whose threads fill batches ahead of the consumer."""

import os
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from . import _native
from ._arrays import DeviceArray, Floats, Integers, NativeBatch
from ._batch import Batch
from ._catalogue import Catalogue
from ._line import Line, to_options
from ._native import Handle, api
from ._plan import NO_LIMIT
from ._tensors import PlannedBatch
from ._warnings import warn_of_data

_WAIT_MICROSECONDS = 50_000  # Python attends to Ctrl-C only between calls
# More than a rounded duration or a lossy file's header is wrong by, and less than a word.
_MAX_CUT_SECONDS = 0.2


@dataclass(frozen=True)
class Job:
    """What all the runs of a loader have in common."""

    catalogue: Catalogue
    line: Line
    prefixes: tuple[str, ...]  # of each variant of an utterance
    is_predictable: bool  # its lengths are known without running it
    needs_whole_list: bool  # an utterance's output depends on others
    gives_audio: bool
    skips_faults: bool
    has_texts: bool
    fields: tuple[str, ...]
    max_length: int
    max_device_memory: int
    device: int  # -1 for the host
    prefetch: int
    pad_value: float
    plans: bool  # where it can, it leaves the computing on the card to the consumer
    max_frames: int = NO_LIMIT
    believes_lists: bool = False  # so a length may be far from the planned one

    def key(self, number: int) -> str:
        entry, variant = divmod(number, len(self.prefixes))
        return self.prefixes[variant] + self.catalogue.key(entry)

    def _features(self, native: NativeBatch) -> Floats | DeviceArray | PlannedBatch:
        if self.device < 0:
            return native.host_array()
        if api.batch_get_workspace_size(native.handle):
            return PlannedBatch(native.handle, self.device)
        return DeviceArray(native, self.device)

    def label(self, native: NativeBatch, numbers: Integers) -> Batch:
        """The batch that was computed for these utterances, without those that have no frames."""
        kept, catalogue = native.lengths > 0, self.catalogue
        entries, variants = (part.tolist() for part in np.divmod(numbers[kept], len(self.prefixes)))
        prefixes = [self.prefixes[variant] for variant in variants]
        keys = catalogue.keys(entries)
        speakers = catalogue.field("speaker", entries)
        texts = (
            [text or "" for text in catalogue.field("text", entries)] if self.has_texts else None
        )

        if self.gives_audio and native.shape[2] == 1 and self.device < 0:
            native.shape = native.shape[:2]
        batch = Batch(
            self._features(native),
            native.lengths[kept],
            [prefix + key for prefix, key in zip(prefixes, keys, strict=True)],
            texts,
            0,
        )
        batch.speakers = [p + (s or k) for p, s, k in zip(prefixes, speakers, keys, strict=True)]
        batch.fields = {name: catalogue.field(name, entries) for name in self.fields}
        batch.true_lengths = native.true_lengths[kept]
        batch.frame_rate = native.frame_rate
        return batch


class Batcher:
    """Computes utterances in order, in batches of `sizes`. A size of -N gives only N lengths.

    `skipped` receives the reason for each one that has no frames.
    """

    def __init__(
        self,
        job: Job,
        epoch: int,
        numbers: Integers,
        sizes: Integers | Sequence[int],
        skipped: dict[str, str],
    ) -> None:
        self._job, self._skipped = job, skipped
        self._numbers, self._given = np.ascontiguousarray(numbers, np.int64), 0
        self._process = os.getpid()
        options = {
            "epoch": epoch,
            "max-frames": job.max_frames,
            "max-length": job.max_length,
            "max-cut": _MAX_CUT_SECONDS,
            "skip-overlong": job.skips_faults or job.believes_lists,
            "max-device-memory": job.max_device_memory,
            "device": job.device,
            "plan": job.plans,
            "prefetch": job.prefetch,
        }
        pointer = api.loader_new_numbered(
            job.line.build(),
            job.catalogue.open(),
            self._numbers.ctypes,
            len(numbers),
            np.array(sizes, np.int64).ctypes,
            len(sizes),
            job.pad_value,
            _native.texts(to_options(options)),
        )
        self._handle = Handle(pointer, api.loader_free)
        # This also stops the threads when the interpreter exits in the middle of a loop.
        self.close = weakref.finalize(self, self._handle.close)

    def is_forked(self) -> bool:
        """Whether its threads stayed in the parent of this process."""
        return self._process != os.getpid()

    def next(self) -> NativeBatch:
        """The next batch. It has no data if none of its utterances has frames."""
        while not (pointer := api.loader_next(self._handle, _WAIT_MICROSECONDS)):
            pass
        batch = NativeBatch(pointer)
        first, self._given = self._given, self._given + len(batch.lengths)
        for index in np.flatnonzero(batch.lengths == 0).tolist():
            key = self._job.key(int(self._numbers[first + index]))
            self._skipped[key] = reason = batch.reason(index) or "it has no frames"
            batch.warnings.append(f"skipped utterance {key}: {reason}")
        warn_of_data(batch.warnings)
        return batch
