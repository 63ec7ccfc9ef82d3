"""The loader in PyTorch."""

import gc
import inspect
import multiprocessing
import os
import re
import subprocess
import sys
from itertools import islice

import fakecard
import numpy as np
import pytest
import speechfeat
from loading import AUGMENT, Tensor, require_models, unpack
from speechfeat import Loader, Pipeline
from speechfeat._tensors import PlannedBatch
from support import ROOT, SPEECH, assert_same, read_wav, write_ark

require_models()

import torch  # noqa: E402
from torch.utils.data import BatchSampler, DataLoader, DistributedSampler  # noqa: E402
from torchdata.stateful_dataloader import StatefulDataLoader  # noqa: E402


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


def keys_of(batches):
    return [batch["keys"] if isinstance(batch, dict) else batch.keys for batch in batches]


def make_loader(corpus, kind=speechfeat.torch.Loader, epoch=None, **options):
    loader = kind(corpus, AUGMENT, **{"max_frames": 1000, "order": "shuffle", **options})
    if epoch is not None:
        loader.set_epoch(epoch)
    return loader


FORKED = {"num_workers": 2, "multiprocessing_context": "fork"}
WORKERS = [
    {},
    FORKED,
    FORKED | {"persistent_workers": True},
    {"num_workers": 2, "multiprocessing_context": "spawn", "persistent_workers": True},
]


def test_batches_are_dicts_of_tensors(corpus):
    line = "fbank preset=icefall pad-duration=1"
    [batch] = speechfeat.torch.Loader(corpus, Pipeline(line), max_utterances=60)
    [plain] = Loader(corpus, line, pad_value="silence")
    assert list(batch) == ["features", "lengths", "keys", "texts", "speakers"]
    assert torch.equal(batch["features"], torch.from_numpy(plain.features))
    assert batch["features"][batch["lengths"].argmin(), -1].max() < -15
    assert batch["lengths"].tolist() == plain.true_lengths.tolist() != plain.lengths.tolist()
    assert [batch[name] for name in list(batch)[2:]] == [plain.keys, plain.texts, plain.speakers]

    records = speechfeat.Corpus([{"audio": torch.zeros(1, 800), "sample_rate": 8000, "age": 3}])
    [batch] = speechfeat.torch.Loader(records, "", fields=["age"])
    assert (batch["features"].shape, batch["age"], batch["texts"]) == ((1, 800), ["3"], None)


def test_it_takes_the_plain_loaders_keywords():
    source = (ROOT / "gst/python/speechfeat/torch.py").read_text()
    typed = set(re.findall(r"^        (\w+): ", source, re.MULTILINE))
    typed -= {"corpus", "shuffle", "options"}
    assert typed == set(inspect.signature(Loader).parameters) - {"location", "source_options"}


@pytest.mark.parametrize(
    "options", [{}, {"bucket": 0}, {"order": "shortest"}, {"drop_last": True}, {"max_frames": 9000}]
)
def test_every_epoch_has_the_same_number_of_steps(corpus, options):
    loader, epochs = make_loader(corpus, rank=1, world_size=2, **options), set()
    steps = len(loader)
    for epoch in range(25):
        batches = keys_of(loader)
        assert (len(batches), loader.epoch, loader.stats.repeats) == (steps, epoch, 0)
        epochs.add(str(batches))
    assert len(epochs) == 25


def test_batches_of_a_given_size_are_not_split(corpus):
    loader = speechfeat.torch.Loader(corpus, AUGMENT, shuffle=True, max_utterances=10)
    assert [len(keys) for keys in keys_of(loader)] == [10] * 6


@pytest.mark.parametrize("workers", WORKERS)
def test_epochs_advance_in_a_data_loader(corpus, workers):
    loader = make_loader(corpus)
    wrapper = DataLoader(loader, batch_size=None, **workers)
    for epoch in (0, 1, 2):
        assert keys_of(wrapper) == keys_of(make_loader(corpus, epoch=epoch))
        assert loader.epoch == epoch
    for epoch in (2, 7):
        loader.set_epoch(epoch)
        assert keys_of(wrapper) == keys_of(make_loader(corpus, epoch=epoch))
    assert keys_of(loader) == keys_of(make_loader(corpus, epoch=8))
    assert keys_of(wrapper) == keys_of(make_loader(corpus, epoch=9))


