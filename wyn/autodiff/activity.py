"""Finds the variables that need a derivative.

A variable is *active* if it is a float that depends on a parameter and that a result depends on.
Both are reachability in one graph, whose cycles are those of loops and operators.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

from wyn.autodiff.partials import PARTIALS
from wyn.errors import CompileError, InternalError, Note
from wyn.mir.nodes import (
    Block,
    Call,
    Check,
    CustomVjp,
    Derived,
    Extern,
    Function,
    If,
    Index,
    Literal,
    Loop,
    Par,
    Prim,
    Reshape,
    Scatter,
    Statement,
    Update,
    operator_of,
)
from wyn.mir.values import Atom

Edges = Iterator[tuple[Atom, Atom]]
Graph = defaultdict[Atom, list[Atom]]


class Activity:
    def __init__(self, *, is_reverse: bool) -> None:
        self._is_reverse = is_reverse
        self._flows: dict[Function, list[tuple[int, int]]] = {}

    def active(self, body: Block, wanted: Iterable[Atom]) -> set[Atom]:
        """Raises a `CompileError` if a derivative would have to pass through an extern."""
        users, sources = self._graph(body)
        active = _reached(body.params, users) & _reached(wanted, sources)
        for statement in body.walk():
            if isinstance(statement.op, Extern) and not active.isdisjoint(statement.results):
                raise _opaque(statement, statement.op.name, self._is_reverse)
        return active

    def _graph(self, body: Block) -> tuple[Graph, Graph]:
        """What each float is used by, and what it is made from."""
        users: Graph = defaultdict(list)
        sources: Graph = defaultdict(list)
        for statement in body.walk():
            op, edges = statement.op, _edges(statement, self._is_reverse)
            if isinstance(op, Call):
                flows = self._flows_in(op.function)
                edges = iter([(op.args[k], statement.results[j]) for k, j in flows])
            for source, user in edges:
                if source.scalar.is_float and user.scalar.is_float:
                    users[source].append(user)
                    sources[user].append(source)
        return users, sources

    def _flows_in(self, function: Function) -> list[tuple[int, int]]:
        """The position of each parameter, with that of each result that depends on it."""
        if function not in self._flows:
            body = function.body
            sources = self._graph(body)[1]
            behind = [_reached([result], sources) for result in body.results]
            pairs = product(enumerate(body.params), enumerate(behind))
            self._flows[function] = [(k, j) for (k, param), (j, found) in pairs if param in found]
        return self._flows[function]


def _reached(roots: Iterable[Atom], edges: Graph) -> set[Atom]:
    pending = [root for root in roots if root.scalar.is_float]
    found = set(pending)
    while pending:
        for atom in edges[pending.pop()]:
            if atom not in found:
                found.add(atom)
                pending.append(atom)
    return found


def _opaque(statement: Statement, name: str, is_reverse: bool) -> CompileError:
    advice = (
        "pass its arguments through `custom_vjp` to give it a derivative"
        if is_reverse
        else "`custom_vjp` serves reverse mode only, so use `grad` or `vjp`"
    )
    return CompileError(
        f"cannot differentiate the extern function `{name}`",
        statement.site.user_span,
        [Note(f"{advice}, or hold them constant with `stop_gradient`", kind="help")],
    )


def _edges(statement: Statement, is_reverse: bool) -> Edges:
    results = statement.results
    match statement.op:
        case Prim(name, args):
            if results[0].scalar.is_float:
                rules = zip(args, PARTIALS[name], strict=True)
                yield from ((arg, results[0]) for arg, rule in rules if rule is not None)
        case Index() | Update() | Reshape() | Literal() | Extern() | Check():
            yield from product(statement.op.operands(), results)
        case If(_, then, otherwise):
            yield from zip(then.results + otherwise.results, results * 2, strict=True)
        case Loop(_, inits, body) as loop:
            yield from zip(inits + loop.next_carries, loop.carries * 2, strict=True)
            yield from zip(inits, results, strict=False)
            yield from zip(body.results, results, strict=True)
        case Par() as par:
            yield from _par_edges(statement, par)
        case Derived(_, args):
            yield from product(args, results)
        case CustomVjp(body, _, args):
            yield from zip(body.results, results, strict=True)
            yield from product(args, results) if is_reverse else zip(args, body.params, strict=True)
        case op:
            raise InternalError(f"cannot differentiate {type(op).__name__}")


def _par_edges(statement: Statement, par: Par) -> Edges:
    for output, results in par.grouped(statement.results):
        feeds = [output.values]
        takers = [results]
        if isinstance(output, Scatter):
            feeds.append(output.destinations)
        if (operator := operator_of(output)) is not None:
            params = operator.body.params
            feeds += [operator.neutral, operator.body.results]
            takers += [params[: len(results)], params[len(results) :]]
        for feed, taker in product(feeds, takers):
            yield from zip(feed, taker, strict=True)
