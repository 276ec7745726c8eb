"""The typing rules of indices, fields and transposes, which work on more than one kind of type."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from wyn.errors import CompileError, Note
from wyn.front.types import model as t
from wyn.front.types import needs as n
from wyn.front.types import newcomers
from wyn.front.types.display import show
from wyn.front.types.lookup import did_you_mean
from wyn.front.types.model import Type, Unknown, resolve
from wyn.front.types.solver import Constraint, Solver

_SWIZZLE_SETS = ("xyzw", "rgba")


def swizzle(name: str) -> list[int] | None:
    """The components that a name such as `xzy` picks."""
    letters = next((each for each in _SWIZZLE_SETS if set(name) <= set(each)), None)
    return [letters.index(letter) for letter in name] if letters and len(name) <= 4 else None


@dataclass(slots=True, eq=False)
class _OnSubject(Constraint):
    """A rule whose result follows from the outermost form of one type."""

    subject: Type
    result: Type

    def attempt(self, solver: Solver) -> list[Type]:
        subject = resolve(self.subject)
        if isinstance(subject, Unknown):
            return [subject]
        found: Type = t.POISON
        try:
            if subject is not t.POISON:
                found = self.apply(solver, subject)
        finally:
            solver.expect(found, self.result, self.span, "this")
        return []

    def apply(self, solver: Solver, subject: Type) -> Type:
        raise NotImplementedError

    def assume(self, solver: Solver) -> None:
        solver.expect(self.subject, fresh_array(solver, self), self.span, "this")


def fresh_array(solver: Solver, near: Constraint) -> t.Array:
    return t.array(solver.fresh(near.span, n.IN_ARRAY), Unknown(is_size=True))


@dataclass(slots=True, eq=False)
class Indexing(_OnSubject):
    """One index into an array, vector or matrix."""

    def apply(self, solver: Solver, subject: Type) -> Type:
        if isinstance(subject, t.Array):
            return subject.element
        if not isinstance(subject, t.Linear):
            is_tuple = isinstance(subject, t.Tuple)
            notes = [Note("a tuple's parts are `t.0`, `t.1`, …", kind="help")] if is_tuple else []
            raise CompileError(f"cannot index a value of type `{show(subject)}`", self.span, notes)
        return t.Vector(subject.parts[1:]) if isinstance(subject, t.Matrix) else subject.element


@dataclass(slots=True, eq=False)
class Projection(_OnSubject):
    """A field of a record or tuple, or a swizzle."""

    name: str
    is_assigned: bool = False
    rank: ClassVar[int] = 3

    def attempt(self, solver: Solver) -> list[Type]:
        subject = resolve(self.subject)
        if isinstance(subject, t.Vector) and isinstance(subject.dimensions[0], Unknown):
            return [*subject.dimensions]
        return _OnSubject.attempt(self, solver)

    def apply(self, solver: Solver, subject: Type) -> Type:
        if isinstance(subject, t.Record) and self.name in subject.labels:
            return subject.parts[subject.labels.index(self.name)]
        if isinstance(subject, t.Tuple) and self.name in map(str, range(len(subject.parts))):
            return subject.parts[int(self.name)]
        if isinstance(subject, t.Vector) and (picks := swizzle(self.name)):
            (size,) = subject.dimensions
            if self.is_assigned and len(set(picks)) < len(picks):
                raise CompileError(f"`.{self.name}` assigns one component twice", self.span)
            if not isinstance(size, int):
                raise CompileError("a swizzle needs a vector of known size", self.span)
            if max(picks) < size:
                element = subject.element
                return element if len(picks) == 1 else t.Vector((len(picks), element))
        notes = did_you_mean(self.name, subject.labels) if isinstance(subject, t.Record) else []
        if isinstance(subject, t.Array):
            notes = newcomers.for_field_of_array(self.name)
        raise CompileError(f"`{show(subject)}` has no field `{self.name}`", self.span, notes)

    def assume(self, solver: Solver) -> None:
        advice = Note("annotate the parameter that it comes from", kind="help")
        message = f"cannot tell the type of the value whose field `{self.name}` is used"
        solver.errors.append(CompileError(message, self.span, [advice]))


@dataclass(slots=True, eq=False)
class Transposition(_OnSubject):
    def apply(self, solver: Solver, subject: Type) -> Type:
        if isinstance(subject, t.Matrix):
            return t.Matrix((*subject.dimensions[::-1], subject.element))
        rows, row = Unknown(is_size=True), fresh_array(solver, self)
        if not solver.expect(subject, t.array(row, rows), self.span, "the argument of `transpose`"):
            return t.POISON
        return t.array(t.array(row.element, rows), row.size)


@dataclass(slots=True, eq=False)
class AxisMove(Constraint):
    axis: int
    subject: Type
    result: Type

    def _axes(self) -> tuple[list[Type], Type]:
        sizes: list[Type] = []
        element = resolve(self.subject)
        while isinstance(element, t.Array) and len(sizes) <= self.axis:
            sizes.append(element.size)
            element = element.element
        return sizes, element

    def attempt(self, solver: Solver) -> list[Type]:
        sizes, moved = self._axes()
        if len(sizes) > self.axis:
            moved = t.nested([sizes[-1], *sizes[:-1]], moved)
        elif isinstance(moved, Unknown) and n.kinds_of(moved.needs) is None:
            return [moved]
        elif moved is not t.POISON:
            solver.expect(t.POISON, self.result, self.span, "this")
            message = f"`{show(self.subject)}` has no axis {self.axis}"
            raise CompileError(message, self.span, [Note("axes count from 0")])
        solver.expect(moved, self.result, self.span, "this")
        return []

    def assume(self, solver: Solver) -> None:
        solver.expect(self._axes()[1], fresh_array(solver, self), self.span, "this")
