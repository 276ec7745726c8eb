"""Each workload's run time in Wyn, in hand-written WGSL and in other libraries."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import wgpu

from . import report
from .baselines.harness import Inputs, Job, Runner
from .rivals import Library
from .rivals.library import RivalRunner
from .timing import Timing, WynRunner, map_result, race, seconds
from .workloads import Workload

WYN, BY_HAND = "Wyn", "By hand"
_COPY_BYTES = 64 << 20


@dataclass(frozen=True, slots=True)
class Outcome:
    timings: dict[str, Timing]  # by contender
    wrong: dict[str, float]  # the error of each contender that missed the tolerance
    traffic: int  # the bytes of the inputs and the result

    @property
    def verdict(self) -> str:
        faults = (f"{name} is off by {error:.1e}" for name, error in self.wrong.items())
        return ", ".join(faults) or "right"

    def cells(self, names: Sequence[str], time: str = "median") -> list[str]:
        timings = map(self.timings.get, names)
        return [report.milliseconds(getattr(one, time)) if one else "" for one in timings]


def copy_bandwidth(device: wgpu.GPUDevice, rounds: int) -> float:
    """Bytes read plus bytes written each second, in a copy between buffers."""
    usage = wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST
    data = np.ones(_COPY_BYTES, np.uint8)
    source, target = (device.create_buffer_with_data(data=data, usage=usage) for _ in range(2))
    copies = [lambda encoder: encoder.copy_buffer_to_buffer(source, 0, target, 0, _COPY_BYTES)] * 4
    job = Job(device, copies, lambda: data)
    return 2 * _COPY_BYTES * len(copies) / race({"copy": job.run}, rounds)["copy"].median


def run(
    workloads: Sequence[Workload],
    libraries: Sequence[Library],
    device: wgpu.GPUDevice,
    variant: str | None,
    rounds: int,
) -> dict[str, Outcome]:
    bandwidth = copy_bandwidth(device, rounds)
    others = [library.name for library in libraries]
    report.section(
        "Run time",
        f"Median milliseconds of {rounds} runs, with the data on the device. By hand is "
        f"{f'the `{variant}`' if variant else 'the fastest'} hand-written shader. Copy is the time "
        f"to move the inputs and result once at the copy bandwidth, {bandwidth / 1e9:.1f} GB/s.",
        *("Workload", WYN, BY_HAND, "Wyn / by hand", "Copy", *others, "Answers"),
    )
    outcomes, ratios = {}, {}
    for workload in workloads:
        by_hand = {
            name: partial(build, device)
            for name, build in workload.by_hand.items()
            if variant in (None, name)
        }
        outcome = outcomes[workload.name] = measure(workload, "gpu", by_hand, libraries, rounds)
        times = {name: timing.median for name, timing in outcome.timings.items()}
        if BY_HAND in times:
            ratios[workload.name] = times[WYN] / times[BY_HAND]
        report.row(
            workload.name,
            *outcome.cells([WYN, BY_HAND]),
            f"{ratios[workload.name]:.2f}" if BY_HAND in times else "",
            report.milliseconds(outcome.traffic / bandwidth),
            *outcome.cells(others),
            outcome.verdict,
        )
    report.summary("Wyn / by hand", ratios)
    report_first_calls(outcomes, [WYN, BY_HAND, *others])
    return outcomes


def report_first_calls(outcomes: dict[str, Outcome], names: list[str]) -> None:
    remark = "Milliseconds from source to result, all compilation included."
    report.section("First call", remark, "Workload", *names)
    for workload, outcome in outcomes.items():
        report.row(workload, *outcome.cells(names, "first"))


def measure(
    workload: Workload,
    backend: str,
    by_hand: Mapping[str, Callable[[Inputs], Runner]],
    libraries: Sequence[Library],
    rounds: int,
) -> Outcome:
    inputs = workload.inputs()
    expected = workload.reference(*inputs)
    runners: dict[str, Runner] = {WYN: WynRunner(workload.source, inputs, backend=backend)}

    def build(name: str) -> None:
        runners[name] = by_hand[name](inputs)

    # Shaders written by hand are compiled, and their inputs uploaded, as they are built.
    building = {name: seconds(partial(build, name)) for name in by_hand}
    timings = race({name: runner.run for name, runner in runners.items()}, rounds)
    # A library's threads go on spinning after a call, so it does not take turns with the others.
    for library in libraries:
        if function := library.function(workload.name):
            runner = runners[library.name] = RivalRunner(library, function, inputs)
            timings |= race({library.name: runner.run}, rounds)
    if by_hand:
        best = min(by_hand, key=lambda name: timings[name].median)
        timings[BY_HAND] = Timing(building[best] + timings[best].first, timings[best].median)
        runners[BY_HAND] = runners[best]
    for name in by_hand:
        del timings[name], runners[name]

    errors = {name: workload.error(runner.result(), expected) for name, runner in runners.items()}
    wrong = {name: error for name, error in errors.items() if not error <= workload.tolerance}
    result_bytes = np.sum(map_result(lambda array: array.nbytes, runners[WYN].result()))
    return Outcome(timings, wrong, sum(np.asarray(x).nbytes for x in inputs) + int(result_bytes))
