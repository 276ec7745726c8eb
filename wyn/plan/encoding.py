"""A plan as plain data, and back. docs/plan-format.md describes the data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from functools import cache, partial
from typing import Any, TypeVar

from wyn.base.scalars import Scalar
from wyn.base.signature import Signature, signature_from_json, signature_to_json
from wyn.base.stack import deep_if_needed
from wyn.errors import Location
from wyn.plan import nodes
from wyn.plan.nodes import ArrayOutput, Compiled, EntryPlan, Operand, Procedure, Step

FORMAT = "wyn-plan"
VERSIONS = (1, 2)  # the second adds procedures

_Node = TypeVar("_Node")
_STEPS = {kind.__name__.lower(): getattr(nodes, kind.__name__) for kind in Step.__subclasses__()}
_OMITTED_IF_EMPTY = {(nodes.Alloc, "data"), (nodes.Dispatch, "location"), (EntryPlan, "procedures")}


@cache
def _keys(kind: Any) -> dict[str, str]:
    """The JSON key of each field."""
    return {field.name: field.name.rstrip("_") for field in fields(kind)}


def plan_to_json(compiled: Compiled) -> dict[str, Any]:
    """It has the lowest version that can hold it, so that more runtimes can run it."""
    version = 2 if any(entry.procedures for entry in compiled.entries.values()) else 1
    return {"format": FORMAT, "version": version, "entries": to_json(compiled.entries)}


@deep_if_needed
def to_json(value: Any) -> Any:
    """Any part of a plan as plain data."""
    return _plain(value)


def _plain(value: Any) -> Any:
    match value:
        case Scalar():
            return str(value)
        case str() | int() | None:
            return value
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {name: _plain(item) for name, item in value.items()}
        case Signature():
            return signature_to_json(value)
    kind: type = type(value)
    data = {"op": kind.__name__.lower()} if isinstance(value, Step) else {}
    for name, key in _keys(kind).items():
        if (part := getattr(value, name)) or (kind, name) not in _OMITTED_IF_EMPTY:
            data[key] = _plain(part)
    if kind is EntryPlan:
        outputs = [out if isinstance(out, dict) else {"value": out} for out in data["outputs"]]
        return data | {"outputs": outputs}
    return data


def _node(kind: type[_Node], data: dict[str, Any]) -> _Node:
    plain: type = kind
    readers = _READERS.get(kind, {})
    return kind(
        **{
            name: readers[key](data[key]) if key in readers else data[key]
            for name, key in _keys(plain).items()
            if key in data
        }
    )


def _each(read: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    return lambda items: [read(item) for item in items]


def _named(kind: type[_Node]) -> Callable[[Any], dict[str, _Node]]:
    return lambda items: {name: _node(kind, item) for name, item in items.items()}


def _location(data: dict[str, Any] | None) -> Location | None:
    return _node(Location, data) if data else None


def _output(data: dict[str, Any]) -> Operand | ArrayOutput:
    output: Operand | ArrayOutput = data["value"] if "value" in data else _node(ArrayOutput, data)
    return output


_steps = _each(lambda data: _node(_STEPS[data["op"]], data))

_READERS: dict[type, dict[str, Callable[[Any], Any]]] = {
    nodes.Compute: {"type": Scalar},
    nodes.Alloc: {"type": Scalar, "location": _location},
    nodes.Dispatch: {"location": _location},
    nodes.Read: {"types": _each(Scalar)},
    nodes.If: {"then": _steps, "else": _steps},
    nodes.Repeat: {"steps": _steps},
    nodes.While: {"steps": _steps},
    nodes.KernelInfo: {"uniforms": _each(Scalar), "location": _location},
    nodes.CheckInfo: {"args": _each(Scalar), "location": _location},
    nodes.Unlinked: {"location": _location},
    Procedure: {"steps": _steps},
    EntryPlan: {
        "signature": signature_from_json,
        "steps": _steps,
        "outputs": _each(_output),
        "kernels": _named(nodes.KernelInfo),
        "checks": _each(partial(_node, nodes.CheckInfo)),
        "unlinked": _each(partial(_node, nodes.Unlinked)),
        "procedures": _named(Procedure),
    },
}


def guard_from_json(data: dict[str, Any] | None) -> Procedure | None:
    return None if data is None else _node(Procedure, data)


@deep_if_needed
def compiled_from_json(data: dict[str, Any]) -> Compiled:
    """Reads what `to_json` made of one. Damaged data raises KeyError, TypeError or the like."""
    entries = _named(EntryPlan)(data["entries"])
    native = data.get("native") and _node(nodes.NativeCode, data["native"])
    return Compiled(data["wgsl"], entries, guard_from_json(data.get("guard")), native)
