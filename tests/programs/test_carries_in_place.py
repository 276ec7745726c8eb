"""A kernel's loop rebuilds an array in place only if no element needs another's old value."""

import numpy as np
import pytest

STEPS = {
    "own element": ("|i, j| a[i, j] + b[i, j]", lambda a, b: a + b),
    "own element, in a branch": (
        "|i, j| if b[i, j] > 0 then 2 * a[i, j] else 1",
        lambda a, b: np.where(b > 0, 2 * a, 1),
    ),
    "own element, in a sum": (
        "|i, j| sum(map(|x| x * a[i, j], b[i]))",
        lambda a, b: a * b.sum(-1, keepdims=True, dtype=np.int32),
    ),
    "previous column": (
        "|i, j| a[i, j] + a[i, (j - 1) % n]",
        lambda a, b: a + np.roll(a, 1, -1),
    ),
    "previous row": ("|i, j| a[i, j] + a[(i - 1) % n, j]", lambda a, b: a + np.roll(a, 1, -2)),
    "transposed": ("|i, j| a[j, i] + b[i, j]", lambda a, b: a.swapaxes(-1, -2) + b),
    "own row": (
        "|i, j| a[i, j] + sum(a[i])",
        lambda a, b: a + a.sum(-1, keepdims=True, dtype=np.int32),
    ),
}


@pytest.mark.parametrize("problems", [1, 300])
@pytest.mark.parametrize("name", STEPS)
def test_two_carries_that_read_each_other(build, rng, name, problems):
    element, step = STEPS[name]
    program = build(f"""
        def run<[n]>(a: [n][n]i32, b: [n][n]i32) =
          loop (a, b) for _ < 5 do (tabulate_2d(n, n, {element}), b - a)
        entry main<[k], [n]>(xs: [k][n][n]i32, ys: [k][n][n]i32) ([k][n][n]i32, [k][n][n]i32) =
          unzip(map2(run, xs, ys))
    """)
    a, b = rng.integers(-3, 4, (2, problems, 19, 19), np.int32)
    results = program.main(a, b)
    for _ in range(5):
        a, b = step(a, b), b - a
    np.testing.assert_array_equal(results, (a, b))
