"""Real speech through a real audio server."""

import re
import signal
from pathlib import Path

import numpy as np
import pytest
from livesupport import RAW, RECIPE, SHORT, find_rows, needs_pulse, offline
from support import read_ark, read_wav, refuse, size_of

pytestmark = needs_pulse

TAP = "tee name=audio ! filesink location=heard.raw buffer-mode=unbuffered sync=false async=false"
# A ring buffer this long loses nothing on a busy machine.
CAPTURE = f"pulsesrc buffer-time=4000000 ! {RAW} ! {TAP} audio."


def speak(capture, microphone):
    capture.until(lambda: size_of("heard.raw"), "the capture to start")
    microphone.play(SHORT)
    end = read_wav(SHORT)[-800:].tobytes()
    capture.until(lambda: end in Path("heard.raw").read_bytes(), "the speech to arrive")


def test_live_features_are_those_of_the_recording(start, microphone):
    chains = {
        "recipe": RECIPE,
        "mfcc": "mfcc snip-edges=false ! splice ! cmvn mode=sliding center=true cmn-window=50",
        "narrow": "fbank sample-frequency=8000 ! cmvn mode=sliding norm-vars=true",
        "augmented": "tempo-augment factor=1.1 ! speed-augment ! volume-augment ! fbank",
    }
    branches = " audio. ".join(
        f"! queue ! {chain} ! arkwriter location={name}.ark" for name, chain in chains.items()
    )
    capture = start(f"-e {CAPTURE} {branches}", env=microphone.env)
    speak(capture, microphone)
    capture.finish(signal.SIGINT)

    heard = np.fromfile("heard.raw", "<i2")
    for name, chain in chains.items():
        assert read_ark(f"{name}.ark")["stream"].tobytes() == offline(heard, chain).tobytes(), name


def test_ctrl_c_without_draining_loses_only_the_look_ahead(start, microphone):
    capture = start(f"{CAPTURE} ! {RECIPE} ! arkwriter location=a.ark", env=microphone.env)
    speak(capture, microphone)
    capture.finish(signal.SIGINT)

    live, whole = read_ark("a.ark")["stream"], offline(np.fromfile("heard.raw", "<i2"), RECIPE)
    assert find_rows(live, whole) == 0
    # The look-ahead of deltas, and the buffer that was on its way through the tee.
    assert len(whole) - len(live) in (4, 5)


def pipeline_latency(start, microphone, chain):
    """In milliseconds, as the pipeline has configured it by the time that data flows."""
    Path("out").unlink(missing_ok=True)
    sink = "filesink location=out buffer-mode=unbuffered sync=true processing-deadline=0"
    capture = start(
        f"pulsesrc ! {RAW} ! {chain} ! {sink}",
        env=microphone.env | {"GST_DEBUG": "bin:4,pipeline:4", "GST_DEBUG_NO_COLOR": 1},
    )
    for _ in range(10):
        before = size_of("out")
        capture.until(lambda before=before: size_of("out") > before, "more data")
    said = capture.finish(signal.SIGINT)
    return round(1000 * float(re.findall(r"configured latency of 0:00:([\d.]+)", said)[-1]), 3)


def test_the_pipeline_adds_up_the_delays(start, microphone):
    source = pipeline_latency(start, microphone, "identity")
    chain = "fbank ! deltas ! splice right-context=3 ! featscope ! video/x-raw,width=8,height=8"
    assert pipeline_latency(start, microphone, chain) == source + 25 + 40 + 30 + 40


def test_a_sink_on_the_clock_loses_no_audio(start, microphone):
    """An element that reports more delay than it holds makes the sink block the source."""
    capture = start(
        f"-e pulsesrc buffer-time=2000000 ! {RAW} ! {TAP} audio. ! fbank "
        "! cmvn mode=sliding min-cmn-window=250 ! featscope ! videoconvert ! fakesink sync=true",
        env=microphone.env,
    )
    capture.until(
        lambda: size_of("heard.raw") > 3 * 32000 or "Dropped" in capture.said(), "three seconds"
    )
    assert "Dropped" not in capture.finish(signal.SIGINT)


@pytest.mark.parametrize(
    ("chain", "cause"),
    [
        ("fbank ! cmvn", "mode=speaker would wait .* use mode=sliding, or give stats"),
        ("fbank ! cmvn mode=utterance", "mode=utterance would wait .* use mode=sliding"),
        ("fbank ! cmvn mode=global", "mode=global would wait .* use mode=sliding"),
        ("fbank subtract-mean=true", "subtract-mean needs each utterance whole"),
        ("fbank preset=whisper", "whisper preset, needs each utterance whole"),
        ("fbank ! spec-augment", "spec-augment needs each utterance whole"),
        ("speed-augment expand=true ! fbank", "expand.* needs each utterance whole"),
        ("fbank ! featscope mode=utterance ! fakesink", "would wait .* use mode=scroll"),
        ("fbank ! arkwriter location=a.ark compress=true", "compress=true needs each utterance"),
        ("fbank ! arkwriter location=-", "a binary archive in a pipe needs each utterance"),
    ],
)
def test_what_would_wait_for_the_end_is_refused(microphone, chain, cause):
    sink = "" if re.search("writer|sink", chain) else "! arkwriter location=a.ark"
    refuse(f"-q pulsesrc ! {chain} {sink}", cause, microphone.env)
    assert not list(Path().iterdir())
