"""The package's one table of C functions says what speechfeat.h says."""

import ctypes
import re

import pytest
from speechfeat import _native
from support import ROOT

HEADER = re.sub(r"/\*.*?\*/", "", (ROOT / "gst/app/speechfeat.h").read_text(), flags=re.DOTALL)
DECLARED = {
    name: [result, *(re.sub(r"\w+$", "", part) for part in arguments.split(",") if part != "void")]
    for result, name, arguments in re.findall(
        r"^SPEECHFEAT_API ([^(]*?)speechfeat_(\w+)\((.*?)\);", HEADER, re.DOTALL | re.MULTILINE
    )
}
TYPES = {
    "void": [None],
    "int": [ctypes.c_int],
    "gboolean": [ctypes.c_int],
    "SpeechfeatMedia": [ctypes.c_int],
    "SpeechfeatSampleFormat": [ctypes.c_int],
    "gint64": [ctypes.c_int64],
    "gsize": [ctypes.c_size_t],
    "gintptr": [ctypes.c_ssize_t],
    "float": [ctypes.c_float],
    "double": [ctypes.c_double],
    "gpointer": [_native.ADDRESS],
    "char*": [_native.TEXT, _native.ADDRESS],  # the address of one that must be freed
    "char**": [_native.TEXTS],
    "GError**": [_native.ERROR],
    "int*": [ctypes.POINTER(ctypes.c_int)],
    "gint64*": [ctypes.POINTER(ctypes.c_int64), _native.ADDRESS],
}


@pytest.mark.parametrize("name", _native.SIGNATURES)
def test_a_signature(name):
    for bound, declared in zip(_native.SIGNATURES[name], DECLARED[name], strict=True):
        plain = re.sub(r"const|\s", "", declared)
        assert bound in (TYPES.get(plain, [_native.ADDRESS]) if "*" in plain else TYPES[plain])


def test_the_enumerations():
    bound = {f"SPEECHFEAT_MEDIA_{media.name}": media for media in _native.Media}
    bound |= {f"SPEECHFEAT_{kind.name}": kind for kind in _native.SampleFormat}
    assert bound == {name: int(value) for name, value in re.findall(r"(\w+) = (\d+),", HEADER)}


def test_the_package_uses_that_table_alone():
    sources = [path.read_text() for path in (ROOT / "gst/python/speechfeat").glob("*.py")]
    used = set(re.findall(r"\bapi\.([a-z_]+)", "".join(sources)))
    assert used | {"version"} == set(_native.SIGNATURES)
    assert sum("CDLL" in source for source in sources) == 1
