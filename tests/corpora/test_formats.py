"""The lists of other toolkits: what they mean, as people save them, and when they are wrong."""

import csv
import gzip
import json
import os
import zlib
from pathlib import Path

import numpy as np
import pytest
from manifests import (
    UTTERANCES,
    assert_reasons,
    clip,
    column,
    cut,
    recording,
    skipped,
    survey,
    wav_bytes,
    write_lines,
    write_tar,
)
from support import assert_same, features, launch, make_data, read_wav, refuse, write_wav

TEXTS = {key: text for key, _, text, _ in UTTERANCES}
SPEAKERS = {key: speaker for key, speaker, _, _ in UTTERANCES}


def each():
    """Key, speaker, text, samples, and the path from the folder `c`."""
    return [(*u, clip(f"c/clips/{u[0]}.wav", u[3])[2:]) for u in UTTERANCES]


def supervision(key, speaker, text, samples):
    times = {"start": 0, "duration": samples / 16000, "channel": 0}
    return {"id": key, "recording_id": key, "speaker": speaker, "text": text} | times


def lhotse_cuts():
    cuts = [
        cut(k, recording(k, f"c/{p}", n), supervisions=[supervision(k, s, t, n)])
        for k, s, t, n, p in each()
    ]
    return write_lines("c/cuts.jsonl", cuts)


def lhotse_recordings():
    write_lines("c/x_supervisions.jsonl", [supervision(*u) for u in UTTERANCES])
    return write_lines(
        "c/x_recordings.jsonl", [recording(k, f"c/{p}", n) for k, *_, n, p in each()]
    )


def lhotse_supervisions():
    return lhotse_recordings().replace("recordings", "supervisions")


def lhotse_shar():
    for number, (k, s, t, n) in enumerate(UTTERANCES):
        audio = recording(k, "", n, sources=[{"type": "shar", "channels": [0], "source": ""}])
        one = cut(k, audio, supervisions=[supervision(k, s, t, n)])
        write_lines(f"s/cuts.{number:06}.jsonl", [one])
        write_tar(f"s/recording.{number:06}.tar", [(f"{k}.wav", wav_bytes(n)), (f"{k}.json", "{}")])
    return "s"


def nemo_line(path, speaker, text, samples):
    seconds = round(samples / 16000, 2)
    return {"audio_filepath": path, "duration": seconds, "text": text, "speaker": int(speaker)}


def nemo():
    return write_lines("c/train.json", [nemo_line(p, s, t, n) for _, s, t, n, p in each()])


def nemo_tarred():
    for shard, part in enumerate([UTTERANCES[:2], UTTERANCES[2:]]):
        write_tar(f"t/audio_{shard}.tar", [(f"{k}.wav", wav_bytes(n)) for k, *_, n in part[::-1]])
        lines = [nemo_line(f"{k}.wav", s, t, n) | {"shard_id": shard} for k, s, t, n in part]
        write_lines(f"t/sharded_manifests/manifest_{shard}.json", lines)
    return "t/sharded_manifests/manifest__OP_0..1_CL_.json"


def wenet():
    lines = [{"key": k, "wav": f"c/{p}", "txt": t, "spk": s} for k, s, t, _, p in each()]
    return write_lines("c/data.list", lines)


def wenet_shards():
    tars = [
        write_tar(f"t/{k}.tar", [(f"{k}.txt", t), (f"{k}.spk", s), (f"{k}.wav", wav_bytes(n))])
        for k, s, t, n in UTTERANCES
    ]
    return write_lines("t/data.list", tars)


def webdataset():
    for number, (k, s, t, n) in enumerate(UTTERANCES):
        about = json.dumps({"speaker_id": int(s)})
        members = [(f"{k}.json", about), (f"{k}.TXT", f"{t}\n"), (f"{k}.wav", wav_bytes(n))]
        write_tar(f"t/train-{number + 8:03}.tar", members)
    return "t/train-{008..010}.tar"


def commonvoice():
    rows = [f"{s}\t{k}.wav\t{t}\t" for k, s, t, _, _ in each()]
    return write_lines("c/train.tsv", ["client_id\tpath\tsentence\tage", *rows])


def audiofolder(**dialect):
    rows = [(p, t, s) for _, s, t, _, p in each()]
    with Path("c/metadata.csv").open("w", encoding="utf-8", newline="") as file:
        header = ("file_name", "transcription", "speaker_id")
        csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return "c/metadata.csv"


def audiofolder_jsonl():
    lines = [{"file_name": p, "text": t, "speaker": s} for _, s, t, _, p in each()]
    return write_lines("c/metadata.jsonl", lines)


