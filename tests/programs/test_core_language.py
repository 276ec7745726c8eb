"""The core of the language: 32-bit scalars, flat arrays, records, functions, and the Python API."""

import math
from itertools import accumulate

import numpy as np
import pytest
from black_box import f32, i32, same, u32

import wyn

sizes = pytest.mark.parametrize("n", [0, 1, 255, 256, 257, 1025])


def cases(names, table):
    """Parametrize over a dict whose keys name the cases."""
    return pytest.mark.parametrize(names, table.values(), ids=table.keys())


def marked_line(source):
    return source[: source.index("-- here")].count("\n") + 1


def random_u32(rng, n):
    return rng.integers(0, 2**32, n, dtype=np.uint32)


# Array operators


@sizes
def test_map_and_map2_use_captured_values(build, rng, n):
    program = build("""
        #[compute]
        entry main<[n]>(k: f32, #[size_hint(64)] xs: [n]f32, ys: [n]f32) ([n]f32, [n]f32) =
          (map(|x| k * x + f32(n), xs), map2(|x, y| k * x - y, xs, ys))
    """)
    xs, ys = f32(rng.normal(size=(2, n)))
    same(program.main(2.5, xs, ys), (2.5 * xs + n, 2.5 * xs - ys))


@sizes
def test_reduce_with_several_operators_and_types(build, rng, n):
    program = build("""
        entry main(xs: []i32, ys: []f32) (i32, i32, f32, bool) =
          (reduce((+), 0, xs), reduce(max, -2147483648, xs), reduce((+), 0.0, ys),
           reduce(|a, b| a && b, true, map(|x| x < -3, xs)))
    """)
    xs, ys = i32(rng.integers(-1000, -1, n)), f32(rng.random(n))
    same(
        program.main(xs, ys),
        (xs.sum(), xs.max(initial=-(2**31)), ys.sum(dtype=float), (xs < -3).all()),
    )


@sizes
def test_scan_is_inclusive(build, rng, n):
    program = build(
        "entry main(xs: []i32, ys: []f32) ([]i32, []f32) = (scan((+), 0, xs), scan((+), 0.0, ys))"
    )
    xs, ys = i32(rng.integers(-1000, 1000, n)), f32(rng.random(n))
    same(program.main(xs, ys), (xs.cumsum(), ys.cumsum(dtype=float)))


@pytest.mark.parametrize(
    "n", [0, 1, 255, 256, 257, 1025, pytest.param(300_007, marks=pytest.mark.device)]
)
def test_reduce_and_scan_keep_the_order_of_a_non_commutative_operator(build, rng, n):
    program = build("""
        def compose(f: (u32, u32), g: (u32, u32)) (u32, u32) = (g.0 * f.0, g.0 * f.1 + g.1)
        entry total(a: []u32, b: []u32) (u32, u32) = reduce(compose, (1, 0), zip(a, b))
        entry prefixes(a: []u32, b: []u32) [](u32, u32) = scan(compose, (1, 0), zip(a, b))
    """)

    def compose(f, g):
        return g[0] * f[0] % 2**32, (g[0] * f[1] + g[1]) % 2**32

    a, b = (
        random_u32(rng, n) | 1,
        random_u32(rng, n),
    )  # odd slopes, so that no element is ever forgotten
    want = u32(list(accumulate(zip(a.tolist(), b.tolist(), strict=True), compose, initial=(1, 0))))
    same(program.total(a, b), tuple(want[-1]))
    same(program.prefixes(a, b), tuple(want[1:].T))


@sizes
def test_filter_keeps_order_and_its_result_feeds_other_operators(build, rng, n):
    program = build("""
        entry above(limit: i32, xs: []i32) ?k. [k]i32 = filter(|x| x > limit, xs)
        entry pipeline(limit: i32, xs: []i32) (i32, []i32) =
          let kept = xs |> filter(|x| x > limit) |> map((* 2))
          in (length(kept), scan((+), 0, kept))
    """)
    xs = i32(rng.integers(0, 100, n))
    for limit in (-1, 50, 100):  # all, some, none
        kept = xs[xs > limit]
        same(program.above(limit, xs), kept)
        same(program.pipeline(limit, xs), (len(kept), (2 * kept).cumsum()))


