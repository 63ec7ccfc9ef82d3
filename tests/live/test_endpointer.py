"""The endpointer on streams: what it finds, what works behind it, and what is stored."""

import json
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cutting import (
    RATE,
    STORE,
    assert_found,
    clips,
    cut,
    noise,
    pauses,
    segments,
    source,
    talk,
    times,
)
from livesupport import LIVE_STDIN, RAW, needs_pulse, offline
from support import (
    SPEECH,
    assert_log_mel_close,
    attempt,
    command,
    environment,
    launch,
    needs_kaldi,
    peak_megabytes,
    read_ark,
    refuse,
    shell,
    size_of,
    write_wav,
)


def part(samples, start, end, rate=RATE):
    return samples[round(start * rate) : round(end * rate)]


def sentence():
    return max(clips(), key=len)


@pytest.mark.parametrize("kind", ["white", "pink", "babble"])
def test_hits_and_false_cuts(kind):
    """A small version of the report in docs/endpointer.md."""
    draw = np.random.default_rng(1)
    speech, truth = pauses.arrange(draw, clips(), 30)
    if kind == "babble":
        hiss = pauses.babble(draw, len(speech), clips(), 16)
    else:
        hiss = pauses.coloured(draw, len(speech), kind == "pink")
    for ratio, false_cuts, kept in [(30, 0.04, 0.999), (15, 0.07, 0.995), (5, 0.4, 0.95)]:
        score = pauses.score(truth, cut(pauses.mix(speech, hiss, ratio)))
        print(kind, ratio, score)
        assert score.hits >= (0.85 if kind == "babble" else 0.96)
        assert score.false_cuts <= false_cuts and score.kept >= kept
        assert score.false_alarms <= (2 if kind == "babble" else 0)


def test_each_utterance_is_the_samples_that_its_place_names():
    samples, truth = talk()
    both = f"tee name=t ! queue ! {STORE} t. ! queue ! filesink location=out.raw"
    launch(f"{source(samples)} ! endpointer ! {both}")
    assert_found(times(), truth)
    assert list(segments()) == [f"in-000000{number}" for number in (1, 2, 3, 4)]
    assert {place[0] for place in segments().values()} == {"in"}
    parts = [part(samples, *place) for place in times()]
    assert Path("out.raw").read_bytes() == np.concatenate(parts).tobytes()


def test_no_buffer_size_or_format_changes_a_decision():
    samples, _ = talk(3, ratio=10)
    samples = samples[: int(12.3456 * RATE)]
    expected, matrices = cut(samples), Path("a.ark").read_bytes()
    other = np.stack([noise(len(samples) / RATE + 1, 9000)[: len(samples)], samples], axis=1)
    for data, caps, block, options in [
        (samples, RAW, 77, ""),
        (samples, RAW, 1 << 24, ""),
        (samples.astype("<i4") << 16, RAW.replace("S16", "S32"), 1000, ""),
        (samples / np.float32(32768), RAW.replace("S16", "F32"), 1001, ""),
        (samples / np.float64(32768), RAW.replace("S16", "F64"), 4096, ""),
        (samples.astype(">i2"), RAW.replace("LE", "BE"), 333, ""),
        (other.astype("<i2"), RAW.replace("channels=1", "channels=2"), 4096, "channel=1"),
    ]:
        store = STORE.replace("fbank", f"fbank {options}")
        launch(f"{source(data, caps, block)} ! endpointer {options} ! {store}")
        assert times().tolist() == expected.tolist(), caps
        assert Path("a.ark").read_bytes() == matrices, caps


@needs_kaldi
@pytest.mark.parametrize("rate", [8000, 16000, 22050])
def test_kaldi_extracts_the_same_samples(rate):
    samples, truth = talk(3)
    shell(f"sox -D {write_wav('in.wav', samples)} -r {rate} call.wav")
    store = STORE.replace("fbank", f"fbank sample-frequency={rate}")
    launch(
        f"filesrc location=call.wav ! wavparse ! endpointer ! tee name=t ! queue ! {store} "
        "t. ! queue ! filesink location=out.raw"
    )
    assert_found(times(), truth)
    Path("wav.scp").write_text("call call.wav\n")
    shell("extract-segments scp:wav.scp segments ark:audio.ark")
    files = re.split(rb"call-\d{7} RIFF.{40}", Path("audio.ark").read_bytes(), flags=re.DOTALL)
    assert b"".join(files) == Path("out.raw").read_bytes()
    theirs = read_ark(
        shell(f"compute-fbank-feats --dither=0 --sample-frequency={rate} ark:audio.ark ark:-")
    )
    assert list(theirs) == list(read_ark("a.ark"))
    for key, matrix in read_ark("a.ark").items():
        assert_log_mel_close(matrix, theirs[key])


