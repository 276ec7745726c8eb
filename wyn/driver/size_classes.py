"""Which calls of an entry share their code.

A *size class* is all the calls for which the compiler would make the same choices. It is compiled
for the first of them, and its guard recognizes the others.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from wyn.base.signature import Signature
from wyn.plan.nodes import is_host_type

if TYPE_CHECKING:
    from wyn.mir.nodes import Function
    from wyn.mir.values import Var
    from wyn.schedule.forecast import Forecast

_LARGEST_CONSTANT = 8
_MOST_WITH_CONSTANTS = 4  # of an entry's classes
_MOST_CLASSES = 10  # the last of which has every version, and takes any call


@dataclass(frozen=True, slots=True)
class SizeClass:
    """`inputs` has an entry's sizes, and then for each leaf its value, if it is a host integer."""

    inputs: Sequence[int | None]
    has_constants: bool  # whether its small sizes are constants
    partners: dict[int, int] = field(default_factory=dict, compare=False)  # of `equated` sizes

    @staticmethod
    def of(signature: Signature, inputs: Sequence[Any], earlier: int = 0) -> SizeClass:
        """The class for a call that none of an entry's `earlier` classes takes."""
        if earlier >= _MOST_CLASSES - 1:
            return SizeClass([None] * len(inputs), has_constants=False)
        leaves = signature.parameter_leaves()
        is_known = [True] * (len(inputs) - len(leaves))
        is_known += [not leaf.shape and is_host_type(leaf.scalar) for leaf in leaves]
        values = [int(x) if known else None for x, known in zip(inputs, is_known, strict=True)]
        return SizeClass(values, has_constants=earlier < _MOST_WITH_CONSTANTS)

    @property
    def is_general(self) -> bool:
        return all(value is None for value in self.inputs)

    def constants(self, signature: Signature) -> dict[str, int]:
        sizes = zip(signature.size_names() if self.has_constants else (), self.inputs, strict=False)
        return {name: size for name, size in sizes if size and size <= _LARGEST_CONSTANT}

    def equated(self, signature: Signature, entry: Function) -> Function:
        """`entry`, with one name for the sizes that it compares and that are equal here."""
        from wyn.opt.agreement import equate_sizes

        if self.has_constants:
            entry, partners = equate_sizes(entry, self.inputs[: len(signature.size_names())])
            self.partners.update(partners)
        return entry

    def note_constants(
        self, signature: Signature, params: Sequence[Var], forecast: Forecast
    ) -> None:
        """Have the guard ask that the small sizes be these, no others small, and partners equal."""
        from wyn.mir.values import ONE, i32

        for position, partner in self.partners.items():
            forecast.predict(forecast.prim("eq", params[position], params[partner]))
        constants, names = self.constants(signature), signature.size_names()
        for name, size in zip(names if self.has_constants else (), params, strict=False):
            if name in constants:
                forecast.predict(forecast.prim("eq", size, i32(constants[name])))
            else:
                below = forecast.prim("sub", size, ONE)
                forecast.predict(forecast.prim("in_range", below, i32(_LARGEST_CONSTANT)))
