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
from tables import format_table, read_table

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
    lists = read_lists(data, [name for name in LISTS if name not in ("utt2dur", "reco2dur")])
    utterances = lists.get("segments", lists["wav.scp"]).keys()
    if odd := utterances ^ lists["utt2spk"].keys():
        raise Failure(f"{data}: utterance {shown(min(odd))} must have both audio and a speaker")
    for key in utterances:
        if recording_of(lists, key) not in lists["wav.scp"]:
            raise Failure(f"{data}: the recording of {shown(key)} is not in wav.scp")
    copies = [Copy(speed, b"" if speed == 1 else label(speed) + b"-") for speed in factors]
    combined = combine_copies(narrow(lists, utterances), copies)
    for name in combined.keys() & {"wav.scp", "segments", "utt2spk"}:
        (work / name).write_bytes(format_table(combined[name]))
    return combined


def expand(data: str, factors: list[float], source: Properties) -> list[list[str]]:
    """For a corpus of another kind, which has no wav.scp to write the speeds into."""
    return [
        element("corpussrc", location=data, **source),
        element("speed-augment", expand=True, factors=",".join(map(repr, factors))),
    ]


def store(out: Path, work: Path, staging: Staging, writer: Properties) -> list[list[str]]:
    sides = {name: work / f"written.{name}" for name in ["scp", "utt2spk", "utt2dur", "manifest"]}
    return [
        element("cmvn", norm_means=False, write_stats=f"ark:{work / 'cmvn.ark'}"),
        element(
            "arkwriter",
            location=staging.archive(out / "feats.ark"),
            utt2num_frames=work / "written.utt2num_frames",
            **sides,
            **writer,
        ),
    ]


def add_written(lists: Lists | None, out: Path, staging: Staging) -> Lists:
    """The lists of the utterances that got features."""
    work = staging.work
    written = {
        name: read_table(work / f"written.{name}")
        for name in ["utt2spk", "utt2dur", "utt2num_frames"]
    }
    written["feats.scp"] = readdress(read_table(work / "written.scp"), out / "feats.ark")
    written["cmvn.scp"] = stage_archive(staging, out / "cmvn.ark", read_archive(work / "cmvn.ark"))
    keys = written["feats.scp"].keys()
    if lists:
        return narrow(lists, keys) | written
    return written | {"utt2uniq": {key: re.sub(rb"^sp[0-9]+\.[0-9]+-", b"", key) for key in keys}}


def run(script: str, words: list[str]) -> None:
    if words in (["--help"], ["-h"]):
        print(USAGE)
        return
    if len(words) < 2:
        print(USAGE)
        raise SystemExit(2)
    data, out = Path(words[0]), Path(words[1]).absolute()
    properties = parse_properties(words[2:])
    factors = parse_factors(properties.pop("factors", "0.9,1.0,1.1"))
    source, writer = take(properties, OF_SOURCE), take(properties, OF_WRITER)
    if not properties.keys() & {"config", "preset"}:
        properties.setdefault("num-mel-bins", "80")
    if out.exists() and data.exists() and out.samefile(data):
        raise Failure("the two directories must differ")

    with Staging(out, "speed-perturb") as staging:
        work, lists = staging.work, None
        if (data / "wav.scp").exists() and source.get("format", "kaldi") in ("auto", "kaldi"):
            lists = list_copies(data, factors, work)
            audio = [element("corpussrc", location=work, bypass="speed", **source)]
        else:
            audio = expand(words[0], factors, source)
        line = line_of(*audio, element("fbank", **properties), *store(out, work, staging, writer))
        jobs.run_lines([line], [out / "log" / "speed-perturb.log"], work)

        lists = add_written(lists, out, staging)
        stage_lists(staging, out, lists)
        manifest = json.loads((work / "written.manifest").read_bytes())
        config = Path(properties["config"]) if "config" in properties else None
        staging.write(out / "frame_shift", frame_shift_of(manifest, "fbank", config))
        staging.commit(out / "feats.scp")
    console.say(f"made features for {len(lists['feats.scp'])} utterances in {words[1]}")
