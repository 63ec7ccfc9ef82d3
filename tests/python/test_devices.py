"""backend="cuda", on the stand-in for CUDA and a mock of the driver's events."""

import ctypes
import pickle
from ctypes import c_int

import numpy as np
import pytest
import speechfeat
from loading import Tensor, run_script, unpack
from speechfeat import DeviceArray, Error, Loader
from support import BUILD, SPEECH, assert_log_mel_close, assert_same, read_wav, write_ark

DRIVER = ctypes.CDLL(str(BUILD / "tests/python/libmockdriver.so"))


def mock(name):
    return (ctypes.c_ssize_t if name == "stream" else c_int).in_dll(DRIVER, f"mock_{name}")


@pytest.fixture
def stored():
    """Twelve utterances of stored features, which cost the stand-in little."""
    draw = np.random.default_rng(0)
    matrices = {f"k{n:02}": draw.normal(size=(20 + n % 4, 7)).astype("f4") for n in range(12)}
    write_ark("a.ark", matrices)
    return matrices


def test_the_default_never_touches_a_card(data):
    assert (
        run_script("""
        import speechfeat
        list(speechfeat.Loader("data", "tempo-augment ! fbank ! cmvn"))
        speechfeat.fbank([0.0] * 400)
        print("standin" in open("/proc/self/maps").read())
    """)
        == "False\n"
    )


@pytest.mark.parametrize("preset", ["icefall", "wenet", "funasr", "whisper"])
def test_presets_agree_with_the_cpu(preset):
    samples = read_wav(SPEECH[-1])[:12000]
    got = speechfeat.fbank(samples, preset=preset, backend="cuda")
    assert_log_mel_close(got, speechfeat.fbank(samples, preset=preset))


def test_hires_agrees_with_the_cpu():
    samples = read_wav(SPEECH[-1])[:12000]
    got = speechfeat.mfcc(samples, preset="hires", backend="cuda")
    np.testing.assert_allclose(got, speechfeat.mfcc(samples, preset="hires"), rtol=0, atol=1e-2)


@pytest.mark.filterwarnings("ignore::speechfeat.DataWarning")
def test_batches_stay_on_the_card(corpus):
    line = "tempo-augment ! fbank ! cmvn mode=utterance ! spec-augment"
    options = {"max_frames": 150, "max_duration": 0.7, "order": "shuffle", "pad_value": -3}
    batches = list(Loader(corpus, line, backend="cuda", device=1, **options))
    assert len(batches) > 1
    assert {batch.features.__dlpack_device__() for batch in batches} == {(2, 1)}
    assert_same(unpack(batches, -3), unpack(Loader(corpus, line, **options), -3), 2e-3)
    with pytest.raises(TypeError, match="num_workers=0"):
        pickle.dumps(batches[0])


@pytest.mark.parametrize("line", ["", "splice", "splice backend=cpu", "splice device=1"])
def test_pieces_reach_the_batch_from_anywhere(stored, line):
    batches = list(Loader("a.ark", line, backend="cuda", max_utterances=5))
    assert all(isinstance(batch.features, DeviceArray) for batch in batches)
    assert_same(unpack(batches), unpack(Loader("a.ark", line.partition(" ")[0])))


def test_a_card_may_fill_batches_on_the_host(stored):
    [batch] = Loader("a.ark", "splice backend=cuda")
    assert isinstance(batch.features, np.ndarray)
    assert_same(unpack([batch]), unpack(Loader("a.ark", "splice")))


def test_dlpack_describes_the_batch(stored):
    [batch] = Loader("a.ark", "", backend="cuda", device=1)
    tensor = Tensor.consume(batch.features.__dlpack__(max_version=(1, 0), dl_device=(2, 1)))
    assert (list(tensor.device), list(tensor.type), tensor.lanes) == ([2, 1], [2, 32], 1)
    assert (tensor.ndim, tensor.shape[:3], tensor.strides[:3]) == (3, [12, 23, 7], [161, 7, 1])
    assert tensor.byte_offset == tensor.data % 256 == 0
    tensor.release()
    assert (mock("device").value, mock("stream").value) == (1, 1)

    events = mock("events").value
    batch.features.__dlpack__(stream=-1)
    assert mock("events").value == events + 1
    for request in ({"copy": True}, {"dl_device": (1, 0)}):
        with pytest.raises(BufferError):
            batch.features.__dlpack__(**request)


def test_memory_is_held_until_the_consumers_stream_has_passed(stored):
    def export():
        [batch] = Loader("a.ark", "", backend="cuda")
        return Tensor.consume(batch.features.__dlpack__(stream=0x1234_5678_9000))

    def addresses():
        tensors = [export() for _ in range(4)]
        found = {tensor.data for tensor in tensors}
        for tensor in tensors:
            tensor.release()
        return found

    mock("busy").value = 1
    first = addresses()
    assert len(first) == 4 and mock("stream").value == 0x1234_5678_9000
    assert not first & addresses()
    mock("busy").value = 0
    assert first & addresses()
    assert (mock("events").value, mock("waits").value) == (4, 0)


def test_a_full_card_waits_for_streams_and_then_says_what_to_do():
    write_ark("a.ark", {f"k{n}": np.ones((1000, 400)) for n in range(6)})
    output = run_script(f"""
        import ctypes, speechfeat
        driver = ctypes.CDLL({DRIVER._name!r})
        loader = speechfeat.Loader(
            "a.ark", "", max_frames=1000, prefetch=1, backend="cuda", max_device_memory=10 << 20
        )
        for batch in loader:
            batch.features.__dlpack__()
        assert ctypes.c_int.in_dll(driver, "mock_waits").value > 0
        try:
            list(loader)
        except speechfeat.Error as error:
            print(error)
    """)
    assert "no room for a batch" in output and "max_device_memory" in output


def test_a_missing_or_failing_card_is_an_error(stored):
    with pytest.raises(Error, match="no card 5"):
        list(Loader("a.ark", "splice", backend="cuda", device=5))
    code = """
        import speechfeat
        try:
            list(speechfeat.Loader("a.ark", "splice", backend="cuda"))
        except speechfeat.Error as error:
            print(error)
    """
    assert "no NVIDIA driver" in run_script(code, SPEECHFEAT_STANDIN_MISSING="driver")
    assert "CUDA failed" in run_script(code, SPEECHFEAT_STANDIN_FAIL="launch:26")
