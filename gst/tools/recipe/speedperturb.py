"""pipelines/speed-perturb: a data directory with the features of a corpus at several speeds."""

import json
import re
from pathlib import Path

import console
import jobs
from archives import read_archive, readdress, stage_archive
from console import Failure, shown
from copies import Copy, combine_copies, label
from datadir import LISTS, Lists, narrow, read_lists, recording_of, stage_lists
from features import frame_shift_of
from launch import element, line_of
from staging import Staging
from tables import format_table, read_table, spk2utt_of

USAGE = """Usage: speed-perturb DATA-DIRECTORY OUTPUT-DIRECTORY [PROPERTY=VALUE...]
Kaldi's three-way speed perturbation, as a data directory with 80-bin features and statistics.
  factors=0.9,1.0,1.1    the speeds
  allow-commands=true    run the piped entries of wav.scp
  on-error=skip          leave out what cannot be read
  compress=true          write compressed matrices
Any other property is fbank's, such as num-mel-bins=40 or config=conf/fbank.conf."""

OF_SOURCE = [
    *("allow-commands", "allow-truncated", "on-error", "format", "threads"),
    *("min-duration", "max-duration", "max-overshoot"),
]
OF_WRITER = ["compress", "compression-method"]
SIDES = ["scp", "utt2spk", "utt2dur", "utt2num_frames", "manifest"]
NEEDED = ["wav.scp", "segments", "utt2spk"]
CARRIED = [name for name in LISTS if name not in [*NEEDED, "utt2dur", "reco2dur"]]
Properties = dict[str, str]


def parse_properties(words: list[str]) -> Properties:
    properties = {}
    for word in words:
        if not (found := re.fullmatch("(?:--)?([a-z][a-z0-9-]*)=(.*)", word)):
            raise Failure(f"expected PROPERTY=VALUE, not '{word}'\n{USAGE}")
        properties[found[1]] = found[2]
    return properties


def parse_factors(text: str) -> list[float]:
    try:
        factors = [float(word) for word in text.split(",")]
    except ValueError:
        factors = []
    if not factors or len(set(factors)) < len(factors) or not all(0.1 <= f <= 10 for f in factors):
        raise Failure(f"factors={text} must be different numbers from 0.1 to 10, between commas")
    return factors


def take(properties: Properties, names: list[str]) -> Properties:
    return {name: properties.pop(name) for name in names if name in properties}


def list_copies(data: Path, factors: list[float], work: Path) -> Lists:
    """Writes what corpussrc needs of them into the work folder."""
    lists = read_lists(data, NEEDED)
    for name in CARRIED:
        try:
            if (data / name).is_file():
                lists[name] = read_table(data / name)
        except (Failure, OSError) as failure:
            console.warn(f"{failure}; the copies get no {name}")
    utterances = lists.get("segments", lists["wav.scp"]).keys()
    if odd := utterances ^ lists["utt2spk"].keys():
        raise Failure(f"{data}: utterance {shown(min(odd))} must have both audio and a speaker")
    for key in utterances:
        if recording_of(lists, key) not in lists["wav.scp"]:
            raise Failure(f"{data}: the recording of {shown(key)} is not in wav.scp")
    copies = [Copy(speed, b"" if speed == 1 else label(speed) + b"-") for speed in factors]
    combined = combine_copies(narrow(lists, utterances), copies)
    for name in combined.keys() & NEEDED:
        (work / name).write_bytes(format_table(combined[name]))
        console.show_as(work / name, data / name)
    return combined


