"""speechfeat-cluster gives what a single run gives, here and on a real Slurm."""

import hashlib
import json
import os
import re
import runpy
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import slurm
from datadirs import files_of, make_directory, validate
from support import (
    BUILD,
    ROOT,
    SPEECH,
    assert_same,
    environment,
    faults_in,
    features,
    launch,
    make_data,
    parse_matrix,
    read_wav,
    wait_until,
    write_wav,
)

OUT = Path("out")
MERGE = BUILD / "gst/tools/merge/speechfeat-merge"
TEMPORARY = re.compile(r"\.(unmerged|partial|journal)")
SOURCE = "corpussrc location=data on-error=skip"
SIDES = "utt2spk=out/utt2spk utt2dur=out/utt2dur utt2num-frames=out/frames manifest=out/m.json"
ARK = f"arkwriter location=out/feats.ark scp=out/feats.scp {SIDES}"
NPY = "npywriter location=out/npy scp=out/npy.scp"
COMMANDS = f"corpussrc location=data allow-commands=true ! fbank ! cmvn ! {ARK}"
SPEAKERS = "dabacbBddEeffaC"  # a capital letter is an utterance that is too short


def make_corpus(before=None):
    """`before` is a command that runs, with KEY filled in, whenever an utterance is read."""
    speech = read_wav(SPEECH[0])
    utterances = []
    for i, letter in enumerate(SPEAKERS):
        key, length = f"{letter.lower()}-{i:02}", 2000 + 700 * (i * 7 % 5)
        path = write_wav(f"{i}.wav", speech[300 * i :][: 100 if letter.isupper() else length])
        place = f"{before.replace('KEY', key)}; cat {path} |" if before else path
        utterances.append((key, letter.lower(), place))
    make_data("data", utterances)


