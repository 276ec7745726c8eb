"""Turns Python arguments into the leaves that compiled code takes, and leaves into results."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from wyn.base.scalars import BOOL, I32, Scalar
from wyn.base.signature import (
    Array,
    Leaf,
    Matrix,
    Record,
    Signature,
    Size,
    Sum,
    Tuple,
    Type,
    Vector,
    format_type,
    leaves,
)
from wyn.errors import ArgumentError, Note
from wyn.runtime.arrays import DeviceArray
from wyn.runtime.conversion import ConversionError, convert, describe
from wyn.runtime.limits import device_bytes
from wyn.runtime.records import Columns, fields_of
from wyn.runtime.unread import Unread, is_bulky, is_dask_array, unread
from wyn.runtime.variant import Variant

_MAX_SIZE = 2**31 - 1

Adopter: TypeAlias = Callable[[Any, Scalar], Any]
"""Gives another library's array as one of that library with this scalar type, and else None."""


@dataclass(slots=True)
class Arguments:
    """One call's arguments. A leaf is a NumPy scalar, an `ndarray` or a `DeviceArray`.

    If the call `is_bulky`, some are `Unread`.
    """

    sizes: list[int]
    leaves: list[Any]
    on_device: bool
    is_bulky: bool = False

    def read_if_fitting(self, limit: int | None) -> Arguments | None:
        """Those of an ordinary call, unless one is a Dask array or needs over `limit` bytes."""
        for leaf in self.leaves:
            if isinstance(leaf, Unread) and (
                is_dask_array(leaf.array)
                or (limit and device_bytes(leaf.scalar, leaf.shape) > limit)
            ):
                return None
        read = [leaf[:] if isinstance(leaf, Unread) else leaf for leaf in self.leaves]
        return Arguments(self.sizes, read, self.on_device)


def bind(
    signature: Signature,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    limit: int | None = None,
    adopt: Adopter | None = None,
) -> Arguments:
    """Check a call against its signature, and flatten its arguments.

    With a `limit`, Dask arrays and those that may need more bytes than that are left unread.
    """
    if kwargs or len(args) != len(signature.parameters):
        names = [name for name, _ in signature.parameters]
        listed = ", ".join(f"{name}: {format_type(type_)}" for name, type_ in signature.parameters)
        args = in_order(names, args, kwargs, f"the entry takes ({listed})")
    flattener = _Flattener(limit, adopt)
    for (name, type_), value in zip(signature.parameters, args, strict=True):
        try:
            flattener.add(type_, value, (), name)
        except ArgumentError as error:
            error.notes.insert(0, Note(f"the parameter is `{name}: {format_type(type_)}`"))
            raise
    return flattener.finish()


def shape_only(value: Any, scalar: Scalar) -> Any:
    """An `Adopter` for where only shapes matter. It takes anything that has one."""
    shape = getattr(value, "shape", None)
    return None if shape is None else np.broadcast_to(scalar.dtype.type(0), tuple(shape))


def to_leaves(signature: Signature, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
    """What an entry's MIR function takes: the sizes, and then the leaves, on the host."""
    return on_host(bind(signature, args, kwargs))


def on_host(arguments: Arguments) -> list[Any]:
    arrays = (np.asarray(leaf) if leaf.shape else leaf for leaf in arguments.leaves)
    return [*map(np.int32, arguments.sizes), *arrays]


def from_leaves(type_: Type, values: Sequence[Any]) -> Any:
    """The Python value that these leaves make up."""
    return _assemble(type_, iter(values), 0)


def _assemble(type_: Type, values: Iterator[Any], depth: int) -> Any:
    match type_:
        case Array(_, element):
            return _assemble(element, values, depth + 1)
        case Tuple(()) | Record(()):
            next(values)
            return () if isinstance(type_, Tuple) else {}
        case Tuple(items):
            return tuple([_assemble(item, values, depth) for item in items])
        case Record(fields):
            return {name: _assemble(part, values, depth) for name, part in fields}
        case Sum() if depth:
            return _rows(type_, [np.asarray(next(values)) for _ in leaves(type_)], depth)
        case Sum(constructors):
            position = int(next(values))
            cases = [
                Variant(tag, *[_assemble(part, values, 0) for part in payload])
                for tag, payload in constructors
            ]
            # A payload that is not in use may hold any tag, and is then dropped.
            return cases[position % len(cases)]
    return next(values)


def _rows(type_: Sum, columns: Sequence[Any], depth: int) -> Any:
    if not depth:
        return from_leaves(type_, columns)
    return [_rows(type_, row, depth - 1) for row in zip(*columns, strict=True)]


def in_order(
    names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any], usage: str
) -> list[Any]:
    """An argument for each of the parameters `names`."""
    notes = [Note(usage)]
    if len(args) > len(names):
        raise ArgumentError(f"too many arguments: {len(args)} for {len(names)}", notes=notes)
    given = dict(zip(names, args, strict=False))
    for name, value in kwargs.items():
        if name not in names:
            raise ArgumentError(f"no parameter is named `{name}`", notes=notes + hint(name, names))
        if name in given:
            raise ArgumentError(f"`{name}` is given twice", notes=notes)
        given[name] = value
    if missing := [f"`{name}`" for name in names if name not in given]:
        raise ArgumentError(f"no argument is given for {', '.join(missing)}", notes=notes)
    return [given[name] for name in names]