def librispeech():
    for key, speaker, text, samples in UTTERANCES:
        folder = Path("l", speaker, key.split("-")[1])
        clip(folder / f"{key}.wav", samples)
        with (folder / f"{key[:-5]}.trans.txt").open("a", encoding="utf-8") as file:
            file.write(f"{key} {text}\n")
    return "l"


LISTS = [lhotse_cuts, lhotse_recordings, nemo, wenet, wenet_shards, commonvoice, audiofolder]
OTHERS = [lhotse_supervisions, lhotse_shar, nemo_tarred, webdataset, audiofolder_jsonl]


@pytest.mark.parametrize("write", [*LISTS, *OTHERS, librispeech])
def test_a_corpus_reads_as_its_data_directory(write):
    make_data("data", [(k, s, f"c/{p}") for k, s, _, _, p in each()])
    expected = features("corpussrc location=data ! fbank ! cmvn")
    location, name = write(), write.__name__.split("_")[0]
    assert_same(features(f"corpussrc location={location} format={name} ! fbank ! cmvn"), expected)

    report = survey(location, f"format={name}", "attributes")
    assert (report["format"], report["warnings"]) == (name, [])
    assert column(report, "speaker") == SPEAKERS
    assert {key: found["text"] for key, found in column(report, "attributes").items()} == TEXTS
    chosen = "folder" if write is librispeech else name
    assert f"as format={chosen}" in launch(f"corpussrc location={location} ! fakesink")


def in_two_members(text):
    return gzip.compress(text.encode()[:25]) + gzip.compress(text.encode()[25:])


FORMS = [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: ("\n" + text.replace("\n", "\n \n\n")).encode(),
    lambda text: text.rstrip("\n").encode(),
    in_two_members,
]


@pytest.mark.parametrize("write", LISTS)
def test_a_list_reads_the_same_however_it_is_saved(write):
    path = Path(write())
    text, expected = path.read_text("utf-8"), survey(path, "exact")
    for form in FORMS:
        path.write_bytes(form(text))
        assert survey(path, "exact") == expected


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_table_from_a_spreadsheet(delimiter, quoting):
    expected = survey(audiofolder(), "exact")
    header, *rows = Path(audiofolder(delimiter=delimiter, quoting=quoting)).read_text().splitlines()
    rows = [row.replace("clips/", "clips\\") + delimiter for row in rows]
    lines = [
        "My recordings",
        header.upper().replace("_", " ") + delimiter,
        rows[0],
        delimiter * 2,
        header,
        *rows[1:],
    ]
    assert survey(write_lines("c/metadata.csv", lines), "exact") == expected


def test_quotes_and_bad_rows_of_a_table():
    for key in "abcdef":
        clip(f"{key}.wav", 800)
    rows = ["file_name,text", 'a.wav,"two\n\nlines"', 'b.wav,a 5" disk', "c.wav,one, two", ",none"]
    write_lines("m.csv", [*rows, "d.wav,caf?", "e.wav", 'f.wav,"open', "g.wav,lost"])
    Path("m.csv").write_bytes(Path("m.csv").read_bytes().replace(b"?", b"\xe9"))
    report = survey("m.csv", "on-error=skip")
    texts = {key: text for key, text in column(report, "text").items() if text}
    assert texts == {"a": "two\n\nlines", "b": 'a 5" disk'}
    assert_reasons(
        {key: reason for key, reason in column(report, "skipped").items() if reason},
        {
            "m.csv:6": "the row has 3 cells, but the header has 2",
            "m.csv:7": "'file_name' is missing",
            "d": "'text' is not UTF-8",
            "m.csv:10": "not closed, in lines 10 to 11",
        },
    )


def test_common_voice_states_its_durations():
    location = commonvoice()
    write_lines("c/clip_durations.tsv", ["clip\tduration[ms]", "x.mp3\t1", "1-7-0001.wav\t750"])
    report = survey(location)
    assert (report["stated"], report["probed"]) == (1, 2)
    assert list(column(report, "seconds").values()) == [0.5, 0.75, 1]


def test_librispeech_accounts_for_transcripts_and_files_that_lack_each_other():
    location = librispeech()
    Path("l/1/7/1-7-0001.wav").rename("l/1/7/1-7-0002.wav")
    report = survey(location, "format=librispeech", "on-error=skip")
    assert column(report, "skipped")["1-7-0001"] == "it has a transcript, but no audio file"
    assert report["warnings"] == ["in 'l', no transcript goes with 1 of the files"]


