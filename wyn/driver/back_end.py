"""From fused MIR to launches, to kernels and a plan, and to a shader or machine code."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wyn import settings
from wyn.base.signature import Signature
from wyn.base.source import Source
from wyn.errors import blaming
from wyn.kernels.kernel import KernelSet
from wyn.mir.nodes import Function
from wyn.mir.queries import reachable
from wyn.plan.nodes import Compiled, EntryPlan, Procedure
from wyn.planner.functions import plan_entry
from wyn.planner.tables import Tables
from wyn.schedule.forecast import Expectation, Forecast
from wyn.schedule.launch import Launch
from wyn.schedule.parallelize import parallelize
from wyn.target import Target
from wyn.targets.wgsl.module import Links, print_shader

_MOST_LAUNCHES = 24  # in a plan that keeps every version for the sizes that have no hint
_GUESSED_SIZE = 1001  # odd, so that the kernels count on no alignment


@dataclass(frozen=True, slots=True)
class Scheduled:
    function: Function
    forecast: Forecast


def schedule(function: Function, target: Target, expected: Expectation) -> Scheduled:
    forecast = Forecast(function.body.params, expected, function.site)
    with blaming("schedule"):
        scheduled = parallelize(function, target, forecast)
        if settings.verifies():
            from wyn.schedule.verifier import verify

            verify(scheduled)
    return Scheduled(scheduled, forecast)


def schedule_ahead(function: Function, target: Target, hints: Sequence[int | None]) -> Scheduled:
    """For any sizes. If every version is too many, it keeps those that suit fairly large ones."""
    scheduled = schedule(function, target, Expectation(hints))
    statements = (s for each in reachable(scheduled.function) for s in each.body.walk())
    if sum(isinstance(statement.op, Launch) for statement in statements) <= _MOST_LAUNCHES:
        return scheduled
    return schedule(function, target, Expectation(hints, guess=_GUESSED_SIZE))


class BackEnd:
    """Collects the entries of one program, which share a shader."""

    def __init__(self, target: Target, links: Sequence[Source]) -> None:
        self._target, self._links = target, Links(links)
        self._assembler = None
        if target.processor is not None:
            from wyn.driver.native import Assembler

            self._assembler = Assembler(target.processor)
        self.kernel_set = KernelSet(
            self._links.words, self._assembler.add if self._assembler else None
        )
        self._entries: dict[str, EntryPlan] = {}

    def add(self, name: str, scheduled: Scheduled, signature: Signature) -> dict[Launch, list[str]]:
        """Plan an entry, and give the kernels that may run each of its launches."""
        tables = Tables(name, self.kernel_set, self._target)
        with blaming("plan"):
            entry = plan_entry(scheduled.function, signature, tables, scheduled.forecast)
            entry.unlinked = [each for each in entry.unlinked if not self._links.defines(each.name)]
            if settings.verifies():
                self._verify(entry)
        self._entries[name] = entry
        return tables.kernels_of

    def _verify(self, entry: EntryPlan) -> None:
        from wyn.kernels.verifier import verify as verify_kernel
        from wyn.plan.verifier import verify as verify_plan

        verify_plan(entry)
        for name in entry.kernels:
            verify_kernel(name, self.kernel_set.kernels[name])

    def finish(self, guard: Procedure | None = None) -> Compiled:
        if self._assembler is not None:
            with blaming("print"):
                return Compiled("", self._entries, guard, self._assembler.finish(self._entries))
        kernels, pairs_words = self.kernel_set.kernels, self._target.pairs_words
        with blaming("print"):
            wgsl, features = print_shader(kernels, self._links, pairs_words=pairs_words)
        entries = {name: replace(plan, features=features) for name, plan in self._entries.items()}
        return Compiled(wgsl, entries, guard)
