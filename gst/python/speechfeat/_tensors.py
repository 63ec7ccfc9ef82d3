"""Batches that are computed on a card, on torch's current stream and into torch's memory."""

import ctypes
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from . import _native
from ._arrays import Integers
from ._inputs import check_rate, is_channels_first, torch_of
from ._line import whole_number
from ._native import Handle, api
from ._warnings import warn_of_data

_DLPACK_CARDS = (2, 13)  # CUDA's device memory and managed memory
_NO_TEXT = "\udcff"  # SPEECHFEAT_NO_TEXT, once it is encoded

P = ParamSpec("P")
T = TypeVar("T")


def never_compiled(function: Callable[P, T]) -> Callable[P, T]:
    """Keeps torch.compile out, which frees a tensor as soon as only its address is in use."""
    disabled: Callable[P, T] | None = None

    @wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        nonlocal disabled
        # The compiler is slow to import, and compiles nothing until something else has done that.
        if not disabled and (compiler := sys.modules.get("torch._dynamo")):
            disabled = compiler.disable(function)
        return (disabled or function)(*arguments, **options)

    return call


def _check_foreign(array: Any) -> None:
    """Some arrays on a GPU let numpy copy them to the host, as JAX's do. CuPy's do not."""
    try:
        np.asarray(array[:0])
    except TypeError:
        raise TypeError(
            f"a {type(array).__module__}.{type(array).__name__} on a GPU is not taken, because the "
            "output needs a stream and an allocator; pass torch.from_dlpack(array), which copies "
            "nothing"
        ) from None


def is_on_card(value: Any) -> bool:
    """Whether it is a torch tensor on a GPU."""
    if type(value) is np.ndarray:
        return False
    if torch_of(value):
        return bool(value.is_cuda)
    if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _DLPACK_CARDS:
        _check_foreign(value)
    return False


def lengths_on_host(lengths: Any) -> Any:
    """Lengths on a card are fetched, which waits for the work that its stream has been given."""
    return lengths.cpu().numpy() if is_on_card(lengths) else lengths


def _check_lengths(lengths: Any, count: int, most: int) -> Integers:
    array = np.asarray(lengths_on_host(lengths))
    if array.shape != (count,):
        found = len(array) if array.ndim == 1 else list(array.shape)
        raise ValueError(f"there are {count} items, but {found} lengths")
    if array.dtype.kind not in "iu":
        raise TypeError(f"a length must be a whole number, not {array.tolist()[0]!r}")
    checked = np.ascontiguousarray(array, np.int64)
    # A negative one is a very large one here.
    if (wrong := checked.view(np.uint64) > most).any():
        whole_number("a length", array[wrong][0], 0, most)
    return checked


def _join(texts: Sequence[str | None]) -> bytes:
    if None in texts:
        texts = [_NO_TEXT if text is None else text for text in texts]
    try:
        joined = "\0".join(texts)  # type: ignore[arg-type]
    except TypeError:
        joined = None
    if joined is None or joined.count("\0") >= len(texts):
        # This says which is wrong.
        return b"\0".join(map(_native.encode, texts))  # type: ignore[arg-type]
    return joined.encode(errors="surrogateescape")


@cache
def _capsule_pointer() -> Any:
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return signature(("PyCapsule_GetPointer", ctypes.pythonapi))


def _to_readable(torch: Any, tensor: Any, takes_features: bool) -> Any:
    """The tensor, or a copy on its card, with a type and a layout that the kernels read."""
    if takes_features and not tensor.is_floating_point():
        raise TypeError(f"this line takes features, which must be floats, not {tensor.dtype}")
    if not tensor.is_floating_point() and tensor.dtype not in (torch.int16, torch.int32):
        raise TypeError(f"samples must be int16, int32 or floats from -1 to 1, not {tensor.dtype}")
    if takes_features and tensor.ndim != 3:
        raise ValueError(f"this line takes features as [B, T, dim], not {list(tensor.shape)}")
    if tensor.ndim not in (2, 3):
        raise ValueError(f"a padded batch must be [B, T], not {list(tensor.shape)}")
    if not tensor.shape[0]:
        raise ValueError("batch() needs at least one item")

    if tensor.requires_grad:
        tensor = tensor.detach()
    if tensor.is_floating_point():
        tensor = tensor.float()
    if tensor.ndim == 3 and not takes_features and is_channels_first(tensor[0]):
        tensor = tensor.transpose(1, 2)
    return tensor if tensor.is_contiguous() or tensor[0].is_contiguous() else tensor.contiguous()


