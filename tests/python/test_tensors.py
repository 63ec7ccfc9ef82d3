"""Tensors on a GPU, on the stand-in for CUDA and a fake of torch.

SPEECHFEAT_TEST_LINES sets how many random lines are tried. tests/cuda/check_tensors.py is for a
real card with real torch.
"""

import ctypes
import importlib
import os
import pickle
import random
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import fakecard
import numpy as np
import pytest
import speechfeat
import test_doors as doors
from banks import write_usual_banks
from fakecard import STANDIN, counts, side_stream, to_card
from loading import run_script
from speechfeat import DataWarning, Error, Pipeline, _native
from speechfeat._inputs import Input
from support import ROOT, all_speech, make_data, shell, write_wav

SAMPLES = all_speech()
WAVES = SAMPLES[8000:20000].reshape(3, 4000)
LENGTHS, KEYS = [4000, 1700, 2999], ["a", "b", "c"]
# Between them, every plan that takes numbers from statistics.
DERIVED = [
    "waveform normalize=true ! fbank ! cmvn mode=utterance norm-vars=true skip-dims=0:2",
    "reverb-augment location=rirs probability=0.7 ! noise-augment location=musan probability=1",
    "fbank preset=whisper pad-duration=0.3 ! spec-augment fill=mean time-warp=3",
    "crop-augment duration=0.2 short=pad ! noise-augment location=musan ! fbank preset=nemo",
]


@pytest.fixture(autouse=True)
def fake_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", fakecard)
    yield
    sys.modules.pop("speechfeat.torch", None)
    for card in (0, 1):
        STANDIN.standin_finish(card)


def on_card(line, **options):
    return Pipeline(line, backend="cuda", **options)


def assert_as_from_host(pipeline, tensor, array, **options):
    """The tensor gives the very bytes that the same pipeline makes of the array."""
    options = {"sample_rate": 16000, "keys": KEYS[: len(array)], "pad_value": -3, **options}
    got, expected = pipeline.batch(tensor, **options), pipeline.batch(array, **options)
    for ours, theirs in zip(got, expected, strict=True):
        assert ours.device.index == tensor.device.index
        np.testing.assert_array_equal(ours.numpy(), theirs, strict=True)
    assert not np.isnan(expected[0]).any()


