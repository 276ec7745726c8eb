"""Reduces or scans values from the threads of a workgroup, by any associative operator.

The values form a grid. One thread folds each row, and then one folds the rows' totals. That takes
three barriers, whatever the width.

Each area is written only after a barrier that follows its last use, or by the one thread that read
that element. So one exchange may follow another directly.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from wyn.base.scalars import F32, I32, U32
from wyn.kernels import ir, linear, views
from wyn.kernels.code import State, scalar_of
from wyn.kernels.linear import Value
from wyn.kernels.views import View
from wyn.mir.values import ONE, ZERO, Var, i32

if TYPE_CHECKING:
    from wyn.kernels.group import GroupCode

Combine: TypeAlias = Callable[[State, State], State]

_SUBGROUP_PRIMS = {
    F32: ("add", "mul", "min", "max"),
    **dict.fromkeys((I32, U32), ("add", "mul", "min", "max", "and", "or", "xor")),
}


class Exchange:
    """Each thread brings one value for each stripe. Only the first `count` values take part.

    The values are in order by stripe, and then by thread. `count` is at least one.
    """

    def __init__(
        self, group: GroupCode, combine: Combine, stripes: Sequence[State], count: Value
    ) -> None:
        self._group, self._code, self._combine = group, group.code, combine
        self._stripes, self._count, self._most = stripes, count, len(stripes) * group.width
        self._columns = 32 if self._most >= 1024 else 16 if self._most >= 256 else 8
        self._most_rows = self._most // self._columns
        self._rows = self._code.divide(linear.shift(count, self._columns - 1), i32(self._columns))
        # With a spare word after each row, a column lies in many banks.
        self._grid = _areas(group, "grid", self._most + self._most_rows, stripes[0])
        self._heads = _areas(group, "rows", self._most_rows + 1, stripes[0])  # and then the total

    def reduce(self, start: State) -> State:
        """`start` combined with all the values."""
        return self._fold(start, keeps_prefixes=False)

    def scan(self, start: State) -> tuple[list[State], State]:
        """`start` combined with the values before each of this thread's, and with all of them."""
        code, total, befores = self._code, self._fold(start, keeps_prefixes=True), []
        for position in self._positions():
            # A thread past the count has no row, and must not give the operator unwritten memory.
            row = code.divide(position, i32(self._columns))
            head = _get(
                self._group, self._heads, code.prim("min", row, linear.shift(self._rows, -1))
            )
            further = self._combine(head, _get(self._group, self._grid, code.add(position, row)))
            leads = code.prim("eq", code.remainder(position, i32(self._columns)), ZERO)
            befores.append([code.select(leads, *pair) for pair in zip(head, further, strict=True)])
        return befores, total

    def _positions(self) -> list[Value]:
        member, width = self._group.member_id, self._group.width
        return [linear.shift(member, first) for first in range(0, self._most, width)]

    def _fold(self, start: State, *, keeps_prefixes: bool) -> State:
        """With prefixes, each value and each row is left with the total of those before it."""
        code, group, last = self._code, self._group, i32(self._most_rows)
        member = group.member_id
        first = linear.scale(member, self._columns + 1)

        def along(areas: list[View], base: Value) -> Callable[[Value, State], State]:
            def step(index: Value, total: State) -> State:
                value = _get(group, areas, code.add(base, index))
                if keeps_prefixes:
                    _put(group, areas, code.add(base, index), total)
                return self._combine(total, value)

            return step

        for position, own in zip(self._positions(), self._stripes, strict=True):
            _put(
                group,
                self._grid,
                code.add(position, code.divide(position, i32(self._columns))),
                own,
            )
        code.barrier(is_essential=True)
        with code.when(code.less(member, self._rows)):
            length: Value = i32(self._columns)
            if self._count is not i32(self._most):
                left = code.sub(self._count, linear.scale(member, self._columns))
                length = code.prim("min", left, length)
            leading = _get(group, self._grid, first)
            total = code.fold(ONE, length, leading, along(self._grid, first), ["column"])
            _put(group, self._heads, member, total)
        code.barrier(is_essential=True)
        with code.when(group.is_first()):
            total = code.fold(ZERO, self._rows, start, along(self._heads, ZERO), ["row"])
            _put(group, self._heads, last, total)
        code.barrier(is_essential=True)
        return _get(group, self._heads, last)


def suits_subgroups(prims: Sequence[str], own: State) -> bool:
    pairs = zip(prims, own, strict=False)
    return len(prims) == len(own) and all(
        p in _SUBGROUP_PRIMS.get(scalar_of(v), ()) for p, v in pairs
    )


def reduce_by_subgroups(
    group: GroupCode, prims: Sequence[str], combine: Combine, own: State, start: State
) -> State:
    """Each component has a primitive. Nothing is assumed of which threads go together."""
    code, areas = group.code, _areas(group, "subgroups", group.width, own)

    def across(prim: str, value: Value) -> Value:
        return code.here(ir.SubgroupReduce(prim, code.operand(value)))

    totals = list(map(across, prims, own))
    with code.when(code.prim("eq", group.member_id, across("min", group.member_id))):
        _put(group, areas, code.here(ir.SubgroupId(I32)), totals)
    code.barrier(is_essential=True)
    count = code.here(ir.SubgroupCount(I32))
    total = code.fold(
        ZERO, count, start, lambda k, s: combine(s, _get(group, areas, k)), ["subgroup"]
    )
    code.barrier(is_essential=True)
    return total


def _get(group: GroupCode, areas: list[View], index: Value) -> State:
    return [views.read(group.code, views.part(group.code, area, [index])) for area in areas]


def _put(group: GroupCode, areas: list[View], index: Value, values: State) -> None:
    for area, value in zip(areas, values, strict=True):
        views.store(group.code, area.memory, views.address_of(group.code, area, [index]), value)


def _areas(group: GroupCode, name: str, length: int, like: State) -> list[View]:
    """A shared array for each component. Exchanges of one size use the same ones."""
    scalars = [scalar_of(value) for value in like]
    return [
        group.exchange_area(Var(scalar, (i32(length),), f"scan_{name}"), scalars[:k].count(scalar))
        for k, scalar in enumerate(scalars)
    ]
