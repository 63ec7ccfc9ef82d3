"""The library's catalogue of a corpus, with all that another process needs to make it again."""

import ctypes
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Integers
from ._line import StrPath, Value, to_options
from ._native import Error, Handle, Media, api, decode, encode
from ._warnings import warn_of_data

# Makes the library's object. What that needs in order to last, such as a file, goes on the stack.
Recipe = Callable[[ExitStack], int]
Options = Mapping[str, Value]

_CHUNK = 1 << 14  # entries whose texts are in memory at one time
_NO_TEXT = b"\xff"
_LIST_OPTIONS = ("format", "segments", "text", "utt2spk")


class Catalogue:
    """The utterances of a corpus. Its lists are read once in each process."""

    def __init__(self, recipe: Recipe, name: str, media: Media, options: Options) -> None:
        self.name, self.media = name, media
        # Those that say how its utterances are read.
        self.options = {
            n: v for n, v in options.items() if v is not None and n not in _LIST_OPTIONS
        }
        self._recipe = recipe
        self._opened: tuple[Handle, ExitStack] | None = None
        self._fingerprint: bytes | None = None
        self._count: int = api.catalogue_get_count(self.open())

    def __getstate__(self) -> dict[str, object]:
        self._fingerprint = self._fingerprint or self._take_fingerprint()
        return self.__dict__ | {"_opened": None}

    def _take_fingerprint(self) -> bytes:
        digest = hashlib.blake2b(digest_size=16)
        for part in self.joined_keys(np.arange(api.catalogue_get_count(self.open()))):
            digest.update(part)
        return digest.digest()

    def open(self) -> Handle:
        if self._opened is None:
            with ExitStack() as needs:
                handle = Handle(self._recipe(needs), api.catalogue_free)
                self._opened = handle, needs.pop_all()
            if self._fingerprint and self._fingerprint != self._take_fingerprint():
                self._opened = None
                raise Error("the corpus has changed since the loader was made")
        return self._opened[0]

    def __len__(self) -> int:
        return self._count

    @property
    def skips_faults(self) -> bool:
        return self.options.get("on_error") == "skip"

    def key(self, entry: int) -> str:
        return decode(api.catalogue_get_key(self.open(), entry))

    def field_names(self) -> list[str]:
        return _native.strings_of(api.catalogue_get_field_name, self.open())

    def check_fields(self, names: Sequence[str]) -> tuple[str, ...]:
        if isinstance(names, str):
            raise TypeError(f"fields must be a list of names, such as [{names!r}]")
        known = self.field_names()
        if unknown := [name for name in names if name not in known]:
            others = f"its fields are {', '.join(known)}" if known else "it has no fields"
            raise Error(f"no utterance of {self.name} has a field {unknown[0]!r}; {others}")
        return tuple(names)

    def _copy_texts(self, name: str | None, entries: Integers | Sequence[int]) -> bytes:
        """A field or the keys of some entries, each with a NUL after it."""
        numbers = np.ascontiguousarray(entries, np.int64)
        arguments = self.open(), name and encode(name), numbers.ctypes, len(numbers)
        room = ctypes.create_string_buffer(128 * len(numbers))
        if (size := api.catalogue_copy_texts(*arguments, room, len(room))) > len(room):
            room = ctypes.create_string_buffer(size)
            api.catalogue_copy_texts(*arguments, room, size)
        return ctypes.string_at(room, size)

    def keys(self, entries: Integers | Sequence[int]) -> list[str]:
        return decode(self._copy_texts(None, entries)).split("\0")[:-1]

    def field(self, name: str, entries: Integers | Sequence[int]) -> list[str | None]:
        values = self._copy_texts(name, entries).split(b"\0")[:-1]
        return [None if value == _NO_TEXT else decode(value) for value in values]

    def joined_keys(self, entries: Integers) -> Iterator[bytes]:
        """The keys with line ends between them, in parts."""
        for first in range(0, len(entries), _CHUNK):
            part = self._copy_texts(None, entries[first : first + _CHUNK]).replace(b"\0", b"\n")
            yield part if first + _CHUNK < len(entries) else part[:-1]

    def has_field(self, name: str) -> NDArray[np.bool_]:
        found = np.empty(len(self), bool)
        api.catalogue_mark_field(self.open(), encode(name), found.ctypes)
        return found

    def shuffle(self, seed: int, epoch: int) -> Integers:
        entries = np.empty(len(self), np.int64)
        api.catalogue_shuffle(self.open(), seed, epoch, entries.ctypes.data)
        return entries

    def read_with(self, options: Options) -> "Catalogue":
        """The same utterances, with other options for reading them."""
        if late := [name for name in _LIST_OPTIONS if options.get(name) is not None]:
            raise TypeError(f"give {late[0]} to the Corpus, which has read its lists already")
        given = {name: value for name, value in options.items() if value is not None}
        recipe = partial(_make_view, self, to_options(given))
        return Catalogue(recipe, self.name, self.media, self.options | given)

    def warn(self) -> "Catalogue":
        """Passes on what the library has to say about the lists."""
        warn_of_data(_native.strings_of(api.catalogue_get_warning, self.open()))
        return self