class Perturbation:
    def __init__(self, words: list[str]) -> None:
        self.data, self.out = words[0], Path(words[1]).absolute()
        self.log = self.out / "log" / "speed-perturb.log"
        self.fbank = parse_properties(words[2:])
        self.factors = parse_factors(self.fbank.pop("factors", "0.9,1.0,1.1"))
        self.source, self.writer = take(self.fbank, OF_SOURCE), take(self.fbank, OF_WRITER)
        if not self.fbank.keys() & {"config", "preset"}:
            self.fbank.setdefault("num-mel-bins", "80")

    def reads_directory(self) -> bool:
        is_kaldi = self.source.get("format", "auto") in ("auto", "kaldi")
        return is_kaldi and Path(self.data, "wav.scp").exists()

    def can_list_audio(self) -> bool:
        """Not if the source can be read only once, or is the wav.scp that would be written."""
        path = Path(re.sub("^(scp|ark)[a-z,]*:", "", self.data))
        is_pipe = str(path) in ("-", "/dev/stdin") or path.is_fifo()
        return not is_pipe and path.resolve() != (self.out / "wav.scp").resolve()

    def extract(self, staging: Staging, *source: list[str], data_dir: Path | None = None) -> Lists:
        """Stages the archives and frame_shift, and returns the lists of what was written."""
        work, archive = staging.work, self.out / "feats.ark"
        sides = {name: work / f"written.{name}" for name in SIDES}
        line = line_of(
            *source,
            element("fbank", **self.fbank),
            element("cmvn", norm_means=False, write_stats=f"ark:{work / 'cmvn.ark'}"),
            element(
                "arkwriter",
                location=staging.archive(archive),
                data_dir=data_dir,
                keep_keys=True,
                **sides,
                **self.writer,
            ),
        )
        console.show_as(work / "cmvn.ark", self.out / "cmvn.ark")
        jobs.run_lines([line], [self.log], work)

        manifest = json.loads(sides["manifest"].read_bytes())
        config = Path(self.fbank["config"]) if "config" in self.fbank else None
        staging.write(self.out / "frame_shift", frame_shift_of(manifest, "fbank", config))
        statistics = read_archive(work / "cmvn.ark")
        return {
            "feats.scp": readdress(read_table(sides["scp"]), archive),
            "cmvn.scp": stage_archive(staging, self.out / "cmvn.ark", statistics),
            **{name: read_table(sides[name]) for name in ["utt2spk", "utt2dur", "utt2num_frames"]},
        }

    def copy_directory(self, staging: Staging) -> None:
        """The copies are listed first, so that their segments are cut where Kaldi cuts them."""
        lists = list_copies(Path(self.data), self.factors, staging.work)
        source = element("corpussrc", location=staging.work, bypass="speed", **self.source)
        written = self.extract(staging, source)
        stage_lists(staging, self.out, narrow(lists, written["feats.scp"].keys()) | written)

    def copy_corpus(self, staging: Staging) -> None:
        """One of another kind has no wav.scp to write the speeds into."""
        source = [
            element("corpussrc", location=self.data, **self.source),
            element("speed-augment", expand=True, factors=",".join(map(repr, self.factors))),
        ]
        if self.can_list_audio():
            folder = staging.work / "lists"
            console.show_as(folder, self.out)
            written = self.extract(staging, *source, data_dir=folder)
            lists = {name: read_table(folder / name) for name in LISTS if (folder / name).exists()}
            stage_lists(staging, self.out, lists | written)
            return
        written = self.extract(staging, *source)
        for name, table in (written | {"spk2utt": spk2utt_of(written["utt2spk"])}).items():
            staging.write_table(self.out / name, table)
        console.warn(f"{self.out} gets no wav.scp or text for the copies from this source")


def run(script: str, words: list[str]) -> None:
    if words in (["--help"], ["-h"]):
        print(USAGE)
        return
    if len(words) < 2:
        print(USAGE)
        raise SystemExit(2)
    perturbation = Perturbation(words)
    with Staging(perturbation.out, "speed-perturb") as staging:
        if perturbation.reads_directory():
            perturbation.copy_directory(staging)
        else:
            perturbation.copy_corpus(staging)
        staging.commit(perturbation.out / "feats.scp")
    count = len(read_table(perturbation.out / "feats.scp"))
    console.say(f"made features for {count} utterances in {words[1]}")
