"""The maps that enclose the code being scheduled, and the making of launches over them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from wyn.base.scalars import I32
from wyn.base.source import Site
from wyn.mir.builder import Builder
from wyn.mir.dead_code import pruned
from wyn.mir.nodes import Atoms, Literal, Statement
from wyn.mir.queries import is_unwritten
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Var, i32
from wyn.schedule import estimates
from wyn.schedule.forecast import Forecast
from wyn.schedule.launch import Account, Empty, Launch, Worker, Write
from wyn.schedule.layouts import Layouts

_MOST_SPELLED_OUT = 16


@dataclass(frozen=True, slots=True)
class Point:
    """One worker's indices: those of the nest, and of any axes that a launch adds around it."""

    before: Atoms
    nest: Atoms
    after: Atoms


Body: TypeAlias = Callable[[Point], Iterable[Write]]


@dataclass(slots=True)
class Nest:
    """Variables of the source function are *local* if they differ between the nest's points.

    A local is either stored, as an array over the first few axes, or recomputed wherever it is
    needed. `copier` maps every other variable to its host value, and copies code into launches.
    """

    copier: Rewriter
    forecast: Forecast
    layouts: Layouts | None = None  # for a processor
    indices: tuple[Var, ...] = ()
    space: Atoms = ()
    sites: tuple[Site, ...] = ()
    stored: dict[Atom, tuple[Atom, int]] = field(default_factory=dict)
    recomputed: dict[Atom, Statement] = field(default_factory=dict)

    @property
    def b(self) -> Builder:
        return self.copier.b

    @property
    def points(self) -> Atom:
        return estimates.product(self.b, self.space)

    def copy(self) -> Nest:
        return replace(self, stored=self.stored.copy(), recomputed=self.recomputed.copy())

    def inside(self, index: Var, size: Atom, site: Site) -> Nest:
        inner = self.copy()
        inner.indices += (index,)
        inner.space += (self.copier.atom(size),)
        inner.sites += (site,)
        return inner

    def is_local(self, atom: Atom) -> bool:
        return atom in self.stored or atom in self.recomputed or atom in self.indices

    def keep(self, variables: Sequence[Var], values: Sequence[Atom], sizes: Atoms = ()) -> None:
        """Note that `values` hold `variables` for every point."""
        if self.space:
            self.stored.update(zip(variables, [(v, len(self.space)) for v in values], strict=True))
        else:
            self.copier.bind(variables, values, [s for s in sizes if isinstance(s, Var)])

    def result_like(self, atom: Atom, before: Atoms = ()) -> Var:
        """A variable for an array that holds `atom` for every point."""
        shape = (*before, *self.space, *self.copier.atoms(atom.shape))
        return Var(atom.scalar, shape, atom.name if isinstance(atom, Var) else "")

    def empty(self, like: Var) -> Atom:
        return self.b.emit(Empty(), [Var(like.scalar, like.shape, like.name)])[0]

    def closure(self, atoms: Iterable[Atom]) -> list[Atom]:
        """`atoms`, each after everything that it is recomputed from."""
        found: dict[Atom, None] = {}

        def visit(atom: Atom) -> None:
            if atom not in found:
                for var in self.recomputed[atom].free if atom in self.recomputed else ():
                    visit(var)
                found[atom] = None

        for atom in atoms:
            visit(atom)
        return list(found)

    def launch(
        self,
        account: Account,
        needed: Iterable[Atom],
        body: Body,
        results: Sequence[Var],
        *,
        inits: Sequence[Atom | None] = (),
        before: Atoms = (),
        after: Atoms = (),
        worker: Worker = Worker.THREAD,
        working: Sequence[tuple[int, Var]] = (),
        is_minor: bool = False,
    ) -> list[Atom]:
        """Emit a launch over `before`, the nest and `after`, whose body may use `needed`."""
        b, space = self.b, (*before, *self.space, *after)
        names = [*("chunk" for _ in before), *(i.name for i in self.indices), *("i" for _ in after)]
        indices = tuple(
            Var(I32, name=name, is_natural=True, below=size)
            for name, size in zip(names, space, strict=True)
        )
        stop = len(before) + len(self.space)
        point = Point(indices[: len(before)], indices[len(before) : stop], indices[stop:])
        writes: list[Write] = []

        def written() -> list[Atom]:
            self._enter(point.nest, needed)
            writes.extend(part for write in body(point) for part in _spelled_out(write))
            return [atom for write in writes for atom in write.atoms()]

        block = b.block([*indices, *(param for _, param in working)], written)
        starts = [
            init if isinstance(init, Var) else None for init in inits or [None] * len(results)
        ]
        launch = Launch(
            space,
            worker,
            pruned(block, block.results),
            tuple(writes),
            tuple(starts),
            replace(account, spread=(*self.sites, *account.spread)),
            tuple(result for result, _ in working),
            is_minor,
        )
        return (
            self.layouts.emit(launch, results, before) if self.layouts else b.emit(launch, results)
        )

    def _enter(self, indices: Atoms, needed: Iterable[Atom]) -> None:
        copier = self.copier
        copier.env.update(zip(self.indices, indices, strict=True))
        for atom in self.closure(needed):
            if atom in self.recomputed:
                copier.statements([self.recomputed[atom]])
            elif atom in self.stored:
                array, axes = self.stored[atom]
                assert isinstance(atom, Var)
                copier.bind([atom], [self.b.index(array, *indices[:axes])])

    def whole(self, atom: Atom) -> Atom:
        """An array that holds `atom` for every point."""
        if is_unwritten(atom):
            return self.empty(self.result_like(atom))
        if not self.space:
            return self.copier.atom(atom)
        if atom in self.stored and self.stored[atom][1] == len(self.space):
            return self.stored[atom][0]
        return self.place(self.result_like(atom), None, (), atom)

    def place(self, result: Var, init: Atom | None, at: Atoms, value: Atom) -> Atom:
        """`init`, with each point's `value` put at `at` in its part, an element to a thread."""
        copier = self.copier

        def body(point: Point) -> list[Write]:
            element = self.b.index(copier.atom(value), *point.after)
            return [Write(0, (*point.nest, *copier.atoms(at), *point.after), element)]

        account = Account("copy" if init is None else "update", "a thread for each element")
        after = copier.atoms(value.shape)
        return self.launch(account, [*at, value], body, [result], inits=[init], after=after)[0]


def _spelled_out(write: Write) -> list[Write]:
    """A write of a short literal, as a write of each element, so that no array is built."""
    value = write.value
    op = value.definition.op if isinstance(value, Var) and value.definition else None
    if not isinstance(op, Literal) or len(op.elements) > _MOST_SPELLED_OUT or write.offset:
        return [write]
    return [
        part
        for position, element in enumerate(op.elements)
        for part in _spelled_out(
            replace(write, indices=(*write.indices, i32(position)), value=element)
        )
    ]
