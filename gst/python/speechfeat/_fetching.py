"""Computes some batches of a plan."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing

import numpy as np

from ._arrays import Integers
from ._batch import Batch
from ._batcher import Batcher, Job
from ._native import Error
from ._planner import Plan


def _start(job: Job, plan: Plan, indices: Integers) -> tuple[Batcher, Iterator[int]]:
    """A run that gives these batches of the plan, and the indices of all that it gives."""
    if not job.needs_whole_list:
        own = plan.batches.take(indices)
        return Batcher(job, plan.epoch, own.numbers, own.sizes, plan.skipped), iter(indices)

    # The statistics must not depend on the rank or the position, so then all is computed.
    sizes = -plan.batches.sizes
    sizes[indices] = plan.batches.sizes[indices]
    sizes = np.concatenate([[-len(plan.taken)], sizes, [-len(plan.dropped)]])
    numbers = np.concatenate([plan.taken, plan.batches.numbers, plan.dropped])
    first = -1 if len(plan.taken) else 0
    batcher = Batcher(job, plan.epoch, numbers, sizes[sizes != 0], plan.skipped)
    return batcher, iter(range(first, len(plan.batches)))


def fetch(job: Job, plan: Plan, indices: Integers) -> Generator[Batch | None, None, None]:
    """These batches, in rising order, with None for one whose utterances all fail."""
    indices = np.minimum(indices, len(plan.batches) - 1)
    with ExitStack() as runs:
        batcher, previous = None, None
        for position, index in enumerate(indices):
            # A loop that a forked child goes on with needs threads of that child's own.
            if batcher is None or batcher.is_forked() or index == previous:
                batcher, given = _start(job, plan, indices[position:])
                runs.callback(batcher.close)
            while next(given) != index:
                batcher.next()
            native, previous = batcher.next(), index
            yield job.label(native, plan.batches[index]) if all(native.shape) else None


def stand_in(job: Job, plan: Plan, index: int) -> Batch:
    """Another batch for one that could not be read, because a step is expected."""
    count = len(plan.batches)
    for distance in range(1, count):
        with closing(fetch(job, plan, np.array([(index - distance) % count]))) as batches:
            if batch := next(batches):
                return batch
    raise Error("no utterance of the corpus can be read; loader.skipped has the reasons")
