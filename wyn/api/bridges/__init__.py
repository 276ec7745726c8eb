"""Entries as functions of JAX and PyTorch, each of which is imported only when it is asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from wyn.api.leaves import LeafFunction
from wyn.api.program import Definition, Entry
from wyn.api.transformations import parameters_of
from wyn.base.extras import needing
from wyn.base.signature import format_type, sum_tags
from wyn.errors import ArgumentError
from wyn.runtime.arrays import DeviceArray
from wyn.runtime.values import Adopter, bind, from_leaves


def to_jax(entry: Entry | Definition) -> Callable[..., Any]:
    """A function on pytrees that JAX can compile, differentiate in either mode, and map."""
    with needing("jax", "wyn.to_jax"):
        from wyn.api.bridges import jax_primitive

    return _Bridge(entry, jax_primitive.adopt, jax_primitive.call)


def to_torch(entry: Entry | Definition) -> Callable[..., Any]:
    """A function on tensors, and dicts and tuples of them, that autograd can differentiate."""
    with needing("torch", "wyn.to_torch"):
        from wyn.api.bridges import torch_function

    return _Bridge(entry, torch_function.adopt, torch_function.call)


class _Bridge:
    """Takes trees apart for `call`, and puts its results together. It pickles, as a model may."""

    def __init__(
        self,
        entry: Entry | Definition,
        adopt: Adopter,
        call: Callable[[LeafFunction, list[Any]], Sequence[Any]],
    ) -> None:
        parameters_of(entry)  # which refuses anything else
        self._entry, self._adopt, self._call = entry, adopt, call
        self.__name__ = entry.name

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        entry = self._entry
        entry = entry.entry(*args, **kwargs) if isinstance(entry, Definition) else entry
        result = entry.signature.result
        if any(sum_tags(result)):
            raise ArgumentError(f"`{format_type(result)}` holds a sum, which no tensor can")
        leaves = bind(entry.signature, args, kwargs, adopt=self._adopt).leaves
        plain = [leaf.on_host() if isinstance(leaf, DeviceArray) else leaf for leaf in leaves]
        return from_leaves(result, self._call(LeafFunction.of(entry), plain))
