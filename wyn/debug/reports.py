"""The wording of what debugging reports. Each line after a message's first becomes a note."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wyn.base import messages
from wyn.base.source import Site, Span
from wyn.mir.values import Atom

DERIVATIVE = "<derivative>"
"""The function of a site that stands for a derivative. All its code is called from there."""

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%", "pow": "**", "powi": "**"}


@dataclass(frozen=True, slots=True)
class Level:
    """An operator or, with no `label`, a loop around the code at hand."""

    index: Atom
    site: Site
    label: str = ""


def is_in_derivative(site: Site) -> bool:
    return any(each.function == DERIVATIVE for each in site.path())


def not_finite(name: str, operands: int, site: Site) -> str:
    """It takes the operands, and then 1 if the result is NaN or 0 if it is not."""
    symbol = _SYMBOLS.get(name)
    operation = f"{{}} {symbol} {{}}" if symbol else f"{name}({', '.join(['{}'] * operands)})"
    message = f"`{operation}` gives {messages.choice(['an infinity', 'NaN'])}"
    return f"in the gradient of this, {message}" if is_in_derivative(site) else message


def with_context(message: str, site: Site, levels: Sequence[Level]) -> str:
    """It takes the message's arguments, and then each level's index."""
    lines = [message]
    for level in levels:
        what = f"at index {{}} of `{level.label}`" if level.label else "in trip {} of the loop"
        lines.append(f"{what}, at {_place(level.site.user_span)}")
    return "\n".join([*lines, *_calls(site)])


def located_trace(message: str, site: Site, levels: Sequence[Level]) -> str:
    """It takes each level's index, and then the message's arguments."""
    indices = f" [{', '.join(['{}'] * len(levels))}]" if levels else ""
    label_and_value = message.removeprefix(messages.TRACE)
    return f"{messages.TRACE}{_place(site.user_span)}{indices}: {label_and_value}"


def _calls(site: Site) -> list[str]:
    """The way to a site through the user's code, innermost first."""
    lines: list[str] = []
    inner: Site | None = None
    library_function = ""
    for each in reversed(site.path()):
        if each.function == DERIVATIVE:
            lines.append(f"in the derivative that is taken at {_place(each.span)}")
        elif each.span.source.is_library:
            library_function = each.function
        elif inner is None:
            inside = f"in the library's `{library_function}`, called " if library_function else ""
            lines.append(f"{inside}in `{each.function}`")
            inner = each
        elif each.span != inner.span:
            lines.append(f"called from `{each.function}`, at {_place(each.span)}")
            inner = each
    return lines


def _place(span: Span) -> str:
    return messages.verbatim(str(span))
