"""The transformations that make one entry from another, and what they do to its signature.

They are plain data, so that they pickle and key the cache. `transforming` applies them to MIR.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from wyn.base.scalars import Scalar
from wyn.base.signature import (
    Array,
    Leaf,
    Matrix,
    Record,
    Signature,
    Sum,
    Tuple,
    Type,
    Vector,
    format_type,
    leaves,
)
from wyn.base.sketch import Kind, Sketch
from wyn.errors import ArgumentError, Note
from wyn.runtime.values import hint

Names: TypeAlias = str | tuple[str, ...]
"""One parameter, whose derivative stands alone, or several, whose derivatives make a tuple."""


@dataclass(frozen=True, slots=True)
class Derivative:
    wrt: Names
    has_aux: bool = False
    with_value: bool = False

    def parts(self, inner: Signature) -> tuple[Type, Type, list[Type]]:
        """The types of what varies, of the value, and of the auxiliary result if there is one."""
        types = _types_of(inner, listed(self.wrt))
        for name, type_ in zip(listed(self.wrt), types, strict=True):
            if not any(leaf.scalar.is_float for leaf in leaves(type_)):
                raise ArgumentError(
                    f"`{name}: {format_type(type_)}` has no float, so it has no derivative",
                    notes=[Note("choose the parameters with wrt", kind="help")],
                )
        varied = types[0] if isinstance(self.wrt, str) else Tuple(tuple(types))
        match inner.result:
            case result if not self.has_aux:
                return varied, result, []
            case Tuple((value, aux)):
                return varied, value, [aux]
        raise ArgumentError(
            f"has_aux needs a result that is a pair, not `{format_type(inner.result)}`"
        )

    def _result(self, value: Type, derivative: Type, aux: list[Type]) -> Type:
        parts = (*([value] if self.with_value else []), derivative, *aux)
        return Tuple(parts) if len(parts) > 1 else derivative


class Grad(Derivative):
    __slots__ = ()

    @property
    def label(self) -> str:
        return "value_and_grad" if self.with_value else "grad"

    def signature(self, inner: Signature) -> Signature:
        varied, value, aux = self.parts(inner)
        if not (isinstance(value, Scalar) and value.is_float):
            advice = "has_aux=True passes the second of a pair on; jacobian and vjp take any result"
            raise ArgumentError(
                f"a gradient needs a result that is one float, not `{format_type(value)}`",
                notes=[Note(advice, kind="help")],
            )
        if self.with_value:
            return Signature(inner.parameters, Tuple((inner.result, varied)))
        return Signature(inner.parameters, self._result(value, varied, aux))


class Jvp(Derivative):
    __slots__ = ()
    label, seed = "jvp", "tangent"

    def signature(self, inner: Signature) -> Signature:
        varied, value, aux = self.parts(inner)
        return Signature(_extended(inner, self.seed, varied), self._result(value, value, aux))


class Vjp(Derivative):
    __slots__ = ()
    label, seed = "vjp", "cotangent"

    def signature(self, inner: Signature) -> Signature:
        varied, value, aux = self.parts(inner)
        return Signature(_extended(inner, self.seed, value), self._result(value, varied, aux))


@dataclass(frozen=True, slots=True)
class Jacobian(Derivative):
    mode: Literal["reverse", "forward"] = "reverse"
    label = "jacobian"

    def signature(self, inner: Signature) -> Signature:
        varied, value, aux = self.parts(inner)
        if self.mode not in ("reverse", "forward"):
            raise ArgumentError(f'the mode must be "reverse" or "forward", not {self.mode!r}')
        if not all(leaf.scalar.is_float for leaf in leaves(value)):
            raise ArgumentError(f"a Jacobian needs a result of floats, not `{format_type(value)}`")
        return Signature(inner.parameters, self._result(value, _holding(value, varied), aux))


@dataclass(frozen=True, slots=True)
class Vmap:
    over: tuple[str, ...]
    label = "vmap"

    def signature(self, inner: Signature) -> Signature:
        _types_of(inner, self.over)
        every = [*inner.parameter_leaves(), *leaves(inner.result)]
        size = _unused("batch", {size for leaf in every for size in leaf.shape})
        parameters = [(n, Array(size, t) if n in self.over else t) for n, t in inner.parameters]
        return Signature(tuple(parameters), Array(size, inner.result))


@dataclass(frozen=True, slots=True)
class Flatten:
    """Makes each leaf a parameter, named by `places`, and gives a tuple of the `kept` leaves."""

    places: tuple[str, ...]
    kept: tuple[int, ...]
    label = ""

    def signature(self, inner: Signature) -> Signature:
        parameters = zip(self.places, map(_type_of, inner.parameter_leaves()), strict=True)
        results = leaves(inner.result)
        return Signature(tuple(parameters), Tuple(tuple(_type_of(results[k]) for k in self.kept)))


Transformation: TypeAlias = Grad | Jvp | Vjp | Jacobian | Vmap | Flatten
TRANSFORMATIONS: dict[str, Callable[..., Transformation]] = {
    kind.__name__: kind for kind in get_args(Transformation)
}


def listed(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def parameters_after(transformation: Transformation, names: list[str]) -> list[str]:
    """For a `def`, whose types are not known until it is called."""
    if isinstance(transformation, Derivative):
        check_chosen(listed(transformation.wrt), names)
    elif isinstance(transformation, Vmap):
        check_chosen(transformation.over, names)
    if isinstance(transformation, Jvp | Vjp):
        return [*names, _unused(transformation.seed, names)]
    return names


def sketches_before(transformation: Transformation, given: dict[str, Sketch]) -> dict[str, Sketch]:
    """The arguments that the original gets, when the transformed `def` is `given` these."""
    if isinstance(transformation, Derivative):
        given = given | {name: given[name].with_decimals() for name in listed(transformation.wrt)}
    match transformation:
        case Jvp() | Vjp():
            return dict(list(given.items())[:-1])
        case Vmap(over):
            return given | {name: [*given[name].rows(), Sketch(Kind.DECIMAL)][0] for name in over}
    return given


def check_chosen(chosen: tuple[str, ...], names: list[str]) -> None:
    if not chosen:
        raise ArgumentError("no parameter is chosen" if names else "the entry has no parameters")
    for position, name in enumerate(chosen):
        if name not in names:
            notes = [Note(f"the parameters are: {', '.join(names)}"), *hint(name, names)]
            raise ArgumentError(f"no parameter is named `{name}`", notes=notes)
        if name in chosen[:position]:
            raise ArgumentError(f"`{name}` is chosen twice")


def _types_of(signature: Signature, names: tuple[str, ...]) -> list[Type]:
    types = dict(signature.parameters)
    check_chosen(names, list(types))
    return [types[name] for name in names]


def _extended(signature: Signature, name: str, type_: Type) -> tuple[tuple[str, Type], ...]:
    return (*signature.parameters, (_unused(name, dict(signature.parameters)), type_))


def _unused(stem: str, taken: Collection[object]) -> str:
    names = (stem, *(f"{stem}{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)


def _holding(outer: Type, inner: Type) -> Type:
    """`outer`, with an `inner` in place of each number."""
    match outer:
        case Array(size, element):
            return Array(size, _holding(element, inner))
        case Vector(size):
            return Array(size, inner)
        case Matrix(columns, rows):
            return Array(columns, Array(rows, inner))
        case Tuple(items):
            return Tuple(tuple(_holding(item, inner) for item in items))
        case Record(fields):
            return Record(tuple((name, _holding(part, inner)) for name, part in fields))
    assert not isinstance(outer, Sum), "its tag is no float"
    return inner


def _type_of(leaf: Leaf) -> Type:
    type_: Type = leaf.scalar
    for size in reversed(leaf.shape):
        type_ = Array(size, type_)
    return type_
