"""Reshapes nests of operators so that more of their work is parallel, and on scalars."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from wyn.mir.builder import Builder, as_array
from wyn.mir.folding import prim_of
from wyn.mir.nodes import (
    Block,
    If,
    Index,
    Operator,
    Output,
    Par,
    Prim,
    Reduce,
    Reshape,
    Scan,
    Scatter,
    Statement,
    operator_of,
)
from wyn.mir.queries import component_prims, defining_op, has_loops
from wyn.mir.rewriter import Rewriter
from wyn.mir.sizes import dependents, needed_for
from wyn.mir.values import ZERO, Atom, Const, Var, const


def _columnwise(operator: Operator) -> Par | None:
    """The map that is the whole operator, if it combines two rows element by element."""
    body = operator.body
    if len(body.statements) != 1 or body.statements[0].results != body.results:
        return None
    par = body.statements[0].op
    if not (isinstance(par, Par) and par.is_map) or not set(body.params).isdisjoint(
        par.body.results
    ):
        return None
    for statement in par.body.walk():
        op = statement.op
        if isinstance(op, Index) and op.indices[0] is par.index:
            continue
        used = (*op.operands(), *(result for block in op.blocks() for result in block.results))
        if not {*body.params, par.index}.isdisjoint(used):
            return None
    return par


class _ColumnOperator(Rewriter):
    """Copies a columnwise operator's map, with elements in place of the rows that it reads."""

    def __init__(self, b: Builder, elements: dict[Var, Atom]) -> None:
        super().__init__(b)
        self._elements = elements

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        op = statement.op
        if isinstance(op, Index) and op.array in self._elements:
            return [self.b.index(self._elements[op.array], *self.atoms(op.indices[1:]))]
        return super().rewrite(statement)


def _for_column(b: Builder, operator: Operator, columns: Par, column: Atom) -> Operator:
    def combine(left: list[Atom], right: list[Atom]) -> list[Atom]:
        elements = dict(zip(operator.body.params, [*left, *right], strict=True))
        return _ColumnOperator(b, elements).inline(columns.body, [column])

    neutral = [b.index(atom, column) for atom in operator.neutral]
    return b.operator(neutral, combine, commutes=operator.commutes)


def by_column(b: Builder, par: Par) -> list[Atom] | None:
    """Turn a reduction or scan of rows into one for each column, whose operator is on elements."""
    (output,) = par.outputs
    operator = operator_of(output)
    columns = _columnwise(operator) if operator is not None else None
    if operator is None or columns is None:
        return None
    if isinstance(output, Scatter):
        return _histogram_by_column(b, par, output, operator, columns)
    assert isinstance(output, Reduce | Scan)

    rows = _stored(b, par)

    def fold_column(column: Var) -> list[Atom]:
        inner = _for_column(b, operator, columns, column)

        def element(index: Var) -> list[Output]:
            return [type(output)(tuple(b.index(array, index, column) for array in rows), inner)]

        folded = b.par(par.size, element, par.label)
        made = folded[0].definition if isinstance(folded[0], Var) else None
        assert made is not None and isinstance(made.op, Par)
        return by_column(b, made.op) or folded

    results = b.map(columns.size, fold_column, par.label)
    if isinstance(output, Reduce):
        return results

    def transposed(index: Var) -> list[Atom]:
        return b.map(columns.size, lambda j: [b.index(a, j, index) for a in results], par.label)

    return b.map(par.size, transposed, par.label)


def _stored(b: Builder, par: Par) -> list[Atom]:
    """What the body gives, as arrays. Fusion takes them apart again where that is free."""
    return b.map(par.size, lambda index: Rewriter(b).inline(par.body, [index]), par.label)


def _histogram_by_column(
    b: Builder, par: Par, output: Scatter, operator: Operator, columns: Par
) -> list[Atom] | None:
    """A histogram of rows as one of their elements, if every column has the same neutral."""
    if not all(map(_is_uniform, operator.neutral)):
        return None
    arrays, count, width = _stored(b, par), len(output.values), columns.size
    inner = _for_column(b, operator, columns, ZERO)

    def element(flat: Var) -> list[Output]:
        row, column = b.div(flat, width), b.prim("mod", flat, width)
        values = tuple(b.index(array, row, column) for array in arrays[:count])
        indices = (*(b.index(array, row) for array in arrays[count:]), column)
        return [Scatter(values, indices, output.destinations, inner)]

    results = b.par(b.size_product(par.size, width), element, par.label)
    made = as_array(results[0]).definition
    assert made is not None and isinstance(made.op, Par)
    return by_column(b, made.op) or results


