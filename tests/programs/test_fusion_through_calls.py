"""An operator runs in parallel, and fuses, however many functions lie between it and the entry."""

import numpy as np
import pytest
from black_box import f32, same

LARGE = 1_000_003
HUGE = 20_000_003  # more than 65535 workgroups of 256

DOUBLE = """
def double(x: f32) f32 = x * 2.0
def apply_double(arr: []f32) []f32 = map(double, arr)
"""

PLAIN = """
def double(x: f32) f32 = x * 2.0
def apply_double(arr: []f32) []f32 = map(double, arr)

#[compute]
entry main(data: []f32) []f32 = apply_double(data)
"""

# Each route is a program over two arrays of one length, and what it must give.
ROUTES = {
    "three_functions_deep": (
        """
        def middle(arr: []f32) []f32 = apply_double(arr)
        def outer_call(arr: []f32) []f32 = let renamed = arr in middle(renamed)
        entry main(a: []f32, b: []f32) []f32 = outer_call(b)
    """,
        lambda a, b: 2 * b,
    ),
    "higher_order_function": (
        """
        def each(f, arr) = map(f, arr)
        def call(g, arr) = g(arr)
        entry main(a: []f32, b: []f32) []f32 = call(apply_double, each(|x| x + b[0], a))
    """,
        lambda a, b: 2 * (a + b[0]),
    ),
    "returned_closure": (
        """
        def scaler(arr: []f32) = |k: f32| map(|x| k * x, arr)
        entry main(a: []f32, b: []f32) []f32 = let by = scaler(a) in by(3.0)
    """,
        lambda a, b: 3 * a,
    ),
    "tuple_field": (
        """
        def second(pair: ([]f32, []f32)) []f32 = apply_double(pair.1)
        entry main(a: []f32, b: []f32) []f32 = second((a, b))
    """,
        lambda a, b: 2 * b,
    ),
    "record_field": (
        """
        def wrap(arr: []f32) = {gain = 3.0, inner = {data = arr}}
        def amplify(r: {gain: f32, inner: {data: []f32}}) []f32 = map(|x| r.gain * x, r.inner.data)
        entry main(a: []f32, b: []f32) []f32 = amplify(wrap(a))
    """,
        lambda a, b: 3 * a,
    ),
    "slice": (
        """
        def trimmed(arr: []f32) []f32 = apply_double(arr[3..length(arr) - 2])
        entry main(a: []f32, b: []f32) []f32 = trimmed(a[2..])
    """,
        lambda a, b: 2 * a[5:-2],
    ),
    "two_buffers": (
        """
        entry main(a: []f32, b: []f32) ([]f32, []f32) = (apply_double(a), apply_double(b))
    """,
        lambda a, b: (2 * a, 2 * b),
    ),
    "buffer_range_and_literal": (
        """
        def halves<A>(to_float: A -> f32, arr: []A) []f32 = map(|x| to_float(x) * 0.5, arr)
        def of_integers(arr: []i32) []f32 = halves(|i: i32| f32(i), arr)
        entry main(a: []f32, b: []f32) ([]f32, []f32, []f32) =
          (halves(double, a), of_integers(4..<length(b)), of_integers([2, 4, 6]))
    """,
        lambda a, b: (a, np.arange(4, len(b)) / 2, [1.0, 2.0, 3.0]),
    ),
    "result_of_a_filter": (
        """
        def positive(arr: []f32) []f32 = filter(|x| x > 0.0, arr)
        entry main(a: []f32, b: []f32) []f32 = apply_double(positive(a))
    """,
        lambda a, b: 2 * a[a > 0],
    ),
    "loop_state": (
        """
        def repeat(k: i32, arr: []f32) []f32 = loop arr for i < k do apply_double(arr)
        entry main(a: []f32, b: []f32) []f32 = repeat(3, a)
    """,
        lambda a, b: 8 * a,
    ),
    "reduction_in_a_function": (
        """
        def peak(arr: []f32) f32 = reduce(max, 0.0, map(|x| abs(x), arr))
        entry main(a: []f32, b: []f32) f32 = peak(apply_double(a)) - peak(b)
    """,
        lambda a, b: 2 * abs(a).max() - abs(b).max(),
    ),
}
routes = pytest.mark.parametrize("source, reference", ROUTES.values(), ids=ROUTES.keys())

CHOICE = (
    DOUBLE
    + """
def choose(first: bool, a: []f32, b: []f32) []f32 = if first then a else b
entry main(first: bool, a: []f32, b: []f32) []f32 = apply_double(choose(first, a, b))
"""
)


def test_a_map_inside_a_function_gives_the_right_values(build):
    same(build(PLAIN).main(f32([1, -2, 3.5])), [2.0, -4.0, 7.0])


