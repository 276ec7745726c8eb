"""Reads the plan and the shader that `wync compile` wrote."""

from __future__ import annotations

import json
from decimal import Decimal
from pathlib import Path

from wyn.base.stack import deep_if_needed
from wyn.base.text import decode
from wyn.errors import CompileError, Note
from wyn.plan.encoding import FORMAT, VERSIONS, compiled_from_json
from wyn.plan.nodes import Compiled
from wyn.plan.verifier import verify


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise CompileError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise CompileError(f"cannot read {path}: it is not UTF-8 text") from None


def _whole(text: str) -> int:
    """A plan holds only integers, which a JSON tool may have written again as `2.0`."""
    if not float(text).is_integer():
        raise ValueError(f"{text} is not an integer")
    return int(Decimal(text))


def read_compiled(path: Path) -> Compiled:
    """Read and check the plan at `path` and the shader beside it."""
    try:
        plan = deep_if_needed(json.loads)(
            read_text(path), parse_float=_whole, parse_constant=_whole
        )
        if not isinstance(plan, dict) or plan.get("format") != FORMAT:
            raise CompileError(f"{path} is not a plan that `wync compile` wrote")
        if plan.get("version") not in VERSIONS:
            raise CompileError(
                f"{path} is a plan of version {plan.get('version')!r},"
                f" and this runtime knows only versions up to {VERSIONS[-1]}",
                notes=[Note("compile the program again with this wync", kind="help")],
            )
        wgsl = read_text(path.with_suffix(".wgsl"))
        compiled = compiled_from_json({"wgsl": wgsl, "entries": plan["entries"]})
        for entry in compiled.entries.values():
            deep_if_needed(verify)(entry)
    except KeyError as error:
        raise CompileError(f"{path} is damaged: {error} is missing or unknown") from error
    except (ValueError, TypeError, IndexError, AttributeError, RecursionError) as error:
        raise CompileError(f"{path} is damaged: {error}") from error
    return compiled
