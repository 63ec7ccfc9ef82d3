"""Any line as a function, and load()."""

import ctypes
import os
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Floats, NativeBatch, take_block
from ._hosts import find_card
from ._inputs import (
    INTEGER_SCALE,
    Input,
    as_audio,
    has_integer_scale,
    is_channels_first,
    tensor_to_array,
    torch_of,
)
from ._line import Line, PadValue, Properties, StrPath, Value, choose_padding, whole_number
from ._native import Error, Media, api
from ._tensors import InFlight, PlannedBatch, is_on_card, lengths_on_host, never_compiled
from ._warnings import warn_of_data

Encoded = StrPath | bytes | bytearray | memoryview
Item = ArrayLike | Encoded
T = TypeVar("T")


def _epoch_for(key: str | None, epoch: int) -> int:
    """Without a key, a random epoch makes every draw new, in any thread or copy of the process."""
    if key is not None:
        return epoch
    whole_number("epoch", epoch, 0)
    return int.from_bytes(os.urandom(8), "little") >> 1


def _one_for_each(name: str, values: Iterable[T] | None, count: int) -> list[T | None]:
    if values is None:
        return [None] * count
    if isinstance(values, str):
        raise TypeError(f"{name} must be a list with one for each item, not a string")
    if len(listed := [*values]) != count:
        raise ValueError(f"there are {count} items, but {len(listed)} {name}")
    return [*listed]


def _split(items: Any, lengths: Any, takes_features: bool) -> list[Any]:
    """The items of a list, or the rows of a padded array without their padding."""
    if isinstance(items, str | bytes | bytearray | memoryview | os.PathLike):
        raise TypeError("batch() takes a list of items; for one, call the pipeline itself")
    if isinstance(items, np.ndarray) and items.dtype.kind in "fiu":
        if items.ndim < 2:
            raise ValueError(f"a padded batch must be [B, T], not {list(items.shape)}")
    elif lengths is not None:
        raise ValueError("lengths are for a padded [B, T] array; in a list, cut each item itself")
    rows = list(items)
    if not rows:
        raise ValueError("batch() needs at least one item")
    if lengths is None:
        return rows

    if is_channels_first(rows[0]) and not takes_features:
        rows = [row.T for row in rows]
    counts: list[Any] = _one_for_each(
        "lengths", np.asarray(lengths_on_host(lengths)).tolist(), len(rows)
    )
    for number, count in enumerate(counts):
        rows[number] = rows[number][: whole_number("a length", count, 0, len(rows[number]))]
    return rows


