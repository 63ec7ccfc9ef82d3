"""Finds libspeechfeat and calls it. This is the only place that repeats speechfeat.h, and a test
holds the two against each other. The handles are opaque, so no struct of ours is repeated.

ctypes releases the interpreter lock during every call.
"""

import ctypes
import os
from collections.abc import Callable, Iterable
from ctypes import POINTER, c_char_p, c_float, c_int, c_int64, c_size_t, c_ssize_t, c_void_p
from enum import IntEnum
from functools import cache
from typing import Any

from . import _installation
from ._installation import SONAME

VERSION = "0.2.0"
"""The version of the package, as a string."""


class Error(RuntimeError):
    """A bad option, an unreadable file, or any other error that the library reports."""

    __module__ = "speechfeat"


class DataWarning(UserWarning):
    """Utterances were left out, or damaged samples were read as silence."""

    __module__ = "speechfeat"


class UsageWarning(UserWarning):
    """The program works, but probably not as it is meant to: it may repeat or lose data."""

    __module__ = "speechfeat"


class Media(IntEnum):
    ANY = 0
    AUDIO = 1
    FEATURES = 2


class SampleFormat(IntEnum):
    S16 = 0
    S24 = 1
    S32 = 2
    F32 = 3


class GError(ctypes.Structure):
    _fields_ = (("domain", ctypes.c_uint32), ("code", c_int), ("message", c_char_p))