@pytest.mark.filterwarnings("ignore::speechfeat.DataWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("SPEECHFEAT_TEST_LINES", "12"))))
def test_random_lines_give_the_bytes_of_the_host_route(seed):
    draw = random.Random(seed)
    front_ends = {name: more for name, more in doors.FRONT_ENDS.items() if "pitch" not in name}
    elements = doors.draw_elements(draw, doors.AUGMENTERS, draw.randrange(4))
    if draw.random() < 0.85:
        elements += doors.draw_elements(draw, front_ends, 1)
        elements += doors.draw_elements(draw, doors.LATER, draw.randrange(4))
    line = " ! ".join(elements).replace("duration=1", "duration=0.2")
    line = line.replace("whisper", "whisper pad-duration=0").replace("duration=2", "duration=0.2")
    if "location" in line:
        write_usual_banks()
    array = np.stack([WAVES, WAVES[::-1]], axis=2) if draw.random() < 0.2 else WAVES
    array = draw.choice([array, array.astype("i4") << 16, array.astype("f4") / 32768])
    options = {
        "lengths": [draw.randrange(900, 4001), draw.randrange(500), draw.randrange(900, 4001)],
        "sample_rate": draw.choice([16000, 16000, 22050]),
        "epoch": seed,
        "true_lengths": draw.random() < 0.5,
    }
    print(line, array.shape, array.dtype, options)
    assert_as_from_host(on_card(line), to_card(array), array, **options)


@pytest.mark.parametrize("line", DERIVED)
def test_nothing_waits_and_no_samples_travel(line):
    write_usual_banks()
    pipeline, options = on_card(line), {"lengths": LENGTHS, "keys": KEYS}
    assert_as_from_host(pipeline, to_card(WAVES), WAVES, lengths=LENGTHS)
    tensor, before = to_card(WAVES), counts(0)
    results = [pipeline.batch(tensor, 16000, epoch=epoch, **options) for epoch in range(2)]
    after = counts(0)
    assert (after.waits, after.card_waits) == (before.waits, before.card_waits)
    assert after.busy_streams == 1
    assert after.bytes_down - before.bytes_down < WAVES.nbytes / 2

    cpu = Pipeline(line)
    for epoch, (values, lengths) in enumerate(results):
        expected = cpu.batch(WAVES, 16000, epoch=epoch, **options)
        np.testing.assert_allclose(values.numpy(), expected[0], rtol=0, atol=2e-3)
        np.testing.assert_array_equal(lengths.numpy(), expected[1])


def test_each_stream_does_its_own_batch_in_order():
    pipeline = on_card("fbank dither=0 ! cmvn mode=utterance")
    expected = [pipeline.batch(WAVES[n : n + 1], 16000)[0] for n in range(3)]
    with side_stream():
        late = pipeline.batch(to_card(WAVES[:1]), 16000)[0]
        with side_stream():
            # The second gets the memory that the first has let go of.
            results = [pipeline.batch(to_card(WAVES[n : n + 1]), 16000)[0] for n in (1, 2)]
            assert counts(0).busy_streams == 2
            np.testing.assert_array_equal([result.numpy() for result in results], expected[1:])
            assert counts(0).busy_streams == 1
        np.testing.assert_array_equal(late.numpy(), expected[0])


def test_the_card_for_arrays_is_torchs_current_one(monkeypatch):
    monkeypatch.setattr(fakecard.cuda, "current_device", lambda: 1)
    first, second = counts(0), counts(1)
    on_card("fbank")(WAVES[0], 16000)
    assert (counts(0).contexts, counts(0).launches) == (first.contexts, first.launches)
    assert counts(1).launches > second.launches


def test_files_are_read_when_the_pipeline_is_made():
    Path("fbank.conf").write_text("--num-mel-bins=7\n")
    pipeline = on_card("fbank config=fbank.conf")
    Path("fbank.conf").unlink()
    assert pipeline(WAVES[0], 16000).shape[1] == 7


def test_the_card_is_the_tensors():
    pipeline = on_card("fbank")
    before = counts(0)
    values, lengths = pipeline.batch(to_card(WAVES, 1), 16000, keys=KEYS)
    after = counts(0)
    assert (after.contexts, after.launches) == (before.contexts, before.launches)
    assert values.device.index == lengths.device.index == 1
    assert_as_from_host(pickle.loads(pickle.dumps(pipeline)), to_card(WAVES, 1), WAVES)


@pytest.mark.parametrize("dtype", ["i2", "f4"])
@pytest.mark.parametrize("index", [np.s_[:, 1:1200], np.s_[::-2, 3:1002], np.s_[1:, 1:2400:2]])
def test_strides_and_offsets(dtype, index):
    array = WAVES[:, :3999].astype(dtype) / (32768 if dtype == "f4" else 1)
    array = array.astype(dtype)
    for line in ("fbank", "speed-augment factor=0.9"):
        assert_as_from_host(on_card(line), to_card(array)[index], array[index])


def test_other_layouts_and_types():
    stereo = np.stack([WAVES, WAVES[::-1]], axis=1)[:, :, :900]
    for array in (stereo, stereo[:, :1], WAVES[:, :900] / 32768):
        assert_as_from_host(on_card("volume-augment"), to_card(array), array, lengths=[900, 0, 7])
    assert_as_from_host(on_card(""), to_card(WAVES), WAVES, lengths=LENGTHS)


@pytest.mark.parametrize("line", ["spec-augment probability=0.5", "deltas ! cmvn mode=utterance"])
def test_features_as_input(line):
    array = np.random.default_rng(0).normal(size=(3, 31, 7)).astype("f4")
    tensor = to_card(array)
    assert_as_from_host(on_card(line), tensor[:, 1:], array[:, 1:], lengths=[30, 0, 11])
    np.testing.assert_array_equal(tensor.numpy(), array)


@pytest.mark.parametrize("width", [0, 100])
def test_a_batch_without_frames(width):
    assert_as_from_host(on_card("fbank"), to_card(WAVES[:, :width]), WAVES[:, :width])


@pytest.mark.parametrize("line", ["fbank", "tempo-augment factor=1.1"])
@pytest.mark.parametrize("array", [WAVES[0], WAVES[:1], WAVES[:2].T, WAVES[:2]])
def test_a_single_call(line, array):
    pipeline = on_card(line)
    got = pipeline(to_card(array), 16000, key="a", epoch=2).numpy()
    np.testing.assert_array_equal(got, pipeline(array, 16000, key="a", epoch=2), strict=True)


def test_threads_share_a_pipeline():
    pipeline, array = on_card("waveform normalize=true ! volume-augment"), WAVES[:, :300]
    tensor = to_card(array)

    def compute(epoch):
        return pipeline.batch(tensor, 16000, keys=KEYS, epoch=epoch)[0]

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(compute, range(24)))
    for epoch, result in enumerate(results):
        expected = pipeline.batch(array, 16000, keys=KEYS, epoch=epoch)[0]
        np.testing.assert_array_equal(result.numpy(), expected)


