"""The typing rules of arithmetic, which works on scalars, vectors, matrices and arrays."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

from wyn.base.scalars import Scalar
from wyn.base.source import Span
from wyn.errors import CompileError, Note
from wyn.front.types import model as t
from wyn.front.types import needs as n
from wyn.front.types.display import show
from wyn.front.types.mismatches import Clash
from wyn.front.types.model import Type, Unknown, resolve
from wyn.front.types.solver import Constraint, Solver

_WIDE = (t.Linear, t.Array)
_PRODUCTS = ("*", "mul")
_USUALLY_BY_SCALARS = ("*", "/", "**", "pow")
_MIXED_POWER = n.Operation("`**` with an integer exponent", "f", on_vectors=True, on_arrays=True)
_ROW_ADVICE = Note(
    "only a scalar is broadcast: to apply a row to every row, write `map(|row| row + b, rows)`",
    kind="help",
)


def _is_open(type_: Type) -> bool:
    """Whether it may yet prove to be either a scalar or something wider."""
    return isinstance(type_, Unknown) and not n.only_scalars(type_.needs)


@dataclass(slots=True, eq=False)
class Broadcast(Constraint):
    """Operands of one type, of which scalars may stand beside vectors, matrices or arrays.

    For arrays the rule is applied again, to their elements, one axis at a time.
    """

    name: str
    needs: list[n.Need]
    operands: tuple[Type, ...]
    result: Type
    arrays: dict[int, t.Array] = field(default_factory=dict)  # that some operands are elements of
    rank: ClassVar[int] = 1

    def attempt(self, solver: Solver) -> list[Type]:
        operands, result = [resolve(each) for each in self.operands], resolve(self.result)
        wide = [each for each in operands if isinstance(each, t.Linear)]
        has_array = any(isinstance(each, t.Array) for each in operands)
        may_be_wide = wide or has_array or _is_open(result) or isinstance(result, _WIDE)
        if has_array and t.POISON in operands:
            solver.expect(t.POISON, result, self.span, "this")
            return []
        awaited = [
            each
            for k, each in enumerate(operands)
            if _is_open(each) and not (has_array and k in self.arrays)
        ]
        if awaited and may_be_wide and t.POISON not in operands:
            return [*awaited, result]
        if has_array:
            self._enter_arrays(solver, operands)
            return []
        before = len(solver.errors)
        if self.name in _PRODUCTS and len(wide) == 2 and any(isinstance(w, t.Matrix) for w in wide):
            common = _linear_product(solver, self.span, self._role, *wide)
        else:
            common = self._common(solver, operands, wide)
        is_valid = len(solver.errors) == before
        solver.expect(common if is_valid else t.POISON, result, self.span, "this")
        return []

    def _enter_arrays(self, solver: Solver, operands: list[Type]) -> None:
        size: Type = t.ANY_SIZE
        arrays: dict[int, t.Array] = {}
        first = next(k for k, each in enumerate(operands) if isinstance(each, t.Array))
        elements = list(operands)
        for k, operand in enumerate(operands):
            may_be_array = isinstance(operand, t.Array) or n.may_be_array(operand)
            if isinstance(operand, t.Linear) or (k in self.arrays and not may_be_array):
                left, right = (show(self.arrays.get(j, operands[j])) for j in sorted((first, k)))
                solver.expect(t.POISON, self.result, self.span, "this")
                message = f"`{self.name}` needs arrays of one shape, not `{left}` and `{right}`"
                raise CompileError(message, self.span, [_ROW_ADVICE])
            if not isinstance(operand, t.Array) and k not in self.arrays:
                continue
            if not isinstance(array := operand, t.Array):
                array = t.array(solver.fresh(self.span), size)
                solver.expect(operand, array, self.span, self._role)
            elif size is t.ANY_SIZE:
                size = array.size
            else:
                solver.expect(array, t.array(array.element, size), self.span, self._role)
            arrays[k], elements[k] = self.arrays.get(k, array), array.element
        element = solver.fresh(self.span)
        solver.constrain(
            type(self)(self.span, self.name, self.needs, tuple(elements), element, arrays)
        )
        solver.expect(t.array(element, size), self.result, self.span, "this")

    def assume(self, solver: Solver) -> None:
        operands, result = [resolve(each) for each in self.operands], resolve(self.result)
        first = next((each for each in operands if _is_open(each)), None)
        if first is None:
            return
        wide = next((each for each in operands if isinstance(each, _WIDE)), None)
        common: Type | None = wide or (result if isinstance(result, _WIDE) else None)
        if isinstance(wide, t.Linear) and self.name in ("*", "/"):
            common = wide.element
        elif isinstance(common, t.Array):
            is_scalar = wide is not None and self.name in _USUALLY_BY_SCALARS
            common = None if is_scalar or not n.may_be_array(first) else common
        elif common is None:
            common = next((each for each in operands if not _is_open(each)), None)
        if common is None:
            solver.require(first, n.COMPONENT, self.span)
        else:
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
        if self.is_plain or isinstance(base, t.Matrix | t.Array) or not may_be_float:
            return Broadcast.attempt(self, solver)
        if not (is_whole or may_be_whole):
            return Broadcast.attempt(self, solver)
        if self.arrays and n.may_be_array(base):
            return [base]
        if not _is_open(exponent):
            solver.expect(base, self.result, self.span, "this")
        if may_be_whole or (isinstance(scalar, Unknown) and n.kinds_of(scalar.needs) != {"f"}):
            return [scalar, exponent]
        solver.require(scalar, _MIXED_POWER, self.span)
        return []

    def assume(self, solver: Solver) -> None:
        if self.is_plain:
            Broadcast.assume(self, solver)
        self.is_plain = True


@dataclass(slots=True, eq=False)
class SameShape(Constraint):
    """A test or a conversion: the result is like the operand, but its scalars are `scalar`."""

    operand: Type
    result: Type
    scalar: Type
    if_scalar: n.Need  # what makes an operand a scalar
    rank: ClassVar[int] = 2

    def _innermost(self) -> tuple[Type, Type]:
        """The operand and the result, inside their arrays."""
        operand, result = resolve(self.operand), resolve(self.result)
        while isinstance(operand, t.Array):
            operand = operand.element
            result = result.element if isinstance(result, t.Array) else Unknown()
        return operand, result

    def attempt(self, solver: Solver) -> list[Type]:
        operand, result = self._innermost()
        if isinstance(operand, t.Param) or isinstance(result, Scalar):
            solver.require(operand, self.if_scalar, self.span)
        if _is_open(operand):
            return [operand]
        answer = self.scalar if operand is not t.POISON else operand
        if isinstance(operand, t.Vector):
            answer = t.Vector((operand.parts[0], answer))
        solver.expect(t.nested(t.axes(self.operand)[0], answer), self.result, self.span, "this")
        return []

    def assume(self, solver: Solver) -> None:
        solver.require(self._innermost()[0], self.if_scalar, self.span)


class Conversion(SameShape):
    __slots__ = ()
    rank = -1


@dataclass(slots=True, eq=False)
class MatrixProduct(Constraint):
    """`a @ b`, which sums over the last axis of `a` and the rows of `b`, as NumPy's does."""

    left: Type
    right: Type
    element: Type
    result: Type
    rank: ClassVar[int] = 1

    def _undecided(self) -> list[Type]:
        innermost = (t.axes(each)[1] for each in (self.left, self.right))
        return [each for each in innermost if n.may_be_array(each)]

    def attempt(self, solver: Solver) -> list[Type]:
        if undecided := self._undecided():
            return undecided
        left, right, product = resolve(self.left), resolve(self.right), Unknown()
        try:
            if isinstance(left, t.Linear) and isinstance(right, t.Linear):
                solver.expect(left.element, self.element, self.span, "an operand of `@`")
                product.link = _linear_product(solver, self.span, "an operand of `@`", left, right)
            elif t.POISON not in (left, right):
                product.link = self._of_arrays(solver)
        finally:
            solver.expect(product.link or t.POISON, self.result, self.span, "this")
        return []

    def _of_arrays(self, solver: Solver) -> Type:
        (outer, first), (inner, second) = t.axes(self.left), t.axes(self.right)
        both = f"cannot multiply `{show(self.left)}` by `{show(self.right)}`"
        if not (outer and inner):
            advice = Note("`@` takes two arrays, and `*` scales by a number", kind="help")
            raise CompileError(both, self.span, [advice])
        if 2 < len(inner) != len(outer):
            note = Note("a stack of matrices on the right needs one of the same rank on the left")
            raise CompileError(both, self.span, [note])
        *batch, rows = inner[:-1] or inner
        try:
            for pair in [*zip(outer, batch, strict=False), (outer[-1], rows)]:
                solver.unify(*pair)
        except Clash as clash:
            sizes = f"the sizes {show(clash.found)} and {show(clash.expected)} must be equal"
            raise CompileError(f"{both}: {sizes}", self.span) from None
        if not solver.expect(second, first, self.span, "an element of the right operand of `@`"):
            return t.POISON
        solver.expect(first, self.element, self.span, "an operand of `@`")
        return t.nested([*outer[:-1], *inner[1:][-1:]], first)

    def assume(self, solver: Solver) -> None:
        if any(isinstance(resolve(each), Unknown) for each in (self.left, self.right)):
            advice = Note("annotate the parameter that it comes from", kind="help")
            message = "cannot tell whether an operand of `@` is a vector or a matrix"
            solver.errors.append(CompileError(message, self.span, [advice]))
        else:
            solver.require(self._undecided()[0], n.COMPONENT, self.span)


def _linear_product(solver: Solver, span: Span, role: str, left: t.Linear, right: t.Linear) -> Type:
    *columns, inner = right.dimensions
    shared, *rows = left.dimensions
    if isinstance(shared, int) and isinstance(inner, int) and shared != inner:
        raise CompileError(
            f"cannot multiply `{show(left)}` by `{show(right)}`: "
            f"the inner sizes are {shared} and {inner}",
            span,
        )
    solver.expect(inner, shared, span, role)
    solver.expect(right.element, left.element, span, role)
    if not (columns or rows):
        return left.element
    return (t.Matrix if columns and rows else t.Vector)((*columns, *rows, left.element))
