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
    Check,
    CustomVjp,
    Extern,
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


def active_variables(body: Block, *, is_reverse: bool) -> set[Atom]:
    """Raises a `CompileError` if a derivative would have to pass through an extern."""
    users: defaultdict[Atom, list[Atom]] = defaultdict(list)
    sources: defaultdict[Atom, list[Atom]] = defaultdict(list)
    statements = list(body.walk())
    for statement in statements:
        for source, user in _edges(statement, is_reverse):
            if source.scalar.is_float and user.scalar.is_float:
                users[source].append(user)
                sources[user].append(source)
    active = _reached(body.params, users) & _reached(body.results, sources)
    for statement in statements:
        if isinstance(statement.op, Extern) and not active.isdisjoint(statement.results):
            raise _opaque(statement, statement.op.name, is_reverse)
    return active


def _reached(roots: Iterable[Atom], edges: defaultdict[Atom, list[Atom]]) -> set[Atom]:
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
