"""arkwriter data-dir=DIR writes a complete Kaldi data directory."""

import os
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from datadirs import files_of, make_directory, validate, write_tables
from manifests import clip, cut, recording, wav_bytes, write_lines, write_tar
from support import (
    SPEECH,
    assert_same,
    attempt,
    faults_in,
    features,
    launch,
    make_data,
    needs,
    needs_kaldi,
    only,
    read_ark,
    read_wav,
    refuse,
    shell,
    table,
    write_ark,
    write_wav,
)

SOURCE = "corpussrc location=data allow-commands=true"
LINE = f"{SOURCE} ! mfcc ! arkwriter"
KEPT = ["a-1", "a-2", "b-1", "b-2"]


def stored(folder):
    return features(f"arkreader location={folder}/feats.scp")


def test_a_new_directory_is_sorted_and_leaves_out_what_was_skipped():
    given = make_directory()
    before = files_of("data")
    launch(f"{SOURCE} order=longest ! mfcc ! arkwriter data-dir=new")
    found = validate("new")
    matrices = features(f"{SOURCE} ! mfcc")
    assert files_of("data") == before and list(matrices) == KEPT
    assert_same(stored("new"), matrices)
    for name in ("segments", "text", "utt2spk", "utt2lang"):
        assert found[name] == {key: given[name][key] for key in KEPT}
    assert found["wav.scp"] == {"r1": "r1.wav", "r2": "cat r2.wav |"}
    assert found["spk2gender"] == {"a": "f", "b": "m"}
    assert list(found["utt2dur"].values()) == ["0.5", "0.75", "1", "0.4"]
    assert found["utt2num_frames"] == {key: str(len(m)) for key, m in matrices.items()}
    assert Path("new/frame_shift").read_text() == "0.01\n"
    assert found["feats.scp"]["a-1"].startswith(f"{Path.cwd()}/new/data/feats.ark:")
    assert found["cmvn.scp"]["a"] == f"{Path.cwd()}/new/data/cmvn.ark:2"
    frames = np.concatenate([matrices["b-1"], matrices["b-2"]]).astype(float)
    expected = [[*frames.sum(0), len(frames)], [*(frames**2).sum(0), 0]]
    np.testing.assert_allclose(read_ark("new/data/cmvn.ark")["b"], expected, rtol=1e-7)
    assert not Path("new/.backup").exists() and "utt2uniq" not in found


@needs_kaldi
@pytest.mark.parametrize("form", ["", "compress=true", "text=true"])
def test_the_statistics_have_the_bytes_of_compute_cmvn_stats(form):
    make_data("data")
    launch(f"{SOURCE} order=shuffle ! fbank ! arkwriter data-dir=new location=raw/f.ark {form}")
    expected = shell(
        "cd raw && compute-cmvn-stats --spk2utt=ark:../new/spk2utt scp:../new/feats.scp ark:-"
    )
    assert shell("copy-matrix scp:new/cmvn.scp ark,t:-").count(b"[") == len(table("new/spk2utt"))
    assert Path("new/data/cmvn.ark").read_bytes() == expected


def test_the_statistics_of_a_long_matrix():
    write_ark("in.ark", {"long": np.ones((120_000, 80))})
    launch("arkreader location=in.ark frame-shift=30 ! arkwriter data-dir=new")
    validate("new", "--no-wav", "--no-text")
    assert read_ark("new/data/cmvn.ark")["long"].tolist() == [[120e3] * 81, [120e3] * 80 + [0]]
    assert Path("new/frame_shift").read_text() == "0.03\n"


