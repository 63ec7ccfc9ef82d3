"""What is generated from the source is current, and leaves nothing public out."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import describe_api
import pytest
from support import BUILD, ROOT, environment

DOCS = ROOT / "docs"


def describe(folder):
    command = [BUILD / "tests/docs/describe", folder]
    return subprocess.run(command, env=environment(), capture_output=True, text=True)


def test_the_elements_pages_are_current():
    Path("made").mkdir()
    pages = sorted((DOCS / "elements").iterdir())
    for page in pages:
        Path("made", page.name).write_text(page.read_text().partition("\n## Properties\n")[0])
    result = describe("made")
    assert result.returncode == 0, result.stderr
    for page in pages:
        assert Path("made", page.name).read_text() == page.read_text()


def test_an_element_needs_a_page():
    shutil.copytree(DOCS / "elements", "made", ignore=shutil.ignore_patterns("splice.md"))
    result = describe("made")
    assert result.returncode == 1 and "splice.md" in result.stderr


def test_each_element_is_in_the_index_and_has_an_example():
    index = (DOCS / "elements.md").read_text()
    for page in (DOCS / "elements").iterdir():
        assert f"| [`{page.stem}`](elements/{page.name}) |" in index
        assert re.search(rf"```sh\n[^`]*[ \"]{page.stem}\b", page.read_text()), page.name


def test_the_types_of_pythons_options_are_current():
    made = subprocess.check_output(BUILD / "tests/docs/typeoptions", env=environment(), text=True)
    assert made == (ROOT / "gst/python/speechfeat/_options.py").read_text()


def test_the_api_page_is_current(capsys):
    describe_api.main()
    assert capsys.readouterr().out == (DOCS / "api.md").read_text()


LIST_MEMBERS = """
import inspect, speechfeat
for name in speechfeat.__all__:
    bases = getattr(getattr(speechfeat, name), "__mro__", ())
    ours = [base for base in bases if base.__module__.startswith("speechfeat")]
    members = [member for base in ours for member in [*vars(base), *inspect.get_annotations(base)]]
    print(name, *(member for member in members if not member.startswith("_")))
"""


def test_the_api_page_has_what_python_finds():
    env = environment(PYTHONPATH=ROOT / "gst" / "python", SPEECHFEAT_BUILD=BUILD)
    found = subprocess.check_output([sys.executable, "-c", LIST_MEMBERS], env=env, text=True)
    assert "set_epoch" in found
    page = (DOCS / "api.md").read_text()
    for name, *members in map(str.split, found.splitlines()):
        section = page.split(f"\n## `{name}`\n")[1].split("\n## ")[0]
        for member in members:
            assert f"| `{member}` |" in section or f"### `{name}.{member}`" in section


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("class A: pass", "A is public"),
        ('class A:\n "A."\n def run(self): pass', "A.run is public"),
        ('class A:\n "A."\n size: int', "A.size is public"),
        ('class A:\n "A."\n def __init__(self): self.size = 0', "A.size is public"),
        (r'def A(x, y): "A.\n\nArgs:\n    x: X."', "must list the arguments x, y"),
    ],
)
def test_a_public_name_needs_a_docstring(source, message, monkeypatch):
    Path("__init__.py").write_text(f'__all__ = ["A"]\n{source}\n')
    monkeypatch.setattr(describe_api, "PACKAGE", Path.cwd())
    with pytest.raises(SystemExit, match=message):
        describe_api.main()
