"""Fuses a filter into the reductions that read it, so that it is never stored.

A rejected element contributes the neutral element, and the filter's length becomes a count.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from wyn.mir.builder import Builder
from wyn.mir.nodes import Block, Filter, Function, Index, Output, Par, Reduce, Statement
from wyn.mir.queries import component_prims, has_loops, overwritten, reads_only_own_rows
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import ONE, ZERO, Atom, Var, const
from wyn.opt.record import FusionRecord

_IDENTITIES = {"add": 0, "xor": 0, "mul": 1}
_IDEMPOTENT = ("min", "max", "and", "or")


def fuse_filters(function: Function, record: FusionRecord) -> Function | None:
    """The fused function, or None if there is nothing to fuse."""
    blocks = [function.body, *(b for s in function.body.walk() for b in s.op.blocks())]
    readers = dict(pair for block in blocks for pair in _fusible(block))
    return _Fuser(function, readers, record).function(function) if readers else None


def _fusible(block: Block) -> Iterator[tuple[Statement, list[Statement]]]:
    """Each filter that need not be stored, with its readers."""
    for position, statement in enumerate(block.statements):
        op, arrays = statement.op, set(statement.results)
        if not (isinstance(op, Par) and [type(output) for output in op.outputs] == [Filter]):
            continue
        later = block.statements[position + 1 :]
        readers = [s for s in later if not arrays.isdisjoint(s.free)]
        between = later[: later.index(readers[-1])] if readers else []
        if (
            arrays.isdisjoint(block.results)
            and all(_reduces_elements(reader, statement) for reader in readers)
            and not (readers and has_loops(op.body))  # too dear to compute for each of them
            and not any(map(overwritten, between))
        ):
            yield statement, readers


def _reduces_elements(reader: Statement, source: Statement) -> bool:
    """Whether it reduces the filter's elements, with no regard to their positions."""
    par, arrays = reader.op, set(source.results)
    if not (isinstance(par, Par) and par.size is source.sizes[0]):
        return False
    used = [result for block in par.blocks() for result in block.results]
    for inner in par.body.walk():
        op = inner.op
        used += op.indices[1:] if isinstance(op, Index) and op.array in arrays else op.operands()
        used += [result for block in op.blocks() for result in block.results]
    return (
        par.index not in used
        and reads_only_own_rows(par, arrays)
        and all(map(_absorbs_neutrals, par.outputs))
    )


def _absorbs_neutrals(output: Output) -> bool:
    """Whether it is a reduction that more neutral elements provably leave as it is."""
    if not isinstance(output, Reduce) or not (names := component_prims(output.operator)):
        return False
    return all(
        name in _IDEMPOTENT
        or (name in _IDENTITIES and neutral is const(neutral.scalar, _IDENTITIES[name]))
        for name, neutral in zip(names, output.operator.neutral, strict=True)
    )


class _Fuser(Rewriter):
    def __init__(
        self, function: Function, readers: dict[Statement, list[Statement]], record: FusionRecord
    ) -> None:
        super().__init__(Builder(function.site))
        self._filters, self._record = readers, record
        self._sources = {reader: source for source, own in readers.items() for reader in own}
        self._elements: dict[Var, Atom] = {}

    def statement(self, statement: Statement) -> None:
        if statement not in self._filters:
            return super().statement(statement)
        b = self.b
        b.site = statement.site
        par, _ = _parts(statement)
        adding = b.operator([ZERO], lambda left, right: [b.add(*left, *right)], commutes=True)

        def count(index: Var) -> list[Output]:
            return [Reduce((b.select(self._test(statement, index), ONE, ZERO),), adding)]

        (kept,) = b.par(self.atom(par.size), count, par.label)
        # The `min` changes nothing, but bounds the arrays that have this size.
        self.env[statement.sizes[0]] = b.size(b.prim("min", kept, self.atom(par.size)))

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        op = statement.op
        if isinstance(op, Index) and op.array in self._elements:
            return [self.b.index(self._elements[op.array], *self.atoms(op.indices[1:]))]
        if isinstance(op, Par) and statement in self._sources:
            self._record.note(self._sources[statement].site, statement.site)
            return self._reduce(op, self._sources[statement])
        return super().rewrite(statement)

    def _test(self, source: Statement, index: Var) -> Atom:
        """Compute one element of a filter, and give whether it is kept."""
        par, output = _parts(source)
        self.inline(par.body, [index])
        self._elements.update(zip(source.results, self.atoms(output.values), strict=True))
        return self.atom(output.keep)

    def _reduce(self, par: Par, source: Statement) -> list[Atom]:
        operators = [operator for operator in self.operators(par) if operator is not None]
        neutrals = [atom for operator in operators for atom in operator.neutral]

        def body(index: Var) -> list[Output]:
            keep = self._test(source, index)
            values = iter(self.b.if_(keep, lambda: self.inline(par.body, [index]), neutrals.copy))
            return [Reduce(tuple(next(values) for _ in op.neutral), op) for op in operators]

        return self.b.par(self.atom(_parts(source)[0].size), body, par.label)


def _parts(source: Statement) -> tuple[Par, Filter]:
    assert isinstance(source.op, Par) and isinstance(source.op.outputs[0], Filter)
    return source.op, source.op.outputs[0]