ADDRESS = c_void_p  # of a handle or an array
TEXT, TEXTS, ERROR = c_char_p, POINTER(c_char_p), POINTER(POINTER(GError))
# Of each speechfeat_NAME: the result, and then the arguments.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (TEXT,),
    "init": (c_int, ERROR),
    "block_get_data": (ADDRESS, ADDRESS, POINTER(c_int64), POINTER(c_int)),
    "block_get_frame_rate": (ctypes.c_double, ADDRESS),
    "block_get_time": (ctypes.c_double, ADDRESS),
    "block_get_field_name": (TEXT, ADDRESS, c_int),
    "block_get_text": (TEXT, ADDRESS, TEXT),
    "block_get_number": (ctypes.c_double, ADDRESS, TEXT),
    "block_get_warning": (TEXT, ADDRESS, c_int),
    "block_release": (None, ADDRESS),
    "line_new": (ADDRESS, TEXT, TEXTS, ERROR),
    "line_free": (None, ADDRESS),
    "line_get_input": (c_int, ADDRESS),
    "line_get_output": (c_int, ADDRESS),
    "line_get_foreign": (TEXT, ADDRESS),
    "line_get_unpredictable": (TEXT, ADDRESS),
    "line_get_dependence": (TEXT, ADDRESS),
    "line_get_remedy": (TEXT, ADDRESS),
    "line_get_variants": (c_int, ADDRESS),
    "line_get_prefix": (TEXT, ADDRESS, c_int),
    "line_get_silence": (c_float, ADDRESS),
    "line_get_frame_rate": (ctypes.c_double, ADDRESS),
    "line_run": (ADDRESS, ADDRESS, ADDRESS, ERROR),
    "line_run_batch": (ADDRESS, ADDRESS, ADDRESS, c_int64, c_float, ERROR),
    "line_plan_tensor": (
        ADDRESS,
        ADDRESS,
        ADDRESS,
        ADDRESS,
        c_int,
        TEXT,
        TEXT,
        c_int64,
        c_float,
        ERROR,
    ),
    "catalogue_open": (ADDRESS, TEXT, c_int, TEXTS, ERROR),
    "catalogue_free": (None, ADDRESS),
    "catalogue_get_count": (c_int64, ADDRESS),
    "catalogue_get_key": (TEXT, ADDRESS, c_int64),
    "catalogue_find": (c_int64, ADDRESS, TEXT),
    "catalogue_get_format": (TEXT, ADDRESS),
    "catalogue_get_field_name": (TEXT, ADDRESS, c_int),
    "catalogue_copy_texts": (c_size_t, ADDRESS, TEXT, ADDRESS, c_int64, TEXT, c_size_t),
    "catalogue_get_warning": (TEXT, ADDRESS, c_int),
    "catalogue_shuffle": (None, ADDRESS, c_int64, c_int64, ADDRESS),
    "catalogue_mark_field": (None, ADDRESS, TEXT, ADDRESS),
    "catalogue_new_view": (ADDRESS, ADDRESS, TEXTS, ERROR),
    "builder_new": (ADDRESS, TEXT, c_int, TEXTS, ERROR),
    "builder_add_file": (c_int, ADDRESS, TEXT, TEXT, c_int64, c_int64, TEXTS, ERROR),
    "builder_add_encoded": (c_int, ADDRESS, TEXT, ADDRESS, c_size_t, TEXTS, ERROR),
    "builder_add_samples": (
        c_int,
        ADDRESS,
        TEXT,
        ADDRESS,
        c_int64,
        c_int,
        c_int,
        c_int,
        TEXTS,
        ERROR,
    ),
    "builder_begin_list": (None, ADDRESS, TEXT),
    "builder_add_fault": (c_int, ADDRESS, TEXT, TEXT, ERROR),
    "builder_add_entries": (c_int, ADDRESS, ADDRESS, ADDRESS, c_int64, TEXT, TEXT, ERROR),
    "builder_finish": (ADDRESS, ADDRESS, ERROR),
    "builder_free": (None, ADDRESS),
    "input_new_samples": (ADDRESS, ADDRESS, c_int64, c_int, c_int, c_int),
    "input_new_features": (ADDRESS, ADDRESS, c_int64, c_int),
    "input_new_file": (ADDRESS, TEXT),
    "input_new_encoded": (ADDRESS, ADDRESS, c_size_t),
    "input_set_utterance": (None, ADDRESS, TEXT, TEXT, c_int64),
    "input_free": (None, ADDRESS),
    "stream_new": (ADDRESS, ADDRESS, ADDRESS, c_int, ERROR),
    "stream_push": (ADDRESS, ADDRESS, ADDRESS, c_int64, c_int, ERROR),
    "stream_free": (None, ADDRESS),
    "streams_new": (ADDRESS, ADDRESS),
    "streams_join": (c_int, ADDRESS, c_int64, ADDRESS, ERROR),
    "streams_leave": (None, ADDRESS, c_int64),
    "streams_push": (ADDRESS, ADDRESS, c_int64, ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS, ERROR),
    "streams_free": (None, ADDRESS),
    "batch_get_data": (ADDRESS, ADDRESS, POINTER(c_int64)),
    "batch_get_lengths": (POINTER(c_int64), ADDRESS, POINTER(c_int64)),
    "batch_get_true_lengths": (POINTER(c_int64), ADDRESS),
    "batch_get_frame_rate": (ctypes.c_double, ADDRESS),
    "batch_get_skipped": (TEXT, ADDRESS, c_int64),
    "batch_get_warning": (TEXT, ADDRESS, c_int),
    "batch_copy_to_host": (c_int, ADDRESS, ADDRESS, ERROR),
    "batch_to_dlpack": (ADDRESS, ADDRESS, c_ssize_t),
    "batch_get_workspace_size": (c_size_t, ADDRESS),
    "batch_enqueue": (c_int, ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS, c_ssize_t, ERROR),
    "batch_poll": (c_int, ADDRESS, c_int, ERROR),
    "batch_free": (None, ADDRESS),
    "dlpack_capsule_free": (None, ADDRESS),
    "survey_new": (ADDRESS, ADDRESS),
    "survey_set_exact": (None, ADDRESS, c_int),
    "survey_get_progress": (c_int64, ADDRESS, POINTER(c_int64)),
    "survey_get_stated_count": (c_int64, ADDRESS),
    "survey_read": (c_int, ADDRESS, ADDRESS, ERROR),
    "survey_predict_variant": (c_int, ADDRESS, ADDRESS, c_int64, c_int, ADDRESS, ERROR),
    "survey_get_skipped": (TEXT, ADDRESS, c_int64),
    "survey_cancel": (None, ADDRESS),
    "survey_free": (None, ADDRESS),
    "loader_new_numbered": (
        ADDRESS,
        ADDRESS,
        ADDRESS,
        ADDRESS,
        c_int64,
        ADDRESS,
        c_int64,
        c_float,
        TEXTS,
        ERROR,
    ),
    "loader_next": (ADDRESS, ADDRESS, c_int64, ERROR),
    "loader_free": (None, ADDRESS),
    "archive_open": (ADDRESS, TEXT, c_int, c_int, ERROR),
    "archive_next": (TEXT, ADDRESS, ERROR),
    "archive_get_data": (ADDRESS, ADDRESS, POINTER(c_int64), POINTER(c_int)),
    "archive_free": (None, ADDRESS),
    "reader_open": (ADDRESS, TEXT, ERROR),
    "reader_wait": (c_int, ADDRESS, ctypes.c_double),
    "reader_next": (ADDRESS, ADDRESS, ERROR),
    "reader_finish": (None, ADDRESS),
    "reader_take_warning": (ADDRESS, ADDRESS),
    "reader_close": (None, ADDRESS),
}


