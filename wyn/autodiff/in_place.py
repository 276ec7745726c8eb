"""Finds the loop carries that are updated in place.

A step may touch just one element of such a carry. So its adjoint is updated in place too, and the
tape holds what was read from it instead of the whole array.
"""

from __future__ import annotations

from collections.abc import Iterator

from wyn.mir.nodes import Block, If, Loop, Par, Reshape, Scatter, Update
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


def _previous(array: Atom, inner: set[Atom]) -> Iterator[Atom]:
    """The arrays that `array` may be an update of. Versions in nested loops go into `inner`."""
    if not isinstance(array, Var) or (statement := array.definition) is None:
        return
    k = statement.results.index(array)
    match statement.op:
        case Update(source) | Reshape(source):
            yield source
        case If(_, then, otherwise):
            yield from (then.results[k], otherwise.results[k])
        case Loop(inits=inits) as loop if k < len(inits):
            if found := versions(loop, k):
                inner.update(found)
                yield inits[k]
        case Par() as par:
            for output, results in par.grouped(statement.results):
                if isinstance(output, Scatter) and array in results:
                    yield output.destinations[results.index(array)]
