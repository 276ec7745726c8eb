"""Where every array comes from and how it is read, worked out once for each function.

A function's summary speaks of its own parameters, and `seen_from` restates it for a call. Closures
and records need no rule of their own: specialization has turned their parts into parameters.

The summaries decide which calls are inlined, which arguments go in as views, and which are updated
in place. `wync explain` prints them.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import TypeAlias

from wyn.base.source import Site
from wyn.mir.analysis.cost import is_view
from wyn.mir.nodes import (
    Atoms,
    Block,
    Call,
    CustomVjp,
    Derived,
    Function,
    If,
    Index,
    Jvp,
    Literal,
    Loop,
    Op,
    Par,
    Prim,
    Reduce,
    Reshape,
    Stack,
    Statement,
    Traits,
    Update,
    Vjp,
)
from wyn.mir.queries import is_small, overwritten
from wyn.mir.values import Atom, Var


class Kind(Enum):
    PARAMETER = auto()
    RANGE = auto()  # computed from the index alone
    LITERAL = auto()
    MAP = auto()  # computed element by element, so that it can be fused into a reader
    OPERATOR = auto()  # anything else, which is stored


@dataclass(frozen=True, slots=True)
class Origin:
    """`maker` is the parameter or the site that makes the array; `view` is the last view of it."""

    kind: Kind
    maker: Var | Site
    label: str
    view: str | None = None
    call: Site | None = None  # the call that it is made in, if any


Origins: TypeAlias = tuple[Origin, ...]


class Reading(Enum):
    """What one use does with an array."""

    ONCE = auto()  # reads each element once
    OFTEN = auto()  # reads all of it again for each index of another operator
    OVERWRITES = auto()
    RETURNS = auto()
    OTHER = auto()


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
    results: tuple[Origins, ...]


@dataclass(slots=True)
class Summary:
    """All but `uses` cover the functions that it calls too."""

    results: list[Origins] = field(default_factory=list)
    uses: dict[Statement, OperatorUse | CallUse] = field(default_factory=dict)
    readings: defaultdict[tuple[Var | Site, Site | None], Counter[Reading]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    has_arrays: bool = False
    has_large_arrays: bool = False  # any that would not live in registers
    has_choices: bool = False  # between floats, inside an operator
    size: int = 0  # statements, were every call inlined
    passes: int = 0  # roughly how many kernels it takes that no fusion can remove

    def reads(self, param: Var, how: Reading) -> bool:
        return how in self.readings[param, None]

    def only(self, how: Reading, maker: Var | Site, call: Site | None = None) -> bool:
        """Whether an array has just one use, of this kind."""
        return self.readings[maker, call] == {how: 1}


class Provenance:
    """The summaries of the functions that an entry reaches."""

    def __init__(self, entry: Function) -> None:
        self.entry = entry
        self.summaries: dict[Function, Summary] = {}
        self.call_counts: Counter[Function] = Counter()
        self.summary(entry)

    def summary(self, function: Function) -> Summary:
        if function not in self.summaries:
            self.summaries[function] = _Summarizer(self, function).summary
        return self.summaries[function]

    def traits(self, function: Function) -> Traits:
        summary, params = self.summary(function), enumerate(function.body.params)
        overwrites = tuple(k for k, param in params if summary.reads(param, Reading.OVERWRITES))
        return Traits(summary.has_arrays, overwrites, summary.size)

    def trace(self) -> Iterator[OperatorUse]:
        """Every operator on every call path, with its inputs as the entry sees them."""
        return self._trace(self.entry, None, {})

    def _trace(
        self, function: Function, caller: Site | None, given: Mapping[Var, Origins]
    ) -> Iterator[OperatorUse]:
        for use in self.summaries[function].uses.values():
            site = use.site if caller is None else use.site.called_from(caller)
            if isinstance(use, OperatorUse):
                yield OperatorUse(use.label, site, seen_from(caller, given, use.inputs))
            elif self.summaries[use.function].has_arrays:
                args = [seen_from(caller, given, origins) for origins in use.args]
                passed = dict(zip(use.function.body.params, args, strict=True))
                yield from self._trace(use.function, site, passed)


def _union(groups: Iterable[Iterable[Origin]]) -> Origins:
    return tuple({origin: None for group in groups for origin in group})


def seen_from(caller: Site | None, given: Mapping[Var, Origins], origins: Origins) -> Origins:
    """A callee's origins in its caller's terms, where `given` has those of the arguments."""

    def outside(origin: Origin) -> Iterable[Origin]:
        if caller is None:
            return [origin]
        if isinstance(origin.maker, Var):
            return [replace(o, view=origin.view or o.view) for o in given[origin.maker]]
        is_hidden = origin.maker.user_span.source.is_library
        return [replace(origin, maker=caller if is_hidden else origin.maker, call=caller)]

    return _union(map(outside, origins))


class _Summarizer:
    def __init__(self, provenance: Provenance, function: Function) -> None:
        self._provenance = provenance
        self.summary = Summary()
        self._around: list[Var | None] = []  # the index of each open operator; None for a loop
        self._is_in_view = False
        self._origins: dict[Atom, Origins] = {}
        for param in function.body.params:
            self._bind(param, (Origin(Kind.PARAMETER, param, param.name),))
        self.summary.results = self._block(function.body)
        self._note(function.body.results, Reading.RETURNS)

    def _bind(self, var: Var, origins: Origins) -> None:
        if var.shape:
            self._origins[var] = origins
            self.summary.has_arrays = True
            self.summary.has_large_arrays |= not is_small(var)

    def _of(self, atoms: Iterable[Atom]) -> list[Origins]:
        return [self._origins.get(atom, ()) for atom in atoms]

    def _note(self, arrays: Iterable[Atom], how: Reading) -> None:
        # What a view reads counts when the view is read.
        for origin in () if self._is_in_view else _union(self._of(arrays)):
            self.summary.readings[origin.maker, origin.call][how] += 1

    def _reading(self, indices: Atoms) -> Reading:
        """How the open operators read an array, or its rows, at `indices`."""
        own, operators = set(indices), set(filter(None, self._around))
        if own == operators and None not in self._around:
            return Reading.ONCE
        return Reading.OFTEN if own < operators else Reading.OTHER

    def _block(self, block: Block, params: Sequence[Origins] = ()) -> list[Origins]:
        self._origins.update(zip(block.params, params, strict=False))
        for statement in block.statements:
            self.summary.size += 1
            if self._around and any(result.scalar.is_float for result in statement.results):
                self.summary.has_choices |= _may_choose(statement.op)
            if not isinstance(statement.op, Call):
                self._note(overwritten(statement), Reading.OVERWRITES)
            for result, origins in zip(statement.results, self._results(statement), strict=False):
                self._bind(result, origins)
        return self._of(block.results)

    def _results(self, statement: Statement) -> Sequence[Origins]:
        match statement.op:
            case Index(array, indices) if not statement.results[0].shape:
                self._note([array], self._reading(indices))
            case Index(array) | Reshape(array) | Update(array):
                return self._of([array])
            case Literal():
                return _made(statement, Kind.LITERAL, "literal")
            case If(_, then, otherwise):
                return list(
                    map(_union, zip(self._block(then), self._block(otherwise), strict=True))
                )
            case Loop(_, inits, body):
                later, passes = _made(statement, Kind.OPERATOR, "loop"), self.summary.passes
                self._around.append(None)
                self._block(body, [(), *map(_union, zip(self._of(inits), later, strict=False))])
                self._around.pop()
                if not self._around:  # its step is worth sharing, since no fusion reaches that
                    self.summary.passes += 2 + self.summary.passes - passes
                return later
            case Par() as par:
                return self._par(statement, par)
            case Call() as call:
                return self._call(statement, call)
            case Derived(values, args, forward, back):
                passes = self.summary.passes  # at most one rule will run, under a derivative
                self._block(forward, self._of(values + args))
                self._block(back, self._of(values + values))
                self.summary.passes = passes
                return self._of(values)
            case Jvp(body, args) | Vjp(body, args) | CustomVjp(body, _, args):
                for block in statement.op.blocks():
                    self._block(block, self._of(args))
                return [*self._of(body.results), *_made(statement, Kind.OPERATOR, "derivative")]
        return []

    def _par(self, statement: Statement, par: Par) -> list[Origins]:
        """Note an operator. A view's results keep the origins of what it reads."""
        summary, was_in_view = self.summary, self._is_in_view
        inputs, passes = _union(self._of(statement.free)), summary.passes
        summary.uses[statement] = OperatorUse(par.label, statement.site, inputs)
        summary.has_arrays = True
        summary.has_large_arrays |= not is_small(Var(par.size.scalar, (par.size,)))
        kinds = {type(output) for output in par.outputs} - {Stack}
        summary.passes += 2 if kinds - {Reduce} else len(kinds)
        only_views = not par.label.startswith("map") and is_view(par)
        self._is_in_view |= only_views
        self._around.append(par.index)
        for block in par.blocks():
            self._block(block)
        self._around.pop()
        self._is_in_view = was_in_view
        if not only_views:
            kind = Kind.MAP if summary.passes == passes else Kind.OPERATOR
            return _made(statement, kind, par.label)
        viewed = _union([[replace(origin, view=par.label) for origin in inputs]])
        return [viewed or (Origin(Kind.RANGE, statement.site, par.label),)] * len(statement.results)

    def _call(self, statement: Statement, call: Call) -> list[Origins]:
        function, site, summary = call.function, statement.site, self.summary
        callee = self._provenance.summary(function)
        self._provenance.call_counts[function] += 1
        summary.has_arrays |= callee.has_arrays
        summary.has_large_arrays |= callee.has_large_arrays
        summary.has_choices |= callee.has_choices
        summary.size += callee.size
        summary.passes += callee.passes
        for param, arg in zip(function.body.params, call.args, strict=True):
            row = arg.definition.op if isinstance(arg, Var) and arg.definition else None
            whole = self._reading(row.indices if isinstance(row, Index) else ())
            for how, count in callee.readings[param, None].items():
                for _ in range(0 if how is Reading.RETURNS else min(count, 2)):
                    self._note([arg], whole if how is Reading.ONCE else how)
        args = self._of(call.args)
        given = dict(zip(function.body.params, args, strict=True))
        results = [seen_from(site, given, origins) for origins in callee.results]
        summary.uses[statement] = CallUse(function, site, tuple(args), tuple(results))
        return results


def _made(statement: Statement, kind: Kind, label: str) -> list[Origins]:
    return [(Origin(kind, statement.site, label),)] * len(statement.results)


def _may_choose(op: Op) -> bool:
    return isinstance(op, If | Call) or (isinstance(op, Prim) and op.name == "select")
