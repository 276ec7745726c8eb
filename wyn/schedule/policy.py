"""The sizes at which one schedule gives way to another, for each kind of device."""

from __future__ import annotations

from dataclasses import dataclass, replace

from wyn.target import Family, Target


@dataclass(frozen=True, slots=True)
class Policy:
    uses_groups: bool  # whether a workgroup may be one worker, with barriers
    enough_threads: int  # fewer leave the adapter idle
    enough_groups: int
    most_for_one_worker: int  # iterations that take less time than a dispatch
    points_a_thread: tuple[int, int, int]  # by the number of axes along which they share loads
    most_private_bins: int  # words of a histogram of which each worker has a copy
    shortest_chunk: int = 256  # of light elements
    widens_slices: bool = False  # to whole vectors, where a lone element costs as much as four
    has_atomics: bool = True  # without them, results do not depend on which core comes first


_POLICIES = {
    Family.GPU: Policy(
        uses_groups=True,
        enough_threads=65_536,
        enough_groups=1024,
        most_for_one_worker=16_384,
        points_a_thread=(1, 4, 16),
        most_private_bins=2048,
        shortest_chunk=16,
    ),
    Family.CPU: Policy(
        uses_groups=False,
        enough_threads=256,
        enough_groups=0,
        most_for_one_worker=6144,
        points_a_thread=(4, 16, 64),
        most_private_bins=4096,
        widens_slices=True,
    ),
}
_NATIVE = Policy(
    uses_groups=False,
    enough_threads=0,  # a vector for each core
    enough_groups=0,
    most_for_one_worker=1024,
    points_a_thread=(2, 32, 512),
    most_private_bins=1 << 18,
    shortest_chunk=4096,
    has_atomics=False,
)


def policy_of(target: Target) -> Policy:
    if (processor := target.processor) is None:
        return _POLICIES[target.family]
    return replace(_NATIVE, enough_threads=processor.lanes * max(processor.cores, 2))
