"""Removes unused statements, results, outputs and carries, in place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from wyn.mir.nodes import (
    Atoms,
    Block,
    Function,
    If,
    Loop,
    Operator,
    Output,
    Par,
    Scatter,
    Statement,
    element_atoms,
    operator_of,
)
from wyn.mir.queries import calls_procedure
from wyn.mir.values import Atom, Var


def remove_dead_code(function: Function) -> Function:
    function.body = pruned(function.body, function.body.results)
    return function


def pruned(block: Block, results: Atoms, params: tuple[Var, ...] | None = None) -> Block:
    """What `block` needs to compute `results`. It takes over the block's statements."""
    live: set[Atom] = set(results)
    kept = []
    for statement in reversed(block.statements):
        if _is_needed(statement, live):
            if statement.op.blocks():
                _trim(statement, wanted_results(statement.results, statement.sizes, live))
            live.update(statement.free)
            kept.append(statement)
    params = block.params if params is None else params
    return Block(params, kept[::-1], results, _bound_by(params, block.sizes))


def _is_needed(statement: Statement, live: set[Atom]) -> bool:
    unused = live.isdisjoint(statement.results) and live.isdisjoint(statement.sizes)
    # What has no results is there for its checks. A procedure's run as if it were inlined.
    return not unused or (
        (not statement.results or calls_procedure(statement)) and statement.can_fail
    )


def _bound_by(arrays: Sequence[Var], sizes: tuple[Var, ...]) -> tuple[Var, ...]:
    return sizes and tuple(size for size in sizes if any(size in array.shape for array in arrays))


def wanted_results(variables: Sequence[Var], sizes: tuple[Var, ...], live: set[Atom]) -> list[bool]:
    """Which variables are live, or must stay to bind a live implicit size."""
    wanted = [var in live for var in variables]
    for size in sizes:
        binders = [k for k, var in enumerate(variables) if size in var.shape]
        if size in live and not any(wanted[k] for k in binders):
            wanted[binders[0]] = True
    return wanted


def _live_in(block: Block, results: Sequence[Atom]) -> set[Atom]:
    live = set(results)
    for statement in reversed(block.statements):
        if _is_needed(statement, live):
            live.update(statement.free)
    return live


def _trim(statement: Statement, wanted: list[bool]) -> None:
    op = statement.op
    match op:
        case If():
            op.then = pruned(op.then, tuple(compress(op.then.results, wanted)))
            op.otherwise = pruned(op.otherwise, tuple(compress(op.otherwise.results, wanted)))
        case Loop():
            wanted = _trim_loop(op, wanted)
        case Par():
            wanted = _trim_par(op, wanted)
        case _:
            return
    statement.replace_op(op, tuple(compress(statement.results, wanted)))
    statement.sizes = _bound_by(statement.results, statement.sizes)


def _trim_loop(loop: Loop, wanted: list[bool]) -> list[bool]:
    count = len(loop.inits)
    if loop.count is None:
        wanted[0] = True
    while True:
        live = _live_in(loop.body, list(compress(loop.body.results, wanted)))
        read = wanted_results(loop.carries, loop.body.sizes, live)
        grown = [a or b for a, b in zip(wanted, read, strict=False)] + wanted[count:]
        if grown == wanted:
            break
        wanted = grown
    params = (loop.index, *compress(loop.carries, wanted))
    loop.inits = tuple(compress(loop.inits, wanted))
    if stores := loop.hints.stores:
        loop.hints = replace(loop.hints, stores=sum(wanted[count - stores : count]))
    loop.body = pruned(loop.body, tuple(compress(loop.body.results, wanted)), params)
    return wanted


def _trim_par(par: Par, wanted: list[bool]) -> list[bool]:
    outputs: list[Output] = []
    kept: list[bool] = []
    for output in par.outputs:
        own = wanted[len(kept) : len(kept) + len(output.values)]
        if any(own):
            if (operator := operator_of(output)) is not None:
                own = _trim_operator(operator, own)
            if isinstance(output, Scatter):
                output.destinations = tuple(compress(output.destinations, own))
            outputs.append(replace(output, values=tuple(compress(output.values, own))))
        kept += own
    par.outputs = tuple(outputs)
    par.body = pruned(par.body, tuple(a for output in outputs for a in element_atoms(output)))
    return kept


def _trim_operator(operator: Operator, wanted: list[bool]) -> list[bool]:
    body, count = operator.body, len(wanted)
    while True:
        live = _live_in(body, list(compress(body.results, wanted)))
        grown = [w or not live.isdisjoint(body.params[k::count]) for k, w in enumerate(wanted)]
        if grown == wanted:
            break
        wanted = grown
    operator.neutral = tuple(compress(operator.neutral, wanted))
    params = tuple(compress(body.params, wanted * 2))
    operator.body = pruned(body, tuple(compress(body.results, wanted)), params)
    return wanted
