"""The loaders that training.py measures against. Their workers last between epochs."""

import random
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

WORKERS = {"num_workers": 2, "persistent_workers": True, "multiprocessing_context": "fork"}


class SoxBatches(Dataset):
    """The steps of training.LINE. torchaudio has no SoX effects any more, so this runs sox."""

    def __init__(self, batches: list[list[str]]) -> None:
        self.batches = batches

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, number: int) -> torch.Tensor:
        matrices = [self.features(path) for path in self.batches[number]]
        return torch.nn.utils.rnn.pad_sequence(matrices, batch_first=True)

    def features(self, path: str) -> torch.Tensor:
        from torchaudio.compliance import kaldi

        effect = ["tempo", f"{random.uniform(0.8, 1.2):.3f}"] if random.random() < 0.9 else []
        raw = subprocess.check_output(["sox", "-V1", "-D", path, "-t", "s16", "-", *effect])
        samples = torch.from_numpy(np.frombuffer(raw, "<i2").astype(np.float32))
        matrix = kaldi.fbank(samples[None], num_mel_bins=80, subtract_mean=True)
        for axis, most in ((0, 40), (0, 40), (1, 27), (1, 27)):
            width = random.randint(0, most)
            matrix.narrow(axis, random.randint(0, matrix.shape[axis] - width), width).zero_()
        return matrix


def sox_loader(batches: list[list[str]]) -> DataLoader:
    return DataLoader(SoxBatches(batches), batch_size=None, **WORKERS)


class FbankBatches(Dataset):
    """Padded features of files, from a function that makes them for a list of paths."""

    def __init__(self, batches: list[list[str]], extract: Callable[[list[str]], object]) -> None:
        self.batches, self.extract = batches, extract

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, number: int) -> object:
        return self.extract(self.batches[number])


def torchaudio_batch(paths: list[str]) -> tuple[torch.Tensor, torch.Tensor]:
    import soundfile
    from torchaudio.compliance import kaldi

    clips = [torch.from_numpy(soundfile.read(path, dtype="float32")[0])[None] for path in paths]
    matrices = [kaldi.fbank(c, num_mel_bins=80, snip_edges=False, high_freq=-400) for c in clips]
    lengths = torch.tensor([len(matrix) for matrix in matrices])
    return torch.nn.utils.rnn.pad_sequence(matrices, batch_first=True), lengths


def in_one_worker(batches: list[list[str]], extract: Callable[[list[str]], object]) -> DataLoader:
    options = WORKERS | {"num_workers": 1}
    return DataLoader(FbankBatches(batches, extract), batch_size=None, **options)


def lhotse_loader(
    paths: dict[str, str], batch_seconds: float, workers: bool = True, banks: Path | None = None
) -> DataLoader:
    """On-the-fly features with speed perturbation and masks. With the folder of `rirs` and
    `musan`, also with reverberation, noise and time warp."""
    import lhotse
    from lhotse import dataset

    changes = [dataset.PerturbSpeed([0.9, 1.1], p=2 / 3)]
    masks = dataset.SpecAugment(time_warp_factor=None, num_frame_masks=2, frames_mask_size=40)
    if banks:
        rooms, noises = (
            [lhotse.Recording.from_file(path) for path in sorted((banks / name).iterdir())]
            for name in ["rirs", "musan"]
        )
        noise_cuts = lhotse.CutSet.from_cuts(noise.to_cut() for noise in noises)
        changes += [
            dataset.ReverbWithImpulseResponse(rooms, p=0.5),
            dataset.CutMix(noise_cuts, p=0.5, snr=(10, 20), pad_to_longest=False),
        ]
        masks = dataset.SpecAugment()

    cuts = [lhotse.Recording.from_file(path, key).to_cut() for key, path in paths.items()]
    for cut in cuts:
        cut.supervisions = [
            lhotse.SupervisionSegment(cut.id, cut.recording_id, 0, cut.duration, text="")
        ]
    batches = dataset.K2SpeechRecognitionDataset(
        cut_transforms=changes,
        input_strategy=dataset.OnTheFlyFeatures(lhotse.Fbank()),
        input_transforms=[masks],
    )
    sampler = dataset.DynamicBucketingSampler(
        lhotse.CutSet.from_cuts(cuts),
        max_duration=batch_seconds,
        shuffle=True,
        num_buckets=min(max(len(cuts) // 30, 2), 30),
    )
    return DataLoader(batches, batch_size=None, sampler=sampler, **(WORKERS if workers else {}))