def test_the_inputs_own_directory_loses_nothing():
    make_directory()
    Path("data/stm").write_text("mine\n")
    Path("data/text").replace("shared-text")
    Path("data/text").symlink_to("../shared-text")
    before = files_of("data")
    assert "the old files are in 'data/.backup/speechfeat-1'" in launch(f"{LINE} data-dir=data")
    assert list(validate("data")["text"]) == KEPT
    assert Path("data/stm").read_text() == "mine\n"
    assert Path("shared-text").read_bytes() == before["text"]
    del before["stm"]
    first = Path("data/.backup/speechfeat-1")
    assert {path.name: path.read_bytes() for path in first.iterdir()} == before

    after, times = files_of("data"), {p.name: p.stat().st_mtime_ns for p in Path("data").iterdir()}
    assert "old files" not in launch(f"{LINE} data-dir=data")
    assert files_of("data") == after and len(list(first.parent.iterdir())) == 1
    assert Path("data/wav.scp").stat().st_mtime_ns == times["wav.scp"]
    assert Path("data/feats.scp").stat().st_mtime_ns > times["feats.scp"]

    launch(f"{SOURCE} min-duration=0.6 ! mfcc ! arkwriter data-dir=data")
    assert list(validate("data")["text"]) == ["a-2", "b-1"]
    assert {path.name: path.read_bytes() for path in first.iterdir()} == before


def test_voice_activity_stays_while_the_frames_do():
    given = make_directory()
    write_tables("data", {"vad.scp": dict.fromkeys(given["text"], "vad.ark:4")})
    for _ in range(2):
        launch(f"{LINE} data-dir=data")
        assert list(validate("data")["vad.scp"]) == KEPT
    assert "vad.scp (removed)" in launch(
        f"{SOURCE} ! mfcc frame-shift=20 ! arkwriter data-dir=data"
    )
    assert "vad.scp" not in validate("data")


def test_files_of_an_earlier_run_do_not_remain():
    make_directory()
    launch(f"{SOURCE} ! speed-augment expand=true ! mfcc ! arkwriter data-dir=new")
    make_data("other")
    for folder in ("new", "fresh"):
        launch(f"corpussrc location=other ! mfcc ! arkwriter data-dir={folder}")
    assert validate("new", "--no-text").keys() == validate("fresh", "--no-text").keys()
    assert Path("new/.backup/speechfeat-1/segments").exists()


@needs("sox")
@pytest.mark.parametrize("has_segments", [False, True])
def test_copies_get_their_own_audio_and_utt2uniq(has_segments):
    if has_segments:
        make_directory()
    else:
        make_data("data", [("s-1", "s", clip("it's $a.wav", 9000)), ("t-1", "t", SPEECH[0])])
    options = [] if has_segments else ["--no-text"]
    launch(f"{SOURCE} ! speed-augment expand=true ! mfcc ! arkwriter data-dir=sp")
    found = validate("sp", *options)
    originals = KEPT if has_segments else ["s-1", "t-1"]
    assert found["utt2uniq"] == {p + k: k for k in originals for p in ("", "sp0.9-", "sp1.1-")}
    if has_segments:
        assert found["text"]["sp0.9-b-1"] == found["text"]["b-1"]
        assert found["spk2gender"]["sp1.1-b"] == "m"
        assert float(found["reco2dur"]["sp0.9-r1"]) == pytest.approx(1.5 / 0.9)

    # The directory's own audio gives its lengths again, and it keeps its utt2uniq.
    launch("corpussrc location=sp allow-commands=true ! mfcc ! arkwriter data-dir=again")
    again = validate("again", *options)
    assert again["utt2uniq"] == found["utt2uniq"]
    for key, seconds in found["utt2dur"].items():
        assert float(again["utt2dur"][key]) == pytest.approx(float(seconds), abs=3e-4)


@needs("sox")
@pytest.mark.parametrize("name", ["|touch ran;.wav", "a[1].wav", "{a1,b}.wav", "-a.wav", "ftp:a"])
def test_sox_takes_the_name_of_a_copys_audio_literally(name):
    clip("a1.wav", 4000)
    Path(clip("own.wav", 8800)).rename(name)
    write_tables("data", {"wav.scp": {"u": name}})
    launch(f"{SOURCE} ! speed-augment expand=true factors=1.1 ! mfcc ! arkwriter data-dir=sp")
    launch("corpussrc location=sp allow-commands=true ! mfcc ! arkwriter data-dir=again")
    assert table("again/utt2dur") == {"sp1.1-u": "0.5"} and not Path("ran").exists()


