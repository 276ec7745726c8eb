"""Lifts a contribution out of the block that made it.

Each value of that block that the contribution uses is either *recomputed*, by moving its statement
into the template, or *stored* by the statement that holds the block.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from wyn.autodiff.contributions import Axis, Contribution
from wyn.autodiff.slices import inputs
from wyn.autodiff.stacking import Stacked
from wyn.autodiff.views import is_scalar_code
from wyn.base.scalars import BOOL
from wyn.mir.builder import as_array
from wyn.mir.nodes import Index, Prim, Statement
from wyn.mir.sizes import dependents, is_index_arithmetic
from wyn.mir.values import Atom, Var


@dataclass(frozen=True, slots=True)
class Lifted:
    """A contribution at the end of a block at `depth`, and what it needs from that block."""

    part: Contribution
    depth: int
    recomputed: list[Statement]
    stored: list[Var]

    @property
    def stored_rank(self) -> int:
        return max((len(var.shape) for var in self.stored), default=-1)

    @property
    def ragged_sizes(self) -> list[Atom]:
        return [size for size in self.part.shape if size.depth >= self.depth]

    @property
    def is_short_product(self) -> bool:
        """Whether it recomputes just a product of a few reads, best kept as its factors."""
        work = [statement.op for statement in self.recomputed if not _is_addressing(statement)]
        return len(work) <= 2 and all(
            isinstance(op, Prim) and op.name in ("mul", "neg") for op in work
        )

    def detached(self) -> Contribution:
        """The contribution with its recomputed statements. It may still use stored values."""
        return replace(self.part, statements=(*self.recomputed, *self.part.statements))

    def is_invariant(self, index: Var) -> bool:
        varying = dependents(self.recomputed, {index})
        return not (self.stored or self.ragged_sizes) and varying.isdisjoint(self.part.free())

    def out_of_iteration(self, axis: Axis, stacked: Stacked) -> Contribution:
        part = self.detached()
        loads = [
            Statement(Index(as_array(stacked.arrays[var]), (axis.index,)), (var,), part.site)
            for var in self.stored
        ]
        axes, guards, tests = [axis], list(part.guards), []
        for inner in part.axes:
            if inner.size in stacked.bounds:
                guards.append(guard := Var(BOOL))
                tests.append(Statement(Prim("lt", (inner.index, inner.size)), (guard,), part.site))
                inner = Axis(inner.index, stacked.bounds[inner.size], inner.extent or inner.size)
            axes.append(inner)
        statements = (*loads, *part.statements, *tests)
        return replace(part, axes=tuple(axes), guards=tuple(guards), statements=statements)

    def out_of_branch(self, guard: Atom, exported: Mapping[Atom, Atom]) -> Contribution:
        """`exported` has the result of the `If` for each stored value and each ragged size."""
        part = self.detached()
        aliases = [
            Statement(Index(as_array(exported[var]), ()), (var,), part.site)
            if var.shape
            else Statement(Prim("convert", (exported[var],)), (var,), part.site)
            for var in self.stored
        ]
        axes = tuple(replace(axis, size=exported.get(axis.size, axis.size)) for axis in part.axes)
        statements = (*aliases, *part.statements)
        return replace(part, axes=axes, guards=(guard, *part.guards), statements=statements)


def lift(part: Contribution, depth: int, index: Var | None = None) -> Lifted:
    """Recompute only reads and their addresses."""
    return _lift(part, depth, index, _is_addressing)


def lift_whole(part: Contribution, depth: int, index: Var) -> Lifted:
    """Recompute all the scalar code that it needs."""
    return _lift(part, depth, index, is_scalar_code)


def _is_addressing(statement: Statement) -> bool:
    match statement.op:
        case Prim(name, args):
            return is_index_arithmetic(name, args)
        case Index():
            return not statement.results[0].shape
    return False


def _lift(
    part: Contribution, depth: int, index: Var | None, recomputes: Callable[[Statement], bool]
) -> Lifted:
    lifted = Lifted(part, depth, [], [])
    seen: set[Var | None] = {index}

    def visit(var: Var) -> None:
        if var.depth < depth or var in seen:
            return
        statement = var.definition
        needs = inputs(statement) if statement is not None and recomputes(statement) else None
        # One element is cheaper to store than the array that it comes from.
        if statement is None or needs is None or any(v.shape and v.depth >= depth for v in needs):
            seen.add(var)
            lifted.stored.append(var)
            return
        seen.update(statement.results)
        for need in needs:
            visit(need)
        lifted.recomputed.append(statement)

    for var in part.free():
        visit(var)
    return lifted
