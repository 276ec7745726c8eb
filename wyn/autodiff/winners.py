"""Operators that pick one element: find the winner's index first, and then just read it.

An index has no derivative, so only the read is differentiated. Each function takes a `Par` with
one output, and emits an equivalent.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from wyn.autodiff.arrays import LABEL, all_of, fold, scalar_operator, tabulate
from wyn.autodiff.operators import component_kind
from wyn.autodiff.slices import copy_slice
from wyn.mir.builder import Builder, as_array
from wyn.mir.nodes import Atoms, Output, Par, Reduce, Scatter
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Const, Shape, Var, i32

_NOBODY = i32(-1)
_LAST = i32(2**31 - 1)
_FEW = 16


def _ties(b: Builder, x: Atom, y: Atom) -> Atom:
    both_nan = all_of(b, [b.prim("isnan", x), b.prim("isnan", y)])
    return b.prim("or", b.prim("eq", x, y), both_nan)


def _beats(b: Builder, kind: str | None, x: Atom, y: Atom) -> Atom:
    """Whether `x` is strictly the more extreme. A NaN beats every number."""
    only_nan = all_of(b, [b.prim("isnan", x), b.prim("not", b.prim("isnan", y))])
    return b.prim("or", b.prim("lt", x, y) if kind == "min" else b.prim("lt", y, x), only_nan)


def extremum(copier: Rewriter, par: Par, components: Sequence[int]) -> list[Atom]:
    """A reduction by `min` or `max`. The neutral element comes first, with index -1."""
    results = copier.par(par)
    for k in components:
        results[k] = _extreme_value(copier, par, k)
    return results


def _extreme_value(copier: Rewriter, par: Par, k: int) -> Atom:
    b, (output,) = copier.b, par.outputs
    assert isinstance(output, Reduce)
    kind, neutral = component_kind(output.operator, k), copier.atom(output.operator.neutral[k])

    def value_at(index: Atom) -> Atoms:
        return copy_slice(copier, par.body, [index], [output.values[k]])

    def better(x: list[Atom], y: list[Atom]) -> list[Atom]:
        is_earlier = all_of(b, [_ties(b, x[0], y[0]), b.prim("lt", y[1], x[1])])
        takes_right = b.prim("or", _beats(b, kind, y[0], x[0]), is_earlier)
        return [b.select(takes_right, right, left) for left, right in zip(x, y, strict=True)]

    best = b.operator([neutral, _NOBODY], better, commutes=True)
    size = copier.atom(par.size)
    _, winner = b.par(size, lambda i: [Reduce((*value_at(i), i), best)], par.label)
    return b.if_(b.prim("in_range", winner, size), lambda: value_at(winner), lambda: [neutral])[0]


def extreme_bins(copier: Rewriter, par: Par, components: Sequence[int]) -> list[Atom]:
    """A histogram by `min` or `max`. What is already in a bin comes first."""
    results = copier.par(par)
    for k in components:
        results[k] = _extreme_bins(copier, par, k, results[k])
    return results


def _extreme_bins(copier: Rewriter, par: Par, k: int, extremes: Atom) -> Atom:
    b, (output,) = copier.b, par.outputs
    assert isinstance(output, Scatter)
    size, before = copier.atom(par.size), copier.atom(output.destinations[k])
    unclaimed, earliest = as_array(b.full(before.shape, _LAST)), scalar_operator(b, "min", _LAST)

    def claim(index: Var) -> list[Output]:
        value, *at = copy_slice(copier, par.body, [index], [output.values[k], *output.indices])
        claimant = b.select(_ties(b, value, b.index(extremes, *at)), index, _LAST)
        return [Scatter((claimant,), tuple(at), (unclaimed,), earliest)]

    (winners,) = b.par(size, claim, par.label)

    def content(at: Atoms) -> Atom:
        old, winner = b.index(before, *at), b.index(winners, *at)
        is_beaten = b.prim("not", _ties(b, old, b.index(extremes, *at)))
        new = partial(copy_slice, copier, par.body, [winner], [output.values[k]])
        return b.if_(all_of(b, [is_beaten, b.prim("lt", winner, size)]), new, lambda: [old])[0]

    return tabulate(b, before.shape, content, par.label)


def uncontested_scatter(copier: Rewriter, par: Par) -> list[Atom]:
    """A scatter in which only the last of duplicates writes, so value and gradient agree."""
    b, (output,) = copier.b, par.outputs
    assert isinstance(output, Scatter)
    size, arrays = copier.atom(par.size), tuple(map(as_array, copier.atoms(output.destinations)))
    places = arrays[0].shape[: len(output.indices)]

    def indices_at(index: Atom) -> Atoms:
        return copy_slice(copier, par.body, [index], output.indices)

    last_writer = _last_writer(b, size, places, indices_at)

    def write(index: Var) -> list[Output]:
        copier.inline(par.body, [index])
        values, at = copier.atoms(output.values), copier.atoms(output.indices)
        first = b.select(b.prim("eq", last_writer(at), index), at[0], _NOBODY)
        return [Scatter(values, (first, *at[1:]), arrays, unique=True)]

    return b.par(size, write, par.label)


def _last_writer(
    b: Builder, size: Atom, places: Shape, indices_at: Callable[[Atom], Atoms]
) -> Callable[[Atoms], Atom]:
    """Emits the last index that writes to a place. A few are searched, and many get a table."""

    def search(at: Atoms) -> Atom:
        def rival(index: Var) -> Atom:
            matches = [b.prim("eq", x, y) for x, y in zip(indices_at(index), at, strict=True)]
            return b.select(all_of(b, matches), index, _NOBODY)

        return fold(b, scalar_operator(b, "max", _NOBODY), size, rival)

    if isinstance(size, Const) and size.value <= _FEW:
        return search
    unclaimed, latest = as_array(b.full(places, _NOBODY)), scalar_operator(b, "max", _NOBODY)
    (table,) = b.par(size, lambda i: [Scatter((i,), indices_at(i), (unclaimed,), latest)], LABEL)
    return lambda at: b.index(table, *at)
