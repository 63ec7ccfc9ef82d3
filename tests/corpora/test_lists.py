"""Lists as people save them, lists that are wrong, and which utterances are read in which order."""

import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from manifests import skipped
from support import (
    SPEECH,
    assert_same,
    command,
    features,
    launch,
    make_data,
    only,
    read_ark,
    read_wav,
    reasons_in,
    refuse,
    run_measured,
    without_sanitizer,
    write_ark,
    write_wav,
)

FILES = {
    "data/wav.scp": "r1 my audio/ü 1.wav\n录音 my audio/2.wav\n",
    "data/segments": "é-1 r1 0 0.5\né-2 录音 0.1 0.6\nz-1 r1 0.4 -1\n",
    "data/utt2spk": "é-1 é\né-2 é\nz-1 z\n",
    "data/spk2utt": "é é-1 é-2\nz z-1\n",
    "warps": "é 0.9\nz 1.1\n",
    "fbank.conf": "--num-mel-bins=30 # more\n--use-energy=true\n",
}
LINE = "corpussrc location=data ! fbank config=fbank.conf vtln-map=warps ! cmvn"
FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "joined-boms": lambda text: b"".join(s.encode("utf-8-sig") for s in text.splitlines(True)),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "blank-lines": lambda text: ("\n" + text.replace("\n", "\n \t\n\n")).encode(),
    "tabs": lambda text: "\n".join(s.replace(" ", "\t ", 1) for s in text.split("\n")).encode(),
    "outer-spaces": lambda text: text.replace("\n", " \t\n  ").encode(),
    "no-final-newline": lambda text: text.rstrip().encode(),
    "reversed": lambda text: "\n".join(text.split("\n")[::-1]).encode(),
}


@pytest.fixture
def files():
    for folder in ("data", "my audio"):
        Path(folder).mkdir()
    Path("my audio/ü 1.wav").symlink_to(SPEECH[0])
    Path("my audio/2.wav").symlink_to(SPEECH[1])
    for name, text in FILES.items():
        Path(name).write_bytes(text.encode())


@pytest.mark.parametrize("form", FORMS)
def test_every_file_reads_as_the_clean_one(files, form):
    launch(f"{LINE} ! arkwriter location=clean.ark scp=feats.scp")
    expected = dict(sorted(read_ark("clean.ark").items()))
    assert [matrix.shape[1] for matrix in expected.values()] == [31] * 3
    for name, text in (FILES | {"feats.scp": Path("feats.scp").read_bytes().decode()}).items():
        Path(name).write_bytes(FORMS[form](text))
    assert_same(dict(sorted(features(LINE).items())), expected)
    assert_same(dict(sorted(features("arkreader location=feats.scp").items())), expected)


def test_any_blank_may_come_before_a_comment(files):
    expected = features(LINE)
    Path("fbank.conf").write_text("--num-mel-bins=30\v\f\t # more\n--use-energy\v #\n")
    assert_same(features(LINE), expected)


