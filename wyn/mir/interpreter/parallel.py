"""Runs a `Par`: its body gets one more batch axis, a chunk of indices long."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import islice
from math import prod

import numpy as np

from wyn.mir.interpreter import values
from wyn.mir.interpreter.environment import Environment, Routine
from wyn.mir.interpreter.operators import Combiner, Operand, UfuncCombiner, ufuncs_of
from wyn.mir.interpreter.outputs import Collector, Filterer, Reducer, Scanner, Scatterer, Stacker
from wyn.mir.interpreter.values import Dims, Value
from wyn.mir.nodes import (
    Atoms,
    Block,
    Filter,
    Operator,
    Output,
    Par,
    Reduce,
    Scan,
    Scatter,
    Stack,
    Statement,
    element_atoms,
    operator_of,
)
from wyn.mir.values import Var

LANES = 1 << 16
"""How many lanes run together: enough to hide Python's cost, and few enough to stay in cache."""

_SHORT_HISTOGRAM = 64  # too few values to lose accuracy, or to pay for widening every bin


@dataclass(eq=False)
class TooManyLanes(Exception):
    """Asks the enclosing `Par` to start its chunk again, `factor` times shorter."""

    factor: int


class Parallel:
    """The `Compute` of a `Par`."""

    def __init__(
        self,
        statement: Statement,
        op: Par,
        prepare: Callable[[Block], Routine],
        dying: Collection[Var],
    ) -> None:
        self._op, self._results = op, statement.results
        self._body = prepare(op.body)
        self._operators = {
            operator: (prepare(operator.body), ufuncs_of(operator))
            for operator in map(operator_of, op.outputs)
            if operator is not None
        }
        self._widths = [len(element_atoms(output)) for output in op.outputs]
        reads = [*op.operands(), *(var for block in op.blocks() for var in block.free)]
        self._reusable = {var for var in dying if var.shape and reads.count(var) == 1}
        self._uses_index = op.index not in self._body.dead_on_entry

    def __call__(self, env: Environment, batch: Dims) -> list[Value]:
        op, size = self._op, int(env[self._op.size])
        collectors = [
            self._collector(output, results, env, batch, size)
            for output, results in op.grouped(self._results)
        ]
        inner = env.widened(op.body.free)
        is_replicate = op.is_map and not self._uses_index
        start, length = 0, size if is_replicate else max(LANES // prod(batch), 1)
        while start < size:
            length = min(length, size - start)
            inner.can_split = env.can_split or (length > 1 and not is_replicate)
            try:
                elements = iter(self._chunk(inner, batch, start, length))
            except TooManyLanes as excess:
                if length == 1 or is_replicate:
                    raise
                length = max(length // excess.factor, 1)
                continue
            for collector, width in zip(collectors, self._widths, strict=True):
                collector.take(list(islice(elements, width)))
            start += length
        found = [value for collector in collectors for value in collector.results()]
        return [
            value.astype(var.scalar.dtype, copy=False) if type(value) is np.ndarray else value
            for value, var in zip(found, self._results, strict=True)
        ]

    def _chunk(self, env: Environment, batch: Dims, start: int, length: int) -> Operand:
        index: Value = np.int32(start)
        if length > 1 and self._uses_index:
            index = np.arange(start, start + length, dtype=np.int32)
            index = index.reshape((1,) * len(batch) + (length,))
        batch = (*batch, length)
        elements = []
        for value, atom in zip(self._body.run(env, [index]), self._op.body.results, strict=True):
            if type(value) is values.Rows:
                require_room(env, batch, prod(values.dims_of(value, len(atom.shape))))
            elements.append(values.spread(value, len(atom.shape), batch))
        return elements

    def _collector(
        self, output: Output, results: tuple[Var, ...], env: Environment, batch: Dims, size: int
    ) -> Collector:
        def stacker(*flags: tuple[Dims, np.dtype[np.generic]]) -> Stacker:
            layouts = [((*batch, size, *env.dims(v.shape[1:])), v.scalar.dtype) for v in results]
            return Stacker(len(batch), [*layouts, *flags])

        match output:
            case Stack():
                return stacker()
            case Filter():
                return Filterer(batch, stacker(((*batch, size), np.dtype(bool))))
            case Reduce(_, operator):
                neutral = _operand(operator.neutral, env, batch)
                return Reducer(self._combiner(operator, env, batch), neutral)
            case Scan(_, operator):
                neutral = _operand(operator.neutral, env, batch)
                return Scanner(self._combiner(operator, env, batch), neutral, stacker())
            case Scatter():
                return self._scatterer(output, env, batch, size)

    def _combiner(self, operator: Operator, env: Environment, batch: Dims) -> Combiner:
        routine, ufuncs = self._operators[operator]
        if ufuncs is None:
            return Combiner(routine, env, batch)
        return UfuncCombiner(routine, env, batch, ufuncs)

    def _scatterer(self, output: Scatter, env: Environment, batch: Dims, size: int) -> Scatterer:
        arrays = [env.claim(var, batch, var in self._reusable) for var in output.destinations]
        combiner = None if output.operator is None else self._combiner(output.operator, env, batch)
        if combiner is not None and size > _SHORT_HISTOGRAM:
            arrays = combiner.precise(arrays)
        dims = arrays[0].shape[: len(batch) + len(output.indices)]
        return Scatterer(batch, dims, arrays, combiner)


def _operand(atoms: Atoms, env: Environment, batch: Dims) -> Operand:
    """The atoms, as an operand of length 1."""
    arrays = [np.asarray(values.spread(env[atom], len(atom.shape), batch)) for atom in atoms]
    return [array[values.along(len(batch), None)] for array in arrays]


ROOM = 1 << 22
"""How many elements one statement may make, over all the lanes of a batch that can be split."""


def require_room(env: Environment, batch: Dims, elements: int) -> None:
    if env.can_split and (lanes := prod(batch)) > 1 and lanes * elements > ROOM:
        raise TooManyLanes(lanes * elements // ROOM + 1)
