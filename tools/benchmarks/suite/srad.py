"""Speckle-reducing anisotropic diffusion: each step is a mean, a variance and two stencils."""

import jax
import jax.numpy as jnp
import numba
import numpy as np

TOLERANCE = 5e-6
f32 = np.float32
RATE, ONE = f32(0.125), f32(1)


def arguments(scale):
    n = round(512 * scale**0.5)
    squares = np.add.outer(np.arange(n) // 32, np.arange(n) // 32) % 2
    return ((1 + squares) * np.exp(np.random.default_rng(0).random((n, n)))).astype(f32), np.int32(
        100
    )


def conductance(speckle, pixel, north, south, west, east):
    gradient = (north * north + south * south + west * west + east * east) / (pixel * pixel)
    laplacian = (north + south + west + east) / pixel
    variation = (f32(0.5) * gradient - f32(0.0625) * laplacian**2) / (
        ONE + f32(0.25) * laplacian
    ) ** 2
    return ONE / (ONE + (variation - speckle) / (speckle * (ONE + speckle)))


pixel_conductance = numba.njit(conductance, fastmath=True, error_model="numpy")


@numba.njit
def repeat_edges(a):
    a[0], a[-1] = a[1], a[-2]
    a[:, 0], a[:, -1] = a[:, 1], a[:, -2]


@numba.njit(fastmath=True)
def slopes(a, i, j):
    pixel = a[i + 1, j + 1]
    return (
        a[i, j + 1] - pixel,
        a[i + 2, j + 1] - pixel,
        a[i + 1, j] - pixel,
        a[i + 1, j + 2] - pixel,
    )


@numba.njit(parallel=True, fastmath=True)
def with_numba(image, steps):
    n, m = image.shape
    now, after, c = (
        np.zeros((n + 2, m + 2), f32),
        np.zeros((n + 2, m + 2), f32),
        np.zeros((n + 2, m + 2), f32),
    )
    now[1:-1, 1:-1] = image
    for _ in range(steps):
        repeat_edges(now)
        total, squares = 0.0, 0.0
        for i in numba.prange(n):
            for j in range(m):
                total += now[i + 1, j + 1]
                squares += now[i + 1, j + 1] ** 2
        speckle = f32(squares * n * m / total**2 - 1)
        for i in numba.prange(n):
            for j in range(m):
                north, south, west, east = slopes(now, i, j)
                c[i, j] = min(
                    max(
                        pixel_conductance(speckle, now[i + 1, j + 1], north, south, west, east),
                        f32(0),
                    ),
                    ONE,
                )
        for i in numba.prange(n):
            for j in range(m):
                north, south, west, east = slopes(now, i, j)
                flow = c[i, j] * (north + west) + c[i + 1, j] * south + c[i, j + 1] * east
                after[i + 1, j + 1] = now[i + 1, j + 1] + RATE * flow
        now, after = after, now
    return now[1:-1, 1:-1]


@jax.jit
def with_jax(image, steps):
    def neighbours(a):
        p = jnp.pad(a, 1, mode="edge")
        return p[:-2, 1:-1], p[2:, 1:-1], p[1:-1, :-2], p[1:-1, 2:]

    def diffuse(_, a):
        north, south, west, east = (b - a for b in neighbours(a))
        c = conductance(a.var() / a.mean() ** 2, a, north, south, west, east).clip(0, 1)
        _, below, _, beside = neighbours(c)
        return a + RATE * (c * (north + west) + below * south + beside * east)

    return jax.lax.fori_loop(0, steps, diffuse, image)


RIVALS = {"main": {"numba": with_numba, "jax": with_jax}}
