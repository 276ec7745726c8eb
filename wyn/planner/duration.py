"""Keeps each dispatch well under a second, by an estimate of a launch's operations.

A launch of many points runs in *slices* of its workgroups. One whose single points are long, or
whose slices would leave the card idle, has a kernel that pauses, and runs until no thread does.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from math import isqrt, prod
from typing import TypeVar

from wyn.base.scalars import BOOL, I32
from wyn.base.source import Site
from wyn.kernels.frame import Fault
from wyn.kernels.fuel import calls_a_loop
from wyn.kernels.lowering import Lowered, Pace
from wyn.kernels.tiling import Tiling
from wyn.kernels.tuning import tuning_of
from wyn.mir.analysis import cost
from wyn.mir.nodes import Block, Call, Loop, Par, Prim
from wyn.mir.values import ONE, Atom, Var, i32
from wyn.plan import nodes as plan
from wyn.plan.nodes import Operand, Step
from wyn.planner.places import Places
from wyn.planner.steps import Steps
from wyn.planner.tables import Tables
from wyn.schedule.forecast import Forecast
from wyn.schedule.launch import Launch, Worker

_Value = TypeVar("_Value")
_Term = tuple[float, tuple[Atom, ...]]  # operations, and the trip counts that multiply them

_UNFORESEEN = "the sizes make a loop too long for one dispatch"
_MOST = 2**31 - 1
_LIGHTEST_POINT = 8  # operations; a launch of less takes no longer than writing its result
_GUESSED_TRIPS = 256
_LEEWAY = 8  # how much longer than that guess a dispatch may run, before it is stopped
_OLD_DRIVER_FUEL = 1 << 16


class Duration:
    def __init__(
        self, launch: Launch, site: Site, places: Places, steps: Steps, tables: Tables
    ) -> None:
        self._site = site
        self._launch, self._places, self._steps, self._tables = launch, places, steps, tables
        self._target, self._tuning = tables.target, tuning_of(tables.target)
        self._terms: dict[tuple[Atom, ...], float] = {}
        for operations, counts in self._measure(launch.body) if self._target.dispatch_work else ():
            self._terms[counts] = self._terms.get(counts, 0) + operations
        ops = [statement.op for statement in launch.body.walk()]
        self._has_loops = any(isinstance(op, Par | Loop) or calls_a_loop(op) for op in ops)

    def pace(self, tiling: Tiling, forecast: Forecast) -> Pace:
        target, launch = self._target, self._launch
        if not (self._terms and self._has_loops) or launch.is_minor:
            return Pace()
        fitting = partial(self._fitting, forecast.prim, lambda atom: atom)
        points = fitting(self._budget(tiling), ())
        is_many = forecast.prim("lt", fitting(self._budget(tiling), launch.space), ONE)
        slices = bool(launch.space) and forecast.predict(is_many) is not False
        if not target.watches_loops:
            return Pace(slices=slices)
        width = self._width(tiling)
        longest = self._tuning.longest_thread * width
        is_long = forecast.predict(forecast.prim("lt", fitting(longest, ()), ONE))
        is_thin = forecast.prim(
            "lt", points, i32(max(self._tuning.thinnest_slice * prod(tiling.tile) // width, 1))
        )
        if target.pauses_loops or is_long or (slices and forecast.predict(is_thin)):
            return Pace(pauses=True)
        return Pace(slices=slices, watches=True, is_doubted=is_long is None)

    def _width(self, tiling: Tiling) -> int:
        return tiling.threads if self._launch.worker is Worker.GROUP else 1

    def _require_short(self, tiling: Tiling) -> None:
        """Where the sizes were not foreseen, have the call start again if they make it long."""
        steps, longest = self._steps, self._tuning.longest_thread * self._width(tiling)
        times = self._fitting(steps.compute, self._places.operand, longest, ())
        fault = Fault("device", _UNFORESEEN, (), self._site)
        is_short = steps.compute("lt", 0, times, scalar=BOOL)
        steps.add(plan.Check(is_short, self._tables.first_check([fault]), []))

    def dispatch(
        self,
        lowered: Lowered,
        groups: Operand,
        values: dict[Var, Operand],
        step: Callable[[Operand], Step],
    ) -> None:
        """Add the steps that run `groups` workgroups. `step` dispatches some, given `values`."""
        steps, meters, work = self._steps, lowered.meters, self._target.dispatch_work
        if lowered.pace.is_doubted:
            self._require_short(lowered.tiling)
        share = self._slice(lowered.tiling, groups) if lowered.pace.slices else groups
        if meters.fuel in lowered.kernel.uniforms:
            allowed = (work if lowered.pace.pauses else _LEEWAY * work) // lowered.tiling.threads
            is_old = self._target.pauses_loops and self._target.probes_loops
            longest = _OLD_DRIVER_FUEL if is_old else self._tuning.longest_thread
            unit = 1 + allowed // _MOST
            units = steps.compute("div", allowed // unit, share)
            values[meters.fuel] = steps.product(
                [steps.compute("min", units, longest // unit), unit]
            )
        if lowered.pace.pauses:
            return self._until_done(lowered, values, partial(step, groups))
        if not lowered.pace.slices:
            return steps.add(step(groups))
        index, body = steps.register("slice"), list[Step]()
        with steps.into(body):
            # Waiting between slices makes each a submission of its own, and lets Ctrl-C in.
            is_later = steps.compute("lt", 0, index, scalar=BOOL)
            steps.add(plan.If(is_later, [plan.Read([], [], [])], []))
            first = values[meters.first_group] = steps.compute("mul", index, share)
            steps.add(step(steps.compute("min", share, steps.compute("sub", groups, first))))
        steps.add(plan.Repeat(index, steps.ceil_div(groups, share), False, body))

    def _budget(self, tiling: Tiling) -> int:
        """The points of a tile share most of the loads that the estimate counts for each."""
        return self._target.dispatch_work * min(isqrt(prod(tiling.tile)), 4)

    def _slice(self, tiling: Tiling, groups: Operand) -> Operand:
        """The workgroups in one slice."""
        steps, operand = self._steps, self._places.operand
        points = self._fitting(steps.compute, operand, self._budget(tiling), ())
        each = steps.ceil_div(steps.product(list(map(operand, self._launch.space))), groups)
        return steps.compute(
            "max", steps.compute("min", steps.compute("div", points, each), groups), 1
        )

    def _until_done(
        self, lowered: Lowered, values: dict[Var, Operand], step: Callable[[], Step]
    ) -> None:
        """A number that an earlier launch left in the slot costs only an idle dispatch."""
        steps, meters, body = self._steps, lowered.meters, list[Step]()
        attempt, wanted, goes_on = map(steps.register, ("attempt", "wanted", "goes_on"))
        slot = values[meters.next_attempt_at] = self._tables.new_slot(I32)
        values[meters.attempt] = attempt
        steps.move([attempt, goes_on], [0, True])
        with steps.into(body):
            steps.add(step())
            steps.add(plan.Read([wanted], [slot], [I32]))
            following = steps.compute("add", attempt, 1)
            is_wanted = steps.compute("eq", wanted, following, scalar=BOOL)
            steps.move([attempt, goes_on], [following, is_wanted])
        steps.add(plan.While(goes_on, body))

    def _fitting(
        self,
        prim: Callable[..., _Value],
        value: Callable[[Atom], _Value],
        operations: int,
        space: Sequence[Atom],
    ) -> _Value:
        """How many times the points of `space` fit in `operations`. Dividing cannot overflow."""

        def times(counts: Sequence[Atom], weight: float) -> _Value:
            most = value(i32(min(int(operations / max(weight, _LIGHTEST_POINT)), _MOST)))
            for count in (*counts, *space):
                most = prim("div", most, prim("max", value(count), value(ONE)))
            return most

        kinds = [set(counts) for counts in self._terms]
        deepest = [term for term in self._terms.items() if not any(set(term[0]) < k for k in kinds)]
        return reduce(partial(prim, "min"), (times(*term) for term in deepest))

    def _measure(self, block: Block, guess: int = _GUESSED_TRIPS) -> Iterator[_Term]:
        for op in (statement.op for statement in block.statements):
            trips, counts, inner_guess = 1.0, tuple[Atom, ...](), guess
            if isinstance(op, Par | Loop):
                count = op.size if isinstance(op, Par) else op.count
                known = count and cost.roughly(count, self._places.on_host)
                if isinstance(known, Var):
                    counts = (known,)
                elif known is None:
                    trips, inner_guess = guess, max(isqrt(guess) // 2, 1)  # Few nest long loops.
                else:
                    trips = known.value
            for inner in (
                [op.function.body] if isinstance(op, Call) and calls_a_loop(op) else op.blocks()
            ):
                yield from (
                    (trips * w, (*counts, *more)) for w, more in self._measure(inner, inner_guess)
                )
            own = cost.prim_cost(op) if isinstance(op, Prim) else cost.LOAD
            yield op.function.traits.size if isinstance(op, Call) else trips * own, counts