def samples_of(location):
    """What corpussrc sends for one utterance, as floats."""
    convert = "audioconvert ! audio/x-raw,format=F32LE"
    launch(f"corpussrc location={location} allow-commands=true ! {convert} ! filesink location=raw")
    return np.fromfile("raw", "<f4") * 32768


def test_spans_and_channels():
    left, right = read_wav(clip("l.wav", 16000)), read_wav(clip("r.wav", 16000, 9000))
    write_wav("both.wav", np.stack([left, right], 1))
    mono, other = recording("r", "l.wav", 16000), recording("r", "r.wav", 16000)["sources"][0]
    stereo = mono | {"sources": [{"type": "file", "channels": [3, 4], "source": "both.wav"}]}
    apart = mono | {"sources": [*mono["sources"], other | {"channels": [1]}]}
    piped = mono | {"sources": [{"type": "command", "channels": [0], "source": "cat r.wav"}]}
    for record, expected in [
        (cut("u", mono, start=0.10003125, duration=0.20003125), left[1601:4802]),
        (cut("u", stereo, channel=4), right),
        (cut("u", stereo, channel=[3, 4], type="MultiCut"), np.stack([left, right], 1).ravel()),
        (cut("u", apart, channel=1, duration=0.5), right[:8000]),
        (cut("u", piped), right),
        ({"audio_filepath": "l.wav", "offset": 0.25, "duration": 0.5}, left[4000:12000]),
        ({"audio_filepath": "l.wav", "duration": 0.99}, left),
        ({"key": "u", "wav": "l.wav", "start": 0.10005, "end": 0.20005}, left[1600:3200]),
    ]:
        np.testing.assert_array_equal(samples_of(write_lines("list", [record])), expected)
    write_lines("list", [cut("u", piped)])
    refuse("corpussrc location=list ! fakesink", "list:1: utterance u: .*allow-commands=true")


def test_transforms_give_the_tone_that_they_describe():
    write_wav("tone.wav", np.round(8000 * np.sin(2 * np.pi * 400 * np.arange(32000) / 16000)))
    rates = {"source_sampling_rate": 16000, "target_sampling_rate": 8000}
    transforms = [
        {"name": "Speed", "kwargs": {"factor": 1.25}},
        {"name": "Volume", "kwargs": {"factor": 0.5}},
        {"name": "Resample", "kwargs": rates},
    ]
    audio = recording("r", "tone.wav", 25600, sampling_rate=8000, transforms=transforms)
    write_lines("cuts.jsonl", [cut("u", audio, start=0.2005, duration=1.000125)])
    expected = 4000 * np.sin(2 * np.pi * 500 * (0.2005 + np.arange(8001) / 8000))
    got = samples_of("cuts.jsonl")
    assert len(got) == len(expected)
    np.testing.assert_allclose(got[20:-20], expected[20:-20], atol=10)
    for mode in ([], ["exact"]):
        assert column(survey("cuts.jsonl", *mode, line=""), "length") == {"u": 8001}


def test_the_fields_of_a_cut():
    audio = recording("r", clip("r.wav", 16000), 16000)
    first = {"start": 0, "text": "one", "speaker": "Ann Lee", "custom": {"age": 7}, "gender": None}
    second = {"start": 0.5, "text": "two", "speaker": "Bob"}
    custom = {"skipped": False, "id": 12345678901234567890, "tags": {"a": [1, "}"]}}
    cuts = [
        cut("a b", audio, supervisions=[first], custom=custom),
        cut("c", audio, supervisions=[second, first]),
        cut("d", audio),
    ]
    report = survey(write_lines("cuts.jsonl", cuts), "attributes")
    assert column(report, "attributes") == {
        "a_b": {
            "list-skipped": "false",
            "id": "12345678901234567890",
            "tags": '{"a": [1, "}"]}',
            "age": "7",
            "text": "one",
            "speaker": "Ann_Lee",
        },
        "c": {"text": "one two", "supervisions": json.dumps([second, first])},
        "d": {},
    }


