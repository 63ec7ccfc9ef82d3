#!/usr/bin/env python3
"""Usage: check_tensors.py [NAME...]

Checks tensors on a real GPU with real PyTorch: what the stand-in and its fake of torch cannot show.
It needs only numpy, torch, the speechfeat package and the WAV files in $SPEECHFEAT_TEST_SPEECH.
"""

import os
import sys
import tempfile
import traceback
import warnings
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import speechfeat
import speechfeat.torch
import torch
from speechfeat import DataWarning, Error, Pipeline

SPEECH = Path(os.environ.get("SPEECHFEAT_TEST_SPEECH", "/usr/share/pocketsphinx/test/data"))
RATE, WIDTH = 16000, 48001
LENGTHS = [WIDTH, 100, 16000, 31999, 0, 40000, 8001, 47000]
KEYS = [f"u{n}" for n in range(len(LENGTHS))]
LINES = [
    "fbank num-mel-bins=80",
    "waveform normalize=true ! mfcc ! deltas ! cmvn mode=utterance norm-vars=true",
    "tempo-augment ! fbank preset=whisper pad-duration=4 ! spec-augment fill=mean time-warp=20",
    "speed-augment ! reverb-augment location=rooms ! noise-augment location=noises ! fbank"
    " ! cmvn mode=sliding ! spec-augment",
    "crop-augment duration=2 short=pad ! volume-augment ! fbank preset=nemo ! splice stride=3",
]
# Clock cycles for which a stream is kept busy: long against any call, at any clock rate.
STALL = 2_000_000_000


def read_speech():
    parts = []
    for path in sorted(SPEECH.rglob("*.wav")):
        with wave.open(str(path)) as file:
            if (file.getframerate(), file.getnchannels(), file.getsampwidth()) == (RATE, 1, 2):
                parts.append(np.frombuffer(file.readframes(file.getnframes()), "<i2"))
    if not parts:
        sys.exit(f"there is no 16 kHz speech in {SPEECH}; set SPEECHFEAT_TEST_SPEECH")
    return np.resize(np.concatenate(parts), (len(LENGTHS), WIDTH))


