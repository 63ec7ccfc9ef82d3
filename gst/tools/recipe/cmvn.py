"""compute_cmvn_stats.sh. Statistics have two rows: the sums and the count; the squares' sums."""

import re
from array import array
from pathlib import Path

import console
import jobs
from archives import Matrix, read_archive, read_features, stage_archive
from arguments import Arguments, Described, Folders, require
from console import Failure
from launch import element, line_of
from staging import Staging
from tables import read_table

OPTIONS: Described = {
    "fake": (None, "statistics that normalise nothing"),
    "fake-dims": ("", "the same for only these columns, such as 13:14:15"),
    "two-channel": (None, "for each side of a call, from the frames where it is the louder"),
}
Statistics = dict[bytes, Matrix]


def feature_source(data: Path, **properties: object) -> list[str]:
    """Reads feats.scp with its speakers. The directory's other lists are not needed."""
    if not (data / "utt2spk").exists():
        return element("arkreader", location=data, allow_commands=True, **properties)
    return element(
        "arkreader",
        location=f"scp:{data / 'feats.scp'}",
        utt2spk=f"ark:{data / 'utt2spk'}",
        allow_commands=True,
        **properties,
    )


def measure(data: Path, work: Path, log: Path) -> Statistics:
    line = line_of(
        feature_source(data),
        element("cmvn", norm_means=False, write_stats=f"ark:{work / 'cmvn.ark'}"),
        element("fakesink"),
    )
    jobs.run_lines([line], [log], work)
    return read_archive(work / "cmvn.ark")


def fake(data: Path, work: Path, log: Path) -> Statistics:
    first = dict(list(read_table(data / "feats.scp").items())[:1])
    [(_, features)] = read_features(first, work, log)
    dim = features.columns
    neutral = Matrix(dim + 1, array("f", [0] * dim + [1] + [1] * dim + [0]))
    return dict.fromkeys(read_table(data / "spk2utt"), neutral)


def fake_columns(statistics: Statistics, columns: list[int]) -> None:
    """Gives them a mean of 0 and a variance of 1."""
    for width, values in statistics.values():
        dim = width - 1
        for column in columns:
            if column >= dim:
                raise Failure(f"--fake-dims names column {column}, but the last is {dim - 1}")
            values[column], values[width + column] = 0, values[dim]


def compute(arguments: Arguments, data: Path, work: Path, log: Path) -> Statistics:
    if arguments.flag("fake"):
        return fake(data, work, log)
    if arguments.flag("two-channel"):
        import twochannel

        return twochannel.measure(data, work, log)
    statistics = measure(data, work, log)
    if columns := arguments.text("fake-dims"):
        fake_columns(statistics, [int(column) for column in columns.split(":")])
    return statistics


def run(script: str, words: list[str]) -> None:
    arguments = Arguments(script, Folders.USAGE, OPTIONS, words)
    if not re.fullmatch("([0-9]+(:[0-9]+)*)?", columns := arguments.text("fake-dims")):
        raise Failure(f"--fake-dims must be columns such as 13:14:15, not '{columns}'")
    folders = Folders(arguments)
    data, stem = folders.data, f"cmvn_{folders.name}"
    require(data / "feats.scp", data / "spk2utt")
    folders.logs.mkdir(parents=True, exist_ok=True)

    with Staging(folders.archives, stem) as staging:
        console.show_as(staging.work / "feats.scp", data / "feats.scp")
        console.show_as(staging.work / "cmvn.ark", folders.archives / f"{stem}.ark")
        statistics = compute(arguments, data, staging.work, folders.logs / f"{stem}.log")
        speakers = read_table(data / "spk2utt")
        scp = stage_archive(staging, folders.archives / f"{stem}.ark", statistics)
        staging.write_table(folders.archives / f"{stem}.scp", scp)
        staging.write_table(data / "cmvn.scp", scp)
        staging.commit(data / "cmvn.scp")
    if missing := speakers.keys() - scp.keys():
        console.warn(
            f"{len(missing)} of the {len(speakers)} speakers in spk2utt got no statistics, "
            f"such as {console.shown(min(missing))}"
        )
    console.say(f"made statistics for {len(scp)} speakers of {data}")
