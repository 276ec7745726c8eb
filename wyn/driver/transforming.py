"""Wraps an entry's MIR in a derivative or a map. The later passes then treat it as any other."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice

from wyn.base.signature import Signature, Type, leaves, sum_tags
from wyn.driver.transformations import (
    Derivative,
    Flatten,
    Grad,
    Jacobian,
    Jvp,
    Transformation,
    Vjp,
    Vmap,
    listed,
)
from wyn.front.specialize.entry import Parameters
from wyn.mir.builder import Builder
from wyn.mir.nodes import Function
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import TRUE, Atom, Shape, const


def transform(
    b: Builder,
    function: Function,
    inner: Signature,
    transformation: Transformation,
    constants: Mapping[str, int],
) -> Function:
    """`function` has the signature `inner`, and was lowered with the same `constants`."""
    outer = transformation.signature(inner)
    parameters = Parameters.of(outer, constants)
    supply = iter(parameters.leaves)
    arguments: dict[str, list[Atom]] = {
        name: list(islice(supply, len(leaves(type_)))) for name, type_ in outer.parameters
    }
    sizes = [parameters.sizes[name] for name in inner.size_names()]

    def call(given: Sequence[Atom]) -> list[Atom]:
        return Rewriter(b).inline(function.body, [*sizes, *given])

    match transformation:
        case Flatten(_, kept):
            results = call(parameters.leaves)
            results = [results[position] for position in kept]
        case Vmap(over):

            def row(index: Atom) -> list[Atom]:
                named = ((name, leaf) for name, each in arguments.items() for leaf in each)
                return call([b.index(x, index) if name in over else x for name, x in named])

            results = b.map(arguments[over[0]][0].shape[0], row, "vmap")
        case _:
            results = _Differentiator(b, call, inner, transformation, arguments).results()
    return b.finish(function.name, parameters.all, results)


class _Differentiator:
    """`x` has the leaves that vary. Only their floats are given to the derivative."""

    def __init__(
        self,
        b: Builder,
        call: Callable[[Sequence[Atom]], list[Atom]],
        inner: Signature,
        derivative: Derivative,
        arguments: dict[str, list[Atom]],
    ) -> None:
        self.b, self._call, self._derivative = b, call, derivative
        self._x_type, self._y_type, _ = derivative.parts(inner)
        self._y_count, self._result_count = len(leaves(self._y_type)), len(leaves(inner.result))
        self._arguments = {name: arguments.pop(name) for name, _ in inner.parameters}
        self._seed = [leaf for each in arguments.values() for leaf in each]
        self.x = [leaf for name in listed(derivative.wrt) for leaf in self._arguments[name]]

    def results(self) -> list[Atom]:
        match derivative := self._derivative:
            case Grad():
                one = const(leaves(self._y_type)[0].scalar, 1)
                values, slopes = self._reverse([one])
                if derivative.with_value:
                    return [*values, *slopes]
            case Vjp():
                values, slopes = self._reverse(self._seed)
            case Jvp():
                values, slopes = self._forward(self._seed)
            case Jacobian(mode=mode):
                values = self._at(_floats(self.x))
                y = values[: self._y_count]
                slopes = self._by_rows(y) if mode == "reverse" else self._by_columns(y)
        y, aux = values[: self._y_count], values[self._y_count :]
        return [*(y if derivative.with_value else []), *slopes, *aux]

    def _at(self, floats: Sequence[Atom]) -> list[Atom]:
        supply, arguments = iter(floats), dict(self._arguments)
        for name in listed(self._derivative.wrt):
            arguments[name] = [next(supply) if x.scalar.is_float else x for x in arguments[name]]
        return self._call([leaf for each in arguments.values() for leaf in each])

    def _reverse(self, cotangents: Sequence[Atom]) -> tuple[list[Atom], list[Atom]]:
        atoms = self.b.vjp(self._at, _floats(self.x), cotangents)
        values, adjoints = atoms[: self._result_count], atoms[self._result_count :]
        return values, self._completed(self._x_type, self.x, adjoints)

    def _forward(self, tangents: Sequence[Atom]) -> tuple[list[Atom], list[Atom]]:
        atoms = self.b.jvp(self._at, _floats(self.x), _floats(tangents))
        values, pushed = atoms[: self._result_count], atoms[self._result_count :]
        y = values[: self._y_count]
        return values, self._completed(self._y_type, y, _floats(pushed[: self._y_count]))

    def _completed(self, type_: Type, value: Sequence[Atom], floats: Sequence[Atom]) -> list[Atom]:
        """A derivative has zero for each integer and boolean, but a sum keeps its constructor."""
        supply = iter(floats)
        return [
            next(supply) if x.scalar.is_float else x if is_tag else self.b.zeros(x.scalar, x.shape)
            for x, is_tag in zip(value, sum_tags(type_), strict=True)
        ]

    def _by_rows(self, y: Sequence[Atom]) -> list[Atom]:
        def row(position: int, at: list[Atom]) -> list[Atom]:
            def leaf(floats: Sequence[Atom]) -> list[Atom]:
                return [self._at(floats)[position]]

            _, *adjoints = self.b.vjp(leaf, _floats(self.x), [self._unit(y[position], at)])
            return self._completed(self._x_type, self.x, adjoints)

        return [x for k, leaf in enumerate(y) for x in self._each(leaf.shape, partial(row, k))]

    def _by_columns(self, y: Sequence[Atom]) -> list[Atom]:
        b, floats = self.b, _floats(self.x)

        def column(position: int, at: list[Atom]) -> list[Atom]:
            def varied(one: Sequence[Atom]) -> list[Atom]:
                return self._at([*floats[:position], *one, *floats[position + 1 :]])[: len(y)]

            x = floats[position]
            return b.jvp(varied, [x], [self._unit(x, at)])[len(y) :]

        columns = [self._each(x.shape, partial(column, k)) for k, x in enumerate(floats)]

        def row(position: int, at: list[Atom]) -> list[Atom]:
            def element(x: Atom, block: Atom, where: list[Atom]) -> list[Atom]:
                return [b.convert(b.index(block, *where, *at), x.scalar)]

            pairs = zip(floats, columns, strict=True)
            parts = [self._each(x.shape, partial(element, x, c[position]))[0] for x, c in pairs]
            return self._completed(self._x_type, self.x, parts)

        return [x for k, leaf in enumerate(y) for x in self._each(leaf.shape, partial(row, k))]

    def _unit(self, like: Atom, at: list[Atom]) -> Atom:
        """One at `at`, and zero elsewhere."""

        def element(where: list[Atom]) -> list[Atom]:
            is_there: Atom = TRUE
            for pair in zip(at, where, strict=True):
                is_there = self.b.prim("and", is_there, self.b.prim("eq", *pair))
            return [self.b.convert(is_there, like.scalar)]

        return self._each(like.shape, element)[0]

    def _each(self, shape: Shape, body: Callable[[list[Atom]], list[Atom]]) -> list[Atom]:
        """What `body` gives for the indices of each element of an array."""
        if not shape:
            return body([])
        return self.b.map(
            shape[0], lambda i: self._each(shape[1:], lambda rest: body([i, *rest])), "jacobian"
        )


def _floats(atoms: Sequence[Atom]) -> list[Atom]:
    return [atom for atom in atoms if atom.scalar.is_float]
