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

_SECONDS_ALONE = 2.0  # after which a slow contender gets no more rounds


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


def alone(run: Callable[[], Any], rounds: int) -> tuple[Any, Timing]:
    """The first run's result, and a timing during which no other contender's idle threads spin."""
    start = time.perf_counter()
    result = run()
    first = time.perf_counter() - start
    time.sleep(0.05)
    run()  # The first result is still held, so this one has to find fresh memory.
    times: list[float] = []
    while len(times) < rounds and sum(times) < _SECONDS_ALONE:
        times.append(seconds(run))
    return result, Timing(first, statistics.median(times))


def load_compiler(backend: str) -> None:
    """A process pays this once, so it is charged to no program. It also opens the adapter."""
    wyn.compile("entry main(xs: []f32) f32 = sum(xs)", backend=backend).main([1.0])


def map_result(function: Callable[[Any], Any], result: Any) -> Any:
    return tuple(map(function, result)) if isinstance(result, tuple) else function(result)


class WynRunner:
    """An entry whose arrays are already where it runs. The first run starts from its source."""

    def __init__(
        self, source: str, inputs: Inputs, entry: str = "main", backend: str = "gpu"
    ) -> None:
        self._source, self._name, self._backend = source, entry, backend
        self._entry: wyn.Entry | None = None
        self._result: Any = None
        self._inputs = [np.int32(x) if isinstance(x, int) else x for x in inputs]
        if backend == "gpu":
            # With no array argument, scalars on the device are what keeps the result there.
            only_scalars = not any(map(np.ndim, inputs))
            self._inputs = [
                wyn.to_device(x) if np.ndim(x) or only_scalars else x for x in self._inputs
            ]
            wyn.synchronize()

    def run(self) -> None:
        if self._entry is None:
            self._entry = wyn.compile(self._source, backend=self._backend)[self._name]
        self._result = None  # Its buffer is then reused, as the hand-written shaders reuse theirs.
        self._result = self._entry(*self._inputs)
        wyn.synchronize()

    def result(self) -> Any:
        return map_result(np.asarray, self._result)
