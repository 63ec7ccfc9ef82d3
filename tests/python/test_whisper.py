"""Real speech through the elements into openai/whisper-tiny."""

import re
import signal
import sys

import numpy as np
import pytest
import speechfeat
from loading import require_models
from support import ROOT, SPEECH, SPEECH_DIR, make_data, read_wav, wait_until

sys.path.append(str(ROOT / "tests" / "live"))
from livesupport import Process, needs_pulse, running_microphone

require_models()

import torch  # noqa: E402
import transformers  # noqa: E402

torch.set_num_threads(1)  # its threads spin while other tests hold the cores
MODEL = "openai/whisper-tiny"
FRONT_END = "fbank preset=whisper pad-duration=30"
BOOK = [path for path in SPEECH if path.parent.name == "librivox"]


@pytest.fixture(scope="module")
def processor():
    return transformers.WhisperProcessor.from_pretrained(MODEL)


@pytest.fixture(scope="module")
def transcribe(processor):
    model = transformers.WhisperForConditionalGeneration.from_pretrained(MODEL)

    def run(features):
        tokens = model.generate(features, language="en", task="transcribe", max_new_tokens=60)
        return processor.batch_decode(tokens, skip_special_tokens=True)

    return run


def ours(line):
    [batch] = speechfeat.Loader(make_data("book", [(p.stem, "s", p) for p in BOOK]), line)
    return torch.from_numpy(batch.features).transpose(1, 2)


def word_error_rate(transcripts):
    truths = re.findall("<s>(.*)</s>", (SPEECH_DIR / "librivox/transcription").read_text())
    errors = 0
    for truth, transcript in zip(truths, transcripts, strict=True):
        heard = re.findall("[a-z']+", transcript.lower().replace("mr.", "mister"))
        costs = list(range(len(heard) + 1))
        for word in truth.split():
            before, costs = costs, [costs[0] + 1]
            for i, other in enumerate(heard):
                costs.append(min(before[i] + (word != other), before[i + 1] + 1, costs[i] + 1))
        errors += costs[-1]
    return errors / len(" ".join(truths).split())


def test_the_transcript_is_that_of_its_own_extractor(processor, transcribe):
    clips = [read_wav(path).astype(np.float32) / 32768 for path in BOOK]
    theirs = processor(clips, sampling_rate=16000, return_tensors="pt").input_features
    transcripts = transcribe(ours(FRONT_END))
    assert transcripts == transcribe(theirs)
    print(f"\nword errors: {word_error_rate(transcripts):.1%}")
    assert word_error_rate(transcripts) < 0.25


@pytest.mark.parametrize("factor", [0.8, 1.2])
def test_speech_is_still_understood_at_another_tempo(transcribe, factor):
    rate = word_error_rate(transcribe(ours(f"tempo-augment factor={factor} ! {FRONT_END}")))
    print(f"\nword errors at tempo {factor}: {rate:.1%}")
    assert rate < 0.25


@needs_pulse
def test_from_a_microphone_to_text(transcribe):
    def lines():
        return re.findall(r"^ *([\d.]+) +([\d.]+)  (.*)\n", listener.said(), re.MULTILINE)

    script = [sys.executable, ROOT / "pipelines/mic-to-text.py", "--language=en"]
    script.append("--source=pulsesrc buffer-time=4000000")
    with running_microphone() as microphone:
        # The model is in the cache of this HOME, where the fixture has put it.
        env = {name: value for name, value in microphone.env.items() if name != "HOME"}
        with Process(script, "log", env | {"OMP_NUM_THREADS": 1}) as listener:
            wait_until(microphone.has_listener, "the capture to start")
            for number, path in enumerate(BOOK, 1):
                microphone.play(path)
                listener.until(lambda n=number: len(lines()) == n, "a transcript")
            listener.finish(signal.SIGINT)
    print(listener.said())
    for (start, end, _), path in zip(lines(), BOOK, strict=True):
        assert float(end) - float(start) == pytest.approx(len(read_wav(path)) / 16000, abs=0.7)
    rate = word_error_rate([text for _, _, text in lines()])
    print(f"word errors from the microphone: {rate:.1%}")
    assert rate < 0.25
