"""speechfeat.gst, and the package beside an installed plugin in one process."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import speechfeat
from players import Gst, needs_gi
from support import BUILD, ROOT, SPEECH, environment, read_ark, read_wav, shell

pytestmark = needs_gi

APPSRC = "appsrc name=in format=time caps=audio/x-raw,format=S16LE,rate=16000,channels=1"
APPSRC += ",layout=interleaved"


def run(line, buffers=()):
    """The samples that leave an appsink called out, if the line has one."""
    pipeline = Gst.parse_launch(line)
    pipeline.set_state(Gst.State.PLAYING)
    try:
        if source := pipeline.get_by_name("in"):
            for buffer in buffers:
                source.emit("push-buffer", buffer)
            source.emit("end-of-stream")
        samples, sink = [], pipeline.get_by_name("out")
        while sink and (sample := sink.emit("try-pull-sample", 60 * Gst.SECOND)):
            samples.append(sample)
        kinds = Gst.MessageType.EOS | Gst.MessageType.ERROR
        end = pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, kinds)
        assert end.type == Gst.MessageType.EOS, end.parse_error()
        return samples
    finally:
        pipeline.set_state(Gst.State.NULL)


def wrapped(samples):
    return Gst.Buffer.new_wrapped(samples.tobytes())


def test_keys_speakers_and_epochs_decide_the_draws():
    line = "tempo-augment ! fbank"
    first, second = read_wav(SPEECH[0]), read_wav(SPEECH[1])
    mark = speechfeat.gst.with_utterance
    buffers = [
        mark(wrapped(first[:5000]), "a", speaker="s", epoch=2**40, attributes={"text": "ä b"}),
        mark(wrapped(first[5000:]), "a", speaker="s", epoch=2**40),
        mark(wrapped(second), "b", ends=True),
    ]
    samples = run(f"{APPSRC} ! {line} ! appsink name=out sync=false", buffers)
    utterances = [speechfeat.gst.get_utterance(sample) for sample in samples]
    assert {(u.key, u.speaker, u.epoch) for u in utterances} == {("a", "s", 2**40), ("b", "b", 0)}
    assert utterances[0].attributes["text"] == "ä b" and 0.5 < utterances[0].attributes["tempo"] < 2
    assert utterances[-1].ends and not utterances[0].ends

    front = speechfeat.Pipeline(line)
    got = np.concatenate([speechfeat.gst.to_array(sample) for sample in samples])
    expected = [
        front(first, sample_rate=16000, key="a", epoch=2**40),
        front(second, sample_rate=16000, key="b"),
    ]
    np.testing.assert_array_equal(got, np.concatenate(expected))


def test_a_corpus_is_read_with_its_keys_and_texts(data):
    keys = [line.split()[0] for line in (data / "wav.scp").read_text().splitlines()]
    (data / "text").write_text("".join(f"{key} said {key}\n" for key in keys))
    line = "corpussrc location=data ! mfcc ! energy-vad ! tee name=t"
    line += " ! queue ! arkwriter location=a.ark"
    samples = run(f"{line} t. ! queue ! appsink name=out sync=false")
    for sample, (key, matrix) in zip(samples, read_ark("a.ark").items(), strict=True):
        utterance = speechfeat.gst.get_utterance(sample.get_buffer())
        assert (utterance.key, utterance.speaker) == (key, key.split("-")[0])
        assert utterance.attributes == {"text": f"said {key}"} and utterance.ends
        array = speechfeat.gst.to_array(sample.get_buffer(), sample.get_caps())
        assert array.flags.writeable and array.dtype == np.float32
        np.testing.assert_array_equal(array, matrix)


@pytest.mark.parametrize("key", ["plain", 'q"u\\101,=;é', os.fsdecode(b'caf\xe9\\"\x01')])
def test_what_is_set_reads_back_and_the_original_stays(key):
    attributes = {"text": "a\\n\n", "count": -(2**62), "vtln-warp": 0.9, "seen": True}
    original = wrapped(read_wav(SPEECH[0]))
    original.pts = 7
    marked = speechfeat.gst.with_utterance(
        original, key, speaker=key[::-1], epoch=np.int32(3), ends=True, attributes=attributes
    )
    got = speechfeat.gst.get_utterance(marked)
    assert got == speechfeat.gst.Utterance(key, key[::-1], 3, True, attributes)
    assert list(map(type, got.attributes.values())) == [str, int, float, bool]
    assert speechfeat.gst.get_utterance(original) == speechfeat.gst.Utterance()
    assert marked.pts == 7 and marked.get_size() == original.get_size()
    again = speechfeat.gst.get_utterance(speechfeat.gst.with_utterance(marked, "other"))
    assert again == speechfeat.gst.Utterance("other", "other")


def test_a_factor_counts_as_an_integer_too():
    attributes = {"tempo": 2}
    buffer = speechfeat.gst.with_utterance(wrapped(read_wav(SPEECH[0])), "a", attributes=attributes)
    line = f"{APPSRC} ! tempo-augment ! appsink name=out sync=false"
    plain = speechfeat.gst.with_utterance(buffer, "a")
    tempos = [speechfeat.gst.get_utterance(run(line, [b])[0]).attributes for b in (buffer, plain)]
    assert tempos[0]["tempo"] == 2 * tempos[1]["tempo"]


def test_a_key_of_any_bytes_reaches_the_archive():
    buffer = speechfeat.gst.with_utterance(wrapped(read_wav(SPEECH[0])), os.fsdecode(b"caf\xe9"))
    run(f"{APPSRC} ! fbank ! arkwriter location=a.ark", [buffer])
    assert Path("a.ark").read_bytes().startswith(b"caf\xe9 ")


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"key": 5}, TypeError),
        ({"key": "a\0b"}, ValueError),
        ({"epoch": 1.5}, TypeError),
        ({"epoch": 2**63}, ValueError),
        ({"attributes": {"length": 3}}, ValueError),
        ({"attributes": {"a b": 3}}, ValueError),
        ({"attributes": {"a": [3]}}, TypeError),
        ({"attributes": {"vtln-warp": "0.9"}}, TypeError),
        ({"attributes": {"a": "\udce9"}}, ValueError),
    ],
)
def test_bad_marks_are_refused(options, error):
    with pytest.raises(error):
        speechfeat.gst.with_utterance(Gst.Buffer.new(), **({"key": "a"} | options))


def test_only_whole_rows_of_features_become_an_array():
    caps = Gst.Caps.from_string("application/x-speech-features,format=F32LE,dim=3,framerate=100/1")
    assert speechfeat.gst.to_array(Gst.Buffer.new(), caps).shape == (0, 3)
    with pytest.raises(ValueError, match="whole rows"):
        speechfeat.gst.to_array(Gst.Buffer.new_wrapped(bytes(16)), caps)
    with pytest.raises(ValueError, match="not the caps of features"):
        speechfeat.gst.to_array(Gst.Buffer.new(), Gst.Caps.from_string("audio/x-raw"))
    for function in [speechfeat.gst.to_array, speechfeat.gst.get_utterance]:
        with pytest.raises(TypeError):
            function(None)


def test_the_range_of_a_picture_changes_while_it_plays():
    caps = "application/x-speech-features,format=F32LE,dim=2,framerate=25/1"
    pipeline = Gst.parse_launch(
        f"appsrc name=in format=time caps={caps} ! featscope name=scope span=0.1 max-value=8"
        " ! video/x-raw,format=RGBx,width=1,height=1 ! appsink name=out sync=false"
    )
    scope, out = pipeline.get_by_name("scope"), pipeline.get_by_name("out")

    def colour(value, **properties):
        """Of a picture that has filled with this value."""
        for name, setting in properties.items():
            scope.set_property(name, setting)
        pipeline.get_by_name("in").emit(
            "push-buffer", wrapped(np.float32([value, value + 0.01] * 3))
        )
        pictures = [out.emit("try-pull-sample", 60 * Gst.SECOND).get_buffer() for _ in range(3)]
        return pictures[-1].extract_dup(0, 4)

    pipeline.set_state(Gst.State.PLAYING)
    try:
        quarter, half = colour(2.1), colour(4.1)
        assert quarter != half
        assert colour(104.1, max_value=110, min_value=102) == quarter
        assert not pipeline.get_bus().pop_filtered(Gst.MessageType.WARNING)
        assert colour(106.1, min_value=200) == half
        warning = pipeline.get_bus().pop_filtered(Gst.MessageType.WARNING).parse_warning()[0]
        assert "min-value exceeds max-value" in warning.message
        assert colour(-50, max_value=200) == colour(-50) != colour(-40)
    finally:
        pipeline.set_state(Gst.State.NULL)


def python(code, *arguments, **env):
    result = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        env=environment(**env),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0 and not result.stderr, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("name", "option"),
    [("featscope", "span"), ("endpointer", "padding"), ("fbank", "dither"), ("feattap", "timeout")],
)
def test_an_element_that_has_stopped_takes_a_setting_without_a_warning(name, option):
    speechfeat.gst.init()
    pipeline, element = Gst.Pipeline(), Gst.ElementFactory.make(name)
    pipeline.add(element)
    if name == "feattap":
        element.set_property("line", "fakesink")
    warned = []
    for state in (Gst.State.PAUSED, Gst.State.READY):
        pipeline.set_state(state)
        element.set_property(option, 1.0)
        warned.append(pipeline.get_bus().pop_filtered(Gst.MessageType.WARNING) is not None)
    pipeline.set_state(Gst.State.NULL)
    assert warned == [True, False]


def test_the_rest_of_the_package_does_without_pygobject():
    code = """import sys
