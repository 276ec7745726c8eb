"""What one thread does with the elements of each kind of `Par` output."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from wyn.kernels import linear, views
from wyn.kernels.code import Code, State
from wyn.kernels.lane import Datum, Lane
from wyn.kernels.linear import Value
from wyn.kernels.views import View
from wyn.mir.nodes import Filter, Operator, Output, Reduce, Scan, Scatter, Stack, Statement
from wyn.mir.values import ONE, TRUE, ZERO, Atom, Var, const

if TYPE_CHECKING:
    from wyn.kernels.thread import ThreadCode


class Element(NamedTuple):
    position: Value
    data: list[Datum]  # the output's `element_atoms`


def scalars(data: Sequence[Datum]) -> list[Value]:
    return [datum for datum in data if not isinstance(datum, View)]


def all_in_range(code: Code, indices: Sequence[Value], shape: Sequence[Value]) -> Value:
    inside: Value = TRUE
    for index, size in zip(indices, shape, strict=False):
        inside = code.prim("and", inside, code.prim("in_range", index, size))
    return inside


class Collector:
    """`state` holds the scalars that pass from one trip of the loop to the next."""

    def __init__(self, level: ThreadCode, lane: Lane, arrays: list[View]) -> None:
        self.level, self.code, self.lane, self.arrays = level, level.code, lane, arrays
        self.state: State = []
        self.names: list[str] = []

    def aim(self, lane: Lane, index: Value) -> None:
        """Tell the body where to build the arrays of one element."""

    def collect(self, elements: Sequence[Element], *, regroups: bool) -> None:
        """Take consecutive elements, which it may combine among themselves if it `regroups`."""
        raise NotImplementedError

    def finish(self) -> Sequence[Datum]:
        return self.arrays

    def _moves(self, index: Value, data: Sequence[Datum]) -> list[tuple[View, Datum]]:
        places = [views.part(self.code, array, [index]) for array in self.arrays]
        return list(zip(places, data, strict=False))


class _Stacker(Collector):
    def __init__(self, level: ThreadCode, lane: Lane, arrays: list[View], output: Stack) -> None:
        super().__init__(level, lane, arrays)
        self._rows = [pair for pair in zip(output.values, arrays, strict=True) if pair[0].shape]

    def aim(self, lane: Lane, index: Value) -> None:
        for value, array in self._rows:
            lane.targets[value] = views.part(self.code, array, [index])

    def collect(self, elements: Sequence[Element], *, regroups: bool) -> None:
        self.level.put_all([move for element in elements for move in self._moves(*element)])


class _Folder(Collector):
    """A reduction, or a scan if it has arrays to fill."""

    def __init__(
        self,
        level: ThreadCode,
        lane: Lane,
        arrays: list[View],
        operator: Operator,
        names: list[str],
    ) -> None:
        super().__init__(level, lane, arrays)
        self._operator = operator
        self._totals: dict[int, View] = {}  # of the components that are arrays
        for position, neutral in enumerate(operator.neutral):
            if isinstance(neutral, Var) and neutral.shape:
                total = level.frame.allocate(
                    neutral, lane.all(neutral.shape), neutral.shape, level.space
                )
                level.put_all([(total, lane.view(neutral))])
                self._totals[position] = total
            else:
                self.state.append(lane.value(neutral))
                self.names.append(names[position] or "total")

    def _total(self) -> list[Datum]:
        values = iter(self.state)
        return [self._totals.get(k) or next(values) for k in range(len(self._operator.neutral))]

    def _combine(self, left: Sequence[Datum], right: Sequence[Datum]) -> list[Datum]:
        return self.level.apply(self._operator.body, self.lane, [*left, *right])

    def collect(self, elements: Sequence[Element], *, regroups: bool) -> None:
        if regroups and not self.arrays and not self._totals:
            # A tree has a shorter chain of dependences, and a smaller rounding error.
            data = [element.data for element in elements]
            while len(data) > 1:
                data = [*map(self._combine, data[::2], data[1::2]), *data[len(data) & ~1 :]]
            elements = [Element(ZERO, values) for values in data]
        pending: list[tuple[View, Datum]] = []
        for index, data_at in elements:
            combined = self._combine(self._total(), data_at)
            self.state = scalars(combined)
            if self._totals:
                self.level.replace_all(replacements(self._totals, combined, self._operator))
                self.level.put_all(self._moves(index, self._total()))
            elif self.arrays:
                pending += self._moves(index, combined)
        self.level.put_all(pending)

    def finish(self) -> Sequence[Datum]:
        return self.arrays or self._total()


def replacements(
    targets: dict[int, View], combined: Sequence[Datum], operator: Operator
) -> list[tuple[View, View, Var]]:
    pairs = enumerate(zip(combined, operator.body.params, strict=False))
    return [(targets[k], datum, like) for k, (datum, like) in pairs if isinstance(datum, View)]


class _Filterer(Collector):
    def __init__(self, level: ThreadCode, lane: Lane, arrays: list[View]) -> None:
        super().__init__(level, lane, arrays)
        self.state, self.names = [ZERO], ["kept"]

    def collect(self, elements: Sequence[Element], *, regroups: bool) -> None:
        code = self.code
        for _, data in elements:
            (count,), (keep,) = self.state, scalars(data[-1:])
            with code.when(keep):
                self.level.put_all(self._moves(count, data))
            self.state = [code.operand(linear.add(count, code.select(keep, ONE, ZERO)))]

    def finish(self) -> Sequence[Datum]:
        return [array._replace(shape=(self.state[0], *array.shape[1:])) for array in self.arrays]


class _ExactFilterer(Collector):
    """A filter of scalars whose length is known. It stores for every element, and never branches.

    A rejected element stores the latest kept value again: either the next kept one overwrites
    that, or the last place is full already and gets the value that it has.
    """

    def __init__(self, level: ThreadCode, lane: Lane, arrays: list[View], length: Value) -> None:
        super().__init__(level, lane, arrays)
        self._length = length
        self.state = [ZERO, *(const(array.memory.scalar, 0) for array in arrays)]
        self.names = ["kept", *("latest" for _ in arrays)]

    def collect(self, elements: Sequence[Element], *, regroups: bool) -> None:
        code = self.code
        for _, data in elements:
            (count, *latest), (*values, keep) = self.state, scalars(data)
            latest = [code.select(keep, *pair) for pair in zip(values, latest, strict=True)]
            place = code.prim("min", count, linear.shift(self._length, -1))
            self.level.put_all(self._moves(place, latest))
            self.state = [code.operand(linear.add(count, code.select(keep, ONE, ZERO))), *latest]

    def finish(self) -> Sequence[Datum]:
        return [array._replace(shape=(self.state[0],)) for array in self.arrays]


class _Scatterer(Collector):
    def __init__(self, level: ThreadCode, lane: Lane, arrays: list[View], output: Scatter) -> None:
        super().__init__(level, lane, arrays)
        self._operator = output.operator

    def collect(self, elements: Sequence[Element], *, regroups: bool) -> None:
        code, count = self.code, len(self.arrays)
        for _, data in elements:
            indices = scalars(data[count:])
            with code.when(all_in_range(code, indices, self.arrays[0].shape)):
                self._place(
                    [views.part(code, array, indices) for array in self.arrays], data[:count]
                )

    def _place(self, places: list[View], data: Sequence[Datum]) -> None:
        level, operator = self.level, self._operator
        if operator is not None:
            old = [p if p.shape else views.read(self.code, p) for p in places]
            data = level.apply(operator.body, self.lane, [*old, *data])
            level.replace_all(replacements(dict(enumerate(places)), data, operator))
        level.put_all(
            [(p, d) for p, d in zip(places, data, strict=True) if not (operator and p.shape)]
        )


def result_views(
    level: ThreadCode, statement: Statement, output: Output, results: Sequence[Var], lane: Lane
) -> list[View]:
    """Room for an output's arrays. A filter's has room for every element."""
    match output:
        case Scatter(destinations=destinations):
            pairs = zip(destinations, results, strict=True)
            return [level.own(statement, array, result, lane) for array, result in pairs]
        case Reduce():
            return []
    size: Atom = statement.op.operands()[0]
    arrays = [level.allocate(result, lane, (size, *result.shape[1:])) for result in results]
    # Its room may have been counted by another kernel, which rounded differently.
    return [a._replace(is_safe=False) for a in arrays] if isinstance(output, Filter) else arrays


def collector(
    level: ThreadCode, statement: Statement, output: Output, results: Sequence[Var], lane: Lane
) -> Collector:
    arrays = result_views(level, statement, output, results, lane)
    match output:
        case Stack():
            return _Stacker(level, lane, arrays, output)
        case Reduce() | Scan():
            names = ["" if arrays else result.name for result in results]
            return _Folder(level, lane, arrays, output.operator, names)
        case Filter(values) if results[0] in lane.lengths and not any(v.shape for v in values):
            return _ExactFilterer(level, lane, arrays, lane.lengths[results[0]])
        case Filter():
            return _Filterer(level, lane, arrays)
        case Scatter():
            return _Scatterer(level, lane, arrays, output)
