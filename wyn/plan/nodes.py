"""The parts of a plan. A field is named as in the JSON, with `_` after a Python keyword."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from wyn.base.scalars import Scalar
from wyn.base.signature import Signature
from wyn.errors import Location

Register: TypeAlias = str
Operand: TypeAlias = Register | int | bool

FIRST_SLOT = 8
"""The first word of the state buffer after the fault record."""

HOST_PRIMS = {
    **dict.fromkeys(("neg", "abs", "not", "convert"), 1),
    **dict.fromkeys(("add", "sub", "mul", "min", "max", "and", "or", "xor", "shl", "shr"), 2),
    **dict.fromkeys(("eq", "ne", "lt", "le", "in_range", "div", "mod", "quot", "rem"), 2),
    "select": 3,
}
"""The primitives that a host computes, with the number of operands of each."""


def is_host_type(scalar: Scalar) -> bool:
    return not scalar.is_float and scalar.words == 1


class Step:
    """One instruction to the host."""

    __slots__ = ()

    def reads(self) -> Sequence[Operand]:
        """The operands that it uses, outside its bodies."""
        return ()

    def writes(self) -> Sequence[Register]:
        return ()

    def bodies(self) -> Sequence[list[Step]]:
        return ()


@dataclass(slots=True, eq=False)
class Compute(Step):
    to: Register
    prim: str
    type: Scalar
    args: Sequence[Operand]

    def reads(self) -> Sequence[Operand]:
        return self.args

    def writes(self) -> Sequence[Register]:
        return (self.to,)


@dataclass(slots=True, eq=False)
class Check(Step):
    condition: Operand
    check: int
    args: Sequence[Operand]

    def reads(self) -> Sequence[Operand]:
        return (self.condition, *self.args)


@dataclass(slots=True, eq=False)
class Alloc(Step):
    to: Register
    type: Scalar
    shape: Sequence[Operand]
    name: str
    location: Location | None
    data: str | None = None

    def reads(self) -> Sequence[Operand]:
        return self.shape

    def writes(self) -> Sequence[Register]:
        return (self.to,)


@dataclass(slots=True, eq=False)
class Move(Step):
    to: Sequence[Register]
    from_: Sequence[Operand]

    def reads(self) -> Sequence[Operand]:
        return self.from_

    def writes(self) -> Sequence[Register]:
        return self.to


@dataclass(slots=True, eq=False)
class Free(Step):
    buffers: Sequence[Register]

    def reads(self) -> Sequence[Operand]:
        return self.buffers


@dataclass(slots=True, eq=False)
class Unshare(Step):
    buffer: Register
    words: Operand

    def reads(self) -> Sequence[Operand]:
        return (self.buffer, self.words)


@dataclass(slots=True, eq=False)
class Copy(Step):
    from_: Register
    from_word: Operand
    to: Register
    to_word: Operand
    words: Operand

    def reads(self) -> Sequence[Operand]:
        return (self.from_, self.from_word, self.to, self.to_word, self.words)


@dataclass(slots=True, eq=False)
class Dispatch(Step):
    """It has a `location` if it shares a kernel that was first made for another place."""

    kernel: str
    groups: Operand
    buffers: Sequence[Register]
    uniforms: Sequence[Operand]
    location: Location | None = None

    def reads(self) -> Sequence[Operand]:
        return (self.groups, *self.buffers, *self.uniforms)


@dataclass(slots=True, eq=False)
class Read(Step):
    to: Sequence[Register]
    words: Sequence[Operand]
    types: Sequence[Scalar]

    def reads(self) -> Sequence[Operand]:
        return self.words

    def writes(self) -> Sequence[Register]:
        return self.to


@dataclass(slots=True, eq=False)
class Capacity(Step):
    to: Register
    check: int

    def writes(self) -> Sequence[Register]:
        return (self.to,)


@dataclass(slots=True, eq=False)
class If(Step):
    condition: Operand
    then: list[Step]
    else_: list[Step]

    def reads(self) -> Sequence[Operand]:
        return (self.condition,)

    def bodies(self) -> Sequence[list[Step]]:
        return (self.then, self.else_)


@dataclass(slots=True, eq=False)
class Repeat(Step):
    index: Register
    count: Operand
    reverse: bool
    steps: list[Step]

    def reads(self) -> Sequence[Operand]:
        return (self.count,)

    def writes(self) -> Sequence[Register]:
        return (self.index,)

    def bodies(self) -> Sequence[list[Step]]:
        return (self.steps,)


@dataclass(slots=True, eq=False)
class While(Step):
    condition: Register
    steps: list[Step]

    def reads(self) -> Sequence[Operand]:
        return (self.condition,)

    def bodies(self) -> Sequence[list[Step]]:
        return (self.steps,)


@dataclass(slots=True, eq=False)
class Call(Step):
    """`frees` are dropped before the procedure starts, so that it may update them in place."""

    procedure: str
    args: Sequence[Operand]
    to: Sequence[Register]
    frees: Sequence[Register] = ()

    def reads(self) -> Sequence[Operand]:
        return (*self.args, *self.frees)

    def writes(self) -> Sequence[Register]:
        return self.to


def walk(steps: Iterable[Step]) -> Iterator[Step]:
    """Every step, at any depth, each before those that it holds."""
    for step in steps:
        yield step
        for body in step.bodies():
            yield from walk(body)


@dataclass(slots=True, eq=False)
class Procedure:
    """Steps with registers of their own, which several calls share."""

    inputs: Sequence[Register]
    steps: list[Step]
    outputs: Sequence[Operand]


@dataclass(slots=True, eq=False)
class ArrayOutput:
    buffer: Register
    shape: Sequence[Operand]


@dataclass(slots=True, eq=False)
class KernelInfo:
    """How to call one entry point of the shader."""

    buffers: Sequence[str]  # "storage" or "read-only-storage"
    uniforms: Sequence[Scalar]
    can_fault: bool = True
    label: str = ""
    location: Location | None = None


@dataclass(frozen=True, slots=True)
class CheckInfo:
    """What to report when a numbered check fails."""

    kind: str  # "run", "device" or "scratch"
    message: str
    args: Sequence[Scalar]
    location: Location | None


@dataclass(slots=True, eq=False)
class Unlinked:
    name: str
    location: Location | None


@dataclass(slots=True, eq=False)
class EntryPlan:
    signature: Signature
    inputs: Sequence[Register]
    steps: list[Step]
    outputs: Sequence[Operand | ArrayOutput]
    state_words: int
    kernels: dict[str, KernelInfo]
    checks: Sequence[CheckInfo]
    unlinked: Sequence[Unlinked]
    features: Sequence[str]
    procedures: dict[str, Procedure] = field(default_factory=dict)  # each after those it calls

    def all_steps(self) -> Iterator[Step]:
        for procedure in self.procedures.values():
            yield from walk(procedure.steps)
        yield from walk(self.steps)


@dataclass(frozen=True, slots=True, eq=False)
class NativeCode:
    """Object files in base 64, among which `symbol` runs the whole plan."""

    symbol: str
    objects: Sequence[str]


@dataclass(frozen=True, slots=True, eq=False)
class Compiled:
    """A whole compiled program: a shader or native code, and the plan of each entry.

    One that is made for a size class has one entry, and a `guard` that takes that entry's inputs.
    It may run only the calls for which all the guard's outputs hold.
    """

    wgsl: str
    entries: dict[str, EntryPlan]
    guard: Procedure | None = None
    native: NativeCode | None = None
