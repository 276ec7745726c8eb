"""The kernel IR: single-assignment temporaries, mutable variables, memory and barriers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

from wyn.base.scalars import I32, Scalar
from wyn.mir.nodes import Extern
from wyn.mir.values import Const, Var


class Space(Enum):
    BUFFER = auto()
    PRIVATE = auto()
    WORKGROUP = auto()
    TABLE = auto()  # constants


@dataclass(slots=True, eq=False)
class Memory:
    """A one-dimensional array of scalars."""

    name: str
    scalar: Scalar
    space: Space
    is_writable: bool
    length: int = 0  # unknown for a buffer
    data: tuple[Const, ...] = ()
    is_atomic: bool = False
    holds_floats: bool = False  # whether its atomic operations are on `f32`s, and not on words
    splits_quads: bool = False  # whether different threads store to neighbouring elements
    is_exchange: bool = False  # whether essential barriers already order all its accesses
    stores: int = 0  # so far; a load is shared only until the next one
    home: Scope | None = None  # where a local array is made afresh


@dataclass(slots=True, eq=False)
class Variable:
    name: str
    scalar: Scalar


@dataclass(slots=True, eq=False)
class Scope:
    """A list of instructions. Costly work never moves out past `floor`, the nearest branch."""

    depth: int
    floor: int
    is_loop: bool = False
    instructions: list[Instruction] = field(default_factory=list)
    is_open: bool = True


class Instruction:
    __slots__ = ("args",)
    args: tuple[Operand, ...]

    def scopes(self) -> tuple[Scope, ...]:
        return ()


class Temp(Instruction):
    """An instruction that gives a value, and is dropped if that is unused."""

    __slots__ = ("name", "number", "scalar", "scope", "uses")
    number: int  # in order of creation
    scope: Scope

    def __init__(self, scalar: Scalar, *args: Operand) -> None:
        self.scalar, self.args, self.name, self.uses = scalar, args, "", 0


Operand: TypeAlias = Temp | Const


class Compute(Temp):
    """A scalar primitive."""

    __slots__ = ("prim",)

    def __init__(self, scalar: Scalar, prim: str, args: tuple[Operand, ...]) -> None:
        self.scalar, self.args, self.name, self.uses, self.prim = scalar, args, "", 0, prim


class ComputeVector(Compute):
    """Arithmetic on `f32`s, of which at least one is a vector."""

    __slots__ = ()


class Input(Temp):
    """A scalar that the host passes, or an argument of a function."""

    __slots__ = ("source",)

    def __init__(self, source: Var) -> None:
        super().__init__(source.scalar)
        self.source, self.name = source, source.name


class GroupId(Temp):
    __slots__ = ()


class CoreId(Temp):
    """Which of a processor's cores runs the workgroup."""

    __slots__ = ()


class MemberId(Temp):
    """The position of a thread in its workgroup."""

    __slots__ = ()


class Counter(Temp):
    """The index of a `For`. Its arguments are the loop's bounds."""

    __slots__ = ()


class HasFailed(Temp):
    """Whether a check has failed in this thread."""

    __slots__ = ()


class AnyFault(Temp):
    """Whether the state buffer records a fault."""

    __slots__ = ()


class ReadVariable(Temp):
    __slots__ = ("variable",)

    def __init__(self, variable: Variable) -> None:
        super().__init__(variable.scalar)
        self.variable = variable


class ReadSlot(Temp):
    """A scalar in the state buffer. Takes the number of its first word."""

    __slots__ = ()


class Access(Temp):
    __slots__ = ("memory",)

    def __init__(self, memory: Memory, *args: Operand) -> None:
        super().__init__(memory.scalar, *args)
        self.memory = memory


class Load(Access):
    """Takes an address. One that `is_safe` is known to be in range."""

    __slots__ = ("is_safe",)

    def __init__(self, memory: Memory, address: Operand, *, is_safe: bool = False) -> None:
        super().__init__(memory, address)
        self.is_safe = is_safe


class LoadQuad(Access):
    """Four neighbouring elements. Takes a quarter of their address."""

    __slots__ = ()


class Pack(Temp):
    """A vector of its four arguments."""

    __slots__ = ()


class AddProducts(Temp):
    """A vector of `f32`s plus some products, each of the given factors: scalars or vectors."""

    __slots__ = ("terms",)

    def __init__(self, total: Operand, terms: Sequence[Sequence[Operand]]) -> None:
        super().__init__(total.scalar, total, *[factor for term in terms for factor in term])
        self.terms = terms


class Component(Temp):
    """Part of a vector, or of the result of a call."""

    __slots__ = ("position",)

    def __init__(self, scalar: Scalar, whole: Temp, position: int) -> None:
        super().__init__(scalar, whole)
        self.position = position


class CallExtern(Temp):
    __slots__ = ("extern",)

    def __init__(self, extern: Extern, *args: Operand) -> None:
        super().__init__(extern.result_type.scalar, *args)
        self.extern = extern


