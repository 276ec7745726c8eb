"""The types of an entry's parameters and result, and how they flatten into leaves.

A leaf is a scalar or a dense row-major array of scalars. Compiled code sees only leaves.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

from wyn.base.scalars import BOOL, I32, Scalar

Size: TypeAlias = int | str
"""A literal size, or the name of one. Each `[]` gets a name of its own that starts with `?`."""


@dataclass(frozen=True, slots=True)
class Array:
    size: Size
    element: Type


@dataclass(frozen=True, slots=True)
class Vector:
    size: int
    scalar: Scalar


@dataclass(frozen=True, slots=True)
class Matrix:
    columns: int
    rows: int
    scalar: Scalar


@dataclass(frozen=True, slots=True)
class Tuple:
    items: tuple[Type, ...]


@dataclass(frozen=True, slots=True)
class Record:
    fields: tuple[tuple[str, Type], ...]  # sorted by name


@dataclass(frozen=True, slots=True)
class Sum:
    constructors: tuple[tuple[str, tuple[Type, ...]], ...]  # sorted by name


Type: TypeAlias = Scalar | Array | Vector | Matrix | Tuple | Record | Sum


@dataclass(frozen=True, slots=True)
class Leaf:
    scalar: Scalar
    shape: tuple[Size, ...]


def leaves(type_: Type, outer: tuple[Size, ...] = ()) -> list[Leaf]:
    """The leaves of a value, in order.

    A vector adds one axis and a matrix two. A sum is its constructor's position and then the
    payloads of every constructor. An empty tuple or record is one `bool`, so that an array of
    them has a length.
    """
    match type_:
        case Scalar():
            return [Leaf(type_, outer)]
        case Array(size, element):
            return leaves(element, (*outer, size))
        case Vector(size, scalar):
            return [Leaf(scalar, (*outer, size))]
        case Matrix(columns, rows, scalar):
            return [Leaf(scalar, (*outer, columns, rows))]
        case Tuple(items):
            parts = list(items)
        case Record(fields):
            parts = [part for _, part in fields]
        case Sum(constructors):
            parts = [I32, *(part for _, payload in constructors for part in payload)]
    return [leaf for part in parts or [BOOL] for leaf in leaves(part, outer)]


def sum_tags(type_: Type) -> list[bool]:
    """For each leaf, whether it tells a sum's constructor."""
    match type_:
        case Array(_, element):
            return sum_tags(element)
        case Tuple(items) if items:
            return [tag for item in items for tag in sum_tags(item)]
        case Record(fields) if fields:
            return [tag for _, part in fields for tag in sum_tags(part)]
        case Sum(constructors):
            return [True, *(tag for _, parts in constructors for x in parts for tag in sum_tags(x))]
    return [False]


def places(type_: Type, place: str) -> list[str]:
    """A name for each leaf of the value at `place`. No two are the same."""
    match type_:
        case Array(_, element):
            return places(element, place)
        case Tuple(items) if items:
            return [one for k, item in enumerate(items) for one in places(item, f"{place}.{k}")]
        case Record(fields) if fields:
            return [one for name, part in fields for one in places(part, f"{place}.{name}")]
        case Sum(cases):
            payloads = (places(Tuple(parts), f"{place}#{tag}") for tag, parts in cases if parts)
            return [place, *(one for payload in payloads for one in payload)]
    return [place]


@dataclass(frozen=True, slots=True)
class Signature:
    """An entry's compiled form takes `size_names()` as `i32`s and then `parameter_leaves()`."""

    parameters: tuple[tuple[str, Type], ...]
    result: Type

    def parameter_leaves(self) -> list[Leaf]:
        return [leaf for _, type_ in self.parameters for leaf in leaves(type_)]

    def parameter_places(self) -> list[str]:
        return [place for name, type_ in self.parameters for place in places(type_, name)]

    def size_names(self) -> list[str]:
        """The sizes that the arguments' shapes fix, in order of first appearance."""
        sizes = (size for leaf in self.parameter_leaves() for size in leaf.shape)
        return list(dict.fromkeys(size for size in sizes if isinstance(size, str)))


