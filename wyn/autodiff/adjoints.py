"""What the backward sweep of one block has added to each variable so far."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from wyn.autodiff.contributions import Contribution
from wyn.autodiff.placement import assemble
from wyn.mir.builder import Builder
from wyn.mir.folding import prim_of
from wyn.mir.nodes import Prim
from wyn.mir.values import TRUE, Atom, Const, Shape, const


def split_guard(b: Builder, adjoint: Atom) -> tuple[Atom, Atom]:
    """A condition outside which a scalar is zero, and its value where that holds.

    Multiplying just the value keeps the zero a zero, even if the partial derivative is NaN.
    """
    match prim_of(adjoint):
        case Prim("select", (condition, value, Const(value=0))) if adjoint.depth == b.depth:
            inner, value = split_guard(b, value)
            return b.prim("and", condition, inner), value
    return TRUE, adjoint


def guarded(b: Builder, cotangent: Atom, guard: Atom | None = None) -> Atom:
    return cotangent if guard is None else b.select(guard, cotangent, const(cotangent.scalar, 0))


def unguarded(b: Builder, adjoint: Atom) -> list[Atom]:
    """An array as it is, or a scalar's value and guard."""
    return [adjoint] if adjoint.shape else [*split_guard(b, adjoint)[::-1]]


def _add_scalars(b: Builder, x: Atom, y: Atom) -> Atom:
    (first, u), (second, v) = split_guard(b, x), split_guard(b, y)
    if first is second:
        return b.select(first, b.add(u, v), const(x.scalar, 0))
    return b.select(b.prim("or", first, second), b.add(x, y), const(x.scalar, 0))


class Adjoints:
    """Keyed by the variables of the original code. One that is absent has adjoint zero."""

    def __init__(self, b: Builder) -> None:
        self._b = b
        self.scalars: dict[Atom, Atom] = {}
        self.wholes: defaultdict[Atom, list[Atom]] = defaultdict(list)
        self.parts: defaultdict[Atom, list[Contribution]] = defaultdict(list)

    def __contains__(self, var: Atom) -> bool:
        return var in self.scalars or var in self.wholes or var in self.parts

    def add(self, var: Atom, value: Atom) -> None:
        if var.shape:
            self.wholes[var].append(value)
        elif var in self.scalars:
            self.scalars[var] = _add_scalars(self._b, self.scalars[var], value)
        else:
            self.scalars[var] = value

    def contribute(self, var: Atom, part: Contribution) -> None:
        self.parts[var].append(part)

    def forward_to(self, array: Atom, prefix: tuple[Atom, ...], row: Atom) -> None:
        """Pass on all that was added to `row`, which is `array[prefix]`."""
        wholes = self.wholes.pop(row, [])
        if not prefix:
            for whole in wholes:
                self.add(array, whole)
            wholes = []
        for part in [*(Contribution.of(w, self._b.site) for w in wholes), *self.parts.pop(row, [])]:
            self.contribute(array, replace(part, indices=(*prefix, *part.indices)))

    def take(self, var: Atom, shape: Shape, *, in_place: bool = False) -> Atom | None:
        """Emit the adjoint of `var` and forget it. None stands for zero."""
        if not shape or var not in self:
            return self.scalars.pop(var, None)
        b, site = self._b, self._b.site
        wholes, parts = self.wholes.pop(var, []), self.parts.pop(var, [])
        adjoint = assemble(b, shape, wholes, parts, in_place=in_place)
        b.site = site
        return adjoint

    def take_arrays(self) -> list[tuple[Atom, Contribution]]:
        """Everything added to arrays, as contributions."""
        for var in list(self.wholes):
            whole = assemble(
                self._b, self.wholes[var][0].shape, self.wholes.pop(var), [], in_place=False
            )
            self.contribute(var, Contribution.of(whole, self._b.site))
        found = [(var, part) for var, parts in self.parts.items() for part in parts]
        self.parts.clear()
        return found