def test_what_lhotse_cannot_be_followed_in_is_refused_by_name():
    audio = recording("r", clip("r.wav", 16000), 16000)
    url = {"type": "url", "channels": [0], "source": "s3://bucket/r.wav"}
    apart = audio | {"sources": [*audio["sources"], audio["sources"][0] | {"channels": [1]}]}
    bad = {
        "Tempo is not applied": cut("a", audio | {"transforms": [{"name": "Tempo", "kwargs": {}}]}),
        "a MixedCut is not read": {"id": "b", "tracks": [], "type": "MixedCut"},
        "a PaddingCut is not read": {"id": "c", "duration": 1, "type": "PaddingCut"},
        "the type 'url'": cut("d", audio | {"sources": [url]}),
        "no 'recording'": cut("e", audio, recording=None),
        "no channel 2": cut("f", audio, channel=2),
        "to_mono()": cut("g", apart, channel=[0, 1], type="MultiCut"),
        "'start' must be a number from 0": cut("h", audio, start=-1),
        "lies outside its recording": cut("i", audio, start=5),
    }
    write_lines("cuts.jsonl", [cut("good", audio), *bad.values()])
    refuse("corpussrc location=cuts.jsonl ! fakesink", "cuts.jsonl:2: utterance a: .*Tempo")
    written, reasons = skipped("corpussrc location=cuts.jsonl on-error=skip ! fbank")
    assert list(written) == ["good"]
    assert_reasons(reasons, {record["id"]: cause for cause, record in bad.items()})


def test_a_bad_line_names_its_place_and_cause_and_follows_on_error():
    good = {"key": "good", "wav": clip("a.wav", 800)}
    bad = {
        "list:1": ('{"key": "x", "wav": ', "bad JSON near"),
        "list:2": ('{"key": "x", "snr": NaN}', "NaN"),
        "list:3": ("[1]", "expected one JSON object"),
        "list:4": ('{"a": ' + "[" * 100000, "nested more than 64 deep"),
        "list:5": ('{"a": [' + "1," * 10**6 + "1]}", "more than 1000000 values"),
        "list:6": (good | {"key": "a\0b"}, "\\u0000"),
        "list:7": (good | {"key": "k" * 1025}, "a key is longer than 1024 bytes"),
        "list:8": ({"wav": "a.wav"}, "'key' is missing"),
        "url": ({"key": "url", "wav": "s3://bucket/a.wav"}, "is a URL"),
        "half": (good | {"key": "half", "start": 0}, "'end' is missing"),
        "back": (good | {"key": "back", "start": 1, "end": 0}, "before the start"),
        "vad": (good | {"key": "vad", "vad": [[0, 1]]}, "'vad' asks for spans"),
        "dash": ({"key": "dash", "wav": "-"}, "cannot open './-'"),
    }
    write_lines("list", [*(line for line, _ in bad.values()), good])
    refuse("corpussrc location=list format=wenet ! fakesink", "list:1: .*bad JSON")
    written, reasons = skipped("corpussrc location=list format=wenet on-error=skip ! fbank")
    assert list(written) == ["good"]
    assert_reasons(reasons, {key: cause for key, (_, cause) in bad.items()})


def test_nemo_keys_paths_and_segments():
    for path in ("m/a/x.wav", "m/b/x.wav", "here/y.wav"):
        clip(path, 16000)
    Path("m/y.txt").write_text("from a\nfile\n")
    lines = [
        {"audio_filepath": "a/x.wav", "duration": 0.25},
        {"audio_filepath": "a/x.wav", "offset": 0.25, "duration": 0.5},
        {"audio_filepath": "here/y.wav", "duration": 0.9, "text_filepath": "y.txt"},
        {"audio_filepath": "here/y.wav", "duration": "0.9", "normalized_text": "again"},
        {"audio_filepath": "gone.wav", "_skipme": "noisy"},
    ]
    report = survey(write_lines("m/train.json", lines), "exact")
    assert column(report, "seconds") == {"x": 0.25, "x-0000250": 0.5, "y": 1, "y-2": 1}
    assert list(column(report, "text").values()) == [None, None, "from a file", "again"]
    assert report["warnings"] == ["in 'm/train.json', _skipme leaves out 1 of the lines"]
    write_lines("m/train.json", [*lines[:2], {"audio_filepath": "b/x.wav", "duration": 1}])
    assert list(survey("m/train.json")["entries"]) == ["a-x", "a-x-0000250", "b-x"]


def test_a_list_may_come_through_a_pipe():
    text = Path(wenet()).read_text()
    printed = launch("corpussrc location=- format=wenet ! fakesink", input=text)
    assert "read 3 of 3" in printed


def test_lines_across_blocks_keep_their_numbers():
    clip("a.wav", 800)
    lines = [json.dumps({"key": f"k{i}", "wav": "a.wav", "duration": 1}) for i in range(20000)]
    text = "\r\n".join([*lines, lines[0]]).encode()
    for name, data in {"list": text, "list.gz": gzip.compress(text)}.items():
        Path(name).write_bytes(data)
        refuse(f"corpussrc location={name} ! fakesink", ":20001: duplicate key k0, first on line 1")


