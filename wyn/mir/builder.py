"""The one way to make MIR. It folds constants, shares subexpressions and keeps sizes straight.

Bodies are given as callbacks that emit into the builder. A loop's callback may run more than once.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from wyn.base.messages import TRACE
from wyn.base.scalars import BOOL, I32, Scalar
from wyn.mir import folding, sizes
from wyn.mir.nodes import (
    Atoms,
    Block,
    Call,
    Check,
    CustomVjp,
    Derived,
    Extern,
    Filter,
    Function,
    Hints,
    If,
    Index,
    Jvp,
    Literal,
    Loop,
    Operator,
    Output,
    Par,
    Prim,
    Reduce,
    Reshape,
    Scan,
    Scatter,
    Stack,
    Update,
    Vjp,
    WgslType,
    element_atoms,
)
from wyn.mir.prims import PRIMS
from wyn.mir.scopes import Scopes
from wyn.mir.values import FALSE, TRUE, ZERO, Atom, Const, Shape, Var, const, i32

Body: TypeAlias = Callable[[list[Atom]], Sequence[Atom]]
LoopBody: TypeAlias = Callable[[Var, list[Atom]], Sequence[Atom]]

UNEQUAL_SIZES = "sizes differ: {} and {}"
_NO_HINTS = Hints()


def like(atom: Atom) -> Var:
    """A fresh variable of the same type, shape and name."""
    return Var(atom.scalar, atom.shape, atom.name if isinstance(atom, Var) else "")


def as_array(atom: Atom) -> Var:
    assert isinstance(atom, Var) and atom.shape, f"{atom} is not an array"
    return atom


class Builder(Scopes):
    """Builds one function, whose parameters are plain `Var`s that the caller makes."""

    def finish(self, name: str, params: Sequence[Var], results: Sequence[Atom]) -> Function:
        return Function(name, self.outermost(params, results), self.site)

    # Scalars

    def prim(self, name: str, *args: Atom, to: Scalar | None = None) -> Atom:
        """Apply a primitive; a cast needs `to`.

        Index arithmetic is placed as far out as its operands allow, so that a size computed from
        outer values is the same variable in every block.
        """
        primitive = PRIMS[name]
        result = to or primitive.result or args[primitive.operands.index("T")].scalar
        key = (name, args, result)
        if (known := self.recall(key)) is not None:
            return known[0]
        if (folded := folding.fold(name, args, result)) is not None:
            return folded
        depth = self.depth
        if sizes.is_index_arithmetic(name, args):
            self.depth = max(arg.depth for arg in args)
        var = Var(result, is_natural=result is I32 and folding.gives_natural(name, args))
        self.emit(Prim(name, args), [var])
        self.remember(key, (var,))
        self.depth = depth
        return var

    def add(self, a: Atom, b: Atom) -> Atom:
        return self.prim("add", a, b)

    def sub(self, a: Atom, b: Atom) -> Atom:
        return self.prim("sub", a, b)

    def mul(self, a: Atom, b: Atom) -> Atom:
        return self.prim("mul", a, b)

    def div(self, a: Atom, b: Atom) -> Atom:
        return self.prim("div", a, b)

    def select(self, condition: Atom, a: Atom, b: Atom) -> Atom:
        return self.prim("select", condition, a, b)

    def convert(self, a: Atom, to: Scalar) -> Atom:
        return self.prim("convert", a, to=to)

    def check(self, condition: Atom, message: str, *args: Atom) -> None:
        if message.startswith(TRACE):
            self.emit(Check(condition, message, args), [])
        elif condition is not TRUE and self.recall(("check", condition)) is None:
            self.emit(Check(condition, message, args), [])
            self.remember(("check", condition), ())

    # Sizes

    def size(self, count: Atom) -> Atom:
        """`count` made fit to be a size. Sizes are never negative, even after a failed check."""
        return self.prim("max", count, ZERO)

    def size_product(self, a: Atom, b: Atom) -> Atom:
        """The checked product of two sizes."""
        fits = self.prim("le", a, self.div(i32(2**31 - 1), self.prim("max", b, i32(1))))
        self.check(fits, "an array of {} times {} elements is too long", a, b)
        return self.size(self.mul(a, b))

    def are_equal(self, a: Atom, b: Atom) -> bool:
        """Whether two sizes are one, or a check on the way here says that they are equal."""
        tests = (self.recall(("eq", pair, BOOL)) for pair in ((a, b), (b, a)))
        return a is b or any(t and self.recall(("check", t[0])) is not None for t in tests)

    def coerce(self, value: Atom, shape: Shape, message: str = UNEQUAL_SIZES) -> Atom:
        """`value` under `shape`, after a check that shows the wanted and the actual size."""
        if value.shape == shape:
            return value
        for wanted, actual in zip(shape, value.shape, strict=True):
            self.check(self.prim("eq", wanted, actual), message, wanted, actual)
        return self.reshape(value, shape)

    def flat_index(self, indices: Sequence[Atom], shape: Shape) -> Atom:
        """The number of a point in row-major order."""
        flat: Atom = ZERO
        for index, size in zip(indices, shape, strict=False):
            flat = self.add(self.mul(flat, size), index)
        return flat

    def coordinates(self, flat: Atom, shape: Shape) -> tuple[Atom, ...]:
        """The point that has this number."""
        indices = []
        for size in shape[:0:-1]:
            indices.append(self.prim("mod", flat, size))
            flat = self.div(flat, size)
        return (flat, *indices[::-1]) if shape else ()

    # Arrays

    def index(self, array: Atom, *indices: Atom) -> Atom:
        """An unchecked read. A read of a row of an array becomes a read of that array."""
        if not indices:
            return array
        array = as_array(array)
        shape = array.shape[len(indices) :]
        match array.definition and array.definition.op, indices[0]:
            case Index(whole, leading), _:
                return self.index(whole, *leading, *indices)
            case Reshape(source), _ if len(source.shape) == len(array.shape):
                return self.reshape(self.index(source, *indices), shape)
            case Literal(elements), Const(value=at) if 0 <= at < len(elements):
                return self.index(elements[at], *indices[1:])
        key = ("index", array, indices)
        if (known := self.recall(key)) is not None:
            return known[0]
        (result,) = self.emit(Index(array, indices), [Var(array.scalar, shape)])
        self.remember(key, (result,))
        return result

    def update(self, array: Atom, indices: Sequence[Atom], value: Atom) -> Atom:
        value = self.coerce(value, array.shape[len(indices) :])
        return self.emit(Update(as_array(array), tuple(indices), value), [like(array)])[0]

    def reshape(self, array: Atom, shape: Shape) -> Atom:
        """An unchecked reshape. At the same rank, the sizes must already be equal in value."""
        if array.shape == shape:
            return array
        op, key = Reshape(as_array(array), shape), ("reshape", array, shape)
        if (known := self.recall(key)) is None:
            known = (*self.emit(op, [Var(array.scalar, shape, op.array.name)]),)
            self.remember(key, known)
        return known[0]

    def literal(self, elements: Sequence[Atom]) -> Atom:
        """An array of one or more elements; `full` makes an empty one."""
        first = elements[0]
        rows = tuple(self.coerce(element, first.shape, sizes.UNEQUAL_ROWS) for element in elements)
        return self.emit(Literal(rows), [Var(first.scalar, (i32(len(rows)), *first.shape))])[0]

    def full(self, shape: Shape, value: Atom) -> Atom:
        """`value`, replicated along each axis of `shape`."""
        if not shape:
            return value
        return self.map(shape[0], lambda _: [self.full(shape[1:], value)], "replicate")[0]

    def zeros(self, scalar: Scalar, shape: Shape = ()) -> Atom:
        return self.full(shape, const(scalar, 0))

    # Array operators

    def par(self, size: Atom, body: Callable[[Var], Sequence[Output]], label: str) -> list[Atom]:
        """A `Par` with the outputs that `body` returns. Make their operators beforehand."""
        index = Var(I32, name="i", is_natural=True, below=size)
        outputs: list[Output] = []

        def elements() -> list[Atom]:
            outputs.extend(self._conform(output) for output in body(index))
            return [atom for output in outputs for atom in element_atoms(output)]

        block = self.block([index], elements)
        block = sizes.with_regular_rows(self, block, 0, size, [ZERO])
        results: list[Var] = []
        implicit: list[Var] = []
        position = 0
        for number, output in enumerate(outputs):
            values = block.results[position : position + len(output.values)]
            position += len(element_atoms(output))
            outputs[number] = replace(output, values=values)
            match output:
                case Stack() | Scan():
                    results += [Var(value.scalar, (size, *value.shape)) for value in values]
                case Reduce():
                    results += [Var(value.scalar, value.shape) for value in values]
                case Filter():
                    implicit.append(sizes.fresh_size())
                    results += [Var(v.scalar, (implicit[-1], *v.shape)) for v in values]
                case Scatter():
                    results += map(like, output.destinations)
        return self.emit(Par(size, block, tuple(outputs), label), results, implicit)

    def _conform(self, output: Output) -> Output:
        match output:
            case Reduce() | Scan():
                shapes = [atom.shape for atom in output.operator.neutral]
            case Scatter():
                shapes = [array.shape[len(output.indices) :] for array in output.destinations]
            case _:
                return output
        return replace(output, values=tuple(map(self.coerce, output.values, shapes)))

    def map(self, size: Atom, body: Callable[[Var], Sequence[Atom]], label: str) -> list[Atom]:
        return self.par(size, lambda index: [Stack(tuple(body(index)))], label)

    def operator(
        self,
        neutral: Sequence[Atom],
        combine: Callable[[list[Atom], list[Atom]], Sequence[Atom]],
        *,
        commutes: bool = False,
    ) -> Operator:
        """For a histogram, coerce `neutral` to the shape of a bin first."""
        left = [Var(atom.scalar, atom.shape) for atom in neutral]
        right = [Var(atom.scalar, atom.shape) for atom in neutral]

        def combined() -> list[Atom]:
            values = combine([*left], [*right])
            return [self.coerce(v, atom.shape) for v, atom in zip(values, neutral, strict=True)]

        return Operator(self.block([*left, *right], combined), tuple(neutral), commutes)

    # Control

    def if_(
        self,
        condition: Atom,
        then: Callable[[], Sequence[Atom]],
        otherwise: Callable[[], Sequence[Atom]],
    ) -> list[Atom]:
        if condition is TRUE or condition is FALSE:
            return list(then() if condition is TRUE else otherwise())
        first = self.block([], then, is_branch=True)
        second = self.block([], otherwise, is_branch=True)
        pairs = list(zip(first.results, second.results, strict=True))
        if not (first.statements or second.statements or any(a.shape for a, _ in pairs)):
            return [self.select(condition, a, b) for a, b in pairs]
        joined = sizes.BranchSizes(self, condition)
        results = [Var(a.scalar, tuple(map(joined.join, a.shape, b.shape))) for a, b in pairs]
        return self.emit(If(condition, first, second), results, joined.implicit)

    def loop(
        self,
        count: Atom | None,
        inits: Sequence[Atom],
        body: LoopBody,
        *,
        reverse: bool = False,
        hints: Hints = _NO_HINTS,
    ) -> list[Atom]:
        """A `Loop` whose body returns the next carries and then any rows. `count` is a size."""
        block = sizes.loop_body(self, count, inits, body)
        final: dict[Atom, Var] = {size: sizes.fresh_size() for size in block.sizes}
        results = [
            Var(carry.scalar, tuple(final.get(s, s) for s in carry.shape), carry.name)
            for carry in block.params[1:]
        ]
        if count is not None:
            start = self.sub(count, i32(1)) if reverse else ZERO
            block = sizes.with_regular_rows(self, block, len(inits), count, [start, *inits])
            rows = block.results[len(inits) :]
            results += [Var(row.scalar, (count, *row.shape)) for row in rows]
        op = Loop(count, tuple(inits), block, reverse, hints)
        return self.emit(op, results, list(final.values()))

    def while_(
        self,
        inits: Sequence[Atom],
        condition: Callable[[list[Atom]], Atom],
        body: Body,
        hints: Hints = _NO_HINTS,
    ) -> list[Atom]:
        def step(_: Var, carries: list[Atom]) -> list[Atom]:
            following = list(body(carries[1:]))
            return [condition(following), *following]

        going = condition(list(inits))
        assert going.scalar is BOOL
        return self.loop(None, [going, *inits], step, hints=hints)[1:]

    def call(self, function: Function, args: Sequence[Atom]) -> list[Atom]:
        """The sizes of an array must equal in value the arguments that stand for them."""
        given: dict[Atom, Atom] = dict(zip(function.body.params, args, strict=True))
        args = [self.reshape(x, tuple(given.get(s, s) for s in p.shape)) for p, x in given.items()]
        results, implicit = sizes.call_results(self, function, args)
        return self.emit(Call(function, tuple(args)), results, implicit)

    def extern(
        self, name: str, args: Sequence[Atom], parameters: Sequence[WgslType], result: WgslType
    ) -> list[Atom]:
        results = [Var(result.scalar) for _ in range(result.count)]
        return self.emit(Extern(name, tuple(args), tuple(parameters), result), results)

    # Derivatives. Their operands may include integers and booleans, whose derivatives are zero.

    def jvp(self, body: Body, primals: Sequence[Atom], tangents: Sequence[Atom]) -> list[Atom]:
        seeds = tuple(self.coerce(t, p.shape) for t, p in zip(tangents, primals, strict=True))
        block = self._function_block(body, primals)
        values, implicit = sizes.escaping(self, block.results)
        op = Jvp(block, tuple(primals), seeds)
        return self.emit(op, [*values, *map(like, values)], implicit)

    def vjp(self, body: Body, primals: Sequence[Atom], cotangents: Sequence[Atom]) -> list[Atom]:
        block = self._function_block(body, primals)
        values, implicit = sizes.escaping(self, block.results)
        op = Vjp(block, tuple(primals), tuple(cotangents))
        return self.emit(op, [*values, *map(like, primals)], implicit)

    def custom_vjp(self, body: Body, back: Body, args: Sequence[Atom]) -> list[Atom]:
        """`back` gets the arguments and then the results' cotangents."""
        block = self._function_block(body, args)
        cotangents, cotangent_sizes = sizes.escaping(self, block.results)
        params = [*map(like, args), *cotangents]

        def adjoints() -> list[Atom]:
            return [self.coerce(a, x.shape) for a, x in zip(back([*params]), args, strict=True)]

        op = CustomVjp(block, self.block(params, adjoints, cotangent_sizes), tuple(args))
        return self.emit(op, *sizes.escaping(self, block.results))

    def derived(self, values: Atoms, args: Atoms, forward: Body, back: Body) -> list[Atom]:
        def rule(body: Body, seeds: Atoms, shaped_like: Atoms) -> Block:
            def fitted(params: list[Atom]) -> list[Atom]:
                pairs = zip(body(params), shaped_like, strict=True)
                return [self.coerce(found, wanted.shape) for found, wanted in pairs]

            return self._function_block(fitted, [*values, *seeds])

        op = Derived(values, args, rule(forward, args, values), rule(back, values, args))
        return self.emit(op, [*map(like, values)])

    def _function_block(self, body: Body, args: Sequence[Atom]) -> Block:
        params = [like(arg) for arg in args]
        return self.block(params, lambda: body([*params]))
