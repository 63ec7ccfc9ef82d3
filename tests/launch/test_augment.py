"""The augmenters, against SoX and against their formulas."""

import subprocess

import numpy as np
import pytest
from support import (
    LEVELS,
    ROOT,
    SPEECH,
    assert_same,
    environment,
    features,
    launch,
    make_data,
    needs,
    read_ark,
    read_wav,
    shell,
    table,
    write_wav,
)


def audio(source, elements, env=None):
    """In 16-bit steps."""
    launch(f"{source} ! {elements} ! filesink location=out.raw", env)
    return np.fromfile("out.raw", "<f4") * 32768.0


def of_file(path, elements, env=None):
    return audio(f"filesrc location={path} ! wavparse", elements, env)


def sox(path, effect):
    return np.frombuffer(shell(f"sox -D {path} -t f32 - {effect}"), "<f4") * 32768.0


@needs("sox")
@pytest.mark.parametrize(
    ("profile", "flag"), [("default", ""), ("speech", "-s"), ("music", "-m"), ("linear", "-l")]
)
def test_tempo_agrees_with_sox(data, profile, flag):
    agreed = []
    for factor in [0.5, 0.8, 0.93, 1.1, 1.2, 2.5]:
        ours = audio("corpussrc location=data", f"tempo-augment factor={factor} profile={profile}")
        for path in SPEECH:
            theirs = sox(path, f"tempo {flag} {factor}")
            assert len(theirs) == int(len(read_wav(path)) / factor + 0.5)
            agreed.append(np.abs(ours[: len(theirs)] - theirs).max() <= 0.01)
            ours = ours[len(theirs) :]
        assert len(ours) == 0
    assert np.mean(agreed) >= 0.95


@needs("sox")
@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_tempo_of_stereo_at_other_rates(rate):
    samples = read_wav(SPEECH[5])
    write_wav("a.wav", np.stack([samples, np.roll(samples, 999)], 1), rate)
    results = [
        of_file("a.wav", "tempo-augment factor=1.15", {"SPEECHFEAT_CPU": level}) for level in LEVELS
    ]
    np.testing.assert_allclose(results[0], sox("a.wav", "tempo 1.15"), rtol=0, atol=0.01)
    assert all(np.array_equal(result, results[0]) for result in results)


@pytest.mark.parametrize(("element", "pitch"), [("tempo-augment", 440), ("speed-augment", 550)])
def test_pitch(element, pitch):
    write_wav("a.wav", 10000 * np.sin(2 * np.pi * 440 * np.arange(20000) / 16000))
    out = of_file("a.wav", f"{element} factor=1.25")
    assert len(out) == 16000
    assert abs(np.abs(np.fft.rfft(out)).argmax() - pitch) <= 1


@pytest.mark.parametrize("crossings", [6, 32])
@pytest.mark.parametrize("factor", [0.1, 0.9, 1.1, 1.0471975511965976, 10])
def test_speed_follows_the_filters_formula(factor, crossings):
    x = read_wav(SPEECH[0])[6000:8000]
    out = of_file(
        write_wav("a.wav", x), f"speed-augment factor={factor} zero-crossings={crossings}"
    )
    assert len(out) == int(len(x) / factor + 0.5)

    cutoff, chosen = 0.495 * min(1, 1 / factor), np.arange(0, len(out), 7)
    distance = np.arange(len(x)) - factor * chosen[:, None]
    window = np.cos(np.pi * cutoff * distance / crossings) ** 2 * (
        np.abs(distance) < crossings / 2 / cutoff
    )
    expected = 2 * cutoff * np.sinc(2 * cutoff * distance) * window @ x
    assert np.abs(out[chosen] - expected).max() <= 1e-5 * np.abs(x).max()


@needs("sox")
def test_a_sharper_filter_comes_closer_to_sox():
    theirs = sox(SPEECH[5], "speed 0.9")
    noise = [
        np.std(of_file(SPEECH[5], f"speed-augment factor=0.9 zero-crossings={n}") - theirs)
        / np.std(theirs)
        for n in [6, 64]
    ]
    assert noise[1] < noise[0] / 2 < 0.02


@pytest.mark.parametrize("element", ["tempo-augment", "speed-augment"])
def test_awkward_audio(element):
    speech = read_wav(SPEECH[0])
    assert np.array_equal(of_file(SPEECH[0], f"{element} factor=1"), speech)
    assert np.array_equal(of_file(SPEECH[0], f"{element} probability=0"), speech)
    for samples in [np.zeros(5000), speech[:0], speech[8000:8001], speech[8000:8300]]:
        make_data("data", [("a", "s", write_wav("a.wav", samples))])
        out = audio("corpussrc location=data", f"{element} factor=0.8")
        assert len(out) == int(len(samples) / 0.8 + 0.5)
        assert out.any() == samples.any()


def test_a_file_to_listen_to():
    launch(
        f"filesrc location={SPEECH[5]} ! decodebin ! tempo-augment factor=0.8 ! audioconvert "
        "! audio/x-raw,format=S16LE ! wavenc ! filesink location=slow.wav"
    )
    expected = of_file(SPEECH[5], "tempo-augment factor=0.8")
    np.testing.assert_allclose(read_wav("slow.wav"), expected, rtol=0, atol=2)


