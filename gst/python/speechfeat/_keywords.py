"""Checks a loader's keywords, and turns them into what it works with."""

import math
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from ._batcher import Batcher, Job
from ._catalogue import Catalogue, Options
from ._corpus import Corpus, open_source
from ._line import StrPath, whole_number
from ._native import Error, Handle, Media, api
from ._plan import NO_LIMIT
from ._planner import BatchSampler, Order
from ._survey import Survey

_DEFAULT_FRAMES = 20000
_DEFAULT_SECONDS = 200  # of audio

# Keywords that people try, and options of the source that the loader's plan takes the place of.
_NOT_PASSED_ON = {
    "batch_size": "use max_frames or max_utterances",
    "epoch": "use set_epoch()",
    "keys": "give it a list with only those utterances",
    "num_workers": "use threads",
    "preset": 'put it in the line, as in "fbank preset=icefall"',
    "shard": "use rank and world_size",
    "shuffle": 'use order="shuffle"',
    "write_order": "batch.keys and batch.lengths show the order",
}


def check_source_options(options: Mapping[str, object]) -> None:
    if taken := _NOT_PASSED_ON.keys() & options.keys():
        raise TypeError(f"a Loader has no {min(taken)}; {_NOT_PASSED_ON[min(taken)]}")


def check_choice(name: str, value: object, *choices: str) -> None:
    if value not in choices:
        raise ValueError(
            f"{name} must be {', '.join(choices[:-1])} or {choices[-1]}, not {value!r}"
        )


def limit(name: str, value: int | None) -> int | None:
    return None if value is None else min(whole_number(name, value, 1), NO_LIMIT)


def check_order(line: Handle, order: Order, has_sampler: bool) -> None:
    dependence = api.line_get_dependence(line)
    if dependence and (order != "list" or has_sampler):
        chosen = "a batch_sampler" if has_sampler else f'order="{order}"'
        raise Error(
            f"{dependence.decode()} depends on other utterances, so it cannot follow "
            f'{chosen}; use order="list", or {api.line_get_remedy(line).decode()}'
        )


def check_sampler(sampler: BatchSampler, line: Handle, others: Mapping[str, object]) -> None:
    if isinstance(sampler, Iterator):
        raise TypeError("batch_sampler is an iterator, which lasts one epoch; give it as a list")
    if given := [name for name, is_given in others.items() if is_given]:
        raise ValueError(f"a batch_sampler makes the batches, so it excludes {given[0]}")
    if api.line_get_variants(line) > 1:
        raise ValueError("a batch_sampler names utterances of the corpus, so it excludes expand")


def check_rank(rank: int | None, world_size: int | None) -> tuple[int, int] | None:
    if rank is None and world_size is None:
        return None
    size = 1 if world_size is None else whole_number("world_size", world_size, 1)
    return 0 if rank is None else whole_number("rank", rank, 0, size - 1), size


def open_catalogue(
    location: StrPath | Corpus,
    line: Handle,
    text: StrPath | Literal[False] | None,
    options: Options,
) -> Catalogue:
    takes = api.line_get_input(line)
    if not isinstance(location, Corpus):
        lacks_features = Path(location).is_dir() and not Path(location, "feats.scp").exists()
        features = takes == Media.FEATURES or not (takes or lacks_features)
        return open_source(location, text, None, features, options)[0]
    catalogue = location._catalogue
    if takes and takes != catalogue.media:
        raise Error(
            f"the line takes {Media(takes).name.lower()}, but the corpus holds "
            f"{catalogue.media.name.lower()}"
        )
    return catalogue.read_with({**options, "text": text or None})


def _measure_rate(job: Job, survey: Survey) -> float:
    """The frames or samples a second that the line gives for the first utterance that it takes."""
    job, skipped = replace(job, device=-1, max_length=NO_LIMIT), dict[str, str]()
    for entry in np.flatnonzero(survey.durations):
        numbers = np.array([entry * len(job.prefixes)])
        with closing(Batcher(job, 0, numbers, [1], skipped)) as run:
            if (batch := run.next()).data:
                return batch.frame_rate
    example = "utterance {}: {}".format(*next(iter((survey.skipped | skipped).items())))
    raise Error(f"every utterance is left out, such as {example}")


def find_max_frames(
    job: Job, survey: Survey, max_frames: int | None, max_seconds: float | None, needs_limit: bool
) -> int:
    """The stricter of the two limits, in frames. `needs_limit` asks for a default without any."""
    if max_frames is None and max_seconds is None and needs_limit:
        if not job.gives_audio:
            return _DEFAULT_FRAMES
        max_seconds = _DEFAULT_SECONDS
    if max_seconds is None:
        return max_frames or NO_LIMIT
    if not 0 < max_seconds < math.inf:
        raise ValueError(f"max_seconds must be above 0, not {max_seconds}")
    rate = api.line_get_frame_rate(job.line.build()) or _measure_rate(job, survey)
    return max(min(max_frames or NO_LIMIT, math.floor(round(max_seconds * rate, 6))), 1)
