"""Catalogues of Parquet files as Hugging Face's datasets writes them, through pyarrow.

Audio that is stored as it is stays where it lies in the file. Compressed audio is copied to a
temporary file. Either way none of it is kept in memory.
"""

import glob
import mmap
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from ._catalogue import Options, new_builder
from ._native import Error, Media, api, encode
from ._records import Columns, FilePart, add_record, find_roles, without_times

_ROWS_AT_ONCE = 64
_HEAD_BYTES = 256  # that a search looks for, before it compares the rest


def find_files(location: str) -> list[str]:
    """The Parquet files of a location: itself, those in and below it, or those that it matches."""
    if Path(location).is_dir():
        paths = [os.fspath(path) for path in Path(location).rglob("*.parquet")]
    else:
        paths = [location] if Path(location).exists() else glob.glob(location)  # noqa: PTH207
    if not paths:
        raise Error(f"there is no Parquet file at '{location}'")
    return sorted(paths)


def is_parquet(location: str) -> bool:
    """A folder counts only if it holds nothing else, so that one with audio stays a folder."""
    if not Path(location).is_dir():
        paths = glob.glob(location) or [location]  # noqa: PTH207
        return all(path.endswith(".parquet") for path in paths)
    try:
        names = [path.name for path in Path(location).iterdir() if not path.name.startswith(".")]
    except OSError:
        return False
    return bool(names) and all(name.endswith(".parquet") for name in names)


class _Spill:
    """A temporary file without a name, which is made when it is first needed."""

    def __init__(self, needs: ExitStack) -> None:
        self._needs = needs
        self._file: IO[bytes] | None = None

    def add(self, data: bytes) -> FilePart:
        try:
            if self._file is None:
                self._file = self._needs.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            offset = self._file.tell()
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise Error(
                f"cannot copy compressed audio to {tempfile.gettempdir()}: {error.strerror}; set "
                "TMPDIR, or write the audio column without compression"
            ) from None
        return FilePart(f"/proc/self/fd/{self._file.fileno()}", offset, len(data))


class _Chunk:
    """The bytes of a row group's audio column, in which its values follow each other."""

    def __init__(self, path: str, contents: mmap.mmap, group: Any, audio: str) -> None:
        self._path, self._contents = path, contents
        self._next = self._end = 0
        for column in map(group.column, range(group.num_columns)):
            is_audio = column.path_in_schema in (audio, f"{audio}.bytes")
            if is_audio and column.compression == "UNCOMPRESSED":
                self._next = column.dictionary_page_offset or column.data_page_offset
                self._end = self._next + column.total_compressed_size

    def locate(self, data: bytes) -> FilePart | None:
        start = self._next
        while (found := self._contents.find(data[:_HEAD_BYTES], start, self._end)) >= 0:
            if self._contents[found : found + len(data)] == data:
                self._next = found + len(data)
                return FilePart(self._path, found, len(data))
            start = found + 1
        return None


def _place(audio: object, folder: Path, chunk: _Chunk, spill: _Spill) -> object:
    """A value of the audio column as a record has it."""
    if isinstance(audio, dict) and audio.get("array") is None:
        audio = audio.get("path") if audio.get("bytes") is None else audio["bytes"]
    if isinstance(audio, str) and (folder / audio).exists():
        return folder / audio
    if isinstance(audio, bytes) and audio:
        return chunk.locate(audio) or spill.add(audio)
    return audio


def _find_roles(path: str, names: list[str], columns: Columns) -> dict[str, str]:
    roles = find_roles(names, without_times(columns))
    if "audio" not in roles and "file_name" in names:  # an audiofolder's metadata
        roles["audio"] = "file_name"
    wanted = {"audio": "audio", **columns}
    if missing := [name for role, name in wanted.items() if name and role not in roles]:
        raise Error(
            f"{path} has no column {missing[0]!r}, only {', '.join(names)}; name the right one as "
            'in columns={"audio": NAME}'
        )
    return roles


def _read_rows(
    parquet: Any, path: str, columns: Columns, spill: _Spill
) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    with Path(path).open("rb") as file, parquet.ParquetFile(file) as table:
        roles = _find_roles(path, table.schema_arrow.names, columns)
        audio, folder = roles["audio"], Path(path).parent
        for group in range(table.num_row_groups):
            # Mapping it anew lets go of the pages of the group before.
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
                chunk = _Chunk(path, contents, table.metadata.row_group(group), audio)
                for rows in table.iter_batches(_ROWS_AT_ONCE, [group], use_threads=False):
                    for row in rows.to_pylist():
                        row[audio] = _place(row[audio], folder, chunk, spill)
                        yield row, roles


def list_parquet(
    name: str, paths: list[str], columns: Columns, options: Options, needs: ExitStack
) -> int:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise Error("reading Parquet needs pyarrow: pip install 'speechfeat[parquet]'") from None
    builder, spill, number = new_builder(name, Media.AUDIO, options), _Spill(needs), 0
    for path in paths:
        api.builder_begin_list(builder, encode(path))
        try:
            for row, roles in _read_rows(pyarrow.parquet, path, columns, spill):
                add_record(builder, row, roles, number)
                number += 1
        except (pyarrow.ArrowException, OSError, UnicodeError) as error:
            raise Error(f"cannot read '{path}' as Parquet: {error}") from None
    pointer: int = api.builder_finish(builder)
    return pointer