def librispeech():
    for key in ("19-1-0000", "2-5-0000"):
        folder = Path("in", *key.split("-")[:2])
        shell(f"flac -s --delete-input-file {clip(folder / f'{key}.wav', 8000)}")
        (folder / f"{key[:-5]}.trans.txt").write_text(f"{key} GOOD DAY\n")
    return "in format=librispeech"


def nemo():
    line = {"audio_filepath": clip("a b.wav", 16000), "text": "good\r\n\u00a0day\x07"}
    return write_lines("in.json", [line | {"offset": t, "duration": 0.5} for t in (0, 0.25)])


def lhotse():
    samples = read_wav(SPEECH[-1])[:32000].reshape(2, -1).T
    audio = recording("r", str(write_wav("r.wav", samples)), 16000)
    audio["sources"][0]["channels"] = [0, 1]
    said = [{"id": "s", "recording_id": "r", "start": 0, "duration": 0.5, "text": "good day"}]
    cuts = [cut(f"u{c}", audio, channel=c, duration=0.5, supervisions=said) for c in (0, 1)]
    return write_lines("in.jsonl", cuts)


def tar():
    members = {"u.wav": wav_bytes(8000), "u.txt": "a", "v.wav": wav_bytes(7000, 99), "v.txt": "b"}
    return write_tar("in.tar", members.items())


@needs("sox", "flac", "ffmpeg")
@pytest.mark.parametrize("make", [librispeech, nemo, lhotse, tar])
def test_other_corpora_get_a_wav_scp_that_gives_their_audio(make):
    launch(f"corpussrc location={make()} ! mfcc ! arkwriter data-dir=new")
    found = validate("new")
    assert len(found["text"]) == 2
    assert all(text.isprintable() and text == text.strip() for text in found["text"].values())
    assert_same(features("corpussrc location=new allow-commands=true ! mfcc"), stored("new"))


def test_keys_that_do_not_sort_as_their_speakers_get_them_in_front():
    make_data("data", [("1", "z", SPEECH[0]), ("2", "y", SPEECH[1])])
    line = f"{SOURCE} ! speed-augment expand=true factors=1,1.1 ! mfcc ! arkwriter data-dir=new"
    assert "SPEAKER-KEY" in launch(line)
    uniq = {"sp1.1-y-2": "y-2", "sp1.1-z-1": "z-1", "y-2": "y-2", "z-1": "z-1"}
    assert validate("new", "--no-text")["utt2uniq"] == uniq
    assert "begin each key with its speaker" in launch(f"{LINE} data-dir=data")
    assert table("data/utt2spk") == {"1": "z", "2": "y"}


def test_open_ends_channels_and_gaps_in_the_input():
    write_wav("r.wav", read_wav(SPEECH[-1])[:32000].reshape(2, -1).T)
    segments = {"u": "r 0.25 -1 0", "v": "r 0 0.5 1"}
    tables = {"wav.scp": {"r": "r.wav"}, "segments": segments, "utt2lang": {"u": "de"}}
    write_tables("data", tables)
    Path("data/text").write_bytes(b"u gr\xf6\xdfer\n")
    said = launch(f"{LINE} data-dir=new")
    assert "no transcript for 1 of the utterances, such as v" in said
    assert "'data/utt2lang' lacks v" in said
    assert validate("new", "--non-print")["segments"] == {
        "u": "r-channel0 0.25 1",
        "v": "r-channel1 0 0.5",
    }
    assert Path("new/text").read_bytes() == b"u gr\xf6\xdfer\nv\n"


def test_stored_features_keep_their_directorys_files():
    make_directory()
    launch(f"{LINE} data-dir=data")
    reader = "arkreader location=data/feats.scp"
    launch(f"{reader} utt2spk=data/utt2spk ! deltas ! arkwriter data-dir=new")
    old, new = validate("data"), validate("new")
    assert all(old[name] == new[name] for name in ("wav.scp", "segments", "text", "spk2utt"))
    refuse(f"{reader} utt2spk=data/utt2spk ! arkwriter data-dir=data", "overwrite an input")


