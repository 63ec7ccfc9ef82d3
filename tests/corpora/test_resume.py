"""A run that is killed, or whose disk fails, goes on to the bytes of an unbroken run."""

import os
import random
import re
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import (
    SPEECH,
    attempt,
    command,
    environment,
    faults_in,
    launch,
    make_data,
    read_ark,
    read_wav,
    refuse,
    write_ark,
    write_wav,
)

OUT = Path("out")
CHAIN = "corpussrc location=data on-error=skip ! fbank ! cmvn"
ARK = "arkwriter location=out/feats.ark scp=out/feats.scp manifest=out/feats.json {0}"
NPY = "npywriter location=out/npy utt2dur=out/utt2dur {0}"
WRITERS = {
    "ark": ARK,
    "compressed": ARK + " compress=true",
    "npy": NPY,
    "npy-with-scp-inside": "npywriter location=out/npy scp=out/npy/feats.scp {0}",
    "tee": f"tee name=t ! {ARK} t. ! {NPY}",
    "tee-with-queues": f"tee name=t ! queue ! {ARK} t. ! queue ! {NPY}",
}


def make_corpus(speakers):
    """A letter is an utterance of that speaker; a capital one is too short, and so is skipped."""
    speech = read_wav(SPEECH[0])
    utterances = []
    for i, letter in enumerate(speakers):
        length = 100 if letter.isupper() else 2000 + 170 * i
        path = write_wav(f"{i}.wav", speech[200 * i :][:length])
        utterances.append((f"{letter.lower()}-{i:02}", letter.lower(), path))
    make_data("data", utterances)


def line(writer="ark", options="", chain=CHAIN):
    return f"{chain} ! {WRITERS[writer].format(options)}"


def fault(at=0, kind="kill"):
    return faults_in(OUT, FAULT_AT=at, FAULT=kind)


def contents():
    return {str(path): path.read_bytes() if path.is_file() else None for path in OUT.rglob("*")}


def clear():
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()


def unbroken(text):
    """The files of a whole run, and its calls that change files. It leaves `out` empty."""
    clear()
    Path("calls").write_text("")
    launch(text, fault() | {"FAULT_LOG": "calls"})
    files = contents()
    clear()
    return files, Path("calls").read_text().splitlines()


def kill(text, at):
    assert attempt(text, fault(at)).returncode == -signal.SIGKILL


def kill_at_checkpoint(text, number):
    """Kills a run while it notes its checkpoint of this number, and returns the unbroken files."""
    expected, calls = unbroken(text)
    notes = [i for i, call in enumerate(calls, 1) if re.fullmatch(r"write .*\.journal", call)]
    kill(text, notes[number])
    return expected


def resumed_after(text):
    found = re.search(r"resuming after (\d+)", launch(text, fault()))
    return int(found[1]) if found else 0


def assert_only_whole_files_are_named(expected):
    for name, data in contents().items():
        assert ".partial" in name or ".journal" in name or data == expected[name], name


def test_kills_at_100_seeded_points():
    make_corpus("aaabcbcBdddEeefgfghhHiijjkkkLmm")
    draw = random.Random(6)
    runs = {writer: unbroken(line(writer)) for writer in WRITERS}
    positions = set()
    for _ in range(100):
        writer = draw.choice(list(WRITERS))
        expected, calls = runs[writer]
        clear()
        kill(line(writer), draw.randint(1, len(calls)))
        assert_only_whole_files_are_named(expected)
        if draw.random() < 0.3:
            again = attempt(line(writer, "resume=true"), fault(draw.randint(1, 12)))
            assert again.returncode in (0, -signal.SIGKILL), again.stdout
        positions.add(resumed_after(line(writer, "resume=true")))
        assert contents() == expected
    # These are the places in the list at which no speaker is open.
    assert positions <= {0, 3, 8, 11, 14, 18, 21, 23, 25, 28, 29, 31}
    assert len(positions) >= 10


@pytest.mark.parametrize("writer", ["ark", "npy", "npy-with-scp-inside", "tee"])
def test_a_failure_of_each_write_sync_and_rename(writer):
    make_corpus("abaCc")
    expected, calls = unbroken(line(writer, "sync-interval=0"))
    assert {call.split()[0] for call in calls} >= {"write", "sync", "rename"}
    for at, call in enumerate(calls, 1):
        clear()
        cause = "No space left on device" if call.startswith("write") else "Input/output error"
        refuse(line(writer, "sync-interval=0"), f"cannot .*'out.*: {cause}", fault(at, "fail"))
        assert_only_whole_files_are_named(expected)
        launch(line(writer, "sync-interval=0 resume=true"), fault())
        assert contents() == expected, call


def test_work_before_the_checkpoint_is_not_done_again():
    make_corpus("aabbcc")
    expected = kill_at_checkpoint(line(), 3)
    for i in range(4):
        Path(f"{i}.wav").unlink()
    assert resumed_after(line(options="resume=true")) == 4
    assert contents() == expected


