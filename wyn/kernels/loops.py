"""Code for `Loop`. Each array carry has storage of its own, which the body may update in place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

from wyn.kernels import ir, linear, views
from wyn.kernels.code import State
from wyn.kernels.lane import Datum, Lane
from wyn.kernels.linear import Value
from wyn.kernels.unrolling import makes_arrays, unrolls_fully
from wyn.kernels.views import View
from wyn.mir.analysis.cost import unrolled_size
from wyn.mir.nodes import Atoms, Block, Call, Check, If, Index, Loop, Par, Prim, Statement
from wyn.mir.values import ZERO, Atom, Const, Var, i32

if TYPE_CHECKING:
    from wyn.kernels.thread import ThreadCode

_MOST_STEPS_A_TRIP = 64
_STEPS_BETWEEN_TESTS = 4
_SHORT_STEP = 40


def run_loop(level: ThreadCode, statement: Statement, loop: Loop, lanes: Sequence[Lane]) -> None:
    """The lanes agree on the count, if there is one."""
    if loop.count is not None:
        _counted(_Run(level, statement, loop, lanes), loop.count)
    elif len(lanes) > 1 and is_harmless(loop):
        _while_in_step(_Run(level, statement, loop, lanes))
    else:
        for lane in lanes:
            _while(_Run(level, statement, loop, [lane]))


def is_harmless(loop: Loop) -> bool:
    """Whether steps past the end can be run and ignored."""
    return (
        all(isinstance(statement.op, Prim | If) for statement in loop.body.walk())
        and not any(init.shape for init in loop.inits)
        and unrolled_size(loop.body) <= _SHORT_STEP
    )


def _is_spent_before(body: Block, carry: Var, after: Atom) -> bool:
    """Whether a map makes each element of a carry's next value after the last use of the old."""
    maker = after.definition if isinstance(after, Var) and after.shape else None
    if maker is None or maker not in body.statements or after.shape != carry.shape:
        return False
    position, aliases = body.statements.index(maker), {carry}
    for statement in body.statements[:position]:
        if not (_is_map(statement) or aliases.isdisjoint(statement.free)):
            aliases.update(result for result in statement.results if result.shape)
    later = [var for statement in body.statements[position + 1 :] for var in statement.free]
    is_used_once = body.results.count(after) == 1 and after not in later
    return (
        is_used_once
        and aliases.isdisjoint([*later, *body.results])
        and (aliases - {carry}).isdisjoint(maker.free)
        and _reads_only_what_it_replaces(maker, after, carry, ())
    )


def _reads_only_what_it_replaces(maker: Statement, made: Atom, old: Var, at: Atoms) -> bool:
    """Whether a nest of maps reads `old[at]` only where it is about to store in `made`."""
    par = maker.op
    if not (isinstance(par, Par) and par.is_map):
        return False
    at, element = (*at, par.index), par.body.results[maker.results.index(made)]
    readers = [statement for statement in par.body.statements if old in statement.free]
    if not readers or old in par.body.results:
        return old not in maker.free
    if element.shape:
        is_inner = len(readers) == 1 and element in readers[0].results
        return is_inner and _reads_only_what_it_replaces(readers[0], element, old, at)
    reads = (s.op for s in par.body.walk() if old in s.op.operands())
    is_whole = any(old in block.results for s in par.body.walk() for block in s.op.blocks())
    return not is_whole and all(isinstance(op, Index) and op.indices == at for op in reads)


def _is_map(statement: Statement) -> bool:
    return isinstance(statement.op, Par) and statement.op.is_map


