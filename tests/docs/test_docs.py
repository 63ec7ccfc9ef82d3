"""The manual's commands run, its links lead somewhere, and its element page matches the plugin.

The blocks of a page that are fenced as sh run as one script, and those fenced as python as one
program. Blocks fenced as console need hardware, a cluster or an installation.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import BUILD, ROOT, SPEECH, environment, make_data

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run(*command):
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
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]


@pages_with("sh")
def test_commands(page):
    run("bash", "-exo", "pipefail", "-c", "".join(blocks(page, "sh")))


@pages_with("python")
def test_programs(page):
    run(sys.executable, "-c", "".join(blocks(page, "python")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_element_page_is_current():
    made = subprocess.check_output(BUILD / "tests/docs/describe", env=environment(), text=True)
    assert made == (ROOT / "docs" / "elements.md").read_text()


def test_the_types_of_pythons_options_are_current():
    made = subprocess.check_output(BUILD / "tests/docs/typeoptions", env=environment(), text=True)
    assert made == (ROOT / "gst/python/speechfeat/_options.py").read_text()
