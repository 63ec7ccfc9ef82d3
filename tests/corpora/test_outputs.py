"""A run's outputs: where they go, when they are replaced, and what they record of the line."""

import json
import os
import random
import re
import shlex
import signal
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from support import (
    SPEECH,
    assert_same,
    attempt,
    command,
    environment,
    faults_in,
    features,
    has_element,
    launch,
    make_data,
    needs,
    needs_kaldi,
    read_ark,
    read_wav,
    refuse,
    shell,
    size_of,
    wait_until,
    write_wav,
)

CORPUS = "corpussrc location=data"
pytestmark = pytest.mark.usefixtures("data")


def files(folder="."):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("queue", ["", "queue !"])
@pytest.mark.parametrize(
    "failing", ["npywriter location=npy scp=/dev/full", "arkwriter location=/dev/full"]
)
def test_a_failure_of_one_output_replaces_none(queue, failing):
    start = "cmvn write-stats=c.ark ! tee name=t ! {0} arkwriter location=f.ark scp=f.scp"
    launch(f"{CORPUS} ! fbank ! {start.format(queue)}")
    before = files()
    refuse(f"{CORPUS} ! mfcc ! {start.format(queue)} t. ! {queue} {failing}", "No space left")
    assert before.items() <= files().items()


def test_a_kill_among_the_renames_is_completed_in_a_tree_that_was_moved():
    line = "cmvn write-stats=out/s/c.ark ! arkwriter location=out/f.ark scp=out/lists/f.scp"
    launch(f"{CORPUS} ! mfcc ! {line}")
    new = files("out")
    fault = faults_in("out", FAULT="kill")
    launch(f"{CORPUS} ! fbank ! {line}", fault | {"FAULT_LOG": "calls"})
    calls = Path("calls").read_text().splitlines()
    second = [i for i, call in enumerate(calls, 1) if call.startswith("rename")][1]
    assert attempt(f"{CORPUS} ! mfcc ! {line}", fault | {"FAULT_AT": second}).returncode == -9

    Path("moved").mkdir()
    Path("out").rename("moved/out")
    os.chdir("moved")
    refuse(f"corpussrc location=nonesuch ! fbank ! {line}", "nonesuch")
    assert files("out") == new


@pytest.mark.parametrize(
    "source", [f"{CORPUS} min-duration=99", "audiotestsrc num-buffers=0 ! audio/x-raw,rate=16000"]
)
@pytest.mark.parametrize("mode", ["speaker", "utterance", "global norm-means=false"])
def test_a_run_without_an_utterance_keeps_the_statistics(source, mode):
    Path("stats").write_text("old")
    refuse(f"{source} ! fbank ! cmvn mode={mode} write-stats=stats ! fakesink", "'stats' was not")
    assert Path("stats").read_text() == "old"


def test_ctrl_c_before_the_corpus_begins_keeps_the_statistics():
    Path("stats").write_text("old")
    Path("slow.scp").write_text("a touch began; sleep 30 |\nb sleep 30 |\n")
    source = "corpussrc location=slow.scp allow-commands=true order=longest"
    line = f"-e {source} ! fbank ! cmvn write-stats=stats ! fakesink async=false"
    with subprocess.Popen(command(line), env=environment()) as process:
        wait_until(Path("began").exists)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) > 0
    assert Path("stats").read_text() == "old"


