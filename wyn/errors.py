"""The exceptions that users see, and how they print."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from wyn.base.source import Span

_TAB = "    "
_EXCERPT_WIDTH = 160


@dataclass(frozen=True, slots=True)
class Location:
    """A span with its own copy of the source line, so that it outlives the compiler."""

    file: str
    line: int
    column: int
    length: int
    text: str

    @staticmethod
    def of(span: Span) -> Location:
        text = span.source.line(span.line)
        end = span.end_column if span.end_line == span.line else len(text.rstrip()) + 1
        return Location(span.source.name, span.line, span.column, max(end - span.column, 1), text)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """The source line, with the span underlined."""
        start, stop = self.column - 1, self.column - 1 + self.length
        before, marked, after = (
            part.replace("\t", _TAB)
            for part in (self.text[:start], self.text[start:stop], self.text[stop:])
        )
        if len(before) > _EXCERPT_WIDTH:
            before = "..." + before[-_EXCERPT_WIDTH // 2 :]
        if len(marked) > _EXCERPT_WIDTH:
            marked, after = marked[:_EXCERPT_WIDTH], "..."
        if len(after) > _EXCERPT_WIDTH:
            after = after[: _EXCERPT_WIDTH // 2] + "..."
        gutter = " " * len(str(self.line))
        underline = " " * len(before) + "^" * max(len(marked), 1)
        return f" {self.line} | {before}{marked}{after}\n {gutter} | {underline}"


@dataclass(frozen=True, slots=True)
class Note:
    """A further remark on an error. `kind` is "note" or "help"."""

    message: str
    location: Location | None = None
    kind: str = "note"

    def __str__(self) -> str:
        if self.location is None:
            return f"  {self.kind}: {self.message}"
        return f"{self.location}: {self.kind}: {self.message}\n{self.location.excerpt()}"


class Error(Exception):
    """Any fault that Wyn reports. `str(error)` is the whole diagnostic."""

    severity = "error"

    def __init__(
        self, message: str, where: Span | Location | None = None, notes: Sequence[Note] = ()
    ) -> None:
        super().__init__(message)
        self.message = message
        self.location = Location.of(where) if isinstance(where, Span) else where
        self.notes = list(notes)

    @property
    def line(self) -> int | None:
        return self.location.line if self.location else None

    @property
    def column(self) -> int | None:
        return self.location.column if self.location else None

    def __str__(self) -> str:
        head = f"{self.severity}: {self.message}"
        if self.location is not None:
            head = f"{self.location}: {head}\n{self.location.excerpt()}"
        return "\n".join([head, *map(str, self.notes)])

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of the compiler's frames."""
        return [str(self)]


class CompileError(Error):
    """The program is not valid. `others` holds the independent errors found after this one."""

    others: Sequence[CompileError] = ()

    def __str__(self) -> str:
        return "\n\n".join([super().__str__(), *map(str, self.others)])


class CompileWarning(Error, UserWarning):
    """The program is valid, but probably wrong."""

    severity = "warning"


class DataWarning(Error, UserWarning):
    """A data file was read in the likelier of two ways."""

    severity = "warning"


class ArgumentError(Error):
    """An argument contradicts the entry's signature."""


class UnknownEntryError(ArgumentError, AttributeError, KeyError):
    """A program has no entry of the name asked for."""


class RunError(Error):
    """A run-time check in the program failed. Further lines of its message become notes."""

    def __init__(
        self, message: str, where: Span | Location | None = None, notes: Sequence[Note] = ()
    ) -> None:
        first, *others = message.split("\n")
        super().__init__(first, where, [*map(Note, others), *notes])


class DeviceError(Error):
    """The adapter is missing, lacks a feature, or cannot do what the program needs."""


class LoopCutError(DeviceError):
    """The driver stopped a loop in a kernel early."""


class TooLargeError(DeviceError):
    """An array does not fit in one binding."""


class InternalError(Error):
    """A fault in the compiler itself."""


@contextmanager
def printing_warnings() -> Iterator[None]:
    """Prints each of Wyn's warnings as a diagnostic, whatever Python's filters say."""
    show_other = warnings.showwarning

    def show(warning: Warning | str, *rest: Any) -> None:
        if isinstance(warning, Error):
            print(warning, file=sys.stderr)
        else:
            show_other(warning, *rest)

    with warnings.catch_warnings(action="default", category=CompileWarning):
        warnings.simplefilter("default", DataWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        yield


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn whatever else goes wrong into an internal error that names the pass."""
    try:
        yield
    except InternalError as error:
        raise InternalError(f"internal error in the pass `{name}`: {error.message}") from error
    except Error:
        raise
    except Exception as error:
        raise InternalError(
            f"internal error in the pass `{name}`: {error!r}; "
            "this is a fault in the compiler, not in your program"
        ) from error
