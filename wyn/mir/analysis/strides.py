"""How much each value goes up from one value of an index to the next."""

from __future__ import annotations

from collections.abc import Sequence

from wyn.base.scalars import BOOL, I32
from wyn.mir.nodes import Loop, Prim, Statement
from wyn.mir.values import Atom, Const, Var

_PIECEWISE_CONSTANT = ("div", "quot", "shr", "lt", "le", "in_range")
_PIECEWISE_SHIFT = ("min", "max", "mod", "rem", "and")
_LONG_PIECE = 16


class Strides:
    """A stride is None if there is no telling. One that is not *exact* holds nearly everywhere."""

    def __init__(self, index: Var) -> None:
        self._strides: dict[Atom, int | None] = {index: 1}
        self._inexact: set[Atom] = set()

    def of(self, atom: Atom) -> int | None:
        return self._strides.get(atom, 0)

    def is_exact(self, atoms: Sequence[Atom]) -> bool:
        return self._inexact.isdisjoint(atoms)

    def of_address(self, array: Var, indices: Sequence[Atom]) -> int | None:
        total, scale = 0, 1
        for index, size in zip(reversed(indices), reversed(array.shape), strict=True):
            stride = self.of(index)
            if stride is None or (stride and not scale):
                return None
            total += stride * scale
            scale *= size.value if isinstance(size, Const) else 0
        return total if self.of(array) == 0 else None

    def note(self, statement: Statement) -> None:
        """Take each statement in order, before those that it holds."""
        op, strides = statement.op, self._strides
        if not any(var in strides for var in statement.free):
            return
        stride = None
        if isinstance(op, Prim) and all(
            x.scalar in (I32, BOOL) for x in (*op.args, *statement.results)
        ):
            stride = self._of_prim(op)
            if op.name not in ("add", "sub", "mul", "neg") or not self.is_exact(op.args):
                self._inexact.update(statement.results if stride is not None else ())
        strides.update(dict.fromkeys((*statement.results, *statement.sizes), stride))
        if isinstance(op, Loop):
            strides.update(dict.fromkeys((*op.carries, *op.body.sizes)))

    def _of_prim(self, prim: Prim) -> int | None:
        known = [stride for arg in prim.args if (stride := self.of(arg)) is not None]
        if len(known) < len(prim.args):
            return None
        if not any(known):
            return 0
        match prim.name, known, prim.args:
            case "add" | "sub", [a, b], _:
                return a + b if prim.name == "add" else a - b
            case "neg", [a], _:
                return -a
            case "mul", [a, b], (Const(value=factor), _) | (_, Const(value=factor)):
                return int((a + b) * factor)
            case "select", [_, a, b], _ if a == b or not (a and b):
                return a or b
            case "div" | "quot" | "mod" | "rem" | "and", _, (_, Const(value=n)) if n < _LONG_PIECE:
                return None
            case name, [a, b], _ if (
                not (a and b) and name in _PIECEWISE_CONSTANT + _PIECEWISE_SHIFT
            ):
                return a + b if name in _PIECEWISE_SHIFT else 0
        return None
