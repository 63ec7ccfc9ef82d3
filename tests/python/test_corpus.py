"""A Corpus: of lists and of records, filtered and mixed."""

import gc
import json
import os
import pickle
import re
import shutil
import tarfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from loading import AUGMENT, by_key, unpack
from speechfeat import Corpus, DataWarning, Error, Loader, Pipeline
from support import SPEECH, assert_same, launch, make_data, read_wav


def test_a_corpus_of_a_list(corpus):
    listed = Corpus(corpus)
    seconds = [len(read_wav(f"{key}.wav")) / 16000 for key in listed.keys]
    assert (len(listed), listed.format, listed.fields) == (60, "kaldi", ["text", "speaker"])
    assert listed.durations.tolist() == seconds
    last = {"key": "s2-059", "duration": seconds[-1], "text": "said s2-059", "speaker": "s2"}
    assert listed[-1] == listed["s2-059"] == list(listed)[59] == last
    assert "s2-059" in listed and "s2-060" not in listed
    with pytest.raises(KeyError):
        listed["s2-060"]
    with pytest.raises(IndexError):
        listed[60]
    assert_same(unpack(Loader(listed, AUGMENT)), unpack(Loader(corpus, AUGMENT)))


def test_each_loader_reads_a_corpus_in_its_own_way(corpus):
    listed = Corpus(corpus)
    shutil.rmtree(corpus)
    Path("s0-000.wav").unlink()
    assert listed.durations[0] == 0
    loader = Loader(listed, on_error="skip", max_duration=2)
    with pytest.warns(DataWarning, match="left out"):
        assert len(unpack(loader)) == ((listed.durations > 0) & (listed.durations <= 2)).sum()
    with pytest.raises(Error, match=r"wav\.scp:1: utterance s0-000"):
        Loader(listed)
    with pytest.raises(TypeError, match="give segments to the Corpus"):
        Loader(listed, segments="segments")
    with pytest.raises(Error, match="takes features, but the corpus holds audio"):
        Loader(listed, "deltas")


def test_a_copy_finds_its_lists_from_elsewhere_and_notices_a_change(corpus):
    listed = Corpus(corpus).filter(lambda record: record["speaker"] == "s1")
    stored = pickle.dumps(listed)
    os.chdir(corpus)
    assert_same(unpack(Loader(pickle.loads(stored))), unpack(Loader(listed)))
    make_data(".", [(key, "s", SPEECH[0]) for key in "ab"])
    with pytest.raises(Error, match="has changed"):
        Loader(pickle.loads(stored))


def test_the_warnings_of_a_list_are_shown():
    Path("audio").mkdir()
    for name in ("a.wav", "a.unknown"):
        shutil.copy(SPEECH[0], f"audio/{name}")
    with pytest.warns(DataWarning, match="passed over 1 file") as caught:
        Corpus("audio")
    assert caught[0].filename == __file__


def test_records_in_every_form():
    path, samples = SPEECH[0], read_wav(SPEECH[0])
    forms = [
        {"audio": path},
        {"audio": str(path), "duration": len(samples) / 16000},
        {"audio": path.read_bytes()},
        {"audio": bytearray(path.read_bytes())},
        {"audio": samples, "sample_rate": 16000},
        {"audio": samples[None] / 32768, "sampling_rate": 16000},
        {"audio": samples.astype(np.int32) << 16, "sample_rate": 16000},
        {"audio": np.stack([samples, -samples], 1), "sample_rate": 16000},
        {"audio": {"bytes": path.read_bytes(), "path": "absent.wav"}},
        {"audio": {"bytes": None, "path": str(path)}},
        {"audio": {"array": samples / 32768, "sampling_rate": 16000, "path": None}},
    ]
    records = Corpus(form | {"text": f"text {n}"} for n, form in enumerate(forms))
    copy = pickle.loads(pickle.dumps(records))
    loader = Loader(records, AUGMENT)
    del records
    gc.collect()
    expected = {str(n): Pipeline(AUGMENT)(path, key=str(n)) for n in range(len(forms))}
    [batch] = loader
    assert_same(unpack([batch]), expected)
    assert_same(unpack(Loader(copy, AUGMENT)), expected)
    assert batch.texts == [f"text {key}" for key in expected] and batch.speakers == batch.keys