def _is_uniform(atom: Atom) -> bool:
    """Whether it is one value, replicated."""
    op = atom.definition.op if isinstance(atom, Var) and atom.definition else None
    if isinstance(op, Reshape):
        return _is_uniform(op.array)
    if isinstance(op, Par) and op.is_map and atom.shape:
        varying = dependents(op.body.statements, {op.index})
        return varying.isdisjoint(op.body.results) and all(map(_is_uniform, op.body.results))
    return not atom.shape


def as_one_reduction(b: Builder, par: Par) -> list[Atom] | None:
    """A reduction of reductions by one operator, as a single one that can be cut anywhere.

    It must read only whole rows of stored arrays in order. Then its length fits an `i32`, and
    addresses cancel the division that splits its index.
    """
    (output,) = par.outputs
    if not isinstance(output, Reduce) or len(par.body.statements) != 1:
        return None
    (statement,) = par.body.statements
    inner = statement.op
    if not isinstance(inner, Par) or statement.results != output.values:
        return None
    (nested, *others) = inner.outputs
    if others or not isinstance(nested, Reduce) or inner.size is par.index:
        return None
    operator = output.operator
    names = component_prims(operator)
    if (
        not names
        or names != component_prims(nested.operator)
        or operator.neutral != nested.operator.neutral
    ):
        return None
    pair, ops = (par.index, inner.index), [s.op for s in inner.body.statements]
    reads = [op for op in ops if isinstance(op, Index) and op.indices[:2] == pair]
    if not reads or any(read.array.shape[:2] != (par.size, inner.size) for read in reads):
        return None
    rest = [atom for op in ops for atom in (op.operands()[3:] if op in reads else op.operands())]
    if not all(isinstance(op, Prim | Index) for op in ops) or not set(pair).isdisjoint(rest):
        return None
    copy = Rewriter(b).operator(operator)

    def element(flat: Var) -> list[Output]:
        copier = Rewriter(b)
        copier.bind([par.index], [b.div(flat, inner.size)])
        return [Reduce(tuple(copier.inline(inner.body, [b.prim("mod", flat, inner.size)])), copy)]

    return b.par(b.size_product(par.size, inner.size), element, par.label)


def single_terms(b: Builder, statement: Statement) -> list[Atom] | None:
    """The results of a `Par`, with each sum whose terms are zero but at one index as that term."""
    par = statement.op
    assert isinstance(par, Par)
    results: dict[Atom, Atom] = {}
    for output, (result, *_) in par.grouped(statement.results):
        if (at := _only_index(par, output)) is None or par.body.can_fail:
            continue
        needed = needed_for(par.body.statements, output.values)
        if len(par.outputs) == 1 or not has_loops(Block((), needed, ())):
            term = partial(Rewriter(b).inline, Block(par.body.params, needed, output.values), [at])
            zero = partial(Rewriter(b).atoms, [const(result.scalar, 0)])
            (results[result],) = b.if_(b.prim("in_range", at, par.size), term, zero)
    return [results.get(result, result) for result in statement.results] if results else None


def _only_index(par: Par, output: Output) -> Atom | None:
    if not isinstance(output, Reduce) or len(output.values) > 1:
        return None
    match defining_op(output.values[0]), output.operator.neutral:
        case Prim("select", (test, _, Const(value=0))), [Const(value=0)]:
            pass
        case If(test, _, Block(statements=[], results=[Const(value=0)])), [Const(value=0)]:
            pass
        case _:
            return None
    prim = prim_of(test)
    if prim is None or prim.name != "eq" or component_prims(output.operator) != ["add"]:
        return None
    first, second = prim.args
    at = second if first is par.index else first if second is par.index else None
    return at if at is not None and at.depth < par.index.depth else None
