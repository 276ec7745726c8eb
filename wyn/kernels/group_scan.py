"""A scan of one value from each thread of a workgroup, for any associative operator.

The values form a grid. One thread scans each row, one thread scans the rows' totals, and then every
thread puts the two together. That takes four barriers, whatever the width.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from wyn.kernels import linear, views
from wyn.kernels.code import State, scalar_of
from wyn.kernels.ir import Space
from wyn.kernels.linear import Value
from wyn.kernels.views import View
from wyn.mir.values import ONE, ZERO, Var, i32

if TYPE_CHECKING:
    from wyn.kernels.group import GroupCode

Combine: TypeAlias = Callable[[State, State], State]


def scan_across(
    group: GroupCode, combine: Combine, start: State, own: State, last: Value
) -> tuple[State, State]:
    """`start` combined with the values before this thread's, and with all up to thread `last`'s."""
    code, lane = group.code, group.lane_id
    columns = 16 if group.width >= 256 else 8
    rows = group.width // columns
    grid, heads = _areas(group, own, "grid", group.width), _areas(group, own, "rows", rows)

    def get(areas: list[View], index: Value) -> State:
        return [views.load(code, a.memory, views.address_of(code, a, [index])) for a in areas]

    def put(areas: list[View], index: Value, values: State) -> None:
        for area, value in zip(areas, values, strict=True):
            views.store(code, area.memory, views.address_of(code, area, [index]), value)

    def along_row(column: Value, total: State) -> State:
        index = code.add(linear.scale(lane, columns), column)
        put(grid, index, total := combine(total, get(grid, index)))
        return total

    def down_rows(row: Value, total: State) -> State:
        total = combine(total, get(grid, linear.shift(linear.scale(row, columns), -1)))
        put(heads, row, total)
        return total

    def through(index: Value) -> State:
        return combine(get(heads, code.divide(index, i32(columns))), get(grid, index))

    code.barrier()
    put(grid, lane, own)
    code.barrier()
    with code.when(code.less(lane, i32(rows))):
        code.fold(ONE, i32(columns), get(grid, linear.scale(lane, columns)), along_row, ["column"])
    code.barrier()
    with code.when(group.is_first()):
        put(heads, ZERO, start)
        code.fold(ONE, i32(rows), start, down_rows, ["row"])
    code.barrier()
    previous = through(code.prim("max", linear.shift(lane, -1), ZERO))
    before = [code.select(group.is_first(), *pair) for pair in zip(start, previous, strict=True)]
    return before, through(last)


def _areas(group: GroupCode, values: State, name: str, length: int) -> list[View]:
    """Shared arrays for the components of `values`. All the scans of a kernel use the same ones."""
    areas = []
    scalars = [scalar_of(value) for value in values]
    for position, scalar in enumerate(scalars):
        key = (name, scalar, scalars[:position].count(scalar))
        if key not in group.exchange_areas:
            shape = (i32(length),)
            like = Var(scalar, shape, f"scan_{name}")
            group.exchange_areas[key] = group.frame.allocate(like, shape, shape, Space.WORKGROUP)
        areas.append(group.exchange_areas[key])
    return areas
