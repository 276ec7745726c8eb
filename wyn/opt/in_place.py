"""Turns `a with [slices] = a[slices] - change` into one pass, which combines the change into `a`.

Fusion cannot do that: the new elements read the array that is being written. So the rows and
columns of `a` that the change reads are copied first, and the rest is a scatter with an operator.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wyn.mir.analysis.affine import Form, combined, form_of
from wyn.mir.builder import Builder, as_array
from wyn.mir.folding import prim_of
from wyn.mir.nodes import Atoms, Function, Index, Output, Par, Scatter, Statement, Update
from wyn.mir.queries import SMALL_ARRAY, defining_op, is_small, unwrapped
from wyn.mir.rewriter import Rewriter
from wyn.mir.sizes import dependents, needed_for
from wyn.mir.values import Atom, Var, const
from wyn.opt.reads import Uses

_DEPTH = 6
_NEUTRAL = {"add": 0, "sub": 0, "mul": 1}


def combine_in_place(function: Function) -> Function | None:
    """The function with such updates, or None if it has none."""
    changes = {s: change for s in function.body.walk() if (change := _change(s)) is not None}
    if changes:
        uses = Uses(function.body)
        changes = {
            statement: change
            for statement, change in changes.items()
            if change.read.array not in uses.escapes and len(uses.reads[change.read.array]) == 1
        }
    return _Combiner(function, changes).function(function) if changes else None


@dataclass(frozen=True, slots=True)
class _Change:
    read: Index  # of the new elements, by the scatter
    maps: list[Par]  # the nest that makes those, outermost first
    statements: list[Statement]  # of that nest, which compute `amount`
    name: str  # of the primitive that applies it
    amount: Atom
    borders: list[tuple[Statement, Par]]  # reads of the old array, and the map that each follows


def _change(statement: Statement) -> _Change | None:
    match statement.op:
        case Par(outputs=[Scatter([value], indices, [array], None, True)]) if not is_small(array):
            read = defining_op(value)
        case _:
            return None
    if not isinstance(read, Index) or value.shape or (nest := _nest(read)) is None:
        return None
    maps, statements, element = nest
    point: dict[Atom, Atom] = dict(zip((par.index for par in maps), read.indices, strict=True))
    prim = prim_of(element)
    if prim is None or prim.name not in _NEUTRAL:
        return None
    for old, amount in (prim.args, prim.args[::-1])[: 1 if prim.name == "sub" else 2]:
        own = defining_op(old)
        if isinstance(own, Index) and _is_at(own, point, array, indices):
            needed = needed_for(statements, [amount])
            borders = _borders(needed, maps, own.array)
            return (
                None if borders is None else _Change(read, maps, needed, prim.name, amount, borders)
            )
    return None


def _nest(read: Index) -> tuple[list[Par], list[Statement], Atom] | None:
    """The maps that make the array, their other statements, and its element."""
    maps, statements, element = list[Par](), list[Statement](), unwrapped(read.array)
    for _ in read.indices:
        par = defining_op(element)
        if not isinstance(par, Par) or not par.is_map or len(par.body.results) > 1:
            return None
        is_inner = not maps or (isinstance(element, Var) and element.definition in statements)
        statements = [s for s in statements if s.op is not par]
        if par.body.can_fail or not is_inner or any(s.op.blocks() for s in statements):
            return None
        maps.append(par)
        statements += par.body.statements
        element = par.body.results[0]
    return maps, statements, element


def _gap(first: Atom, second: Atom, point: dict[Atom, Atom]) -> Form:
    """`first - second`, with `point` in place of the indices of `first`."""
    gap = combined({}, form_of(second, _DEPTH), -1)
    for var, coefficient in form_of(first, _DEPTH).items():
        gap = combined(
            gap, {None: 1} if var is None else form_of(point.get(var, var), _DEPTH), coefficient
        )
    return gap


def _is_at(own: Index, point: dict[Atom, Atom], array: Atom, indices: Atoms) -> bool:
    """Whether `own` reads what `array` holds at `indices`, if need be from before other updates."""
    if len(own.indices) != len(indices) or any(
        map(_gap, own.indices, indices, [point] * len(indices))
    ):
        return False
    while array is not own.array:
        match defining_op(array):
            case Update(array, written) | Par(outputs=[Scatter(_, written, [array])]):
                if not any(
                    _never_zero(_gap(a, b, {})) for a, b in zip(indices, written, strict=False)
                ):
                    return False
            case _:
                return False
    return True


def _never_zero(gap: Form) -> bool:
    """Whether it is a small positive constant, plus at most one natural number."""
    terms = [var.is_natural and factor == 1 for var, factor in gap.items() if var is not None]
    return 0 < gap.get(None, 0) <= SMALL_ARRAY and terms in ([], [True])


def _borders(
    statements: list[Statement], maps: list[Par], array: Var
) -> list[tuple[Statement, Par]] | None:
    """Each use of `array` with the one map that it follows, if all are of rows and columns."""
    varying = {par: dependents(statements, {par.index}) for par in maps}
    borders = []
    for statement in (s for s in statements if array in s.free):
        followed = [par for par in maps if not varying[par].isdisjoint(statement.results)]
        is_element = isinstance(statement.op, Index) and not statement.results[0].shape
        if not is_element or len(followed) != 1 or len(maps) == 1:
            return None
        borders.append((statement, followed[0]))
    return borders


class _Combiner(Rewriter):
    def __init__(self, function: Function, changes: dict[Statement, _Change]) -> None:
        super().__init__(Builder(function.site))
        self._changes = changes
        self._by_nest = {change.maps[0]: change for change in changes.values()}
        self._copies: dict[Statement, Atom] = {}

    def par(self, par: Par) -> list[Atom]:
        if (change := self._by_nest.get(par)) is not None:
            for border, followed in change.borders:
                self._copies[border] = self._copy(
                    needed_for(change.statements, border.results), followed
                )
        return super().par(par)

    def _copy(self, statements: list[Statement], followed: Par) -> Atom:
        def element(index: Var) -> Atoms:
            self.env[followed.index] = index
            self.statements(statements)
            return self.atoms(statements[-1].results)

        return self.b.map(self.atom(followed.size), element, followed.label)[0]

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        b, par, change = self.b, statement.op, self._changes.get(statement)
        if change is None:
            return super().rewrite(statement)
        assert isinstance(par, Par)
        (scatter,) = par.outputs
        assert isinstance(scatter, Scatter)
        name, borders = "add" if change.name == "sub" else change.name, dict(change.borders)
        neutral = const(change.amount.scalar, _NEUTRAL[name])
        operator = b.operator([neutral], lambda x, y: [b.prim(name, *x, *y)], commutes=True)

        def point(number: Var) -> list[Output]:
            self.inline(par.body, [number])
            self.bind([each.index for each in change.maps], self.atoms(change.read.indices))
            for each in change.statements:
                if each in borders:
                    self.bind(
                        each.results, [b.index(self._copies[each], self.atom(borders[each].index))]
                    )
                else:
                    self.statement(each)
            amount = self.atom(change.amount)
            amount = b.prim("neg", amount) if change.name == "sub" else amount
            array = as_array(self.atom(scatter.destinations[0]))
            return [
                Scatter((amount,), self.atoms(scatter.indices), (array,), operator, unique=True)
            ]

        return b.par(self.atom(par.size), point, par.label)
