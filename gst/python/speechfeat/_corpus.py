"""A corpus's keys and lengths, which are known before any audio is read."""

import os
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np

from . import _native
from ._arrays import Integers
from ._line import Line, StrPath, Value, to_options
from ._native import Handle, Media, api


class Catalogue:
    """The lists of a corpus. They are read once in each process."""

    def __init__(self, location: StrPath, audio: bool, options: Mapping[str, Value]) -> None:
        self._location = os.fspath(location)
        if not audio and Path(location).is_dir():
            speakers = Path(location, "utt2spk")
            self._location = os.fspath(Path(location, "feats.scp"))
            options = {"utt2spk": speakers if speakers.exists() else None, **options}
        self._media = Media.AUDIO if audio else Media.FEATURES
        self._options = to_options(options)
        self._handle: Handle | None = None

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_handle": None}

    def open(self) -> Handle:
        if self._handle is None:
            location, options = _native.encode(self._location), _native.texts(self._options)
            pointer = api.catalogue_open(location, self._media, options)
            self._handle = Handle(pointer, api.catalogue_free)
            for message in _native.warnings_of(api.catalogue_get_warning, self._handle):
                warnings.warn(message, _native.DataWarning, stacklevel=4)
        return self._handle


class Survey:
    """Reads every header once. `keys` are those that can be read, in list order.

    Every array that it takes or gives counts in those.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue.open()
        self._handle = Handle(api.survey_new(self._catalogue), api.survey_free)
        self._count: int = api.catalogue_get_count(self._catalogue)
        seconds = np.empty(self._count, np.float64)
        self._run(api.survey_read, seconds.ctypes)

        self._entries = np.flatnonzero(seconds)
        self.durations = seconds[self._entries]
        self.keys = [self._key(entry) for entry in self._entries.tolist()]
        self.skipped = self._reasons(np.flatnonzero(seconds == 0))

    def _key(self, entry: int) -> str:
        return _native.decode(api.catalogue_get_key(self._catalogue, entry))

    def _reasons(self, entries: Integers) -> dict[str, str]:
        return {
            self._key(entry): _native.decode(api.survey_get_skipped(self._handle, entry))
            for entry in entries.tolist()
        }

    def _run(self, function: Callable[..., object], *arguments: object) -> None:
        """Makes a long call on another thread, so that Ctrl-C ends it."""
        with ThreadPoolExecutor(1, "speechfeat") as executor:
            future = executor.submit(function, self._handle, *arguments)
            try:
                while wait([future], 0.05).not_done:
                    pass
            finally:
                if not future.done():
                    api.survey_cancel(self._handle)
        future.result()

    def texts(self, path: StrPath) -> list[str]:
        """Each key's transcript. `path` is the file that the catalogue has them from."""
        found = [
            api.catalogue_get_field(self._catalogue, e, b"text") for e in self._entries.tolist()
        ]
        if missing := [key for key, text in zip(self.keys, found, strict=True) if text is None]:
            others = f", nor for {len(missing) - 1} more" if len(missing) > 1 else ""
            raise _native.Error(f"{path} has no transcript for utterance {missing[0]}{others}")
        return [_native.decode(text) for text in found]

    def predict(self, line: Line, epoch: int) -> tuple[Integers, dict[str, str]]:
        """The frames that each utterance will have, and the reasons where that is 0."""
        lengths = np.empty(self._count, np.int64)
        self._run(api.survey_predict, line.build(), epoch, lengths.ctypes)
        lengths = lengths[self._entries]
        return lengths, self._reasons(self._entries[lengths == 0])

    def shuffle(self, seed: int, epoch: int) -> Integers:
        entries = np.empty(self._count, np.int64)
        api.catalogue_shuffle(self._catalogue, seed, epoch, entries.ctypes.data)
        numbers = np.full(self._count, -1, np.int64)
        numbers[self._entries] = np.arange(len(self._entries))
        order: Integers = numbers[entries]
        return order[order >= 0]
