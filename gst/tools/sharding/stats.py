"""Merging the CMVN statistics of shards. Each file has Kaldi's binary double matrices."""

import hashlib
import heapq
import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from line import Failure

HEADER = struct.Struct("<6sibi")
TOKEN = b"\0BDM \4"
# This file lies beside statistics, and tells which front end made them.
FRONT_END = ".frontend"


def read_matrix(file: BinaryIO) -> bytes:
    header = file.read(HEADER.size)
    if len(header) == HEADER.size and header.startswith(TOKEN):
        _, rows, _, columns = HEADER.unpack(header)
        values = file.read(8 * rows * columns)
        if len(values) == 8 * rows * columns:
            return header + values
    raise Failure(f"'{file.name}' is damaged")


def entries(path: Path) -> Iterator[tuple[bytes, bytes]]:
    """Holds no file open between entries, because there may be more shards than descriptors."""
    offset, size = 0, path.stat().st_size
    while offset < size:
        with path.open("rb") as file:
            file.seek(offset)
            key = file.read(1025).partition(b" ")[0]
            file.seek(offset + len(key) + 1)
            matrix = read_matrix(file)
            offset = file.tell()
        yield key, matrix


def join_stats(paths: list[Path], output: BinaryIO) -> None:
    """For speakers or utterances. None is in two shards, and each file is in key order."""
    for key, matrix in heapq.merge(*map(entries, paths)):
        output.write(key + b" " + matrix)


def sum_stats(paths: list[Path], output: BinaryIO) -> None:
    """For mode=global. A shard without frames has an empty file."""
    matrices = []
    for path in paths:
        with path.open("rb") as file:
            matrices += [read_matrix(file)] if file.peek(1) else []
    headers = {matrix[: HEADER.size] for matrix in matrices}
    if len(headers) != 1:
        raise Failure("the statistics of the shards differ in their number of columns")
    terms = [memoryview(matrix[HEADER.size :]).cast("d") for matrix in matrices]
    sums = [math.fsum(column) for column in zip(*terms, strict=True)]
    output.write(headers.pop() + struct.pack(f"<{len(sums)}d", *sums))


def front_end_heading(stats: Path) -> bytes:
    """The digest ties the description of a front end to these very statistics."""
    digest = hashlib.sha256()
    with stats.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return f"speechfeat-frontend\t1\t{digest.hexdigest()}\n".encode()


def shared_front_end(paths: list[Path]) -> bytes | None:
    """The lines after the heading. An empty shard may have none, or those of an earlier run."""
    descriptions = set()
    for path in paths:
        beside = Path(f"{path}{FRONT_END}")
        if beside.exists():
            text, heading = beside.read_bytes(), front_end_heading(path)
            if text.startswith(heading):
                descriptions.add(text[len(heading) :])
    if len(descriptions) > 1:
        raise Failure("the statistics of the shards were made by different front ends")
    return descriptions.pop() if descriptions else None
