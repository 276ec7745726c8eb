"""Builds kernel IR. Pure values are shared, and computed as far out as their operands allow."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from math import gcd
from typing import TypeVar

from wyn.base.scalars import BOOL, F32, I32, Scalar
from wyn.kernels import ir, linear
from wyn.kernels.facts import Facts
from wyn.kernels.ir import Instruction, Operand, Scope, Temp, Variable
from wyn.kernels.linear import Linear, Value
from wyn.mir import folding
from wyn.mir.nodes import Prim
from wyn.mir.prims import PRIMS
from wyn.mir.values import FALSE, TRUE, ZERO, Atom, Const, Var, i32

_T = TypeVar("_T", bound=Temp)
State = list[Value]

_MOST_TERMS = 8
_DIVISIONS = frozenset(("div", "quot", "mod", "rem"))
_LINEAR = frozenset(("add", "sub", "mul"))


def scalar_of(value: Value) -> Scalar:
    return I32 if isinstance(value, Linear) else value.scalar


class Code:
    def __init__(self, *, has_quads: bool = True) -> None:
        self.has_quads = has_quads  # whether four neighbours are better moved as one
        self.facts: Facts | None = None
        self.root = Scope(0, 0)
        self.epoch = 0  # changes wherever memory may change unseen: at loops and barriers
        self._open = [self.root]
        self._known: dict[Hashable, Temp] = {}
        self._count = 0

    # Placement

    @property
    def depth(self) -> int:
        return len(self._open)

    @property
    def scope(self) -> Scope:
        return self._open[-1]

    def emit(self, instruction: Instruction) -> None:
        self._open[-1].instructions.append(instruction)

    def here(self, temp: _T) -> _T:
        """Emit a value that depends on when it is computed."""
        return self._place(temp, self._open[-1])

    def hoisted(self, temp: _T, *, is_cheap: bool = False) -> _T:
        """Emit a pure value, out of every loop that it can leave; if cheap, of branches too."""
        scopes = self._open
        depth = 0 if is_cheap else scopes[-1].floor
        for arg in temp.args:
            if isinstance(arg, Temp) and arg.scope.depth > depth:
                depth = arg.scope.depth
        innermost = len(scopes) - 1
        while depth < innermost and not scopes[depth + 1].is_loop:
            depth += 1
        return self._place(temp, scopes[depth])

    def at_start(self, temp: _T) -> _T:
        """Emit a value that needs nothing, where the whole kernel can see it."""
        return self._place(temp, self.root)

    def _place(self, temp: _T, scope: Scope) -> _T:
        temp.scope, temp.number = scope, self._count
        self._count += 1
        scope.instructions.append(temp)
        return temp

    def recall(self, key: Hashable) -> Temp | None:
        known = self._known.get(key)
        return known if known is not None and known.scope.is_open else None

    def remember(self, key: Hashable, temp: Temp) -> Temp:
        self._known[key] = temp
        return temp

    # Values

    def operand(self, value: Value) -> Operand:
        if not isinstance(value, Linear):
            return value
        if (known := self.recall(value)) is not None:
            return known
        terms, offset = value
        if offset:
            result = self._offset(self.operand(linear.join(terms, 0)), i32(offset))
        else:
            temp, coefficient = terms[-1]
            rest = self.operand(linear.join(terms[:-1], 0))
            if len(terms) == 1:
                result = self._compute("mul", (temp, i32(coefficient)), I32)
            else:
                last = self.operand(linear.scale(temp, abs(coefficient)))
                result = self._compute("add" if coefficient > 0 else "sub", (rest, last), I32)
        return self.remember(value, result)

    def _offset(self, base: Operand, offset: Const) -> Temp:
        if offset.value < 0:
            return self._compute("sub", (base, i32(-offset.value)), I32)
        return self._compute("add", (base, offset), I32)

    def _compute(self, name: str, args: tuple[Operand, ...], result: Scalar) -> Temp:
        key = (name, args, result)
        known = self._known.get(key)
        if known is None or not known.scope.is_open:
            is_cheap = result is I32 and name in _LINEAR
            known = self._known[key] = self.hoisted(
                ir.Compute(result, name, args), is_cheap=is_cheap
            )
        return known

    def prim(self, name: str, *args: Value, to: Scalar | None = None) -> Value:
        result = to or PRIMS[name].result or scalar_of(args[-1])
        if name == "select" and isinstance(args[0], Const):
            return args[1] if args[0] is TRUE else args[2]
        if result is I32 and name in _LINEAR:
            a, b = args
            if name == "mul":
                return self.mul(a, b)
            return self.add(a, b if name == "add" else linear.scale(b, -1))
        compares = self.facts and [*map(scalar_of, args)] == [I32, I32]
        if self.facts and compares and (decided := self.facts.decide(name, *args)) is not None:
            return decided
        operands = tuple([self.operand(arg) for arg in args])
        constants = tuple([arg for arg in operands if isinstance(arg, Const)])
        if constants:
            folded = _folded(name, operands, constants, result)
            if folded is not None:
                return folded
        value = self._compute(name, operands, result)
        if (
            self.has_quads
            and result is I32
            and name in ("min", "max")
            and all(map(linear.is_aligned, args))
        ):
            # Shown as a multiple, a length leaves no remainder and an address allows vector loads.
            return linear.scale(self._compute("shr", (value, i32(2)), I32), 4)
        return value

    def apply(self, prim: Prim, args: Sequence[Value], result: Scalar) -> Value:
        """A primitive of the MIR, which may know that its operands are not negative."""
        name = prim.name
        if (
            self.has_quads
            and name == "mod"
            and result is I32
            and _wraps_an_index(prim.args[0], prim.args[1])
        ):
            return self._wrap(*args)
        if name in _DIVISIONS and result is I32 and all(arg.is_natural for arg in prim.args):
            return self.divide(*args) if name in ("div", "quot") else self.remainder(*args)
        return self.prim(name, *args, to=result)

    def _wrap(self, index: Value, size: Value) -> Value:
        """`index % size`, which divides only if one step of `size` does not bring it in range."""
        if self.prim("in_range", index, size) is TRUE:
            return index
        key = ("wrap", index, size)
        if (known := self.recall(key)) is not None:
            return known
        below = self.select(self.less(index, ZERO), self.add(index, size), index)
        near = self.select(self.less(index, size), below, self.sub(index, size))
        result = self.declare(near, "wrapped")
        with self.when(self.prim("not", self.prim("in_range", near, size))):
            self.assign([result], [self.prim("mod", index, size)])
        return self.remember(key, self.here(ir.ReadVariable(result)))

    def vector(self, name: str, *args: Operand) -> Temp:
        key = (name, args, F32)
        return self.recall(key) or self.remember(
            key, self.hoisted(ir.ComputeVector(F32, name, args))
        )

    def add(self, a: Value, b: Value) -> Value:
        total = linear.add(a, b)
        if isinstance(total, Linear) and len(total.terms) > _MOST_TERMS:
            return self._compute("add", (self.operand(a), self.operand(b)), I32)
        return total

    def sub(self, a: Value, b: Value) -> Value:
        return self.add(a, linear.scale(b, -1))

    def mul(self, a: Value, b: Value) -> Value:
        if isinstance(b, Const):
            return a if b.value == 1 else linear.scale(a, b.value)
        if isinstance(a, Const):
            return linear.scale(b, a.value)
        (left, first), (right, second) = linear.split(a), linear.split(b)
        factors = [linear.common_factor(terms) for terms in (left, right)]
        operands = tuple(
            self.operand(linear.join(linear.divided(terms, factor), 0))
            for terms, factor in zip((left, right), factors, strict=True)
        )
        product = linear.scale(self._compute("mul", operands, I32), factors[0] * factors[1])
        crossed = linear.add(linear.scale(linear.join(left, 0), second), linear.scale(b, first))
        return self.add(product, crossed)

    def divide(self, a: Value, b: Value) -> Value:
        """The quotient of two values that are not negative."""
        if isinstance(b, Const) and b.value > 0:
            terms, offset = linear.split(a)
            factor = gcd(linear.common_factor(terms), b.value)
            a = linear.join(linear.divided(terms, factor), offset // factor)
            b = i32(b.value // factor)
            if b.value == 1:
                return a
        elif isinstance(a, Const) and isinstance(b, Const):
            return ZERO
        return self._compute("udiv", (self.operand(a), self.operand(b)), I32)

    def divide_up(self, count: Value, each: int) -> Value:
        return self.divide(linear.shift(count, each - 1), i32(each))

    def remainder(self, a: Value, b: Value) -> Value:
        """Derived from the quotient, so that `a / b * b + a % b` is `a` again."""
        return self.sub(a, self.mul(self.divide(a, b), b))

    def less(self, a: Value, b: Value) -> Value:
        return self.prim("lt", a, b)

    def select(self, condition: Value, a: Value, b: Value) -> Value:
        return a if a == b else self.prim("select", condition, a, b)

    # Variables

    def declare(self, value: Value, name: str = "") -> Variable:
        variable = Variable(name, scalar_of(value))
        self.emit(ir.Assign(variable, self.operand(value), declares=True))
        return variable

    def read(self, variables: Sequence[Variable]) -> State:
        return [self.here(ir.ReadVariable(variable)) for variable in variables]

    def assign(self, variables: Sequence[Variable], values: Sequence[Value]) -> None:
        for variable, value in zip(variables, values, strict=True):
            self.emit(ir.Assign(variable, self.operand(value)))

    # Control

    def new_scope(self, *, is_branch: bool = False, is_loop: bool = False) -> Scope:
        depth = len(self._open)
        return Scope(depth, depth if is_branch else self._open[-1].floor, is_loop)

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        """Emit into `scope`, which may be entered again until its instruction is emitted."""
        self._open.append(scope)
        scope.is_open = True
        try:
            yield
        finally:
            self._open.pop().is_open = False

    @contextmanager
    def when(self, condition: Value, *, is_likely: bool = False) -> Iterator[None]:
        """Emit into a branch. Pure work may cross a likely one to leave a loop."""
        if condition is TRUE:
            yield
            return
        scope = self.new_scope(is_branch=not is_likely)
        with self.inside(scope):
            yield
        if condition is not FALSE:
            self.emit(ir.Branch(self.operand(condition), scope))

    @contextmanager
    def counting(
        self, start: Value, stop: Value, name: str, *, is_short: bool = False, is_rare: bool = False
    ) -> Iterator[Temp]:
        counter = ir.Counter(I32, self.operand(start), self.operand(stop))
        scope = self.new_scope(is_branch=is_rare, is_loop=True)
        counter.name, counter.scope, counter.number = name, scope, self._count
        self._count += 1
        self.epoch += 1
        with self.inside(scope):
            yield counter
        is_short |= isinstance(stop, Const) and stop.value <= 4
        self.emit(ir.For(counter, scope, is_short=is_short, is_rare=is_rare))

    @contextmanager
    def repeating(self) -> Iterator[None]:
        scope = self.new_scope(is_loop=True)
        self.epoch += 1
        with self.inside(scope):
            yield
        self.emit(ir.Repeat(scope))

    def fold(
        self,
        start: Value,
        stop: Value,
        state: Sequence[Value],
        step: Callable[[Value, State], Sequence[Value]],
        names: Sequence[str] = (),
        *,
        is_rare: bool = False,
    ) -> State:
        """Pass `state` through `step` for each index from `start` to just below `stop`."""
        if start == stop:
            return list(state)
        counter_name, *rest = [*names, *[""] * (1 + len(state) - len(names))]
        variables = list(map(self.declare, state, rest))
        with self.counting(start, stop, counter_name, is_rare=is_rare) as index:
            self.assign(variables, step(index, self.read(variables)))
        return self.read(variables)

    def barrier(self, *, is_essential: bool = False) -> None:
        self.epoch += 1
        self.emit(ir.Barrier(is_essential=is_essential))


def _wraps_an_index(dividend: Atom, divisor: Atom, depth: int = 3) -> bool:
    """Whether it is an index plus an offset, modulo that index's own run-time bound."""
    prim = folding.prim_of(dividend)
    if prim is None or prim.name not in ("add", "sub") or isinstance(divisor, Const) or not depth:
        return False
    return any(
        (isinstance(arg, Var) and arg.below is divisor) or _wraps_an_index(arg, divisor, depth - 1)
        for arg in prim.args
    )


def _folded(
    name: str, args: tuple[Operand, ...], constants: tuple[Const, ...], result: Scalar
) -> Operand | None:
    if len(constants) == len(args):
        value = folding.fold(name, constants, result)
        return value if isinstance(value, Const) else None
    other = args[1] if args[0] is constants[0] else args[0]
    if result is BOOL and name in ("and", "or"):
        return other if (constants[0] is TRUE) == (name == "and") else constants[0]
    return other if name == "add" and constants[0].value == 0 else None
