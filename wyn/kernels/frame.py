"""The resources of a kernel: its inputs, its checks, and memory for the arrays that it makes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import TypeAlias

from wyn.base.messages import TRACE
from wyn.base.scalars import I32, Scalar
from wyn.base.source import Site
from wyn.kernels import ir, linear
from wyn.kernels.code import Code, scalar_of
from wyn.kernels.ir import Memory, Space, Temp
from wyn.kernels.linear import Value
from wyn.kernels.tuning import Tuning
from wyn.kernels.views import QUAD, View, element_count
from wyn.mir import nodes
from wyn.mir.folding import prim_of
from wyn.mir.values import TRUE, ZERO, Atom, Const, Var, i32
from wyn.schedule.forecast import Forecast

_LARGEST_PRIVATE_ARRAY = 512  # words
_PRIVATE_WORDS = 1536  # WebGPU promises 2048
_ROW_ROOMS = (1024, 3072)  # for a shared array whose length only the size class bounds
_SPARE_WORDS = 600  # which that leaves for exchanges
WORKGROUP_WORDS = 4032  # it promises 4096, and each array may be padded


@dataclass(frozen=True, slots=True)
class Fault:
    """A way for a kernel to fail. It becomes one of the plan's checks."""

    kind: str
    message: str
    args: tuple[Scalar, ...]
    site: Site


@dataclass(slots=True)
class Shared:
    """What the kernels of one entry have in common."""

    functions: dict[nodes.Function, tuple[ir.Function, list[Fault]]] = field(default_factory=dict)
    externs: dict[str, Site] = field(default_factory=dict)
    proven: set[nodes.Statement] = field(
        default_factory=set
    )  # checks and accesses, for native code


Bound: TypeAlias = Atom | tuple["Bound", "Bound"]
"""Something that the host can compute: an atom, or the greater of two bounds."""


@dataclass(frozen=True, slots=True)
class Scratch:
    """A buffer with `capacity` elements for each thread, or for each workgroup if `is_shared`.

    That is the product of `bounds` or, where the host can foresee none, what the kernel's fault at
    position `check` has come to.
    """

    memory: Memory
    capacity: Var
    bounds: tuple[Bound, ...] | None
    check: int | None
    is_shared: bool
    site: Site


