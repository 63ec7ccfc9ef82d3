"""The C interface, and what `meson install` gives an application."""

import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from livesupport import SENTENCE, SHORT, needs_pulse
from support import BUILD, ROOT, assert_same, environment, features, needs, read_ark, shell

CHECKER = BUILD / "tests" / "live" / "checkembedding"
CASES = re.findall(r"void check_(\w+)\(", Path(__file__).with_name("checkembedding.c").read_text())
LINE_CASES = re.findall(r"void check_(\w+)\(", Path(__file__).with_name("checklines.c").read_text())
WITH_PLUGIN = ["plugin_first", "library_first"]


def run(arguments, env):
    return subprocess.run(arguments, env=environment(**env), capture_output=True, timeout=120)


def check(*arguments, env, program=CHECKER):
    result = run([program, *arguments], env)
    assert (result.returncode, result.stdout.decode(), result.stderr.decode()) == (0, "", "")


@pytest.fixture(scope="module")
def no_plugin(tmp_path_factory):
    registry = tmp_path_factory.mktemp("registry") / "registry.bin"
    env = {"GST_PLUGIN_PATH": "", "GST_REGISTRY": registry}
    # Not --exists, which overlooks a plugin whose version is lower than GStreamer's.
    if run(["gst-inspect-1.0", "fbank"], env).returncode == 0:
        pytest.skip("speechfeat is installed on this machine")
    return env


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The folder of the libraries. The tree is moved as a package manager would move it."""
    root = tmp_path_factory.mktemp("installed")
    shell(f"meson install -C '{BUILD}' --no-rebuild --destdir '{root}'")
    (description,) = root.rglob("speechfeat.pc")
    description.write_text(description.read_text().replace("prefix=", f"prefix={root}", 1))
    return description.parent.parent


@pytest.fixture(scope="module")
def installed_plugin(installed, no_plugin):
    registry = shutil.copy(no_plugin["GST_REGISTRY"], installed / "registry.bin")
    return {"GST_PLUGIN_PATH": installed / "gstreamer-1.0", "GST_REGISTRY": registry}


def build(installed, source, program, compiler="cc", packages="speechfeat"):
    path = f"PKG_CONFIG_PATH='{installed}/pkgconfig':$PKG_CONFIG_PATH"
    flags = f"$({path} pkg-config --cflags --libs {packages}) $LDFLAGS"
    shell(f"{compiler} -Wall -Werror '{source}' -o '{program}' {flags} -Wl,-rpath,'{installed}'")
    return program


@pytest.fixture(scope="module")
def example(installed):
    source, packages = ROOT / "pipelines" / "appsink.c", "speechfeat gstreamer-app-1.0"
    assert len(source.read_text().splitlines()) < 100
    return build(installed, source, installed / "appsink", packages=packages)


@pytest.mark.parametrize("case", [case for case in CASES if case not in WITH_PLUGIN])
def test_the_library_alone(data, no_plugin, case):
    check(case, env=no_plugin)


def test_the_installed_info_finds_the_cuda_module(installed, installed_plugin):
    if not (BUILD / "kernels/cuda/libspeechfeat-cuda.so").exists():
        pytest.skip("the CUDA back end is not built")
    (program,) = installed.parents[2].rglob("speechfeat-info")
    env = installed_plugin | {"SPEECHFEAT_CUDA_MODULE": "", "LD_PRELOAD": "", "LD_DEBUG": "files"}
    result = run([program], env)
    assert re.search(rb"CUDA: +built in, runtime 1\d\.", result.stdout), result.stdout
    assert f"{installed}/speechfeat/libspeechfeat-cuda.so".encode() in result.stderr


@pytest.mark.parametrize("case", LINE_CASES)
def test_lines(data, no_plugin, case):
    check(case, env=no_plugin, program=CHECKER.with_name("checklines"))


@pytest.mark.parametrize("case", WITH_PLUGIN)
def test_the_library_beside_an_installed_plugin(data, installed_plugin, case):
    check(case, env=installed_plugin)


def test_the_reader_gives_what_the_writer_stores(data, no_plugin):
    line = "corpussrc location=data ! tempo-augment ! fbank num-mel-bins=80 ! deltas ! cmvn"
    check(line, "pulled.ark", env=no_plugin)
    assert_same(read_ark("pulled.ark"), features(line))


def test_the_installed_plugin_finds_its_library(installed_plugin):
    line = f"filesrc location={SENTENCE} ! decodebin ! fbank"
    assert_same(features(line, installed_plugin), features(line))


@needs("nm")
def test_only_the_declared_symbols_are_exported(installed):
    (header,) = installed.parents[1].rglob("speechfeat.h")
    declared = set(re.findall(r"^SPEECHFEAT_API [^(]*?(\w+)\(", header.read_text(), re.MULTILINE))
    exported = set(
        shell(f"nm -D --defined-only -j '{installed}/libspeechfeat.so'").decode().split()
    )
    assert exported == declared
    assert all(name.startswith("speechfeat_") for name in exported)


@needs("nm")
def test_the_library_imports_nothing_that_prints_or_exits(installed):
    imported = shell(f"nm -D --undefined-only -j '{installed}/libspeechfeat.so'").decode()
    loud = r"^(?:stdout|stderr|puts|perror|(?:__)?v?printf(?:_chk)?|g_print(?:err)?|exit)\b"
    assert "gst_pad_push" in imported and not re.findall(loud, imported, re.MULTILINE)


@pytest.mark.parametrize("compiler", ["cc -std=c11", pytest.param("c++ -xc++", marks=needs("c++"))])
def test_the_program_in_the_manual(data, installed, no_plugin, compiler):
    manual = (ROOT / "docs" / "embedding.md").read_text()
    Path("list.c").write_text(re.search(r"```c\n(/\* list.c.*?)```", manual, re.DOTALL)[1])
    Path("data").rename("train")
    shell("mkdir data && mv train data")
    result = run([build(installed, "list.c", "./list", compiler)], no_plugin)
    assert result.returncode == 0, result.stderr
    expected = features("corpussrc location=data/train ! fbank num-mel-bins=80 ! cmvn")
    assert result.stdout.decode().splitlines() == [
        f"{key}: {len(matrix)} x 80, from {matrix[0, 0]:.3f}" for key, matrix in expected.items()
    ]


@pytest.mark.parametrize("compiler", ["cc -std=c11", pytest.param("c++ -xc++", marks=needs("c++"))])
def test_the_line_in_the_manual(installed, no_plugin, compiler):
    manual = (ROOT / "docs" / "learn-c.md").read_text()
    source = re.search(r"```c\n(/\* features.c.*?)```", manual, re.DOTALL)[1]
    assert len(source.splitlines()) < 40
    Path("features.c").write_text(source)
    shell(f"flac -s -o a.flac '{SENTENCE}' && echo a.flac a.flac > wav.scp")
    result = run([build(installed, "features.c", "./features", compiler), "a.flac", "b"], no_plugin)
    line = "corpussrc location=wav.scp ! fbank num-mel-bins=80 ! cmvn mode=utterance"
    matrix = features(line)["a.flac"]
    assert result.stdout.decode() == f"a.flac: {len(matrix)} x 80, from {matrix[0, 0]:.3f}\n"
    assert result.returncode == 1 and b"cannot open 'b'" in result.stderr


def test_the_example_prints_the_loudest_bins(example, no_plugin):
    source = f"filesrc location={SENTENCE} ! decodebin"
    (matrix,) = features(f"{source} ! fbank num-mel-bins=80").values()
    result = run([example, source], no_plugin)
    assert result.returncode == 0, result.stderr
    assert result.stdout.decode().splitlines() == [
        f"stream {frame / 100:.2f} s: bin {np.argmax(row)} of 80, {row.max():.3f}"
        for frame, row in enumerate(matrix)
    ]


@pytest.mark.parametrize("source", ["nonesuch", "corpussrc location=nonesuch"])
def test_the_example_reports_errors(example, no_plugin, source):
    result = run([example, source], no_plugin)
    assert result.returncode == 1 and b"nonesuch" in result.stderr


@needs_pulse
def test_the_example_hears_the_microphone(example, no_plugin, start, microphone):
    def loudest():
        return max(map(float, re.findall(r", ([\d.]+)\n", process.said())), default=0)

    process = start([example], env=no_plugin | microphone.env)
    process.until(loudest, "the capture to start")
    assert loudest() < 15
    microphone.play(SHORT)
    process.until(lambda: loudest() > 20, "speech")
    process.send_signal(signal.SIGINT)
