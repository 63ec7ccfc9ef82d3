"""Timing on a noisy machine: warm up, alternate with the peer, and report the median ratio."""

import importlib.util
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from corpus import make_corpus

Job = Callable[[], float]  # runs once, and returns the seconds that it took


def is_found(module: str) -> bool:
    package = module.rpartition(".")[0]
    return (not package or is_found(package)) and bool(importlib.util.find_spec(module))


def installed(*modules: str) -> bool:
    """Whether peers are installed. It says so if they are not."""
    missing = [module for module in modules if not is_found(module)]
    if missing:
        print(f"left out, because these are not installed: {' '.join(missing)}")
    return not missing


@dataclass
class Result:
    name: str
    peer: str  # the other program; empty where we are compared with ourselves or the machine
    ratio: float  # the median of its time over ours


@dataclass
class Bench:
    build: Path
    work: Path  # a scratch directory on the disk under test
    hours: float
    rounds: int
    results: list[Result] = field(default_factory=list)
    seconds: float = 0  # of audio in the corpus

    def __post_init__(self) -> None:
        self.corpus = self.work / "corpus"
        self.seconds = make_corpus(self.corpus, self.hours)
        self.env = os.environ | {
            "GST_PLUGIN_PATH": str(self.build / "gst"),
            "GST_REGISTRY": str(self.work / "registry.bin"),
            "CUDA_VISIBLE_DEVICES": "",
            "SPEECHFEAT_CACHE": str(self.work / "cache"),
        }

    def fresh_folder(self) -> Path:
        """An empty directory, on a disk that has nothing left to write."""
        out = self.work / "out"
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        os.sync()
        return out

    def shell(self, line: str, cores: int = 1) -> Job:
        """A whole command line on that many cores. It runs in a fresh folder."""
        allowed = set(sorted(os.sched_getaffinity(0))[-cores:])

        def job() -> float:
            out = self.fresh_folder()
            start = time.perf_counter()
            result = subprocess.run(
                ["bash", "-o", "pipefail", "-ec", line],
                cwd=out,
                env=self.env,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                preexec_fn=lambda: os.sched_setaffinity(0, allowed),
                check=False,
            )
            if result.returncode:
                raise SystemExit(f"{line}\n{result.stderr.decode(errors='replace')[-2000:]}")
            return time.perf_counter() - start

        return job

    def launch(self, line: str, cores: int = 1) -> Job:
        return self.shell(f"exec gst-launch-1.0 -q {line}", cores)

    def earlier(self, line: str) -> Job | None:
        """The same with the build that SPEECHFEAT_BENCH_EARLIER names, if it names one."""
        build = os.environ.get("SPEECHFEAT_BENCH_EARLIER")
        settings = f"GST_PLUGIN_PATH={build}/gst GST_REGISTRY={self.work}/earlier.bin"
        return self.shell(f"{settings} exec gst-launch-1.0 -q {line}") if build else None

    def compare(
        self, name: str, ours: Job, peer: Job, target: str, audio: float = 0, chart: str = ""
    ) -> None:
        """`audio` is the seconds in one job, if not the corpus. `chart` names the peer there."""
        ours(), peer()
        pairs = [(ours(), peer()) for _ in range(self.rounds)]
        ratios = [theirs / mine for mine, theirs in pairs]
        mine, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
        result = Result(name, chart, statistics.median(ratios))
        self.results.append(result)
        audio = audio or self.seconds
        self.report(
            name,
            f"{result.ratio:.2f} times {chart or 'the peer'} "
            f"({min(ratios):.2f} to {max(ratios):.2f}); "
            f"{audio / mine:,.0f} against {audio / theirs:,.0f} times real time",
            target,
        )

    def report(self, name: str, figure: str, target: str) -> None:
        print(f"{name}: {figure}" + (f" [target: {target}]" if target else ""), flush=True)

    def has(self, *programs: str) -> bool:
        """Whether peers are installed. It says so if they are not."""
        missing = [program for program in programs if not shutil.which(program)]
        if missing:
            print(f"left out, because these are not on PATH: {' '.join(missing)}")
        return not missing
