"""speechfeat-cluster gives what a single run gives, here and on a real Slurm."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import slurm
from support import (
    BUILD,
    ROOT,
    SPEECH,
    assert_same,
    environment,
    features,
    launch,
    make_data,
    parse_matrix,
    read_wav,
    write_wav,
)

OUT = Path("out")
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
    """All that is in `out`, but for where the matrices are and how sums were rounded."""
    found = {}
    for path in OUT.rglob("*"):
        if path.name == "feats.scp":
            matrices = features(f"arkreader location={path}")
            found[path] = [(key, matrix.tobytes()) for key, matrix in matrices.items()]
        elif path.name == "m.json":
            found[path] = json.loads(path.read_bytes())
            found[path]["hours"] = round(found[path]["hours"], 15)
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
    ],
    ids=["speakers", "one-shard", "empty-shards", "expand", "npy", "tee"],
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
            slurm.wait_until(Path("began").exists, lambda: "no shard began")
            assert "another job" in cluster(f"--local --shards 2 {COMMANDS}", fails=True)
            first.send_signal(signal.SIGTERM)
            assert "interrupted" in first.communicate(timeout=60)[0] and first.returncode == 1
            if env:
                slurm.wait_until(lambda: not slurm.ask(env, "squeue", "-h"), lambda: "tasks remain")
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


def test_shards_of_another_line_or_list_are_not_merged():
    make_corpus()
    line = fail_one_shard()
    assert "another line" in cluster(line.replace("fbank", "mfcc"), fails=True)
    assert "number of shards" in cluster(line.replace("shards 3", "shards 2"), fails=True)
    Path("data/wav.scp").write_text(Path("data/wav.scp").read_text().replace("12.wav", "away.wav"))
    assert "read different lists" in cluster(line, fails=True)
    assert not Path("out/feats.scp").exists()


def test_a_shard_starts_afresh_on_a_node_that_cannot_resume_it():
    make_data("data", [(f"u{i}", f"s{i}", path) for i, path in enumerate([*SPEECH[:2], "late"])])
    line = f"--local --retries 0 --shards 1 corpussrc location=data ! fbank ! {ARK} threads=1"
    cluster(line.replace("fbank", "fbank threads=1"), {"SPEECHFEAT_CPU": "scalar"}, fails=True)
    assert "checkpoint" in Path("out/feats.1.ark.unmerged.journal").read_text()
    Path("late").symlink_to(SPEECH[2])
    cluster(line)
    expected = features("corpussrc location=data ! fbank")
    assert_same(features("arkreader location=out/feats.scp"), expected)


def test_a_merge_that_broke_off_is_repeated_without_running_a_shard():
    make_corpus()
    line = f"{SOURCE} ! fbank ! tee name=t ! {NPY} t. ! {ARK}"
    expected = single_run(line)
    Path("out/m.json.partial").mkdir(parents=True)
    assert "m.json.partial" in cluster(f"--local --shards 2 {line}", fails=True)
    Path("out/m.json.partial").rmdir()
    assert "running" not in cluster(f"--local --shards 2 {line}")
    assert results() == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"filesrc location=a ! {ARK}", "must begin with corpussrc or arkreader"),
        (f"{SOURCE} shard=1/2 ! fbank ! {ARK}", "leave out shard"),
        (f"{SOURCE} ! fbank ! arkwriter location=a.ark", "needs scp=FILE"),
        (f"{SOURCE} ! fbank ! arkwriter location=- scp=s", "must be a regular file"),
        (f"{SOURCE} ! fbank ! npywriter location=n scp={os.devnull}", "must be a regular file"),
        (f"{SOURCE} ! fbank ! fakesink", "writes nothing"),
        (f"{SOURCE} ! fbank bins=3 ! {ARK}", 'no property "bins"'),
        (f"{SOURCE} min-duration=9 ! fbank ! {ARK}", "every utterance was skipped"),
        (f"--jobs 0 {SOURCE} ! fbank ! {ARK}", "--jobs must be at least 1"),
    ],
    ids=range(9),
)
def test_a_wrong_line_is_refused(line, message):
    make_corpus()
    assert message in cluster(f"--local --shards 2 --retries 0 {line}", fails=True)
