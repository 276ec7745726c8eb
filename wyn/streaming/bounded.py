"""A run that tells an array too large for one binding from the device's other refusals."""

from __future__ import annotations

from typing import Any

import numpy as np

from wyn.runtime.executor import Executable, Run
from wyn.runtime.plan import location_from_json
from wyn.runtime.pool import Block
from wyn.runtime.translate import Allocation
from wyn.streaming.limits import device_bytes, too_large
from wyn.target import Target


class BoundedRun(Run):
    """Raises `TooLargeError`, at the device's limit or at the lower one of `target`."""

    def __init__(self, target: Target | None, executable: Executable) -> None:
        super().__init__(executable)
        limit = self.session.binding_bytes
        self._limit = limit if target is None else min(limit, target.binding_bytes)

    def allocate(self, step: Allocation, shape: tuple[int, ...], old: Block | None) -> Block:
        if device_bytes(step.scalar, shape) > self._limit:
            self._wait()  # A fault in an earlier kernel may be the cause.
            location = location_from_json(step.location)
            raise too_large(step.name, step.scalar, shape, self._limit, location)
        return super().allocate(step, shape, old)

    def _input(self, value: Any, parameter: tuple[str, Any]) -> Any:
        name, scalar = parameter
        if isinstance(value, np.ndarray) and device_bytes(scalar, value.shape) > self._limit:
            raise too_large(name, scalar, value.shape, self._limit, None)
        return super()._input(value, parameter)
