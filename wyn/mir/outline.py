"""Cuts code out of a function, as a function of the variables that it needs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import Function
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Var


@dataclass(frozen=True, slots=True, eq=False)
class Outlined:
    """`function` takes `sizes`, which are those in the shapes of `inputs`, and then `inputs`."""

    function: Function
    sizes: tuple[Var, ...]
    inputs: tuple[Var, ...]


def outline(
    copier: Rewriter, name: str, needed: Iterable[Var], body: Callable[[], Sequence[Atom]]
) -> Outlined:
    """The function of `needed` that `body` emits through `copier`, whose builder is empty."""
    taken, site = list(dict.fromkeys(needed)), copier.b.site
    sizes = dict.fromkeys(s for var in taken for s in var.shape if isinstance(s, Var))
    inputs = [var for var in taken if var not in sizes]
    params = []
    for old in (*sizes, *inputs):
        is_natural = old.is_natural or old in sizes
        params.append(Var(old.scalar, copier.atoms(old.shape), old.name, is_natural=is_natural))
        copier.env[old] = params[-1]
    results = body()
    copier.b.site = site
    function = remove_dead_code(copier.b.finish(name, params, results))
    return Outlined(function, tuple(sizes), tuple(inputs))
