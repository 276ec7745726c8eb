"""Runs a loop over arrays as a loop for each element, where no element depends on another.

The carries then stay in registers, and the steps need no dispatch or barrier between them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

from wyn.mir.builder import Builder, like
from wyn.mir.nodes import Atoms, Block, Index, Loop, Par, Statement
from wyn.mir.queries import filled_with, has_loops
from wyn.mir.rewriter import Rewriter
from wyn.mir.sizes import dependents, needed_for
from wyn.mir.values import Atom, Shape, Var
from wyn.schedule.launch import Account, Write
from wyn.schedule.nest import Nest, Point
from wyn.schedule.shapes import perfect_nest

_WHY = "the enclosing loop's elements are already shared out"


@dataclass(frozen=True, slots=True)
class ElementwiseLoop:
    """Its `arrays`, the carries and the `maps`' results, are read only at a map's own point."""

    statement: Statement
    loop: Loop
    shape: Shape
    maps: dict[Statement, list[Par]]
    arrays: set[Atom]

    @property
    def can_fail_alone(self) -> bool:
        """Whether a check would run even if there were no elements."""
        return any(s.can_fail for s in self.loop.body.statements if s not in self.maps)

    def scalar_part(self) -> Statement:
        """The loop with only its scalar carries, which every element's loop repeats."""
        loop, is_scalar = self.loop, [not init.shape for init in self.loop.inits]
        inits, following = (tuple(compress(x, is_scalar)) for x in (loop.inits, loop.next_carries))
        params = (loop.index, *compress(loop.carries, is_scalar))
        body = Block(params, needed_for(loop.body.statements, following), following)
        results = tuple(compress(self.statement.results, is_scalar))
        return Statement(replace(loop, inits=inits, body=body), results, self.statement.site)

    @property
    def streams(self) -> bool:
        """Whether each step reads or writes rows of its own."""
        varying = dependents(list(self.loop.body.walk()), {self.loop.index})
        inner = (s.op for each in self.maps for s in each.walk())
        reads = (op for op in inner if isinstance(op, Index) and op.array not in self.arrays)
        return bool(self.loop.rows) or any(not varying.isdisjoint(op.operands()) for op in reads)


def as_elementwise(statement: Statement) -> ElementwiseLoop | None:
    loop = statement.op
    if not isinstance(loop, Loop) or loop.count is None or statement.sizes:
        return None
    body = loop.body
    maps = {s: perfect_nest(s.op) for s in body.statements if isinstance(s.op, Par) and s.op.is_map}
    arrays: set[Atom] = {
        *(c for c in loop.carries if c.shape),
        *(r for s in maps for r in s.results),
    }
    shapes = {array.shape for array in arrays} | {tuple(p.size for p in ps) for ps in maps.values()}
    if not maps or len(shapes) > 1 or not arrays.issuperset(loop.rows):
        return None
    if any(after.shape and after not in arrays for after in loop.next_carries):
        return None
    (shape,) = shapes
    bound = {*body.params, *(result for s in body.statements for result in s.results)}
    is_apart = all(
        _reads_own_point(maps[s], arrays) if s in maps else _is_common(s, arrays)
        for s in body.statements
    )
    if not is_apart or not bound.isdisjoint(shape):
        return None
    return ElementwiseLoop(statement, loop, shape, maps, arrays)


def _is_common(statement: Statement, arrays: set[Atom]) -> bool:
    """Whether it is brief, and the same for every element."""
    is_scalar = not any(atom.shape for atom in (*statement.results, *statement.op.operands()))
    is_brief = not has_loops(Block((), [statement], ()))
    is_read = isinstance(statement.op, Index)
    return (is_read or (is_scalar and is_brief)) and arrays.isdisjoint(statement.free)


def _reads_own_point(pars: Sequence[Par], arrays: set[Atom]) -> bool:
    point = tuple(par.index for par in pars)
    for op in (statement.op for statement in pars[0].body.walk()):
        used = [*op.operands(), *(result for block in op.blocks() for result in block.results)]
        if not (arrays.isdisjoint(used) or (isinstance(op, Index) and op.indices == point)):
            return False
    return not has_loops(pars[-1].body)


class _AtOnePoint(Rewriter):
    """Copies a step. Each of the loop's arrays stands for its element at `point`."""

    def __init__(self, b: Builder, found: ElementwiseLoop, point: Atoms) -> None:
        super().__init__(b)
        self._found, self._point = found, point

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        if isinstance(op := statement.op, Index) and op.array in self._found.arrays:
            return [self.atom(op.array)]
        if statement not in self._found.maps:
            return super().rewrite(statement)
        *outer, innermost = self._found.maps[statement]
        for par, index in zip(outer, self._point, strict=False):
            self.env[par.index] = index
            self.statements(par.body.statements[:-1])
        return self.inline(innermost.body, self._point[-1:])


def loop_by_element(nest: Nest, found: ElementwiseLoop) -> list[Atom]:
    """Those of the loop's results that are arrays."""
    b, copier, loop, statement = nest.b, nest.copier, found.loop, found.statement
    assert loop.count is not None
    count, own, b.site = copier.atom(loop.count), len(loop.inits), statement.site
    results = [nest.result_like(result) for result in statement.results if result.shape]
    is_array, first_stack = [bool(init.shape) for init in loop.inits], len(results) - len(loop.rows)
    stacks = list(map(like, results[first_stack:]))

    def body(point: Point) -> list[Write]:
        each = _AtOnePoint(b, found, point.after)
        each.env = copier.env.copy()

        def step(index: Var, carries: list[Atom]) -> list[Atom]:
            values = each.inline(loop.body, [index, *carries[:own]])
            place = (*point.nest, index, *point.after)
            rows = zip(carries[own:], values[own:], strict=True)
            return [*values[:own], *(b.update(stack, place, row) for stack, row in rows)]

        starts = [
            filled_with(init) or b.index(copier.atom(init), *point.after[: len(init.shape)])
            for init in loop.inits
        ]
        finals = b.loop(count, [*starts, *stacks], step, reverse=loop.reverse, hints=loop.hints)
        place = (*point.nest, *point.after)
        carried = [Write(k, place, final) for k, final in enumerate(compress(finals, is_array))]
        return carried + [Write(k, (), stack) for k, stack in enumerate(finals[own:], first_stack)]

    sites = tuple(each.site for each in found.maps)
    return nest.launch(
        Account("loop", "a thread for each element runs the enclosing loop", sites, _WHY),
        statement.free,
        body,
        results,
        inits=[*[None] * first_stack, *map(nest.empty, stacks)],
        after=copier.atoms(found.shape),
        working=list(enumerate(stacks, first_stack)),
    )
