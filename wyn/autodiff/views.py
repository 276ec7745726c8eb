"""Prepares a body for reverse mode by removing arrays that would each need a dense adjoint.

Were `transpose(w)` left standing inside a loop, every step would build an adjoint as large as `w`.
So views are read through, a map that feeds one other operator is merged into it, and what does not
vary is moved out of loops and operators.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

from wyn.autodiff.operators import mapped_value
from wyn.autodiff.slices import copy_block, replay
from wyn.base.scalars import I32
from wyn.mir.builder import Builder
from wyn.mir.nodes import (
    Atoms,
    Block,
    Call,
    Check,
    CustomVjp,
    Derived,
    If,
    Index,
    Par,
    Prim,
    Reshape,
    Scatter,
    Statement,
    Update,
)
from wyn.mir.queries import defining_op, is_total, needed_with_checks, unwrapped
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Var

COPY = "copy"
"""The label of a map that exists to copy, and must not be read through."""

_LONGEST = 64  # statements of a map that is merged, so that a chain is not copied at each link


def without_views(b: Builder, body: Block) -> Block:
    return copy_block(_ViewRemover(b, body), body)


def read(b: Builder, array: Atom, *indices: Atom) -> Atom:
    """`array[indices]`, read from the source if `array` is a view."""
    return _read_through(b, _is_view, b.index(array, *indices))


def is_scalar_code(statement: Statement) -> bool:
    """Whether it takes constant time and makes no array."""
    op = statement.op
    if any(result.shape for result in statement.results):
        return False
    if isinstance(op, If):
        return all(is_scalar_code(s) for block in op.blocks() for s in block.statements)
    if isinstance(op, Call):
        return not (op.function.traits.is_procedure or statement.can_fail)
    return isinstance(op, Prim | Index | Check)


def _is_elementwise(array: Atom, allows: Callable[[Statement, Atom], bool]) -> bool:
    """Whether nested maps make `array`, out of statements that `allows` with the map's value."""
    found = mapped_value(array)
    if found is None or found[0].label == COPY:
        return False
    par, value = found
    row = unwrapped(value)
    for statement in needed_with_checks(par.body, [row]):
        if row.shape and row in statement.results:
            if not (isinstance(statement.op, Index) or _is_elementwise(row, allows)):
                return False
        elif not allows(statement, row):
            return False
    return True


def _only_addresses(statement: Statement, value: Atom) -> bool:
    match statement.op:
        case Prim("add" | "sub" | "mul" | "neg"):
            return statement.results[0].scalar is I32
        case Index():
            return statement.results[0] is value
    return False


def _is_short(array: Atom) -> bool:
    found = mapped_value(array)
    return found is not None and next(islice(found[0].body.walk(), _LONGEST, None), None) is None


def _is_view(array: Atom) -> bool:
    return _is_elementwise(array, _only_addresses)


def _read_through(b: Builder, is_transparent: Callable[[Atom], bool], element: Atom) -> Atom:
    while not element.shape and isinstance(op := defining_op(element), Index):
        if not is_transparent(op.array):
            break
        element = _computed(b, op.array, op.indices)
    return element


def _computed(b: Builder, array: Atom, indices: Atoms) -> Atom:
    """An element of a nest of maps, from their bodies."""
    found = mapped_value(array)
    assert found is not None
    if (known := b.recall(("element", array, indices))) is not None:
        return known[0]
    par, value = found[0], unwrapped(found[1])
    (row,) = replay(b, par.body, indices[:1], [value])
    is_nested = value.depth >= par.index.depth and mapped_value(value) is not None
    element = _computed(b, row, indices[1:]) if is_nested else b.index(row, *indices[1:])
    b.remember(("element", array, indices), (element,))
    return element


class _Uses:
    """Finds the maps whose every element is computed once if it is computed where it is read."""

    def __init__(self, body: Block) -> None:
        self.overwritten: set[Atom] = set()
        self._reads: defaultdict[Statement | None, set[Atoms | None]] = defaultdict(set)
        self._visit(body, [])

    def is_read_once(self, statement: Statement) -> bool:
        reads = self._reads[statement]
        return len(reads) == 1 and None not in reads

    def _visit(self, block: Block, levels: list[tuple[int, Var | None]]) -> None:
        """`levels` has the depth of each enclosing body that repeats, and a `Par`'s index."""
        for statement in block.statements:
            op = statement.op
            if isinstance(op, Index):
                around = [index for depth, index in levels if depth > op.array.depth]
                is_own = len(around) == len(op.array.shape) and set(around) == set(op.indices)
                self._reads[op.array.definition].add(op.indices if is_own else None)
                continue
            self._escape(op.operands())
            if isinstance(op, Update):
                self.overwritten.add(op.array)
            for output in op.outputs if isinstance(op, Par) else ():
                self.overwritten.update(output.destinations if isinstance(output, Scatter) else ())
            for inner in op.blocks():
                if isinstance(op, If | CustomVjp | Derived):
                    self._visit(inner, levels)
                else:
                    index = op.index if isinstance(op, Par) and inner is op.body else None
                    self._visit(inner, [*levels, (inner.params[0].depth, index)])
        self._escape(block.results)

    def _escape(self, atoms: Atoms) -> None:
        for atom in atoms:
            if isinstance(atom, Var) and atom.shape:
                self._reads[atom.definition].add(None)


class _ViewRemover(Rewriter):
    def __init__(self, b: Builder, body: Block) -> None:
        super().__init__(b)
        self._uses = _Uses(body)
        self._floor = b.depth + 1
        self._transparent: set[Atom] = set()

    def statement(self, statement: Statement) -> None:
        b = self.b
        depth = self._invariant_depth(statement)
        if depth < b.depth:
            with b.at(depth):
                super().statement(statement)
        else:
            super().statement(statement)
        if isinstance(statement.op, Par) and self._uses.overwritten.isdisjoint(statement.free):
            is_once = depth == b.depth and self._uses.is_read_once(statement)
            is_once &= all(_is_short(array) for array in self.atoms(statement.results))
            allows = (lambda s, _: is_scalar_code(s)) if is_once else _only_addresses
            arrays = self.atoms(statement.results)
            self._transparent.update(a for a in arrays if _is_elementwise(a, allows))

    def _invariant_depth(self, statement: Statement) -> int:
        b = self.b
        if b.depth == self._floor:
            return b.depth
        depth = max(self._floor, b.branch_depth, *(self.atom(v).depth for v in statement.free))
        return depth if depth < b.depth and is_total(statement) else b.depth

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        if isinstance(op := statement.op, Index):
            return [self._read(self.atom(op.array), self.atoms(op.indices))]
        return super().rewrite(statement)

    def _read(self, array: Atom, indices: Atoms) -> Atom:
        b = self.b
        element = _read_through(b, self._transparent.__contains__, b.index(array, *indices))
        op = defining_op(element)
        if element.shape or not isinstance(op, Index):
            return element
        match defining_op(op.array):
            case If(condition, Block(statements=[]), Block(statements=[])) as choice:
                assert op.array.definition is not None
                k = op.array.definition.results.index(op.array)
                arms = [partial(self._arm, arm.results[k], op.indices) for arm in choice.blocks()]
                return b.if_(condition, *arms)[0]
            case Reshape(source, shape) if source.depth < op.array.depth:
                split = len(shape) - len(source.shape) + 1
                if split > 1 and shape[split:] == source.shape[1:]:
                    flat = b.flat_index(op.indices[:split], shape)
                    return self._read(source, (flat, *op.indices[split:]))
        return element

    def _arm(self, array: Atom, indices: Atoms) -> list[Atom]:
        return [self._read(array, indices)]
