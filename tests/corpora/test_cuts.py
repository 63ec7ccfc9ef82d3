"""cuts=FILE describes a writer's output for lhotse. test_peers.py gives it to lhotse itself."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from datadirs import make_directory
from manifests import clip, write_lines
from support import features, launch, parse_matrix, refuse

SOURCE = "corpussrc location=data allow-commands=true"
FRONT = f"{SOURCE} ! speed-augment expand=true ! fbank preset=icefall"


def read_cuts(path):
    data = Path(path).read_bytes()
    lines = (gzip.decompress(data) if path.endswith(".gz") else data).decode().split("\n")[:-1]
    return {cut["id"]: cut for cut in map(json.loads, lines)}


def load(stored):
    if stored["storage_type"] == "numpy_files":
        return np.load(Path(stored["storage_path"], stored["storage_key"]))
    path, _, offset = stored["storage_path"].rpartition(":")
    return parse_matrix(Path(path).read_bytes(), int(offset))[0]


@pytest.mark.parametrize(
    ("writer", "name"), [("arkwriter", "c.jsonl.gz"), ("npywriter", "c.jsonl")]
)
def test_each_cut_has_its_features_text_and_speaker(writer, name):
    texts = make_directory()["text"]
    assert "lhotse expects" not in launch(f"{FRONT} ! {writer} location=out/f cuts={name}")
    cuts, matrices = read_cuts(name), features(FRONT)
    assert list(cuts) == list(matrices)
    for key, cut in cuts.items():
        stored, (said,) = cut["features"], cut["supervisions"]
        assert Path(stored["storage_path"]).is_absolute()
        np.testing.assert_array_equal(load(stored), matrices[key])
        assert (stored["num_frames"], stored["num_features"]) == matrices[key].shape
        assert stored["num_frames"] == (round(cut["duration"] * 16000) + 80) // 160
        assert (stored["type"], stored["frame_shift"]) == ("kaldi-fbank", 0.01)
        assert (said["text"], said["speaker"]) == (texts[key[-3:]], key[:-2])
        assert said["duration"] == stored["duration"] == cut["duration"]


def test_frames_that_lhotse_does_not_expect_decide_the_duration():
    make_directory()
    said = launch(f"{SOURCE} ! mfcc sample-frequency=8000 ! arkwriter location=f cuts=c.jsonl")
    assert "4 of the cuts have another number of frames" in said and "snip-edges=false" in said
    cut = read_cuts("c.jsonl")["a-1"]
    assert cut["duration"] == cut["supervisions"][0]["duration"] == 0.48
    assert (cut["features"]["type"], cut["features"]["sampling_rate"]) == ("kaldi-mfcc", 8000)


def test_any_text_stays_as_it_is():
    text = '"a"\n\\ \x01 录音\u2028' * 9000
    write_lines("in.jsonl", [{"key": "u", "wav": clip("u.wav", 8000), "txt": text}])
    launch("corpussrc location=in.jsonl ! fbank ! npywriter location=n cuts=c.jsonl.gz")
    assert read_cuts("c.jsonl.gz")["u"]["supervisions"][0]["text"] == text


def test_a_text_in_another_encoding_is_left_out():
    make_directory()
    Path("data/text").write_bytes(b"a-1 gr\xf6\xdfer\na-2 good\n")
    said = launch(f"{SOURCE} ! fbank ! npywriter location=n cuts=c.jsonl")
    texts = [cut["supervisions"][0].get("text") for cut in read_cuts("c.jsonl").values()]
    assert texts == [None, "good", None, None] and "1 of the cuts have no text" in said


def test_what_cuts_cannot_name_is_refused():
    Path("wav.scp").write_bytes(b"\xe9 " + clip("u.wav", 8000).encode())
    line = "corpussrc location=wav.scp ! fbank ! arkwriter cuts=c.jsonl"
    refuse(f"{line} location=f", "is not UTF-8")
    refuse(f"{line} location=/dev/null", "regular file")
    assert not Path("c.jsonl").exists() and not Path("f").exists()
