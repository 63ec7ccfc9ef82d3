"""The presets of fbank against their formulas in numpy, and the options that they are made of."""

import re
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from formulas import FORMULAS, RATES, kaldi_log_mel, standardise
from loading import unpack
from speechfeat import Error, Extractor, Loader, Pipeline, fbank
from support import LEVELS, ROOT, SPEECH, features, launch, make_data, read_wav, refuse, write_wav

CLIP = read_wav(SPEECH[-1])
NORMALISING = ["nemo", "wespeaker", "w2v-bert"]
STREAMING = ["espnet", "torchaudio", "librosa", "hifigan", "vocos"]
each_preset = pytest.mark.parametrize("name", FORMULAS)


def run(name, samples, **options):
    """The samples are taken to have the preset's rate."""
    return fbank(samples, RATES.get(name, 16000), preset=name, **options)


def assert_close(name, got, expected):
    assert got.shape == expected.shape
    if name in ("torchaudio", "librosa"):
        got, expected = (np.log(power + 1e-10) for power in (got, expected))
    assert np.abs(got - expected).mean() < 2e-5
    assert np.abs(got - expected).max() < 2e-2


@each_preset
@pytest.mark.parametrize("level", [*LEVELS, "cuda"])
def test_formulas(name, level):
    write_wav("a.wav", CLIP, RATES.get(name, 16000))
    make_data("one", [("a", "a", Path("a.wav").resolve())])
    if level == "cuda":
        got = run(name, CLIP, backend="cuda")
    else:
        line = f"corpussrc location=one ! fbank preset={name}"
        got = features(line, {"SPEECHFEAT_CPU": level})["a"]
    assert_close(name, got, FORMULAS[name](CLIP / 32768))


@each_preset
@pytest.mark.parametrize("length", [4095, 4096, 4097, 4799, 4800, 4801, 170_000])
def test_frame_counts(name, length):
    samples = np.resize(CLIP[8000:], length)
    assert_close(name, run(name, samples), FORMULAS[name](samples / 32768))


@each_preset
def test_every_way_in_gives_the_same_bytes(name):
    rate, line = RATES.get(name, 16000), f"fbank preset={name}"
    write_wav("a.wav", CLIP, rate)
    make_data("one", [("a", "a", Path("a.wav").resolve())])
    CLIP.tofile("a.raw")
    expected = run(name, CLIP)
    assert np.array_equal(Pipeline(line)("a.wav"), expected)
    assert np.array_equal(unpack(Loader("one", line))["a"], expected)
    assert np.array_equal(features(f"corpussrc location=one ! {line}")["a"], expected)
    for size in (202, 4096):
        source = f"filesrc location=a.raw blocksize={size} ! {raw_caps(rate)}"
        [streamed] = features(f"{source} ! {line}").values()
        assert np.array_equal(streamed, expected)


def raw_caps(rate=16000):
    return f"audio/x-raw,format=S16LE,layout=interleaved,channels=1,rate={rate}"


@pytest.mark.parametrize("name", [*FORMULAS, "icefall", "wenet", "funasr", "whisper"])
def test_a_preset_only_sets_what_the_manual_says(name):
    [options] = re.findall(rf"\| `{name}` \| `(.*)` \|", (ROOT / "docs/presets.md").read_text())
    got = Pipeline(f"fbank {options}")(CLIP, RATES.get(name, 16000), key="a")
    assert np.array_equal(got, run(name, CLIP, key="a"))


@each_preset
@pytest.mark.parametrize("length", [0, 1, 2, 159, 160, 399, 400, 560, 1000])
def test_short_audio(name, length):
    got = run(name, CLIP[8000:][:length])
    assert np.isfinite(got).all()
    assert got.shape[1] == run(name, CLIP).shape[1]
    assert len(got) == 0 if length == 0 else len(got) > 0 or length < 400


@each_preset
def test_silence_is_what_a_batch_is_padded_with(name):
    rate, front = RATES.get(name, 16000), Pipeline(f"fbank preset={name}")
    silent = front(np.zeros(4000, np.int16), rate)
    assert np.isfinite(silent).all()
    padded, _ = front.batch([CLIP[:4000], CLIP], sample_rate=rate, pad_value="silence")
    assert padded[0, -1] == pytest.approx(silent[-1], abs=1e-5)