class Pipeline:
    """A line of elements that is called like a function, on arrays, tensors or files.

    It can be pickled, called from many threads at once, and used in a forked child.

    Args:
        line: Elements and their properties, such as `"tempo-augment ! fbank num-mel-bins=80"`.
        properties: Options by element, such as `{"cmvn": {"stats": path}}`. Values need no quoting
            here.
        seed: The seed of every element that has none in the line.
        threads: How many items `batch()` works on at once. 0 uses every core.
        backend: Where to compute, for every element that does not say. With `"cuda"`, the pipeline
            also takes torch tensors that are on a GPU, and computes on their card and its current
            stream.
        device: The number of the GPU, with `backend="cuda"`. By default it is torch's current one
            if torch has begun to use CUDA, and else the one with most free memory.
    """

    def __init__(
        self,
        line: str = "fbank",
        *,
        properties: Properties | None = None,
        seed: int = 0,
        threads: int = 0,
        backend: Literal["cpu", "cuda"] = "cpu",
        device: int | None = None,
    ) -> None:
        if backend not in ("cpu", "cuda"):
            raise ValueError(f"backend must be cpu or cuda, not {backend!r}")
        if device is not None and backend != "cuda":
            raise ValueError('device is the number of a GPU, and needs backend="cuda"')
        defaults: dict[str, Value] = {
            "backend": backend,
            "device": None if device is None else whole_number("device", device, 0),
            "seed": whole_number("seed", seed, 0),
            "threads": whole_number("threads", threads, 0, 1024),
        }
        self.__setstate__(Line.of(line, properties or {}, defaults))

    def __getstate__(self) -> Line:
        return self._line

    def __setstate__(self, line: Line) -> None:
        self._line, self._in_flight = line, InFlight()
        self._is_for_cuda = "backend=cuda" in line.options
        # Another card than torch's would get a context that it may never need.
        card = find_card() if self._is_for_cuda else None
        if card is not None and not any(option.startswith("device=") for option in line.options):
            line = line.with_options({}, {"device": card})
        self._handle = line.build()
        if dependence := api.line_get_dependence(self._handle):
            remedy = api.line_get_remedy(self._handle)
            raise Error(f"{dependence.decode()} depends on other utterances; {remedy.decode()}")
        if api.line_get_variants(self._handle) > 1:
            raise Error(
                "expand is for making a corpus larger, as a Loader can; leave it out, and each "
                "call draws from the factors"
            )
        self._takes_features = api.line_get_input(self._handle) == Media.FEATURES
        self._gives_features = api.line_get_output(self._handle) == Media.FEATURES

    def __repr__(self) -> str:
        return f"Pipeline({self._line.description!r})"

    def _take(
        self, item: Any, sample_rate: int | None, messages: list[str]
    ) -> tuple[Input, NDArray[Any] | None]:
        """The input for an item that is no tensor, and the item as an array if it is one."""
        if type(item) is not np.ndarray and (encoded := Input.of_file(item)):
            return encoded, None
        array = np.asarray(item)
        if self._takes_features:
            return Input.of_features(array), array
        audio = as_audio(array.T if is_channels_first(array) else array)
        if has_integer_scale(audio):
            messages.append(INTEGER_SCALE)
        return Input.of_samples(audio, sample_rate), array

    @never_compiled
    def _compute_on_card(
        self,
        tensor: Any,
        sample_rate: int | None,
        lengths: Any,
        keys: Sequence[str | None] | None,
        speakers: Sequence[str | None] | None,
        epoch: int,
        pad_value: PadValue,
        which_lengths: str | None,
    ) -> tuple[Any, Any]:
        if not self._is_for_cuda:
            raise TypeError(
                f'the tensor is on {tensor.device}; give the Pipeline backend="cuda", or pass '
                "tensor.cpu()"
            )
        if keys is not None:
            keys = _one_for_each("keys", keys, len(tensor))
        if speakers is not None:
            speakers = _one_for_each("speakers", speakers, len(tensor))
        if keys and None in keys:
            raise TypeError("on a GPU, give a key for every item or for none")
        epoch = whole_number("epoch", epoch, 0) if keys else _epoch_for(None, epoch) >> 1

        self._in_flight.collect()
        batch = PlannedBatch.of_tensor(
            self._handle,
            tensor,
            lengths,
            sample_rate,
            keys,
            speakers,
            epoch,
            choose_padding(pad_value, self._handle),
            self._takes_features,
        )
        result = batch.enqueue(torch_of(tensor), which_lengths)
        self._in_flight.add(batch)
        return result

    def _call_on_card(
        self, tensor: Any, sample_rate: int | None, key: str | None, speaker: str | None, epoch: int
    ) -> Any:
        if tensor.ndim != 2 and (self._takes_features or tensor.ndim != 1):
            wanted = "[frames, dim]" if self._takes_features else "[time] or [time, channels]"
            raise ValueError(f"this line takes {wanted}, not {list(tensor.shape)}")
        keys = None if key is None else [key]
        output = self._compute_on_card(
            tensor[None], sample_rate, None, keys, [speaker], epoch, 0.0, None
        )[0][0]
        if self._gives_features:
            return output
        if is_channels_first(tensor):
            return output.transpose(0, 1).contiguous()
        return output[:, 0] if tensor.ndim == 1 else output

    def synchronize(self) -> None:
        """Waits until the GPU has done this pipeline's work, and gives the warnings from it.

        Without this call, a warning about a tensor's samples, such as NaN, comes with a later call.
        You never need it to use the results.
        """
        self._in_flight.collect(wait=True)

    def __call__(
        self,
        audio: Item,
        sample_rate: int | None = None,
        *,
        key: str | None = None,
        speaker: str | None = None,
        epoch: int = 0,
    ) -> Any:
        """Runs the line on one utterance, and returns its features as float32 `[frames, dim]`.

        A tensor gives a tensor. A line that ends in audio returns floats, in the layout of its
        input.

        Args:
            audio: A path, the bytes of an audio file, an open binary file, or samples. Samples are
                an array or tensor of int16, int32 or floats from -1 to 1, as `[time]`, `[time,
                channels]` or `[channels, time]`. A line that begins with features takes `[frames,
                dim]`.
            sample_rate: The rate of the samples in Hz, which they require. A file has its own.
            key: The utterance's name. With it, dither and augmentation are those that the utterance
                gets in a corpus. Without it, every call draws afresh.
            speaker: The speaker whose stored statistics `cmvn` uses.
            epoch: Each epoch gives a key other random draws.
        """
        if is_on_card(audio):
            return self._call_on_card(audio, sample_rate, key, speaker, epoch)
        torch = torch_of(audio)
        messages: list[str] = []
        source, array = self._take(
            tensor_to_array(audio) if torch else audio, sample_rate, messages
        )
        source.name(key, speaker, _epoch_for(key, epoch))
        output, more = take_block(api.line_run(self._handle, source))
        warn_of_data(more + messages)

        if not self._gives_features:
            if array is not None and is_channels_first(array):
                output = np.ascontiguousarray(output.T)
            elif output.shape[1] == 1 and (array is None or array.ndim == 1):
                output = output[:, 0]
        return torch.from_numpy(output) if torch else output

    def batch(
        self,
        items: Sequence[Item] | ArrayLike,
        sample_rate: int | None = None,
        *,
        lengths: ArrayLike | None = None,
        keys: Sequence[str] | None = None,
        speakers: Sequence[str] | None = None,
        epoch: int = 0,
        pad_value: PadValue = 0.0,
        true_lengths: bool = False,
    ) -> tuple[Any, Any]:
        """Runs the line on several utterances, and returns padded features and their lengths.

        The features are float32 `[B, T, dim]` and the lengths int64 `[B]`. Audio comes back as `[B,
        T]` or `[B, T, channels]`. Tensors give tensors, on the same device.

        Args:
            items: A list of anything that a call takes, or one padded array or tensor `[B, T]`. On
                a GPU it must be the padded tensor.
            sample_rate: The rate of the samples in Hz, as in a call.
            lengths: The length of each row of a padded input. Keep it on the host: if it is on a
                GPU, the call has to wait for it.
            keys: A key for each item, as in a call.
            speakers: A speaker for each item, as in a call.
            epoch: Each epoch gives the keys other random draws.
            pad_value: What follows an item's last frame. `"silence"` is what the filter bank gives
                for digital silence, and 0 for audio, for cepstra and after `cmvn`.
            true_lengths: Whether the lengths leave out padding that the line itself adds, as with
                `pad-duration`.
        """
        if is_on_card(items):
            which = "true" if true_lengths else "padded"
            values, frames = self._compute_on_card(
                items, sample_rate, lengths, keys, speakers, epoch, pad_value, which
            )
            is_mono = not self._gives_features and values.shape[2] == 1
            return values[:, :, 0] if is_mono else values, frames
        torch = torch_of(items)
        rows = _split(tensor_to_array(items) if torch else items, lengths, self._takes_features)
        names = _one_for_each("keys", keys, len(rows))
        people = _one_for_each("speakers", speakers, len(rows))
        sources, messages = [], list[str]()
        for row, key, speaker in zip(rows, names, people, strict=True):
            if is_on_card(row):
                raise TypeError("tensors on a GPU must come as one padded [B, T], with lengths")
            own_torch = torch_of(row)
            torch = torch or own_torch
            source, _ = self._take(
                tensor_to_array(row) if own_torch else row, sample_rate, messages
            )
            sources.append(source.name(key, speaker, _epoch_for(key, epoch)))

        pointers = (ctypes.c_void_p * len(sources))(*(s._as_parameter_ for s in sources))
        padding = choose_padding(pad_value, self._handle)
        batch = NativeBatch(api.line_run_batch(self._handle, pointers, len(sources), padding))
        warn_of_data(batch.warnings + messages[:1])
        output = batch.host_array()
        if not self._gives_features and output.shape[2] == 1:
            output = output[:, :, 0]
        counts = batch.true_lengths if true_lengths else batch.lengths
        if torch:
            return torch.from_numpy(output), torch.from_numpy(counts)
        return output, counts


@cache
def _decoder() -> _native.Handle:
    return Line.of("", {}, {}).build()


def load(audio: Encoded) -> tuple[Floats, int]:
    """Decodes an audio file, and returns its samples and their rate in Hz.

    The samples are float32 from -1 to 1, as `[time]`, or `[time, channels]` if there are several
    channels.

    Args:
        audio: A path, the bytes of a file, or an open binary file.
    """
    source = Input.of_file(audio)
    if source is None:
        raise TypeError(f"expected a path or the bytes of a file, not {type(audio).__name__}")
    block = api.line_run(_decoder(), source)
    rate = int(api.block_get_frame_rate(block))
    samples, messages = take_block(block)
    warn_of_data(messages)
    return samples[:, 0] if samples.shape[1] == 1 else samples, rate
