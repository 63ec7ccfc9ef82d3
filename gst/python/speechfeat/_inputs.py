"""Arrays, tensors, paths and bytes, as inputs of the library."""

import os
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._line import whole_number
from ._native import SampleFormat, api

MAX_CHANNELS = 1024
INTEGER_SCALE = "float samples must run from -1 to 1; divide these by 32768, or pass int16"

_FLOAT = np.dtype("<f4")
_FORMATS = {
    np.dtype("<i2"): int(SampleFormat.S16),
    np.dtype("<i4"): int(SampleFormat.S32),
    _FLOAT: int(SampleFormat.F32),
}
_MOST_MICROPHONES = 64  # more channels than these, and than samples, are an array on its side
_LOUDEST = 32  # times full scale, which no gain or mixing reaches


def torch_of(value: object) -> Any:
    """The torch module if the value is a tensor, which it can only be once that is imported."""
    if type(value) is np.ndarray:
        return None
    torch = sys.modules.get("torch")
    return torch if torch is not None and isinstance(value, torch.Tensor) else None


def tensor_to_array(tensor: Any) -> NDArray[Any]:
    if tensor.device.type != "cpu":
        raise TypeError(f"the tensor is on {tensor.device}, not on the CPU; pass tensor.cpu()")
    if tensor.requires_grad:
        tensor = tensor.detach()
    if tensor.element_size() < 4 and tensor.is_floating_point():
        tensor = tensor.float()  # numpy has no bfloat16
    array: NDArray[Any] = tensor.numpy()
    return array


def _is_time_first(time: int, channels: int) -> bool:
    return 0 < channels <= min(max(time, _MOST_MICROPHONES), MAX_CHANNELS)


def is_channels_first(array: Any) -> bool:
    """Whether it is [channels, time]: one row, or too wide to be [time, channels]."""
    if array.ndim != 2 or not 0 < len(array) <= _MOST_MICROPHONES:
        return False
    return len(array) == 1 or not _is_time_first(*array.shape)


def sample_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type that the library reads such samples as."""
    if dtype in _FORMATS:
        return dtype
    nearest = _FLOAT if dtype.kind == "f" else dtype.newbyteorder("<")
    if nearest not in _FORMATS:
        raise TypeError(f"samples must be int16, int32 or floats from -1 to 1, not {dtype}")
    return nearest


def as_audio(samples: ArrayLike) -> NDArray[Any]:
    """[time] or [time, channels], in a type and a layout that the library reads."""
    array = np.asarray(samples)
    dtype = sample_type(array.dtype)
    if array.ndim != 1 and (array.ndim != 2 or not _is_time_first(*array.shape)):
        raise ValueError(f"samples must be [time] or [time, channels], not {list(array.shape)}")
    return np.ascontiguousarray(array, dtype)


def check_rate(sample_rate: int | None) -> int:
    if sample_rate is None:
        raise TypeError("samples do not say their rate; pass it, as in sample_rate=16000")
    return whole_number("sample_rate", sample_rate, 1, 2**31 - 1)


def count_channels(audio: NDArray[Any]) -> int:
    return 1 if audio.ndim == 1 else audio.shape[1]


def sample_format_of(audio: NDArray[Any]) -> int:
    return _FORMATS[audio.dtype]


def has_integer_scale(audio: NDArray[Any]) -> bool:
    """Whether floats are far beyond full scale, as Kaldi's are. A few samples tell."""
    if audio.dtype != _FLOAT or not audio.size:
        return False
    some: list[float] = audio.ravel()[:: audio.size // 16 + 1].tolist()
    return max(some) > _LOUDEST or min(some) < -_LOUDEST


class Input(_native.Handle):
    """An input of the library, with the array whose memory it reads."""

    __slots__ = ("_array",)

    def __init__(self, pointer: int, array: object = None) -> None:
        self._free = api.input_free
        self._as_parameter_ = pointer
        self._array = array

    @classmethod
    def of_samples(cls, audio: NDArray[Any], sample_rate: int | None) -> "Input":
        """`audio` comes from as_audio()."""
        rate = check_rate(sample_rate)
        data, sample_format = audio.ctypes.data, _FORMATS[audio.dtype]
        pointer = api.input_new_samples(
            data, len(audio), sample_format, count_channels(audio), rate
        )
        return cls(pointer, audio)

    @classmethod
    def of_features(cls, values: ArrayLike) -> "Input":
        array = np.asarray(values)
        if array.dtype.kind != "f":
            raise TypeError(f"this line takes features, which must be floats, not {array.dtype}")
        if array.ndim != 2:
            raise ValueError(f"this line takes features as [frames, dim], not {list(array.shape)}")
        array = np.ascontiguousarray(array, _FLOAT)
        dim = whole_number("dim", array.shape[1], 1, 2**31 - 1)
        return cls(api.input_new_features(array.ctypes.data, len(array), dim), array)

    @classmethod
    def of_file(cls, source: object) -> "Input | None":
        """For a path, the bytes of a file, or an open binary file. None for anything else."""
        if isinstance(source, str | os.PathLike):
            return cls(api.input_new_file(_native.encode(os.fsdecode(source))))
        if hasattr(source, "read"):
            source = source.read()
            if isinstance(source, str):
                raise TypeError('an audio file must be opened in binary mode, "rb"')
        if not isinstance(source, bytes | bytearray | memoryview):
            return None
        array = np.frombuffer(source, np.uint8)
        return cls(api.input_new_encoded(array.ctypes.data, len(array)), array)

    def name(self, key: str | None, speaker: str | None, epoch: int) -> "Input":
        api.input_set_utterance(
            self._as_parameter_,
            None if key is None else _native.encode(key),
            None if speaker is None else _native.encode(speaker),
            whole_number("epoch", epoch, 0),
        )
        return self