@pytest.mark.parametrize(
    "line",
    [
        f"{CORPUS} ! fbank ! arkwriter location=f.ark scp=data/wav.scp",
        f"{CORPUS} ! fbank ! npywriter location=npy utt2spk=./data/../data/utt2spk",
        f"{CORPUS} ! fbank ! arkwriter location=link",
        f"{CORPUS} write-order=data/spk2utt ! fbank ! fakesink",
        f"{CORPUS} ! fbank config=conf ! arkwriter location=f.ark manifest=conf",
        f"{CORPUS} ! fbank ! cmvn write-stats=stats ! cmvn stats=ark:stats ! fakesink",
        "corpussrc location=one.scp ! fbank ! arkwriter location=a.wav",
        "filesrc location=a.wav ! decodebin ! fbank ! arkwriter location=a.wav",
        "arkreader location=in.ark ! deltas ! arkwriter location=in.ark",
        "arkreader location=in.scp ! deltas ! arkwriter location=ark:in.ark",
        "arkreader location=g.ark.partial ! arkwriter location=g.ark",
    ],
)
def test_an_output_that_is_an_input_is_refused(line):
    launch(f"{CORPUS} ! fbank ! cmvn write-stats=stats ! arkwriter location=in.ark scp=in.scp")
    shell(f"cp '{SPEECH[0]}' a.wav; cp in.ark g.ark.partial; ln -s data/wav.scp link")
    shell("echo a a.wav > one.scp; echo --dither=0 > conf")
    before = files()
    refuse(line, "would overwrite an input")
    assert files() == before


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("location=cut", "cut/wav.scp"),
        ("location=cut/wav.scp segments=cut/segments", "cut/wav.scp"),
        ("location=nemo.json segments=cut/segments", "nemo.json"),
        ("location=nemo.json", "words.txt"),
        ("location=clips format=librispeech", "clips/1-2.trans.txt"),
        ("location=train.tsv", "clip_durations.tsv"),
    ],
)
def test_every_list_of_a_corpus_is_an_input(source, output):
    shell(f"mkdir cut clips; cp '{SPEECH[0]}' clips/1-2-3.wav")
    for name, text in {
        "cut/wav.scp": "1-2-3 clips/1-2-3.wav",
        "cut/segments": "a 1-2-3 0 1",
        "nemo.json": '{"audio_filepath": "clips/1-2-3.wav", "text_filepath": "words.txt"}',
        "words.txt": "some words",
        "clips/1-2.trans.txt": "1-2-3 SOME WORDS",
        "train.tsv": "path\tsentence\n1-2-3.wav\tsome words",
        "clip_durations.tsv": "clip\tduration[ms]",
    }.items():
        Path(name).write_text(f"{text}\n")
    before = files()
    line = f"corpussrc {source} ! fbank ! arkwriter location=f.ark scp={output}"
    refuse(line, "would overwrite an input")
    assert files() == before


@pytest.mark.parametrize("name", ["f.ark.journal", "f.ark.commit.journal", "f.ark.partial"])
def test_an_output_may_not_have_anothers_temporary_name(name):
    refuse(f"{CORPUS} ! fbank ! arkwriter location=f.ark scp={name}", "temporary name")


def test_folders_are_made_and_modes_are_kept():
    writers = "tee name=t ! arkwriter location=a/b/f.ark scp=c/f.scp t. ! npywriter location=d/npy"
    line = f"{CORPUS} ! fbank ! cmvn write-stats=e/stats ! {writers}"
    launch(line)
    modes = {"a/b/f.ark": 0o600, "c/f.scp": 0o444, "e/stats": 0o664, "d/npy/cards-001.npy": 0o640}
    for name, mode in modes.items():
        Path(name).chmod(mode)
    launch(line.replace("fbank", "mfcc"))
    assert {name: Path(name).stat().st_mode & 0o777 for name in modes} == modes
    assert read_ark("a/b/f.ark")["cards-001"].shape[1] == 13


def test_npywriter_removes_what_it_skips_and_counts_the_rest():
    line = "fbank ! npywriter location=npy scp=npy/feats.scp"
    assert "other file" not in launch(f"{CORPUS} ! {line}")
    shell("touch npy/notes.txt npy/stranger.npy")
    assert "'npy' holds 2 other files" in launch(f"{CORPUS} max-duration=2 ! {line}")
    listed = {Path(path).name for path in Path("npy/feats.scp").read_text().split()[1::2]}
    assert 0 < len(listed) < 10
    assert {path.name for path in Path("npy").iterdir()} == listed | {
        "feats.scp",
        "notes.txt",
        "stranger.npy",
    }