@pytest.mark.parametrize("failure", ["launch", "kernel", "pinned"])
def test_a_failure_of_the_card_is_an_error(failure):
    printed = run_script(f"""
        import os, sys
        sys.path[:0] = {[str(ROOT / "tests"), str(ROOT / "tests/python")]}
        import fakecard, numpy as np, speechfeat
        sys.modules["torch"] = fakecard
        front = speechfeat.Pipeline("fbank", backend="cuda", device=0)
        # This takes the pinned block that the self-check has left.
        front.batch(fakecard.to_card(np.ones((1, 500), "i2")), 16000)
        os.environ["SPEECHFEAT_STANDIN_FAIL"] = "{failure}:1"
        try:
            front.batch(fakecard.to_card(np.ones((2, 500), "i2")), 16000)
            front.synchronize()
        except speechfeat.Error as error:
            print(error)
    """)
    assert printed.startswith("cuda (0: Stand-in A): ")
    assert printed.count("Stand-in") == 1


def test_cufft_is_checked_before_tensors_use_it():
    printed = run_script(
        f"""
        import sys
        sys.path[:0] = {[str(ROOT / "tests"), str(ROOT / "tests/python")]}
        import fakecard, numpy as np, speechfeat
        sys.modules["torch"] = fakecard
        front = speechfeat.Pipeline("fbank fft-size=1024", backend="cuda")
        try:
            front.batch(fakecard.to_card(np.ones((2, 500), "i2"), 1), 16000)
        except speechfeat.Error as error:
            print(error)
        """,
        SPEECHFEAT_STANDIN_CARDS="1024,1024:wrong-cufft",
    )
    assert "through cuFFT differs from the CPU's" in printed


def test_without_keys_all_draws_are_new():
    pipeline, tensor = on_card("volume-augment"), to_card(np.full((4, 1), 1000, "i2"))
    gains = [pipeline.batch(tensor, 16000)[0].numpy() for _ in range(2)]
    assert len(np.unique(gains)) == 8


def test_speakers_find_their_warps(tmp_path):
    (tmp_path / "warps").write_text("x 0.9\nb 1.1\ny 1.05\n")
    pipeline = on_card("fbank", properties={"fbank": {"vtln-map": tmp_path / "warps"}})
    assert_as_from_host(pipeline, to_card(WAVES), WAVES, speakers=["x", None, "y"])


