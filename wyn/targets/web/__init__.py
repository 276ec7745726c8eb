"""Packs a compiled program and the browser runtime into files that need nothing else."""

from __future__ import annotations

import html
import json
import re
from importlib import resources
from typing import Any, Protocol

from wyn.base.signature import format_signature, format_type, signature_from_json
from wyn.targets.web.declarations import declare_entries

# The runtime's modules, each after those that it imports.
_MODULES = ("errors", "scalars", "arrays", "values", "arithmetic", "session", "run", "program")


class Compiled(Protocol):
    @property
    def wgsl(self) -> str: ...

    @property
    def plan(self) -> dict[str, Any]: ...


def bundle(name: str, compiled: Compiled) -> dict[str, str]:
    """An ES module, its TypeScript declarations and a page for trying it, by file name."""
    signatures = {
        entry: signature_from_json(data["signature"])
        for entry, data in compiled.plan["entries"].items()
    }
    forms = [
        {
            "name": entry,
            "heading": entry + format_signature(signature),
            "labels": [f"{name}: {format_type(type_)}" for name, type_ in signature.parameters],
        }
        for entry, signature in signatures.items()
    ]
    module = _module(compiled)
    # The page holds its own copy of the module, since a page opened as a file cannot import one.
    script = f"{module}\n{_inline('page.js')}\nshowEntries({_literal(forms)}, plan, load);\n"
    fields = {"title": html.escape(name), "script": script}
    return {
        f"{name}.js": module,
        f"{name}.d.ts": _read("runtime.d.ts") + declare_entries(signatures),
        f"{name}.html": re.sub(r"\{\{(\w+)\}\}", lambda hole: fields[hole[1]], _read("page.html")),
    }


def _module(compiled: Compiled) -> str:
    lines = "".join(f"  {_literal(line)},\n" for line in compiled.wgsl.split("\n"))
    plan = json.dumps(compiled.plan, separators=(",", ":"))
    return "\n".join(
        [
            "// Written by wync: a Wyn program, and the runtime that executes it on WebGPU.\n",
            f'export const wgsl = [\n{lines}].join("\\n");\n',
            f"export const plan = JSON.parse({_literal(plan)});\n",
            *(_inline(f"runtime/{module}.js") for module in _MODULES),
            "export const load = (options) => loadProgram(wgsl, plan, options);",
            "export { ArgumentError, CompileError, DeviceArray, DeviceError, RunError, WynError };",
            "",
        ]
    )


def _literal(value: Any) -> str:
    """A JavaScript literal that cannot end a script element."""
    return json.dumps(value).replace("<", "\\u003c")


def _inline(path: str) -> str:
    """A module's text, with its names left to share one scope with the others'."""
    return re.sub(r"(?m)^import [^;]*;\n|^export ", "", _read(path))


def _read(path: str) -> str:
    return resources.files(__name__).joinpath(path).read_text(encoding="utf-8")