@sizes
def test_scatter_skips_indices_out_of_range_and_leaves_its_source_alone(build, rng, n):
    program = build(
        "entry main(dest: []f32, is: []i32, vs: []f32) ([]f32, []f32) = (scatter(dest, is, vs), "
        "dest)"
    )
    dest, vs = f32(rng.random(n)), f32(rng.random(n + 4))
    where = i32(rng.permutation(2 * n + 8)[: n + 4] - 4)
    inside = (where >= 0) & (where < n)
    want = dest.copy()
    want[where[inside]] = vs[inside]
    same(program.main(dest, where, vs), (want, dest), tol=0)


def test_of_duplicate_scatter_indices_one_whole_value_wins(build):
    program = build("""
        entry main(n: i32) [](i32, i32, f32) =
          scatter(replicate(3, (-1, -1, -1.0)), map(|i| i % 3, iota(n)),
              map(|i| (i, 7 * i, f32(i)), iota(n)))
    """)
    a, b, c = program.main(3000)
    same((a % 3, b, c), (np.arange(3), 7 * a, f32(a)), tol=0)
    assert (a >= 0).all()


@sizes
def test_reduce_by_index_combines_into_the_destination(build, rng, n):
    program = build("""
        entry main(is: []i32, ks: []u32, xs: []f32) ([]u32, []u32, []f32, [](i32, f32)) =
          (reduce_by_index(replicate(7, 100), (+), 0, is, ks),
           reduce_by_index(replicate(7, 3), (*), 1, is, ks),
           reduce_by_index(replicate(7, 0.5), (+), 0.0, is, xs),
           reduce_by_index(replicate(7, (0, 0.0)),
                           |a: (i32, f32), b: (i32, f32)| (a.0 + b.0, max(a.1, b.1)),
                           (0, 0.0), is, map(|x| (1, x), xs)))
    """)
    where, ks, xs = i32(rng.integers(-2, 9, n)), random_u32(rng, n) | 1, f32(rng.random(n))
    inside = (where >= 0) & (where < 7)

    def bins(op, start, values):
        out = np.full(7, start, values.dtype)
        op.at(out, where[inside], values[inside])
        return out

    pairs = bins(np.add, 0, np.ones(n, int)), bins(np.maximum, 0, xs)
    same(
        program.main(where, ks, xs),
        (bins(np.add, 100, ks), bins(np.multiply, 3, ks), bins(np.add, 0.5, xs), pairs),
    )


@sizes
def test_iota_replicate_and_boolean_arrays(build, n):
    program = build("""
        entry main(n: i32, x: f32, flags: []bool) ([]i32, []f32, []bool) =
          (iota(n), replicate(n, x), map2(|i, flag| flag != (i % 2 == 0), iota(n), flags))
    """)
    index = np.arange(n)
    same(
        program.main(n, 1.5, index % 3 == 0),
        (index, np.full(n, 1.5), (index % 3 == 0) != (index % 2 == 0)),
    )


def test_a_map_gathers_from_an_array_and_uses_an_earlier_reduction(build, rng):
    program = build("""
        entry main<[n]>(xs: [n]f32, is: []u32) []f32 =
          let centre = reduce((+), 0.0, xs) / f32(n)
          let sums = scan((+), 0.0, xs)
          in map(|i| xs[i] - centre + sums[i] / sums[n - 1], is)
    """)
    xs, where = f32(rng.random(700)), u32(rng.integers(0, 700, 300))
    same(program.main(xs, where), xs[where] - xs.mean() + xs.cumsum()[where] / xs.sum())


