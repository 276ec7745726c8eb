"""Grids, searching and Jacobians, against NumPy and JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wyn


@pytest.mark.parametrize("kind", ["f32", "u32"])
def test_searching_and_selecting(interpret, rng, kind):
    main = interpret(f"""type xs = []{kind}
      entry main(xs: xs, k: i32) ((xs, []i32), (xs, []i32), []i32, []i32) =
        (top_k(k, xs), unique_counts(xs),
         searchsorted(sort(xs), xs), searchsorted_right(sort(xs), xs))""")
    pool = {
        "f32": np.float32([-np.inf, -2, 0, 0.5, 7, np.inf, np.nan]),
        "u32": np.uint32([0, 1, 9, 2**31, 2**32 - 1]),
    }[kind]
    for n, k in ((0, 0), (1, 1), (23, 17)):
        xs = rng.choice(pool, n)
        order = (n - 1 - np.argsort(xs[::-1], stable=True))[::-1][:k]
        places = [np.searchsorted(np.sort(xs), xs, side) for side in ("left", "right")]
        want = (xs[order], order), np.unique(xs, return_counts=True), *places
        jax.tree.map(assert_array_equal, main(xs, k), want)
    with pytest.raises(wyn.RunError, match="greatest 3 elements of 2"):
        main(pool[:2], 3)


def test_interpolation_and_its_gradient(interpret, rng):
    main = interpret("""type three = ([]f32, []f32, []f32)
      entry main(p: three) ([]f32, three) = vjp2(|(x, xs, ys)| interp(x, xs, ys), p, p.0)""")
    x, xs, ys = np.float32(rng.normal(size=(3, 9)))
    points = 2 * x, np.sort(xs), ys
    y, back = jax.vjp(jax.jit(jnp.interp), *points)
    jax.tree.map(lambda a, b: assert_allclose(a, b, 1e-4, 1e-5), main(points), (y, back(2 * x)))
    assert_array_equal(main((points[1], *points[1:]))[0], ys)
    assert_array_equal(main(([0, 1, np.nan], [1], [5]))[0], [5, 5, np.nan])


def test_padding_windows_and_ranges(interpret):
    main = interpret("""entry main(xs: []f32, n: i32) ([]f32, []f32, [][]f32, []f32) =
      (pad(n, 1, 9, xs), pad_edge(1, n, xs), windows(3, 2, xs), linspace(0.1, -0.7, n))""")
    for size, n in ((1, 0), (2, 1), (8, 7)):
        xs = np.arange(size, dtype=np.float32)
        runs = np.reshape([xs[i : i + 3] for i in range(0, size - 2, 2)], (-1, 3))
        want = np.pad(xs, (n, 1), constant_values=9), np.pad(xs, (1, n), "edge"), runs
        want += (np.linspace(0.1, -0.7, n),)
        jax.tree.map(lambda a, b: assert_allclose(a, b, atol=1e-7), main(xs, n), want)
    with pytest.raises(wyn.RunError, match="-1"):
        main([1], -1)


@pytest.mark.parametrize("n", [1, 9], ids=["reverse", "forward"])
def test_the_jacobian_of_trees(interpret, n):
    main = interpret("""type p = {w: []f32, b: f32, n: i32}
      entry main(p: p) []p = jacobian(|p| (p.b * p.w[0], tabulate(p.n, |i| p.w[1] ** i)), p)""")
    found = main({"w": [2, 3], "b": 5, "n": n})
    assert_allclose(found["w"], [[5, 0], *([0, i * 3.0 ** (i - 1)] for i in range(n))])
    assert_allclose(found["b"], [2] + [0] * n)
    assert not found["n"].any()


def test_a_tall_jacobian_obeys_custom_vjp_and_takes_whole_literals(interpret):
    straight, whole = interpret("""def snap(x: f32) f32 = custom_vjp(round, |_, dy| dy, x)
      entry main() ([][]f32, f32) =
        (jacobian(|x| [snap(x[0]), 2.0 * snap(x[0])], [0.3]),
         f32(jacobian(cumprod, [2, 3])[1, 0]))""")()
    assert straight.tolist() == [[1], [2]] and whole == 3


def test_auxiliary_results_can_be_differentiated_from_outside(interpret):
    main = interpret("""def step(x: []f32) =
        value_and_grad_aux(|x: []f32| (x @ x, (length(x), x ** 3)), x)
      entry main(x: []f32) (((f32, (i32, []f32)), []f32), []f32) =
        (step(x), grad(|x| sum(step(x).0.1.1), x))""")
    ((value, (count, cubes)), gradient), outer = main([1, 2])
    assert (value, count) == (5, 2)
    assert_array_equal([cubes, gradient, outer], [[1, 8], [2, 4], [3, 12]])


def test_programs_may_define_the_names_of_the_library(interpret):
    main = interpret("""def zeros(x: f32) = x + 1.0
      def erfc(x: f32) = 0.0 * x
      def pi: f32 = 3.0
      def f(ode: {rk4: f32}, pad: f32) = ode.rk4 * pad
      entry main(interp: f32) f32 = f({rk4 = zeros(interp)}, pi) + erfc(1.0) + nn.gelu(20.0)""")
    assert main(1) == 26


def test_released_functions_take_abstract_types_and_vectors(interpret):
    solved, spread = interpret("""module R: real = f32
      def f(a: [][]R.t) = [linalg.norm(linalg.solve(linalg.cholesky(a), a[0])), nn.gelu(a[0, 1])]
      entry main(a: [][]f32, points: []vec2f32) ([]f32, vec2f32) =
        (map(R.to_f32, f(map(map(R.f32, _), a))), stats.std(points))""")(
        [[4, 2], [2, 10]], [[1, 10], [3, 30]]
    )
    assert_allclose([solved, spread], [[2, 1.9545], [1, 10]], rtol=1e-5)


@pytest.mark.parametrize(("n", "k"), [(0, 0), (9, 9), (300, 0), (300, 4)])
def test_the_first_of_a_sort_are_selected(interpret, rng, n, k):
    main = interpret(
        """entry main(xs: []f32, k: i32) ([]i32, []f32, []f32, []f32) =
          let order = argsort(xs) in
          (order[..k], take(k, sort(xs)), sort_by_key(abs, xs)[0..k],
           grad(|xs| sum(take(k, sort(xs))), xs))"""
    )
    xs = rng.integers(-50, 50, n).astype(np.float32)
    order, least, nearest, slope = main(xs, k)
    assert np.array_equal(order, np.argsort(xs, stable=True)[:k])
    assert np.array_equal(least, xs[order]) and np.array_equal(slope, np.isin(range(n), order))
    assert np.array_equal(nearest, xs[np.argsort(abs(xs), stable=True)[:k]])
    with pytest.raises(wyn.RunError, match="out of bounds"):
        main(xs, n + 1)
