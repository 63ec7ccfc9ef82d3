"""Plans an epoch: which utterances it has, in which order, and in which batches.

An utterance's number is its entry in the catalogue times the line's variants, plus its variant.
"""

import hashlib
import math
import operator
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Literal, SupportsIndex

import numpy as np

from . import _plan
from ._arrays import Integers
from ._batcher import Batcher, Job
from ._mixture import Mixture
from ._native import Error
from ._plan import NO_LIMIT, NOTHING, Batches, Layout
from ._position import History
from ._survey import Survey
from ._warnings import warn_of_data

Order = Literal["list", "shortest", "longest", "shuffle"]
BatchSampler = Iterable[Iterable[SupportsIndex]]


@dataclass(frozen=True)
class Plan:
    epoch: int
    history: History  # the layouts before its own
    layout: Layout
    batches: Batches  # batch i is for rank i % world_size
    count: int  # of batches with the repeats of the last one, which even out the ranks
    first_step: int  # that of batch 0, after the steps of the history
    taken: Integers  # in those steps
    dropped: Integers  # by drop_last
    skipped: dict[str, str]
    digests: list[str] = field(default_factory=list)  # it has one, once that is asked for

    @property
    def steps(self) -> int:
        return self.first_step + self.count // self.layout.world_size


@dataclass(frozen=True)
class _Epoch:
    order: Integers  # the utterances that have frames
    lengths: Integers  # by number
    skipped: dict[str, str]


def list_batches(sampler: BatchSampler, count: int) -> Batches:
    """Asks a user's sampler for an epoch of a corpus with `count` utterances."""
    try:
        lists = [np.array([operator.index(i) for i in batch], np.int64) for batch in sampler]
    except (TypeError, OverflowError) as error:
        raise TypeError(f"batch_sampler must give lists of indices: {error}") from error
    if not lists or not all(map(len, lists)):
        raise ValueError("batch_sampler must give at least one batch, and no empty one")
    numbers = np.concatenate(lists)
    if len(wrong := numbers[(numbers < 0) | (numbers >= count)]):
        raise IndexError(f"batch_sampler gives {wrong[0]}, but the corpus has {count} utterances")
    return Batches(numbers, [len(batch) for batch in lists])


