"""What speechfeat finds out about the machine, and what it tells the machine's programs."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BUILD, STANDIN, environment, shell

MACHINE = BUILD / "tests/corpora/machine"
NO_QUOTA = 2**31 - 1
V1 = "37 36 0:33 {} /cg/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct"
V2 = "46 36 0:42 {} /cg rw,relatime - cgroup2 cgroup2 rw"
OTHERS = "1 0 8:1 / / rw - ext4 /dev/sda rw\n39 36 0:35 / /cg/cpuset rw - cgroup cgroup rw,cpuset"


def ask(*words: object, program: Path = MACHINE, **variables: str) -> str:
    unset = ("TMPDIR", "SPEECHFEAT_CUDA_MODULE")
    env = {name: value for name, value in os.environ.items() if name not in unset} | variables
    return subprocess.check_output([program, *map(str, words)], env=env, text=True).strip()


def put(name: str, text: object) -> None:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(f"{text}\n")


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("top", "group", "quotas", "cores"),
    [
        ("/", "/", {"": 2}, 2),
        ("/", "/", {"": None}, NO_QUOTA),
        ("/", "/job/step", {"job": None, "job/step": 2.5, "other": 1}, 3),
        ("/", "/job/step/task", {"": 8, "job": 0.1, "job/step": 4}, 1),
        ("/", "/a:b", {"a:b": 5}, 5),
        ("/docker/1", "/docker/1", {"": 4}, 4),
        ("/docker/1", "/docker/1/inner", {"": 4, "inner": 2}, 2),
        ("/docker/1", "/docker/12", {"": 4, "2": 1}, 4),
        ("/my\\040job", "/my job/inner", {"inner": 2}, 2),
    ],
)
def test_the_least_quota_of_a_group_and_its_ancestors_holds(
    version: int, top: str, group: str, quotas: dict[str, float | None], cores: int
) -> None:
    put("proc/self/mountinfo", f"{OTHERS}\n{(V1 if version == 1 else V2).format(top)}")
    own = f"2:cpu,cpuacct:{group}\n0::/other" if version == 1 else f"0::{group}"
    put("proc/self/cgroup", f"3:cpuset:/other\n{own}")
    for folder, quota in quotas.items():
        if version == 1:
            put(f"cg/cpu,cpuacct/{folder}/cpu.cfs_quota_us", int(quota * 50000) if quota else -1)
            put(f"cg/cpu,cpuacct/{folder}/cpu.cfs_period_us", 50000)
        else:
            put(f"cg/{folder}/cpu.max", f"{int(quota * 50000) if quota else 'max'} 50000")
    assert int(ask("quota", ".")) == cores


def test_there_is_no_quota_without_proc() -> None:
    assert int(ask("quota", ".")) == NO_QUOTA


def is_memory(folder: str) -> bool:
    return shell(f"stat --file-system --format=%T {folder}").strip() in (b"tmpfs", b"ramfs")


def test_temporary_files_prefer_a_disk_to_memory() -> None:
    if not is_memory("/dev/shm") or is_memory(str(BUILD)):
        pytest.skip("it needs a folder in memory and one on a disk")
    assert ask("disk", "/dev/shm", BUILD) == str(BUILD)
    assert ask("disk", BUILD, BUILD / "tests") == str(BUILD)
    assert ask("disk", "/dev/shm", "/dev/shm/.") == "/dev/shm"
    assert ask("disk", "/dev/shm", "missing") == "/dev/shm"


def test_tmpdir_is_obeyed_even_if_it_is_memory() -> None:
    assert Path(ask("temporary", TMPDIR="/dev/shm")).samefile("/dev/shm")
    usual = ask("disk", "/tmp", "/var/tmp")
    assert Path(ask("temporary")).samefile(usual)
    assert Path(ask("temporary", TMPDIR="")).samefile(usual)


def test_an_installed_program_finds_the_cuda_module_among_the_libraries() -> None:
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_bytes())
    values = {option["name"]: option["value"] for option in options}
    programs, modules = Path(values["bindir"]), Path(values["libdir"], "speechfeat")
    if programs.is_absolute() or modules.is_absolute():
        pytest.skip("this installation cannot be moved")
    programs.mkdir(parents=True)
    modules.mkdir(parents=True)
    program = Path(shutil.copy(MACHINE, programs))
    assert f"is not in {modules.resolve()};" in ask("cuda", program=program)
    (modules / "libspeechfeat-cuda.so").symlink_to(STANDIN)
    assert ask("cuda", program=program) == "found"


def test_players_do_not_take_featscope_for_an_audio_visualiser() -> None:
    said = subprocess.check_output(["gst-inspect-1.0", "featscope"], env=environment(), text=True)
    (klass,) = re.findall(r"Klass +(.*)", said)
    assert "Visualization" not in klass
