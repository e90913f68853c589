"""The manual's snippets run, and its links lead somewhere.

A block whose first line is a comment that names a file, such as `# drone.py`, is that file.
"""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import pytest

import fuzzyctl as fz
from fuzzyctl import learn
from fuzzyctl.control.design import METHODS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#|//) (\w+\.(?:rules|py|c))(, continued)?\n")


class Block(NamedTuple):
    language: str
    text: str
    line: int


def blocks(page, language=None):
    text = page.read_text(encoding="utf-8")
    found = [Block(m[1], m[2], text.count("\n", 0, m.start(2))) for m in FENCED.finditer(text)]
    return [block for block in found if language in (None, block.language)]


def each_page(language=None):
    pages = [page for page in PAGES if language is None or blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def write_if_file(block):
    if named := FILE_NAME.match(block.text):
        with Path(named[1]).open("a" if named[2] else "w", encoding="utf-8") as file:
            file.write(block.text)


def run_python(page):
    """As one script, with each line where it stands on the page, so that an error points there."""
    script = ""
    for block in blocks(page, "python"):
        script += "\n" * (block.line - script.count("\n")) + block.text
    path = Path(f"{page.name}.py")
    path.write_text(script, encoding="utf-8")
    runpy.run_path(str(path))
    plt.close("all")


def run_shell(script):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "MPLBACKEND": "agg"}
    done = subprocess.run(["sh", "-ec", script], env=environment, capture_output=True, text=True)
    assert done.returncode == int("# exits with 1" in script), script + done.stderr
    return done.stdout


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")


@each_page("python")
def test_python_blocks_run(page):
    if page.stem == "tutorial":
        follow_tutorial(page)
    else:
        for block in blocks(page):
            write_if_file(block)
    run_python(page)


def follow_tutorial(page):
    """Its commands run too, and print what the text below them shows."""
    if not (shutil.which("cc") or os.environ.get("CI")):
        pytest.skip("no C compiler is installed")
    printed = ""
    for block in blocks(page):
        write_if_file(block)
        if block.language == "sh":
            printed = run_shell(block.text)
        elif block.language == "text":
            assert block.text in printed


@each_page("rules")
def test_rule_blocks_parse(page):
    text = ""
    for block in blocks(page, "rules"):
        named = FILE_NAME.match(block.text)
        text = text + block.text if named and named[2] else block.text
        assert fz.parse(text).rules


@each_page()
def test_each_block_names_its_language(page):
    assert [block.line for block in blocks(page, "")] == []


@each_page()
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_index_has_every_public_name():
    listed = set(re.findall(r'[`"](?:fz\.)?(\w+)', prose(DOCS / "api.md")))
    assert {*fz.__all__, *learn.__all__, *METHODS} <= listed
    assert set(re.findall(r"`fz\.(\w+)", prose(DOCS / "api.md"))) == set(fz.__all__)
