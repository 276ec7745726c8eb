"""Steps towards the compiler that the commands with no adapter share."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from wyn.base.source import Source
from wyn.driver import pipeline
from wyn.front.program import CheckedProgram, read_source
from wyn.plan.nodes import Compiled


def load_checked(path: Path) -> CheckedProgram:
    return pipeline.load(read_source(path), path.parent)


def read_links(paths: Iterable[Path]) -> list[Source]:
    return [read_source(path) for path in paths]


def required_features(compiled: Compiled) -> set[str]:
    return {feature for entry in compiled.entries.values() for feature in entry.features}
