"""Finds the loop carries that are updated in place.

A step may touch just one element of such a carry. So its adjoint is updated in place too, and the
tape holds what was read from it instead of the whole array.
"""

from __future__ import annotations

from collections.abc import Sequence

from wyn.mir.nodes import Block, Loop
from wyn.mir.queries import updated_from
from wyn.mir.values import Atom, Var


def versions_in(body: Block) -> set[Atom]:
    """Every version of every such carry, at any depth."""
    loops = [statement.op for statement in body.walk() if isinstance(statement.op, Loop)]
    return {v for loop in loops for k in range(len(loop.inits)) for v in versions(loop, k)}


def versions(loop: Loop, k: int) -> set[Atom]:
    """The arrays on the way from a carry to its next value, if updates alone lead there."""
    carry = loop.carries[k]
    leads_back: dict[Atom, bool] = {carry: True}
    inner: set[Atom] = set()

    def visit(atom: Atom) -> bool:
        if atom not in leads_back:
            is_local = isinstance(atom, Var) and atom.depth >= carry.depth
            found = [*map(visit, _previous(atom, inner))] if is_local else []
            leads_back[atom] = any(found)
        return leads_back[atom]

    if not carry.shape or not visit(loop.next_carries[k]):
        return set()
    return inner | {atom for atom, leads in leads_back.items() if leads}


def _previous(array: Atom, inner: set[Atom]) -> Sequence[Atom]:
    """The arrays that `array` may be an update of. Versions in nested loops go into `inner`."""
    if isinstance(array, Var) and (statement := array.definition) is not None:
        loop, k = statement.op, statement.results.index(array)
        if isinstance(loop, Loop) and k < len(loop.inits):
            if not (found := versions(loop, k)):
                return []
            inner.update(found)
    return updated_from(array)
