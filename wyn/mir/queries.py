"""Small questions about statements that several passes ask."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from wyn.mir.nodes import (
    Block,
    Call,
    Check,
    Function,
    Index,
    Literal,
    Loop,
    Operator,
    Par,
    Prim,
    Scatter,
    Statement,
    Update,
)
from wyn.mir.values import Atom, Const, Var, static_size

SMALL_ARRAY = 64  # elements that a kernel can keep in registers
_COMMUTATIVE = frozenset(("add", "mul", "min", "max", "and", "or", "xor"))


def overwritten(statement: Statement) -> Sequence[Atom]:
    """The arrays from which the statement's results start."""
    match statement.op:
        case Update(array):
            return [array]
        case Call(function, args):
            return [args[position] for position in function.traits.overwrites]
        case Loop(inits=inits):
            return [init for init in inits if init.shape]
        case Par(outputs=outputs):
            return [a for out in outputs if isinstance(out, Scatter) for a in out.destinations]
    return []


def reads_only_own_rows(par: Par, arrays: set[Var]) -> bool:
    """Whether all that it does with `arrays` is to read them at its own index."""
    outside = [*par.operands(), *par.body.results, *(v for b in par.blocks()[1:] for v in b.free)]
    return arrays.isdisjoint(outside) and all(
        (isinstance(op, Index) and op.indices[0] is par.index)
        or arrays.isdisjoint((*op.operands(), *(r for b in op.blocks() for r in b.results)))
        for op in (statement.op for statement in par.body.walk())
    )


def is_small(atom: Atom) -> bool:
    size = static_size(atom.shape)
    return size is not None and size <= SMALL_ARRAY


def is_table(literal: Literal) -> bool:
    """Whether all of its elements are constants."""

    def is_constant(atom: Atom) -> bool:
        if not isinstance(atom, Var):
            return True
        op = atom.definition.op if atom.definition else None
        return isinstance(op, Literal) and is_table(op)

    return all(map(is_constant, literal.elements))


def table_elements(literal: Literal) -> list[Const]:
    elements: list[Const] = []
    for atom in literal.elements:
        if isinstance(atom, Const):
            elements.append(atom)
        else:
            assert atom.definition is not None and isinstance(atom.definition.op, Literal)
            elements += table_elements(atom.definition.op)
    return elements


def needed_with_checks(block: Block, atoms: Iterable[Atom]) -> list[Statement]:
    """The statements of `block` that compute `atoms`, and its checks."""
    wanted = set(atoms)
    kept = []
    for statement in reversed(block.statements):
        unused = wanted.isdisjoint(statement.results) and wanted.isdisjoint(statement.sizes)
        if not unused or isinstance(statement.op, Check):
            kept.append(statement)
            wanted.update(statement.free)
    return kept[::-1]


def calls_procedure(statement: Statement) -> bool:
    return isinstance(statement.op, Call) and statement.op.function.traits.is_procedure


def reachable(entry: Function) -> list[Function]:
    """A function, and each that it calls at any depth, once."""
    found, seen = [entry], {entry}
    for function in found:
        for statement in function.body.walk():
            if isinstance(op := statement.op, Call) and op.function not in seen:
                seen.add(op.function)
                found.append(op.function)
    return found


def has_loops(block: Block) -> bool:
    return any(isinstance(s.op, Par | Loop) or calls_procedure(s) for s in block.walk())


def component_prims(operator: Operator) -> list[str] | None:
    """The primitive that combines each component, if the operator is no more than those."""
    body, count = operator.body, len(operator.neutral)
    names = []
    for position, result in enumerate(body.results):
        op = result.definition.op if isinstance(result, Var) and result.definition else None
        if not isinstance(op, Prim) or set(op.args) != set(body.params[position::count]):
            return None
        names.append(op.name)
    return names if all(isinstance(s.op, Prim) for s in body.statements) else None


def commutes(operator: Operator) -> bool:
    names = component_prims(operator) or [""]
    return operator.commutes or all(name in _COMMUTATIVE for name in names)


def is_separable(operator: Operator) -> bool:
    """Whether each component is a one-word scalar that is combined without the others."""
    body, count = operator.body, len(operator.neutral)
    if any(atom.shape or atom.scalar.words != 1 for atom in operator.neutral):
        return False
    for position, result in enumerate(body.results):
        read = {result, *(var for s in needed_with_checks(body, [result]) for var in s.free)}
        if not read & set(body.params) <= set(body.params[position::count]):
            return False
    return True
