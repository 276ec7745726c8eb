"""Breadth-first search of a random directed graph in compressed rows."""

import numba
import numpy as np

TOLERANCE = 0


def arguments(scale):
    rng = np.random.default_rng(0)
    n = round(500_000 * scale)
    starts = np.concatenate([[0], rng.integers(1, 12, n).cumsum()]).astype(np.int32)
    return starts, rng.integers(0, n, starts[-1], np.int32), np.int32(0)


@numba.njit
def with_numba(starts, neighbours, source):
    levels = np.full(len(starts) - 1, -1, np.int32)
    queue = np.empty_like(levels)
    levels[source], queue[0] = 0, source
    head, tail = 0, 1
    while head < tail:
        v = queue[head]
        head += 1
        for k in range(starts[v], starts[v + 1]):
            w = neighbours[k]
            if levels[w] < 0:
                levels[w], queue[tail] = levels[v] + 1, w
                tail += 1
    return levels


RIVALS = {"main": {"numba": with_numba}}