class _Run:
    """A loop in progress. Its state is each lane's scalar carries and implicit sizes, in a row."""

    def __init__(
        self, level: ThreadCode, statement: Statement, loop: Loop, lanes: Sequence[Lane]
    ) -> None:
        self.level, self.statement, self.loop, self.lanes = level, statement, loop, lanes
        self.scalars = [*(carry for carry in loop.carries if not carry.shape), *loop.body.sizes]
        self.names = [var.name for _ in lanes for var in self.scalars]
        self._storage = [self._start_carries(lane) for lane in lanes]
        pairs = zip(loop.carries, loop.next_carries, strict=True)
        self._rebuilt = [pair for pair in pairs if _is_spent_before(loop.body, *pair)]
        stacked = statement.results[len(loop.inits) :]
        self._stacks = [[level.allocate(result, lane) for result in stacked] for lane in lanes]

    def _start_carries(self, lane: Lane) -> dict[Var, View]:
        level, storage = self.level, {}
        for carry, init, result in zip(
            self.loop.carries, self.loop.inits, self.statement.results, strict=False
        ):
            if carry.shape and carry.shape == init.shape:
                storage[carry] = level.own(self.statement, init, result, lane)
            elif carry.shape:
                source = lane.view(init)
                storage[carry] = level.frame.allocate_unbounded(carry, source.shape, level.space)
                level.put_all([(storage[carry], source)])
        return storage

    def _scalar_atoms(self, carried: Atoms) -> list[Atom]:
        pairs = list(zip(self.loop.carries, carried, strict=True))
        sizes = {s: t for c, atom in pairs for s, t in zip(c.shape, atom.shape, strict=True)}
        scalars = [atom for carry, atom in pairs if not carry.shape]
        return [*scalars, *(sizes[size] for size in self.loop.body.sizes)]

    def state(self, carried: Atoms) -> State:
        atoms = self._scalar_atoms(carried)
        return [value for lane in self.lanes for value in lane.all(atoms)]

    def _enter(self, state: State) -> None:
        values = iter(state)
        for lane, storage in zip(self.lanes, self._storage, strict=True):
            lane.bind_all(self.scalars, [next(values) for _ in self.scalars])
            for carry, view in storage.items():
                lane.bind(carry, view._replace(shape=lane.all(carry.shape)))

    def step(self, index: Value, state: State) -> State:
        level, loop = self.level, self.loop
        if level.frame.pauses and level.space is ir.Space.WORKGROUP:
            level.code.barrier()  # which shows that the whole workgroup can pause in this loop
        self._enter(state)
        places = [[views.part(level.code, s, [index]) for s in own] for own in self._stacks]
        for lane, own in zip(self.lanes, places, strict=True):
            lane.bind(loop.index, index)
            lane.targets.update(pair for pair in zip(loop.rows, own, strict=True) if pair[0].shape)
        for lane, storage in zip(self.lanes, self._storage, strict=True):
            lane.targets.update((after, storage[carry]) for carry, after in self._rebuilt)
        level.run(loop.body.statements, self.lanes)
        for lane, own, storage in zip(self.lanes, places, self._storage, strict=True):
            for row in loop.rows:
                lane.targets.pop(row, None)
            level.put_all(list(zip(own, map(lane.datum, loop.rows), strict=True)))
            moves = []
            for carry, after in zip(loop.carries, loop.next_carries, strict=True):
                if isinstance(after, Var) and after.shape:
                    level.frame.check_fits(storage[carry]._replace(shape=lane.view(after).shape))
                    moves.append((storage[carry], lane.view(after), after))
            level.replace_all(moves)
        return self.state(loop.next_carries)

    def finish(self, state: State) -> None:
        self._enter(state)
        for lane, stacks in zip(self.lanes, self._stacks, strict=True):
            final: list[Datum] = [*map(lane.datum, self.loop.carries), *stacks]
            lane.bind_all(self.statement.results, final, self.statement.sizes)


def _counted(run: _Run, count_atom: Atom) -> None:
    level, loop, code = run.level, run.loop, run.level.code
    count = level.trip_count(count_atom, run.lanes[0])

    def steps(first: Value, number: int, state: State) -> State:
        for offset in range(number):
            turn = linear.shift(first, offset)
            state = run.step(
                code.sub(linear.shift(count, -1), turn) if loop.reverse else turn, state
            )
        return state

    state = run.state(loop.inits)
    names = [loop.index.name, *run.names]
    if isinstance(count, Const) and unrolls_fully(
        level.frame, run.statement, count, len(run.lanes)
    ):
        return run.finish(steps(ZERO, count.value, state))
    length = min(loop.hints.unroll or 1, _MOST_STEPS_A_TRIP)
    done: Value = ZERO
    tuning = level.frame.tuning
    if length > 1:
        # Long trips in the steps' own loops would multiply the code once more.
        level.frame.tuning = replace(tuning, longest_run=1)
        trips = code.divide(count, i32(length))
        done = linear.scale(trips, length)
        state = code.fold(
            ZERO, trips, state, lambda trip, s: steps(linear.scale(trip, length), length, s), names
        )
    state = code.fold(done, count, state, lambda i, s: steps(i, 1, s), names, is_rare=length > 1)
    level.frame.tuning = tuning
    run.finish(state)


def _while(run: _Run) -> None:
    level, code = run.level, run.level.code
    level.frame.trusts_data = True
    body = run.loop.body
    level.frame.has_checks |= makes_arrays(body) or any(
        isinstance(statement.op, Check | Call) for statement in body.walk()
    )
    variables = list(map(code.declare, run.state(run.loop.inits), run.names))
    counter = code.declare(ZERO, "trip")
    with code.repeating():
        for _ in range(min(run.loop.hints.unroll or 1, _MOST_STEPS_A_TRIP)):
            index, *state = code.read([counter, *variables])
            code.emit(ir.BreakUnless(code.operand(level.steer(level.unless_failed(state[0])))))
            code.assign([counter, *variables], [linear.shift(index, 1), *run.step(index, state)])
    run.finish(code.read(variables))


def _while_in_step(run: _Run) -> None:
    """Run several lanes until all are done. A lane that is done keeps the results that are used."""
    level, code, width = run.level, run.level.code, len(run.scalars)
    level.frame.trusts_data = True
    kept = [result in level.used for result in run.statement.results]
    variables = list(map(code.declare, run.state(run.loop.inits), run.names))
    counter = code.declare(ZERO, "trip")
    with code.repeating():
        index, *state = code.read([counter, *variables])
        going = reduce(lambda a, b: code.prim("or", a, b), state[::width])
        code.emit(ir.BreakUnless(code.operand(level.unless_failed(going))))
        for offset in range(_STEPS_BETWEEN_TESTS):
            after = run.step(linear.shift(index, offset), state)
            for position, value in enumerate(after):
                is_active = state[position - position % width]
                if position % width == 0:
                    after[position] = code.prim("and", is_active, value)
                elif kept[position % width]:
                    after[position] = code.select(is_active, value, state[position])
            state = after
        code.assign([counter, *variables], [linear.shift(index, _STEPS_BETWEEN_TESTS), *state])
    run.finish(code.read(variables))
