"""The stand-ins beside Kaldi's own scripts.

SPEECHFEAT_TEST_KALDI names a checkout of Kaldi, of which egs/wsj/s5/steps and utils are used.
Kaldi's programs must be on PATH. Its scripts work on theirs/, and the stand-ins on ours/.
"""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from recipes import (
    cut_finely,
    make_calls,
    make_segmented,
    program,
    step,
    stored,
    table,
    write_table,
)
from support import ROOT, assert_log_mel_close, assert_same, make_data, needs, read_ark, shell

KALDI = (
    os.environ.get("SPEECHFEAT_TEST_KALDI") and Path(os.environ["SPEECHFEAT_TEST_KALDI"]).resolve()
)
pytestmark = [
    pytest.mark.skipif(not KALDI, reason="SPEECHFEAT_TEST_KALDI names no checkout of Kaldi"),
    needs("compute-fbank-feats", "perl", "flac", "sox"),
]
PERTURB = "perturb_data_dir_speed_3way.sh"
SIDES = ["ours", "theirs"]
SCHEDULER = """#!/bin/bash
for task in 1 2; do
  SGE_TASK_ID=$task SLURM_ARRAY_TASK_ID=$task bash "${@: -1}"
done
echo "Your job-array 1.1-2:1 has been submitted; Submitted batch job 1"
"""


@pytest.fixture(autouse=True)
def _recipe(_confs, monkeypatch):
    for name in "steps", "utils":
        Path(name).symlink_to(KALDI / "egs" / "wsj" / "s5" / name)
    Path("path.sh").write_text('export PATH="$PWD/utils:$PATH" LC_ALL=C\n')
    monkeypatch.setenv("SOX_OPTS", "-D")  # its dither differs from run to run


def kaldi(*words):
    return program(*words, env={"LD_PRELOAD": ""})


def twice(make):
    make(Path("ours/train"))
    shutil.copytree("ours", "theirs")


def both(script, *words):
    """SIDE in a word stands for each side's folder."""
    folder = "utils/data" if script == PERTURB else "steps"
    kaldi(f"{folder}/{script}", *(word.replace("SIDE", "theirs") for word in words))
    step(script, *(word.replace("SIDE", "ours") for word in words))


def validate(directory, *options):
    assert "Successfully validated" in kaldi("utils/validate_data_dir.sh", *options, directory)


def files_of(folder):
    paths = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)) for path in paths}


def assert_same_files(ignored="^$"):
    """The same names, and in all but archives and logs the same bytes but for trailing blanks."""
    ours, theirs = ({n for n in files_of(side) if not re.search(ignored, n)} for side in SIDES)
    assert ours == theirs
    for name in sorted(ours):
        if not name.endswith((".ark", ".log", ".wav")):
            expected = Path("theirs", name).read_text().replace("/theirs/", "/ours/")
            assert Path("ours", name).read_text().replace(" \n", "\n") == expected.replace(
                " \n", "\n"
            ), name


def statistics(side):
    return read_ark(f"{side}/train/data/cmvn_train.ark")


def assert_features_close(kind, ours, theirs):
    assert list(ours) == list(theirs)
    for key, expected in theirs.items():
        assert ours[key].shape == expected.shape
        spectral = slice(-3) if kind.endswith("pitch") else slice(None)
        if kind.startswith("fbank"):
            assert_log_mel_close(ours[key][:, spectral], expected[:, spectral])
        else:
            limit = 5e-4 if kind.startswith("plp") else 1e-2
            np.testing.assert_allclose(ours[key][:, spectral], expected[:, spectral], 0, limit)
    if kind.endswith("pitch"):
        errors = np.concatenate([abs(ours[key] - theirs[key])[:, -3:] for key in theirs])
        assert (errors.max(axis=1) <= 1e-2).mean() >= 0.99
        assert (errors.max(axis=1) <= 1e-5).mean() >= 0.8
        assert errors[:, 1].max() <= 2 * 2 * 0.005  # two steps, times pitch-scale


