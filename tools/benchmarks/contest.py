"""One whole program against its rivals. As a process, it prints a line of JSON for each entry.

A program is NAME.wyn beside NAME.py, which has `arguments(scale)`, `TOLERANCE` and `RIVALS`. That
maps each entry's name to functions, by library, that take its arguments and give the same tree.
"""

from __future__ import annotations

import importlib.util
import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import wyn

from .timing import Timing, alone, load_compiler

_COMPILING = ("jax", "numba")


@dataclass(frozen=True, slots=True)
class Result:
    entry: str
    seconds: float
    first: float
    rival: str  # the fastest
    rival_seconds: float
    rival_first: float | None  # the least of the rivals that compile
    differs_from: list[str]


def agrees(ours: Any, theirs: Any, tolerance: float) -> bool:
    """Floats may differ by `tolerance` times the largest finite magnitude in their array."""
    import jax

    def close(a: np.ndarray, b: np.ndarray) -> bool:
        if a.shape != b.shape or b.dtype.kind != "f":
            return np.array_equal(a, b)
        largest = np.abs(b[np.isfinite(b)]).max(initial=0)
        return np.allclose(a, b, rtol=0, atol=tolerance * largest, equal_nan=True)

    left, right = ([*map(np.asarray, jax.tree.leaves(tree))] for tree in (ours, theirs))
    return len(left) == len(right) and all(map(close, left, right))


def results(source: Path, backend: str, scale: float, rounds: int) -> Iterator[Result]:
    import jax

    module = _imported(source.with_suffix(".py"))
    arguments = module.arguments(scale)
    load_compiler(backend)
    jax.jit(lambda x: x + 1)(1.0)

    def placed(put: Callable[[Any], Any]) -> Any:
        return jax.block_until_ready(jax.tree.map(lambda x: put(x) if np.ndim(x) else x, arguments))

    def call_rival(function: Callable[..., Any], inputs: Any) -> Any:
        return jax.block_until_ready(function(*inputs))

    for_wyn = placed(wyn.to_device) if backend == "gpu" else arguments
    inputs = {"jax": placed(jax.device_put)}
    wyn.synchronize()
    for entry, rivals in module.RIVALS.items():
        answer, ours = alone(_calling(source, entry, backend, for_wyn), rounds)
        timings: dict[str, Timing] = {}
        differs_from = []
        for name, function in rivals.items():
            run = partial(call_rival, function, inputs.get(name, arguments))
            expected, timings[name] = alone(run, rounds)
            if not agrees(answer, expected, module.TOLERANCE):
                differs_from.append(name)
        best = min(timings, key=lambda name: timings[name].median)
        first = min((timings[name].first for name in _COMPILING if name in timings), default=None)
        yield Result(
            entry, ours.median, ours.first, best, timings[best].median, first, differs_from
        )


def _imported(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"rivals_of_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _calling(source: Path, name: str, backend: str, arguments: Any) -> Callable[[], Any]:
    """The first call starts from the source."""
    entry = None

    def call() -> Any:
        nonlocal entry
        entry = entry or wyn.load(source, backend=backend)[name]
        result = entry(*arguments)
        wyn.synchronize()
        return result

    return call


if __name__ == "__main__":
    source, backend, scale, rounds = sys.argv[1:]
    for result in results(Path(source), backend, float(scale), int(rounds)):
        print(json.dumps(asdict(result)), flush=True)
