"""An entry as a function from leaves to leaves, which is how other libraries see one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wyn.api.program import Entry
from wyn.base.signature import Leaf, leaves
from wyn.driver.transformations import Flatten, Jvp, Vjp, Vmap
from wyn.runtime.conversion import HostArray
from wyn.runtime.values import bind, shape_only


@dataclass(frozen=True, slots=True)
class LeafFunction:
    """Its entry has a parameter for each leaf, and gives a tuple. Leaves go by position."""

    entry: Entry

    @staticmethod
    def of(entry: Entry, kept: Sequence[int] | None = None) -> LeafFunction:
        """It gives the `kept` leaves of the result, by default all."""
        signature = entry.signature
        kept = range(len(leaves(signature.result))) if kept is None else kept
        flatten = Flatten(tuple(signature.parameter_places()), tuple(kept))
        return LeafFunction(entry.transformed(flatten))

    @property
    def results(self) -> list[Leaf]:
        return leaves(self.entry.signature.result)

    def __call__(self, *arguments: Any) -> list[HostArray]:
        return [np.asarray(leaf) for leaf in self.entry(*arguments)]

    def result_shapes(self, arguments: Sequence[Any]) -> list[tuple[int, ...]]:
        """Without running. Only the arguments' shapes matter, but for NumPy's integer scalars."""
        signature = self.entry.signature
        sizes = bind(signature, arguments, {}, adopt=shape_only).sizes
        known = dict(zip(signature.size_names(), sizes, strict=True))
        shapes: Any = [tuple(known.get(str(x), x) for x in leaf.shape) for leaf in self.results]
        if all(isinstance(size, int) for shape in shapes for size in shape):
            return list(shapes)
        from wyn.driver import pipeline

        values = [int(x) if isinstance(x, np.integer) else None for x in arguments]
        program = self.entry.source_unit("finding shapes").program()
        return pipeline.result_shapes(program, self.entry.name, [*sizes, *values])

    def forward(self, varied: Sequence[int], outputs: Sequence[int]) -> LeafFunction:
        """Takes the arguments and tangents of the `varied` ones, and gives those of `outputs`."""
        return self._derivative(Jvp(self._names(varied)), outputs)

    def backward(self, varied: Sequence[int], outputs: Sequence[int]) -> LeafFunction:
        """Takes the arguments and cotangents of `outputs`, and gives those of the `varied`."""
        return self._derivative(Vjp(self._names(varied)), outputs)

    def mapped(self, over: Sequence[int]) -> LeafFunction:
        """The arguments `over`, and every result, get a new first axis."""
        return LeafFunction.of(self.entry.transformed(Vmap(self._names(over))))

    def _derivative(self, derivative: Jvp | Vjp, outputs: Sequence[int]) -> LeafFunction:
        return LeafFunction.of(LeafFunction.of(self.entry, outputs).entry.transformed(derivative))

    def _names(self, positions: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.entry.signature.parameters[k][0] for k in positions)
