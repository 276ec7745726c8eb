"""How sizes get out of the blocks that compute them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from wyn.base.scalars import BOOL, I32
from wyn.mir.folding import prim_of
from wyn.mir.nodes import Atoms, Block, Function, Statement
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import ZERO, Atom, Const, Var

if TYPE_CHECKING:
    from wyn.mir.builder import Builder, LoopBody

UNEQUAL_ROWS = "the rows of an array differ in size: {} and {}"

_INDEX_ARITHMETIC = frozenset(
    (
        *("add", "sub", "mul", "div", "mod", "quot", "rem", "neg", "abs", "min", "max", "shl"),
        *("shr", "eq", "ne", "lt", "le", "in_range", "select", "and", "or", "not"),
    )
)


def is_index_arithmetic(name: str, args: Atoms) -> bool:
    return name in _INDEX_ARITHMETIC and (args[-1].scalar is I32 or args[-1].scalar is BOOL)


def fresh_size() -> Var:
    return Var(I32, name="size", is_natural=True)


def escaping(b: Builder, atoms: Atoms) -> tuple[list[Var], list[Var]]:
    """Variables like a finished block's results, and the implicit sizes that they need."""
    implicit: dict[Atom, Var] = {}
    for size in (size for atom in atoms for size in atom.shape if size.depth > b.depth):
        implicit.setdefault(size, fresh_size())
    results = [Var(a.scalar, tuple(implicit.get(size, size) for size in a.shape)) for a in atoms]
    return results, list(implicit.values())


class BranchSizes:
    """The sizes of an `If`'s results."""

    def __init__(self, b: Builder, condition: Atom) -> None:
        self._b, self._condition = b, condition
        self._implicit: dict[tuple[Atom, Atom], Var] = {}

    def join(self, first: Atom, second: Atom) -> Atom:
        if max(first.depth, second.depth) <= self._b.depth:
            return self._b.select(self._condition, first, second)
        return self._implicit.setdefault((first, second), fresh_size())

    @property
    def implicit(self) -> list[Var]:
        return list(self._implicit.values())


def loop_body(b: Builder, count: Atom | None, inits: Sequence[Atom], body: LoopBody) -> Block:
    """A loop's block, with an implicit size for each size of a carry that may change.

    It assumes that none changes, and builds the body again for as long as that proves wrong.
    Axes with one number in `groups` share an implicit size; an axis with none keeps its own.
    """
    starts = [size for init in inits for size in init.shape]
    groups: list[int | None] = [None] * len(starts)
    while True:
        implicit = {group: fresh_size() for group in groups if group is not None}
        assumed = [s if g is None else implicit[g] for s, g in zip(starts, groups, strict=True)]
        block = _attempt(b, count, inits, body, assumed, list(implicit.values()))
        ends = [size for carry in block.results[: len(inits)] for size in carry.shape]
        numbers: dict[object, int] = {}
        refined = [
            None
            if group is None and end is start
            else numbers.setdefault((group, start, end), len(numbers))
            for group, start, end in zip(groups, starts, ends, strict=True)
        ]
        if refined == groups:
            return block
        groups = refined


def _attempt(
    b: Builder,
    count: Atom | None,
    inits: Sequence[Atom],
    body: LoopBody,
    assumed: list[Atom],
    implicit: list[Var],
) -> Block:
    remaining = iter(assumed)
    index = Var(I32, name="i", is_natural=count is not None, below=count)
    carries = [Var(init.scalar, tuple(next(remaining) for _ in init.shape)) for init in inits]
    return b.block([index, *carries], lambda: body(index, [*carries]), implicit)


def with_regular_rows(
    b: Builder, block: Block, skip: int, count: Atom, first_args: Sequence[Atom]
) -> Block:
    """`block`, with its results after the first `skip` coerced to sizes bound outside it.

    Such a size is that of the first iteration, or 0 if there is none and it depends on one.
    """
    rows = block.results[skip:]
    local = list(dict.fromkeys(s for row in rows for s in row.shape if s.depth > b.depth))
    if not local:
        return block
    varying = dependents(block.statements, {*block.params, *block.sizes})
    outer: dict[Atom, Atom] = {}
    if fixed := [size for size in local if size not in varying]:
        copier = Rewriter(b)
        copier.statements(needed_for(block.statements, fixed))
        outer.update(zip(fixed, copier.atoms(fixed), strict=True))
    if probed := [size for size in local if size in varying]:

        def first_iteration() -> Atoms:
            copier = Rewriter(b)
            copier.inline(block, first_args)
            return copier.atoms(probed)

        found = b.if_(b.prim("lt", ZERO, count), first_iteration, lambda: [ZERO] * len(probed))
        outer.update(zip(probed, map(b.size, found), strict=True))

    def coerced() -> list[Atom]:
        shapes = [tuple(outer.get(size, size) for size in row.shape) for row in rows]
        return [b.coerce(row, shape, UNEQUAL_ROWS) for row, shape in zip(rows, shapes, strict=True)]

    tail = b.block([], coerced)
    results = (*block.results[:skip], *tail.results)
    return Block(block.params, block.statements + tail.statements, results, block.sizes)


def dependents(statements: Sequence[Statement], roots: set[Var]) -> set[Var]:
    """`roots`, and every variable of `statements` that is computed from them."""
    found = set(roots)
    for statement in statements:
        if not found.isdisjoint(statement.free):
            found.update(statement.results, statement.sizes)
    return found


def needed_for(statements: Sequence[Statement], atoms: Sequence[Atom]) -> list[Statement]:
    """Those of `statements` that compute `atoms`. Their checks are not among them."""
    wanted = set(atoms)
    needed = []
    for statement in reversed(statements):
        if not (wanted.isdisjoint(statement.results) and wanted.isdisjoint(statement.sizes)):
            needed.append(statement)
            wanted.update(statement.free)
    return needed[::-1]


def call_results(
    b: Builder, function: Function, args: Sequence[Atom]
) -> tuple[list[Var], list[Var]]:
    """Variables for a call's results, and their implicit sizes.

    A size that the callee derives from its parameters by arithmetic is derived again here.
    """
    known: dict[Atom, Atom | None] = dict(zip(function.body.params, args, strict=True))

    def derive(atom: Atom) -> Atom | None:
        if isinstance(atom, Const):
            return atom
        if atom not in known:
            known[atom] = None
            if (prim := prim_of(atom)) is not None:
                operands = [found for arg in prim.args if (found := derive(arg)) is not None]
                if len(operands) == len(prim.args):
                    known[atom] = b.prim(prim.name, *operands, to=atom.scalar)
        return known[atom]

    implicit: dict[Atom, Var] = {}
    results = [
        Var(r.scalar, tuple(derive(s) or implicit.setdefault(s, fresh_size()) for s in r.shape))
        for r in function.body.results
    ]
    return results, list(implicit.values())
