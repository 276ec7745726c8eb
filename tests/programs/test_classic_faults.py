"""Faults that array and shader compilers are prone to, each as a small Wyn program."""

import numpy as np
import pytest
from black_box import f32, i32, refused_by_old_drivers, same

import wyn


def test_a_value_from_before_a_run_time_loop_keeps_its_gradient(build):
    program = build("""
        def f(n: i32, (x: f32, s: f32)) f32 = let p = x * x in p * (loop a = 0.0 for i < n do a + s)
        entry main(n: i32, x: f32, s: f32) (f32, (f32, f32)) = value_and_grad(f(n, _), (x, s))
    """)
    same(program.main(3, 3.0, 2.0), (54.0, (36.0, 27.0)))
    same(program.main(0, 3.0, 2.0), (0.0, (0.0, 0.0)))


def test_skipped_histogram_entries_get_no_gradient(build):
    program = build("""
        def f(bins: []i32, vs: []f32) f32 =
          let h = hist(replicate(2, 0.0), (+), 0.0, bins, vs) in 10.0 * h[0] + 20.0 * h[1]
        entry main(bins: []i32, vs: []f32) (f32, []f32) = value_and_grad(f(bins, _), vs)
    """)
    same(program.main([0, 2, 1, -1, 1], [1, 2, 3, 4, 5]), (170.0, f32([10, 0, 20, 0, 20])))


def test_powers_have_second_derivatives_at_zero_and_below(build):
    program = build(
        "entry main(at: []f32) [][]f32 = hessian(|v| pow(v[0], 2.0) + pow(v[1], 3.0), at)"
    )
    same(program.main([0, -2]), f32([[2, 0], [0, -12]]), tol=1e-3)


def test_a_scatter_does_not_overwrite_what_it_still_reads(build):
    program = build(
        "entry main(xs: *[]i32) []i32 = scatter(xs, indices(xs), map((* 3), reverse(xs)))"
    )
    xs = np.arange(5000, dtype=np.int32)
    same(program.main(xs), 3 * xs[::-1])
    same(xs, np.arange(5000))


@pytest.mark.parametrize("n, expected", [(3, ([10, 20], [1, 2])), (4, ([1, 2], [10, 20]))])
def test_loop_variables_swap_at_once(build, n, expected):
    program = build("""
        def swapped<A>(n: i32, a: A, b: A) (A, A) = loop (a, b) for i < n do (b, a)
        entry each(n: i32, xs: []i32, ys: []i32) [](i32, i32) = map2(swapped(n, _, _), xs, ys)
        entry whole(n: i32, xs: []i32, ys: []i32) ([]i32, []i32) = swapped(n, xs, ys)
    """)
    same(program.each(n, [1, 2], [10, 20]), expected)
    same(program.whole(n, [1, 2], [10, 20]), expected)


def test_a_filter_that_keeps_nothing_feeds_other_operators(build):
    program = build("""
        entry main(xs: []f32) ([]f32, f32, []f32) =
          let ys = filter(|x| x > 9.0, xs) in (ys, reduce((+), 0.0, ys), scan((+), 0.0, ys))
    """)
    same(program.main([1, 2, 3]), (f32([]), 0.0, f32([])))


def test_a_gradient_over_twenty_arrays_fits_eight_bindings(build):
    names = [f"p{k}" for k in range(1, 21)]
    program = build(f"""
        type model = {{{", ".join(f"{name}: []f32" for name in names)}}}
        def f(m: model) f32 = {" + ".join(f"linalg.dot(m.{name}, m.{name})" for name in names)}
        entry main(m: model) (f32, model) = value_and_grad(f, m)
    """)
    model = {name: f32([k, k]) for k, name in enumerate(names, 1)}
    same(program.main(model), (5740.0, {name: 2 * leaf for name, leaf in model.items()}))


@pytest.mark.device
def test_a_million_steps_in_one_thread_are_all_taken(build):
    program = build("entry main(n: i32) u32 = loop s = 1u32 for i < n do 1664525 * s + 1013904223")
    with refused_by_old_drivers():
        same(program.main(1_000_000), 366_300_225)


def test_tanh_saturates_and_keeps_its_digits_near_zero(build):
    program = build("entry main(xs: []f32) []f32 = map(|x| tanh(x), xs)")
    xs = f32([-100, -1e-6, 1e-6, 1e-4, 0.5, 45, 100])
    np.testing.assert_allclose(program.main(xs), np.tanh(xs), rtol=1e-4)


def test_infinity_is_a_usable_constant(build):
    program = build("entry main(xs: []f32) f32 = reduce(max, -f32.inf, xs)")
    same(program.main([-5, -2, -9]), -2.0)
    same(program.main(f32([])), -np.inf)


def test_sizes_that_agree_only_by_arithmetic_are_accepted(build):
    program = build("entry main<[n]>(xs: [n]i32) [n]i32 = map2((+), xs, [0] ++ xs[..n - 1])")
    same(program.main([1, 2, 3]), i32([1, 3, 5]))


def test_an_integer_too_wide_for_its_parameter_is_refused_on_any_call(build):
    program = build("entry main(counts: []i32) []i32 = map((+ 1), counts)")
    same(program.main(np.array([1, 2], np.int64)), [2, 3])
    with pytest.raises(wyn.ArgumentError, match="counts"):
        program.main(np.array([1, 2**32 + 5], np.int64))
