"""Runs a case in every way there is, and compares each with the unoptimized interpreter."""

from __future__ import annotations

import os
import re
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias
from unittest.mock import patch

import numpy as np

import wyn
from fuzzing.cases import PRIMALS, Case, Inputs
from wyn.base.source import Source
from wyn.driver import pipeline
from wyn.driver.units import CompiledUnit
from wyn.mir import interpreter
from wyn.runtime.values import from_leaves, to_leaves
from wyn.simulator.program import simulate
from wyn.target import Family, Target

ORACLE = "unoptimized"
INTERPRETED = (ORACLE, "optimized", "optimized-calls")
NATIVE = ("cpu", "cpu-calls", "cpu-general")
SIMULATED = "simulated"
ON_DEVICE = (
    *("gpu:cpu", "gpu:cpu-portable", "gpu:cpu-calls"),
    *("gpu:gpu", "gpu:gpu-portable", "gpu:gpu-ahead", "gpu:gpu-general"),
)
"""A compiled way is `backend[:kernel family][-twist]`."""

_LONGEST_SIMULATED = 1100  # elements; the simulator takes minutes over the largest inputs

Run: TypeAlias = Callable[[dict[str, Any]], Any]


@dataclass(frozen=True, slots=True)
class Fault:
    """Two faults with one `way` and `kind` are taken to be the same."""

    way: str
    kind: str
    detail: str = ""
    inputs: Inputs | None = None


def fault_of(error: Exception, way: str, inputs: Inputs | None = None) -> Fault:
    first_line = (error.message if isinstance(error, wyn.Error) else str(error)).partition("\n")[0]
    kind = f"{type(error).__name__}: {re.sub(r'@[0-9a-f]+|[0-9]+', '', first_line)[:120]}"
    return Fault(way, kind, "".join(traceback.format_exception(error, limit=-12)), inputs)


def judge(case: Case, ways: Sequence[str]) -> Fault | None:
    """The first fault in running the case these ways. The oracle always runs."""
    expected: list[Any] = []
    for way in dict.fromkeys([ORACLE, *ways]):
        inputs = None
        try:
            # Every generated operator is associative, so a warning is a false alarm.
            with (
                _choices(way),
                warnings.catch_warnings(action="error", category=wyn.CompileWarning),
            ):
                run = _compiled(case.source, way)
            for position, inputs in enumerate(case.inputs):
                if way == SIMULATED and inputs.longest > _LONGEST_SIMULATED:
                    continue
                arguments = case.arguments(inputs)
                with _choices(way):
                    actual = _outcome(run, arguments)
                if way == ORACLE:
                    expected.append(actual)
                    problem = _modes_differ(actual, arguments) if case.has_derivatives else None
                else:
                    problem = _differs(case, inputs, actual, expected[position])
                if problem is not None:
                    return Fault(way, *problem, inputs)
        except Exception as error:
            return fault_of(error, way, inputs)
    return None


def _choices(way: str) -> AbstractContextManager[object]:
    """Makes the compiler do to small programs what it otherwise does only to large ones."""
    if way.endswith("calls"):
        return patch("wyn.opt.inline._Inliner._gains", return_value=False)
    if way.endswith("ahead"):
        return patch("wyn.driver.back_end._MOST_LAUNCHES", 0)
    if way.endswith("general"):  # one size class with its guard, and then the one for all calls
        return patch("wyn.driver.size_classes._MOST_CLASSES", 2)
    return nullcontext()


def _compiled(source: str, way: str) -> Run:
    if way in INTERPRETED:
        program = pipeline.load(Source("<source>", source), Path())
        signature = program.entries["main"]
        function = pipeline.mir_for_interpreter(program, "main", optimize=way != ORACLE)
        return lambda arguments: from_leaves(
            signature.result, interpreter.run(function, to_leaves(signature, (), arguments))
        )
    if way == SIMULATED:
        return lambda arguments: simulate(source, arguments).result
    place, _, kind = way.partition("-")
    backend, _, family = place.partition(":")
    entry = wyn.compile(source, backend=backend)["main"]
    if kind == "ahead":
        compiled = entry.unit.ahead_of_time("main", Target(Family(family)))
        entry = entry.like(CompiledUnit("<source>", compiled), "main")
    portable = "1" if kind == "portable" else "0"
    settings = os.environ | {"WYN_SCHEDULE": family, "WYN_PORTABLE": portable, "WYN_CACHE": "off"}

    def run(arguments: dict[str, Any]) -> Any:
        # The real environment is left alone, since a driver's threads may be reading it.
        with patch("os.environ", settings):
            return entry(**arguments)

    return run


def _outcome(run: Run, arguments: dict[str, Any]) -> Any:
    try:
        return run(arguments)
    except wyn.RunError as error:
        if error.location is None or error.location.file != "<source>":
            raise
        return error


def _differs(case: Case, inputs: Inputs, actual: Any, expected: Any) -> tuple[str, str] | None:
    if isinstance(expected, wyn.RunError):
        if case.errors_are_live and not isinstance(actual, wyn.RunError):
            return "a lost error", str(expected)
        return None
    if isinstance(actual, wyn.RunError):
        return "a false error", str(actual)
    for (path, got), (other, wanted) in zip(_leaves(actual), _leaves(expected), strict=False):
        if (path, got.dtype, got.shape) != (other, wanted.dtype, wanted.shape):
            shapes = f"{got.dtype}{got.shape}, not {other} of {wanted.dtype}{wanted.shape}"
            return "a wrong value", f"{path} has {shapes}"
        if len(wrong := np.argwhere(~_agree(got, wanted, inputs.longest))):
            at = tuple(wrong[0].tolist())
            return "a wrong value", f"{path}{list(at)} is {got[at]}, not {wanted[at]}"
    return None


def _agree(got: Any, wanted: Any, terms: int) -> Any:
    """Floats may differ by rounding, and more so if each is a sum of many of the `terms`."""
    if wanted.dtype.kind != "f" or not wanted.size:
        return got == wanted
    allowance = 1e-3 * np.abs(wanted) + 1e-4 + 1e-6 * terms / wanted.size
    return np.abs(got - wanted) <= allowance + 1e-5 * np.abs(wanted).max()


def _leaves(value: Any, path: str = "result") -> Iterator[tuple[str, Any]]:
    if isinstance(value, list):  # of sums, whose payloads are exact
        yield f"{path} (length)", np.asarray(len(value))
        yield path, np.array([repr(each) for each in value], object)
    elif isinstance(value, wyn.Variant):
        yield path, np.array(repr(value), object)
    elif isinstance(value, tuple | dict):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(part, f"{path}.{key}")
    else:
        yield path, np.asarray(value)


def _modes_differ(result: Any, arguments: dict[str, Any]) -> tuple[str, str] | None:
    """Both modes must give one value for `cotangent · Jacobian · tangent`."""
    if isinstance(result, wyn.RunError):
        return None
    _, tangent, cotangent, adjoints = result
    forward = np.ravel(np.float64(tangent) * cotangent)
    pairs = zip(adjoints, PRIMALS, strict=True)
    reverse = np.concatenate([np.ravel(np.float64(a) * arguments[f"d_{p}"]) for a, p in pairs])
    scale = np.abs(forward).sum() + np.abs(reverse).sum()
    if abs(forward.sum() - reverse.sum()) <= 2e-5 * scale + 1e-5 * (1 + forward.size**0.5):
        return None
    return "the modes differ", f"forward gives {forward.sum()}, and reverse {reverse.sum()}"
