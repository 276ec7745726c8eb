"""The numbers that shape kernels, for each kind of device."""

from __future__ import annotations

from dataclasses import dataclass, replace

from wyn.target import Family, Target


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
    longest_thread: int = 1 << 24  # operations that one thread runs in well under a second
    thinnest_slice: int = 32_768  # threads; a dispatch of fewer leaves much of the adapter idle
    stages: bool = False  # whether a workgroup copies what its threads share into its own memory
    coalesces: bool = True  # whether neighbouring threads' words are fetched together
    subgroups: bool = False
    float_atomics: bool = False
    repeats_stores: bool = False  # whether tiles that overlap may both store their equal values
    is_native: bool = False  # no `vec4`s; a failed check stops the kernel; no access is guarded


_TUNINGS = {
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
        stages=True,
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
        longest_thread=1 << 27,
        thinnest_slice=256,
        coalesces=False,
        repeats_stores=True,
    ),
}
# The schedule chooses the vectors and tiles of native code.
_NATIVE = Tuning(
    threads=1,
    most_rounds=1,
    enough_groups=1,
    streaming_tile=1,
    square_tile=(1, 1),
    line_tile=1,
    divergent_tile=1,
    longest_run=16,
    nested_run=8,
    unroll_budget=128,
    is_native=True,
)


def tuning_of(target: Target) -> Tuning:
    if target.processor is not None:
        return _NATIVE
    tuning = _TUNINGS[target.family]
    return replace(tuning, subgroups=target.subgroups, float_atomics=target.float_atomics)
