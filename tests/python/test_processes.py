"""Interrupts, exits, and meeting an installed plugin."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from loading import AUGMENT, run_script, script
from speechfeat import Loader
from support import BUILD, SPEECH, make_data, read_wav, shell, wait_until


def open_descriptors():
    return len(list(Path("/proc/self/fd").iterdir()))


def test_leaving_loops_early_leaks_no_pipeline(corpus):
    loader = Loader(corpus, AUGMENT, max_frames=400)
    list(loader)
    before = open_descriptors()
    for _ in range(30):
        for _ in loader:
            assert open_descriptors() > before
            break
    assert open_descriptors() == before


@pytest.mark.parametrize("ending", ["", "raise SystemExit"])
def test_exit_in_the_middle_of_a_loop(corpus, ending):
    run_script(f"""
        import speechfeat
        batches = iter(speechfeat.Loader("corpus", "{AUGMENT}", max_frames=400))
        batch = next(batches)
        extractor = speechfeat.Extractor()
        extractor.push([0.0] * 1000)
        {ending}
    """)


@pytest.mark.parametrize("stage", ["headers", "batches"])
def test_ctrl_c_ends_a_wait(stage):
    stall = "if [ -e stall ]; then touch stalled; exec sleep 600; fi"
    make_data("data", [("a", "s", f"{stall}; cat {SPEECH[0]} |")])
    if stage == "batches":
        Path("data/utt2dur").write_text(f"a {len(read_wav(SPEECH[0])) / 16000}")
    code = f"""
        import pathlib, signal, speechfeat
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stall = pathlib.Path("stall")
        try:
            if "{stage}" == "headers":
                stall.touch()
            loader = speechfeat.Loader("data", allow_commands=True)
            stall.touch()
            list(loader)
        except KeyboardInterrupt:
            stall.unlink()
            print(len(list(speechfeat.Loader("data", allow_commands=True))))
    """
    with subprocess.Popen(script(code), stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        try:
            wait_until(lambda: Path("stalled").exists() or child.poll() is not None)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == b"1\n"
        finally:
            child.kill()
    assert child.returncode == 0


def test_batches_are_made_while_the_interpreter_is_locked():
    count = f"echo >> reads; cat {SPEECH[0]} |"
    make_data("data", [(f"k{n:03}", "s", count) for n in range(100)])
    seconds = len(read_wav(SPEECH[0])) / 16000
    Path("data/utt2dur").write_text("".join(f"k{n:03} {seconds}\n" for n in range(100)))
    # PyDLL keeps the lock during a call, and the shell waits for six reads.
    run_script("""
        import ctypes, speechfeat
        options = {"max_utterances": 1, "prefetch": 8, "threads": 1, "allow_commands": True}
        batches = iter(speechfeat.Loader("data", **options))
        next(batches)
        ctypes.PyDLL(None).system(b"until [ $(wc -l < reads) -ge 6 ]; do sleep 0.01; done")
        batches.close()
    """)
    assert len(Path("reads").read_text()) <= 20


@pytest.mark.parametrize("steps", ["package plugin package", "plugin package plugin"])
def test_meets_an_installed_plugin(corpus, steps):
    Path("own/gst").mkdir(parents=True)
    library = shutil.copy(BUILD / "gst/libspeechfeat.so.0", "own/gst")
    gstreamer = re.search(r"=> (\S*libgstreamer-1.0\S*)", shell(f"ldd {library}").decode())[1]
    output = run_script(
        f"""
        import ctypes, speechfeat
        gst = ctypes.CDLL("{gstreamer}")
        gst.gst_plugin_load_by_name.restype = ctypes.c_void_p
        for step in "{steps}".split():
            if step == "plugin":
                gst.gst_init(None, None)
                assert gst.gst_plugin_load_by_name(b"speechfeat")
            else:
                assert len(list(speechfeat.Loader("corpus"))) == 1
        maps = open("/proc/self/maps").read().split()
        print(*{{word for word in maps if "/libspeechfeat.so" in word}})
        """,
        SPEECHFEAT_BUILD="own",
    )
    [library] = output.split()
    assert library.startswith(os.fspath(Path.cwd() if steps.startswith("package") else BUILD))


def test_needs_no_plugin(corpus):
    code = "import speechfeat; print(len(list(speechfeat.Loader('corpus'))))"
    assert (
        run_script(code, GST_PLUGIN_PATH="", GST_PLUGIN_SYSTEM_PATH="", GST_REGISTRY="r") == "1\n"
    )
