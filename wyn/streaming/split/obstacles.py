"""Finds the places that need an array whole."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from wyn.base.signature import Signature, leaves
from wyn.base.source import Site
from wyn.errors import Location
from wyn.mir.nodes import Block, If, Index, Loop, Par, Reshape, Statement
from wyn.mir.sizes import dependents
from wyn.mir.values import Atom, Var
from wyn.streaming.split.entry import Job, Split, is_stepped


@dataclass(frozen=True, slots=True)
class ParameterReport:
    parameter: str
    streams: bool
    needed_whole_at: Location | None


def needs_whole(split: Split, statement: Statement, array: Var) -> Site | None:
    """The first place in `statement` that cannot take `array` a chunk at a time."""
    return next(_Search(split, [array], follows_results=False).statement(statement), None)


def report_parameters(split: Split, signature: Signature) -> list[ParameterReport]:
    """Whether each parameter with arrays can be streamed, along with the like made from it."""
    body = split.function.body
    params = iter(body.params[len(signature.size_names()) :])
    reports = []
    for name, type_ in signature.parameters:
        own = [next(params) for _ in leaves(type_)]
        if arrays := [param for param in own if param.shape]:
            site = next(_Search(split, arrays, follows_results=True).block(body), None)
            location = Location.of(site.user_span) if site else None
            reports.append(ParameterReport(name, site is None, location))
    return reports


class _Search:
    """Follows arrays to their other names and, if asked, to results that are about as large."""

    def __init__(self, split: Split, arrays: Iterable[Var], *, follows_results: bool) -> None:
        self._split = split
        self._large: set[Atom] = set(arrays)
        self._follows_results = follows_results

    def block(self, block: Block) -> Iterator[Site]:
        for statement in block.statements:
            if not self._large.isdisjoint(statement.free):
                yield from self.statement(statement)

    def statement(self, statement: Statement) -> Iterator[Site]:
        match statement.op:
            case Par():
                yield from self._operator(self._split.jobs[statement])
            case Reshape():
                self._large.update(statement.results)
            case Index():
                pass
            case If() as branch:
                for block in branch.blocks():
                    yield from self.block(block)
                    self._pass_on(block.results, statement.results)
            case Loop() as loop if is_stepped(loop):
                self._pass_on(loop.inits, loop.carries)
                yield from self.block(loop.body)
                yield from self._reads_in_turn(loop)
                self._pass_on(loop.body.results, statement.results)
            case _:
                yield statement.site

    def _operator(self, job: Job) -> Iterator[Site]:
        chunked, other = job.chunked, job.interchanged
        assert chunked is not None
        sites = [site for array, site in chunked.whole.items() if array in self._large]
        if sites and other is not None:
            self._pass_on(other.inputs, other.function.body.params[len(other.sizes) :])
            if next(self.block(other.function.body), None) is None:
                return
        yield from sites
        ranks = [len(v.rows.shape) for v in chunked.views if v.window.array in self._large]
        if ranks and self._follows_results:
            unfiltered = [array for array in chunked.arrays if array.shape[0] is chunked.par.size]
            self._large.update(array for array in unfiltered if len(array.shape) >= min(ranks))

    def _pass_on(self, sources: Sequence[Atom], targets: Sequence[Var]) -> None:
        pairs = zip(sources, targets, strict=False)
        self._large.update([new for old, new in pairs if old in self._large])

    def _reads_in_turn(self, loop: Loop) -> Iterator[Site]:
        """The reads by which a loop walks along an array, each of which the host would run."""
        statements = list(_outside_operators(loop.body))
        varying = dependents(statements, set(loop.body.params))
        for statement in statements:
            op = statement.op
            if isinstance(op, Index) and op.array in self._large and op.indices[0] in varying:
                yield statement.site


def _outside_operators(block: Block) -> Iterator[Statement]:
    for statement in block.statements:
        if not isinstance(statement.op, Par):
            for inner in statement.op.blocks():
                yield from _outside_operators(inner)
        yield statement