@pytest.mark.parametrize("absent", ["utt2spk", "spk2utt"])
def test_either_speaker_file_is_enough(files, absent):
    expected = features(LINE)
    Path("data", absent).unlink()
    assert_same(features(LINE), expected)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("wav.scp", "r1 a\n\nr1 b\n", "wav.scp:3: duplicate key r1, first on line 1"),
        ("wav.scp", "r1 a\nr2\n", "wav.scp:2: r2 has no location"),
        ("wav.scp", "r1,a.wav\n", "wav.scp:1: r1,a.wav has no location"),
        ("wav.scp", "r1 a\nr\0 b\n", "wav.scp:2: there is a NUL byte"),
        ("wav.scp", "r\1 a\n", "wav.scp:1: .* cannot be a key"),
        ("wav.scp", "k" * 1025 + " a\n", "wav.scp:1: a key is longer than 1024 bytes"),
        ("wav.scp", "r1 " + "a" * 65537, "wav.scp:1: the location is longer than 65536 bytes"),
        ("wav.scp", "r1\u00a0a.wav\n", "wav.scp:1: .* no location.* a no-break space"),
        ("segments", "", "is not in data/segments"),
        ("segments", "a r1 0 1\na r1 1 2\n", "segments:2: duplicate key a"),
        ("segments", "a\u00a0r1 0 1\n", "segments:1: expected .* a no-break space"),
        ("utt2spk", "é-1\u3000é\n", "utt2spk:1: the speaker is missing.* an ideographic space"),
        ("utt2spk", "é-1 é\né-2 é\n", "utterance z-1 of data/segments is missing from .*utt2spk"),
        ("utt2spk", "é-1 é\nx é\n", "utt2spk:2: utterance x is not in data/segments"),
        ("utt2spk", "é-1 é\né-1 z\n", "utt2spk:2: duplicate key é-1"),
        ("utt2spk", "é-1 Ann Lee\n", "utt2spk:1: expected 'UTTERANCE SPEAKER', but 'Lee'"),
        ("spk2utt", "é é-1\nz é-2 z-1\n", "gives utterance é-2 to speaker z, but utt2spk to é"),
        ("spk2utt", "é\n", "spk2utt:1: the utterance is missing"),
        ("../warps", "é 0,9\n", "warps:1: é must be followed by one number, not '0,9'"),
        ("../fbank.conf", "\nnum-mel-bins=3\n", "fbank.conf:2: expected --name=value"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_wrong_list_is_refused_before_any_audio_is_read(files, name, text, message):
    # Reading this would wait for ever.
    Path("my audio/ü 1.wav").unlink()
    os.mkfifo("my audio/ü 1.wav")
    Path("data", name).write_bytes(text.encode())
    refuse(LINE.replace("data", "data on-error=skip") + " ! fakesink", message)


BAD_SEGMENTS = {
    "short r1 0": "expected 'UTTERANCE RECORDING START END",
    "alone": "expected 'UTTERANCE RECORDING START END",
    "comma r1 0,5 1": "the start '0,5' is not a time",
    "early r1 -0.01 1": "the start '-0.01' is not a time",
    "reversed r1 2 1": "the end '1' is neither",
    "nan r1 0 nan": "the end 'nan'",
    "letter r1 0 1 A": "the channel 'A' is not a number",
    "orphan r9 0 1": "recording r9 is not in data/wav.scp",
    "glued r1 0\u00a01": "a no-break space",
}


def test_a_bad_segment_is_a_fault_of_its_utterance(files):
    expected = features(LINE)
    Path("data/segments").write_text(FILES["data/segments"] + "\n".join(BAD_SEGMENTS), "utf-8")
    Path("data/utt2spk").write_text(FILES["data/utt2spk"] + "reversed z\n", "utf-8")
    Path("data/spk2utt").write_text("é é-1 é-2\nz z-1 reversed\n", "utf-8")
    written, reasons = skipped(LINE.replace("data", "data on-error=skip"))
    assert_same(written, expected)
    assert list(reasons) == [line.split()[0] for line in BAD_SEGMENTS]
    for reason, cause in zip(reasons.values(), BAD_SEGMENTS.values(), strict=True):
        assert cause in reason
    assert list(features(LINE.replace("data", f"data {only('z-1')}"))) == ["z-1"]

    # Reading this would wait for ever.
    Path("my audio/ü 1.wav").unlink()
    os.mkfifo("my audio/ü 1.wav")
    refuse(f"{LINE} ! fakesink", "data/segments:4: utterance short: expected")


def test_a_no_break_space_before_a_path_with_spaces_is_named(files):
    Path("wav.scp").write_text("r2\u00a0my audio/2.wav\n", "utf-8")
    refuse("corpussrc location=wav.scp ! fakesink", "wav.scp:1: .*cannot open.* a no-break space")


@pytest.mark.parametrize("seconds", [1, 1200], ids=["whole", "in pieces"])
def test_a_key_too_long_for_a_file_name_follows_on_error(seconds):
    audio = write_wav("a.wav", np.zeros(16000 * seconds))
    keys = ["a", "/" * 84, "k" * 251, "k" * 252]
    make_data("data", [(key, "s", audio) for key in keys])
    writer = "npywriter location=npy manifest=m.json"
    line = f"corpussrc location=data {{}} ! fbank frame-shift=100 ! {writer}"
    refuse(line.format(""), f"utterance {keys[1]}: the key is too long for a file name")
    launch(line.format("on-error=skip"))
    assert sorted(path.stem for path in Path("npy").iterdir()) == keys[::2]
    assert list(reasons_in("m.json")) == keys[1::2]


def test_an_archive_of_wav_files_is_read(data):
    pairs = [line.split() for line in Path("data/wav.scp").read_text().splitlines()]
    archive = b"".join(f"{key} ".encode() + Path(path).read_bytes() for key, path in pairs)
    Path("wav.ark").write_bytes(archive)
    expected = features("corpussrc location=data ! fbank")
    assert_same(features("corpussrc location=ark:wav.ark ! fbank"), expected)
    Path("wav.ark").write_bytes(archive + b"rubbish")
    refuse("corpussrc location=wav.ark ! fakesink", f"no entry begins at byte {len(archive)}")


def test_what_is_no_list_is_refused():
    Path("wide").write_bytes(b"a " + b"b" * (64 << 20))
    Path("empty").write_text("\n")
    Path("folder").mkdir()
    for location, message in {
        "wide": "wide:1: the line is longer than 64 MiB",
        "empty": "empty lists no utterances",
        "folder": "neither a wav.scp nor any audio file",
        SPEECH[0]: "not a text file|NUL byte",
    }.items():
        refuse(f"corpussrc location={location} ! fbank ! fakesink", message)


def test_keys_and_speakers_in_a_legacy_encoding_keep_their_bytes():
    keys = ["录音-1", "录音-2", "caf\\é"]
    speakers = ["甲", "甲", "乙"]
    make_data("data", list(zip(keys, speakers, SPEECH, strict=False)))
    line = "corpussrc location=data ! fbank dither=0 ! cmvn ! arkwriter location=o utt2spk=speakers"
    launch(line)
    expected = Path("o").read_bytes()
    for key in keys:
        expected = expected.replace(key.encode(), key.encode("gbk"))
    for path in Path("data").iterdir():
        path.write_bytes(path.read_bytes().decode().encode("gbk"))
    launch(line)
    assert Path("o").read_bytes() == expected
    assert Path("speakers").read_bytes() == Path("data/utt2spk").read_bytes()


def test_the_longest_key_is_written():
    make_data("data", [("k" * 1024, "s", SPEECH[0])])
    assert list(features("corpussrc location=data ! fbank")) == ["k" * 1024]


@without_sanitizer
def test_a_list_of_a_million_utterances_starts_within_300_mb():
    audio = "/corpora/librispeech/train-other-500/speaker/chapter"
    make_data(
        "data",
        [(f"{i // 40:05}-{i:07}", f"{i // 40:05}", f"{audio}/{i}.flac") for i in range(10**6)],
    )
    line = command("corpussrc location=data ! fbank ! cmvn ! arkwriter location=out.ark")
    run, peak = run_measured(line)
    shutil.rmtree("data")
    assert b"utterance 00000-0000000: cannot open" in run.stderr
    assert peak < 300e6


def test_a_folder_is_keyed_by_name_or_else_by_path():
    for name in ("b/x y.WAV", "a/z.wav", "a/._z.wav", "a/notes.txt"):
        Path("audio", name).parent.mkdir(parents=True, exist_ok=True)
        Path("audio", name).symlink_to(SPEECH[0])
    Path("audio/a/loop").symlink_to("..")
    assert list(features("corpussrc location=audio ! fbank")) == ["z", "x_y"]
    Path("audio/b/z.wav").symlink_to(SPEECH[0])
    assert list(features("corpussrc location=audio/ ! fbank")) == ["a-z", "b-x_y", "b-z"]


def folder_of(*names):
    for name in names:
        Path("audio", name).parent.mkdir(parents=True, exist_ok=True)
        Path("audio", name).symlink_to(SPEECH[0])
    return "corpussrc location=audio ! fbank"


@pytest.mark.parametrize(
    "keys",
    [
        {"x.flac": "x.flac", "x.wav": "x.wav", "y.wav": "y"},
        {"a/x.wv1": "a-x.wv1", "a/x.wv2": "a-x.wv2", "b/y.wav": "b-y"},
        {"a/x.wav": "x", "a/y.M4B": "y"},
        {"x.wav": "x", "x.weba": "x.weba"},
        {"a/x.wav": "x", "a/y.wav": "y", "b/x.weba": "b-x"},
        {"a/x.wav": "a-x", "b/x.wav": "b-x", "b/y.weba": "b-y"},
    ],
    ids=" ".join,
)
def test_every_file_of_a_folder_gets_a_key_and_a_rare_ending_changes_no_other(keys):
    assert list(features(folder_of(*keys))) == list(keys.values())


def test_a_folder_says_what_it_passes_over():
    line = folder_of("a.wav", "1-2.trans.txt", "SPEAKERS.TXT", "spk2gender", ".DS_Store")
    assert "WARNING" not in launch(f"{line} ! fakesink")
    folder_of("b.pcm", "c/d.PCM", "e.txt", "notes")
    printed = launch(f"{line} ! fakesink")
    assert printed.count("WARNING") == 1
    assert "4 files that are not named as audio: 2 .pcm, 1 .txt, 1 without an ending" in printed


@pytest.fixture(params=["corpussrc", "arkreader"])
def source(request):
    """The start of a line, without its end, for 30 utterances; and their numbers of frames."""
    draw = random.Random(1)
    speech = read_wav(SPEECH[-1])
    frames = {f"{draw.choice('aabcdefg')}-{i:02}": draw.randint(5, 20) for i in range(30)}
    make_data(
        "data",
        [(k, k[0], write_wav(f"{k}.wav", speech[: 240 + 160 * n])) for k, n in frames.items()],
    )
    if request.param == "corpussrc":
        return "corpussrc location=data {} ! fbank ! cmvn".format, frames
    write_ark("in.ark", features("corpussrc location=data ! fbank"))
    return "arkreader location=in.ark utt2spk=data/utt2spk {} ! cmvn".format, frames


def test_an_order_changes_nothing_but_the_order(source):
    line, frames = source
    plain = features(line(""))
    assert list(plain) == list(frames)
    for order, sign in (("shortest", 1), ("longest", -1)):
        keys = sorted(frames, key=lambda key, sign=sign: sign * frames[key])
        assert_same(features(line(f"order={order}")), {key: plain[key] for key in keys})
    shuffled = features(line("order=shuffle"))
    assert_same({key: shuffled[key] for key in plain}, plain)


def test_a_shuffle_follows_seed_and_epoch_alone(source):
    line, frames = source
    choices = ["", "threads=1", "seed=1", "epoch=1"]
    first, same, *others = (tuple(features(line(f"order=shuffle {c}"))) for c in choices)
    assert first == same
    assert len({tuple(frames), first, *others}) == 4


def test_duration_filters_list_what_they_leave_out(source):
    line, frames = source
    longer = 0.015 if line("").startswith("corpussrc") else 0
    limits = f"min-duration={0.075 + longer} max-duration={0.155 + longer}"
    written, reasons = skipped(line(limits))
    assert list(written) == [key for key, n in frames.items() if 8 <= n <= 15]
    assert {key: reason.split()[-1] for key, reason in reasons.items()} == {
        key: "min-duration" if n < 8 else "max-duration"
        for key, n in frames.items()
        if not 8 <= n <= 15
    }


def test_keys_choose_utterances(source):
    line, frames = source
    keys = list(frames)[9:2:-3]
    assert list(features(line(only(*keys)))) == keys
    refuse(f"{line(only('absent'))} ! fakesink", "keys: absent is not in")


@pytest.mark.parametrize("count", [3, 9])
def test_shards_are_even_keep_speakers_whole_and_add_up(source, count):
    line, frames = source
    shards = [features(line(f"shard={i + 1}/{count}")) for i in range(count)]
    assert sorted(key for shard in shards for key in shard) == sorted(frames)
    merged = {key: shard[key] for key in frames for shard in shards if key in shard}
    assert_same(merged, features(line("")))
    speakers = [{key[0] for key in shard} for shard in shards]
    assert sum(map(len, speakers)) == len(set.union(*speakers))
    sizes = sorted(map(len, shards))
    assert sizes[-1] - sizes[0] <= 2 if count == 3 else max(map(len, speakers)) == 1


def test_a_shard_whose_utterances_are_all_left_out_is_complete(data):
    assert features("corpussrc location=data shard=1/2 min-duration=99 ! fbank") == {}
    line = "corpussrc location=data min-duration=99 ! fbank ! arkwriter location=all.ark"
    refuse(line, "every utterance was skipped")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("shard=0/2", "shard=0/2 must be I/N"),
        ("shard=3/2", "shard=3/2 must be I/N"),
        ("shard=2", "shard=2 must be I/N"),
        (f"shard=1/2 {only('a')}", "keys and shard exclude each other"),
        ("min-duration=2 max-duration=1", "min-duration exceeds max-duration"),
    ],
)
def test_wrong_choices_are_refused(data, options, message):
    refuse(f"corpussrc location=data {options} ! fbank ! fakesink", message)


