"""What the user is told: progress on standard output, and all else on standard error."""

import io
import re
import sys
from pathlib import Path

MOST_WARNINGS = 10

_script = ""
_users_names: dict[Path, Path] = {}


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


def show_as(work_file: Path, users_file: Path) -> None:
    """A work file is gone when the user reads of it, so messages name the one it stands for."""
    _users_names[work_file] = users_file


def _with_users_names(text: str) -> str:
    """The numbers of a work file's lines would mislead, so they are left out."""
    for work_file, users_file in _users_names.items():
        pattern = re.escape(str(work_file)) + r"(?:\.partial|:\d+)?(?![\w.])"
        text = str(users_file).join(re.split(pattern, text))
    return text


def complain(text: str) -> None:
    print(f"{_script}: {_with_users_names(text)}", file=sys.stderr)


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
