"""Holds an entry's reverse and forward derivatives against finite differences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wyn.api.leaves import LeafFunction
from wyn.api.program import Definition, Entry
from wyn.base.signature import leaves, places
from wyn.driver.transformations import check_chosen, listed
from wyn.errors import ArgumentError, Error, Note
from wyn.runtime.conversion import HostArray
from wyn.runtime.values import bind

# A long step suffers from curvature and kinks, and a short one from rounding, so several are tried.
_STEP_FACTORS = (1.0, 1 / 4, 4.0, 1 / 16, 1 / 64)


@dataclass(frozen=True, slots=True)
class Slope:
    """One directional derivative with respect to the float leaf at `place`, found three ways."""

    place: str
    reverse: float
    forward: float
    differences: float
    agrees: bool

    def __str__(self) -> str:
        return (
            f"`{self.place}`: reverse mode gives {self.reverse:.6g}, forward mode"
            f" {self.forward:.6g} and finite differences {self.differences:.6g}"
        )


class GradientError(Error, AssertionError):
    """An entry's derivatives disagree with each other or with finite differences."""


def check_grad(
    entry: Entry | Definition,
    /,
    *args: Any,
    wrt: str | Sequence[str] | None = None,
    tolerance: float = 1e-2,
    directions: int = 2,
    seed: int = 0,
) -> list[Slope]:
    """Check the derivatives of `entry` at `args`, or raise `GradientError`.

    The result's floats are summed with random weights. That sum is differentiated along random
    `directions` in each float leaf of the parameters named by `wrt`, which defaults to all.
    """
    entry = entry.entry(*args) if isinstance(entry, Definition) else entry
    names = [name for name, _ in entry.signature.parameters]
    chosen = tuple(names) if wrt is None else listed(wrt)
    check_chosen(chosen, names)
    checker = _Checker(entry, args, chosen, np.random.default_rng(seed))
    slopes = [slope for _ in range(directions) for slope in checker.slopes(tolerance)]
    if wrong := {slope.place: Note(str(slope)) for slope in slopes if not slope.agrees}:
        advice = Note(
            "finite differences see through stop_gradient and custom_vjp, and fail at a kink",
            kind="help",
        )
        message = f"the derivatives of `{entry.name}` disagree"
        raise GradientError(message, notes=[*wrong.values(), advice])
    return slopes


class _Checker:
    """`x` has every leaf of the arguments, and `y` the result's floats."""

    def __init__(
        self, entry: Entry, args: Sequence[Any], chosen: Sequence[str], rng: np.random.Generator
    ) -> None:
        self.rng, signature = rng, entry.signature
        self.name, self.function = entry.name, LeafFunction.of(entry)
        self.x = [np.asarray(leaf) for leaf in bind(signature, args, {}).leaves]
        self.places = signature.parameter_places()
        owners = [name for name, type_ in signature.parameters for _ in leaves(type_)]
        self.varied = [k for k, x in enumerate(self.x) if _is_float(x) and owners[k] in chosen]
        results = self.function(*self.x)
        self.outputs = [k for k, leaf in enumerate(results) if _is_float(leaf)]
        if not (self.varied and self.outputs):
            raise ArgumentError(f"`{entry.name}` has no float result, or no float argument to vary")
        self.y = [results[k] for k in self.outputs]
        self.y_places = [places(signature.result, "result")[k] for k in self.outputs]

    def slopes(self, tolerance: float) -> Iterator[Slope]:
        weights = list(map(self._random, self.y))
        gradient = self.function.backward(self.varied, self.outputs)(*self.x, *weights)
        self._require_finite_result(gradient)
        for position, part in zip(self.varied, gradient, strict=True):
            leaf = self.x[position]
            size = np.sqrt(np.mean(np.square(leaf, dtype=float))) or 1.0
            direction = (self._random(leaf) * size).astype(leaf.dtype)
            pulled = np.multiply(part, direction, dtype=float)
            terms = _weighted(weights, self._pushed(position, direction))
            yield self._compare(position, direction, weights, pulled, terms, tolerance)

    def _require_finite_result(self, gradient: list[HostArray]) -> None:
        """If it is not, differences say nothing of any parameter, and would blame them all."""
        for place, leaf in zip(self.y_places, self.y, strict=True):
            if not np.isfinite(leaf).all():
                notes = [
                    Note(f"nor is the derivative with respect to `{self.places[position]}`")
                    for position, part in zip(self.varied, gradient, strict=True)
                    if not np.isfinite(part).all()
                ]
                message = f"the {place} of `{self.name}` is not finite at these arguments"
                raise GradientError(message, notes=notes)

    def _pushed(self, position: int, direction: HostArray) -> list[HostArray]:
        """One entry serves every leaf, unless another's infinite slope times zero spoils it."""
        tangents = [direction if k == position else np.zeros_like(self.x[k]) for k in self.varied]
        pushed = self.function.forward(self.varied, self.outputs)(*self.x, *tangents)
        if all(np.isfinite(leaf).all() for leaf in pushed):
            return pushed
        return self.function.forward([position], self.outputs)(*self.x, direction)

    def _compare(
        self,
        position: int,
        direction: HostArray,
        weights: list[HostArray],
        pulled: HostArray,
        pushed: HostArray,
        tolerance: float,
    ) -> Slope:
        reverse, forward = float(pulled.sum()), float(pushed.sum())
        floats = [leaf for leaf in (direction, *self.y) if _is_float(leaf)]
        epsilon = max(float(np.finfo(leaf.dtype).eps) for leaf in floats)
        step = epsilon ** (1 / 3)
        # A random sum may cancel to nearly nothing, so its terms set the scale too.
        scale = max(abs(reverse), float(np.linalg.norm(pulled)), float(np.linalg.norm(pushed)))
        rounding = 4 * epsilon * float(np.linalg.norm(_weighted(weights, self.y)))
        allowed = tolerance * scale + rounding / step
        estimates = []
        for factor in _STEP_FACTORS:
            estimates.append(self._difference(position, direction, weights, step * factor))
            if abs(estimates[-1] - forward) <= allowed:
                break
        best = min(estimates, key=lambda value: np.nan_to_num(abs(value - forward), nan=np.inf))
        agrees = (
            np.isfinite(allowed)
            and abs(best - forward) <= allowed
            and abs(reverse - forward) <= tolerance * scale + rounding
        )
        return Slope(self.places[position], reverse, forward, best, bool(agrees))

    def _difference(
        self, position: int, direction: HostArray, weights: list[HostArray], step: float
    ) -> float:
        totals = []
        for signed in (step, -step):
            moved = list(self.x)
            moved[position] = self.x[position] + signed * direction
            results = self.function(*moved)
            values = [results[k] for k in self.outputs]
            if [leaf.shape for leaf in values] != [leaf.shape for leaf in self.y]:
                return np.nan
            totals.append(float(_weighted(weights, values).sum()))
        return (totals[0] - totals[1]) / (2 * step)

    def _random(self, leaf: HostArray) -> HostArray:
        """Numbers of either sign, none of them near zero."""
        magnitudes = self.rng.uniform(0.5, 1.5, leaf.shape)
        return np.asarray(magnitudes * self.rng.choice([-1, 1], leaf.shape), leaf.dtype)


def _is_float(leaf: HostArray) -> bool:
    return leaf.dtype.kind == "f" and leaf.size > 0


def _weighted(weights: Sequence[HostArray], values: Sequence[HostArray]) -> HostArray:
    pairs = zip(weights, values, strict=True)
    return np.concatenate([np.multiply(w, v, dtype=float).ravel() for w, v in pairs])
