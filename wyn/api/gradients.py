"""Holds an entry's reverse and forward derivatives against finite differences."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from wyn.base.signature import (
    Array,
    Record,
    Signature,
    Tuple,
    Type,
    format_signature,
    format_type,
    leaves,
)
from wyn.base.source import Source
from wyn.driver.units import SourceUnit
from wyn.errors import ArgumentError, Error, Note
from wyn.runtime.conversion import HostArray
from wyn.runtime.values import bind, from_leaves, hint

if TYPE_CHECKING:
    from wyn.api.program import Entry

_VALUE, _FORWARD, _REVERSE = "checked'value", "checked'forward", "checked'reverse"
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
    entry: Entry,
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
    names = [name for name, _ in entry.signature.parameters]
    chosen = names if wrt is None else [wrt] if isinstance(wrt, str) else list(wrt)
    for name in chosen:
        if name not in names:
            raise ArgumentError(f"no parameter is named `{name}`", notes=hint(name, names))
    checker = _Checker(entry, args, chosen, np.random.default_rng(seed))
    slopes = [slope for _ in range(directions) for slope in checker.slopes(tolerance)]
    if not slopes:
        raise ArgumentError(f"`{entry.name}` has no float result, or no float argument to vary")
    if wrong := {slope.place: Note(str(slope)) for slope in slopes if not slope.agrees}:
        advice = Note(
            "finite differences see through stop_gradient and custom_vjp, and fail at a kink",
            kind="help",
        )
        message = f"the derivatives of `{entry.name}` disagree"
        raise GradientError(message, notes=[*wrong.values(), advice])
    return slopes


class _Checker:
    def __init__(
        self, entry: Entry, args: Sequence[Any], chosen: Sequence[str], rng: np.random.Generator
    ) -> None:
        self.entry, self.rng = entry, rng
        signature = entry.signature
        varied = tuple((name, type_) for name, type_ in signature.parameters if name in chosen)
        self.x_type = Record(varied)
        self.places = [place for name, type_ in varied for place in _places(type_, name)]
        self.y = _flatten(signature.result, entry(*args))
        self.args = {name: arg for (name, _), arg in zip(signature.parameters, args, strict=True)}
        self.x = _flatten(self.x_type, {name: self.args[name] for name, _ in varied})
        self.unit = _with_derivatives(entry, self.x_type)

    def slopes(self, tolerance: float) -> Iterator[Slope]:
        if not any(_is_float(leaf) for leaf in self.y):
            return
        result = self.entry.signature.result
        weights = [self._random(leaf) if _is_float(leaf) else leaf for leaf in self.y]
        reverse, forward = (self.entry.like(self.unit, name) for name in (_REVERSE, _FORWARD))
        gradient = reverse(*self.args.values(), from_leaves(result, weights))
        for position, part in enumerate(_flatten(self.x_type, gradient)):
            if not _is_float(part):
                continue
            leaf = self.x[position]
            size = np.sqrt(np.mean(np.square(leaf, dtype=float))) or 1.0
            direction = (self._random(leaf) * size).astype(leaf.dtype)
            tangent = [np.zeros_like(x) if x.dtype.kind == "f" else x for x in self.x]
            tangent[position] = direction
            pushed = forward(*self.args.values(), from_leaves(self.x_type, tangent))
            pulled = np.multiply(part, direction, dtype=float)
            terms = _weighted(weights, _flatten(result, pushed))
            yield self._compare(position, direction, weights, pulled, terms, tolerance)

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
            y = self.entry(**self.args | from_leaves(self.x_type, moved))
            values = _flatten(self.entry.signature.result, y)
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
    return np.concatenate(
        [np.multiply(w, v, dtype=float).ravel() for w, v in pairs if _is_float(w)]
    )


def _flatten(type_: Type, value: Any) -> list[HostArray]:
    return [
        np.asarray(leaf) for leaf in bind(Signature((("x", type_),), type_), [value], {}).leaves
    ]


def _places(type_: Type, place: str) -> list[str]:
    """A name for each leaf."""
    match type_:
        case Array(_, element):
            return _places(element, place)
        case Tuple(items) if items:
            return [one for i, item in enumerate(items) for one in _places(item, f"{place}.{i}")]
        case Record(fields) if fields:
            return [one for name, part in fields for one in _places(part, f"{place}.{name}")]
    return [place] * len(leaves(type_))


def _with_derivatives(entry: Entry, x_type: Record) -> SourceUnit:
    """The entry's program, with the entry made a function and its derivatives added as entries."""
    unit, signature = entry.unit, entry.signature
    if not isinstance(unit, SourceUnit):
        raise ArgumentError(f"check_grad needs the source of {unit.name}")
    declaration = rf"(?<![\w'])entry(?P<gap>(?:\s|--.*\n)+){re.escape(entry.name)}(?![\w'])"
    hints = r"#\[\s*(?:compute|size_hint\s*\([^)]*\))\s*\]"

    def rewrite(match: re.Match[str]) -> str:
        if match["gap"]:
            return f"def{match['gap']}{_VALUE}"
        return match[0] if match[0].startswith("--") else re.sub(r"\S", " ", match[0])

    text = re.sub(f"--.*|{hints}|{declaration}", rewrite, unit.source.text)
    # Parameters are renamed so that none can hide `jvp` or `vjp`.
    renamed = tuple((f"{name}'", type_) for name, type_ in signature.parameters)
    names = [name for name, _ in signature.parameters]
    varied = [name for name, _ in x_type.fields]
    call = ", ".join(f"x.{name}" if name in varied else f"{name}'" for name in names)
    point = ", ".join(f"{name} = {name}'" for name in varied)
    function = f"|x: {format_type(x_type)}| {_VALUE}({call})"
    for name, mode, seed, result in (
        (_FORWARD, "jvp", x_type, signature.result),
        (_REVERSE, "vjp", signature.result, x_type),
    ):
        head = format_signature(Signature((*renamed, ("seed", seed)), result))
        text += f"\nentry {name}{head} = {mode}({function}, {{{point}}}, seed)"
    return SourceUnit(Source(unit.source.name, text), unit.directory, unit.links)
