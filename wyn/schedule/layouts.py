"""Gives each launch for a processor its vectors, and each array the layout that those want.

An array may have a *twin*, with one axis moved to the end. A launch that reads the array in columns
has a twin made. One whose lanes each make a row writes a twin instead, and a second launch makes
the array from that. Later launches read the twin, so dead code removal often drops the second.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import prod

from wyn.base.scalars import I32
from wyn.mir.builder import Builder, as_array, like
from wyn.mir.dead_code import pruned
from wyn.mir.nodes import Atoms, Block, Index, Loop, Statement
from wyn.mir.queries import has_loops
from wyn.mir.values import TRUE, ZERO, Atom, Var, i32
from wyn.schedule.forecast import Forecast
from wyn.schedule.launch import Account, Launch, Vectors, Worker, Write
from wyn.schedule.vectors import choose_vectors
from wyn.target import Processor

_SHORTEST_VECTOR = 12  # a size class does not mix sizes on both sides of this
_SMALL_SIZE = 64
_SHORTEST_ROW = 8  # that is worth a twin
_UNKNOWN_SIZE, _UNKNOWN_AXIS = 32, 256  # guesses, for an inner operator and for a launch

Order = tuple[int, ...]
"""For each axis of a twin, the axis of the array that it is."""


def _moved_last(rank: int, axis: int) -> Order:
    return (*range(axis), *range(axis + 1, rank), axis)


def _ordered(atoms: Sequence[Atom], order: Order) -> Atoms:
    return tuple(atoms[axis] for axis in order)


def _inverse(order: Order) -> Order:
    return tuple(map(order.index, range(len(order))))


class Layouts:
    def __init__(
        self, b: Builder, forecast: Forecast, processor: Processor, *, is_entry: bool
    ) -> None:
        self._is_entry = is_entry
        self._b, self._forecast, self._processor = b, forecast, processor
        self._sources: dict[Atom, tuple[Var, Order]] = {}  # the twins that arrays are made from

    def emit(self, launch: Launch, results: Sequence[Var], chunks: Atoms = ()) -> list[Atom]:
        """Emit a launch whose body is changed in place. `chunks` are sizes that are never short."""
        for load in launch.body.walk():
            op = load.op
            if isinstance(op, Index) and op.array in self._sources and not load.results[0].shape:
                _redirect(load, *self._sources[op.array])
        vectors = self._vectorize(launch, chunks)
        orders = {
            write.result: _moved_last(len(results[write.result].shape), vectors.axis)
            for write in launch.writes
            if vectors.axis is not None and self._is_better_as_twin(launch, write)
        }
        launch.writes = tuple(replace(w, is_twin=w.result in orders) for w in launch.writes)
        made = list(results)
        for position, order in orders.items():
            made[position] = replace(
                like(made[position]), shape=_ordered(made[position].shape, order)
            )
        values = self._b.emit(launch, made)
        for position, order in orders.items():
            values[position] = self._transposed(made[position], _inverse(order))
            self._sources[values[position]] = made[position], order
        return values

    def _vectorize(self, launch: Launch, chunks: Atoms) -> Vectors:
        forecast, sizes = self._forecast, dict[Atom, float]()

        def size_of(size: Atom) -> float:
            if size not in sizes:
                known = forecast.roughly(size)
                if isinstance(known, Var) and known not in chunks:
                    forecast.predict(forecast.prim("le", i32(_SHORTEST_VECTOR), known))
                guess = _UNKNOWN_AXIS if size.depth <= self._b.depth else _UNKNOWN_SIZE
                sizes[size] = max(forecast.value(known) or 1, 1) if known else guess
            return sizes[size]

        launch.body = pruned(launch.body, launch.body.results)
        vectors, transposed = choose_vectors(launch, self._processor, size_of)
        for (array, leading, axis), loads in transposed.items():
            b, order = self._b, _moved_last(len(array.shape) - len(leading), axis - len(leading))
            with b.at(
                max(b.branch_depth, *(atom.depth for atom in (array, *leading, *array.shape)))
            ):
                twin = self._transposed(as_array(b.index(array, *leading)), order)
            for load in loads:
                _redirect(load, twin, order)
        launch.body = pruned(launch.body, launch.body.results)
        is_brief = vectors.is_brief and self._runs_once() and self._stays_small(launch, sizes)
        launch.vectors = replace(vectors, is_whole=self._fills(launch, vectors), is_brief=is_brief)
        return launch.vectors

    def _runs_once(self) -> bool:
        return self._is_entry and not self._b.depth

    def _stays_small(self, launch: Launch, sizes: Iterable[Atom]) -> bool:
        """Whether the class promises that. A minor launch has only a few totals to combine."""
        forecast = self._forecast
        if launch.is_minor and not launch.space:
            return True
        if any(isinstance(s.op, Loop) and s.op.count is None for s in launch.body.walk()):
            return False
        tests = [
            forecast.prim("le", size, i32(_SMALL_SIZE)) for size in sizes if isinstance(size, Var)
        ]
        return all(map(forecast.value, tests)) and all(map(forecast.predict, tests))

    def _fills(self, launch: Launch, vectors: Vectors) -> bool:
        """Whether the class promises whole vectors, which only loops make worth asking."""
        if vectors.axis is None or vectors.is_flat or not has_loops(launch.body):
            return False
        forecast, size = self._forecast, launch.space[vectors.axis]
        rest = forecast.prim("mod", size, i32(vectors.width))
        return (
            forecast.value(rest) == 0 and forecast.required(forecast.prim("eq", rest, ZERO)) is TRUE
        )

    def _is_better_as_twin(self, launch: Launch, write: Write) -> bool:
        is_row = write.value.shape and write.is_plain and write.indices == launch.indices
        if not is_row or write.offset is not None or launch.inits[write.result] is not None:
            return False
        return prod(self._forecast.value(size) or 1 for size in write.value.shape) >= _SHORTEST_ROW

    def _transposed(self, array: Var, order: Order) -> Var:
        b, key, shape = self._b, ("twin", array, order), _ordered(array.shape, order)
        if (known := b.recall(key)) is None:
            indices = tuple(Var(I32, name="i", is_natural=True, below=size) for size in shape)
            read = b.block(indices, lambda: [b.index(array, *_ordered(indices, _inverse(order)))])
            write = Write(0, indices, read.results[0])
            body = Block(indices, read.statements, write.atoms())
            account = Account("transpose", "a thread for each element")
            launch = Launch(shape, Worker.THREAD, body, (write,), (None,), account)
            self._vectorize(launch, ())
            b.remember(key, known := tuple(b.emit(launch, [Var(array.scalar, shape, array.name)])))
        return as_array(known[0])


def _redirect(load: Statement, twin: Var, order: Order) -> None:
    assert isinstance(load.op, Index)
    load.replace_op(Index(twin, _ordered(load.op.indices[-len(order) :], order)), load.results)