def test_lengths_on_the_card_cost_one_wait():
    pipeline, tensor = on_card("fbank"), to_card(WAVES)
    pipeline.batch(tensor[:1], 16000)
    lengths, before = to_card(np.array(LENGTHS, "i4")), counts(0).waits
    result = pipeline.batch(tensor, 16000, lengths=lengths)
    assert counts(0).waits == before + 1
    assert result[1].numpy().tolist() == [23, 9, 17]


def test_a_steady_loop_allocates_nothing_and_sends_no_plan_again():
    pipeline, tensor = on_card("fbank num-mel-bins=37"), to_card(WAVES[:1, :800])
    sent, results = [], []
    for _ in range(5):
        before = counts(0)
        results.append(pipeline.batch(tensor, 16000, keys=["a"])[0].numpy())
        after = counts(0)
        sent.append(after.bytes_up - before.bytes_up)
    assert (after.mallocs, after.pinned_blocks) == (before.mallocs, before.pinned_blocks)
    assert sent[-1] < 1024 < sent[0]
    np.testing.assert_array_equal(results[0], results[-1])


def test_running_far_ahead_is_bounded():
    pipeline, tensor = on_card("volume-augment"), to_card(WAVES[:1, :10])
    before = counts(0).pinned_blocks
    results = [pipeline.batch(tensor, 16000, keys=["a"], epoch=n)[0] for n in range(150)]
    assert counts(0).pinned_blocks - before <= 66
    expected = [
        Pipeline("volume-augment")(WAVES[0, :10], 16000, key="a", epoch=n) for n in range(150)
    ]
    np.testing.assert_array_equal([result.numpy()[0] for result in results], expected)


def test_a_slow_stream_holds_up_no_other():
    pipeline, array = on_card("volume-augment"), np.full((1, 10), np.nan, "f4")
    with side_stream():
        pipeline.batch(to_card(WAVES[:1, :10]), 16000)
    pipeline.batch(to_card(array), 16000)[0].numpy()
    before = counts(0).pinned_blocks
    with pytest.warns(DataWarning, match="holds NaN") as caught:
        for _ in range(100):
            pipeline.batch(to_card(array), 16000)[0].numpy()
    assert (len(caught), counts(0).pinned_blocks) == (100, before)


@pytest.mark.parametrize(
    ("line", "value", "message"),
    [
        ("fbank", np.nan, "b holds NaN"),
        ("fbank", 20000, "b holds floats far beyond -1 to 1"),
        ("fbank dither=0 ! cmvn mode=utterance norm-vars=true", 0, "column 0 .* is constant"),
    ],
)
def test_what_the_card_meets_is_told_later(line, value, message):
    pipeline, array = on_card(line), WAVES[:, :900].astype("f4") / 32768
    good = to_card(array)
    array[1] = value
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        pipeline.batch(to_card(array), 16000, keys=KEYS)
        assert np.isfinite(pipeline.batch(to_card(array), 16000, keys=KEYS)[0].numpy()).all()
    with pytest.warns(DataWarning, match=message) as caught:
        pipeline.batch(good, 16000)
    assert [warning.filename for warning in caught] == [__file__] * 2

    pipeline.batch(to_card(array), 16000, keys=KEYS)
    with pytest.warns(DataWarning, match=message):
        pipeline.synchronize()


