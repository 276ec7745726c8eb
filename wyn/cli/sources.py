"""Steps towards the compiler that the commands with no adapter share."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wyn.base.source import Source
from wyn.driver import pipeline
from wyn.front.program import CheckedProgram, read_source


def load_checked(path: Path) -> CheckedProgram:
    return pipeline.load(read_source(path), path.parent)


def read_links(paths: Iterable[Path]) -> list[Source]:
    return [read_source(path) for path in paths]


def format_stage(program: CheckedProgram, entries: Iterable[str], stage: str) -> str:
    return "\n".join(pipeline.dump(program, entry, stage).rstrip() + "\n" for entry in entries)


def required_features(plan: dict[str, Any]) -> set[str]:
    return {feature for entry in plan["entries"].values() for feature in entry["features"]}
