"""How the arrays that maps produce are used."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from wyn.mir.nodes import (
    Atoms,
    Block,
    Index,
    Loop,
    Par,
    Reshape,
    Statement,
)
from wyn.mir.queries import overwritten
from wyn.mir.values import Atom, Var

Path = tuple[Statement, ...]
"""A statement, after the statements that enclose it."""


@dataclass(frozen=True, slots=True)
class Read:
    """`indices` are into `through`, which is the array itself or a reshape of it."""

    path: Path
    blocks: tuple[Block, ...]  # the one that holds each statement of the path
    through: Var
    indices: Atoms


def reshaped_source(array: Var, indexed: int) -> Var | None:
    """The array that `array` reshapes, if a read with so many indices is also a read of that."""
    if array.definition is None or not isinstance(array.definition.op, Reshape):
        return None
    source, rest = array.definition.op.array, array.shape[indexed:]
    return source if source.shape[len(source.shape) - len(rest) :] == rest else None


class Uses:
    """An array `escapes` if it is needed whole, and not only element by element."""

    def __init__(self, body: Block) -> None:
        self.reads: defaultdict[Var, list[Read]] = defaultdict(list)
        self.escapes: set[Atom] = set()
        self.overwrites: defaultdict[Atom, list[Statement]] = defaultdict(list)
        self.order: dict[Statement, int] = {}
        self.depth: dict[Atom, int] = {}  # how many statements enclose each binding
        self._visit(body, (), ())

    def _visit(self, block: Block, path: Path, outer: tuple[Block, ...]) -> None:
        blocks = (*outer, block)
        self.depth.update(dict.fromkeys((*block.params, *block.sizes), len(path)))
        for statement in block.statements:
            self.order[statement] = len(self.order)
            for var in (*statement.results, *statement.sizes):
                self.depth[var] = len(path)
            op = statement.op
            if isinstance(op, Index):
                self._read(op.array, Read((*path, statement), blocks, op.array, op.indices))
            elif not isinstance(op, Reshape):
                self._escape(op.operands())
                for array in () if isinstance(op, Loop) else overwritten(statement):
                    self.overwrites[array].append(statement)
                for inner in op.blocks():
                    self._visit(inner, (*path, statement), blocks)
        self._escape(block.results)

    def _read(self, array: Var, read: Read) -> None:
        indexed = len(array.shape) - (len(read.through.shape) - len(read.indices))
        if not indexed:  # the read picks the whole of it, from behind axes of length one
            self._escape((array,))
        elif (source := reshaped_source(array, indexed)) is not None:
            self._read(source, read)
        elif array.definition is not None and isinstance(array.definition.op, Reshape):
            self._escape((array,))
        else:
            self.reads[array].append(read)

    def _escape(self, atoms: Atoms) -> None:
        for atom in atoms:
            if atom.shape:
                self.escapes.add(atom)
                definition = atom.definition if isinstance(atom, Var) else None
                if definition is not None and isinstance(definition.op, Reshape):
                    self._escape((definition.op.array,))


def iteration_index(statement: Statement) -> Var | None:
    return statement.op.index if isinstance(statement.op, Par | Loop) else None