def start(arguments, env=None, program=ROOT / "pipelines/cluster"):
    return subprocess.Popen(
        [program, *shlex.split(arguments)],
        env=environment(**(env or {})),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def cluster(arguments, env=None, fails=False, program=ROOT / "pipelines/cluster"):
    with start(arguments, env, program) as process:
        try:
            said = process.communicate(timeout=120)[0]
        finally:
            process.terminate()
    assert bool(process.returncode) == fails and "Traceback" not in said, said
    return said


def results():
    """All that is in `out`, but for where the matrices are."""
    found = {}
    for path in OUT.rglob("*"):
        if path.name == "feats.scp":
            matrices = features(f"arkreader location={path}")
            found[path] = [(key, matrix.tobytes()) for key, matrix in matrices.items()]
        elif path.is_file() and not path.match("feats*.ark") and ".shards" not in str(path):
            found[path] = path.read_bytes()
    return found


def single_run(line):
    OUT.mkdir()
    launch(line)
    expected = results()
    assert expected
    shutil.rmtree(OUT)
    return expected


def taken_from(name):
    words = Path(name).read_text().split()
    Path(name).unlink()
    return words


@pytest.fixture(scope="module")
def on_slurm():
    if reason := slurm.why_not():
        pytest.skip(reason)
    with slurm.running() as env:
        yield env


@pytest.fixture(params=["here", "on Slurm"])
def place(request):
    """Options and environment for the script, and what it must say of where it runs."""
    if request.param == "here":
        return "--local", {}, request.param
    return "", request.getfixturevalue("on_slurm"), request.param


@pytest.mark.parametrize(
    ("shards", "line"),
    [
        (3, f"{SOURCE} ! fbank ! cmvn write-stats=out/cmvn.ark ! {ARK}"),
        (1, f"{SOURCE} ! fbank ! {ARK} text=true"),
        (8, f"{SOURCE} order=shuffle seed=2 ! tempo-augment ! mfcc ! {ARK} compress=true"),
        (2, f"{SOURCE} order=longest ! speed-augment expand=true ! fbank ! cmvn ! {ARK}"),
        (3, f"{SOURCE} ! fbank ! cmvn mode=utterance write-stats=out/stats ! {NPY} {SIDES}"),
        (2, f"{SOURCE} ! fbank ! tee name=t ! queue ! {ARK} t. ! queue ! deltas ! {NPY}"),
        (8, f"{SOURCE} ! volume volume=0.5 ! queue ! fbank ! identity silent=false ! {ARK}"),
    ],
    ids=["speakers", "one-shard", "empty-shards", "expand", "npy", "tee", "stock"],
)
def test_the_merge_is_the_single_run(shards, line):
    make_corpus()
    expected = single_run(line)
    cluster(f"--local --shards {shards} {line}")
    assert results() == expected


def test_global_statistics_take_two_passes():
    make_corpus()
    gather = f"{SOURCE} ! fbank ! cmvn mode=global norm-means=false write-stats={{}} ! fakesink"
    launch(gather.format("single"))
    cluster(f"--local --shards 7 {gather.format('merged')}")
    got, expected = (parse_matrix(Path(name).read_bytes())[0] for name in ("merged", "single"))
    np.testing.assert_allclose(got, expected, rtol=1e-15)

    chain = f"{SOURCE} ! fbank ! cmvn mode=global"
    assert "needs stats" in cluster(f"--local --shards 2 --retries 0 {chain} ! {ARK}", fails=True)
    cluster(f"--local --shards 2 {chain} stats=merged ! {ARK}")
    assert_same(features("arkreader location=out/feats.scp"), features(chain), 1e-6)


def test_only_failed_shards_run_again(place):
    options, env, where = place
    make_corpus("echo KEY >> read; test ! -e KEY.broken || exit 3")
    expected = single_run(COMMANDS)
    taken_from("read")
    Path("f-12.broken").touch()
    said = cluster(f"{options} --shards 3 {COMMANDS}", env, fails=True)
    assert f"running shards 1 2 3 {where}" in said and "1 of 3 shards failed" in said
    assert "utterance f-12: " in said and "status 3" in said
    assert taken_from("read").count("f-12") == 2
    assert not Path("out/feats.scp").exists()

    (failed,) = (i for i in (1, 2, 3) if f"shard {i}: " in said)
    its_keys = Path(f"out/feats.ark.shards/{failed}/0.write-order").read_text().split()[::3]
    Path("f-12.broken").unlink()
    assert f"running shards {failed} {where}" in cluster(f"{options} --shards 3 {COMMANDS}", env)
    assert {"f-12"} <= set(taken_from("read")) <= set(its_keys)
    assert results() == expected


def test_each_task_of_the_array_gets_a_gpu_if_asked(on_slurm):
    make_corpus("echo $SLURM_ARRAY_TASK_ID,$SLURM_JOB_GPUS,$SLURM_JOB_NAME >> tasks")
    cluster(f"--shards 2 --gpu --sbatch=--job-name=mine {COMMANDS}", on_slurm)
    assert set(taken_from("tasks")) == {"1,0,mine", "2,0,mine"}
    said = cluster(f"--shards 2 --sbatch=--partition=none {COMMANDS}", on_slurm, fails=True)
    assert "invalid partition" in said


def test_an_interrupt_stops_the_tasks_and_a_second_job_is_refused(place):
    options, env, _ = place
    make_corpus("touch began; while test -e hold; do sleep 0.1; done")
    expected = single_run(COMMANDS)
    Path("began").replace("hold")
    with start(f"{options} --shards 2 {COMMANDS}", env) as first:
        try:
            wait_until(Path("began").exists, "the first shard")
            assert "another job" in cluster(f"--local --shards 2 {COMMANDS}", fails=True)
            first.send_signal(signal.SIGTERM)
            assert "interrupted" in first.communicate(timeout=60)[0] and first.returncode == 1
            if env:
                wait_until(lambda: not slurm.ask(env, "squeue", "-h"), "an empty queue")
        finally:
            Path("hold").unlink()
    assert not list(OUT.rglob("done"))
    cluster(f"--local --shards 2 {COMMANDS}")
    assert results() == expected


def test_without_slurm_it_runs_here_whatever_the_paths():
    make_corpus()
    Path("bin").mkdir()
    Path("bin/python3").symlink_to(sys.executable)
    for name in ("gst-launch-1.0", "dirname"):
        Path("bin", name).symlink_to(shutil.which(name))
    Path("my %j é").mkdir()
    Path("my %j é/f.2.ark").symlink_to("../other-disk.ark")
    writer = "arkwriter 'location=my %j é/f.ark' 'scp=\"my %j é/f.scp\"'"
    said = cluster(f"--shards 2 {SOURCE} ! fbank ! {writer}", {"PATH": Path("bin").resolve()})
    assert "running shards 1 2 here" in said and "12 utterances, skipped 3" in said
    assert_same(features("arkreader 'location=my %j é/f.scp'"), features(f"{SOURCE} ! fbank"))
    assert Path("other-disk.ark").is_file() and Path("my %j é/f.2.ark").is_symlink()


def install():
    """Copies what Meson would install of gst/tools into a new folder, and returns the command.

    `meson install` itself would replace the build's record of what to uninstall.
    """
    files = json.loads((BUILD / "meson-info/intro-installed.json").read_bytes())
    copies = {}
    for source, destination in files.items():
        if "/gst/tools/" in source:
            copy = Path(f"install root{destination}").absolute()
            copy.parent.mkdir(parents=True, exist_ok=True)
            copies[copy.name] = Path(shutil.copy(source, copy))
    return copies["speechfeat-cluster"]


def test_the_installed_command_is_the_single_run(place):
    options, env, where = place
    make_corpus()
    line = f"{SOURCE} ! fbank ! cmvn ! {ARK}"
    expected = single_run(line)
    said = cluster(f"{options} --shards 2 {line}", env, program=install())
    assert f"running shards 1 2 {where}" in said
    assert results() == expected


def test_a_copy_of_pipelines_uses_the_installed_command():
    make_corpus()
    shutil.copytree(ROOT / "pipelines", "doc/pipelines")
    env = {"PATH": f"{install().parent}:{os.environ['PATH']}"}
    arguments = f"--local --shards 2 {SOURCE} ! fbank ! {ARK}"
    assert "12 utterances, skipped 3" in cluster(arguments, env, program="doc/pipelines/cluster")


def fail_one_shard():
    line = f"--local --retries 0 --shards 3 corpussrc location=data ! fbank ! {ARK}"
    Path("12.wav").rename("away.wav")
    assert "1 of 3 shards failed" in cluster(line, fails=True)
    return line


def test_the_old_output_stays_until_the_merge_and_on_error_may_change():
    make_corpus()
    cluster(f"--local --shards 3 {SOURCE} ! mfcc ! {ARK}")
    old = features("arkreader location=out/feats.scp")
    line = fail_one_shard()
    assert_same(features("arkreader location=out/feats.scp"), old)
    cluster(line.replace("corpussrc location=data", SOURCE))
    assert_same(features("arkreader location=out/feats.scp"), features(f"{SOURCE} ! fbank"))
    assert json.loads(Path("out/m.json").read_text())["counts"]["skipped"] == 4


def test_shards_of_another_line_are_not_merged():
    make_corpus()
    line = fail_one_shard()
    assert "another line" in cluster(line.replace("fbank", "mfcc"), fails=True)
    assert "number of shards" in cluster(line.replace("shards 3", "shards 2"), fails=True)
    assert not Path("out/feats.scp").exists()


def test_a_rerun_may_have_less_memory():
    make_corpus()
    line = f"--local --retries 0 --shards 3 corpussrc location=data ! fbank ! cmvn ! {ARK}"
    Path("12.wav").rename("away.wav")
    cluster(line, fails=True)
    Path("away.wav").rename("12.wav")
    assert "running shards 2 here" in cluster(line.replace("cmvn", "cmvn max-memory=1000"))


def edit(name: str, old: str, new: str) -> None:
    text = Path("data", name).read_text()
    assert old in text
    Path("data", name).write_text(text.replace(old, new))


def assert_is_the_single_run(line: str) -> None:
    merged = results()
    shutil.rmtree(OUT)
    assert merged == single_run(line[line.index("corpussrc") :])


def test_a_mended_path_reruns_only_the_shards_that_it_is_in():
    make_corpus()
    line = fail_one_shard()
    edit("wav.scp", "12.wav", "away.wav")
    edit("wav.scp", "d-00 0.wav", "d-00 1.wav")
    said = cluster(line)
    (changed,) = re.findall(r"shard (\d) runs again: its part of the list has changed", said)
    assert re.findall("running shards (.*) here", said) == [" ".join(sorted({changed, "2"}))]
    assert_is_the_single_run(line)


@pytest.mark.parametrize("order", ["list", "shuffle", "longest"])
def test_finished_shards_stay_when_a_bad_line_is_taken_out(order):
    path = write_wav("a.wav", read_wav(SPEECH[0])[:500])
    utterances = [(f"é_+/:.-{i}" if i % 2 else f"{i:04}", f"s{i % 9}", path) for i in range(450)]
    make_data(
        "data", [("bad", "s0", "missing.wav"), ("worse", "s0", "missing.wav"), *utterances[1:]]
    )
    line = f"corpussrc location=data order={order} ! fbank ! cmvn write-stats=out/stats ! {ARK}"
    arguments = f"--local --retries 0 --shards 3 {line}"
    assert "shard 1: " in cluster(arguments, fails=True)
    make_data("data", utterances[1:])
    said = cluster(arguments)
    assert "running shards 1 here" in said and "runs again" not in said
    assert_is_the_single_run(line)


def test_a_list_that_has_changed_in_any_way_gives_the_single_run():
    path = write_wav("a.wav", read_wav(SPEECH[0])[:500])
    short = write_wav("short.wav", np.zeros(9))
    good = [(f"{s}{i}", s, path) for s in "bc" for i in range(2)]
    line = f"corpussrc location=data ! fbank ! {ARK}"
    for mended in (
        [("a0", "a", short), *good],  # all that is left for a shard is skipped
        [("a,", "a", path), *good],  # a launch line cannot hold the key
        [*good, ("c2", "c", path)],  # a finished speaker has gained an utterance
        good[1:],  # and has lost one
    ):
        make_data("data", [*((f"a{i}", "a", "missing.wav") for i in range(3)), *good])
        cluster(f"--local --retries 0 --shards 3 {line}", fails=True)
        make_data("data", mended)
        cluster(f"--local --shards 3 {line}")
        assert_is_the_single_run(line)


def test_shards_run_again_when_a_conf_file_has_changed():
    make_corpus()
    line = f"--local --retries 0 --shards 3 corpussrc location=data ! fbank config=conf ! {ARK}"
    Path("conf").write_text("--num-mel-bins=30\n")
    Path("12.wav").rename("away.wav")
    cluster(line, fails=True)
    Path("away.wav").rename("12.wav")
    Path("conf").write_text("--num-mel-bins=40\n")
    assert "shard 1 runs again: fbank.num-mel-bins has changed" in cluster(line)
    assert_is_the_single_run(line)


def test_a_shard_whose_archive_is_lost_runs_again():
    make_corpus()
    line = f"--local --shards 3 {SOURCE} ! fbank ! {ARK}"
    stop_before_the_merge(line)
    Path("out/feats.1.ark.unmerged").unlink()
    os.truncate("out/feats.3.ark.unmerged", 100)
    assert "running shards 1 3 here" in cluster(line)
    assert_is_the_single_run(line)


def test_empty_shards_do_not_run():
    make_corpus()
    assert "running shards 1 2 3 4 5 8 here" in cluster(
        f"--local --shards 8 {SOURCE} ! fbank ! {ARK}"
    )
    assert Path("out/feats.7.ark").read_bytes() == b""


def test_progress_is_shown():
    make_corpus("case KEY in f-12) while ! test -e go; do sleep 0.1; done;; esac")
    with start(f"--local --shards 3 --jobs 3 {COMMANDS}") as process:
        try:
            said = next(line for line in process.stdout if line.startswith("2 of 3 shards"))
        finally:
            Path("go").touch()
        process.communicate(timeout=60)
    assert re.fullmatch(r"2 of 3 shards finished, 1[0-4] of 15 utterances read\n", said)


def write_script(path: str, text: str) -> Path:
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{text}\n")
    Path(path).chmod(0o755)
    return Path(path).absolute()


@pytest.mark.parametrize("prefix", ["slurmstepd", "slurmstepd-node-3.local"])
def test_slurms_own_error_is_told_and_squeue_gets_no_filters(prefix):
    make_corpus()
    cause = f"{prefix}: error: *** JOB 7 CANCELLED DUE TO TIME LIMIT ***"
    write_script("bin/sbatch", f"echo '{cause}' >work/1/slurm.log; echo 7")
    write_script("bin/squeue", "env >asked")
    env = {"PATH": f"{Path('bin').absolute()}:{os.environ['PATH']}", "SQUEUE_STATES": "PD"}
    said = cluster(f"--shards 1 --retries 0 --work work {SOURCE} ! fbank ! {ARK}", env, fails=True)
    assert f"shard 1: {cause}" in said and "SQUEUE_" not in Path("asked").read_text()


@pytest.mark.parametrize("folder", ["data", "new"])
def test_a_data_directory_and_cuts_across_shards(folder):
    def run(launcher):
        shutil.rmtree("data", ignore_errors=True)
        shutil.rmtree("new", ignore_errors=True)
        make_directory()
        launcher(line)
        validate(folder)
        found = {name: data for name, data in files_of(folder).items() if "feats." not in name}
        cuts = re.sub(r'"storage_path":"[^"]*"', "", Path("c.jsonl").read_text())
        stored = features(f"arkreader location={folder}/feats.scp")
        return found, cuts, Path("n.jsonl.gz").read_bytes(), [m.tobytes() for m in stored.values()]

    copies = "" if folder == "data" else "speed-augment expand=true !"
    writers = f"arkwriter data-dir={folder} compress=true cuts=c.jsonl t. ! npywriter location=n"
    line = f"{SOURCE} allow-commands=true ! {copies} mfcc ! tee name=t ! {writers} cuts=n.jsonl.gz"
    assert run(lambda words: cluster(f"--local --shards 4 {words}")) == run(launch)


@pytest.mark.parametrize(
    "line",
    [
        "arkreader location=data ! deltas ! arkwriter data-dir=data",
        "arkreader location=data/feats.scp ! deltas ! arkwriter location=data/data/feats.ark scp=s",
        "arkreader location=data ! deltas ! arkwriter location=f.ark scp=data/feats.scp",
        "corpussrc location=data allow-commands=true ! mfcc ! npywriter location=n cuts=data/text",
        "corpussrc location=data allow-commands=true ! mfcc ! cmvn write-stats=r1.wav ! fakesink",
    ],
    ids=range(5),
)
def test_the_merge_replaces_no_input(line):
    make_directory()
    source = "--local --shards 2 corpussrc location=data allow-commands=true"
    cluster(f"{source} ! mfcc ! arkwriter data-dir=data")
    said = cluster(f"--local --shards 2 {line}", fails=True)
    assert "would overwrite an input" in said and "running" not in said
    cluster(f"{source} ! mfcc ! arkwriter location=f.ark scp=data/feats.scp utt2dur=data/utt2dur")


def test_a_shard_starts_afresh_on_a_node_that_cannot_resume_it():
    make_data("data", [(f"u{i}", f"s{i}", path) for i, path in enumerate([*SPEECH[:2], "late"])])
    line = f"--local --retries 0 --shards 1 corpussrc location=data ! fbank ! {ARK} threads=1"
    cluster(line.replace("fbank", "fbank threads=1"), {"SPEECHFEAT_CPU": "scalar"}, fails=True)
    assert "checkpoint" in Path("out/feats.1.ark.unmerged.journal").read_text()
    Path("late").symlink_to(SPEECH[2])
    cluster(line)
    expected = features("corpussrc location=data ! fbank")
    assert_same(features("arkreader location=out/feats.scp"), expected)


def named_files() -> dict[Path, bytes]:
    paths = [path for path in OUT.rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in paths if not TEMPORARY.search(str(path))}


def merging_after(setup: str) -> dict[str, Path]:
    """An environment in which these commands come before the merge itself."""
    text = f'if [ "$1" != --check ]; then {setup}; fi\nexec {shlex.quote(str(MERGE))} "$@"'
    return {"SPEECHFEAT_MERGE": write_script("bin/merge", text)}


def stop_before_the_merge(arguments: str) -> None:
    """Leaves every shard finished."""
    assert "the merge failed" in cluster(arguments, merging_after("exit 1"), fails=True)


def test_a_merge_that_broke_off_is_repeated_without_running_a_shard():
    make_corpus()
    line = f"{SOURCE} ! fbank ! tee name=t ! {NPY} t. ! {ARK}"
    expected = single_run(line)
    stop_before_the_merge(f"--local --shards 2 {line}")
    assert "running" not in cluster(f"--local --shards 2 {line}")
    assert results() == expected


def test_no_fault_in_a_merge_mixes_old_and_new() -> None:
    speech = read_wav(SPEECH[0])
    make_data("data", [(key, key, write_wav(f"{key}.wav", speech[:2000])) for key in "abc"])
    writers = f"{NPY} t. ! arkwriter location=out/f.ark scp=out/f.scp manifest=out/m.json"
    line = f"{SOURCE} ! mfcc ! cmvn write-stats=out/stats ! tee name=t ! {writers}"
    arguments = f"--local --shards 2 --work work {line}"
    cluster(arguments)
    old = named_files()
    for path in old:
        path.chmod(0o640)
    Path("b.wav").unlink()
    arguments = arguments.replace("mfcc", "fbank")
    stop_before_the_merge(arguments)
    assert named_files() == old
    for folder in ("out", "work"):
        shutil.copytree(folder, f"saved/{folder}")

    def merge(**fault: object) -> int:
        for folder in ("out", "work"):
            shutil.rmtree(folder)
            shutil.copytree(f"saved/{folder}", folder)
        return rerun(**fault)

    def rerun(**fault: object) -> int:
        env = faults_in(".", FAULT_CALLS="all", **fault)
        env |= merging_after(f"export LD_PRELOAD={shlex.quote(env.pop('LD_PRELOAD'))}")
        with start(arguments, env) as process:
            said = process.communicate(timeout=120)[0]
        assert "Traceback" not in said and "running" not in said, said
        return process.returncode

    assert merge(FAULT_LOG="calls") == 0
    new = named_files()
    assert set(old) - set(new) == {Path("out/npy/b.npy")}
    calls = Path("calls").read_text().splitlines()
    recorded = next(at for at, call in enumerate(calls, 1) if call.endswith(".commit.journal"))
    for at, call in list(enumerate(calls, 1))[::3]:
        status = merge(FAULT_AT=at, FAULT="kill" if at % 2 else "fail")
        found = named_files()
        # Each archive is replaced in one step, while no list points into it.
        assert all(data in (old.get(path), new.get(path)) for path, data in found.items()), call
        assert all(path in found for path in old if path.suffix == ".ark"), call
        if any(path.suffix in (".scp", ".json") for path in found):
            assert found.items() <= old.items() or found.items() <= new.items(), call
        if status == 0:
            assert found == new, call
            continue
        assert at > recorded or found == old, call
        if Path("out/m.json") in found:
            assert found in (old, new), call
        assert rerun() == 0 and named_files() == new, call
        assert not [*OUT.rglob("*.unmerged"), *OUT.rglob("*.partial")], call
        assert {path.stat().st_mode & 0o777 for path in new} == {0o640}, call


def test_the_old_npy_file_of_a_skipped_key_goes_whatever_its_bytes() -> None:
    make_corpus()
    Path("wav.scp").write_bytes(b"a 0.wav\nb/%\xe9 1.wav\n" + b"c" * 300 + b" 6.wav\n")
    arguments = f"--local --shards 2 corpussrc location=wav.scp on-error=skip ! fbank ! {NPY}"
    folder = OUT / "npy"
    folder.mkdir(parents=True)
    for name in (b"b%2F%25\xe9.npy", b"other.npy"):
        (folder / os.fsdecode(name)).touch()
    Path("1.wav").unlink()
    cluster(arguments)
    assert sorted(path.name for path in folder.iterdir()) == ["a.npy", "other.npy"]


def test_merged_statistics_name_their_front_end() -> None:
    def describe(stats: Path) -> bytes:
        digest = hashlib.sha256(stats.read_bytes()).hexdigest()
        return f"speechfeat-frontend\t1\t{digest}\nfbank.dither=1\n".encode()

    make_corpus()
    line = f"--local --shards 8 --work work {SOURCE} ! fbank ! cmvn write-stats=out/stats ! {ARK}"
    stop_before_the_merge(line)
    for stats in Path("work").glob("*/2.write-stats"):
        stale = b"speechfeat-frontend\t1\t00\nmfcc.dither=0\n"
        Path(f"{stats}.frontend").write_bytes(describe(stats) if stats.stat().st_size else stale)
    cluster(line)
    assert Path("out/stats.frontend").read_bytes() == describe(OUT / "stats")

    stop_before_the_merge(line)
    for beside in Path("work").glob("*/*.frontend"):
        beside.unlink()
    cluster(line)
    assert not Path("out/stats.frontend").exists()


def test_stock_elements_keep_their_place_in_the_manifest() -> None:
    make_corpus()
    line = f"--local --shards 2 --work work {SOURCE} ! fbank ! {ARK}"
    stop_before_the_merge(line)
    stock = [
        {"element": "volume", "backend": None, "settings": {"volume": 0.5}},
        {"element": "queue", "backend": None, "settings": {}},
    ]
    for path in Path("work").glob("*/2.manifest"):
        manifest = json.loads(path.read_bytes())
        manifest["elements"][1:1] = stock
        path.write_text(json.dumps(manifest))
    cluster(line)
    assert json.loads(Path("out/m.json").read_bytes())["elements"][1:3] == stock


@pytest.mark.parametrize(
    ("specified", "plain"),
    [
        ("location=ark,scp:out/feats.ark,out/feats.scp", ""),
        ("location=ark,t,f:out/feats.ark scp=out/feats.scp", "text=true"),
        ("location=b,ark,scp,nf,p:out/feats.ark,out/feats.scp text=no", ""),
    ],
)
def test_write_specifiers_mean_plain_properties(specified: str, plain: str) -> None:
    make_corpus()
    line = f"{SOURCE} ! fbank ! cmvn write-stats={{}}out/stats ! arkwriter utt2dur={{}}out/dur"
    names = "manifest=out/m.json location=out/feats.ark scp=out/feats.scp"
    expected = single_run(f"{line.format('', '')} {names} {plain}")
    cluster(f"--local --shards 2 {line.format('ark:', 'ark,t:')} manifest=out/m.json {specified}")
    assert results() == expected


@pytest.mark.parametrize(
    ("elements", "expected"),
    [
        ("queue ! volume-augment ! fbank", "queue ! volume-augment device=auto ! fbank"),
        ("fbank ! cmvn backend=cpu", "fbank ! cmvn backend=cpu"),
        ("fbank ! deltas device=1", "fbank ! deltas device=1"),
    ],
)
def test_gpu_asks_the_line_for_one_unless_it_has_chosen(elements: str, expected: str) -> None:
    make_corpus()
    line = f"--local --retries 0 --shards 1 --work work {SOURCE} ! {elements} ! {ARK}"
    stop_before_the_merge(f"--gpu {line}")
    words = json.loads(Path("work/plan.json").read_bytes())["line"]
    assert " ".join(words) == f"{SOURCE} ! {expected} ! {ARK}"
    assert "running" not in cluster(line)


def test_gpu_knows_every_computing_element() -> None:
    said = subprocess.check_output(["gst-inspect-1.0", "speechfeat"], env=environment(), text=True)
    computing = {
        name
        for name in re.findall(r"^  ([a-z-]+): ", said, re.MULTILINE)
        if b"active-backend"
        in subprocess.check_output(["gst-inspect-1.0", name], env=environment())
    }
    assert computing == set(runpy.run_path(str(ROOT / "gst/tools/sharding/line.py"))["COMPUTING"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"filesrc location=a ! {ARK}", "must begin with corpussrc or arkreader"),
        (f"{SOURCE} shard=1/2 ! fbank ! {ARK}", "leave out shard"),
        (f"{SOURCE} shard-by=utterance ! fbank ! {ARK}", "leave out shard-by"),
        (f"{SOURCE} ! fbank ! arkwriter location=a.ark", "needs scp=FILE"),
        (f"{SOURCE} ! fbank ! arkwriter location=- scp=s", "must be a regular file"),
        (f"{SOURCE} ! fbank ! npywriter location=n scp={os.devnull}", "must be a regular file"),
        (f"{SOURCE} ! fbank ! fakesink", "writes nothing"),
        (f"{SOURCE} ! mfcc ! energy-vad write-vad=v ! {ARK}", "write-vad cannot be merged"),
        (f"{SOURCE} min-duration=9 ! fbank ! {ARK}", "every utterance was skipped"),
        (f"--jobs 0 {SOURCE} ! fbank ! {ARK}", "--jobs must be at least 1"),
        (f"{SOURCE} ! fbank ! {ARK} utt2spk=./data/utt2spk", "which the line reads"),
        (f"corpussrc location=scp:data/wav.scp ! fbank ! {NPY} scp=data/wav.scp", "line reads"),
        (f"{SOURCE} ! fbank ! {ARK} utt2dur=out/frames", "writes 'out/frames' twice"),
        (f"{SOURCE} ! fbank ! {ARK} 'location=ark:| gzip >a'", "is a pipe"),
        (f"{SOURCE} ! fbank ! {ARK} 'scp=|sort'", "is a pipe"),
        (f"{SOURCE} ! fbank ! {ARK} location=ark:-", "must be a regular file"),
        (f"{SOURCE} ! fbank ! {ARK} location=scp:a", "cannot be merged"),
        (f"{SOURCE} ! fbank ! {ARK} location=ark,scp:a", "ark,scp:ARCHIVE,SCP"),
        (f"{SOURCE} ! fbank ! {ARK} location=ark,scp:a,b", "means scp=b; leave out scp"),
        (f"{SOURCE} ! fbank ! {ARK} location=ark,t:a text=false", "leave out text"),
        (f"{SOURCE} ! fbank ! {ARK} utt2dur=ark:a", "give FILE or ark,t:FILE"),
        (f"{SOURCE} ! fbank ! npywriter location=ark:a", "give a plain name"),
        (f"{SOURCE} ! fbank ! cmvn write-stats=ark,scp:a,b ! {ARK}", "give FILE or ark:FILE"),
    ],
    ids=range(23),
)
def test_a_wrong_line_is_refused(line, message):
    make_corpus()
    assert message in cluster(f"--local --shards 2 --retries 0 {line}", fails=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{SOURCE} ! fbank bins=3 ! {ARK}", 'no property "bins"'),
        (f"{SOURCE} ! fbnak ! {ARK}", 'no element "fbnak"'),
        (f"{SOURCE} ! fbank config=none ! {ARK}", "fbank: config: "),
        (f"{SOURCE} ! fbank ! {ARK} text=true compress=true", "exclude each other"),
        (f"corpussrc location=none.scp ! fbank ! {ARK}", "none.scp"),
        (f"{SOURCE} ! fbank ! {ARK} data-dir=out", "data-dir writes 'out/feats.scp' itself"),
        (f"{SOURCE} ! fbank ! cmvn write-stats=d/data/cmvn.ark ! arkwriter data-dir=d", "twice"),
    ],
    ids=range(7),
)
def test_the_line_is_checked_before_any_shard_runs(line, message):
    make_corpus()
    said = cluster(f"--local --shards 2 {line}", fails=True)
    assert message in said and "running" not in said
