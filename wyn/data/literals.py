"""Parses a value written as a Wyn literal or as JSON, without regard to its type.

The result is plain data: numbers, booleans, strings, lists, tuples and dicts, and the three
classes below. The language's own parser is too slow for arrays of millions of numbers.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from wyn.base.scalars import Scalar
from wyn.base.source import Source
from wyn.data.text import locate
from wyn.errors import ArgumentError

T = TypeVar("T")

_MAX_DEPTH = 100
_SPACE = re.compile(r"(?:\s+|--[^\n]*|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_']*")
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_NUMBER = re.compile(
    r"""(?P<sign>[-+]?)
        (?: (?P<module>f16|f32|f64)\.(?P<constant>inf|nan)
          | (?P<word>(?i:infinity|inf|nan))
          | (?: (?P<based>0[xX][0-9a-fA-F_]+|0[bB][01_]+)
              | (?P<decimal>(?:\d[\d_]*(?:\.\d[\d_]*)?|\.\d[\d_]*)(?:[eE][-+]?\d+)?)
            ) (?P<suffix>[iu](?:8|16|32|64)|f(?:16|32|64))?
        )(?![\w.])""",
    re.VERBOSE | re.ASCII,
)
_FLAT_LIST = re.compile(r"\[[-+.,\deEtrufals\s]*\]")


@dataclass(frozen=True, slots=True)
class Suffixed:
    """A number that names its type: `7u32`, `f32.inf`."""

    number: int | float
    scalar: Scalar


@dataclass(frozen=True, slots=True)
class Constructed:
    """A value of a sum type: `#some(1)`."""

    tag: str
    payload: list[Any]


@dataclass(frozen=True, slots=True)
class Replicated:
    """`replicate(count, element)`, which also spells an empty array with an inner shape."""

    count: int
    element: Any


def parse_value(source: Source) -> Any:
    try:
        return _FAST_JSON.decode(source.text)
    except (ValueError, RecursionError):
        parser = Parser(source)
        value = parser.value()
        parser.expect_end()
        return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("a key is repeated")
    return fields


def _finite(text: str) -> float:
    if math.isinf(number := float(text)):
        raise ValueError("the number is too large")
    return number


# Whatever this refuses goes to `Parser`, which accepts more and says where a fault is.
_FAST_JSON = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_float=_finite)


class Parser:
    """Recursive descent from `position`. `text` may be the source's, with parts blanked out."""

    def __init__(self, source: Source, position: int = 0, text: str | None = None) -> None:
        self._source = source
        self._text = source.text if text is None else text
        self._depth = 0
        self.position = position

    def value(self) -> Any:
        if number := self._match(_NUMBER):
            return self._number(number)
        if (string := self.string()) is not None:
            return string
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise self.error(f"the value is nested more than {_MAX_DEPTH} deep")
        value = self._composite()
        self._depth -= 1
        return value

    def string(self) -> str | None:
        if not (found := self._match(_STRING)):
            return None
        try:
            return str(json.loads(found[0]))
        except ValueError:
            raise self.error("this string has a wrong escape", found) from None

    def name(self, what: str) -> str:
        if not (found := self._match(_NAME)):
            raise self.expected(what)
        return found[0]

    def separated(self, item: Callable[[], T], closing: str) -> list[T]:
        """Items up to `closing`, with commas between them and perhaps after the last."""
        items = []
        while not self.accept(closing):
            items.append(item())
            if not self.accept(","):
                self.expect(closing, f"`,` or `{closing}`")
                break
        return items

    def accept(self, token: str) -> bool:
        self._skip_space()
        if found := self._text.startswith(token, self.position):
            self.position += len(token)
        return found

    def expect(self, token: str, what: str | None = None) -> None:
        if not self.accept(token):
            raise self.expected(what or f"`{token}`")

    def expect_end(self) -> None:
        self._skip_space()
        if self.position < len(self._text):
            raise self.expected("nothing more")

    def expected(self, what: str) -> ArgumentError:
        if found := self._match(re.compile(r"[\w.]{1,30}|\S")):
            return self.error(f"expected {what}, found `{found[0]}`", found)
        self.position = len(self._text.rstrip())
        return self.error(f"expected {what}, but the text ends here")

    def error(self, message: str, found: re.Match[str] | None = None) -> ArgumentError:
        start, stop = found.span() if found else (self.position, self.position + 1)
        return ArgumentError(message, locate(self._source, start, stop - start))

    def _composite(self) -> Any:
        if flat := _FLAT_LIST.match(self._text, self.position):
            try:
                numbers = _FAST_JSON.decode(flat[0])
                self.position = flat.end()
                return numbers
            except ValueError:
                pass
        if self.accept("[") or self.accept("@["):
            return self.separated(self.value, "]")
        if self.accept("("):
            items = self.separated(self.value, ")")
            return items[0] if len(items) == 1 else tuple(items)
        if self.accept("{"):
            fields: dict[str, Any] = {}
            self.separated(lambda: self._field(fields), "}")
            return fields
        if self.accept("#"):
            tag = self.name("a constructor's name")
            return Constructed(tag, self.separated(self.value, ")") if self.accept("(") else [])
        return self._word()

    def _word(self) -> Any:
        start = self.position
        word = self._match(_NAME)
        match word and word[0]:
            case "true" | "True":
                return True
            case "false" | "False":
                return False
            case "null":
                return None
            case "replicate" if self.accept("("):
                match self.separated(self.value, ")"):
                    case [int(count), element] if 0 <= count < 2**31:
                        return Replicated(count, element)
                raise self.error("`replicate` takes a size and a value", word)
        self.position = start
        raise self.expected("a value")

    def _field(self, fields: dict[str, Any]) -> None:
        self._skip_space()
        start = self.position
        name = self.string()
        if name is None:
            name = self.name("a field's name")
        if name in fields:
            self.position = start
            raise self.error(f"the field `{name}` is given twice")
        if not self.accept(":"):
            self.expect("=")
        fields[name] = self.value()

    def _number(self, found: re.Match[str]) -> int | float | Suffixed:
        number: int | float
        digits = (found["based"] or found["decimal"] or "").replace("_", "")
        try:
            if not digits:
                number = float(found["constant"] or found["word"])
            elif found["based"]:
                number = int(digits, 0)
            else:
                number = int(digits) if digits.isdigit() else _finite(digits)
        except ValueError:
            raise self.error("no type holds this number", found) from None
        if found["sign"] == "-":
            number = -number
        suffix = found["suffix"] or found["module"]
        return Suffixed(number, Scalar(suffix)) if suffix else number

    def _skip_space(self) -> None:
        space = _SPACE.match(self._text, self.position)
        assert space is not None
        self.position = space.end()

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self._skip_space()
        if found := pattern.match(self._text, self.position):
            self.position = found.end()
        return found
