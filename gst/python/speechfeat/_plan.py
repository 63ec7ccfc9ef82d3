"""Cuts an order of utterances into batches. Every rank makes the same cuts and takes its share."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ._arrays import Integers

NO_LIMIT = 2**62
NOTHING: Integers = np.empty(0, np.int64)

_CHUNK = 1 << 16  # lengths that are Python objects at one time


class Batches:
    """Lists of utterance numbers, in one array."""

    def __init__(self, numbers: Integers, sizes: Integers | Sequence[int]) -> None:
        self.numbers = numbers
        self.sizes: Integers = np.asarray(sizes, np.int64)
        self._starts: Integers = np.cumsum(self.sizes) - self.sizes

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> Integers:
        return self.numbers[self._starts[index] :][: self.sizes[index]]

    def take(self, indices: Integers) -> "Batches":
        sizes = self.sizes[indices]
        places = np.repeat(self._starts[indices] - (np.cumsum(sizes) - sizes), sizes)
        places += np.arange(len(places))
        return Batches(self.numbers[places], sizes)

    def split_at(self, count: int) -> tuple["Batches", "Batches"]:
        """The first `count` batches, and the others."""
        cut = int(self.sizes[:count].sum())
        return (
            Batches(self.numbers[:cut], self.sizes[:count]),
            Batches(self.numbers[cut:], self.sizes[count:]),
        )

    def middles(self) -> Integers:
        """One member of each batch."""
        return np.take(self.numbers, self._starts + self.sizes // 2)


@dataclass(frozen=True)
class Layout:
    """The settings that may change in the middle of an epoch."""

    max_frames: int
    max_size: int
    bucket: int  # batches in a pool, or 0
    world_size: int
    drop_last: bool
    steady: bool  # every epoch has the same number of steps


def pack(order: Integers, lengths: Integers, layout: Layout) -> Batches:
    """Fills batches in the given order, each as far as its padded size allows."""
    max_frames, max_size = layout.max_frames, layout.max_size
    sizes, size, longest = [], 0, 0
    for first in range(0, len(order), _CHUNK):
        for length in lengths[order[first : first + _CHUNK]].tolist():
            if length > longest:
                longest = length
            if size == max_size or (size + 1) * longest > max_frames:
                sizes.append(size)
                size, longest = 0, length
            size += 1
    return Batches(order, [*sizes, size] if size else sizes)


def pack_buckets(order: Integers, lengths: Integers, layout: Layout) -> Batches:
    """Takes about `bucket` batches' worth of a shuffled order at a time, and packs it by length."""
    if not len(order):
        return Batches(order, [])
    worth = np.maximum(lengths[order] / layout.max_frames, 1 / layout.max_size).sum()
    # Under drop_last, no pool may end in a batch that is not full.
    unit = layout.max_size if layout.drop_last and len(order) % layout.max_size == 0 else 1
    rows = order.reshape(-1, unit)
    # Equal pools, because a small one at the end would be padded badly.
    count = min(max(round(float(worth) / layout.bucket), 1), len(rows))

    numbers, sizes, done = np.empty_like(order), [], 0
    for pool in np.array_split(rows, count):
        members = pool.ravel()
        own = lengths[members]
        places = pack(np.argsort(own, kind="stable"), own, layout)
        # The place of any one member in the shuffle is a random place for its batch.
        places = places.take(np.argsort(places.middles()))
        numbers[done : done + len(members)] = members[places.numbers]
        sizes.append(places.sizes)
        done += len(members)
    return Batches(numbers, np.concatenate(sizes))


def cut(order: Integers, lengths: Integers, layout: Layout) -> Batches:
    """The batches of an order. Under drop_last they lack an end that does not fill one."""
    if layout.drop_last and layout.max_size * int(lengths.max()) <= layout.max_frames:
        order = order[: len(order) - len(order) % layout.max_size]
    if layout.bucket:
        return pack_buckets(order, lengths, layout)
    batches = pack(order, lengths, layout)
    if layout.drop_last and len(batches):
        last = batches[-1]
        has_room = (len(last) + 1) * int(lengths[last].max()) <= layout.max_frames
        if has_room and len(last) < layout.max_size:
            return batches.split_at(len(batches) - 1)[0]
    return batches


def split_up(batches: Batches, count: int) -> Batches:
    """Splits the fullest batches until there are `count`, or each has one utterance left."""
    missing = min(count, len(batches.numbers)) - len(batches)
    if missing <= 0:
        return batches
    sizes, parts = batches.sizes, np.ones(len(batches), np.int64)
    candidates = np.argsort(-sizes, kind="stable")[:missing].tolist()
    fullest = [(-float(sizes[index]), index) for index in candidates]
    for _ in range(missing):
        index = fullest[0][1]
        parts[index] += 1
        heapq.heapreplace(fullest, (-float(sizes[index] / parts[index]), index))

    part_numbers = np.arange(parts.sum()) - np.repeat(np.cumsum(parts) - parts, parts)
    gets_one_more = part_numbers < np.repeat(sizes % parts, parts)
    return Batches(batches.numbers, np.repeat(sizes // parts, parts) + gets_one_more)
