"""perturb_data_dir_speed_3way.sh. It writes lists, whose audio is piped through SoX."""

from array import array
from pathlib import Path

import console
import jobs
from arguments import Arguments, Described, require
from console import Failure, shown
from copies import Copy, combine_copies, label
from datadir import LISTS, Lists, narrow, read_lists, read_segment, recording_of, stage_lists
from launch import element, line_of
from staging import Staging
from tables import Table, format_table, read_table

OPTIONS: Described = {
    "always-include-prefix": ("false", "name the copy at the original speed sp1.0-KEY"),
    "include-spk-prefix": ("true", "give each copy its own speakers; otherwise KEY-sp0.9"),
}
SPEEDS = [0.9, 1.1]


def drop_incomplete(source: Path, lists: Lists) -> Lists:
    """Keeps the utterances that all of their lists have, as utils/fix_data_dir.sh would."""
    needed = {name: lists[name] for name in ["segments", "text", "utt2lang"] if name in lists}
    if (source / "feats.scp").exists():
        needed["feats.scp"] = read_table(source / "feats.scp")
    kept, dropped = set(), []
    for key in sorted(lists["utt2spk"].keys() | lists.get("segments", lists["wav.scp"]).keys()):
        lacking = [name for name, table in needed.items() if key not in table]
        if key not in lists["utt2spk"]:
            lacking.append("utt2spk")
        if not lacking and recording_of(lists, key) not in lists["wav.scp"]:
            lacking.append("wav.scp")
        if lacking:
            dropped.append(f"{shown(key)} is left out, because {source / lacking[0]} lacks it")
        else:
            kept.add(key)
    console.warn_of_each(dropped, "are left out")
    if not kept:
        raise Failure(f"no utterance is in all the lists of {source}")
    return narrow(lists, kept)


def explain_unreadable(key: bytes, location: bytes, work: Path, log: Path) -> Failure:
    """Probing does not tell why a recording has no duration, but reading it does."""
    (work / "wav.scp").write_bytes(format_table({key: location}))
    audio = element("corpussrc", location=work / "wav.scp", allow_commands=True, bypass="copies")
    try:
        jobs.run_lines([line_of(audio, element("fakesink"))], [log], work)
    except Failure as failure:
        return failure
    return Failure(f"recording {shown(key)} has a duration of 0")


def probe_recordings(source: Path, work: Path, log: Path) -> Table:
    """The order by length is written with each duration, before any audio is sent."""
    order = work / "order"
    recordings = element(
        "corpussrc",
        location=f"scp:{source / 'wav.scp'}",
        allow_commands=True,
        bypass="copies",
        on_error="skip",
        order="shortest",
        write_order=order,
    )
    line = line_of(recordings, element("fakesink", num_buffers=1))
    jobs.run_lines([line], [log], work)
    ranks = read_table(order)
    seconds = array("f", (float(rank.split()[0]) for rank in ranks.values()))  # as Kaldi rounds
    return {key: b"%.7g" % duration for key, duration in zip(ranks, seconds, strict=True)}


def segment_durations(lists: Lists) -> Table:
    durations = {}
    for key in lists["segments"]:
        recording, start, end, _ = read_segment(lists, key)
        if end == -1:
            end = float(lists["reco2dur"][recording])
        durations[key] = b"%g" % (end - start)
    return durations


def add_durations(source: Path, lists: Lists, work: Path, log: Path) -> list[str]:
    """Completes reco2dur and utt2dur, and returns the names of those that were not complete."""
    whole = {
        name: lists[keys].keys() <= lists.get(name, {}).keys()
        for name, keys in [("reco2dur", "wav.scp"), ("utt2dur", "utt2spk")]
    }
    has_segments = "segments" in lists
    if not whole["reco2dur"] and whole["utt2dur"] and not has_segments:
        lists["reco2dur"] = lists["utt2dur"]
    elif not whole["reco2dur"]:
        probed = probe_recordings(source, work, log)
        lists["reco2dur"] = {key: probed[key] for key in lists["wav.scp"]}
    for key, seconds in lists["reco2dur"].items():
        if float(seconds) <= 0:
            console.show_as(work / "wav.scp", source / "wav.scp")
            raise explain_unreadable(key, lists["wav.scp"][key], work, log)
    if not whole["utt2dur"]:
        lists["utt2dur"] = segment_durations(lists) if has_segments else lists["reco2dur"]
    return [name for name in whole if not whole[name]]


def choose_copies(arguments: Arguments) -> list[Copy]:
    copies = [Copy(1.0, b"sp1.0-" if arguments.flag("always-include-prefix") else b"")]
    for speed in SPEEDS:
        if arguments.flag("include-spk-prefix"):
            copies.append(Copy(speed, prefix=label(speed) + b"-"))
        else:
            copies.append(Copy(speed, suffix=b"-" + label(speed)))
    return copies


def run(script: str, words: list[str]) -> None:
    arguments = Arguments(script, "SOURCE-DIR DEST-DIR", OPTIONS, words)
    source, destination = map(Path, arguments.rest)
    require(source / "wav.scp")
    if destination.exists() and destination.samefile(source):
        raise Failure("the two directories must differ")
    if (destination / "feats.scp").exists():
        raise Failure(f"{destination} has features already; remove its feats.scp to replace it")

    original = read_lists(source, LISTS)
    lists = drop_incomplete(source, original)
    with Staging(destination.absolute(), "perturb") as staging:
        log = destination / "log" / "durations.log"
        for name in add_durations(source, lists, staging.work, log):
            # Later steps of a recipe may count on these. A part of them would spoil the source.
            if lists["utt2spk"] == original["utt2spk"] and lists["wav.scp"] == original["wav.scp"]:
                try:
                    staging.write_table(source / name, lists[name])
                except OSError as error:
                    console.warn(f"{source / name} is not written: {error.strerror}")
        combined = combine_copies(lists, choose_copies(arguments))
        stage_lists(staging, destination, combined)
        staging.commit(destination / "utt2spk")
    console.say(f"listed {len(combined['utt2spk'])} utterances at three speeds in {destination}")
