"""What the MIR's variables stand for in one run of a block."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from wyn.errors import InternalError
from wyn.kernels.ir import Temp
from wyn.kernels.linear import Value
from wyn.kernels.views import View
from wyn.mir.values import Atom, Const, Var

Datum: TypeAlias = Value | View


@dataclass(slots=True)
class Lane:
    """A thread may run a block for several lanes in step, so that they share loads and loops."""

    values: dict[Atom, Value] = field(default_factory=dict)
    views: dict[Atom, View] = field(default_factory=dict)
    targets: dict[Atom, View] = field(default_factory=dict)  # where an array is best built
    lengths: dict[Atom, Value] = field(default_factory=dict)  # of filters, where known ahead

    def fork(self) -> Lane:
        return Lane(self.values.copy(), self.views.copy())

    def value(self, atom: Atom) -> Value:
        return atom if isinstance(atom, Const) else self.values[atom]

    def all(self, atoms: Sequence[Atom]) -> tuple[Value, ...]:
        values = self.values
        return tuple([atom if isinstance(atom, Const) else values[atom] for atom in atoms])

    def view(self, atom: Atom) -> View:
        if atom not in self.views:
            raise InternalError(f"the array {atom!r} has no backing")
        return self.views[atom]

    def datum(self, atom: Atom) -> Datum:
        return self.view(atom) if atom.shape else self.value(atom)

    def bind(self, var: Var, datum: Datum) -> None:
        if isinstance(datum, View):
            self.views[var] = datum
        else:
            self.values[var] = datum
            if var.name and isinstance(datum, Temp) and not datum.name:
                datum.name = var.name

    def bind_all(
        self, variables: Sequence[Var], data: Sequence[Datum], sizes: Sequence[Var] = ()
    ) -> None:
        """Bind variables, and the implicit `sizes` in their shapes."""
        for var, datum in zip(variables, data, strict=True):
            self.bind(var, datum)
            if sizes and isinstance(datum, View):
                pairs = zip(var.shape, datum.shape, strict=True)
                self.values.update(pair for pair in pairs if pair[0] in sizes)