class CallFunction(Temp):
    """Takes the function's arguments, and then how many of the caller's faults precede its own."""

    __slots__ = ("function",)

    def __init__(self, function: Function, *args: Operand) -> None:
        super().__init__(function.results[0].scalar, *args)
        self.function = function


class Broadcast(Temp):
    """The first thread's value, which the whole workgroup waits for."""

    __slots__ = ()


class Neighbour(Temp):
    """The value of the thread `distance` further on in a SIMD vector, if there is one."""

    __slots__ = ("distance",)

    def __init__(self, value: Operand, distance: int) -> None:
        super().__init__(value.scalar, value)
        self.distance = distance


class Pick(Temp):
    """Takes a value and a member of a SIMD vector, and gives that thread's value to all."""

    __slots__ = ()


class Count(Temp):
    """How many threads of a SIMD vector have a true operand."""

    __slots__ = ()

    def __init__(self, condition: Operand) -> None:
        super().__init__(I32, condition)


class SubgroupReduce(Temp):
    """The values of a subgroup's threads, combined by the primitive `prim`."""

    __slots__ = ("prim",)

    def __init__(self, prim: str, value: Operand) -> None:
        super().__init__(value.scalar, value)
        self.prim = prim


class SubgroupId(Temp):
    """The position of a thread's subgroup in its workgroup."""

    __slots__ = ()


class SubgroupCount(Temp):
    __slots__ = ()


class FetchAdd(Access):
    """Atomically adds its second argument at the address, and gives what was there."""

    __slots__ = ()


class Exchange(Access):
    """Atomically stores its second argument at the address, and gives what was there."""

    __slots__ = ()


class LoadWord(Access):
    """The bits at an address of atomic memory."""

    __slots__ = ()


class FromWord(Temp):
    """The scalar whose bits a `LoadWord` gave."""

    __slots__ = ()


class CompareExchange(Access):
    """Takes an address, the expected word and a new value. Gives whether it stored."""

    __slots__ = ()


class Effect(Instruction):
    __slots__ = ()

    def __init__(self, *args: Operand) -> None:
        self.args = args


class Assign(Effect):
    __slots__ = ("declares", "variable")

    def __init__(self, variable: Variable, value: Operand, *, declares: bool = False) -> None:
        super().__init__(value)
        self.variable, self.declares = variable, declares


class Store(Effect):
    """Takes an address and a value, or a quarter of an address and four values."""

    __slots__ = ("is_safe", "memory")

    def __init__(self, memory: Memory, *args: Operand, is_safe: bool = False) -> None:
        super().__init__(*args)
        self.memory, self.is_safe = memory, is_safe


class StoreKept(Store):
    """The threads of a SIMD vector that get here store their values in a row, from one address."""

    __slots__ = ()


class AtomicUpdate(Store):
    """Combines a value into an address with the primitive `prim`."""

    __slots__ = ("prim",)

    def __init__(self, memory: Memory, prim: str, address: Operand, value: Operand) -> None:
        super().__init__(memory, address, value)
        self.prim = prim


class WriteSlot(Effect):
    """Takes the number of a word in the state buffer, and the scalar to put there."""

    __slots__ = ()


class Require(Effect):
    """Takes a condition, the fault to record unless it holds, and that fault's arguments.

    A kernel's faults count from 1, whichever checks of the plan they stand for.
    """

    __slots__ = ()


class Trace(Require):
    """Shows the fault's message, and goes on."""

    __slots__ = ()


class CheckLoops(Effect):
    """Takes the fault to record if the driver has cut a loop short."""

    __slots__ = ()


class ReportFault(Effect):
    """Moves any fault of this thread to the state buffer. Takes the kernel's first check number."""

    __slots__ = ()


class Barrier(Effect):
    __slots__ = ("is_essential",)

    def __init__(self, *, is_essential: bool) -> None:
        super().__init__()
        self.is_essential = is_essential


class BreakUnless(Effect):
    __slots__ = ()


class Branch(Effect):
    __slots__ = ("otherwise", "then")

    def __init__(self, condition: Operand, then: Scope, otherwise: Scope | None = None) -> None:
        super().__init__(condition)
        self.then, self.otherwise = then, otherwise

    def scopes(self) -> tuple[Scope, ...]:
        return (self.then,) if self.otherwise is None else (self.then, self.otherwise)


class Repeat(Effect):
    """Runs until a `BreakUnless`. A loop that `is_short` is within any driver's patience."""

    __slots__ = ("body", "is_short")

    def __init__(self, body: Scope, *args: Operand, is_short: bool = False) -> None:
        super().__init__(*args)
        self.body, self.is_short = body, is_short

    def scopes(self) -> tuple[Scope, ...]:
        return (self.body,)


class For(Repeat):
    """Counts from its first argument to just below its second. A `rare` one mops up a remainder."""

    __slots__ = ("counter", "is_rare")

    def __init__(self, counter: Counter, body: Scope, *, is_short: bool, is_rare: bool) -> None:
        super().__init__(body, *counter.args, is_short=is_short)
        self.counter, self.is_rare = counter, is_rare


@dataclass(slots=True, eq=False)
class Function:
    name: str
    params: list[Input]
    body: Scope
    results: list[Operand]