@pytest.mark.parametrize("name", [*STREAMING, "nemo"])
def test_streaming(name):
    options = {"subtract_mean": False, "norm_vars": False}
    extractor = Extractor("fbank", RATES.get(name, 16000), preset=name, **options)
    pieces = [extractor.push(CLIP[i : i + 333]) for i in range(0, len(CLIP), 333)]
    last = extractor.finish()
    assert len(last) <= 3
    assert np.array_equal(np.concatenate([*pieces, last]), run(name, CLIP, **options))


@pytest.mark.parametrize("name", [*NORMALISING, "speechbrain", "ast"])
def test_what_cannot_stream_says_so(name):
    with pytest.raises(Error, match=f"as in the .*{name}.* cannot work on live input"):
        Extractor(f"fbank preset={name}")
    refuse(f"audiotestsrc is-live=true ! fbank preset={name} ! fakesink", "on live input")


def true_length(line, samples):
    return Pipeline(line).batch([samples], sample_rate=16000, true_lengths=True)[1][0]


@pytest.mark.parametrize(("name", "rows"), [("nemo", 500), ("wespeaker", 498), ("w2v-bert", 249)])
@pytest.mark.parametrize("length", [16000, 16160])
def test_padding_is_left_out_of_the_statistics(name, rows, length):
    plain, padded = run(name, CLIP[:length]), run(name, CLIP[:length], pad_duration=5)
    assert len(padded) == rows
    assert np.array_equal(padded[: len(plain)], plain)
    assert not padded[len(plain) :].any()
    line = f"fbank preset={name}"
    assert true_length(f"{line} pad-duration=5", CLIP[:length]) == true_length(line, CLIP[:length])


def test_padding_with_silence_counts_in_the_mean():
    extended = np.pad(CLIP[:16000], (0, 16000))
    got = fbank(CLIP[:16000], dither=0, subtract_mean=True, pad_duration=2)
    assert np.array_equal(got, fbank(extended, dither=0, subtract_mean=True))


@pytest.mark.parametrize(
    ("line", "frames", "expected"),
    [
        ("preset=ast", 98, 98),
        ("preset=ast", 1100, 1024),
        ("preset=ast pad-duration=2", 98, 98),
        ("preset=ast ! splice stride=2", 98, 49),
        ("preset=w2v-bert", 98, 49),
        ("preset=w2v-bert", 99, 49),
        ("preset=w2v-bert num-frames=200", 99, 49),
    ],
)
def test_true_lengths(line, frames, expected):
    assert true_length(f"fbank {line}", np.resize(CLIP, 240 + 160 * frames)) == expected


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_cutting_is_that_of_the_audio(backend):
    samples = CLIP.copy()
    samples[32000:] = np.random.default_rng(0).integers(-30000, 30000, len(CLIP) - 32000)
    options = {"pad_duration": 2, "cut_duration": 2, "backend": backend}
    for length in (31000, 32000, 32001, len(CLIP)):
        expected = run("whisper", samples[:length][:32000], pad_duration=2, backend=backend)
        assert np.array_equal(run("whisper", samples[:length], **options), expected)


def test_cutting_a_stream():
    CLIP.tofile("a.raw")
    line = f"filesrc location=a.raw ! {raw_caps()} ! fbank preset=whisper cut-duration=1"
    assert np.array_equal(*features(line).values(), run("whisper", CLIP[:16000]))
    assert np.array_equal(
        *features(
            f"filesrc location=a.raw ! {raw_caps()} ! fbank preset=ast num-frames=50"
        ).values(),
        run("ast", CLIP)[:50],
    )
    with pytest.raises(Error, match=r"cut-duration .* cannot work on live input"):
        Extractor("fbank cut-duration=1")


