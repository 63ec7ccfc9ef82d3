"""Tars: their index, their damage, and the order in which they are read."""

import os
import tarfile
from pathlib import Path

import pytest
from manifests import (
    assert_reasons,
    clip,
    column,
    skipped,
    survey,
    wav_bytes,
    write_lines,
    write_tar,
)
from support import assert_same, features, launch, refuse, shell


def keys_of(options):
    launch(f"corpussrc {options} write-order=order ! fakesink")
    return [line.split()[0] for line in Path("order").read_text().splitlines()]


@pytest.mark.parametrize("layout", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_names_are_data(layout, locale):
    keys = ["../up", "/root", "d/" + "long" * 60, "e\u0301-录音"]
    members = [(f"{key}.wav", wav_bytes(800 + 160 * i)) for i, key in enumerate(keys)]
    write_tar("a.tar", members, layout=layout)
    got = features("corpussrc location=a.tar ! fbank", {"LC_ALL": locale})
    assert {key: len(matrix) for key, matrix in got.items()} == {
        k: 3 + i for i, k in enumerate(keys)
    }


def test_a_folder_that_tar_has_packed():
    clip("d/a.wav", 800), clip("d/c.wav", 1600)
    os.link("d/a.wav", "d/b.wav")
    Path("d/e.wav").symlink_to("a.wav")
    for name, content in {"a.txt": b"one", "._a.wav": b"\0", "a.npy": b"\0", "README": b""}.items():
        Path("d", name).write_bytes(content)
    shell("tar -cf a.tar -C d ./a.wav ./b.wav ./c.wav ./e.wav ./._a.wav ./a.npy ./README ./a.txt")
    report = survey("a.tar", "on-error=skip")
    assert column(report, "seconds") == {"a": 0.05, "b": 0.05, "c": 0.1, "e": 0}
    assert column(report, "text")["a"] == "one"
    assert "is a link" in column(report, "skipped")["e"]
    assert report["warnings"][0].endswith("short text: 1 .npy, 1 without an ending")


def test_where_a_key_ends():
    audio = wav_bytes(800)
    write_tar("a.tar", [("sp0.9-u.wav", audio), ("sp0.9-u.txt", "x"), ("sp0.9-v.wav", audio)])
    assert column(survey("a.tar", "format=wenet"), "text") == {"sp0.9-u": "x", "sp0.9-v": None}
    refuse("corpussrc location=a.tar ! fakesink", "utterance sp0: .*set format=wenet")


def test_keys_that_come_in_several_tars_get_the_name_of_theirs():
    for name in "ab":
        write_tar(f"t/{name}.tar", [(f"{i}.wav", wav_bytes(800)) for i in range(2)])
    for location in ("t", "t/*.tar", "t/{a,b}.tar"):
        assert list(survey(location)["entries"]) == ["a-0", "a-1", "b-0", "b-1"]


def test_damage_is_listed_and_the_rest_is_read():
    audio = wav_bytes(800)
    for name in ("inside", "between", "header", "joined"):
        write_tar(f"{name}.tar", [(f"{name}-{i}.wav", audio) for i in range(2)])
    one = 512 + 2048
    os.truncate("inside.tar", one + 1000)
    os.truncate("between.tar", one)
    with Path("header.tar").open("r+b") as file:
        file.seek(one + 150)
        file.write(b"77")
    Path("joined.tar").write_bytes(Path("joined.tar").read_bytes() * 2)
    Path("text.tar").write_text("no tar")
    members = [("mute.txt", ""), ("twice.wav", audio), ("twice.wav", audio), ("json.wav", audio)]
    write_tar("odd.tar", [*members, ("json.json", "{,")])
    names = ["inside", "between", "header", "joined", "text", "gone", "odd"]
    write_lines("list", [*(f"{name}.tar" for name in names), "s3://bucket/far.tar"])

    refuse("corpussrc location=list ! fakesink", "'inside.tar': it is cut short within")
    for _ in range(2):
        written, reasons = skipped("corpussrc location=list on-error=skip ! fbank")
        assert list(written) == ["inside-0", "between-0", "header-0", "joined-0", "joined-1"]
        causes = {
            "inside.tar": "cut short within 'inside-1.wav'",
            "between.tar": "the mark of its end is missing",
            "header.tar": "damaged or cut short after byte",
            "joined.tar": "tar -A",
            "text.tar": "it is not a tar",
            "gone.tar": "list:6: cannot open 'gone.tar'",
            "mute": "no audio goes with 'mute.txt'",
            "twice": "two members",
            "json": "'odd.tar:json.json': bad JSON",
            "far.tar": "is a URL",
        }
        assert_reasons(reasons, causes)


@pytest.mark.parametrize(("ending", "program"), [("gz", "gzip"), ("bz2", "bzip2"), ("xz", "xz")])
def test_a_compressed_tar_is_refused_with_the_remedy(ending, program):
    for name in (f"a.tar.{ending}", "audio_0.tar"):
        write_tar(name, [("a.wav", wav_bytes(800))], f"w:{ending}")
    write_lines("m.json", [{"audio_filepath": "a.wav", "shard_id": 0}])
    for location in (f"a.tar.{ending}", "audio_0.tar", "m.json"):
        line = f"corpussrc location={location} on-error=skip ! fakesink"
        refuse(line, f"is compressed.* with {program} -d")


def test_a_transcript_that_the_first_dot_hides_is_warned_of():
    write_tar("a.tar", [("sp0.9-u.wav", wav_bytes(800)), ("sp0.9-u.txt", "x")])
    assert "set format=wenet" in survey("a.tar")["warnings"][0]


def test_a_tarred_set_finds_segments_and_names_what_is_missing():
    write_tar("audio_0.tar", [("a.wav", wav_bytes(16000))])
    lines = [
        {"audio_filepath": "a.wav", "shard_id": 0, "offset": 0, "duration": 0.25},
        {"audio_filepath": "a-sub1.wav", "shard_id": 0, "offset": 0.25, "duration": 0.5},
        {"audio_filepath": "b.wav", "shard_id": 0},
        {"audio_filepath": "c.wav", "shard_id": 1},
    ]
    write_lines("tarred_audio_manifest.json", lines)
    written, reasons = skipped("corpussrc location=. format=nemo on-error=skip ! fbank")
    assert {key: len(matrix) for key, matrix in written.items()} == {"a": 23, "a-sub1-0000250": 48}
    assert_reasons(reasons, {"b": "has no member 'b.wav'", "c": "cannot open './audio_1.tar'"})


def test_an_index_is_cached_and_checked():
    def run(**env):
        printed = launch("corpussrc location=a.tar ! fakesink", {"GST_DEBUG": "spf*:4"} | env)
        return "indexing 'a.tar'" in printed

    write_tar("a.tar", [("a.wav", wav_bytes(800)), ("a.txt", "one")])
    assert [run(), run()] == [True, False]
    assert column(survey("a.tar"), "text") == {"a": "one"}

    before = Path("a.tar").stat()
    write_tar("a.tar", [("b.txt", "two"), ("b.wav", wav_bytes(800))])
    os.utime("a.tar", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert column(survey("a.tar"), "text") == {"b": "two"}

    (index,) = Path(os.environ["SPEECHFEAT_CACHE"]).glob("tars*/*")
    index.write_bytes(index.read_bytes().replace(b"two", b"owt"))
    assert [run(), run()] == [True, False]
    for nowhere in ("", "a.tar/cache"):
        assert [run(SPEECHFEAT_CACHE=nowhere) for _ in range(2)] == [True, True]


def test_a_shuffle_reads_few_tars_at_a_time_front_to_back():
    audio = wav_bytes(400)
    for tar in range(12):
        write_tar(f"t/{tar}.tar", [(f"{tar}-{i:02}.wav", audio) for i in range(5 + tar)])
    listed = keys_of("location=t")
    orders = [keys_of(f"location=t order=shuffle epoch={epoch}") for epoch in range(3)]
    assert len({frozenset(key.split("-")[0] for key in order[:4]) for order in orders}) == 3
    for order in orders:
        assert sorted(order) == sorted(listed)
        places = [[n for n, key in enumerate(order) if key.startswith(f"{t}-")] for t in range(12)]
        assert all([order[n] for n in own] == sorted(order[n] for n in own) for own in places)
        assert max(sum(own[0] <= n <= own[-1] for own in places) for n in range(len(order))) == 4

    part = keys_of("location=t order=shuffle shard=2/3")
    assert part == [key for key in orders[0] if key in part]


@pytest.mark.parametrize("count", [1, 2, 4, 5])
def test_shuffled_epochs_of_few_tars_have_other_batches(count):
    audio = wav_bytes(400)
    for tar in range(count):
        write_tar(f"t/{tar}.tar", [(f"{tar}-{i:03}.wav", audio) for i in range(160)])
    orders = [keys_of(f"location=t order=shuffle epoch={epoch}") for epoch in range(4)]
    batches = {frozenset(keys[i : i + 8]) for keys in orders for i in range(0, len(keys), 8)}
    assert len(batches) >= 0.95 * 4 * count * 20


def test_a_run_from_tars_resumes():
    for tar in range(3):
        write_tar(f"t/{tar}.tar", [(f"{tar}-{i}.wav", wav_bytes(900, 99 * i)) for i in range(4)])
    line = "corpussrc location=t order=shuffle ! fbank"
    expected = features(line)
    write = "arkwriter location=r.ark resume=true"
    refuse(f"{line} ! identity error-after=7 ! {write}", "ERROR")
    assert "resuming after" in launch(f"{line} ! identity ! {write}")
    assert_same(features("arkreader location=r.ark"), expected)
