"""The stand-ins beside Kaldi's scripts, and pitch and PLP beside its programs."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from extraction import against_kaldi
from harness import Bench, Job

STAND_INS = Path(__file__).resolve().parents[2] / "pipelines" / "steps"


def make_recipe(bench: Bench, kaldi: Path) -> Path:
    """A recipe's folder. Its data directory pipes the corpus from FLAC, as LibriSpeech's does."""
    recipe = bench.work / "recipe"
    for name in "conf", "data", "flac":
        (recipe / name).mkdir(parents=True)
    for name in "steps", "utils":
        (recipe / name).symlink_to(kaldi / "egs" / "wsj" / "s5" / name)
    (recipe / "path.sh").write_text('export PATH="$PWD/utils:$PATH" LC_ALL=C\n')
    (recipe / "conf" / "fbank.conf").write_text("--num-mel-bins=80\n")
    for name in "utt2spk", "spk2utt":
        shutil.copy(bench.corpus / name, recipe / "data")
    with (recipe / "data" / "wav.scp").open("w") as scp:
        for line in (bench.corpus / "wav.scp").read_text().splitlines():
            key, wav = line.split()
            flac = recipe / "flac" / f"{key}.flac"
            subprocess.run(["flac", "-s", wav, "-o", flac], check=True)
            scp.write(f"{key} flac -c -d -s {flac} |\n")
    return recipe


def scripts(bench: Bench, recipe: Path, steps: Path) -> Job:
    """Both sides pay for the same copy of the lists, so that each run starts without features."""
    folder = shlex.quote(str(steps))
    line = f"""out=$PWD
        cp -r {recipe}/data train
        cd {recipe}
        export SPEECHFEAT_BUILD={shlex.quote(str(bench.build))}
        {folder}/make_fbank.sh --nj 2 "$out/train" >&2
        {folder}/compute_cmvn_stats.sh "$out/train" >&2"""
    return bench.shell(line, cores=2)


def pitch(bench: Bench) -> None:
    data = bench.corpus
    bench.compare(
        "pitch with post-processing",
        bench.launch(f"corpussrc location={data} ! pitchfeat ! arkwriter location=/dev/null"),
        bench.shell(
            f"compute-kaldi-pitch-feats scp:{data}/wav.scp ark:- | "
            "process-kaldi-pitch-feats ark:- ark:/dev/null"
        ),
        "10 times",
        chart="Kaldi",
    )


def run(bench: Bench) -> None:
    if not bench.has("compute-fbank-feats"):
        return
    if not (kaldi := os.environ.get("SPEECHFEAT_TEST_KALDI")):
        print("the scripts are left out, because SPEECHFEAT_TEST_KALDI names no checkout of Kaldi")
    elif bench.has("flac", "perl"):
        recipe = make_recipe(bench, Path(kaldi).resolve())
        bench.compare(
            "make_fbank.sh and compute_cmvn_stats.sh on FLAC pipes, two cores",
            scripts(bench, recipe, STAND_INS),
            scripts(bench, recipe, recipe / "steps"),
            "15 times",
            chart="Kaldi",
        )
    against_kaldi(bench, "PLP, dither 0", "plp dither=0", "10 times")
    pitch(bench)
