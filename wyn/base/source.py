"""Source files and positions in them."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    """A source file, named as messages should name it."""

    name: str
    text: str
    is_library: bool = False

    def line(self, number: int) -> str:
        lines = self.text.split("\n")
        return lines[number - 1].rstrip("\r") if number <= len(lines) else ""


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of source. Lines and columns count from 1, and the end is exclusive."""

    source: Source
    line: int
    column: int
    end_line: int
    end_column: int

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


@dataclass(frozen=True, slots=True, eq=False)
class Site:
    """Where code came from: its span, the function that holds it and, once inlined, the call."""

    span: Span
    function: str
    caller: Site | None = None

    def path(self) -> list[Site]:
        """The chain of calls, outermost first, ending here."""
        sites = [self]
        while (caller := sites[-1].caller) is not None:
            sites.append(caller)
        return sites[::-1]

    def called_from(self, caller: Site) -> Site:
        for site in self.path():
            caller = Site(site.span, site.function, caller)
        return caller

    @property
    def user_span(self) -> Span:
        """The innermost position outside the library, where faults are reported."""
        site = self
        while site.span.source.is_library and site.caller is not None:
            site = site.caller
        return site.span