def hint(name: object, known: Sequence[str]) -> list[Note]:
    """A suggestion for a misspelt name, if there is one."""
    close = difflib.get_close_matches(str(name), known, 1)
    return [Note(f"did you mean `{match}`?", kind="help") for match in close]


class _Flattener:
    """Collects leaves. `outer` holds the sizes of the arrays around the value at `place`."""

    def __init__(self, limit: int | None, adopt: Adopter | None) -> None:
        self._limit, self._adopt = limit, adopt
        # A leaf with no value (an unused payload, the inside of `[]`) is made once sizes are known.
        self.values: list[Any] = []
        self.names: dict[str, tuple[int, str] | None] = {}  # a size, and the place that fixed it
        self.on_device = self.is_bulky = False

    def finish(self) -> Arguments:
        sizes = {name: found[0] if found else 0 for name, found in self.names.items()}
        for position, value in enumerate(self.values):
            if isinstance(value, Leaf):
                shape = [sizes[size] if isinstance(size, str) else size for size in value.shape]
                self.values[position] = np.zeros(shape, value.scalar.dtype)[()]
        return Arguments(list(sizes.values()), self.values, self.on_device, self.is_bulky)

    def add(self, type_: Type, value: Any, outer: tuple[Size, ...], place: str) -> None:
        match type_:
            case Scalar():
                self._add_leaf(type_, value, outer, place)
            case Array(size, element):
                self.add(element, value, (*outer, size), place)
            case Vector(size, scalar):
                self._add_leaf(scalar, value, (*outer, size), place)
            case Matrix(columns, rows, scalar):
                self._add_leaf(scalar, value, (*outer, columns, rows), place)
            case Tuple(items):
                self._add_parts(list(enumerate(items)), _items, value, outer, place)
            case Record(fields):
                self._add_parts(fields, _fields, value, outer, place)
            case Sum():
                self._add_sum(type_, value, outer, place)

    def _add_leaf(self, scalar: Scalar, value: Any, sizes: tuple[Size, ...], place: str) -> None:
        try:
            if self._adopt and (adopted := self._adopt(value, scalar)) is not None:
                array: Any = adopted
            elif isinstance(value, DeviceArray):
                self.on_device = True
                array = value.converted(scalar)
            elif sizes and self._limit is not None and is_bulky(value, self._limit):
                self.is_bulky, array = True, unread(value, scalar, place)
            else:
                array = convert(value, scalar)
        except ConversionError as error:
            raise ArgumentError(f"`{_at(place, error.index)}` {error.problem}") from None
        shape = array.shape
        if len(shape) == len(sizes):
            self._agree(sizes, shape, place)
            self.values.append(array if shape else array[()])
        elif len(shape) < len(sizes) and 0 in shape and isinstance(value, list | tuple):
            self._agree(sizes, shape, place)
            self._add_blank(Leaf(scalar, sizes))
        else:
            wanted = f"an array of rank {len(sizes)}" if sizes else "a scalar"
            raise ArgumentError(f"`{place}` must be {wanted}, but is {describe(array)}")

    def _add_blank(self, leaf: Leaf) -> None:
        for size in leaf.shape:
            if isinstance(size, str):
                self.names.setdefault(size)
        self.values.append(leaf)

    def _agree(self, sizes: tuple[Size, ...], shape: tuple[int, ...], place: str) -> None:
        for axis, (size, length) in enumerate(zip(sizes, shape, strict=False)):
            if length > _MAX_SIZE:
                problem = f"no size may exceed {_MAX_SIZE}"
            elif isinstance(size, int):
                if length == size:
                    continue
                problem = f"its type says {size}"
            elif (found := self.names.get(size)) is None:
                self.names[size] = length, place
                continue
            elif found[0] == length:
                continue
            elif size.startswith("?"):
                is_own = found[1].partition(".")[0] == place.partition(".")[0]
                problem = f"`{found[1]}`{', of the same array,' * is_own} has {found[0]}"
            else:
                problem = f"`{found[1]}` makes `{size}` {found[0]}"
            where = f" along axis {axis}" if len(sizes) > 1 else ""
            raise ArgumentError(f"`{place}` has length {length}{where}, but {problem}")

    def _add_parts(
        self,
        parts: Sequence[tuple[Any, Type]],
        split: Callable[[Any, list[Any], str], Sequence[Any]],
        value: Any,
        outer: tuple[Size, ...],
        place: str,
    ) -> None:
        keys = [key for key, _ in parts]
        if not parts:
            marks = _map_rows(lambda row, at: bool(split(row, keys, at)), value, len(outer), place)
            if isinstance(marks, list):
                self._add_leaf(BOOL, marks, outer, place)
            else:
                self._add_blank(Leaf(BOOL, outer))
            return
        rows = _map_rows(lambda row, at: tuple(split(row, keys, at)), value, len(outer), place)
        for position, (key, part) in enumerate(parts):
            self.add(part, _column(rows, position), outer, f"{place}.{key}")

    def _add_sum(self, type_: Sum, value: Any, outer: tuple[Size, ...], place: str) -> None:
        arities = {tag: len(payload) for tag, payload in type_.constructors}
        positions = {tag: position for position, tag in enumerate(arities)}
        samples: dict[str, Variant] = {}

        def position_of(row: Any, at: str) -> int:
            _check_variant(row, arities, at)
            samples.setdefault(row.tag, row)
            return positions[row.tag]

        tags = _map_rows(position_of, value, len(outer), place)
        self._add_leaf(I32, tags, outer, place)
        for tag, payload in type_.constructors:
            if tag not in samples:
                for leaf in leaves(Tuple(payload), outer) if payload else ():
                    self._add_blank(leaf)
                continue
            first = len(self.values)
            rows = _payloads(value, samples[tag], len(outer))
            for position, part in enumerate(payload):
                self.add(part, _column(rows, position), outer, f"{place}#{tag}.{position}")
            for column in self.values[first:] if outer else ():
                if isinstance(column, np.ndarray) and column.flags.writeable:
                    column[np.asarray(tags) != positions[tag]] = 0


