"""Vertical fusion: puts the body of each delayed map where its elements are read."""

from __future__ import annotations

from collections.abc import Sequence

from wyn.base.source import Site
from wyn.mir.builder import Builder
from wyn.mir.nodes import Atoms, Block, Function, Index, Par, Reshape, Statement
from wyn.mir.queries import needed_with_checks
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Var
from wyn.opt.delay import Delays, inner_map
from wyn.opt.reads import reshaped_source
from wyn.opt.record import FusionRecord


def fuse_producers(
    function: Function, record: FusionRecord, *, keeps_order: bool = False
) -> Function | None:
    """The fused function, or None if there is nothing to fuse."""
    delays = Delays(function.body, keeps_order=keeps_order)
    if not (delays.cheap or delays.once):
        return None
    return _Fuser(function, delays, record).function(function)


class _Fuser(Rewriter):
    def __init__(self, function: Function, delays: Delays, record: FusionRecord) -> None:
        super().__init__(Builder(function.site))
        self._delays, self._record = delays, record
        # A map inside a delayed one is met many times. Each time, its elements are new values.
        self._copies: dict[Statement, object] = {}
        self._consumers: list[Site] = []

    def statement(self, statement: Statement) -> None:
        self._compute_ahead(statement)
        op = statement.op
        if isinstance(op, Par):
            self._copies[statement] = object()
        if statement in self._delays.unstored:
            return
        if isinstance(op, Reshape) and self._is_unstored(op.array):
            return
        if isinstance(op, Par):
            self._consumers.append(statement.site)
            super().statement(statement)
            self._consumers.pop()
        else:
            super().statement(statement)

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        if isinstance(statement.op, Index):
            return [self._read(statement.op.array, self.atoms(statement.op.indices))]
        return super().rewrite(statement)

    def _is_unstored(self, array: Var) -> bool:
        definition = array.definition
        if definition is not None and isinstance(definition.op, Reshape):
            return self._is_unstored(definition.op.array)
        return definition in self._delays.unstored

    def _compute_ahead(self, statement: Statement) -> None:
        for producer, read in self._delays.ahead.get(statement, ()):
            once = self._delays.once[producer]
            indices = self.atoms(read.indices)
            if read.through.definition is not producer:
                _, indices = self._through_reshapes(read.through, indices)
            self._elements(producer, once.positions, indices[: once.rank])

    def _through_reshapes(self, array: Var, indices: Atoms) -> tuple[Var, Atoms]:
        while (source := reshaped_source(array, len(indices))) is not None:
            axes = len(source.shape) - (len(array.shape) - len(indices))
            shape, source_shape = self.atoms(array.shape), self.atoms(source.shape)
            if len(source.shape) != len(array.shape):
                flat = self.b.flat_index(indices, shape)
                indices = self.b.coordinates(flat, source_shape[:axes])
            array = source
        return array, indices

    def _read(self, array: Var, indices: Atoms) -> Atom:
        source, source_indices = self._through_reshapes(array, indices)
        producer = source.definition
        once = self._delays.once.get(producer) if producer else None
        if producer is None or not source_indices:
            return self._stored(array, indices)
        position = producer.results.index(source)
        if source in self._delays.cheap:
            return self._elements(producer, (position,), source_indices)[0]
        if once is not None and position in once.positions:
            values = self._elements(producer, once.positions, source_indices[: once.rank])
            return self.b.index(
                values[once.positions.index(position)], *source_indices[once.rank :]
            )
        return self._stored(array, indices)

    def _stored(self, array: Var, indices: Atoms) -> Atom:
        return self.b.index(self.atom(array), *indices)

    def _elements(self, producer: Statement, positions: tuple[int, ...], indices: Atoms) -> Atoms:
        key = (self._copies[producer], positions, indices)
        values = self.b.recall(key)
        if values is None:
            values = self._compute(producer, positions, indices)
            self.b.remember(key, values)
        self._record.note(producer.site, self._consumers[-1] if self._consumers else None)
        return values

    def _compute(self, producer: Statement, positions: tuple[int, ...], indices: Atoms) -> Atoms:
        par, rest = producer.op, indices[1:]
        assert isinstance(par, Par)
        self.env[par.index] = indices[0]
        if rest and (found := inner_map(par, positions)) is not None:
            self.statements(needed_with_checks(par.body, found[0].free))
            self._compute_ahead(found[0])
            self._record.note(found[0].site, producer.site)
            return self._compute(*found, rest)
        values = [par.body.results[position] for position in positions]
        if rest and len(values) == 1 and (row := _row_read(par.body, values[0])) is not None:
            self.statements(needed_with_checks(par.body, row.operands()))
            return (self._read(row.array, (*self.atoms(row.indices), *rest)),)
        self.statements(needed_with_checks(par.body, values))
        return tuple(self.b.index(self.atom(value), *rest) for value in values)


def _row_read(block: Block, value: Atom) -> Index | None:
    definition = value.definition if isinstance(value, Var) else None
    if definition is None or not isinstance(definition.op, Index):
        return None
    is_direct = reshaped_source(definition.op.array, len(definition.op.array.shape)) is None
    return definition.op if is_direct and definition in block.statements else None
