"""A corpus as an object, which can be looked at, filtered and mixed."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _parquet, _records
from ._arrays import Integers
from ._catalogue import Catalogue, Options, Part, join, open_list
from ._line import StrPath, Value, whole_number
from ._mixture import Mixture, Window, apportion
from ._native import Error, Media, api, decode, encode
from ._records import Columns, Record
from ._survey import read_durations

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import SourceOptions

_CHUNK = 4096  # records that are made at one time


def _agree_on_options(catalogues: list[Catalogue]) -> Options:
    """Each corpus has been allowed its own commands, and all else must be the same."""
    options: dict[str, Value] = {}
    for catalogue in catalogues:
        options |= {name: value for name, value in catalogue.options.items() if value}
    for name in options.keys() - {"allow_commands", "threads"}:
        if any(catalogue.options.get(name) != options[name] for catalogue in catalogues):
            raise ValueError(f"the corpora differ in {name}; give it to all, or to the loader")
    return options


class Corpus:
    """A set of utterances, which can be inspected, filtered, mixed and given to a loader.

    `len()` counts the utterances, `in` tests a key, and iterating gives each one's record, as
    indexing does.

    Args:
        source: The path of anything that `corpussrc` reads, or of Parquet files. Or dicts such as
            `{"key": "u1", "audio": path, "text": "good day"}`, whose audio may also be the bytes of
            a file, or an array beside a `"sample_rate"`.
        text: A file of transcripts, with a key and its words on each line.
        columns: The names that the dicts or Parquet files use instead of the usual ones, such as
            `{"text": "words"}`.
        features: Whether the path holds stored features and not audio.
        on_error: `"skip"` leaves out an utterance that cannot be read. By default that is an error.
        threads: How many files to read at once. By default every core is used.
        options: Properties of `corpussrc`, or of `arkreader` for features, with `_` for `-`.
    """

    def __init__(
        self,
        source: StrPath | Iterable[Record],
        *,
        text: StrPath | None = None,
        columns: Columns | None = None,
        features: bool = False,
        on_error: Literal["fail", "skip"] | None = None,
        threads: int | None = None,
        **options: "Unpack[SourceOptions]",
    ) -> None:
        given: dict[str, Any] = {"on_error": on_error, "threads": threads, **options}
        self._mixture: Mixture | None = None
        self._catalogue, self._format = open_source(source, text, columns, features, given)

    def _derive(self, catalogue: Catalogue, form: str, mixture: Mixture | None = None) -> "Corpus":
        corpus = object.__new__(Corpus)
        corpus._catalogue, corpus._format, corpus._mixture = catalogue, form, mixture
        return corpus

    def __repr__(self) -> str:
        return f"<Corpus {self._catalogue.name!r}: {len(self)} utterances, read as {self.format}>"

    def __len__(self) -> int:
        return len(self._catalogue)

    @property
    def format(self) -> str:
        """The kind of corpus, such as `"lhotse"`, `"parquet"`, `"records"` or `"mix"`."""
        return self._format

    @property
    def fields(self) -> list[str]:
        """The names of the fields that any utterance has, such as `"text"` and `"speaker"`."""
        return self._catalogue.field_names()

    @property
    def keys(self) -> list[str]:
        """The name of each utterance, in order."""
        return self._catalogue.keys(np.arange(len(self)))

    @cached_property
    def durations(self) -> NDArray[np.float64]:
        """The seconds of each utterance, or 0 for one that cannot be read.

        Durations that the corpus does not state are read from the files' headers, once.
        """
        limits = {"min_duration": 0, "max_duration": 0}
        catalogue = self._catalogue.read_with({"on_error": "skip", **limits})
        seconds = read_durations(catalogue, False)[1]
        seconds.flags.writeable = False
        return seconds

    def _describe(self, entries: Integers) -> Iterator[dict[str, Any]]:
        columns: dict[str, Sequence[object]] = {
            "key": self._catalogue.keys(entries),
            "duration": self.durations[entries].tolist(),
        }
        for name in self.fields:
            columns.setdefault(name, self._catalogue.field(name, entries))
        return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))

    def __getitem__(self, which: int | str) -> dict[str, Any]:
        """Returns the record of the utterance with this index or key.

        A record is a dict of `"key"`, `"duration"` and the fields, without the audio. A field is a
        string, or `None` if this utterance lacks it.
        """
        if isinstance(which, str):
            if (entry := api.catalogue_find(self._catalogue.open(), encode(which))) < 0:
                raise KeyError(which)
        else:
            entry = range(len(self))[which]
        return next(self._describe(np.array([entry])))

    def __contains__(self, key: str) -> bool:
        return bool(api.catalogue_find(self._catalogue.open(), encode(key)) >= 0)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for first in range(0, len(self), _CHUNK):
            yield from self._describe(np.arange(first, min(first + _CHUNK, len(self))))

    def filter(
        self, keep: Callable[[dict[str, Any]], object] | Sequence[bool] | NDArray[np.bool_]
    ) -> "Corpus":
        """Returns a corpus with only some of the utterances. It is an `Error` to keep none.

        Args:
            keep: A function that gets each record and says whether to keep it, or a boolean for
                each utterance.
        """
        if self._mixture:
            raise TypeError("filter the corpora first, and then mix them")
        if callable(keep):
            mask = np.fromiter((bool(keep(record)) for record in self), bool, len(self))
        else:
            mask = np.asarray(keep)
        if mask.dtype != bool or mask.shape != (len(self),):
            raise TypeError(f"filter takes a function, or {len(self)} booleans")
        if not mask.any():
            raise Error(f"the filter keeps none of the {len(self)} utterances")
        source = self._catalogue
        part = Part(source, np.flatnonzero(mask))
        return self._derive(join(source.name, [part], source.options), self._format)

    @staticmethod
    def mix(
        corpora: "Sequence[Corpus] | Mapping[str, Corpus]",
        weights: Sequence[float] | None = None,
        *,
        size: int | None = None,
    ) -> "Corpus":
        """Returns one corpus that draws on several, each with its share of an epoch.

        A corpus that is larger than its share takes turns over the epochs. One that is smaller is
        repeated, with `rep2-` and so on before its keys.

        Args:
            corpora: A list of corpora whose keys differ, or a dict of them. The dict's names go
                before keys and speakers, which keeps them apart.
            weights: Each corpus's share of an epoch's utterances. By default the shares follow the
                sizes.
            size: The utterances in an epoch. By default there are as many as in all the corpora
                together.
        """
        is_named = isinstance(corpora, Mapping)
        members = list(corpora.values() if isinstance(corpora, Mapping) else corpora)
        prefixes = [f"{name}-" if is_named else "" for name in corpora]
        if not members or not all(isinstance(m, Corpus) and not m._mixture for m in members):
            raise TypeError("mix takes one or more of Corpus, none of them a mix by weight itself")
        weights = [len(member) for member in members] if weights is None else list(weights)
        if len(weights) != len(members) or not all(0 < weight < math.inf for weight in weights):
            raise ValueError(f"weights must be {len(members)} numbers above 0, not {weights}")
        total = sum(map(len, members)) if size is None else whole_number("size", size, 1, 2**31 - 1)
        counts = apportion(weights, total)
        if 0 in counts:
            raise ValueError(f"corpus {counts.index(0)} gets none of the {total} utterances")

        parts, windows, ends, end = [], [], [], 0
        for member, prefix, count in zip(members, prefixes, counts, strict=True):
            for copy in range(math.ceil(count / len(member))):
                repeat = f"rep{copy + 1}-" if copy else ""
                parts.append(Part(member._catalogue, None, repeat + prefix, prefix))
                end += len(member)
            if count % len(member):
                windows.append(Window(end - len(member), len(member), count % len(member)))
            ends.append(end)
        options = _agree_on_options([member._catalogue for member in members])
        try:
            catalogue = join("the mix", parts, options)
        except Error as error:
            if is_named or "duplicate key" not in str(error):
                raise
            raise Error(f'{error}; name the corpora, as in mix({{"a": a, "b": b}})') from None
        return members[0]._derive(catalogue, "mix", Mixture(tuple(ends), tuple(windows)))


def open_source(
    source: StrPath | Iterable[Record],
    text: StrPath | Literal[False] | None,
    columns: Columns | None,
    features: bool,
    options: Options,
) -> tuple[Catalogue, str]:
    """The catalogue of whatever a Corpus takes, and its format."""
    _records.check_columns(columns := dict(columns or {}))
    if isinstance(source, bytes | Mapping | Corpus):
        raise TypeError(f"expected a path or a list of records, not {type(source).__name__}")
    wanted = options.get("format") or "auto"
    if isinstance(source, str | os.PathLike):
        name = os.fsdecode(source)
        if features or not (
            wanted == "parquet" or (wanted == "auto" and _parquet.is_parquet(name))
        ):
            if columns:
                raise TypeError("columns is for records and Parquet files")
            catalogue = open_list(
                source, Media.FEATURES if features else Media.AUDIO, text, options
            )
            return catalogue, decode(api.catalogue_get_format(catalogue.open()) or b"features")
        options = {**options, "format": None}
        paths = [os.fspath(Path(path).absolute()) for path in _parquet.find_files(name)]
        form, recipe = "parquet", partial(_parquet.list_parquet, name, paths)
    else:
        name = form = "records"
        recipe = partial(_records.list_records, list(source))
    if text or features:
        raise TypeError(f"{'text' if text else 'features'} is for lists, not for {form}")
    try:
        catalogue = Catalogue(partial(recipe, columns, options), name, Media.AUDIO, options)
    except Error as error:
        if "key" in columns or "duplicate key" not in str(error):
            raise
        raise Error(f'{error}; to number the records, set columns={{"key": None}}') from None
    return catalogue.warn(), form