class Planner:
    """What it plans follows from the corpus, the settings and the epoch alone."""

    def __init__(
        self, job: Job, survey: Survey, mixture: Mixture | None, order: Order, seed: int
    ) -> None:
        self.job, self.survey = replace(job, believes_lists=survey.believes_lists), survey
        self._mixture, self._order, self._seed = mixture, order, seed
        self._steady_counts: dict[Layout, int] = {}

    def with_exact_survey(self) -> "Planner":
        return Planner(self.job, Survey(self.job, True), self._mixture, self._order, self._seed)

    def _lengths(self, epoch: int) -> tuple[Integers, dict[str, str]]:
        if self.job.is_predictable:
            return self.survey.predict(self.job, epoch)
        # What select-voiced or another project's element does to a length is only known by running.
        skipped: dict[str, str] = {}
        durations = np.repeat(self.survey.durations, len(self.job.prefixes))
        lengths = np.zeros(len(durations), np.int64)
        if len(numbers := np.flatnonzero(durations)):
            job = replace(self.job, device=-1)
            with closing(Batcher(job, epoch, numbers, [-len(numbers)], skipped)) as run:
                lengths[numbers] = run.next().lengths
        return lengths, skipped

    def _shuffle(self, epoch: int) -> Integers:
        """Each variant has a shuffle of its own, so that those of one recording lie apart."""
        catalogue, variants = self.job.catalogue, len(self.job.prefixes)
        if variants == 1:
            return catalogue.shuffle(self._seed, epoch)
        first = epoch * variants
        orders = [catalogue.shuffle(self._seed, (first + v) % 2**63) for v in range(variants)]
        # The variants take turns, or an epoch would have one after the other.
        turns = (np.stack(orders, 1) * variants + np.arange(variants)).ravel()
        return turns.astype(np.int64, copy=False)

    def _arrange(self, epoch: int) -> _Epoch:
        lengths, skipped = self._lengths(epoch)
        variants = len(self.job.prefixes)
        if self._order == "shuffle":
            order = self._shuffle(epoch)
        elif self._order == "list":
            order = np.arange(len(lengths), dtype=np.int64)
        else:
            sign = 1 if self._order == "shortest" else -1
            order = np.lexsort((sign * np.repeat(self.survey.durations, variants), sign * lengths))

        for number in np.flatnonzero(lengths > self.job.max_length).tolist():
            skipped[self.job.key(number)] = f"its {lengths[number]} frames exceed max_length"
            lengths[number] = 0
        wanted = lengths > 0
        if self._mixture:
            wanted &= np.repeat(
                self._mixture.choose(self.job.catalogue, self._seed, epoch), variants
            )
        order = order[wanted[order]]
        if self._mixture and self._order == "shuffle":
            order = self._mixture.interleave(order, variants)
        return _Epoch(order, lengths, self.survey.skipped | skipped)

    def _leave_out_overlong(self, arranged: _Epoch, layout: Layout) -> dict[str, str]:
        """Notes those that no batch can hold, warns of all that are left out, and returns those."""
        skipped = dict(arranged.skipped)
        lengths, order = arranged.lengths, arranged.order
        overlong = np.sort(order[(lengths > layout.max_frames)[order]])
        for number in overlong.tolist():
            key, reason = self.job.key(number), f"its {lengths[number]} frames exceed max_frames"
            if not self.job.skips_faults:
                remedy = 'raise that, or set max_duration or on_error="skip"'
                if self.survey.believes_lists:
                    remedy += ', or durations="exact" if its list states a wrong one'
                raise Error(f"utterance {key}: {reason}; {remedy}")
            skipped[key] = reason
        if skipped:
            example = "utterance {}: {}".format(*next(iter(skipped.items())))
            if len(overlong) == len(order):
                raise Error(f"every utterance is left out, such as {example}")
            message = f"{len(skipped)} left out (see loader.skipped), such as {example}"
            warn_of_data([message])
        return skipped

    def _cut(self, order: Integers, lengths: Integers, layout: Layout) -> Batches:
        if (overlong := lengths > layout.max_frames).any():
            order = order[~overlong[order]]
        return _plan.cut(order, lengths, layout)

    def _margin(self, first: _Epoch, count: int, layout: Layout) -> int:
        """By how many batches another epoch may differ from the first, which has `count`."""
        counts_utterances = 2 * int(first.lengths.max()) * layout.max_size <= layout.max_frames
        if counts_utterances and self.job.max_length == NO_LIMIT:
            return 0
        is_fixed = counts_utterances or (self._order != "shuffle" and not self._mixture)
        if is_fixed and np.array_equal(self._lengths(0)[0], self._lengths(1)[0]):
            return 0
        # The count is a sum of many random shares, so it varies by a part of its root.
        return math.ceil(math.sqrt(count))

    def _steady_count(self, layout: Layout, known: tuple[_Epoch, int] | None) -> int:
        """A number of batches that suits every epoch. `known` is epoch 0 and its own number."""
        if layout not in self._steady_counts:
            first = known[0] if known else self._arrange(0)
            count = known[1] if known else len(self._cut(first.order, first.lengths, layout))
            margin = 0 if layout.drop_last else self._margin(first, count, layout)
            self._steady_counts[layout] = min(count + margin, len(first.order))
        return self._steady_counts[layout]

    def _share_out(
        self, epoch: int, arranged: _Epoch, order: Integers, layout: Layout, is_whole: bool
    ) -> tuple[Batches, int]:
        """The batches of the order, and their count with repeats."""
        batches = self._cut(order, arranged.lengths, layout)
        count = len(batches)
        if layout.steady and is_whole:
            count = self._steady_count(layout, (arranged, count) if epoch == 0 else None)
            rounded = count + -count % layout.world_size
            if len(batches) > rounded and self._order == "shuffle" and not layout.drop_last:
                batches = self._cut(order, arranged.lengths, replace(layout, bucket=NO_LIMIT))
            if not layout.drop_last:
                count = max(count, len(batches))
        return _even_out(batches, count, layout)

    def plan(self, epoch: int, history: History, layout: Layout, sampled: Batches | None) -> Plan:
        """The rest of an epoch after its history. `sampled` are a batch_sampler's batches."""
        arranged = self._arrange(epoch)
        skipped = self._leave_out_overlong(arranged, layout)
        if sampled is not None:
            sampled = self._check_sampled(sampled, arranged.lengths, layout)
        order, taken, first_step = arranged.order, NOTHING, 0

        for stage, (own, end) in enumerate([*history, (layout, None)]):
            if sampled is None:
                batches, count = self._share_out(epoch, arranged, order, own, stage == 0)
            else:
                batches, count = _even_out(sampled, len(sampled), own)
            if end is None:
                break
            done, rest = batches.split_at((end - first_step) * own.world_size)
            if sampled is not None and own.drop_last:
                rest = sampled.split_at(len(done))[1]  # another world_size may use its end
            order, taken = _without(order, done.numbers), np.concatenate([taken, done.numbers])
            sampled, first_step = None if sampled is None else rest, end

        dropped = NOTHING
        if layout.drop_last:
            offered = order if sampled is None else sampled.numbers
            dropped = _without(offered, batches.numbers)
            dropped = dropped[arranged.lengths[dropped] <= layout.max_frames]
        if not count and not history:
            raise Error("drop_last leaves nothing: the corpus does not fill a batch on every rank")
        return Plan(epoch, history, layout, batches, count, first_step, taken, dropped, skipped)

    def _check_sampled(self, sampled: Batches, lengths: Integers, layout: Layout) -> Batches:
        """Takes out what is skipped, and refuses a batch that is too large."""
        own = lengths[sampled.numbers]
        kept = (own > 0) & (own <= layout.max_frames)
        starts = np.cumsum(sampled.sizes) - sampled.sizes
        sizes = np.add.reduceat(kept.astype(np.int64), starts)
        frames = sizes * np.maximum.reduceat(own * kept, starts)
        if len(large := np.flatnonzero(frames > layout.max_frames)):
            raise Error(
                f"batch {large[0]} of batch_sampler has {frames[large[0]]} frames with its "
                f"padding, but max_frames is {layout.max_frames}"
            )
        if not sizes.any():
            raise Error("every utterance that batch_sampler gives is left out")
        return Batches(sampled.numbers[kept], sizes[sizes > 0])

    def digest(self, plan: Plan) -> str:
        """Changes with anything that would give a position another meaning.

        Stored positions depend on this formula, which counts only in readable utterances.
        """
        if not plan.digests:
            batches, repeats = plan.batches, plan.count - len(plan.batches)
            readable = self.survey.durations > 0
            places = np.cumsum(np.repeat(readable, len(self.job.prefixes)), dtype=np.int64) - 1
            digest = hashlib.blake2b(digest_size=8)
            for part in self.job.catalogue.joined_keys(np.flatnonzero(readable)):
                digest.update(part)
            digest.update(np.int64(plan.layout.world_size).tobytes() + batches.sizes.tobytes())
            digest.update(batches.sizes[-1:].tobytes() * repeats)
            digest.update(places[batches.numbers].tobytes())
            if repeats:
                digest.update(places[batches[-1]].tobytes() * repeats)
            plan.digests.append(digest.hexdigest())
        return plan.digests[0]


def _without(numbers: Integers, others: Integers) -> Integers:
    is_other = np.zeros(int(max(numbers.max(initial=0), others.max(initial=0))) + 1, bool)
    is_other[others] = True
    return numbers[~is_other[numbers]]


def _even_out(batches: Batches, count: int, layout: Layout) -> tuple[Batches, int]:
    """About `count` batches, as many for every rank; and that number, which includes repeats."""
    if layout.drop_last:
        count -= count % layout.world_size
        batches = batches.split_at(count)[0]
    else:
        count += -count % layout.world_size
    return _plan.split_up(batches, count), count if len(batches) else 0
