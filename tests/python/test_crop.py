"""crop-augment and waveform."""

from pathlib import Path

import numpy as np
import pytest
import speechfeat
from banks import RATE, attributes, noise, speech
from speechfeat import Pipeline
from support import SPEECH, assert_same, bytes_read, features, launch, make_data, shell, write_wav


def test_the_window_is_where_its_attribute_says():
    make_data("data")
    drawn = attributes("corpussrc location=data ! crop-augment duration=0.5")
    assert drawn == attributes("corpussrc location=data ! queue ! crop-augment duration=0.5")
    front = Pipeline("crop-augment duration=0.5")
    for number, (key, fields) in enumerate(drawn.items()):
        expected = speech(number)[round(float(fields["crop-start"]) * RATE) :][:8000]
        assert fields["length"] == "8000" and float(fields["duration"]) == 0.5
        assert np.array_equal(front(SPEECH[number], key=key), expected)
        assert np.array_equal(front(*speechfeat.load(SPEECH[number]), key=key), expected)


def test_every_place_is_as_likely():
    ramp = np.arange(20, dtype=np.float32) / 32
    front = Pipeline("crop-augment duration=0.001")
    starts = [int(front(ramp, RATE, key=str(key))[0] * 32) for key in range(1000)]
    assert len(np.bincount(starts)) == 5 and np.bincount(starts).min() > 160


@pytest.mark.parametrize("short", ["repeat", "pad", "keep"])
def test_a_short_utterance(short):
    stereo = np.stack([speech()[:7000], speech()[7000:14000]], axis=1)
    write_wav("short.wav", stereo * 32768)
    expected = {
        "repeat": np.tile(stereo, (3, 1))[:RATE],
        "pad": np.pad(stereo, [(0, 9000), (0, 0)]),
        "keep": stereo,
    }[short]
    line = f"crop-augment duration=1 short={short}"
    (got,), lengths = Pipeline(line).batch(["short.wav"], true_lengths=True)
    assert np.array_equal(got, expected)
    assert lengths.tolist() == [RATE if short == "repeat" else 7000]
    launch(f"filesrc location=short.wav ! wavparse ! {line} ! filesink location=out")
    assert np.array_equal(np.fromfile("out", "<f4"), expected.ravel())
    assert len(Pipeline(line)(np.zeros(0, np.float32), RATE)) == 0


def test_a_stream_of_unknown_length_is_cropped_alike():
    write_wav("long.wav", noise(20 << 20) * 32768)
    launch("filesrc location=long.wav ! wavparse ! crop-augment seed=3 ! filesink location=out")
    expected = Pipeline("crop-augment seed=3")("long.wav", key="")
    assert np.array_equal(np.fromfile("out", "<f4"), expected)


@pytest.mark.parametrize("ending", ["wav", "flac"])
def test_only_the_window_is_read(ending):
    def bytes_read_by(work):
        before = bytes_read()
        work()
        return bytes_read() - before

    write_wav("plain.wav", noise(1800 * RATE) * 32768)
    shell(f"mkdir data; sox plain.wav data/long.{ending}")
    line = "crop-augment ! fbank"
    front, loader = Pipeline(line), speechfeat.Loader("data", line, max_utterances=1)
    assert bytes_read_by(lambda: front(f"data/long.{ending}")) < 1_000_000
    assert bytes_read_by(lambda: list(loader)) < 2_000_000
    # A child's reading is added to its parent's, with the libraries that it loads.
    whole = bytes_read_by(lambda: launch(f"corpussrc location=data ! queue ! {line} ! fakesink"))
    window = bytes_read_by(lambda: launch(f"corpussrc location=data ! {line} ! fakesink"))
    assert whole - window > 0.95 * Path(f"data/long.{ending}").stat().st_size


def test_a_window_stays_within_its_segment_and_a_sibling_gets_everything():
    make_data("data", [("rec", "rec", SPEECH[-1])])
    Path("data/utt2spk").unlink()
    Path("data/spk2utt").unlink()
    Path("data/segments").write_text("a rec 0.5 2\nb rec 1 3\n")
    source = "corpussrc location=data min-duration=1.2"
    expected = features(f"{source} ! queue ! crop-augment duration=1 ! fbank")
    assert list(expected) == ["a", "b"]
    assert_same(features(f"{source} ! crop-augment duration=1 ! fbank"), expected)
    branches = "tee name=t ! crop-augment duration=1 ! fakesink async=false t. ! fbank"
    assert_same(features(f"{source} ! {branches}"), features(f"{source} ! fbank"))


