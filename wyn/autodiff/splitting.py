"""Splits a contribution whose indices cannot be inverted as they stand into ones that can."""

from __future__ import annotations

from dataclasses import replace

from wyn.autodiff.arrays import divide_up, fresh_index
from wyn.autodiff.contributions import Axis, Contribution
from wyn.autodiff.inversion import Move, invert
from wyn.base.scalars import BOOL, I32
from wyn.mir.builder import Builder
from wyn.mir.nodes import Prim, Statement
from wyn.mir.sizes import needed_for
from wyn.mir.values import ONE, Atom, Var

_MOST_SPLITS = 3  # each may double the pieces

Piece = tuple[Contribution, list[Move]]


def invertible_pieces(b: Builder, part: Contribution, splits: int = 0) -> list[Piece] | None:
    """Contributions that add up to `part`, each with its inversion; or None."""
    if (moves := invert(part)) is not None:
        return [(part, moves)]
    halves = _split(b, part) if splits < _MOST_SPLITS else None
    if halves is None:
        return None
    pieces = []
    for half in halves:
        if (found := invertible_pieces(b, half, splits + 1)) is None:
            return None
        pieces += found
    return pieces


def _split(b: Builder, part: Contribution) -> list[Contribution] | None:
    dependence, free = part.dependence(), part.free()
    axes: dict[Atom, Axis] = {axis.index: axis for axis in part.axes if axis.extent is None}
    for statement in needed_for(part.statements, part.indices):
        match statement.op:
            case Prim("select", (condition, x, y)) if dependence.of([condition]):
                return _cases(part, statement, condition, x, y)
            case Prim("div" | "mod" | "quot" | "rem", (index, width)) if index in axes:
                if width.is_natural and (width in free or not isinstance(width, Var)):
                    return [_in_rows(b, part, axes[index], width)]
            case Prim("add", (start, column)) if column in axes:
                if (joined := _joined(b, part, statement, start, axes)) is not None:
                    return [joined]
    return None


def _prim(part: Contribution, result: Var, name: str, *args: Atom) -> Statement:
    return Statement(Prim(name, args), (result,), part.site)


def _with_values(part: Contribution, values: dict[Statement, Atom]) -> Contribution:
    """`part`, with the results of some statements given outright."""
    statements = [
        _prim(part, s.results[0], "convert", values[s]) if s in values else s
        for s in part.statements
    ]
    return replace(part, statements=tuple(statements))


def _cases(
    part: Contribution, choice: Statement, condition: Atom, x: Atom, y: Atom
) -> list[Contribution]:
    """One contribution for each side of a `select`."""
    negated = Var(BOOL)
    first, second = _with_values(part, {choice: x}), _with_values(part, {choice: y})
    statements = (*second.statements, _prim(part, negated, "not", condition))
    return [
        replace(first, guards=(*part.guards, condition)),
        replace(second, guards=(*part.guards, negated), statements=statements),
    ]


def _in_rows(b: Builder, part: Contribution, axis: Axis, width: Atom) -> Contribution:
    """Replace an axis `i` by two, which are `i / width` and `i % width`."""
    height = b.size(divide_up(b, axis.size, b.prim("max", width, ONE)))
    row, column = Axis(fresh_index(height), height), Axis(fresh_index(width), width)
    parts = {"div": row, "quot": row, "mod": column, "rem": column}
    values: dict[Statement, Atom] = {
        s: parts[s.op.name].index
        for s in part.statements
        if isinstance(s.op, Prim) and s.op.args == (axis.index, width) and s.op.name in parts
    }
    # The quotient's own readers take the new axis, so that it can be split in its turn.
    renamed: dict[Atom, Atom] = {s.results[0]: index for s, index in values.items()}
    rest = [
        _prim(part, s.results[0], s.op.name, *(renamed.get(arg, arg) for arg in s.op.args))
        if isinstance(s.op, Prim)
        else s
        for s in _with_values(part, values).statements
    ]
    start, exists = Var(I32), Var(BOOL)
    statements = (
        _prim(part, start, "mul", row.index, width),
        _prim(part, axis.index, "add", start, column.index),
        _prim(part, exists, "lt", axis.index, axis.size),
        *rest,
    )
    return replace(
        part,
        indices=tuple(renamed.get(index, index) for index in part.indices),
        axes=tuple(new for old in part.axes for new in ((row, column) if old is axis else (old,))),
        guards=(*part.guards, exists),
        statements=statements,
    )


def _joined(
    b: Builder, part: Contribution, total: Statement, start: Atom, axes: dict[Atom, Axis]
) -> Contribution | None:
    """Replace two axes by one, if `total` is their flat index `row * width + column`."""
    column = axes[total.op.operands()[1]]
    match next((s.op for s in part.statements if start in s.results), None):
        case Prim("mul", (index, width)) if width is column.size and index in axes:
            row = axes[index]
        case _:
            return None
    if row is column:
        return None
    count = b.size_product(row.size, column.size)
    flat = Axis(total.results[0], count)
    statements = (
        _prim(part, row.index, "div", flat.index, column.size),
        _prim(part, column.index, "mod", flat.index, column.size),
        *(statement for statement in part.statements if statement is not total),
    )
    kept = [flat if axis is row else axis for axis in part.axes if axis is not column]
    return replace(part, axes=tuple(kept), statements=statements)
