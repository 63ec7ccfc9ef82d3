"""What the tests of the Python package share."""

import ctypes
import os
import subprocess
import sys
import textwrap
from ctypes import POINTER, c_char_p, c_int, c_int64, c_uint8, c_uint16, c_void_p, py_object
from pathlib import Path

import numpy as np
import pytest
from support import (
    BUILD,
    all_speech,
    assert_same,
    environment,
    read_ark,
    write_wav,
)

AUGMENT = "tempo-augment ! fbank num-mel-bins=40 ! cmvn mode=utterance ! spec-augment"
USED = b"used_dltensor"


class Tensor(ctypes.Structure):
    """DLPack's DLManagedTensor."""

    _fields_ = (
        ("data", c_void_p),
        ("device", c_int * 2),
        ("ndim", c_int),
        ("type", c_uint8 * 2),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_int64),
        ("manager", c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, c_void_p)),
    )

    @classmethod
    def inside(cls, capsule):
        api = ctypes.pythonapi
        get = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", api))
        return cls.from_address(get(capsule, b"dltensor"))

    @classmethod
    def consume(cls, capsule):
        tensor = cls.inside(capsule)
        ctypes.pythonapi.PyCapsule_SetName(py_object(capsule), USED)
        return tensor

    def release(self):
        self.deleter(ctypes.addressof(self))


def require_models():
    """Skips a whole file, before it imports torch."""
    if os.environ.get("SPEECHFEAT_TEST_MODELS") != "1":
        pytest.skip("SPEECHFEAT_TEST_MODELS is not 1", allow_module_level=True)


def make_cuts(count):
    speech = all_speech()
    draw = np.random.default_rng(0)
    utterances = []
    for number in range(count):
        speaker, start = f"s{3 * number // count}", draw.integers(len(speech) - 48000)
        key = f"{speaker}-{number:03}"
        write_wav(f"{key}.wav", speech[start : start + draw.integers(4800, 48000)])
        utterances.append((key, speaker, Path(f"{key}.wav").resolve()))
    return utterances


def unpack(batches, pad_value=0.0):
    """The utterances of some batches, in order, after checking each batch's shape and padding."""
    matrices = {}
    for batch in batches:
        values = (
            batch.features if isinstance(batch.features, np.ndarray) else batch.features.numpy()
        )
        assert values.dtype == np.float32
        assert values.shape[:2] == (len(batch.keys), batch.lengths.max())
        for key, length, rows in zip(batch.keys, batch.lengths, values, strict=True):
            assert key not in matrices
            assert (rows[length:] == np.float32(pad_value)).all()
            matrices[key] = rows[:length]
    return matrices


def mvn_text(shifts, scales):
    """A file like FunASR's am.mvn."""
    sizes = f"{len(shifts)} {len(shifts)}"
    lines = ["<Nnet>", f"<Splice> {sizes}", "[ 0 ]"]
    for tag, values in ("<AddShift>", shifts), ("<Rescale>", scales):
        lines += [f"{tag} {sizes}", f"<LearnRateCoef> 0 [ {' '.join(map(str, values))} ]"]
    return "\n".join([*lines, "</Nnet>", ""])


def assert_same_from_c(line, epoch, expected, ways=("whole", "batch", "pieces")):
    """Takes `data` through a line by the C interface, with callline.c."""
    program = [BUILD / "tests/python/callline", line, "data", str(epoch)]
    subprocess.run(program, env=environment(), check=True, timeout=120)
    for way in ways:
        assert_same(read_ark(f"{way}.ark"), expected)


def by_key(matrices):
    return dict(sorted(matrices.items()))


def script(code):
    return [sys.executable, "-c", textwrap.dedent(code)]


def run_script(code, **env):
    """Runs Python code that must succeed in silence, and returns its standard output."""
    result = subprocess.run(
        script(code), env=os.environ | env, capture_output=True, text=True, timeout=120, check=False
    )
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return result.stdout
