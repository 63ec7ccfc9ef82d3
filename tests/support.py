"""What the Python tests share: running launch lines, real speech, and a reader of archives.

SPEECHFEAT_BUILD names the build directory. SPEECHFEAT_TEST_PRELOAD, if set, is preloaded into
gst-launch-1.0, which a plugin that was built with a sanitizer needs.
"""

import json
import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
import time
import wave
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SPEECHFEAT_BUILD", ROOT / "build")).resolve()
SPEECH_DIR = Path(os.environ.get("SPEECHFEAT_TEST_SPEECH", "/usr/share/pocketsphinx/test/data"))
SPEECH = sorted(SPEECH_DIR.glob("*/*.wav"))
LEVELS = ["scalar", "sse2", "avx2", "avx512"]
PRELOAD = os.environ.get("SPEECHFEAT_TEST_PRELOAD", "")
STANDIN = BUILD / "tests/cuda/standin/libspeechfeat-cuda-standin.so"


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not on PATH: {' '.join(missing)}")


needs_kaldi = needs("compute-fbank-feats")
without_sanitizer = pytest.mark.skipif(bool(PRELOAD), reason="a sanitizer keeps freed memory")


def environment(**extra):
    """For a process that loads the plugin of the build. It sees no GPU unless told otherwise."""
    env = os.environ | {
        "GST_PLUGIN_PATH": str(BUILD / "gst"),
        "GST_REGISTRY": str(BUILD / "tests" / "registry.bin"),
        "G_DEBUG": "fatal-criticals",
        "CUDA_VISIBLE_DEVICES": "",
        "LC_ALL": "C.UTF-8",
    }
    if PRELOAD:
        env |= {"LD_PRELOAD": PRELOAD, "ASAN_OPTIONS": "detect_leaks=0:abort_on_error=1"}
    return env | {name: str(value) for name, value in extra.items()}


def faults_in(folder, **variables):
    """More environment, for faults in the calls below a folder. corpora/faults.c has the rest."""
    preload = f"{PRELOAD} {BUILD}/tests/corpora/libfaults.so"
    return {"LD_PRELOAD": preload, "FAULT_DIR": Path(folder).resolve()} | variables


def cards(names="1024", **more):
    """More environment, for pretend GPUs. cuda/standin/standin.h has the values."""
    return {
        "SPEECHFEAT_CUDA_MODULE": STANDIN,
        "SPEECHFEAT_STANDIN_CARDS": names,
        "CUDA_VISIBLE_DEVICES": ",".join(str(i) for i in range(names.count(",") + 1)),
        # Where a wheel of cuFFT might be found.
        "VIRTUAL_ENV": "",
        "CONDA_PREFIX": "",
    } | {f"SPEECHFEAT_STANDIN_{name.upper()}": value for name, value in more.items()}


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


# Linux counts what a process had before exec, so a small one must start the one that is measured.
_MEASURE = """
import pathlib, resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
pathlib.Path("peak").write_text(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(status)
"""


def run_measured(arguments, env=None):
    """Runs a program, and returns its result and the peak of its resident memory in bytes."""
    launch("fakesrc num-buffers=1 ! fakesink")  # Scanning the plugins is not to be measured.
    result = subprocess.run(
        [sys.executable, "-c", _MEASURE, *arguments],
        # Meson sets this, and malloc then touches pages that the program itself never uses.
        env=environment(**(env or {}), MALLOC_PERTURB_="0"),
        capture_output=True,
        timeout=300,
        check=False,
    )
    return result, 1024 * int(Path("peak").read_text())


def peak_megabytes(line, env=None):
    """Of a launch line that must succeed."""
    result, peak = run_measured(command(line), env)
    assert result.returncode == 0, result.stderr
    return peak / 2**20


def bytes_read():
    """By this process and the children that it has waited for."""
    return int(re.search(r"rchar: (\d+)", Path("/proc/self/io").read_text())[1])


def size_of(path):
    return Path(path).stat().st_size if Path(path).exists() else 0


def wait_until(condition, what="the condition"):
    """`what` is for the failure, and may be a function that gives it then."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"gave up on {what() if callable(what) else what}"
        time.sleep(0.01)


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


def all_speech():
    """The ten recordings, end to end."""
    return np.concatenate([read_wav(path) for path in SPEECH])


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


def table(path):
    """A list with a key at the start of each line."""
    lines = Path(path).read_bytes().decode(errors="surrogateescape").split("\n")
    assert lines.pop() == ""
    return dict(line.partition(" ")[::2] for line in lines)


def reasons_in(manifest, kind="skipped"):
    """Why a manifest's utterances were skipped, or truncated, by key."""
    listed = json.loads(Path(manifest).read_bytes())[kind]
    reasons = {entry["key"]: entry["reason"] for entry in listed}
    assert len(reasons) == len(listed)
    return reasons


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


def as_vectors(vectors):
    """The bytes of a binary archive of float vectors."""
    return b"".join(
        key.encode() + struct.pack("<7si", b" \0BFV \4", len(v)) + v.astype("<f4").tobytes()
        for key, v in vectors.items()
    )


def features(line, env=None):
    """The matrices that a line gives. It writes out.ark in the working directory."""
    launch(f"{line} ! arkwriter location=out.ark", env)
    return read_ark("out.ark")


def joined(matrices):
    return np.concatenate(list(matrices.values()))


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
