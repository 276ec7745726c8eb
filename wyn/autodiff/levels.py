"""Runs a backward body inside a map, a loop or a branch, and brings its additions out."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from wyn.autodiff.adjoints import Adjoints
from wyn.autodiff.arrays import plus, zeros_like
from wyn.autodiff.contributions import Axis, Contribution
from wyn.autodiff.inversion import invert
from wyn.autodiff.lifting import Lifted, lift, lift_whole
from wyn.autodiff.placement import assemble
from wyn.autodiff.stacking import (
    LoopHead,
    Stacked,
    merge_branches,
    stack_loop,
    stack_map,
    sum_in_chunks,
)
from wyn.mir.builder import Builder
from wyn.mir.nodes import Block, Index, Loop, Prim
from wyn.mir.queries import defining_op, has_loops
from wyn.mir.values import Atom, Var, const

if TYPE_CHECKING:
    from wyn.autodiff.reverse import Sweep

_MOST_RECOMPUTED = 3000  # statements for one body, so that code does not grow with its square


@dataclass(frozen=True, slots=True)
class Level:
    """An open backward iteration. `source_depth` is that of the statement that it comes from."""

    axis: Axis
    source_depth: int
    is_parallel: bool


@dataclass(frozen=True, slots=True)
class _Sum:
    """`term`, summed over the iterations, is added to `region` of `target`, or to all of it."""

    target: Atom
    term: Atom
    region: Contribution | None = None


@dataclass(slots=True)
class _Exports:
    """What leaves an iteration: sums, and contributions that gain an axis."""

    sums: list[_Sum] = field(default_factory=list)
    deferred: list[tuple[Atom, Lifted]] = field(default_factory=list)

    @property
    def rows(self) -> list[Var]:
        return [var for _, lifted in self.deferred for var in lifted.stored]

    @property
    def sizes(self) -> list[Atom]:
        return [size for _, lifted in self.deferred for size in lifted.ragged_sizes]

    def deliver(self, to: Adjoints, axis: Axis, totals: Sequence[Atom], stacked: Stacked) -> None:
        for item, total in zip(self.sums, totals, strict=True):
            if item.region is None:
                to.add(item.target, total)
            else:
                to.contribute(item.target, item.region.holding(total))
        for target, lifted in self.deferred:
            to.contribute(target, lifted.out_of_iteration(axis, stacked))


def _scalar_sums(adjoints: Adjoints) -> list[_Sum]:
    return [_Sum(target, term) for target, term in adjoints.scalars.items()]


def _joined(b: Builder, sums: list[_Sum]) -> list[_Sum]:
    """One sum for each place, so that an array that is read several times has one total."""
    joined: dict[Hashable, _Sum] = {}
    for item in sums:
        place: Hashable = None
        if (region := item.region) is not None:
            axes: dict[Atom, int] = {axis.index: k for k, axis in enumerate(region.axes)}
            indices = tuple(axes.get(index, index) for index in region.indices)
            place = id(region) if region.statements else indices
        key = item.target, item.term.shape, place
        if key in joined:
            item = replace(item, term=plus(b, joined[key].term, item.term))
        joined[key] = item
    return list(joined.values())


def _is_invariant(b: Builder, part: Contribution, index: Var) -> bool:
    """Whether it adds to the same region in every iteration."""
    return lift(part.region(), b.depth, index).is_invariant(index)


def _as_sum(b: Builder, target: Atom, part: Contribution, index: Var) -> _Sum:
    region = part.region()
    return _Sum(target, part.tabulated(b, region), lift(region, b.depth, index).detached())


def _compacted(b: Builder, part: Contribution) -> Contribution:
    region = part.region()
    return region.holding(part.tabulated(b, region))


# Maps


def backward_map(
    sweep: Sweep, size: Atom, source_depth: int, label: str, body: Callable[[Var], None]
) -> None:
    """Run `body` for each index, in parallel. What it adds goes to the current adjoints."""
    b, exports = sweep.b, _Exports()
    axis = sweep.axis(size)

    def build() -> list[Atom]:
        with sweep.nested(Level(axis, source_depth, is_parallel=True)) as adjoints:
            body(axis.index)
            exports.sums += _scalar_sums(adjoints)
            parts = adjoints.take_arrays()
            is_summed = all(_is_best_summed(b, part, axis.index) for _, part in parts)
            for target, part in parts:
                if is_summed:
                    exports.sums.append(_as_sum(b, target, part, axis.index))
                else:
                    budget = _MOST_RECOMPUTED // len(parts)
                    _leave_map(b, sweep.levels, target, part, exports, budget)
        return [item.term for item in exports.sums]

    block = b.block([axis.index], build)
    if any(result.shape for result in block.results):
        stacked = Stacked(sum_in_chunks(b, size, block, label), {}, {})
    else:
        stacked = stack_map(b, size, block, exports.rows, exports.sizes, label)
    exports.deliver(sweep.adjoints, axis, stacked.results, stacked)


def _is_best_summed(b: Builder, part: Contribution, index: Var) -> bool:
    """Whether every iteration adds to one place: an element, or a row that a scalar loop makes."""
    region = part.region()
    makers = list(map(defining_op, lift(part, b.depth, index).stored)) if region.axes else []
    is_row = len(part.axes) == 1 and any(
        isinstance(op, Loop) and not has_loops(op.body) for op in makers
    )
    return (is_row or not region.axes) and _is_invariant(b, part, index)


def _leave_map(
    b: Builder,
    levels: list[Level],
    target: Atom,
    part: Contribution,
    exports: _Exports,
    budget: int,
) -> None:
    index, region = levels[-1].axis.index, part.region()
    if not region.axes and _is_invariant(b, part, index):
        exports.sums.append(_as_sum(b, target, part, index))
        return
    lifted = lift(part, b.depth, index)
    if lifted.stored_rank > len(region.axes):
        lifted = lift(_compacted(b, part), b.depth, index)
    elif lifted.stored and not part.axes:
        # Storing a value for each pair of an all-pairs sum would take far more room than the
        # forward pass does, so there it is recomputed.
        whole = lift_whole(part, b.depth, index)
        saves_room = len(whole.recomputed) <= budget and not _is_compact(levels, target, part)
        if not whole.stored and (whole.is_short_product or saves_room):
            lifted = whole
    exports.deferred.append((target, lifted))


def _is_compact(levels: list[Level], target: Atom, part: Contribution) -> bool:
    """Whether the indices use every map around them, so that no value is stored to be summed."""
    maps = []
    for level in reversed(levels):
        if not level.is_parallel or level.source_depth < target.depth:
            break
        maps.append(level.axis)
    outermost = maps[-1].index.depth
    used: set[Atom] = set()
    pending = list(part.indices)
    while pending:
        atom = pending.pop()
        if atom not in used and atom.depth >= outermost:
            used.add(atom)
            op = defining_op(atom)
            pending += op.operands() if isinstance(op, Prim | Index) else ()
    return all(axis.index in used and axis.size.depth < outermost for axis in maps)


# Loops


def backward_loop(
    sweep: Sweep,
    head: LoopHead,
    source_depth: int,
    carries: Sequence[Var],
    sizes: Sequence[Var],
    body: Callable[[Var], list[Atom]],
) -> list[Atom]:
    """Run `body`, which gives the next `carries`, for each index in turn. Returns the last ones."""
    b, exports = sweep.b, _Exports()
    axis = sweep.axis(head.count)
    totals: list[Var] = []

    def build() -> list[Atom]:
        with sweep.nested(Level(axis, source_depth, is_parallel=False)) as adjoints:
            following = body(axis.index)
            exports.sums += _scalar_sums(adjoints)
            _leave_loop(sweep, adjoints.take_arrays(), exports, head.hints.checkpoint is not None)
        exports.sums = _joined(b, exports.sums)
        for item in exports.sums:
            totals.append(Var(item.term.scalar, item.term.shape, depth=b.depth))
            following.append(plus(b, totals[-1], item.term))
        return following

    block = b.block([axis.index, *carries], build, sizes)
    block = Block((*block.params, *totals), block.statements, block.results, block.sizes)
    inits = (*head.inits, *(zeros_like(b, total) for total in totals))
    head = LoopHead(head.count, inits, head.reverse, head.hints)
    stacked = stack_loop(b, head, block, exports.rows, exports.sizes)
    exports.deliver(sweep.adjoints, axis, stacked.results[len(carries) :], stacked)
    return stacked.results[: len(carries)]


def _leave_loop(
    sweep: Sweep, parts: list[tuple[Atom, Contribution]], exports: _Exports, is_frugal: bool
) -> None:
    """Stack a contribution's factors if they are smaller than it, and else sum it in a carry."""
    b, index = sweep.b, sweep.levels[-1].axis.index
    bulky = []
    for target, part in parts:
        lifted, rank = lift(part, b.depth, index), len(part.region().axes)
        if lifted.stored and (is_frugal or lifted.stored_rank >= rank):
            bulky.append((target, part, lifted))
        else:
            exports.deferred.append((target, lifted))
    stacked_anyway = set(exports.rows)
    may_be_dense = is_frugal and not any(level.is_parallel for level in sweep.levels)
    for target, part, lifted in bulky:
        region = part.region()
        if stacked_anyway.issuperset(lifted.stored):
            exports.deferred.append((target, lifted))
        elif _is_invariant(b, part, index):
            exports.sums.append(_as_sum(b, target, part, index))
        elif (
            may_be_dense and region.axes and invert(lift(region, b.depth, index).detached()) is None
        ):
            whole = assemble(b, sweep.atom(target).shape, [], [part], in_place=False)
            exports.sums.append(_Sum(target, whole))
        else:
            exports.deferred.append((target, lift(_compacted(b, part), b.depth, index)))


