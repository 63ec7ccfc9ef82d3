"""The durations of a corpus, and the lengths that a line gives, before any audio is decoded."""

import ctypes
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
from numpy.typing import NDArray

from . import _hosts
from ._arrays import Integers
from ._batcher import Job
from ._catalogue import Catalogue
from ._native import Error, Handle, api, decode

_QUIET_SECONDS = 3.0  # a probe that takes longer shows its progress
_LOG_SECONDS = 30.0  # between reports, where they cannot overwrite each other
_FEW_HEADERS = 50


class _Progress:
    """Reports a long probe on standard error, from one process."""

    def __init__(self, name: str) -> None:
        self._name, self._is_shown = name, False
        self._due = time.monotonic() + _QUIET_SECONDS
        self._is_silent = bool(not sys.stderr or _hosts.find_rank()[0] or _hosts.find_worker())

    def show(self, survey: Handle, is_over: bool) -> None:
        total = ctypes.c_int64()
        done = api.survey_get_progress(survey, total)
        is_due = self._is_shown if is_over else time.monotonic() >= self._due
        if self._is_silent or not is_due or total.value < _FEW_HEADERS:
            return
        overwrites = sys.stderr.isatty()
        text = f"speechfeat: {self._name}: {done} of {total.value} durations read"
        end = "\r" if overwrites and not is_over else "\n"
        print(text, end=end, file=sys.stderr, flush=True)
        self._due, self._is_shown = time.monotonic() + (0.2 if overwrites else _LOG_SECONDS), True


def _run(
    survey: Handle, progress: _Progress | None, function: Callable[..., object], *arguments: object
) -> None:
    """Makes a long call on another thread, so that Ctrl-C ends it."""
    with ThreadPoolExecutor(1, "speechfeat") as executor:
        future = executor.submit(function, survey, *arguments)
        try:
            while wait([future], 0.05).not_done:
                if progress:
                    progress.show(survey, False)
        finally:
            if not future.done():
                api.survey_cancel(survey)
    if progress:
        progress.show(survey, True)
    future.result()


def read_durations(catalogue: Catalogue, exact: bool) -> tuple[Handle, NDArray[np.float64]]:
    """The library's survey, and each entry's seconds, or 0 where it is left out."""
    survey = Handle(api.survey_new(catalogue.open()), api.survey_free)
    api.survey_set_exact(survey, exact)
    seconds = np.empty(len(catalogue), np.float64)
    _run(survey, _Progress(catalogue.name), api.survey_read, seconds.ctypes)
    return survey, seconds


def _reasons(survey: Handle, catalogue: Catalogue, entries: Integers) -> dict[str, str]:
    reasons = (decode(api.survey_get_skipped(survey, entry)) for entry in entries.tolist())
    return dict(zip(catalogue.keys(entries), reasons, strict=True))


class Survey:
    """`durations` are by entry, and 0 for those that are left out, which `skipped` explains."""

    def __init__(self, job: Job, exact: bool) -> None:
        self._exact = exact
        self._handle: Handle | None
        self._handle, self.durations = read_durations(job.catalogue, exact)
        self._readable = self.durations > 0
        self.believes_lists = api.survey_get_stated_count(self._handle) > 0
        self.skipped = _reasons(self._handle, job.catalogue, np.flatnonzero(~self._readable))
        if job.has_texts:
            self._require_texts(job)

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_handle": None}

    def _require_texts(self, job: Job) -> None:
        missing = np.flatnonzero(self._readable & ~job.catalogue.has_field("text"))
        if len(missing) and not job.skips_faults:
            others = f", nor for {len(missing) - 1} more" if len(missing) > 1 else ""
            raise Error(
                f"{job.catalogue.name} has no transcript for utterance "
                f"{job.catalogue.key(int(missing[0]))}{others}; "
                'set on_error="skip", or text=False to do without transcripts'
            )
        self.durations[missing] = 0
        self.skipped |= dict.fromkeys(job.catalogue.keys(missing), "it has no transcript")

    def predict(self, job: Job, epoch: int) -> tuple[Integers, dict[str, str]]:
        """The frames that each variant of each entry will have, and the reasons where that is 0."""
        # A survey that is interrupted is spent, so it is only put back after success.
        handle, self._handle = self._handle, None
        if handle is None:
            handle, seconds = read_durations(job.catalogue, self._exact)
            if not np.array_equal(seconds > 0, self._readable):
                raise Error("the corpus has changed since the loader was made")

        line, wanted, skipped = job.line.build(), self.durations > 0, dict[str, str]()
        lengths = np.empty((len(job.prefixes), len(wanted)), np.int64)
        for variant, (prefix, own) in enumerate(zip(job.prefixes, lengths, strict=True)):
            _run(handle, None, api.survey_predict_variant, line, epoch, variant, own.ctypes)
            own *= wanted
            empty = np.flatnonzero(wanted & (own == 0))
            skipped |= {prefix + k: r for k, r in _reasons(handle, job.catalogue, empty).items()}
        self._handle = handle
        return lengths.T.ravel(), skipped
