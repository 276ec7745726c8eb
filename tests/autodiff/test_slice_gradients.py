"""The gradient of an update to slices does work in proportion to the elements."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import wyn
from wyn.simulator.program import simulate


def work(simulation):
    return sum(dispatch.instructions for dispatch in simulation.dispatches)


@pytest.mark.parametrize("rank", [2, 3])
def test_a_patch_takes_its_own_part_of_the_cotangent(rng, rank):
    array, patch, slices = "[n]" * rank, "[m]" * rank, ", ".join(["3..3 + m"] * rank)
    source = f"""entry main<[n], [m]>(u: {array}f32, p: {patch}f32) {patch}f32 =
        vjp(|p| u with [{slices}] = p * p, p, u)"""
    u, p = rng.random((30,) * rank, np.float32), rng.random((24,) * rank, np.float32)
    simulation = simulate(source, {"u": u, "p": p})
    assert_allclose(simulation.result, 2 * p * u[(slice(3, 27),) * rank], rtol=1e-6)
    assert work(simulation) < 100 * p.size


@pytest.mark.parametrize("count", ["n * m * k", "n * m * k - 5"])
def test_a_flat_index_that_is_taken_apart_is_inverted_at_once(rng, count):
    source = f"""entry main<[n], [m], [k]>(u: [n][m][k]f32) [][][]f32 =
        grad(|u| sum(tabulate({count}, |i| f32(i) * u[i / k / m, i / k % m, i % k])), u)"""
    u = rng.random((20, 21, 22), np.float32)
    simulation, weights = simulate(source, {"u": u}), np.arange(u.size).reshape(u.shape)
    assert_allclose(simulation.result, weights * (weights < u.size - 5 * count.endswith("5")))
    assert work(simulation) < 100 * u.size


def test_an_index_that_wraps_many_times_is_not_searched_lap_by_lap(rng):
    source = """entry main<[n]>(u: [n][n]f32) [][]f32 =
        grad(|u| sum(tabulate(n * n, |i| f32(i) * u[i % n, (i + 1) / n % n])), u)"""
    u, flat = rng.random((100, 100), np.float32), np.arange(10_000)
    simulation, expected = simulate(source, {"u": u}), np.zeros_like(u)
    np.add.at(expected, (flat % 100, (flat + 1) // 100 % 100), flat)
    assert_allclose(simulation.result, expected)
    assert work(simulation) < 100 * u.size


SMOOTHED = """
def smoothed<[n], [m]>(u: [n][m]f32) [n][m]f32 =
  u with [1..n - 1, 1..m - 1] = u[..n - 2, 1..m - 1] - 2.0 * u[1..n - 1, 2..]
entry main(u: [][]f32) [][]f32 = smoothed(u)
entry back(u: [][]f32) [][]f32 = vjp(smoothed, u, u)
"""


@pytest.mark.parametrize("backend", ["interp", "cpu", "gpu"])
def test_a_stencil_leaves_the_rim_as_it_was(rng, backend):
    program = wyn.compile(SMOOTHED, backend)
    for shape in [(2, 2), (3, 9), (40, 37)]:
        u = rng.random(shape, np.float32)
        forward, back = u.copy(), u.copy()
        forward[1:-1, 1:-1], back[1:-1, 1:-1] = u[:-2, 1:-1] - 2 * u[1:-1, 2:], 0
        back[:-2, 1:-1] += u[1:-1, 1:-1]
        back[1:-1, 2:] -= 2 * u[1:-1, 1:-1]
        assert_allclose(program.main(u), forward, atol=1e-6)
        assert_allclose(program.back(u), back, atol=1e-6)
    with pytest.raises(wyn.RunError, match="out of bounds"):
        program.main(np.ones((1, 5), np.float32))


def test_a_stencil_on_slices_is_one_kernel(rng):
    assert len(simulate(SMOOTHED, {"u": rng.random((40, 37), np.float32)}).dispatches) == 1
