"""Running shards, here or as a Slurm job array. Both return once every task has ended."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from line import Failure
from plan import Plan

TASK = [sys.executable, "-B", str(Path(__file__).resolve().with_name("task.py"))]
LONGEST_POLL = 15  # seconds
MOST_FAILED_POLLS = 20


def run_locally(plan: Plan, shards: list[int], jobs: int | None) -> None:
    waiting = shards[::-1]
    running: list[subprocess.Popen[bytes]] = []
    try:
        while waiting or running:
            while waiting and len(running) < (jobs or len(os.sched_getaffinity(0))):
                running.append(subprocess.Popen([*TASK, str(plan.work), str(waiting.pop())]))
            time.sleep(0.02)
            running = [task for task in running if task.poll() is None]
    finally:
        for task in running:
            task.terminate()
            task.wait()


def call(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )


def wait_for(job: list[str]) -> None:
    """Polls at a falling rate: short jobs end promptly, and long ones spare the controller."""
    pause, failures = 0.2, 0
    while True:
        time.sleep(pause)
        pause = min(1.2 * pause, LONGEST_POLL)
        queue = call("squeue", "--noheader", "--format=%i", "--jobs", *job)
        if "Invalid job id" in queue.stderr or not (queue.returncode or queue.stdout.strip()):
            return
        failures = failures + 1 if queue.returncode else 0
        if failures == MOST_FAILED_POLLS:
            raise Failure(f"job {job[0]} cannot be followed: {queue.stderr.strip()}")


def run_on_slurm(plan: Plan, shards: list[int], jobs: int | None, options: list[str]) -> None:
    submitted = call(
        "sbatch",
        "--job-name=speechfeat",
        *options,
        "--parsable",
        f"--array={','.join(map(str, shards))}{f'%{jobs}' if jobs else ''}",
        f"--chdir={Path.cwd()}",
        f"--output={str(plan.work.resolve()).replace('%', '%%')}/%a/slurm.log",
        f'--wrap=exec {shlex.join([*TASK, str(plan.work)])} "$SLURM_ARRAY_TASK_ID"',
    )
    if submitted.returncode:
        raise Failure(f"{submitted.stderr.strip()}\n--local runs the shards without Slurm")
    number, _, cluster = submitted.stdout.strip().partition(";")
    job = [number, f"--clusters={cluster}"] if cluster else [number]
    try:
        print(f"submitted job {number}", flush=True)
        wait_for(job)
    except KeyboardInterrupt:
        call("scancel", *job)
        raise
