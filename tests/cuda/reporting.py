"""How a script tells run-on-gpu what it found."""

import importlib
import os
from pathlib import Path
from types import ModuleType
from typing import NoReturn

ON_STANDIN = "standin" in Path(os.environ.get("SPEECHFEAT_CUDA_MODULE", "")).name
TIMES = "\N{MULTIPLICATION SIGN}"


def figure(what: str, result: str) -> None:
    print(f"figure: {what} | {result}")


def cannot_run(reason: str) -> NoReturn:
    print(reason)
    raise SystemExit(77)


def need(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        cannot_run(f"Python has no {name}")
