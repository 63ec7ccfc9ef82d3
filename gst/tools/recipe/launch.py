"""Runs a launch line, and keeps of gst-launch-1.0's output only what the elements have to say."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from console import Failure, shown

CHATTER = re.compile(
    rb"Setting pipeline to |Pipeline is |Prerolled, |Redistribute latency|New clock: |Got EOS from "
    rb"|Execution ended after |Freeing pipeline|Use Windows |Failed to set pipeline"
    rb"|ERROR: pipeline doesn't want to|Progress: \(format\)|Additional debug info:|$"
)
PREFIXES = [
    (re.compile(rb"Progress: \(\w+\) "), b""),
    (re.compile(rb"WARNING: erroneous pipeline: "), b"error: "),
    (re.compile(rb"WARNING: (from element \S+: )?"), b"warning: "),
    (re.compile(rb"ERROR: (from element \S+: )?"), b"error: "),
]


def element(name: str, /, **properties: object) -> list[str]:
    """An element's words. Its values are quoted, so that none can pass for a part of the line."""
    words = [name]
    for option, value in properties.items():
        if value is None:
            continue
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if re.search("[\n\r\udc80-\udcff]", text):
            raise Failure(f"{text!r} cannot be used: it must be UTF-8, and one line")
        if text.endswith("\\"):
            raise Failure(f"'{text}' cannot be used: a launch line takes no last backslash")
        if not re.fullmatch(r"[\w./:,+-]+", text):
            text = '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
        words.append(f"{option.replace('_', '-')}={text}")
    return words


def line_of(*elements: list[str]) -> list[str]:
    return [word for words in elements for word in ["!", *words]][1:]


def start(line: list[str], log_of_quiet_run: IO[bytes] | None = None) -> subprocess.Popen[bytes]:
    """Its `stdout` gives the messages. In a quiet run it gives data, and errors go to the log."""
    command = [os.environ.get("SPEECHFEAT_LAUNCH", "gst-launch-1.0"), "--no-fault", "--no-position"]
    try:
        return subprocess.Popen(
            [*command, *(["-q"] if log_of_quiet_run else []), *line],
            close_fds=False,  # a list may be <(command), or standard input
            stdout=subprocess.PIPE,
            stderr=log_of_quiet_run or subprocess.STDOUT,
            # Its messages must be in English and keep their letters, whatever the locale.
            env=os.environ | {"LANGUAGE": "C", "CHARSET": "UTF-8"},
        )
    except FileNotFoundError:
        raise Failure(f"{command[0]} is not on PATH; install GStreamer's tools") from None


def messages(output: Iterable[bytes]) -> Iterator[bytes]:
    """Lines of progress, and lines that begin with `warning: ` or `error: `."""
    for raw in output:
        text = raw.rstrip()
        if CHATTER.match(text):
            continue
        for prefix, replacement in PREFIXES:
            if found := prefix.match(text):
                text = replacement + text[found.end() :]
                break
        if text.startswith(b"error: no element"):
            text += b"; GStreamer does not find speechfeat's plugin, so set GST_PLUGIN_PATH"
        yield text + b"\n"


def follow(process: subprocess.Popen[bytes], log: IO[bytes]) -> bool:
    """Copies its messages to a log until it ends, and returns whether it succeeded."""
    assert process.stdout
    with process.stdout:
        for message in messages(process.stdout):
            log.write(message)
            log.flush()
    if (status := process.wait()) < 0:
        log.write(b"error: it was killed by signal %d\n" % -status)
        log.flush()
    return status == 0


def find_in_log(log: Path, kind: str) -> list[str]:
    """The texts of a log's warnings or errors."""
    prefix = f"{kind}: "
    lines = shown(log.read_bytes()).split("\n") if log.exists() else []
    return [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]
