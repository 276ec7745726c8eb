"""Where every array comes from, worked out once for each function.

A function's summary speaks of its own parameters. `trace` composes summaries along call paths, so
that each operator's inputs are named in terms of the entry. Closures and records need no rule of
their own: specialization has turned their parts into parameters.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import TypeAlias

from wyn.base.source import Site
from wyn.mir.analysis.cost import is_view
from wyn.mir.nodes import (
    Block,
    Call,
    CustomVjp,
    Function,
    If,
    Index,
    Jvp,
    Literal,
    Loop,
    Par,
    Reshape,
    Statement,
    Update,
    Vjp,
)
from wyn.mir.values import Atom, Var


class Kind(Enum):
    PARAMETER = auto()
    RANGE = auto()  # computed from the index alone
    LITERAL = auto()
    OPERATOR = auto()


@dataclass(frozen=True, slots=True)
class Origin:
    """`maker` is the parameter or the site that makes the array; `view` is the last view of it."""

    kind: Kind
    maker: Var | Site
    label: str
    view: str | None = None


Origins: TypeAlias = tuple[Origin, ...]


@dataclass(frozen=True, slots=True)
class OperatorUse:
    label: str
    site: Site
    inputs: Origins


@dataclass(frozen=True, slots=True)
class CallUse:
    function: Function
    site: Site
    args: tuple[Origins, ...]


@dataclass(slots=True)
class Summary:
    """`has_arrays`, `has_derivatives` and `size` cover the functions that it calls too."""

    results: list[Origins] = field(default_factory=list)
    uses: list[OperatorUse | CallUse] = field(default_factory=list)
    has_arrays: bool = False
    has_derivatives: bool = False
    size: int = 0  # statements, were every call inlined


class Provenance:
    """The summaries of the functions that an entry reaches."""

    def __init__(self, entry: Function) -> None:
        self.entry = entry
        self.summaries: dict[Function, Summary] = {}
        self.call_counts: dict[Function, int] = {}
        self.summary(entry)

    def summary(self, function: Function) -> Summary:
        if function not in self.summaries:
            self.summaries[function] = _Summarizer(self, function).summary
        return self.summaries[function]

    def trace(self) -> Iterator[OperatorUse]:
        """Every operator on every call path, with its inputs as the entry sees them."""
        return self._trace(self.entry, None, {})

    def _trace(
        self, function: Function, caller: Site | None, given: Mapping[Var, Origins]
    ) -> Iterator[OperatorUse]:
        for use in self.summaries[function].uses:
            site = use.site if caller is None else use.site.called_from(caller)
            if isinstance(use, OperatorUse):
                yield OperatorUse(use.label, site, _seen_from(caller, given, use.inputs))
            elif self.summaries[use.function].has_arrays:
                args = [_seen_from(caller, given, origins) for origins in use.args]
                passed = dict(zip(use.function.body.params, args, strict=True))
                yield from self._trace(use.function, site, passed)


def _union(groups: Iterable[Iterable[Origin]]) -> Origins:
    return tuple({origin: None for group in groups for origin in group})


def _seen_from(caller: Site | None, given: Mapping[Var, Origins], origins: Origins) -> Origins:
    """A callee's origins in its caller's terms."""

    def outside(origin: Origin) -> Iterable[Origin]:
        if caller is None:
            return [origin]
        if isinstance(origin.maker, Var):
            return [replace(o, view=origin.view or o.view) for o in given[origin.maker]]
        is_hidden = origin.maker.user_span.source.is_library
        return [replace(origin, maker=caller) if is_hidden else origin]

    return _union(map(outside, origins))


class _Summarizer:
    def __init__(self, provenance: Provenance, function: Function) -> None:
        self._provenance = provenance
        self.summary = Summary()
        self._origins: dict[Atom, Origins] = {
            param: (Origin(Kind.PARAMETER, param, param.name),)
            for param in function.body.params
            if param.shape
        }
        self.summary.has_arrays = bool(self._origins)
        self.summary.results = self._block(function.body)

    def _of(self, atoms: Iterable[Atom]) -> list[Origins]:
        return [self._origins.get(atom, ()) for atom in atoms]

    def _block(self, block: Block, params: Sequence[Origins] = ()) -> list[Origins]:
        self._origins.update(zip(block.params, params, strict=False))
        for statement in block.statements:
            self.summary.size += 1
            for result, origins in zip(statement.results, self._results(statement), strict=False):
                if result.shape:
                    self._origins[result] = origins
                    self.summary.has_arrays = True
        return self._of(block.results)

    def _results(self, statement: Statement) -> Sequence[Origins]:
        def made(kind: Kind, label: str) -> list[Origins]:
            return [(Origin(kind, statement.site, label),)] * len(statement.results)

        match statement.op:
            case Index(array) | Reshape(array) | Update(array):
                return self._of([array])
            case Literal():
                return made(Kind.LITERAL, "literal")
            case If(_, then, otherwise):
                return list(
                    map(_union, zip(self._block(then), self._block(otherwise), strict=True))
                )
            case Loop(_, inits, body):
                starts = self._of(inits)
                later = made(Kind.OPERATOR, "loop")
                self._block(body, [(), *map(_union, zip(starts, later, strict=False))])
                return later
            case Par() as par:
                return self._par(statement, par) or made(Kind.OPERATOR, par.label)
            case Call(function, args):
                return self._call(statement.site, function, self._of(args))
            case Jvp(body, args) | Vjp(body, args) | CustomVjp(body, _, args):
                self.summary.has_derivatives = True
                for block in statement.op.blocks():
                    self._block(block, self._of(args))
                return [*self._of(body.results), *made(Kind.OPERATOR, "derivative")]
        return []

    def _par(self, statement: Statement, par: Par) -> list[Origins] | None:
        """Note an operator. A view's results keep the origins of what it reads."""
        self.summary.has_arrays = True
        inputs = _union(self._of(statement.free))
        self.summary.uses.append(OperatorUse(par.label, statement.site, inputs))
        for block in par.blocks():
            self._block(block)
        if par.label.startswith("map") or not is_view(par):
            return None
        viewed = _union([[replace(origin, view=par.label) for origin in inputs]])
        return [viewed or (Origin(Kind.RANGE, statement.site, par.label),)] * len(statement.results)

    def _call(self, site: Site, function: Function, args: list[Origins]) -> list[Origins]:
        callee, counts = self._provenance.summary(function), self._provenance.call_counts
        counts[function] = counts.get(function, 0) + 1
        self.summary.uses.append(CallUse(function, site, tuple(args)))
        self.summary.has_arrays |= callee.has_arrays
        self.summary.has_derivatives |= callee.has_derivatives
        self.summary.size += callee.size
        given = dict(zip(function.body.params, args, strict=True))
        return [_seen_from(site, given, origins) for origins in callee.results]
