"""Which parts of a body can be run for all the points of a nest at once."""

from __future__ import annotations

from collections.abc import Callable

from wyn.mir.analysis.cost import static_work
from wyn.mir.nodes import Block, Check, If, Index, Loop, Par, Prim, Reshape, Statement, Update
from wyn.mir.queries import is_small
from wyn.mir.values import Atom
from wyn.schedule import shapes
from wyn.schedule.nest import Nest


def has_operators(block: Block) -> bool:
    return any(static_work(statement) > shapes.TINY for statement in block.statements)


def _locals(nest: Nest, block: Block, also: set[Atom]) -> Callable[[Atom], bool]:
    bound = also | {var for s in block.statements for var in (*s.results, *s.sizes)}
    return lambda atom: atom in bound or nest.is_local(atom)


def is_regular(nest: Nest, block: Block, also: set[Atom] | None = None) -> bool:
    """Whether each array that the block binds has the same shape at every point."""
    is_local = _locals(nest, block, also or set())
    arrays = [*block.params, *(result for s in block.statements for result in s.results)]
    return not block.sizes and not any(is_local(size) for array in arrays for size in array.shape)


def parallel_statements(nest: Nest, block: Block, also: set[Atom] | None = None) -> set[Statement]:
    """The statements of a regular block whose work can be shared out across the whole nest."""
    is_local = _locals(nest, block, also or set())
    bound = (also or set()) | {var for s in block.statements for var in s.results}
    found = set()
    for statement in block.statements:
        op = statement.op
        if static_work(statement) <= shapes.TINY:
            continue
        course = op.size if isinstance(op, Par) else op.count if isinstance(op, Loop) else None
        course = op.condition if isinstance(op, If) else course
        if course is None or is_local(course):
            continue
        inside = bound | set(op.carries) if isinstance(op, Loop) else bound
        is_shared = isinstance(op, Par) or (
            isinstance(op, Loop) and shapes.has_independent_steps(op)
        )
        if is_shared or (
            all(is_regular(nest, inner, inside) for inner in op.blocks())
            and any(parallel_statements(nest, inner, inside) for inner in op.blocks())
        ):
            found.add(statement)
    if found:
        updates = (s for s in block.statements if isinstance(s.op, Update))
        found.update(s for s in updates if not is_small(s.results[0]))
    return found


def splits_freely(block: Block) -> bool:
    """Whether distributing it stores nothing but its results."""
    used = {var for statement in block.statements for var in statement.free}
    return all(
        used.isdisjoint(s.results) and static_work(s) > shapes.TINY
        if isinstance(s.op, Par)
        else isinstance(s.op, Prim | Index | Reshape | Check)
        for s in block.statements
    )
