"""The commands, and how they end."""

import subprocess
import sys
from pathlib import Path

import pytest

from wyn.cli.commands import check

PROGRAM = """\
-- example: main([1, 2]) ==
--   [2.0, 4.0]
entry main(xs: []f32) []f32 = map(|x| 2.0 * x, xs)

-- example: pick([1.04], 0) == 1 within 0.05
-- example: pick([1], 1) fails "out of bounds"
entry pick(xs: []f32, i: i32) f32 = xs[i]
"""
LINKED = '#[linked("triple")] extern triple(x: u32) u32\nentry main(x: u32) u32 = triple(x)\n'


@pytest.fixture(autouse=True)
def program(empty_folder):
    Path("p.wyn").write_text(PROGRAM)


@pytest.mark.parametrize(
    "words, message",
    [
        ("run p.wyn", "takes 1 argument, not 0: main(xs: []f32) []f32"),
        ("run p.wyn -e mian [1]", "no entry `mian`; choose one with -e: main, pick"),
        ("run p.wyn [1] -o out.xls", "must end in"),
        ("run p.wyn [1] --json -o out.npy", "contradicts"),
        ("compile p.wyn --emit wgsl --target msl", "--emit prints"),
        ("bench p.wyn [1] --runs 0", "at least 1"),
        ("", "COMMAND"),
    ],
)
def test_a_wrong_call_has_status_2(wync, words, message):
    finished = wync(*words.split())
    assert (finished.status, finished.out) == (2, "")
    assert message in finished.err


@pytest.mark.parametrize(
    "error, status, message",
    [
        (KeyError("x"), 1, "internal error"),
        (MemoryError(), 1, "memory"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_no_exception_escapes(wync, monkeypatch, error, status, message):
    def fail(options):
        raise error

    monkeypatch.setattr(check, "main", fail)
    finished = wync("check", "p.wyn")
    assert finished.status == status
    assert message in finished.err if message else not finished.err


def test_a_closed_pipe_is_quiet():
    words = ["run", "p.wyn", "replicate(200000, 1)", "--backend", "interp"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", "wyn", *words], **pipes) as process:
        assert process.stdout.read(5) == b"[2.0,"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_check_and_compile_load_neither_wgpu_nor_pillow():
    script = (
        "import sys; from wyn.cli import main\n"
        "assert main(['check', 'p.wyn']) == main(['compile', 'p.wyn']) == 0\n"
        "assert not {'wgpu', 'PIL'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_compiled_program_runs_without_its_source(wync):
    assert wync("compile", "p.wyn", "-o", "new/folder").status == 0
    Path("p.wyn").unlink()
    assert wync("run", "new/folder/p.json", "[1, -2]").out == "[2.0, -4.0]\n"
    assert wync("run", "new/folder/p.json", "-e", "pick", "[]", "0").err.startswith("p.wyn:7:")


def test_linked_wgsl_is_used_and_never_overwritten(wync):
    Path("f.wyn").write_text(LINKED)
    Path("f.wgsl").write_text(body := "fn triple(x: u32) -> u32 { return 3u * x; }")
    assert wync("run", "f.wyn", "5", "--link", "f.wgsl").out == "15\n"
    assert wync("compile", "f.wyn", "--link", "f.wgsl").status == 2
    assert Path("f.wgsl").read_text() == body


def test_the_web_target_writes_a_module_and_a_page(wync):
    assert wync("compile", "p.wyn", "--target", "web", "-o", "site").status == 0
    assert {".ts", ".html"} <= {path.suffix for path in Path("site").iterdir()}


@pytest.mark.parametrize("options", [["--backend", "cpu"], ["--backend", "gpu", "--transfer"]])
def test_bench_ties_kernels_to_lines(wync, options):
    finished = wync("bench", "p.wyn", "replicate(5000, 1)", "--runs", "2", *options)
    assert (finished.status, finished.err) == (0, "")
    assert "next 2: median" in finished.out and "p.wyn:3:" in finished.out


def test_test_runs_each_example_on_every_back_end(wync):
    finished = wync("test", ".")
    assert (finished.status, finished.err) == (0, "")
    assert finished.out.startswith("12 passed in 1 file")


@pytest.mark.parametrize(
    "right, wrong, message",
    [
        ("4.0]", "4.001]", "expected [2.0, 4.001]"),
        ("[2.0, 4.0]", "[2.0]", "found [2.0, 4.0]"),
        ("[2.0, 4.0]", "[]", "found [2.0, 4.0]"),
        ("0.05", "0.01", "p.wyn:5:13: error"),
        ("[1], 1)", "[1], 0)", "expected a run-time error"),
        ("[1], 1)", "[1], true)", "should be of type i32"),
        ('"out of bounds"', '"by zero"', "out of bounds"),
        ("[1.04], 0", "[], 0", "it arose here"),
        ("4.0]", "4.0", "p.wyn:2:15: error: expected `,` or `]`"),
    ],
)
def test_test_notices_a_wrong_example(wync, right, wrong, message):
    Path("p.wyn").write_text(PROGRAM.replace(right, wrong))
    finished = wync("test", "p.wyn", "--backend", "interp")
    assert finished.status == 1 and "1 failed" in finished.out
    assert message in finished.err


@pytest.mark.parametrize(
    "source, name, content",
    [
        (PROGRAM, "p.golden.mir", "pick"),
        (PROGRAM, "p.golden.wgsl", "@compute"),
        ("def x = y", "p.stderr", "p.wyn:1:9: error"),
    ],
)
def test_goldens_are_compared_and_updated(wync, source, name, content):
    Path("p.wyn").write_text(source)
    Path(name).write_text("stale")
    test = ("test", Path.cwd(), "--backend", "interp")
    assert "-stale" in wync(*test).err and Path(name).read_text() == "stale"
    assert "1 updated" in wync(*test, "--update").out
    assert content in Path(name).read_text() and wync(*test).status == 0
