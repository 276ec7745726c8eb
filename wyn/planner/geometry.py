"""The steps that find how many workgroups a kernel needs, and how much scratch memory."""

from __future__ import annotations

from collections.abc import Sequence

from wyn.kernels.frame import Scratch
from wyn.kernels.lowering import Lowered
from wyn.kernels.tiling import Layout
from wyn.kernels.tuning import Tuning
from wyn.mir.analysis import cost
from wyn.mir.nodes import Block, Loop, Par
from wyn.mir.values import Var
from wyn.plan.nodes import Operand
from wyn.planner.places import Places
from wyn.planner.steps import Steps
from wyn.schedule.launch import Launch, Vectors, Worker

_MOST_GROUPS = 65_535
_SCRATCH_WORDS = 16 << 20  # for all the threads of a kernel, unless one workgroup needs more
_GROUP_WORK = 1 << 15  # operations that repay handing them to another core
_GROUPS_A_CORE = 32  # enough to balance uneven work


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
    per_turn = 1 if worker is Worker.GROUP or tiling.patch else tiling.threads
    if (patch := tiling.patch) is not None:
        sides = [steps.product([space[axis] for axis in axes]) for axes in patch.axes]
        others = [space[axis] for axis in patch.other_axes(len(space))]
        tiles = steps.product([*others, *map(steps.ceil_div, sides, patch.extents)])
    elif tiling.layout is Layout.RUNS:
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


def native_groups(
    steps: Steps,
    lowered: Lowered,
    launch: Launch,
    places: Places,
    cores: int,
    values: dict[Var, Operand],
) -> Operand:
    """The number of workgroups on a processor. `values` gains their shares, and the threads."""
    vectors, space = launch.vectors, list(map(places.operand, launch.space))
    assert vectors is not None
    values[lowered.threads] = vectors.width * (cores if space else 1)
    if not space:
        return 1
    space = [steps.product(space)] if vectors.is_flat else space
    counts = list(map(steps.ceil_div, space, vectors.lengths(len(space))))
    # A vector of wide elements, or several vectors, take longer than one instruction.
    weight = 1 if vectors.axis is None else vectors.tile * max(vectors.width // 8, 1)
    work = _capped(steps, _work(steps, places, launch.body, vectors), weight)
    least = steps.compute("div", _GROUP_WORK, work)
    share = steps.compute(
        "max", least, steps.compute("div", steps.product(counts), cores * _GROUPS_A_CORE)
    )
    walked = counts.pop(vectors.walked(len(space)))
    span = values[lowered.span] = steps.compute("max", steps.compute("min", share, walked), 1)
    rounds = values[lowered.rounds] = steps.compute("div", share, span)
    return steps.ceil_div(steps.product([*counts, steps.ceil_div(walked, span)]), rounds)


def _work(steps: Steps, places: Places, block: Block, vectors: Vectors) -> Operand:
    """About the instructions of one run of a block, up to `_GROUP_WORK`."""
    straight = sum(cost.statement_size(s) for s in block.statements if not s.op.blocks())
    total: Operand = min(int(straight) + 4, _GROUP_WORK)
    for op in (statement.op for statement in block.statements):
        for inner in op.blocks()[: 1 if isinstance(op, Par) else None]:
            work = _work(steps, places, inner, vectors)
            if isinstance(op, Par | Loop):
                count = op.size if isinstance(op, Par) else op.count
                known = count and cost.roughly(count, places.on_host)
                trips = places.operand(known) if known else cost.UNKNOWN_TRIPS
                trips = steps.ceil_div(trips, 8) if op.index in vectors.shared else trips
                work = _capped(steps, work, steps.compute("max", trips, 0))
            total = steps.compute("min", steps.compute("add", total, work), _GROUP_WORK)
    return total


def _capped(steps: Steps, work: Operand, times: Operand) -> Operand:
    product = steps.product([work, steps.compute("min", times, _GROUP_WORK)])
    return steps.compute("min", product, _GROUP_WORK)
