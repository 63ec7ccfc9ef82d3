"""fbank(), mfcc(), tempo(), Extractor and read_ark()."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from speechfeat import _extract
from support import (
    ROOT,
    SPEECH,
    assert_log_mel_close,
    assert_same,
    features,
    launch,
    make_data,
    needs,
    needs_kaldi,
    read_ark,
    read_wav,
    shell,
    write_ark,
    write_wav,
)

SAMPLES = read_wav(SPEECH[-1])
equal = np.testing.assert_array_equal


def through(line, samples=SAMPLES, rate=16000, source=""):
    make_data("one", [("k", "k", write_wav("k.wav", samples, rate))])
    return features(f"corpussrc location=one {source} ! {line}")["k"]


def test_version_is_the_projects():
    version = re.search(r"version: '(.+?)'", (ROOT / "meson.build").read_text())[1]
    assert speechfeat.__version__ == version


@pytest.mark.parametrize(
    ("element", "options"),
    [
        ("fbank", {}),
        ("fbank", {"preset": "icefall"}),
        ("fbank", {"preset": "wenet"}),
        ("fbank", {"preset": "funasr"}),
        ("fbank", {"preset": "whisper", "num_mel_bins": 128, "pad_duration": 30}),
        ("fbank", {"subtract_mean": True, "frame_shift": 12.5, "seed": 7}),
        ("mfcc", {"preset": "hires"}),
    ],
)
def test_gives_the_elements_bytes(element, options):
    words = " ".join(f"{name.replace('_', '-')}={value}" for name, value in options.items())
    got = getattr(speechfeat, element)(SAMPLES, key="k", epoch=2, **options)
    equal(got, through(f"{element} {words}", source="epoch=2"))
    assert got.dtype == np.float32 and got.flags.writeable and got.flags.c_contiguous


@needs_kaldi
def test_matches_kaldi():
    source = f"scp:'echo k {SPEECH[-1]} |' ark:-"
    kaldi = read_ark(shell(f"compute-fbank-feats --dither=0 --num-mel-bins=80 {source}"))
    assert_log_mel_close(speechfeat.fbank(SAMPLES, preset="wenet"), kaldi["k"])

    hires = "--use-energy=false --num-mel-bins=40 --num-ceps=40 --low-freq=20 --high-freq=-400"
    kaldi = read_ark(shell(f"compute-mfcc-feats --dither=0 {hires} {source}"))
    assert_same({"k": speechfeat.mfcc(SAMPLES, preset="hires", dither=0)}, kaldi, 1e-2)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype(np.float32) / 32768,
        lambda x: x / 32768,
        lambda x: x.astype(np.int32) << 16,
        lambda x: x.astype(">i2"),
        lambda x: np.repeat(x, 3)[::3],
        lambda x: (x[::-1] / 32768)[::-1],
        lambda x: np.frombuffer(b"\0" + x.tobytes(), "<i2", offset=1),
        lambda x: np.stack([x, x // 2]).T,
        lambda x: (x / 32768).tolist(),
    ],
)
def test_the_same_sound_gives_the_same_features(convert):
    equal(speechfeat.fbank(convert(SAMPLES)), speechfeat.fbank(SAMPLES))


def test_channels_and_rates():
    stereo = np.stack([SAMPLES // 2, SAMPLES], axis=1)
    equal(speechfeat.fbank(stereo, channel=1), speechfeat.fbank(SAMPLES))
    equal(speechfeat.fbank(SAMPLES, 44100, key="k"), through("fbank", rate=44100))
    assert len(speechfeat.fbank(SAMPLES[:8000], 8000, sample_frequency=8000)) == 98


@pytest.mark.parametrize("preset", ["icefall", "whisper"])
def test_dither_is_in_16_bit_steps_at_any_scale(preset):
    silence = np.zeros(16000, np.int16)
    linear = {"preset": preset, "dither": 1, "use_log_fbank": False, "dynamic_range": 0}
    linear |= {"output_offset": 0, "output_scale": 1}
    small = speechfeat.fbank(silence, **linear)
    assert small.min() > 0
    large = speechfeat.fbank(silence, **linear, sample_scale=32768)
    np.testing.assert_allclose(small * 32768.0**2, large, rtol=1e-4)


@pytest.mark.parametrize("length", [0, 1, 399])
def test_too_short_gives_no_frames(length):
    assert speechfeat.fbank(SAMPLES[:length]).shape == (0, 23)


@pytest.mark.parametrize(
    ("samples", "options", "error", "message"),
    [
        (SAMPLES, {"num_bins": 80}, speechfeat.Error, "fbank has no option 'num-bins'"),
        (SAMPLES, {"preset": "nobody"}, speechfeat.Error, "one of kaldi, icefall"),
        (SAMPLES, {"num_mel_bins": 2}, speechfeat.Error, "out of range"),
        (SAMPLES, {"dither": float("nan")}, speechfeat.Error, "must be a number"),
        (SAMPLES, {"dither": 1j}, TypeError, "dither must be"),
        (SAMPLES, {"config": "absent.conf"}, speechfeat.Error, "absent.conf"),
        (SAMPLES, {"config": "a\0b"}, ValueError, "null"),
        (SAMPLES, {"sample_rate": 8000}, speechfeat.Error, "8000 Hz.*allow-upsample"),
        (SAMPLES, {"sample_rate": 2**32 + 16000}, ValueError, "sample_rate must be at most"),
        (SAMPLES, {"sample_rate": 10**8}, speechfeat.Error, "audio must have"),
        (SAMPLES, {"key": 3}, TypeError, "a string, not 3"),
        (SAMPLES, {"channel": 1}, speechfeat.Error, "no channel 1"),
        (SAMPLES[None], {}, ValueError, r"\[time, channels\], not \[1, "),
        (SAMPLES[None, :160], {}, ValueError, r"\[time, channels\], not \[1, 160"),
        (SAMPLES.astype(np.int64), {}, TypeError, "not int64"),
    ],
)
def test_bad_arguments(samples, options, error, message):
    with pytest.raises(error, match=message):
        speechfeat.fbank(samples, **options)


def test_nan_counts_as_silence_with_a_warning():
    damaged, clean = SAMPLES / 32768, SAMPLES / 32768
    damaged[1000], clean[1000] = np.nan, 0
    with pytest.warns(speechfeat.DataWarning, match="NaN") as caught:
        equal(speechfeat.fbank(damaged), speechfeat.fbank(clean))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("path", SPEECH)
def test_floats_on_the_16_bit_scale_get_a_warning(path):
    samples = read_wav(path).astype(np.float32)
    with pytest.warns(speechfeat.DataWarning, match="divide these by 32768") as caught:
        speechfeat.fbank(samples / 32768 * 10)
        speechfeat.fbank(samples)
        extractor = speechfeat.Extractor()
        for piece in np.array_split(samples, 100):
            extractor.push(piece)
    assert [warning.filename for warning in caught] == [__file__] * 2


def test_an_element_is_started_once_until_its_file_changes():
    config = Path("a b ! c.conf")
    config.write_text("--num-mel-bins=30\n")
    before = _extract._started.cache_info().misses
    assert [speechfeat.fbank(SAMPLES, config=config).shape[1] for _ in range(3)] == [30] * 3
    assert _extract._started.cache_info().misses == before + 1
    config.write_text("--num-mel-bins=100\n")
    assert speechfeat.fbank(SAMPLES, config=config).shape[1] == 100


def test_threads_share_an_element():
    def compute(number):
        return speechfeat.fbank(SAMPLES[: 9000 + number], 16000 + 8000 * (number % 5))

    with ThreadPoolExecutor(4) as pool:
        for number, got in enumerate(pool.map(compute, range(100))):
            equal(got, compute(number))


@needs("sox")
@pytest.mark.parametrize("factor", [0.8, 1.2])
def test_tempo_matches_sox(factor):
    expected = np.frombuffer(shell(f"sox -D {SPEECH[-1]} -t f32 - tempo {factor}"), "<f4")
    got = speechfeat.tempo(SAMPLES, factor=factor)
    np.testing.assert_allclose(got, expected, rtol=0, atol=0.01 / 32768)


@pytest.mark.parametrize("options", [{"factor": 1}, {"probability": 0}])
@pytest.mark.parametrize("samples", [SAMPLES, SAMPLES.astype("f4") / 32768, SAMPLES[:0]])
def test_an_unchanged_tempo_gives_a_copy_in_floats(samples, options):
    got = speechfeat.tempo(samples, **options)
    equal(got, SAMPLES[: len(samples)] / 32768)
    assert not np.shares_memory(got, samples)


def test_tempo_draws_as_a_corpus_does():
    stretched = speechfeat.tempo(SAMPLES, key="k", epoch=3, factors=[0.7, 1.3], probability=1)
    assert len(stretched) != len(SAMPLES)
    factors = np.array([0.7, 1.3])
    equal(speechfeat.tempo(SAMPLES, key="k", epoch=3, factors=factors, probability=1), stretched)
    expected = through("tempo-augment factors=0.7,1.3 probability=1 ! fbank", source="epoch=3")
    equal(speechfeat.fbank(stretched, key="k", epoch=3), expected)
    assert speechfeat.tempo(np.zeros((1000, 2)), factor=2).shape == (500, 2)


@pytest.mark.parametrize(
    "line",
    [
        "fbank",
        "mfcc snip-edges=false",
        "tempo-augment factor=1.1 ! fbank ! deltas ! cmvn mode=sliding",
    ],
)
def test_extractor_gives_the_same_frames_for_any_cutting(line):
    expected = through(line)
    extractor = speechfeat.Extractor(line, key="k")
    for count in (0, 7, 500):
        cuts = np.sort(np.random.default_rng(count).integers(len(SAMPLES), size=count))
        pieces = [extractor.push(piece) for piece in np.split(SAMPLES, cuts)]
        equal(np.concatenate([*pieces, extractor.finish()]), expected)
    assert extractor.finish().shape == (0, expected.shape[1])


def test_extractor_gives_each_frame_as_soon_as_it_is_complete():
    extractor = speechfeat.Extractor(num_mel_bins=80)
    assert extractor.push([]).shape == (0, 80)
    shapes = [extractor.push(SAMPLES[:count]).shape for count in (399, 1, 159, 1)]
    assert shapes == [(0, 80), (1, 80), (0, 80), (1, 80)]
    with pytest.raises(ValueError, match="must not change"):
        extractor.push(SAMPLES / 32768)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fbank preset=whisper", "whisper preset.*whole.*live"),
        ("fbank ! cmvn mode=utterance", "mode=sliding"),
        ("audioresample ! fbank", "audioresample is not"),
        ("deltas", "takes audio"),
        ("tempo-augment", "must end in features"),
        ("fbank ! fakesink", "without a source, a sink"),
    ],
)
def test_extractor_refuses_what_cannot_stream(line, message):
    with pytest.raises(speechfeat.Error, match=message):
        speechfeat.Extractor(line)


def test_read_ark(data):
    launch("corpussrc location=data ! fbank ! arkwriter location=a.ark scp=a.scp")
    for location in (Path("a.ark"), "a.scp", "ark:a.ark", "scp:a.scp"):
        assert_same(dict(speechfeat.read_ark(location)), read_ark("a.ark"))


@needs_kaldi
@pytest.mark.parametrize("copy", ["--compress=true ark:a.ark ark:b.ark", "ark:a.ark ark,t:b.ark"])
def test_read_ark_reads_what_kaldi_writes(copy):
    write_ark("a.ark", {"a": speechfeat.fbank(SAMPLES), "é": speechfeat.fbank(SAMPLES[:800])})
    expected = read_ark(shell(f"copy-feats {copy} && copy-feats ark:b.ark ark:-"))
    assert_same(dict(speechfeat.read_ark("b.ark")), expected)
    stats = read_ark(shell("compute-cmvn-stats ark:a.ark ark:- | tee stats.ark"))
    assert_same(dict(speechfeat.read_ark("stats.ark", dtype=np.float64)), stats)


def test_read_ark_names_the_damage():
    path = Path(write_ark("a.ark", {"a": np.ones((3, 2)), "b": np.ones((3, 2))}))
    path.write_bytes(path.read_bytes()[:-1])
    entries = speechfeat.read_ark(path)
    assert next(entries)[0] == "a"
    with pytest.raises(speechfeat.Error, match=r"a\.ark: utterance b: "):
        next(entries)
    with pytest.raises(speechfeat.Error, match=r"absent\.ark"):
        speechfeat.read_ark("absent.ark")

    Path("a.scp").write_text("a tail -c +3 a.ark |\n")
    with pytest.raises(speechfeat.Error, match="allow-commands"):
        next(speechfeat.read_ark("a.scp"))
    equal(next(speechfeat.read_ark("a.scp", allow_commands=True))[1], np.ones((3, 2)))
