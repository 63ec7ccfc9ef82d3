"""Launch lines on the CUDA back end. They run on the stand-in, so nothing here is a GPU result."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import (
    BUILD,
    SPEECH,
    assert_log_mel_close,
    assert_same,
    cards,
    environment,
    features,
    joined,
    launch,
    make_data,
    read_wav,
    refuse,
    write_wav,
)

SMALL = "max-device-memory=4194304"


@pytest.fixture(autouse=True)
def _short_corpus(_work_in_a_new_directory):
    cuts = [read_wav(path)[4000 : 9000 + 500 * i] for i, path in enumerate(SPEECH)]
    make_data(
        "data", [(f"u{i}", f"s{i // 4}", write_wav(f"{i}.wav", cut)) for i, cut in enumerate(cuts)]
    )


def on(backend, first, rest=""):
    return f"corpussrc location=data ! {first} backend={backend} {rest}"


@pytest.mark.parametrize(
    "line",
    [
        "fbank num-mel-bins=80",
        "fbank round-to-power-of-two=false",
        "fbank sample-frequency=8000",
        "tempo-augment ! fbank",
        "speed-augment expand=true ! volume-augment ! fbank",
    ],
)
def test_log_mel_agrees_with_the_cpu(line):
    first, separator, rest = line.partition("!")
    got = features(on("cuda", first, separator + rest), cards())
    expected = features(on("cpu", first, separator + rest))
    assert list(got) == list(expected)
    for key, matrix in expected.items():
        assert_log_mel_close(got[key], matrix)


def test_mfcc_and_whisper_agree_with_the_cpu():
    for element, limit in [("mfcc preset=hires", 1e-2), ("fbank preset=whisper", 1e-3)]:
        assert_same(features(on("cuda", element), cards()), features(on("cpu", element)), limit)


@pytest.mark.parametrize("framing", ["", "fft-size=1024"], ids=["fused", "cufft"])
def test_plp_and_spectrogram_agree_with_the_cpu(framing):
    def both(element):
        runs = [
            features(on(backend, f"{element} {framing}"), cards()) for backend in ["cuda", "cpu"]
        ]
        return [joined(run) for run in runs]

    for element in ["plp", "plp htk-compat=true use-energy=false num-mel-bins=40 vtln-warp=0.9"]:
        np.testing.assert_allclose(*both(element), rtol=0, atol=5e-4)
    got, expected = both("spectrogram")
    np.testing.assert_allclose(got[:, 0], expected[:, 0], rtol=0, atol=1e-3)
    assert_log_mel_close(got[:, 1:], expected[:, 1:])
    got, expected = both("spectrogram return-raw-fft=true")
    assert (np.abs(got - expected) <= 2.5e-6 * np.abs(expected).max(1, keepdims=True)).all()


@pytest.mark.parametrize("framing", ["", "fft-size=1024"], ids=["fused", "cufft"])
def test_plp_of_silence(framing):
    make_data("data", [("a", "s", write_wav("a.wav", np.zeros(2000)))])
    got = features(on("cuda", f"plp dither=0 use-energy=false {framing}"), cards())
    np.testing.assert_allclose(got["a"], 0, atol=1e-5)


@pytest.mark.parametrize(
    "rest",
    [
        "! cmvn norm-vars=true",
        "! cmvn mode=global max-memory=20000",
        "! cmvn mode=sliding cmn-window=9 min-cmn-window=3 ! splice stride=2",
        "! cmvn mode=online stats=global cmn-window=40",
        "! cmvn mode=utterance ! spec-augment fill=mean",
    ],
)
def test_rows_agree_with_the_cpu(rest):
    launch("corpussrc location=data ! fbank ! arkwriter location=in.ark")
    launch("arkreader location=in.ark ! deltas ! cmvn mode=global write-stats=global ! fakesink")
    line = "arkreader location=in.ark utt2spk=data/utt2spk ! deltas backend="
    assert_same(features(f"{line}cuda {rest}", cards()), features(f"{line}cpu {rest}"), 5e-5)


def test_auto_takes_the_gpu_where_device_is_set_and_keeps_the_data_there():
    said = launch(
        "-v corpussrc location=data ! fbank device=auto ! deltas ! cmvn ! arkwriter location=a.ark",
        cards(),
    )
    assert len(re.findall("computing on cuda", said)) == 1
    assert len(re.findall(r"active-backend = cuda \(0: ", said)) == 3
    assert re.search(r"wrote 10 utterances.*on cuda \(0: [^)]*\)\n", said)
    on_device = re.findall(r"(\w+)0.GstPad:src: caps = \S*memory:SpeechCuda", said)
    assert on_device == ["fbank", "deltas"]


def test_a_stock_element_maps_device_memory():
    device = "'application/x-speech-features(memory:SpeechCuda)'"
    launch(on("cuda", "fbank", f"! {device} ! filesink location=raw"), cards())
    expected = joined(features(on("cuda", "fbank"), cards()))
    assert Path("raw").read_bytes() == expected.tobytes()


@pytest.mark.parametrize("source", ["corpussrc location=data", "filesrc location=0.wav ! wavparse"])
def test_auto_is_the_cpu_and_opens_no_cuda_library(source):
    said = launch(f"{source} ! fbank ! deltas ! fakesink", cards() | {"LD_DEBUG": "files"})
    assert re.findall(r"computing on (\w+) .*: (.*)", said) == [("cpu", "the default")]
    assert not re.search("libcu|speechfeat-cuda|NVIDIA", said)


@pytest.mark.parametrize(("first", "again"), [("cuda", ""), ("cpu", "device=0")])
def test_under_auto_a_resumed_run_takes_the_back_end_of_its_journal(first, again):
    def line(options, between=""):
        source = f"corpussrc location=data threads=1 ! fbank threads=1 {options} ! deltas"
        return f"{source} ! identity {between} ! arkwriter location=out.ark resume=true"

    launch(line(f"backend={first}"), cards())
    expected = Path("out.ark").read_bytes()
    refuse(line(f"backend={first}", "error-after=7"), "Failed after", cards())
    said = launch(line(again), cards())
    assert "resuming after" in said and f"computing on {first}" in said
    assert Path("out.ark").read_bytes() == expected


def test_auto_says_why_it_takes_the_cpu():
    line = "corpussrc location=data ! fbank device=0 ! deltas ! fakesink"
    for env, why in [(cards(missing="driver"), "driver"), (cards("1024:wrong"), "CPU")]:
        assert len(re.findall(f"computing on cpu .*{why}", launch(line, env))) == 1
    assert "cuda" not in launch(on("cpu", "fbank", "! deltas ! fakesink"), cards())


@pytest.mark.parametrize(
    ("env", "options", "cause"),
    [
        ({"missing": "driver"}, "", "driver"),
        ({"missing": "cufft"}, "fft-size=1024", "cannot open cuFFT"),
        ({"names": "1024:wrong"}, "", "CPU"),
        ({"names": "1024:busy"}, "", "backend=cuda: "),
        ({}, "device=3", "backend=cuda: .*3"),
        (
            {"fail": "launch:22"},
            "",
            r"(?m)^(?!.*cuda \(0.*cuda \(0).*cuda \(0: [^)]*\): CUDA failed",
        ),
    ],
)
def test_cuda_never_falls_back(env, options, cause):
    refuse(on("cuda", f"fbank {options}", "! arkwriter location=a.ark"), cause, cards(**env))
    assert not Path("a.ark").exists()


def test_only_a_line_that_needs_cufft_misses_it():
    without = cards(missing="cufft")
    assert "computing on cuda" in launch(on("cuda", "fbank", "! fakesink"), without)
    said = launch("corpussrc location=data ! fbank fft-size=1024 device=0 ! fakesink", without)
    assert re.search("computing on cpu .*cannot open cuFFT", said)


@pytest.mark.parametrize(
    ("variable", "packages", "library"),
    [
        ("VIRTUAL_ENV", "lib/python3.12/site-packages", "cu13/lib/libcufft.so.12"),
        ("CONDA_PREFIX", "lib/python3.11/site-packages", "cufft/lib/libcufft.so.11"),
        ("HOME", ".local/lib/python3.13/site-packages", "cu13/lib/libcufft.so.12"),
        ("PYTHONPATH", "", "cufft/lib/libcufft.so.11"),
    ],
)
def test_cufft_is_found_in_a_wheel(variable, packages, library):
    prefix = Path("an [env]*").resolve()
    path = prefix / packages / "nvidia" / library
    path.parent.mkdir(parents=True)
    path.touch()
    assert "cuFFT:   version" in info(**cards(missing="cufft") | {variable: str(prefix)}).stdout
    assert "cannot open" in info(**cards(missing="cufft") | {variable: prefix.name}).stdout


def test_only_a_run_through_cufft_is_tied_to_a_model_of_card():
    def line(options, between=""):
        source = f"corpussrc location=data threads=1 ! fbank threads=1 backend=cuda {options}"
        return f"{source} ! identity {between} ! arkwriter location=out.ark resume=true"

    two = cards("500,500")
    refuse(line("device=0", "error-after=7"), "Failed after", two)
    assert "resuming after" in launch(line("device=1"), two)

    refuse(line("fft-size=1024 device=0", "error-after=7"), "Failed after", two)
    refuse(line("fft-size=1024 device=1"), r"cufft=\d+ on Stand-in A to .* Stand-in B", two)
    assert "resuming after" in launch(line("fft-size=1024 device=0"), two)

    # Earlier releases did not record it.
    refuse(line("fft-size=1024 device=0", "error-after=7"), "Failed after", two)
    (journal,) = Path().glob("*journal*")
    older, count = re.subn(r"set\tfbank.cufft=.*\n", "", journal.read_text())
    journal.write_text(older)
    assert count == 1 and "resuming after" in launch(line("fft-size=1024 device=1"), two)


def test_the_choice_of_card():
    three = cards("300,2000:busy,900")
    for options, card in [("", 2), ("device=0", 0)]:
        said = launch(on("cuda", f"fbank {options}", "! deltas ! fakesink"), three)
        assert re.findall(r"computing on cuda \((\d)", said) == [str(card)]


def test_bytes_depend_on_neither_batches_nor_cards_nor_buffers():
    make_data("data", [(f"u{i}", f"s{i % 3}", path) for i, path in enumerate(SPEECH[:7])])
    rest = "! deltas ! cmvn"
    expected = features(on("cuda", "fbank dither=0", rest), cards())
    assert_same(features(on("cuda", f"fbank dither=0 {SMALL} threads=1", rest), cards()), expected)
    assert_same(
        features(on("cuda", f"fbank dither=0 {SMALL} device=all", rest), cards("500,600")), expected
    )

    (whole, *_) = features(on("cuda", "fbank dither=0"), cards()).values()
    (chunked,) = features(
        f"filesrc location={SPEECH[0]} ! wavparse ! fbank dither=0 backend=cuda", cards()
    ).values()
    assert np.array_equal(chunked, whole)


def info(**env):
    env = environment(**env)
    env.pop("LD_PRELOAD", None)
    return subprocess.run(
        [BUILD / "gst" / "speechfeat-info"], env=env, capture_output=True, text=True, check=False
    )


def test_info():
    result = info(**cards("700,300:wrong"))
    assert result.returncode == 0
    assert re.search(r"CPU: +cpu \(\w+\)", result.stdout)
    assert re.search(r"GPU 0: .* of 700 MiB free, self-check passed", result.stdout)
    assert re.search(r"GPU 1: .* self-check failed: ", result.stdout)
    assert "libgstspeechfeat.so, version" in result.stdout
    assert re.search("Driver: +not found(.|\n)*install", info(**cards(missing="driver")).stdout)

    lost = info(GST_PLUGIN_PATH="", GST_PLUGIN_SYSTEM_PATH="", GST_REGISTRY="registry")
    assert lost.returncode == 1
    assert "Set GST_PLUGIN_PATH" in lost.stdout