def test_the_fields_and_segments_of_records():
    more = {"age": 31, "tags": ["x", "é"], "ok": True, "raw": b"\0", "note": "a=b"}
    records = [
        {"id": "a", "wav": SPEECH[0], "sentence": "你好", "speaker_id": 7, "start": 0.25, **more},
        {"id": "b", "wav": SPEECH[0], "sentence": "", "start": 0.25, "end": 0.75},
        {"id": "c", "wav": SPEECH[0], "sentence": "c", "start": 0.5, "duration": 0.25},
    ]
    corpus = Corpus(records, columns={"audio": "wav"})
    [batch] = Loader(corpus, "", fields=["age", "tags", "ok", "note"])
    samples = read_wav(SPEECH[0]) / 32768
    cuts = {"a": samples[4000:], "b": samples[4000:12000], "c": samples[8000:12000]}
    assert_same(unpack([batch]), cuts)
    assert (batch.texts, batch.speakers) == (["你好", "", "c"], ["7", "b", "c"])
    assert [values[0] for values in batch.fields.values()] == ["31", '["x", "é"]', "true", "a=b"]
    assert batch.fields["age"][1:] == [None, None] and "raw" not in corpus.fields


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"wav": SPEECH[0]}, "it has no audio.*columns"),
        ({"audio": 3}, "must be a path, bytes or an array"),
        ({"audio": {"bytes": None}}, "no array, no bytes and no path"),
        ({"audio": "absent.wav"}, "absent.wav"),
        ({"audio": b"RIFF"}, "its audio"),
        ({"audio": np.zeros(800)}, "give the record a sample_rate"),
        ({"audio": np.zeros(800), "sample_rate": 2**30}, "must have 1 to 3072000 Hz"),
        ({"audio": np.zeros(800, np.uint8), "sample_rate": 16000}, "not uint8"),
        ({"audio": np.full(800, 999.0), "sample_rate": 16000}, "from -1 to 1"),
        ({"audio": SPEECH[0], "duration": "long"}, "duration must be seconds"),
        ({"audio": SPEECH[0], "start": 1, "end": 0.5}, "ends at 0.5 s, but starts at 1"),
        ({"audio": SPEECH[0], "note": "a\0b"}, "null character"),
        ({"audio": SPEECH[0], "note": "\udcff"}, "note is not UTF-8"),
        ({"audio": SPEECH[0], "speaker": b"s"}, "speaker must be a string or a number"),
    ],
)
def test_a_bad_record_follows_on_error(record, reason):
    corpus = Corpus([{"key": "good", "audio": SPEECH[0]}, {"key": "bad", **record}])
    with pytest.raises(Error, match=f"records:2: utterance bad: .*{reason}"):
        Loader(corpus)
    with pytest.warns(DataWarning, match=f"utterance bad: .*{reason}"):
        assert list(unpack(Loader(corpus, on_error="skip"))) == ["good"]


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        ([], {}, Error, "records lists no utterances"),
        (["a.wav"], {}, TypeError, "each must be a dict"),
        ({"audio": "a.wav"}, {}, TypeError, "a path or a list of records"),
        ([{"key": "", "audio": "a.wav"}], {}, Error, "records:1: '' cannot be a key"),
        ([{"key": "a", "audio": "a.wav"}] * 2, {}, Error, "records:2: duplicate key a"),
        ([{"audio": "a.wav"}], {"columns": {"wav": "audio"}}, ValueError, "but not 'wav'"),
        ([{"audio": "a.wav"}], {"utt2spk": "a"}, Error, "utt2spk is for reading lists"),
        ("absent.parquet", {}, Error, "no Parquet file at 'absent.parquet'"),
    ],
)
def test_a_bad_corpus(source, options, error, message):
    with pytest.raises(error, match=message):
        Corpus(source, **options)


def test_filter(corpus):
    whole = unpack(Loader(corpus, AUGMENT))
    Path("s0-000.wav").unlink()
    listed = Corpus(corpus)
    kept = listed.filter(lambda record: record["duration"] > 1 and record["speaker"] != "s1")
    keys = [r["key"] for r in listed if r["duration"] > 1 and not r["key"].startswith("s1")]
    assert 10 < len(keys) < 40 and kept.keys == keys
    [batch] = Loader(kept, AUGMENT)
    assert_same(unpack([batch]), {key: whole[key] for key in keys})
    assert batch.texts == [f"said {key}" for key in keys]
    assert kept.filter(kept.durations > 2).keys == [k for k in keys if listed[k]["duration"] > 2]
    with pytest.raises(Error, match="keeps none"):
        kept.filter(lambda record: False)
    with pytest.raises(TypeError, match="booleans"):
        kept.filter([0, 1])


def test_stored_features_can_be_filtered(data):
    launch(f"corpussrc location={data} ! fbank ! arkwriter location=a.ark")
    stored = Corpus("a.ark", features=True).filter(lambda record: "cards" in record["key"])
    expected = {key: rows for key, rows in speechfeat.read_ark("a.ark") if "cards" in key}
    assert_same(unpack(Loader(stored, "")), expected)


