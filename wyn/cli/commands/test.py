"""Runs the examples in the comments of .wyn files on each back end, and compares goldens."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from wyn.api.program import Program
from wyn.base.source import Source
from wyn.cli.examples import find_examples
from wyn.cli.goldens import DIAGNOSTIC, goldens_of, verify_golden
from wyn.cli.options import add_link_option
from wyn.cli.sources import read_links
from wyn.driver.runner import Backend
from wyn.driver.units import SourceUnit
from wyn.errors import Error, Note
from wyn.front.program import read_source
from wyn.runtime import device
from wyn.runtime.cpu import machine
from wyn.target import Family, Target


@dataclass(frozen=True, slots=True)
class _Configuration:
    name: str
    backend: Backend
    target: Target | None = None


@dataclass(slots=True)
class _Tally:
    counts: Counter[str] = field(default_factory=Counter)

    @contextmanager
    def reporting(self, remark: str | None = None) -> Iterator[None]:
        try:
            yield
        except Error as error:
            self.counts["failed"] += 1
            error.notes.extend([Note(remark)] if remark else [])
            print(error, end="\n\n", file=sys.stderr)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file or a folder")
    parser.add_argument("--update", action="store_true", help="rewrite the goldens that differ")
    parser.add_argument("--backend", choices=get_args(Backend), help="default: all that are there")
    add_link_option(parser)


def main(options: Namespace) -> int:
    paths = [file for path in options.paths for file in _programs(path)]
    configurations = list(_configurations(options.backend, bool(options.link)))
    links = read_links(options.link)
    tally = _Tally()
    for path in paths:
        for golden in goldens_of(path):
            with tally.reporting():
                updated = verify_golden(path, golden, update=options.update)
                tally.counts["updated" if updated else "passed"] += 1
        if not path.with_suffix(DIAGNOSTIC).exists():
            with tally.reporting():
                _run_examples(path, links, configurations, tally)
    counts = {"passed": 0, **tally.counts}
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
    used = ", ".join(configuration.name for configuration in configurations)
    print(f"{summary} in {len(paths)} file{'s' * (len(paths) != 1)} ({used})")
    return int("failed" in counts)


def _programs(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(file for file in path.rglob("*.wyn") if file.is_file())
    visible = [f for f in found if not any(p.startswith(".") for p in f.relative_to(path).parts)]
    if not visible:
        raise Error(f"there is no .wyn file in {path}")
    return visible


def _configurations(backend: str | None, has_links: bool) -> Iterator[_Configuration]:
    if backend in (None, "interp"):
        yield _Configuration("interpreter", "interp")
    if backend == "cpu" or (backend is None and machine.is_installed() and not has_links):
        yield _Configuration("native code", "cpu")
    if backend == "gpu" or (backend is None and device.available()):
        target = device.current_target()
        for family in Family:
            yield _Configuration(f"{family} kernels", "gpu", replace(target, family=family))


def _run_examples(
    path: Path, links: Sequence[Source], configurations: Sequence[_Configuration], tally: _Tally
) -> None:
    source = read_source(path)
    unit = SourceUnit(source, path.parent, links)
    examples = find_examples(source)
    for configuration in configurations:
        program = Program(unit, configuration.backend, configuration.target)
        for example in examples:
            with tally.reporting(f"with the {configuration.name}"):
                example.verify(program)
                tally.counts["passed"] += 1
