"""pip installs a package that works outside the checkout, with nothing but numpy beside it."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from loading import require_models
from support import BUILD, ROOT, needs

require_models()

OURS = ("PYTHONPATH", "SPEECHFEAT_", "GST_PLUGIN_PATH", "LD_PRELOAD")
CLEAN = {name: value for name, value in os.environ.items() if not name.startswith(OURS)}
WITHOUT_CUDA = "--config-settings=setup-args=-Dcuda=disabled"
LIBRARIES = ["libspeechfeat-libav.so", "libspeechfeat.so.0"]
USE = """
import numpy, speechfeat
header = b".snd" + numpy.array([24, 800, 1, 8000, 1], ">u4").tobytes()
assert speechfeat.load(header + bytes(800))[0].shape == (800,)
assert speechfeat.fbank(numpy.zeros(16000), preset="icefall").shape == (100, 80)
assert sum(len(batch.keys) for batch in speechfeat.Loader("data", "tempo-augment ! fbank")) == 10
try:
    speechfeat.fbank(numpy.zeros(400), backend="cuda")
except speechfeat.Error:
    pass
print(*{line.split()[-1] for line in open("/proc/self/maps") if "/libspeechfeat" in line})
"""


def run(*command, cwd=None):
    env = CLEAN | {"GST_REGISTRY": str(Path("registry.bin").resolve()), "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def use_commands():
    assert f"Plugin:  {Path.cwd()}/venv/" in run("venv/bin/speechfeat-info")
    assert "num-mel-bins" in run("venv/bin/speechfeat-inspect", "fbank")
    line = ["corpussrc", "location=data", "!", "fbank", "!", "arkwriter"]
    run("venv/bin/speechfeat-launch", *line, "location=one.ark", "scp=one.scp")
    cluster = ["venv/bin/speechfeat-cluster", "--local", "--shards", "2"]
    run(*cluster, *line, "location=two.ark", "scp=two.scp")
    assert [len(Path(name).read_text().splitlines()) for name in ("one.scp", "two.scp")] == [10, 10]
    Path("fbank.conf").touch()
    run("venv/bin/speechfeat-recipe", "make_fbank.sh", "--fbank-config", "fbank.conf", "data")
    assert len(Path("data/feats.scp").read_text().splitlines()) == 10


def install_and_use(*arguments):
    """Returns the names of the libraries that the installed package loads."""
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/python", "-m", "pip", "install", *arguments)
    shutil.rmtree("source", ignore_errors=True)
    libraries = [Path(path) for path in run("venv/bin/python", "-c", USE).split()]
    use_commands()
    assert all(path.is_relative_to(Path.cwd() / "venv") for path in libraries)
    return sorted(path.name for path in libraries)


def copy_checkout():
    ignore = shutil.ignore_patterns(".*", "build", "build-*", "dist", "__pycache__")
    return shutil.copytree(ROOT, Path("source").resolve(), ignore=ignore)


def test_from_the_checkout(data):
    assert install_and_use(WITHOUT_CUDA, copy_checkout()) == LIBRARIES


def commit_checkout():
    source = copy_checkout()
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Test", cwd=source)
    return source


@needs("git")
def test_from_a_git_url(data):
    assert install_and_use(WITHOUT_CUDA, f"git+{commit_checkout().as_uri()}") == LIBRARIES


@needs("git")
def test_from_an_sdist(data):
    run(sys.executable, "-m", "venv", "builder")
    run("builder/bin/pip", "install", "build")
    run("builder/bin/python", "-m", "build", "--sdist", "--outdir", "dist", commit_checkout())
    [sdist] = Path("dist").glob("speechfeat-*.tar.gz")
    assert install_and_use(WITHOUT_CUDA, sdist) == LIBRARIES


def test_beside_an_installed_plugin():
    """test_gst.py has the test, and this gives it a package that pip has built."""
    system = "/usr/bin/python3"
    if not Path(system).exists() or subprocess.call([system, "-c", "import gi, numpy, pytest"]):
        pytest.skip("the system's Python has no PyGObject")
    site = Path("site").resolve()
    install = ["install", "--no-deps", "--target", site, WITHOUT_CUDA, copy_checkout()]
    run(sys.executable, "-m", "pip", *install)
    tests = [system, "-m", "pytest", ROOT / "tests/python/test_gst.py", "-k", "wheel"]
    settings = [f"SPEECHFEAT_TEST_SITE={site}", f"SPEECHFEAT_BUILD={BUILD}"]
    assert "2 passed" in run("env", *settings, *tests)


def test_from_a_wheel(data):
    cuda = shutil.which("nvcc") is not None
    setting = f"--config-settings=setup-args=-Dcuda={'enabled' if cuda else 'disabled'}"
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", setting, copy_checkout())
    [wheel] = Path().glob("speechfeat-*-py3-none-linux_*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {Path(name).name for name in archive.namelist() if "purelib/speechfeat/" in name}
    assert packed == {path.name for path in (ROOT / "gst/python/speechfeat").glob("*.*")}
    assert install_and_use(wheel) == ["libspeechfeat-cuda.so"] * cuda + LIBRARIES
