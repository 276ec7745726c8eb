"""Finds the index checks that cannot fail.

It reasons on linear forms over the integers. That is sound for wrapping arithmetic, because a
value that is congruent to its form equals the form whenever the form is shown to fit in an `i32`.
"""

from __future__ import annotations

from collections import defaultdict
from typing import TypeAlias

from wyn.mir.folding import prim_of
from wyn.mir.nodes import Block, Check, Function, If, Statement
from wyn.mir.values import Atom, Const, Var
from wyn.scalars import I32

Form: TypeAlias = dict[Var | None, int]
"""The coefficient of each variable, with the constant under None."""

_DEPTH = 5
_LARGEST = 2**31 - 1


def _sum(a: Form, b: Form, scale: int = 1) -> Form:
    total = dict(a)
    for var, coefficient in b.items():
        total[var] = total.get(var, 0) + scale * coefficient
    return {var: coefficient for var, coefficient in total.items() if coefficient}


def _form(atom: Atom, depth: int = _DEPTH) -> Form:
    if isinstance(atom, Const):
        return {None: atom.value}
    prim = prim_of(atom)
    if prim is None or depth == 0 or prim.name not in ("add", "sub", "mul"):
        return {atom: 1}
    a, b = (_form(arg, depth - 1) for arg in prim.args)
    if prim.name != "mul":
        return _sum(a, b, 1 if prim.name == "add" else -1)
    for factor, other in ((a, b), (b, a)):
        if factor.keys() <= {None}:
            return _sum({}, other, factor.get(None, 0))
    return {atom: 1}


class Bounds:
    """`proven` holds the checks that sizes, iteration ranges and enclosing branches imply."""

    def __init__(self, function: Function) -> None:
        self.proven: set[Statement] = set()
        self._lower: defaultdict[Var, list[Form]] = defaultdict(list)
        self._upper: defaultdict[Var, list[Form]] = defaultdict(list)
        self._visit(function.body)

    def _visit(self, block: Block) -> None:
        for statement in block.statements:
            match statement.op:
                case Check(condition) if self._holds(condition):
                    self.proven.add(statement)
                case If(condition, then, otherwise):
                    self._visit_branch(then, condition, holds=True)
                    self._visit_branch(otherwise, condition, holds=False)
                case op:
                    for inner in op.blocks():
                        self._visit(inner)

    def _visit_branch(self, block: Block, condition: Atom, *, holds: bool) -> None:
        added: list[list[Form]] = []
        self._assume(condition, holds, added, _DEPTH * 2)
        self._visit(block)
        for bounds in added:
            bounds.pop()

    def _assume(self, condition: Atom, holds: bool, added: list[list[Form]], depth: int) -> None:
        prim = prim_of(condition)
        if prim is None or depth == 0:
            return
        match prim.name, prim.args:
            case "not", (inner,):
                self._assume(inner, not holds, added, depth - 1)
            case ("and" | "or") as name, both if holds == (name == "and"):
                for part in both:
                    self._assume(part, holds, added, depth - 1)
            case "select", (a, b, Const(value=False)) if holds:
                for part in (a, b):
                    self._assume(part, holds, added, depth - 1)
            case "select", (a, Const(value=True), b) if not holds:
                for part in (a, b):
                    self._assume(part, holds, added, depth - 1)
            case "in_range", (index, size) if holds:
                self._assume_less(None, index, 0, added)
                self._assume_less(index, size, 1, added)
            case ("lt" | "le") as name, (a, b) if a.scalar is I32:
                gap = int(holds == (name == "lt"))
                self._assume_less(*((a, b) if holds else (b, a)), gap, added)
            case ("eq" | "ne") as name, (a, b) if a.scalar is I32 and holds == (name == "ne"):
                for low, high in ((a, b), (b, a)):
                    if self._is_natural(_sum(_form(high), _form(low), -1)):
                        self._assume_less(low, high, 1, added)

    def _assume_less(self, low: Atom | None, high: Atom, gap: int, added: list[list[Form]]) -> None:
        """Note that `low + gap <= high`, where None stands for zero."""
        forms = ({} if low is None else _form(low)), _form(high)
        if not all(map(self._fits, forms)):
            return
        slack = _sum(_sum(forms[1], forms[0], -1), {None: -gap})
        indices = [var for var in slack if var is not None and abs(slack[var]) == 1]
        if indices:
            var = max(indices, key=lambda var: var.depth)
            rest = _sum(slack, {var: slack[var]}, -1)
            bounds = self._lower[var] if slack[var] > 0 else self._upper[var]
            bounds.append(_sum({}, rest, -slack[var]))
            added.append(bounds)

    def _holds(self, condition: Atom) -> bool:
        prim = prim_of(condition)
        if prim is None or prim.name != "in_range":
            return False
        index, size = prim.args
        form = _form(index)
        return self._is_natural(form) and any(
            self._is_natural(_sum(_sum(limit, form, -1), {None: -1})) for limit in self._least(size)
        )

    def _least(self, size: Atom) -> list[Form]:
        return [{size: 1}] if isinstance(size, Var) else [_form(size)]

    def _fits(self, form: Form) -> bool:
        above = _sum(form, {None: _LARGEST + 1})
        return self._is_natural(above) and self._is_natural(_sum({None: _LARGEST}, form, -1))

    def _is_natural(self, form: Form, depth: int = _DEPTH) -> bool:
        """Replace the innermost variable with each bound on it, until only a constant is left."""
        variables = [var for var in form if var is not None]
        if not variables:
            return form.get(None, 0) >= 0
        if depth == 0:
            return False
        var = max(variables, key=lambda var: (var.depth, var.definition is not None))
        rest = _sum(form, {var: form[var]}, -1)
        bounds = self._lower_bounds(var) if form[var] > 0 else self._upper_bounds(var)
        return any(self._is_natural(_sum(rest, bound, form[var]), depth - 1) for bound in bounds)

    def _lower_bounds(self, var: Var) -> list[Form]:
        return [*self._lower[var][-2:], {None: 0 if var.is_natural else -_LARGEST - 1}]

    def _upper_bounds(self, var: Var) -> list[Form]:
        bounds = self._upper[var][-2:]
        if var.below is not None:
            bounds.append(_sum(self._positive_size(var.below), {None: -1}))
        prim = prim_of(var)
        match prim and (prim.name, prim.args):
            case "min", (a, b):
                bounds += [{x: 1} if isinstance(x, Var) else _form(x) for x in (a, b)]
            case ("mod", (_, Const(value=limit))) if limit > 0:
                bounds.append({None: limit - 1})
            case ("and", (_, Const(value=mask))) if mask >= 0:
                bounds.append({None: mask})
        return [*bounds, {None: _LARGEST}]

    def _positive_size(self, size: Atom) -> Form:
        """The form of a count that has iterations, so that `max(x, 0)` is `x`."""
        prim = prim_of(size)
        if prim is not None and prim.name == "max" and _form(prim.args[1]) == {None: 0}:
            form = _form(prim.args[0])
            if self._fits(form):
                return form
        return {size: 1} if isinstance(size, Var) else _form(size)
