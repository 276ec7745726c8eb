"""The reverse rule for a `Par`.

Each output says what cotangent its values have at one index. The rest is the rule for a map.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from wyn.autodiff.arrays import LABEL, addition, masked, mirrored, tabulate, within
from wyn.autodiff.levels import backward_map
from wyn.autodiff.operators import active_components, is_sum
from wyn.autodiff.reverse_folds import Fold
from wyn.autodiff.slices import copy_slice
from wyn.autodiff.views import COPY, read
from wyn.base.scalars import I32
from wyn.mir.builder import as_array
from wyn.mir.nodes import Filter, Loop, Output, Par, Reduce, Scan, Scatter, Stack, Statement
from wyn.mir.queries import grid_of
from wyn.mir.values import ONE, ZERO, Atom, Var

if TYPE_CHECKING:
    from wyn.autodiff.reverse import Seeds, Sweep

    SeedsAt = Callable[[Var], Seeds]
    """Emits the cotangents of an output's values, after the body has run for an index."""


def reverse_par(sweep: Sweep, statement: Statement, par: Par) -> None:
    b, groups = sweep.b, list(par.grouped(statement.results))
    seeds = [list(map(sweep.adjoint, results)) for _, results in groups]
    rules = [
        (output, _rule(sweep, par, output, results, own))
        for (output, results), own in zip(groups, seeds, strict=True)
        if any(own)
    ]
    # Reading a result saves computing it, except that a loop must run again for its tape.
    has_loop = any(isinstance(inner.op, Loop) for inner in par.body.walk())
    stacks = [(o.values, results) for o, results in groups if isinstance(o, Stack) and not has_loop]

    def body(index: Var) -> None:
        known = {
            value: b.index(sweep.atom(result), index)
            for values, results in stacks
            for value, result in zip(values, results, strict=True)
            if value in sweep.active
        }
        sweep.forward(par.body, [index], known)
        for output, seeds_at in rules:
            sweep.add(output.values, seeds_at(index))
        sweep.backward(par.body, [None] * len(par.body.results))

    backward_map(sweep, sweep.atom(par.size), statement.results[0].depth, par.label, body)


def _rule(sweep: Sweep, par: Par, output: Output, results: Sequence[Var], seeds: Seeds) -> SeedsAt:
    match output:
        case Stack():
            return lambda index: [seed and read(sweep.b, seed, index) for seed in seeds]
        case Filter():
            return _filter(sweep, par, output, seeds)
        case Scatter():
            return _scatter(sweep, par, output, seeds)
    moving = active_components(output.operator, results, sweep.active)
    if not is_sum(output.operator, moving):
        return Fold(sweep, par, output, moving).rule(seeds)
    if isinstance(output, Scan):
        return _running_sum(sweep, par, output, seeds)
    assert isinstance(output, Reduce)
    sweep.add(output.operator.neutral, seeds)
    return lambda _: seeds


def _running_sum(sweep: Sweep, par: Par, scan: Scan, seeds: Seeds) -> SeedsAt:
    b, size = sweep.b, sweep.atom(par.size)

    def from_the_end(seed: Atom) -> Atom:
        operator = addition(b, seed.scalar, seed.shape[1:])
        return b.par(
            size, lambda i: [Scan((read(b, seed, mirrored(b, i, size)),), operator)], LABEL
        )[0]

    totals = [seed and from_the_end(seed) for seed in seeds]
    for neutral, total in zip(scan.operator.neutral, totals, strict=True):
        if total is not None and neutral in sweep.active:
            everything = b.index(total, b.sub(size, ONE))
            sweep.add([neutral], [masked(b, b.prim("lt", ZERO, size), everything)])
    return lambda index: [total and b.index(total, mirrored(b, index, size)) for total in totals]


def _filter(sweep: Sweep, par: Par, output: Filter, seeds: Seeds) -> SeedsAt:
    b, count = sweep.b, addition(sweep.b, I32)

    def kept_so_far(index: Var) -> list[Output]:
        (keep,) = copy_slice(sweep, par.body, [index], [output.keep])
        return [Scan((b.convert(keep, I32),), count)]

    (counts,) = b.par(sweep.atom(par.size), kept_so_far, LABEL)

    def seeds_at(index: Var) -> Seeds:
        keep, place = sweep.atom(output.keep), b.sub(b.index(counts, index), ONE)
        return [seed and masked(b, keep, read(b, seed, place)) for seed in seeds]

    return seeds_at


def _scatter(sweep: Sweep, par: Par, output: Scatter, seeds: Seeds) -> SeedsAt:
    """A histogram by addition, or a scatter in which no two indices are equal."""
    b, size = sweep.b, sweep.atom(par.size)
    grid = sweep.atoms(grid_of(par)[0]) if output.unique else (size,)

    def taken(seed: Atom, index: Atom) -> Atom:
        at = copy_slice(sweep, par.body, [index], output.indices)
        return masked(b, within(b, at, seed.shape), read(b, seed, *at))

    def cleared(seed: Atom) -> Atom:
        def write(index: Var) -> list[Output]:
            at = copy_slice(sweep, par.body, [index], output.indices)
            zeros = b.zeros(seed.scalar, seed.shape[len(at) :])
            return [Scatter((zeros,), at, (as_array(seed),), unique=True)]

        return b.par(size, write, LABEL)[0]

    def gathered(seed: Atom) -> Atom:
        return tabulate(b, grid, lambda at: taken(seed, b.flat_index(at, grid)), COPY)

    # The values' cotangents are read first, so that their places can be cleared in place.
    parts = [seed and gathered(seed) for seed in seeds]
    for destination, seed in zip(output.destinations, seeds, strict=True):
        if seed is not None and destination in sweep.active:
            sweep.add([destination], [cleared(seed) if output.operator is None else seed])
    return lambda index: [part and b.index(part, *b.coordinates(index, grid)) for part in parts]