sys.modules["gi"] = None
import speechfeat
speechfeat.Pipeline("fbank")
try:
    speechfeat.gst
except ImportError as error:
    print(error)"""
    assert "python3-gi" in python(code)


def test_the_example_of_the_manual():
    (code,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    shutil.copy(SPEECH[0], "speech.wav")
    assert python(code, GST_PLUGIN_PATH="", GST_REGISTRY="registry.bin").startswith("u1 hello ")


MEET = """
import sys
import gi
import numpy as np
gi.require_version("Gst", "1.0")
from gi.repository import Gst

track, *steps = sys.argv[1:]
results = []

def plugin():
    Gst.init([])
    line = f"filesrc location={track} ! wavparse ! fbank name=f dither=0 ! filesink location=rows"
    pipeline = Gst.parse_launch(line)
    pipeline.set_state(Gst.State.PLAYING)
    assert pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, Gst.MessageType.EOS)
    pipeline.set_state(Gst.State.NULL)
    assert pipeline.get_by_name("f").get_factory().get_name() == "fbank"
    results.append(np.fromfile("rows", np.float32).tobytes())

def load():
    assert Gst.Plugin.load_by_name("speechfeat")

def package():
    import speechfeat.gst
    speechfeat.gst.init()
    line = speechfeat.Pipeline("fbank", properties={"fbank": {"dither": 0}})
    results.append(line(track).tobytes())
    header = b".snd" + np.array([24, 800, 1, 8000, 1], ">u4").tobytes()
    assert speechfeat.load(header + bytes(800))[0].shape == (800,)
    marked = speechfeat.gst.with_utterance(Gst.Buffer.new(), "a")
    assert speechfeat.gst.get_utterance(marked).key == "a"

