from dataclasses import dataclass
from pathlib import Path

import pytest

from wyn.cli import main


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def wync(capsys):
    """Runs the command in this process."""

    def call(*words):
        status = main(list(map(str, words)))
        return Finished(status, *capsys.readouterr())

    return call


@pytest.fixture
def attempt(wync):
    """Passes an argument to an entry that returns its parameter, of the given type."""

    def call(type_, *words):
        Path("echo.wyn").write_text(f"entry main(x: {type_}) ({type_}) = x")
        return wync("run", "echo.wyn", *words, "--backend", "interp")

    return call


@pytest.fixture
def echo(attempt):
    """What a successful `attempt` prints."""

    def call(type_, *words):
        finished = attempt(type_, *words)
        assert (finished.status, finished.err) == (0, "")
        return finished.out.strip()

    return call


@pytest.fixture
def refusal(attempt):
    """The message of an `attempt` with faulty input."""

    def call(type_, *words):
        finished = attempt(type_, *words)
        assert (finished.status, finished.out) == (1, "")
        assert "internal" not in finished.err
        return finished.err

    return call
