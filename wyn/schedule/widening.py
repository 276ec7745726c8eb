"""Accumulates sums in a wider float where their own would lose most of what is added.

That is any sum of `f16`s and, in native code, a long histogram of `f32`s: a bin may be crowded.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

from wyn.base.scalars import F16, F32, F64, Scalar
from wyn.mir.builder import Builder, as_array
from wyn.mir.nodes import Function, Output, Par, Scatter, Statement, operator_of
from wyn.mir.queries import component_prims
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Var, i32
from wyn.schedule.forecast import Forecast

FEWEST_TO_CROWD = 1 << 15  # elements; so many roundings in one bin may cost a part in a thousand


def sums_floats(output: Output, scalar: Scalar) -> bool:
    """Whether it only adds up scalars, of which some have this type."""
    operator = operator_of(output)
    if operator is None or any(value.shape for value in output.values):
        return False
    is_sum = set(component_prims(operator) or "?") == {"add"}
    return is_sum and any(value.scalar is scalar for value in output.values)


def widen_sums(function: Function, forecast: Forecast, *, has_f64: bool) -> Function:
    def may_crowd(par: Par, output: Output) -> bool:
        if not (has_f64 and isinstance(output, Scatter)) or output.unique:
            return False
        # Converting the bins must not outweigh the updates.
        bins = reduce(partial(forecast.prim, "mul"), output.destinations[0].shape)
        least = forecast.prim("max", forecast.prim("div", bins, i32(4)), i32(FEWEST_TO_CROWD))
        return sums_floats(output, F32) and bool(
            forecast.predict(forecast.prim("le", least, par.size))
        )

    pars = [s.op for s in function.body.walk() if isinstance(s.op, Par)]
    wider = {
        output: {F16: F32} if sums_floats(output, F16) else {F32: F64}
        for par in pars
        for output in par.outputs
        if sums_floats(output, F16) or may_crowd(par, output)
    }
    return _Widener(function, wider).function(function) if wider else function


class _Widener(Rewriter):
    def __init__(self, function: Function, wider: dict[Output, dict[Scalar, Scalar]]) -> None:
        super().__init__(Builder(function.site))
        self._wider = wider

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        par = statement.op
        if not isinstance(par, Par) or self._wider.keys().isdisjoint(par.outputs):
            return super().rewrite(statement)
        b, operators, starts = self.b, self.operators(par), dict[Output, list[Atom]]()

        def widened(output: Output, atoms: Sequence[Atom]) -> list[Atom]:
            types = self._wider[output]
            return [
                self._converted(a, types.get(a.scalar, a.scalar), par) for a in self.atoms(atoms)
            ]

        for position, output in enumerate(par.outputs):
            if output in self._wider and (old := operator_of(output)):
                neutral = widened(output, old.neutral)
                operators[position] = b.operator(
                    neutral, lambda x, y: [*map(b.add, x, y)], commutes=True
                )
                starts[output] = widened(
                    output, output.destinations if isinstance(output, Scatter) else ()
                )

        def outputs(index: Var) -> list[Output]:
            self.inline(par.body, [index])
            copies = list(map(self.output, par.outputs, operators))
            for position, output in enumerate(par.outputs):
                if output in self._wider:
                    copy = replace(copies[position], values=tuple(widened(output, output.values)))
                    if isinstance(copy, Scatter):
                        copy.destinations = tuple(map(as_array, starts[output]))
                    copies[position] = copy
            return copies

        results = b.par(self.atom(par.size), outputs, par.label)
        pairs = zip(results, statement.results, strict=True)
        return [self._converted(new, old.scalar, par) for new, old in pairs]

    def _converted(self, atom: Atom, to: Scalar, par: Par) -> Atom:
        b = self.b
        if atom.scalar is to or not atom.shape:
            return b.convert(atom, to) if atom.scalar is not to else atom
        rows = b.map(
            atom.shape[0], lambda i: [self._converted(b.index(atom, i), to, par)], par.label
        )
        return rows[0]
