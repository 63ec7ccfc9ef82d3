"""Other projects' extractors, each called in the way that is fastest for it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from corpus import RATE
from harness import installed

BINS, FRAME, SHIFT = 80, 400, 160
FULL_SCALE = 32768
WHISPER_SAMPLES = 30 * RATE
DALI_BATCH = 10


@dataclass
class Extractor:
    extract: Callable[[Any], object]  # what is timed
    # A clip's [frames, bins], or None for an extractor that cannot give the same numbers.
    features: Callable[[Any], Any] | None
    prepare: Callable[[list[Any]], list[Any]] = list  # the inputs of `extract`, before the clock


def dali(graph: Callable[[Any], Any], same: Callable[[Any], Any] | None) -> Extractor:
    """Whole batches, on one thread of the CPU. Neither the input nor the output is copied."""
    from nvidia.dali import Pipeline, fn

    pipeline = Pipeline(DALI_BATCH, num_threads=1, device_id=None, prefetch_queue_depth=1)
    with pipeline:
        pipeline.set_outputs(graph(fn.external_source(name="audio", no_copy=True)))
    pipeline.build()
    return Extractor(
        lambda batch: pipeline.run(audio=batch),
        same and (lambda clip: same(np.array(pipeline.run(audio=[clip])[0][0]))),
        lambda clips: [clips[i : i + DALI_BATCH] for i in range(0, len(clips), DALI_BATCH)],
    )


def dali_fbank(audio: Any) -> Any:
    """The nearest that it has to Kaldi's, with less work: no frame loses its mean."""
    from nvidia.dali import fn

    power = fn.spectrogram(
        fn.preemphasis_filter(audio),
        nfft=512,
        window_length=FRAME,
        window_step=SHIFT,
        window_fn=np.hamming(FRAME).tolist(),
        center_windows=False,
    )
    mel = fn.mel_filter_bank(
        power, nfilter=BINS, sample_rate=RATE, freq_low=20, mel_formula="htk", normalize=False
    )
    return fn.to_decibels(mel, multiplier=np.log(10), reference=1)


def dali_whisper(audio: Any) -> Any:
    from nvidia.dali import fn, math

    power = fn.spectrogram(
        fn.pad(audio, axes=0, shape=WHISPER_SAMPLES),
        window_length=FRAME,
        window_step=SHIFT,
        window_fn=np.hanning(FRAME + 1)[:-1].tolist(),
    )
    mel = fn.mel_filter_bank(power, nfilter=BINS, sample_rate=RATE)
    log = fn.to_decibels(mel, multiplier=1, reference=1, cutoff_db=-10)
    return (math.max(log, fn.reductions.max(log) - 8) + 4) * 0.25


def torchaudio_fbank() -> Extractor:
    import torch
    from torchaudio.compliance import kaldi

    def convert(clip: Any) -> Any:
        return torch.from_numpy(clip * FULL_SCALE)[None]

    def extract(tensor: Any) -> Any:
        return kaldi.fbank(tensor, num_mel_bins=BINS, window_type="hamming").numpy()

    return Extractor(extract, lambda clip: extract(convert(clip)), lambda c: [*map(convert, c)])


def native_fbank() -> Extractor:
    """It takes lists, and no frame is copied to Python."""
    import kaldi_native_fbank as knf

    options = knf.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type = 0, "hamming"
    options.mel_opts.num_bins = BINS

    def extract(samples: list[float]) -> Any:
        online = knf.OnlineFbank(options)
        online.accept_waveform(RATE, samples)
        online.input_finished()
        return online

    def features(clip: Any) -> Any:
        online = extract((clip * FULL_SCALE).tolist())
        return np.array([online.get_frame(t) for t in range(online.num_frames_ready)])

    return Extractor(extract, features, lambda clips: [clips[0].tolist()] * len(clips))


def lhotse_fbank() -> Extractor:
    import lhotse

    layers = lhotse.Fbank(lhotse.FbankConfig(window_type="hamming", snip_edges=True, high_freq=0))
    return Extractor(
        lambda clip: layers.extract(clip, RATE),
        lambda clip: layers.extract(clip * FULL_SCALE, RATE),
    )


def for_kaldi() -> dict[str, Extractor]:
    """80 bins with a Hamming window, without dither."""
    peers = {}
    if installed("asrfront"):
        from asrfront import sensevoice

        peers["asrfront"] = Extractor(sensevoice.fbank_raw, sensevoice.fbank_raw)
    if installed("nvidia.dali"):
        peers["DALI"] = dali(dali_fbank, None)
    if installed("torchaudio"):
        peers["torchaudio"] = torchaudio_fbank()
    if installed("kaldi_native_fbank"):
        peers["kaldi-native-fbank"] = native_fbank()
    if installed("lhotse"):
        peers["lhotse"] = lhotse_fbank()
    return peers


def for_whisper() -> dict[str, Extractor]:
    """80 bins, padded to 30 s."""
    peers = {}
    if installed("asrfront"):
        from asrfront import whisper

        peers["asrfront"] = Extractor(whisper.log_mel, lambda clip: whisper.log_mel(clip).T)
    if installed("nvidia.dali"):
        peers["DALI"] = dali(dali_whisper, lambda features: features.T[:-1])
    if installed("transformers", "torch"):
        import transformers

        extractor = transformers.WhisperFeatureExtractor()

        def extract(clip: Any) -> Any:
            return extractor(clip, sampling_rate=RATE).input_features[0].T

        peers["transformers"] = Extractor(extract, extract)
    return peers