for step in steps:
    globals()[step]()
assert len(set(results)) == 1 and results[0]
print(*{line.split()[-1] for line in open("/proc/self/maps") if "/libspeechfeat.so" in line})
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment for an installed plugin, and the library that was installed with it."""
    root = tmp_path_factory.mktemp("installed")
    shell(f"meson install -C '{BUILD}' --no-rebuild --destdir '{root}'")
    (plugin,) = root.rglob("libgstspeechfeat.so")
    env = {"GST_PLUGIN_PATH": plugin.parent, "GST_REGISTRY": root / "registry.bin"}
    env["LD_LIBRARY_PATH"] = ""  # Meson points it at the build
    return env, (plugin.parent.parent / "libspeechfeat.so.0").resolve()


@pytest.fixture(scope="module", params=["checkout", "wheel"])
def package(request, tmp_path_factory):
    """The same for the package. SPEECHFEAT_TEST_SITE names a folder that pip has installed it in;
    without that, the build's files are laid out as pip would."""
    if request.param == "checkout":
        return {}, (BUILD / "gst/libspeechfeat.so.0").resolve()
    site = Path(os.environ.get("SPEECHFEAT_TEST_SITE") or tmp_path_factory.mktemp("site"))
    libraries = site / speechfeat._installation.WHEEL_FOLDER
    if not libraries.exists():
        shutil.copytree(ROOT / "gst/python/speechfeat", site / "speechfeat")
        libraries.mkdir()
        for name in ["libspeechfeat.so.0", "libspeechfeat-libav.so"]:
            shutil.copy(next((BUILD / "gst").rglob(name)), libraries)
    return {"PYTHONPATH": site, "SPEECHFEAT_BUILD": ""}, libraries / "libspeechfeat.so.0"


@pytest.mark.parametrize("steps", ["plugin package plugin", "package plugin load plugin package"])
def test_the_package_and_an_installed_plugin_share_one_library(installed, package, steps):
    loaded = python(MEET, SPEECH[0], *steps.split(), **installed[0], **package[0])
    first = installed if steps.startswith("plugin") else package
    assert loaded.split() == [str(first[1])]
