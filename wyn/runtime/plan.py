"""Reading compiled programs. docs/plan-format.md describes the plan."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wyn.base.scalars import Scalar
from wyn.base.signature import Signature, signature_from_json
from wyn.errors import CompileError, Location, Note
from wyn.runtime.translate import translate

VERSION = 1


@dataclass(frozen=True, slots=True)
class Code:
    """All that the runtime knows of a program."""

    wgsl: str
    plan: dict[str, Any]


def location_from_json(data: dict[str, Any] | None) -> Location | None:
    if not data:
        return None
    return Location(data["file"], data["line"], data["column"], data["length"], data["text"])


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CompileError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise CompileError(f"cannot read {path}: it is not UTF-8 text") from None


def read_code(plan_path: Path) -> tuple[Code, dict[str, Signature]]:
    """Read and check a plan and the shader beside it."""
    with _reporting_damage(str(plan_path)):
        plan = json.loads(read_text(plan_path))
        if not isinstance(plan, dict) or plan.get("format") != "wyn-plan":
            raise CompileError(f"{plan_path} is not a plan that `wync compile` wrote")
        if plan.get("version") != VERSION:
            raise CompileError(
                f"{plan_path} is a plan of version {plan.get('version')!r},"
                f" and this runtime knows only version {VERSION}",
                notes=[Note("compile the program again with this wync", kind="help")],
            )
        signatures = {}
        for name, entry in plan["entries"].items():
            signatures[name] = signature_from_json(entry["signature"])
            translate(entry, signatures[name])
            _check_tables(entry)
    return Code(read_text(plan_path.with_suffix(".wgsl")), plan), signatures


def _check_tables(entry: dict[str, Any]) -> None:
    """Look at each part of an entry that `translate` does not."""
    if (
        not set(entry["features"]) <= {"f16", "f64", "int64"}
        or not 0 <= entry["state_words"] < 1 << 24
    ):
        raise ValueError("an entry's features or state size are unknown")
    for check in entry["checks"]:
        if check["kind"] not in ("run", "device", "scratch") or type(check["message"]) is not str:
            raise ValueError(f"{check!r} is not a check")
        for name in check["args"]:
            Scalar(name)
    for item in (*entry["checks"], *entry["unlinked"], *entry["kernels"].values()):
        location_from_json(item["location"])


@contextmanager
def _reporting_damage(what: str) -> Iterator[None]:
    """Report any failure to make sense of a plan as a fault in that plan."""
    try:
        yield
    except KeyError as error:
        raise CompileError(f"{what} is damaged: {error} is missing or unknown") from error
    except (ValueError, TypeError, IndexError, AttributeError, RecursionError) as error:
        raise CompileError(f"{what} is damaged: {error}") from error