def format_type(type_: Type) -> str:
    """A type as Wyn source spells it."""
    match type_:
        case Scalar():
            return str(type_)
        case Array(size, element):
            inner = format_type(element)
            inner = f"({inner})" if isinstance(element, Sum) else inner
            return f"[{'' if str(size).startswith('?') else size}]{inner}"
        case Vector(size, scalar):
            return f"vec{size}{scalar}"
        case Matrix(columns, rows, scalar):
            return f"mat{columns}x{rows}{scalar}"
        case Tuple(items):
            return f"({', '.join(map(format_type, items))})"
        case Record(fields):
            return "{" + ", ".join(f"{name}: {format_type(part)}" for name, part in fields) + "}"
        case Sum(constructors):
            return " | ".join(
                f"#{tag}{format_type(Tuple(payload)) if payload else ''}"
                for tag, payload in constructors
            )


def format_signature(signature: Signature) -> str:
    """What follows an entry's name in its declaration."""
    sizes = ", ".join(f"[{name}]" for name in signature.size_names() if not name.startswith("?"))
    parameters = ", ".join(f"{name}: {format_type(type_)}" for name, type_ in signature.parameters)
    return f"{f'<{sizes}>' if sizes else ''}({parameters}) {format_type(signature.result)}"


def signature_to_json(signature: Signature) -> dict[str, Any]:
    """The form that docs/plan-format.md describes."""
    return {
        "parameters": _named_to_json(signature.parameters),
        "result": _type_to_json(signature.result),
    }


def signature_from_json(data: dict[str, Any]) -> Signature:
    return Signature(_named_from_json(data["parameters"]), _type_from_json(data["result"]))


def _named_to_json(named: tuple[tuple[str, Type], ...]) -> list[dict[str, Any]]:
    return [{"name": name, "type": _type_to_json(type_)} for name, type_ in named]


def _named_from_json(data: list[dict[str, Any]]) -> tuple[tuple[str, Type], ...]:
    return tuple((item["name"], _type_from_json(item["type"])) for item in data)


def _type_to_json(type_: Type) -> Any:
    match type_:
        case Scalar():
            return str(type_)
        case Array(size, element):
            return {"kind": "array", "size": size, "element": _type_to_json(element)}
        case Vector(size, scalar):
            return {"kind": "vector", "size": size, "scalar": str(scalar)}
        case Matrix(columns, rows, scalar):
            return {"kind": "matrix", "columns": columns, "rows": rows, "scalar": str(scalar)}
        case Tuple(items):
            return {"kind": "tuple", "items": [_type_to_json(item) for item in items]}
        case Record(fields):
            return {"kind": "record", "fields": _named_to_json(fields)}
        case Sum(constructors):
            cases = [
                {"name": tag, "payload": [_type_to_json(part) for part in payload]}
                for tag, payload in constructors
            ]
            return {"kind": "sum", "constructors": cases}


def _type_from_json(data: Any) -> Type:
    match data:
        case str():
            return Scalar(data)
        case {"kind": "array", "size": int() | str() as size, "element": element}:
            return Array(size, _type_from_json(element))
        case {"kind": "vector", "size": int(size), "scalar": scalar}:
            return Vector(size, Scalar(scalar))
        case {"kind": "matrix", "columns": int(columns), "rows": int(rows), "scalar": scalar}:
            return Matrix(columns, rows, Scalar(scalar))
        case {"kind": "tuple", "items": items}:
            return Tuple(tuple(map(_type_from_json, items)))
        case {"kind": "record", "fields": fields}:
            return Record(_named_from_json(fields))
        case {"kind": "sum", "constructors": cases}:
            return Sum(
                tuple(
                    (case["name"], tuple(map(_type_from_json, case["payload"]))) for case in cases
                )
            )
    raise ValueError(f"{data!r} is not a type")
