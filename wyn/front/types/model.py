"""Types, as the checker sees them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from wyn.base.scalars import Scalar
from wyn.base.source import Span

if TYPE_CHECKING:
    from wyn.front.types.core import Local, Reference
    from wyn.front.types.needs import Need
    from wyn.front.types.scopes import Module
    from wyn.front.types.solver import Constraint


@dataclass(slots=True, eq=False)
class Unknown:
    """A type or a size that inference has yet to find."""

    is_size: bool = False
    link: Type | None = None
    needs: dict[Need, str] = field(default_factory=dict)  # each with the function that asks for it
    constructors: dict[str, Type] | None = None  # those seen so far, if it is a sum
    sizeless: bool = False  # its values may differ in size, so it keeps no sizes
    waiting: list[Constraint] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Param:
    """A type parameter. It collects what the body of its definition needs of it."""

    name: str
    needs: dict[Need, str] = field(default_factory=dict)
    sizeless: bool = False


@dataclass(slots=True, eq=False)
class Size:
    """A literal, a name, or neither. Only literals and size parameters are compared statically."""

    name: str = ""
    span: Span | None = None
    value: int | None = None
    source: Local | Reference | None = None  # what holds a named size at run time
    is_parameter: bool = False


class Poison:
    """The type of something already reported. It agrees with everything."""


@dataclass(slots=True, unsafe_hash=True)
class Compound:
    """Two compound types agree when their classes, labels and parts do."""

    parts: tuple[Type, ...]
    labels: tuple[Any, ...] = ()
    alias: str = field(default="", compare=False)  # the abbreviation that the user wrote


class Array(Compound):
    __slots__ = ()

    @property
    def size(self) -> Type:
        return resolve(self.parts[0])

    @property
    def element(self) -> Type:
        return resolve(self.parts[1])


class Linear(Compound):
    """A vector or matrix: its parts are its dimensions, as `int`s, and then its scalar type."""

    __slots__ = ()

    @property
    def dimensions(self) -> tuple[Type, ...]:
        return tuple(map(resolve, self.parts[:-1]))

    @property
    def element(self) -> Type:
        return resolve(self.parts[-1])


class Vector(Linear):
    __slots__ = ()


class Matrix(Linear):
    """Its dimensions are columns, then rows."""

    __slots__ = ()


class Record(Compound):
    """Labelled by its sorted field names."""

    __slots__ = ()


class Tuple(Compound):
    __slots__ = ()


class Sum(Compound):
    """Labelled by its sorted constructors. Each part is a `Tuple`, the payload."""

    __slots__ = ()


class Function(Compound):
    __slots__ = ()

    @property
    def parameters(self) -> tuple[Type, ...]:
        return self.parts[:-1]

    @property
    def result(self) -> Type:
        return self.parts[-1]


@dataclass(slots=True, eq=False)
class Abbreviation:
    """What a type's name stands for."""

    parameters: tuple[Param | Size, ...]
    type: Type

    def apply(self, arguments: tuple[Type, ...]) -> Type:
        return substitute(self.type, dict(zip(self.parameters, arguments, strict=True)))


@dataclass(slots=True, eq=False)
class Opaque:
    """A type that a signature leaves abstract, and the module whose operations work on it."""

    name: str
    module: Module
    representation: Abbreviation | None = None  # None in a functor that is not yet applied


class Abstract(Compound):
    """An `Opaque`, which is its one label, applied to its parts."""

    __slots__ = ()

    @property
    def opaque(self) -> Opaque:
        opaque: Opaque = self.labels[0]
        return opaque

    @property
    def representation(self) -> Type | None:
        hidden = self.opaque.representation
        return hidden.apply(self.parts) if hidden else None


Type: TypeAlias = Scalar | Compound | Unknown | Param | Size | Poison | int

ANY_SIZE = Size()
POISON = Poison()
UNIT = Tuple(())


def array(element: Type, size: Type = ANY_SIZE) -> Array:
    return Array((size, element))


def nested(sizes: Sequence[Type], element: Type) -> Type:
    """An array with an axis for each size, outermost first."""
    for size in reversed(sizes):
        element = array(element, size)
    return element


def labelled(kind: type[Record | Sum], parts: Mapping[str, Type]) -> Compound:
    labels = tuple(sorted(parts))
    return kind(tuple(parts[label] for label in labels), labels)


def resolve(type_: Type) -> Type:
    """What a type has been found to be, at its top."""
    if type(type_) is not Unknown or type_.link is None:
        return type_
    found = type_.link
    while type(found) is Unknown and found.link is not None:
        found = found.link
    while type(type_) is Unknown and (following := type_.link) is not None:
        type_.link, type_ = found, following
    return found


def axes(type_: Type) -> tuple[list[Type], Type]:
    """The sizes of a type's array axes, outermost first, and the type inside them."""
    sizes, type_ = [], resolve(type_)
    while isinstance(type_, Array):
        sizes.append(type_.size)
        type_ = type_.element
    return sizes, type_


def transform(type_: Type, change: Callable[[Type], Type]) -> Type:
    """Apply `change` to every part of a type, innermost first."""
    type_ = resolve(type_)
    if isinstance(type_, Compound):
        parts = tuple([transform(part, change) for part in type_.parts])
        if any(new is not old for new, old in zip(parts, type_.parts, strict=True)):
            type_ = type(type_)(parts, type_.labels)
    return change(type_)


def substitute(type_: Type, mapping: Mapping[Any, Type]) -> Type:
    if not mapping:
        return type_
    return transform(type_, lambda t: t if isinstance(t, Compound) else mapping.get(t, t))


def walk(type_: Type, skip: tuple[type[Compound], ...] = ()) -> Iterator[Type]:
    """A type and all of its parts, from left to right, but for what is inside those to `skip`."""
    pending = [type_]
    while pending:
        part = resolve(pending.pop())
        yield part
        if isinstance(part, Compound) and not isinstance(part, skip):
            pending += part.parts[::-1]


def without_sizes(type_: Type) -> Type:
    """The type of values that are like `type_`'s but for their sizes."""

    def forget(part: Type) -> Type:
        if isinstance(part, Size) or (isinstance(part, Unknown) and part.is_size):
            return ANY_SIZE
        if isinstance(part, Unknown | Param):
            part.sizeless = True
        return part

    return transform(type_, forget)


def exposed(type_: Type) -> Type:
    """A type as it is represented, at its top."""
    type_ = resolve(type_)
    while isinstance(type_, Abstract) and (hidden := type_.representation) is not None:
        type_ = resolve(hidden)
    return type_
