"""Small questions about statements that several passes ask."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from wyn.mir.folding import prim_of
from wyn.mir.nodes import (
    Block,
    Call,
    Check,
    Function,
    If,
    Index,
    Literal,
    Loop,
    Op,
    Operator,
    Par,
    Prim,
    Reshape,
    Scatter,
    Statement,
    Update,
)
from wyn.mir.values import ONE, Atom, Const, Shape, Var, i32, static_size, unwritten

SMALL_ARRAY = 64  # elements that a kernel can keep in registers
_COMMUTATIVE = frozenset(("add", "mul", "min", "max", "and", "or", "xor"))


def defining_op(atom: Atom) -> Op | None:
    return atom.definition.op if isinstance(atom, Var) and atom.definition else None


def unwrapped(atom: Atom) -> Atom:
    """`atom`, before any coercion of its sizes."""
    while isinstance(op := defining_op(atom), Reshape) and len(op.array.shape) == len(op.shape):
        atom = op.array
    return atom


def trips(op: Par | Loop) -> Atom | None:
    return op.size if isinstance(op, Par) else op.count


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


def filled_with(array: Atom) -> Const | None:
    """The constant that is its every element, if that is evident."""
    if isinstance(array, Const):
        return array
    maker = array.definition
    if maker is None or not (isinstance(maker.op, Par) and maker.op.is_map):
        return None
    return filled_with(maker.op.body.results[maker.results.index(array)])


def is_unwritten(array: Atom) -> bool:
    """Whether it is an array on whose contents no result depends."""
    return bool(array.shape) and filled_with(array) is unwritten(array.scalar)


def updated_from(array: Atom) -> Sequence[Atom]:
    """The arrays whose storage `array` may take over."""
    if not isinstance(array, Var) or (statement := array.definition) is None:
        return []
    position = statement.results.index(array)
    match statement.op:
        case Update(source) | Reshape(source):
            return [source]
        case If(_, then, otherwise):
            return [then.results[position], otherwise.results[position]]
        case Loop(inits=inits):
            return inits[position : position + 1]
        case Par() as par:
            for output, results in par.grouped(statement.results):
                if isinstance(output, Scatter) and array in results:
                    return [output.destinations[results.index(array)]]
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


def flattened(array: Atom) -> Var | None:
    """The array whose first two axes are joined in `array`, if that is how it is made."""
    op = defining_op(array)
    if not isinstance(op, Reshape) or len(op.array.shape) < 2 or op.shape[1:] != op.array.shape[2:]:
        return None
    height, width = op.array.shape[:2]
    return op.array if op.shape and rows_of(op.shape[0], width) is height else None


def rows_of(count: Atom, width: Atom) -> Atom | None:
    """The size that was multiplied by `width` to make the size `count`, if that is evident."""
    if width is ONE or count is width:
        return count if width is ONE else ONE
    if isinstance(count, Const) and isinstance(width, Const):
        return (
            i32(count.value // width.value)
            if width.value and not count.value % width.value
            else None
        )
    match prim_of(count):
        case Prim("max", (product, Const(value=0))):
            match prim_of(product):
                case Prim("mul", (height, factor)) if factor is width and height.is_natural:
                    return height
    return None


def grid_of(par: Par) -> tuple[Shape, list[Atom | None]]:
    """The axes of a `Par` whose body takes its index apart, and its variable for each, if any."""
    prims = {
        (op.name, op.args): s.results[0]
        for s in par.body.statements
        if isinstance(op := s.op, Prim)
    }
    shape: Shape = (par.size,)
    point: list[Atom | None] = [par.index]
    for name, (flat, *widths) in prims:
        is_split = name in ("div", "mod") and flat is point[0] and widths[0].is_natural
        if is_split and (height := rows_of(shape[0], widths[0])) is not None:
            shape = (height, widths[0], *shape[1:])
            point[:1] = [prims.get((part, (flat, widths[0]))) for part in ("div", "mod")]
    return shape, point


def is_total(statement: Statement) -> bool:
    """Whether it may run anywhere: it neither fails, nor relies on a check for shapes to agree."""
    if statement.can_fail:
        return False
    for each in statement.walk():
        if isinstance(each.op, Update) or calls_procedure(each):
            return False
        if isinstance(each.op, Reshape) and flattened(each.results[0]) is None:
            return False
    return True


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
