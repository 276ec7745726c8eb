"""Runs the examples in README.md and docs/*.md.

A page's blocks run in order, in one empty folder that has `testfiles` in it.

- A `wyn` block must compile, and its `-- example:` comments must hold.
- A `python` block must run. The blocks of a page share their names.
- In a `console` block, each `$ wync ...` line must print what follows it, standard error included.
  There, `...` stands for any text. Other `$` lines are not run.

After a block's language, `file=NAME` saves the block under that name for later ones (any language
may do this), and `skip` keeps it from being run: ```wyn file=wrong.wyn skip
"""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

import wyn
from wyn.base.source import Source
from wyn.cli.examples import find_examples

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(?P<language>\w+)(?P<words>.*)\n(?P<text>(?s:.*?))^```$", re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_on_a_page_work(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "testfiles", tmp_path / "testfiles")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    markdown, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(markdown):
        words = block["words"].split()
        for word in words:
            if word.startswith("file="):
                Path(word.removeprefix("file=")).write_text(block["text"], encoding="utf-8")
        if "skip" in words:
            continue
        # With blank lines in front, errors give lines of the page.
        text = "\n" * markdown.count("\n", 0, block.start("text")) + block["text"]
        match block["language"]:
            case "wyn":
                check_wyn(Source(page.name, text))
            case "python":
                exec(compile(text, page, "exec"), names)
            case "console":
                check_console(text)


def check_wyn(source):
    program = wyn.compile(source.text, backend="gpu")
    assert all(program[entry].plan for entry in program)
    for example in find_examples(source):
        example.verify(program)


def check_console(text):
    for exchange in re.split(r"(?m)^\$ ", text)[1:]:
        command, _, shown = exchange.partition("\n")
        if command.startswith("wync"):
            shell = [shutil.which("sh"), "-c", command]  # On Windows, Git brings one.
            printed = subprocess.run(
                shell, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            ).stdout
            printed = re.sub(r"(?m)^wyn: no hardware GPU.*\n", "", printed)  # of this machine
            pattern = ".*".join(map(re.escape, shown.strip().split("...")))
            assert re.fullmatch(pattern, printed.strip(), re.DOTALL), f"$ {command}\n{printed}"
