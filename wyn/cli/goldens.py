"""Files beside a program that hold what the compiler should print for it."""

from __future__ import annotations

import difflib
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from wyn.data.output import write_files
from wyn.driver import pipeline
from wyn.errors import CompileError, Error
from wyn.front.program import CheckedProgram, read_source
from wyn.target import Target

DIAGNOSTIC = ".stderr"
_DIFF_LINES = 60


def goldens_of(path: Path) -> list[Path]:
    beside = (path.with_suffix(suffix) for suffix in _MAKERS)
    return [golden for golden in beside if golden.is_file()]


def verify_golden(path: Path, golden: Path, *, update: bool = False) -> bool:
    """Raises unless the golden is current or, with `update`, rewrites it and returns True."""
    found = _MAKERS[golden.name.removeprefix(path.stem)](path).rstrip("\n").split("\n")
    expected = golden.read_text(encoding="utf-8", errors="replace").rstrip("\n").split("\n")
    if found == expected:
        return False
    if update:
        write_files(golden.parent, {golden.name: "\n".join(found) + "\n"})
        return True
    diff = difflib.unified_diff(expected, found, str(golden), "now", lineterm="")
    shown = "\n".join(islice(diff, _DIFF_LINES))
    raise Error(f"{golden} differs; if that is meant, run `wync test --update {path}`\n{shown}")


def _load(path: Path) -> CheckedProgram:
    """Named without its folder, so that a golden is the same wherever it is checked from."""
    return pipeline.load(replace(read_source(path), name=path.name), path.parent)


def _mir(path: Path) -> str:
    program = _load(path)
    return pipeline.dump(program, list(program.entries), "fused", Target())


def _wgsl(path: Path) -> str:
    program = _load(path)
    return pipeline.compile_entries(program, list(program.entries), Target()).wgsl


def _diagnostic(path: Path) -> str:
    try:
        _wgsl(path)
    except CompileError as error:
        return str(error)
    raise Error(f"{path} compiles, but {path.with_suffix(DIAGNOSTIC)} expects an error")


_MAKERS: dict[str, Callable[[Path], str]] = {
    ".golden.mir": _mir,
    ".golden.wgsl": _wgsl,
    DIAGNOSTIC: _diagnostic,
}
