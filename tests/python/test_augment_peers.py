"""The augmenters beside lhotse, and waveform beside wav2vec 2.0's own processor."""

import numpy as np
import pytest
import speechfeat
from banks import RATE, attributes, noise, room, speech, write_bank
from loading import require_models
from speechfeat import Pipeline
from support import SPEECH, make_data
from test_warp import find_draw

require_models()

import lhotse  # noqa: E402
import torch  # noqa: E402
import transformers  # noqa: E402
from lhotse.dataset.signal_transforms import SpecAugment, time_warp  # noqa: E402

torch.set_num_threads(1)  # its threads spin while other tests hold the cores


def cut_of(path):
    return lhotse.Recording.from_file(path).to_cut()


def test_reverberation_is_lhotses():
    write_bank("bank", {"a": room()})
    response = lhotse.Recording.from_file("bank/a.wav")
    front = Pipeline("reverb-augment location=bank probability=1")
    worst = 0
    for path in SPEECH:
        expected = cut_of(path).reverb_rir(response).load_audio()[0]
        worst = max(worst, np.abs(front(path) - expected).max() / np.abs(expected).max())
    print(f"reverberation: {worst:.1e} of the peak")
    assert worst < 2e-6


def test_noise_is_lhotses_for_the_same_draws():
    write_bank("bank", {"a": noise(30 * RATE) * np.linspace(0.1, 3, 30 * RATE)})
    make_data("data")
    line = "noise-augment location=bank probability=1"
    drawn, worst = attributes(f"corpussrc location=data ! {line}"), 0
    for path, (key, fields) in zip(SPEECH, drawn.items(), strict=True):
        cut = cut_of(path)
        part = cut_of("bank/a.wav").truncate(
            offset=float(fields["noise-starts"]), duration=cut.duration
        )
        expected = cut.mix(part, snr=float(fields["noise-snr"])).load_audio()[0]
        worst = max(worst, np.abs(Pipeline(line)(path, key=key) - expected).max())
    print(f"noise: {worst:.1e} of full scale")
    assert worst < 3e-7


def test_the_warp_is_one_that_lhotse_draws():
    rows = Pipeline("fbank preset=icefall")(SPEECH[-1])[100:130]
    front = Pipeline("spec-augment time-masks=0 freq-masks=0 time-warp=5")
    np.random.seed(0)
    theirs = np.stack([time_warp(torch.from_numpy(rows), 5) for _ in range(3000)])
    ours = [front(rows, key=str(key)) for key in range(30)]
    worst = max(np.abs(theirs - got).max(axis=(1, 2)).min() for got in ours)
    print(f"warp: {worst:.1e}")
    assert worst < 2e-4
    assert max(find_draw(rows.astype(float), got, 5)[0] for got in theirs[:30]) < 2e-4


@pytest.mark.parametrize("frames", [300, 1500])
def test_the_preset_hides_as_much_as_lhotse(frames):
    masks = SpecAugment()
    lhotse.utils.fix_random_seed(0)
    rows = np.random.default_rng(0).normal(size=(frames, 80)).astype(np.float32)
    front = Pipeline("spec-augment preset=icefall")
    ours = np.stack([front(rows, key=str(key)) for key in range(1000)])
    theirs = np.stack([masks(torch.from_numpy(rows)[None])[0] for _ in range(1000)])
    for name, axis in [("frames", 2), ("columns", 1)]:
        shares = [(np.ptp(batch, axis) == 0).mean() for batch in (ours, theirs)]
        print(f"{frames} frames: {shares[0]:.1%} of {name} hidden, and {shares[1]:.1%} by lhotse")
        assert shares[0] == pytest.approx(shares[1], rel=0.1)


def test_wav2vec2_hears_the_same_in_our_batches():
    name = "facebook/wav2vec2-base-960h"
    processor = transformers.Wav2Vec2Processor.from_pretrained(name)
    model = transformers.Wav2Vec2ForCTC.from_pretrained(name).eval()

    def transcribe(values):
        with torch.inference_mode():
            return processor.batch_decode(model(torch.as_tensor(values)).logits.argmax(-1))

    make_data("data")
    numbers = {key: number for number, key in enumerate(speechfeat.Corpus("data").keys)}
    heard, worst = [], 0
    for batch in speechfeat.Loader("data", "waveform normalize=true", max_utterances=4):
        clips = [speech(numbers[key]) for key in batch.keys]
        # Without a mask, the processor would count the padding in the mean and variance.
        theirs = processor(clips, sampling_rate=RATE, padding=True, return_attention_mask=True)
        expected, ours = np.stack(theirs.input_values), batch.features.reshape(len(clips), -1)
        worst = max(worst, np.abs(ours - expected).max())
        heard += transcribe(ours)
        assert heard[-len(clips) :] == transcribe(expected)
    print(f"waveform: {worst:.1e}", heard)
    assert worst < 1e-5 and len(heard) == len(SPEECH)
    assert any("YOUNG MAN" in words for words in heard)
