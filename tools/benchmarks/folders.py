"""Races a folder of whole programs against JAX, Numba and NumPy. `contest` has their format."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from . import contest, report
from .contest import Result

_HERE = Path(__file__).resolve().parent
TITLES = {
    "suite": "Whole programs",
    "more": "More whole programs",
    "library": "Programs that call the library",
}
_LIBRARIES = {"jax": "JAX", "numba": "Numba", "numpy": "NumPy"}
_SECONDS_EACH = 300


def programs(folder: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((_HERE / folder).glob("*.wyn"))}


def run(title: str, sources: Sequence[Path], backend: str, scale: float, rounds: int) -> bool:
    """Whether every program ran and agreed with all of its rivals."""
    report.section(
        title,
        f"Median milliseconds of up to {rounds} runs at scale {scale:g}, against the fastest rival."
        " A first call starts from the source, in a new process with no cache, and is set against"
        " the quicker of JAX's and Numba's.",
        *("Entry", "Wyn", "Rival", "", "Ratio", "First call", "Rival's", "Answers"),
    )
    results: dict[str, Result] = {}
    gradients, failures = [], []
    for source in sources:
        found, failure = _in_own_process(source, backend, scale, rounds)
        for result in found:
            label = source.stem if result.entry == "main" else f"{source.stem}.{result.entry}"
            results[label] = result
            _report_row(label, result)
        times = {result.entry: result.seconds for result in found}
        if times.keys() >= {"objective", "gradient"}:
            gradients.append(times["gradient"] / times["objective"])
        if failure:
            failures.append(f"\n`{source.stem}` failed:\n\n```text\n{failure}\n```")
            report.row(source.stem, *[""] * 6, "failed")
    _report_figures(results, gradients)
    for failure in failures:
        print(failure)
    return not failures and not any(result.differs_from for result in results.values())


def _in_own_process(
    source: Path, backend: str, scale: float, rounds: int
) -> tuple[list[Result], str | None]:
    """The results of the entries that finished, and why the rest did not."""
    command = [sys.executable, "-m", contest.__name__, *map(str, (source, backend, scale, rounds))]
    paths = filter(None, [str(_HERE.parent), os.environ.get("PYTHONPATH")])
    env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    try:
        done = subprocess.run(command, env=env, capture_output=True, timeout=_SECONDS_EACH)
        output, failure = done.stdout, None
        if done.returncode:
            last_words = done.stderr.decode(errors="replace").splitlines()[-8:]
            failure = "\n".join([*last_words, f"exit status {done.returncode}"])
    except subprocess.TimeoutExpired as expired:
        output, failure = expired.stdout or b"", f"no answer in {_SECONDS_EACH} seconds"
    lines = [line for line in output.splitlines() if line.startswith(b"{")]
    return [Result(**json.loads(line)) for line in lines], failure


def _report_row(label: str, result: Result) -> None:
    others = " and ".join(_LIBRARIES.get(name, name) for name in result.differs_from)
    report.row(
        label,
        *map(report.milliseconds, (result.seconds, result.rival_seconds)),
        _LIBRARIES.get(result.rival, result.rival),
        f"{result.seconds / result.rival_seconds:.2f}",
        report.milliseconds(result.first),
        report.milliseconds(result.rival_first) if result.rival_first else "",
        f"differs from {others}" if others else "right",
    )


def _report_figures(results: dict[str, Result], gradients: list[float]) -> None:
    ratios = {label: one.seconds / one.rival_seconds for label, one in results.items()}
    report.summary("Time over the fastest rival", ratios)
    firsts = [one.first / one.rival_first for one in results.values() if one.rival_first]
    for what, values in {
        "First call over the rival's": firsts,
        "A gradient over its own objective": gradients,
    }.items():
        if values:
            print(f"{what}: geometric mean {statistics.geometric_mean(values):.2f}.")
