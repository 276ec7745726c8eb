"""Warns of an operator that plainly breaks the laws that `reduce`, `scan` and `hist` rely on.

Many operators keep the laws only on the values that they will meet, such as flags that are 0 or 1.
So a law counts as broken only when it fails on many samples, and by more than rounding.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from wyn.errors import CompileWarning, Error, Note
from wyn.front.types import core

if TYPE_CHECKING:
    from wyn.front.specialize.trials import Samples, Trial

_NEUTRALS = {"+": 0, "*": 1, "|": 0, "^": 0, "||": False, "&&": True, "max": 0}
_EXTREMES = {"max": ("lowest",), "min": ("highest", "inf")}
_ROUNDINGS = 64  # how many of them two results may differ by
_SILENCING = Note("if it holds for the values here, write `#[associative]` before the call")


def find_warnings(definitions: Iterable[core.Definition]) -> list[CompileWarning]:
    """The warnings about some definitions, which have no errors."""
    folds = ((owner, fold) for owner in definitions for fold in owner.folds)
    found = (_tried(owner, fold) for owner, fold in folds if not _is_known_lawful(fold))
    # A functor's body is checked for each application.
    return list({warning.location: warning for warning in found if warning}.values())


def _is_known_lawful(fold: core.Fold) -> bool:
    """Most programs have only such operators, and then need not import the interpreter."""
    name, neutral = core.library_name(fold.operator), fold.neutral
    if isinstance(neutral, core.Constant):
        return neutral.value == _NEUTRALS.get(name)
    if isinstance(neutral, core.Call) and core.library_name(neutral.function) == "neg":
        return name == "max" and core.library_name(neutral.arguments[0]) in _EXTREMES["min"]
    return core.library_name(neutral) in _EXTREMES.get(name, ())


def _tried(owner: core.Definition, fold: core.Fold) -> CompileWarning | None:
    from wyn.front.specialize.trials import Trial, Untriable

    try:
        trial = Trial.of(owner, fold.operator, fold.neutral)
        a, b, c = map(trial.samples, range(3))
        ab, neutral = trial.run(a, b)
        return _regrouped(trial, fold, a, b, c, ab) or _beside_neutral(trial, fold, a, ab, neutral)
    except (Untriable, Error):  # a failed check only means that the samples do not suit it
        return None


def _regrouped(
    trial: Trial, fold: core.Fold, a: Samples, b: Samples, c: Samples, ab: Samples
) -> CompileWarning | None:
    left, right = trial.run(ab, c)[0], trial.run(a, trial.run(b, c)[0])[0]
    differs = _differ(left, right)
    if differs.mean() < 1 / 3:
        return None
    examples = (
        [trial.show(s, row) for s in (a, b, c, left, right)]
        for row in np.flatnonzero(differs).tolist()
    )
    x, y, z, first, second = max(examples, key=lambda values: len(set(values)))
    notes = [
        Note(f"op(op({x}, {y}), {z}) is {first}, but op({x}, op({y}, {z})) is {second}"),
        Note(
            "to go through the elements in order, use `scan_carry`, `scan_states` or `foldl`",
            kind="help",
        ),
        _SILENCING,
    ]
    message = f"this operator is not associative, so the result of `{fold.name}` is unpredictable"
    return CompileWarning(message, fold.operator.span, notes)


def _beside_neutral(
    trial: Trial, fold: core.Fold, a: Samples, ab: Samples, neutral: Samples
) -> CompileWarning | None:
    """It must change the operator's own results too, as an operator may normalize its values."""
    if trial.has_guesses:
        return None
    for side in (1, -1):
        result = trial.run(*(neutral, a)[::side])[0]
        differs = _differ(result, a)
        if all(leaf.dtype == bool for leaf in a):
            is_broken = differs.any()
        else:
            is_broken = differs.all() and _differ(trial.run(*(neutral, ab)[::side])[0], ab).any()
        if is_broken:
            row = int(np.flatnonzero(differs)[-1])
            identity, x, got = (trial.show(each, row) for each in (neutral, a, result))
            notes = [
                Note(f"op({', '.join((identity, x)[::side])}) is {got}, not {x}"),
                Note(
                    "for a starting value, use `scan_carry`, `scan_states` or `foldl`", kind="help"
                ),
                _SILENCING,
            ]
            message = (
                f"this is not neutral for the operator, and `{fold.name}` may use it many times"
            )
            return CompileWarning(message, fold.neutral.span, notes)
    return None


def _differ(left: Samples, right: Samples) -> NDArray[Any]:
    """For each pair of values, whether they plainly differ. What overflows tells nothing."""
    differs = np.zeros(len(left[0]), bool)
    for x, y in zip(left, right, strict=True):
        unequal = x != y
        if x.dtype.kind == "f":
            margin = _ROUNDINGS * np.finfo(x.dtype).eps
            with np.errstate(all="ignore"):
                unequal = abs(x - y) > margin * np.maximum(np.maximum(abs(x), abs(y)), 1)
        differs |= unequal.any(axis=tuple(range(1, x.ndim)))
    return differs
