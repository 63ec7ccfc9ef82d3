"""Binary archives of plain matrices and vectors, as the elements write them, and their lists.

The stand-ins run on the system's Python, without numpy or the library, so this much of the format
is repeated here. A user's archive, which may have any form, goes through arkreader first.
"""

import os
import struct
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import launch
from console import Failure
from staging import Staging
from tables import Table

TYPECODES = {b"F": "f", b"D": "d"}


class Matrix(NamedTuple):
    columns: int
    values: "array[float]"  # by rows


def read_exactly(file: IO[bytes], size: int) -> bytes:
    if len(data := file.read(size)) < size:
        raise EOFError
    return data


def read_key(file: IO[bytes]) -> bytes:
    """Empty at the end of the archive."""
    key = bytearray()
    while (byte := file.read(1)) not in (b" ", b""):
        key += byte
    return bytes(key)


def read_header(file: IO[bytes]) -> tuple[str, int, int]:
    """The values' type code, the rows and the columns."""
    precision, form, rows = struct.unpack("<2xcc2xi", read_exactly(file, 10))
    columns = 1 if form == b"V" else struct.unpack("<xi", read_exactly(file, 5))[0]
    return TYPECODES[precision], rows, columns


def read_matrices(file: IO[bytes]) -> Iterator[tuple[bytes, Matrix]]:
    while key := read_key(file):
        typecode, rows, columns = read_header(file)
        values: array[float] = array(typecode)
        values.frombytes(read_exactly(file, rows * columns * values.itemsize))
        yield key, Matrix(columns, values)


def read_archive(path: Path) -> dict[bytes, Matrix]:
    with path.open("rb") as file:
        return dict(read_matrices(file))


def address(archive: Path, offset: int) -> bytes:
    return b"%s:%d" % (os.fsencode(archive), offset)


def list_archive(staged: Path, archive: Path) -> Table:
    """The scp list of an archive that is still to get its name."""
    table = {}
    with staged.open("rb") as file:
        while key := read_key(file):
            table[key] = address(archive, file.tell())
            typecode, rows, columns = read_header(file)
            file.seek(rows * columns * struct.calcsize(typecode), os.SEEK_CUR)
    return table


def readdress(scp: Table, archive: Path) -> Table:
    """The same for one that came with a list."""
    return {key: address(archive, int(old.rpartition(b":")[2])) for key, old in scp.items()}


def stage_archive(staging: Staging, archive: Path, matrices: dict[bytes, Matrix]) -> Table:
    """Writes them in the order of their keys, and returns the scp list."""
    table = {}
    with staging.archive(archive).open("wb") as file:
        for key, (columns, values) in sorted(matrices.items()):
            file.write(key + b" ")
            table[key] = address(archive, file.tell())
            token = b"\0BFM " if values.typecode == "f" else b"\0BDM "
            file.write(struct.pack("<5sbibi", token, 4, len(values) // columns, 4, columns))
            file.write(values)
        file.flush()
        os.fsync(file.fileno())
    return table


def read_features(entries: Table, work: Path, log: Path) -> Iterator[tuple[bytes, Matrix]]:
    """The matrices of some entries of a feats.scp, in their order, however they are stored."""
    scp = work / "feats.scp"
    scp.write_bytes(b"".join(b"%s %s\n" % entry for entry in entries.items()))
    line = launch.line_of(
        launch.element("arkreader", location=f"scp:{scp}", allow_commands=True),
        launch.element("arkwriter", location="-"),
    )
    with log.open("wb") as file:
        process = launch.start(line, log_of_quiet_run=file)
    assert process.stdout
    try:
        yield from read_matrices(process.stdout)
        process.wait()
    except EOFError:
        process.wait()
    finally:
        process.terminate()
        process.wait()
        process.stdout.close()
        log.write_bytes(b"".join(launch.messages(log.read_bytes().splitlines())))
    if process.returncode:
        raise Failure((launch.find_in_log(log, "error") or [f"cannot read them (see {log})"])[0])
