"""Arrays over the library's memory, which lasts as long as anything refers to it."""

import ctypes
from functools import cache
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._native import Handle, api

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

_DLPACK_CUDA = 2


class _HostMemory:
    """The base of a numpy array."""

    __slots__ = ("__array_interface__", "_owner")

    def __init__(self, owner: Handle, data: int, shape: tuple[int, ...]) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (data, False),
            "shape": shape,
            "typestr": "<f4",
        }


def _host_array(owner: Handle, data: int | None, shape: tuple[int, ...]) -> Floats:
    return np.asarray(_HostMemory(owner, data, shape)) if data else np.empty(shape, np.float32)


def take_block(block: int) -> tuple[Floats, list[str]]:
    """The rows and the warnings of a block, which is released when the array is."""
    owner = Handle(block, api.block_release)
    rows, dim = ctypes.c_int64(), ctypes.c_int()
    data = api.block_get_data(block, rows, dim)
    messages = _native.strings_of(api.block_get_warning, block)
    return _host_array(owner, data, (rows.value, dim.value)), messages


class NativeBatch:
    """Owns a batch of the library."""

    def __init__(self, batch: int) -> None:
        self.handle = Handle(batch, api.batch_free)
        shape, count = (ctypes.c_int64 * 3)(), ctypes.c_int64()
        self.data: int | None = api.batch_get_data(batch, shape)
        self.shape: tuple[int, ...] = tuple(shape)
        lengths = api.batch_get_lengths(batch, count)
        self.lengths: Integers = np.array(lengths[: count.value], np.int64)
        true_lengths = api.batch_get_true_lengths(batch)
        self.true_lengths: Integers = np.array(true_lengths[: count.value], np.int64)
        self.frame_rate: float = api.batch_get_frame_rate(batch)
        self.warnings = _native.strings_of(api.batch_get_warning, batch)

    def reason(self, index: int) -> str | None:
        """Why an utterance has no rows."""
        text = api.batch_get_skipped(self.handle, index)
        return None if text is None else _native.decode(text)

    def host_array(self) -> Floats:
        return _host_array(self.handle, self.data, self.shape)


@cache
def _capsule_parts() -> tuple[Any, int, Any]:
    """PyCapsule_New, and the name and destructor to give it, which must never be freed."""
    pointer = ctypes.c_void_p
    new_type = ctypes.PYFUNCTYPE(ctypes.py_object, pointer, pointer, pointer)
    intern = _native.glib("g_intern_string", pointer, ctypes.c_char_p)
    new = new_type(("PyCapsule_New", ctypes.pythonapi))
    return new, intern(b"dltensor"), api.dlpack_capsule_free


class DeviceArray:
    """The features of a batch in a GPU's memory. Only a `Loader` makes one.

    `torch.from_dlpack()` takes it without a copy, and any CUDA stream may read it at once.
    """

    dtype = np.dtype(np.float32)
    """Always float32."""

    def __init__(self, batch: NativeBatch, device: int) -> None:
        self._batch = batch.handle
        self.shape = batch.shape
        """`(B, T, dim)`, or `(B, T, channels)` for audio."""
        self.device = device
        """The number of the GPU."""

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, device={self.device})"

    def __len__(self) -> int:
        return self.shape[0]

    def __reduce__(self) -> NoReturn:
        raise TypeError('a batch on a GPU stays in its process; use num_workers=0 or backend="cpu"')

    def numpy(self) -> Floats:
        """Returns a copy in the host's memory."""
        array = np.empty(self.shape, np.float32)
        api.batch_copy_to_host(self._batch, array.ctypes.data)
        return array

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, self.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """The values are complete, so any stream may read them at once.

        When the consumer lets go, the memory rests until every stream has done its work so far.
        """
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DeviceArray is only shared on its own GPU; numpy() copies it")
        new, name, destructor = _capsule_parts()
        return new(api.batch_to_dlpack(self._batch, 0), name, destructor)
