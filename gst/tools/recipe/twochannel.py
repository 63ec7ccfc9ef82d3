"""Statistics for each side of a telephone call, mostly of the frames where it is the louder."""

from array import array
from itertools import groupby
from operator import mul
from pathlib import Path

import console
from archives import Matrix, read_features
from arguments import require
from console import Failure, shown
from tables import Table, read_table

QUIETER_WEIGHT = 0.01


def weighted_statistics(features: Matrix, weights: list[float]) -> Matrix:
    dim, sums, squares = features.columns, [], []
    for column in range(dim):
        values = features.values[column::dim]
        weighted = list(map(mul, values, weights))
        sums.append(sum(weighted))
        squares.append(sum(map(mul, weighted, values)))
    return Matrix(dim + 1, array("d", [*sums, sum(weights), *squares, 0]))


def weigh(call: bytes, sides: list[Matrix]) -> list[list[float]]:
    """A weight for each frame of each side. The first column, the energy or C0, is the loudness."""
    levels = [side.values[:: side.columns] for side in sides]
    if len(sides) != 2 or len(levels[0]) != len(levels[1]):
        console.warn(f"call {shown(call)} lacks two sides of one length, so all its frames count")
        return [[1.0] * len(side) for side in levels]
    first_is_louder = [first > second for first, second in zip(*levels, strict=True)]
    return [
        [1 if is_louder else QUIETER_WEIGHT for is_louder in first_is_louder],
        [QUIETER_WEIGHT if is_louder else 1 for is_louder in first_is_louder],
    ]


def read_calls(path: Path) -> Table:
    require(path)
    calls = {}
    for key, rest in read_table(path).items():
        if len(fields := rest.split()) != 2:
            raise Failure(f"{path}: {shown(key)} must be followed by its call and its side")
        calls[key] = fields[0]
    return calls


def measure(data: Path, work: Path, log: Path) -> dict[bytes, Matrix]:
    calls, feats = read_calls(data / "reco2file_and_channel"), read_table(data / "feats.scp")
    keys = sorted((key for key in calls if key in feats), key=calls.__getitem__)
    if not keys:
        raise Failure(
            "--two-channel needs features of whole recordings, but feats.scp has no key of "
            "reco2file_and_channel"
        )
    statistics = {}
    matrices = read_features({key: feats[key] for key in keys}, work, log)
    for call, entries in groupby(matrices, key=lambda entry: calls[entry[0]]):
        sides = dict(entries)
        for key, weights in zip(sides, weigh(call, list(sides.values())), strict=True):
            statistics[key] = weighted_statistics(sides[key], weights)
    return statistics
