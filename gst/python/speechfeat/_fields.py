"""The fields of an utterance as they travel in a pipeline, which docs/protocol.md lists."""

from typing import Any

from ._native import decode

# By these the elements agree among themselves.
PRIVATE = ("length", "rate-numerator", "rate-denominator", "last-of-speaker", "checkpoint")
# In the order of their bits in the field "escaped".
_ESCAPABLE = ("key", "speaker", "prefix", "origin", "skipped")


def unescape(fields: dict[str, Any]) -> None:
    """Restores the names that are not UTF-8, and removes the fields that mark them."""
    bits = int(fields.pop("escaped", 0))
    escaped = [name for bit, name in enumerate(_ESCAPABLE) if bits >> bit & 1]
    if fields.pop("recording-escaped", False):
        escaped += ["recording", "cut-from"]
    for name in fields.keys() & escaped:
        fields[name] = decode(fields[name].encode().decode("unicode_escape").encode("latin-1"))