@pytest.mark.parametrize("name", ["spk2warp", "utt2warp"])
def test_a_directorys_warps_are_applied_when_asked(data, name):
    plain = features("corpussrc location=data ! mfcc")
    keys = list(plain) if name == "utt2warp" else ["cards", "librivox"]
    (data / name).write_text("".join(f"{key} {0.9 + n / 64}\n" for n, key in enumerate(keys)))
    assert f"data/{name} is not applied" in launch("corpussrc location=data ! fakesink")
    assert "WARNING" not in launch("corpussrc location=data warps=ignore ! fakesink")
    assert_same(features("corpussrc location=data ! mfcc"), plain)

    warped = features("corpussrc location=data warps=apply ! mfcc")
    assert_same(warped, features(f"corpussrc location=data ! mfcc vtln-map=data/{name}"))
    assert np.abs(warped["cards-001"] - plain["cards-001"]).max() > 1


def test_warps_that_are_missing_or_wrong(data):
    line = "corpussrc location=data warps=apply ! fbank ! fakesink"
    refuse(line, "needs a data directory with spk2warp or utt2warp")
    for text, message in [
        ("cards 0.9\n", "data/spk2warp has no factor for librivox"),
        ("cards 0.9\nlibrivox 95\n", "the factor of librivox must be 0.1 to 10, not 95"),
        ("cards 0,9\n", "spk2warp:1: cards must be followed by one number"),
    ]:
        (data / "spk2warp").write_text(text)
        refuse(line, message)


