"""Parquet files that datasets has written, and some that other writers would."""

import io
import os
import pickle
from pathlib import Path

import pytest
from loading import AUGMENT, by_key, require_models, run_script, unpack
from speechfeat import Corpus, DataWarning, Error, Loader, Pipeline
from support import SPEECH, assert_same

require_models()

import datasets  # noqa: E402
import pyarrow as pa  # noqa: E402
import pyarrow.parquet as pq  # noqa: E402
import soundfile  # noqa: E402


def as_flac(path):
    soundfile.write(file := io.BytesIO(), *soundfile.read(path, dtype="int16"), format="FLAC")
    return file.getvalue()


def write_dataset(path, numbers, **options):
    """datasets wants a decoder to encode audio, so the column is cast from its stored form."""
    table = {
        "audio": [{"bytes": as_flac(SPEECH[n]), "path": f"{n}.flac"} for n in numbers],
        "sentence": [f"said {n}" for n in numbers],
        "speaker_id": [n // 5 for n in numbers],
        "start": [100.0] * len(numbers),
    }
    dataset = datasets.Dataset.from_dict(table).cast_column("audio", datasets.Audio(decode=False))
    dataset.to_parquet(path, **options)
    return dataset


def expected(numbers):
    return {str(key): Pipeline(AUGMENT)(SPEECH[n], key=str(key)) for key, n in enumerate(numbers)}


def temporary_files():
    links = [path for path in Path("/proc/self/fd").iterdir() if path.exists()]
    return sum(os.fspath(link.readlink()).endswith("(deleted)") for link in links)


@pytest.mark.parametrize("location", ["data", "data/train-*.parquet"])
def test_what_datasets_writes_is_read_in_place(location):
    write_dataset("data/train-00000-of-00002.parquet", range(6), batch_size=4)
    write_dataset("data/train-00001-of-00002.parquet", range(6, 10))
    before = temporary_files()
    corpus = Corpus(location)
    assert (corpus.format, temporary_files()) == ("parquet", before)
    [batch] = Loader(corpus, AUGMENT, fields=["sentence"])
    assert_same(unpack([batch]), expected(range(10)))
    assert batch.texts == batch.fields["sentence"] == [f"said {n}" for n in range(10)]
    assert batch.speakers == ["0"] * 5 + ["1"] * 5

    shuffled = Loader(location, AUGMENT, max_frames=1500, order="shuffle")
    assert_same(by_key(unpack(pickle.loads(pickle.dumps(shuffled)))), expected(range(10)))


def test_a_dataset_as_records():
    dataset = write_dataset("a.parquet", range(3))
    assert_same(unpack(Loader(Corpus(dataset), AUGMENT)), expected(range(3)))


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd"])
def test_other_writers(compression):
    numbers = [0, 1, 0, 2, 1]
    table = pa.table({"wav": [SPEECH[n].read_bytes() for n in numbers], "words": list("abcde")})
    pq.write_table(table, "a.parquet", compression=compression, row_group_size=3)
    corpus = Corpus("a.parquet", columns={"audio": "wav", "text": "words"})
    loader = Loader(corpus.filter(lambda record: record["text"] != "e"), AUGMENT)
    del corpus
    assert_same(unpack(loader), expected(numbers[:4]))


def test_paths_and_bad_rows():
    Path("set/clips").mkdir(parents=True)
    Path("set/clips/a.flac").write_bytes(as_flac(SPEECH[0]))
    audio = [{"bytes": None, "path": "clips/a.flac"}, None, {"bytes": b"noise", "path": None}]
    pq.write_table(pa.table({"audio": audio}), "set/a.parquet")
    with pytest.raises(Error, match=r"a\.parquet:2: utterance 1: it has no audio"):
        Loader("set/a.parquet")
    loader = Loader("set/a.parquet", AUGMENT, on_error="skip")
    with pytest.warns(DataWarning, match="2 left out"):
        assert_same(unpack(loader), expected([0]))

    pq.write_table(pa.table({"file_name": ["clips/a.flac"]}), "set/metadata.parquet")
    assert_same(unpack(Loader("set/metadata.parquet", AUGMENT)), expected([0]))


def test_a_bad_file():
    pq.write_table(pa.table({"wav": [b"a"], "text": ["a"]}), "a.parquet")
    with pytest.raises(Error, match=r"a\.parquet has no column 'audio', only wav, text"):
        Corpus("a.parquet")
    with pytest.raises(Error, match="no column 'words'"):
        Corpus("a.parquet", columns={"audio": "wav", "text": "words"})
    Path("b.parquet").write_bytes(Path("a.parquet").read_bytes()[:-20])
    with pytest.raises(Error, match=r"cannot read '.*b\.parquet' as Parquet"):
        Corpus("b.parquet")
    code = """
        import sys, speechfeat
        sys.modules["pyarrow"] = None
        try:
            speechfeat.Corpus("a.parquet")
        except speechfeat.Error as error:
            print(error)
    """
    assert "pip install 'speechfeat[parquet]'" in run_script(code)


def test_a_fault_names_its_file_and_row():
    write_dataset("a.parquet", range(3))
    audio = [{"bytes": as_flac(SPEECH[0])}, {"bytes": b"no audio"}]
    pq.write_table(pa.table({"audio": audio}), "b.parquet")
    with pytest.raises(Error, match=r"b\.parquet:2: utterance 4"):
        Loader("[ab]*", text=False)
