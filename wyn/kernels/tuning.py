"""The numbers that shape kernels, for each family of adapter."""

from __future__ import annotations

from dataclasses import dataclass

from wyn.target import Family


@dataclass(frozen=True, slots=True)
class Tuning:
    threads: int  # in a workgroup whose threads work alone
    most_rounds: int  # tiles that a thread takes in turn, where there are plenty
    enough_groups: int  # workgroups that fill the adapter
    streaming_tile: int  # neighbouring elements that a thread takes when the body is light
    square_tile: tuple[int, int]  # points that share loads along two axes
    line_tile: int  # points that share loads along one axis
    divergent_tile: int  # points whose `while` loops run in step, to hide latency
    longest_run: int  # neighbouring iterations of an inner operator in one trip of its loop
    nested_run: int  # the same, where they have loops of their own, which they then share
    unroll_budget: int  # operations that one statement may be unrolled into


TUNINGS = {
    Family.GPU: Tuning(
        threads=256,
        most_rounds=4,
        enough_groups=1024,
        streaming_tile=4,
        square_tile=(8, 4),
        line_tile=4,
        divergent_tile=1,
        longest_run=16,
        nested_run=2,
        unroll_budget=600,
    ),
    # A workgroup is one SIMD vector. A load costs far more if its threads' addresses differ.
    Family.CPU: Tuning(
        threads=8,
        most_rounds=256,
        enough_groups=64,
        streaming_tile=8,
        square_tile=(16, 4),
        line_tile=8,
        divergent_tile=4,
        longest_run=16,
        nested_run=8,
        unroll_budget=10_000,
    ),
}
