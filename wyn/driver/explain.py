"""What `wync explain` says of each array operator."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from wyn.base.source import Site, Span
from wyn.errors import Location
from wyn.mir.analysis.provenance import Kind, OperatorUse, Origin, Provenance
from wyn.mir.nodes import Block, Par
from wyn.mir.values import Var
from wyn.opt.record import FusionRecord
from wyn.schedule.launch import Launch, Worker
from wyn.schedule.shapes import TOO_FEW, is_for_one_thread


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


def _fates(launches: Sequence[tuple[str, Launch]]) -> dict[_Key, _Fate]:
    fates: defaultdict[_Key, _Fate] = defaultdict(_Fate)

    def note(site: Site, kernel: str, schedule: str, reason: str | None = None) -> None:
        fate = fates[_key(site)]
        fate.kernels[kernel] = fate.schedules[schedule] = None
        if reason is not None:
            fate.reasons[reason] = None

    def visit(block: Block, kernel: str, launch: Launch, *, is_shared: bool) -> None:
        account = launch.account
        spread = set(map(_key, account.spread))
        for statement in block.statements:
            shares = is_shared and not is_for_one_thread(statement)
            is_par = isinstance(statement.op, Par)
            if is_par and _key(statement.site) not in spread:
                if shares:
                    note(statement.site, kernel, "shared among the threads of a workgroup")
                else:
                    reason = TOO_FEW if is_shared else account.why_sequential
                    note(statement.site, kernel, "sequential in one thread", reason)
            for inner in statement.op.blocks():
                visit(inner, kernel, launch, is_shared=shares and not is_par)

    for kernel, launch in launches:
        for site in launch.account.spread:
            note(site, kernel, launch.account.schedule)
        visit(launch.body, kernel, launch, is_shared=launch.worker is Worker.GROUP)
    return fates


def _describe(origin: Origin) -> str:
    if isinstance(origin.maker, Var):
        text = f"entry parameter {origin.label}"
    else:
        kind = {Kind.RANGE: "a range: ", Kind.LITERAL: "a ", Kind.OPERATOR: "the result of "}
        text = f"{kind[origin.kind]}{origin.label} at line {origin.maker.user_span.line}"
    return f"{text}, viewed through {origin.view}" if origin.view else text


def _reachable(start: _Key, edges: dict[_Key, dict[_Key, None]]) -> list[_Key]:
    found = [start]
    for key in found:
        found += [other for other in edges.get(key, ()) if other not in found]
    return found


def _unique(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))


def report(
    provenance: Provenance, record: FusionRecord, launches: Sequence[tuple[str, Launch]]
) -> list[OperatorReport]:
    uses: dict[_Key, list[OperatorUse]] = defaultdict(list)
    for use in provenance.trace():
        uses[_key(use.site)].append(use)
    hosts: dict[_Key, dict[_Key, None]] = defaultdict(dict)
    guests: dict[_Key, dict[_Key, None]] = defaultdict(dict)
    for site, others in record.hosts.items():
        for host in filter(None, others):
            hosts[_key(site)][_key(host)] = guests[_key(host)][_key(site)] = None
    fates = _fates(launches)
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
