"""Reverse rules for a reduction or a scan with any associative operator.

Both are the recurrence `z[i] = z[i-1] ⊕ x[i]`. Once the cotangent `w[i]` of every `z[i]` is known,
each application of `⊕` can be pulled back on its own, in parallel.

For a reduction, the result is `z[i] ⊕ (x[i+1] ⊕ ... ⊕ x[n-1])`, which gives `w[i]` directly.
For a scan, `w[i] = seed[i] + J[i] w[i+1]`, where `J[i]` is the transposed derivative of
`z[i] ⊕ x[i+1]` in `z[i]`. That is a scan from the end over affine maps.

Where `J` is too large to form, the scan is cut into about `√n` chunks. Each is swept on its own. A
chunk's elements combine to one, so a single step then carries `w` across it, and a second sweep of
each chunk starts from what came in.

Nothing is divided, so a product with zeros in it has exact derivatives of every order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import product
from typing import TYPE_CHECKING

from wyn.autodiff.arrays import LABEL, divide_up, masked, mirrored, plus, when, zeros_like
from wyn.autodiff.slices import copy_slice
from wyn.autodiff.views import read
from wyn.mir.builder import Builder
from wyn.mir.nodes import Atoms, Operator, Output, Par, Reduce, Scan
from wyn.mir.values import ONE, ZERO, Atom, Var, const, i32

if TYPE_CHECKING:
    from wyn.autodiff.reverse import Seeds, Sweep

_MOST_ENTRIES = 81  # of `J`, beyond which the scan over affine maps gives way to chunks

Entry = tuple[int, int]
States = Callable[[Atom], list[Atom]]
"""Emits `w[i]`, with an element for each active component."""


class Fold:
    def __init__(self, sweep: Sweep, par: Par, output: Reduce | Scan, moving: list[int]) -> None:
        self._sweep, self._output, self._moving = sweep, output, moving
        self._b = b = sweep.b
        self._size = sweep.atom(par.size)
        self._neutral = sweep.atoms(output.operator.neutral)
        self._elements = b.map(
            self._size, lambda i: copy_slice(sweep, par.body, [i], output.values), LABEL
        )
        self._prefixes = self._scan(sweep.operator(output.operator), lambda i: i)

    def rule(self, seeds: Seeds) -> Callable[[Var], Seeds]:
        sweep, b, operator = self._sweep, self._b, self._output.operator
        own = [seeds[k] for k in self._moving]
        if isinstance(self._output, Reduce):
            self._add_to_neutral(b.prim("eq", self._size, ZERO), seeds)
            states = self._reduction_states(own)
        else:
            states = self._scan_states(own)

        def seeds_at(index: Var) -> Seeds:
            is_first = b.prim("eq", index, ZERO)
            before = b.if_(
                is_first, lambda: self._neutral, lambda: self._at(self._prefixes, b.sub(index, ONE))
            )
            args = [*before, *self._at(self._elements, index)]
            adjoints = sweep.pull(operator.body, args, self._spread(states(index)))
            self._add_to_neutral(is_first, adjoints[: len(before)])
            return adjoints[len(before) :]

        return seeds_at

    def _add_to_neutral(self, condition: Atom, seeds: Seeds) -> None:
        for old, seed in zip(self._output.operator.neutral, seeds, strict=True):
            if seed is not None and old in self._sweep.active:
                self._sweep.add([old], [masked(self._b, condition, seed)])

    def _at(self, arrays: Iterable[Atom], index: Atom) -> Atoms:
        return tuple(self._b.index(array, index) for array in arrays)

    def _scan(self, operator: Operator, order: Callable[[Atom], Atom]) -> list[Atom]:
        return self._b.par(
            self._size, lambda i: [Scan(self._at(self._elements, order(i)), operator)], LABEL
        )

    def _spread(self, state: Seeds) -> Seeds:
        given = dict(zip(self._moving, state, strict=True))
        return [given.get(k) for k in range(len(self._neutral))]

    def _filled(self, state: Seeds) -> list[Atom]:
        pairs = zip(self._moving, state, strict=True)
        return [value or zeros_like(self._b, self._neutral[k]) for k, value in pairs]

    def _through_left(self, index: Atom, right: Atoms, state: Seeds) -> Seeds:
        """Pull a cotangent of `z[index] ⊕ right` back to `z[index]` alone."""
        args = [*self._at(self._prefixes, index), *right]
        with self._sweep.nested():
            adjoints = self._sweep.pull(self._output.operator.body, args, self._spread(state))
        return [adjoints[k] for k in self._moving]

    def _has_next(self, index: Atom) -> Atom:
        return self._b.prim("lt", self._b.add(index, ONE), self._size)

    def _reduction_states(self, seeds: Seeds) -> States:
        b, size, body = self._b, self._size, self._output.operator.body
        flipped = b.operator(self._neutral, lambda x, y: self._sweep.inline(body, [*y, *x]))
        suffixes = self._scan(flipped, lambda i: mirrored(b, i, size))

        def inner(index: Atom) -> list[Atom]:
            rest = self._at(suffixes, mirrored(b, b.add(index, ONE), size))
            return self._filled(self._through_left(index, rest, seeds))

        return lambda i: b.if_(self._has_next(i), lambda: inner(i), lambda: self._filled(seeds))

    def _scan_states(self, seeds: Seeds) -> States:
        b = self._b

        def direct(index: Atom) -> list[Atom]:
            return self._filled([seed and read(b, seed, index) for seed in seeds])

        has_arrays = any(self._neutral[k].shape for k in self._moving)
        if has_arrays or len(self._moving) ** 2 > _MOST_ENTRIES:
            return self._states_by_chunks(direct)
        return self._states_by_scan(direct)

    def _states_by_chunks(self, direct: States) -> States:
        b, size, zeros = self._b, self._size, self._filled([None] * len(self._moving))
        length = _about_the_root(b, size)
        count, n = b.size(divide_up(b, size, length)), len(zeros)

        def before(
            index: Atom, right: Callable[[], Atoms], later: list[Atom], gap: Atom
        ) -> list[Atom]:
            """What `w[index + gap]` adds to `w[index]`, given the elements between as one."""
            exists = b.prim("lt", index, b.sub(size, gap))
            return b.if_(
                exists,
                lambda: self._filled(self._through_left(index, right(), later)),
                lambda: zeros,
            )

        def swept(chunk: Atom, incoming: Sequence[Atom]) -> list[Atom]:
            """A chunk's first state and then all of them, from the next chunk's first."""

            def step(offset: Var, later: list[Atom]) -> list[Atom]:
                index = b.add(b.mul(chunk, length), offset)
                carried = before(
                    index, lambda: self._at(self._elements, b.add(index, ONE)), later, ONE
                )
                own = b.if_(b.prim("lt", index, size), lambda: direct(index), lambda: zeros)
                return [plus(b, x, y) for x, y in zip(own, carried, strict=True)] * 2

            return b.loop(length, incoming, step, reverse=True)

        def combined(chunk: Var) -> list[Atom]:
            def element(offset: Var) -> list[Output]:
                index = b.add(b.add(b.mul(chunk, length), offset), ONE)
                return [
                    Reduce(
                        self._at(self._elements, b.prim("min", index, b.sub(size, ONE))), operator
                    )
                ]

            operator = self._sweep.operator(self._output.operator)
            return b.par(length, element, LABEL)

        def across(chunk: Var, later: list[Atom]) -> list[Atom]:
            carried = before(b.mul(chunk, length), lambda: self._at(spans, chunk), later, length)
            pairs = zip(self._at(alone, chunk), carried, strict=True)
            return [*(plus(b, x, y) for x, y in pairs), *later]

        alone = b.map(count, lambda chunk: swept(chunk, zeros)[:n], LABEL)
        spans = b.map(count, combined, LABEL)
        incoming = b.loop(count, zeros, across, reverse=True)[n:]
        states = b.map(count, lambda chunk: swept(chunk, self._at(incoming, chunk))[n:], LABEL)
        return lambda index: [b.index(s, *b.coordinates(index, (count, length))) for s in states]

    def _states_by_scan(self, direct: States) -> States:
        b, size = self._b, self._size
        units = [const(self._neutral[k].scalar, 1) for k in self._moving]
        nonzero: list[Entry] = []

        def jacobian(index: Var) -> list[Atom]:
            following, entries = self._at(self._elements, b.add(index, ONE)), []
            for column, unit in enumerate(units):
                basis = [unit if k == column else None for k in range(len(units))]
                for row, entry in enumerate(self._through_left(index, following, basis)):
                    if entry is not None:
                        nonzero.append((row, column))
                        entries.append(entry)
            return entries

        arrays = b.map(b.size(b.sub(size, ONE)), jacobian, LABEL)
        matrices = dict(zip(nonzero, arrays, strict=True))
        pattern = _closure(nonzero, len(units))

        def affine_map(number: Var) -> Atoms:
            index = mirrored(b, number, size)

            def entry(at: Entry) -> Atom:
                scalar = units[at[0]].scalar
                if at not in matrices:
                    return const(scalar, 0)
                return when(b, self._has_next(index), scalar, lambda: b.index(matrices[at], index))

            return (*direct(index), *map(entry, pattern))

        operator = _composition(b, units, pattern)
        states = b.par(size, lambda i: [Scan(affine_map(i), operator)], LABEL)[: len(units)]
        return lambda index: list(self._at(states, mirrored(b, index, size)))


def _about_the_root(b: Builder, size: Atom) -> Atom:
    root: Atom = i32(4)
    for bits in range(4, 14, 2):
        root = b.select(b.prim("lt", size, i32(1 << (2 * bits - 2))), root, i32(1 << bits))
    return root


def _closure(entries: list[Entry], n: int) -> list[Entry]:
    """The entries that can be nonzero in the identity, or in a product of such matrices."""
    found = {*entries, *((k, k) for k in range(n))}
    for via, row, column in product(range(n), repeat=3):
        if (row, via) in found and (via, column) in found:
            found.add((row, column))
    return sorted(found)


def _composition(b: Builder, units: Sequence[Atom], pattern: list[Entry]) -> Operator:
    """Applies one affine map after another. A map is its offset and then its matrix's entries."""
    n = len(units)

    def combine(first: list[Atom], second: list[Atom]) -> list[Atom]:
        inner, outer = (dict(zip(pattern, x[n:], strict=True)) for x in (first, second))

        def applied(row: int, vector: dict[int, Atom]) -> Atom:
            terms = [
                b.mul(outer[row, k], b.convert(value, units[row].scalar))
                for k, value in vector.items()
                if (row, k) in outer
            ]
            return reduce(b.add, terms)

        columns = [{row: v for (row, at), v in inner.items() if at == k} for k in range(n)]
        offsets = [b.add(second[row], applied(row, dict(enumerate(first[:n])))) for row in range(n)]
        return [*offsets, *(applied(row, columns[column]) for row, column in pattern)]

    identity = [const(units[row].scalar, row == column) for row, column in pattern]
    return b.operator([*(const(unit.scalar, 0) for unit in units), *identity], combine)
