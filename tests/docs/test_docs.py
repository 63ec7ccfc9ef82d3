"""The manual's commands run and print what it shows, and its links lead somewhere.

A block's fence says what is done with it:

sh          A page's blocks run as one script.
python      A page's blocks run as one program.
output      All that the block before it prints, on both streams. "..." stands for any text, and
            blanks at the end of a line do not count.
c           If it begins with /* NAME.c */, the page's script writes it to that file at this point.
console, py These need hardware, a cluster or an installation, and do not run.

With a second word from NEEDS, as in "python models", a block runs only where that need is met.
The README and the lessons (learn-*.md) start in a checkout that is built, as a newcomer does. The
other pages find the files of make_examples().
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import BUILD, ROOT, SPEECH, environment, make_data, needs_kaldi


@dataclass
class Block:
    language: str
    need: str
    text: str
    output: str | None = None


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
END = "--- end of a block ---"
# The stand-ins for Kaldi's scripts print such lines only if their jobs take long enough.
PROGRESS = re.compile(r"^\w+\.sh: read \d+ of \d+ .*\n", re.M)
# The compiler needs the flags of the build, and no sanitizer's runtime. The linker warns about that
# runtime, so it is heard only if it fails.
COMPILER = Block(
    "sh",
    "",
    """cc() {
      said=$(LD_PRELOAD= command cc -Wall -Werror "$@" $LDFLAGS 2>&1) || { echo "$said"; false; }
    }
    """,
)
GI_VERSION = """import gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
print(f"GStreamer {Gst.VERSION_MAJOR}.{Gst.VERSION_MINOR}.", end="")"""


def has_pygobject():
    """It must be for the GStreamer of the build."""
    result = subprocess.run([sys.executable, "-c", GI_VERSION], capture_output=True)
    built_for = subprocess.check_output(["gst-launch-1.0", "--version"])
    return result.returncode == 0 and result.stdout in built_for


NEEDS = {
    "gi": pytest.mark.skipif(not has_pygobject(), reason="no PyGObject for this GStreamer"),
    "kaldi": needs_kaldi,
    "models": pytest.mark.skipif(
        os.environ.get("SPEECHFEAT_TEST_MODELS") != "1", reason="SPEECHFEAT_TEST_MODELS is not 1"
    ),
}


def read_blocks(page):
    blocks = []
    for fence, text in re.findall(r"^```(.+?)\n(.*?)^```$", page.read_text(), re.S | re.M):
        language, _, need = fence.partition(" ")
        if language == "output":
            assert blocks[-1].language in ("sh", "python"), f"{page.name}: nothing prints {text}"
            assert blocks[-1].output is None, f"{page.name}: a second output: {text}"
            blocks[-1].output = text
        elif language == "c" and (name := re.match(r"/\* (\w+\.c) \*/", text)):
            blocks.append(Block("sh", need, f"cat >{name[1]} <<'END'\n{text}END\n"))
        else:
            blocks.append(Block(language, need, text))
    return blocks


def each_page(language):
    """A case for each page, and one more for each need that its blocks have."""
    cases = []
    for page in PAGES:
        blocks = [block for block in read_blocks(page) if block.language == language]
        for need in sorted({block.need for block in blocks}):
            chosen = [block for block in blocks if block.need in ("", need)]
            name = f"{page.name}-with-{need}" if need else page.name
            cases.append(pytest.param(page, chosen, id=name, marks=[NEEDS[need]] if need else []))
    return pytest.mark.parametrize(("page", "blocks"), cases)


def matches(shown, printed):
    printed = PROGRESS.sub("", printed)
    shown, printed = (re.sub(r"[ \t]+$", "", text, flags=re.M).strip() for text in (shown, printed))
    return re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed, re.S) is not None


def make_checkout():
    """Returns the variables of a new shell, in which the page has to name the plugin itself."""
    Path("build").mkdir()
    Path("build/gst").symlink_to(BUILD / "gst")
    Path("gst").symlink_to(ROOT / "gst")
    return {"GST_PLUGIN_PATH": "", "GST_REGISTRY": Path("build/registry.bin").resolve()}


def make_examples():
    """Returns the variables that stand in for an installation."""
    data = make_data("data/train")
    keys = [line.split()[0] for line in (data / "wav.scp").read_text().splitlines()]
    (data / "text").write_text("".join(f"{key} some words\n" for key in keys))
    for bank in ["rirs", "musan/music", "musan/noise", "musan/speech"]:
        Path(bank).mkdir(parents=True)
        shutil.copy(SPEECH[0], bank)
    Path("speechfeat.pc").write_text(
        "Name: speechfeat\nDescription: The build\nVersion: 0\nRequires: gstreamer-1.0\n"
        f"Cflags: -I{ROOT}/gst/app\nLibs: -L{BUILD}/gst -Wl,-rpath,{BUILD}/gst -lspeechfeat\n"
    )
    Path("bin").mkdir()
    Path("bin/python3").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    Path("bin/python3").chmod(0o755)
    return {
        "PATH": f"{Path.cwd() / 'bin'}:{BUILD / 'gst'}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{Path.cwd()}:{os.environ.get('PKG_CONFIG_PATH', '')}",
    }


def run(page, blocks, interpreter, print_end):
    Path("pipelines").symlink_to(ROOT / "pipelines")
    is_lesson = page.name.startswith("learn-")
    if not is_lesson:
        shutil.copy(SPEECH[-1], "speech.wav")
    variables = make_checkout() if is_lesson or page.name == "README.md" else make_examples()
    result = subprocess.run(
        [*interpreter, "".join(f"{block.text}{print_end}\n" for block in blocks)],
        env=environment(PYTHONPATH=ROOT / "gst" / "python", SPEECHFEAT_BUILD=BUILD, **variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600 if any(block.need == "models" for block in blocks) else 200,
    )
    *printed, rest = result.stdout.split(f"{END}\n")
    assert len(printed) == len(blocks), f"{blocks[len(printed)].text}failed:\n{rest}"
    assert result.returncode == 0, rest
    wrong = [
        f"{block.text}printed:\n{text}"
        for block, text in zip(blocks, printed, strict=True)
        if block.output is not None and not matches(block.output, text)
    ]
    assert not wrong, "\n".join(wrong)


@each_page("sh")
def test_commands(page, blocks):
    run(page, [COMPILER, *blocks], ["bash", "-eo", "pipefail", "-c"], f"echo '{END}'")


@each_page("python")
def test_programs(page, blocks):
    run(page, blocks, [sys.executable, "-uc"], f"print('{END}')")


def test_the_line_of_the_call_is_that_of_its_script():
    """The page's call takes a fixed port. tests/live/test_calls.py makes it on a free one."""
    Path("gst-launch-1.0").write_text('#!/bin/sh\necho gst-launch-1.0 "$@"\n')
    Path("gst-launch-1.0").chmod(0o755)
    line = subprocess.check_output(
        [ROOT / "pipelines/rtp-receive", "call.ark", "opus"],
        env={"PATH": f"{Path.cwd()}:{os.environ['PATH']}"},
        text=True,
    )
    assert f"$ {line}" in re.sub(r"\\\n +", "", (ROOT / "docs/live.md").read_text())


def test_output_is_compared_whole():
    assert matches("a (1)\n...\nd ...\n", "a (1) \nb\nc\nd 4\n")
    assert not matches("a (1)\n", "a (1)\nb\n")
    assert matches("a.sh: made 2\n", "a.sh: read 1 of 2 utterances\na.sh: made 2\n")
    assert not matches("0.5\n", "0x5\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\(docs/([^)#]*)\)", (ROOT / "README.md").read_text())
    assert {page.name for page in (ROOT / "docs").glob("*.md")} <= set(linked)