def test_graph_capture_is_refused_and_stays_valid():
    pipeline, tensor = on_card("fbank"), to_card(WAVES[:1])
    pipeline.batch(tensor, 16000)
    with side_stream() as stream:
        batch = plan(pipeline, tensor)
        memory = [to_card(np.zeros(size, "u1")) for size in (10000, workspace_size(batch))]
        STANDIN.standin_capture_on(0, stream)
        with pytest.raises(Error, match="a CUDA graph is being captured on this stream"):
            enqueue(plan(pipeline, tensor), *memory, stream)
        assert STANDIN.standin_end_capture(0)
        enqueue(batch, *memory, stream)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("pitchfeat", "pitchfeat"),
        ("mfcc add-pitch=true", "add-pitch"),
        ("mfcc ! energy-vad ! select-voiced", "energy-vad"),
        ("volume volume=0.5 ! fbank", "volume"),
    ],
)
def test_what_has_no_kernel_is_named(line, name):
    with pytest.raises(Error, match=f"^{name} has no kernel for a GPU"):
        on_card(line).batch(to_card(WAVES), 16000)


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"lengths": [1, 2]}, ValueError, "3 items, but 2 lengths"),
        ({"lengths": [1, 2, 4001]}, ValueError, "at most 4000, not 4001"),
        ({"lengths": [1, -2, 3]}, ValueError, "at least 0, not -2"),
        ({"lengths": [0.5, 1, 1]}, TypeError, "a whole number"),
        ({"keys": ["a"]}, ValueError, "3 items, but 1 keys"),
        ({"keys": ["a", "b\0", "c"]}, ValueError, "null character"),
        ({"keys": ["a", 1, "c"]}, TypeError, "expected a string"),
        ({"sample_rate": None}, TypeError, "do not say their rate"),
        ({"sample_rate": 8000}, Error, "item 0: the audio is 8000 Hz"),
        ({"items": WAVES[0]}, ValueError, r"must be \[B, T\]"),
        ({"items": np.zeros((2, 100, 0), "i2")}, Error, "last dimension must be 1 to"),
        ({"items": WAVES[:0]}, ValueError, "at least one item"),
        ({"items": WAVES.astype("i8")}, TypeError, "int16, int32 or floats"),
    ],
)
def test_bad_arguments(options, kind, message):
    options = {"items": WAVES, "sample_rate": 16000, **options}
    with pytest.raises(kind, match=message):
        on_card("fbank").batch(**options | {"items": to_card(options["items"])})


def test_what_is_not_taken_says_what_to_do():
    class Foreign:
        def __dlpack_device__(self):
            return 2, 0

    with pytest.raises(TypeError, match='give the Pipeline backend="cuda"'):
        Pipeline("fbank").batch(to_card(WAVES), 16000)
    with pytest.raises(TypeError, match="one padded"):
        on_card("fbank").batch([to_card(WAVES[0])], 16000)
    with pytest.raises(TypeError, match=r"torch\.from_dlpack"):
        on_card("fbank").batch(Foreign(), 16000)


def test_an_array_that_copies_itself_to_the_host_is_computed_from_there():
    class LikeJax(np.ndarray):
        def __dlpack_device__(self):
            return 2, 0

    got = on_card("volume-augment")(WAVES[0].view(LikeJax), 16000, key="a")
    np.testing.assert_array_equal(got, Pipeline("volume-augment")(WAVES[0], 16000, key="a"))


# The C interface, where it goes beyond what the package uses.

api = _native.api


def plan(pipeline, tensor, lengths=None, **changes):
    described = fakecard.describe(tensor)
    for name, value in changes.items():
        setattr(described, name, value)
    arguments = ctypes.addressof(described), lengths, 16000, None, None, 0, 0
    return _native.Handle(api.line_plan_tensor(pipeline._handle, *arguments), api.batch_free)


def workspace_size(batch):
    return api.batch_get_workspace_size(batch)


def enqueue(batch, values, workspace, stream=0):
    api.batch_enqueue(batch, values.data_ptr(), None, None, workspace.data_ptr(), stream)


