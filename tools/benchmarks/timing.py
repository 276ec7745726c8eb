"""Timing, and Wyn as one of the things timed."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import wyn

from .baselines.harness import Inputs


@dataclass(frozen=True, slots=True)
class Timing:
    first: float  # seconds, with whatever compilation the first run sets off
    median: float  # of the later runs


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def race(runs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, Timing]:
    """The runs take turns, so that noise hits them alike."""
    samples: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds + 1):
        for name, run in runs.items():
            samples[name].append(seconds(run))
    return {name: Timing(times[0], statistics.median(times[1:])) for name, times in samples.items()}


def map_result(function: Callable[[Any], Any], result: Any) -> Any:
    return tuple(map(function, result)) if isinstance(result, tuple) else function(result)


class WynRunner:
    """An entry whose arrays are already on the device. The first run starts from its source."""

    def __init__(self, source: str, inputs: Inputs, entry: str = "main") -> None:
        self._source, self._name = source, entry
        self._entry: wyn.Entry | None = None
        self._result: Any = None
        # With no array argument, scalars on the device are what keeps the result there.
        only_scalars = not any(map(np.ndim, inputs))
        inputs = tuple(np.int32(x) if isinstance(x, int) else x for x in inputs)
        self._inputs = [wyn.to_device(x) if np.ndim(x) or only_scalars else x for x in inputs]
        wyn.synchronize()

    def run(self) -> None:
        if self._entry is None:
            self._entry = wyn.compile(self._source, backend="gpu")[self._name]
        self._result = None  # Its buffer is then reused, as the hand-written shaders reuse theirs.
        self._result = self._entry(*self._inputs)
        wyn.synchronize()

    def result(self) -> Any:
        return map_result(np.asarray, self._result)