@cases(
    "text, a, b, expected",
    {
        "exclusive": ("a..<b", -2, 3, range(-2, 3)),
        "inclusive": ("a...b", -2, 3, range(-2, 4)),
        "downward": ("a..>b", 3, -2, range(3, -2, -1)),
        "stepped": ("a..(a + 3)..<b", 1, 10, range(1, 10, 3)),
        "stepped_inclusive": ("a..(a + 3)...b", 1, 10, range(1, 11, 3)),
        "stepped_downward": ("a..(a - 2)..>b", 9, 0, range(9, 0, -2)),
        "end_behind_start": ("a..<b", 5, 2, []),
        "looser_than_plus": ("0..<a + b", 2, 3, range(5)),
    },
)
def test_ranges(build, text, a, b, expected):
    same(build(f"entry main(a: i32, b: i32) []i32 = {text}").main(a, b), i32(expected))


@pytest.mark.parametrize("i, j", [(0, 300), (1, 258), (7, 7), (300, 300)])
def test_slices_exclude_their_end_and_nest(build, i, j):
    program = build("""
        entry main(xs: []i32, i: i32, j: i32) ([]i32, []i32, []i32, []i32, i32) =
          (xs[i..j], xs[..j], xs[i..], xs[i..][..j - i], reduce((+), 0, xs[i..j]))
    """)
    xs = i32(np.arange(300) ** 2)
    same(program.main(xs, i, j), (xs[i:j], xs[:j], xs[i:], xs[i:j], xs[i:j].sum()))


def test_an_update_never_changes_a_value_that_is_still_in_use(build):
    program = build("""
        entry main(xs: []i32) ([]i32, []i32, []i32, []i32) =
          let a = map((+ 1), xs)
          let view = a[1..]
          let later = map((* 10), a)
          let b = a with [1] = -1
          let c = b with [0] = b[2] with [2] = b[0]
          in (view, later, b, c)
    """)
    same(program.main([0, 1, 2]), ([2, 3], [10, 20, 30], [1, -1, 3], [3, -1, 1]))


# Scalars


