"""Many live streams in one call."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Floats, Integers, take_block
from ._inputs import (
    INTEGER_SCALE,
    MAX_CHANNELS,
    Input,
    check_rate,
    has_integer_scale,
    sample_type,
    tensor_to_array,
    torch_of,
)
from ._line import Line, Properties, Value, whole_number
from ._locks import ProcessLocks
from ._native import Handle, Media, api
from ._warnings import warn_of_data

MAX_STREAMS = 1 << 20

Chunks = ArrayLike | Sequence[ArrayLike | None]


@dataclass(frozen=True)
class _Member:
    key: str | None
    speaker: str | None
    epoch: int
    sample_rate: int


@dataclass
class _Packed:
    """Chunks as runs of one contiguous array of [time] or [time, channels]."""

    samples: NDArray[Any]
    starts: Integers
    lengths: Integers

    def glance(self) -> NDArray[Any]:
        """The last sample of a few chunks. What lies between chunks may be anything."""
        some = np.flatnonzero(self.lengths)
        some = some[:: len(some) // 16 + 1]
        last = self.samples[self.starts[some] + self.lengths[some] - 1]
        return last.astype(sample_type(last.dtype))


def _one_for_each(name: str, values: ArrayLike, kind: type, count: int) -> NDArray[Any]:
    array = np.asarray(values)
    if array.size and array.dtype.kind not in ("b" if kind is np.bool_ else "iu"):
        wanted = "booleans" if kind is np.bool_ else "whole numbers"
        raise TypeError(f"{name} must be {wanted}, not {array.dtype}")
    if array.shape != (count,):
        raise ValueError(f"there are {count} chunks, but {name} has shape {list(array.shape)}")
    return np.ascontiguousarray(array, kind)


def _pack_array(chunks: NDArray[Any], lengths: ArrayLike | None) -> _Packed:
    if chunks.ndim < 2:
        raise ValueError(f"chunks must be [streams, samples], not {list(chunks.shape)}")
    count, width, *rest = chunks.shape
    if lengths is None:
        used = np.full(count, width, np.int64)
    else:
        used = _one_for_each("lengths", lengths, np.int64, count)
        if count and not 0 <= used.min() <= used.max() <= width:
            raise ValueError(f"lengths must be 0 to {width}")
    return _Packed(chunks.reshape(count * width, *rest), np.arange(count) * width, used)


def _pack_list(chunks: Sequence[Any]) -> _Packed:
    try:
        lengths = np.array([0 if chunk is None else len(chunk) for chunk in chunks], np.int64)
    except TypeError:
        raise TypeError("each chunk must be an array of samples, or None") from None
    given = [np.asarray(chunks[index]) for index in lengths.nonzero()[0].tolist()]
    types = {chunk.dtype for chunk in given}
    if any(dtype.kind == "S" for dtype in types):
        raise TypeError("bytes do not say their type of sample; use np.frombuffer(data, np.int16)")
    # Joining integers with floats would bring both to one type, but not to one scale.
    if len(types) > 1:
        raise TypeError(f"the chunks must be of one type, not {', '.join(sorted(map(str, types)))}")
    samples = np.concatenate(given) if given else np.empty(0, np.int16)
    return _Packed(samples, lengths.cumsum() - lengths, lengths)


def _pack(chunks: object, lengths: ArrayLike | None) -> _Packed:
    if isinstance(chunks, np.ndarray):
        return _pack_array(chunks, lengths)
    if not isinstance(chunks, list | tuple):
        raise TypeError(f"chunks must be an array or a list, not {type(chunks).__name__}")
    if lengths is not None:
        raise ValueError("lengths are for an array of chunks; in a list, cut each chunk itself")
    return _pack_list(chunks)


def _address(array: NDArray[Any] | None) -> int | None:
    return None if array is None else array.ctypes.data


class Streams:
    """Computes features of many live streams in one call, as a server needs.

    Each stream gets the rows that it would get alone. A call works on one core and releases the
    interpreter lock, so for more cores give each thread its own `Streams`. `len()` counts the
    streams, and `in` tests a stream's number.

    Args:
        line: The elements that every stream goes through, such as `"fbank ! cmvn mode=sliding"`.
        count: How many streams there are at first. They are numbered from 0.
        sample_rate: The rate in Hz of every stream that does not join with its own.
        channels: The audio's channels. If the line begins with features, their columns.
        properties: Options by element, such as `{"cmvn": {"stats": path}}`. Values need no quoting
            here.
        seed: The seed of every element that has none in the line.
    """

    def __init__(
        self,
        line: str = "fbank",
        count: int = 0,
        *,
        sample_rate: int = 16000,
        channels: int = 1,
        properties: Properties | None = None,
        seed: int = 0,
    ) -> None:
        count = whole_number("count", count, 0, MAX_STREAMS)
        self._sample_rate = check_rate(sample_rate)
        defaults: dict[str, Value] = {"backend": "cpu", "seed": whole_number("seed", seed, 0)}
        self._line = Line.of(line, properties or {}, defaults).build()
        self._takes_features = api.line_get_input(self._line) == Media.FEATURES
        most = 2**31 - 1 if self._takes_features else MAX_CHANNELS
        self._channels = whole_number("channels", channels, 1, most)

        # The first samples say their type. Until then it is taken to be the usual one.
        self._dtype = np.dtype("<f4" if self._takes_features else "<i2")
        self._has_samples = self._told_scale = False
        self._handle = Handle(api.streams_new(self._line), api.streams_free)
        self._members: dict[int, _Member] = {}
        self._vacant: list[int] = []
        self._locks = ProcessLocks()
        for _ in range(count):
            self.join()

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, stream: object) -> bool:
        return stream in self._members

    def __reduce__(self) -> NoReturn:
        raise TypeError("Streams cannot be pickled or copied; make them where they are used")

    def _begin(self, number: int, member: _Member) -> None:
        nothing = np.empty((0, self._channels), self._dtype)
        if self._takes_features:
            like = Input.of_features(nothing)
        else:
            like = Input.of_samples(nothing, member.sample_rate)
        api.streams_join(self._handle, number, like.name(member.key, member.speaker, member.epoch))

    def join(
        self,
        key: str | None = None,
        *,
        speaker: str | None = None,
        epoch: int = 0,
        sample_rate: int | None = None,
    ) -> int:
        """Adds a stream, and returns its number, which is the lowest that is free.

        Args:
            key: The stream's name, which decides its dither and augmentation.
            speaker: The speaker whose stored statistics `cmvn` uses.
            epoch: Each epoch gives other random draws.
            sample_rate: The stream's own rate in Hz.
        """
        member = _Member(
            key, speaker, epoch, self._sample_rate if sample_rate is None else sample_rate
        )
        with self._locks.own():
            number = self._vacant[0] if self._vacant else len(self._members)
            self._begin(number, member)
            if self._vacant:
                heapq.heappop(self._vacant)
            self._members[number] = member
        return number

    def leave(self, stream: int) -> None:
        """Removes a stream and frees its number. To get its last rows, call `end()` first."""
        number = whole_number("stream", stream, 0)
        with self._locks.own():
            if self._members.pop(number, None) is None:
                raise _native.Error(f"stream {number} has not joined, or has left")
            api.streams_leave(self._handle, number)
            heapq.heappush(self._vacant, number)

    def end(self, stream: int) -> Floats:
        """Ends a stream's utterance and returns its last rows. Its next samples begin another."""
        rows: Floats = self.push([None], streams=[stream], ends=[True])[0]
        return rows

    def _accept(self, samples: NDArray[Any]) -> NDArray[Any]:
        """The samples as the library reads them, if they are like those before."""
        if (samples.shape[1:] or (1,)) != (self._channels,):
            shape = ", ".join(["time", *map(str, samples.shape[1:])])
            raise ValueError(f"a chunk of [{shape}] does not fit channels={self._channels}")
        dtype = sample_type(samples.dtype)
        if self._takes_features and dtype != self._dtype:
            raise TypeError(f"this line takes features, which must be floats, not {samples.dtype}")
        if dtype != self._dtype:
            if self._has_samples:
                raise TypeError(f"the samples so far were {self._dtype}, but these are {dtype}")
            self._dtype = dtype
            for number, member in self._members.items():
                self._begin(number, member)
        return np.ascontiguousarray(samples, dtype)

    def push(
        self,
        chunks: Chunks,
        *,
        streams: ArrayLike | None = None,
        lengths: ArrayLike | None = None,
        ends: ArrayLike | None = None,
    ) -> tuple[Any, Any]:
        """Takes the next samples of many streams, and returns `rows` and `counts`.

        `rows` is float32 `[rows, dim]`, with all the new rows in the order of the chunks. `counts`
        says how many each chunk gave, so `np.split(rows, counts.cumsum()[:-1])` separates them.

        Args:
            chunks: An array or CPU tensor `[streams, samples]`, or a list of arrays of any length,
                with `None` for no samples.
            streams: The number of the stream that each chunk is for. By default chunk i is for
                stream i.
            lengths: How many samples of each row count, if `chunks` is an array.
            ends: For each chunk, whether it ends its stream's utterance, as `end()` does.
        """
        torch = torch_of(chunks)
        packed = _pack(tensor_to_array(chunks) if torch else chunks, lengths)
        count = len(packed.lengths)
        numbers = None if streams is None else _one_for_each("streams", streams, np.int64, count)
        endings = None if ends is None else _one_for_each("ends", ends, np.bool_, count)
        counts = np.empty(count, np.int64)

        with self._locks.own():
            has_samples = bool(packed.lengths.any())
            samples = self._accept(packed.samples) if has_samples else packed.samples
            data = samples.ctypes.data + packed.starts * (samples.itemsize * self._channels)
            arrays = (numbers, data, packed.lengths, endings, counts)
            rows, messages = take_block(
                api.streams_push(self._handle, count, *map(_address, arrays))
            )
            self._has_samples |= has_samples
        may_warn = samples.dtype.kind == "f" and not (self._told_scale or self._takes_features)
        if may_warn and has_integer_scale(packed.glance()):
            self._told_scale = True
            messages.append(INTEGER_SCALE)
        warn_of_data(messages)
        return (torch.from_numpy(rows), torch.from_numpy(counts)) if torch else (rows, counts)
