"""Reads the text of a number."""

from __future__ import annotations

import re

from wyn.base.scalars import Scalar
from wyn.base.source import Span
from wyn.errors import CompileError
from wyn.front.syntax import ast

_MAX_DIGITS = 1000
_NUMBER = re.compile(
    r"""(?: (?P<based>0[xX][0-9a-fA-F]+|0[bB][01]+)
          | (?P<whole>[0-9]+)
          | (?P<decimal>[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?) )
        (?P<suffix>[iu](?:8|16|32|64)|f(?:16|32|64))?""",
    re.VERBOSE,
)


def read_number(span: Span, text: str) -> ast.Number:
    if len(text) > _MAX_DIGITS:
        raise CompileError(f"a number may have at most {_MAX_DIGITS} digits", span)
    found = _NUMBER.fullmatch(text.replace("_", ""))
    if found is None:
        raise CompileError(f"`{text}` is not a number", span)
    suffix = Scalar(found["suffix"]) if found["suffix"] else None
    if found["decimal"] is None:
        value = int(found["based"], 0) if found["based"] else int(found["whole"])
        return ast.Number(span, value, suffix)
    if suffix is not None and not suffix.is_float:
        raise CompileError(f"a decimal cannot have the integer type `{suffix}`", span)
    return ast.Number(span, float(found["decimal"]), suffix)
