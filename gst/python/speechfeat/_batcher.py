"""One run of the library's loader, whose threads fill batches ahead of the consumer."""

import os
import warnings
import weakref
from dataclasses import dataclass

import numpy as np

from . import _native
from ._arrays import DeviceArray, Floats, Integers, NativeBatch
from ._corpus import Catalogue
from ._line import Line, to_options
from ._native import Handle, api

Features = Floats | DeviceArray

_WAIT_MICROSECONDS = 50_000  # Python attends to Ctrl-C only between calls


@dataclass(frozen=True)
class Job:
    """What all the runs of a loader have in common."""

    catalogue: Catalogue
    line: Line
    max_frames: int
    max_device_memory: int
    device: int  # -1 for the host
    prefetch: int
    pad_value: float


class Batcher:
    """Computes the keys in order, in batches of `sizes`. A size of -N gives only N lengths.

    `skipped` receives the reason for each key that has no frames.
    """

    def __init__(
        self, job: Job, epoch: int, keys: list[str], sizes: list[int], skipped: dict[str, str]
    ) -> None:
        self._keys, self._given = keys, 0
        self._device, self._skipped = job.device, skipped
        self._process = os.getpid()
        options = {
            "epoch": epoch,
            "max-frames": job.max_frames,
            "max-device-memory": job.max_device_memory,
            "device": job.device,
            "prefetch": job.prefetch,
        }
        pointer = api.loader_new(
            job.line.build(),
            job.catalogue.open(),
            _native.texts(keys),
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

    def next(self) -> tuple[Features | None, Integers]:
        """The next batch, if any of its keys has frames, and the frames of each key."""
        while not (pointer := api.loader_next(self._handle, _WAIT_MICROSECONDS)):
            pass
        batch = NativeBatch(pointer)
        first, self._given = self._given, self._given + len(batch.lengths)
        for index in np.flatnonzero(batch.lengths == 0).tolist():
            key, reason = self._keys[first + index], batch.reason(index) or "it has no frames"
            self._skipped[key] = reason
            batch.warnings.append(f"skipped utterance {key}: {reason}")
        for message in batch.warnings:
            warnings.warn(message, _native.DataWarning, stacklevel=4)

        if not batch.data:
            return None, batch.lengths
        features = batch.host_array() if self._device < 0 else DeviceArray(batch, self._device)
        return features, batch.lengths
