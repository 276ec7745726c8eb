"""What the structure of a body says about how to run it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from wyn.mir.analysis.cost import static_work
from wyn.mir.nodes import Block, If, Index, Loop, Par, Prim, Scatter, Statement, operator_of
from wyn.mir.queries import has_loops, is_separable, overwritten
from wyn.mir.sizes import dependents
from wyn.mir.values import Atom, Const, Shape, Var

TINY = 32  # iterations that are not worth sharing out
TOO_FEW = "it has too few elements to be worth sharing out"


def is_for_one_thread(statement: Statement) -> bool:
    """Whether each thread of a workgroup can run it alone, for scalars that all then have."""
    inner = (s for block in statement.op.blocks() for s in block.walk())
    return (
        not any(result.shape for result in statement.results)
        and static_work(statement) <= TINY
        and not any(map(overwritten, inner))
    )


def suits_a_group(statements: Sequence[Statement]) -> bool:
    """Whether a workgroup can share each of the outermost operators."""
    for statement in statements:
        op = statement.op
        if not isinstance(op, Par):
            if not all(suits_a_group(block.statements) for block in op.blocks()):
                return False
            continue
        for output in op.outputs:
            operator = operator_of(output)
            if operator is not None and any(atom.shape for atom in operator.neutral):
                return False
            if isinstance(output, Scatter) and not (
                is_separable(operator) if operator else is_stored_whole(output)
            ):
                return False
    return True


def is_stored_whole(scatter: Scatter) -> bool:
    """Whether plain stores from many threads leave one whole value at each index."""
    value, *others = scatter.values
    return scatter.unique or not (others or value.shape or value.scalar.words > 1)


def has_independent_steps(loop: Loop) -> bool:
    """Whether all that its steps do is to store, each in places of its own."""
    return 0 < loop.hints.stores == len(loop.carries)


def perfect_nest(par: Par) -> list[Par]:
    """A map, and the maps directly inside it with nothing between them but a few scalars."""
    nest, bound = [par], {par.index}
    while nest[-1].body.statements:
        *before, last = nest[-1].body.statements
        bound.update(result for statement in before for result in statement.results)
        if not (
            isinstance(last.op, Par)
            and last.op.is_map
            and last.results == nest[-1].body.results
            and last.op.size not in bound
            and len(before) <= 8
            and all(isinstance(statement.op, Prim | Index) for statement in before)
        ):
            break
        nest.append(last.op)
        bound.add(last.op.index)
    return nest


def shared_shapes(block: Block) -> Iterator[Shape]:
    """The sizes of each operator, or nest of maps, whose elements a workgroup would share."""
    for op in (statement.op for statement in block.statements):
        if isinstance(op, Par):
            yield tuple(par.size for par in (perfect_nest(op) if op.is_map else [op]))
        else:
            yield from (shape for inner in op.blocks() for shape in shared_shapes(inner))


def operator_depth(block: Block) -> int:
    """How deep operators of more than a few elements nest, outside any sequential loop."""
    depths = [
        isinstance(s.op, Par) + operator_depth(inner)
        for s in block.statements
        if isinstance(s.op, Par | If) and static_work(s) > TINY
        for inner in s.op.blocks()
    ]
    return max(depths, default=0)


@dataclass(frozen=True, slots=True)
class _Read:
    """A load in an inner loop: the axes of the space on which it, and its last index, depend."""

    axes: frozenset[int]
    last_axes: frozenset[int]


Stored = Mapping[Atom, tuple[Atom, int]]  # as in a `Nest`
_INNER = -1  # stands for the index of any inner loop


def _inner_reads(
    statements: Sequence[Statement], indices: Sequence[Var], stored: Stored
) -> list[_Read]:
    depends: dict[Atom, frozenset[int]] = {i: frozenset([axis]) for axis, i in enumerate(indices)}
    depends.update((atom, frozenset(range(axes))) for atom, (_, axes) in stored.items())
    reads: list[_Read] = []

    def of(atoms: Sequence[Atom]) -> frozenset[int]:
        return frozenset().union(*(depends.get(atom, ()) for atom in atoms))

    def visit(statement: Statement) -> None:
        op = statement.op
        axes = of(statement.free)
        if isinstance(op, Par | Loop):
            depends[op.index] = frozenset([_INNER])
            depends.update(dict.fromkeys(op.body.params[1:], axes | {_INNER}))
        for block in op.blocks():
            for inner in block.statements:
                visit(inner)
        if isinstance(op, Index) and _INNER in axes and not statement.results[0].shape:
            reads.append(_Read(axes, of(op.indices[-1:])))
        depends.update(dict.fromkeys(statement.results, axes))

    for statement in statements:
        visit(statement)
    return reads


def sharing_axes(statements: Sequence[Statement], indices: Sequence[Var]) -> list[int]:
    """The axes along which neighbouring points load the same, or adjacent, elements in a loop."""
    reads = _inner_reads(statements, indices, {})
    return [
        axis
        for axis in range(len(indices))
        if any(axis not in read.axes or read.last_axes == {axis} for read in reads)
    ]


def coalesces_by_thread(
    statements: Sequence[Statement], indices: Sequence[Var], stored: Stored
) -> bool:
    """Whether, with a thread for each point, no thread walks a row that is all its own."""
    axes = set(range(len(indices)))
    return bool(axes) and all(
        not axes <= read.axes or _INNER not in read.last_axes
        for read in _inner_reads(statements, indices, stored)
    )


def runs_in_step(block: Block, roots: set[Var]) -> bool:
    """Whether the block's loops take the same course whatever the values of `roots`."""
    fixed = {*block.free, *block.params} - roots
    varying = dependents(block.statements, roots)
    fixed.update(r for statement in block.statements for r in statement.results if r not in varying)
    for statement in block.walk():
        op = statement.op
        if isinstance(op, Par | Loop):
            course = op.size if isinstance(op, Par) else op.count
        elif isinstance(op, If) and any(map(has_loops, op.blocks())):
            course = op.condition
        else:
            continue
        if not isinstance(course, Const) and course not in fixed:
            return False
    return True
