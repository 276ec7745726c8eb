"""Finds two accesses to one element, one of them a store, that nothing puts in order."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Lanes: TypeAlias = NDArray[Any]
"""A value for each thread."""

_NOBODY, _SEVERAL = -1, -2


class Hazard(Exception):
    """A kernel does something that WGSL leaves undefined."""


class Visit(NamedTuple):
    """One instruction's accesses. An `epoch` counts the barriers that a workgroup has passed."""

    element: Lanes
    group: Lanes
    member: Lanes
    epoch: Lanes


class _Visitors:
    """For each element: the workgroup that has touched it, when it last did, and which member."""

    def __init__(self, length: int) -> None:
        self._group, self._member, self._epoch = np.full((3, length), _NOBODY, np.int32)
        self.is_empty = True

    def are_concurrent(self, visit: Visit) -> Lanes:
        at = visit.element
        group = self._group[at]
        is_neighbour = (self._epoch[at] == visit.epoch) & (self._member[at] != visit.member)
        concurrent: Lanes = (group != _NOBODY) & ((group != visit.group) | is_neighbour)
        return concurrent

    def add(self, visit: Visit) -> None:
        at, self.is_empty = visit.element, False
        is_new = {"group": self._group[at] == _NOBODY, "member": self._epoch[at] != visit.epoch}
        for name, table in (("group", self._group), ("member", self._member)):
            own = getattr(visit, name)
            table[at[is_new[name]]] = own[is_new[name]]
            table[at[table[at] != own]] = _SEVERAL
        self._epoch[at] = visit.epoch


class History:
    """Who has loaded and who has stored each element of a memory, in one dispatch."""

    def __init__(self, name: str, length: int) -> None:
        self._name = name
        self._loads, self._stores = _Visitors(length), _Visitors(length)

    def load(self, visit: Visit) -> None:
        self._require_order(self._stores, visit, "a load races with a store")
        self._loads.add(visit)

    def store(self, visit: Visit) -> None:
        self._require_order(self._loads, visit, "a store races with a load")
        self._stores.add(visit)
        self._require_order(self._stores, visit, "two stores race")

    def _require_order(self, earlier: _Visitors, visit: Visit, problem: str) -> None:
        if not earlier.is_empty and len(racing := np.flatnonzero(earlier.are_concurrent(visit))):
            element, group, member = (column[racing[0]] for column in visit[:3])
            where = f"`{self._name}`[{element}], in thread {member} of workgroup {group}"
            raise Hazard(f"{problem} at {where}")
