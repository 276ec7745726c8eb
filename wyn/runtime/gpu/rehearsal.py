"""Finds an array that is too large before any work starts, by running a plan with no device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from wyn.base.scalars import Scalar
from wyn.plan.nodes import Alloc, is_host_type
from wyn.runtime.gpu.interrupts import Interrupts
from wyn.runtime.limits import device_bytes, too_large


class _NeedsDevice(Exception):
    """What comes next depends on a kernel."""


class Rehearsal:
    """Stands in for a `Run`, as far as the first step that reads from the device or fails."""

    def __init__(
        self, parameters: Sequence[tuple[str, Scalar]], limit: int, interrupts: Interrupts
    ) -> None:
        self._parameters, self._limit, self.interrupts = parameters, limit, interrupts
        self._passed: list[Any] | None = None  # the inputs of the last rehearsal that did

    def check(
        self, function: Callable[..., object], sizes: Sequence[int], leaves: Sequence[Any]
    ) -> None:
        inputs: list[Any] = [*sizes]
        for leaf, (_, scalar) in zip(leaves, self._parameters, strict=True):
            inputs.append(leaf.item() if is_host_type(scalar) and not leaf.shape else 0)
        if inputs == self._passed:
            return
        for leaf, (name, scalar) in zip(leaves, self._parameters, strict=True):
            if device_bytes(scalar, leaf.shape) > self._limit:
                raise too_large(name, scalar, leaf.shape, self._limit, None)
        with suppress(_NeedsDevice):
            function(self, *inputs)
        self._passed = inputs

    def allocate(self, step: Alloc, shape: tuple[int, ...], *_: object) -> None:
        if device_bytes(step.type, shape) > self._limit:
            raise too_large(step.name, step.type, shape, self._limit, step.location)

    def _skip(self, *_: object) -> None:
        pass

    dispatch = keep = drop = unshare = copy = _skip

    def read(self, words: Sequence[int], _types: object) -> list[Any]:
        if words:
            raise _NeedsDevice
        return []

    def fail(self, *_: object) -> NoReturn:
        raise _NeedsDevice

    def capacity(self, check: int) -> int:
        return 1
