"""Values at compile time: structure that is known, around leaves that are MIR atoms.

An array has no wrapper. An array of tuples is a tuple of arrays, so every leaf has its axes.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

from wyn.base.source import Site
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.mir.builder import Builder
from wyn.mir.values import FALSE, Atom, Const, Shape, Var


@dataclass(slots=True)
class Group:
    """A tuple, record, vector or matrix. A sum's items are its tag and then every payload."""

    kind: type[t.Compound]
    items: tuple[Value, ...]
    labels: tuple[str, ...] = ()

    def with_items(self, items: Iterable[Value]) -> Group:
        return Group(self.kind, tuple(items), self.labels)


@dataclass(slots=True)
class Instance:
    """The use of a definition that some code belongs to."""

    function: str
    types: dict[t.Param, t.Type]
    caller: Site | None = None  # if the definition is evaluated in line
    label: str = ""  # in the prelude, the function that was called from outside it


@dataclass(slots=True)
class Closure:
    code: core.Lambda
    items: tuple[Value, ...]  # the values of `code.captured`
    instance: Instance


@dataclass(frozen=True, slots=True)
class Global:
    """A top-level function, at some types."""

    definition: core.Definition
    types: tuple[t.Type, ...]
    label: str = ""


Value: TypeAlias = Var | Const | Group | Closure | Global

UNIT = Group(t.Tuple, (FALSE,))  # it has a leaf so that an array of them has a length


def pair(*items: Value) -> Group:
    return Group(t.Tuple, items)


def atom(value: Value) -> Atom:
    assert isinstance(value, Var | Const)
    return value


def group(value: Value) -> Group:
    assert isinstance(value, Group)
    return value


def leaves(value: Value) -> list[Atom]:
    if isinstance(value, Var | Const):
        return [value]
    if isinstance(value, Global):
        return []
    return [leaf for item in value.items for leaf in leaves(item)]


def count_parts(value: Value, limit: int) -> int:
    """The size of a value written out in full, or `limit` if that is less."""
    pending = [value]
    for count in range(limit):
        if not pending:
            return count
        if isinstance(part := pending.pop(), Group | Closure):
            pending += part.items
    return limit


def map_leaves(value: Value, change: Callable[[Atom], Value]) -> Value:
    if isinstance(value, Var | Const):
        return change(value)
    if isinstance(value, Global):
        return value
    items = tuple([map_leaves(item, change) for item in value.items])
    if isinstance(value, Group):
        return Group(value.kind, items, value.labels)
    return Closure(value.code, items, value.instance)


def rebuilt(like: Value, atoms: Iterable[Atom]) -> Value:
    """A value of the same structure, with its leaves taken from `atoms`."""
    supply = iter(atoms)
    return map_leaves(like, lambda _: next(supply))


def detached(value: Value) -> Value:
    """The value as another MIR function sees it: its closures forget the calls that made them."""
    if isinstance(value, Group):
        return value.with_items(map(detached, value.items))
    if isinstance(value, Closure):
        instance = replace(value.instance, caller=None)
        return Closure(value.code, tuple(map(detached, value.items)), instance)
    return value


def structure(value: Value) -> Hashable:
    """What two values share if the same code serves both, sizes apart."""
    if isinstance(value, Var | Const):
        return value.scalar
    if isinstance(value, Global):
        return value
    items = tuple([structure(item) for item in value.items])
    if isinstance(value, Group):
        return value.kind.__name__, value.labels, items
    return value.code, tuple(value.instance.types.values()), items


def named_leaves(value: Value, name: str) -> Iterator[tuple[Atom, str]]:
    """Each leaf of some data, with the path to it from `name`."""
    if isinstance(value, Var | Const):
        yield value, name
    elif isinstance(value, Group):
        labels: Iterable[object] = value.labels or range(len(value.items))
        if value.kind is t.Sum:
            labels = ("tag", *value.labels)
        elif value.kind is t.Vector:
            labels = "xyzw"
        for label, item in zip(labels, value.items, strict=False):
            yield from named_leaves(item, f"{name}.{label}")


def shape_of(value: Value) -> Shape:
    """The first leaf's shape, which starts with the axes that all the leaves share."""
    while isinstance(value, Group):
        value = value.items[0]
    return atom(value).shape


def element(b: Builder, array: Value, *indices: Atom) -> Value:
    return map_leaves(array, lambda leaf: b.index(leaf, *indices))


class Template:
    """Carries a value's structure past a builder method whose callbacks deal only in atoms."""

    like: Value

    def flatten(self, value: Value) -> list[Atom]:
        self.like = value
        return leaves(value)

    def rebuild(self, atoms: Iterable[Atom]) -> Value:
        return rebuilt(self.like, atoms)


def choose(
    b: Builder, condition: Atom, then: Callable[[], Value], otherwise: Callable[[], Value]
) -> Value:
    result = Template()
    atoms = b.if_(condition, lambda: result.flatten(then()), lambda: result.flatten(otherwise()))
    return result.rebuild(atoms)


def stack(b: Builder, size: Atom, row: Callable[[Atom], Value], label: str) -> Value:
    result = Template()
    return result.rebuild(b.map(size, lambda index: result.flatten(row(index)), label))
