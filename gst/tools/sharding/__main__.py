"""Runs the launch line of a single run in shards, as a Slurm job array or here, and merges them.

Each shard has its own archive (feats.ark becomes feats.1.ark and so on); every other file is that
of the single run. After a failure, the same command runs only the shards that are not finished.
"""

import argparse
import shutil
import signal
import sys
from collections import Counter
from pathlib import Path

from line import (
    Failure,
    add_default_location,
    ask_for_gpu,
    check,
    check_clashes,
    outputs,
    parse,
    remove_specifiers,
)
from merger import Survey, merge, survey
from plan import Plan, locked
from progress import Progress, cause_of_failure
from runners import run_locally, run_on_slurm

PROGRAM = "speechfeat-cluster"
EXAMPLE = f"""example:
  {PROGRAM} --shards 8 corpussrc location=data/train ! fbank ! cmvn ! \\
    arkwriter location=out/feats.ark scp=out/feats.scp manifest=out/feats.json"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        description=__doc__,
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--shards", type=int, required=True, metavar="N", help="number of shards")
    add("--jobs", type=int, metavar="N", help="most shards at once (here: the number of cores)")
    add("--retries", type=int, default=1, metavar="N", help="reruns of a failed shard (1)")
    add("--work", type=Path, metavar="FOLDER", help="for logs and state (the output + .shards)")
    add("--local", action="store_true", help="run here even if sbatch is on PATH")
    add("--gpu", action="store_true", help="compute on a GPU; ask Slurm for one a task")
    add("--sbatch", action="append", default=[], metavar="OPTION", help="as --sbatch=--mem=4G")
    add("line", nargs=argparse.REMAINDER, help="the words that gst-launch-1.0 would take")
    arguments = parser.parse_args()
    for name, least in (("shards", 1), ("jobs", 1), ("retries", 0)):
        value = getattr(arguments, name)
        if value is not None and value < least:
            parser.error(f"--{name} must be at least {least}")
    return arguments


def make_plan(arguments: argparse.Namespace) -> Plan:
    elements = parse(arguments.line)
    for element in elements:
        add_default_location(element)
        remove_specifiers(element)
    check(elements)
    check_clashes(elements, arguments.shards)
    if arguments.gpu:
        ask_for_gpu(elements)
    last = next(files for files in map(outputs, reversed(elements)) if files)
    output = Path(next(iter(last.values())))
    return Plan(arguments.work or Path(f"{output}.shards"), arguments.shards, elements)


def run_round(plan: Plan, state: Survey, arguments: argparse.Namespace) -> None:
    local = arguments.local or not shutil.which("sbatch")
    options = (["--gres=gpu:1"] if arguments.gpu else []) + arguments.sbatch
    for shard in state.waiting:
        for name in ("log", "slurm.log"):
            (plan.folder(shard) / name).unlink(missing_ok=True)
    numbers = " ".join(map(str, state.waiting))
    print(f"running shards {numbers} {'here' if local else 'on Slurm'}", flush=True)
    show = Progress(plan, state).show
    if local:
        run_locally(plan, state.waiting, arguments.jobs, show)
    else:
        run_on_slurm(plan, state.waiting, arguments.jobs, options, show)
    for shard in state.waiting:
        if not plan.is_done(shard):
            print(f"shard {shard}: {cause_of_failure(plan, shard)}", file=sys.stderr)


def run_shards(plan: Plan, arguments: argparse.Namespace) -> None:
    runs: Counter[int] = Counter()
    while (state := survey(plan)).waiting:
        if any(runs[shard] > arguments.retries for shard in state.waiting):
            raise Failure(
                f"{len(state.waiting)} of {plan.count} shards failed; the same command reruns them"
            )
        runs.update(state.waiting)
        run_round(plan, state, arguments)


def main() -> None:
    arguments = parse_arguments()
    plan = make_plan(arguments)
    plan.work.mkdir(parents=True, exist_ok=True)
    with locked(plan.work / "lock", wait=False):
        plan.begin()
        run_shards(plan, arguments)
        summary = merge(plan)
        plan.end()
    print(summary)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except (Failure, OSError) as error:
        sys.exit(f"{PROGRAM}: {error}")
    except KeyboardInterrupt:
        sys.exit(f"{PROGRAM}: interrupted; the same command goes on from here")
