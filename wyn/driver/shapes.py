"""Finds the shapes of an entry's results without running it."""

from __future__ import annotations

from collections.abc import Sequence

from wyn.errors import CompileError, Note
from wyn.mir.builder import Builder
from wyn.mir.nodes import Function
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Const, Var, const


def constant_shapes(function: Function, inputs: Sequence[int | None]) -> list[tuple[int, ...]]:
    """`inputs` has the value of each parameter that is known. The builder folds the rest."""
    copier = Rewriter(Builder(function.site))
    args: list[Atom] = []
    for param, value in zip(function.body.params, inputs, strict=True):
        shape = copier.atoms(param.shape)
        args.append(Var(param.scalar, shape) if value is None else const(param.scalar, value))
        copier.env[param] = args[-1]
    return [_shape(result, function) for result in copier.inline(function.body, args)]


def _shape(result: Atom, function: Function) -> tuple[int, ...]:
    sizes = tuple(size.value for size in result.shape if isinstance(size, Const))
    if isinstance(result, Const) or len(sizes) == len(result.shape):
        return sizes
    advice = "an integer argument may decide a size only if it is not traced; see static_argnums"
    raise CompileError(
        "the size of this result depends on data, and JAX needs static shapes",
        (result.definition or function).site.user_span,
        [Note(advice, kind="help")],
    )
