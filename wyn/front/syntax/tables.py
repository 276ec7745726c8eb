"""The LALR tables that lark builds from the grammar.

Building them takes a second and importing lark a tenth of one, so they are cached as plain JSON.
"""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

from wyn import settings

_STARTS = ["program", "expression"]


class Rule(TypedDict):
    symbol: str
    action: str | None
    kept: list[bool]  # for each part, whether the action gets it


class Tables(TypedDict):
    """In `states`, a move is a state to shift to, or the complement of a rule to reduce by."""

    states: list[dict[str, int]]
    rules: list[Rule]
    start: dict[str, int]
    end: dict[str, int]


@cache
def load_tables() -> Tables:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    path = _cache_path(grammar)
    tables = path and _read(path)
    if not tables:
        tables = _build(grammar)
        if path is not None:
            _write(path, tables)
    return tables


def _cache_path(grammar: str) -> Path | None:
    directory = settings.cache_directory()
    return directory and directory / f"parser-{_digest(grammar.encode())}.json"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def _read(path: Path) -> Tables | None:
    with suppress(OSError, ValueError):
        checksum, _, payload = path.read_bytes().partition(b"\n")
        if checksum.decode() == _digest(payload):
            tables: Tables = json.loads(payload)
            return tables
    return None


def _write(path: Path, tables: Tables) -> None:
    payload = json.dumps(tables, separators=(",", ":")).encode()
    temporary = path.with_suffix(f".{os.getpid()}.tmp")
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            temporary.write_bytes(_digest(payload).encode() + b"\n" + payload)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def _build(grammar: str) -> Tables:
    from lark import Lark
    from lark.parsers.lalr_analysis import Shift

    lark = Lark(grammar, parser="lalr", lexer="basic", start=_STARTS)
    table: Any = lark.parse_interactive("", _STARTS[0]).parser_state.parse_conf.parse_table
    spelling = {terminal.name: terminal.pattern.value for terminal in lark.terminals}
    # A rule may be named like a keyword.
    spelling |= {rule.origin.name: f"{rule.origin.name}:" for rule in lark.rules}
    numbers = {rule: number for number, rule in enumerate(lark.rules)}
    states = [
        {
            spelling.get(symbol, str(symbol)): target if move is Shift else ~numbers[target]
            for symbol, (move, target) in table.states[state].items()
        }
        for state in range(len(table.states))
    ]
    rules = [
        Rule(
            symbol=spelling[rule.origin.name],
            action=rule.alias and str(rule.alias),
            kept=[not getattr(part, "filter_out", False) for part in rule.expansion],
        )
        for rule in lark.rules
    ]
    return Tables(states=states, rules=rules, start=table.start_states, end=table.end_states)
