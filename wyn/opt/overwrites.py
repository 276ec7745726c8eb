"""Makes an update the last use of its array, so that it need not copy that.

An update waits for what still reads the old array, or moves into the one branch that wants it. A
row that is needed later is copied, since it only addresses its array.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from wyn.mir.builder import Builder
from wyn.mir.nodes import Block, Function, If, Index, Statement
from wyn.mir.queries import is_small, overwritten
from wyn.mir.rewriter import Rewriter
from wyn.mir.sizes import dependents
from wyn.mir.values import Atom


def free_for_updates(function: Function) -> Function:
    if not any(map(_taken_by, function.body.walk())):
        return function
    is_reordered = _reorder(function.body)
    blocks = [function.body, *(b for s in function.body.walk() for b in s.op.blocks())]
    rows = {row for block in blocks for row in _live_rows(block)}
    return _Copier(function, rows).function(function) if rows or is_reordered else function


def _taken_by(statement: Statement) -> set[Atom]:
    return {array for array in overwritten(statement) if not is_small(array)}


def _reorder(block: Block) -> bool:
    """Works in place, and gives whether anything moved."""
    has_moved = False
    for update in [s for s in reversed(block.statements) if _taken_by(s) and not s.can_fail]:
        has_moved |= _wait_for_readers(block, update) | _enter_branch(block, update)
    for statement in block.statements:
        if any([*map(_reorder, statement.op.blocks())]):
            statement.replace_op(statement.op, statement.results)
            has_moved = True
    return has_moved


def _wait_for_readers(block: Block, update: Statement) -> bool:
    """What needs the update's results waits with it."""
    start, arrays = block.statements.index(update), _taken_by(update)
    rest = block.statements[start + 1 :]
    if not (readers := [s for s in rest if not arrays.isdisjoint(s.free)]):
        return False
    new = dependents(rest, {*update.results, *update.sizes})
    if not new.isdisjoint(readers[-1].free):
        return False
    passed = rest[: rest.index(readers[-1]) + 1]
    waiting = [update, *(s for s in passed if not new.isdisjoint(s.free))]
    if any(statement.can_fail for statement in waiting):
        return False
    ready = [s for s in passed if new.isdisjoint(s.free)]
    block.statements[start : start + 1 + len(passed)] = [*ready, *waiting]
    return True


def _enter_branch(block: Block, update: Statement) -> bool:
    """Into one that alone needs the new array, where the other keeps the old."""
    made = set(update.results)
    users = [s for s in block.statements if not made.isdisjoint(s.free)]
    if len(users) != 1 or not isinstance(choice := users[0].op, If) or update.sizes:
        return False
    wanting, other = sorted(choice.blocks(), key=lambda branch: made.isdisjoint(branch.free))
    is_alone = made.isdisjoint((choice.condition, *other.free, *block.results))
    if not is_alone or _taken_by(update).isdisjoint(other.free):
        return False
    block.statements.remove(update)
    longer = Block(wanting.params, [update, *wanting.statements], wanting.results, wanting.sizes)
    choice.then, choice.otherwise = (other if b is other else longer for b in choice.blocks())
    users[0].replace_op(choice, users[0].results)
    return True


def _live_rows(block: Block) -> Iterator[Statement]:
    """Those of an array that is overwritten, and not itself needed afterwards."""
    users: list[Iterable[Atom]] = [*(s.free for s in block.statements), block.results]
    last_use = {atom: position for position, used in enumerate(users) for atom in used}
    for statement in block.statements:
        if isinstance(op := statement.op, Index) and (row := statement.results[0]).shape:
            end = last_use[op.array]
            is_taken = end < len(block.statements) and _takes(block.statements[end], op.array)
            if is_taken and last_use.get(row, 0) >= end and not is_small(op.array):
                yield statement


def _takes(statement: Statement, array: Atom) -> bool:
    branches = statement.op.blocks() if isinstance(statement.op, If) else ()
    inner = (s for branch in branches for s in branch.statements)
    return array in overwritten(statement) or any(_takes(s, array) for s in inner)


class _Copier(Rewriter):
    def __init__(self, function: Function, rows: set[Statement]) -> None:
        super().__init__(Builder(function.site))
        self._rows = rows

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        values = super().rewrite(statement)
        return list(map(self._copy, values)) if statement in self._rows else values

    def _copy(self, array: Atom) -> Atom:
        if not array.shape:
            return array
        return self.b.map(array.shape[0], lambda i: [self._copy(self.b.index(array, i))], "copy")[0]
