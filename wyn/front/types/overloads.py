"""The typing rules of operations that work on more than one kind of type."""

from __future__ import annotations

from dataclasses import dataclass, replace

from wyn.base.scalars import BOOL, Scalar
from wyn.errors import CompileError, Note
from wyn.front.types import model as t
from wyn.front.types import needs as n
from wyn.front.types.display import show
from wyn.front.types.lookup import did_you_mean
from wyn.front.types.model import Type, Unknown, resolve
from wyn.front.types.solver import Constraint, Solver

_SWIZZLE_SETS = ("xyzw", "rgba")
_PRODUCTS = ("*", "mul")
_MIXED_POWER = n.Operation("`**` with an integer exponent", "f")


def swizzle(name: str) -> list[int] | None:
    """The components that a name such as `xzy` picks."""
    letters = next((each for each in _SWIZZLE_SETS if set(name) <= set(each)), None)
    return [letters.index(letter) for letter in name] if letters and len(name) <= 4 else None


def _is_open(type_: Type) -> bool:
    """Whether it may yet prove to be either a scalar or a vector."""
    return isinstance(type_, Unknown) and not n.only_scalars(type_.needs)


@dataclass(slots=True, eq=False)
class Broadcast(Constraint):
    """Operands of one type, of which scalars may stand beside vectors or matrices."""

    name: str
    needs: list[n.Need]
    operands: tuple[Type, ...]
    result: Type

    @property
    def rank(self) -> int:
        return 1

    def attempt(self, solver: Solver) -> list[Type]:
        operands, result = [resolve(each) for each in self.operands], resolve(self.result)
        wide = [each for each in operands if isinstance(each, t.Linear)]
        is_narrow = not (wide or _is_open(result) or isinstance(result, t.Linear))
        awaited = [each for each in operands if _is_open(each)]
        if awaited and not is_narrow and t.POISON not in operands:
            return [*awaited, result]
        before = len(solver.errors)
        if self.name in _PRODUCTS and len(wide) == 2 and any(isinstance(w, t.Matrix) for w in wide):
            common = self._product(solver, *wide)
        else:
            common = self._common(solver, operands, wide)
        is_valid = len(solver.errors) == before
        solver.expect(common if is_valid else t.POISON, result, self.span, "this")
        return []

    def assume(self, solver: Solver) -> None:
        operands, result = [resolve(each) for each in self.operands], resolve(self.result)
        wide = next((each for each in operands if isinstance(each, t.Linear)), None)
        common = result if isinstance(result, t.Linear) else operands[0]
        if wide is not None:
            common = wide.element if self.name in ("*", "/") else wide
        elif not isinstance(result, t.Linear):
            common = next((each for each in operands if not _is_open(each)), common)
            if _is_open(common):
                solver.require(common, n.COMPONENT, self.span)
        first = next((each for each in operands if _is_open(resolve(each))), None)
        if first is not None:
            solver.expect(first, common, self.span, self._role)

    @property
    def _role(self) -> str:
        return f"an {'argument' if self.name[0].isalpha() else 'operand'} of `{self.name}`"

    def _common(self, solver: Solver, operands: list[Type], wide: list[t.Linear]) -> Type:
        common = wide[0] if wide else next((o for o in operands if not _is_open(o)), operands[0])
        before = len(solver.errors)
        for need in self.needs:
            if isinstance(common, t.Matrix) and self._scales(operands):
                break
            solver.require(common, need, self.span, self.name)
            if len(solver.errors) > before:
                return t.POISON
        for operand in operands:
            is_spread = wide and not isinstance(operand, t.Linear)
            wanted = wide[0].element if is_spread else common
            if not solver.expect(operand, wanted, self.span, self._role):
                break
        return common

    def _scales(self, operands: list[Type]) -> bool:
        """Whether a matrix is multiplied or divided by a scalar."""
        return self.name in _PRODUCTS or (
            self.name == "/" and not isinstance(operands[1], t.Linear)
        )

    def _product(self, solver: Solver, left: t.Linear, right: t.Linear) -> Type:
        *columns, inner = right.dimensions
        shared, *rows = left.dimensions
        if isinstance(shared, int) and isinstance(inner, int) and shared != inner:
            raise CompileError(
                f"cannot multiply `{show(left)}` by `{show(right)}`: "
                f"the inner sizes are {shared} and {inner}",
                self.span,
            )
        solver.expect(inner, shared, self.span, self._role)
        solver.expect(right.element, left.element, self.span, self._role)
        return (t.Matrix if columns and rows else t.Vector)((*columns, *rows, left.element))


@dataclass(slots=True, eq=False)
class Power(Broadcast):
    """As `Broadcast`, or a float to the power of an integer."""

    is_plain: bool = False

    def attempt(self, solver: Solver) -> list[Type]:
        base, exponent = map(resolve, self.operands)
        scalar = base.element if isinstance(base, t.Linear) else base
        is_whole = isinstance(exponent, Scalar) and exponent.is_integer
        may_be_whole = isinstance(exponent, Unknown) and n.kinds_of(exponent.needs) != {"f"}
        may_be_float = isinstance(scalar, Unknown | t.Param) or (
            isinstance(scalar, Scalar) and scalar.is_float
        )
        if self.is_plain or isinstance(base, t.Matrix) or not may_be_float:
            return Broadcast.attempt(self, solver)
        if not (is_whole or may_be_whole):
            return Broadcast.attempt(self, solver)
        if not _is_open(exponent):
            solver.expect(base, self.result, self.span, "this")
        if may_be_whole or (isinstance(scalar, Unknown) and n.kinds_of(scalar.needs) != {"f"}):
            return [scalar, exponent]
        solver.require(scalar, replace(_MIXED_POWER, on_vectors=True), self.span)
        return []

    def assume(self, solver: Solver) -> None:
        if self.is_plain:
            Broadcast.assume(self, solver)
        self.is_plain = True


@dataclass(slots=True, eq=False)
class Predicate(Constraint):
    """A `bool` for a scalar, and a vector of them for a vector."""

    operand: Type
    result: Type

    @property
    def rank(self) -> int:
        return 2

    def attempt(self, solver: Solver) -> list[Type]:
        operand = resolve(self.operand)
        if _is_open(operand):
            return [operand]
        if isinstance(operand, t.Param):
            solver.require(operand, n.COMPONENT, self.span)
        answer = t.Vector((operand.parts[0], BOOL)) if isinstance(operand, t.Vector) else BOOL
        solver.expect(answer, self.result, self.span, "this")
        return []

    def assume(self, solver: Solver) -> None:
        solver.require(self.operand, n.COMPONENT, self.span)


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

    @property
    def rank(self) -> int:
        return 3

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
            advice = "`length(xs)` is an array's size, and `map((.x), xs)` a field of each element"
            notes = [Note(advice, kind="help")]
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
            for size in reversed([sizes[-1], *sizes[:-1]]):
                moved = t.array(moved, size)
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