def test_a_mix_by_weight(corpus, data):
    mixed = Corpus.mix({"big": Corpus(corpus), "small": Corpus(data)}, [4, 5], size=45)
    loader = Loader(mixed, AUGMENT, max_frames=3000, order="shuffle", bucket=0, text=False)
    seen = Counter()
    for epoch in range(6):
        loader.set_epoch(epoch)
        batches = list(loader)
        got = unpack(batches)
        is_big = ["big-" in key for key in got]
        assert (len(got), sum(is_big)) == (45, 20) and sum(is_big[:18]) == 8
        seen.update(key.partition("-")[2] if key.startswith("rep") else key for key in got)
        assert not np.array_equal(got["small-cards-001"], got["rep2-small-cards-001"])
    assert Counter(seen.values()) == {2: 60, 15: 10}
    speakers = {speaker for batch in batches for speaker in batch.speakers}
    assert speakers == {"big-s0", "big-s1", "big-s2", "small-cards", "small-librivox"}


def test_a_manifest_and_shards_mix_evenly(corpus):
    listed = Corpus(corpus)
    lines = [
        {"audio_filepath": f"{r['key']}.wav", "duration": round(r["duration"], 2)} for r in listed
    ]
    Path("m.json").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    for shard in range(12):
        with tarfile.open(f"{shard:02}.tar", "w") as tar:
            for key in listed.keys[5 * shard :][:5]:
                tar.add(f"{key}.wav")
    manifest, shards = Corpus("m.json"), Corpus("{00..11}.tar")
    assert (manifest.format, shards.format) == ("nemo", "webdataset")

    mixed = Corpus.mix({"m": manifest, "t": shards}, [1, 1], size=40)
    got = unpack(Loader(mixed, "fbank dither=0", order="shuffle", bucket=0))
    assert re.fullmatch("(mt|tm){20}", "".join(key[0] for key in got))
    for key, rows in got.items():
        name = re.search(r"s\d-\d+", key)[0]
        np.testing.assert_array_equal(rows, Pipeline("fbank dither=0")(f"{name}.wav"))


def test_a_mix_without_weights_has_everything_once(corpus, data):
    parts = [Corpus(corpus), Corpus([{"audio": SPEECH[0].read_bytes(), "text": "a"}])]
    expected = unpack(batch for part in parts for batch in Loader(part, AUGMENT))
    copy = pickle.loads(pickle.dumps(Corpus.mix(parts)))
    assert_same(by_key(unpack(Loader(copy, AUGMENT, order="shuffle"))), by_key(expected))


def test_a_bad_mix(data):
    one = Corpus(data)
    for corpora, options, error, message in [
        ([one, one], {}, Error, "duplicate key.*name the corpora"),
        ([one, data], {}, TypeError, "one or more of Corpus"),
        ([one], {"weights": [1, 2]}, ValueError, "1 numbers above 0"),
        ({"a": one, "b": one}, {"weights": [1, 1e-9]}, ValueError, "corpus 1 gets none"),
        ({"a": one, "b": Corpus(data, max_duration=3)}, {}, ValueError, "differ in max_duration"),
    ]:
        with pytest.raises(error, match=message):
            Corpus.mix(corpora, **options)
    with pytest.raises(TypeError, match="filter the corpora first"):
        Corpus.mix([one], size=3).filter(bool)


def test_records_as_pandas_and_datasets_give_them():
    nan = float("nan")
    records = [
        {"id": "a b", "audio": SPEECH[0], "txt": nan, "spk": nan, "duration": nan},
        {"id": "c", "audio": {"path": SPEECH[0]}, "txt": "c", "spk": "s", "start": 0.5, "end": 1},
    ]
    first, second = Corpus(records)
    assert (first["key"], first["text"], first["speaker"]) == ("a_b", None, None)
    assert (second["text"], second["speaker"], second["duration"]) == ("c", "s", first["duration"])
    with pytest.raises(Error, match=r'duplicate key .* columns=\{"key": None\}'):
        Corpus(records * 2)
    assert Corpus(records * 2, columns={"key": None}).keys == ["0", "1", "2", "3"]


def test_a_column_without_a_name_hides_no_other():
    corpus = Corpus([{"": "0", "audio": SPEECH[0], "text": "good day", "speaker": "s"}])
    assert corpus.fields == ["text", "speaker"]
    assert [batch.texts for batch in Loader(corpus)] == [["good day"]]


def test_a_tar_that_is_replaced_under_a_loader_is_noticed():
    def pack(paths):
        with tarfile.open("new.tar", "w") as tar:
            for number, path in enumerate(paths):
                tar.add(path, f"{number}.wav")
        Path("new.tar").replace("a.tar")

    pack(SPEECH[:2])
    os.utime("a.tar", (0, 0))
    loader = Loader("a.tar")
    pack(SPEECH[1::-1])
    with pytest.raises(Error, match=r"'a\.tar' has changed since it was listed"):
        list(loader)
