"""Additions to an array's adjoint, kept symbolic until the whole adjoint is needed.

Reading `a[i, k]` inside two maps adds to the adjoint of `a` once for each `i` and `k`. Doing that
at once would take atomics, or a dense copy for each iteration. So the addition is only written
down, and gains an axis for each map or loop that it leaves. In the end it is a formula,

    for all axes, where the guards hold:  adjoint[indices] += value

and `placement` picks the code for it by how the indices depend on the axes.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from wyn.autodiff.arrays import all_of, fresh_index, sum_over, tabulate, when
from wyn.autodiff.slices import Unchecked, inputs
from wyn.base.source import Site
from wyn.mir.builder import Builder, as_array
from wyn.mir.nodes import Atoms, Index, Statement
from wyn.mir.sizes import needed_for
from wyn.mir.values import TRUE, Atom, Shape, Var

Bindings = Mapping[Atom, Atom]


@dataclass(frozen=True, slots=True)
class Axis:
    """`index` runs up to `size`, which is in scope outside the contribution.

    On a ragged axis, `size` is only a bound. The formula then computes the true `extent` from
    earlier axes, and has a guard for it. `aliases` are sizes that equal `size` wherever the axis
    is reached, because a check says so.
    """

    index: Var
    size: Atom
    extent: Atom | None = None
    aliases: frozenset[Atom] = frozenset()


@dataclass(frozen=True, slots=True)
class Contribution:
    """`statements` compute scalars from the axes. They are a template, and are only ever copied."""

    indices: Atoms
    value: Atom
    site: Site
    axes: tuple[Axis, ...] = ()
    guards: Atoms = ()
    statements: tuple[Statement, ...] = ()

    @staticmethod
    def of(value: Atom, site: Site) -> Contribution:
        """The addition of a whole array, or of a scalar."""
        axes = tuple(Axis(fresh_index(size), size) for size in value.shape)
        return Contribution(tuple(axis.index for axis in axes), value, site, axes).holding(value)

    def holding(self, array: Atom) -> Contribution:
        """The same places, with values from an array that has one for each point of the axes."""
        if not self.axes:
            return replace(self, value=array)
        value = Var(array.scalar)
        read = Index(as_array(array), tuple(axis.index for axis in self.axes))
        statements = (*self.statements, Statement(read, (value,), self.site))
        return replace(self, value=value, statements=statements)

    @property
    def shape(self) -> Shape:
        return tuple(axis.size for axis in self.axes)

    def fitted_to(self, shape: Shape) -> Contribution:
        """With the target's own name for the size of each axis that spans a dimension of it."""
        spans = dict(zip(self.indices, shape, strict=True))
        axes = [
            replace(axis, size=spans[axis.index]) if spans.get(axis.index) in axis.aliases else axis
            for axis in self.axes
        ]
        return replace(self, axes=tuple(axes))

    def free(self) -> list[Var]:
        """The variables that it needs from outside."""
        bound = {axis.index for axis in self.axes}
        used = [*self.shape, *self.indices, *self.guards, self.value]
        for statement in self.statements:
            used += inputs(statement)
            bound.update(statement.results)
        return [v for v in dict.fromkeys(used) if isinstance(v, Var) and v not in bound]

    def dependence(self) -> Dependence:
        found = Dependence((axis.index, frozenset([axis.index])) for axis in self.axes)
        for statement in self.statements:
            found.update(dict.fromkeys(statement.results, found.of(inputs(statement))))
        return found

    def region(self) -> Contribution:
        """Just where it adds: the indices and the axes that they use. The value is a stand-in."""
        used = self.dependence().of(self.indices)
        axes = tuple(Axis(axis.index, axis.size) for axis in self.axes if axis.index in used)
        statements = tuple(needed_for(self.statements, self.indices))
        return Contribution(self.indices, self.indices[0], self.site, axes, (), statements)

    def evaluate(self, b: Builder, bindings: Bindings, atoms: Sequence[Atom]) -> Atoms:
        """Emit what computes `atoms` at one point of the axes that they use."""
        copier = Unchecked(b)
        copier.env.update(bindings)
        copier.statements(needed_for(self.statements, atoms))
        return copier.atoms(atoms)

    def total(self, b: Builder, bindings: Bindings, is_wanted: Atom = TRUE) -> Atom:
        """Emit the sum over the axes that `bindings` leaves open, or zero unless it `is_wanted`."""
        dependence, scalar = self.dependence(), self.value.scalar

        def guarded(bound: Bindings, guards: Atoms, *also: Atom) -> Atom:
            ready = [guard for guard in guards if dependence.of([guard]) <= bound.keys()]
            later = tuple(guard for guard in guards if guard not in ready)
            holds = all_of(b, [*also, *self.evaluate(b, bound, ready)])
            return when(b, holds, scalar, lambda: summed(bound, later))

        def summed(bound: Bindings, guards: Atoms) -> Atom:
            axis = next((axis for axis in self.axes if axis.index not in bound), None)
            if axis is None:
                return self.evaluate(b, bound, [self.value])[0]
            index = axis.index
            return sum_over(b, axis.size, scalar, lambda i: guarded({**bound, index: i}, guards))

        return guarded(bindings, self.guards, is_wanted)

    def tabulated(self, b: Builder, region: Contribution) -> Atom:
        """Emit the totals at each point of its region's axes."""
        indices = tuple(axis.index for axis in region.axes)
        if (array := self._array_read_at(indices)) is not None and array.shape == region.shape:
            return array
        return tabulate(
            b, region.shape, lambda at: self.total(b, dict(zip(indices, at, strict=True)))
        )

    def _array_read_at(self, indices: Atoms) -> Atom | None:
        """The array whose elements the values are, if that is all there is to them."""
        if self.guards or len(indices) != len(self.axes):
            return None
        needed = needed_for(self.statements, [self.value])
        reads = [statement.op for statement in needed if isinstance(statement.op, Index)]
        if not reads or len(reads) != len(needed):
            return None
        is_chain = all(r.array is s.results[0] for r, s in zip(reads[1:], needed, strict=False))
        position = tuple(index for read in reads for index in read.indices)
        return reads[0].array if is_chain and position == indices else None


class Dependence(dict[Atom, frozenset[Atom]]):
    """For each variable of a contribution, the axes that it is computed from."""

    def of(self, atoms: Sequence[Atom]) -> frozenset[Atom]:
        return frozenset[Atom]().union(*(self.get(atom, ()) for atom in atoms))
