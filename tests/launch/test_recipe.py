"""The recipe as a user runs it: what it says, what it writes, and that its bytes do not vary."""

import random
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import (
    SPEECH,
    all_speech,
    assert_same,
    command,
    environment,
    features,
    launch,
    make_data,
    needs,
    read_ark,
    read_wav,
    shell,
    write_wav,
)


def recipe(cmvn="", every="", source=""):
    return (
        f"corpussrc location=data {source} ! fbank num-mel-bins=80 {every} ! deltas {every} "
        f"! cmvn {cmvn} {every}"
    )


def test_both_writers_behind_a_tee(data):
    said = launch(
        f"{recipe()} ! tee name=t ! queue ! arkwriter location=feats.ark scp=feats.scp "
        "t. ! queue ! npywriter location=npy"
    )
    assert re.search(r"read 10 of 10 utterances, 34.4 s at \d+ times real time", said)
    assert re.search(
        r"feats.ark: wrote 10 utterances \(34.4 s of audio\), skipped 0, on cpu \(\w+\)", said
    )
    assert said.count("computing on cpu") == 1

    matrices = read_ark("feats.ark")
    assert_same({key: np.load(f"npy/{key}.npy") for key in matrices}, matrices)
    assert sorted(p.name for p in Path().iterdir()) == ["data", "feats.ark", "feats.scp", "npy"]
    for speaker in ["cards", "librivox"]:
        frames = np.concatenate([m for key, m in matrices.items() if key.startswith(speaker)])
        assert frames.shape[1] == 240
        assert np.abs(frames.mean(0, dtype=np.float64)).max() < 1e-5
        assert frames[:, :80].std(0).min() > 0.5


@pytest.mark.parametrize("mode", ["speaker", "utterance", "global", "sliding"])
@pytest.mark.parametrize("seed", range(3))
def test_bytes_depend_on_neither_threads_nor_order_nor_memory(mode, seed):
    draw = random.Random(seed)
    speech = all_speech()
    utterances = []
    for i in range(40):
        start, length = draw.randrange(len(speech) - 60000), draw.choice([400, 700, 9000, 60000])
        utterances.append(
            (f"u{i}", f"s{i // 7}", write_wav(f"{i}.wav", speech[start : start + length]))
        )
    cmvn = f"mode={mode} norm-vars=true"
    make_data("data", utterances)
    expected = features(recipe(cmvn, "threads=1", "threads=1"))

    draw.shuffle(utterances)
    make_data("data", utterances)
    threads, memory = f"threads={draw.choice([2, 3, 8])}", draw.choice([0, 300_000, 2_000_000])
    got = features(recipe(f"{cmvn} max-memory={memory}", threads, threads))
    assert_same(got, {key: expected[key] for key, _, _ in utterances})


def test_seed_and_epoch_change_the_dither(data):
    runs = [
        features(f"corpussrc location=data {source} ! fbank {option}")["cards-001"].tobytes()
        for source, option in [("", ""), ("", ""), ("epoch=1", ""), ("", "seed=1")]
    ]
    assert runs[0] == runs[1]
    assert len(set(runs)) == 3


def test_every_kind_of_input_gives_the_same_features():
    Path("folder").mkdir()
    samples = read_wav(SPEECH[0])
    write_wav("folder/a.wav", samples)
    write_wav("stereo.wav", np.stack([samples[::-1], samples], 1))
    write_wav("twice.wav", np.stack([samples, samples], 1))
    samples.tofile("a.raw")
    Path("wav.scp").write_text("a folder/a.wav\n")
    raw = "audio/x-raw,format=S16LE,rate=16000,channels=1"
    expected = features("corpussrc location=folder ! fbank dither=0 ! deltas")
    assert list(expected) == ["a"]

    for source, options in [
        ("corpussrc location=wav.scp", ""),
        ("filesrc location=folder/a.wav ! decodebin", ""),
        (f"filesrc location=a.raw blocksize=1 ! {raw}", ""),
        (f"filesrc location=a.raw blocksize=777 ! {raw}", ""),
        ("filesrc location=stereo.wav ! decodebin ! audioconvert ! audioresample", "channel=1"),
        ("filesrc location=twice.wav ! wavparse", "downmix=true"),
        *(
            (f"corpussrc location=folder ! audioconvert ! audio/x-raw,format={name}", "")
            for name in ["S24LE", "S24_32LE", "S32LE", "F32LE"]
        ),
    ]:
        (got,) = features(f"{source} ! fbank dither=0 {options} ! deltas").values()
        assert np.array_equal(got, expected["a"]), source