class PlannedBatch:
    """Owns a batch that the library has planned for a card, but that is not computed yet."""

    def __init__(self, handle: Handle, device: int, reads: object = None) -> None:
        self.handle, self._device, self._reads = handle, device, reads
        self.queue: tuple[int, int] | None = None  # the card and the stream, once it is enqueued
        shape = (ctypes.c_int64 * 3)()
        api.batch_get_data(handle, shape)
        self.shape = tuple(shape)

    @classmethod
    def of_tensor(
        cls,
        line: Handle,
        tensor: Any,
        lengths: Any,
        sample_rate: int | None,
        keys: Sequence[str | None] | None,
        speakers: Sequence[str | None] | None,
        epoch: int,
        pad_value: float,
        takes_features: bool,
    ) -> "PlannedBatch":
        torch = torch_of(tensor)
        tensor = _to_readable(torch, tensor, takes_features)
        rate = 0 if takes_features else check_rate(sample_rate)
        counts = None if lengths is None else _check_lengths(lengths, *tensor.shape[:2])
        # No one consumes the capsule, so it releases the tensor itself.
        capsule = torch.utils.dlpack.to_dlpack(tensor)
        pointer = api.line_plan_tensor(
            line,
            _capsule_pointer()(capsule, b"dltensor"),
            None if counts is None else counts.tobytes(),
            rate,
            None if keys is None else _join(keys),
            None if speakers is None else _join(speakers),
            epoch,
            pad_value,
        )
        return cls(Handle(pointer, api.batch_free), tensor.device.index, tensor)

    def enqueue(self, torch: Any, lengths: str | None = None) -> tuple[Any, Any]:
        """The values, and the "padded" or "true" lengths if those are asked for.

        The workspace and the input are let go at once. That is safe, because torch gives such
        memory only to later work on the same stream.
        """
        device = torch.device("cuda", self._device)
        size = api.batch_get_workspace_size(self.handle)
        values = torch.empty(self.shape, dtype=torch.float32, device=device)
        workspace = torch.empty(size, dtype=torch.uint8, device=device)
        counts = torch.empty(self.shape[0], dtype=torch.int64, device=device) if lengths else None
        address = None if counts is None else counts.data_ptr()
        stream = torch.cuda.current_stream(device).cuda_stream
        api.batch_enqueue(
            self.handle,
            values.data_ptr(),
            address if lengths == "padded" else None,
            address if lengths == "true" else None,
            workspace.data_ptr(),
            stream,
        )
        self._reads, self.queue = None, (self._device, stream)
        return values, counts


def _tell_warnings(batch: Handle, first: int) -> int:
    """Returns how many the batch has."""
    messages = _native.strings_of(api.batch_get_warning, batch)
    warn_of_data(messages[first:])
    return len(messages)


def _collect(batches: deque[tuple[Handle, int]], wait: bool) -> None:
    while batches:
        # A batch belongs to the thread that has taken it out, so this needs no lock.
        try:
            handle, told = batches.popleft()
        except IndexError:
            return
        if not api.batch_poll(handle, wait):
            batches.appendleft((handle, told))
            return
        _tell_warnings(handle, told)


class InFlight:
    """Batches that a card is at work on. What it finds in them, such as NaN, is told later.

    Each holds pinned memory until then, so one on a slow stream must not hold up those on others.
    """

    def __init__(self) -> None:
        self._queues = defaultdict[object, deque[tuple[Handle, int]]](deque)

    def add(self, batch: PlannedBatch, is_told: bool = False) -> None:
        """`is_told` says that the warnings it has so far have been given already."""
        told = _tell_warnings(batch.handle, sys.maxsize if is_told else 0)
        self._queues[batch.queue].append((batch.handle, told))

    def collect(self, wait: bool = False) -> None:
        """Gives the further warnings of those that are done, and forgets them."""
        for batches in list(self._queues.values()):
            _collect(batches, wait)
