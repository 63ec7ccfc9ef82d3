"""Three-way speed perturbation: Kaldi's lists, and pipelines/speed-perturb."""

import shutil
from pathlib import Path

import pytest
from recipes import (
    STEPS,
    attempt_program,
    cut_finely,
    failing_step,
    make_segmented,
    program,
    snapshot,
    step,
    stored,
    table,
    write_table,
)
from support import ROOT, SPEECH, assert_same, features, make_data, needs, read_ark

PERTURB = "perturb_data_dir_speed_3way.sh"
LINE = ROOT / "pipelines" / "speed-perturb"
pytestmark = needs("flac")


def assert_consistent(directory, *names):
    keys = list(table(f"{directory}/utt2spk"))
    assert keys == sorted(keys)
    for name in names:
        assert list(table(f"{directory}/{name}")) == keys, name
    assert " ".join(table(f"{directory}/spk2utt").values()).split() == keys


def test_the_lists():
    make_segmented("data")
    step(PERTURB, "data", "sp")
    assert_consistent("sp", "text", "segments", "utt2dur", "utt2uniq")
    assert len(table("sp/utt2spk")) == 30
    assert table("sp/utt2spk")["sp0.9-cards-002"] == "sp0.9-cards"
    assert table("sp/utt2uniq")["sp1.1-cards-002"] == "cards-002"
    assert table("data/segments")["cards-002"] == "call1 1.10 3.06"
    assert table("sp/segments")["sp0.9-cards-002"] == "sp0.9-call1 1.22 3.40"
    assert table("sp/utt2dur")["sp0.9-cards-002"] == "2.17778"
    assert table("data/reco2dur")["call2"] == "10.09"
    assert table("sp/reco2dur")["sp0.9-call2"] == "11.2111"
    audio, entries = Path("audio").absolute(), table("sp/wav.scp")
    assert entries["sp0.9-call1"] == f"sox -t wav {audio}/call1.wav -t wav - speed 0.9 |"
    assert entries["sp1.1-call2"] == f"{entries['call2']} sox -t wav - -t wav - speed 1.1 |"


def test_other_names(data):
    step(PERTURB, "--always-include-prefix", "true", "data", "sp")
    assert table("sp/utt2spk")["sp1.0-cards-001"] == "sp1.0-cards"
    step(PERTURB, "--include-spk-prefix", "false", "data", "sp")
    assert table("sp/utt2spk")["cards-001-sp1.1"] == "cards"
    assert_consistent("sp", "wav.scp", "utt2dur", "reco2dur", "utt2uniq")


@needs("sox")
def test_a_path_stays_a_path_in_the_commands():
    name = "$(touch x) it's; a|b #1.wav"
    shutil.copy(SPEECH[0], name)
    make_data("data", [("a", "a", name)])
    step(PERTURB, "data", "sp")
    step("make_mfcc.sh", "--nj", 1, "sp")
    program(LINE, "data", "line")
    assert table("line/utt2num_frames") == table("sp/utt2num_frames")
    assert len(table("sp/utt2num_frames")) == 3
    assert not Path("x").exists()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: "\n\n".join(reversed(text.replace(" ", "\t", 1).splitlines())).encode(),
    ],
)
def test_lists_as_they_are_saved(save):
    shutil.copytree(make_segmented("data"), "saved")
    for path in Path("saved").iterdir():
        path.write_bytes(save(path.read_text()))
    for name in "data", "saved":
        step(PERTURB, name, f"{name}_sp")
    assert list(snapshot("saved_sp").values()) == [
        Path("data_sp", path.name).read_bytes() for path in snapshot("saved_sp")
    ]


def test_what_some_list_lacks_is_left_out_and_named(data):
    write_table(data / "text", dict.fromkeys(list(table(data / "utt2spk"))[1:], "words"))
    before = snapshot("data")
    assert "cards-001 is left out, because data/text lacks it" in step(PERTURB, "data", "sp")
    assert_consistent("sp", "wav.scp", "text", "utt2dur")
    assert len(table("sp/text")) == 27
    assert snapshot("data") == before


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("data/segments", "a-1 r 0 1,5\n", "segments: a-1 has '1,5' where a number"),
        ("data/segments", "a-1 r 0\n", "a-1 must be followed by 'RECORDING START END"),
        ("data/utt2spk", "a-1 a\na-1 a\n", "utt2spk:2: duplicate key a-1"),
        ("data/wav.scp", "a-1 gone.wav\n", "error: .*a-1: cannot open 'gone.wav'"),
        ("data/text", "b words\n", "no utterance is in all the lists"),
        ("sp/feats.scp", "", "sp has features already"),
    ],
)
def test_mistakes_are_named(name, text, message):
    make_data("data", [("a-1", "a", SPEECH[0])])
    Path("sp").mkdir()
    Path(name).write_text(text)
    failing_step(message, PERTURB, "data", "sp")
    assert not Path("sp/utt2spk").exists()


def test_the_line_keeps_its_released_arguments_and_features(data):
    for _ in range(2):
        program(LINE, "data", "sp")
    expected = features(
        "corpussrc location=data ! speed-augment expand=true ! fbank num-mel-bins=80"
    )
    assert_same(read_ark("sp/feats.ark"), dict(sorted(expected.items())))
    assert_consistent("sp", "feats.scp", "wav.scp", "utt2dur", "utt2num_frames", "utt2uniq")
    assert_same(
        features("arkreader location=sp ! cmvn stats=sp/cmvn.scp"),
        features("arkreader location=sp ! cmvn"),
    )


def test_the_line_takes_any_corpus(data):
    program(LINE, "data/wav.scp", "sp", "factors=0.8,1.0", "num-mel-bins=30", "compress=true")
    assert_consistent("sp", "feats.scp", "wav.scp", "utt2dur", "utt2uniq")
    assert table("sp/utt2uniq")["sp0.8-cards-001"] == "cards-001"
    assert {matrix.shape[1] for matrix in stored("sp/feats.scp").values()} == {30}


