"""What `wync explain` says of each array operator."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from wyn.base.source import Site, Span
from wyn.base.stack import on_deep_stack
from wyn.driver import pipeline
from wyn.driver.back_end import BackEnd
from wyn.errors import Location, blaming
from wyn.front.program import CheckedProgram
from wyn.mir.analysis.provenance import Kind, OperatorUse, Origin, Provenance
from wyn.mir.nodes import Block, Par
from wyn.mir.queries import calls_procedure, reachable
from wyn.mir.values import Var
from wyn.opt.record import FusionRecord
from wyn.schedule.launch import Launch, Worker
from wyn.schedule.shapes import TOO_FEW, is_for_one_thread
from wyn.target import Target


@dataclass(frozen=True, slots=True)
class OperatorReport:
    """Where kernels are chosen by size at run time, it lists all of them and their schedules."""

    operator: str
    location: Location
    call_path: list[str]
    inputs: list[str]
    fused_with: list[str]
    kernels: list[str]
    schedule: str
    sequential_because: str | None


_Key: TypeAlias = tuple[Span, ...]
"""The user's own calls on the way to an operator. What a library function does is all one."""


def _user_path(site: Site) -> list[Site]:
    path = site.path()
    while len(path) > 1 and path[-1].span.source.is_library:
        path.pop()
    return path


def _key(site: Site) -> _Key:
    return tuple(step.span for step in _user_path(site))


def _name(use: OperatorUse) -> str:
    """The library function that the user called, or else the operator itself."""
    beyond = use.site.path()[len(_user_path(use.site)) :]
    return beyond[0].function if beyond else use.label


@dataclass(slots=True)
class _Fate:
    kernels: dict[str, None] = field(default_factory=dict)
    schedules: dict[str, None] = field(default_factory=dict)
    reasons: dict[str, None] = field(default_factory=dict)


def operator_fates(launch: Launch) -> Iterator[tuple[Site, str, str | None]]:
    """Each operator in a launch, with how it runs and, if that is sequentially, why."""
    account = launch.account
    spread = set(map(_key, account.spread))

    def visit(block: Block, *, is_shared: bool) -> Iterator[tuple[Site, str, str | None]]:
        for statement in block.statements:
            shares = is_shared and not is_for_one_thread(statement)
            is_par = isinstance(statement.op, Par)
            if is_par and _key(statement.site) not in spread:
                if shares:
                    yield statement.site, "shared among the threads of a workgroup", None
                else:
                    reason = TOO_FEW if is_shared else account.why_sequential
                    yield statement.site, "sequential in one thread", reason
            for inner in statement.op.blocks():
                yield from visit(inner, is_shared=shares and not is_par)

    yield from ((site, account.schedule, None) for site in account.spread)
    yield from visit(launch.body, is_shared=launch.worker is Worker.GROUP)


def _fates(kernels: Mapping[Launch, Sequence[str]]) -> dict[_Key, _Fate]:
    fates: defaultdict[_Key, _Fate] = defaultdict(_Fate)
    for launch, names in kernels.items():
        for site, schedule, reason in operator_fates(launch):
            fate = fates[_key(site)]
            fate.kernels.update(dict.fromkeys(names))
            fate.schedules[schedule] = None
            if reason is not None:
                fate.reasons[reason] = None
    return fates


def _describe(origin: Origin) -> str:
    if isinstance(origin.maker, Var):
        text = f"entry parameter {origin.label}"
    else:
        kind = {Kind.RANGE: "a range: ", Kind.LITERAL: "a "}.get(origin.kind, "the result of ")
        text = f"{kind}{origin.label} at line {origin.maker.user_span.line}"
    return f"{text}, viewed through {origin.view}" if origin.view else text


def _reachable(start: _Key, edges: dict[_Key, dict[_Key, None]]) -> list[_Key]:
    found = [start]
    for key in found:
        found += [other for other in edges.get(key, ()) if other not in found]
    return found


def _unique(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))


@on_deep_stack
def explain_operators(program: CheckedProgram, entry: str, target: Target) -> list[OperatorReport]:
    """For the plan that is made ahead of time."""
    record = FusionRecord()
    scheduled = pipeline.schedule(program, entry, target, record=record)
    kernels = BackEnd(target, ()).add(entry, scheduled, program.entries[entry])
    statements = (s for function in reachable(scheduled.function) for s in function.body.walk())
    calls = {_key(statement.site) for statement in statements if calls_procedure(statement)}
    provenance = Provenance(pipeline.run_passes(program, entry, "mir"))
    with blaming("explain"):
        return _reports(provenance, record, _fates(kernels), calls)


def _within_procedure(key: _Key, calls: set[_Key]) -> _Key:
    """The code of a procedure knows no path to it, since all its calls share that code."""
    start = 0
    for end in range(1, len(key)):
        start = end if key[start:end] in calls else start
    return key[start:]


def _reports(
    provenance: Provenance, record: FusionRecord, fates: dict[_Key, _Fate], calls: set[_Key]
) -> list[OperatorReport]:
    uses: dict[_Key, list[OperatorUse]] = defaultdict(list)
    for use in provenance.trace():
        uses[_within_procedure(_key(use.site), calls)].append(use)
    hosts: dict[_Key, dict[_Key, None]] = defaultdict(dict)
    guests: dict[_Key, dict[_Key, None]] = defaultdict(dict)
    for site, others in record.hosts.items():
        for host in filter(None, others):
            hosts[_key(site)][_key(host)] = guests[_key(host)][_key(site)] = None
    recomputed = set(map(_key, record.hosts))
    reports = []
    for key, own in uses.items():
        runs_in = [fates[host] for host in _reachable(key, hosts) if host in fates]
        partners = [*_reachable(key, guests), *_reachable(key, hosts)]
        made_here = {use.site for use in own}
        origins = [o for use in own for o in use.inputs if not _is_internal(o, key, made_here)]
        unrun = "computed where it is read" if key in recomputed else "needs no code"
        path = _user_path(own[0].site)
        reports.append(
            OperatorReport(
                operator=_name(own[0]),
                location=Location.of(path[-1].span),
                call_path=[site.function for site in path if not site.span.source.is_library],
                inputs=_unique(map(_describe, origins)),
                fused_with=_unique(
                    f"{_name(uses[other][0])} at line {other[-1].line}"
                    for other in partners
                    if other != key and other in uses
                ),
                kernels=_unique(kernel for fate in runs_in for kernel in fate.kernels),
                schedule="; or ".join(_unique(s for f in runs_in for s in f.schedules)) or unrun,
                sequential_because="; or ".join(_unique(r for f in runs_in for r in f.reasons))
                or None,
            )
        )
    return reports


def _is_internal(origin: Origin, key: _Key, made_here: set[Site]) -> bool:
    """Whether one part of a library function made it for another."""
    return isinstance(origin.maker, Site) and (
        origin.maker in made_here or _key(origin.maker) == key
    )