@pytest.mark.parametrize("choice", ["", "channel=1", "downmix=true"])
@pytest.mark.parametrize("rate", [16000, 44100])
def test_waveform_gives_what_a_front_end_computes_from(rate, choice):
    Path("data").mkdir()
    write_wav("data/a.wav", np.stack([speech(), speech()[::-1]], axis=1) * 32768, rate)
    expected = features(f"corpussrc location=data ! fbank dither=0 {choice}")
    line = f"corpussrc location=data ! waveform {choice} ! audio/x-raw,rate=16000,channels=1"
    assert_same(features(f"{line} ! fbank dither=0"), expected)
    assert float(attributes(line)["a"]["duration"]) == pytest.approx(len(speech()) / rate, abs=1e-4)


def test_waveform_drops_the_positions_of_channels():
    source = "audiotestsrc num-buffers=9 is-live=true ! audio/x-raw,channels=6,rate=48000"
    launch(f"{source},channel-mask=(bitmask)0x3f ! waveform ! wavenc ! filesink location=out.wav")
    samples, rate = speechfeat.load("out.wav")
    assert (samples.shape, rate) == ((9 * 1024 // 3,), RATE)


def test_waveform_asks_before_it_upsamples():
    with pytest.raises(speechfeat.Error, match="allow-upsample=true"):
        Pipeline("waveform sample-frequency=24000")(SPEECH[0])


def test_normalising_leaves_padding_out():
    clean = speech() + 0.25
    expected = (clean - clean.mean()) / np.sqrt(clean.var() + 1e-7)
    front = Pipeline("crop-augment duration=10 short=pad ! waveform normalize=true")
    got = front(clean.astype(np.float32), RATE)
    assert np.abs(got - np.pad(expected, (0, 10 * RATE - len(clean)))).max() < 2e-6
    assert not Pipeline("waveform normalize=true")(np.full(99, 0.5, np.float32), RATE).any()


@pytest.mark.parametrize("preset", ["nemo", "wespeaker"])
def test_a_normalising_front_end_leaves_padding_out(preset):
    expected = Pipeline(f"fbank preset={preset}")(SPEECH[-1])
    front = Pipeline(f"crop-augment duration=10 short=pad ! fbank preset={preset}")
    (got,), (length,) = front.batch([SPEECH[-1]], true_lengths=True)
    assert np.array_equal(got[:length], expected)
    assert len(got) >= 998 and not got[length:].any()


def test_a_loader_gives_waveforms_of_one_rate():
    Path("data").mkdir()
    for rate in [16000, 22050, 48000]:
        write_wav(f"data/{rate}.wav", speech()[:rate] * 32768, rate)
    (batch,) = speechfeat.Loader("data", "waveform normalize=true", max_seconds=3)
    assert batch.lengths.tolist() == [RATE] * 3
    assert np.allclose(batch.features.std(axis=1), 1, atol=1e-3)


@pytest.mark.parametrize("rate", [8000, 48000])
@pytest.mark.parametrize(
    "after", ["", " ! waveform normalize=true", " ! fbank", " ! fbank preset=wespeaker"]
)
def test_the_true_length_follows_a_stock_resampler(rate, after):
    write_wav("a.wav", noise(3 * rate) * 32768, rate)
    stock, ours = (
        Pipeline(f"crop-augment duration=4 short=pad ! {resampler}{after}").batch(
            ["a.wav"], true_lengths=True
        )
        for resampler in ["audioresample ! audio/x-raw,rate=16000", "waveform allow-upsample=true"]
    )
    assert abs(stock[0].size - ours[0].size) <= 1  # audioresample may give a sample fewer
    assert stock[1].tolist() == ours[1].tolist() == [298 if "fbank" in after else 3 * RATE]
    assert stock[0][0, stock[1][0] - 1].any()


def test_a_window_is_not_drawn_from_padding():
    front = Pipeline("crop-augment duration=30 short=pad ! crop-augment duration=1")
    assert front.batch(SPEECH, true_lengths=True)[1].tolist() == [RATE] * len(SPEECH)
