"""Cuts an operator's index space into chunks, one for each worker."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wyn.mir.builder import Builder
from wyn.mir.nodes import Output, Par
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import ONE, Atom, Var, i32
from wyn.schedule.estimates import ceil_div

# Some drivers abandon long loops, and long sums of floats lose digits.
_LONGEST_RUN = 16_384
_GROUP_THREADS = 256


@dataclass(frozen=True, slots=True)
class Chunks:
    """At least one chunk. All but the last have `length` elements, or at most that if dealt."""

    size: Atom
    count: Atom
    length: Atom
    is_dealt: bool = False  # whether elements go to the chunks in turn, so that neighbours differ

    def start(self, b: Builder, chunk: Atom) -> Atom:
        return b.mul(chunk, self.length)

    def over(
        self,
        copier: Rewriter,
        par: Par,
        chunk: Atom,
        outputs: Callable[[], Sequence[Output]],
        condition: Atom | None = None,
    ) -> list[Atom]:
        """A `Par` that runs `par`'s body over one chunk, or over nothing unless `condition`."""
        b = copier.b
        start = self.start(b, chunk)
        length = b.size(b.prim("min", b.sub(self.size, start), self.length))
        if self.is_dealt:
            start, length = (
                chunk,
                b.prim("min", ceil_div(b, b.sub(self.size, chunk), self.count), self.length),
            )
            length = b.size(length)
        if condition is not None:
            length = b.select(condition, length, i32(0))

        def body(offset: Var) -> Sequence[Output]:
            index = b.add(start, b.mul(offset, self.count) if self.is_dealt else offset)
            if isinstance(index, Var):
                index.is_natural, index.below = True, self.size
            copier.inline(par.body, [index])
            return outputs()

        return b.par(length, body, par.label)


def cut(
    b: Builder,
    size: Atom,
    wanted: Atom,
    shortest: Atom,
    granule: int,
    *,
    for_groups: bool = False,
    longest: int | None = None,
) -> Chunks:
    """About `wanted` chunks, whose length is a multiple of `granule` and at least `shortest`."""
    longest = longest or _LONGEST_RUN * (_GROUP_THREADS if for_groups else 1)
    length = b.prim("min", ceil_div(b, size, b.prim("max", wanted, ONE)), i32(longest))
    granules = ceil_div(b, b.prim("max", length, shortest), i32(granule))
    if granule > 1 and not for_groups:
        granules = b.prim("or", granules, ONE)  # or all the threads would crowd a few cache sets
    length = b.mul(granules, i32(granule))
    return Chunks(size, b.prim("max", ceil_div(b, size, length), ONE), length)
