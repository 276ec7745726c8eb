"""Finds the checks that cannot fail, and the accesses that are in range.

It reasons on linear forms over the integers. That is sound for wrapping arithmetic, because a
value that is congruent to its form equals the form whenever the form is shown to fit in an `i32`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeAlias

from wyn.base.scalars import I32
from wyn.mir.analysis.affine import Form, combined, form_of
from wyn.mir.folding import is_in_range, prim_of
from wyn.mir.nodes import Block, Check, Function, If, Index, Loop, Par, Statement, Update
from wyn.mir.values import ZERO, Atom, Const, Var

Fact: TypeAlias = tuple[Atom, int, Atom]
"""`(low, gap, high)` says that `low + gap <= high`."""

_DEPTH = 6
_STEPS = 200  # of search, for one check or branch
_SMALL = 64
_LARGEST = 2**31 - 1


class Bounds:
    """`proven` holds the checks that sizes, iteration ranges and enclosing branches imply.

    `ensures` may vouch for a fact about two sizes. With it, the code is taken to stop at a failed
    check, and `proven` also holds each `Index` and `Update` that is in range.
    """

    def __init__(
        self, function: Function, ensures: Callable[[Atom, int, Atom], bool] | None = None
    ) -> None:
        self._ensures = ensures
        self.proven: set[Statement] = set()
        self._lower: defaultdict[Var, list[Form]] = defaultdict(list)
        self._upper: defaultdict[Var, list[Form]] = defaultdict(list)
        self._steps = 0
        self._visit(function.body)

    def _visit(self, block: Block) -> None:
        with ExitStack() as passed:
            for index in block.params if self._ensures else ():
                if index.below is not None:
                    passed.enter_context(self._assuming(_iteration_facts(index, index.below)))
            self._statements(block, passed)

    def _statements(self, block: Block, passed: ExitStack) -> None:
        for statement in block.statements:
            self._steps = _STEPS
            match statement.op:
                case Check(condition) if self._holds(condition):
                    self.proven.add(statement)
                case Check(condition) if self._ensures:
                    passed.enter_context(self._assuming(self._facts(condition, True)))
                case Index(array, indices) | Update(array, indices) if self._ensures:
                    if all(map(self._is_in_range, indices, array.shape)):
                        self.proven.add(statement)
                case If(condition, then, otherwise):
                    for branch, holds in ((then, True), (otherwise, False)):
                        with self._assuming(self._facts(condition, holds)):
                            self._visit(branch)
                case Par(count, body=body) | Loop(count, body=body) if count and not self._ensures:
                    index = body.params[0]
                    with self._assuming(_iteration_facts(index, count)):
                        self._visit(body)
                case op:
                    for inner in op.blocks():
                        self._visit(inner)

    @contextmanager
    def _assuming(self, facts: Iterator[Fact]) -> Iterator[None]:
        added = []
        self._steps = _STEPS
        for low, gap, high in facts:
            slack = self._slack(low, gap, high)
            for var in [var for var in slack if var is not None and abs(slack[var]) == 1]:
                if var is _innermost(slack):
                    added.append(self._lower[var] if slack[var] > 0 else self._upper[var])
                    added[-1].append(combined({var: 1}, slack, -slack[var]))
        yield
        for bounds in added:
            bounds.pop()

    def _facts(self, condition: Atom, holds: bool, depth: int = 2 * _DEPTH) -> Iterator[Fact]:
        """What follows from a condition, or from its opposite."""
        prim = prim_of(condition) if depth else None
        match prim and (prim.name, prim.args):
            case "not", (inner,):
                yield from self._facts(inner, not holds, depth - 1)
            case ("and", (a, b)) | ("select", (a, b, Const(value=False))) if holds:
                for part in (a, b):
                    yield from self._facts(part, holds, depth - 1)
            case ("or", (a, b)) | ("select", (a, Const(value=True), b)) if not holds:
                for part in (a, b):
                    yield from self._facts(part, holds, depth - 1)
            case "in_range", (index, size) if holds:
                yield from ((ZERO, 0, index), (index, 1, size))
            case ((("lt" | "le") as name), (a, b)) if a.scalar is I32:
                gap = int(holds == (name == "lt"))
                yield (a, gap, b) if holds else (b, gap, a)
            case ((("eq" | "ne") as name), (a, b)) if a.scalar is I32 and holds == (name == "ne"):
                for low, high in ((a, b), (b, a)):
                    if self._shows(low, 0, high):
                        yield low, 1, high

    def _holds(self, condition: Atom, depth: int = _DEPTH) -> bool:
        prim = prim_of(condition) if depth else None
        match prim and (prim.name, prim.args):
            case "and", (a, b):
                return self._holds(a, depth - 1) and self._holds(b, depth - 1)
            case "or", (a, b):
                return self._holds(b, depth - 1) or self._holds(a, depth - 1)
            case "in_range", (index, size):
                return self._is_in_range(index, size)
            case ((("lt" | "le" | "ne") as name), (a, b)) if a.scalar is I32:
                return self._shows(b, 1, a) if name == "ne" else self._shows(a, name == "lt", b)
        return False

    def _is_in_range(self, index: Atom, size: Atom) -> bool:
        return is_in_range(index, size) or (
            self._shows(ZERO, 0, index) and self._shows(index, 1, size)
        )

    def _shows(self, low: Atom, gap: int, high: Atom) -> bool:
        return self._is_natural(self._slack(low, gap, high))

    def _slack(self, low: Atom, gap: int, high: Atom) -> Form:
        return combined(combined(self._exact(high), self._exact(low), -1), {None: -gap})

    def _exact(self, atom: Atom) -> Form:
        """A form that equals `atom`."""
        form = form_of(atom, _DEPTH)
        if isinstance(atom, Const) or atom in form:
            return form
        above, below = combined(form, {None: _LARGEST + 1}), combined({None: _LARGEST}, form, -1)
        return form if self._is_natural(above) and self._is_natural(below) else {atom: 1}

    def _is_natural(self, form: Form) -> bool:
        """Replace the innermost variable with each bound on it, until only a constant is left."""
        var = _innermost(form)
        if var is None:
            return form.get(None, 0) >= 0
        self._steps -= 1
        rest, from_below = combined(form, {var: form[var]}, -1), form[var] > 0
        if (multiple := self._as_dividend(var, form[var])) and self._is_natural(
            combined(rest, multiple)
        ):
            return True
        return self._is_ensured(form) or (
            self._steps > 0
            and any(
                all(self._is_natural(combined(rest, case, form[var])) for case in cases)
                for cases in self._bounds(var, from_below)
            )
        )

    def _as_dividend(self, var: Var, factor: int) -> Form | None:
        """A lower bound on `factor * var`, if that undoes a division: c (x / c) <= x."""
        match (prim := prim_of(var)) and (prim.name, prim.args):
            case "div", (x, Const(value=by)) if by > 0 and factor < 0 and factor % by == 0:
                return combined({}, self._exact(x), factor // by)
        return None

    def _is_ensured(self, form: Form) -> bool:
        """Whether it compares sizes, give or take a little, in a way that is vouched for."""
        sides = {factor: var for var, factor in form.items() if var and var.is_natural}
        gap = -form.get(None, 0)
        if self._ensures is None or len(sides) != len(form) - (None in form) or abs(gap) > _SMALL:
            return False
        return sides.keys() <= {1, -1} and self._ensures(
            sides.get(-1, ZERO), gap, sides.get(1, ZERO)
        )

    def _bounds(self, var: Var, from_below: bool) -> Iterator[list[Form]]:
        """Lists of forms, one of each of which is a bound on `var`."""
        yield from ([bound] for bound in (self._lower if from_below else self._upper)[var][-3:])
        if var.below is not None and not from_below and var.definition:
            yield [combined(self._exact(var.below), {None: -1})]
        least = 0 if var.is_natural else -_LARGEST - 1
        yield [{None: least if from_below else _LARGEST}]
        prim = prim_of(var)
        match prim and (prim.name, prim.args):
            case ((("min" | "max") as name), both) if from_below == (name == "max"):
                yield from ([self._exact(arg)] for arg in both)
            case (("min" | "max" | "select"), (*_, a, b)):
                yield [self._exact(a), self._exact(b)]
            case "mod", (_, divisor) if self._shows(ZERO, 1, divisor):
                yield [{} if from_below else combined(self._exact(divisor), {None: -1})]
            case "div", (Var(below=Const(value=count)), Const(value=by)) if (
                not from_below and by > 0
            ):
                yield [{None: (count - 1) // by}]
            case "div" | "shr", (a, b) if not from_below and a.is_natural and b.is_natural:
                yield [self._exact(a)]
            case "and", (_, Const(value=mask)) if mask >= 0 and not from_below:
                yield [{None: mask}]


def _iteration_facts(index: Var, count: Atom) -> Iterator[Fact]:
    """A count that was clamped at zero is the unclamped one, since the body runs."""
    prim = prim_of(count)
    yield from ((ZERO, 1, count), (index, 1, count))
    if prim is not None and prim.name == "max" and prim.args[1] is ZERO:
        yield index, 1, prim.args[0]


def _innermost(form: Form) -> Var | None:
    variables = (var for var in form if var is not None)
    return max(variables, key=lambda var: (var.depth, var.definition is not None), default=None)
