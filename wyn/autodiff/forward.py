"""Forward mode: every active value travels with its tangent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

from wyn.autodiff.arrays import addition, zeros_like
from wyn.autodiff.operators import active_components, is_sum
from wyn.autodiff.partials import PARTIALS, scaled
from wyn.errors import InternalError
from wyn.mir.builder import Builder, as_array
from wyn.mir.nodes import (
    Atoms,
    Block,
    Call,
    CustomVjp,
    Derived,
    If,
    Index,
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
    Statement,
    Update,
    operator_of,
)
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Var

if TYPE_CHECKING:
    from wyn.autodiff.calls import Derivatives


def push_forward(
    b: Builder,
    derivatives: Derivatives,
    body: Block,
    active: set[Atom],
    primals: Atoms,
    tangents: Atoms,
) -> list[Atom]:
    """Emit `body(*primals)`. Returns its results, and then their tangents."""
    sweep = _Forward(b, derivatives, active)
    sweep.tangents.update(p for p in zip(body.params, tangents, strict=True) if p[0] in active)
    return [*sweep.inline(body, primals), *map(sweep.tangent, body.results)]


class _Forward(Rewriter):
    """A variable that `tangents` lacks has tangent zero."""

    def __init__(self, b: Builder, derivatives: Derivatives, active: set[Atom]) -> None:
        super().__init__(b)
        self._derivatives, self._active = derivatives, active
        self.tangents: dict[Atom, Atom] = {}

    def tangent(self, old: Atom) -> Atom:
        found, primal = self.tangents.get(old), self.atom(old)
        return zeros_like(self.b, primal) if found is None else self.b.reshape(found, primal.shape)

    def _tangents_at(self, olds: Sequence[Atom], positions: Sequence[int]) -> Atoms:
        return tuple(self.tangent(olds[k]) for k in positions)

    def _set_at(self, olds: Sequence[Var], positions: Sequence[int], new: Sequence[Atom]) -> None:
        self.tangents.update((olds[k], t) for k, t in zip(positions, new, strict=True))

    def _active_in(self, olds: Sequence[Var]) -> list[int]:
        return [k for k, old in enumerate(olds) if old in self._active]

    def _plain(self) -> Rewriter:
        copier = Rewriter(self.b)
        copier.env = self.env
        return copier

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        if self._active.isdisjoint(statement.results):
            return self._plain().rewrite(statement)
        match statement.op:
            case If() as branch:
                return self._if(branch, statement.results)
            case Loop() as loop:
                return self._loop(loop, statement.results)
            case Par() as par:
                return self._par(par, statement.results)
            case Call() as call:
                return self._call(statement, call)
            case Derived(_, args, forward):
                values = self._plain().rewrite(statement)
                tangents = self._plain().inline(forward, [*values, *map(self.tangent, args)])
                self.tangents.update(zip(statement.results, tangents, strict=True))
                return values
            case CustomVjp() as custom:
                self._custom(custom, statement.results)
                return self._plain().rewrite(statement)
        (value,) = super().rewrite(statement)
        self.tangents[statement.results[0]] = self._simple_tangent(statement, value)
        return [value]

    def _simple_tangent(self, statement: Statement, value: Atom) -> Atom:
        b = self.b
        match statement.op:
            case Prim(name, args):
                terms = [
                    scaled(b, name, k, self.tangent(arg), value, self.atoms(args))
                    for k, arg in enumerate(args)
                    if arg in self._active and PARTIALS[name][k] is not None
                ]
                return b.convert(reduce(b.add, terms), value.scalar)
            case Index(array, indices):
                return b.index(self.tangent(array), *self.atoms(indices))
            case Update(array, indices, new):
                return b.update(self.tangent(array), self.atoms(indices), self.tangent(new))
            case Reshape(array, shape):
                return b.reshape(self.tangent(array), self.atoms(shape))
            case Literal(elements):
                return b.literal([*map(self.tangent, elements)])
        raise InternalError(f"no forward rule for {type(statement.op).__name__}")

    def _if(self, branch: If, results: tuple[Var, ...]) -> list[Atom]:
        moving = self._active_in(results)

        def run(block: Block) -> list[Atom]:
            return [*self.inline(block), *self._tangents_at(block.results, moving)]

        values = self.b.if_(
            self.atom(branch.condition), lambda: run(branch.then), lambda: run(branch.otherwise)
        )
        self._set_at(results, moving, values[len(results) :])
        return values[: len(results)]

    def _call(self, statement: Statement, call: Call) -> list[Atom]:
        results = statement.results
        varied, wanted = (tuple(a in self._active for a in each) for each in (call.args, results))
        tangents = [self.tangent(arg) for arg in call.args if arg in self._active]
        derivative = self._derivatives.forward(call.function, varied, wanted)
        values = self.b.call(derivative, [*self.atoms(call.args), *tangents])
        self._set_at(results, self._active_in(results), values[len(results) :])
        return self.reshaped(statement, values[: len(results)])

    def _custom(self, custom: CustomVjp, results: tuple[Var, ...]) -> None:
        given, moving = self._active_in(custom.body.params), self._active_in(results)
        self._set_at(custom.body.params, given, self._tangents_at(custom.args, given))
        self.inline(custom.body, self.atoms(custom.args))
        self._set_at(results, moving, self._tangents_at(custom.body.results, moving))

    def _loop(self, loop: Loop, results: tuple[Var, ...]) -> list[Atom]:
        n = len(loop.inits)
        carried = sorted({*self._active_in(loop.carries), *self._active_in(results[:n])})
        stacked = self._active_in(results[n:])

        def body(index: Var, carries: list[Atom]) -> list[Atom]:
            self._set_at(loop.carries, carried, carries[n:])
            values = self.inline(loop.body, [index, *carries[:n]])
            following = self._tangents_at(loop.next_carries, carried)
            return [*values[:n], *following, *values[n:], *self._tangents_at(loop.rows, stacked)]

        inits = [*self.atoms(loop.inits), *self._tangents_at(loop.inits, carried)]
        count = None if loop.count is None else self.atom(loop.count)
        values = self.b.loop(count, inits, body, reverse=loop.reverse, hints=loop.hints)
        finals, rows = values[: len(inits)], values[len(inits) :]
        self._set_at(results, carried, finals[n:])
        self._set_at(results[n:], stacked, rows[len(loop.rows) :])
        return [*finals[:n], *rows[: len(loop.rows)]]

    def _par(self, par: Par, results: tuple[Var, ...]) -> list[Atom]:
        groups = list(par.grouped(results))
        moving = [self._moving(output, own) for output, own in groups]
        operators = list(map(self._operators, par.outputs, moving))
        bases = [
            self._tangents_at(output.destinations, ks) if isinstance(output, Scatter) else ()
            for output, ks in zip(par.outputs, moving, strict=True)
        ]

        def body(index: Var) -> list[Output]:
            self.inline(par.body, [index])
            parts = map(self._outputs, par.outputs, moving, operators, bases)
            return [output for part in parts for output in part]

        values = iter(self.b.par(self.atom(par.size), body, par.label))
        primals = []
        for (_, own), ks in zip(groups, moving, strict=True):
            primals += [next(values) for _ in own]
            self._set_at(own, ks, [next(values) for _ in ks])
        return primals

    def _moving(self, output: Output, results: tuple[Var, ...]) -> list[int]:
        if (operator := operator_of(output)) is None:
            return self._active_in(results)
        return active_components(operator, results, self._active)

    def _operators(self, output: Output, moving: list[int]) -> list[Operator]:
        """One operator on values and tangents together or, for a sum, one for each tangent too."""
        b, old = self.b, operator_of(output)
        if old is None:
            return []
        starts = self._tangents_at(old.neutral, moving)
        if is_sum(old, moving):
            sums = [replace(addition(b, s.scalar, s.shape), neutral=(s,)) for s in starts]
            return [self._plain().operator(old), *sums]
        n = len(old.neutral)

        def combine(left: list[Atom], right: list[Atom]) -> list[Atom]:
            self._set_at(old.body.params[:n], moving, left[n:])
            self._set_at(old.body.params[n:], moving, right[n:])
            values = self.inline(old.body, [*left[:n], *right[:n]])
            return [*values, *self._tangents_at(old.body.results, moving)]

        # It no longer commutes: in a tie of `min` or `max`, the first tangent wins.
        return [b.operator([*self.atoms(old.neutral), *starts], combine)]

    def _outputs(
        self, old: Output, moving: list[int], operators: list[Operator], bases: Atoms
    ) -> list[Output]:
        primal = self.output(old, operators[0] if operators else None)
        tangents = self._tangents_at(old.values, moving)
        if len(operators) <= 1:
            return [_joined(primal, tangents, bases)]
        outputs = [primal]
        for k, operator in enumerate(operators[1:]):
            outputs.append(_summing(primal, tangents[k], operator, bases[k : k + 1]))
        return outputs


def _joined(primal: Output, tangents: Atoms, bases: Atoms) -> Output:
    """An output that treats the tangents as further values, so that they go where those go."""
    if isinstance(primal, Scatter):
        primal = replace(primal, destinations=(*primal.destinations, *map(as_array, bases)))
    return replace(primal, values=primal.values + tangents)


def _summing(primal: Output, tangent: Atom, operator: Operator, bases: Atoms) -> Output:
    """An output like the sum `primal`, for one tangent."""
    if isinstance(primal, Scatter):
        primal = replace(primal, destinations=tuple(map(as_array, bases)))
    assert isinstance(primal, Reduce | Scan | Scatter)
    return replace(primal, values=(tangent,), operator=operator)