def test_a_run_is_not_resumed_with_other_warps(data):
    Path("late.wav").write_text("not audio yet")
    make_data("data", [("a-1", "a", SPEECH[0]), ("b-1", "b", "late.wav")])
    chain = "corpussrc location=data warps={} threads=1 ! fbank threads=1"
    line = f"{chain} ! arkwriter location=f.ark resume=true"
    (data / "spk2warp").write_text("a 0.9\nb 1.1\n")
    refuse(line.format("apply"), "late.wav")
    shutil.copy(SPEECH[1], "late.wav")
    refuse(line.format("ignore"), "cannot resume.*list")
    (data / "spk2warp").write_text("a 0.95\nb 1.1\n")
    refuse(line.format("apply"), "cannot resume.*list")
    (data / "spk2warp").write_text("a 0.9\nb 1.1\n")
    assert "resuming after 1" in launch(line.format("apply"))


def test_shards_by_utterance_are_consecutive_and_even(data):
    keys = list(features("corpussrc location=data ! fbank"))
    line = "corpussrc location=data shard={}/4 shard-by=utterance ! fbank"
    shards = [list(features(line.format(number))) for number in (1, 2, 3, 4)]
    assert shards == [keys[:3], keys[3:6], keys[6:8], keys[8:]]
    refuse(f"{line.format(1)} ! cmvn ! fakesink", "need whole speakers")
    launch(f"{line.format(1)} ! cmvn mode=utterance ! fakesink")


