"""Reads and writes of arrays: a slice where the indices allow one, or else a gather or scatter."""

from __future__ import annotations

from collections.abc import Sequence

from wyn.base.scalars import I32
from wyn.targets.stablehlo.code import Region, Tensor, integers, numbers
from wyn.targets.stablehlo.tensors import Level, Levels, Tensors, Value, levels_of, sizes


def read(tensors: Tensors, array: Value, indices: Sequence[Value]) -> Value:
    """StableHLO clamps an index that is out of range."""
    if 0 in array.shape:
        return tensors.full(array.scalar, array.shape[len(indices) :])
    array, indices = _sliced(tensors, array, indices)
    if not indices:
        return array
    if levels_of(indices):
        return _gathered(tensors, array, indices)
    shape = array.shape[len(indices) :]
    dims = (*sizes(array.levels), *[1] * len(indices), *shape)
    operands = [array.tensor, *_corner(tensors, array.levels, indices, len(shape))]
    part = tensors.code.one(
        "dynamic_slice", operands, dims, array.scalar, slice_sizes=integers(dims)
    )
    return tensors.with_shape(Value(part, array.levels), shape)


def _sliced(tensors: Tensors, array: Value, indices: Sequence[Value]) -> tuple[Value, list[Value]]:
    """Applies each index that is a constant or steps with one level. Gives the others too."""
    labels: list[Level | None] = [*array.levels]
    dims, cuts, others = [*sizes(array.levels)], {}, []
    for axis, (index, length) in enumerate(zip(indices, array.shape, strict=False), len(labels)):
        start = index.form.offset
        match list(index.form.terms.items()):
            case [] if 0 <= start < length:
                cuts[axis] = range(start, start + 1)
            case [(Level() as level, step)] if level not in labels and (
                0 <= start <= start + step * (level.size - 1) < length and step > 0
            ):
                cuts[axis] = range(start, start + step * level.size, step)
                labels.append(level)
                dims.append(level.size)
            case _:
                others.append(index)
                labels.append(None)
                dims.append(length)
    cut = tensors.reshaped(
        tensors.sliced(array.tensor, cuts), (*dims, *array.shape[len(indices) :])
    )
    return tensors.labelled(cut, labels), others


def _corner(tensors: Tensors, levels: Levels, indices: Sequence[Value], rank: int) -> list[Tensor]:
    zero = tensors.code.constant(I32, 0)
    return [*[zero] * len(levels), *(index.tensor for index in indices), *[zero] * rank]


def _gathered(tensors: Tensors, array: Value, indices: Sequence[Value]) -> Value:
    varying, levels = levels_of(indices), levels_of([array, *indices])
    shared = [level for level in array.levels if level in varying]
    depth, shape = len(array.levels), array.shape[len(indices) :]
    indexed = [*map(array.levels.index, shared), *range(depth, depth + len(indices))]
    whole = [axis for axis, level in enumerate(levels) if level not in varying]
    starts = tensors.listed([*map(tensors.index, shared), *indices])
    tensor = tensors.code.one(
        "gather",
        [array.tensor, starts.tensor],
        (*sizes(levels), *shape),
        array.scalar,
        dimension_numbers=numbers(
            "gather",
            offset_dims=[*whole, *range(len(levels), len(levels) + len(shape))],
            collapsed_slice_dims=indexed,
            start_index_map=indexed,
            index_vector_dim=len(varying),
        ),
        slice_sizes=integers(1 if k in indexed else n for k, n in enumerate(array.tensor.dims)),
    )
    return Value(tensor, levels)


def update(tensors: Tensors, array: Value, indices: Sequence[Value], value: Value) -> Value:
    if 0 in array.shape:
        return array
    if levels_of(indices):
        return scatter(tensors, [array], indices, [value], None, overwriting(tensors, [array]))[0]
    levels = levels_of([array, value])
    whole = tensors.spread(array, levels)
    part = tensors.spread(tensors.with_shape(value, (*[1] * len(indices), *value.shape)), levels)
    operands = [whole, part, *_corner(tensors, levels, indices, len(value.shape))]
    return Value(
        tensors.code.one("dynamic_update_slice", operands, whole.dims, whole.scalar), levels
    )


def overwriting(tensors: Tensors, arrays: Sequence[Value]) -> Region:
    """The way to combine that keeps the new values."""
    old, new = ([tensors.code.fresh(x.scalar, ()) for x in arrays] for _ in range(2))
    return Region([*old, *new], results=new)


def scatter(
    tensors: Tensors,
    arrays: Sequence[Value],
    indices: Sequence[Value],
    values: Sequence[Value],
    over: Level | None,
    combine: Region,
) -> list[Value]:
    """Writes for each index of the level `over`, if any. Those out of range are dropped."""
    outer = tuple(x for x in levels_of([*arrays, *indices, *values]) if x != over)
    levels = outer if over is None else (*outer, over)
    wholes = [tensors.spread(array, outer) for array in arrays]
    starts = tensors.spread(tensors.listed([*map(tensors.index, outer), *indices]), levels)
    indexed = range(len(outer) + len(indices))
    results = tensors.code.emit(
        "scatter",
        [*wholes, starts, *(tensors.spread(value, levels) for value in values)],
        tensors.code.like(wholes),
        [combine],
        scatter_dimension_numbers=numbers(
            "scatter",
            update_window_dims=range(len(levels), len(levels) + len(values[0].shape)),
            inserted_window_dims=indexed,
            scatter_dims_to_operand_dims=indexed,
            index_vector_dim=len(levels),
        ),
    )
    return [Value(result, outer) for result in results]
