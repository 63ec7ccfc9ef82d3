"""Each preset against its project's own code. With -s it prints the figures of docs/presets.md."""

import importlib.metadata
import json
import runpy
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import speechfeat
from loading import mvn_text, require_models, unpack
from support import SPEECH, assert_log_mel_close, needs_kaldi, read_ark, read_wav, shell

require_models()

import kaldi_native_fbank  # noqa: E402
import lhotse  # noqa: E402
import librosa  # noqa: E402
import torch  # noqa: E402
import torchaudio  # noqa: E402
import transformers  # noqa: E402
from funasr.frontends.wav_frontend import WavFrontend  # noqa: E402
from torchaudio.compliance import kaldi  # noqa: E402

CLIPS = [read_wav(path).astype(np.float32) / 32768 for path in SPEECH]
STACKED = "fbank preset=funasr dither=0 ! splice left-context=3 right-context=3 stride=6"


@pytest.fixture(params=["cpu", "cuda"])
def backend(request):
    """cuda is the stand-in, which runs the CUDA kernels' source on the host."""
    return request.param


def report(name, got, expected):
    difference = np.abs(got - expected)
    print(f"\n{name}: largest {difference.max():.1e}, mean {difference.mean():.1e}")
    assert difference.mean() < 5e-5


def compare(name, ours, theirs, clips=CLIPS):
    """The features of all the recordings by both, end to end."""
    pairs = [(ours(clip), np.asarray(theirs(clip))) for clip in clips]
    assert [got.shape for got, _ in pairs] == [expected.shape for _, expected in pairs]
    got, expected = (np.concatenate(side) for side in zip(*pairs, strict=True))
    report(name, got, expected)
    return got, expected


def preset(name, backend, **options):
    return lambda clip: speechfeat.fbank(clip, preset=name, backend=backend, **options)


def wenet_fbank(clip):
    """With the arguments of WeNet's compute_fbank, and the 80 bins of its recipes."""
    waveform = torch.from_numpy(clip)[None] * 32768
    return kaldi.fbank(waveform, num_mel_bins=80, dither=0.0, energy_floor=0.0).numpy()


def test_icefall_against_lhotse(backend):
    extractor = lhotse.Fbank()
    theirs = lambda clip: extractor.extract(clip, 16000)  # noqa: E731
    assert_log_mel_close(
        *compare(f"icefall, lhotse, {backend}", preset("icefall", backend), theirs)
    )


def test_icefall_against_the_extractor_of_sherpa_onnx(backend):
    def theirs(clip):
        options = kaldi_native_fbank.FbankOptions()
        options.frame_opts.dither, options.frame_opts.snip_edges = 0, False
        options.mel_opts.num_bins, options.mel_opts.high_freq = 80, -400
        online = kaldi_native_fbank.OnlineFbank(options)
        online.accept_waveform(16000, clip.tolist())
        online.input_finished()
        return np.stack([online.get_frame(i) for i in range(online.num_frames_ready)])

    ours = preset("icefall", backend)
    assert_log_mel_close(*compare(f"icefall, kaldi-native-fbank, {backend}", ours, theirs))


def test_wenet(backend):
    assert_log_mel_close(*compare(f"wenet, {backend}", preset("wenet", backend), wenet_fbank))


def test_wenet_statistics(data, backend):
    matrices = [wenet_fbank(clip) for clip in CLIPS]
    every = np.concatenate(matrices).astype(np.float64)
    sums = {"mean_stat": every.sum(0).tolist(), "var_stat": (every**2).sum(0).tolist()}
    Path("global_cmvn").write_text(json.dumps(sums | {"frame_num": len(every)}))
    line = "fbank preset=wenet ! cmvn mode=global norm-vars=true stats=global_cmvn"
    got = np.concatenate(list(unpack(speechfeat.Loader(data, line, backend=backend)).values()))
    expected = (every - every.mean(0)) / every.std(0)
    report(f"wenet with statistics, {backend}", got, expected)
    np.testing.assert_allclose(got, expected, rtol=0, atol=2e-3)


