"""The lists of a data directory, held together."""

from collections.abc import Set
from pathlib import Path

import console
from console import Failure, shown
from staging import Staging
from tables import Table, parse_seconds, read_table, spk2utt_of

BY_UTTERANCE = ["utt2spk", "segments", "text", "utt2dur", "utt2lang", "utt2uniq"]
BY_RECORDING = ["wav.scp", "reco2dur", "reco2file_and_channel"]
BY_SPEAKER = ["spk2gender"]
LISTS = BY_UTTERANCE + BY_RECORDING + BY_SPEAKER
# These are not read, and would be wrong beside other utterances.
DERIVED = ["feats.scp", "cmvn.scp", "vad.scp", "utt2num_frames", "spk2warp", "utt2warp"]

Lists = dict[str, Table]


def read_segment(lists: Lists, key: bytes) -> tuple[bytes, float, float, list[bytes]]:
    """Its recording, its start, its end, and its channel if it has one."""
    recording, start, end, *channel = lists["segments"][key].split()
    return recording, float(start), float(end), channel


def check_fields(folder: Path, lists: Lists) -> None:
    for key, rest in lists.get("segments", {}).items():
        if len(fields := rest.split()) not in (3, 4):
            raise Failure(
                f"{folder / 'segments'}: {shown(key)} must be followed by "
                "'RECORDING START END [CHANNEL]'"
            )
        for time in fields[1:3]:
            parse_seconds(time, folder / "segments", key)
    for name in "utt2dur", "reco2dur":
        for key, seconds in lists.get(name, {}).items():
            parse_seconds(seconds, folder / name, key)
    for key, speaker in lists["utt2spk"].items():
        if len(speaker.split()) != 1:
            raise Failure(f"{folder / 'utt2spk'}: {shown(key)} must be followed by one speaker")
    for key, location in lists["wav.scp"].items():
        if not location:
            raise Failure(f"{folder / 'wav.scp'}: {shown(key)} must be followed by its audio")


def read_lists(folder: Path, names: list[str]) -> Lists:
    """Without utt2spk, speakers come from spk2utt, or else each utterance is its own."""
    lists = {name: read_table(folder / name) for name in names if (folder / name).exists()}
    if "utt2spk" not in lists and (folder / "spk2utt").exists():
        speakers = read_table(folder / "spk2utt")
        lists["utt2spk"] = {key: name for name, keys in speakers.items() for key in keys.split()}
    elif "utt2spk" not in lists:
        lists["utt2spk"] = {key: key for key in lists.get("segments", lists["wav.scp"])}
    check_fields(folder, lists)
    for name in "spk2warp", "utt2warp":
        if (folder / name).exists():
            console.warn(f"{folder / name} does not go with the copies, as in Kaldi")
    return lists


def recording_of(lists: Lists, key: bytes) -> bytes:
    return lists["segments"][key].split()[0] if "segments" in lists else key


def narrow(lists: Lists, utterances: Set[bytes]) -> Lists:
    """Only these utterances, with their recordings and speakers."""
    recordings = {recording_of(lists, key) for key in utterances}
    speakers = {lists["utt2spk"][key] for key in utterances}
    kept = dict.fromkeys(BY_RECORDING, recordings) | dict.fromkeys(BY_SPEAKER, speakers)
    return {
        name: {key: rest for key, rest in table.items() if key in kept.get(name, utterances)}
        for name, table in lists.items()
    }


def stage_lists(staging: Staging, folder: Path, lists: Lists) -> None:
    """Those that the folder has from before go into its .backup."""
    for name in [*LISTS, *DERIVED, "spk2utt"]:
        staging.back_up(folder / name)
    for name, table in (lists | {"spk2utt": spk2utt_of(lists["utt2spk"])}).items():
        staging.write_table(folder / name, table)
    speakers = [speaker for _, speaker in sorted(lists["utt2spk"].items())]
    if speakers != sorted(speakers):
        console.warn(
            f"the keys in {folder} do not sort as their speakers do, which Kaldi's scripts need; "
            "begin each key with its speaker and a '-'"
        )