def test_sizes_in_samples_and_in_milliseconds():
    expected = run("espnet", CLIP, frame_length_samples=400, frame_shift_samples=160)
    assert len(expected) == len(CLIP) // 160 + 1
    assert np.array_equal(run("espnet", CLIP, frame_length=25, frame_shift=10), expected)
    Path("ms.conf").write_text("--frame-length=25\n--frame-shift=10\n")
    assert np.array_equal(run("espnet", CLIP, config="ms.conf"), expected)
    beaten = run(
        "espnet", CLIP, config="ms.conf", frame_length_samples=512, frame_shift_samples=128
    )
    assert np.array_equal(beaten, run("espnet", CLIP))


@pytest.mark.parametrize("size", [400, 600, 2048])
def test_the_fft_size(size):
    got = run("torchaudio", CLIP, fft_size=size, num_mel_bins=40)
    assert_close("torchaudio", got, FORMULAS["torchaudio"](CLIP / 32768, size, 40))


def test_a_band_that_hardly_varies_is_normalised_too():
    """As above the bandwidth of telephone speech."""
    bins = np.fft.rfft(CLIP / 32768)
    bins[len(bins) // 2 :] = 0
    narrow = np.rint(32768 * np.fft.irfft(bins) * np.hanning(len(CLIP) // 2 * 2)).astype(np.int16)
    assert run("nemo", narrow, subtract_mean=False, norm_vars=False)[:, -5:].std(0).max() < 0.02
    # Dividing by so little magnifies the rounding of single precision a hundredfold.
    assert np.abs(run("nemo", narrow) - FORMULAS["nemo"](narrow / 32768)).mean() < 1e-4


def test_cmvn_and_splice_have_the_options_too():
    cmvn = "cmvn mode=utterance norm-vars=true unbiased=true"
    front = f"fbank preset=wenet ! {cmvn} variance-offset=1e-7"
    line = f"{front} ! splice left-context=0 right-context=1 stride=2 edge=zero"
    assert np.array_equal(Pipeline(line)(CLIP[:16160], 16000), run("w2v-bert", CLIP[:16160]))

    rows = kaldi_log_mel(CLIP[:4000] * 1.0, 80, "povey")
    got = Pipeline(f"{cmvn} variance-offset=2 deviation-offset=3")(rows.astype(np.float32))
    np.testing.assert_allclose(got, standardise(rows, 2, 3), rtol=0, atol=1e-5)


def test_cepstra_can_be_standardised():
    got = speechfeat.mfcc(CLIP, subtract_mean=True, norm_vars=True)
    np.testing.assert_allclose(got.std(0), 1, rtol=1e-4)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fbank preset=ast allow-empty-filters=false", "filter 3 .*allow-empty-filters=true"),
        ("fbank preset=vocos", "16000 Hz, but sample-frequency is 24000.*allow-upsample"),
        ("fbank preset=nemo subtract-mean=false", "set norm-vars=false"),
        ("fbank frame-length-samples=3", "frame-length-samples=3 must be 4 to"),
        ("fbank fft-size=256", "fft-size=256 must be even, and at least the frame's 400"),
        ("fbank fft-size=401", "fft-size=401 must be even"),
        ("fbank center=true center-offset=201", "center-offset=201 must be within half a frame"),
        ("fbank cut-duration=0.01", "cut-duration=0.01 is too short for one frame"),
        ("fbank cut-duration=1 pad-duration=2", "must not be less than pad-duration"),
        ("fbank ! cmvn mode=utterance unbiased=true", "need norm-vars"),
        ("fbank ! cmvn mode=sliding norm-vars=true variance-offset=1", "mode=speaker, utterance"),
    ],
)
def test_refusals(line, cause):
    with pytest.raises(Error, match=cause):
        Pipeline(line)(CLIP, 16000)


def test_statistics_know_the_new_options(data):
    launch(f"corpussrc location={data} ! fbank ! cmvn mode=global write-stats=stats ! fakesink")
    line = "fbank preemphasis-scope=signal ! cmvn stats=stats"
    with pytest.warns(speechfeat.DataWarning, match="preemphasis-scope=frame, but"):
        Pipeline(line)(CLIP, 16000)