class Frame:
    """`known` holds the variables whose values the host has before the kernel runs."""

    def __init__(self, shared: Shared, tuning: Tuning, site: Site, known: set[Var]) -> None:
        self.shared, self.tuning, self.site = shared, tuning, site
        self.code = Code(has_quads=not tuning.is_native)
        self.threads = Var(I32, name="threads")  # how many have work
        self.thread: Value = ZERO
        self.group: Value = ZERO  # for native code the core, since its workgroups take turns
        self.width = 1
        self.scratch: list[Scratch] = []
        self.faults: list[Fault] = []
        self.faults_before: Value = ZERO  # in a function, those of the kernel that precede its own
        self.first_check = Var(I32, name="first_check")  # the plan's number for the first fault
        self.has_checks = False
        self.has_ragged_rows = False  # whether a row may start in the middle of a vector
        self.forecast: Forecast | None = None
        self.meters_loops = False
        self.pauses = False  # whether long loops go on in the next dispatch
        self.is_reached: Value = TRUE  # false in a branch that runs although it is not taken
        self.trusts_data = False  # whether data decides how long a loop runs
        self.unrolled = 0  # operations emitted by unrolling so far
        self._known = known
        self._positions: dict[object, int] = {}
        self._inputs: dict[Var, Temp] = {}
        self._uniform: dict[Temp, bool] = {}
        self._words = {Space.PRIVATE: _PRIVATE_WORDS, Space.WORKGROUP: WORKGROUP_WORDS}

    def input(self, var: Var) -> Temp:
        if var not in self._inputs:
            self._inputs[var] = self.code.at_start(ir.Input(var))
        return self._inputs[var]

    def position(self, owner: object, faults: Sequence[Fault]) -> int:
        """Where the faults of a check, or of a function, start in `faults`."""
        if owner not in self._positions:
            self._positions[owner] = len(self.faults)
            self.faults += faults
        return self._positions[owner]

    def number(self, position: int) -> ir.Operand:
        """What the code records for the fault at a position. Zero stands for none."""
        return self.code.operand(linear.shift(self.faults_before, position + 1))

    def check(self, condition: Value, fault: Fault, args: Sequence[Value]) -> None:
        code = self.code
        condition = code.prim("or", condition, code.prim("not", self.is_reached))
        if fault.message.startswith(TRACE):
            number = self.number(self.position(fault, [fault]))
            return code.emit(ir.Trace(code.operand(condition), number, *map(code.operand, args)))
        key = ("checked", condition)
        if condition is TRUE or code.recall(key) is not None:
            return
        self.has_checks = True
        number = self.number(self.position(fault, [fault]))
        code.emit(ir.Require(code.operand(condition), number, *map(code.operand, args)))
        code.remember(key, code.here(ir.HasFailed(I32)))  # marks the scope; it is never used

    def is_uniform(self, value: Value) -> bool:
        """Whether WGSL's analysis will find it the same across a workgroup."""
        if isinstance(value, linear.Linear):
            return all(self.is_uniform(temp) for temp, _ in value.terms)
        if isinstance(value, Const):
            return True
        if value not in self._uniform:
            is_stable = isinstance(value, ir.Compute | ir.Component | ir.Counter) or (
                isinstance(value, ir.Load | ir.LoadQuad) and not value.memory.is_writable
            )
            self._uniform[value] = isinstance(value, ir.Input | ir.GroupId | ir.Broadcast) or (
                is_stable and all(map(self.is_uniform, value.args))
            )
        return self._uniform[value]

    def uniformly(self, value: Value) -> Value:
        """Barriers may depend only on values that WGSL can tell are the same in every thread."""
        if self.is_uniform(value):
            return value
        self.code.epoch += 1
        return self.code.here(ir.Broadcast(scalar_of(value), self.code.operand(value)))

    def is_foreseen(self, atom: Atom) -> bool:
        """Whether no fault can make it absurdly large: the host bounds it, or faults stop all."""
        return self.tuning.is_native or self.bound(atom) is not None

    def bound(self, atom: Atom, depth: int = 8) -> Bound | None:
        if isinstance(atom, Const) or depth == 0:
            return atom if isinstance(atom, Const) else None
        prim = prim_of(atom)
        if prim is not None and prim.name == "min":
            found = [b for arg in prim.args if (b := self.bound(arg, depth - 1)) is not None]
            constants = [b for b in found if isinstance(b, Const)]
            if constants or (found and atom not in self._known):
                return (constants or found)[0]
        if atom in self._known:
            return atom
        if prim is not None and prim.name in ("max", "select"):
            first, second = (self.bound(arg, depth - 1) for arg in prim.args[-2:])
            if isinstance(first, Const) and isinstance(second, Const):
                return first if first.value > second.value else second
            return None if first is None or second is None else (first, second)
        maker = atom.definition.op if atom.definition else None
        if isinstance(maker, nodes.Par) and atom.definition and atom in atom.definition.sizes:
            return self.bound(maker.size, depth - 1)
        return None if atom.below is None else self.bound(atom.below, depth - 1)

    def allocate(
        self, var: Var, shape: Sequence[Value], sizes: Sequence[Atom], space: Space
    ) -> View:
        """Room for an array, where `sizes` are the atoms of its `shape`.

        It is in `space` if its size is known and that has room, and in a scratch buffer if not.
        """
        found = [
            v if isinstance(v, Const) else self.bound(s) for v, s in zip(shape, sizes, strict=True)
        ]
        if space is Space.WORKGROUP and len(found) == 1 and isinstance(length := found[0], Var):
            found = [self._row_room(length, var.scalar)]
        name = var.name or "local"
        limits = [max(bound.value, 0) for bound in found if isinstance(bound, Const)]
        if len(limits) == len(found) and self._reserve(space, prod(limits) * var.scalar.words):
            memory = Memory(
                name, var.scalar, space, True, max(prod(limits), 1), home=self.code.scope
            )
            return View(memory, ZERO, tuple(shape))
        bounds = tuple(bound for bound in found if bound is not None)
        return self._in_scratch(var, shape, bounds if len(bounds) == len(found) else None, space)

    def _row_room(self, length: Var, scalar: Scalar) -> Atom:
        """A constant bound on a shared array's length, if one fits that the guard can vouch for."""
        for room in _ROW_ROOMS:
            fits = room * scalar.words + _SPARE_WORDS <= self._words[Space.WORKGROUP]
            if fits and self.forecast and self.forecast.ensures(length, 0, i32(room)):
                return i32(room)
        return length

    def allocate_unbounded(self, var: Var, shape: Sequence[Value], space: Space) -> View:
        """Room for an array that may grow; see `check_fits`."""
        return self._in_scratch(var, shape, None, space)

    def allocate_lasting(self, var: Var, space: Space) -> View:
        """Room for an array of constant size, which keeps its contents for the next dispatch."""
        shape = [size for size in var.shape if isinstance(size, Const)]
        return self._in_scratch(var, shape, tuple(shape), space)

    def _reserve(self, space: Space, words: int) -> bool:
        words += -words % 4 if space is Space.WORKGROUP else 0
        if words > self._words[space] or (
            space is Space.PRIVATE and words > _LARGEST_PRIVATE_ARRAY
        ):
            return False
        self._words[space] -= words
        return True

    def _in_scratch(
        self, var: Var, shape: Sequence[Value], bounds: tuple[Bound, ...] | None, space: Space
    ) -> View:
        memory = Memory(var.name or "scratch", var.scalar, Space.BUFFER, True)
        capacity = Var(I32, name=f"{memory.name}_capacity")
        check = None
        if bounds is None:
            fault = Fault("scratch", "a local array has {} elements", (I32,), self.site)
            check = self.position(memory, [fault])
        is_shared = space is Space.WORKGROUP
        self.scratch.append(Scratch(memory, capacity, bounds, check, is_shared, self.site))
        if is_shared:
            view = View(memory, self.code.mul(self.group, self.input(capacity)), tuple(shape))
        elif self.tuning.is_native:
            own = linear.scale(self.code.mul(self.group, self.input(capacity)), self.width)
            view = View(memory, self.code.add(own, self.thread), tuple(shape), i32(self.width))
        elif not self.tuning.coalesces and bounds and _is_whole_quads(bounds[-1]):
            quads = self.code.prim("shr", self.input(capacity), i32(2))
            view = View(memory, linear.scale(self.code.mul(self.thread, quads), QUAD), tuple(shape))
        else:  # interleaved, so that neighbouring threads touch neighbouring words
            view = View(memory, self.thread, tuple(shape), self.input(self.threads))
        self.check_fits(view)
        return view

    def check_fits(self, view: View) -> None:
        """Have the call run again with more room, if `view` outgrows a guessed capacity."""
        code = self.code
        for scratch in self.scratch:
            if scratch.memory is view.memory and scratch.check is not None:
                count = code.operand(element_count(code, view.shape))
                fits = code.prim("in_range", count, linear.shift(self.input(scratch.capacity), 1))
                self.has_checks = True
                code.emit(ir.Require(code.operand(fits), self.number(scratch.check), count))


def _is_whole_quads(bound: Bound) -> bool:
    return isinstance(bound, Const) and bound.value % QUAD == 0
