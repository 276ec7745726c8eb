"""The example calls in a file's comments.

    -- example: main([1, 2]) == [2.0, 4.0]
    -- example: root(2) == 1.414 within 1e-3
    -- example: pick([1], 5) fails "out of bounds"
    -- example: picture(300, 200)

An example goes on over the following comment lines that are indented by two spaces or more.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from wyn.api.program import Program
from wyn.base.signature import Signature, Type
from wyn.base.source import Source
from wyn.data.columns import Leaves, from_result, to_argument
from wyn.data.fitting import fit
from wyn.data.literals import Parser
from wyn.data.printing import Notation, format_value
from wyn.data.text import locate
from wyn.errors import Error, Location, Note, RunError

DEFAULT_TOLERANCE = 1e-5

_EXAMPLE = re.compile(r"^[ \t]*-- ?example:[ \t]*(.*(?:\n[ \t]*--  +\S.*)*)", re.MULTILINE)


class ExampleError(Error):
    """A program does not do what its example says."""


@dataclass(frozen=True, slots=True)
class Returns:
    value: Any
    tolerance: float


@dataclass(frozen=True, slots=True)
class Fails:
    message: str


@dataclass(frozen=True, slots=True)
class Example:
    """A call, with values as `literals.Parser` gives them. With no outcome, it has only to run."""

    location: Location
    entry: str
    arguments: list[Any]
    outcome: Returns | Fails | None

    def call_arguments(self, program: Program) -> list[Any]:
        """The arguments as the Python API takes them."""
        return [to_argument(*each) for each in self.typed_arguments(program[self.entry].signature)]

    def typed_arguments(self, signature: Signature) -> list[tuple[Type, Leaves]]:
        parameters = signature.parameters
        if len(parameters) != len(self.arguments):
            counts = f"{len(parameters)}, but the example gives {len(self.arguments)}"
            raise ExampleError(f"the number of parameters is {counts}", self.location)
        pairs = zip(parameters, self.arguments, strict=True)
        return [(type_, fit(type_, data, name)) for (name, type_), data in pairs]

    def verify(self, program: Program) -> None:
        """Makes the call, and raises `ExampleError` unless it has the stated outcome."""
        try:
            entry = program[self.entry]
            result = entry(*self.call_arguments(program))
            self.compare(entry.signature.result, result)
        except ExampleError:
            raise
        except Error as error:
            match self.outcome:
                case Fails(message) if isinstance(error, RunError) and message in error.message:
                    return
            notes = [Note("it arose here", error.location)] if error.location else []
            raise ExampleError(error.message, self.location, notes + error.notes) from error

    def compare(self, type_: Type, result: Any) -> None:
        """Raises `ExampleError` unless the example expects this result."""
        found = from_result(type_, result)
        if self.outcome is None:
            return
        if isinstance(self.outcome, Fails):
            wanted = "a run-time error"
        else:
            expected = fit(type_, self.outcome.value, "the expected result")
            if _agree(found, expected, self.outcome.tolerance):
                return
            wanted = _show(type_, expected)
        notes = [Note(f"expected {wanted}"), Note(f"   found {_show(type_, found)}")]
        raise ExampleError("the result differs from the example's", self.location, notes)


def find_examples(source: Source) -> list[Example]:
    return [_parse(source, found) for found in _EXAMPLE.finditer(source.text)]


def page_arguments(source: Source, signatures: Mapping[str, Signature]) -> dict[str, list[str]]:
    """For each entry, the arguments of its first example that is to succeed, as JSON."""
    arguments: dict[str, list[str]] = {}
    for found in _EXAMPLE.finditer(source.text):
        with suppress(Error):  # A faulty example is for `wync test` to report.
            example = _parse(source, found)
            if example.entry in signatures and not isinstance(example.outcome, Fails):
                typed = example.typed_arguments(signatures[example.entry])
                texts = ["".join(format_value(*each, Notation.JSON)) for each in typed]
                arguments.setdefault(example.entry, texts)
    return arguments


def _parse(source: Source, found: re.Match[str]) -> Example:
    start = found.start(1)
    body = re.sub(r"(?m)^([ \t]*)--", r"\1  ", found[1])
    parser = Parser(source, start, " " * start + body)
    entry = parser.name("an entry's name")
    parser.expect("(")
    arguments = parser.separated(parser.value, ")")
    outcome: Returns | Fails | None = None
    if parser.accept("fails"):
        outcome = Fails(parser.string() or "")
    elif body[parser.position - start :].strip():
        parser.expect("==", "`==` or `fails`")
        value = parser.value()
        tolerance = parser.value() if parser.accept("within") else DEFAULT_TOLERANCE
        if not isinstance(tolerance, int | float) or not tolerance >= 0:
            raise parser.error("a tolerance is a plain number, not below zero")
        outcome = Returns(value, tolerance)
    parser.expect_end()
    location = locate(source, start, len(body.partition("\n")[0].rstrip()))
    return Example(location, entry, arguments, outcome)


def _agree(found: Leaves, expected: Leaves, tolerance: float) -> bool:
    for got, wanted in zip(found, expected, strict=True):
        # `[]` says nothing of the sizes inside it.
        rank = wanted.shape.index(0) + 1 if wanted.size == 0 else wanted.ndim
        shapes = enumerate(zip(got.shape, wanted.shape, strict=True))
        if any(a != b and (axis < rank or b) for axis, (a, b) in shapes):
            return False
        if wanted.size and wanted.dtype.kind == "f":
            got, wanted = got.astype(np.float64), wanted.astype(np.float64)
            if not np.allclose(got, wanted, tolerance, tolerance, equal_nan=True):
                return False
        elif wanted.size and not np.array_equal(got, wanted):
            return False
    return True


def _show(type_: Type, arrays: Leaves) -> str:
    return "".join(format_value(type_, arrays, elide=True))
