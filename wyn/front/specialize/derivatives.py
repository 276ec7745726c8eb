"""The intrinsics for derivatives. Only the float leaves of an argument are differentiated."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from wyn.front.specialize import sums
from wyn.front.specialize import values as v
from wyn.front.specialize.frames import Intrinsics, Use
from wyn.front.specialize.values import Group, Value
from wyn.front.types import model as t
from wyn.mir.builder import Body, Builder, like
from wyn.mir.nodes import Block, Call, CustomVjp
from wyn.mir.values import FALSE, TRUE, Atom


def _floats(value: Value) -> list[Atom]:
    return [leaf for leaf in v.leaves(value) if leaf.scalar.is_float]


def _with_floats(value: Value, floats: Sequence[Atom]) -> Value:
    supply = iter(floats)
    return v.map_leaves(value, lambda leaf: next(supply) if leaf.scalar.is_float else leaf)


def _zeroed(b: Builder, value: Value) -> Value:
    """With its integers and booleans zero. A sum keeps its constructor."""
    if not isinstance(value, Group):
        leaf = v.atom(value)
        return leaf if leaf.scalar.is_float else b.zeros(leaf.scalar, leaf.shape)
    kept = 1 if value.kind is t.Sum else 0
    return value.with_items([*value.items[:kept], *(_zeroed(b, x) for x in value.items[kept:])])


def _body(use: Use, function: Value, x: Value, result: v.Template) -> Body:
    return lambda floats: result.flatten(use.call(function, _with_floats(x, floats)))


def _jvp2(use: Use, function: Value, x: Value, dx: Value) -> Value:
    b, result = use.b, v.Template()
    tangents = _floats(sums.padded_like(b, dx, x))
    atoms = b.jvp(_body(use, function, x, result), _floats(x), tangents)
    y, dy = result.rebuild(atoms), result.rebuild(atoms[len(atoms) // 2 :])
    return v.pair(y, _zeroed(b, _with_floats(y, _floats(dy))))


def _vjp2(use: Use, function: Value, x: Value, dy: Value) -> Value:
    result, cotangents = v.Template(), v.leaves(dy)
    atoms = use.b.vjp(_body(use, function, x, result), _floats(x), cotangents)
    return v.pair(result.rebuild(atoms), _zeroed(use.b, _with_floats(x, atoms[len(cotangents) :])))


def _vjp_aux(use: Use, function: Value, x: Value, dy: Atom) -> Value:
    """As `_vjp2`, for a function that gives a float and then what is only passed out."""
    result = v.Template()
    atoms = use.b.vjp(_body(use, function, x, result), _floats(x), [dy])
    adjoints = atoms[len(v.leaves(result.like)) :]
    return v.pair(result.rebuild(atoms), _zeroed(use.b, _with_floats(x, adjoints)))


def _needs_reverse_mode(use: Use, function: Value, x: Value) -> Value:
    """Whether forward mode would ignore a `custom_vjp` in the function."""

    @cache
    def has_custom(block: Block) -> bool:
        ops = (statement.op for statement in block.walk())
        return any(
            has_custom(op.function.body) if isinstance(op, Call) else isinstance(op, CustomVjp)
            for op in ops
        )

    # With new arguments, no call is left out for having been made before.
    params = [like(leaf) for leaf in _floats(x)]
    block = use.b.block(params, lambda: v.leaves(use.call(function, _with_floats(x, params))))
    return TRUE if has_custom(block) else FALSE


def _custom_vjp(use: Use, function: Value, back: Value, x: Value) -> Value:
    result, floats = v.Template(), _floats(x)

    def pull_back(atoms: list[Atom]) -> list[Atom]:
        dy = result.rebuild(atoms[len(floats) :])
        return _floats(use.call(back, _with_floats(x, atoms), dy))

    return result.rebuild(use.b.custom_vjp(_body(use, function, x, result), pull_back, floats))


def _derived(use: Use, y: Value, x: Value, forward: Value, back: Value) -> Value:
    values = tuple(_floats(y))

    def rule(function: Value, seed: Value) -> Body:
        return lambda atoms: _floats(
            use.call(function, _with_floats(y, atoms), _with_floats(seed, atoms[len(values) :]))
        )

    return _with_floats(y, use.b.derived(values, (*_floats(x),), rule(forward, x), rule(back, y)))


def _stop_gradient(use: Use, x: Value) -> Value:
    def stopped(leaf: Atom) -> Atom:
        if not leaf.shape:
            return use.b.prim("stop_gradient", leaf)
        return use.b.map(leaf.shape[0], lambda i: [stopped(use.b.index(leaf, i))], use.label)[0]

    return _with_floats(x, [stopped(leaf) for leaf in _floats(x)])


INTRINSICS: Intrinsics = {
    "jvp2": _jvp2,
    "vjp2": _vjp2,
    "vjp_aux": _vjp_aux,
    "needs_reverse_mode": _needs_reverse_mode,
    "custom_vjp": _custom_vjp,
    "derived": _derived,
    "stop_gradient": _stop_gradient,
}
