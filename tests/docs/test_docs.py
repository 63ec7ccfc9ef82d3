"""The manual's commands run, and its links lead somewhere.

The blocks of a page that are fenced as sh run as one script, and those fenced as python as one
program. A block fenced as output holds all that the block before it prints, on both streams. In it,
"..." stands for any text, and blanks at the end of a line do not count. Blocks fenced as console
need hardware, a cluster or an installation.
"""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import BUILD, ROOT, SPEECH, environment, make_data

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
END = "--- end of a block ---"


@dataclass
class Block:
    fence: str
    text: str
    output: str | None = None


def blocks(page, fence):
    found = []
    for kind, text in re.findall(r"^```(.+?)\n(.*?)^```$", page.read_text(), re.S | re.M):
        if kind == "output":
            assert found[-1].fence in ("sh", "python"), f"{page.name}: nothing prints {text}"
            assert found[-1].output is None, f"{page.name}: a second output: {text}"
            found[-1].output = text
        else:
            found.append(Block(kind, text))
    return [block for block in found if block.fence == fence]


def matches(shown, printed):
    shown, printed = (re.sub(r"[ \t]+$", "", text, flags=re.M).strip() for text in (shown, printed))
    return re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed, re.S) is not None


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run(interpreter, page_blocks, print_end):
    data = make_data("data/train")
    keys = [line.split()[0] for line in (data / "wav.scp").read_text().splitlines()]
    (data / "text").write_text("".join(f"{key} some words\n" for key in keys))
    shutil.copy(SPEECH[-1], "speech.wav")
    for bank in ["rirs", "musan/music", "musan/noise", "musan/speech"]:
        Path(bank).mkdir(parents=True)
        shutil.copy(SPEECH[0], bank)
    Path("pipelines").symlink_to(ROOT / "pipelines")
    env = environment(
        PATH=f"{BUILD / 'gst'}:{os.environ['PATH']}",
        PYTHONPATH=ROOT / "gst" / "python",
        SPEECHFEAT_BUILD=BUILD,
    )
    result = subprocess.run(
        [*interpreter, "".join(f"{block.text}{print_end}\n" for block in page_blocks)],
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=200,
    )
    *printed, rest = result.stdout.split(f"{END}\n")
    assert len(printed) == len(page_blocks), f"{page_blocks[len(printed)].text}failed:\n{rest}"
    assert result.returncode == 0, rest
    for block, text in zip(page_blocks, printed, strict=True):
        assert block.output is None or matches(block.output, text), f"{block.text}printed:\n{text}"


@pages_with("sh")
def test_commands(page):
    run(["bash", "-eo", "pipefail", "-c"], blocks(page, "sh"), f"echo '{END}'")


@pages_with("python")
def test_programs(page):
    run([sys.executable, "-uc"], blocks(page, "python"), f"print('{END}')")


def test_output_is_compared_whole():
    assert matches("a (1)\n...\nd ...\n", "a (1) \nb\nc\nd 4\n")
    assert not matches("a (1)\n", "a (1)\nb\n")
    assert not matches("0.5\n", "0x5\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
