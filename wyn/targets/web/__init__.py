"""Takes a compiled program, and gives it with the browser runtime, as files that stand alone."""

from __future__ import annotations

import html
import re
from collections.abc import Mapping, Sequence
from importlib import resources

from wyn.base.signature import format_signature, format_type
from wyn.plan.encoding import plan_to_json
from wyn.plan.nodes import Compiled
from wyn.targets.web.declarations import declare_entries
from wyn.targets.web.literals import literal, plan_expression, template

# The runtime's modules, each after those that it imports.
_MODULES = ("errors", "scalars", "arrays", "values", "arithmetic", "session", "run", "program")


def bundle(
    name: str, compiled: Compiled, examples: Mapping[str, Sequence[str]] | None = None
) -> dict[str, str]:
    """An ES module, its TypeScript declarations and a page for trying it, by file name.

    `examples` has, for some entries, the JSON of each argument that the page starts with.
    """
    signatures = {entry: plan.signature for entry, plan in compiled.entries.items()}
    forms = [
        {
            "name": entry,
            "heading": entry + format_signature(signature),
            "labels": [f"{name}: {format_type(type_)}" for name, type_ in signature.parameters],
            "example": (examples or {}).get(entry),
        }
        for entry, signature in signatures.items()
    ]
    module = _module(compiled)
    # The page holds its own copy of the module, since a page opened as a file cannot import one.
    page = _inline("figures.js") + _inline("page.js")
    script = f"{module}\n{page}\nshowEntries({literal(forms)}, plan, load);\n"
    fields = {"title": html.escape(name), "script": script}
    return {
        f"{name}.js": module,
        f"{name}.d.ts": _read("runtime.d.ts") + declare_entries(signatures),
        f"{name}.html": re.sub(r"\{\{(\w+)\}\}", lambda hole: fields[hole[1]], _read("page.html")),
    }


def _module(compiled: Compiled) -> str:
    return "\n".join(
        [
            "// Written by wync: a Wyn program, and the runtime that executes it on WebGPU.\n",
            f"export const wgsl = {template(_tightened(compiled.wgsl))};\n",
            f"export const plan = {plan_expression(plan_to_json(compiled))};\n",
            *(_inline(f"runtime/{module}.js") for module in _MODULES),
            "export const load = (options) => loadProgram(wgsl, plan, options);",
            "export { ArgumentError, CompileError, DeviceArray, DeviceError, RunError, WynError };",
            "",
        ]
    )


def _inline(path: str) -> str:
    """A module's code, with its names left to share one scope with the others'."""
    code = re.sub(r"(?m)^import [^;]*;\n|^export ", "", _read(path))
    return _unindented(code)


def _unindented(code: str) -> str:
    """WGSL or JavaScript without indentation, blank lines or lines that are only a comment."""
    return re.sub(r"(?m)^[ \t]*(//.*\n|/\*\*.*\*/\n|\n)?", "", code)


def _tightened(wgsl: str) -> str:
    """WGSL without the spaces beside signs that cannot join a neighbour to make another token."""
    spaced = r"(?<!>) ([=+]|[*-](?= [\w(])) |(?<=[,:]) | (?=\{)"
    return re.sub(spaced, r"\1", _unindented(wgsl))


def _read(path: str) -> str:
    return resources.files(__name__).joinpath(path).read_text(encoding="utf-8")
