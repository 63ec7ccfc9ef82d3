"""Corpora that lhotse, webdataset and datasets wrote themselves, against what those read back."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from manifests import column, survey
from support import SPEECH, features, launch, only, read_wav, refuse

pytestmark = pytest.mark.skipif(
    "SPEECHFEAT_TEST_MODELS" not in os.environ, reason="run by tests/run --models"
)
BOOK = [path for path in SPEECH if path.parent.name == "librivox"][:3]


def samples_of(location, key):
    convert = "audioconvert ! audio/x-raw,format=F32LE"
    launch(f"corpussrc location={location} {only(key)} ! {convert} ! filesink location=raw")
    return np.fromfile("raw", "<f4")


@pytest.fixture
def manifests():
    from lhotse import Recording, RecordingSet, SupervisionSegment, SupervisionSet

    recordings = RecordingSet.from_recordings(map(Recording.from_file, BOOK))
    supervisions = SupervisionSet.from_segments(
        SupervisionSegment(
            id=f"u{i}",
            recording_id=recording.id,
            start=0.31234 * i,
            duration=1.77777 if i else recording.duration,
            text=f"größer {i}",
            speaker=f"s{i % 2}",
            language="de",
            custom={"age": i},
        )
        for i, recording in enumerate(recordings)
    )
    return recordings, supervisions


@pytest.fixture
def cuts(manifests):
    from lhotse import CutSet

    return CutSet.from_manifests(*manifests).trim_to_supervisions().to_eager()


def assert_as_lhotse(location, cuts, tolerance=0.0):
    report = survey(location, line="")
    assert (report["format"], report["probed"]) == ("lhotse", 0)
    assert column(report, "length") == {cut.id: cut.num_samples for cut in cuts}
    for cut in cuts:
        said = cut.supervisions[0]
        fields = {
            "text": said.text,
            "speaker": said.speaker,
            "language": "de",
            "age": str(said.age),
        }
        assert fields.items() <= report["entries"][cut.id]["fields"].items()
        got, expected = samples_of(location, cut.id), cut.load_audio()[0]
        assert got.shape == expected.shape
        # Where rounding leaves lhotse a sample short, it mirrors the end.
        end = -4 if tolerance else None
        np.testing.assert_allclose(got[:end], expected[:end], rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("change", "tolerance"),
    [
        (lambda cuts: cuts, 0),
        (lambda cuts: cuts.perturb_volume(0.3), 1e-7),
        (lambda cuts: cuts.perturb_speed(0.9), 1e-4),
        (lambda cuts: cuts.perturb_speed(1.1).perturb_volume(2), 1e-4),
        (lambda cuts: cuts.resample(22050), 1e-4),
        (lambda cuts: cuts.resample(8000).resample(16000), 1e-4),
        (lambda cuts: cuts.perturb_speed(1.1).resample(8000), 1e-4),
        (lambda cuts: cuts.resample(8000).perturb_speed(0.9), 1e-4),
    ],
)
def test_lhotse_cuts(cuts, change, tolerance):
    changed = change(cuts).to_eager()
    changed.to_file("cuts.jsonl.gz")
    assert_as_lhotse("cuts.jsonl.gz", changed, tolerance)


def test_lhotse_recordings_with_supervisions(manifests, cuts):
    manifests[0].to_file("book_recordings_all.jsonl.gz")
    assert list(survey("book_recordings_all.jsonl.gz")["entries"]) == list(manifests[0].ids)
    manifests[1].to_file("book_supervisions_all.jsonl.gz")
    assert_as_lhotse("book_recordings_all.jsonl.gz", cuts)
    manifests[1].to_file("other.jsonl")
    report = survey("book_recordings_all.jsonl.gz", "segments=other.jsonl")
    assert list(report["entries"]) == list(cuts.ids)


@pytest.mark.parametrize("codec", ["wav", "flac"])
def test_lhotse_shar(cuts, codec):
    from lhotse import CutSet

    Path("shar").mkdir()
    cuts.perturb_speed(1.1).to_shar("shar", fields={"recording": codec}, shard_size=2)
    assert_as_lhotse("shar", list(CutSet.from_shar(in_dir="shar")))


def test_what_lhotse_wrote_and_is_not_read(cuts):
    for name, changed in {
        "MixedCut": cuts.pad(duration=20),
        "Tempo": cuts.perturb_tempo(1.1),
        "ReverbWithImpulseResponse": cuts.reverb_rir(),
    }.items():
        changed.to_file("cuts.jsonl")
        refuse("corpussrc location=cuts.jsonl ! fakesink", f"cuts.jsonl:1: .*{name}")


def test_webdataset():
    import webdataset

    with webdataset.ShardWriter("train-%06d.tar", maxcount=2) as writer:
        for i, path in enumerate(BOOK):
            sample = {"wav": path.read_bytes(), "txt": f"größer {i}", "json": {"speaker": i}}
            writer.write({"__key__": f"d/u{i}", "cls": i} | sample)
    location = "train-{000000..000001}.tar"
    theirs = list(webdataset.WebDataset(location, shardshuffle=False))
    report = survey(location)
    for name, member in {"text": "txt", "cls": "cls", "speaker": "cls"}.items():
        assert column(report, name) == {s["__key__"]: s[member].decode() for s in theirs}
    for sample, path in zip(theirs, BOOK, strict=True):
        got = samples_of(location, sample["__key__"])
        np.testing.assert_array_equal(got * 32768, read_wav(path))


@pytest.mark.parametrize("name", ["metadata.csv", "metadata.jsonl"])
def test_an_audiofolder_of_datasets(name):
    from datasets import Dataset

    Path("set/train/clips").mkdir(parents=True)
    for path in BOOK:
        shutil.copy(path, "set/train/clips")
    texts = ['"Good day," she said.', "two\nlines, größer", "a/b \\ 007"]
    table = Dataset.from_dict({"file_name": [f"clips/{p.name}" for p in BOOK], "sentence": texts})
    (table.to_csv if name.endswith("csv") else table.to_json)(f"set/train/{name}")
    report = survey("set", "format=audiofolder")
    assert column(report, "text") == {p.stem: text for p, text in zip(BOOK, texts, strict=True)}
    assert list(column(report, "seconds").values()) == [len(read_wav(p)) / 16000 for p in BOOK]


@pytest.mark.parametrize("front", ["fbank preset=icefall", "fbank num-mel-bins=80"])
@pytest.mark.parametrize("writer", ["npywriter", "arkwriter", "arkwriter compress=true"])
def test_lhotse_trains_on_our_cuts(manifests, front, writer):
    from lhotse import CutSet, load_manifest_lazy, validate
    from lhotse.dataset import CutMix, DynamicBucketingSampler, K2SpeechRecognitionDataset

    if writer != "npywriter":
        pytest.importorskip("kaldi_native_io")
    CutSet.from_manifests(*manifests).trim_to_supervisions().to_file("in.jsonl")
    line = f"corpussrc location=in.jsonl ! speed-augment expand=true ! {front}"
    launch(f"{line} ! {writer} location=stored cuts=cuts.jsonl.gz")
    cuts = load_manifest_lazy("cuts.jsonl.gz").to_eager()
    validate(cuts, read_data=True)
    for cut, expected in zip(cuts, features(line).values(), strict=True):
        np.testing.assert_allclose(cut.load_features(), expected, atol=0.3 * ("compress" in writer))
        assert cut.truncate(offset=0.5, duration=0.7).load_features().shape == (70, 80)

    noise = CutMix(cuts.drop_supervisions(), p=1, snr=(10, 20))
    dataset = K2SpeechRecognitionDataset(cut_transforms=[noise])
    batches = [dataset[b] for b in DynamicBucketingSampler(cuts, max_duration=20, num_buckets=2)]
    assert all(batch["inputs"].isfinite().all() for batch in batches)
    texts = [text for batch in batches for text in batch["supervisions"]["text"]]
    assert sorted(texts) == sorted(3 * [said.text for said in manifests[1]])
