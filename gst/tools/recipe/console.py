"""What the user is told: progress on standard output, and all else on standard error."""

import io
import sys

MOST_WARNINGS = 10

_script = ""


class Failure(Exception):
    """Ends the program with this message."""


def start(script: str) -> None:
    global _script
    _script = script
    # Keys and paths are bytes, and a recipe's locale is C.
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape", line_buffering=True)


def say(text: str) -> None:
    print(f"{_script}: {text}")


def complain(text: str) -> None:
    print(f"{_script}: {text}", file=sys.stderr)


def warn(text: str) -> None:
    complain(f"warning: {text}")


def warn_of_each(warnings: list[str], rest: str) -> None:
    """Shows the first of the different warnings. `rest` says where the others are."""
    different = list(dict.fromkeys(warnings))
    for warning in different[:MOST_WARNINGS]:
        warn(warning)
    if len(different) > MOST_WARNINGS:
        warn(f"and {len(different) - MOST_WARNINGS} more {rest}")


def shown(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
