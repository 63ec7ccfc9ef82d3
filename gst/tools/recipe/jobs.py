"""Runs a launch line for each job: here, or through a --cmd such as queue.pl or slurm.pl."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import console
import launch
from arguments import Described
from console import Failure

OPTIONS: Described = {
    "nj": ("4", "number of jobs, and of archives"),
    "cmd": ("run.pl", "what runs the jobs, with its options"),
    "threads": ("1", "cores for each job; 0 for all"),
}
PROGRESS_SECONDS = 5
PROGRESS = re.compile(rb"^read (\d+) of (\d+) (utterances|durations)", re.MULTILINE)
TAIL_BYTES = 4096


def tail_of(log: Path) -> bytes:
    with suppress(OSError), log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - TAIL_BYTES))
        return file.read()
    return b""


def show_progress(logs: list[Path]) -> None:
    latest = [found[-1] for log in logs if (found := PROGRESS.findall(tail_of(log)))]
    if not latest:
        return
    done, total = (sum(int(counts[i]) for counts in latest) for i in (0, 1))
    part = f" in {len(latest)} of {len(logs)} jobs" if len(latest) < len(logs) else ""
    console.say(f"read {done} of {total} {latest[0][2].decode()}{part}")


class LocalJobs:
    """As many at once as there are cores. The first failure ends the others."""

    def __init__(self, lines: list[list[str]], logs: list[Path]) -> None:
        self._logs = logs
        self._waiting = list(zip(lines, logs, strict=True))
        self._processes: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()
        self._failure: Exception | None = None

    def _stop(self, failure: Exception | None) -> None:
        with self._lock:
            self._failure = self._failure or failure
            self._waiting.clear()
            for process in self._processes:
                process.terminate()

    def _run_next(self) -> bool:
        with self._lock:
            if not self._waiting:
                return False
            line, log = self._waiting.pop(0)
            log.write_bytes(os.fsencode(f"# gst-launch-1.0 {shlex.join(line)}\n"))
            self._processes.append(process := launch.start(line))
        with log.open("ab") as file:
            succeeded = launch.follow(process, file)
        if not succeeded:
            raise failure_in([log], "a job failed")
        return True

    def _work(self) -> None:
        try:
            while self._run_next():
                pass
        except Exception as failure:
            self._stop(failure)

    def run(self) -> None:
        count = min(len(self._logs), len(os.sched_getaffinity(0)))
        workers = [threading.Thread(target=self._work) for _ in range(count)]
        try:
            for worker in workers:
                worker.start()
            for worker in workers:
                worker.join(PROGRESS_SECONDS)
                while worker.is_alive():
                    show_progress(self._logs)
                    worker.join(PROGRESS_SECONDS)
        finally:
            self._stop(None)
            for process in self._processes:
                process.wait()
        if self._failure:
            raise self._failure


def failure_in(logs: list[Path], otherwise: str) -> Failure:
    for log in logs:
        if errors := launch.find_in_log(log, "error"):
            return Failure(f"{errors[0]} (see {log})")
    return Failure(f"{otherwise} (see {logs[0]})")


def is_plain(word: str) -> bool:
    """Whether --cmd leaves it alone. It joins its words for bash, and puts a number for JOB."""
    return bool(re.fullmatch(r"[\w./][\w./+,:=-]*", word, re.ASCII)) and "JOB" not in word


def protect(word: str) -> str:
    if is_plain(word):
        return word
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"


def wait_for_cmd(command: list[str], logs: list[Path]) -> int:
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        raise Failure(f"cannot run --cmd {command[0]}: {error.strerror}") from None
    try:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(PROGRESS_SECONDS)
            show_progress(logs)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
            process.wait()


def submit(cmd: list[str], lines: list[list[str]], logs: list[Path], work: Path) -> None:
    """The lines travel in a file, so that no path or key of theirs meets a shell."""
    plan = work / "jobs.json"
    environment = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("GST_", "SPEECHFEAT_"))
    }
    plan.write_text(json.dumps({"folder": str(Path.cwd()), "env": environment, "lines": lines}))
    job = [sys.executable, "-BIS", str(Path(__file__).parent), "job", str(plan)]

    # --cmd both opens the log itself and names it to a shell, so no quoting would suit it.
    stem = str(logs[0]).removesuffix("1.log")
    detour = None if is_plain(stem) else Path(f".speechfeat-logs-{os.getpid()}-{time.time_ns()}")
    if detour:
        detour.mkdir()
        stem = f"{detour}/job."
    written = [Path(f"{stem}{number}.log") for number in range(1, len(logs) + 1)]
    try:
        command = [*cmd, f"JOB=1:{len(lines)}", f"{stem}JOB.log", *map(protect, job), "JOB"]
        status = wait_for_cmd(command, written)
    finally:
        if detour:
            import shutil  # which is slow to import, and seldom needed

            for source, log in zip(written, logs, strict=True):
                if source.exists():
                    shutil.copyfile(source, log)
            shutil.rmtree(detour, ignore_errors=True)
    if status:
        raise failure_in(logs, f"{cmd[0]} exited with status {status}")
    for number, log in enumerate(logs, 1):
        if not log.exists():
            raise Failure(f"{cmd[0]} ended without running job {number}: there is no {log}")


def numbered_logs(folder: Path, stem: str, count: int) -> list[Path]:
    return [folder / f"{stem}.{number}.log" for number in range(1, count + 1)]


def run_lines(lines: list[list[str]], logs: list[Path], work: Path, cmd: str = "run.pl") -> None:
    """Returns if all succeed, after showing their warnings. `cmd` needs numbered logs."""
    words = cmd.split()
    if not words:
        raise Failure("--cmd is empty")
    logs[0].parent.mkdir(parents=True, exist_ok=True)
    for log in logs:
        log.unlink(missing_ok=True)
    try:
        if len(words) == 1 and Path(words[0]).name == "run.pl":
            LocalJobs(lines, logs).run()
        else:
            submit(words, lines, logs, work)
    finally:
        warnings = [text for log in logs for text in launch.find_in_log(log, "warning")]
        console.warn_of_each(warnings, f"in {logs[0].parent}")


def run(script: str, words: list[str]) -> None:
    """One job, as --cmd starts it. Its standard output is the log."""
    plan = json.loads(Path(words[0]).read_text())
    line = plan["lines"][int(words[1]) - 1]
    os.chdir(plan["folder"])
    os.environ.update(plan["env"])
    print(f"# gst-launch-1.0 {shlex.join(line)}")
    process = launch.start(line)
    try:
        if not launch.follow(process, sys.stdout.buffer):
            sys.exit(1)
    finally:
        process.terminate()
        process.wait()