def _make_view(source: Catalogue, options: tuple[str, ...], needs: ExitStack) -> int:
    pointer: int = api.catalogue_new_view(source.open(), _native.texts(options))
    return pointer


def _read_lists(
    location: str, folder: str, media: Media, options: Options, needs: ExitStack
) -> int:
    """`folder` is the working directory that relative paths were given in."""
    if folder != _working_directory():
        prefix = location[:4] if location[:4] in ("ark:", "scp:") else ""
        location = prefix + os.fspath(Path(folder, location.removeprefix(prefix)))
        paths = {name: options.get(name) for name in ("segments", "text", "utt2spk")}
        moved = {n: Path(folder, p) for n, p in paths.items() if isinstance(p, str | os.PathLike)}
        options = {**options, **moved}
    pointer: int = api.catalogue_open(encode(location), media, _native.texts(to_options(options)))
    return pointer


def _working_directory() -> str:
    try:
        return os.fspath(Path.cwd())
    except OSError:
        return ""


def open_list(
    location: StrPath, media: Media, text: StrPath | Literal[False] | None, options: Options
) -> Catalogue:
    """The corpus at a location that corpussrc takes, or for features arkreader."""
    # A link that leads nowhere is an error, not a corpus without transcripts.
    own = Path(location, "text")
    if text is None and (own.is_file() or (own.is_symlink() and not own.exists())):
        text = own
    options = {**options, "text": text or None}
    if media == Media.FEATURES and Path(location).is_dir():
        speakers = Path(location, "utt2spk")
        location = Path(location, "feats.scp")
        options = {"utt2spk": speakers if speakers.exists() else None, **options}
    name = os.fspath(location)
    recipe = partial(_read_lists, name, _working_directory(), media, options)
    catalogue = Catalogue(recipe, name, media, options).warn()
    if text and "text" not in catalogue.field_names():
        raise Error(f"{text} has no transcript for utterance {catalogue.key(0)}, nor for any other")
    return catalogue


def new_builder(name: str, media: Media, options: Options) -> Handle:
    pointer = api.builder_new(encode(name), media, _native.texts(to_options(options)))
    return Handle(pointer, api.builder_free)


class Part(NamedTuple):
    """Entries of a catalogue that go into another."""

    catalogue: Catalogue
    entries: Integers | None  # None for all
    key_prefix: str = ""
    speaker_prefix: str = ""


def _join(name: str, parts: list[Part], options: Options, needs: ExitStack) -> int:
    builder = new_builder(name, parts[0].catalogue.media, options)
    for catalogue, entries, key_prefix, speaker_prefix in parts:
        api.builder_add_entries(
            builder,
            catalogue.open(),
            None if entries is None else entries.ctypes,
            len(catalogue if entries is None else entries),
            encode(key_prefix),
            encode(speaker_prefix),
        )
    pointer: int = api.builder_finish(builder)
    return pointer


def join(name: str, parts: Iterable[Part], options: Options) -> Catalogue:
    listed = list(parts)
    recipe = partial(_join, name, listed, options)
    return Catalogue(recipe, name, listed[0].catalogue.media, options).warn()
