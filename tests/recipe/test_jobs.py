"""--nj and --cmd, progress, and runs that are stopped."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from recipes import STEPS, failing_step, snapshot, step, stored, table
from support import BUILD, SPEECH, assert_same, environment, make_data, wait_until

# What Kaldi's launchers have in common: JOB becomes a number everywhere, the words and the log's
# name reach a shell as they are, and on a cluster the job has little of the environment.
QUEUE = r"""#!/bin/bash
while [[ $1 == --* ]]; do echo "$1 $2" >>queue-options; shift 2; done
count=${1#JOB=1:} log=$2 status=0
shift 2
for ((job = 1; job <= count; job++)); do
  line="( $* ) >>$log 2>&1"
  env -i PATH="$PATH" LD_PRELOAD="$LD_PRELOAD" ASAN_OPTIONS="$ASAN_OPTIONS" \
    bash -c "${line//JOB/$job}" || status=1
done
exit $status
"""
CMD = ["--cmd", "./queue.pl --mem 2G"]


@pytest.fixture(autouse=True)
def _queue():
    Path("queue.pl").write_text(QUEUE)
    Path("queue.pl").chmod(0o755)


def test_the_features_do_not_depend_on_the_jobs(data):
    Path("conf/mfcc.conf").write_text("--dither=1\n")
    step("make_mfcc.sh", "--nj", 1, "--threads", 0, "data")
    expected = stored("data/feats.scp")
    step("make_mfcc.sh", "--nj", 3, *CMD, "data")
    assert_same(stored("data/feats.scp"), expected)
    assert Path("queue-options").read_text() == "--mem 2G\n"
    assert "read 3 of 3 utterances" in Path("data/log/make_mfcc_data.3.log").read_text()


@pytest.mark.parametrize("cmd", [[], CMD])
@pytest.mark.parametrize(
    "name",
    ["my JOB", "$(touch x)`touch x`;touch x", "a'b\" c\\ d", "ü ! fakesink", "ark:a,b", "%s*"],
)
def test_paths_and_keys_are_data(name, cmd):
    keys = ["$(touch${IFS}x)", "JOB", "é;'\""]
    make_data(name, [(key, key, SPEECH[0]) for key in keys])
    shutil.copy("conf/mfcc.conf", f"{name}.conf")
    before = set(Path().iterdir())
    step("make_mfcc.sh", "--nj", 2, "--mfcc-config", f"{name}.conf", *cmd, name)
    step("compute_cmvn_stats.sh", name)
    assert set(Path().iterdir()) - before <= {Path("queue-options")}
    assert list(table(f"{name}/cmvn.scp")) == keys
    shutil.copy(f"{name}/feats.scp", "copy.scp")
    assert list(stored("copy.scp")) == keys
    assert "read 1 of 1" in Path(f"{name}/log/make_mfcc_{name}.2.log").read_text()


@pytest.mark.parametrize(
    ("cmd", "message"),
    [
        ("./queue.pl", r"error: .*mfcc.conf:1: .*\(see data/log/make_mfcc_data.1.log\)"),
        ("nowhere.pl", "cannot run --cmd nowhere.pl: No such file"),
        ("false", "false exited with status 1"),
        ("true", "true ended without running job 1"),
        (" ", "--cmd is empty"),
    ],
)
def test_a_failure_under_cmd_leaves_the_old_features(data, cmd, message):
    step("make_mfcc.sh", "data")
    before = snapshot("data")
    Path("conf/mfcc.conf").write_text("--no-such-option=1\n")
    failing_step(message, "make_mfcc.sh", "--cmd", cmd, "data")
    assert snapshot("data") == before


def start_and_hold_last_entry(*options):
    """That entry leaves its job's process ID in `begun`, and waits a minute at most for `go`."""
    hold = "echo $PPID >pid; mv pid begun; for i in $(seq 600); do [ -e go ] || sleep 0.1; done"
    rows = [(f"s-{n}", "s", f"{hold if n == 3 else ':'}; cat {SPEECH[n]} |") for n in range(4)]
    make_data("data", rows)
    return subprocess.Popen(
        [STEPS / "make_mfcc.sh", "--nj", "2", *options, "data"],
        env=environment(SPEECHFEAT_BUILD=BUILD),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def has_ended(pid):
    try:
        return "\nState:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


@pytest.mark.parametrize(
    ("number", "cmd"), [(signal.SIGTERM, []), (signal.SIGTERM, CMD), (signal.SIGKILL, [])]
)
def test_a_run_that_is_stopped_leaves_the_old_features(data, number, cmd):
    step("make_mfcc.sh", "--nj", 2, "data")
    expected = stored("data/feats.scp")
    with start_and_hold_last_entry(*cmd) as process:
        try:
            wait_until(lambda: Path("begun").exists() or process.poll() is not None)
            assert process.poll() is None
            failing_step("another run is writing the same files", "make_mfcc.sh", "data")
            process.send_signal(number)
            assert process.wait(30) != 0
        finally:
            Path("go").touch()
    assert_same(stored("data/feats.scp"), expected)
    if number == signal.SIGTERM:
        assert len(list(Path("data/data").iterdir())) == 4
    job = int(Path("begun").read_text())
    wait_until(lambda: has_ended(job), "a job that has outlived the script")
    step("make_mfcc.sh", "--nj", 2, "data")
    assert len(table("data/feats.scp")) == 4
    assert len(list(Path("data/data").iterdir())) == 4


def test_a_long_run_shows_progress():
    with start_and_hold_last_entry() as process:
        is_shown = "make_mfcc.sh: read 2 of 2 utterances in 1 of 2 jobs\n" in process.stdout
        Path("go").touch()
        process.communicate()
    assert is_shown and process.returncode == 0