@pytest.mark.parametrize(
    "chain",
    [
        "corpussrc location=data order=shuffle seed=3 ! fbank ! cmvn",
        "corpussrc location=data order=longest shard=2/2 ! fbank ! cmvn",
        "corpussrc location=data ! speed-augment expand=true ! fbank ! cmvn ! spec-augment",
        "corpussrc location=data ! tempo-augment ! fbank ! cmvn mode=online stats=global",
        "arkreader location=in.ark utt2spk=data/utt2spk ! deltas ! cmvn norm-vars=true",
    ],
)
def test_other_chains_resume(chain):
    make_corpus("abcdefghijkkllmnopqr")
    launch(
        "corpussrc location=data ! fbank ! cmvn mode=global norm-means=false write-stats=global "
        "! arkwriter location=in.ark"
    )
    expected = kill_at_checkpoint(line(chain=chain), 3)
    assert resumed_after(line("ark", "resume=true", chain)) > 0
    assert contents() == expected


def test_statistics_of_the_whole_corpus_start_afresh():
    make_corpus("aabbcc")
    chain = f"{CHAIN} write-stats=out/cmvn.ark"
    expected = kill_at_checkpoint(line(chain=chain), 3)
    assert resumed_after(line("ark", "resume=true", chain)) == 0
    assert contents() == expected


@pytest.mark.parametrize("mode", ["speaker", "utterance"])
def test_statistics_are_in_key_order_whatever_the_order_of_the_work(mode):
    make_corpus("cbabcCaddA")
    files = set()
    for options in ("threads=1", "threads=3", "order=longest", "order=shuffle"):
        launch(f"{CHAIN.replace('skip', f'skip {options}')} mode={mode} write-stats=s ! fakesink")
        files.add(Path("s").read_bytes())
    assert len(files) == 1
    keys = list(read_ark("s"))
    assert keys == sorted(keys) and len(keys) == {"speaker": 4, "utterance": 8}[mode]


def test_after_a_reboot_only_synced_work_is_trusted():
    make_corpus("aabbccddeeff")
    expected, _ = unbroken(line())
    kill_at_checkpoint(line(options="sync-interval=0"), 3)
    journal, partial = Path("out/feats.ark.journal"), Path("out/feats.ark.partial")
    kill(line(options="resume=true"), 10)
    assert re.findall(r"checkpoint\t(\d+)\t(\d)\n", journal.read_text())[:4] == [
        ("2", "1"),
        ("4", "1"),
        ("6", "0"),
        ("8", "0"),
    ]

    # What was never synced keeps its size, but reads as zeros.
    data = partial.read_bytes()
    partial.write_bytes(data[: data.index(b"c-04 ")].ljust(len(data), b"\0"))
    journal.write_text(re.sub(r"boot\t.*", "boot\tan-earlier-one", journal.read_text()) + "\0" * 99)
    assert resumed_after(line(options="resume=true")) == 4
    assert contents() == expected


def test_data_that_the_journal_promises_but_the_disk_lacks_is_made_again():
    make_corpus("aabbccdd")
    expected = kill_at_checkpoint(line("tee"), 7)
    os.truncate("out/npy.partial/c-05.npy", 200)
    os.truncate("out/feats.ark.partial", expected["out/feats.ark"].index(b"b-03 "))
    assert resumed_after(line("tee", "resume=true")) == 2
    assert contents() == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("fbank", "fbank high-freq=-400", r"from fbank.high-freq=0 to fbank.high-freq=-400"),
        ("cmvn", "cmvn ! deltas", "the settings have changed"),
        ("on-error=skip", "order=longest", "order=list to corpussrc.order=longest"),
        ("on-error=skip", "shard=1/2", "corpussrc.shard"),
        ("on-error=skip", "utt2spk=other", "the list has changed"),
        ("location=data", "location=data/wav.scp", "the list has changed"),
        ("resume=true", "resume=true compress=true", "arkwriter.compress=true"),
    ],
)
def test_a_change_is_refused_and_harms_nothing(old, new, message):
    make_corpus("aabbcc")
    Path("other").write_text(Path("data/utt2spk").read_text().replace("c-05 c", "c-05 d"))
    expected = kill_at_checkpoint(line(), 3)
    again = line(options="resume=true")
    refuse(again.replace(old, new), f"cannot resume 'out/feats.ark'.*{message}")
    assert resumed_after(again) == 4
    assert contents() == expected


def test_another_vector_level_is_refused():
    make_corpus("aabbcc")
    kill_at_checkpoint(line(), 3)
    if "scalar" in Path("out/feats.ark.journal").read_text():
        pytest.skip("this machine has one level")
    refuse(line(options="resume=true"), "fbank.backend=.*scalar", {"SPEECHFEAT_CPU": "scalar"})


def test_a_bad_file_can_be_mended_and_threads_changed():
    make_corpus("aabbcc")
    chain = "corpussrc location=data ! fbank ! cmvn"
    expected, _ = unbroken(line(chain=chain))
    Path("5.wav").rename("away")
    refuse(line(chain=chain.replace("data", "data threads=1")), "c-05: cannot open '5.wav'")
    Path("away").rename("5.wav")
    launch(line("ark", "resume=true", chain))
    assert contents() == expected


