"""The Pygments lexer, and the grammar of the VS Code extension."""

import shutil
import subprocess
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import pytest
from pygments.token import Comment, Error, Keyword, Name, Number, Operator

from wyn.editor.highlighting import WynLexer

ROOT = Path(__file__).parents[2]


def test_the_lexer_is_registered():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert resolve_name(project["entry-points"]["pygments.lexers"]["wyn"]) is WynLexer


def test_each_kind_of_token():
    tokens = WynLexer().get_tokens("def f(in': vec2f32) = #a(t.0, 1..<2.5e3) -- if")
    kinds = {text: kind for kind, text in tokens}
    assert kinds.items() >= {
        *{"def": Keyword, "f": Name.Function, "in'": Name, "vec2f32": Keyword.Type}.items(),
        *{"#a": Name.Tag, "1": Number.Integer, "..<": Operator, "2.5e3": Number.Float}.items(),
        *{".0": Name.Attribute, "-- if": Comment.Single}.items(),
    }


def test_nothing_in_the_library_is_an_error():
    for path in ROOT.glob("stdlib/**/*.wyn"):
        assert Error not in dict(WynLexer().get_tokens(path.read_text(encoding="utf-8"))), path


@pytest.mark.skipif(shutil.which("npm") is None, reason="npm is not on the PATH")
def test_the_textmate_grammar():
    folder = ROOT / "editors" / "vscode"
    if not (folder / "node_modules").is_dir():
        subprocess.run([shutil.which("npm"), "install", "--no-audit"], cwd=folder, check=True)
    subprocess.run([shutil.which("npm"), "test"], cwd=folder, check=True)
