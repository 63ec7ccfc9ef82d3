"""Timing Python calls within the benchmark's own process."""

import importlib
import importlib.util
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from harness import Bench, Job

ROOT = Path(__file__).resolve().parents[2]


def use_the_build(bench: Bench) -> None:
    """Before the package is imported."""
    sys.path.insert(0, str(ROOT / "gst" / "python"))
    os.environ["SPEECHFEAT_BUILD"] = str(bench.build)
    os.environ["GST_REGISTRY"] = bench.env["GST_REGISTRY"]
    os.environ["SPEECHFEAT_CACHE"] = bench.env["SPEECHFEAT_CACHE"] = str(bench.work / "cache")


def scaled(bench: Bench, number: int) -> int:
    return max(round(number * min(bench.hours, 1)), 1)


@contextmanager
def on_cores(cores: int) -> Iterator[None]:
    """Confines this process, with the threads that it has and the workers that it starts."""

    def confine(allowed: set[int]) -> None:
        for thread in Path("/proc/self/task").iterdir():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), allowed)
        if importlib.util.find_spec("torch"):
            importlib.import_module("torch").set_num_threads(len(allowed))

    before = os.sched_getaffinity(0)
    confine(set(sorted(before)[-cores:]))
    try:
        yield
    finally:
        confine(before)


def timed(work: Callable[[], object]) -> Job:
    def job() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return job


def on_each(extract: Callable[[Any], object], clips: list[Any]) -> Job:
    def work() -> None:
        for clip in clips:
            extract(clip)

    return timed(work)


def against_fastest(
    bench: Bench, name: str, ours: Job, peers: dict[str, Job], target: str, audio: float
) -> None:
    seconds = {peer: min(job(), job()) for peer, job in peers.items()}
    for peer, taken in seconds.items():
        bench.report(f"{name}, {peer} alone", f"{audio / taken:,.0f} times real time", "")
    if peers:
        fastest = min(seconds, key=seconds.__getitem__)
        bench.compare(name, ours, peers[fastest], target, audio, chart=fastest)