def test_integer_division_rounds_down_or_toward_zero_for_every_sign(build):
    program = build("""
        entry signed(a: []i32, b: []i32) [](i32, i32, i32, i32) =
          map2(|x, y| (x / y, x % y, x // y, x %% y), a, b)
        entry unsigned(x: u32, y: u32) (u32, u32, bool) = (x / y, x % y, x > y)
    """)
    a, b = (
        i32(g.ravel())
        for g in np.meshgrid([7, -7, 6, -6, 0, 2**31 - 1, -(2**31)], [2, -2, 3, -3, 1, 2**31 - 1])
    )
    rest = np.fmod(a, b)
    same(program.signed(a, b), (a // b, a % b, (a - rest) // b, rest))
    same(program.unsigned(2**32 - 1, 7), ((2**32 - 1) // 7, (2**32 - 1) % 7, True))


@cases(
    "kind, text, x, expected",
    {
        "i32_wraps": ("i32", "{x} + 1", 2**31 - 1, -(2**31)),
        "u32_wraps": ("u32", "{x} - 1", 0, 2**32 - 1),
        "product_wraps": ("u32", "{x} * 4000000007", 123456789, 123456789 * 4000000007 % 2**32),
        "division_rounds_down": ("i32", "{x} / 2 * 10 + {x} % 2", -7, -39),
        "shift_keeps_sign": ("i32", "{x} >> 1", -8, -4),
        "logical_shift": ("i32", "{x} >>> 28", -8, 15),
        "shift_count_wraps": ("u32", "{x} << 33", 5, 10),
        "integer_power": ("i32", "{x} ** 5", -3, -243),
        "power_is_left_associative": ("i32", "{x} ** 3 ** 2", 2, 64),
        "power_of_a_negated_value": ("i32", "(-{x}) ** 2", 3, 9),
        "bit_operators_share_a_level": ("i32", "{x} | 2 & 3 ^ 1", 4, 3),
        "shift_is_looser_than_plus": ("i32", "{x} << 1 + 2", 1, 8),
        "and_is_tighter_than_equals": ("i32", "if {x} & 1 == 0 then 1 else 2", 6, 1),
        "integer_literals": ("i32", "{x} + 0xFF + 0b101 + 1_000 + 7i32", 0, 1267),
        "float_literals": ("f32", "{x} + .5 + 1e-1 + 2f32 + 3", 0.0, 5.6),
        "float_remainder_follows_divisor": ("f32", "{x} % 2.0 * 10.0 + -{x} % (-2.0)", -7.5, 4.5),
        "negative_base_whole_exponent": ("f32", "{x} ** 3.0 + {x} ** 2i32", -2.0, -4.0),
        "round_goes_to_even": ("f32", "round({x}) * 10.0 + round({x} + 1.0)", 2.5, 24.0),
        "tanh_saturates": ("f32", "tanh({x})", 100.0, 1.0),
    },
)
def test_arithmetic_is_the_same_on_arguments_and_on_constants(build, kind, text, x, expected):
    program = build(f"""
        def c: {kind} = {x}
        entry main(x: {kind}) ({kind}, {kind}) = ({text.format(x="x")}, {text.format(x="c")})
    """)
    same(program.main(x), (expected, expected))


def test_float_to_integer_truncates_and_saturates(build):
    program = build("entry main(xs: []f32) [](i32, u32) = map(|x| (i32(x), u32(x)), xs)")
    top, bottom = 2**31 - 1, -(2**31)
    same(
        program.main(f32([2.9, -2.9, 3e9, -3e9, 1e20, np.inf, -np.inf, np.nan])),
        (
            [2, -2, top, bottom, top, top, bottom, 0],
            [2, 0, 3 * 10**9, 0, 2**32 - 1, 2**32 - 1, 0, 0],
        ),
    )


@cases(
    "text, reference",
    {
        "rounding": (
            "(floor(x), ceil(x), trunc(x), fract(x), abs(x), sign(x))",
            lambda x: (np.floor(x), np.ceil(x), np.trunc(x), x - np.floor(x), abs(x), np.sign(x)),
        ),
        "limits": (
            "(min(x, 0.5), max(x, 0.5), clamp(x, -1.0, 2.0), step(0.5, x), mix(1.0, 3.0, x), "
            "fma(x, x, 1.0))",
            lambda x: (
                np.minimum(x, 0.5),
                np.maximum(x, 0.5),
                x.clip(-1, 2),
                1.0 * (x > 0.5),
                1 + 2 * x,
                x * x + 1,
            ),
        ),
        "powers": (
            "(sqrt(abs(x)), rsqrt(abs(x)), cbrt(x), exp(x), log(abs(x)), pow(2.0, x))",
            lambda x: (abs(x) ** 0.5, abs(x) ** -0.5, np.cbrt(x), np.exp(x), np.log(abs(x)), 2**x),
        ),
        "angles": (
            "(sin(x), cos(x), atan(x), atan2(x, -1.0), tanh(x), erf(x))",
            lambda x: (
                np.sin(x),
                np.cos(x),
                np.arctan(x),
                np.arctan2(x, -1),
                np.tanh(x),
                np.vectorize(math.erf)(x),
            ),
        ),
    },
)
def test_scalar_math(build, text, reference):
    program = build(f"entry main(xs: []f32) [](f32, f32, f32, f32, f32, f32) = map(|x| {text}, xs)")
    xs = f32(np.linspace(-2.9, 2.9, 24))
    same(program.main(xs), reference(xs), tol=2e-3)


# Binding, control flow and functions


@cases(
    "body, expected",
    {
        "shadowing": ("let x = x + 1 let x = x * 2 let map = x in map + 1", 13),
        "primes_in_names": ("let x' = x + 1 let _x'' = x' * 2 in _x''", 12),
        "nested_patterns": (
            "let ((a, _), {p, q = (b, c: i32)}) = ((x, true), {q = (2, 3), p = 4}) "
            "in a * p + b - c",
            19,
        ),
        "nested_tuple_fields": ("let t = (1, (x, 3)) in t.1.0 * t.1.1", 15),
        "record_update": (
            "let r = {a = {b = 1, c = 2}, x} let s = r with a.b = 7 in s.a.b * s.x + r.a.b + s.a.c",
            38,
        ),
        "structural_equality": (
            "if {a = x, b = (1, true)} == {b = (1, true), a = 5} && (x, 1) != (x, 2) then 1 else 0",
            1,
        ),
        "local_function": ("let f(a, b) = a * x + b in f(2, f(1, 1))", 16),
        "closure_keeps_its_binding": ("let f = |a| a + x let x = 100 in f(x)", 105),
        "placeholder": (
            "let sub(a, b) = a - b let f = sub(_, 2) let g = sub(20, _) in f(x) * g(x)",
            45,
        ),
        "pipes_and_backticks": ("let sub(a, b) = a - b in (x |> sub(9) |> (* 3)) `sub` 1", 11),
        "sections": ("{v = x, w = 0,} |> (.v) |> (/ 2) |> (100 -)", 98),
        "ascription": ("i32((0 : u32) - u32(x) > 7) + (-x)", -4),
        "counted_loop": ("loop total = 0 for i < x do total * 2 + i", 26),
        "loop_from_names_in_scope": (
            "let y = 0 let (x, y) = loop (x, y) while x > 0 do (x - 1, y + x) in y - x",
            15,
        ),
        "loop_that_never_runs": ("loop total = 7 for i < x - 9 do total + 1", 7),
        "loop_state_swaps_at_once": ("(loop (a, b) = (0, 1) for i < 2 * x do (b, a + b)).0", 55),
    },
)
def test_expressions_give_one_answer_alone_and_inside_a_map(build, body, expected):
    program = build(f"""
        def f(x: i32) i32 = {body}
        entry main(x: i32, xs: []i32) (i32, []i32) = (f(x), map(f, xs))
    """)
    same(program.main(5, [5, 5, 5]), (expected, [expected] * 3))


def test_array_literals_are_compared_indexed_and_looped_over(build):
    program = build("""
        entry main(x: i32, xs: []i32) (bool, bool, i32, i32, []i32) =
          ([x, 1] == xs, [x, 2] == xs, xs |> (.[0]),
           (loop total = x for (a, b) in zip([1, 2], [3, 4,]) do total * a + b),
           map((.v), [{v = x}, {v = 8}]))
    """)
    same(program.main(5, [5, 1]), (True, False, 5, 20, [5, 8]))


def test_each_element_loops_for_as_long_as_it_needs(build):
    program = build("""
        def collatz(start: u32) i32 =
          (loop (x, steps) = (start, 0) while x != 1 do
            (if x % 2 == 0 then x / 2 else 3 * x + 1, steps + 1)).1
        entry main(xs: []u32) []i32 = map(collatz, xs)
    """)

    def collatz(x):
        return 0 if x == 1 else 1 + collatz(3 * x + 1 if x % 2 else x // 2)

    same(program.main(np.arange(1, 258)), [collatz(x) for x in range(1, 258)])


def test_loops_and_branches_carry_arrays_that_may_change_size(build):
    program = build("""
        entry table(n: i32) []i32 =
          loop a = replicate(n, 1) for i in 2..<n do a with [i] = a[i - 1] + a[i - 2]
        entry swap(a: []i32, b: []i32, k: i32) ([]i32, []i32) =
          loop (a, b) for i < k do (b, map2((+), a, b))
        entry sieve(n: i32) []i32 =
          loop xs = 2..<n for p in 2..<10 do filter(|x| x == p || x % p != 0, xs)
        entry pick(c: bool, xs: []i32) []i32 = if c then xs[1..] else [7]
    """)
    same(program.table(8), [1, 1, 2, 3, 5, 8, 13, 21])
    same(program.swap([0, 2], [1, 1], 5), ([5, 11], [8, 18]))
    same(program.sieve(100), [x for x in range(2, 100) if all(x % p for p in range(2, x))])
    same((program.pick(True, [1, 2, 3]), program.pick(False, [1, 2, 3])), ([2, 3], [7]))


def test_polymorphic_and_higher_order_definitions(build):
    program = build("""
        def twice(f, x) = f(f(x))
        def first<[n], A>(xs: [n]A) A = xs[0]
        def square<A>(x: A) A = x * x
        def adder(k: i32) = |x: i32| x + k
        def chain<A, B, C>(f: A -> B, g: B -> C) = |x: A| g(f(x))
        def fold(op: i32 -> i32 -> i32, xs: []i32) i32 = reduce(op, 0, xs)
        entry main(xs: []i32, ys: []f32) (i32, f32, (i32, f32), []f32, i32) =
          let tools = {up = adder(xs[1]), half = |x: i32| f32(x) / 2.0}
          in (twice(square, first(xs)), twice(square, first(ys)), first(zip(xs, ys)),
              map(chain(tools.up, tools.half), xs), fold((+), xs))
    """)
    same(program.main([3, 10], [0.5, 2.0]), (81, 0.0625, (3, 0.5), [6.5, 10.0], 13))


def test_names_that_wgsl_reserves_are_ordinary_names(build):
    program = build("""
        def fn(var: f32, const: f32) f32 = var * const
        def select(struct: {ptr: f32, self: f32}) f32 = struct.ptr - struct.self
        entry compute(array: []f32, uniform: f32, __x: f32) {return: []f32, default: f32} =
          let workgroup = uniform + __x
          let workgroup' = 1.0
          let workgroup_ = 2.0
          in {return = map(|switch| select({ptr = fn(switch, workgroup), self = workgroup'}),
              array), default = workgroup_}
    """)
    same(
        program.compute(array=[1.0, 2.0], uniform=3.0, __x=1.0),
        {"return": [3.0, 7.0], "default": 2.0},
    )


def test_one_kernel_may_read_and_write_more_arrays_than_a_shader_has_bindings(build, rng):
    count = 20
    program = build(f"""
        entry main<[n]>({", ".join(f"a{k}: [n]i32" for k in range(count))})
            [n]({", ".join(["i32"] * count)}) =
          map(|i| let total = {" + ".join(f"a{k}[i]" for k in range(count))}
                  in ({", ".join(f"total * a{k}[i]" for k in range(count))}), iota(n))
    """)
    arrays = i32(rng.integers(-99, 99, (count, 300)))
    same(program.main(*arrays), tuple(arrays.sum(0) * arrays))


# Errors


@cases(
    "line",
    {
        "syntax": "def f(x: i32) i32 = x + * 2",
        "minus_before_a_power": "def f(x: i32) i32 = -x ** 2",
        "unknown_name": "def f(x: i32) i32 = x + missing",
        "name_defined_later": "def f(x: i32) i32 = later(x)",
        "recursion": "def f(x: i32) i32 = if x == 0 then 0 else f(x - 1)",
        "no_implicit_conversion": "def f(x: i32, y: f32) f32 = x + y",
        "branches_disagree": "def f(x: i32) = if x > 0 then x else true",
        "literal_too_large": "def f(x: i32) i32 = x + 2147483648",
        "missing_argument": "def f(x: i32) i32 = add(x)",
        "missing_field": "def f(r: {a: i32}) i32 = r.b",
        "constraint_checked_at_the_call": "entry f(x: bool) bool = add(x, x)",
        "local_let_is_monomorphic": "def f(x: i32) = let id(a) = a in (id(x), id(true))",
        "two_literal_sizes": "def f(a: [3]i32, b: [4]i32) = map2((+), a, b)",
        "two_size_parameters": "def f<[n], [m]>(a: [n]i32, b: [m]i32) = zip(a, b)",
        "function_in_an_array": "entry f(x: i32) i32 = let fs = [|a: i32| a, |a: i32| -a] "
        "in fs[0](x)",
        "function_from_a_branch": "entry f(x: i32) i32 = let g = if x > 0 then (|a: i32| a) "
        "else (|a: i32| -a) in g(x)",
        "entry_with_a_type_parameter": "entry f<A>(x: A) A = x",
        "unknown_attribute": "#[quickly] entry f(x: i32) i32 = x",
        "hole": "def f(x: i32) i32 = x + ???",
    },
)
def test_compile_errors_name_their_line(build, line):
    source = f"""
        def add<A>(a: A, b: A) A = a + b
        {line} -- here
        def later(x: i32) i32 = add(x, 1)
        entry main(x: i32) i32 = later(x)
    """
    same(build(source.replace(line, "")).main(1), 2)
    with pytest.raises(wyn.CompileError) as caught:
        build(source)
    assert caught.value.line == marked_line(source)


def test_lines_and_columns_count_from_one(build):
    source = "entry main(x: i32) i32 = x + missing"
    with pytest.raises(wyn.Error) as caught:
        build(source)
    assert (caught.value.line, caught.value.column) == (1, source.index("missing") + 1)


@cases(
    "body, good, bad",
    {
        "index_past_the_end": ("[xs[k]]", (2, [30]), 3),
        "negative_index": ("[xs[k]]", (0, [10]), -1),
        "index_inside_a_map": ("map(|i| xs[i + k], iota(3))", (0, [10, 20, 30]), 1),
        "one_bad_element_of_many": (
            "[reduce((+), 0, map(|i| xs[if i == 777 then k else 0], iota(1025)))]",
            (1, [10260]),
            3,
        ),
        "update": ("xs with [k] = 0", (1, [10, 0, 30]), 3),
        "slice": ("xs[1..k]", (3, [20, 30]), 4),
        "unequal_sizes": ("map2((+), xs, iota(k))", (3, [10, 21, 32]), 2),
        "size_coercion": ("iota(k) :> [2]i32", (2, [0, 1]), 3),
        "negative_size": ("replicate(k, 1)", (2, [1, 1]), -1),
        "division_by_zero": ("map(|x| x / k, xs)", (10, [1, 2, 3]), 0),
        "remainder_by_zero": ("[xs[0] % k]", (3, [1]), 0),
        "assert": ("map(|x| assert(x > k, x), xs)", (0, [10, 20, 30]), 20),
        "index_inside_a_while_loop": (
            "map(|x| loop i = 0 while xs[i] < x + k do i + 1, xs)",
            (0, [0, 1, 2]),
            1,
        ),
    },
)
def test_run_time_errors_name_their_line_and_the_program_still_works(build, body, good, bad):
    source = f"""
        def work(xs: []i32, k: i32) []i32 =
          {body} -- here

        entry main(xs: []i32, k: i32) []i32 =
          work(xs, k)
    """
    program = build(source)
    for _ in range(2):
        with pytest.raises(wyn.RunError) as caught:
            program.main([10, 20, 30], bad)
        assert caught.value.line == marked_line(source)
        same(program.main([10, 20, 30], good[0]), good[1])


def test_code_that_is_not_reached_raises_nothing(build):
    program = build("""
        entry main(xs: []i32, zero: i32, is: []i32) ([]i32, []bool, []bool, []i32, i32) =
          (map(|i| if i < length(xs) then xs[i] else -1, is),
           map(|i| i < length(xs) && xs[i] > 5, is),
           map(|i| i == 0 || 10 / i > 1, is),
           map(|i| i + xs[99], iota(zero)),
           loop total = 1 for i < zero do total + 5 / zero)
    """)
    same(
        program.main([5, 6], 0, [0, 1, 99]),
        ([5, 6, -1], [False, True, False], [True, True, False], [], 1),
    )


# The Python boundary


def test_results_have_numpy_types_and_plain_containers(build):
    program = build("""
        entry main(x: i32) (i32, u32, f32, bool, {a: []i32, b: []u32, c: []f32, d: []bool}) =
          (x, u32(x), f32(x), x > 0, {a = [x], b = [u32(x)], c = [f32(x)], d = [x > 0]})
    """)
    result = program["main"](x=3)
    same(result, (3, 3, 3.0, True, {"a": [3], "b": [3], "c": [3.0], "d": [True]}))
    kinds = [np.int32, np.uint32, np.float32, np.bool_]
    assert (type(result), type(result[4])) == (tuple, dict)
    assert [type(scalar) for scalar in result[:4]] == kinds
    assert [(type(result[4][key]), result[4][key].dtype) for key in "abcd"] == [
        (np.ndarray, kind) for kind in kinds
    ]


def test_an_array_of_records_is_a_dict_of_arrays_or_a_structured_array(build):
    program = build("""
        type item = {id: i32, mass: f32}
        entry main(items: []item, rule: {least: f32, shift: (i32, bool)}) []item =
          items |> filter(|r: item| r.mass >= rule.least)
                |> map(|r: item| r with id = r.id + rule.shift.0)
    """)
    rule, want = {"shift": (10, True), "least": 1.0}, {"id": [12, 13], "mass": [1.5, 2.5]}
    same(program.main({"mass": f32([0.5, 1.5, 2.5]), "id": i32([1, 2, 3])}, rule), want)
    same(
        program.main(
            np.array([(0.5, 1), (1.5, 2), (2.5, 3)], [("mass", "f4"), ("id", "i4")]), rule
        ),
        want,
    )


@cases(
    "xs",
    {
        "strided": f32(np.arange(12))[::3],
        "reversed": f32(np.arange(4))[::-1],
        "big_endian": np.arange(4, dtype=">f4"),
        "read_only_broadcast": np.broadcast_to(np.float32(2), 4),
        "float64": np.array([0.1, 1 / 3, 1e-9]),
        "int64": np.arange(4),
        "list": [1, 2.5, -3],
        "empty_list": [],
    },
)
def test_any_array_like_is_accepted(build, xs):
    same(build("entry main(xs: []f32) []f32 = map((* 2.0), xs)").main(xs), 2 * f32(xs), tol=0)


@cases(
    "change",
    {
        "rank_too_high": {"xs": np.zeros((2, 2), np.int32)},
        "scalar_for_an_array": {"xs": 1},
        "array_for_a_scalar": {"k": u32([1, 2])},
        "unequal_sizes": {"ys": [1, 2, 3]},
        "wrong_literal_size": {"pair": [1.0, 2.0, 3.0]},
        "fractions_for_integers": {"xs": [1.5, 2.0]},
        "integer_too_large": {"xs": np.array([1, 2**31])},
        "negative_for_unsigned": {"k": -1},
        "text": {"k": "one"},
        "missing_field": {"r": {"b": 1}},
    },
)
def test_bad_arguments_are_refused_and_the_program_still_works(build, change):
    program = build("""
        entry main<[n]>(xs: [n]i32, ys: [n]i32, k: u32, pair: [2]f32, r: {a: i32}) [n]i32 =
          map2(|x, y| x * y + i32(k) + i32(pair[1]) + r.a, xs, ys)
    """)
    good = {
        "xs": np.array([1, 2], np.int64),
        "ys": np.array([3, 4], np.uint8),
        "k": 10,
        "pair": [0, 100],
        "r": {"a": 1000},
    }
    with pytest.raises(wyn.ArgumentError):
        program.main(**good | change)
    same(program.main(**good), [1113, 1118])


@pytest.mark.parametrize("place", ["host", pytest.param("device", marks=pytest.mark.device)])
def test_one_array_passed_twice_is_never_modified_and_results_outlive_later_calls(build, place):
    program = build(
        "entry main(a: []i32, b: []i32) ([]i32, []i32) = (map2((+), a with [0] = 100, b), b)"
    )
    move = wyn.to_device if place == "device" else np.asarray
    xs, other = move(i32([1, 2, 3])), move(i32([7, 8, 9]))
    first, second = program.main(xs, xs), program.main(other, other)
    same((first, second, xs), (([101, 4, 6], [1, 2, 3]), ([107, 16, 18], [7, 8, 9]), [1, 2, 3]))


@pytest.mark.device
def test_device_arrays_chain_between_calls_and_pending_errors_surface(build):
    source = """
        entry main(xs: []f32, k: i32) []f32 =
          map(|x| x + xs[k], xs) -- here
    """
    program = build(source)
    once = program.main(wyn.to_device(f32([1, 2, 3])), 0)
    assert not isinstance(once, np.ndarray) and (once.shape, once.dtype) == ((3,), np.float32)
    with pytest.raises(wyn.RunError) as caught:
        program.main(once, 3)
        wyn.synchronize()
    assert caught.value.line == marked_line(source)
    same(program.main(once, 0), [4.0, 5.0, 6.0])