@pytest.mark.parametrize(
    "line",
    [
        "{0} ! fbank",
        "fbank ! {0}",
        "tempo-augment ! {0} ! fbank",
        "audioresample ! audio/x-raw,rate=22050 ! {0} ! fbank",
        "audioresample ! audio/x-raw,rate=22050 ! fbank ! {0} ! deltas",
    ],
)
def test_a_lost_buffer_is_a_fault_of_its_utterance(line):
    line = line.format("identity drop-probability=1")
    refuse(f"{CORPUS} ! {line} ! arkwriter location=f.ark", "cards-001: 0 .* in place of")
    refuse(f"{CORPUS} on-error=skip ! {line} ! arkwriter location=f.ark", "skipped.*in place of")


@pytest.mark.parametrize(
    "source", ["corpussrc location=long.scp", "filesrc location=a.wav ! wavparse"]
)
@pytest.mark.parametrize("line", ["{0} ! fbank", "fbank ! {0}", "fbank ! {0} ! cmvn"])
def test_a_lost_piece_of_a_long_recording_is_a_fault(source, line):
    write_wav("a.wav", np.tile(read_wav(SPEECH[0]), 2000))
    Path("long.scp").write_text("a a.wav\n")
    line = line.format("identity drop-probability=0.4")
    refuse(f"{source} ! {line} ! arkwriter location=f.ark", "arrived")
    assert not Path("f.ark").exists()


@pytest.mark.parametrize("rate", [8000, 11025, 44100, 48000])
@pytest.mark.parametrize("back", ["", "audioresample ! audio/x-raw,rate=16000 !"])
def test_a_resampler_is_no_fault(rate, back):
    line = f"audioresample ! audio/x-raw,rate={rate} ! {back} fbank sample-frequency=8000"
    assert len(features(f"{CORPUS} ! {line}")) == 10


def test_a_filter_that_holds_samples_back_replaces_nothing():
    Path("f.ark").write_text("old")
    line = "audioconvert ! audiowsinclimit cutoff=3000 ! fbank ! arkwriter location=f.ark"
    refuse(f"{CORPUS} ! {line}", "holds it back")
    assert Path("f.ark").read_text() == "old"


@needs("ffmpeg")
@pytest.mark.parametrize(
    "making",
    [
        "a.flac",
        "-ar 8000 a.ogg",
        "a.opus",
        "-q:a 4 -write_xing 0 a.mp3",
        "a.aiff",
        "-f wav - > a.wav",
        "-f flac - | cat > a.flac",
        "-output_ts_offset 5 a.webm",
        "-f lavfi -i testsrc=d=5:s=32x32 -c:v mjpeg -c:a flac a.mkv",
    ],
)
def test_a_whole_file_is_not_taken_for_a_short_one(making):
    if making == "a.aiff" and not any(map(has_element, ["aiffparse", "avdemux_aiff"])):
        pytest.skip("AIFF needs gst-libav or gst-plugins-bad")
    shell(f"ffmpeg -v error -i '{SPEECH[-1]}' {making}")
    name = making.split()[-1]
    line = "decodebin ! audioconvert ! fbank allow-upsample=true ! arkwriter location=f.ark"
    launch(f"filesrc location={name} ! {line}")
    with subprocess.Popen(["cat", name], stdout=subprocess.PIPE) as cat:
        launch(f"fdsrc ! {line}", stdin=cat.stdout)


def test_a_flac_file_that_is_cut_short_replaces_nothing():
    shell(f"flac -s -o a.flac '{SPEECH[-1]}' && truncate -s 20000 a.flac")
    refuse("filesrc location=a.flac ! decodebin ! fbank ! arkwriter location=f.ark", "arrived")
    assert not Path("f.ark").exists()