@pytest.mark.parametrize("make", [make_segmented, make_data])
@pytest.mark.parametrize("kind", ["fbank", "mfcc", "plp", "fbank_pitch", "mfcc_pitch", "plp_pitch"])
def test_features(kind, make):
    twice(make)
    options = ["--nj", "3", "--compress", "false"]
    if kind.endswith("pitch"):
        options += ["--pitch-postprocess-config", "conf/postprocess.conf"]
    both(f"make_{kind}.sh", *options, "SIDE/train", "SIDE/exp", "SIDE/feats")
    assert_same_files(ignored=r"exp/wav\.\d\.scp")  # which Kaldi forgets to remove
    assert_features_close(kind, *(stored(f"{side}/train/feats.scp") for side in SIDES))
    validate("ours/train", *([] if make is make_segmented else ["--no-text"]))


def test_the_defaults_and_a_second_run():
    twice(make_segmented)
    for _ in range(2):
        both("make_mfcc.sh", "SIDE/train")
        both("compute_cmvn_stats.sh", "SIDE/train")
    assert_same_files()
    validate("ours/train")


@pytest.mark.parametrize("name", ["spk2warp", "utt2warp"])
def test_warps(name):
    twice(make_segmented)
    keys = table("ours/train/" + ("spk2utt" if name == "spk2warp" else "utt2spk"))
    for side in SIDES:
        write_table(f"{side}/train/{name}", {key: 0.9 + n / 32 for n, key in enumerate(keys)})
    both("make_mfcc.sh", "--nj", "2", "--compress", "false", "SIDE/train")
    assert_features_close("mfcc", *(stored(f"{side}/train/feats.scp") for side in SIDES))


def share_features(make):
    """Kaldi's features for both sides, so that what is made of them can be compared closely."""
    make(Path("theirs/train"))
    kaldi("steps/make_mfcc.sh", "--nj", "2", "theirs/train", "exp", "mfcc")
    shutil.copytree("theirs", "ours")


@pytest.mark.parametrize("options", ["", "--fake", "--fake-dims 0:11:12", "--two-channel"])
def test_statistics(options):
    share_features(make_calls if options == "--two-channel" else make_segmented)
    both("compute_cmvn_stats.sh", *options.split(), "SIDE/train")
    assert_same_files(ignored=r"\.log$")
    ours, theirs = map(statistics, SIDES)
    assert list(ours) == list(theirs)
    for key, expected in theirs.items():
        assert ours[key].dtype == expected.dtype
        np.testing.assert_allclose(ours[key], expected, rtol=1e-6)
    validate("ours/train", "--no-text")


def test_voice_activity():
    share_features(make_segmented)
    both("compute_vad_decision.sh", "--nj", "2", "SIDE/train")
    assert_same_files(ignored="split2")
    ours, theirs = (shell(f"copy-vector scp:{side}/train/vad.scp ark,t:-") for side in SIDES)
    assert ours == theirs
    assert b" 0 1 " in ours
    validate("ours/train")


def make_rich(directory):
    cut_finely(make_segmented(directory))
    write_table(directory / "spk2gender", dict.fromkeys(table(directory / "spk2utt"), "f"))
    write_table(directory / "utt2lang", dict.fromkeys(table(directory / "utt2spk"), "en"))
    sides = {key: f"{key} A" for key in table(directory / "wav.scp")}
    write_table(directory / "reco2file_and_channel", sides)


@pytest.mark.parametrize("make", [make_rich, make_data])
@pytest.mark.parametrize(
    "options", ["", "--always-include-prefix true", "--include-spk-prefix false"]
)
def test_perturbed_lists(make, options):
    twice(make)
    both(PERTURB, *options.split(), "SIDE/train", "SIDE/sp")
    assert_same_files(ignored=r"\.backup|log/|split4")
    validate("ours/sp", "--no-feats", "--no-text")


