"""Compile time, the cost of a gradient and the cost of a call."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np

import wyn

from . import report
from .baselines.harness import Inputs, open_device
from .timing import WynRunner, race
from .workloads import WORKLOADS

_constants = itertools.count(2)  # A new one in each program keeps every cache out of it.
_SMALL = (np.float32(2), np.ones(1024, np.float32), np.ones(1024, np.float32))


def compile_time(rounds: int) -> None:
    remark = "Milliseconds from the RNN's source to WGSL, and for a cold `jax.jit` of the same."
    report.section("Compile time", remark, "Program", "Wyn", "JAX", "Ratio")
    inputs = WORKLOADS["rnn"].inputs()
    for label, entry in {"forward": "main", "gradient": "gradient"}.items():
        theirs = partial(_compile_with_jax, entry, inputs) if find_spec("jax") else None
        _compare(label, partial(_compile_with_wyn, entry), theirs, rounds)


def gradient_cost(backend: str, rounds: int) -> None:
    report.section("Gradient cost", "Milliseconds.", "Program", "Gradient", "Forward", "Ratio")
    rnn = WORKLOADS["rnn"]
    gradient, forward = (
        WynRunner(rnn.source, rnn.inputs(), name, backend) for name in ("gradient", "main")
    )
    _compare("rnn", gradient.run, forward.run, rounds)


def call_overhead(rounds: int) -> None:
    remark = "Milliseconds for one call and its wait."
    report.section("Call overhead", remark, "Program", "Wyn", "Bare wgpu", "Ratio")
    saxpy = WORKLOADS["saxpy"]
    ours, bare = WynRunner(saxpy.source, _SMALL), saxpy.by_hand["gpu"](open_device(), _SMALL)
    _compare("saxpy of 1,024", ours.run, bare.run, 50 * rounds)


def native_call_overhead(rounds: int) -> None:
    remark = "Milliseconds for one call: Wyn's on NumPy arrays, and JAX's, jitted, on its own."
    report.section("Call overhead", remark, "Program", "Wyn", "JAX", "Ratio")
    ours = partial(wyn.compile(WORKLOADS["saxpy"].source, backend="cpu").main, *_SMALL)
    theirs = _saxpy_with_jax() if find_spec("jax") else None
    _compare("saxpy of 1,024", ours, theirs, 500 * rounds)


def _saxpy_with_jax() -> Callable[[], object]:
    from .rivals.with_jax import LIBRARY

    function, inputs = LIBRARY.function("saxpy"), [*map(LIBRARY.upload, _SMALL)]
    return lambda: function(*inputs).block_until_ready()


def _compare(
    label: str, ours: Callable[[], object], theirs: Callable[[], object] | None, rounds: int
) -> None:
    if theirs is None:
        median = race({label: ours}, rounds)[label].median
        report.row(label, report.milliseconds(median), "not installed", "")
        return
    a, b = (timing.median for timing in race({"ours": ours, "theirs": theirs}, rounds).values())
    report.row(label, report.milliseconds(a), report.milliseconds(b), f"{a / b:.2f}")


def _compile_with_wyn(entry: str) -> str:
    source = WORKLOADS["rnn"].source.replace("a + b", f"a + {next(_constants)}.0 * b")
    return wyn.compile(source, backend="gpu")[entry].wgsl


def _compile_with_jax(entry: str, inputs: Inputs) -> object:
    import jax

    from .rivals.with_jax import LIBRARY

    scale = float(next(_constants))

    def final(xs, wh, wx):
        return LIBRARY.rnn(xs, wh, scale * wx)

    function = final if entry == "main" else jax.grad(lambda *args: final(*args).sum(), (1, 2))
    return jax.jit(function).lower(*inputs).compile()
