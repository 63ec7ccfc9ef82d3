"""Where noise-augment and reverb-augment get their clips from."""

import json
import os
import shutil
import tarfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from banks import RATE, attributes, looped, noise, power, room, speech, write_bank
from speechfeat import Pipeline
from support import (
    SPEECH,
    assert_same,
    attempt,
    bytes_read,
    features,
    launch,
    make_data,
    refuse,
    shell,
)

ELEMENTS = ["noise-augment", "reverb-augment"]


def outputs(line, count=6):
    front = Pipeline(line)
    return np.stack([front(SPEECH[0], key=str(number)) for number in range(count)])


@pytest.mark.parametrize("element", ELEMENTS)
def test_every_kind_of_list_gives_the_same(element):
    write_bank("bank", {"a": room(9000), "b": room(70000, 1)})
    shell("mkdir flac && cd bank && flac -s --output-prefix=../flac/ *.wav")
    Path("wav.scp").write_text("a bank/a.wav\nb cat bank/b.wav |\n")
    records = [{"audio_filepath": f"bank/{key}.wav", "duration": 1} for key in "ab"]
    Path("nemo.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    with tarfile.open("shard.tar", "w") as shard:
        for key in "ab":
            shard.add(f"flac/{key}.flac", f"{key}.flac")
    line = f"{element} probability=1 location="
    expected = outputs(line + "bank")
    for location in ["flac", "wav.scp allow-commands=true", "nemo.jsonl", "shard.tar"]:
        assert np.array_equal(outputs(line + location), expected), location
    with pytest.raises(speechfeat.Error, match="allow-commands=true"):
        Pipeline(line + "wav.scp")


@pytest.mark.parametrize("rate", [8000, 11025, 16001, 44100, 48000])
def test_a_part_is_resampled_as_the_whole_is(rate):
    write_bank("bank", {"a": noise(12 * rate)}, rate)
    make_data("data")
    whole = Pipeline("waveform allow-upsample=true")("bank/a.wav")
    line = "noise-augment location=bank probability=1 snr=0"
    for number, (key, fields) in enumerate(attributes(f"corpussrc location=data ! {line}").items()):
        clean = speech(number)
        part = looped(whole, round(float(fields["noise-starts"]) * RATE), len(clean))
        expected = clean + part * np.sqrt(power(clean) / power(part))
        assert np.abs(Pipeline(line)(SPEECH[number], key=key) - expected).max() < 3e-7


@pytest.mark.filterwarnings("ignore:a whole recording was decoded")
@pytest.mark.parametrize("ending", ["wav", "flac", "ogg"])
@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_the_cache_and_threads_change_no_byte(rate, ending):
    write_bank("plain", {str(n): noise(rate * (1 + 4 * n), n) for n in range(3)}, rate)
    shell(f"mkdir bank; for n in 0 1 2; do ffmpeg -v error -i plain/$n.wav bank/$n.{ending}; done")
    line = "noise-augment location=bank probability=1 min-clips=1 max-clips=2 max-memory="
    expected = outputs(line + "0", 24)
    for memory in [100_000, 1 << 30]:
        front = Pipeline(f"{line}{memory}")
        with ThreadPoolExecutor(4) as pool:
            calls = [pool.submit(front, SPEECH[0], key=str(n)) for n in reversed(range(24))]
        assert np.array_equal([call.result() for call in reversed(calls)], expected)


@pytest.mark.parametrize("ending", ["wav", "flac"])
def test_only_the_part_that_is_needed_is_read_and_only_once(ending):
    write_bank("plain", {"long": noise(600 * RATE)})
    shell(f"mkdir bank; sox plain/long.wav bank/long.{ending}")
    front = Pipeline("noise-augment location=bank probability=1")
    clean = speech()[:RATE].astype(np.float32)
    amounts = []
    for _ in range(2):
        before = bytes_read()
        front(clean, RATE, key="u")
        amounts.append(bytes_read() - before)
    assert 20_000 < amounts[0] < 1_000_000 and amounts[1] < 1000


def test_what_is_kept_stays_within_max_memory():
    write_bank("bank", {"long": noise(120 * RATE)})
    clean = speech()[:RATE].astype(np.float32)
    second_rounds = []
    for memory in [1 << 30, 1 << 20]:
        front = Pipeline(f"noise-augment location=bank probability=1 max-memory={memory}")
        for _ in range(2):
            before = bytes_read()
            for key in range(100):
                front(clean, RATE, key=str(key))
        second_rounds.append(bytes_read() - before)
    assert second_rounds[0] < 1000 and second_rounds[1] > 2_000_000


@pytest.mark.parametrize("element", ELEMENTS)
@pytest.mark.parametrize(
    ("location", "message"),
    [("", "location is not set"), ("location=nowhere", "nowhere"), ("location=empty", "empty")],
)
def test_a_bank_without_clips_is_an_error_at_the_start(element, location, message):
    Path("empty").mkdir()
    Path("empty/README").write_text("no audio")
    make_data("data")
    line = f"{element} {location} probability=0"
    refuse(f"corpussrc location=data ! {line} ! fakesink", message)
    with pytest.raises(speechfeat.Error, match=message):
        Pipeline(line)


def spoil(path, how):
    if how == "garbage":
        Path(path).write_bytes(b"not audio" * 100)
    elif how == "missing":
        Path(path).unlink()
    elif how == "nan":
        np.full(9000, np.nan, "<f4").tofile("nan.raw")
        shell(f"ffmpeg -v error -y -f f32le -ar 16000 -i nan.raw -c pcm_f32le {path}")
    else:
        data = bytearray(shell(f"flac -sc {path}"))
        data[-500] ^= 1
        Path(path).write_bytes(data)


@pytest.mark.parametrize("element", ELEMENTS)
@pytest.mark.parametrize("how", ["garbage", "missing", "nan", "flipped"])
def test_a_bad_clip_is_a_fault_of_those_who_draw_it(element, how):
    write_bank("bank", {"good": room(9000), "bad": room(9000, 1)})
    Path("wav.scp").write_text("good bank/good.wav\nbad bank/bad.wav\n")
    make_data("data")
    source, line = "corpussrc location=data", f"{element} location=wav.scp probability=1 ! fbank"
    drawn = attributes(f"{source} ! {line}")
    healthy = features(f"{source} ! {line}")
    spared = {key: rows for key, rows in healthy.items() if "bad" not in drawn[key].values()}
    assert 0 < len(spared) < len(healthy)

    spoil("bank/bad.wav", how)
    refuse(f"{source} ! {line} ! fakesink", r"utterance .*wav\.scp:2: clip bad: ")
    resampled = f"{source} on-error=skip ! audioresample ! audio/x-raw,rate=32000 ! {line}"
    assert list(features(resampled)) == list(spared)
    for threads in [1, 4]:
        assert_same(features(f"{source} on-error=skip ! {line} threads={threads}"), spared)
    corpus = speechfeat.Corpus("data", on_error="skip")
    with pytest.warns(speechfeat.DataWarning, match="clip bad"):
        batches = list(speechfeat.Loader(corpus, line, max_utterances=3))
    assert sorted(key for batch in batches for key in batch.keys) == list(spared)


@pytest.mark.parametrize("element", ELEMENTS)
def test_one_file_is_a_bank(element):
    write_bank("bank", {"a": room()})
    line = f"{element} probability=1 location=bank"
    assert np.array_equal(outputs(f"{line}/a.wav"), outputs(line))
    os.truncate("bank/a.wav", 9000)
    with pytest.raises(speechfeat.Error, match=r"clip a: .*cut short[^;]*$"):
        outputs(f"{line}/a.wav")


def test_a_bank_that_is_decoded_again_and_again_warns():
    write_bank("plain", {"a": noise(30 * RATE)})
    shell("ffmpeg -v error -i plain/a.wav a.mp3")
    with pytest.warns(speechfeat.DataWarning, match="whole recording was decoded.*clip a"):
        outputs("noise-augment location=a.mp3 probability=1 max-memory=1000000")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        outputs("noise-augment location=a.mp3 probability=1")


def test_a_response_past_the_limit_is_refused():
    write_bank("bank", {"hall": room(70 * RATE)})
    with pytest.raises(speechfeat.Error, match=r"hall lasts 70\.0 s.*at most 65\.5 s"):
        outputs("reverb-augment location=bank probability=1")


@pytest.mark.parametrize("change", ["none", "added", "rewritten"])
def test_the_journal_pins_the_bank(change):
    write_bank("bank", {"a": noise(9000), "b": noise(9000, 1)})
    shutil.copy(SPEECH[0], "last.wav")
    make_data("data", [(str(n), str(n), path) for n, path in enumerate([*SPEECH, "last.wav"])])
    line = "corpussrc location=data ! noise-augment location=bank probability=1 ! fbank"
    Path("last.wav").rename("away.wav")
    assert attempt(f"{line} ! arkwriter location=f.ark").returncode > 0
    Path("away.wav").rename("last.wav")

    if change == "none":
        assert "resuming after" in launch(f"{line} ! arkwriter location=f.ark resume=true")
        features(line)
        assert Path("f.ark").read_bytes() == Path("out.ark").read_bytes()
    else:
        write_bank("bank", {"c" if change == "added" else "a": noise(9000, 2)})
        refuse(
            f"{line} ! arkwriter location=f.ark resume=true", "bank of noise-augment has changed"
        )