def test_copies_of_segments_have_the_frames_that_kaldis_rounding_gives():
    data = cut_finely(make_segmented("data"))
    assert "set allow-commands=true" in attempt_program(LINE, "data", "sp").stdout
    program(LINE, "data", "sp", "allow-commands=true")
    assert_consistent("sp", "feats.scp", "segments", "text", "utt2num_frames")
    frames = table("sp/utt2num_frames")
    for key, segment in table(data / "segments").items():
        for prefix, speed in [("", 1), ("sp0.9-", 0.9), ("sp1.1-", 1.1)]:
            start, end = (round(float(time) / speed * 100) for time in segment.split()[1:])
            assert int(frames[prefix + key]) == end - start - 2


def test_the_line_leaves_out_a_bad_file_only_when_asked(data):
    program(LINE, "data", "sp")
    before = snapshot("sp")
    write_table(data / "wav.scp", table(data / "wav.scp") | {"cards-003": "gone.wav"})
    result = attempt_program(LINE, "data", "sp")
    assert result.returncode == 1
    assert "cannot open 'gone.wav'" in result.stdout
    assert snapshot("sp") == before
    program(LINE, "data", "sp", "on-error=skip")
    assert_consistent("sp", "feats.scp", "wav.scp", "utt2uniq")
    assert len(table("sp/wav.scp")) == 27


def keys_of_copies(keys):
    return sorted(prefix + key for prefix in ["", "sp0.9-", "sp1.1-"] for key in keys)


def test_the_line_writes_into_its_input_and_keeps_the_old_lists(data):
    before = table("data/wav.scp")
    program(LINE, "data", "data")
    assert_consistent("data", "feats.scp", "wav.scp", "utt2dur", "utt2num_frames")
    assert list(stored("data/feats.scp")) == keys_of_copies(before)
    assert "perturbed already" in attempt_program(LINE, "data", "data").stdout
    assert table("data/.backup/wav.scp") == before


def test_the_line_leaves_alone_a_list_that_it_reads_in_the_output(data):
    before = table("data/wav.scp")
    for _ in range(2):
        program(LINE, "data/wav.scp", "data")
    assert table("data/wav.scp") == before
    assert_consistent("data", "feats.scp", "utt2dur", "utt2num_frames")
    assert list(stored("data/feats.scp")) == keys_of_copies(before)


@pytest.mark.parametrize("source", ["<(cat data/wav.scp)", "/dev/stdin <data/wav.scp"])
def test_the_line_reads_a_list_from_a_pipe(data, source):
    program("bash", "-c", f'"$0" {source} sp', LINE)
    assert list(stored("sp/feats.scp")) == keys_of_copies(table("data/wav.scp"))


@pytest.mark.parametrize("out", ["sp", "audio"])
def test_the_line_keeps_keys_that_do_not_sort_as_their_speakers(out):
    Path("audio").mkdir()
    for key in "ab":
        shutil.copy(SPEECH[0], f"audio/{key}.wav")
    write_table("audio/utt2spk", {"a": "z", "b": "y"})
    output = program(LINE, "audio", out)
    assert "do not sort as their speakers" in output
    assert "SPEAKER-KEY" not in output
    for name in "feats.scp", "wav.scp", "utt2spk", "utt2dur", "utt2num_frames", "utt2uniq":
        assert list(table(f"{out}/{name}")) == keys_of_copies("ab"), name
    assert set(table(f"{out}/utt2uniq").values()) == {"a", "b"}
    assert not list(Path(out).glob(".*.work"))


def test_the_line_does_without_a_bad_list_that_it_does_not_need(data):
    Path("data/text").write_text("cards-001 a\ncards-001 b\n")
    assert "duplicate key cards-001; the copies get no text" in program(LINE, "data", "sp")
    assert len(table("sp/feats.scp")) == 30


@needs("sox")
def test_a_name_that_looks_like_a_pattern_is_that_file():
    shutil.copy(SPEECH[0], "a[1].wav")
    shutil.copy(SPEECH[-1], "a1.wav")
    make_data("data", [("a-1", "a", "a[1].wav")])
    program(LINE, "data", "sp")
    through_sox = features("corpussrc location=sp allow-commands=true ! fbank")
    assert [len(m) for m in through_sox.values()] == [
        len(m) for m in read_ark("sp/feats.ark").values()
    ]


def test_messages_name_the_users_files_and_not_the_work_files():
    Path("bad").mkdir()
    write_table("bad/wav.scp", {"a": "none.wav"})
    write_table("bad/feats.scp", {"a": "none.ark:2"})
    write_table("bad/spk2utt", {"a": "a"})
    for words, expected in [
        ([LINE, "bad", "sp", "name=mine"], "error: bad/wav.scp: utterance a: cannot open"),
        ([LINE, "bad", "sp", "on-error=skip"], f"so '{Path.cwd()}/sp/"),
        ([LINE, "bad/wav.scp", "sp", "on-error=skip"], f"so '{Path.cwd()}/sp/"),
        ([STEPS / PERTURB, "bad", "sp"], "error: bad/wav.scp: utterance a: cannot open"),
        ([STEPS / "make_fbank.sh", "--nj=1", "bad"], "/bad/data/raw_fbank_bad.1.ark' was not"),
        ([STEPS / "compute_cmvn_stats.sh", "--fake", "bad"], "error: bad/feats.scp: utterance a"),
    ]:
        result = attempt_program(*words)
        assert result.returncode == 1
        assert expected in result.stdout
        assert ".work/" not in result.stdout
        assert ".new" not in result.stdout
