"""A JAX primitive that calls an entry. Each of its rules calls a transformation of that entry."""

# mypy: allow-untyped-calls

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from wyn.api.leaves import LeafFunction
from wyn.base.scalars import Scalar
from wyn.errors import ArgumentError, Note
from wyn.runtime.conversion import ConversionError

_Shape = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class _Call:
    """A derivative is linear in the arguments from `first_linear` on, and knows its transpose.

    That is a reverse derivative of the entry itself, so it obeys `custom_vjp`.
    """

    function: LeafFunction
    shapes: tuple[_Shape, ...]  # of the results
    first_linear: int | None = None
    transposed: Callable[[list[int]], LeafFunction] | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return self.function.entry.name

    def bind(self, *arguments: Any) -> list[Any]:
        return list(_PRIMITIVE.bind(*arguments, call=self))


def adopt(value: Any, scalar: Scalar) -> Any:
    """An integer that is not traced stays NumPy's, so that it can decide a size."""
    if not any(isinstance(leaf, jax.core.Tracer) for leaf in _items(value)):
        return None
    array = jnp.asarray(value)
    if not (scalar.is_float and array.dtype.kind != "c") and not (
        np.can_cast(array.dtype, scalar.dtype) or (array.weak_type and array.dtype.kind == "i")
    ):
        raise ConversionError(f"is traced as {array.dtype}, which {scalar} may not hold")
    return array.astype(_dtype(scalar))


def _items(value: Any) -> list[Any]:
    return jax.tree.leaves(value) if isinstance(value, list | tuple) else [value]


def _dtype(scalar: Scalar) -> np.dtype[Any]:
    if jax.dtypes.canonicalize_dtype(scalar.dtype) != scalar.dtype:
        advice = Note('call jax.config.update("jax_enable_x64", True) first', kind="help")
        raise ArgumentError(f"the entry uses {scalar}, which JAX would narrow", notes=[advice])
    return scalar.dtype


def call(function: LeafFunction, leaves: list[Any]) -> list[Any]:
    for leaf in function.entry.signature.parameter_leaves():
        _dtype(leaf.scalar)
    if not any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
        pairs = zip(function(*leaves), function.results, strict=True)
        return [jnp.asarray(result, _dtype(leaf.scalar)) for result, leaf in pairs]
    return _Call(function, tuple(function.result_shapes(leaves))).bind(*leaves)


def _run(*arguments: Any, call: _Call) -> list[Any]:
    return [jnp.asarray(result) for result in call.function(*map(np.asarray, arguments))]


def _abstract(*_: Any, call: _Call) -> list[Any]:
    pairs = zip(call.shapes, call.function.results, strict=True)
    return [jax.core.ShapedArray(shape, _dtype(leaf.scalar)) for shape, leaf in pairs]


def _callback(*arguments: Any, call: _Call) -> Any:
    results = [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in _abstract(call=call)]
    return jax.pure_callback(lambda *xs: call.function(*map(np.asarray, xs)), results, *arguments)


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], *, call: _Call) -> tuple[Any, Any]:
    function, results = call.function, call.bind(*primals)
    varied = [k for k, x in enumerate(tangents) if type(x) is not ad.Zero and _is_float(x)]
    outputs = [k for k, leaf in enumerate(function.results) if leaf.scalar.is_float]
    pushed = [ad.Zero(jax.typeof(result).to_tangent_aval()) for result in results]
    if varied and outputs:
        derivative = _Call(
            function.forward(varied, outputs),
            tuple(call.shapes[k] for k in outputs),
            len(primals),
            lambda seeded: function.backward(varied, [outputs[k] for k in seeded]),
        )
        found = derivative.bind(*primals, *(tangents[k] for k in varied))
        for position, tangent in zip(outputs, found, strict=True):
            pushed[position] = tangent
    return results, pushed


def _is_float(value: Any) -> bool:
    return bool(jnp.issubdtype(jax.typeof(value).dtype, jnp.floating))


def _transpose(cotangents: Sequence[Any], *arguments: Any, call: _Call) -> list[Any]:
    if call.transposed is None or any(map(ad.is_undefined_primal, arguments[: call.first_linear])):
        raise ArgumentError(f"`{call}` is not known to be linear, so JAX cannot transpose it")
    fixed, linear = arguments[: call.first_linear], arguments[call.first_linear :]
    seeded = [k for k, cotangent in enumerate(cotangents) if type(cotangent) is not ad.Zero]
    if not seeded:
        return [None] * len(arguments)
    shapes = tuple(x.aval.shape if ad.is_undefined_primal(x) else jnp.shape(x) for x in linear)
    found = _Call(call.transposed(seeded), shapes).bind(*fixed, *(cotangents[k] for k in seeded))
    pairs = zip(found, linear, strict=True)
    return [*[None] * len(fixed), *(y if ad.is_undefined_primal(x) else None for y, x in pairs)]


def _batch(arguments: Sequence[Any], axes: Sequence[Any], *, call: _Call) -> tuple[Any, Any]:
    """Every linear argument gets the new axis, so that the transpose is a map too."""
    size = next(x.shape[axis] for x, axis in zip(arguments, axes, strict=True) if axis is not None)
    first = len(arguments) if call.first_linear is None else call.first_linear
    over = [k for k, axis in enumerate(axes) if axis is not None or k >= first]
    moved = [
        batching.bdim_at_front(x, axes[k], size) if k in over else x
        for k, x in enumerate(arguments)
    ]
    transposed = call.transposed and partial(
        _mapped_transpose, call, [k for k in over if k < first]
    )
    shapes = tuple((size, *shape) for shape in call.shapes)
    batched = _Call(call.function.mapped(over), shapes, call.first_linear, transposed)
    return batched.bind(*moved), [0] * len(shapes)


def _mapped_transpose(call: _Call, over: list[int], seeded: list[int]) -> LeafFunction:
    assert call.transposed is not None and call.first_linear is not None
    seeds = range(call.first_linear, call.first_linear + len(seeded))
    return call.transposed(seeded).mapped([*over, *seeds])


_PRIMITIVE = Primitive("wyn")
_PRIMITIVE.multiple_results = True
_PRIMITIVE.def_impl(_run)
_PRIMITIVE.def_abstract_eval(_abstract)
mlir.register_lowering(_PRIMITIVE, mlir.lower_fun(_callback, multiple_results=True))
ad.primitive_jvps[_PRIMITIVE] = _jvp
ad.primitive_transposes[_PRIMITIVE] = _transpose
batching.primitive_batchers[_PRIMITIVE] = _batch
