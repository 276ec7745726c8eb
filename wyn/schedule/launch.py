"""The one operation that scheduling adds to the MIR."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from wyn.base.source import Site
from wyn.mir.nodes import Atoms, Block, Op, Operator
from wyn.mir.values import Atom, Var


class Worker(Enum):
    THREAD = auto()  # runs the body's operators sequentially
    GROUP = auto()  # a workgroup, whose threads share the body's outermost operators


@dataclass(frozen=True, slots=True)
class Write:
    """Puts `value` at `indices` of the launch's result number `result`, if `guard` holds.

    With `offset`, the value is an array that fills part of the next axis from there on. With an
    `operator`, a scalar value is combined atomically into what is there. With `displaced`, a pair
    of a result number and indices, the value is exchanged atomically and the old one goes there.
    """

    result: int
    indices: Atoms
    value: Atom
    offset: Atom | None = None
    guard: Atom | None = None
    operator: Operator | None = None
    displaced: tuple[int, Atoms] | None = None
    length: Atom | None = None  # of a filter's result, if it is known ahead; 0 only with no input

    def atoms(self) -> Atoms:
        optional = [atom for atom in (self.offset, self.guard, self.length) if atom is not None]
        displaced = self.displaced[1] if self.displaced else ()
        captured = self.operator.body.free if self.operator else ()
        return (*self.indices, self.value, *optional, *displaced, *captured)

    @property
    def is_plain(self) -> bool:
        """Whether doing it twice, from any thread, is the same as doing it once."""
        return self.operator is None and self.displaced is None and self.guard is None


@dataclass(frozen=True, slots=True)
class Account:
    """What a launch is for, as `wync explain` tells it."""

    label: str  # a word for the kernel's name
    schedule: str = "one thread"
    spread: tuple[Site, ...] = ()  # the operators whose elements it divides among workers
    why_sequential: str = "it is part of sequential scalar code"  # of the others in its body


@dataclass(slots=True, eq=False)
class Launch(Op):
    """Runs `body` once for each point of `space`, a worker to a point, and then does `writes`.

    Each result starts as its entry in `inits`, or with arbitrary contents if that is None. The
    body takes the point's indices, and its results are the atoms of the writes. A launch of one
    worker may name results in `working`: the body then takes those too, and may update them.
    """

    space: Atoms
    worker: Worker
    body: Block
    writes: tuple[Write, ...]
    inits: tuple[Var | None, ...]
    account: Account
    working: tuple[int, ...] = ()
    is_minor: bool = False  # too little work, beside its neighbours, to repay a tiled kernel

    @property
    def indices(self) -> tuple[Var, ...]:
        return self.body.params[: len(self.space)]

    def operands(self) -> Atoms:
        return (*self.space, *(init for init in self.inits if init is not None))

    def blocks(self) -> tuple[Block, ...]:
        return (self.body,)

    def details(self, show: Callable[[Iterable[Atom]], str]) -> Iterator[str]:
        for write in self.writes:
            line = f"write result {write.result}[{show(write.indices)}] = {show([write.value])}"
            optional = {"from": write.offset, "if": write.guard, "of length": write.length}
            line += "".join(f" {word} {show([atom])}" for word, atom in optional.items() if atom)
            yield line + (" atomically" if write.operator or write.displaced else "")
        yield f"-- {self.account.schedule}"


@dataclass(slots=True, eq=False)
class Empty(Op):
    """An array with arbitrary contents, to be filled by updates."""

    def operands(self) -> Atoms:
        return ()
