"""backend="cuda", on the stand-in for CUDA."""

import ctypes
import os
import pickle
import shutil
from ctypes import c_size_t, c_void_p
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from loading import Tensor, run_script, unpack
from speechfeat import DeviceArray, Error, Loader
from support import SPEECH, assert_log_mel_close, assert_same, read_wav, write_ark

# It also plays the rest of a program that uses the card.
STANDIN = ctypes.CDLL(os.environ["SPEECHFEAT_CUDA_MODULE"])
STANDIN.standin_stream_new.restype = c_void_p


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

    for request in ({"copy": True}, {"dl_device": (1, 0)}):
        with pytest.raises(BufferError):
            batch.features.__dlpack__(**request)


@pytest.mark.parametrize("reader", ["legacy", "side", "destroyed"])
def test_a_batch_is_not_rewritten_while_any_stream_may_read_it(reader):
    """Each is imported on one stream, read on another, and let go before that has happened."""
    write_ark("a.ark", {f"k{n:03}": np.full((5, 3), n) for n in range(200)})
    seen = np.full((200, 5, 3), -1, "f4")
    importer, addresses = STANDIN.standin_stream_new(0), set()
    for n, batch in enumerate(Loader("a.ark", "", backend="cuda", max_utterances=1)):
        tensor = Tensor.consume(batch.features.__dlpack__(stream=importer))
        stream = c_void_p(None if reader == "legacy" else STANDIN.standin_stream_new(0))
        to, size = c_void_p(seen[n].ctypes.data), c_size_t(seen[n].nbytes)
        STANDIN.standin_read(0, stream, to, c_void_p(tensor.data), size)
        if reader == "destroyed":
            STANDIN.standin_stream_destroy(0, stream)
        addresses.add(tensor.data)
        tensor.release()
        if n == 100:
            STANDIN.standin_finish(0)
    assert (seen[101:] == -1).all()
    STANDIN.standin_finish(0)
    assert (seen == np.arange(200).reshape(-1, 1, 1)).all()
    assert len(addresses) < 200


def test_prefetching_and_letting_go_leave_a_graph_capture_intact():
    write_ark("a.ark", {f"k{n:02}": np.ones((20, 7)) for n in range(40)})
    output = run_script("""
        import ctypes, os, speechfeat
        standin = ctypes.CDLL(os.environ["SPEECHFEAT_CUDA_MODULE"])
        loader = speechfeat.Loader("a.ark", "splice", backend="cuda", max_utterances=1, prefetch=40)
        standin.standin_begin_capture(0)
        for batch in loader:
            batch.features.__dlpack__()
            batch.features.numpy()
        print(standin.standin_end_capture(0))
    """)
    assert output == "1\n"


def test_prefetching_never_fills_the_card():
    """Two batches just fit, and the line has far more under way than that."""
    write_ark("a.ark", {f"k{n:02}": np.full((100, 80), n) for n in range(60)})
    output = run_script("""
        import speechfeat
        loader = speechfeat.Loader(
            "a.ark", "splice threads=16", max_frames=1500, prefetch=4, backend="cuda",
            max_device_memory=13 << 20,
        )
        print(sum(len(batch.keys) for batch in loader))
        try:
            list(loader)
        except speechfeat.Error as error:
            print(error)
    """)
    assert output.startswith("60\n")
    assert "no room for a batch" in output and "max_device_memory" in output


def test_cufft_is_found_among_the_interpreters_packages():
    packages = Path("elsewhere/site-packages").resolve()
    (packages / "nvidia/cu13/lib").mkdir(parents=True)
    (packages / "nvidia/cu13/lib/libcufft.so.12").touch()
    module = shutil.copy(os.environ["SPEECHFEAT_CUDA_MODULE"], packages)
    code = """
        import speechfeat
        print(speechfeat.fbank([0.0] * 400, fft_size=1024, backend="cuda").shape)
    """
    env = {"SPEECHFEAT_CUDA_MODULE": module, "SPEECHFEAT_STANDIN_MISSING": "cufft"}
    assert run_script(code, **env) == "(1, 23)\n"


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
    assert "CUDA failed" in run_script(code, SPEECHFEAT_STANDIN_FAIL="launch:22")