def funasr_front_end(**options):
    front_end = WavFrontend(**options)
    return lambda clip: front_end(torch.from_numpy(clip)[None], [len(clip)])[0][0]


def test_funasr(backend):
    ours, theirs = preset("funasr", backend, dither=0), funasr_front_end(dither=0)
    assert_log_mel_close(*compare(f"funasr, {backend}", ours, theirs))


def test_funasr_dither(backend):
    silence = np.zeros(160000, np.float32)
    expected = funasr_front_end()(silence).numpy()
    assert preset("funasr", backend)(silence).mean() == pytest.approx(expected.mean(), abs=0.03)


def test_funasr_stacking(data, backend):
    theirs = funasr_front_end(dither=0, lfr_m=7, lfr_n=6)
    stacked = iter(unpack(speechfeat.Loader(data, STACKED, backend=backend)).values())
    assert_log_mel_close(*compare(f"funasr stacked, {backend}", lambda _: next(stacked), theirs))


@pytest.mark.parametrize("frames", range(1, 15))
def test_funasr_stacking_at_the_end(frames):
    clip = CLIPS[-1][8000:][: 240 + 160 * frames]
    extractor = speechfeat.Extractor(STACKED)
    got = np.concatenate([extractor.push(clip), extractor.finish()])
    assert_log_mel_close(got, funasr_front_end(dither=0, lfr_m=7, lfr_n=6)(clip).numpy())


def test_funasr_statistics(backend):
    unscaled = np.concatenate([speechfeat.Pipeline(STACKED)(clip, 16000) for clip in CLIPS])
    Path("am.mvn").write_text(mvn_text(-unscaled.mean(0), 1 / unscaled.std(0)))
    front = speechfeat.Pipeline(f"{STACKED} ! cmvn stats=am.mvn", backend=backend)
    theirs = funasr_front_end(dither=0, lfr_m=7, lfr_n=6, cmvn_file="am.mvn")
    compare(f"funasr with am.mvn, {backend}", lambda clip: front(clip, 16000), theirs)


@needs_kaldi
def test_hires(data, backend):
    options = "--use-energy=false --num-mel-bins=40 --num-ceps=40 --low-freq=20 --high-freq=-400"
    matrices = read_ark(shell(f"compute-mfcc-feats --dither=0 {options} scp:{data}/wav.scp ark:-"))
    in_order = iter(matrices.values())
    got, expected = compare(
        f"hires, {backend}",
        lambda clip: speechfeat.mfcc(clip, preset="hires", dither=0, backend=backend),
        lambda _: next(in_order),
    )
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-2)


@pytest.mark.parametrize("bins", [80, 128])
@pytest.mark.parametrize("padded", [False, True])
def test_whisper(bins, padded, backend):
    extractor = transformers.WhisperFeatureExtractor(feature_size=bins)

    def theirs(clip):
        padding = "max_length" if padded else "longest"
        return extractor(clip, sampling_rate=16000, padding=padding).input_features[0].T

    ours = preset("whisper", backend, num_mel_bins=bins, pad_duration=30 * padded)
    got, expected = compare(f"whisper, {bins} bins, padded {padded}, {backend}", ours, theirs)
    np.testing.assert_allclose(got, expected, rtol=0, atol=2e-4)


@pytest.mark.parametrize("length", [201, 319, 320, 321, 479_999, 480_000, 500_000])
@pytest.mark.parametrize("padded", [False, True])
def test_whisper_at_the_limits(length, padded):
    """Unlike Whisper's extractor by default, the preset alone does not cut a clip to 30 s."""
    clip = np.resize(CLIPS[-1][8000:], length)
    padding = "max_length" if padded else "longest"
    expected = transformers.WhisperFeatureExtractor()(
        clip, sampling_rate=16000, padding=padding, truncation=False
    ).input_features[0]
    got = speechfeat.fbank(clip, preset="whisper", pad_duration=30 * padded)
    np.testing.assert_allclose(got, expected.T, rtol=0, atol=2e-4)