def test_a_writer_in_another_branch_does_not_vouch_for_statistics():
    Path("stats").write_text("old")
    start = f"filesrc location={SPEECH[-1]} ! wavparse ! fbank ! tee name=t"
    lossy = "identity drop-probability=0.5 ! cmvn write-stats=stats ! fakesink async=false"
    refuse(f"{start} ! arkwriter location=f.ark t. ! {lossy}", "'stats' was not written")
    assert Path("stats").read_text() == "old" and not Path("f.ark").exists()


def test_a_file_that_is_paced_by_the_clock_is_no_capture():
    Path("f.ark").write_text("old")
    line = (
        f"filesrc location={SPEECH[-1]} ! wavparse ! clocksync ! fbank ! arkwriter location=f.ark"
    )
    with subprocess.Popen(command(line), env=environment()) as process:
        wait_until(lambda: size_of("f.ark.journal"))
        process.send_signal(signal.SIGINT)
        assert process.wait(20) > 0
    assert Path("f.ark").read_text() == "old"


def test_no_false_error_follows_a_real_one():
    line = f"{CORPUS} ! identity error-after=3 ! fbank ! queue ! arkwriter location=f.ark"
    for _ in range(20):
        assert "interrupted" not in refuse(line, "Failed after")


def test_ctrl_c_ends_a_write_to_a_stalled_pipe():
    line = command(f"-q {CORPUS} ! fbank ! arkwriter location=-")
    with subprocess.Popen(line, env=environment(), stdout=subprocess.PIPE) as process:
        os.read(process.stdout.fileno(), 1)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) > 0


def test_a_closed_standard_output_is_an_error():
    line = f"-q {CORPUS} ! fbank ! arkwriter location=-"
    refuse(line, "", preexec_fn=lambda: os.close(1))


@pytest.mark.parametrize(
    ("first", "again", "change"),
    [
        ("volume volume=0.5", "volume volume=0.1", "from volume.volume=0.5 to volume.volume=0.1"),
        ("identity", "volume volume=0.1", "to volume"),
        ("equalizer-nbands band0::gain=6", "equalizer-nbands band0::gain=-6", "band0::gain=-6"),
        ("audioinvert", "identity", "from audioinvert"),
        (
            "audioresample ! audio/x-raw,rate=32000",
            "audioresample ! audio/x-raw,rate=48000",
            "caps",
        ),
        ("volume volume=0.5", "volume volume=0.5 name=other ! queue", None),
    ],
)
def test_resume_sees_stock_elements(first, again, change):
    def line(stock, breaks=""):
        source = f"corpussrc location=data/wav.scp threads=1 ! {stock} ! identity {breaks}"
        return f"{source} ! fbank threads=1 ! arkwriter location=f.ark resume=true"

    refuse(line(first, "error-after=6"), "Failed after")
    if change:
        refuse(line(again), f"cannot resume.*{change}")
    assert "resuming after" in launch(line(first if change else again))


def test_a_journal_without_stock_elements_from_release_0_1_0_is_resumed():
    line = "corpussrc location=data/wav.scp threads=1 ! volume volume=0.5 ! identity {} ! fbank "
    line += "threads=1 ! arkwriter location=f.ark resume=true"
    refuse(line.format("error-after=6"), "Failed after")
    shell(r"sed -i '/^set\tvolume/d; s/\twhole-line$//' f.ark.journal")
    assert "resuming after" in launch(line.format(""))


def test_the_manifest_lists_stock_elements_with_what_was_changed():
    line = f"{CORPUS} ! volume volume=0.5 ! queue ! fbank ! identity silent=false ! tee"
    launch(f"{line} ! arkwriter location=f.ark manifest=m")
    elements = json.loads(Path("m").read_text())["elements"]
    names = ["corpussrc", "volume", "queue", "fbank", "identity", "tee", "arkwriter"]
    assert [element["element"] for element in elements] == names
    # Later versions of volume have a second name for the same value.
    assert elements[1]["settings"].pop("volume-full-range", 0.5) == 0.5
    assert elements[1] == {"element": "volume", "backend": None, "settings": {"volume": 0.5}}
    assert elements[2]["settings"] == {} and elements[4]["settings"]["silent"] is False