@pytest.mark.parametrize("workers", WORKERS[2:])
def test_set_epoch_reaches_persistent_workers(corpus, workers):
    loader = make_loader(corpus, Loader)
    wrapper = DataLoader(loader, batch_size=None, **workers)
    for epoch in (0, 1, 5):
        loader.set_epoch(epoch)
        assert keys_of(wrapper) == keys_of(make_loader(corpus, Loader, epoch))
    with pytest.warns(speechfeat.UsageWarning, match="misses the batches"):
        state = loader.state_dict()
    loader.load_state_dict(state | {"step": 2})
    with pytest.raises(speechfeat.Error, match="cannot reach persistent workers"):
        list(wrapper)


@pytest.mark.filterwarnings("error::speechfeat.UsageWarning")
def test_workers_warn_of_a_repeated_epoch(corpus):
    wrapper = DataLoader(make_loader(corpus, Loader), batch_size=None, **FORKED)
    list(wrapper)
    with pytest.raises(speechfeat.UsageWarning, match="repeats epoch 0"):
        list(wrapper)


def test_a_look_is_no_epoch_and_a_loop_that_is_left_is_one(corpus):
    loader = make_loader(corpus)
    first = keys_of(make_loader(corpus))
    next(iter(loader))
    assert keys_of(islice(loader, 3)) == first[:3]
    state = loader.state_dict()
    assert keys_of(loader) == keys_of(make_loader(corpus, epoch=1))
    between = loader.state_dict()

    loader.load_state_dict(state)
    next(iter(loader))
    assert keys_of(loader) == first[3:]
    loader.load_state_dict(between)
    assert loader.epoch == 2 and keys_of(loader) == keys_of(make_loader(corpus, epoch=2))


