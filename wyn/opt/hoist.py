"""Moves work that is the same in every iteration out of operators and loops."""

from __future__ import annotations

from wyn.base.scalars import BOOL
from wyn.mir.analysis.cost import is_view
from wyn.mir.nodes import Block, Check, Function, If, Literal, Loop, Par, Prim, Statement
from wyn.mir.queries import is_small, is_table, is_total
from wyn.mir.sizes import needed_for
from wyn.mir.values import ZERO, Atom, Const, Var


def hoist_invariants(function: Function) -> Function:
    """Works in place. Variables' depths are stale until the function is next rewritten."""
    function.body = _hoisted(function.body)
    return function


def _hoisted(block: Block) -> Block:
    statements: list[Statement] = []
    for statement in block.statements:
        op = statement.op
        match op:
            case Par(size):
                op.body = _extract(_hoisted(op.body), size, statements)
            case Loop(count):
                op.body = _extract(_hoisted(op.body), count, statements)
            case If(_, then, otherwise):
                op.then = _without_tables(_hoisted(then), statements)
                op.otherwise = _without_tables(_hoisted(otherwise), statements)
        if op.blocks():
            statement.replace_op(op, statement.results)
        statements.append(statement)
    return Block(block.params, statements, block.results, block.sizes)


def _extract(body: Block, count: Atom | None, outside: list[Statement]) -> Block:
    """Append the body's invariant statements to `outside`, and return the rest."""
    varying = {*body.params, *body.sizes}
    kept = []
    has_failed_before = False  # an earlier check keeps its turn, so the first fault is reported
    for statement in body.statements:
        op = statement.op
        if varying.isdisjoint(statement.free):
            if isinstance(op, Check) and count is not None and not has_failed_before:
                outside += _unless_empty(statement, op, count)
                continue
            if _is_worth_moving(statement) and is_total(statement):
                outside.append(statement)
                continue
        has_failed_before |= isinstance(op, Check)
        varying.update(statement.results, statement.sizes)
        kept.append(statement)
    return Block(body.params, kept, body.results, body.sizes)


def _without_tables(branch: Block, outside: list[Statement]) -> Block:
    """Large tables of constants leave branches too, on their way to being uploaded once."""
    large = [
        statement.results[0]
        for statement in branch.statements
        if isinstance(statement.op, Literal)
        and is_table(statement.op)
        and not is_small(statement.results[0])
    ]
    if not large:
        return branch
    outside += (moved := needed_for(branch.statements, large))
    gone = set(moved)
    kept = [statement for statement in branch.statements if statement not in gone]
    return Block(branch.params, kept, branch.results, branch.sizes)


def _is_worth_moving(statement: Statement) -> bool:
    """A view or a small array is better made where it is used than stored for all to read."""
    op = statement.op
    if isinstance(op, Par) and is_view(op):
        return False
    if isinstance(op, Literal) and is_table(op):
        return True  # it may be a row of a large one, and is never stored if small
    return not isinstance(op, Literal) or not is_small(statement.results[0])


def _unless_empty(statement: Statement, check: Check, count: Atom) -> list[Statement]:
    """The check, made to pass when there are no iterations."""
    if isinstance(count, Const) and count.value > 0:
        return [statement]
    is_empty, passes = Var(BOOL), Var(BOOL)
    is_empty.definition = Statement(Prim("eq", (count, ZERO)), (is_empty,), statement.site)
    passes.definition = Statement(
        Prim("or", (is_empty, check.condition)), (passes,), statement.site
    )
    guarded = Statement(Check(passes, check.message, check.args), (), statement.site)
    return [is_empty.definition, passes.definition, guarded]
