"""Runs the fusion passes on an entry and its procedures, until they find nothing more."""

from __future__ import annotations

from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import Function, Par, Statement
from wyn.mir.queries import calls_procedure
from wyn.opt.filters import fuse_filters
from wyn.opt.fuse import fuse_producers
from wyn.opt.hoist import hoist_invariants
from wyn.opt.in_place import combine_in_place
from wyn.opt.interchange import as_one_reduction, by_column
from wyn.opt.invariants import has_costly_invariants, hoist_guarded
from wyn.opt.merge import merge_operators
from wyn.opt.overwrites import free_for_updates
from wyn.opt.procedures import Procedures
from wyn.opt.record import FusionRecord
from wyn.opt.simplify import Interchange, simplify
from wyn.opt.swaps import complete_swaps
from wyn.opt.tables import with_tables

_MOST_ROUNDS = 12  # each round gets one level further into a nest


def optimize(entry: Function, record: FusionRecord, *, keeps_rows: bool = False) -> Function:
    """If it `keeps_rows`, a reduction or scan of rows is not turned into one for each column."""
    interchange = None if keeps_rows else by_column

    def fused(function: Function) -> Function:
        function = _tidy(function, interchange)
        if any(map(calls_procedure, function.body.walk())):
            function = remove_dead_code(procedures.fit_calls(function))
        function = _fuse(function, record)
        if interchange and any(map(_combines_rows, function.body.walk())):
            # Only now is it plain which operators work column by column.
            function = _fuse(_tidy(function, interchange), record)
        function = _tidy(function, as_one_reduction)
        if (combined := combine_in_place(function)) is not None:
            function = remove_dead_code(combined)
            function = merge_operators(function, record) or function
        return complete_swaps(free_for_updates(function))

    procedures = Procedures(fused)
    return fused(entry)


def optimize_in_order(function: Function) -> Function:
    """For debugging call-free code: whatever can fail stays whole, and in the program's order."""
    for _ in range(_MOST_ROUNDS):
        fused = fuse_producers(function, FusionRecord(), keeps_order=True)
        if fused is None:
            break
        function = remove_dead_code(fused)
    return function


def _fuse(function: Function, record: FusionRecord) -> Function:
    for _ in range(_MOST_ROUNDS):
        # Merging comes last, since a merged operator can no longer be fused on its own.
        passes = (fuse_producers, fuse_filters, merge_operators)
        fused = next(filter(None, (each(function, record) for each in passes)), None)
        if fused is None:
            break
        function = remove_dead_code(fused)
    return function


def _tidy(function: Function, interchange: Interchange | None) -> Function:
    function = with_tables(remove_dead_code(simplify(hoist_invariants(function), interchange)))
    # By now the checks that cannot fail are gone, and so less work needs a guard.
    if not has_costly_invariants(function):
        return function
    function = hoist_guarded(function, speculates=True)
    return remove_dead_code(simplify(hoist_invariants(function), None))


def _combines_rows(statement: Statement) -> bool:
    operators = statement.op.blocks()[1:] if isinstance(statement.op, Par) else ()
    return any(param.shape for operator in operators for param in operator.params)
