"""Where each variable of the host-level code is, at one point of the plan."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from wyn.mir.nodes import Block, Check, If, Prim, Statement
from wyn.mir.values import Atom, Const, Var
from wyn.plan.nodes import HOST_PRIMS, Operand, Register, is_host_type


@dataclass(slots=True)
class Places:
    """A scalar may be both in a register and in a slot of the state buffer.

    A *floating* variable is nowhere: it is cheap, so each kernel that needs it computes it.
    """

    registers: dict[Atom, Register] = field(default_factory=dict)
    slots: dict[Atom, Operand] = field(default_factory=dict)  # the first word of each
    floating: dict[Atom, Statement] = field(default_factory=dict)

    def copy(self) -> Places:
        return Places(self.registers.copy(), self.slots.copy(), self.floating.copy())

    def on_host(self, atom: Atom) -> bool:
        return is_host_type(atom.scalar) if isinstance(atom, Const) else atom in self.registers

    def operand(self, atom: Atom) -> Operand:
        """Of a scalar that is `on_host`."""
        found: Operand = atom.value if isinstance(atom, Const) else self.registers[atom]
        return found

    def host_can_run(self, statement: Statement, also: set[Atom] | None = None) -> bool:
        """Whether it is integer arithmetic on what the host has, or has in `also`."""
        if not all(self.on_host(var) or var in (also or ()) for var in statement.free):
            return False
        return _is_host_code(statement)

    def host_values(self, block: Block, given: Iterable[Atom]) -> set[Atom]:
        """Those of a block's variables that will be in registers, if `given` are."""
        found = {*given, *block.sizes}
        for statement in block.statements:
            found.update(statement.sizes)
            if self.host_can_run(statement, found):
                found.update(statement.results)
        return found

    def sources(self, atoms: Iterable[Atom]) -> tuple[list[Var], list[Statement]]:
        """The placed variables that `atoms` come from, and the floating statements on the way."""
        placed: dict[Var, None] = {}
        statements: dict[Statement, None] = {}

        def visit(atom: Atom) -> None:
            if not isinstance(atom, Var) or atom in placed:
                return
            if atom in self.registers or atom in self.slots:
                for size in atom.shape:
                    visit(size)
                placed[atom] = None
            elif (statement := self.floating[atom]) not in statements:
                for var in statement.free:
                    visit(var)
                statements[statement] = None

        for atom in atoms:
            visit(atom)
        return list(placed), list(statements)


def _is_host_code(statement: Statement) -> bool:
    op = statement.op
    atoms = [*op.operands(), *statement.results, *(r for b in op.blocks() for r in b.results)]
    if any(atom.shape or not is_host_type(atom.scalar) for atom in atoms):
        return False
    if isinstance(op, If):
        return all(_is_host_code(inner) for block in op.blocks() for inner in block.statements)
    return isinstance(op, Check) or (isinstance(op, Prim) and op.name in HOST_PRIMS)
