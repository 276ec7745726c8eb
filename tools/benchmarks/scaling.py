"""How time and memory grow with the source, the data and the number of steps."""

from __future__ import annotations

import gc
import math
from functools import partial

import numpy as np

import wyn

from . import report
from .baselines.harness import Inputs
from .timing import WynRunner, race
from .workloads import FLAT, PROGRAMS, WORKLOADS

_CARRY = 4096


def peak_memory(rounds: int) -> None:
    remark = "MiB on the device. A filter's output counts at its input's length."
    report.section("Peak memory", remark, "Workload", "Peak", "Inputs and outputs", "Ratio")
    for workload in map(WORKLOADS.__getitem__, FLAT):
        inputs = workload.inputs()
        output = inputs[0] if workload.name == "compact" else workload.reference(*inputs)
        least = sum(array.nbytes for array in (*inputs, output))
        peak = _peak_bytes(workload.source, inputs)
        report.row(workload.name, *map(report.mebibytes, (peak, least)), f"{peak / least:.2f}")


def growth(rounds: int) -> None:
    remark = "Milliseconds at one size and at ten times that size."
    report.section("Growth", remark, "Measure", "Small", "Large", "Ratio")
    for label, make_source in {"scalar functions": _scalar_chain, "operators": _stages}.items():
        runs = {str(n): partial(_compile, make_source(n)) for n in (20, 200)}
        _report_growth(f"compiling 20 and 200 {label}", runs, rounds)
    for workload in map(WORKLOADS.__getitem__, FLAT):
        large = workload.inputs()
        small = tuple(x[: len(x) // 10] if np.ndim(x) else x for x in large)
        runs = {"small": small, "large": large}
        runners = {name: WynRunner(workload.source, inputs).run for name, inputs in runs.items()}
        _report_growth(f"running {workload.name}", runners, rounds)


def carry_scan(rounds: int) -> None:
    report.section(
        "Gradient of a carry scan",
        f"The carry is {_CARRY:,} floats. Checkpoints are the square root of the length apart.",
        *("Steps", "ms", "Peak MiB", "ms, checkpointed", "Peak MiB, checkpointed"),
    )
    plain = (PROGRAMS / "recurrence.wyn").read_text(encoding="utf-8")
    for steps in (256, 1024, 4096):
        inputs = (np.zeros(_CARRY, np.float32), np.sin(np.arange(steps, dtype=np.float32)))
        cells = []
        for source in (
            plain,
            plain.replace("-- checkpoint", f"#[checkpoint({math.isqrt(steps)})]"),
        ):
            median = race({"": WynRunner(source, inputs).run}, rounds)[""].median
            cells += [report.milliseconds(median), report.mebibytes(_peak_bytes(source, inputs))]
        report.row(steps, *cells)


def _peak_bytes(source: str, inputs: Inputs) -> int:
    gc.collect()
    wyn.synchronize()
    before = wyn.runtime.memory_statistics(reset_peak=True).bytes_in_use
    runner = WynRunner(source, inputs)
    runner.run()
    return wyn.runtime.memory_statistics().peak_bytes - before


def _report_growth(label: str, runs: dict, rounds: int) -> None:
    small, large = (timing.median for timing in race(runs, rounds).values())
    report.row(label, *map(report.milliseconds, (small, large)), f"{large / small:.1f}")


def _compile(source: str) -> str:
    return wyn.compile(source, backend="gpu").main.wgsl


def _scalar_chain(count: int) -> str:
    lines = ["def f0(x: f32) f32 = x"]
    lines += [f"def f{k + 1}(x: f32) f32 = sin(f{k}(x)) * {k}.5 + x" for k in range(count)]
    return "\n".join([*lines, f"entry main(xs: []f32) []f32 = map(f{count}, xs)"])


def _stages(count: int) -> str:
    lines = [f"let xs = scan((+), 0.0, map(|x| sin(x) * {k}.5, xs))" for k in range(count // 2)]
    return "\n".join(["entry main(xs: []f32) []f32 =", *lines, "in xs"])
