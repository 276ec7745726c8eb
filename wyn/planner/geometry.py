"""The steps that find how many workgroups a kernel needs, and how much scratch memory."""

from __future__ import annotations

from collections.abc import Sequence

from wyn.kernels.frame import Scratch
from wyn.kernels.lowering import Lowered
from wyn.kernels.tiling import Layout
from wyn.kernels.tuning import Tuning
from wyn.mir.values import Var
from wyn.plan.nodes import Operand
from wyn.planner.steps import Steps
from wyn.schedule.launch import Worker

_MOST_GROUPS = 65_535
_SCRATCH_WORDS = 16 << 20  # for all the threads of a kernel, unless one workgroup needs more


def workgroups(
    steps: Steps,
    lowered: Lowered,
    worker: Worker,
    space: Sequence[Operand],
    tuning: Tuning,
    values: dict[Var, Operand],
) -> Operand:
    """The number of workgroups.

    `values` has the scratch capacities. It gains the rounds that each takes, and the threads.
    """
    tiling = lowered.tiling
    if not space:
        values[lowered.threads] = tiling.threads
        return 1
    per_turn = 1 if worker is Worker.GROUP else tiling.threads
    if tiling.layout is Layout.RUNS:
        tiles = steps.ceil_div(steps.product(space), tiling.tile[0])
    else:
        counts = list(map(steps.ceil_div, space, tiling.tile))
        if tiling.layout is Layout.ROWS:
            counts[-1] = steps.product([steps.ceil_div(counts[-1], per_turn), per_turn])
        tiles = steps.product(counts)
    turns = steps.ceil_div(tiles, per_turn)
    rounds = steps.ceil_div(turns, _most_groups(steps, lowered.scratch, tiling.threads, values))
    if tiling.is_light and tuning.most_rounds > 1:
        plenty = steps.compute("div", turns, tuning.enough_groups)
        rounds = steps.compute("max", rounds, steps.compute("min", plenty, tuning.most_rounds))
    values[lowered.rounds] = rounds = steps.compute("max", rounds, 1)
    groups = steps.ceil_div(turns, rounds)
    threads = steps.product([groups, tiling.threads])
    values[lowered.threads] = threads if per_turn == 1 else steps.compute("min", threads, tiles)
    return groups


def _most_groups(
    steps: Steps, scratches: Sequence[Scratch], threads: int, values: dict[Var, Operand]
) -> Operand:
    """Scratch memory grows with the number of threads, so that is capped."""
    most: Operand = _MOST_GROUPS
    for scratch in scratches:
        share = _SCRATCH_WORDS // len(scratches) // scratch.memory.scalar.words
        share //= 1 if scratch.is_shared else threads
        fitting = steps.compute("div", share, values[scratch.capacity])
        most = steps.compute("min", most, steps.compute("max", fitting, 1))
    return most