def test_a_batch_sampler_must_say_whose_it_is(corpus, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    sampler = BatchSampler(DistributedSampler(range(60), 2, 1), 5, False)
    with pytest.raises(speechfeat.Error, match="say whose batches"):
        list(speechfeat.torch.Loader(corpus, batch_sampler=sampler))
    loader = speechfeat.torch.Loader(corpus, batch_sampler=sampler, world_size=1)
    keys, epochs = speechfeat.Corpus(corpus).keys, []
    for _ in range(2):
        epochs.append(keys_of(loader))
        assert epochs[-1] == [[keys[index] for index in batch] for batch in sampler]
    assert epochs[0] != epochs[1]


@pytest.mark.parametrize("workers", WORKERS[:3])
@pytest.mark.parametrize("kind", [Loader, speechfeat.torch.Loader], ids=["plain", "torch"])
def test_stateful_data_loader(corpus, kind, workers):
    def run(state=None, first_epoch=0):
        """The keys, and for each place to stop at, the state, its epoch and the batches before."""
        loader = make_loader(corpus, kind, max_frames=2000)
        wrapper = StatefulDataLoader(loader, batch_size=None, **workers)
        if state:
            wrapper.load_state_dict(state)
        keys, stops = [], []
        for epoch in range(first_epoch, 3):
            if kind is Loader:
                loader.set_epoch(epoch)
            for batch in wrapper:
                keys += keys_of([batch])
                stops.append((wrapper.state_dict(), epoch, len(keys)))
            if kind is not Loader:
                stops.append((wrapper.state_dict(), epoch + 1, len(keys)))
        return keys, stops

    keys, stops = run()
    assert keys == [
        k for e in range(3) for k in keys_of(make_loader(corpus, kind, e, max_frames=2000))
    ]
    first_of_last = next(n for n, (_, epoch, _) in enumerate(stops) if epoch == 2)
    for state, epoch, done in [stops[0], *stops[first_of_last - 4 : first_of_last + 2]]:
        assert run(state, epoch)[0] == keys[done:]


def test_a_workers_position_is_refused_where_it_would_lose_batches(corpus):
    wrapper = StatefulDataLoader(make_loader(corpus), batch_size=None, **FORKED)
    next(iter(wrapper))
    other = StatefulDataLoader(make_loader(corpus, max_frames=900), batch_size=None, **FORKED)
    other.load_state_dict(wrapper.state_dict())
    with pytest.raises(speechfeat.Error, match="cannot follow a change"):
        list(other)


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


@pytest.mark.parametrize(
    "view",
    [
        lambda waves: waves[1:, 3:-2],
        lambda waves: waves[:, ::2],
        lambda waves: waves[:1].expand(3, -1),
        lambda waves: waves[None, :2],
        lambda waves: (waves / 32768)[::2, None, 1:],
        lambda waves: (waves / 32768).bfloat16(),
        lambda waves: (waves / 32768).double().requires_grad_(),
    ],
)
def test_a_card_reads_what_torch_describes(view, monkeypatch):
    """torch's own description of a tensor is relabelled, to name a copy on the stand-in."""
    copies = []

    def to_dlpack(tensor):
        storage = tensor.untyped_storage()
        copies.append(fakecard.to_card(torch.empty(0, dtype=torch.uint8).set_(storage).numpy()))
        capsule = torch.to_dlpack(tensor)
        described = Tensor.inside(capsule)
        described.data += copies[0].data_ptr() - storage.data_ptr()
        described.device[:] = 2, 0
        return capsule

    monkeypatch.setattr(torch.utils.dlpack, "to_dlpack", to_dlpack)
    tensor = view(torch.tensor(read_wav(SPEECH[0])[8000:14000]).reshape(3, 2000))
    front, keys = Pipeline("fbank downmix=true", backend="cuda"), list("abc")[: len(tensor)]
    lengths = torch.tensor([900, 500, 1000][: len(tensor)], dtype=torch.int32)
    planned = PlannedBatch.of_tensor(front._handle, tensor, lengths, 16000, keys, None, 0, 0, False)
    got = PlannedBatch(planned.handle, 0).enqueue(fakecard, "padded")
    for ours, theirs in zip(
        got, front.batch(tensor, 16000, lengths=lengths, keys=keys), strict=True
    ):
        np.testing.assert_array_equal(ours.numpy(), theirs.numpy())


@pytest.mark.filterwarnings("ignore:Dynamo")
def test_the_compiler_does_not_trace_work_on_a_card(monkeypatch):
    """It would free the workspace as soon as its address was taken."""
    traced, allocate = [], fakecard.empty

    def empty(*arguments, **options):
        traced.append(torch.compiler.is_compiling())
        return allocate(*arguments, **options)

    monkeypatch.setattr(fakecard, "empty", empty)
    for module in (speechfeat._pipeline, speechfeat._tensors):
        monkeypatch.setattr(
            module, "torch_of", lambda value: isinstance(value, fakecard.Tensor) and fakecard
        )
    samples, front = read_wav(SPEECH[0])[None, 8000:9000], Pipeline("fbank", backend="cuda")
    tensor = fakecard.to_card(samples)
    forward = torch.compile(lambda: front.batch(tensor, 16000, keys=["a"])[0], backend="eager")
    np.testing.assert_array_equal(forward().numpy(), front.batch(samples, 16000, keys=["a"])[0])
    assert traced == [False] * 4


def test_the_example_lowers_its_loss():
    command = [sys.executable, ROOT / "pipelines/train-ctc.py"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    losses = [float(loss) for loss in re.findall(r"loss ([\d.]+)", output)]
    print(f"\nloss: {losses[0]} to {losses[-1]}")
    # Knowing only how common each character is gives about 2.9.
    assert losses[0] > 3 and max(losses[-5:]) < 1.5


def test_the_number_of_steps_allows_for_what_max_length_leaves_out(corpus):
    loader = speechfeat.torch.Loader(
        corpus, AUGMENT, max_utterances=2, max_length=100, shuffle=True
    )
    with pytest.warns(speechfeat.DataWarning, match="exceed max_length"):
        assert len({len(list(loader)) for _ in range(12)}) == 1


def loop_as_rank(rank, loader, results):
    os.environ |= {"RANK": str(rank), "WORLD_SIZE": "2"}
    batches = DataLoader(loader, batch_size=None, num_workers=1, multiprocessing_context="fork")
    results.put([[key for batch in batches for key in batch["keys"]] for _ in range(2)])


def test_ranks_that_inherit_a_loader_count_their_own_epochs(corpus):
    context, loader, epochs = multiprocessing.get_context("fork"), make_loader(corpus), []
    for rank in range(2):
        results = context.SimpleQueue()
        process = context.Process(target=loop_as_rank, args=(rank, loader, results))
        process.start()
        epochs.append(results.get())
        process.join()
    for first, second in zip(*epochs, strict=True):
        assert sorted(first + second) == speechfeat.Corpus(corpus).keys


@pytest.mark.filterwarnings("error::speechfeat.UsageWarning")
def test_a_rank_that_has_looked_through_workers_is_warned(corpus):
    loader = speechfeat.torch.Loader(corpus, max_utterances=1, rank=0, world_size=2)
    batches = DataLoader(loader, batch_size=None, num_workers=1)
    next(iter(batches))
    with pytest.raises(speechfeat.UsageWarning, match="an epoch behind"):
        list(batches)