def repeated(piece, count):
    packer = zlib.compressobj(wbits=31)
    return b"".join([*(packer.compress(piece) for _ in range(count)), packer.flush()])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", lambda: b'[\n{"audio_filepath": "a.wav"}\n]', "is one JSON value"),
        ("a.json", lambda: b'{"path": "a.wav"}', "JSON lines of no known kind"),
        ("a.json", lambda: b"{'wav': 'a.wav'}", "the first line: bad JSON"),
        ("a.json", lambda: b'{"wav": "a"}\n' + b"{}\n" * 10001, "more than 10000 records"),
        ("a.csv", lambda: b"wav,text\n", "no header with file_name.*a.csv:1"),
        ("a.csv", lambda: b"file_name,Text,text\n", "two columns are called 'text'"),
        ("a.parquet", lambda: b"PAR1\0\0\0\0", "speechfeat.Corpus"),
        ("a.jsonl", lambda: b'{"id": "u", "recording_id": "r"}', "holds supervisions"),
        ("a.gz", lambda: gzip.compress(b'{"wav": "a"}\n')[:-4], "gzip that is cut short"),
        ("a.gz", lambda: gzip.compress(b'{"wav": "a"}\n')[:-8] + bytes(8), "damaged gzip"),
        ("a.gz", lambda: repeated(b"a" * 2**20, 1) * 9999, "line is longer than 64 MiB"),
        ("a.gz", lambda: repeated(b" " * 2**20 + b"\n", 1) * 9999, "more than 500 times its size"),
    ],
)
def test_a_file_that_is_no_list_is_refused_with_the_cause(name, content, message):
    Path(name).write_bytes(content())
    refuse(f"corpussrc location={name} on-error=skip ! fakesink", message)


def test_a_location_that_does_not_suit_its_format():
    each()
    os.mkfifo("pipe.tar")
    for options, message in {
        "c format=nemo": "holds no tarred_audio_manifest.json",
        "c format=commonvoice": "such as train.tsv",
        "c format=kaldi": "cannot open 'c/wav.scp'",
        "c format=librispeech": "not laid out as LibriSpeech",
        f"{nemo()} format=audiofolder on-error=fail": "'file_name' is missing",
        "s3://bucket/a-{0..9}.tar": "is a URL",
        "a-{0..99999999}.tar": "stand for 1000000 files",
        "a-{0..1}.json": "cannot open 'a-0.json'",
        "pipe.tar": "not a regular file",
    }.items():
        refuse(f"corpussrc location={options} ! fakesink", message)


def test_a_cut_has_only_the_text_that_is_said_within_it():
    audio = recording("r", clip("r.wav", 32000), 32000)
    one = {"start": 0, "duration": 1, "text": "one", "speaker": "a"}
    two = {"start": 0.8, "duration": 1, "text": "two", "speaker": "b"}
    cuts = [
        cut("first", audio, duration=1, supervisions=[one, two]),
        cut("part", audio, start=1.2, duration=0.8, supervisions=[two | {"start": -0.4}]),
    ]
    report = survey(write_lines("cuts.jsonl", cuts))
    assert column(report, "text") == {"first": "one", "part": None}
    assert column(report, "speaker")["first"] == "a"
    assert "2 of the supervisions reach beyond their cut" in report["warnings"][0]


def test_supervisions_are_found_compressed_or_not():
    write_lines("recordings.jsonl", [recording("r", clip("r.wav", 8000), 8000)])
    said = {"id": "u", "recording_id": "r", "start": 0, "duration": 0.5, "text": "one"}
    Path("supervisions.jsonl.gz").write_bytes(gzip.compress(json.dumps(said).encode()))
    assert column(survey("recordings.jsonl"), "text") == {"u": "one"}


def test_a_cell_is_never_changed_or_moved_in_silence():
    for key in "abc":
        clip(f"clips/{key}.wav", 800)
    rows = ['a.wav\t"""No,"" she said."\t', 'b.wav\t"No," he said, "no"\t', "c.wav\tgood\tday\t"]
    report = survey(write_lines("train.tsv", ["path\tsentence\tage", *rows]), "on-error=skip")
    assert list(column(report, "text").values())[:2] == ['"No," she said.', '"No," he said, "no"']
    assert "4 cells" in column(report, "skipped")["train.tsv:4"]

    rows = ['clips/a.wav,"No" he said "no",0', "clips/a.wav,again,1"]
    report = survey(write_lines("metadata.csv", ["file_name,text,start", *rows]))
    assert column(report, "text")["a"] == '"No" he said "no"'
    assert "each row is the whole file" in report["warnings"][0]


def test_a_name_in_scp_settles_the_format():
    write_lines("wav.scp", [f"{{a}} {clip('a.tar', 800)}"])
    assert list(survey("wav.scp")["entries"]) == ["{a}"]
