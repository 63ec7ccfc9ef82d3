"""The endpointer in a corpus of long recordings."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cutting import assert_found, noise, segments, talk
from support import (
    ROOT,
    assert_same,
    environment,
    features,
    launch,
    make_data,
    needs_kaldi,
    read_ark,
    reasons_in,
    refuse,
    shell,
    table,
    write_wav,
)

sys.path.append(str(ROOT / "tests" / "corpora"))
from datadirs import validate

SPEAKERS = {"ann-a": "ann", "ann-b": "ann", "ann-quiet": "ann", "bob-a": "bob", "cy-a": "cy"}
FBANK = "fbank dither=0"
SIDES = "scp=out/scp segments=out/segments utt2spk=out/utt2spk manifest=out/m.json"


@pytest.fixture
def truths():
    """A data directory of recordings with three utterances each, but for one without speech."""
    truths = {}
    for seed, key in enumerate(SPEAKERS):
        samples, truths[key] = talk(3, seed)
        write_wav(f"{key}.wav", noise(4, 100) if key == "ann-quiet" else samples)
    make_data("data", [(key, speaker, f"{key}.wav") for key, speaker in SPEAKERS.items()])
    Path("data/text").write_text("".join(f"{key} all that was said\n" for key in SPEAKERS))
    Path("data/spk2gender").write_text("ann f\nbob m\ncy m\n")
    del truths["ann-quiet"]
    return truths


def places_in(recording, path="out/segments"):
    return np.array([place[1:] for place in segments(path).values() if place[0] == recording])


@pytest.mark.parametrize("has_speakers", [True, False])
def test_it_gives_what_a_corpus_of_its_segments_gives(truths, has_speakers):
    source = f"corpussrc location=data{'' if has_speakers else '/wav.scp'}"
    launch(f"{source} ! endpointer ! fbank ! cmvn ! arkwriter location=out/a.ark {SIDES}")
    for key, truth in truths.items():
        assert_found(places_in(key), truth)
    assert reasons_in("out/m.json") == {"ann-quiet": "endpointer has found no speech in its 4 s"}
    assert table("out/utt2spk") == {
        f"{key}-000000{number}": SPEAKERS[key] if has_speakers else key
        for key in truths
        for number in (1, 2, 3)
    }
    again = "corpussrc location=data/wav.scp segments=out/segments utt2spk=out/utt2spk"
    assert_same(read_ark("out/a.ark"), features(f"{again} ! fbank ! cmvn"))


@pytest.mark.parametrize("second", ["", "! endpointer min-silence=0.2"])
def test_places_within_segments_are_those_in_the_recording(truths, second):
    shell("sox -D -M ann-a.wav bob-a.wav -r 22050 both.wav")
    Path("wav.scp").write_text("both both.wav\n")
    Path("parts").write_text("left both 0.01 -1 0\nright both 0.37 -1 1\n")
    fbank = f"{FBANK} sample-frequency=22050"
    source = "corpussrc location=wav.scp segments"
    launch(f"{source}=parts ! endpointer {second} ! {fbank} ! arkwriter location=out/a.ark {SIDES}")
    if not second:
        assert_found(places_in("both"), np.concatenate([truths["ann-a"], truths["bob-a"]]))
    assert_same(read_ark("out/a.ark"), features(f"{source}=out/segments ! {fbank}"))


def test_a_manifest_with_offsets_gives_a_data_directory(truths):
    records = [
        {"audio_filepath": "ann-a.wav", "offset": 0.5, "duration": 15, "text": "a", "end": "x"},
        {"audio_filepath": "bob-a.wav", "offset": 0.25, "duration": 15, "text": "b"},
    ]
    Path("nemo.json").write_text("".join(json.dumps(record) + "\n" for record in records))
    launch(f"corpussrc location=nemo.json ! endpointer ! {FBANK} ! arkwriter data-dir=out")
    assert_same(read_ark("out/data/feats.ark"), features(f"corpussrc location=out ! {FBANK}"))


@pytest.mark.parametrize("augmenter", ["identity", "speed-augment expand=true"])
def test_a_data_directory_and_cuts(truths, augmenter):
    line = f"corpussrc location=data ! endpointer ! {augmenter} ! {FBANK} snip-edges=false"
    launch(f"{line} ! arkwriter data-dir=out cuts=cuts.jsonl")
    keys = list(table("out/feats.scp"))
    assert (
        len(keys) == (12 if augmenter == "identity" else 36) and list(table("out/segments")) == keys
    )
    assert not Path("out/text").exists() and table("out/spk2gender")["bob"] == "m"
    validate("out", "--no-text")
    cuts = [json.loads(line) for line in Path("cuts.jsonl").read_text().splitlines()]
    assert sorted(cut["id"] for cut in cuts) == keys
    assert not any("text" in cut["supervisions"][0] for cut in cuts)

    stored = read_ark("out/data/feats.ark")
    again = features(f"corpussrc location=out allow-commands=true ! {FBANK} snip-edges=false")
    for key, matrix in stored.items():
        if key.startswith("sp"):  # SoX has another filter
            assert abs(len(again[key]) - len(matrix)) <= 1
            assert np.corrcoef(again[key][:90].ravel(), matrix[:90].ravel())[0, 1] > 0.98
        else:
            assert again[key].tobytes() == matrix.tobytes()
    refuse(f"{line} ! arkwriter data-dir=data", "name another directory")


@needs_kaldi
def test_kaldi_reads_the_segments_of_a_corpus(truths):
    launch(f"corpussrc location=data ! endpointer ! {FBANK} ! arkwriter location=out/a.ark {SIDES}")
    shell("extract-segments scp:data/wav.scp out/segments ark,scp:audio.ark,audio.scp")
    assert_same(read_ark("out/a.ark"), features(f"corpussrc location=audio.scp ! {FBANK}"))


def test_a_recording_that_is_withdrawn_leaves_nothing(truths):
    """It is too long to be read whole, and is damaged after its first utterances."""
    samples = np.concatenate([talk(3)[0], np.zeros(9 << 20, "<i2"), talk(1)[0]])
    shell(f"flac -s -0 {write_wav('long.wav', samples)}")
    data = bytearray(Path("long.flac").read_bytes())
    data[-30000:-29000] = bytes(1000)
    Path("long.flac").write_bytes(data)
    Path("wav.scp").write_text("a ann-a.wav\nlong long.flac\nmissing no.wav\nz bob-a.wav\n")
    line = "corpussrc location=wav.scp on-error=skip ! endpointer ! fbank ! cmvn"
    log = {"GST_DEBUG": "spf-endpointer:5"}
    assert "long-0000003 lasts" in launch(f"{line} ! arkwriter location=out/a.ark {SIDES}", log)
    assert list(reasons_in("out/m.json")) == ["long", "missing"]
    assert [place[0] for place in segments("out/segments").values()] == list("aaazzz")


def test_a_recording_in_pieces_is_cut_as_a_stream_is():
    samples = np.concatenate([talk(2)[0], noise(530, 47).astype("<i2"), talk(2, 1)[0]])
    write_wav("long.wav", samples)
    Path("wav.scp").write_text("long long.wav\n")
    assert samples.nbytes > 16 << 20
    stream = features("filesrc location=long.wav ! wavparse ! endpointer ! fbank")
    assert len(stream) == 4
    assert_same(features("corpussrc location=wav.scp ! endpointer ! fbank"), stream)


def test_a_missing_channel_follows_on_error(truths):
    shell("sox -M ann-a.wav bob-a.wav both.wav")
    Path("wav.scp").write_text("a ann-a.wav\nboth both.wav\n")
    rest = f"endpointer channel=1 ! fbank ! arkwriter location=out/a.ark {SIDES}"
    refuse(f"corpussrc location=wav.scp ! {rest}", "utterance a: the audio has no channel 1")
    launch(f"corpussrc location=wav.scp on-error=skip ! {rest}")
    assert list(reasons_in("out/m.json")) == ["a"]
    assert_found(places_in("both"), truths["bob-a"])


def test_a_key_that_is_not_utf8(truths):
    Path("wav.scp").write_bytes(b"caf\xe9\\n ann-a.wav\n")
    launch(
        f"corpussrc location=wav.scp ! endpointer ! fbank ! arkwriter location=out/a.ark {SIDES}"
    )
    assert Path("out/segments").read_bytes().startswith(b"caf\xe9\\n-0000001 caf\xe9\\n ")


def outputs():
    found = {path.name: path.read_bytes() for path in Path("out").iterdir() if path.is_file()}
    shutil.rmtree("out")
    return found


def test_a_run_is_resumed_after_a_whole_speaker(truths):
    line = "corpussrc location=data ! endpointer {} ! fbank threads=1 ! cmvn threads=1"
    line += f" ! arkwriter location=out/a.ark resume=true keep-journal=journal {SIDES}"
    recordings = [(key, key.split("-")[0], f"{key}.wav") for key in SPEAKERS]
    make_data("data", [*recordings, ("di-a", "di", "ann-b.wav"), ("ed-a", "ed", "last.wav")])
    shutil.copy("cy-a.wav", "last.wav")
    launch(line.format(""))
    expected = outputs()
    marks = re.findall(r"^\w+\t(\S+)\t.*\ncheckpoint\t(\d+)", Path("journal").read_text(), re.M)
    assert marks[:3] == [("ann-quiet", "3"), ("bob-a-0000003", "4"), ("cy-a-0000003", "5")]

    Path("last.wav").unlink()
    refuse(line.format(""), "ed-a")
    shutil.copy("cy-a.wav", "last.wav")
    refuse(line.format("threshold=9"), "settings have changed, from endpointer.threshold")
    assert "resuming after" in launch(line.format(""))
    assert outputs() == expected


def test_shards_give_what_one_run_gives(truths):
    line = "corpussrc location=data order=longest ! endpointer ! speed-augment expand=true"
    line += " ! fbank ! cmvn ! arkwriter"

    def cluster(writer):
        arguments = shlex.split(f"--local --shards 2 {line} {writer}")
        command = [ROOT / "pipelines/cluster", *arguments]
        return subprocess.run(command, env=environment(), capture_output=True, text=True)

    writer = f"location=out/a.ark {SIDES} data-dir=out/dir"
    launch(f"{line} {writer}")
    matrices = features("arkreader location=out/scp")
    tables = {name: table(f"out/dir/{name}") for name in ("segments", "wav.scp", "utt2uniq")}
    expected, reasons = Path("out/segments").read_text(), reasons_in("out/m.json")
    shutil.rmtree("out")
    result = cluster(writer)
    assert result.returncode == 0, result.stderr
    assert Path("out/segments").read_text() == expected
    assert list(reasons_in("out/m.json")) == list(reasons)
    assert tables == {name: table(f"out/dir/{name}") for name in tables}
    assert_same(features("arkreader location=out/scp"), matrices)
    assert "must not be the input's directory" in cluster("data-dir=data").stderr