@pytest.mark.parametrize(
    "entry",
    [
        "cat 'a (1).wav' |",
        "/no/such/sox 'a (1).wav' -t wav - |",
        "sox -t wav 'a (1).wav' -t wav - |",
        "wav-copy waves.ark:2 - |",
    ],
)
def test_a_command_that_only_copies_is_bypassed_when_asked(entry):
    shutil.copy(SPEECH[0], "a (1).wav")
    Path("waves.ark").write_bytes(b"a " + SPEECH[0].read_bytes())
    Path("wav.scp").write_text(f"a {entry}\n")
    Path("plain.scp").write_text("a a (1).wav\n")
    refuse("corpussrc location=wav.scp ! fakesink", "is a command")
    expected = features("corpussrc location=plain.scp ! fbank")
    assert_same(features("corpussrc location=wav.scp bypass=copies ! fbank"), expected)


@pytest.mark.parametrize(
    "entry",
    [
        "cat a.wav b.wav |",
        "cat $HOME/a.wav |",
        'cat "$HOME/a.wav" |',
        "cat a*.wav |",
        "A=/bin/cat a.wav |",
        "sox a.mp3 -t wav - |",
        "sox a.wav -r 8000 -t wav - |",
        "sox a.wav -t wav - speed 0.9 vol 2 |",
        "sox a.wav -t wav - speed 100c |",
        "cat a.wav || sox -t wav - -t wav - speed 0.9 |",
        "cat a.wav # | sox -t wav - -t wav - speed 0.9 |",
    ],
)
def test_a_command_that_does_more_is_not_bypassed(entry):
    Path("wav.scp").write_text(f"a {entry}\n")
    refuse("corpussrc location=wav.scp bypass=speed ! fakesink", "is a command")