@needs("flac")
def test_a_decoded_file_is_named_after_it():
    shell(f"flac -s -o 'my talk.flac' {SPEECH[0]}")
    launch(
        "filesrc location='my talk.flac' ! decodebin ! fbank "
        "! npywriter location=out utt2dur=durations"
    )
    assert np.load("out/my_talk.npy").shape == (108, 23)
    assert Path("durations").read_text() == "my_talk 1.095375\n"


def test_a_test_source_negotiates_the_sample_frequency():
    line = (
        "audiotestsrc num-buffers=10 samplesperbuffer=800 freq=1000 ! fbank sample-frequency=8000"
    )
    (key, matrix), *_ = features(line).items()
    assert (key, matrix.shape) == ("stream", (98, 23))
    centres = 700 * np.expm1(np.linspace(*np.log1p(np.array([20, 4000]) / 700), 25))[1:-1]
    assert matrix.mean(0).argmax() == np.abs(centres - 1000).argmin()


def test_audioresample_keeps_utterances_apart(data):
    tail = (
        "audioresample ! audio/x-raw,rate=8000 ! fbank sample-frequency=8000 dither=0 "
        "! deltas ! cmvn mode=utterance"
    )
    together = features(f"corpussrc location=data ! {tail}")
    for path, matrix in list(zip(SPEECH, together.values(), strict=True))[::3]:
        (alone,) = features(f"filesrc location={path} ! wavparse ! {tail}").values()
        assert np.array_equal(matrix, alone)


def test_property_beats_config_beats_preset(data):
    Path("conf").write_text(
        "# a comment\n--Num_Mel_Bins=30  # another\n--use-energy\n"
        "--channel=-1\n--debug-mel=false\n--high-freq=7000\n"
    )
    explicit = (
        "sample-scale=1 dither=0 snip-edges=false use-energy=true high-freq=7000 num-mel-bins=40"
    )
    expected = features(f"corpussrc location=data ! fbank {explicit}")
    for options in [
        "num-mel-bins=40 config=conf preset=icefall",
        "preset=icefall config=conf num-mel-bins=40",
    ]:
        assert_same(features(f"corpussrc location=data ! fbank {options}"), expected)


@pytest.mark.parametrize("text", ["false", "true"])
def test_standard_output_gets_the_bytes_of_a_file(text):
    line = f"filesrc location={SPEECH[0]} ! wavparse ! fbank ! arkwriter text={text}"
    launch(f"{line} location=file")
    piped = subprocess.run(
        command(f"-q {line} location=-"), env=environment(), capture_output=True, check=True
    )
    assert piped.stdout == Path("file").read_bytes()


def test_a_link_is_written_through(data):
    Path("disk").mkdir()
    Path("out.ark").symlink_to("disk/real.ark")
    assert len(features("corpussrc location=data ! fbank")) == 10
    assert Path("out.ark").is_symlink()
    assert [p.name for p in Path("disk").iterdir()] == ["real.ark"]


def test_the_debug_log_tells_the_story_of_a_run(data):
    line = "corpussrc location=data ! tempo-augment ! fbank ! cmvn ! arkwriter location=f.ark"
    log = launch(line, {"GST_DEBUG": "spf*:5", "GST_DEBUG_NO_COLOR": 1})
    story = [
        "spf-corpus .* lists 10 utterances of 2 speakers",
        "spf-engine .* fbank computes on cpu",
        "spf-tempo-augment .* utterance cards-001: a factor of",
        "spf-fbank .* utterance cards-001: .* give",
        "spf-cmvn .* statistics of 'cards' are complete",
        "spf-arkwriter .* utterance cards-001 is written",
        "spf-store .* checkpoint at 5",
        "spf-system .* renamed 'f.ark.partial' to 'f.ark'",
    ]
    assert re.search("(?s:.*?)".join(story), log)
