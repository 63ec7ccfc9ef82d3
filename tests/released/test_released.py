"""What a release has stored still opens. make.py wrote each folder here, with that release."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from make import BROKEN, FRONT, LINE, LOADER, PLAIN_C, WHOLE, make_corpus, run_shards
from support import BUILD, ROOT, assert_same, features, launch, read_ark, refuse

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/loader.json"))
ROUNDING = 1e-4  # the C library's logarithm differs between machines


@pytest.fixture(autouse=True, params=RELEASES, ids=lambda path: path.name)
def _stored(request, _work_in_a_new_directory):
    shutil.copytree(request.param, ".", dirs_exist_ok=True)
    make_corpus()


def test_an_archive_and_its_statistics():
    stored = read_ark("whole/f.ark")
    assert len(stored) == 6
    assert_same(features("arkreader location=whole/f.scp"), stored)
    assert_same(features(f"{LINE} stats=whole/cmvn.ark", PLAIN_C), stored, ROUNDING)


def assert_holds(new, old):
    """Every field of the old is in the new, with its value."""
    if isinstance(old, dict):
        for name, value in old.items():
            assert_holds(new[name], value)
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


def test_a_manifest_keeps_its_fields():
    stored = json.loads(Path("whole/f.json").read_text())
    launch(f"{LINE} {WHOLE} manifest=whole/f.json", PLAIN_C)
    del stored["version"]
    assert_holds(json.loads(Path("whole/f.json").read_text()), stored)


@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_run_is_resumed(kind):
    # What is written already must not be computed again.
    Path("0.wav").unlink()
    assert "(resume)" in launch(f"{LINE} ! {BROKEN[kind]} resume=true", PLAIN_C)
    if kind == "ark":
        got = features("arkreader location=ark/f.scp")
    else:
        got = {path.stem: np.load(path) for path in sorted(Path("npy/f").iterdir())}
    assert_same(got, read_ark("whole/f.ark"), ROUNDING)


def test_a_cluster_run_is_completed():
    Path("0.wav").unlink()
    result = run_shards(ROOT / "pipelines/cluster")
    assert result.returncode == 0 and "running shards 3 here" in result.stdout, result.stderr
    expected = read_ark("whole/f.ark")
    assert_same(features("arkreader location=sharded/f.scp"), expected, ROUNDING)
    arrays = {path.stem: np.load(path) for path in sorted(Path("sharded/npy").iterdir())}
    assert_same(arrays, expected, ROUNDING)
    assert_same(read_ark("sharded/cmvn.ark"), read_ark("whole/cmvn.ark"), 100 * ROUNDING)
    merged, whole = (json.loads(Path(name, "f.json").read_text()) for name in ("sharded", "whole"))
    assert (merged["counts"], merged["frames"]) == (whole["counts"], whole["frames"])
    assert merged["hours"] == pytest.approx(whole["hours"], rel=1e-12)


def test_a_cluster_run_whose_merge_had_moved_an_archive_is_completed():
    Path("sharded/f.1.ark.unmerged").replace("sharded/f.1.ark")
    assert "running shards 1 3 here" in run_shards(ROOT / "pipelines/cluster").stdout
    assert_same(features("arkreader location=sharded/f.scp"), read_ark("whole/f.ark"), ROUNDING)


def test_a_broken_run_is_not_resumed_with_an_option_that_came_later():
    line = LINE.replace("fbank", "fbank preemphasis-scope=signal")
    refuse(f"{line} ! {BROKEN['ark']} resume=true", "changed.*preemphasis-scope=signal", PLAIN_C)


@pytest.mark.parametrize("states_durations", [False, True])
def test_a_loaders_position(monkeypatch, states_durations):
    if states_durations:
        # That release never read these, and believing them would give other batches.
        keys = Path("data/utt2spk").read_text().split()[::2]
        Path("data/utt2dur").write_text("".join(f"{key} 0.2\n" for key in keys))
    monkeypatch.setattr(sys, "path", [str(ROOT / "gst" / "python"), *sys.path])
    monkeypatch.setenv("SPEECHFEAT_BUILD", str(BUILD))
    import speechfeat

    stored = json.loads(Path("loader.json").read_text())
    loader = speechfeat.Loader("data", FRONT, **LOADER)
    loader.load_state_dict(stored["state"])
    assert [batch.keys for batch in loader] == stored["rest"]
