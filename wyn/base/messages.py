"""The messages of run-time checks, and how their arguments are put into them.

`{}` shows one argument. The other placeholders are for traces, which only debugging emits.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

TRACE = "trace: "
"""Starts the message of a check that, where it does not hold, prints the rest and goes on."""

MAX_TRACES = 100
"""How often each such check prints in one call."""

_PLACEHOLDER = re.compile(r"\{((?:\[\])*)\}")
_INNERMOST_CHOICE = re.compile("\x02([^\x02\x03]*)\x03")


def verbatim(text: str) -> str:
    """The user's text, made safe to put in a message."""
    return _PLACEHOLDER.sub(r"{\1 }", re.sub(r"[\x00-\x1f]", " ", text))


def shown_per_axis(rank: int) -> int:
    return {1: 8, 2: 4}.get(rank, 2)


def array_placeholder(rank: int) -> str:
    """It takes the sizes, and then `shown_per_axis(rank) ** rank` elements from the corner."""
    return "{" + "[]" * rank + "}"


def choice(alternatives: Sequence[str]) -> str:
    """It takes the number of the one to show, and then the arguments of them all."""
    return "\x02" + "\x1f".join(["{}", *alternatives]) + "\x03"


def count_arguments(message: str) -> int:
    ranks = (len(axes) // 2 for axes in _PLACEHOLDER.findall(message))
    return sum(rank + shown_per_axis(rank) ** rank for rank in ranks)


def fill(message: str, args: Iterable[Any]) -> str:
    """Floats must be NumPy scalars of their own type, so that they print their own digits."""
    supply = iter(args)
    text = _PLACEHOLDER.sub(lambda found: _value(len(found[1]) // 2, supply), message)
    while found := _INNERMOST_CHOICE.search(text):
        number, *alternatives = found[1].split("\x1f")
        text = text[: found.start()] + alternatives[int(number)] + text[found.end() :]
    return text


def trace_line(message: str, args: Iterable[Any], count: int) -> str:
    """What a trace prints the `count`th time, from 1 to `MAX_TRACES`."""
    line = fill(message.removeprefix(TRACE), args)
    if count < MAX_TRACES:
        return line
    return f"{line}\n  note: this trace has printed {MAX_TRACES} times, and prints no more"


def _value(rank: int, supply: Iterator[Any]) -> str:
    if not rank:
        return _scalar(next(supply))
    shape = [int(size) for size in islice(supply, rank)]
    width = shown_per_axis(rank)
    text = _corner(shape, list(islice(supply, width**rank)), width)
    return f"{text} of shape {''.join(f'[{n}]' for n in shape)}" if max(shape) > width else text


def _corner(shape: list[int], elements: list[Any], width: int) -> str:
    if not shape:
        return _scalar(elements[0])
    step = len(elements) // width
    rows = (elements[k * step : (k + 1) * step] for k in range(min(shape[0], width)))
    shown = [_corner(shape[1:], row, width) for row in rows]
    return "[" + ", ".join(shown + ["..."] * (shape[0] > width)) + "]"


def _scalar(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
