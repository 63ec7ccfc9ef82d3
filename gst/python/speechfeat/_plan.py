"""Cuts an epoch into batches. Every rank computes the same plan and takes its share."""

import hashlib
import heapq
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ._arrays import Integers


@dataclass(frozen=True)
class Plan:
    epoch: int
    batches: list[Integers]  # utterance numbers; batch i is for rank i % world_size
    distinct: int  # the batches from this one on are repeats
    skipped: dict[str, str]
    digest: str


def pack(order: Integers, lengths: Integers, max_frames: int, max_size: int) -> list[Integers]:
    """Fills batches in the given order, each as far as its padded size allows."""
    cuts, size, longest = [0], 0, 0
    for position, length in enumerate(lengths[order].tolist()):
        longest = max(longest, length)
        if size == max_size or (size + 1) * longest > max_frames:
            cuts.append(position)
            size, longest = 0, length
        size += 1
    return [order[start:end] for start, end in pairwise([*cuts, len(order)])]


def pack_buckets(
    order: Integers, lengths: Integers, max_frames: int, max_size: int, pool: int
) -> list[Integers]:
    """Takes about `pool` batches' worth of a shuffled order at a time, and packs it by length."""
    shares = np.maximum(lengths[order] / max_frames, 1 / max_size)
    # Equal pools, because a small one at the end would be padded badly.
    count = max(round(float(shares.sum()) / pool), 1)
    batches = []
    for members in np.array_split(order, min(count, len(order))):
        own = lengths[members]
        places = pack(np.argsort(own, kind="stable"), own, max_frames, max_size)
        # The place of any one member in the shuffle is a random place for its batch.
        places.sort(key=lambda batch: int(batch[len(batch) // 2]))
        batches += [members[batch] for batch in places]
    return batches


def even_out(batches: list[Integers], world_size: int) -> tuple[list[Integers], int]:
    """Makes the count a multiple of `world_size`, and returns how many batches are distinct.

    The fullest batches are split. Only when each has one utterance left is the last one repeated.
    """
    missing = -len(batches) % world_size
    parts = [1] * len(batches)
    fullest = [(-float(len(batch)), number) for number, batch in enumerate(batches)]
    heapq.heapify(fullest)
    while missing and fullest[0][0] < -1:
        number = fullest[0][1]
        parts[number] += 1
        heapq.heapreplace(fullest, (-len(batches[number]) / parts[number], number))
        missing -= 1
    split = [
        part
        for batch, count in zip(batches, parts, strict=True)
        for part in (np.array_split(batch, count) if count > 1 else [batch])
    ]
    return split + split[-1:] * missing, len(split)


def digest(keys: list[str], batches: list[Integers], world_size: int) -> str:
    """Changes with anything that would give a position another meaning."""
    sizes = np.array([world_size, *map(len, batches)], np.int64)
    names = "\n".join(keys).encode(errors="surrogateescape")
    data = names + sizes.tobytes() + np.concatenate(batches).tobytes()
    return hashlib.blake2b(data, digest_size=8).hexdigest()
