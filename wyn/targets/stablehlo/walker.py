"""Goes through MIR statements, and keeps a value for each variable.

A size that follows an index, as in a triangular sum, has a bound. Its arrays are padded to that.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from math import prod

from wyn.base import messages
from wyn.base.scalars import I32
from wyn.base.source import Span
from wyn.errors import CompileError, InternalError, Note, RunError
from wyn.mir import interpreter
from wyn.mir.analysis.intervals import Interval, Intervals, Tracer
from wyn.mir.builder import Builder
from wyn.mir.nodes import (
    Block,
    Call,
    Check,
    Extern,
    Filter,
    If,
    Index,
    Literal,
    Loop,
    Par,
    Prim,
    Reduce,
    Reshape,
    Scan,
    Scatter,
    Stack,
    Statement,
    Update,
)
from wyn.mir.queries import is_table, table_elements
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Const, Var, const
from wyn.targets.stablehlo import indexing
from wyn.targets.stablehlo.code import Dims
from wyn.targets.stablehlo.control import Control
from wyn.targets.stablehlo.folds import Folds
from wyn.targets.stablehlo.primitives import Primitives
from wyn.targets.stablehlo.tensors import Tensors, Value

_NO_INDEX = Var(I32)
_ANY_SIZE = 2**31 - 1
_MOST_EVALUATED = 1 << 16


class Walker:
    def __init__(self, tensors: Tensors) -> None:
        self.tensors, self.prim = tensors, Primitives(tensors)
        self.control = Control(tensors, self.prim)
        self._values: dict[Atom, Value] = {}
        self._place: Span | None = None

    def value(self, atom: Atom) -> Value:
        if isinstance(atom, Const):
            return self.tensors.constant(atom.scalar, atom.value)
        return self._values[atom]

    def values(self, atoms: Iterable[Atom]) -> list[Value]:
        return list(map(self.value, atoms))

    def size(self, atom: Atom) -> int:
        """The length of an axis of this size."""
        if (known := self.value(atom).known) is not None:
            return int(known)
        fixed = {
            var: value.known
            for var, value in self._values.items()
            if isinstance(var, Var) and value.known is not None
        }
        if Tracer(_NO_INDEX, frozenset(fixed)).roots(atom) is not None:
            bound = Intervals(_NO_INDEX, Interval(0, 0), fixed).of(atom).high
            if bound < _ANY_SIZE:
                return max(bound, 0)
        raise self._unsized("the size of this array depends on data")

    def require_unpadded(self, atoms: Iterable[Atom]) -> None:
        for atom in atoms:
            if any(self.value(size).known is None for size in atom.shape):
                if isinstance(atom, Var) and atom.definition is not None:
                    self._place = atom.definition.site.user_span
                raise self._unsized("the size of this array varies")

    def shape(self, atom: Atom) -> Dims:
        return tuple(map(self.size, atom.shape))

    def _unsized(self, problem: str) -> CompileError:
        advice = "take sizes from the arguments' shapes, and mask what you would remove"
        message = f"{problem}, and StableHLO export needs static shapes"
        return CompileError(message, self._place, [Note(advice, kind="help")])

    def bind(self, olds: Sequence[Var], news: Sequence[Value], sizes: Sequence[Var] = ()) -> None:
        for old, new in zip(olds, news, strict=True):
            self._values[old] = new
            for size, length in zip(old.shape, new.shape, strict=True):
                if size in sizes:
                    self._values[size] = self.tensors.constant(I32, length)

    def block(self, block: Block, args: Sequence[Value] = ()) -> list[Value]:
        self.bind(block.params, args, block.sizes)
        outer = self._place
        for statement in block.statements:
            span = statement.site.user_span
            self._place = outer if span.source.is_library and outer else span
            self.bind(statement.results, self._statement(statement), statement.sizes)
        self._place = outer
        return self.values(block.results)

    def _statement(self, statement: Statement) -> Sequence[Value]:
        tensors, value, values = self.tensors, self.value, self.values
        match statement.op:
            case Prim(name, args):
                return [self.prim(name, *values(args), to=statement.results[0].scalar)]
            case Index(array, indices):
                return [indexing.read(tensors, value(array), values(indices))]
            case Update(array, indices, new):
                return [indexing.update(tensors, value(array), values(indices), value(new))]
            case Reshape(array):
                return [self._reshape(array, statement.results[0])]
            case Literal() as literal if is_table(literal):
                numbers, (result,) = [x.value for x in table_elements(literal)], statement.results
                return [tensors.table(result.scalar, numbers, self.shape(result))]
            case Literal(elements):
                return [tensors.listed(values(elements))]
            case Check() as check:
                self._check(check)
                return []
            case If() as branch:
                return self._branch(branch, statement.sizes)
            case Loop() as loop:
                return self._loop(loop, statement.results[len(loop.inits) :])
            case Par() as par:
                return self._evaluated(statement, par) or self._par(par, statement.results)
            case Call(function, args):
                results = self.block(function.body, values(args))
                self.require_unpadded(function.body.results)
                return results
            case Extern(name):
                raise CompileError(
                    f"the extern `{name}` is WGSL, so it has no StableHLO", self._place
                )
        raise InternalError(f"cannot print {type(statement.op).__name__}")

    def _reshape(self, array: Var, result: Var) -> Value:
        shape, old = self.shape(result), self.value(array)
        if len(shape) == len(old.shape):
            return self.tensors.resized(old, shape)
        self.require_unpadded([array, result])
        if prod(shape) != prod(old.shape):  # A check has failed.
            return self.tensors.full(old.scalar, shape)
        return self.tensors.with_shape(old, shape)

    def _check(self, check: Check) -> None:
        """StableHLO cannot fail, so only what the shapes already decide is reported."""
        holds = self.value(check.condition).known
        if holds is not None and not holds and self.control.is_certain:
            shown = ("?" if x.known is None else x.known for x in self.values(check.args))
            raise RunError(messages.fill(check.message, shown), self._place)

    def _branch(self, branch: If, implicit: Sequence[Var]) -> list[Value]:
        shapes: set[tuple[Dims, ...]] = set()

        def arm(block: Block) -> list[Value]:
            results = self.block(block)
            self.require_unpadded(block.results if implicit else ())
            shapes.add(tuple(result.shape for result in results))
            if len(shapes) > 1:
                raise self._unsized("these branches give arrays of different sizes")
            return results

        condition = self.value(branch.condition)
        return self.control.branch(
            condition, lambda: arm(branch.then), lambda: arm(branch.otherwise)
        )

    def _loop(self, loop: Loop, stacks: Sequence[Var]) -> list[Value]:
        """The stacks of rows are carries too, which each trip updates."""
        count, carried = None if loop.count is None else self.value(loop.count), len(loop.inits)
        inits = [*self.values(loop.inits), *map(self._zeros, stacks)]
        self.require_unpadded(loop.inits if loop.body.sizes else ())
        if count is not None and count.known == 0:
            return inits

        def step(trip: Value, state: list[Value]) -> list[Value]:
            index = (
                self.prim("sub", self.prim("sub", count, 1), trip)
                if count and loop.reverse
                else trip
            )
            results = self.block(loop.body, [index, *state[:carried]])
            if any(
                new.shape != old.shape for new, old in zip(results, state[:carried], strict=False)
            ):
                raise self._unsized("an array changes size in this loop")
            self.require_unpadded(loop.next_carries if loop.body.sizes else ())
            rows = zip(state[carried:], results[carried:], strict=True)
            return [
                *results[:carried],
                *(indexing.update(self.tensors, a, [index], x) for a, x in rows),
            ]

        return self.control.loop(count, inits, step)

    def _zeros(self, like: Var) -> Value:
        return self.tensors.full(like.scalar, self.shape(like))

    def _evaluated(self, statement: Statement, par: Par) -> list[Value]:
        """A short reduction of constants is done now, since it may be a size."""
        if statement.can_fail or any(x.shape or x.scalar is not I32 for x in statement.results):
            return []
        known = {var: self.value(var).known for var in statement.free}
        if any(x is None for x in known.values()) or self.size(par.size) > _MOST_EVALUATED:
            return []
        copier = Rewriter(Builder(statement.site))
        copier.env.update((var, const(var.scalar, x)) for var, x in known.items())
        function = copier.b.finish("size", [], copier.rewrite(statement))
        return [self.tensors.constant(I32, x) for x in interpreter.run(function, [])]

    def _par(self, par: Par, results: tuple[Var, ...]) -> list[Value]:
        if any(isinstance(output, Filter) for output in par.outputs):
            raise self._unsized("the size of a filter's result depends on data")
        level, size = self.tensors.level(self.size(par.size)), self.value(par.size)
        index = self.tensors.index(level)
        is_real = self.prim("lt", index, size) if size.known is None else None
        if level.size:
            with nullcontext() if is_real is None else self.control.only_if(is_real):
                self.block(par.body, [index])
        folds, found = Folds(self, level, is_real), []
        for output, own in par.grouped(results):
            match output, level.size:
                case Reduce(), 0:
                    found += self.values(output.operator.neutral)
                case Scatter(), 0:
                    found += self.values(output.destinations)
                case _, 0:
                    found += map(self._zeros, own)
                case Stack(), _:
                    found += [self.tensors.stacked(x, level) for x in self.values(output.values)]
                case Reduce(), _:
                    found += folds.reduce(output.operator, self.values(output.values))
                case Scan(), _:
                    found += folds.scan(output.operator, self.values(output.values))
                case Scatter(), _:
                    found += folds.scatter(output, self.values(output.values))
        return found
