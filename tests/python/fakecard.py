"""The little of torch that the package uses for tensors on a GPU, on the stand-in for CUDA.

As on a card, work is done only when something waits for its stream. As in torch, memory that is let
go serves the next allocation on the same stream at once. Here it is overwritten then, in stream
order, so work on any other stream would find it spoilt.
"""

import ctypes
import os
import re
import weakref
from contextlib import contextmanager
from ctypes import c_int, c_int64, c_size_t, c_void_p
from types import SimpleNamespace

import numpy as np
from support import ROOT

STANDIN = ctypes.CDLL(os.environ["SPEECHFEAT_CUDA_MODULE"])
STANDIN.standin_stream_new.restype = STANDIN.standin_allocate.restype = c_void_p
STANDIN.standin_allocate.argtypes = [c_int, c_size_t]
STANDIN.standin_read.argtypes = [c_int, c_void_p, c_void_p, c_void_p, c_size_t]
STANDIN.standin_write.argtypes = [c_int, c_void_p, c_void_p, c_void_p, c_size_t]
STANDIN.standin_wait.argtypes = STANDIN.standin_capture_on.argtypes = [c_int, c_void_p]


def _count_fields():
    header = re.sub(
        r"/\*.*?\*/", "", (ROOT / "tests/cuda/standin/standin.h").read_text(), flags=re.S
    )
    body = re.search(r"struct {(.*?)} StandinCounts", header, re.S)[1]
    types = {"int": c_int, "long": ctypes.c_long, "size_t": c_size_t}
    for kind, names in re.findall(r"(\w+) (.*?);", body):
        yield from ((name, types[kind]) for name in names.split(", "))


class Counts(ctypes.Structure):
    _fields_ = tuple(_count_fields())


counts = STANDIN.standin_counts
counts.restype = Counts

float32, float64, int16, int32, int64, uint8 = map(np.dtype, ["f4", "f8", "i2", "i4", "i8", "u1"])
_current = {}
_idle = {}


def device(kind, index):
    return SimpleNamespace(type=kind, index=index)


@contextmanager
def side_stream(card=0):
    before = _current.get(card, 0)
    _current[card] = STANDIN.standin_stream_new(card)
    try:
        yield _current[card]
    finally:
        _current[card] = before


class Memory:
    def __init__(self, size, card):
        self.card, self.size, stream = card, size, _current.get(card, 0)
        idle = _idle.setdefault((card, stream, size), [])
        try:
            self.address = idle.pop()
        except IndexError:
            self.address = STANDIN.standin_allocate(card, size) if size else 0
        weakref.finalize(self, self._let_go, card, stream, self.address, size).atexit = False

    @staticmethod
    def _let_go(card, stream, address, size):
        if size:
            STANDIN.standin_write(card, stream, address, b"\xff" * size, size)
            _idle[card, stream, size].append(address)


class Tensor:
    """`layout` is a view of the host array `base`, whose place and strides it has in its memory."""

    is_cuda, requires_grad = True, False

    def __init__(self, memory, base, layout):
        self.memory, self._base, self._layout = memory, base, layout
        self.shape, self.ndim, self.dtype = layout.shape, layout.ndim, layout.dtype
        self.device = device("cuda", memory.card)
        self.descriptions = []  # for DLPack; another thread may still be reading an earlier one

    def _offset(self):
        return self._layout.ctypes.data - self._base.ctypes.data

    def __len__(self):
        return len(self._layout)

    def __getitem__(self, index):
        return Tensor(self.memory, self._base, self._layout[index])

    def transpose(self, first, second):
        return Tensor(self.memory, self._base, self._layout.swapaxes(first, second))

    def data_ptr(self):
        return self.memory.address + self._offset()

    def is_floating_point(self):
        return self.dtype.kind == "f"

    def is_contiguous(self):
        return self._layout.flags.c_contiguous

    # These two go through the host, unlike torch's.
    def contiguous(self):
        return self if self.is_contiguous() else to_card(self.numpy(), self.memory.card)

    def float(self):
        if self.dtype == float32:
            return self
        return to_card(self.numpy().astype(float32), self.memory.card)

    def cpu(self):
        return self

    def numpy(self):
        card, size = self.memory.card, self.memory.size
        stream = _current.get(card, 0)
        if size:
            STANDIN.standin_read(card, stream, self._base.ctypes.data, self.memory.address, size)
        STANDIN.standin_wait(card, stream)
        return self._layout.copy()


def empty(shape, *, dtype, device):
    base = np.empty(shape, dtype)
    return Tensor(Memory(base.nbytes, device.index), base, base)


def to_card(array, card=0):
    """The values arrive only when the current stream gets to them."""
    array = np.ascontiguousarray(array)
    tensor = empty(array.shape, dtype=array.dtype, device=device("cuda", card))
    if array.size:
        stream = _current.get(card, 0)
        STANDIN.standin_write(card, stream, tensor.data_ptr(), array.ctypes.data, array.nbytes)
    return tensor


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int * 2),
        ("ndim", c_int),
        ("type", ctypes.c_uint8 * 2),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(c_int64)),
        ("strides", ctypes.POINTER(c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def describe(tensor):
    sizes, size = c_int64 * tensor.ndim, tensor.dtype.itemsize
    return DLTensor(
        tensor.memory.address,
        (2, tensor.memory.card),
        tensor.ndim,
        ("iuf".index(tensor.dtype.kind), 8 * size),
        1,
        sizes(*tensor.shape),
        sizes(*(stride // size for stride in tensor._layout.strides)),
        tensor._offset(),
    )


_NAME = b"dltensor"
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def _to_dlpack(tensor):
    described = describe(tensor)
    tensor.descriptions.append(described)
    return _new_capsule(ctypes.addressof(described), _NAME, None)


def from_numpy(array):
    return array


def from_dlpack(array):
    return array


class _IterableDataset:
    register = staticmethod(lambda kind: kind)


cuda = SimpleNamespace(
    current_stream=lambda device: SimpleNamespace(cuda_stream=_current.get(device.index, 0)),
    is_initialized=lambda: True,
    current_device=lambda: 0,
)
utils = SimpleNamespace(
    dlpack=SimpleNamespace(to_dlpack=_to_dlpack),
    data=SimpleNamespace(IterableDataset=_IterableDataset),
)
