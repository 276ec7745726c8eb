"""Lowers an entry, converting between values and the leaves of its signature."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from wyn.base import signature as s
from wyn.base.scalars import I32, Scalar
from wyn.base.source import Site
from wyn.front.specialize import packing
from wyn.front.specialize import values as v
from wyn.front.specialize.evaluator import Evaluator
from wyn.front.specialize.frames import Frame
from wyn.front.specialize.values import Group, Instance, Value
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.front.types.boundary import CheckedEntry
from wyn.mir.builder import Builder
from wyn.mir.nodes import Function
from wyn.mir.values import Atom, Var, i32


@dataclass(frozen=True, slots=True)
class Parameters:
    """Those of an entry's MIR function."""

    sizes: dict[str, Var]
    leaves: list[Var]

    @staticmethod
    def of(signature: s.Signature, constants: Mapping[str, int]) -> Parameters:
        sizes = {
            name: Var(I32, name="size" if name.startswith("?") else name, is_natural=True)
            for name in signature.size_names()
        }

        def atom_of(size: s.Size) -> Atom:
            value = constants.get(size, size) if isinstance(size, str) else size
            return sizes[value] if isinstance(value, str) else i32(value)

        leaves = signature.parameter_leaves()
        return Parameters(sizes, [Var(x.scalar, tuple(map(atom_of, x.shape))) for x in leaves])

    @property
    def all(self) -> list[Var]:
        return [*self.sizes.values(), *self.leaves]


def lower_entry(b: Builder, entry: CheckedEntry, constants: Mapping[str, int]) -> Function:
    definition, signature = entry.definition, entry.signature
    assert isinstance(definition.body, core.Lambda)
    site, parameters = b.site, Parameters.of(signature, constants)
    supply, arguments = iter(parameters.leaves), []
    for (name, type_), pattern in zip(
        signature.parameters, definition.body.parameters, strict=True
    ):
        b.site = Site(pattern.span, definition.name)
        arguments.append(_taken(b, type_, supply, name))
    b.site = site
    result = Evaluator(b).run(definition.body, arguments, Frame(Instance(definition.name, {})))
    b.site = Site(core.tail_span(definition.body.body), definition.name)
    results = _given(b, result)
    b.site = site
    return b.finish(definition.name, parameters.all, results)


def _taken(b: Builder, type_: s.Type, params: Iterator[Var], name: str) -> Value:
    """The value that the next parameters make up. They are named after it."""

    def parts(types: tuple[s.Type, ...], owner: str) -> Group:
        return v.pair(*(_taken(b, part, params, f"{owner}.{k}") for k, part in enumerate(types)))

    match type_:
        case s.Array(_, element):
            return _taken(b, element, params, name)
        case s.Tuple(items) if items:
            return parts(items, name)
        case s.Record(fields) if fields:
            values = tuple(_taken(b, part, params, f"{name}.{label}") for label, part in fields)
            return Group(t.Record, values, tuple(label for label, _ in fields))
        case s.Sum(constructors):
            tag = _taken(b, I32, params, f"{name}.tag")
            payloads = [parts(payload, f"{name}.{label}") for label, payload in constructors]
            return Group(t.Sum, (tag, *payloads), tuple(label for label, _ in constructors))
    param = next(params)
    param.name = name
    match type_:
        case Scalar():
            return param
        case s.Vector(size):
            return packing.unpacked(b, param, [size])
        case s.Matrix(columns, rows):
            return packing.unpacked(b, param, [columns, rows])
    return v.pair(param)


def _given(b: Builder, value: Value) -> list[Atom]:
    if packing.is_packable(value):
        return [packing.packed(b, value)]
    return [leaf for item in v.group(value).items for leaf in _given(b, item)]
