"""Calls speechfeat-merge, which knows the elements, the list and what the shards have left."""

import os
import subprocess
from dataclasses import dataclass

from line import WRITERS, Element, Failure, outputs, unparse
from plan import Plan


@dataclass
class Survey:
    """Both are empty if the merge has been done."""

    sizes: dict[int, int]  # the utterances of each shard
    waiting: list[int]


def call(plan: Plan, *options: str) -> str:
    """Returns what it prints. Its warnings and errors go straight to the user."""
    command = [os.environ.get("SPEECHFEAT_MERGE", "speechfeat-merge"), *options]
    command += [f"--work={plan.work}", f"--shards={plan.count}"]
    elements = []
    for place, element in enumerate(plan.with_a_writer()):
        settings = dict(element.settings)
        if element.name in WRITERS or outputs(element):
            name = settings.setdefault("name", f"{element.name}-{place}")
            command.append(f"--output={place}:{name}")
        elements.append(Element(element.name, settings, element.linked))
    result = subprocess.run(
        [*command, "--", *unparse(elements)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if result.returncode and options:
        raise Failure("the line cannot run")
    if result.returncode:
        raise Failure("the merge failed; the same command repeats it")
    return result.stdout


def survey(plan: Plan) -> Survey:
    """Also checks the line, and readies the folders of the shards that are waiting."""
    rows = [line.split() for line in call(plan, "--check").splitlines()]
    return Survey(
        sizes={int(shard): int(size) for shard, size, _ in rows},
        waiting=[int(shard) for shard, _, state in rows if state == "waiting"],
    )


def merge(plan: Plan) -> str:
    """Returns the summary."""
    return call(plan).strip()
