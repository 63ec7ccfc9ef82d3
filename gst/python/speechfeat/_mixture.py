"""Corpora that are mixed by weight: which of their utterances an epoch has."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._arrays import Integers
from ._catalogue import Catalogue


def apportion(weights: Sequence[float], total: int) -> list[int]:
    """Whole numbers in the ratio of the weights that add up to `total`."""
    shares = np.array(weights, np.float64) / sum(weights) * total
    counts = np.floor(shares).astype(np.int64)
    counts[np.argsort(counts - shares, kind="stable")[: total - counts.sum()]] += 1
    return [int(count) for count in counts]


@dataclass(frozen=True)
class Window:
    """A copy of a corpus in the mixed catalogue, of which an epoch takes only `count` entries."""

    first: int
    size: int
    count: int


@dataclass(frozen=True)
class Mixture:
    """An epoch has every entry of the catalogue that lies in no window."""

    ends: tuple[int, ...]  # of each corpus's entries
    windows: tuple[Window, ...]

    def choose(self, catalogue: Catalogue, seed: int, epoch: int) -> NDArray[np.bool_]:
        """Whether the epoch has each entry. Epochs take turns in one shuffle, so that no entry
        comes again before all the others of its corpus have come."""
        chosen = np.ones(len(catalogue), bool)
        shuffled = catalogue.shuffle(seed, 2**63 - 1)
        for window in self.windows:
            own = shuffled[(shuffled >= window.first) & (shuffled < window.first + window.size)]
            turn = np.roll(own, -(epoch * window.count % window.size))
            chosen[turn[window.count :]] = False
        return chosen

    def interleave(self, order: Integers, variants: int) -> Integers:
        """Spreads each corpus evenly over a shuffled order, in which shards may lie together."""
        corpora = np.searchsorted(self.ends, order // variants, side="right")
        places = np.empty(len(order))
        for corpus in range(len(self.ends)):
            own = np.flatnonzero(corpora == corpus)
            places[own] = (np.arange(len(own)) + 0.5) / max(len(own), 1)
        return order[np.argsort(places, kind="stable")]
