"""Telling the user how far the shards are, and why one has failed. Both come from their logs."""

import os
import re
import time

from merger import Survey
from plan import Plan

FIRST_PAUSE, LONGEST_PAUSE = 1, 60  # seconds
TAIL_BYTES = 1 << 16
READ = re.compile(rb"^Progress: \(corpus\) read (\d+) of", re.MULTILINE)
# Slurm's daemon may have its host in its name, and a time before that.
ERROR = re.compile(r"ERROR|WARNING: erroneous|(\[\S+\] )?slurmstepd\S*: error|\[\S+\] error: ")


class Progress:
    """Prints a line when there is news, at a falling rate."""

    def __init__(self, plan: Plan, survey: Survey) -> None:
        self.plan, self.survey = plan, survey
        self.pause: float = FIRST_PAUSE
        self.due = time.monotonic() + self.pause
        self.said = ""

    def utterances_read(self, shard: int) -> int:
        try:
            with (self.plan.folder(shard) / "log").open("rb") as log:
                log.seek(max(log.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
                return int([b"0", *READ.findall(log.read())][-1])
        except FileNotFoundError:
            return 0

    def show(self) -> None:
        if time.monotonic() < self.due:
            return
        self.pause = min(1.3 * self.pause, LONGEST_PAUSE)
        self.due = time.monotonic() + self.pause
        sizes = self.survey.sizes
        unfinished = [shard for shard in self.survey.waiting if not self.plan.is_done(shard)]
        unread = sum(sizes[shard] - self.utterances_read(shard) for shard in unfinished)
        total = sum(sizes.values())
        news = (
            f"{len(sizes) - len(unfinished)} of {len(sizes)} shards finished, "
            f"{total - unread} of {total} utterances read"
        )
        if news != self.said:
            print(news, flush=True)
        self.said = news


def cause_of_failure(plan: Plan, shard: int) -> str:
    """Slurm's own log comes first: it tells of time and memory limits."""
    for path in (plan.folder(shard) / "slurm.log", plan.folder(shard) / "log"):
        lines = path.read_text(errors="replace").splitlines() if path.exists() else []
        for line in lines:
            if ERROR.match(line):
                return f"{line} ({path})"
    return f"it did not finish; see {plan.folder(shard)}"
