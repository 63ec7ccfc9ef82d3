"""A failure names its cause, exits with an error, and leaves an earlier output as it was."""

import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from support import (
    SPEECH,
    command,
    environment,
    features,
    launch,
    make_data,
    read_ark,
    read_wav,
    refuse,
    write_wav,
)

WRITERS = (
    "tee name=t ! queue ! arkwriter location=out/a.ark scp=out/a.scp "
    "t. ! queue ! npywriter location=out/npy"
)
RECIPE = f"corpussrc location=data ! fbank ! deltas ! cmvn ! {WRITERS}"


def final_files():
    return {
        path: path.read_bytes()
        for path in Path("out").rglob("*")
        if path.is_file() and ".partial" not in str(path) and ".journal" not in str(path)
    }


@pytest.fixture(scope="module")
def earlier_output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    make_data(folder / "data")
    (folder / "out").mkdir()
    launch(RECIPE.replace("fbank", "fbank seed=7"), cwd=folder)
    return folder / "out"


@pytest.fixture(autouse=True)
def _earlier_output_survives(_work_in_a_new_directory, data, earlier_output):
    shutil.copytree(earlier_output, "out", symlinks=True)
    before = final_files()
    yield
    assert final_files() == before


def append(name, line):
    with Path("data", name).open("a") as file:
        file.write(f"{line}\n")


def add_utterance(location):
    append("wav.scp", f"z {location}")
    append("utt2spk", "z librivox")
    Path("data/spk2utt").unlink()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "cannot open 'z.wav': No such file"),
        (Path.mkdir, "cannot open 'z.wav': Is a directory"),
        (Path.touch, "'z.wav': it is empty"),
        (lambda path: path.write_bytes(SPEECH[0].read_bytes()[:9000]), "'z.wav': it is cut short"),
        (lambda path: path.write_bytes(bytes(range(256)) * 40), "'z.wav': .*cannot"),
        (lambda path: write_wav(path, np.zeros(900), 8000), "8000 Hz.*allow-upsample=true"),
    ],
)
def test_a_bad_file(make, cause):
    make(Path("z.wav"))
    add_utterance("z.wav")
    refuse(RECIPE, f"wav.scp:11: utterance z: .*{cause}")

    said = launch(
        "corpussrc location=data on-error=skip ! fbank ! deltas ! cmvn "
        "! arkwriter location=skip.ark"
    )
    assert "skipped data/wav.scp:11: utterance z" in said
    assert "wrote 10 utterances (34.4 s of audio), skipped 1" in said
    assert len(read_ark("skip.ark")) == 10


def test_a_key_missing_from_utt2spk():
    append("wav.scp", f"z {SPEECH[0]}")
    refuse(RECIPE, "utterance z of data/wav.scp is missing from data/utt2spk")


def test_a_duplicate_key():
    append("wav.scp", f"cards-002 {SPEECH[0]}")
    refuse(RECIPE, "wav.scp:11: duplicate key cards-002, first on line 2")


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ("fbank num-mel-bins=200", "num-mel-bins=200 is too many"),
        ("fbank num-mel-bins=127", "num-mel-bins=127 is too many"),
        ("fbank num-mel-bins=96 sample-frequency=8000", "num-mel-bins=96 is too many"),
        ("fbank num-mel-bins=-1", "num-mel-bins=-1 is out of range"),
        ("fbank dither=nan", "dither=nan is out of range"),
        ("fbank frame-shift=0", "frame-shift=0"),
        ("fbank high-freq=9000", "high-freq=9000"),
        ("fbank vtln-warp=1.1 high-freq=-600", "vtln-warp needs"),
        ("fbank sample-frequency=22050 round-to-power-of-two=false", "needs an even frame"),
        ("fbank channel=1", "utterance cards-001: the audio has no channel 1"),
        ("fbank sample-frequency=8000 allow-downsample=false", "16000 Hz.*allow-downsample"),
        ("fbank config=absent.conf", "config: cannot open 'absent.conf'"),
        ("fbank config=data/wav.scp", "wav.scp:1: expected --name=value"),
        ("fbank threads=-2", "threads=-2"),
        ("fbank device=left", "device=left"),
        ("fbank backend=cuda", "backend=cuda: "),
        ("fbank ! application/x-speech-features,dim=80", "could not link.*dim=\\(int\\)80"),
        ("fbank ! deltas ! application/x-speech-features,dim=23", "could not link"),
        ("mfcc num-ceps=24", "num-ceps=24 must not exceed"),
        ("plp num-ceps=14", "num-ceps=14 must not exceed lpc-order=12 by more than 1"),
        ("plp lpc-order=0", "lpc-order=0 is out of range"),
        ("plp lpc-order=64", "lpc-order=64 is out of range"),
        ("plp num-mel-bins=5", "lpc-order=12 must be 1 to 11 with num-mel-bins=5"),
        ("plp num-mel-bins=200", "num-mel-bins=200 is too many"),
        ("plp compress-factor=-0.3", "compress-factor=-0.3 is out of range"),
        ("plp use-power=false", 'no property "use-power"'),
        ("spectrogram num-mel-bins=40", 'no property "num-mel-bins"'),
        ("spectrogram vtln-warp=1.1", 'no property "vtln-warp"'),
        ("spectrogram htk-compat=true", 'no property "htk-compat"'),
        ("spectrogram fft-size=256", "fft-size=256 must be even, and at least"),
        ("fbank ! deltas truncate=24", "truncate=24"),
        ("fbank ! deltas delta-window=0", "delta-window=0"),
        ("fbank ! splice left-context=9000", "limit is 65536"),
        ("fbank ! cmvn norm-vars=true norm-means=false", "norm-vars needs norm-means"),
        ("fbank ! cmvn mode=online", "needs global stats"),
        ("fbank ! cmvn stats=absent", "stats=absent: cannot open"),
        ("fbank ! cmvn stats=out/a.ark", "statistics have 2 rows"),
        ("fbank ! cmvn skip-dims=23", "skip-dims names column 23"),
        (
            "fbank ! cmvn write-stats=data/wav.scp/stats",
            "cannot make the folder for 'data/wav.scp/stats'",
        ),
        ("fbank ! identity drop-probability=1", "every utterance was skipped|drops data"),
        ("tempo-augment factor=11 ! fbank", "factor=11 is out of range"),
        ("speed-augment min-factor=0.05 ! fbank", "min-factor=0.05 is out of range"),
        ("tempo-augment min-factor=1.3 ! fbank", "min-factor=1.3 exceeds max-factor"),
        ("tempo-augment probability=1.5 ! fbank", "probability=1.5"),
        ("speed-augment factors=0.9,,1.1 ! fbank", "factors=0.9,,1.1 must be"),
        ("speed-augment factors=0.9,20 ! fbank", "factors=0.9,20 must be"),
        ("speed-augment factor=1.1 factors=0.9 ! fbank", "alternatives"),
        ("tempo-augment expand=true ! fbank", "expand needs factors"),
        ("volume-augment min-gain=3 ! fbank", "min-gain=3 exceeds"),
        ("fbank ! spec-augment time-share=2", "time-share=2"),
    ],
)
def test_an_impossible_setting(elements, cause):
    refuse(f"corpussrc location=data ! {elements} ! {WRITERS}", cause)