@pytest.mark.parametrize("seed", range(25))
def test_the_manifest_is_json_for_any_setting_key_and_reason(seed):
    draw = random.Random(seed)

    def noise(allowed):
        return bytes(draw.choices(allowed, k=draw.randint(1, 12)))

    for_keys = [byte for byte in range(33, 255) if byte != 127]
    for_paths = [byte for byte in range(1, 256) if byte not in b"\n\r|[]:"]
    keys = [b"%d" % i + noise(for_keys) for i in range(4)]
    lines = [key + b" x" + noise(for_paths) + b"x\n" for key in keys]
    Path("odd.scp").write_bytes(b"".join([b"good %s\n" % bytes(SPEECH[0]), *lines]))
    numbers = {
        "log-floor": draw.randint(1, 9) * 10.0 ** draw.randint(-29, 29),
        "energy-floor": draw.random() * 10.0 ** draw.randint(-300, 29),
        "output-offset": draw.choice([0.0, -1e6, 1e-5, 3.0]),
    }
    name = "".join(draw.choices([*map(chr, range(14, 32)), *"é{}\u2028"], k=9))
    settings = " ".join(f"{option}={value!r}" for option, value in numbers.items())
    launch(
        f"corpussrc location=odd.scp on-error=skip ! volume volume=1e-7 ! fbank {settings} ! "
        f"arkwriter location=f.ark manifest=m {shlex.quote(f'utt2dur={name}')}"
    )
    manifest = json.loads(Path("m").read_bytes().decode(), parse_constant=pytest.fail)
    assert numbers.items() <= manifest["elements"][2]["settings"].items()
    assert manifest["elements"][3]["settings"]["utt2dur"] == name
    assert [entry["key"][0] for entry in manifest["skipped"]] == list("0123")
    for entry, line in zip(manifest["skipped"], lines, strict=True):
        assert {chr(byte) for byte in line[:-1] if byte < 32} <= set(entry["reason"])


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("fbank window-type=hamming", "fbank window-type=povey, but these features with.*hamming"),
        ("mfcc num-ceps=23", "made with fbank, but these features with mfcc"),
        ("fbank ! deltas delta-order=0", "made with fbank, but these features with fbank ! deltas"),
        ("tempo-augment ! fbank dither=0 seed=4 threads=1 ! spec-augment", None),
    ],
)
@pytest.mark.parametrize("stats", ["c.ark", "scp:c.scp"])
def test_statistics_of_another_front_end_warn(line, warning, stats):
    launch(f"{CORPUS} ! fbank ! cmvn write-stats=ark,scp:c.ark,c.scp ! fakesink")
    said = launch(f"{CORPUS} ! {line} ! cmvn stats={stats} ! fakesink")
    assert said.count("WARNING") == bool(warning)
    assert not warning or re.search(warning, said)


def test_a_front_end_file_of_other_statistics_is_ignored():
    launch(f"{CORPUS} ! fbank window-type=hamming ! cmvn write-stats=other ! fakesink")
    launch(f"{CORPUS} ! fbank ! cmvn write-stats=stats ! fakesink")
    Path("other").replace("stats")
    line = "fbank window-type=hamming ! cmvn stats=stats ! fakesink"
    assert "WARNING" not in launch(f"{CORPUS} ! {line}")


def test_specifiers_stand_for_properties():
    launch(f"{CORPUS} ! fbank ! arkwriter location=a.ark scp=a.scp utt2dur=dur text=true")
    plain = files()
    launch(f"{CORPUS} ! fbank ! arkwriter location=ark,t,scp:a.ark,a.scp utt2dur=ark,t:dur")
    assert files() == plain
    piped = subprocess.check_output(
        command(f"-q {CORPUS} ! fbank ! arkwriter location=ark,f:-"), env=environment()
    )
    assert_same(read_ark(piped), features(f"{CORPUS} ! fbank"))
    launch(f"{CORPUS} ! fbank ! arkwriter location=a.ark utt2num-frames=ark:n")
    assert Path("n").read_bytes().startswith(b"cards-001 \0B\4" + struct.pack("<i", 108))