@pytest.mark.parametrize("length", [479_999, 480_000, 480_001, 500_000])
def test_whisper_cut_to_30_seconds(length):
    clip = np.resize(CLIPS[-1][8000:], length)
    expected = transformers.WhisperFeatureExtractor()(clip, sampling_rate=16000).input_features[0]
    got = speechfeat.fbank(clip, preset="whisper", pad_duration=30, cut_duration=30)
    np.testing.assert_allclose(got, expected.T, rtol=0, atol=2e-4)


def as_batch(clip):
    """The samples and the lengths of a batch of one."""
    return torch.from_numpy(clip)[None], torch.tensor([len(clip)])


def clips_at(rate):
    """The recordings as 16-bit files of another rate would hold them."""
    resampled = (librosa.resample(clip, orig_sr=16000, target_sr=rate) for clip in CLIPS)
    return [np.rint(clip * 32768) / 32768 for clip in resampled]


def nemo_front_end(**options):
    """Importing this file as a module would import all of NeMo, and a hundred other packages."""
    folder = "nemo.collections.asr.parts.preprocessing"
    unused = {
        name: mock.Mock() for name in (f"{folder}.perturb", f"{folder}.segment", "nemo.utils")
    }
    file = f"{folder.replace('.', '/')}/features.py"
    with mock.patch.dict(sys.modules, unused):
        names = runpy.run_path(importlib.metadata.distribution("nemo_toolkit").locate_file(file))
    front_end = names["FilterbankFeatures"](n_window_size=400, n_fft=512, **options).eval()

    def valid_rows(clip):
        columns, lengths = front_end(*as_batch(clip))
        return columns[0].T[: lengths[0]]

    return valid_rows


@pytest.mark.parametrize("bins", [80, 128])
def test_nemo(bins, backend):
    ours = preset("nemo", backend, num_mel_bins=bins)
    compare(f"nemo, NeMo, {bins} bins, {backend}", ours, nemo_front_end(nfilt=bins))


def test_nemo_for_streaming(backend):
    ours = preset("nemo", backend, subtract_mean=False, norm_vars=False)
    compare(f"nemo, not normalised, {backend}", ours, nemo_front_end(nfilt=80, normalize="NA"))


def test_nemo_against_transformers(backend):
    extractor = transformers.ParakeetFeatureExtractor()

    def theirs(clip):
        batch = extractor(clip, sampling_rate=16000, return_tensors="pt")
        return batch.input_features[0][: batch.attention_mask.sum()]

    compare(f"nemo, transformers, {backend}", preset("nemo", backend), theirs)


@pytest.mark.parametrize("ten_milliseconds", [False, True])
def test_espnet(ten_milliseconds, backend):
    from espnet2.asr.frontend.default import DefaultFrontend

    front_end, ours = DefaultFrontend(), preset("espnet", backend)
    if ten_milliseconds:
        front_end = DefaultFrontend(win_length=400, hop_length=160)
        ours = preset("espnet", backend, frame_length=25, frame_shift=10)
    name = f"espnet, 10 ms {ten_milliseconds}, {backend}"
    compare(name, ours, lambda clip: front_end(*as_batch(clip))[0][0])


@pytest.mark.parametrize(("bins", "size"), [(40, 400), (80, 400), (80, 512)])
def test_speechbrain(bins, size, backend):
    from speechbrain.lobes.features import Fbank

    front_end = Fbank(n_mels=bins, n_fft=size)
    options = {} if bins == 40 else {"num_mel_bins": bins, "fft_size": size}
    name = f"speechbrain, {bins} bins, FFT of {size}, {backend}"
    ours = preset("speechbrain", backend, **options)
    compare(name, ours, lambda clip: front_end(as_batch(clip)[0])[0])


