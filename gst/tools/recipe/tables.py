"""Kaldi's lists, as dicts from a key to the rest of its line. Both are bytes, in any encoding.

The stand-ins do not load the library, so this must take the same text as gst/formats/lines.h.
"""

import codecs
import math
from collections.abc import Iterator
from pathlib import Path

from console import Failure, shown

Table = dict[bytes, bytes]


def read_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, trimmed and with their numbers."""
    data = path.read_bytes()
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        try:
            data = data.decode("utf-16").encode()
        except UnicodeError:
            raise Failure(f"{path} begins as UTF-16, but is damaged") from None
    if b"\0" in data:
        raise Failure(f"{path} is not text: it holds NUL bytes; save it as UTF-8")
    for number, line in enumerate(data.splitlines(), 1):
        if trimmed := line.removeprefix(codecs.BOM_UTF8).strip():
            yield number, trimmed


def read_table(path: Path) -> Table:
    table: Table = {}
    for number, line in read_lines(path):
        key, *rest = line.split(maxsplit=1)
        if key in table:
            raise Failure(f"{path}:{number}: duplicate key {shown(key)}")
        table[key] = rest[0] if rest else b""
    return table


def format_table(table: Table) -> bytes:
    """Sorted as Kaldi needs it, which is by bytes."""
    return b"".join((key + b" " + table[key]).rstrip(b" ") + b"\n" for key in sorted(table))


def parse_seconds(text: bytes, path: Path, key: bytes) -> float:
    try:
        if math.isfinite(seconds := float(text)):
            return seconds
    except ValueError:
        pass
    raise Failure(f"{path}: {shown(key)} has '{shown(text)}' where a number of seconds belongs")


def spk2utt_of(utt2spk: Table) -> Table:
    speakers: dict[bytes, list[bytes]] = {}
    for key in sorted(utt2spk):
        speakers.setdefault(utt2spk[key], []).append(key)
    return {speaker: b" ".join(keys) for speaker, keys in speakers.items()}
