"""Turns a tree of arrays into one vector and back, for optimizers that know only vectors."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wyn.base.scalars import F64
from wyn.errors import ArgumentError
from wyn.runtime.conversion import ConversionError, HostArray, convert, describe
from wyn.runtime.records import fields_of
from wyn.runtime.variant import Variant

_Builder = Callable[[Iterator[HostArray]], Any]


def ravel(tree: Any) -> tuple[HostArray, Callable[[ArrayLike], Any]]:
    """Every number of `tree` in one `float64` vector, and the function back from such a vector.

    Fields go in order of name, so a gradient lines up with its argument however that is held.
    """
    leaves: list[HostArray] = []
    build = _take_apart(tree, "tree", leaves)
    ends = np.cumsum([leaf.size for leaf in leaves], dtype=int)
    flat = np.concatenate([np.empty(0), *(leaf.ravel() for leaf in leaves)])
    shape = flat.shape

    def unravel(vector: ArrayLike) -> Any:
        numbers = np.array(vector, np.float64)
        if numbers.shape != shape:
            raise ArgumentError(f"the tree has {shape[0]} numbers, but this is {describe(numbers)}")
        return build(iter(np.split(numbers, ends[:-1])))

    return flat, unravel


def _take_apart(value: Any, place: str, leaves: list[HostArray]) -> _Builder:
    """Appends the leaves of `value`, and gives what builds a value like it from such leaves."""
    if (fields := fields_of(value)) is not None:
        order = list(fields)
        named = {k: _take_apart(fields[k], f"{place}.{k}", leaves) for k in sorted(order, key=str)}

        def record(supply: Iterator[HostArray]) -> Any:
            built = {name: build(supply) for name, build in named.items()}
            return _record_like(value, {name: built[name] for name in order})

        return record
    if not isinstance(value, tuple | list | Variant):
        return _leaf(value, place, leaves)
    items = value.payload if isinstance(value, Variant) else value
    parts = [_take_apart(item, f"{place}.{k}", leaves) for k, item in enumerate(items)]
    if isinstance(value, Variant):
        return lambda supply: Variant(value.tag, *[build(supply) for build in parts])
    return lambda supply: type(value)([build(supply) for build in parts])


def _record_like(original: Any, fields: dict[str, Any]) -> Any:
    if isinstance(original, tuple):
        return type(original)(**fields)
    if not dataclasses.is_dataclass(original):
        return fields
    built = copy.copy(original)
    for name, field in fields.items():
        object.__setattr__(built, name, field)  # It may be frozen, or its constructor take less.
    return built


def _leaf(value: Any, place: str, leaves: list[HostArray]) -> _Builder:
    try:
        leaves.append(np.asarray(convert(value, F64)))
    except ConversionError as error:
        raise ArgumentError(f"`{place}` {error.problem}") from None
    shape, dtype, is_plain = leaves[-1].shape, np.asarray(value).dtype, type(value) in (int, float)
    if dtype.kind in "iu" and leaves[-1].tolist() != np.asarray(value).tolist():
        raise ArgumentError(f"`{place}` has an integer that a float64 vector cannot hold exactly")

    def leaf(supply: Iterator[HostArray]) -> Any:
        numbers = next(supply).reshape(shape)
        with np.errstate(all="ignore"):
            typed = numbers.astype(dtype)
        # Rounding to integers would undo an optimizer's steps.
        kept = typed if dtype.kind == "f" or np.array_equal(typed, numbers) else numbers
        return kept.item() if is_plain else kept[()]

    return leaf