@pytest.mark.parametrize("limit", [0.5, 2.345, 30])
def test_long_speech_is_cut_without_a_loss(limit):
    speech = np.resize(np.concatenate(clips()), 70 * RATE)
    samples = np.concatenate([np.zeros(RATE), speech, np.zeros(RATE)]) + noise(72, 30)
    found = cut(samples, f"max-duration={limit}" if limit != 30 else "")
    lengths = np.round(np.diff(found) * RATE)
    assert lengths.max() <= limit * RATE and lengths[:-1].min() >= limit * RATE / 2
    assert found[0, 0] < 1 and found[-1, 1] >= 71 and (found[1:, 0] == found[:-1, 1]).all()


def test_the_cut_lies_in_the_quietest_place():
    speech = np.resize(np.concatenate(clips()), 14 * RATE)
    speech[int(7.3 * RATE) : int(7.5 * RATE)] = 0
    found = cut(speech + noise(14, 10), "max-duration=10")
    assert len(found) == 2 and 7.3 < found[0, 1] < 7.5


def test_the_options():
    word, gap = min(clips(), key=len), np.zeros(RATE)
    samples = np.concatenate([gap, word, gap, word, gap, gap])
    samples += noise(len(samples) / RATE, 30)
    plain = cut(samples)
    assert len(plain) == 2 and len(cut(samples, "min-silence=1.2")) == 1
    np.testing.assert_allclose(cut(samples, "padding=0"), plain + np.array([0.25, -0.25]))
    wide = cut(samples, "padding=5")
    assert wide[0, 0] == 0 and wide[0, 1] == wide[1, 0] == pytest.approx(plain[0, 1] + 0.35)
    for options in ("min-speech=3", "threshold=70"):
        refuse(
            f"filesrc location=in.raw ! {RAW} ! endpointer {options} ! {STORE}",
            "in: endpointer has found no speech",
        )


