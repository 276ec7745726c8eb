"""Turns an operator over a flattened index into a nest, so that no index is taken apart again.

A dot product with a flattened slice then reads as if it had been written with indices, and its
derivative is a contraction.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from operator import is_not

from wyn.mir.analysis.cost import is_view
from wyn.mir.builder import Builder, as_array
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import Atoms, Function, Index, Op, Output, Par, Prim, Reduce, Reshape, Statement
from wyn.mir.queries import defining_op, flattened, unwrapped
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Const, Shape, Var, i32

_LARGEST_WINDOW = 1024  # a longer range that is divided by a constant is rather a signal


def unflatten(function: Function) -> Function:
    ops = [statement.op for statement in function.body.walk()]
    flattens = (op for op in ops if isinstance(op, Reshape) and len(op.shape) < len(op.array.shape))
    if any(_is_unstored(op.array, op.array.depth) for op in flattens) or any(map(_window, ops)):
        return remove_dead_code(_Unflattener(function).function(function))
    return function


def _is_unstored(array: Atom, depth: int) -> bool:
    """Whether fusion would compute it where an operator at `depth` reads it."""
    maker = defining_op(unwrapped(array))
    return isinstance(maker, Par) and maker.is_map and (array.depth == depth > 0 or is_view(maker))


def _nested(array: Var) -> tuple[Var, Shape]:
    """What `array` flattens, and the axes of that which its first one joins."""
    rank = len(array.shape)
    while (source := flattened(array) or unwrapped(array)) is not array:
        assert isinstance(source, Var)
        array = source
    return array, array.shape[: len(array.shape) - rank + 1]


def _window(op: Op) -> Shape | None:
    """The axes of a short range whose index is divided by constants."""
    if not (isinstance(op, Par) and isinstance(op.size, Const)) or op.size.value > _LARGEST_WINDOW:
        return None
    rest, axes, index = op.size.value, list[Atom](), op.index
    strides = {
        prim.args[1].value
        for prim in (statement.op for statement in op.body.statements)
        if isinstance(prim, Prim) and prim.name in ("div", "mod") and prim.args[0] is index
        if isinstance(prim.args[1], Const)
    }
    for stride in sorted(strides, reverse=True):
        if 1 < stride < rest and rest % stride == 0:
            axes.append(i32(rest // stride))
            rest = stride
    return (*axes, i32(rest)) if axes else None


def _must_agree(first: Shape, second: Shape) -> bool:
    """Whether two shapes with as many points are equal: the other axes tell any one."""
    return len(first) == len(second) and sum(map(is_not, first, second)) <= 1


def _nests(par: Par) -> bool:
    return par.is_map or all(
        isinstance(output, Reduce) and all(isinstance(a, Const) for a in output.operator.neutral)
        for output in par.outputs
    )


class _Unflattener(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__(Builder(function.site))
        self._points: dict[Atom, tuple[Atom, Shape, Atoms]] = {}  # size, axes and indices
        self._made: dict[Atom, tuple[Var, Shape]] = {}  # the nest behind each map's result

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        op = statement.op
        if isinstance(op, Par) and _nests(op) and (axes := self._axes(op)):
            return self._nest(statement, op, axes)
        if isinstance(op, Index) and op.indices[0] in self._points:
            size, axes, point = self._points[op.indices[0]]
            array = self.atom(op.array)
            source, own = self._source(array)
            if self.b.are_equal(array.shape[0], size) and _must_agree(own, axes):
                found = self.b.index(source, *point, *self.atoms(op.indices[1:]))
                return [self.b.reshape(found, self.atoms(statement.results[0].shape))]
        return super().rewrite(statement)

    def _source(self, array: Atom) -> tuple[Var, Shape]:
        assert isinstance(array, Var)
        return self._made.get(unwrapped(array)) or _nested(array)

    def _axes(self, par: Par) -> Shape | None:
        size = self.atom(par.size)
        for old in (var for var in par.body.free if var.shape):
            array = self.atom(old)
            source, axes = self._source(array)
            if len(axes) == 1 or not self.b.are_equal(array.shape[0], size):
                continue
            # A stored array is best read by a flat index.
            is_unstored = unwrapped(array) in self._made or _is_unstored(source, self.b.depth)
            reads = (s.op for s in par.body.walk() if isinstance(s.op, Index))
            if is_unstored and any(op.array is old and op.indices[0] is par.index for op in reads):
                return axes
        return _window(par)

    def _nest(self, statement: Statement, par: Par, axes: Shape) -> Sequence[Atom]:
        b, size = self.b, self.atom(par.size)

        def level(point: Atoms) -> list[Atom]:
            if len(point) == len(axes):
                self._points[par.index] = size, axes, point
                values = self.inline(par.body, [b.flat_index(point, axes)])
                del self._points[par.index]
                return values
            operators = self.operators(par)

            def outputs(index: Var) -> list[Output]:
                self.env.update(zip(holders, level((*point, index)), strict=True))
                return list(map(self.output, shells, operators))

            return b.par(axes[len(point)], outputs, par.label)

        holders = statement.results
        shells = [replace(output, values=own) for output, own in par.grouped(holders)]
        values = level(())
        if not par.is_map:
            return values
        flats = [b.reshape(value, (size, *value.shape[len(axes) :])) for value in values]
        self._made.update((f, (as_array(v), axes)) for f, v in zip(flats, values, strict=True))
        return flats
