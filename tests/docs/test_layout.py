"""Each rule of .ci/check-layout fires on a small made-up tree, and none on a tree that is right."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

GOOD = {
    "kernels/kernel.h": "",
    "gst/meson.build": "",
    "gst/system/file.h": "#include <glib.h>\n",
    "gst/system/file.c": '#include "gst/system/file.h"\n',
    "gst/corpus/catalogue.h": '#include "gst/system/file.h"\n',
    "gst/store/journal.h": '#include "kernels/kernel.h"\n',
    "gst/engine/line.h": "#include <gst/base/gstadapter.h>\n/* No\n * GstPad. */\nGstBuffer *b;\n",
    "gst/base/filter.h": '#include "gst/engine/line.h"\nGstPad *pad;\n',
    "tests/support.h": "",
}
CALLERS = {
    "gst/base/private.h": "void ping(void);\nvoid pong(void);\n",
    "gst/base/ping.c": '#include "private.h"\nvoid ping(void) { pong(); }\n',
    "gst/base/pong.c": '#include "private.h"\n\nvoid pong(void) { ping(); }\n',
}


def make_tree(files, compiled=()):
    for name, text in (GOOD | files).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    for folder in (".ci", "build"):
        Path(folder).mkdir()
    shutil.copy(ROOT / ".ci/check-layout", ".ci")
    entries = []
    for name in compiled:
        output = f"{Path(name).name}.o"
        subprocess.run(["cc", "-c", name, "-o", f"build/{output}"], check=True)
        entries.append({"directory": f"{Path.cwd()}/build", "file": f"../{name}", "output": output})
    Path("build/compile_commands.json").write_text(json.dumps(entries))


def problems():
    command = [sys.executable, ".ci/check-layout", "build"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert bool(result.returncode) == bool(result.stderr) and "Traceback" not in result.stderr
    return result.stderr


def test_a_right_tree_passes():
    make_tree({})
    assert not problems()


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("gst/engine/a.c", '#include "gst/base/filter.h"', "engine/ must not include gst/base/"),
        ("gst/engine/a.c", '#include "../base/filter.h"', "engine/ must not include gst/base/"),
        ("gst/base/a.c", '#include "tests/support.h"', "base/ must not include tests/"),
        ("gst/store/a.c", '#include "gst/corpus/catalogue.h"', "store/ must not include gst/"),
        ("gst/corpus/a.c", '#include "gst/store/journal.h"', "corpus/ must not include gst/"),
        ("kernels/cpu/a.c", '#include "gst/system/file.h"', "kernels/ must not include gst/"),
        ("kernels/cuda/a.cu", "#include <glib-object.h>", "kernels/ must not include GLib"),
        ("gst/formats/a.c", "#include <gst/gst.h>", "formats/ must not include GStreamer"),
        ("gst/engine/a.h", "GstElement *owner;", "GstElement belongs in base/"),
        ("gst/operations/a.c", 'f("/*", gst_pad_push, "*/");', "gst_pad_push belongs in base/"),
    ],
)
def test_a_forbidden_line_is_named(name, line, message):
    make_tree({name: f"/* A comment of\n * two lines. */\n{line}\n"})
    (problem,) = problems().splitlines()
    assert problem.startswith(f"{name}:3: {message}")


@pytest.mark.parametrize(("name", "named"), [("gst/a.c", "gst/a.c"), ("gst/misc/a.c", "gst/misc")])
def test_a_place_that_is_not_in_the_list(name, named):
    make_tree({name: ""})
    assert problems().startswith(f"{named}:1: this belongs in one of")


@pytest.mark.parametrize("folder", ["gst/base", "kernels"])
def test_a_circle_of_includes(folder):
    files = {}
    for name, other in ("ab", "bc", "ca"):
        files |= {f"{folder}/{name}.c": f'#include "{folder}/{other}.h"', f"{folder}/{name}.h": ""}
    make_tree(files)
    said = problems()
    assert said.count("in a circle") == 1 and f"{folder}/c.c:1: includes {folder}/a.h" in said


def test_a_circle_of_symbols_through_a_private_header():
    make_tree(CALLERS, compiled=["gst/base/ping.c", "gst/base/pong.c"])
    said = problems()
    assert "gst/base/ping.c:2: uses pong of gst/base/pong.c" in said
    assert "gst/base/pong.c:3: uses ping of gst/base/ping.c" in said

    Path("gst/base/pong.c").unlink()
    assert not problems(), "the object of a source that is gone does not count"
    Path("build/ping.c.o").unlink()
    assert "has not been compiled" in problems()


@pytest.mark.parametrize("lines", [4499, 4500])
def test_the_size_of_base(lines):
    make_tree({"gst/base/filter.h": "\n" * (lines - 1), "gst/base/filter.c": "/* Counts too. */\n"})
    assert ("gst/base: it has 4500 lines" in problems()) == (lines == 4500)
