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
    With both, the operator is a sum of floats, and a total that dwarfs the value is moved there.
    """

    result: int
    indices: Atoms
    value: Atom
    offset: Atom | None = None
    guard: Atom | None = None
    operator: Operator | None = None
    displaced: tuple[int, Atoms] | None = None
    length: Atom | None = None  # of a filter's result, if it is known ahead; 0 only with no input
    is_alone: bool = False  # whether no other worker writes there, so that it needs no atomics
    is_twin: bool = False  # whether the result has the axis of the launch's vectors last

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


@dataclass(frozen=True, slots=True)
class Vectors:
    """How a processor runs a launch, with workgroups of `width` threads that are SIMD lanes.

    They take neighbouring points along `axis`, or in row-major order if it `is_flat`. Each thread
    may take a `tile` of points along the axis `tiled`. With no `axis` a workgroup takes one point,
    and its threads divide the operators whose indices are `shared`.
    """

    width: int
    axis: int | None = None
    is_flat: bool = False
    tiled: int | None = None
    tile: int = 1
    shared: frozenset[Var] = frozenset()
    is_turned: bool = False  # whether a square tile is transposed, to be written along `tiled`
    is_brief: bool = False  # whether it runs once, too briefly to repay compiling it well
    is_whole: bool = False  # whether the length of the axis is sure to be a multiple of `width`

    def lengths(self, rank: int) -> list[int]:
        """The points that a workgroup takes at once, along each axis."""
        axis = 0 if self.is_flat else self.axis
        return [
            self.width if k == axis else self.tile if k == self.tiled else 1 for k in range(rank)
        ]

    def walked(self, rank: int) -> int:
        """The axis along which a workgroup goes on. Along a tiled one, its vectors stay cached."""
        return rank - 1 if self.tiled is None else self.tiled

    def __str__(self) -> str:
        if self.axis is None:
            return f"{self.width} lanes share its operators" if self.shared else "in scalar code"
        tiles = f", in tiles of {self.tile} along axis {self.tiled}" if self.tile > 1 else ""
        tiles += " that are transposed in registers" * self.is_turned
        return (
            f"in vectors of {self.width}{'' if self.is_flat else f' along axis {self.axis}'}{tiles}"
        )


@dataclass(slots=True, eq=False)
class Launch(Op):
    """Runs `body` once for each point of `space`, a worker to a point, and then does `writes`.

    Each result starts as its entry in `inits`, or with arbitrary contents if that is None. The
    body takes the point's indices, and its results are the atoms of the writes. It also takes the
    results named in `working`, to read or update places that no other worker touches.
    """

    space: Atoms
    worker: Worker
    body: Block
    writes: tuple[Write, ...]
    inits: tuple[Var | None, ...]
    account: Account
    working: tuple[int, ...] = ()
    is_minor: bool = False  # too little work, beside its neighbours, to repay a tiled kernel
    vectors: Vectors | None = None

    @property
    def indices(self) -> tuple[Var, ...]:
        return self.body.params[: len(self.space)]

    @property
    def schedule(self) -> str:
        return self.account.schedule + (f", {self.vectors}" if self.vectors else "")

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
        yield f"-- {self.schedule}"


@dataclass(slots=True, eq=False)
class Empty(Op):
    """An array with arbitrary contents, to be filled by updates."""

    def operands(self) -> Atoms:
        return ()
