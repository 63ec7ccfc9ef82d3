"""The loader in PyTorch."""

import gc
import re
import subprocess
import sys

import numpy as np
import pytest
from loading import AUGMENT, Tensor, require_models, unpack
from speechfeat import Loader, Pipeline
from support import ROOT, SPEECH, assert_same, read_wav, write_ark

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


def test_a_pipeline_gives_tensors_for_tensors():
    front, samples = Pipeline(AUGMENT), read_wav(SPEECH[0]) / 32768
    expected = torch.from_numpy(front(samples, 16000, key="a"))
    tensor = torch.tensor(samples, dtype=torch.float32, requires_grad=True)
    for audio in [tensor, tensor[None], tensor[:, None], tensor.double()]:
        assert torch.equal(front(audio, 16000, key="a"), expected)
    assert front(tensor.bfloat16(), 16000, key="a").shape == expected.shape
    assert Pipeline("volume-augment")(tensor[None], 16000).shape == (1, len(samples))

    padded = torch.stack([tensor, tensor])
    counts = torch.tensor([len(samples), 8000])
    for items, options in [(padded, {"lengths": counts}), ([tensor, tensor[:8000]], {})]:
        features, lengths = front.batch(items, 16000, keys=["a", "b"], **options)
        assert torch.equal(features[0, : lengths[0]], expected) and lengths.dtype == torch.int64
        assert torch.equal(features[1, : lengths[1]], front(tensor[:8000], 16000, key="b"))


def test_forked_workers_call_a_pipeline_that_the_parent_has_used():
    front = Pipeline(AUGMENT)
    front.batch(SPEECH)
    loader = DataLoader([SPEECH[0]] * 4, batch_size=None, num_workers=2, collate_fn=front)
    assert len({features.tobytes() for features in loader}) == 4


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
