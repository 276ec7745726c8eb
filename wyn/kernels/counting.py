"""A loop that keeps a running count for each bin, as the threads of a workgroup share it.

They take a round of steps at once. Each sets its own bit in a mask for its bin, so the bits below
its own tell how many earlier steps of the round have counted there.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wyn.base.scalars import BOOL, I32
from wyn.kernels import ir, linear, views
from wyn.kernels.lane import Lane
from wyn.kernels.linear import Value
from wyn.kernels.runs import RunWriter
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
    stores: list[Update]  # into the other carries


def as_counting(loop: Loop) -> Counting | None:
    if loop.count is None or loop.reverse or len(loop.carries) != 1 + loop.hints.stores:
        return None
    counts, *stored = loop.carries
    statements = [s for s in loop.body.statements if set(stored).isdisjoint(s.free)]
    others = (s.op for s in loop.body.statements if s not in statements)
    stores = [op for op in others if isinstance(op, Update)]
    users = [statement for statement in statements if counts in statement.free]
    match counts.shape, [statement.op for statement in users]:
        case (Const(value=bins),), [Index(_, (at,)), Update(_, (again,), value)] if at is again:
            (seen,), sum_ = users[0].results, prim_of(value)
        case _:
            return None
    if counts.scalar is not I32 or bins > _MOST_BINS or loop.next_carries[:1] != users[1].results:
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
    return Counting(at, seen, step, before, [s for s in rest if s not in before], stores)


def run_counting(
    group: GroupCode, statement: Statement, loop: Loop, counting: Counting, lane: Lane
) -> None:
    run, code = _Run(group, statement, loop, counting, lane), group.code
    targets = [run.carries[store.array] for store in counting.stores]
    if counting.step is ONE and RunWriter.repays(group, targets):
        writer = RunWriter(group, run.counts, targets)
        with code.counting(ZERO, code.divide_up(run.size, writer.length), "tile") as tile:
            first = linear.scale(tile, writer.length)
            writer.begin(code.sub(run.size, first))
            with writer.each_round() as turn:
                start = code.add(first, linear.scale(turn, group.width))
                with code.when(code.less(start, run.size)), run.round(start) as step:
                    at, seen = step.all([counting.bin, counting.seen])
                    writer.hold(turn, at, seen, run.stores(step))
            writer.finish()
    else:
        with (
            code.counting(ZERO, code.divide_up(run.size, group.width), "round") as turn,
            run.round(linear.scale(turn, group.width)) as step,
        ):
            for target, (address, value) in zip(targets, run.stores(step), strict=True):
                views.store(code, target.memory, address, value)
    lane.bind_all(statement.results, [*run.carries.values(), *run.stacks])


class _Run:
    def __init__(
        self, group: GroupCode, statement: Statement, loop: Loop, counting: Counting, lane: Lane
    ) -> None:
        assert loop.count is not None
        self._group, self._loop, self._counting, self._lane = group, loop, counting, lane
        code, results = group.code, statement.results
        self._words, (bins,) = -(-group.width // _WORD_BITS), loop.carries[0].shape
        self._masks = masks = group.exchange_area(
            Var(I32, (i32(self._words), bins), "bins_taken"), 0
        )
        masks.memory.is_atomic = True
        self.carries = {
            carry: group.own(statement, init, result, lane)
            for carry, init, result in zip(loop.carries, loop.inits, results, strict=False)
        }
        self.counts = self.carries[loop.carries[0]]
        self.stacks = [group.allocate(result, lane) for result in results[len(loop.inits) :]]
        self.size = group.trip_count(loop.count, lane)
        cells = views.element_count(code, masks.shape)
        with views.shared_out(code, cells, group.member_id, group.width) as cell:
            views.store(code, masks.memory, code.add(masks.offset, cell), ZERO)
        code.barrier(is_essential=True)

    def stores(self, step: Lane) -> list[tuple[Value, Value]]:
        """The address and the value of each of a step's stores."""
        code = self._group.code
        return [
            (
                views.address_of(code, self.carries[u.array], step.all(u.indices)),
                step.value(u.value),
            )
            for u in self._counting.stores
        ]

    @contextmanager
    def round(self, first: Value) -> Iterator[Lane]:
        """Take the steps from `first` on, and then emit for each thread that had one."""
        group, code, counting, masks = self._group, self._group.code, self._counting, self._masks
        own_word = code.divide(group.member_id, i32(_WORD_BITS))
        own_bit = code.prim("shl", ONE, code.remainder(group.member_id, i32(_WORD_BITS)))
        index, step = code.add(first, group.member_id), self._lane.fork()
        step.bind(self._loop.index, code.prim("min", index, linear.shift(self.size, -1)))
        group.thread.run(counting.before, [step])
        at, is_real = step.value(counting.bin), code.less(index, self.size)
        adds = code.prim("and", is_real, code.prim("ne", step.value(counting.step), ZERO))
        with code.when(adds):
            address = code.operand(views.address_of(code, masks, [own_word, at]))
            code.emit(ir.AtomicUpdate(masks.memory, "or", address, code.operand(own_bit)))
        code.barrier(is_essential=True)
        cells = [views.part(code, masks, [i32(word), at]) for word in range(self._words)]
        seen = total = views.read(code, views.part(code, self.counts, [at]))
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
            group.thread.put_all([(views.part(code, self.counts, [at]), total)])
            group.thread.put_all([(cell_at, ZERO) for cell_at in cells])
        with code.when(is_real):
            step.bind(counting.seen, seen)
            group.thread.run(counting.after, [step])
            places = [views.part(code, stack, [index]) for stack in self.stacks]
            group.thread.put_all(list(zip(places, step.all(self._loop.rows), strict=True)))
            yield step
        code.barrier(is_essential=True)
