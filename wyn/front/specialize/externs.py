"""Calls of linked WGSL functions, whose arguments and results cross scalar by scalar."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from wyn.base.scalars import Scalar
from wyn.front.specialize import sums
from wyn.front.specialize import values as v
from wyn.front.specialize.values import Value
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.front.types.boundary import without_arrays
from wyn.mir.builder import Builder
from wyn.mir.nodes import WgslType
from wyn.mir.values import Atom, i32

_WRONG_SIZE = "the extern takes an array of size {}, but this one has size {}"


def call(b: Builder, definition: core.Definition, arguments: Sequence[Value]) -> Value:
    assert isinstance(definition.type, t.Function) and definition.linked is not None
    *parameters, result = map(_wgsl_type, definition.type.parts)
    scalars: list[Atom] = []
    for type_, argument in zip(parameters, arguments, strict=True):
        shape = tuple(map(i32, type_.lengths))
        components = [b.coerce(leaf, shape, _WRONG_SIZE) for leaf in v.leaves(argument)]
        places = product(*(map(i32, range(length)) for length in type_.lengths))
        scalars += [b.index(component, *place) for place in places for component in components]
    given = b.extern(definition.linked, scalars, parameters, result)
    element = sums.blank(b, without_arrays(definition.type.result)[1])
    count = len(v.leaves(element))
    return v.rebuilt(element, [_array(b, given[k::count], result.lengths) for k in range(count)])


def _array(b: Builder, scalars: Sequence[Atom], lengths: Sequence[int]) -> Atom:
    if not lengths:
        return scalars[0]
    row = len(scalars) // lengths[0]
    starts = range(0, len(scalars), row)
    return b.literal([_array(b, scalars[start : start + row], lengths[1:]) for start in starts])


def _wgsl_type(type_: t.Type) -> WgslType:
    lengths, element = without_arrays(type_)
    *axes, scalar = element.parts if isinstance(element, t.Linear) else (element,)
    assert isinstance(scalar, Scalar)
    return WgslType(scalar, tuple(axis for axis in axes if isinstance(axis, int)), lengths)
