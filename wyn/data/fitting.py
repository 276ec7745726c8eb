"""Fits parsed data to a type, giving its leaves.

Every function takes all the items that stand at one position of the type, and gives leaves with
one row for each. So the work per number is done by NumPy.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wyn.base.scalars import BOOL, Scalar
from wyn.base.signature import Array, Matrix, Record, Sum, Tuple, Type, Vector
from wyn.data.columns import Leaves, outer_axis
from wyn.data.literals import Constructed, Replicated, Suffixed
from wyn.errors import ArgumentError

Place: TypeAlias = Callable[[int], str]
"""Names the item at a position, for a message."""

NOT_FINITE: dict[str | None, float] = {
    **dict.fromkeys(["NaN", "NA", None], math.nan),  # R writes `"NA"` for a gap, and pandas `null`
    **{"Infinity": math.inf, "Inf": math.inf, "-Infinity": -math.inf, "-Inf": -math.inf},
}


def fit(type_: Type, data: Any, name: str) -> Leaves:
    """The leaves of one value, which messages call `name`."""
    return [leaf[0, ...] for leaf in _fit_all(type_, [data], lambda _: name)]


def fit_scalars(scalar: Scalar, items: Sequence[Any], place: Place) -> NDArray[Any]:
    plain = {bool} if scalar is BOOL else {int, float} if scalar.is_float else {int}
    if set(map(type, items)) <= plain:
        try:
            with np.errstate(over="raise"):
                return np.array(items, scalar.dtype)
        except (OverflowError, FloatingPointError):
            pass
    return np.array([_scalar(scalar, item, place, k) for k, item in enumerate(items)], scalar.dtype)


def _scalar(scalar: Scalar, item: Any, place: Place, position: int) -> Any:
    number = item
    if isinstance(item, Suffixed) and item.scalar is scalar:
        number = item.number
    elif isinstance(item, str | None) and scalar.is_float:
        number = NOT_FINITE.get(item)
    if type(number) not in ((bool,) if scalar is BOOL else (int, float)):
        raise _mismatch(place(position), f"of type {scalar}", item)
    if scalar.is_integer and isinstance(number, float):
        # Beyond 2^53 a decimal may have been rounded to the whole number that it now is.
        if not (number.is_integer() and abs(number) < 2**53):
            raise _mismatch(place(position), f"of type {scalar}", item)
        number = int(number)
    try:
        with np.errstate(over="raise"):
            return scalar.dtype.type(number)
    except (OverflowError, FloatingPointError):
        message = f"{place(position)} is {_describe(number)}, which does not fit in {scalar}"
        raise ArgumentError(message) from None


def _fit_all(type_: Type, items: Sequence[Any], place: Place) -> Leaves:
    match type_:
        case Scalar():
            return [fit_scalars(type_, items, place)]
        case Array() | Vector() | Matrix():
            return _arrays(type_, items, place)
        case Tuple(types):
            return _tuples(types, items, place) or [np.zeros(len(items), bool)]
        case Record():
            return _records(type_, items, place) or [np.zeros(len(items), bool)]
        case Sum():
            return _sums(type_, items, place)


def _arrays(type_: Array | Vector | Matrix, items: Sequence[Any], place: Place) -> Leaves:
    size, element = outer_axis(type_)
    items = [_by_rows(item, element) if isinstance(item, dict) else item for item in items]
    lengths = [_length(item, place, k) for k, item in enumerate(items)]
    length = size if isinstance(size, int) else lengths[0] if lengths else 0
    for position, found in enumerate(lengths):
        if found != length:
            reason = "its type says" if isinstance(size, int) else f"{place(0)} has"
            raise ArgumentError(f"{place(position)} has length {found}, but {reason} {length}")
    if items and all(isinstance(item, Replicated) for item in items):
        rows = _fit_all(element, [item.element for item in items], lambda k: f"{place(k)}[0]")
        return [np.repeat(row[:, None], length, axis=1) for row in rows]
    lists = ([item.element] * length if isinstance(item, Replicated) else item for item in items)
    flat = list(chain.from_iterable(lists))
    parts = _fit_all(element, flat, lambda k: f"{place(k // length)}[{k % length}]")
    return [part.reshape(len(items), length, *part.shape[1:]) for part in parts]


def _by_rows(item: dict[str, Any], element: Type) -> Any:
    """The rows of what pandas and R write: `{column: {row: value}}`, or `{column: [value]}`."""
    if not item:
        return item
    if isinstance(element, Scalar):
        return list(item.values()) if all(map(str.isdigit, item)) else item
    names = list(item)
    if isinstance(element, Record):
        names = [name for name, _ in element.fields]
    columns: list[Any] = [item.get(name) for name in names]
    if not columns or len({type(column) for column in columns}) > 1:
        return item
    if isinstance(labels := columns[0], dict) and all(c.keys() == labels.keys() for c in columns):
        if not all(map(str.isdigit, labels)):
            return item
        rows = [[column[label] for column in columns] for label in labels]
    elif isinstance(element, Record) and isinstance(labels, list):
        if any(len(column) != len(labels) for column in columns):
            return item
        rows = list(map(list, zip(*columns, strict=True)))
    else:
        return item
    return (
        [dict(zip(names, row, strict=True)) for row in rows]
        if isinstance(element, Record)
        else rows
    )


def _length(item: Any, place: Place, position: int) -> int:
    if isinstance(item, list):
        return len(item)
    if isinstance(item, Replicated):
        return item.count
    raise _mismatch(place(position), "an array", item)


def _tuples(types: Sequence[Type], items: Sequence[Any], place: Place) -> Leaves:
    for position, item in enumerate(items):
        if not isinstance(item, list | tuple) or len(item) != len(types):
            raise _mismatch(place(position), f"a tuple of {len(types)}", item)
    return _members(list(enumerate(types)), items, place)


def _records(type_: Record, items: Sequence[Any], place: Place) -> Leaves:
    names = {name for name, _ in type_.fields}
    wanted = f"a record with the fields {', '.join(sorted(names))}"
    for position, item in enumerate(items):
        if not isinstance(item, dict) or not item.keys() >= names:
            raise _mismatch(place(position), wanted, item)
    return _members(type_.fields, items, place)


def _members(types: Sequence[tuple[Any, Type]], items: Sequence[Any], place: Place) -> Leaves:
    def member(key: str | int, type_: Type) -> Leaves:
        return _fit_all(type_, [item[key] for item in items], lambda k: f"{place(k)}.{key}")

    return [leaf for key, type_ in types for leaf in member(key, type_)]


def _sums(type_: Sum, items: Sequence[Any], place: Place) -> Leaves:
    numbers = {tag: number for number, (tag, _) in enumerate(type_.constructors)}
    values = [constructed(item) for item in items]
    for position, value in enumerate(values):
        if not isinstance(value, Constructed) or value.tag not in numbers:
            raise _mismatch(place(position), " or ".join(f"#{tag}" for tag in numbers), value)
    tags = np.array([numbers[value.tag] for value in values], np.int32)

    def payload(number: int, tag: str, types: Sequence[Type]) -> Leaves:
        chosen = np.flatnonzero(tags == number).tolist()
        payloads = [values[position].payload for position in chosen]
        parts = _tuples(types, payloads, lambda k: f"the payload of #{tag} in {place(chosen[k])}")
        padded = [np.zeros((len(items), *part.shape[1:]), part.dtype) for part in parts]
        for whole, part in zip(padded, parts, strict=True):
            whole[chosen] = part
        return padded

    payloads = (payload(k, tag, types) for k, (tag, types) in enumerate(type_.constructors))
    return [tags, *chain.from_iterable(payloads)]


def constructed(item: Any) -> Any:
    """Reads JSON's spellings of a sum."""
    match item:
        case str(tag):
            return Constructed(tag.removeprefix("#"), [])
        case {"tag": str(tag), **rest} if rest.keys() <= {"payload"}:
            return Constructed(tag.removeprefix("#"), item.get("payload", []))
    return item


def _mismatch(place: str, wanted: str, item: Any) -> ArgumentError:
    return ArgumentError(f"{place} should be {wanted}, but is {_describe(item)}")


def _describe(item: Any) -> str:
    match item:
        case bool() | None:
            return {True: "true", False: "false", None: "null"}[item]
        case int() if item.bit_length() > 256:
            return "a huge number"
        case str():
            return f"the text {item[:40]!r}"
        case Suffixed(number, scalar):
            return f"the {scalar} {_describe(number)}"
        case Constructed(tag):
            return f"#{tag}"
        case list():
            return f"an array of {len(item)}"
        case Replicated(count):
            return f"an array of {count}"
        case tuple():
            return f"a tuple of {len(item)}"
        case dict():
            return f"a record with the fields {', '.join(sorted(item))}" if item else "{}"
    return str(item)
