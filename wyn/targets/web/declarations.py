"""TypeScript types for a program's entries. They build on those in runtime.d.ts."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass

from wyn.base.scalars import BOOL, F16, Scalar
from wyn.base.signature import (
    Array,
    Matrix,
    Record,
    Signature,
    Sum,
    Tuple,
    Type,
    Vector,
    format_signature,
)


def declare_entries(signatures: Mapping[str, Signature]) -> str:
    lines = ["", "export interface Entries {"]
    for name, signature in signatures.items():
        # Parameter names may be reserved words, or hold primes.
        labels = (f"${name.replace(chr(39), '$')}" for name, _ in signature.parameters)
        types = (_ARGUMENT.spell(type_) for _, type_ in signature.parameters)
        parameters = ", ".join(map("{}: {}".format, labels, types))
        results = ", ".join(side.spell(signature.result) for side in (_ON_HOST, _ON_DEVICE))
        lines.append(f"  /** `{name}{format_signature(signature)}` */")
        lines.append(f"  {json.dumps(name)}: Entry<[{parameters}], {results}>;")
    return "\n".join([*lines, "}", ""])


@dataclass(frozen=True, slots=True)
class _Side:
    """How types are spelt for arguments, or for results in one place."""

    is_argument: bool = False
    on_device: bool = False

    def spell(self, type_: Type, rank: int = 0) -> str:
        match type_:
            case Scalar():
                return self._leaf(type_, rank)
            case Array(_, element):
                spelling = self.spell(element, rank + 1)
                if self.is_argument and isinstance(element, Tuple | Record):
                    return f"{spelling} | {_nested(self.spell(element), rank + 1)}"
                return spelling
            case Vector(_, scalar):
                return self._leaf(scalar, rank + 1)
            case Matrix(_, _, scalar):
                return self._leaf(scalar, rank + 2)
            case Tuple(items):
                return f"[{', '.join(self.spell(item, rank) for item in items)}]"
            case Record(fields):
                members = (f"{json.dumps(name)}: {self.spell(part, rank)}" for name, part in fields)
                return f"{{ {'; '.join(members)} }}"
            case Sum(constructors):
                side = _Side(self.is_argument) if rank else self
                cases = (
                    f"{{ tag: {json.dumps(tag)}; payload: {side.spell(Tuple(payload))} }}"
                    for tag, payload in constructors
                )
                return _nested(" | ".join(cases), rank)

    def _leaf(self, scalar: Scalar, rank: int) -> str:
        element = "boolean" if scalar is BOOL else "number"
        if scalar.is_integer and scalar.bits == 64:
            element = "bigint | number" if self.is_argument else "bigint"
        if not rank:
            return element
        if self.is_argument:
            flat = "TypedArray | " if rank == 1 else ""
            return f"{flat}Shaped<TypedArray> | DeviceArray | {_nested(element, rank)}"
        host = _typed_array(scalar) if rank == 1 else f"Shaped<{_typed_array(scalar)}>"
        return f"DeviceArray<{host}>" if self.on_device else host


_ARGUMENT, _ON_HOST, _ON_DEVICE = _Side(is_argument=True), _Side(), _Side(on_device=True)


def _nested(element: str, rank: int) -> str:
    return f"({element}){'[]' * rank}" if rank else element


def _typed_array(scalar: Scalar) -> str:
    if scalar is BOOL:
        return "Uint8Array"
    if scalar.is_float:
        return "Float32Array" if scalar is F16 else f"Float{scalar.bits}Array"
    return f"{'Big' * (scalar.bits == 64)}{'Int' if scalar.is_signed else 'Uint'}{scalar.bits}Array"