# Branches


@dataclass(slots=True)
class _Branch:
    block: Block
    values: dict[Atom, Atom]  # the adjoints of scalars and of whole arrays
    parts: list[tuple[Atom, Lifted]]

    @property
    def exports(self) -> list[Atom]:
        needs = [[*lifted.stored, *lifted.ragged_sizes] for _, lifted in self.parts]
        return list(dict.fromkeys(atom for atoms in needs for atom in atoms))


def _branch(sweep: Sweep, body: Callable[[], None]) -> _Branch:
    b, values, parts = sweep.b, dict[Atom, Atom](), list[tuple[Atom, Lifted]]()

    def build() -> list[Atom]:
        with sweep.nested() as adjoints:
            body()
            values.update(adjoints.scalars)
            for target in list(adjoints.wholes):
                values[target] = sweep.adjoint_or_zeros(target)
            parts.extend((target, lift(part, b.depth)) for target, part in adjoints.take_arrays())
        return []

    return _Branch(b.block([], build, is_branch=True), values, parts)


def backward_if(sweep: Sweep, condition: Atom, bodies: Sequence[Callable[[], None]]) -> None:
    """Run one of two bodies. What it adds goes to the current adjoints."""
    b = sweep.b
    first, second = branches = list(map(partial(_branch, sweep), bodies))
    guards = condition, b.prim("not", condition)
    targets = list(first.values | second.values)
    pairs = [(first.values.get(target), second.values.get(target)) for target in targets]
    exports = [*((atom, None) for atom in first.exports), *((None, a) for a in second.exports)]
    results = iter(merge_branches(b, condition, [first.block, second.block], [*pairs, *exports]))
    for target, pair in zip(targets, pairs, strict=True):
        value = next(results)
        if None in pair and not target.shape:
            value = b.select(guards[pair[0] is None], value, const(value.scalar, 0))
        sweep.adjoints.add(target, value)
    for branch, guard in zip(branches, guards, strict=True):
        exported = {atom: next(results) for atom in branch.exports}
        for target, lifted in branch.parts:
            sizes = {size: b.size(exported[size]) for size in lifted.ragged_sizes}
            sweep.adjoints.contribute(target, lifted.out_of_branch(guard, exported | sizes))
