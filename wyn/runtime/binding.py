"""Binds the calls of one signature, quickly where a call is like an earlier one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from wyn.base.signature import Array, Record, Signature, Sum, Tuple, Type
from wyn.runtime.arrays import DeviceArray
from wyn.runtime.conversion import ConversionError, convert
from wyn.runtime.values import Arguments, bind, from_leaves

_MOST_SHAPES = 256


class Binder:
    """`bind` decides what is valid. This remembers the sizes that it found for some shapes, and
    uses them when plain dicts and tuples hold leaves of those shapes that need no conversion.
    """

    def __init__(self, signature: Signature, limit: int) -> None:
        self.signature, self._limit = signature, limit
        self._types = [type_ for _, type_ in signature.parameters]
        self._is_flat = all(map(_is_leaf, self._types))
        self._scalars = [leaf.scalar for leaf in signature.parameter_leaves()]
        self._sizes: dict[tuple[tuple[int, ...], ...], list[int]] = {}
        self.result: Callable[[Sequence[Any]], Any] = (
            itemgetter(0) if _is_leaf(signature.result) else self._assembled
        )

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Arguments:
        if not kwargs and len(args) == len(self._types) and (found := self._recalled(args)):
            return found
        arguments = bind(self.signature, args, kwargs, self._limit)
        if not arguments.is_bulky:
            if len(self._sizes) >= _MOST_SHAPES:
                self._sizes.clear()
            self._sizes[tuple(leaf.shape for leaf in arguments.leaves)] = arguments.sizes
        return arguments

    def _recalled(self, args: Sequence[Any]) -> Arguments | None:
        leaves = [*args] if self._is_flat else []
        if not (self._is_flat or _spread(self._types, args, leaves)):
            return None
        shapes, on_device = [], False
        for position, scalar in enumerate(self._scalars):
            leaf = leaves[position]
            kind = type(leaf)
            if kind is np.ndarray or kind is DeviceArray:
                if leaf.dtype != scalar.dtype or not (shape := leaf.shape):
                    return None
                on_device |= kind is DeviceArray
            elif kind is float or kind is int or kind is bool or kind is scalar.dtype.type:
                try:
                    leaves[position], shape = convert(leaf, scalar), ()
                except ConversionError:
                    return None
            else:
                return None
            shapes.append(shape)
        sizes = self._sizes.get(tuple(shapes))
        return None if sizes is None else Arguments(sizes, leaves, on_device)

    def _assembled(self, leaves: Sequence[Any]) -> Any:
        return from_leaves(self.signature.result, leaves)


def _is_leaf(type_: Type) -> bool:
    while isinstance(type_, Array):
        type_ = type_.element
    return not isinstance(type_, Tuple | Record | Sum)


def _spread(types: Sequence[Type], values: Sequence[Any], leaves: list[Any]) -> bool:
    """Append the values' leaves, unless one is in a form that only `bind` knows."""
    for type_, value in zip(types, values, strict=True):
        while type(type_) is Array:
            type_ = type_.element
        if type(type_) is Record:
            if type(value) is not dict or not 0 < len(value) == len(type_.fields):
                return False
            items = [value.get(name) for name, _ in type_.fields]
            if not _spread([part for _, part in type_.fields], items, leaves):
                return False
        elif type(type_) is Tuple:
            is_plain = type(value) is tuple and 0 < len(value) == len(type_.items)
            if not (is_plain and _spread(type_.items, value, leaves)):
                return False
        elif type(type_) is Sum:
            return False
        else:
            leaves.append(value)
    return True
