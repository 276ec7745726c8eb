"""Runs the LALR tables over tokens. It does not recurse, so no input can overflow the stack."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from wyn.base.limits import MAX_ERRORS, MAX_NESTING
from wyn.base.source import Source, Span
from wyn.errors import CompileError
from wyn.front.syntax import actions, ast, concrete
from wyn.front.syntax.hints import Stop, syntax_error
from wyn.front.syntax.lexer import END, Token, tokenize
from wyn.front.syntax.tables import load_tables

_MAX_STACK = 6 * MAX_NESTING  # no construct holds more symbols open than `if … then … else`
_DECLARATION_STARTS = frozenset(("def", "entry", "type", "module", "functor"))


class _Splice(list[Any]):
    """The parts of a rule whose name starts with `_`. They join those of the rule that uses it."""


@dataclass(frozen=True, slots=True)
class _Rule:
    symbol: str
    length: int
    kept: tuple[int, ...]
    action: Callable[..., Any] | None
    splices: bool
    only_renames: bool


@cache
def _rules() -> list[_Rule]:
    return [
        _Rule(
            symbol=rule["symbol"],
            length=len(rule["kept"]),
            kept=tuple(k for k, kept in enumerate(rule["kept"]) if kept),
            action=getattr(actions, rule["action"]) if rule["action"] else None,
            splices=rule["symbol"][0] == "_",
            only_renames=rule["kept"] == [True] and not rule["action"] and rule["symbol"][0] != "_",
        )
        for rule in load_tables()["rules"]
    ]


@cache
def _concrete_rules() -> list[_Rule]:
    """The rules, changed to keep every token in a `Tree`."""

    def keeping_tokens(rule: _Rule, action: str | None) -> _Rule:
        kind = action if action and action != "items" else rule.symbol.rstrip(":")
        return replace(
            rule,
            kept=tuple(range(rule.length)),
            only_renames=rule.length == 1 and not rule.action and not rule.splices,
            action=None if rule.splices else partial(concrete.tree, kind),
        )

    return list(map(keeping_tokens, _rules(), (row["action"] for row in load_tables()["rules"])))


def parse_concrete(source: Source) -> concrete.Tree:
    """Every token of a program that `parse_program` accepts."""
    tree: concrete.Tree = _parse(source, tokenize(source.text)[::-1], "program", _concrete_rules())
    return tree


def parse_expression(source: Source) -> ast.Expr:
    """The one expression that `source` holds."""
    expression: ast.Expr = _parse(source, tokenize(source.text)[::-1], "expression", _rules())
    return expression


def parse_program(
    source: Source, excerpt: str | None = None, line: int = 1
) -> tuple[ast.Declaration, ...]:
    """The declarations of `source`, or of an `excerpt` of it that starts on `line`.

    After a syntax error it looks for more, from the next declaration on.
    """
    unread = tokenize(source.text if excerpt is None else excerpt, line)[::-1]
    margin = unread[-1].column
    errors: list[CompileError] = []
    while len(errors) < MAX_ERRORS:
        before = len(unread)
        try:
            declarations: tuple[ast.Declaration, ...] = _parse(source, unread, "program", _rules())
        except CompileError as error:
            errors.append(error)
        else:
            if not errors:
                return declarations
            break
        while len(unread) > 1 and (len(unread) == before or not _resumes(unread[-1], margin)):
            unread.pop()
        if before == 1:
            break
    errors[0].others = errors[1:]
    raise errors[0]


def _resumes(token: Token, margin: int) -> bool:
    return token.kind in _DECLARATION_STARTS and token.column <= margin


def _parse(source: Source, unread: list[Token], goal: str, rules: list[_Rule]) -> Any:
    """Parse a `goal`, taking tokens from the end of `unread`."""
    tables = load_tables()
    moves, accepting = tables["states"], tables["end"][goal]
    states = [tables["start"][goal]]
    values: list[Any] = []
    firsts: list[Token] = []  # the first token of each value
    token = last = unread[-1]
    while True:
        move = moves[states[-1]].get(token.kind)
        if move is None:
            if token.kind == END and states[-1] == accepting:
                return values[-1]
            if not (halves := _split(token, states)):
                raise syntax_error(source, _surroundings(states, values, last, unread))
            unread[-1:] = halves
            token = unread[-1]
        elif move >= 0:
            states.append(move)
            values.append(token)
            firsts.append(token)
            last = unread.pop()
            token = unread[-1]
            if len(states) > _MAX_STACK:
                raise actions.too_deep(last.span(source))
        else:
            rule = rules[~move]
            if rule.only_renames:
                states[-1] = moves[states[-2]][rule.symbol]
                continue
            base = len(values) - rule.length
            first = firsts[base] if rule.length else token
            value: Any = _parts(rule, values, base)
            if rule.action is not None:
                end = last.column + len(last.text)
                value = rule.action(Span(source, first.line, first.column, last.line, end), *value)
            elif not rule.splices:
                value = value[0] if value else None
            del states[base + 1 :], values[base:], firsts[base:]
            states.append(moves[states[-1]][rule.symbol])
            values.append(value)
            firsts.append(first)


def _parts(rule: _Rule, values: list[Any], base: int) -> _Splice:
    parts = _Splice()
    for offset in rule.kept:
        value = values[base + offset]
        if type(value) is not _Splice:
            parts.append(value)
        elif parts:
            parts += value
        else:
            parts = value  # grown in place, so that a long list takes linear time
    return parts


def _can_shift(states: list[int], kind: str) -> bool:
    """Whether a token is valid here. The tables alone may find that out only after reducing."""
    moves, rules = load_tables()["states"], _rules()
    height, pushed = len(states), list[int]()
    while (move := moves[pushed[-1] if pushed else states[height - 1]].get(kind)) is not None:
        if move >= 0:
            return True
        rule = rules[~move]
        height -= max(rule.length - len(pushed), 0)
        del pushed[max(len(pushed) - rule.length, 0) :]
        pushed.append(moves[pushed[-1] if pushed else states[height - 1]][rule.symbol])
    return False


def _split(token: Token, states: list[int]) -> list[Token]:
    """An operator that cannot stand here, as two tokens of which the first can."""
    is_long = token.kind == "OPERATOR" and len(token.text) > 1
    if token.kind == "@[" or (is_long and token.text not in ("==", "=>", "||")):
        first, rest = token.split()
        if _can_shift(states, first.kind):
            return [rest, first]
    return []


def _surroundings(states: list[int], values: list[Any], last: Token, unread: list[Token]) -> Stop:
    symbols = load_tables()["states"][states[-1]]
    kinds = [symbol for symbol in symbols if symbol == ":" or not symbol.endswith(":")]
    expected = {kind for kind in kinds if _can_shift(states, kind)}
    brackets = (v for v in reversed(values) if isinstance(v, Token) and v.kind[-1] in "([{")
    following = unread[max(len(unread) - 2, 0)]
    return Stop(last, unread[-1], following, expected, next(brackets, None))
