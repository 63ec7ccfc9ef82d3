"""The loader in PyTorch."""

import gc
import re
import subprocess
import sys

import numpy as np
import pytest
from loading import AUGMENT, Tensor, require_models, unpack
from speechfeat import Loader
from support import ROOT, assert_same, write_ark

require_models()

import torch  # noqa: E402
from torch.utils.data import DataLoader  # noqa: E402


def to_numpy(batch):
    return batch._replace(features=batch.features.numpy(), lengths=batch.lengths.numpy())


@pytest.mark.parametrize("convert", [torch.from_numpy, torch.from_dlpack, torch.as_tensor])
def test_a_tensor_shares_the_batch_and_keeps_it_alive(corpus, convert):
    loader = Loader(corpus, AUGMENT, max_frames=1000)
    features = next(iter(loader)).features
    tensor, copy = convert(features), features.copy()
    assert tensor.data_ptr() == features.ctypes.data and tensor.is_contiguous()
    del features
    gc.collect()
    for batch in loader:
        batch.features[:] = np.nan
    np.testing.assert_array_equal(tensor.numpy(), copy)


@pytest.mark.parametrize(
    "workers", [{}, *({"num_workers": 2, "multiprocessing_context": c} for c in ("spawn", "fork"))]
)
def test_data_loader(corpus, workers):
    loader = Loader(corpus, AUGMENT, max_frames=1000, order="shuffle", rank=1, world_size=2)
    loader.set_epoch(2)
    expected = list(loader)
    wrapper = DataLoader(loader, batch_size=None, **workers)
    assert len(wrapper) == len(expected)
    loader.load_state_dict(loader.state_dict(after=expected[0]))
    batches = [to_numpy(batch) for batch in wrapper]
    assert_same(unpack(batches), unpack(expected[1:]))
    assert [batch.texts for batch in batches] == [batch.texts for batch in expected[1:]]


def test_torch_reads_the_description_of_a_device_batch():
    write_ark("a.ark", {"a": np.ones((5, 3)), "b": np.ones((4, 3))})
    [batch] = Loader("a.ark", "", backend="cuda")
    # Without a driver torch takes no CUDA tensor, so this one is relabelled. It is never read.
    capsule = batch.features.__dlpack__()
    described = Tensor.inside(capsule)
    assert list(described.device) == [2, 0]
    described.device[0] = 1
    tensor = torch.from_dlpack(capsule)
    assert (tensor.shape, tensor.stride(), tensor.dtype) == ((2, 5, 3), (15, 3, 1), torch.float32)
    assert tensor.data_ptr() == described.data


def test_the_example_lowers_its_loss():
    command = [sys.executable, ROOT / "pipelines/train-ctc.py"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    losses = [float(loss) for loss in re.findall(r"loss ([\d.]+)", output)]
    print(f"\nloss: {losses[0]} to {losses[-1]}")
    # Knowing only how common each character is gives about 2.9.
    assert losses[0] > 3 and max(losses[-5:]) < 1.5
