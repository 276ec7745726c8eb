"""Copying blocks, or the part of one that computes given values."""

from __future__ import annotations

from collections.abc import Sequence

from wyn.mir.builder import Builder
from wyn.mir.dead_code import pruned
from wyn.mir.nodes import Atoms, Block, Check, Statement
from wyn.mir.queries import needed_with_checks
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Var


def copy_block(copier: Rewriter, block: Block) -> Block:
    """A copy of a derivative's body, without dead code, that belongs to no statement."""
    params = [Var(old.scalar, copier.atoms(old.shape), old.name) for old in block.params]
    copy = copier.b.block(params, lambda: copier.inline(block, params))
    return pruned(copy, copy.results)


def copy_slice(
    copier: Rewriter, block: Block, args: Sequence[Atom], atoms: Sequence[Atom]
) -> Atoms:
    """Emit as much of `block(*args)` as `atoms` need, and return their copies."""
    copier.bind(block.params, args, block.sizes)
    copier.statements(needed_with_checks(block, atoms))
    return copier.atoms(atoms)


def replay(b: Builder, block: Block, args: Sequence[Atom], atoms: Sequence[Atom]) -> Atoms:
    """`copy_slice`, for a block whose free variables are in the builder's scope."""
    return copy_slice(Rewriter(b), block, args, atoms)


class Unchecked(Rewriter):
    """Leaves checks out, for code that may run where the original would not have."""

    def statement(self, statement: Statement) -> None:
        if not isinstance(statement.op, Check):
            super().statement(statement)


def inputs(statement: Statement) -> list[Var]:
    """The variables that a statement reads, not counting the sizes of its results."""
    op = statement.op
    atoms = [*op.operands(), *(var for block in op.blocks() for var in block.free)]
    return [atom for atom in atoms if isinstance(atom, Var)]
