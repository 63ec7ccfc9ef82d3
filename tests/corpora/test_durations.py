"""Durations that lists state, and those that are probed and cached."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from manifests import SURVEY, clip, column, survey, write_lines
from support import (
    environment,
    features,
    launch,
    make_data,
    run_measured,
    without_sanitizer,
    write_wav,
)

SAMPLES = {"a": 12000, "b": 4000, "c": 8000}


@pytest.fixture
def files():
    return make_data("data", [(key, "s", clip(f"{key}.wav", n)) for key, n in SAMPLES.items()])


def counts(report):
    return report["stated"], report["probed"]


@pytest.mark.parametrize("name", ["utt2dur", "reco2dur"])
def test_stated_durations_are_believed_unless_the_survey_is_exact(files, name):
    write_lines(files / name, ["a 2", "other 1", "c 0.5"])
    Path("c.wav").rename("away")
    report = survey(files)
    assert (counts(report), column(report, "length")) == ((2, 1), {"a": 198, "b": 23, "c": 48})
    report = survey(files, "exact", "on-error=skip")
    assert (counts(report), column(report, "length")) == ((0, 3), {"a": 73, "b": 23, "c": 0})
    printed = launch("corpussrc location=data on-error=skip ! fakesink")
    assert "utterance a has 0.75 s, but its list states 2 s" in printed


def test_segments_state_their_durations(files):
    (files / "utt2spk").unlink(), (files / "spk2utt").unlink()
    write_lines(files / "reco2dur", ["a 0.75"])
    write_lines(files / "segments", ["u a 0.25 -1", "v a 0.5 0.9", "w b 0 0.1", "x c 0.1 -1"])
    report = survey(files)
    assert counts(report) == (3, 1)
    assert column(report, "seconds") == column(survey(files, "exact"), "seconds")
    reasons = column(survey(files, "max-duration=0.3"), "skipped")
    assert [key for key, reason in reasons.items() if reason] == ["u", "x"]


def test_a_bad_file_that_nothing_needs_only_gives_a_warning(files):
    write_lines(files / "utt2dur", ["a 0,75"])
    (files / "text").write_bytes("a 录音\n".encode("gbk"))
    report = survey(files)
    assert counts(report) == (0, 3)
    assert [warning.split(": ")[0] for warning in report["warnings"]] == [
        "data/utt2dur:1",
        "data/text:1",
    ]
    write_lines(files / "text", ["a good day"])
    assert column(survey(files, "attributes"), "attributes")["a"]["text"] == "good day"


@pytest.mark.parametrize(
    "line", ["speed-augment ! fbank", "fbank channel=1 sample-frequency=8000", "speed-augment"]
)
def test_lengths_are_predicted_where_the_list_states_no_format(line):
    for key, samples in SAMPLES.items():
        write_wav(f"{key}.wav", [[0, 0]] * 3 * samples, 48000)
    lines = [{"audio_filepath": f"{key}.wav", "duration": n / 16000} for key, n in SAMPLES.items()]
    write_lines("m.json", lines)
    exact = column(survey("m.json", "exact", line=line), "length")
    assert column(survey("m.json", line=line), "length") == exact


def test_a_speed_from_a_range_is_predicted(files):
    line = "speed-augment min-factor=0.7 max-factor=1.4 ! fbank frame-shift=1"
    made = features(f"corpussrc location=data ! {line}")
    assert column(survey(files, line=line), "length") == {key: len(made[key]) for key in SAMPLES}


def test_probes_are_cached_until_a_file_changes(files):
    first, second = survey(files), survey(files)
    assert (first["probed"], second["probed"]) == (3, 0)
    assert first["entries"] == second["entries"]
    assert column(survey(files, "min-duration=0.3"), "length") == {"a": 73, "b": 0, "c": 48}
    clip("b.wav", 16000)
    report = survey(files)
    assert (report["probed"], column(report, "seconds")["b"]) == (1, 1)
    assert survey(files, "exact")["probed"] == 3
    Path("c.wav").unlink()
    assert "cannot open" in column(survey(files, "on-error=skip"), "skipped")["c"]


def test_sorting_and_the_survey_share_the_cache(files):
    def sort(order):
        line = f"corpussrc location=data order={order} write-order=order ! fakesink"
        printed = launch(line, env={"GST_DEBUG": "spf-corpus:4"})
        keys = "".join(row[0] for row in Path("order").read_text().splitlines())
        return keys, int(re.search(r"reading (\d+) headers", printed)[1])

    assert [sort("shortest"), sort("longest")] == [("bca", 3), ("acb", 0)]
    assert survey(files)["probed"] == 0
    clip("b.wav", 16000)
    assert sort("shortest") == ("cab", 1)


def test_sorting_shows_its_progress(files):
    make_data("data", [(key, "s", f"sleep 0.6; cat {key}.wav |") for key in SAMPLES])
    line = "corpussrc location=data allow-commands=true threads=1 order=shortest ! fakesink"
    assert re.search(r"read \d of 3 durations", launch(line))


def test_many_processes_share_a_cache(files):
    words = [SURVEY, files, "fbank"]
    runs = [subprocess.Popen(words, env=environment(), stdout=subprocess.PIPE) for _ in range(8)]
    reports = [json.loads(run.communicate(timeout=120)[0]) for run in runs]
    last = survey(files)
    assert last["probed"] == 0
    assert all(report["entries"] == last["entries"] for report in reports)


def test_a_command_is_not_run_to_learn_what_is_known(files):
    write_lines("run.sh", ["echo >>calls", 'cat "$1"'])
    make_data("data", [(key, "s", f"sh run.sh {key}.wav |") for key in SAMPLES])
    assert [survey(files, "allow-commands=true")["probed"] for _ in range(2)] == [3, 0]
    clip("b.wav", 4001)
    assert survey(files, "allow-commands=true")["probed"] == 1

    Path("calls").unlink()
    write_lines(files / "utt2dur", [f"{key} {n / 16000}" for key, n in SAMPLES.items()])
    line = "corpussrc location=data allow-commands=true order=longest ! fbank"
    assert list(features(line)) == ["a", "c", "b"]
    assert len(Path("calls").read_text()) == 3


@pytest.mark.parametrize("place", ["{}.wav", "cat {}.wav |"])
def test_a_data_directory_sorts_by_its_true_lengths(files, place):
    make_data("data", [(key, "s", place.format(key)) for key in SAMPLES])
    write_lines(files / "utt2dur", ["a 0.1", "b 0.2", "c 0.3"])
    line = "corpussrc location=data order=shortest allow-commands=true ! fbank"
    assert list(features(line)) == ["b", "c", "a"]


@without_sanitizer
def test_a_manifest_of_a_million_lines_is_planned_within_250_mb():
    text = "some words that were said " * 6
    with Path("m.json").open("w") as file:
        for i in range(10**6):
            path = f"/corpora/librispeech/train-other-500/{i // 40}/1/{i // 40}-1-{i:07}.flac"
            file.write(f'{{"audio_filepath": "{path}", "duration": 2.5, "text": "{text}{i}"}}\n')
    run, peak = run_measured([SURVEY, "m.json", "fbank", "quiet"])
    Path("m.json").unlink()
    assert run.returncode == 0, run.stderr
    report = json.loads(run.stdout)
    assert counts(report) == (10**6, 0)
    assert column(report, "text") == {"24999-1-0999999": f"{text}999999"}
    assert peak < 250e6
