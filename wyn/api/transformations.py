"""Makes entries from entries. Each function takes a `def` too, and then gives one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias, TypeVar

from wyn.api.program import Definition, Entry
from wyn.driver.transformations import Grad, Jacobian, Jvp, Names, Vjp, Vmap, listed
from wyn.errors import ArgumentError, Note
from wyn.runtime.conversion import describe

_Function = TypeVar("_Function", Entry, Definition)
Chosen: TypeAlias = str | Sequence[str] | None


def grad(entry: _Function, wrt: Chosen = None, has_aux: bool = False) -> _Function:
    """Gives the gradient, or `(gradient, aux)`. For a list of names, the gradient is a tuple."""
    step = Grad(_varied(entry, wrt), has_aux)
    return entry.transformed(step)


def value_and_grad(entry: _Function, wrt: Chosen = None, has_aux: bool = False) -> _Function:
    """Gives `(value, gradient)`, or `((value, aux), gradient)`."""
    step = Grad(_varied(entry, wrt), has_aux, with_value=True)
    return entry.transformed(step)


def jvp(entry: _Function, wrt: Chosen = None, has_aux: bool = False) -> _Function:
    """Takes a `tangent` last, and gives `(value, derivative)`, or `(value, derivative, aux)`."""
    step = Jvp(_varied(entry, wrt), has_aux, with_value=True)
    return entry.transformed(step)


def vjp(entry: _Function, wrt: Chosen = None, has_aux: bool = False) -> _Function:
    """Takes a `cotangent` last, and gives `(value, adjoint)`, or `(value, adjoint, aux)`."""
    step = Vjp(_varied(entry, wrt), has_aux, with_value=True)
    return entry.transformed(step)


def jacobian(
    entry: _Function,
    wrt: Chosen = None,
    has_aux: bool = False,
    mode: Literal["reverse", "forward"] = "reverse",
) -> _Function:
    """Gives the result with each number replaced by its gradient, or that and `aux`."""
    step = Jacobian(_varied(entry, wrt), has_aux, mode=mode)
    return entry.transformed(step)


def vmap(entry: _Function, over: Chosen = None) -> _Function:
    """Takes arrays for the parameters `over`, by default all, and gives an array of results."""
    names = parameters_of(entry)
    return entry.transformed(Vmap(listed(names if over is None else _checked(over, "over"))))


def parameters_of(entry: Entry | Definition) -> list[str]:
    if isinstance(entry, Entry):
        return [name for name, _ in entry.signature.parameters]
    if isinstance(entry, Definition):
        return entry.parameters
    raise ArgumentError(
        f"this takes an entry or a `def` of a Wyn program, not {describe(entry)}",
        notes=[Note("name one as `program.name`", kind="help")],
    )


def _varied(entry: Entry | Definition, wrt: Chosen) -> Names:
    names = parameters_of(entry)
    return next(iter(names), ()) if wrt is None else _checked(wrt, "wrt")


def _checked(chosen: object, role: str) -> Names:
    if isinstance(chosen, str):
        return chosen
    if isinstance(chosen, Sequence) and all(isinstance(name, str) for name in chosen):
        return tuple(chosen)
    raise ArgumentError(f"{role} is a parameter's name or a list of names, not {chosen!r}")
