"""The outputs of an operator that combine values: reductions, scans and scatters."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING

from wyn.base.scalars import I32
from wyn.mir.nodes import Index, Operator, Par, Prim, Scatter
from wyn.mir.queries import commutes, component_prims
from wyn.mir.values import Var
from wyn.targets.stablehlo import indexing
from wyn.targets.stablehlo.code import Region, integers, numbers
from wyn.targets.stablehlo.tensors import Level, Value, levels_of, sizes

if TYPE_CHECKING:
    from wyn.targets.stablehlo.walker import Walker

_FULL_PRECISION = "[#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]"


class Folds:
    """Each method takes the values that the body gave at `level`, which is the innermost."""

    def __init__(self, walker: Walker, level: Level, is_real: Value | None) -> None:
        """If the level is padded, `is_real` says which of its indices count."""
        self._walker, self._level, self._is_real = walker, level, is_real
        self._tensors, self._code, self._prim = walker.tensors, walker.tensors.code, walker.prim

    def reduce(self, operator: Operator, values: list[Value]) -> list[Value]:
        neutral = self._walker.values(operator.neutral)
        if (is_real := self._is_real) is not None:
            values = [self._prim("select", is_real, *x) for x in zip(values, neutral, strict=True)]
        if commutes(operator) and not levels_of(neutral):
            if names := component_prims(operator):
                return list(map(self._reduce_one, names, values, neutral))
            if _is_closed(operator):
                return self._reduce_with(self._region_of(operator), values, neutral)
        # StableHLO's own may reorder, so this combines neighbours until one is left.
        arrays = [self._tensors.stacked(value, self._level) for value in values]
        while (length := arrays[0].shape[0]) > 1:
            paired = self._paired(operator, arrays)
            if length % 2:
                last = self._rows(arrays, range(length - 1, length))
                paired = [self._tensors.joined(x) for x in zip(paired, last, strict=True)]
            arrays = paired
        totals = [self._tensors.with_shape(array, array.shape[1:]) for array in arrays]
        return self._walker.block(operator.body, [*neutral, *totals])

    def _reduce_one(self, name: str, value: Value, neutral: Value) -> Value:
        is_contraction = bool(value.factors) and all(self._level in x.levels for x in value.factors)
        if name == "add" and is_contraction and value.scalar.is_float:
            total = self._contract(*value.factors)
            return total if neutral.known == 0 else self._prim("add", neutral, total)
        return self._reduce_with(self._prim_region(name, value), [value], [neutral])[0]

    def _reduce_with(self, combine: Region, values: list[Value], inits: list[Value]) -> list[Value]:
        outer = tuple(level for level in levels_of(values) if level != self._level)
        operands = [self._tensors.spread(value, (*outer, self._level)) for value in values]
        results = [self._code.fresh(value.scalar, sizes(outer)) for value in values]
        operands += [init.tensor for init in inits]
        self._code.emit("reduce", operands, results, [combine], dimensions=integers([len(outer)]))
        return [Value(result, outer) for result in results]

    def _contract(self, left: Value, right: Value) -> Value:
        batch = [level for level in left.levels[:-1] if level in right.levels]
        labels = [*batch, *(x for x in (*left.levels[:-1], *right.levels[:-1]) if x not in batch)]
        product = self._code.one(
            "dot_general",
            [left.tensor, right.tensor],
            sizes(labels),
            dot_dimension_numbers=numbers(
                "dot",
                lhs_batching_dimensions=map(left.levels.index, batch),
                rhs_batching_dimensions=map(right.levels.index, batch),
                lhs_contracting_dimensions=[len(left.levels) - 1],
                rhs_contracting_dimensions=[len(right.levels) - 1],
            ),
            precision_config=_FULL_PRECISION,
        )
        return self._tensors.labelled(product, labels)

    def scan(self, operator: Operator, values: list[Value]) -> list[Value]:
        arrays = [self._tensors.stacked(value, self._level) for value in values]
        return self._prefixes(operator, arrays)

    def _prefixes(self, operator: Operator, arrays: list[Value]) -> list[Value]:
        """Scanning the pairs gives the odd places, and one more step from those the even ones."""
        tensors, length = self._tensors, arrays[0].shape[0]
        if length < 2:
            return arrays
        odd, even = (
            self._prefixes(operator, self._paired(operator, arrays)),
            self._rows(arrays, range(1)),
        )
        if length > 2:
            before, own = (
                self._rows(odd, range((length - 1) // 2)),
                self._rows(arrays, range(2, length, 2)),
            )
            later = self._combined(operator, before, own)
            even = [tensors.joined(pair) for pair in zip(even, later, strict=True)]
        return list(map(self._interleaved, even, odd))

    def _interleaved(self, even: Value, odd: Value) -> Value:
        tensors, (half, *row) = self._tensors, odd.shape
        columns = [
            tensors.with_shape(x, (half, 1, *row)) for x in (tensors.rows(even, range(half)), odd)
        ]
        both = tensors.with_shape(tensors.joined(columns, axis=1), (2 * half, *row))
        if even.shape[0] == half:
            return both
        return tensors.joined([both, tensors.rows(even, range(half, half + 1))])

    def _rows(self, arrays: list[Value], kept: range) -> list[Value]:
        return [self._tensors.rows(array, kept) for array in arrays]

    def _paired(self, operator: Operator, arrays: list[Value]) -> list[Value]:
        length = arrays[0].shape[0]
        left, right = (self._rows(arrays, range(k, length - 1 + k, 2)) for k in range(2))
        return self._combined(operator, left, right)

    def _combined(self, operator: Operator, left: list[Value], right: list[Value]) -> list[Value]:
        level = self._tensors.level(left[0].shape[0])
        rows = [Value(array.tensor, (*array.levels, level)) for array in (*left, *right)]
        return [self._tensors.stacked(x, level) for x in self._walker.block(operator.body, rows)]

    def scatter(self, output: Scatter, values: list[Value]) -> list[Value]:
        tensors, level, operator = self._tensors, self._level, output.operator
        arrays, indices = map(self._walker.values, (output.destinations, output.indices))
        if 0 in arrays[0].shape[: len(indices)]:
            return arrays
        if self._is_real is not None:
            indices[0] = self._prim("select", self._is_real, indices[0], -1)
        if operator is None:
            if not output.unique and (len(values) > 1 or values[0].shape):
                indices = self._of_winners(arrays[0], indices)
            regions = [indexing.overwriting(tensors, [array]) for array in arrays]
        elif names := component_prims(operator) or _elementwise_prims(operator):
            regions = list(map(self._prim_region, names, values))
        elif _is_closed(operator):
            return indexing.scatter(
                tensors, arrays, indices, values, level, self._region_of(operator)
            )
        else:
            return self._scatter_in_turn(operator, arrays, indices, values)
        return [
            indexing.scatter(tensors, [array], indices, [value], level, region)[0]
            for array, value, region in zip(arrays, values, regions, strict=True)
        ]

    def _of_winners(self, array: Value, indices: list[Value]) -> list[Value]:
        """Out of range for all but the last write to each place, so that no two are mixed."""
        tensors, own = self._tensors, self._tensors.index(self._level)
        nobody, latest = (
            tensors.full(I32, array.shape[: len(indices)], -1),
            self._prim_region("max", own),
        )
        (winners,) = indexing.scatter(tensors, [nobody], indices, [own], self._level, latest)
        wins = self._prim("eq", indexing.read(tensors, winners, indices), own)
        return [self._prim("select", wins, indices[0], -1), *indices[1:]]

    def _scatter_in_turn(
        self, operator: Operator, arrays: list[Value], indices: list[Value], values: list[Value]
    ) -> list[Value]:
        """StableHLO's scatter combines only scalars, and sees nothing outside its region."""
        tensors, prim = self._tensors, self._prim
        columns = [tensors.stacked(value, self._level) for value in (*indices, *values)]

        def step(index: Value, arrays: list[Value]) -> list[Value]:
            row = [indexing.read(tensors, column, [index]) for column in columns]
            at, new = row[: len(indices)], row[len(indices) :]
            old = [indexing.read(tensors, array, at) for array in arrays]
            tests = (prim("in_range", *x) for x in zip(at, arrays[0].shape, strict=False))
            kept = self._walker.control.branch(
                reduce(lambda a, b: prim("and", a, b), tests),
                lambda: self._walker.block(operator.body, [*old, *new]),
                lambda: old,
            )
            return [indexing.update(tensors, a, at, x) for a, x in zip(arrays, kept, strict=True)]

        return self._walker.control.loop(tensors.constant(I32, self._level.size), arrays, step)

    def _prim_region(self, name: str, like: Value) -> Region:
        params = [self._code.fresh(like.scalar, ()) for _ in range(2)]
        with self._code.inside(Region(params)) as region:
            region.results = [self._prim(name, *map(Value, params)).tensor]
        return region

    def _region_of(self, operator: Operator) -> Region:
        params = [self._code.fresh(param.scalar, ()) for param in operator.body.params]
        with self._code.inside(Region(params)) as region:
            region.results = [
                x.tensor for x in self._walker.block(operator.body, list(map(Value, params)))
            ]
        return region


def _is_closed(operator: Operator) -> bool:
    """Whether it is scalar code that needs nothing but its operands."""
    body = operator.body
    is_scalar = not any(param.shape for param in body.params)
    return is_scalar and not body.free and all(isinstance(s.op, Prim) for s in body.statements)


def _elementwise_prims(operator: Operator) -> list[str] | None:
    """The primitive of an operator that applies just that to the elements of two arrays."""
    block = operator.body
    at: list[Var] = []
    while len(block.statements) == 1 and isinstance(par := block.statements[0].op, Par):
        if not par.is_map or block.results != block.statements[0].results:
            return None
        block, at = par.body, [*at, par.index]
    match [statement.op for statement in block.statements]:
        case [Index() as left, Index() as right, Prim(name, args)]:
            read = {result for statement in block.statements[:2] for result in statement.results}
            is_whole = {left.array, right.array} == set(operator.body.params)
            is_aligned = left.indices == right.indices == tuple(at) and set(args) == read
            if is_whole and is_aligned and block.results == block.statements[2].results:
                return [name]
    return None