@needs_kaldi
@pytest.mark.parametrize("form", ["ark", "ark,t"])
def test_specifiers_give_kaldis_bytes(form):
    tables = f"utt2num-frames={form}:n utt2dur={form}:d"
    launch(f"{CORPUS} ! fbank ! cmvn write-stats=plain ! fakesink")
    launch(
        f"{CORPUS} ! fbank ! cmvn write-stats={form},scp:c,c.scp ! arkwriter location=f {tables}"
    )
    ours = {name: Path(name).read_bytes() for name in ["n", "d", "c", "c.scp"]}
    shell(f"feat-to-len ark:f {form}:n")
    shell(f"compute-fbank-feats --write-utt2dur={form}:d scp:data/wav.scp ark:/dev/null")
    # No program of Kaldi's copies doubles but this one, which changes nothing without a column.
    shell(f"modify-cmvn-stats '' ark:plain {form},scp:c,c.scp")
    if form == "ark,t":
        shell("sed -i 's/ $//' n d")
    assert {name: Path(name).read_bytes() for name in ours} == ours


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("arkwriter 'location=|gzip'", "cannot be a command; write to -"),
        ("arkwriter 'location=ark:| gzip -c > f.gz'", "cannot be a command"),
        ("arkwriter location=f.ark 'scp=ark,t:|sort'", "scp=.*cannot be a command"),
        ("cmvn 'write-stats=ark:|cat' ! fakesink", "cannot be a command"),
        ("arkwriter location=scp:f.scp", "ark,scp:ARCHIVE,LIST"),
        ("arkwriter location=ark,scp:f.ark", "needs two files"),
        ("arkwriter location=ark,x:f.ark", "'x' is no flag"),
        ("arkwriter location=ark:", "names no file"),
        ("arkwriter location=ark,scp:f.ark,f.scp scp=g.scp", "leave out scp"),
        ("arkwriter location=ark:-", "needs gst-launch-1.0 -q"),
        ("arkwriter location=f.ark manifest=ark:m", "no Kaldi table"),
        ("npywriter location=ark:npy", "no Kaldi table"),
        ("cmvn mode=global write-stats=ark:s ! fakesink", "one matrix"),
    ],
)
def test_a_specifier_that_cannot_be_meant_is_refused(line, message):
    refuse(f"{CORPUS} ! fbank ! {line}", message)
    assert list(Path().iterdir()) == [Path("data")]


@pytest.mark.parametrize("options", ["compress=true", "text=true", ""])
def test_a_long_utterance_gives_the_same_bytes_through_a_pipe(options):
    write_wav("a.wav", np.tile(read_wav(SPEECH[-1]), 200))
    make_data("long", [("a", "a", "a.wav"), ("b", "b", SPEECH[0])])
    line = f"corpussrc location=long ! fbank num-mel-bins=80 ! arkwriter {options}"
    launch(f"{line} location=f.ark scp=f.scp")
    piped = subprocess.check_output(command(f"-q {line} location=-"), env=environment())
    assert piped == Path("f.ark").read_bytes()
    expected = features("corpussrc location=long ! fbank num-mel-bins=80")
    assert_same(features("arkreader location=f.scp"), expected, 0.2)


@pytest.mark.parametrize("element", ["cmvn write-stats=out", "energy-vad write-vad=out"])
def test_a_file_of_no_utterances_is_refused_with_the_first_reason(element):
    Path("wav.scp").write_text("a lost.wav\nb gone.wav\n")
    line = f"corpussrc location=wav.scp on-error=skip ! mfcc ! {element} ! fakesink"
    refuse(line, "'out' was not written; the first is a: .*lost.wav")
    assert not Path("out").exists()
