"""Runs the fusion passes until they find nothing more."""

from __future__ import annotations

from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import Function, Par, Statement
from wyn.opt.filters import fuse_filters
from wyn.opt.fuse import fuse_producers
from wyn.opt.hoist import hoist_invariants
from wyn.opt.merge import merge_operators
from wyn.opt.record import FusionRecord
from wyn.opt.simplify import simplify

_MOST_ROUNDS = 12  # each round gets one level further into a nest


def optimize(function: Function, record: FusionRecord) -> Function:
    function = _fuse(_tidy(function, is_fused=False), record)
    if any(map(_combines_rows, function.body.walk())):
        # Only now is it plain which operators work column by column.
        function = _fuse(_tidy(function, is_fused=False), record)
    return _tidy(function, is_fused=True)


def _fuse(function: Function, record: FusionRecord) -> Function:
    for _ in range(_MOST_ROUNDS):
        # Merging comes last, since a merged operator can no longer be fused on its own.
        passes = (fuse_producers, fuse_filters, merge_operators)
        fused = next(filter(None, (each(function, record) for each in passes)), None)
        if fused is None:
            break
        function = remove_dead_code(fused)
    return function


def _tidy(function: Function, *, is_fused: bool) -> Function:
    return remove_dead_code(simplify(hoist_invariants(function), is_fused=is_fused))


def _combines_rows(statement: Statement) -> bool:
    operators = statement.op.blocks()[1:] if isinstance(statement.op, Par) else ()
    return any(param.shape for operator in operators for param in operator.params)
