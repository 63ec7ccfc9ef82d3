"""What the stand-ins write, and what they do with bad input. Kaldi is not needed."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from recipes import (
    STEPS,
    attempt_program,
    failing_step,
    make_calls,
    make_segmented,
    program,
    snapshot,
    step,
    stored,
    table,
    write_table,
)
from support import BUILD, ROOT, SPEECH, assert_same, features, joined, make_data, needs, read_ark

PITCH = "add-pitch=true pitch-config=conf/pitch.conf pitch-postprocess-config=conf/postprocess.conf"


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@needs("flac")
@pytest.mark.parametrize("pitch", ["", "_pitch"])
@pytest.mark.parametrize("kind", ["fbank", "mfcc", "plp"])
def test_features_are_those_of_the_line(kind, pitch):
    make_segmented("data/train")
    options = ["--pitch-postprocess-config", "conf/postprocess.conf"] if pitch else []
    step(
        f"make_{kind}{pitch}.sh",
        "--nj",
        3,
        "--compress",
        "false",
        *options,
        "data/train",
        "exp",
        "f",
    )
    line = f"corpussrc location=data/train allow-commands=true ! {kind} config=conf/{kind}.conf"
    expected = features(f"{line} {PITCH if pitch else ''}")
    assert_same(stored("data/train/feats.scp"), expected)
    assert table("data/train/utt2num_frames") == {key: str(len(m)) for key, m in expected.items()}
    stem = f"{kind}{pitch}_train"
    assert names("f") == [f"raw_{stem}.{job}.{end}" for job in (1, 2, 3) for end in ("ark", "scp")]
    assert names("exp") == [f"make_{stem}.{job}.log" for job in (1, 2, 3)]
    assert names("data/train/conf") == sorted([f"{kind}.conf"] + ["pitch.conf"] * bool(pitch))


def test_the_defaults(data):
    output = step("make_mfcc.sh", "data/")
    assert output == "make_mfcc.sh: made mfcc features for 10 utterances of data\n"
    assert len(names("data/log")) == 4
    assert "Setting pipeline" not in Path("data/log/make_mfcc_data.1.log").read_text()
    archive = Path("data/data/raw_mfcc_data.1.ark").absolute()
    assert table("data/feats.scp")["cards-001"] == f"{archive}:10"
    assert archive.read_bytes().startswith(b"cards-001 \0BCM ")
    assert table("data/utt2dur")["cards-001"] == "1.095375"
    assert Path("data/frame_shift").read_text() == "0.01\n"

    first = Path("data/feats.scp").read_text()
    step("make_fbank.sh", "data")
    assert Path("data/.backup/feats.scp").read_text() == first


def test_options(data):
    Path("options").write_text(
        "nj=12  # more than utterances\nother='of no concern'\ncompress=true\n"
    )
    Path("my.conf").write_text("--frame-shift=12.5\n")
    words = ["--config", "options", "--compress", "false", "--fbank_config", "my.conf"]
    step(
        "make_fbank.sh", *words, "--write-utt2dur", "false", "--write-utt2num-frames=false", "data"
    )
    assert len(read_ark("data/data/raw_fbank_data.10.ark")) == 1
    assert read_ark("data/data/raw_fbank_data.12.ark") == {}
    assert Path("data/frame_shift").read_text() == "0.0125\n"
    assert not {"utt2dur", "utt2num_frames"} & set(names("data"))
    assert "--fbank-config conf/fbank.conf" in step("make_fbank.sh", "--help")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "expected DATA-DIR"),
        ("data a b c", "expected DATA-DIR"),
        ("--nj", "--nj needs a value"),
        ("--nj 0 data", "--nj must be a whole number from 1, not '0'"),
        ("--compress yes data", "--compress must be true or false"),
        ("--fbank-config x data", "there is no option --fbank-config"),
        ("--mfcc-config x data", "there is no file 'x'"),
        ("--mfcc-config bad.conf data", r"error: .*bad.conf:1: .*did you mean 'num-ceps'"),
        ("--config bad.conf data", "bad.conf:1: --config takes plain name=value lines"),
        ("--bypass all data", 'could not set property "bypass"'),
        ("nowhere", "there is no file 'nowhere/wav.scp'"),
        ("data data/wav.scp", "'data/wav.scp': File exists"),
    ],
)
def test_mistakes_are_named(data, words, message):
    Path("bad.conf").write_text("--num-cep=13\n")
    failing_step(message, "make_mfcc.sh", *words.split())
    assert not Path("data/feats.scp").exists()


def make_many(bad):
    """Forty utterances, out of order, of which some cannot be read."""
    rows = [(f"s-{n:02}", "s", "gone.wav" if n in bad else SPEECH[n % 5]) for n in range(40)]
    return make_data("data", rows[::-1])


def test_a_few_bad_utterances_are_left_out_and_named():
    make_many(bad=[3, 30])
    output = step("make_mfcc.sh", "data")
    assert "warning: skipped data/wav.scp:37: utterance s-03: cannot open 'gone.wav'" in output
    assert "2 of 40 utterances got no features" in output
    assert list(table("data/feats.scp")) == [f"s-{n:02}" for n in range(40) if n not in (3, 30)]
    step("compute_cmvn_stats.sh", "data")


def test_short_segments_are_dropped_as_in_kaldi():
    data = make_data("data", [(f"s-{n:02}", "s", "") for n in range(20)])
    write_table(data / "wav.scp", {"r": SPEECH[0]})
    write_table(data / "segments", {f"s-{n:02}": f"r 0 {0.1 + n / 100:.2f}" for n in range(20)})
    assert "s-00: 0.1 s is shorter" in step("make_mfcc.sh", "data")
    assert len(table("data/feats.scp")) == 19


@pytest.mark.parametrize(
    ("bad", "message"), [([1, 2, 3], "only 37 of 40 utterances"), (range(10), "only 30 of 40")]
)
def test_a_failed_run_leaves_the_old_features(bad, message):
    make_many(bad=[])
    step("make_mfcc.sh", "data")
    make_many(bad)
    Path("conf/mfcc.conf").write_text("--num-ceps=20\n")
    before = snapshot("data")
    failing_step(message, "make_mfcc.sh", "data")
    assert snapshot("data") == before


def test_warps_are_applied(data):
    write_table(data / "spk2warp", {"cards": 0.9, "librivox": 1.1})
    assert "warning" not in step("make_mfcc.sh", "--compress", "false", "data")
    line = "corpussrc location=data ! mfcc config=conf/mfcc.conf vtln-map=data/spk2warp"
    assert_same(stored("data/feats.scp"), features(line))


def test_archives_are_spread_over_storage(data):
    for disk in "12":
        Path(f"mfcc/storage/{disk}").mkdir(parents=True)
    for _ in range(2):
        step("make_mfcc.sh", "--nj", 2, "data", "exp", "mfcc")
        assert names("mfcc/storage/2") == ["raw_mfcc_data.1.ark"]
        assert Path("mfcc/raw_mfcc_data.2.ark").readlink() == Path("storage/1/raw_mfcc_data.2.ark")
        assert len(stored("data/feats.scp")) == 10


def test_path_sh_finds_the_programs_of_piped_entries():
    Path("tools").mkdir()
    Path("tools/unpack").symlink_to(shutil.which("tail"))
    Path("path.sh").write_text("export PATH=$PWD/tools:$PATH\n")
    make_data("data", [("a", "a", f"unpack -c +1 {SPEECH[0]} |")])
    step("make_mfcc.sh", "data")
    assert list(table("data/feats.scp")) == ["a"]


@needs("flac")
def test_plain_pipes_start_no_process():
    subprocess.run(["flac", "-s", SPEECH[0], "-o", "a.flac"], check=True)
    entries = ["/no/flac -c -d -s a.flac |", "/no/sox a.flac -t wav - |", f"/no/cat {SPEECH[0]} |"]
    make_data("data", [(f"s-{n}", "s", entry) for n, entry in enumerate(entries)])
    step("make_mfcc.sh", "--nj", 1, "data")
    assert len(table("data/feats.scp")) == 3


def sums(matrices, weights=None):
    rows = np.concatenate(matrices).astype(float)
    weights = np.ones(len(rows)) if weights is None else weights
    return np.array([[*weights @ rows, weights.sum()], [*weights @ rows**2, 0]])


def test_statistics(data):
    step("make_mfcc.sh", "data")
    feats = stored("data/feats.scp")
    expected = {
        s: sums([feats[key] for key in keys.split()]) for s, keys in table("data/spk2utt").items()
    }

    step("compute_cmvn_stats.sh", "data", "exp", "cmvn")
    assert names("cmvn") == ["cmvn_data.ark", "cmvn_data.scp"]
    assert names("exp") == ["cmvn_data.log"]
    assert table("data/cmvn.scp") == table("cmvn/cmvn_data.scp")
    for speaker, matrix in read_ark("cmvn/cmvn_data.ark").items():
        np.testing.assert_allclose(matrix, expected[speaker], rtol=1e-6)
    normalised = features("arkreader location=data ! cmvn")

    def apply(*options):
        step("compute_cmvn_stats.sh", *options, "data")
        return features("arkreader location=data ! cmvn stats=data/cmvn.scp")

    assert_same(apply(), normalised)
    assert_same(apply("--fake"), feats)
    partly = {key: np.c_[matrix[:, :11], feats[key][:, 11:]] for key, matrix in normalised.items()}
    assert_same(apply("--fake-dims", "11:12"), partly)


def test_two_channel_statistics_favour_the_louder_side():
    make_calls("data")
    step("make_mfcc.sh", "data")
    assert "call three lacks two sides" in step("compute_cmvn_stats.sh", "--two-channel", "data")
    feats, got = stored("data/feats.scp"), read_ark("data/data/cmvn_data.ark")
    louder = feats["one-A"][:, 0] > feats["one-B"][:, 0]
    for key, weights in [
        ("one-A", np.where(louder, 1, 0.01)),
        ("one-B", np.where(louder, 0.01, 1)),
        ("three-A", None),
    ]:
        np.testing.assert_allclose(got[key], sums([feats[key]], weights), rtol=1e-9)


def test_failed_statistics_leave_the_old_ones():
    make_calls("data")
    failing_step("there is no file 'data/feats.scp'", "compute_cmvn_stats.sh", "data")
    step("make_mfcc.sh", "data")
    step("compute_cmvn_stats.sh", "data")
    os.truncate("data/data/raw_mfcc_data.1.ark", 100)
    before = snapshot("data")
    for options in [], ["--fake"], ["--two-channel"]:
        failing_step("error: .*one-A: .*cut short", "compute_cmvn_stats.sh", *options, "data")
    assert snapshot("data") == before
    step("make_mfcc.sh", "data")
    failing_step(
        "names column 13, but the last is 12", "compute_cmvn_stats.sh", "--fake-dims", "13", "data"
    )
    failing_step("must be columns such as", "compute_cmvn_stats.sh", "--fake-dims", "1,2", "data")


def test_voice_activity(data):
    step("make_mfcc.sh", "data")
    for _ in range(2):
        step("compute_vad_decision.sh", "--nj", 3, "data", "exp", "a,b")
    assert names("a,b") == [f"vad_data.{job}.{end}" for job in (1, 2, 3) for end in ("ark", "scp")]
    assert table("data/.backup/vad.scp") == table("data/vad.scp")
    decisions = stored("data/vad.scp")
    for key, matrix in stored("data/feats.scp").items():
        voiced = matrix[:, 0] > 40 + 0.5 * matrix[:, 0].mean()
        assert decisions[key][:, 0].tolist() == voiced.tolist()
    assert 0.1 < joined(decisions).mean() < 0.99


def test_a_link_of_a_scripts_name_stands_for_it(data):
    Path("make_mfcc.sh").symlink_to(STEPS / "make_fbank.sh")
    assert "made mfcc features" in program("./make_mfcc.sh", "data")
    result = attempt_program(STEPS.parent / "recipe", "train_mono.sh")
    assert result.returncode == 1
    assert "there is no stand-in for 'train_mono.sh'" in result.stdout


@pytest.mark.parametrize("original", ["pipelines/recipe", "gst/tools/recipe/launcher"])
def test_a_copy_of_a_script_goes_to_the_installation(data, original):
    shutil.copy(ROOT / original, "make_mfcc.sh")
    if not shutil.which("speechfeat-recipe"):
        result = attempt_program("./make_mfcc.sh", "data")
        assert result.returncode == 1
        assert "use a link" in result.stdout
    Path("bin").mkdir()
    Path("bin/speechfeat-recipe").symlink_to(ROOT / "gst/tools/recipe/launcher")
    path = f"{Path('bin').absolute()}:{os.environ['PATH']}"
    assert "made mfcc features" in program("./make_mfcc.sh", "data", env={"PATH": path})


@needs("meson")
def test_the_installed_scripts_can_be_moved(data):
    install = ["meson", "install", "-C", BUILD, "--no-rebuild", "--tags", "runtime", "--quiet"]
    subprocess.run([*install, "--destdir", Path("stage").absolute()], check=True)
    Path("stage").rename("moved here")
    [steps] = Path("moved here").rglob("speechfeat/steps")
    [command] = Path("moved here").rglob("speechfeat-recipe")
    assert names(steps) == names(STEPS)
    modules = STEPS.parents[1].glob("gst/tools/recipe/*.py")
    assert {path.name for path in modules} <= set(names(steps.parent / "recipe"))
    program(steps / "make_mfcc.sh", "data")
    program(command, "steps/compute_cmvn_stats.sh", "data")
    assert list(table("data/cmvn.scp")) == ["cards", "librivox"]
