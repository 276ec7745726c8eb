"""How many iterations of a sequential loop go into one trip."""

from __future__ import annotations

from wyn.kernels.frame import Frame
from wyn.kernels.linear import Value
from wyn.kernels.views import QUAD, SMALL
from wyn.mir.analysis.cost import unrolled_size
from wyn.mir.nodes import Block, Index, Par, Statement
from wyn.mir.queries import has_loops
from wyn.mir.sizes import dependents
from wyn.mir.values import Const
from wyn.schedule.shapes import runs_in_step

_LIGHT_BODY = 48
_ALWAYS_UNROLLED = 128
_MOST_IN_A_TRIP = 8192


def makes_arrays(block: Block) -> bool:
    return any(
        result.shape and not isinstance(statement.op, Index)
        for statement in block.walk()
        for result in statement.results
    )


def unrolls_fully(frame: Frame, statement: Statement, count: Value, lanes: int) -> bool:
    """Whether to emit no loop, so that indices are constant and arrays stay in registers."""
    if not (isinstance(count, Const) and count.value <= SMALL):
        return False
    if count.value <= 1:
        return True
    budget = frame.tuning.unroll_budget
    size = lanes * count.value * (1 + sum(map(unrolled_size, statement.op.blocks())))
    # An unrolled loop that makes arrays would need room for every iteration's.
    is_roomy = size > 256 and any(map(makes_arrays, statement.op.blocks()))
    is_leaf = not any(map(has_loops, statement.op.blocks()))
    # A driver takes long over unrolled code, which repays it less where there are no sums to share.
    is_plain_map = is_leaf and isinstance(statement.op, Par) and statement.op.is_map
    allowed = min(budget // 16 if is_plain_map else budget, 3 * budget // 2 - frame.unrolled)
    if size > max(allowed, _ALWAYS_UNROLLED) or is_roomy:
        return False
    if is_leaf:
        frame.unrolled += int(size)
    return True


def trip_length(frame: Frame, par: Par, lanes: int) -> int:
    """Several iterations a trip let neighbours share a vector load, or an inner loop."""
    body = par.body
    if frame.tuning.longest_run == 1:
        return 1
    if any(map(makes_arrays, par.blocks())) or any(value.shape for value in body.results):
        return 1
    if has_loops(body):
        shares = lanes == 1 and runs_in_step(body, {par.index})
        return frame.tuning.nested_run if shares else 1
    size = unrolled_size(body) + 1
    if (
        not frame.code.has_quads
        or size > _LIGHT_BODY
        or lanes * size * QUAD > _MOST_IN_A_TRIP
        or not _walks_rows(par)
    ):
        return 1
    return frame.tuning.streaming_tile if lanes == 1 and size <= _LIGHT_BODY / 3 else QUAD


def _walks_rows(par: Par) -> bool:
    """Whether consecutive iterations read or write neighbouring memory."""
    varying = dependents(par.body.statements, {par.index})
    reads = (s.op for s in par.body.walk() if isinstance(s.op, Index))
    return par.is_map or any(not varying.isdisjoint(read.indices) for read in reads)
