"""Reduces or scans one value from each thread of a workgroup, by any associative operator.

The values form a grid. One thread folds each row, and then one folds the rows' totals. That takes
three barriers, whatever the width.

Each area is written only after a barrier that follows its last use, or by the one thread that read
that element. So one exchange may follow another directly.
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


class Exchange:
    """Each thread brings `own`. Only the first `count`, which is at least one, take part."""

    def __init__(self, group: GroupCode, combine: Combine, own: State, count: Value) -> None:
        self._group, self._code, self._combine = group, group.code, combine
        self._own, self._count = own, count
        self._columns = 16 if group.width >= 256 else 8
        self._most_rows = group.width // self._columns
        self._rows = self._code.divide(linear.shift(count, self._columns - 1), i32(self._columns))
        self._grid = self._areas("grid", group.width)
        self._heads = self._areas("rows", self._most_rows + 1)  # and then the whole total

    def reduce(self, start: State) -> State:
        """`start` combined with all the values."""
        return self._fold(start, keeps_prefixes=False)

    def scan(self, start: State) -> tuple[State, State]:
        """`start` combined with the values before this thread's, and with all of them."""
        code, member, total = (
            self._code,
            self._group.member_id,
            self._fold(start, keeps_prefixes=True),
        )
        # A thread past the count has no row, and must not give the operator unwritten memory.
        row = code.divide(member, i32(self._columns))
        head = self._get(self._heads, code.prim("min", row, linear.shift(self._rows, -1)))
        further = self._combine(head, self._get(self._grid, member))
        leads = code.prim("eq", code.prim("and", member, i32(self._columns - 1)), ZERO)
        before = [code.select(leads, *pair) for pair in zip(head, further, strict=True)]
        return before, total

    def _fold(self, start: State, *, keeps_prefixes: bool) -> State:
        """With prefixes, each value and each row is left with the total of those before it."""
        code, member, last = self._code, self._group.member_id, i32(self._most_rows)
        first = linear.scale(member, self._columns)

        def along_row(column: Value, total: State) -> State:
            value = self._get(self._grid, code.add(first, column))
            if keeps_prefixes:
                self._put(self._grid, code.add(first, column), total)
            return self._combine(total, value)

        def down_rows(row: Value, total: State) -> State:
            value = self._get(self._heads, row)
            if keeps_prefixes:
                self._put(self._heads, row, total)
            return self._combine(total, value)

        self._put(self._grid, member, self._own)
        code.barrier(is_essential=True)
        with code.when(code.less(member, self._rows)):
            length: Value = i32(self._columns)
            if self._count is not i32(self._group.width):
                length = code.prim("min", code.sub(self._count, first), length)
            total = code.fold(ONE, length, self._get(self._grid, first), along_row, ["column"])
            self._put(self._heads, member, total)
        code.barrier(is_essential=True)
        with code.when(self._group.is_first()):
            self._put(self._heads, last, code.fold(ZERO, self._rows, start, down_rows, ["row"]))
        code.barrier(is_essential=True)
        return self._get(self._heads, last)

    def _get(self, areas: list[View], index: Value) -> State:
        code = self._code
        return [views.load(code, a.memory, views.address_of(code, a, [index])) for a in areas]

    def _put(self, areas: list[View], index: Value, values: State) -> None:
        code = self._code
        for area, value in zip(areas, values, strict=True):
            views.store(code, area.memory, views.address_of(code, area, [index]), value)

    def _areas(self, name: str, length: int) -> list[View]:
        """A shared array for each component. All the exchanges of a kernel use the same ones."""
        known, areas = self._group.exchange_areas, []
        scalars = [scalar_of(value) for value in self._own]
        for position, scalar in enumerate(scalars):
            key = (name, scalar, scalars[:position].count(scalar))
            if key not in known:
                shape = (i32(length),)
                like = Var(scalar, shape, f"scan_{name}")
                known[key] = self._group.frame.allocate(like, shape, shape, Space.WORKGROUP)
                known[key].memory.is_exchange = True
            areas.append(known[key])
        return areas
