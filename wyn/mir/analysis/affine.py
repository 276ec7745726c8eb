"""Index arithmetic as linear forms. Bounds, derivatives and views all read indices through this."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import TypeAlias

from wyn.mir.folding import prim_of
from wyn.mir.nodes import Prim
from wyn.mir.values import Atom, Const, Var

Form: TypeAlias = dict[Var | None, int]
"""The coefficient of each variable, with the constant under None."""

Definitions: TypeAlias = Callable[[Atom], Prim | None]


def combined(a: Form, b: Form, scale: int = 1) -> Form:
    """`a + scale * b`."""
    total = dict(a)
    for var, coefficient in b.items():
        total[var] = total.get(var, 0) + scale * coefficient
    return {var: coefficient for var, coefficient in total.items() if coefficient}


def form_of(atom: Atom, depth: int, definition: Definitions = prim_of) -> Form:
    """A form that is congruent to an integer, from as many as `depth` levels of its definition."""
    if isinstance(atom, Const):
        return {None: atom.value}
    prim = definition(atom) if depth else None
    if prim is None or prim.name not in ("add", "sub", "mul", "neg", "convert"):
        return {atom: 1}
    if prim.args[0].scalar is not atom.scalar:
        return {atom: 1}
    match prim.name, [form_of(arg, depth - 1, definition) for arg in prim.args]:
        case name, [a]:
            return combined({}, a, -1 if name == "neg" else 1)
        case ("add" | "sub") as name, [a, b]:
            return combined(a, b, 1 if name == "add" else -1)
        case _, [a, b]:
            for factor, other in ((a, b), (b, a)):
                if factor.keys() <= {None}:
                    return combined({}, other, factor.get(None, 0))
    return {atom: 1}


@dataclass(frozen=True, slots=True)
class Slope:
    """How much an index grows with a variable: `factor`, times `scale` if there is one."""

    factor: int
    scale: Atom | None = None

    @property
    def is_unit(self) -> bool:
        return self.scale is None and abs(self.factor) == 1


def slopes_of(
    atom: Atom,
    variables: Container[Atom],
    is_fixed: Callable[[Atom], bool],
    definition: Definitions = prim_of,
) -> dict[Atom, Slope] | None:
    """The slope in each of `variables`, or None unless `atom` is affine in them.

    `is_fixed` tells the atoms that depend on none of them.
    """

    def varying(atom: Atom) -> Prim | None:
        return None if is_fixed(atom) else definition(atom)

    found: dict[Atom, Slope] = {}
    for term, coefficient in form_of(atom, 16, varying).items():
        if term is None or is_fixed(term):
            continue
        prim, scale = definition(term), None
        own: dict[Atom, Slope] | None = {term: Slope(1)} if term in variables else None
        if prim is not None and prim.name == "mul":
            scale, scaled = sorted(prim.args, key=lambda arg: not is_fixed(arg))
            own = slopes_of(scaled, variables, is_fixed, definition) if is_fixed(scale) else None
        if own is None or any(x in found or slope.scale for x, slope in own.items()):
            return None
        found.update((x, Slope(coefficient * slope.factor, scale)) for x, slope in own.items())
    return found
