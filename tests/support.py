"""What the Python tests share: running launch lines, real speech, and a reader of archives.

SPEECHFEAT_BUILD names the build directory. SPEECHFEAT_TEST_PRELOAD, if set, is preloaded into
gst-launch-1.0, which a plugin that was built with a sanitizer needs.
"""

import os
import re
import shlex
import shutil
import struct
import subprocess
import wave
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SPEECHFEAT_BUILD", ROOT / "build")).resolve()
SPEECH_DIR = Path(os.environ.get("SPEECHFEAT_TEST_SPEECH", "/usr/share/pocketsphinx/test/data"))
SPEECH = sorted(SPEECH_DIR.glob("*/*.wav"))
LEVELS = ["scalar", "sse2", "avx2", "avx512"]


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not on PATH: {' '.join(missing)}")


needs_kaldi = needs("compute-fbank-feats")


def environment(**extra):
    """For a process that loads the plugin of the build. It sees no GPU unless told otherwise."""
    env = os.environ | {
        "GST_PLUGIN_PATH": str(BUILD / "gst"),
        "GST_REGISTRY": str(BUILD / "tests" / "registry.bin"),
        "G_DEBUG": "fatal-criticals",
        "CUDA_VISIBLE_DEVICES": "",
        "LC_ALL": "C.UTF-8",
    }
    if preload := os.environ.get("SPEECHFEAT_TEST_PRELOAD"):
        env |= {"LD_PRELOAD": preload, "ASAN_OPTIONS": "detect_leaks=0:abort_on_error=1"}
    return env | {name: str(value) for name, value in extra.items()}


def command(line):
    return ["gst-launch-1.0", "--no-fault", *shlex.split(line)]


def has_element(name):
    inspect = ["gst-inspect-1.0", "--exists", name]
    return subprocess.run(inspect, env=environment(), check=False).returncode == 0


def only(*keys):
    """The property of a source that chooses these keys."""
    return shlex.quote('keys=<"' + '","'.join(keys) + '">')


def attempt(line, env=None, **options):
    """Runs a launch line. Its standard output and error come back together, as `stdout`."""
    return subprocess.run(
        command(line),
        env=environment(**(env or {})),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        timeout=120,
        check=False,
        **options,
    )


def launch(line, env=None, **options):
    """Runs a line that must succeed, and returns what it printed."""
    result = attempt(line, env, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


def refuse(line, pattern, env=None, **options):
    """Runs a line that must fail, without a crash, with a message that matches."""
    result = attempt(line, env, **options)
    assert result.returncode > 0, result.stdout
    assert re.search(pattern, result.stdout), result.stdout
    return result.stdout


def flags(options):
    """Properties as the options of Kaldi's programs."""
    return " ".join(f"--{option}" for option in options.split())


def shell(line):
    """Runs another program's command line, and returns its standard output as bytes."""
    env = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        env=env,
        capture_output=True,
        timeout=120,
        check=False,
    )
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout


def read_wav(path):
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2")


def write_wav(path, samples, rate=16000):
    """Writes 16-bit samples, of shape [frames] or [frames, channels]."""
    samples = np.asarray(samples, "<i2")
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.shape[1] if samples.ndim == 2 else 1, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return path


def make_data(directory, utterances=None):
    """Writes a data directory from (key, speaker, location); by default of the ten recordings."""
    if utterances is None:
        utterances = [(f"{p.parent.name}-{p.stem[-4:]}", p.parent.name, p) for p in SPEECH]
    directory = Path(directory)
    directory.mkdir(parents=True, exist_ok=True)
    speakers = {}
    for key, speaker, _ in utterances:
        speakers.setdefault(speaker, []).append(key)
    for name, lines in {
        "wav.scp": [f"{key} {location}" for key, _, location in utterances],
        "utt2spk": [f"{key} {speaker}" for key, speaker, _ in utterances],
        "spk2utt": [" ".join([speaker, *keys]) for speaker, keys in speakers.items()],
    }.items():
        (directory / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return directory


def parse_matrix(data, offset=0):
    """Returns the binary float or double matrix at an offset, and the offset after it."""
    token, _, rows, _, columns = struct.unpack_from("<5sbibi", data, offset)
    dtype = {b"\0BFM ": "<f4", b"\0BDM ": "<f8"}[token]
    matrix = np.frombuffer(data, dtype, rows * columns, offset + 15).reshape(rows, columns)
    return matrix, offset + 15 + matrix.nbytes


def read_ark(source):
    """Reads a binary archive, from a path or from bytes, into a dict in the archive's order."""
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    matrices, offset = {}, 0
    while offset < len(data):
        space = data.index(b" ", offset)
        key = data[offset:space].decode()
        assert key not in matrices
        matrices[key], offset = parse_matrix(data, space + 1)
    return matrices


def write_ark(path, matrices):
    with Path(path).open("wb") as file:
        for key, matrix in matrices.items():
            file.write(
                key.encode()
                + struct.pack("<6sbibi", b" \0BFM ", 4, len(matrix), 4, matrix.shape[1])
            )
            file.write(matrix.astype("<f4").tobytes())
    return path


def features(line, env=None):
    """The matrices that a line gives. It writes out.ark in the working directory."""
    launch(f"{line} ! arkwriter location=out.ark", env)
    return read_ark("out.ark")


def assert_same(got, expected, tolerance=0.0):
    assert list(got) == list(expected)
    for key, matrix in expected.items():
        assert got[key].shape == matrix.shape, key
        np.testing.assert_allclose(
            got[key], matrix, rtol=0, atol=tolerance, equal_nan=False, err_msg=key
        )


def assert_log_mel_close(got, expected):
    """Rounding noise scales with a frame's strongest component, so the limit grows with depth."""
    assert got.shape == expected.shape
    depth = expected.max(axis=1, keepdims=True) - expected
    assert (np.abs(got - expected) / (1e-3 + 5e-6 * np.exp(depth / 2))).max() <= 1
