"""Cuts a file into its top-level declarations, and completes one that is still being typed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from wyn.base.source import Source
from wyn.errors import CompileError
from wyn.front.syntax import ast, parse_program
from wyn.front.syntax.lexer import Token, tokenize

_LANDMARK = re.compile(
    r"""--.*|"[^"\n]*"|[{}]
      | ^(?P<margin>[ \t]*)(?:local\s+)?(?:\#\[\w+(?:\(.*?\))?\]\s*)*
        (?P<keyword>def|entry|extern|type|module|functor|open|import)(?![\w'])""",
    re.MULTILINE | re.VERBOSE,
)
_HOLDS_DECLARATIONS = ("module", "functor", "open")

# For each token that starts something, the tokens that may take it further, and what ends it.
_UNFINISHED = {
    "(": ((")",), ")"),
    "[": (("]",), "]"),
    "@[": (("]",), "]"),
    "{": (("}",), "}"),
    "let": (("in", "let"), "in ???"),
    "if": (("then",), "then ??? else ???"),
    "then": (("else",), "else ???"),
    "match": (("case",), "case _ -> ???"),
    "loop": (("for", "while"), "while ??? do ???"),
    "for": (("do",), "do ???"),
    "while": (("do",), "do ???"),
}
_MOST_DROPPED = 6  # tokens


@dataclass(frozen=True, slots=True)
class Excerpt:
    line: int
    text: str


def cut(text: str) -> list[Excerpt]:
    """It does not parse, so it works on any text. Comments go with the declaration before."""
    starts = [0, *_declaration_starts(text)]
    excerpts, line = [], 1
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        excerpts.append(Excerpt(line, text[start:end]))
        line += text.count("\n", start, end)
    return [each for each in excerpts if each.text]


def _declaration_starts(text: str) -> Iterator[int]:
    depth, is_module = 0, False
    inside: list[re.Match[str]] = []
    for found in _LANDMARK.finditer(text):
        if found["keyword"] and depth > 0:
            inside.append(found)
        elif found["keyword"]:
            is_module, inside = found["keyword"] in _HOLDS_DECLARATIONS, []
            yield found.start()
        elif is_module:
            depth = max(depth + (found[0] == "{") - (found[0] == "}"), 0)
    if depth > 0:  # A module is not closed yet, so go by the margin.
        yield from (found.start() for found in inside if not found["margin"])


def parse_up_to(
    error: CompileError, source: Source, excerpt: Excerpt
) -> tuple[ast.Declaration, ...]:
    """What comes before a syntax error, with holes for the rest, or nothing if that fails too."""
    stop = (error.line or 0, error.column or 0)
    tokens = [t for t in tokenize(excerpt.text, excerpt.line)[:-1] if (t.line, t.column) < stop]
    lines = excerpt.text.split("\n")
    for count in range(len(tokens), max(len(tokens) - _MOST_DROPPED, 0), -1):
        last = tokens[count - 1]
        *whole, partial = lines[: last.line - excerpt.line + 1]
        kept = "\n".join([*whole, partial[: last.column - 1 + len(last.text)]])
        for filler in ("", "???", "= ???"):
            with suppress(CompileError):
                text = f"{kept}\n{filler} {_endings(tokens[:count])}"
                return parse_program(source, text, excerpt.line)
    return ()


def _endings(tokens: Sequence[Token]) -> str:
    unfinished: list[tuple[tuple[str, ...], str]] = []
    previous = ""
    for token in tokens:
        starts_a_value = token.kind == "let" and previous in ("=", "do", "else", "|", "->")
        if unfinished and token.kind in unfinished[-1][0] and not starts_a_value:
            unfinished.pop()
        if token.kind in _UNFINISHED:
            unfinished.append(_UNFINISHED[token.kind])
        previous = token.kind
    return " ".join(ending for _, ending in reversed(unfinished))
