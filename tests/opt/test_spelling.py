"""How a thing is written does not change what it compiles to."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optimizing import Optimized

import wyn
from wyn.mir.nodes import Loop, Par, Prim, Scatter
from wyn.mir.values import Const

RNG = np.random.default_rng(0)
CONVOLVE = """
def convolve<[h], [w]>(k: [3][3][]f64, x: [h][w][]f64) [][]f64 =
  tabulate_2d(h - 2, w - 2, |i, j| DOT)
"""


def scatters(optimized):
    return [o for par in optimized.ops(Par) for o in par.outputs if isinstance(o, Scatter)]


@pytest.mark.parametrize(
    "dot",
    [
        "linalg.dot(flatten(flatten(k)), flatten(flatten(x[i..i + 3, j..j + 3])))",
        "sum(tabulate(9, |p| linalg.dot(k[p / 3, p % 3], x[i + p / 3, j + p % 3])))",
        """sum(flatten(tabulate_2d(3, 3, |p, q| linalg.dot(k[p, q], x[i + p, j + q]))))""",
    ],
)
def test_a_convolution_is_a_nest_and_so_is_its_gradient(dot):
    k, x, g = RNG.normal(size=(3, 3, 2)), RNG.normal(size=(5, 6, 2)), RNG.normal(size=(3, 4))
    source = CONVOLVE.replace("DOT", dot)
    value = Optimized(source + "entry main(k: [3][3][]f64, x: [][][]f64) [][]f64 = convolve(k, x)")
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (0, 1))
    assert_allclose(value(k, x), np.einsum("ijcpq,pqc->ij", windows, k))
    assert "mod" not in {prim.name for prim in value.ops(Prim)}
    gradient = Optimized(
        source + "entry main(k: [3][3][]f64, x: [][][]f64, g: [][]f64) ([3][3][]f64, [][][]f64) ="
        " vjp(|(k, x)| convolve(k, x), (k, x), g)"
    )
    for_k, for_x = gradient(k, x, g)
    assert_allclose(for_k, np.einsum("ijcpq,ij->pqc", windows, g))
    assert_allclose((for_x * x).sum(), (value(k, x) * g).sum())
    assert not scatters(gradient)


def test_the_weights_of_a_flattened_view_get_a_gradient_without_a_scatter():
    gradient = Optimized("""
        entry main(w: []f64, xs: [][][][]f64) []f64 =
          grad(|w| sum(map(|x| linalg.dot(w, flatten(flatten(x[1.., 1..]))), xs)), w)""")
    xs = RNG.normal(size=(2, 3, 4, 5))
    assert_allclose(gradient(np.ones(30), xs), xs[:, 1:, 1:].sum(0).ravel())
    assert not scatters(gradient)


def test_a_short_loop_with_shrinking_sizes_has_only_constant_ones():
    optimized = Optimized("""
        entry main(xs: [4]i32) [4]i32 = loop xs for k < 4 do xs with [k] = sum(xs[k..]) * xs[0]""")
    assert_array_equal(optimized([1, 2, 3, 4]), [10, 90, 70, 40])
    assert all(isinstance(par.size, Const) for par in optimized.ops(Par))


def test_a_loop_that_is_written_twice_runs_once():
    again = "(loop ys = xs for i < n do map(|y| y * {} + i, reverse(ys)))"
    parts = ", ".join(again.format(factor) for factor in (2, 2, 3))
    optimized = Optimized(f"entry main(xs: []i32, n: i32) ([]i32, []i32, []i32) = ({parts})")
    assert_array_equal(optimized([1, 2], 2), [[5, 9], [5, 9], [10, 19]])
    assert len(optimized.ops(Loop)) == 2


def test_histograms_with_the_same_keys_are_one(build):
    source = """
        entry main(keys: []i32, xs: []f32) ([]f32, []i32, []i32) =
          (reduce_by_index(replicate(3, 0.0), max, 0.0, keys, xs), stats.bincount(3, keys),
           stats.bincount(3, map((+ 1), keys)))"""
    assert [len(scatter.values) for scatter in scatters(Optimized(source))] == [2, 1]
    found = build(source).main([0, 2, 2, 7], [1.0, 5.0, 4.0, 9.0])
    assert_array_equal(found, [[1, 0, 5], [1, 0, 2], [0, 1, 0]])


@pytest.mark.parametrize("steps", [0, 1, 100, 101])
def test_arrays_that_change_places(build, steps):
    source = """
        entry main(xs: []i32, steps: i32) ([]i32, []i32, []i32) =
          loop (a, b, c) = (xs, map((+ 1), xs), map((* 2), xs)) for i < steps do
            (b, c, a with [i] = b[i / 2] + c[i])"""
    xs = np.arange(200, dtype=np.int32)
    assert_array_equal(
        build(source).main(xs, steps), wyn.compile(source, backend="interp").main(xs, steps)
    )
    assert len(Optimized(source).ops(Loop)) == 2


def test_a_sum_with_one_term_is_that_term():
    optimized = Optimized("""
        entry main(xs: []i32, ks: []i32) []i32 =
          map(|k| sum(tabulate(length(xs), |i| if i == k then xs[i] * k else 0)), ks)""")
    assert_array_equal(optimized([5, 6, 7], [2, -1, 1, 3]), [14, 0, 6, 0])
    assert optimized.depth() == 1


@pytest.mark.parametrize("count", [0, 5, 5001])
def test_rows_from_a_scalar_loop_are_summed_as_they_come(count):
    gradient = Optimized("""
        entry main(cs: []f64, ts: []f64) []f64 =
          grad(|cs| sum(map(|t| foldl(|y, c| y * t + c, 0.0, cs), ts)), cs)""")
    ts = RNG.normal(size=count)
    assert_allclose(gradient(np.ones(4), ts), np.vander(ts, 4).sum(0))
    assert gradient.depth() == 3


@pytest.mark.parametrize("exponent", [0.5, 1.5, -1.5, 2.5])
def test_half_powers_are_square_roots(build, exponent):
    source = f"entry main(xs: []f32) []f32 = map(|x| x ** ({exponent}), xs)"
    xs = np.array([0.0, -0.0, 1e-10, 3.0, 1e12, -2.0, np.inf, -np.inf, np.nan], np.float32)
    with np.errstate(all="ignore"):
        expected = np.power(xs, np.full_like(xs, exponent))
    assert_allclose(build(source).main(xs), expected, rtol=1e-6)
    assert "pow" not in {prim.name for prim in Optimized(source).ops(Prim)}
