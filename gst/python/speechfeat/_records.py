"""Catalogues of records: dicts whose audio is a path, the bytes of a file, or samples."""

import json
import math
import numbers
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._catalogue import Options, new_builder
from ._inputs import (
    INTEGER_SCALE,
    as_audio,
    check_rate,
    count_channels,
    has_integer_scale,
    is_channels_first,
    sample_format_of,
    tensor_to_array,
    torch_of,
)
from ._native import Handle, Media, api, encode

Record = Mapping[str, Any]
Columns = Mapping[str, str | None]

# What a record's parts are called, unless `columns` says otherwise. The first that is there counts.
USUAL_NAMES = {
    "audio": ("audio",),
    "key": ("key", "id"),
    "text": ("text", "txt", "sentence", "transcription", "transcript", "normalized_text"),
    "speaker": ("speaker", "speaker_id", "spk", "client_id"),
    "sample_rate": ("sample_rate", "sampling_rate"),
    "duration": ("duration",),
    "start": ("start",),
    "end": ("end",),
}
# The roles that the library takes as fields.
_FIELD_ROLES = ("text", "speaker", "duration", "start", "end")


class FilePart(NamedTuple):
    path: str
    offset: int
    size: int


def check_columns(columns: Columns) -> None:
    if unknown := columns.keys() - USUAL_NAMES.keys():
        raise ValueError(f"columns can name {', '.join(USUAL_NAMES)}, but not {min(unknown)!r}")


def find_roles(names: Collection[str], columns: Columns) -> dict[str, str]:
    """The name that plays each role, for the roles that any does."""
    roles = {}
    for role, usual in USUAL_NAMES.items():
        for name in (columns[role],) if role in columns else usual:
            if name is not None and name in names:
                roles[role] = name
                break
    return roles


def without_times(columns: Columns) -> Columns:
    """In Hugging Face's datasets, a start and an end tell where the audio was once cut from."""
    return {"start": None, "end": None, **columns}


def _is_missing(value: object) -> bool:
    """pandas has NaN for that."""
    return value is None or (isinstance(value, float | np.floating) and math.isnan(value))


def _to_text(value: object) -> str | None:
    """None for a value that has no place in a field, such as bytes or an array."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, numbers.Real | list | tuple | dict):
        try:
            return json.dumps(value, ensure_ascii=False)
        except (TypeError, ValueError):
            return None
    return None


def _list_fields(record: Record, roles: dict[str, str]) -> list[str]:
    """As the library takes them. The text and the speaker are there under those names."""
    taken = {*USUAL_NAMES, roles["audio"]}
    named = {name: value for name, value in record.items() if name not in taken}
    for role in _FIELD_ROLES:
        named[role] = record[roles[role]] if role in roles else None
    if odd := [name for name in named if not isinstance(name, str) or "=" in name]:
        raise ValueError(f"{odd[0]!r} cannot be the name of a field")
    texts = {name: _to_text(value) for name, value in named.items() if not _is_missing(value)}
    for role in _FIELD_ROLES:
        if role in texts and texts[role] is None:
            raise TypeError(f"its {role} must be a string or a number, not {named[role]!r:.40}")
    return [f"{name}={text}" for name, text in texts.items() if text is not None]


def _add_samples(builder: Handle, key: bytes, samples: Any, rate: Any, fields: object) -> None:
    array = tensor_to_array(samples) if torch_of(samples) else np.asarray(samples)
    if array.ndim == 0:
        raise TypeError(f"its audio must be a path, bytes or an array, not {samples!r:.40}")
    audio = as_audio(array.T if is_channels_first(array) else array)
    if rate is None:
        raise TypeError("samples do not say their rate; give the record a sample_rate")
    if has_integer_scale(audio):
        raise ValueError(INTEGER_SCALE)
    shape = len(audio), sample_format_of(audio), count_channels(audio)
    rate = check_rate(rate)
    api.builder_add_samples(builder, key, audio.ctypes.data, *shape, rate, fields)


def _add_audio(builder: Handle, key: bytes, record: Record, roles: dict[str, str]) -> None:
    if "audio" not in roles or _is_missing(record[roles["audio"]]):
        raise ValueError('it has no audio; if that has another name, set columns={"audio": NAME}')
    audio, fields = record[roles["audio"]], _native.texts(_list_fields(record, roles))
    rate = record[roles["sample_rate"]] if "sample_rate" in roles else None
    if isinstance(audio, Mapping):  # as Hugging Face's datasets have it
        rate = audio.get("sampling_rate", rate)
        forms = (audio.get(name) for name in ("array", "bytes", "path"))
        if (audio := next((form for form in forms if form is not None), None)) is None:
            raise ValueError("its audio has no array, no bytes and no path")

    if isinstance(audio, str | os.PathLike):
        audio = FilePart(os.fsdecode(audio), 0, -1)
    if isinstance(audio, FilePart):
        api.builder_add_file(builder, key, encode(audio.path), audio.offset, audio.size, fields)
    elif isinstance(audio, bytes | bytearray | memoryview):
        data = np.frombuffer(audio, np.uint8)
        api.builder_add_encoded(builder, key, data.ctypes.data, len(data), fields)
    else:
        _add_samples(builder, key, audio, rate, fields)


def add_record(builder: Handle, record: Record, roles: dict[str, str], number: int) -> None:
    """One without a key gets its number. A bad one is listed with its fault, as in any list."""
    given = record[roles["key"]] if "key" in roles else None
    key = encode(re.sub(r"[\0- \x7f]", "_", str(number if _is_missing(given) else given)))
    try:
        _add_audio(builder, key, record, roles)
    except (TypeError, ValueError) as fault:
        api.builder_add_fault(builder, key, encode(str(fault)))


def list_records(
    records: Iterable[Record], columns: Columns, options: Options, needs: ExitStack
) -> int:
    builder = new_builder("records", Media.AUDIO, options)
    for number, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise TypeError(
                f'record {number} is {record!r:.60}; each must be a dict, such as {{"audio": path}}'
            )
        is_of_dataset = isinstance(record.get(columns.get("audio") or "audio"), Mapping)
        roles = find_roles(record.keys(), without_times(columns) if is_of_dataset else columns)
        add_record(builder, record, roles, number)
    pointer: int = api.builder_finish(builder)
    return pointer
