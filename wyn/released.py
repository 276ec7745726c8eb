"""Opens the pickles of the first release, which name modules and classes that have since gone."""

from __future__ import annotations

import sys
from dataclasses import asdict
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_HOMES = {
    "wyn.program": "wyn.api.program",
    "wyn.runtime.gradients": "wyn.api.gradients",
    "wyn.runtime.plan": __name__,
    "wyn.runtime.streaming": "wyn.streaming",
    "wyn.runtime.streaming.limits": "wyn.errors",
    "wyn.runtime.units": __name__,
    "wyn.scalars": "wyn.base.scalars",
    "wyn.signature": "wyn.base.signature",
    "wyn.source": "wyn.base.source",
}


class _Importer:
    """Makes each old module on demand, from the one that has its names now."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in _HOMES:
            return None
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        names = vars(import_module(_HOMES[module.__name__]))
        vars(module).update(item for item in names.items() if not item[0].startswith("__"))


def install() -> None:
    importer: Any = _Importer()
    sys.meta_path.append(importer)


class Code:
    def __setstate__(self, fields: list[Any]) -> None:
        wgsl, plan = fields
        self.data = {"wgsl": wgsl, "entries": plan["entries"]}


class CompiledUnit:
    def __setstate__(self, state: dict[str, Any]) -> None:
        self.data = {"name": state["name"], "compiled": state["_code"].data}


class SourceUnit:
    def __setstate__(self, state: dict[str, Any]) -> None:
        from wyn.base.signature import signature_to_json

        code = [(entry, asdict(target), x.data) for (entry, target), x in state["_code"].items()]
        self.data = {
            "files": [(source.name, source.text) for source in (state["source"], *state["links"])],
            "directory": str(state["directory"]),
            "imports": state["_imports"],
            "signatures": {name: signature_to_json(x) for name, x in state["signatures"].items()},
            "ahead": code,
        }


def entry_state(state: dict[str, Any]) -> dict[str, Any]:
    """What an entry pickles now, from what any release pickled."""
    if "_backend" not in state:
        return state
    target = state["_target"] and asdict(state["_target"])
    unit, name = state["unit"].data, state["name"]
    # The files that it imported may be gone, and then only the shaders that it holds can run.
    backend = state["_backend"] or ("gpu" if unit.get("ahead") and unit["imports"] else None)
    return {"unit": unit, "name": name, "backend": backend, "target": target}


def program_state(state: dict[str, Any]) -> dict[str, Any]:
    """What a program pickles now, from what any release pickled."""
    if "json" in state:
        return state
    entries = state.get("_Program__entries") or {"": state.get("entry")}
    if (entry := next(iter(entries.values()))) is not None:
        return dict(entry.__getstate__())  # Any one entry holds the whole program.
    files = [(state.get("name") or state["_Program__name"], "")]
    unit = {"files": files, "directory": "", "imports": {}, "signatures": {}}
    return {"unit": unit, "backend": None, "target": None}