def _at(place: str, index: tuple[int, ...]) -> str:
    return place + "".join(f"[{position}]" for position in index)


def _map_rows(function: Callable[[Any, str], Any], value: Any, depth: int, place: str) -> Any:
    """Apply `function` inside as many as `depth` levels of lists."""
    if depth and isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()
    if depth and isinstance(value, list):
        return [_map_rows(function, row, depth - 1, f"{place}[{i}]") for i, row in enumerate(value)]
    return function(value, place)


def _column(rows: Any, position: int) -> Any:
    """One item from each of the tuples in nested lists."""
    return [_column(row, position) for row in rows] if isinstance(rows, list) else rows[position]


def _payloads(value: Any, sample: Variant, depth: int) -> Any:
    """Each row's payload, with `sample`'s standing in for rows of other constructors."""
    return _map_rows(
        lambda row, _: (row if row.tag == sample.tag else sample).payload, value, depth, ""
    )


def _items(value: Any, keys: list[int], place: str) -> Sequence[Any]:
    columns = None if isinstance(value, Mapping) else fields_of(value)
    items = value if columns is None else list(columns.values())
    if not isinstance(items, tuple | list) or len(items) != len(keys):
        raise ArgumentError(
            f"`{place}` must be a tuple of length {len(keys)}, but is {describe(items)}",
            notes=[Note("an array of tuples is a tuple of arrays, or a list of tuples")],
        )
    return items


def _fields(value: Any, keys: list[str], place: str) -> Sequence[Any]:
    given = fields_of(value)
    if given is None:
        note = Note("a named tuple, a dataclass or a data frame will do too")
        raise ArgumentError(f"`{place}` must be a dict, but is {describe(value)}", notes=[note])
    for name in () if isinstance(given, Columns) else given:
        if name not in keys:
            raise ArgumentError(f"`{place}` has an unknown field `{name}`", notes=hint(name, keys))
    if missing := [name for name in keys if name not in given]:
        listed = ", ".join(f"`{name}`" for name in missing)
        notes = hint(missing[0], [name for name in given if name not in keys])
        raise ArgumentError(f"`{place}` lacks the field {listed}", notes=notes)
    return [given[name] for name in keys]


def _check_variant(value: Any, arities: dict[str, int], place: str) -> None:
    if not isinstance(value, Variant):
        raise ArgumentError(f"`{place}` must be a wyn.Variant, but is {describe(value)}")
    if not isinstance(value.tag, str) or value.tag not in arities:
        notes = hint(value.tag, list(arities))
        raise ArgumentError(f"`{place}` has the unknown tag {value.tag!r}", notes=notes)
    if len(value.payload) != arities[value.tag]:
        raise ArgumentError(
            f"`{place}` has a payload of length {len(value.payload)},"
            f" but `#{value.tag}` takes {arities[value.tag]}"
        )
