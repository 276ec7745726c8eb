"""Loops, parallel where that is natural. What Numba would only pass on to BLAS is left out."""

import numba
import numpy as np
from numba import prange

from ..baselines.blackscholes import RATE, VOLATILITY
from ..baselines.histogram import BINS
from ..baselines.nbody import SOFTENING
from .library import Library

f32 = np.float32
serial = numba.njit(fastmath=True)
parallel = numba.njit(fastmath=True, parallel=True)


@parallel
def saxpy(a, x, y):
    return f32(a) * x + y


@serial
def _normal(d):
    k, series = f32(1) / (f32(1) + f32(0.2316419) * abs(d)), f32(0)
    for term in (1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153):
        series = k * (f32(term) + series)
    tail = f32(0.3989422804) * np.exp(f32(-0.5) * d * d) * series
    return f32(1) - tail if d > 0 else tail


@parallel
def blackscholes(spots, strikes, years):
    out = np.empty_like(spots)
    for i in prange(len(out)):
        width = f32(VOLATILITY) * np.sqrt(years[i])
        d1 = (np.log(spots[i] / strikes[i]) + f32(RATE + 0.5 * VOLATILITY**2) * years[i]) / width
        discounted = strikes[i] * np.exp(f32(-RATE) * years[i])
        out[i] = spots[i] * _normal(d1) - discounted * _normal(d1 - width)
    return out


@parallel
def dot(x, y):
    total = 0.0
    for i in prange(len(x)):
        total += x[i] * y[i]
    return total


@serial
def prefix(x):
    out, total = np.empty_like(x), 0
    for i in range(len(x)):
        total += x[i]
        out[i] = total
    return out


@serial
def compact(x):
    out, kept = np.empty_like(x), 0
    for value in x:
        out[kept] = value
        kept += value > 0.5
    return out[:kept]


@serial
def histogram(keys):
    counts = np.zeros(BINS, np.int32)
    for key in keys:
        counts[key] += 1
    return counts


@parallel
def mandelbrot(size, limit):
    counts = np.empty((size, size), np.int32)
    pitch = f32(3 / size)
    for row in prange(size):
        for column in range(size):
            cr, ci = f32(column) * pitch - f32(2), f32(row) * pitch - f32(1.5)
            zr, zi, steps = f32(0), f32(0), 0
            while steps < limit and zr * zr + zi * zi <= 4:
                zr, zi, steps = zr * zr - zi * zi + cr, f32(2) * zr * zi + ci, steps + 1
            counts[row, column] = steps
    return counts


@parallel
def nbody(positions, masses):
    x, y, z = positions[:, 0].copy(), positions[:, 1].copy(), positions[:, 2].copy()
    out = np.empty_like(positions)
    for i in prange(len(masses)):
        ax, ay, az = f32(0), f32(0), f32(0)
        for j in range(len(masses)):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            r2 = dx * dx + dy * dy + dz * dz + f32(SOFTENING)
            weight = masses[j] / (r2 * np.sqrt(r2))
            ax, ay, az = ax + weight * dx, ay + weight * dy, az + weight * dz
        out[i, 0], out[i, 1], out[i, 2] = ax, ay, az
    return out


@parallel
def _relax(grid):
    n, m = grid.shape
    out = np.empty_like(grid)
    for i in prange(n):
        above, row, below = grid[(i + n - 1) % n], grid[i], grid[(i + 1) % n]
        for j in range(m):
            right = row[j + 1] if j + 1 < m else row[0]
            out[i, j] = f32(0.2) * (row[j] + above[j] + below[j] + row[j - 1] + right)
    return out


def stencil(grid, steps):
    return LIBRARY.repeat(steps, _relax, grid)


@parallel
def softmax(rows):
    out = np.empty_like(rows)
    for i in prange(len(rows)):
        weights = np.exp(rows[i] - rows[i].max())
        out[i] = weights / weights.sum()
    return out


_LOOPS = (saxpy, blackscholes, dot, prefix, compact, histogram, mandelbrot, nbody, stencil, softmax)


class Numba(Library):
    def function(self, workload):
        return {function.__name__: function for function in _LOOPS}.get(workload)


LIBRARY = Numba("Numba", np, numba.__version__)