def compare_powers(name, ours, theirs, clips=CLIPS):
    """Most powers are far below any absolute limit, so their logarithms are compared too."""
    got, expected = compare(name, ours, theirs, clips)
    report(f"{name}, logarithms", np.log(got + 1e-10), np.log(expected + 1e-10))


@pytest.mark.filterwarnings("ignore:At least one mel filterbank")
def test_torchaudio(backend):
    transform = torchaudio.transforms.MelSpectrogram()
    theirs = lambda clip: transform(torch.from_numpy(clip)).T  # noqa: E731
    compare_powers(f"torchaudio, {backend}", preset("torchaudio", backend), theirs)


def test_librosa(backend):
    ours = preset("librosa", backend, sample_rate=22050)
    theirs = lambda clip: librosa.feature.melspectrogram(y=clip).T  # noqa: E731
    compare_powers(f"librosa, {backend}", ours, theirs, clips_at(22050))


def test_wespeaker(backend):
    def theirs(clip):
        """WeSpeaker is not on PyPI. These are the arguments that it gives torchaudio."""
        rows = kaldi.fbank(as_batch(clip)[0] * 32768, num_mel_bins=80, window_type="hamming")
        return rows - rows.mean(0)

    compare(f"wespeaker, {backend}", preset("wespeaker", backend), theirs)


def test_w2v_bert(backend):
    extractor = transformers.SeamlessM4TFeatureExtractor()
    theirs = lambda clip: extractor(clip, sampling_rate=16000).input_features[0]  # noqa: E731
    compare(f"w2v-bert, {backend}", preset("w2v-bert", backend), theirs)

    front = speechfeat.Pipeline("fbank preset=w2v-bert", backend=backend)
    got, lengths = front.batch(CLIPS, sample_rate=16000, true_lengths=True)
    batch = extractor(CLIPS, sampling_rate=16000, return_tensors="np")
    assert lengths.tolist() == batch.attention_mask.sum(1).tolist()
    np.testing.assert_allclose(got, batch.input_features, rtol=0, atol=2e-3)


def test_ast(backend):
    """The last clip is longer than the model's 1024 frames. Padding is left out of the figures."""
    extractor, ours = transformers.ASTFeatureExtractor(), preset("ast", backend)
    got, expected = [], []
    for clip in [*CLIPS, np.concatenate(CLIPS)]:
        mine, theirs = ours(clip), extractor(clip, sampling_rate=16000).input_values[0]
        frames = 1 + (len(clip) - 400) // 160
        np.testing.assert_allclose(mine[frames:], theirs[frames:], rtol=0, atol=1e-6)
        got.append(mine[:frames])
        expected.append(theirs[:frames])
    report(f"ast, {backend}", np.concatenate(got), np.concatenate(expected))


def test_hifigan(backend):
    filters = librosa.filters.mel(sr=22050, n_fft=1024, n_mels=80, fmax=8000)

    def theirs(clip):
        """HiFi-GAN is not on PyPI. It is built on these two functions, with these sizes."""
        extended = torch.from_numpy(np.pad(clip, 384, "reflect"))
        window = torch.hann_window(1024)
        bins = torch.stft(extended, 1024, 256, window=window, center=False, return_complex=True)
        magnitudes = np.sqrt(np.abs(bins.numpy()) ** 2 + 1e-9)
        return np.log(np.maximum(filters @ magnitudes, 1e-5)).T

    ours = preset("hifigan", backend, sample_rate=22050)
    compare(f"hifigan, {backend}", ours, theirs, clips_at(22050))


def test_vocos(backend):
    from vocos.feature_extractors import MelSpectrogramFeatures

    front_end, ours = MelSpectrogramFeatures(), preset("vocos", backend, sample_rate=24000)
    theirs = lambda clip: front_end(as_batch(clip)[0])[0].T  # noqa: E731
    compare(f"vocos, {backend}", ours, theirs, clips_at(24000))
