"""The intrinsics on scalars, and equality."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from wyn.base.scalars import Scalar
from wyn.front.specialize import elementwise, sums
from wyn.front.specialize import values as v
from wyn.front.specialize.frames import Intrinsics, Use
from wyn.front.specialize.indexing import saturated
from wyn.front.specialize.values import Group, Value
from wyn.front.types import model as t
from wyn.front.types.needs import integer_range
from wyn.mir.builder import Builder
from wyn.mir.nodes import Reduce
from wyn.mir.prims import PRIMS
from wyn.mir.values import FALSE, TRUE, Atom, Const, const, i32

_LARGEST_UNROLLED_POWER = 16
_OPERATORS = {
    **{"+": "add", "-": "sub", "*": "mul", "&": "and", "|": "or", "^": "xor", "!": "not"},
    **{"<<": "shl", ">>": "shr", ">>>": "ushr", "<": "lt", "<=": "le", "&&": "and", "||": "or"},
}
_DIVISIONS = {"/": "div", "%": "mod", "mod": "mod", "//": "quot", "%%": "rem"}


def _primitive(name: str, use: Use, *operands: Atom) -> Value:
    return use.b.prim(name, *operands)


def _division(name: str, use: Use, dividend: Atom, divisor: Atom) -> Value:
    b = use.b
    if divisor.scalar.is_integer:
        b.check(b.prim("ne", divisor, const(divisor.scalar, 0)), "division of {} by zero", dividend)
    return b.prim(name, dividend, divisor)


def _power(use: Use, base: Atom, exponent: Atom) -> Value:
    b = use.b
    if base.scalar.is_integer:
        is_natural = b.prim("le", const(base.scalar, 0), exponent)
        b.check(is_natural, "an integer cannot be raised to the negative power {}", exponent)
    elif exponent.scalar.is_integer:
        return b.prim("powi", base, saturated(b, exponent))
    elif isinstance(exponent, Const) and exponent.value in range(_LARGEST_UNROLLED_POWER + 1):
        return b.prim("powi", base, i32(exponent.value))
    return b.prim("pow", base, exponent)


def _scalar_type(type_: t.Type) -> Scalar:
    type_ = t.exposed(type_.element if isinstance(type_, t.Linear) else type_)
    assert isinstance(type_, Scalar)
    return type_


def _convert(use: Use, value: Value) -> Value:
    """A scalar that is converted to a vector fills it."""
    b, target = use.b, use.types[1]
    if shape := v.shape_of(value):
        return elementwise.on_each(b, lambda x: _convert(use, *x), [value], len(shape), use.label)
    converted = v.map_leaves(value, lambda leaf: b.convert(leaf, _scalar_type(target)))
    return converted if isinstance(value, Group) else spread(v.atom(converted), target)


def spread(scalar: Atom, type_: t.Type) -> Value:
    match type_:
        case t.Vector((int(size), _)):
            return Group(t.Vector, (scalar,) * size)
    return scalar


def _extreme(end: int, use: Use) -> Value:
    scalar = _scalar_type(use.types[0])
    return const(scalar, ((-np.inf, np.inf) if scalar.is_float else integer_range(scalar))[end])


def _epsilon(use: Use) -> Value:
    scalar = _scalar_type(use.types[0])
    return const(scalar, np.finfo(scalar.dtype).eps)


def _all(b: Builder, conditions: list[Atom]) -> Atom:
    return reduce(partial(b.prim, "and"), [TRUE, *conditions])


def _only_if(b: Builder, condition: Atom, then: Callable[[], Atom], otherwise: Atom) -> Atom:
    return b.if_(condition, lambda: [then()], lambda: [otherwise])[0]


def equal(b: Builder, left: Value, right: Value) -> Atom:
    if isinstance(left, Group) and left.kind is not t.Sum:
        return _all(b, [*map(partial(equal, b), left.items, v.group(right).items)])
    if shape := v.shape_of(left):
        length = shape[0]

        def rows_equal(index: Atom) -> tuple[Atom]:
            return (equal(b, v.element(b, left, index), v.element(b, right, index)),)

        def all_equal() -> Atom:
            both = b.operator([TRUE], lambda x, y: [b.prim("and", *x, *y)], commutes=True)
            return b.par(length, lambda index: [Reduce(rows_equal(index), both)], "==")[0]

        return _only_if(b, b.prim("eq", length, v.shape_of(right)[0]), all_equal, FALSE)
    if not isinstance(left, Group):
        return b.prim("eq", v.atom(left), v.atom(right))
    tags, *payloads = zip(left.items, v.group(right).items, strict=True)
    used = [
        _only_if(b, sums.holds(b, left, position), partial(equal, b, *pair), TRUE)
        for position, pair in enumerate(payloads)
    ]
    return _all(b, [equal(b, *tags), *used])


def _unequal(use: Use, left: Value, right: Value) -> Value:
    if isinstance(left, Group) or v.shape_of(left):
        return use.b.prim("not", equal(use.b, left, right))
    return use.b.prim("ne", v.atom(left), v.atom(right))


def _assert(use: Use, condition: Atom, value: Value) -> Value:
    use.b.check(condition, "the assertion failed")
    return value


OPERATIONS: Intrinsics = {
    **{name: partial(_primitive, name) for name in PRIMS if name != "stop_gradient"},
    **{symbol: partial(_primitive, name) for symbol, name in _OPERATORS.items()},
    **{symbol: partial(_division, name) for symbol, name in _DIVISIONS.items()},
    ">": lambda use, left, right: use.b.prim("lt", right, left),
    ">=": lambda use, left, right: use.b.prim("le", right, left),
    "==": lambda use, left, right: equal(use.b, left, right),
    "!=": _unequal,
    "**": _power,
    "pow": _power,
    "lowest": partial(_extreme, 0),
    "highest": partial(_extreme, -1),
}
"""Those that the module of an abstract type may supply in their place."""

INTRINSICS: Intrinsics = {
    **OPERATIONS,
    "convert": _convert,
    "bitcast": lambda use, x: use.b.prim("bitcast", x, to=_scalar_type(use.types[1])),
    "epsilon": _epsilon,
    "bit_width": lambda use, x: i32(x.scalar.bits),
    "assert": _assert,
}
