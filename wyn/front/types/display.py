"""Writes types for messages."""

from __future__ import annotations

from collections.abc import Iterable

from wyn.front.types import model as t
from wyn.front.types.model import Type
from wyn.front.types.needs import kinds_of

_MAX_PARTS = 200


class TypeWriter:
    """Writes the types of one message. Different things of one name get primes after it."""

    def __init__(self, *, use_aliases: bool = True) -> None:
        self._use_aliases = use_aliases
        self._bearers: dict[str, list[object]] = {}
        self._parts_left = 0

    def __call__(self, type_: Type) -> str:
        self._parts_left = _MAX_PARTS
        return self._write(type_)

    def _write(self, type_: Type) -> str:
        type_ = t.resolve(type_)
        self._parts_left -= 1
        if self._parts_left < 0:
            return "…"
        if isinstance(type_, t.Compound):
            return type_.alias if type_.alias and self._use_aliases else self._compound(type_)
        match type_:
            case t.Unknown():
                return self._unknown(type_)
            case t.Param(name):
                return self._unique(name, type_)
            case t.Size(name, _, value):
                return name and self._unique(name, type_.source) if value is None else str(value)
            case t.Poison():
                return "_"
        return str(type_)

    def _unknown(self, unknown: t.Unknown) -> str:
        if unknown.constructors is not None:
            return f"{self._compound(t.labelled(t.Sum, unknown.constructors))} | …"
        kinds = kinds_of(unknown.needs)
        if kinds is None or "b" in kinds:
            return "" if unknown.is_size else "_"
        return "{float}" if kinds == {"f"} else "{number}" if "f" in kinds else "{integer}"

    def _compound(self, type_: t.Compound) -> str:
        pairs = zip(type_.labels, type_.parts, strict=False)
        match type_:
            case t.Array():
                return f"[{self._write(type_.size)}]{self._enclosed(type_.element)}"
            case t.Linear():
                sizes = dict.fromkeys(n if isinstance(n, int) else "N" for n in type_.dimensions)
                stem = "vec" if isinstance(type_, t.Vector) else "mat"
                return f"{stem}{'x'.join(map(str, sizes))}{self._write(type_.element)}"
            case t.Record():
                return "{" + ", ".join(f"{name}: {self._write(p)}" for name, p in pairs) + "}"
            case t.Sum():
                payloads = [(name, self._write(part)) for name, part in pairs]
                return " | ".join(f"#{name}{text.removesuffix('()')}" for name, text in payloads)
            case t.Function():
                left = self._list(type_.parameters)
                first = t.resolve(type_.parts[0])
                if len(type_.parts) != 2 or isinstance(first, t.Tuple | t.Function | t.Sum):
                    left = f"({left})"
                return f"{left} -> {self._enclosed(type_.result)}"
            case t.Abstract():
                name = self._unique(type_.opaque.name, type_.opaque)
                return f"{name}<{self._list(type_.parts)}>" if type_.parts else name
        return f"({self._list(type_.parts)})"

    def _list(self, types: Iterable[Type]) -> str:
        return ", ".join([self._write(each) for each in types])

    def _enclosed(self, type_: Type) -> str:
        text = self._write(type_)
        is_loose = text.startswith("#") or isinstance(t.resolve(type_), t.Function)
        return f"({text})" if is_loose else text

    def _unique(self, name: str, bearer: object) -> str:
        bearers = self._bearers.setdefault(name, [])
        if bearer not in bearers:
            bearers.append(bearer)
        return name + "'" * bearers.index(bearer)


def show(type_: Type) -> str:
    return TypeWriter()(type_)