def test_volume():
    speech = read_wav(SPEECH[0]).astype(float)
    assert np.array_equal(of_file(SPEECH[0], "volume-augment min-gain=64 max-gain=64"), speech * 64)
    make_data("data", [(f"u{i}", "s", write_wav("one.wav", [1000])) for i in range(1000)])
    gains = audio("corpussrc location=data", "volume-augment") / 1000
    np.testing.assert_allclose(
        np.quantile(gains, [0, 0.25, 0.5, 1]), [0.125, 0.594, 1.0625, 2], atol=0.1
    )
    # Two in a row draw independently, or the product would be a square.
    twice = audio("corpussrc location=data", "volume-augment ! volume-augment") / 1000
    assert abs(np.corrcoef(gains, twice / gains)[0, 1]) < 0.15


def drawn_factors(elements, source=""):
    side = "arkwriter location=/dev/null utt2dur=durations"
    launch(f"corpussrc location=data {source} ! {elements} ! fbank dither=0 ! {side}")
    return {key: 0.25 / float(seconds) for key, seconds in table("durations").items()}


def test_draws():
    write_wav("a.wav", np.zeros(4000))
    make_data("data", [(f"u{i}", f"s{i % 9}", "a.wav") for i in range(1000)])
    factors = drawn_factors("tempo-augment threads=1")
    values = np.array(list(factors.values()))
    assert 0.06 < np.mean(values == 1) < 0.14
    np.testing.assert_allclose(
        np.quantile(values[values != 1], [0, 0.25, 0.75, 1]), [0.8, 0.9, 1.1, 1.2], atol=0.025
    )

    assert drawn_factors("tempo-augment threads=3", "order=shuffle") == factors
    shards = [drawn_factors("tempo-augment", f"shard={i}/2") for i in [1, 2]]
    assert shards[0] | shards[1] == factors
    for elements, source in [
        ("tempo-augment", "epoch=1"),
        ("tempo-augment seed=1", ""),
        ("speed-augment min-factor=0.8 max-factor=1.2", ""),
    ]:
        other = list(drawn_factors(elements, source).values())
        assert abs(np.corrcoef(values, other)[0, 1]) < 0.15

    speeds, counts = np.unique(
        np.round(list(drawn_factors("speed-augment").values()), 2), return_counts=True
    )
    assert list(speeds) == [0.9, 1.0, 1.1]
    assert counts.min() > 270


@pytest.mark.parametrize(("element", "prefix"), [("speed-augment", "sp"), ("tempo-augment", "tp")])
def test_expand(data, element, prefix):
    tail = "fbank dither=0 ! cmvn"
    launch(
        f"corpussrc location=data ! {element} factors=0.9,1.0,1.1 expand=true ! {tail} "
        "! arkwriter location=all.ark utt2spk=speakers utt2dur=durations utt2num-frames=frames"
    )
    got, speakers, durations, frames = (
        read_ark("all.ark"),
        table("speakers"),
        table("durations"),
        table("frames"),
    )
    assert len(got) == 30
    for factor, name in [(0.9, f"{prefix}0.9-"), (1, ""), (1.1, f"{prefix}1.1-")]:
        alone = features(f"corpussrc location=data ! {element} factor={factor} ! {tail}")
        for path, (key, matrix) in zip(SPEECH, alone.items(), strict=True):
            assert np.array_equal(got[name + key], matrix)
            assert speakers[name + key] == name + path.parent.name
            assert int(frames[name + key]) == len(matrix)
            assert float(durations[name + key]) == pytest.approx(
                len(read_wav(path)) / 16000 / factor, abs=1e-4
            )

    stream = features(
        f"filesrc location={SPEECH[0]} ! wavparse ! {element} factors=0.9,1 expand=true "
        "! fbank dither=0"
    )
    assert list(stream) == [f"{prefix}0.9-001", "001"]
    assert [len(m) for m in stream.values()] == [len(got[f"{prefix}0.9-cards-001"]), 108]


@pytest.mark.parametrize(
    ("options", "widest"),
    [("time-width=20", lambda rows: 20), ("time-share=0.2", lambda rows: rows // 5)],
)
@pytest.mark.parametrize("fill", ["zero", "mean"])
def test_masks(data, options, widest, fill):
    line = "corpussrc location=data ! fbank num-mel-bins=80"
    plain = features(line)
    masked = features(
        f"{line} ! spec-augment time-masks=1 freq-masks=1 freq-width=9 {options} fill={fill}"
    )
    shares = []
    for key, before in plain.items():
        changed = masked[key] != before
        times, bands = changed.all(1), changed.all(0)
        assert np.array_equal(changed, times[:, None] | bands)
        np.testing.assert_allclose(
            masked[key][changed], before.mean() if fill == "mean" else 0, atol=1e-4
        )
        for mask, limit in [(times, widest(len(before))), (bands, 9)]:
            assert (np.diff(np.flatnonzero(mask)) == 1).all()
            assert mask.sum() <= limit
        shares.append([times.sum() / widest(len(before)), bands.sum() / 9])
    assert (np.max(shares, 0) > 0.5).all()
    assert_same(features(f"{line} ! spec-augment probability=0"), plain)


def test_the_ready_made_lines(data):
    for script in [
        ["augment-epoch", "data", "3", "my feats.ark"],
        ["speed-perturb", "data", "three"],
    ]:
        subprocess.run([ROOT / "pipelines" / script[0], *script[1:]], env=environment(), check=True)
    assert {matrix.shape[1] for matrix in read_ark("my feats.ark").values()} == {26 * 19}
    assert list(read_ark("three/feats.ark")) == list(table("three/utt2spk"))
    assert len(set(table("three/utt2spk").values())) == 6