def test_perturbed_features_have_kaldis_frames():
    twice(make_rich)
    both(PERTURB, "SIDE/train", "SIDE/sp")
    both("make_fbank.sh", "--nj", "2", "--compress", "false", "SIDE/sp")
    assert_features_close("fbank", *(stored(f"{side}/sp/feats.scp") for side in SIDES))

    program(ROOT / "pipelines" / "speed-perturb", "ours/train", "line", "allow-commands=true")
    validate("line")
    assert len(table("line/utt2num_frames")) == 120
    for name in "utt2num_frames", "utt2dur", "segments", "wav.scp", "text", "spk2utt", "utt2uniq":
        assert table(f"line/{name}") == table(f"theirs/sp/{name}"), name


def test_the_line_gives_a_valid_directory_from_a_bare_list(data):
    program(ROOT / "pipelines" / "speed-perturb", "data/wav.scp", "line")
    validate("line", "--no-text")


@pytest.mark.parametrize("launcher", ["queue.pl", "slurm.pl"])
def test_kaldis_cluster_launchers(launcher):
    """The scheduler is a stub, which runs the tasks of an array at once."""
    Path("bin").mkdir()
    for name in "qsub", "sbatch":
        Path("bin", name).write_text(SCHEDULER)
        Path("bin", name).chmod(0o755)
    with Path("path.sh").open("a") as file:
        file.write('PATH="$PWD/bin:$PATH"\n')
    twice(make_segmented)
    step("make_mfcc.sh", "--nj", "2", "--cmd", f"{launcher} --mem 1G", "ours/train", "exp", "a JOB")
    step("make_mfcc.sh", "theirs/train")
    assert_same(stored("ours/train/feats.scp"), stored("theirs/train/feats.scp"))
    assert "read 5 of 5 utterances" in Path("exp/make_mfcc_train.2.log").read_text()


def test_kaldis_own_launcher():
    twice(make_segmented)
    step("make_mfcc.sh", "--cmd", "run.pl --max-jobs-run 2", "ours/train", "my $logs", "JOB (a);b")
    step("make_mfcc.sh", "theirs/train")
    assert_same(stored("ours/train/feats.scp"), stored("theirs/train/feats.scp"))
    assert "# Ended (code 0)" in Path("my $logs/make_mfcc_train.4.log").read_text()


def prepare_language(text):
    """Each letter is a phone."""
    words = sorted({word for line in table(text).values() for word in line.split()})
    Path("dict").mkdir()
    for name, lines in {
        "lexicon": ["<unk> SIL", *(f"{word} {' '.join(word)}" for word in words)],
        "nonsilence_phones": sorted(set("".join(words))),
        "silence_phones": ["SIL"],
        "optional_silence": ["SIL"],
    }.items():
        Path(f"dict/{name}.txt").write_text("".join(f"{line}\n" for line in lines))
    kaldi(
        "utils/prepare_lang.sh",
        "--position-dependent-phones",
        "false",
        "dict",
        "<unk>",
        "tmp",
        "lang",
    )


@needs("gmm-init-mono", "fstcompile")
def test_training_reaches_kaldis_likelihood():
    twice(make_segmented)
    both(PERTURB, "SIDE/train", "SIDE/sp")
    both("make_mfcc.sh", "--nj", "2", "SIDE/sp")
    both("compute_cmvn_stats.sh", "SIDE/sp")
    prepare_language("ours/sp/text")
    likelihoods = []
    for side in SIDES:
        validate(f"{side}/sp")
        options = ["--nj", "1", "--totgauss", "200"]
        kaldi("steps/train_mono.sh", *options, f"{side}/sp", "lang", f"{side}/mono")
        log = Path(f"{side}/mono/log/acc.39.1.log").read_text()
        likelihoods.append(float(re.search(r"Overall avg like per frame.* = (\S+)", log)[1]))
    print("log-likelihood per frame, on our features and on Kaldi's:", *likelihoods)
    assert likelihoods[0] == pytest.approx(likelihoods[1], rel=0.005)
