"""Kaldi's archives."""

import ctypes
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._line import StrPath
from ._native import Handle, api


def read_ark(
    location: StrPath,
    *,
    dtype: DTypeLike = np.float32,
    allow_commands: bool = False,
    vectors: bool = False,
) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yields the key and the matrix of each entry of a Kaldi archive, one at a time.

    Args:
        location: A binary, text or compressed archive, or an scp file that points into archives.
        dtype: float32, or float64 for statistics.
        allow_commands: Whether to run the `command |` entries of an scp file in the shell.
        vectors: Whether to expect vectors, which come with one axis. A text archive needs this,
            because its vectors look like matrices of one row.
    """
    kind = np.dtype(dtype)
    if kind not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {kind}")
    path = _native.encode(os.fspath(location))
    archive = api.archive_open(path, bool(kind == np.float64), bool(allow_commands))
    entries = _entries(Handle(archive, api.archive_free), kind)
    return map(_as_vector, entries) if vectors else entries


def _as_vector(entry: tuple[str, NDArray[Any]]) -> tuple[str, NDArray[Any]]:
    key, values = entry
    if values.ndim == 2 and len(values) > 1:
        raise ValueError(f"vectors is set, but {key} is a matrix of {len(values)} rows")
    return key, values.reshape(-1)


def _entries(archive: Handle, dtype: np.dtype[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    rows, dim = ctypes.c_int64(), ctypes.c_int()
    while key := api.archive_next(archive):
        values = api.archive_get_data(archive, rows, dim)
        is_vector = rows.value > 0 and dim.value == 0
        matrix = np.empty((rows.value,) if is_vector else (rows.value, dim.value), dtype)
        if matrix.size:
            ctypes.memmove(matrix.ctypes.data, values, matrix.nbytes)
        yield _native.decode(key), matrix
