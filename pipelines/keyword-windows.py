#!/usr/bin/env python3
"""Cuts live features into overlapping windows of one size, as a keyword spotter takes them.

It prints each window's start, end, shape and mean, until Ctrl-C. Call your model in its place.
"""

import argparse
import itertools
import signal
import sys
from collections.abc import Iterable, Iterator

import numpy as np
import speechfeat
from numpy.typing import NDArray


def windows(
    blocks: Iterable[speechfeat.Block], seconds: float, step: float
) -> Iterator[tuple[float, float, NDArray[np.float32]]]:
    """Of one utterance: each window's start and end in the stream, and its [frames, dim]."""
    rows: NDArray[np.float32] | None = None
    times = np.empty(0)
    first = 0  # the row at which the next window begins
    for block in blocks:
        shift = 1 / block.frame_rate
        size, hop = max(round(seconds / shift), 1), max(round(step / shift), 1)
        rows = block.features if rows is None else np.concatenate([rows, block.features])
        # A time for each row keeps them right where the stream has lost some audio.
        times = np.concatenate([times, block.time + shift * np.arange(len(block.features))])
        while first + size <= len(rows):
            yield times[first], times[first + size - 1] + shift, rows[first : first + size]
            first += hop
        done = min(first, len(rows))
        rows, times, first = rows[done:], times[done:], first - done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default="pulsesrc", help="elements that give the audio")
    parser.add_argument("--features", default="fbank num-mel-bins=40", help="and the features")
    parser.add_argument("--seconds", type=float, default=1, help="length of a window")
    parser.add_argument("--step", type=float, default=0.25, help="seconds from one to the next")
    arguments = parser.parse_args()
    if not (0 < arguments.seconds <= 3600 and 0 < arguments.step <= 3600):
        parser.error("--seconds and --step must be above 0, and at most 3600")

    # The queue bridges a model that falls behind by up to a minute.
    queue = "queue max-size-time=60000000000 max-size-buffers=0"
    with speechfeat.Reader(f"{arguments.source} ! {arguments.features} ! {queue}") as reader:
        signal.signal(signal.SIGINT, lambda *_: reader.finish())
        for _, blocks in itertools.groupby(reader, lambda block: block.key):
            for start, end, window in windows(blocks, arguments.seconds, arguments.step):
                shape = "x".join(map(str, window.shape))
                print(f"{start:.2f} {end:.2f} {shape} {window.mean():.4f}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except speechfeat.Error as error:
        sys.exit(f"keyword-windows: {error}")