@pytest.mark.parametrize(
    "feeder", ["sox -t wav {}", "cat {} | sox -t wav -", "cat {} | cat | sox -t wav -"]
)
def test_sox_speed_is_bypassed_by_our_resampler(feeder):
    make_data("plain", [("a", "a", SPEECH[0])])
    make_data("data", [("a", "a", f"{feeder.format(SPEECH[0])} -t wav - speed 0.9 |")])
    seconds = len(read_wav(SPEECH[0])) / 16000 / 0.9
    Path("data/utt2dur").write_text(f"a {seconds - 0.0015}\n")  # which must not set the length
    source = f"corpussrc location=data bypass=speed allow-commands={'| cat' in feeder}"
    expected = features("corpussrc location=plain ! speed-augment factor=0.9 ! fbank frame-shift=1")
    assert_same(features(f"{source} ! fbank frame-shift=1"), expected)

    # A segment's times count in the audio that SoX would give.
    Path("data/segments").write_text("a a 0.20 0.90\n")
    Path("data/utt2dur").unlink()
    whole = features("corpussrc location=plain ! speed-augment factor=0.9 ! fbank dither=0")["a"]
    part = features(f"{source} ! fbank dither=0")["a"]
    assert len(part) == 68
    np.testing.assert_allclose(part[1:-1], whole[21:87], rtol=0, atol=1e-3)
