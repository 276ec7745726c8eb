"""Finds a reduction whose operands each ignore some axes of its launch, as in a matrix product.

The points of a patch that share a row then need the same *left* values at each index of the
reduction, and those that share a column the same *right* ones.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations

from wyn.mir.nodes import Block, Check, If, Index, Par, Prim, Reduce, Reshape, Statement
from wyn.mir.queries import component_prims, needed_with_checks
from wyn.mir.sizes import needed_for
from wyn.mir.values import Atom, Const, Var
from wyn.schedule.launch import Launch

_REDUCED, _LOADED = -1, -2  # among axes: depends on the reduction's index, and on a load by that

_Axes = frozenset[int]


@dataclass(frozen=True, slots=True)
class Side:
    """`statements` compute `values` for one row or column, at one index of the reduction."""

    axes: tuple[int, ...]
    statements: Sequence[Statement]
    values: Sequence[Var]
    walks_rows: bool  # whether neighbouring indices of the reduction load neighbouring elements


@dataclass(frozen=True, slots=True)
class Contraction:
    """`pars` are sums directly inside one another. `steps` make a term of the sides' values."""

    statement: Statement
    pars: Sequence[Par]
    sides: tuple[Side, Side]  # left and right
    steps: Sequence[Statement]


def find_contraction(launch: Launch) -> Contraction | None:
    depends: dict[Atom, _Axes] = {i: frozenset([axis]) for axis, i in enumerate(launch.indices)}
    for position, statement in enumerate(launch.body.statements):
        if _is_reduction(statement):
            before = launch.body.statements[:position]
            if found := _Finder(statement, before, depends.copy()).contraction():
                return found
        axes = _union(depends, statement.free)
        depends.update(dict.fromkeys((*statement.results, *statement.sizes), axes))
    return None


def _union(depends: dict[Atom, _Axes], atoms: Iterable[Atom]) -> _Axes:
    return frozenset().union(*(depends.get(atom, ()) for atom in atoms))


def _is_reduction(statement: Statement) -> bool:
    op = statement.op
    is_scalar = not any(result.shape for result in statement.results)
    return is_scalar and isinstance(op, Par) and all(isinstance(o, Reduce) for o in op.outputs)


def _is_sum(par: Par) -> bool:
    output, *others = par.outputs
    if others or not isinstance(output, Reduce) or component_prims(output.operator) != ["add"]:
        return False
    (neutral,) = output.operator.neutral
    return isinstance(neutral, Const) and neutral.value == 0


def _is_straight(statement: Statement) -> bool:
    if isinstance(statement.op, If):
        is_scalar = not any(result.shape for result in statement.results)
        return is_scalar and all(
            _is_straight(s) for b in statement.op.blocks() for s in b.statements
        )
    return isinstance(statement.op, Prim | Index | Reshape | Check)


def _nested_sums(par: Par) -> tuple[list[Par], list[Statement]]:
    """The sums that only add up an inner sum, and the statements of them all."""
    if not par.body.statements:
        return [par], []
    *before, last = par.body.statements
    if not (isinstance(inner := last.op, Par) and _is_sum(par) and _is_sum(inner)):
        return [par], par.body.statements
    pars, statements = _nested_sums(inner)
    outside = {*par.body.free}
    is_regular = all(isinstance(p.size, Const) or p.size in outside for p in pars)
    if last.results != par.body.results or not is_regular:
        return [par], par.body.statements
    return [par, *pars], [*before, *statements]


class _Finder:
    def __init__(
        self, statement: Statement, before: Sequence[Statement], depends: dict[Atom, _Axes]
    ) -> None:
        assert isinstance(statement.op, Par)
        self._statement, self._before, self._depends = statement, before, depends
        self._pars, self._body = _nested_sums(statement.op)
        depends.update({par.index: frozenset([_REDUCED]) for par in self._pars})
        for inner in self._body:
            axes = _union(depends, inner.free)
            if _REDUCED in axes and any(var.shape for var in inner.free):
                axes |= {_LOADED}
            depends.update(dict.fromkeys(inner.results, axes))

    def contraction(self) -> Contraction | None:
        if not all(map(_is_straight, self._body)):
            return None
        loaded = [self._depends[r] for s in self._body for r in s.results if not r.shape]
        kinds = sorted({axes for axes in loaded if _LOADED in axes}, key=sorted)
        pairs = [(a - b, b - a) for a, b in permutations(kinds, 2) if a - b and b - a]
        pairs = [(rows, columns) for rows, columns in pairs if max(rows) < max(columns)]
        if not pairs:
            return None
        rows, columns = max(pairs, key=lambda pair: len(pair[0] | pair[1]))
        if _union(self._depends, [par.size for par in self._pars]) & (rows | columns):
            return None
        return self._split(rows, columns)

    def _split(self, rows: _Axes, columns: _Axes) -> Contraction | None:
        def ignores(atoms: Iterable[Atom], axes: _Axes) -> bool:
            return axes.isdisjoint(_union(self._depends, atoms))

        def is_staged(atom: Atom) -> bool:
            is_loaded = not atom.shape and _LOADED in self._depends.get(atom, ())
            return is_loaded and (ignores([atom], rows) or ignores([atom], columns))

        checks = [s for s in self._body if isinstance(s.op, Check)]
        left_checks = [s for s in checks if ignores(s.free, columns)]
        right_checks = [s for s in checks if ignores(s.free, rows) and s not in left_checks]
        rest = [
            s
            for s in self._body
            if s not in (*left_checks, *right_checks)
            and not (s.results and all(map(is_staged, s.results)))
        ]
        terms = self._pars[-1].body.results
        steps = needed_with_checks(Block((), rest, terms), terms)
        used = dict.fromkeys([*(var for step in steps for var in step.free), *terms])
        made = {result for step in steps for result in step.results}
        staged = [v for v in used if isinstance(v, Var) and is_staged(v) and v not in made]
        left = self._side(rows, [v for v in staged if ignores([v], columns)], left_checks)
        right = self._side(columns, [v for v in staged if not ignores([v], columns)], right_checks)
        if left is None or right is None:
            return None
        return Contraction(self._statement, self._pars, (left, right), steps)

    def _side(self, axes: _Axes, values: list[Var], checks: list[Statement]) -> Side | None:
        wanted: list[Atom] = [*values, *(var for check in checks for var in check.free)]
        everything = [*self._before, *self._body]
        needed = {*needed_for(everything, wanted), *checks}
        statements = [statement for statement in everything if statement in needed]
        if not values or not all(map(_is_straight, statements)):
            return None
        loads = [s.op for s in Block((), statements, ()).walk() if isinstance(s.op, Index)]
        lasts = [_union(self._depends, load.indices[-1:]) for load in loads]
        walks_rows = any(_REDUCED in last and axes.isdisjoint(last) for last in lasts)
        return Side(tuple(sorted(axes)), statements, values, walks_rows)
