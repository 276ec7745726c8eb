"""Type-checks files, and reports every independent error."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from wyn.cli.options import add_link_option
from wyn.cli.sources import load_checked, read_links, required_features
from wyn.driver import pipeline
from wyn.errors import Error
from wyn.target import Family, Target
from wyn.targets.wgsl import naga


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument(
        "--validate", action="store_true", help="also compile, and have naga validate the shaders"
    )
    add_link_option(parser)


def main(options: Namespace) -> int:
    if options.validate:
        naga.find()
    failures = 0
    for path in options.files:
        try:
            _check(path, options)
        except Error as error:
            print("\n" * bool(failures) + str(error), file=sys.stderr)
            failures += 1
    return int(failures > 0)


def _check(path: Path, options: Namespace) -> None:
    program = load_checked(path)
    if not options.validate or not program.entries:
        return
    links = read_links(options.link)
    for family in Family:
        compiled = pipeline.compile_entries(program, list(program.entries), Target(family), links)
        naga.validate(path.stem, compiled.wgsl, required_features(compiled))