def _open() -> ctypes.CDLL:
    if bundled := _installation.bundled_library():
        try:
            return ctypes.CDLL(str(bundled))
        except OSError as error:
            raise Error(f"cannot load the library: {error}. Install the wheel again") from None
    # A second copy could not register its types beside those of an installed plugin. One that is
    # loaded later finds this copy by its soname.
    try:
        return ctypes.CDLL(SONAME, os.RTLD_NOLOAD)
    except OSError:
        pass
    folder = _installation.library_folder()
    try:
        return ctypes.CDLL(str(folder / SONAME) if folder else SONAME)
    except OSError as error:
        raise Error(
            f"cannot load the library: {error}. It needs GStreamer, libarchive, libcsv and YAJL; "
            "in a checkout, set SPEECHFEAT_BUILD to the build directory"
        ) from None


@cache
def library() -> ctypes.CDLL:
    """Loads it on first use."""
    opened = _open()
    opened.speechfeat_version.restype = c_char_p
    if (version := decode(opened.speechfeat_version())) != VERSION:
        raise Error(
            f"this process holds libspeechfeat {version}, but the package is {VERSION}; install "
            "the same version of the plugin and of the package"
        )
    return opened


@cache
def glib(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    """A function of the GLib that the library uses, with these types."""
    prefix = _installation.BUNDLED_SYMBOL_PREFIX if _installation.bundled_library() else ""
    return ctypes.CFUNCTYPE(result, *arguments)((prefix + name, library()))


def _raising(function: Callable[..., Any]) -> Callable[..., Any]:
    """Turns a function's GError into an exception."""
    error_pointer = POINTER(GError)

    def checked(*arguments: object) -> Any:
        error = error_pointer()
        result = function(*arguments, error)
        if error:
            message = decode(error.contents.message)
            glib("g_error_free", None, c_void_p)(error)
            raise Error(message)
        return result

    return checked


class _Functions:
    """api.NAME is speechfeat_NAME, without its GError argument."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in SIGNATURES:
            raise AttributeError(name)
        try:
            function = library()[f"speechfeat_{name}"]
        except AttributeError:
            raise Error(
                "this process holds a libspeechfeat that is older than the package; install the "
                "same version of the plugin and of the package"
            ) from None
        function.restype, *function.argtypes = SIGNATURES[name]
        bound = _raising(function) if SIGNATURES[name][-1] is ERROR else function
        setattr(self, name, bound)
        return bound


api = _Functions()


class Handle:
    """Owns an object of the library, and passes for its pointer in a call."""

    __slots__ = ("_as_parameter_", "_free")

    def __init__(self, pointer: int, free: Callable[[int], None]) -> None:
        self._free = free
        self._as_parameter_: int | None = pointer

    def close(self) -> None:
        pointer, self._as_parameter_ = self._as_parameter_, None
        if pointer:
            self._free(pointer)

    __del__ = close


def encode(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"expected a string, not {text!r}")
    if "\0" in text:
        raise ValueError(f"{text!r} holds a null character")
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def texts(strings: Iterable[str]) -> "ctypes.Array[c_char_p]":
    """A list of strings that ends with NULL."""
    encoded = [encode(string) for string in strings]
    return (c_char_p * (len(encoded) + 1))(*encoded)


def strings_of(get_string: Callable[[Any, int], bytes | None], owner: object) -> list[str]:
    """All that a function gives by index, such as the warnings of a block."""
    found: list[str] = []
    while (text := get_string(owner, len(found))) is not None:
        found.append(decode(text))
    return found