def test_a_map_inside_a_function_is_one_parallel_dispatch(build, rng, activity):
    program, data = build(PLAIN), f32(rng.normal(size=LARGE))
    program.main(data)
    activity.clear()
    same(program.main(data), 2 * data)
    assert activity.parallel and activity.dispatches == 1


@routes
def test_an_array_reaches_its_operator_by_any_route(build, rng, source, reference):
    a, b = f32(rng.normal(size=(2, 300)))
    same(build(DOUBLE + source).main(a, b), reference(a, b))


@routes
def test_the_operator_runs_in_parallel_by_any_route(build, rng, activity, source, reference):
    program = build(DOUBLE + source)
    a, b = f32(rng.normal(size=(2, LARGE)))
    program.main(a, b)
    activity.clear()
    same(program.main(a, b), reference(a, b))
    assert activity.parallel


@pytest.mark.parametrize("first", [True, False])
def test_a_function_may_choose_between_two_arrays(build, first):
    same(
        build(CHOICE).main(first, [1.0, 2.0], [5.0, 6.0, 7.0]),
        [2.0, 4.0] if first else [10.0, 12.0, 14.0],
    )


@pytest.mark.parametrize("first", [True, False])
def test_a_map_over_the_chosen_array_runs_in_parallel(build, rng, activity, first):
    program = build(CHOICE)
    a, b = f32(rng.normal(size=LARGE)), f32(rng.normal(size=LARGE - 1000))
    program.main(first, a, b)
    activity.clear()
    same(program.main(first, a, b), 2 * (a if first else b))
    assert activity.parallel


CHAINS = {
    "one_function_thrice": ("apply_double(apply_double(apply_double(a)))", lambda a, b: 8 * a),
    "pipeline": ("a |> shift(1.0) |> apply_double |> shift(-3.0)", lambda a, b: 2 * (a + 1) - 3),
    "two_producers": ("map2((-), apply_double(a), shift(1.0, b))", lambda a, b: 2 * a - (b + 1)),
    "through_zip": (
        "zip(apply_double(a), b) |> map(|(x, y)| x * y) |> shift(1.0)",
        lambda a, b: 2 * a * b + 1,
    ),
}


@pytest.mark.parametrize("body, reference", CHAINS.values(), ids=CHAINS.keys())
def test_a_chain_of_maps_through_functions_is_one_dispatch(build, rng, activity, body, reference):
    program = build(
        DOUBLE
        + f"""
        def shift(k: f32, arr: []f32) []f32 = map(|x| x + k, arr)
        entry main<[n]>(a: [n]f32, b: [n]f32) []f32 = {body}
    """
    )
    a, b = f32(rng.normal(size=(2, LARGE)))
    program.main(a, b)
    activity.clear()
    same(program.main(a, b), reference(a, b))
    assert activity.parallel and activity.dispatches == 1


@pytest.mark.parametrize("numbers", ["iota(n)", "0..<n"])
def test_a_reduction_of_a_map_of_a_range_stores_no_array(build, activity, numbers):
    program = build(f"""
        def scramble(arr: []i32) []u32 = map(|i| (u32(i) * 2654435761) >> 7, arr)
        def total(arr: []u32) u32 = reduce((+), 0, arr)
        entry main(n: i32) u32 = total(scramble({numbers}))
    """)
    same(
        program.main(HUGE),
        ((np.arange(HUGE, dtype=np.uint32) * np.uint32(2654435761)) >> 7).sum(dtype=np.uint32),
    )
    assert activity.parallel
    assert (
        max(activity.buffers, default=0) < 4 * HUGE / 16
    )  # room for partial results, but not for the array


OPERATORS = {
    "map": ("[]i32", "map(|x| 3 * x + 1, xs)", lambda xs: 3 * xs + 1),
    "reduce": ("i32", "reduce((+), 0, xs)", lambda xs: xs.sum(dtype=np.int32)),
    "scan": ("[]i32", "scan((+), 0, xs)", lambda xs: xs.cumsum(dtype=np.int32)),
    "filter": ("[]i32", "filter(|x| x % 3 != 0, xs)", lambda xs: xs[xs % 3 != 0]),
}


@pytest.mark.parametrize("result, body, reference", OPERATORS.values(), ids=OPERATORS.keys())
def test_operators_reach_past_the_limit_of_one_dispatch_dimension(
    build, rng, activity, result, body, reference
):
    program = build(f"""
        def work(xs: []i32) {result} = {body}
        entry main(xs: []i32) {result} = work(xs)
    """)
    xs = rng.integers(1, 100, HUGE, dtype=np.int32)
    same(program.main(xs), reference(xs))
    assert activity.parallel
