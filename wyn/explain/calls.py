"""What one call of an entry will run, with the costliest first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

from wyn.base.source import Span
from wyn.base.stack import on_deep_stack
from wyn.driver import pipeline
from wyn.driver.back_end import BackEnd
from wyn.driver.size_classes import SizeClass
from wyn.errors import Location, blaming
from wyn.explain.operators import operator_fates
from wyn.front.program import CheckedProgram
from wyn.mir.analysis import cost
from wyn.mir.nodes import Block, Call, Function, If, Loop, Statement
from wyn.mir.queries import calls_procedure
from wyn.mir.values import Atom
from wyn.schedule.forecast import Forecast
from wyn.schedule.launch import Launch
from wyn.schedule.shapes import TOO_FEW
from wyn.target import Target


@dataclass(frozen=True, slots=True)
class WorkReport:
    """The launches that come from one place in the source.

    `operations` is the cost model's estimate. Unless it `is_exact`, data decides some of the sizes,
    branches or trip counts, and the counts rest on a guess.
    """

    location: Location
    operator: str
    dispatches: int
    operations: float
    workers: int  # in the costliest launch
    schedule: str  # of that launch
    sequential_because: str | None
    kernels: list[str]
    is_exact: bool


class _Run(NamedTuple):
    """A launch, at one set of sizes."""

    statement: Statement
    workers: int
    operations: float
    is_exact: bool


@on_deep_stack
def explain_call(
    program: CheckedProgram, entry: str, target: Target, inputs: Sequence[Any]
) -> list[WorkReport]:
    """`inputs` are the call's sizes and then its leaves."""
    signature = program.entries[entry]
    size_class = SizeClass.of(signature, inputs)
    scheduled = pipeline.schedule(program, entry, target, size_class)
    kernels = BackEnd(target, ()).add(entry, scheduled, signature)
    with blaming("explain"):
        largest = max((abs(value) for value in size_class.inputs if value), default=1)
        counter = _Counter(scheduled.forecast, largest, {})
        by_place: dict[Span, Counter[_Run]] = {}
        for run, times in counter.runs(scheduled.function.body).items():
            by_place.setdefault(run.statement.site.user_span, Counter())[run] = times
        reports = [_report(span, runs, kernels) for span, runs in by_place.items()]
    return sorted(reports, key=lambda report: -report.operations)


def _report(span: Span, runs: Counter[_Run], kernels: dict[Launch, list[str]]) -> WorkReport:
    costliest = max(runs, key=lambda run: run.operations * runs[run])
    launch, site = costliest.statement.op, costliest.statement.site
    assert isinstance(launch, Launch)
    reasons = (reason for _, _, reason in operator_fates(launch) if reason and reason != TOO_FEW)
    library = [step.function for step in site.path() if step.span.source.is_library]
    launches = [run.statement.op for run in runs if isinstance(run.statement.op, Launch)]
    return WorkReport(
        location=Location.of(span),
        operator=library[0] if library else launch.account.label,
        dispatches=runs.total(),
        operations=sum(run.operations * times for run, times in runs.items()),
        workers=costliest.workers,
        schedule=launch.schedule,
        sequential_because=next(reasons, None),
        kernels=list({name: None for each in launches for name in kernels.get(each, ())}),
        is_exact=all(run.is_exact for run in runs),
    )


class _Counter:
    """Counts the launches of one function. A size that data decides is taken to be `largest`."""

    def __init__(
        self,
        forecast: Forecast,
        largest: int,
        called: dict[tuple[Function, tuple[int | None, ...]], Counter[_Run]],
    ) -> None:
        self._forecast, self._largest, self._called = forecast, largest, called
        self._guesses = 0

    def runs(self, block: Block) -> Counter[_Run]:
        found = Counter[_Run]()
        for statement in block.statements:
            guesses = self._guesses
            for run, times in list(self._runs_of(statement)):
                found[run if self._guesses == guesses else run._replace(is_exact=False)] += times
        return +found

    def _runs_of(self, statement: Statement) -> Iterator[tuple[_Run, int]]:
        match statement.op:
            case Launch(space, body=body):
                workers = prod(map(self._count, space))
                operations = workers * (cost.LOAD + cost.operations(body, self._count))
                yield _Run(statement, workers, operations, True), int(workers > 0)
            case Loop(count, body=body):
                self._guesses += count is None
                trips = cost.UNKNOWN_TRIPS if count is None else self._count(count)
                yield from ((run, trips * times) for run, times in self.runs(body).items())
            case If(condition, then, otherwise):
                holds = self._forecast.value(condition)
                arms = [then, otherwise] if holds is None else [then if holds else otherwise]
                self._guesses += holds is None
                yield from max(map(self.runs, arms), key=Counter.total).items()
            case Call(function, args) if calls_procedure(statement):
                callee = self._forecast.of_call(function, args)
                key = (function, tuple(callee.expected.values))
                if key not in self._called:
                    counter = _Counter(callee, self._largest, self._called)
                    self._called[key] = counter.runs(function.body)
                yield from self._called[key].items()

    def _count(self, size: Atom) -> int:
        known = self._forecast.roughly(size)
        self._guesses += known is None
        return max((self._forecast.value(known) or 0) if known else self._largest, 0)