def test_c_plans_inputs_from_anywhere():
    pipeline, tensor = on_card("fbank dither=0"), to_card(WAVES[0])
    plan_batch = _native.library()["speechfeat_line_plan_batch"]
    plan_batch.restype = address = ctypes.c_void_p
    plan_batch.argtypes = [
        address,
        address,
        ctypes.c_int64,
        ctypes.c_int,
        ctypes.c_float,
        _native.ERROR,
    ]
    plan_batch = _native._raising(plan_batch)
    inputs = [
        Input(api.input_new_samples(tensor.data_ptr(), 4000, 0, 1, 16000)),
        Input.of_samples(WAVES[1], 16000),
        Input.of_file(write_wav("c.wav", WAVES[2])),
    ]
    pointers = (address * 3)(*(source._as_parameter_ for source in inputs))
    with pytest.raises(Error, match="item 0: it is on card 0, not on card 1"):
        plan_batch(pipeline._handle, pointers, 3, 1, 0)

    batch = _native.Handle(plan_batch(pipeline._handle, pointers, 3, 0, 0), api.batch_free)
    values = to_card(np.zeros((3, 23, 23), "f4"))
    workspace = to_card(np.zeros(workspace_size(batch) + 1, "u1"))[1:]
    enqueue(batch, values, workspace)
    assert not api.batch_poll(batch, False)
    with pytest.raises(Error, match="only once"):
        enqueue(batch, values, workspace)
    batch.close()
    plan(pipeline, to_card(WAVES))  # it must not get the pinned memory of the one that is freed
    np.testing.assert_array_equal(values.numpy(), pipeline.batch(WAVES, 16000)[0])


def test_c_refuses_memory_that_would_crash_a_kernel():
    pipeline, tensor = on_card("fbank"), to_card(WAVES)
    for changes, message in [
        ({"data": WAVES.ctypes.data}, "data is not on card 0"),
        ({"device": (1, 0)}, "not on a CUDA card"),
        ({"device": (2, 5)}, "there is no card 5"),
        ({"byte_offset": 1}, "multiple of the size"),
        ({"type": (2, 16)}, "int16, int32 or float32"),
        ({"strides": (ctypes.c_int64 * 2)(1, 3)}, "next to each other"),
        ({"lengths": np.array([1, 4001, 1]).tobytes()}, "item 1: its length must be 0 to 4000"),
        ({"shape": (ctypes.c_int64 * 2)(1, 2**30)}, "item 0 would take .* limit is 2 GiB"),
    ]:
        with pytest.raises(Error, match=message):
            plan(pipeline, tensor, **changes)

    batch = plan(pipeline, tensor)
    here, there = (to_card(np.zeros(workspace_size(batch) + 9999, "u1"), n) for n in (0, 1))
    for values, workspace, message in [
        (there, here, "output is not in the memory of card 0"),
        (here, there, "workspace is not in"),
        (here[1:], here, "aligned to 4"),
    ]:
        with pytest.raises(Error, match=message):
            enqueue(batch, values, workspace)
    with pytest.raises(Error, match="has not been enqueued"):
        api.batch_poll(batch, True)


# The torch loader.


@pytest.fixture
def mixed():
    """Short cuts at two rates and three depths, one of them too short for a frame."""
    utterances = []
    for n in range(9):
        samples = SAMPLES[9000 * n :][: 200 if n == 4 else 2000 + 250 * n]
        path = write_wav(f"{n}.wav", samples, 22050 if n % 3 == 1 else 16000)
        if depth := {2: "-b 24", 5: "-e float"}.get(n):
            shell(f"sox -R {path} {depth} deep{n}.wav vol 0.7")
            path = f"deep{n}.wav"
        utterances.append((f"s{n // 3}-{n}", f"s{n // 3}", Path(path).resolve()))
    return make_data("mixed", utterances)


def torch_loader(*arguments, **options):
    return importlib.import_module("speechfeat.torch").Loader(*arguments, **options)


def assert_same_batches(got, expected):
    assert len(got) == len(expected) > 1
    for ours, theirs in zip(got, expected, strict=True):
        values = ours.pop("features").numpy()
        wanted = theirs.pop("features")
        wanted = wanted[:, :, None] if wanted.ndim == 2 else wanted
        np.testing.assert_allclose(values, wanted, rtol=0, atol=2e-3)
        np.testing.assert_equal(ours, theirs)