@pytest.mark.parametrize("writer", ["ark", "npy", "tee"])
def test_resume_with_nothing_to_resume_and_after_a_finished_run(writer):
    make_corpus("aabb")
    expected, _ = unbroken(line(writer))
    for _ in range(2):
        launch(line(writer, "resume=true"))
        assert contents() == expected


def test_without_resume_a_run_starts_afresh():
    make_corpus("aabbcc")
    expected, _ = unbroken(line("tee"))
    kill_at_checkpoint(line("tee", chain=f"{CHAIN} ! deltas"), 5)
    assert resumed_after(line("tee")) == 0
    assert contents() == expected


def test_a_kill_never_pairs_a_new_archive_with_an_old_scp():
    make_corpus("aabb")
    old, _ = unbroken(line(chain=f"{CHAIN} ! deltas"))
    new, calls = unbroken(line())
    for at in [i for i, call in enumerate(calls, 1) if call.startswith(("rename", "sync"))]:
        clear()
        for name, data in old.items():
            Path(name).write_bytes(data)
        kill(line(), at)
        named = {name: data for name, data in contents().items() if name in old}
        assert named.items() <= old.items() or named.items() <= new.items()


def test_skipping_everything_is_an_error_after_a_resume_too():
    make_corpus("AB")
    clear()
    kill(line(options="sync-interval=0"), 8)
    assert "checkpoint\t2\t1\n" in Path("out/feats.ark.journal").read_text()
    refuse(line(options="resume=true"), "every utterance was skipped")


@pytest.mark.parametrize("writer", ["ark", "npy"])
def test_two_jobs_at_one_output_do_not_mix(writer):
    make_corpus("aabb")
    expected, _ = unbroken(line(writer))
    audio = Path("3.wav").read_bytes()
    Path("3.wav").unlink()
    os.mkfifo("3.wav")
    with subprocess.Popen(command(line(writer)), env=environment()) as first:
        # This waits until the first job reads, and holds it there.
        with Path("3.wav").open("wb") as pipe:
            if writer == "npy":
                Path("out/npy").mkdir()
            for options in ("", "resume=true"):
                refuse(line(writer, options), "is being written by another job")
            pipe.write(audio)
        assert first.wait(60) == 0
    assert contents() == expected


JOURNAL_1 = """\
speechfeat-journal\t1\tcorpus
set\tarkreader.frame-shift=10
set\tarkreader.kind=
set\tarkreader.min-duration=0
set\tarkreader.max-duration=0
set\tarkreader.order=list
set\tarkreader.seed=0
set\tarkreader.epoch=0
set\tarkreader.shard=1/1
set\tarkreader.list-digest=db08189527ec8b13
set\tarkwriter.text=false
set\tarkwriter.compress=false
set\tarkwriter.compression-method=1
boot\t00000000-0000-0000-0000-000000000000
written\ta\ta\t2\t25\t1\t0.01
skipped\tb\tthe reason\\tthat was noted
checkpoint\t2\t1
written\tc\tc\t27\t50\t1\t0.01
checkpoint\t3\t0
writ"""


def plant_version_1(journal=JOURNAL_1):
    clear()
    write_ark("in.ark", {key: np.array([[1.0, 2.0]]) for key in "abcd"})
    Path("out/feats.ark.journal").write_text(journal)
    Path("out/feats.ark.partial").write_bytes(
        b"a \0BFM \4\1\0\0\0\4\2\0\0\0" + struct.pack("<2f", 7, 8) + b"c " + bytes(23)
    )
    return line("ark", "resume=true", "arkreader location=in.ark")


def test_a_journal_of_format_version_1_is_resumed():
    assert resumed_after(plant_version_1()) == 2
    got = {key: matrix.tolist() for key, matrix in read_ark("out/feats.ark").items()}
    assert got == {"a": [[7, 8]], "c": [[1, 2]], "d": [[1, 2]]}
    assert Path("out/feats.scp").read_text().split()[1::2] == [
        f"out/feats.ark:{offset}" for offset in (2, 27, 52)
    ]
    assert r"the reason\tthat was noted" in Path("out/feats.json").read_text()


@pytest.mark.parametrize("head", ["2\tcorpus", "2\tlive", "10\tother\tfields"])
@pytest.mark.parametrize("resume", ["true", "false"])
def test_a_journal_of_a_later_format_is_refused_and_kept(head, resume):
    text = plant_version_1(JOURNAL_1.replace("1\tcorpus", head))
    before = contents()
    refuse(text.replace("resume=true", f"resume={resume}"), "written by a later speechfeat")
    assert contents() == before


def test_the_journal_is_written_in_format_version_1():
    text = plant_version_1().replace("resume=true", "sync-interval=0")
    kill_at_checkpoint(text, 2)
    journal = Path("out/feats.ark.journal").read_text()
    journal = re.sub("boot\t.*", "boot\t00000000-0000-0000-0000-000000000000", journal)
    head = JOURNAL_1[: JOURNAL_1.index("skipped")].replace("written", "layout\t2\t0.01\t\nwritten")
    assert journal.startswith(head + "checkpoint\t1\t1\n")