def pipe_of(name, text):
    os.mkfifo(name)
    threading.Thread(target=Path(name).write_text, args=[text], daemon=True).start()
    return name


def test_only_the_lists_of_audio_cannot_be_pipes():
    write_tables(".", {"in.scp": {"u": clip("u.wav", 8000)}})
    rest = "! mfcc ! arkwriter data-dir=new"
    launch(f"corpussrc location=in.scp text={pipe_of('said', 'u good day')} {rest}")
    assert validate("new")["text"] == {"u": "good day"}
    refuse(f"corpussrc location={pipe_of('list', 'u u.wav')} {rest}", "a file, not a pipe")


def test_a_stream():
    launch(f"filesrc location={clip('u.wav', 8000)} ! wavparse ! mfcc ! arkwriter data-dir=new")
    assert validate("new", "--no-wav", "--no-text")["utt2dur"] == {"u": "0.5"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{SOURCE} shard=1/2 ! mfcc ! arkwriter", "would lose the other utterances"),
        (f"{SOURCE} {only('a-1')} ! mfcc ! arkwriter", "would lose the other utterances"),
        (f"{LINE.replace('data', 'data/wav.scp')}", "which the source does not read"),
        (f"{LINE} scp=./data/feats.scp", "writes './data/feats.scp' itself"),
        (f"{LINE} location=/dev/null", "a location that is a regular file"),
        (f"{LINE} vectors=true", "need matrices"),
        (f"{SOURCE} min-duration=9 ! mfcc ! arkwriter", "every utterance was skipped"),
    ],
)
def test_what_is_refused_changes_nothing(line, message):
    make_directory()
    before = files_of("data")
    refuse(f"{line} data-dir=data", message)
    assert files_of("data") == before


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("stats=data/data/cmvn.ark", "overwrite an input"),
        ("stats=scp:data/cmvn.scp", "overwrite an input"),
        ("write-stats=ark,scp:c.ark,data/cmvn.scp", "writes 'data/cmvn.scp' itself"),
    ],
)
def test_the_line_cannot_share_the_directorys_statistics(setting, message):
    make_directory()
    launch(f"{LINE} data-dir=data")
    before = files_of("data")
    refuse(f"{SOURCE} ! mfcc ! cmvn {setting} ! arkwriter data-dir=data", message)
    assert files_of("data") == before


def test_segments_that_the_source_does_not_read_stay():
    make_directory()
    Path("data/utt2spk").unlink()
    before = files_of("data")
    refuse(f"{LINE.replace('data', 'data/wav.scp')} data-dir=data", "'data/segments', which the")
    assert files_of("data") == before


def test_after_any_fault_a_resumed_run_gives_the_same_directory():
    given = make_directory("saved")
    del given["utt2lang"]["a-1"]
    write_tables("saved", given | {"wav.scp": given["wav.scp"] | {"r2": "r2.wav"}})
    line = (
        "corpussrc location=data threads=1 ! mfcc threads=1 ! arkwriter data-dir=data resume=true"
    )

    def run(**fault):
        shutil.rmtree("data", ignore_errors=True)
        shutil.copytree("saved", "data")
        return attempt(line, faults_in("data", **fault)).returncode

    assert run(FAULT_LOG="calls") == 0
    old, new = files_of("saved"), files_of("data")
    assert "utt2lang" not in new
    for at, call in list(enumerate(Path("calls").read_text().splitlines(), 1))[::3]:
        assert run(FAULT_AT=at, FAULT="kill" if at % 2 else "fail"), call
        found = files_of("data")
        assert found.items() <= old.items() or found.items() <= new.items(), call
        launch(line)
        assert files_of("data") == new, call
        kept = {(path.name, path.read_bytes()) for path in Path("data/.backup").glob("*/*")}
        assert old.items() <= kept, call