def write_wav(path, samples):
    Path(path).parent.mkdir(exist_ok=True)
    with wave.open(path, "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())


def write_files(waves):
    draw = np.random.default_rng(0)
    for n in range(3):
        write_wav(f"noises/{n}.wav", draw.normal(0, 1500, 30000 * (n + 1)))
        write_wav(f"rooms/{n}.wav", draw.normal(0, 5000, 9000) * np.exp(-np.arange(9000) / 1200))
    for n in range(40):
        write_wav(f"corpus/{n:02}.wav", waves[n % len(waves), : 8000 + 1000 * n])


def compute(pipeline, items, **options):
    return pipeline.batch(items, RATE, **{"lengths": LENGTHS, "keys": KEYS, **options})


def assert_same(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_array_equal(ours.cpu().numpy(), theirs, strict=True)


def stall():
    """Keeps the current stream busy, and returns an event that is done when it no longer is."""
    torch.cuda._sleep(STALL)
    event = torch.cuda.Event()
    event.record()
    return event


def check_values(waves):
    """Tensors give the bytes of the same pipeline on arrays, which is held against the CPU."""
    for line in LINES:
        pipeline = Pipeline(line, backend="cuda", device=0)
        for array in (waves, waves.astype(np.float32) / 32768):
            assert_same(compute(pipeline, torch.tensor(array).cuda()), compute(pipeline, array))


def check_layouts(waves):
    pipeline, tensor = Pipeline(LINES[0], backend="cuda", device=0), torch.tensor(waves).cuda()
    floats = tensor / 32768
    for view in (
        tensor[:, 1:-2],
        floats[:, 3:],
        tensor[:, ::2],
        tensor[:1].expand(len(KEYS), -1),
        tensor[:, None],
        floats.half(),
        floats.bfloat16(),
        floats.double().requires_grad_(),
    ):
        expected = [part.numpy() for part in compute(pipeline, view.cpu(), lengths=None)]
        assert_same(compute(pipeline, view, lengths=None), expected)
    on_card = torch.tensor(LENGTHS).cuda()
    assert_same(compute(pipeline, tensor, lengths=on_card), compute(pipeline, waves))
    assert_same([pipeline(tensor[0], RATE, key="a")], [pipeline(waves[0], RATE, key="a")])


def check_no_wait(waves):
    """A call returns while its stream is still busy with earlier work, and follows that work."""
    source = torch.tensor(waves).cuda()
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        for line in LINES:
            pipeline = Pipeline(line, backend="cuda", device=0)
            expected = compute(pipeline, waves)
            torch.cuda.synchronize()
            with torch.cuda.stream(stream):
                # The first time, torch and the library get memory and load kernels.
                for is_first in (True, False):
                    tensor = torch.zeros_like(source)
                    busy = None if is_first else stall()
                    tensor.copy_(source)
                    result = compute(pipeline, tensor)
                    assert is_first or not busy.query(), f"{line} has waited for the card"
                    assert_same(result, expected)
                    del result, tensor


def check_memory_is_torchs(waves):
    """Inputs and workspaces are let go while in use, and torch hands them out again at once."""
    pipeline = Pipeline(LINES[3], backend="cuda", device=0)
    expected = [compute(pipeline, waves, epoch=epoch) for epoch in range(20)]
    source, results = torch.tensor(waves).cuda(), []
    torch.cuda.synchronize()
    before = torch.cuda.memory_allocated()
    with torch.cuda.stream(torch.cuda.Stream()):
        stall()
        for epoch in range(20):
            results.append(compute(pipeline, source.clone(), epoch=epoch))
            for size in (source.numel() // 2, 1 << 20, 1 << 22):
                torch.full((size,), torch.nan, device="cuda")
        assert torch.cuda.memory_allocated() - before >= sum(pair[0].nbytes for pair in expected)
        for result, wanted in zip(results, expected, strict=True):
            assert_same(result, wanted)
    del results, result
    assert torch.cuda.memory_allocated() == before


def check_threads_and_streams(waves):
    """They share one pipeline, and so its cached plans and its cuFFT plan."""
    pipeline, tensor = Pipeline(LINES[2], backend="cuda", device=0), torch.tensor(waves).cuda()
    expected = [compute(pipeline, waves, epoch=epoch) for epoch in range(4)]
    torch.cuda.synchronize()

    def work(epoch):
        with torch.cuda.stream(torch.cuda.Stream()):
            for result in [compute(pipeline, tensor, epoch=epoch) for _ in range(20)]:
                assert_same(result, expected[epoch])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def check_every_card(waves):
    pipeline = Pipeline(LINES[0], backend="cuda")
    for card in range(torch.cuda.device_count()):
        result = compute(pipeline, torch.tensor(waves).cuda(card))
        assert result[0].device.index == result[1].device.index == card
        assert torch.cuda.current_device() == 0
        assert_same(result, compute(Pipeline(LINES[0], backend="cuda", device=card), waves))


def check_graph_capture(waves):
    """A call within a capture is refused, and neither that nor a running loader spoils it."""
    pipeline, tensor = Pipeline(LINES[0], backend="cuda", device=0), torch.tensor(waves).cuda()
    features = compute(pipeline, tensor)[0]
    batches = iter(speechfeat.torch.Loader("corpus", max_utterances=1, prefetch=30, backend="cuda"))
    next(batches)
    graph, message = torch.cuda.CUDAGraph(), ""
    with torch.cuda.graph(graph):
        try:
            compute(pipeline, tensor)
        except Error as error:
            message = str(error)
        doubled = features * 2
    assert "CUDA graph" in message
    features.copy_(compute(pipeline, tensor, epoch=1)[0])
    graph.replay()
    assert torch.equal(doubled, features * 2)
    assert len(list(batches)) == 39


def check_compiled(waves):
    """The call is a break in the graph of torch.compile, and is not traced."""
    pipeline, tensor = Pipeline(LINES[0], backend="cuda"), torch.tensor(waves).cuda()

    def forward(samples):
        return 2 * compute(pipeline, samples / 32768)[0]

    assert torch.equal(torch.compile(forward, backend="eager")(tensor), forward(tensor))


def check_late_warnings(waves):
    pipeline, tensor = Pipeline(LINES[0], backend="cuda"), torch.tensor(waves).cuda() / 32768
    tensor[2, 500] = torch.nan
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        assert compute(pipeline, tensor)[0].isfinite().all()
        pipeline.synchronize()
    assert any("u2 holds NaN" in str(warning.message) for warning in caught)


def check_loader(waves):
    """It has the batches of the CPU's loader, with the values of the same line on the card."""
    options = {"shuffle": True, "max_frames": 1500, "pad_value": 0}
    for line in (LINES[0], LINES[3]):
        pipeline = Pipeline(line, backend="cuda", device=0)
        loader = speechfeat.torch.Loader("corpus", line, backend="cuda", **options)
        cpu = speechfeat.torch.Loader("corpus", line, **options)
        for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
            with torch.cuda.stream(stream):
                stall()
                for ours, theirs in zip(list(loader), cpu, strict=True):
                    assert ours["keys"] == theirs["keys"]
                    assert torch.equal(ours["lengths"], theirs["lengths"])
                    paths = [f"corpus/{key}.wav" for key in ours["keys"]]
                    expected = pipeline.batch(paths, keys=ours["keys"], epoch=loader.epoch)
                    assert_same([ours["features"]], expected[:1])
            assert loader.state_dict() == cpu.state_dict()


def check_dlpack(waves):
    """A batch of speechfeat.Loader is imported on one stream, let go, and read late on another."""
    options = {"order": "longest", "max_utterances": 1, "max_device_memory": 5 << 20}
    loader = speechfeat.Loader("corpus", f"{LINES[0]} dither=0", backend="cuda", **options)
    expected, addresses, importer = [], [], torch.cuda.Stream()
    for batch in loader:
        tensor = torch.from_dlpack(batch.features)
        expected.append(batch.features.numpy())
        addresses.append(tensor.data_ptr())
        assert tensor.is_cuda
        assert_same([tensor], expected[-1:])
    for reader in (torch.cuda.default_stream(), torch.cuda.Stream()):
        copies = []
        with torch.cuda.stream(reader):
            stall()
            for batch in loader:
                with torch.cuda.stream(importer):
                    tensor = torch.from_dlpack(batch.features)
                copies.append(tensor.clone())
                addresses.append(tensor.data_ptr())
            assert_same(copies, expected)
    assert len(set(addresses)) < len(addresses), "no memory was used again"


def check_own_streams(waves):
    """speechfeat.Loader computes and copies while torch's default stream is busy."""
    loader = speechfeat.Loader("corpus", f"{LINES[0]} dither=0", backend="cuda", threads=1)
    [first] = loader
    expected = first.features.numpy()
    busy = stall()
    [second] = loader
    got = second.features.numpy()
    assert not busy.query(), "the loader has waited for the default stream"
    np.testing.assert_array_equal(got, expected)


def check_prefetching_in_a_capture(waves):
    """The threads of speechfeat.Loader allocate, launch and wait, and spoil no capture."""
    line = f"{LINES[0]} dither=0 ! splice"
    # Asking for a batch marks the card's streams only if many have been let go since the last.
    [whole] = speechfeat.Loader("corpus", line, backend="cuda")
    loader = speechfeat.Loader("corpus", line, backend="cuda", max_utterances=1)
    ones, graph = torch.ones(8, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        batches = list(loader)
        got = [batch.features.numpy()[0] for batch in batches]
        del batches
        doubled = ones * 2
    graph.replay()
    assert doubled.tolist() == [2] * 8
    for ours, padded, length in zip(got, whole.features.numpy(), whole.lengths, strict=True):
        np.testing.assert_array_equal(ours, padded[:length])


def main():
    checks = {name[6:]: check for name, check in globals().items() if name.startswith("check_")}
    if unknown := set(sys.argv[1:]) - checks.keys():
        sys.exit(f"there is no check {min(unknown)}, only {', '.join(checks)}")
    if not torch.cuda.is_available():
        sys.exit("torch sees no GPU")
    warnings.simplefilter("ignore", DataWarning)
    waves, failures = read_speech(), 0
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_files(waves)
        for name in sys.argv[1:] or checks:
            try:
                checks[name](waves)
                print(f"ok {name}", flush=True)
            except Exception:
                failures += 1
                print(f"{traceback.format_exc()}FAILED {name}", flush=True)
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
