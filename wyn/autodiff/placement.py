"""Turns the contributions to an array into its adjoint.

Axes that the indices do not use are summed first; that is what makes a contraction. Indices that
can be inverted then give one map, which gathers. Only the others give a scatter.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

from wyn.autodiff.arrays import LABEL, addition, all_of, tabulate, when, within
from wyn.autodiff.contributions import Bindings, Contribution
from wyn.autodiff.inversion import Each, Equal, Move, Shift, Wrap, gather
from wyn.autodiff.points import points_of
from wyn.autodiff.splitting import invertible_pieces
from wyn.autodiff.views import read
from wyn.mir.builder import Builder, as_array
from wyn.mir.nodes import Atoms, Output, Scatter
from wyn.mir.values import Atom, Shape, Var, i32


def assemble(
    b: Builder,
    shape: Shape,
    wholes: Sequence[Atom],
    contributions: Sequence[Contribution],
    *,
    in_place: bool,
) -> Atom:
    """The sum of some whole arrays and some contributions, of which there is at least one.

    With `in_place`, a contribution to a part of the array costs only as much as that part.
    """
    arrays, gathered = list(wholes), list[tuple[Contribution, list[Move]]]()
    local: list[tuple[Contribution, list[Move] | None]] = []
    for contribution, moves in _inverted(b, [c.fitted_to(shape) for c in contributions]):
        if moves is None or (in_place and not _covers(moves, shape)):
            local.append((contribution, moves))
        elif _is_permutation(contribution, shape):
            arrays.append(_whole(b, contribution))
        else:
            gathered.append(_with_sums_done(b, contribution, moves))
    if arrays or gathered:
        adjoint = _sum(b, shape, arrays, gathered)
    else:
        adjoint = b.zeros(contributions[0].value.scalar, shape)
    # Everything is read before anything is written, so that the writes can be in place.
    ready = [(c, moves) if moves is None else (_compacted(b, c), moves) for c, moves in local]
    for contribution, moves in ready:
        adjoint = _add_in_place(b, adjoint, contribution, moves)
    return adjoint


def _inverted(
    b: Builder, contributions: Sequence[Contribution]
) -> Iterator[tuple[Contribution, list[Move] | None]]:
    for contribution in contributions:
        pieces = invertible_pieces(b, contribution)
        yield from [(contribution, None)] if pieces is None else pieces


def _covers(moves: list[Move], shape: Shape) -> bool:
    """Whether there are evidently as many points as elements, so that gathering wastes nothing."""
    sizes = {step.dim: step.line.axis.size for step in moves if not isinstance(step, Equal | Each)}
    return all(sizes.get(dim) is size for dim, size in enumerate(shape))


def _is_permutation(contribution: Contribution, shape: Shape) -> bool:
    sizes: Bindings = {axis.index: axis.size for axis in contribution.axes}
    indices = contribution.indices
    return len(set(indices)) == len(indices) and tuple(map(sizes.get, indices)) == shape


def _ordered_region(contribution: Contribution) -> Contribution:
    """Its region, with the axes in the order of the dimensions that they index."""
    region = contribution.region()
    dependence = region.dependence()
    dims = [dependence.of([index]) for index in region.indices]
    axes = sorted(region.axes, key=lambda a: next(k for k, d in enumerate(dims) if a.index in d))
    return replace(region, axes=tuple(axes))


def _whole(b: Builder, contribution: Contribution) -> Atom:
    # The operands of a sum get equal contributions, and should share one array.
    key = (LABEL, contribution.indices, contribution.value, contribution.guards, contribution.axes)
    known = b.recall(key)
    if known is None:
        b.site = contribution.site
        known = (contribution.tabulated(b, _ordered_region(contribution)),)
        b.remember(key, known)
    return known[0]


def _compacted(b: Builder, contribution: Contribution) -> Contribution:
    """An equal contribution that only reads an array, with no axis to sum and no guard."""
    b.site = contribution.site
    region = _ordered_region(contribution)
    return region.holding(contribution.tabulated(b, region))


def _with_sums_done(
    b: Builder, contribution: Contribution, moves: list[Move]
) -> tuple[Contribution, list[Move]]:
    """Give a contraction a nest of its own, which no guard interrupts."""
    used = len(contribution.region().axes)
    if used == len(contribution.axes) or used > len(contribution.indices):
        return contribution, moves
    return _compacted(b, contribution), moves


def _sum(
    b: Builder, shape: Shape, arrays: list[Atom], gathered: list[tuple[Contribution, list[Move]]]
) -> Atom:
    if len(arrays) == 1 and not gathered:
        return b.reshape(arrays[0], shape)

    gatherers = [_gatherer(b, shape, contribution, moves) for contribution, moves in gathered]

    def element(at: Atoms) -> Atom:
        terms = [read(b, array, *at) for array in arrays]
        return reduce(b.add, [*terms, *(gatherer(at) for gatherer in gatherers)])

    return tabulate(b, shape, element)


def _gatherer(
    b: Builder, shape: Shape, contribution: Contribution, moves: list[Move]
) -> Callable[[Atoms], Atom]:
    """What it adds at a position. Those past a modulus get nothing, and search no laps."""
    reached, dependence = list(shape), contribution.dependence()
    for step in moves:
        if isinstance(step, Wrap) and not dependence.of([step.modulus]):
            (modulus,) = contribution.evaluate(b, {}, [step.modulus])
            if modulus not in (shape[step.dim], step.line.axis.size):
                period, size = b.prim("abs", modulus), shape[step.dim]
                reached[step.dim] = b.size(b.select(b.prim("in_range", period, size), period, size))
    directly = partial(gather, b, contribution, moves)
    if tuple(reached) == shape:
        return directly
    part = tabulate(b, tuple(reached), directly)
    return lambda at: when(b, within(b, at, part.shape), part.scalar, lambda: read(b, part, *at))


def _add_in_place(
    b: Builder, adjoint: Atom, contribution: Contribution, moves: list[Move] | None
) -> Atom:
    b.site = contribution.site
    if contribution.axes:
        is_unique = moves is not None and all(isinstance(step, Equal | Shift) for step in moves)
        return _scatter(b, adjoint, contribution, is_unique)
    at = contribution.evaluate(b, {}, contribution.indices)

    def added() -> list[Atom]:
        return [b.update(adjoint, at, b.add(b.index(adjoint, *at), contribution.total(b, {})))]

    # A read that never happened may have had any index.
    return b.if_(within(b, at, adjoint.shape), added, lambda: [adjoint])[0]


def _scatter(b: Builder, adjoint: Atom, contribution: Contribution, is_unique: bool) -> Atom:
    dependence = contribution.dependence()
    used = dependence.of(contribution.indices)
    count, point = points_of(b, contribution, used)
    guards = [guard for guard in contribution.guards if dependence.of([guard]) <= used]
    rest = replace(contribution, guards=tuple(g for g in contribution.guards if g not in guards))
    operator = addition(b, adjoint.scalar)

    def body(number: Var) -> list[Output]:
        bound = point(number)
        first, *others = contribution.evaluate(b, bound, contribution.indices)
        holds = all_of(b, contribution.evaluate(b, bound, guards))
        value = when(b, holds, adjoint.scalar, lambda: rest.total(b, bound))
        at = (b.select(holds, first, i32(-1)), *others)
        return [Scatter((value,), at, (as_array(adjoint),), operator, is_unique)]

    return b.par(count, body, LABEL)[0]
