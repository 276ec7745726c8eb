"""A loop that keeps a running count for each bin, as the threads of a workgroup share it.

They take a round of steps at once. Each sets its own bit in a mask for its bin, so the bits below
its own tell how many earlier steps of the round have counted there.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from wyn.base.scalars import BOOL, I32
from wyn.kernels import ir, linear, views
from wyn.kernels.lane import Lane
from wyn.kernels.linear import Value
from wyn.mir.folding import prim_of
from wyn.mir.nodes import Check, Index, Loop, Prim, Statement, Update
from wyn.mir.sizes import dependents
from wyn.mir.values import ONE, ZERO, Atom, Const, Var, i32

if TYPE_CHECKING:
    from wyn.kernels.group import GroupCode

_MOST_BINS = 256
_WORD_BITS = 32


@dataclass(frozen=True, slots=True)
class Counting:
    """Each step reads `seen` at `bin`, and adds `step` there, which is 0 or 1."""

    bin: Atom
    seen: Var
    step: Atom
    before: list[Statement]  # those that need no count
    after: list[Statement]


def as_counting(loop: Loop) -> Counting | None:
    if loop.count is None or loop.reverse or len(loop.carries) != 1:
        return None
    (counts,), statements = loop.carries, loop.body.statements
    users = [statement for statement in statements if counts in statement.free]
    match counts.shape, [statement.op for statement in users]:
        case (Const(value=bins),), [Index(_, (at,)), Update(_, (again,), value)] if at is again:
            (seen,), sum_ = users[0].results, prim_of(value)
        case _:
            return None
    if counts.scalar is not I32 or bins > _MOST_BINS or loop.next_carries != users[1].results:
        return None
    if sum_ is None or sum_.name != "add" or sum_.args.count(seen) != 1:
        return None
    (step,) = (arg for arg in sum_.args if arg is not seen)
    rest = [statement for statement in statements if statement not in users]
    late, made = dependents(rest, {seen}), prim_of(step)
    is_bit = step is ONE or (made and made.name == "convert" and made.args[0].scalar is BOOL)
    is_scalar = all(isinstance(s.op, Prim | Index | Check) for s in rest)
    arrays = [atom for atom in (*loop.rows, *(v for s in rest for v in s.results)) if atom.shape]
    if (
        not (is_bit and is_scalar)
        or arrays
        or step in late
        or any(users[1].results[0] in s.free for s in rest)
    ):
        return None
    before = [statement for statement in rest if late.isdisjoint(statement.free)]
    return Counting(at, seen, step, before, [s for s in rest if s not in before])


def run_counting(
    group: GroupCode, statement: Statement, loop: Loop, counting: Counting, lane: Lane
) -> None:
    assert loop.count is not None
    code, member, width = group.code, group.member_id, group.width
    counts = group.own(statement, loop.inits[0], statement.results[0], lane)
    stacks = [group.allocate(result, lane) for result in statement.results[1:]]
    words, (bins,) = width // _WORD_BITS, loop.carries[0].shape
    masks = group.exchange_area(Var(I32, (i32(words), bins), "bins_taken"), 0)
    masks.memory.is_atomic = True
    size = group.trip_count(loop.count, lane)
    with views.shared_out(code, views.element_count(code, masks.shape), member, width) as cell:
        views.store(code, masks.memory, code.add(masks.offset, cell), ZERO)
    code.barrier(is_essential=True)
    own_word = code.divide(member, i32(_WORD_BITS))
    own_bit = code.prim("shl", ONE, code.remainder(member, i32(_WORD_BITS)))
    with code.counting(
        ZERO, code.divide(linear.shift(size, width - 1), i32(width)), "round"
    ) as turn:
        index, step = code.add(linear.scale(turn, width), member), lane.fork()
        step.bind(loop.index, code.prim("min", index, linear.shift(size, -1)))
        group.thread.run(counting.before, [step])
        at, is_real = step.value(counting.bin), code.less(index, size)
        adds = code.prim("and", is_real, code.prim("ne", step.value(counting.step), ZERO))
        with code.when(adds):
            address = code.operand(views.address_of(code, masks, [own_word, at]))
            code.emit(ir.AtomicUpdate(masks.memory, "or", address, code.operand(own_bit)))
        code.barrier(is_essential=True)
        cells = [views.part(code, masks, [i32(word), at]) for word in range(words)]
        seen = total = views.read(code, views.part(code, counts, [at]))
        for word, cell_at in enumerate(cells):
            taken = views.read(code, cell_at)
            partly = code.select(
                code.prim("eq", own_word, i32(word)), linear.shift(own_bit, -1), ZERO
            )
            earlier: Value = code.select(code.less(i32(word), own_word), i32(-1), partly)
            seen = code.add(seen, code.prim("popc", code.prim("and", taken, earlier)))
            total = code.add(total, code.prim("popc", taken))
        code.barrier(is_essential=True)
        with code.when(code.prim("and", adds, code.prim("eq", linear.shift(seen, 1), total))):
            group.thread.put_all([(views.part(code, counts, [at]), total)])
            group.thread.put_all([(cell_at, ZERO) for cell_at in cells])
        with code.when(is_real):
            step.bind(counting.seen, seen)
            group.thread.run(counting.after, [step])
            places = [views.part(code, stack, [index]) for stack in stacks]
            group.thread.put_all(list(zip(places, step.all(loop.rows), strict=True)))
        code.barrier(is_essential=True)
    lane.bind_all(statement.results, [counts, *stacks])
