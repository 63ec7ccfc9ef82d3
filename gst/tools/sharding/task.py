"""Runs one shard: task.py WORK SHARD. This is what a task of the job array executes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from plan import Plan, locked

NOTHING = b"every utterance was skipped"


def launch(plan: Plan, shard: int, resume: bool) -> int:
    with (plan.folder(shard) / "log").open("wb") as log:
        launcher = os.environ.get("SPEECHFEAT_LAUNCH", "gst-launch-1.0")
        line = [launcher, "--no-fault", *plan.shard_line(shard, resume)]
        try:
            process = subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        except OSError as error:
            log.write(f"ERROR: on {os.uname().nodename}: {error}\n".encode())
            return 1
        with process:
            try:
                status = process.wait()
            finally:
                process.kill()
        if status < 0:
            log.write(f"ERROR: killed by signal {-status}\n".encode())
        return status


def run(plan: Plan, shard: int) -> bool:
    folder = plan.folder(shard)
    # A task that outlived the script that submitted it may still be at work.
    with locked(folder / "lock", wait=True):
        if (folder / "done").exists():
            return True
        status = launch(plan, shard, resume=True)
        # This node may have another back end or vector level than the one that began the shard.
        if status and b"cannot resume '" in (folder / "log").read_bytes():
            status = launch(plan, shard, resume=False)
        # Only under shard=I/N does an empty output count as complete.
        if status and (folder / "keys").exists() and NOTHING in (folder / "log").read_bytes():
            (plan.work / "no-keys").touch()
        if status == 0:
            (folder / "done").touch()
        return status == 0


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(1))
    sys.exit(not run(Plan.load(Path(sys.argv[1])), int(sys.argv[2])))
