"""`wync repl`, from a pipe and at a terminal."""

import io

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from wyn import settings
from wyn.cli import main
from wyn.editor.session import Session, cell_of
from wyn.editor.terminal import NameCompleter, typed_inputs


@pytest.fixture
def piped(monkeypatch, capsys):
    def run(text):
        monkeypatch.setattr("sys.stdin", io.StringIO(text))
        assert main(["repl", "--backend", "interp"]) == 0
        return capsys.readouterr()

    return run


def test_definitions_last_and_errors_do_not(piped):
    out, err = piped(
        "def f(x: f32) =\n  let y = x + 1.0\n\n  let z = y in\n  z\n  |> sqrt\n"
        "def h = (\ndef g = doubel(1)\nlet xs = [3.0, 8.0]\nmap(f,\n  xs)\nxs[2]\n"
        "def f(x) = -x\nf(1)\n:quit\n2\n"
    )
    assert out == "[2.0, 3.0]\n-1\n"
    assert "<input>:1:9: error: unknown name `doubel`" in err and "out of bounds" in err


def test_the_commands(piped, tmp_path):
    (tmp_path / "part.wyn").write_text("def two = 2.0")
    (tmp_path / "a.wyn").write_text(
        'import "part"\nentry main(#[size_hint(9)] xs: []f32) f32 = sum(xs * two)'
    )
    out, err = piped(
        f":load {tmp_path / 'a.wyn'}\nmain([1, 2])\n:type [[two], [two]]\n:t main\n"
        ":explain main\n:explain sum(iota(9999))\n:nope\n"
    )
    assert out.startswith("6.0\n[2][1]f32\nmain(xs: []f32) f32\n")
    assert "a.wyn:2:45: sum" in out and "<input>:1:1: sum" in out and "schedule:" in out
    assert err.startswith("error: there is no command `:nope`")


def test_a_terminal_continues_lines_and_remembers_them(monkeypatch, tmp_path):
    def typed(keys):
        with create_pipe_input() as pipe, create_app_session(pipe, DummyOutput()):
            pipe.send_text(keys + "\x04")
            return list(typed_inputs(Session(), []))

    monkeypatch.setattr(settings, "cache_directory", lambda: tmp_path)
    assert typed("max(1,\r2)\rdropped\x03(\r\r") == ["max(1,\n2)", "(\n"]
    assert "+max(1,\n+2)" in (tmp_path / "history.txt").read_text()


def test_completion():
    session = Session("interp")
    session.define(cell_of("", "let point = {east = 1, north = 2}"))

    def offered(text):
        found = NameCompleter(session, [":type"]).get_completions(Document(text), CompleteEvent())
        return [each.text for each in found]

    assert offered("1 + poi") == ["point"] and offered(":type point.n") == ["north"]
    assert offered(":t") == [":type"] and "matmul" in offered("linalg.ma")
