"""Lines of elements, and the Python values that their options take."""

import numbers
import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, SupportsIndex

import numpy as np

from . import _native

StrPath = str | os.PathLike[str]
Value = bool | int | float | StrPath | Sequence[float] | None
Properties = Mapping[str, Mapping[str, Value]]
PadValue = float | Literal["silence"]


def as_hashable(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return tuple(value) if isinstance(value, list) else value


def _to_text(name: str, value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value := as_hashable(value), tuple):
        separator = ":" if name == "skip-dims" else ","
        return separator.join(_to_text(name, item) for item in value)
    raise TypeError(f"{name} must be a number, a boolean, a string or a path, not {value!r}")


def to_options(options: Mapping[str, Value], prefix: str = "") -> tuple[str, ...]:
    """Options as the library takes them, "NAME=VALUE". None leaves one unset."""
    named = {name.replace("_", "-"): value for name, value in options.items() if value is not None}
    if odd := [prefix + name for name in named if "=" in prefix + name or "." in name]:
        raise _native.Error(f"there is no option '{odd[0]}'")
    return tuple(f"{prefix}{name}={_to_text(name, value)}" for name, value in named.items())


def whole_number(name: str, value: SupportsIndex, least: int, most: int = 2**63 - 1) -> int:
    """Checks an argument, which ctypes would wrap around in silence."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None
    if not least <= number <= most:
        limit = f"at least {least}" if number < least else f"at most {most}"
        raise ValueError(f"{name} must be {limit}, not {number}")
    return number


def choose_padding(value: PadValue, line: _native.Handle) -> float:
    return float(_native.api.line_get_silence(line) if value == "silence" else value)


@dataclass(frozen=True)
class Line:
    """All that it takes to build a row of elements. Values never pass through the description."""

    description: str
    options: tuple[str, ...]

    @classmethod
    def of(cls, description: str, properties: Properties, defaults: Mapping[str, Value]) -> "Line":
        if not all(isinstance(options, Mapping) for options in properties.values()):
            raise TypeError('properties must be by element, such as {"fbank": {"dither": 0}}')
        options = to_options(defaults)
        for element, own in properties.items():
            options += to_options(own, f"{element}.")
        return cls(description, options)

    def with_options(self, properties: Properties, defaults: Mapping[str, Value]) -> "Line":
        """These beat those that it has."""
        more = Line.of(self.description, properties, defaults)
        return Line(self.description, self.options + more.options)

    def build(self) -> _native.Handle:
        pointer = _native.api.line_new(
            _native.encode(self.description), _native.texts(self.options)
        )
        return _native.Handle(pointer, _native.api.line_free)
