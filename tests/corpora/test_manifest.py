"""The manifest and the other side files account for every key."""

import json
from pathlib import Path

import pytest
from support import (
    SPEECH,
    launch,
    make_data,
    needs_kaldi,
    only,
    read_ark,
    read_wav,
    reasons_in,
    shell,
)


@pytest.mark.parametrize("writer", ["arkwriter", "npywriter"])
def test_the_manifest_tells_what_was_done(writer):
    odd = 'é"\\'
    utterances = [(f"u{i}", "s", path) for i, path in enumerate(SPEECH)]
    make_data("data", [*utterances[:3], (odd, "s", "no\tfile.wav"), *utterances[3:]])
    Path("conf").write_text("--high-freq=-400\n--num-mel-bins=30\n")
    launch(
        "corpussrc location=data on-error=skip ! fbank config=conf num-mel-bins=40 ! cmvn "
        f"! {writer} location=out manifest=m.json"
    )
    manifest = json.loads(Path("m.json").read_bytes())
    samples = [len(read_wav(path)) for path in SPEECH]
    frames = sorted(1 + (count - 400) // 160 for count in samples)

    assert list(manifest) == [
        *("format", "format_version", "version", "backend"),
        *("counts", "hours", "frames", "elements", "skipped", "truncated"),
    ]
    assert all(list(entry) == ["element", "backend", "settings"] for entry in manifest["elements"])
    assert (manifest["format"], manifest["format_version"]) == ("speechfeat-manifest", 1)
    assert len(manifest["version"].split(".")) == 3
    assert manifest["backend"].startswith("cpu")
    assert manifest["counts"] == {"total": 11, "written": 10, "skipped": 1}
    assert manifest["hours"] == pytest.approx(sum(samples) / 16000 / 3600, rel=1e-12)
    assert manifest["frames"] == {
        "total": sum(frames),
        "min": frames[0],
        "p5": frames[0],
        "median": frames[4],
        "p95": frames[8],
        "max": frames[9],
    }
    reason = "cannot open 'no\tfile.wav': No such file or directory"
    assert manifest["skipped"] == [{"key": odd, "reason": reason}]

    elements = {element["element"]: element["settings"] for element in manifest["elements"]}
    assert list(elements) == ["corpussrc", "fbank", "cmvn", writer]
    resolved = {"high-freq": -400, "num-mel-bins": 40, "window-type": "povey", "snip-edges": True}
    assert resolved.items() <= elements["fbank"].items()


def test_a_key_that_is_not_utf8_leaves_the_manifest_valid():
    Path("wav.scp").write_bytes(b"caf\xe9 absent\xe9.wav\ngood " + bytes(SPEECH[0]))
    launch(
        f"corpussrc location=wav.scp on-error=skip {only('good')} ! fbank "
        "! arkwriter location=out manifest=one.json"
    )
    launch("corpussrc location=wav.scp on-error=skip ! fbank ! arkwriter location=out manifest=m")
    assert json.loads(Path("one.json").read_bytes())["elements"][0]["settings"]["keys"] == ["good"]
    assert json.loads(Path("m").read_bytes())["skipped"][0]["key"] == "caf\ufffd"


@needs_kaldi
def test_side_files_are_kaldis(data):
    launch(
        "corpussrc location=data ! fbank ! arkwriter location=o.ark scp=scp utt2num-frames=frames "
        "utt2dur=durations utt2spk=speakers"
    )
    assert shell("copy-feats scp:scp ark:-") == Path("o.ark").read_bytes()
    assert Path("frames").read_bytes().split() == shell("feat-to-len ark:o.ark ark,t:-").split()
    kaldi = shell("wav-to-duration scp:data/wav.scp ark,t:-")
    assert Path("durations").read_bytes().split() == kaldi.split()
    assert Path("speakers").read_text() == Path("data/utt2spk").read_text()


def test_expanded_copies_are_accounted_for():
    make_data("data", [("a", "s", SPEECH[0]), ("b", "s", "absent.wav")])
    launch(
        "corpussrc location=data on-error=skip ! speed-augment expand=true ! fbank "
        "! arkwriter location=o.ark utt2spk=speakers manifest=m"
    )
    assert Path("speakers").read_text() == "sp0.9-a sp0.9-s\na s\nsp1.1-a sp1.1-s\n"
    assert list(read_ark("o.ark")) == ["sp0.9-a", "a", "sp1.1-a"]
    assert list(reasons_in("m")) == ["sp0.9-b", "b", "sp1.1-b"]
