"""Gives the package's warnings, at the user's line that has led to them."""

import warnings
from collections.abc import Iterable

from ._hosts import stack_level
from ._native import DataWarning, UsageWarning


def warn_of_data(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, DataWarning, stack_level())


def warn_of_usage(message: str) -> None:
    warnings.warn(message, UsageWarning, stack_level())
