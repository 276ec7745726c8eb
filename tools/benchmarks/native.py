"""Each workload's run time in native code, against the processor's limits and other libraries."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from wyn import settings

from . import report, speed
from .rivals import Library
from .speed import WYN, Outcome
from .timing import alone
from .workloads import Workload

_MEMORY_BOUND = ("saxpy", "dot", "prefix", "compact", "histogram")


def copy_time(traffic: int, rounds: int) -> float:
    """Seconds for a copy that reads and writes this many bytes in all, on Wyn's cores."""
    threads = settings.threads()
    sources, targets = (np.array_split(np.ones(traffic // 2, np.uint8), threads) for _ in range(2))
    with ThreadPoolExecutor(threads) as pool:
        return alone(lambda: list(pool.map(np.copyto, targets, sources)), rounds)[1].median


def run(
    workloads: Sequence[Workload], libraries: Sequence[Library], rounds: int
) -> dict[str, Outcome]:
    others = [library.name for library in libraries]
    report.section(
        "Run time",
        f"Median milliseconds of {rounds} runs. Where memory bounds a workload, its limit is a "
        "copy, on the same cores, that moves as many bytes as the inputs and result hold. That of "
        "matmul is BLAS.",
        *("Workload", WYN, "Limit", "Wyn / limit", *others, "Answers"),
    )
    outcomes, over_copy = {}, {}
    for workload in workloads:
        outcome = outcomes[workload.name] = speed.measure(workload, "cpu", {}, libraries, rounds)
        ours, limit = outcome.timings[WYN].median, None
        if workload.name in _MEMORY_BOUND:
            limit = copy_time(outcome.traffic, rounds)
            over_copy[workload.name] = ours / limit
        elif workload.name == "matmul":
            limit = _blas_time(*workload.inputs(), rounds)
        report.row(
            workload.name,
            report.milliseconds(ours),
            *((report.milliseconds(limit), f"{ours / limit:.2f}") if limit else ("", "")),
            *outcome.cells(others),
            outcome.verdict,
        )
    report.summary("Wyn / copy", over_copy)
    speed.report_first_calls(outcomes, [WYN, *others])
    return outcomes


def _blas_time(a: np.ndarray, b: np.ndarray, rounds: int) -> float:
    return alone(lambda: a @ b, rounds)[1].median