@pytest.mark.filterwarnings("ignore::speechfeat.DataWarning")
@pytest.mark.parametrize(
    "line",
    [
        "tempo-augment ! noise-augment location=musan ! fbank ! cmvn mode=utterance ! spec-augment",
        "speed-augment expand=true factors=0.9,1.0 ! fbank",
        "waveform",
    ],
)
def test_the_loader_gives_the_cpus_batches_without_a_wait(mixed, line):
    write_usual_banks()
    options = {"shuffle": True, "max_utterances": 3, "seed": 3}
    loader = torch_loader(mixed, line, backend="cuda", device=1, **options)
    cpu = torch_loader(mixed, line, **options)
    with side_stream(1):
        got, expected, before = [], [], counts(1)
        for ours, theirs in zip(loader, cpu):  # noqa: B905
            assert counts(1).waits == before.waits
            assert counts(1).busy_streams == 1
            assert isinstance(ours["features"], fakecard.Tensor)
            assert loader.state_dict()["step"] == cpu.state_dict()["step"]
            got.append(ours)
            expected.append(theirs)
        assert loader.skipped == cpu.skipped
        assert_same_batches(got, expected)


@pytest.mark.filterwarnings("ignore::speechfeat.DataWarning")
def test_the_loader_resumes_from_the_cpus_position(mixed):
    cpu = torch_loader(mixed, "fbank", shuffle=True, max_utterances=2)
    batches = iter(cpu)
    next(batches)
    loader = torch_loader(mixed, "fbank", shuffle=True, max_utterances=2, backend="cuda")
    loader.load_state_dict(cpu.state_dict())
    assert_same_batches(list(loader), list(batches))


def test_the_loader_uploads_16_bit_samples_once(corpus):
    loader = torch_loader(corpus, "waveform", max_duration=0.8, backend="cuda")
    before = counts(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        samples = sum(batch["lengths"].sum() for batch in loader)
    assert 2 * samples < counts(0).bytes_up - before.bytes_up < 2.1 * samples


def test_the_loader_cuts_and_drops_as_on_the_cpu():
    records = [
        {"key": f"k{n}", "audio": write_wav(f"{n}.wav", SAMPLES[:length]), "duration": 0.2}
        for n, length in enumerate([3200, 3900, 3200, 16000, 3000, 3200])
    ]
    options = {"max_length": 19, "max_utterances": 3}
    results = []
    for backend in ("cuda", "cpu"):
        loader = torch_loader(speechfeat.Corpus(records), "fbank", backend=backend, **options)
        with pytest.warns(DataWarning) as caught:
            results.append(list(loader))
        assert list(loader.skipped) == ["k3"]
        assert any("loses its last 3 frames" in str(warning.message) for warning in caught)
    assert_same_batches(*results)


@pytest.mark.parametrize("steps", [None, 1])
def test_the_loader_tells_of_nan_by_the_end_of_the_loop(steps):
    samples = WAVES[0].astype("f4") / 32768
    samples[500] = np.nan
    corpus = speechfeat.Corpus([{"key": "bad", "audio": samples, "sample_rate": 16000}])
    with pytest.warns(DataWarning, match="bad holds NaN"):
        list(islice(torch_loader(corpus, "fbank", backend="cuda"), steps))


def test_a_program_may_fork_and_exit_within_a_loop(corpus):
    run_script(f"""
        import os, sys, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        sys.path[:0] = {[str(ROOT / "tests"), str(ROOT / "tests/python")]}
        import fakecard
        sys.modules["torch"] = fakecard
        from speechfeat.torch import Loader
        batches = iter(Loader({str(corpus)!r}, "waveform", max_utterances=1, backend="cuda"))
        next(batches)
        if child := os.fork():
            sys.exit(os.waitpid(child, 0)[1])
    """)


@pytest.mark.filterwarnings("ignore::speechfeat.DataWarning")
@pytest.mark.parametrize("line", ["fbank ! cmvn", "fbank add-pitch=true", "fbank backend=cpu"])
def test_the_loader_computes_other_lines_ahead(mixed, line):
    got = list(torch_loader(mixed, line, max_utterances=4, backend="cuda"))
    assert all(isinstance(batch["features"], speechfeat.DeviceArray) for batch in got)
    assert_same_batches(got, list(torch_loader(mixed, line, max_utterances=4)))
