"""An autograd function that calls an entry. Its derivatives are such calls too, so they nest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from wyn.api.leaves import LeafFunction
from wyn.base.scalars import Scalar
from wyn.runtime.conversion import ConversionError, convert


def adopt(value: Any, scalar: Scalar) -> torch.Tensor | None:
    """Floats are converted by PyTorch, so that their gradients go back in their own types."""
    if isinstance(value, list | tuple) and _holds_tensors(value):
        rows = [_tensor(adopt(row, scalar), row, scalar) for row in value]
        if len({row.shape for row in rows}) > 1:
            raise ConversionError("has rows of unequal length")
        return torch.stack(rows)
    if not isinstance(value, torch.Tensor):
        return None
    dtype = getattr(torch, scalar.dtype.name)
    if value.dtype == dtype or (scalar.is_float and not value.is_complex()):
        return value.to(dtype)
    return _tensor(None, value.numpy(force=True), scalar).to(value.device)


def _holds_tensors(value: Any) -> bool:
    is_nested = isinstance(value, list | tuple)
    return any(map(_holds_tensors, value)) if is_nested else isinstance(value, torch.Tensor)


def _tensor(adopted: torch.Tensor | None, value: Any, scalar: Scalar) -> torch.Tensor:
    return torch.from_numpy(np.array(convert(value, scalar))) if adopted is None else adopted


def call(function: LeafFunction, leaves: list[Any]) -> Sequence[torch.Tensor]:
    tensors = [x if isinstance(x, torch.Tensor) else torch.from_numpy(np.array(x)) for x in leaves]
    results: Sequence[torch.Tensor] = _Call.apply(function, *tensors)
    return results


class _Call(torch.autograd.Function):
    """Results go to the device of the first argument that is not on the CPU."""

    @staticmethod
    def forward(function: LeafFunction, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        device = next((x.device for x in tensors if x.device.type != "cpu"), "cpu")
        results = function(*(tensor.numpy(force=True) for tensor in tensors))
        return tuple(torch.from_numpy(np.require(x, requirements="W")).to(device) for x in results)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.function, *tensors = inputs
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*(x for x in output if not x.is_floating_point()))

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        tensors, seeds = ctx.saved_tensors, _given(cotangents)
        varied = [k for k, is_needed in enumerate(ctx.needs_input_grad[1:]) if is_needed]
        adjoints = {}
        if seeds:
            found = call(ctx.function.backward(varied, list(seeds)), [*tensors, *seeds.values()])
            adjoints = {k: x.to(tensors[k].device) for k, x in zip(varied, found, strict=True)}
        return (None, *map(adjoints.get, range(len(tensors))))

    @staticmethod
    def jvp(ctx: Any, *tangents: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        function, seeds = ctx.function, _given(tangents[1:])
        outputs = [k for k, leaf in enumerate(function.results) if leaf.scalar.is_float]
        pushed = {}
        if seeds and outputs:
            arguments = [*ctx.saved_tensors, *seeds.values()]
            found = call(function.forward(list(seeds), outputs), arguments)
            pushed = dict(zip(outputs, found, strict=True))
        return tuple(map(pushed.get, range(len(function.results))))

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], *args: Any) -> tuple[Any, Any]:
        function, *tensors = args
        pairs = zip(tensors, axes[1:], strict=True)
        moved = [x if axis is None else x.movedim(axis, 0) for x, axis in pairs]
        over = [k for k, axis in enumerate(axes[1:]) if axis is not None]
        results = call(function.mapped(over), moved)
        return results, (0,) * len(results)


def _given(seeds: Sequence[torch.Tensor | None]) -> dict[int, torch.Tensor]:
    return {k: x for k, x in enumerate(seeds) if x is not None and x.is_floating_point()}
