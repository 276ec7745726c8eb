"""Code for `If`."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import TYPE_CHECKING

from wyn.kernels import ir, linear
from wyn.kernels.lane import Lane
from wyn.kernels.linear import Value
from wyn.kernels.views import View
from wyn.mir.analysis.cost import is_basic
from wyn.mir.nodes import Atoms, Check, If, Index, Prim, Statement
from wyn.mir.values import TRUE, ZERO, Const, Var, const

if TYPE_CHECKING:
    from wyn.kernels.thread import ThreadCode

_CHEAPER_THAN_A_BRANCH = 12
_DEEPEST_BRANCH = 32  # browsers refuse about twice this


def run_if(level: ThreadCode, statement: Statement, op: If, lanes: Sequence[Lane]) -> None:
    """The lanes agree on the condition."""
    condition = lanes[0].value(op.condition)
    if isinstance(condition, Const):
        taken = op.then if condition is TRUE else op.otherwise
        level.run(taken.statements, lanes)
        for lane in lanes:
            lane.bind_all(statement.results, [*map(lane.datum, taken.results)], statement.sizes)
    elif _is_select(statement, op, 0 if level.frame.tuning.is_native else level.code.depth):
        frame, outer = level.frame, level.frame.is_reached
        for block, taken_if in (
            (op.then, condition),
            (op.otherwise, level.code.prim("not", condition)),
        ):
            frame.is_reached = level.code.prim("and", outer, taken_if)
            level.run(block.statements, lanes)
        frame.is_reached = outer
        for lane in lanes:
            pairs = zip(lane.all(op.then.results), lane.all(op.otherwise.results), strict=True)
            lane.bind_all(
                statement.results, [level.code.select(condition, *pair) for pair in pairs]
            )
    else:
        _branch(level, statement, op, lanes, level.steer(condition))


def _is_select(statement: Statement, op: If, depth: int) -> bool:
    """Whether to run both branches, with their checks masked, and then choose."""
    if any(result.shape for result in statement.results):
        return False
    is_too_deep = depth >= _DEEPEST_BRANCH
    budget = inf if is_too_deep else _CHEAPER_THAN_A_BRANCH
    for inner in (s for block in op.blocks() for s in block.walk()):
        budget -= (
            1 if isinstance(inner.op, Prim) and is_basic(inner.op) else _CHEAPER_THAN_A_BRANCH / 2
        )
        is_harmless = isinstance(inner.op, Prim | If) or (
            is_too_deep and isinstance(inner.op, Index | Check)
        )
        if budget < 0 or not is_harmless:
            return False
    return True


def _scalar_results(statement: Statement, results: Atoms) -> Atoms:
    """A branch's values for the statement's scalar results and then its implicit sizes."""
    pairs = list(zip(statement.results, results, strict=True))
    sizes = {
        outer: inner for r, atom in pairs for outer, inner in zip(r.shape, atom.shape, strict=True)
    }
    return (*(atom for r, atom in pairs if not r.shape), *(sizes[s] for s in statement.sizes))


def _branch(
    level: ThreadCode, statement: Statement, op: If, lanes: Sequence[Lane], condition: Value
) -> None:
    code = level.code
    scalars = [*(result for result in statement.results if not result.shape), *statement.sizes]
    variables = [[code.declare(const(v.scalar, 0), v.name) for v in scalars] for _ in lanes]
    scopes = []
    for block in op.blocks():
        scopes.append(code.new_scope(is_branch=True))
        with code.inside(scopes[-1]):
            level.run(block.statements, lanes)
            for lane, own in zip(lanes, variables, strict=True):
                code.assign(own, lane.all(_scalar_results(statement, block.results)))
    arrays = [
        (lane, result, _join(level, op, scopes, lane, position, result))
        for lane in lanes
        for position, result in enumerate(statement.results)
        if result.shape
    ]
    code.emit(ir.Branch(code.operand(condition), *scopes))
    for lane, own in zip(lanes, variables, strict=True):
        lane.bind_all(scalars, code.read(own))
    for lane, result, view in arrays:
        lane.bind(result, view._replace(shape=lane.all(result.shape)))


def _join(
    level: ThreadCode, op: If, scopes: list[ir.Scope], lane: Lane, position: int, result: Var
) -> View:
    """Where an array result lies. It is copied only if the branches disagree on that."""
    code = level.code
    implicit = result.definition.sizes if result.definition else ()
    sources = [lane.view(block.results[position]) for block in op.blocks()]
    is_outer = all(temp.scope.is_open for temp, _ in linear.split(sources[0].offset)[0])
    if sources[0].starts_like(sources[1]) and is_outer:
        return sources[0]._replace(is_safe=all(source.is_safe for source in sources))
    if all(size not in implicit for size in result.shape):
        target = level.allocate(result, lane)
    else:
        target = level.frame.allocate_unbounded(result, [ZERO] * len(result.shape), level.space)
    for scope, source in zip(scopes, sources, strict=True):
        with code.inside(scope):
            level.frame.check_fits(target._replace(shape=source.shape))
            level.put_all([(target, source)])
    return target
