"""Our numbers and files against Kaldi's: stored ones everywhere, and live where it is on PATH."""

from pathlib import Path

import numpy as np
import pytest
from kaldi_cases import CASES, STORED, make_features, make_input, name
from support import (
    LEVELS,
    SPEECH,
    assert_log_mel_close,
    assert_same,
    features,
    joined,
    launch,
    make_data,
    needs_kaldi,
    parse_matrix,
    read_ark,
    read_wav,
    shell,
    write_wav,
)

FLAT_LIMITS = {
    "mfcc": 1e-2,
    "plp": 5e-4,
    "plp times 10": 5e-3,
    "centred": 2e-3,
    "rows": 5e-5,
    "exact": 0,
}
ENERGY_COLUMNS = {"energy first": 0, "energy last": -1, "spectrogram": 0}


def assert_close(kind, got, expected):
    assert got.shape == expected.shape
    if kind in FLAT_LIMITS:
        assert np.abs(got - expected).max() <= FLAT_LIMITS[kind]
    elif kind == "linear":
        assert_log_mel_close(np.log(got), np.log(expected))
    elif kind == "raw fft":
        # At 400 points, Kaldi itself is 2.7e-6 of the peak from double precision.
        assert (np.abs(got - expected) <= 5e-6 * np.abs(expected).max(1, keepdims=True)).all()
    elif kind in ENERGY_COLUMNS:
        column = ENERGY_COLUMNS[kind]
        assert np.abs(got[:, column] - expected[:, column]).max() <= 1e-3
        assert_log_mel_close(np.delete(got, column, 1), np.delete(expected, column, 1))
    else:
        assert_log_mel_close(got, expected)


@pytest.mark.parametrize("case", CASES, ids=name)
def test_stored_values_at_every_level(case):
    stored = np.load(STORED)
    make_input(case.rate, small=True)
    for file in ["in.ark", "global.mat"]:
        stored[file].tofile(file)
    for level in LEVELS:
        got = features(case.ours, {"SPEECHFEAT_CPU": level})
        assert_close(case.kind, joined(got), stored[name(case)])


@needs_kaldi
@pytest.mark.parametrize("case", CASES, ids=name)
def test_live_on_all_the_speech(case):
    make_input(case.rate, small=False)
    if "in.ark" in case.ours:
        make_features()
    expected, got = read_ark(shell(case.kaldi)), features(case.ours)
    assert list(got) == list(expected)
    for key, matrix in expected.items():
        assert_close(case.kind, got[key], matrix)


@needs_kaldi
@pytest.mark.parametrize("level", LEVELS)
def test_typical_difference(data, level):
    expected = read_ark(
        shell("compute-fbank-feats --dither=0 --num-mel-bins=80 scp:data/wav.scp ark:-")
    )
    got = features(
        "corpussrc location=data ! fbank dither=0 num-mel-bins=80", {"SPEECHFEAT_CPU": level}
    )
    differences = np.concatenate([np.abs(got[key] - expected[key]).ravel() for key in expected])
    assert differences.mean() <= 5e-5
    assert np.quantile(differences, 0.999) <= 1e-3


@needs_kaldi
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(("element", "mean"), [("plp", 1e-5), ("spectrogram", 5e-5)])
def test_plp_and_spectrogram_on_all_the_speech_at_every_level(data, element, mean, level):
    expected = read_ark(shell(f"compute-{element}-feats --dither=0 scp:data/wav.scp ark:-"))
    got = features(f"corpussrc location=data ! {element} dither=0", {"SPEECHFEAT_CPU": level})
    got, expected = (np.concatenate([rows[key] for key in expected]) for rows in [got, expected])
    assert_close(element, got, expected)
    assert np.abs(got - expected).mean() <= mean


@needs_kaldi
@pytest.mark.parametrize(
    ("element", "settings"),
    [
        ("plp", "--lpc-order=14\n--num-ceps=15\n--debug-mel=false"),
        ("spectrogram", "--raw-energy=F"),
    ],
)
def test_kaldis_conf_files_for_plp_and_spectrogram(data, element, settings):
    Path("conf").write_text(f"--dither=0  # none\n--frame-length=20\n{settings}\n")
    expected = read_ark(shell(f"compute-{element}-feats --config=conf scp:data/wav.scp ark:-"))
    got = features(f"corpussrc location=data ! {element} config=conf")
    for key, matrix in expected.items():
        assert_close(element, got[key], matrix)


@needs_kaldi
@pytest.mark.parametrize("samples", [81, 100, 239, 240, 399, 401])
def test_mirrored_edges_of_short_audio(samples):
    make_data("data", [("a", "s", write_wav("a.wav", read_wav(SPEECH[0])[8000 : 8000 + samples]))])
    expected = read_ark(
        shell("compute-fbank-feats --dither=0 --snip-edges=false scp:data/wav.scp ark:-")
    )
    got = features("corpussrc location=data ! fbank dither=0 snip-edges=false")
    assert_log_mel_close(got["a"], expected["a"])


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("value", [0, -32768, 1001])
def test_a_constant_gives_the_floor(level, value):
    make_data("data", [("a", "s", write_wav("a.wav", np.full(4000, value)))])
    got = features(
        "corpussrc location=data ! fbank dither=0 use-energy=true", {"SPEECHFEAT_CPU": level}
    )
    np.testing.assert_allclose(got["a"], -15.942385, atol=2e-6)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("value", [0, 1001])
