"""A sparse matrix in compressed rows, of very uneven lengths, times a vector."""

import numba
import numpy as np

TOLERANCE = 2e-6


def arguments(scale):
    rng = np.random.default_rng(0)
    n = round(500_000 * scale)
    lengths = rng.lognormal(2.3, 1.2, n).astype(np.int32)
    starts = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    columns = rng.integers(0, n, starts[-1], np.int32)
    return (
        starts,
        columns,
        rng.standard_normal(len(columns), np.float32),
        rng.standard_normal(n, np.float32),
    )


@numba.njit(parallel=True, fastmath=True)
def with_numba(starts, columns, values, x):
    y = np.empty(len(starts) - 1, np.float32)
    for i in numba.prange(len(y)):
        total = np.float32(0)
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * x[columns[k]]
        y[i] = total
    return y


RIVALS = {"main": {"numba": with_numba}}