def test_speech_from_the_first_sample_to_the_last():
    for clip in clips():
        loudest = np.abs(clip[: RATE // 2]).argmax()
        samples = np.concatenate([clip[loudest:], np.zeros(RATE), clip[:-777]])
        found = cut(samples + noise(len(samples) / RATE + 1, 100)[: len(samples)])
        assert len(found) == 2 and found[0, 0] == 0
        assert found[1, 1] == pytest.approx(len(samples) / RATE, abs=1e-6)


FAULTS = {
    "clipped": lambda x, t: x * 30,
    "shifted": lambda x, t: x + 15000,
    "drifting": lambda x, t: x + 9000 * np.sin(t),
    "faint": lambda x, t: x / 40,
    "hum": lambda x, t: x + sum(6000 / n**2 * np.sin(2 * np.pi * 50 * n * t) for n in (1, 3, 5)),
    "whistle": lambda x, t: x + 1000 * np.sin(2 * np.pi * 1000 * t),
    "dropouts": lambda x, t: x * (t % 0.5 > 0.04),
    "clicks": lambda x, t: x + 20000 * (np.round(t * RATE) % 5000 == 100),
    "noise that grows": lambda x, t: x + noise(t[-1] + 1, 30)[: len(t)] * 10 ** (t / t[-1] / 2),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_microphone(fault):
    samples, truth = talk()
    found = cut(FAULTS[fault](samples.astype(float), np.arange(len(samples)) / RATE))
    score = pauses.score(truth, found)
    assert (score.hits, score.false_cuts, score.false_alarms) == (1, 0, 0) and score.kept > 0.995


@pytest.mark.parametrize(
    ("before", "after"), [(0, 300), (10, 300), (100, 300), (300, 10), (300, 0)]
)
def test_a_step_in_the_noise_is_not_speech(before, after):
    samples = np.concatenate([noise(12, before), noise(25, after)])
    samples[25 * RATE :][: len(sentence())] += sentence()
    assert_found(cut(samples), [[25, 25 + len(sentence()) / RATE]], 0.3)


def test_faint_speech_just_before_loud_noise_is_kept():
    samples = np.concatenate([noise(3, 5), sentence() / 10, noise(20, 3000)])
    ((start, end),) = cut(samples)
    assert start < 3 and end > 3 + len(sentence()) / RATE


def test_nan_counts_as_zero():
    samples, truth = talk()
    floats = samples / np.float32(32768)
    floats[::4001], floats[5::16001], floats[:100] = np.nan, np.inf, 1e38
    said = launch(f"{source(floats, RAW.replace('S16', 'F32'))} ! endpointer ! {STORE}")
    assert "in has samples that are NaN" in said
    assert_found(times(), truth)


@pytest.mark.parametrize("wave", ["silence", "white-noise", "ticks sine-periods-per-tick=300"])
def test_endless_input_takes_no_more_memory(wave):
    def peak(seconds):
        caps = (
            RAW.replace("16000", "8000").replace("channels=1", "channels=4").replace("S16", "F32")
        )
        line = f"audiotestsrc wave={wave} samplesperbuffer=8000 num-buffers={seconds} ! {caps}"
        env = {"ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=1"}
        return peak_megabytes(f"-q {line} ! endpointer ! fakesink", env)

    # The longer input has 77 MB.
    assert peak(600) < peak(60) + 7.8


def test_messages_tell_when_speech_begins_and_ends():
    samples, truth = talk()
    line = f"-m {source(samples)} ! endpointer key=mic {{}} ! fakesink"
    pattern = r"speech-(\w+), recording=\(string\)mic, time=\(double\)([\d.]+)"
    told = re.findall(pattern, launch(line.format("")))
    assert [kind for kind, _ in told] == ["start", "end"] * 4
    np.testing.assert_allclose([float(time) for _, time in told], truth.ravel(), atol=0.15)
    assert "speech-start" not in launch(line.format("post-messages=false"))


WHOLE = {
    "fbank ! cmvn": "",
    "fbank ! cmvn mode=utterance": "",
    "fbank subtract-mean=true": "",
    "fbank preset=whisper pad-duration=30": "",
    "fbank preset=nemo": "",
    "fbank preset=ast": "",
    "fbank cut-duration=1": "",
    "fbank ! spec-augment": "",
    f"noise-augment location={SPEECH[0].parent} probability=1 ! fbank": "",
    f"reverb-augment location={SPEECH[0].parent} probability=1 ! fbank": "",
    "crop-augment duration=1 ! fbank": "",
    "waveform normalize=true ! fbank": "",
    "speed-augment expand=true ! fbank": "",
    "pitchfeat": "",
    "mfcc ! energy-vad ! select-voiced": "",
    "fbank": "compress=true",
}


@pytest.mark.parametrize("chain", WHOLE)
def test_what_needs_a_whole_utterance_works_on_live_input(chain):
    samples, _ = talk(2, seed=3)
    writer = f"arkwriter location=a.ark {WHOLE[chain]}"
    refuse(f"audiotestsrc is-live=true ! {chain} ! {writer}", "put endpointer")
    launch(f"{source(samples)} ! endpointer key=a ! {chain} ! {writer}")
    expected = Path("a.ark").read_bytes()
    assert b"a-0000002 " in expected
    line = f"{source(samples, block=320)} ! identity sync=true ! endpointer key=a ! queue"
    launch(f"{line} ! {chain} ! {writer}")
    assert Path("a.ark").read_bytes() == expected


def test_pictures_and_a_pipe_work_on_live_input():
    samples, _ = talk(2)
    live = f"{LIVE_STDIN} ! endpointer ! fbank dither=0"
    refuse("audiotestsrc is-live=true ! fbank ! featscope mode=utterance ! fakesink", "endpointer")
    refuse("-q audiotestsrc is-live=true ! fbank ! arkwriter location=-", "put endpointer")
    samples.tofile("in.raw")
    with Path("in.raw").open("rb") as file:
        pictures = "featscope mode=utterance ! multifilesink location=%d.rgb"
        launch(f"{live} ! {pictures}", stdin=file)
    assert sorted(path.name for path in Path().glob("*.rgb")) == ["0.rgb", "1.rgb"]
    piped = subprocess.check_output(
        command(f"-q {live} ! arkwriter location=-"), env=environment(), input=samples.tobytes()
    )
    for matrix, place in zip(read_ark(piped).values(), cut(samples), strict=True):
        assert matrix.tobytes() == offline(part(samples, *place), "fbank dither=0").tobytes()


@pytest.mark.parametrize("writer", ["arkwriter", "arkwriter compress=true", "npywriter"])
def test_what_has_ended_survives_a_kill(start, writer):
    samples, _ = talk(3)
    line = f"{LIVE_STDIN} ! endpointer ! fbank ! {writer} segments=segments"
    whole = start(f"{line} location=whole")
    whole.feed(samples)
    whole.finish()
    lines = Path("segments").read_text().splitlines(keepends=True)

    killed = start(f"{line} location=out")
    killed.feed(part(samples, 0, times()[2, 0] + 0.5))
    journal = lambda: "".join(path.read_text() for path in Path().rglob("*journal"))  # noqa: E731
    killed.until(lambda: journal().count("\nwritten") == 2, "two utterances")
    killed.dispose()
    launch(f"{source(samples)} ! endpointer ! fbank ! {writer} location=out")
    assert Path("out.recovered.segments").read_text() == "".join(lines[:2])
    if writer == "npywriter":
        saved = {path.name: path.read_bytes() for path in Path("out.recovered").iterdir()}
        names = ["stream-0000001.npy", "stream-0000002.npy"]
        assert saved == {name: Path("whole", name).read_bytes() for name in names}
    else:
        archive = Path("whole").read_bytes()
        assert Path("out.recovered").read_bytes() == archive[: archive.index(b"stream-0000003")]


@pytest.mark.parametrize("speaks", [True, False])
def test_a_stop_without_eos_tells_what_is_lost(start, speaks):
    samples, truth = talk(2)
    capture = start(f"-m {LIVE_STDIN} ! endpointer ! {STORE}")
    capture.feed(part(samples, 0, truth[1, 0] + (0.5 if speaks else -0.05)))
    capture.until(lambda: size_of("a.ark.partial"), "the first utterance")
    capture.until(lambda: capture.said().count("speech-start") == 1 + speaks, "the speech")
    capture.until(lambda: "\nwritten" in Path("a.ark.journal").read_text(), "its record")
    capture.send_signal(signal.SIGINT)
    assert bool(capture.wait(60)) == speaks, capture.said()
    lost = re.findall(r"^ERROR.* in stream from ([\d.]+) s on is lost", capture.said(), re.M)
    assert [float(time) for time in lost] == pytest.approx([truth[1, 0]] * speaks, abs=0.15)
    assert list(read_ark("a.ark")) == list(segments()) == ["stream-0000001"]


def test_a_sibling_behind_a_tee_does_not_wait_for_speech():
    samples, truth = talk(1)
    samples = np.concatenate([noise(30, 47).astype("<i2"), samples])
    launch(
        f"{source(samples)} ! audioconvert ! tee name=t ! queue ! fakesink "
        "t. ! queue ! endpointer ! fbank preset=whisper ! tee name=u ! queue ! fakesink "
        "u. ! queue ! arkwriter location=a.ark segments=segments manifest=m.json"
    )
    assert_found(times(), truth + 30)
    elements = json.loads(Path("m.json").read_text())["elements"]
    (settings,) = (each["settings"] for each in elements if each["element"] == "endpointer")
    assert settings["min-silence"] == 0.6 and settings["max-duration"] == 30


def test_a_file_that_is_cut_short_is_not_taken_for_whole():
    samples, _ = talk(3)
    data = Path(write_wav("in.wav", samples)).read_bytes()
    shell("flac -s in.wav")
    Path("in.flac").write_bytes(Path("in.flac").read_bytes()[: len(data) // 3])
    result = attempt(f"filesrc location=in.flac ! decodebin ! endpointer ! {STORE}")
    assert result.returncode and not Path("a.ark").exists(), result.stdout


@needs_pulse
def test_a_microphone_with_a_sink_on_the_clock(start, microphone):
    word = min(clips(), key=len).astype("<i2")
    capture = start(
        f"-e -m pulsesrc buffer-time=2000000 ! {RAW} ! endpointer ! tee name=t "
        "! queue ! fbank preset=whisper ! arkwriter location=a.ark "
        "t. ! filesink location=out.raw buffer-mode=unbuffered sync=true",
        env=microphone.env,
    )
    capture.until(lambda: "async-done" in capture.said(), "the sink to start before any speech")
    for number in (1, 2):
        microphone.play(write_wav("word.wav", word))
        heard = lambda n=number: Path("out.raw").read_bytes().count(word.tobytes()) == n  # noqa: E731
        capture.until(heard, "the utterance")
    assert "Dropped" not in capture.finish(signal.SIGINT)
    assert len(read_ark("a.ark")) == 2 and size_of("out.raw") < 2 * (word.nbytes + 2 * RATE)


@pytest.mark.parametrize(
    ("chain", "cause"),
    [
        ("endpointer max-duration=1 padding=0.6", "at least twice padding"),
        ("endpointer min-silence=0", "min-silence"),
        ("endpointer channel=1", "no channel 1"),
        ("endpointer channel=1 downmix=true", "exclude each other"),
        ("endpointer 'key=a b'", "key: "),
        ("speed-augment ! endpointer", "put it behind endpointer"),
        ("audio/x-raw,rate=384000,channels=32,format=F32LE ! endpointer", "more than 1 GiB"),
        ("identity", "put endpointer before the front end, or leave out segments"),
    ],
)
def test_what_is_refused(chain, cause):
    """At once, since this input has no end."""
    refuse(f"audiotestsrc is-live=true ! {chain} ! {STORE}", cause)
    assert not list(Path().glob("a.ark*"))


def test_a_manifest_names_segments_only_if_they_are_written():
    for option, expected in [("", {}), ("segments=s", {"segments": "s"})]:
        writer = f"arkwriter location=a.ark manifest=m.json {option}"
        launch(f"{source(talk(1)[0])} ! endpointer ! fbank ! {writer}")
        settings = json.loads(Path("m.json").read_text())["elements"][-1]["settings"]
        assert {name: settings[name] for name in settings.keys() & {"segments"}} == expected