def test_plp_and_spectrogram_of_a_constant(level, value):
    make_data("data", [("a", "s", write_wav("a.wav", np.full(4000, value)))])

    def run(element):
        line = f"corpussrc location=data ! {element} dither=0"
        return features(line, {"SPEECHFEAT_CPU": level})["a"]

    np.testing.assert_allclose(run("plp use-energy=false"), 0, atol=1e-5)
    np.testing.assert_allclose(run("plp sample-scale=0.001 compress-factor=1")[:, 1:], 0, atol=1e-5)
    np.testing.assert_allclose(run("plp")[:, 0], -15.942385, atol=2e-6)
    np.testing.assert_allclose(run("spectrogram"), -15.942385, atol=2e-6)


@pytest.mark.parametrize("level", LEVELS)
def test_plp_is_finite_where_the_prediction_is_all_but_perfect(level):
    tones = [32767 * np.cos(step * np.arange(3000)) for step in [0.1, np.pi / 2, 3, np.pi]]
    make_data("data", [("a", "s", write_wav("a.wav", np.concatenate([*tones, np.zeros(3000)])))])
    options = "dither=0 use-energy=false compress-factor=1 num-mel-bins=31 lpc-order=63 num-ceps=64"
    got = features(f"corpussrc location=data ! plp {options}", {"SPEECHFEAT_CPU": level})
    assert np.isfinite(got["a"]).all()


@needs_kaldi
@pytest.mark.parametrize("bins", [23, 80])
def test_dither_on_silence_has_kaldis_mean_and_spread(bins):
    make_data("data", [("a", "s", write_wav("a.wav", np.zeros(16000 * 300)))])
    options = f"num-mel-bins={bins} use-energy=true"
    theirs = read_ark(
        shell(f"compute-fbank-feats --{options.replace(' ', ' --')} scp:data/wav.scp ark:-")
    )["a"]
    ours = features(f"corpussrc location=data ! fbank {options}")["a"]
    # Five standard errors of the difference between two such samples.
    spread, frames = theirs.std(0), len(theirs)
    assert (np.abs(ours.mean(0) - theirs.mean(0)) <= 5 * spread * np.sqrt(2 / frames)).all()
    assert (np.abs(ours.std(0) / spread - 1) <= 5 * np.sqrt(2 / frames)).all()
    # Overlapping frames share no noise.
    centred = (ours - ours.mean(0)) / ours.std(0)
    assert np.abs((centred[1:] * centred[:-1]).mean(0)).max() <= 5 / np.sqrt(frames)


@needs_kaldi
def test_kaldi_reads_the_recipes_files(data):
    launch(
        "corpussrc location=data ! fbank num-mel-bins=80 dither=0 ! deltas ! tee name=t "
        "! queue ! arkwriter location=raw.ark t. ! queue ! cmvn write-stats=ours.ark "
        "! arkwriter location=feats.ark scp=feats.scp utt2num-frames=frames utt2dur=durations"
    )
    assert shell("copy-feats scp:feats.scp ark:-") == Path("feats.ark").read_bytes()
    assert shell("feat-to-len ark:feats.ark ark,t:-").split() == Path("frames").read_bytes().split()
    assert (
        shell("wav-to-duration scp:data/wav.scp ark,t:-").split()
        == Path("durations").read_bytes().split()
    )

    shell("compute-cmvn-stats --spk2utt=ark:data/spk2utt ark:raw.ark ark,scp:theirs.ark,theirs.scp")
    ours, theirs = read_ark("ours.ark"), read_ark("theirs.ark")
    assert list(ours) == list(theirs)
    for speaker, stats in theirs.items():
        np.testing.assert_allclose(ours[speaker], stats, rtol=1e-6)
    expected = read_ark(
        shell("apply-cmvn --utt2spk=ark:data/utt2spk ark:ours.ark ark:raw.ark ark:-")
    )
    assert_same(read_ark("feats.ark"), expected, 5e-5)
    for stats in ["theirs.ark", "theirs.scp", "ark:theirs.ark"]:
        line = f"arkreader location=raw.ark utt2spk=data/utt2spk ! cmvn stats={stats}"
        assert_same(features(line), expected, 5e-5)


@needs_kaldi
def test_global_statistics_both_ways(data):
    launch("corpussrc location=data ! fbank ! arkwriter location=raw.ark")
    ours = features("arkreader location=raw.ark ! cmvn mode=global write-stats=ours.mat")
    assert_same(ours, read_ark(shell("apply-cmvn ours.mat ark:raw.ark ark:-")), 5e-5)
    shell("compute-cmvn-stats ark:raw.ark binary.mat; copy-matrix --binary=false ours.mat text.mat")
    theirs = parse_matrix(Path("binary.mat").read_bytes())[0]
    np.testing.assert_allclose(parse_matrix(Path("ours.mat").read_bytes())[0], theirs, rtol=1e-6)
    for stats in ["binary.mat", "text.mat"]:
        assert_same(features(f"arkreader location=raw.ark ! cmvn stats={stats}"), ours, 5e-5)


@needs_kaldi
def test_vtln_map_by_speaker(data):
    Path("warps").write_text("cards 0.92\nlibrivox 1.08\n")
    expected = read_ark(
        shell(
            "compute-mfcc-feats --dither=0 --vtln-map=ark:warps --utt2spk=ark:data/utt2spk "
            "scp:data/wav.scp ark:-"
        )
    )
    assert_same(
        features("corpussrc location=data ! mfcc dither=0 vtln-map=ark:warps"), expected, 1e-2
    )


@needs_kaldi
def test_vtln_map_by_utterance(data):
    keys = Path("data/utt2spk").read_text().split()[::2]
    Path("warps").write_text("".join(f"{key} {0.9 + i / 50:g}\n" for i, key in enumerate(keys)))
    expected = read_ark(
        shell("compute-plp-feats --dither=0 --vtln-map=ark:warps scp:data/wav.scp ark:-")
    )
    got = features("corpussrc location=data ! plp dither=0 vtln-map=ark:warps")
    assert_same(got, expected, FLAT_LIMITS["plp"])