def test_an_unknown_vector_level():
    refuse(RECIPE, "SPEECHFEAT_CPU=fast must be", {"SPEECHFEAT_CPU": "fast"})


def test_global_statistics_of_a_shard():
    line = RECIPE.replace("cmvn", "cmvn mode=global").replace("=data", "=data shard=1/2")
    refuse(line, "on a shard needs stats")


def test_statistics_that_do_not_fit():
    launch("corpussrc location=data shard=1/2 ! fbank ! cmvn write-stats=stats ! fakesink")
    refuse(RECIPE.replace("cmvn", "cmvn stats=stats"), "for 23 columns, but the features have 69")
    refuse(RECIPE.replace("deltas ! cmvn", "cmvn stats=stats"), "has nothing for speaker librivox")


def test_a_full_disk():
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    env = {"GST_REGISTRY_UPDATE": "no"}
    refuse(RECIPE, "cannot write 'out/.*partial.*': File too large", env, preexec_fn=limit)
    spilling = RECIPE.replace("cmvn", "cmvn max-memory=0")
    refuse(spilling, "cannot write a temporary file", env, preexec_fn=limit)
    refuse("corpussrc location=data ! fbank ! arkwriter location=/dev/full", "No space left")
    refuse(
        "corpussrc location=data ! fbank ! arkwriter location=out/a.ark scp=/dev/full",
        "No space left",
    )


def test_an_error_upstream_of_a_stream():
    line = f"filesrc location={SPEECH[5]} ! wavparse ! identity error-after=20 ! fbank ! deltas"
    refuse(f"{line} ! {WRITERS}", "identity")
    refuse(f"{line} ! cmvn mode=global write-stats=out/stats ! fakesink", "identity")


def test_standard_output_without_quiet():
    refuse("corpussrc location=data ! fbank ! arkwriter location=-", "needs gst-launch-1.0 -q")


def test_a_reader_that_goes_away():
    reading, writing = os.pipe()
    os.close(reading)
    line = "-q corpussrc location=data ! fbank ! arkwriter location=-"
    result = subprocess.run(
        command(line), env=environment(), stdout=writing, stderr=subprocess.PIPE, check=False
    )
    os.close(writing)
    assert result.returncode == 1
    assert b"Broken pipe" in result.stderr


@pytest.mark.parametrize("flag", ["", "-e"])
@pytest.mark.parametrize(
    "tail", [f"cmvn ! {WRITERS}", "cmvn write-stats=out/stats ! fakesink async=false"]
)
def test_ctrl_c(flag, tail):
    # The last entry waits for a FIFO that nobody writes to, so the run cannot end by itself.
    os.mkfifo("never")
    add_utterance("never")
    line = f"{flag} corpussrc location=data ! fbank ! {tail}"
    with subprocess.Popen(
        command(line),
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            assert any("New clock" in said for said in process.stdout)
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=60)[0]
        finally:
            process.kill()
    assert process.returncode > 0, said
    assert "interrupted before the end of the input" in said


def test_too_short_is_left_out_and_said():
    short = write_wav("short.wav", read_wav(SPEECH[0])[:399])
    make_data("some", [("a", "s", short), ("b", "s", SPEECH[0]), ("c", "s", short)])
    make_data("one", [("b", "s", SPEECH[0])])
    said = launch("corpussrc location=some ! fbank ! cmvn ! arkwriter location=some.ark")
    assert said.count("too short for one frame") == 2
    expected = features("corpussrc location=one ! fbank ! cmvn")
    assert np.array_equal(read_ark("some.ark")["b"], expected["b"])
    refuse(
        f"filesrc location=short.wav ! wavparse ! fbank ! cmvn ! {WRITERS}",
        "too short for one frame",
    )
