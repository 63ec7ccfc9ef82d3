"""Running shards, here or as a Slurm job array. Both return once every task has ended.

Meanwhile they call `show` again and again.
"""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from line import Failure
from plan import Plan

TASK = [sys.executable, "-B", str(Path(__file__).resolve().with_name("task.py"))]
LONGEST_POLL = 15  # seconds
MOST_FAILED_POLLS = 20


def run_locally(plan: Plan, shards: list[int], jobs: int | None, show: Callable[[], None]) -> None:
    waiting = shards[::-1]
    running: list[subprocess.Popen[bytes]] = []
    try:
        while waiting or running:
            while waiting and len(running) < (jobs or len(os.sched_getaffinity(0))):
                running.append(subprocess.Popen([*TASK, str(plan.work), str(waiting.pop())]))
            time.sleep(0.02)
            show()
            running = [task for task in running if task.poll() is None]
    finally:
        for task in running:
            task.terminate()
            task.wait()


def call(*command: str) -> subprocess.CompletedProcess[str]:
    # The user's filters would hide our job from squeue, and from scancel.
    env = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    return subprocess.run(
        command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )


def wait_for(job: list[str], show: Callable[[], None]) -> None:
    """Polls at a falling rate: short jobs end promptly, and long ones spare the controller."""
    pause, failures = 0.2, 0
    while True:
        time.sleep(pause)
        pause = min(1.2 * pause, LONGEST_POLL)
        show()
        queue = call("squeue", "--all", "--noheader", "--format=%i", "--jobs", *job)
        if "Invalid job id" in queue.stderr or not (queue.returncode or queue.stdout.strip()):
            return
        failures = failures + 1 if queue.returncode else 0
        if failures == MOST_FAILED_POLLS:
            raise Failure(f"job {job[0]} cannot be followed: {queue.stderr.strip()}")


def run_on_slurm(
    plan: Plan, shards: list[int], jobs: int | None, options: list[str], show: Callable[[], None]
) -> None:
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
        wait_for(job, show)
    except KeyboardInterrupt:
        call("scancel", *job)
        raise
