"""Local rewrites that expose parallelism or remove copies."""

from __future__ import annotations

from collections.abc import Sequence

from wyn.mir.builder import Builder, as_array
from wyn.mir.nodes import (
    Atoms,
    Function,
    Index,
    Loop,
    Operator,
    Output,
    Par,
    Reduce,
    Scan,
    Statement,
    operator_of,
)
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Var
from wyn.soac.bounds import Bounds


def simplify(function: Function) -> Function:
    return _Simplifier(function).function(function)


class _Simplifier(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__(Builder(function.site))
        self._bounds = Bounds(function)

    def statement(self, statement: Statement) -> None:
        if statement not in self._bounds.proven:
            super().statement(statement)

    def loop(self, loop: Loop) -> list[Atom]:
        """Drops carries that never change, unless the loop's checks would go with them."""
        pairs = zip(loop.carries, loop.next_carries, strict=True)
        fixed = {k for k, (carry, after) in enumerate(pairs) if carry is after}
        if loop.count is None or not fixed or loop.body.can_fail:
            return super().loop(loop)
        inits = self.atoms(loop.inits)

        def with_fixed(changing: Sequence[Atom]) -> list[Atom]:
            rest = iter(changing)
            return [*(init if k in fixed else next(rest) for k, init in enumerate(inits)), *rest]

        def without_fixed(atoms: Sequence[Atom]) -> list[Atom]:
            return [atom for k, atom in enumerate(atoms) if k not in fixed]

        def body(index: Var, carries: list[Atom]) -> list[Atom]:
            return without_fixed(self.inline(loop.body, [index, *with_fixed(carries)]))

        count, changing = self.atom(loop.count), without_fixed(inits)
        return with_fixed(
            self.b.loop(count, changing, body, reverse=loop.reverse, hints=loop.hints)
        )

    def par(self, par: Par) -> list[Atom]:
        copied = _copied_arrays(par)
        if copied is not None:
            size = self.atom(par.size)
            return [self.b.reshape(a, (size, *a.shape[1:])) for a in self.atoms(copied)]
        results = super().par(par)
        made = as_array(results[0]).definition if results and results[0].shape else None
        if made is not None and isinstance(made.op, Par) and len(made.op.outputs) == 1:
            return _by_column(self.b, made.op) or results
        return results


def _copied_arrays(par: Par) -> Atoms | None:
    """The arrays that `par` copies, if that is all it does."""
    if not par.is_map or par.body.can_fail:
        return None
    arrays = []
    for value in par.body.results:
        read = value.definition.op if isinstance(value, Var) and value.definition else None
        if not (isinstance(read, Index) and read.indices == (par.index,)):
            return None
        if read.array.shape[0] is not par.size or read.array not in par.body.free:
            return None
        arrays.append(read.array)
    return tuple(arrays)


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


def _by_column(b: Builder, par: Par) -> list[Atom] | None:
    """Turn a reduction or scan of rows into one for each column, whose operator is on elements."""
    (output,) = par.outputs
    operator = operator_of(output)
    columns = _columnwise(operator) if operator is not None else None
    if operator is None or columns is None or not isinstance(output, Reduce | Scan):
        return None

    def row(index: Var) -> Atoms:
        return tuple(Rewriter(b).inline(par.body, [index]))

    rows = b.map(par.size, row, par.label)

    def fold_column(column: Var) -> list[Atom]:
        def combine(left: list[Atom], right: list[Atom]) -> list[Atom]:
            elements = dict(zip(operator.body.params, [*left, *right], strict=True))
            return _ColumnOperator(b, elements).inline(columns.body, [column])

        neutral = [b.index(atom, column) for atom in operator.neutral]
        inner = b.operator(neutral, combine, commutes=operator.commutes)

        def element(index: Var) -> list[Output]:
            return [type(output)(tuple(b.index(array, index, column) for array in rows), inner)]

        folded = b.par(par.size, element, par.label)
        made = folded[0].definition if isinstance(folded[0], Var) else None
        assert made is not None and isinstance(made.op, Par)
        return _by_column(b, made.op) or folded

    results = b.map(columns.size, fold_column, par.label)
    if isinstance(output, Reduce):
        return results

    def transposed(index: Var) -> list[Atom]:
        return b.map(columns.size, lambda j: [b.index(a, j, index) for a in results], par.label)

    return b.map(par.size, transposed, par.label)
