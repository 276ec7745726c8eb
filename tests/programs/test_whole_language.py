"""Sums, modules, operators, vectors, every integer width, consumption and the library."""

import hashlib
import math

import numpy as np
import pytest
from black_box import f32, i32, same, u32

import wyn


def cases(names, table):
    """Parametrize over a dict whose keys name the cases."""
    return pytest.mark.parametrize(names, table.values(), ids=table.keys())


def assert_rejected(build, source):
    """The source must fail to compile, at the line marked `-- here`."""
    with pytest.raises(wyn.CompileError) as caught:
        build(source)
    assert caught.value.line == source[: source.index("-- here")].count("\n") + 1


# Sum types


def test_arrays_of_sums_are_built_filtered_and_matched(build):
    program = build("""
        type shape = #square(f32) | #rect(f32, f32) | #point
        def make(i: i32) shape =
          match i % 3 case 0 -> #square(f32(i)) case 1 -> #rect(f32(i), 0.5) case _ -> #point
        def area(s: #point | #rect(f32, f32) | #square(f32)) f32 =
          match s case #square(a) -> a * a case #rect(w, h) -> w * h case #point -> 0.0
        entry main(n: i32) []f32 = map(make, iota(n)) |> filter(|s| s != #point) |> map(area)
    """)
    same(
        program.main(300), [float(i * i) if i % 3 == 0 else i / 2 for i in range(300) if i % 3 != 2]
    )


def test_nested_patterns_match_in_order(build):
    program = build("""
        type option<A> = #some(A) | #none
        def make(i: i32) option<option<{n: i32, odd: bool}>> =
          if i < 0 then #none else if i == 0 then #some(#none)
            else #some(#some({n = i, odd = i % 2 == 1}))
        def code(i: i32) i32 =
          match (make(i), i > 3)
          case (#some(#some({n = 1, odd = _})), _) -> 100
          case (#some(#some({n, odd = true})), false) -> 200 + n
          case (#some(#some(r)), big) -> (match big case true -> 300 + r.n case false -> 400 + r.n)
          case (#some(#none), _) -> 500
          case (#none, _) -> 600
        entry main(xs: []i32) []i32 = map(code, xs)
    """)
    same(program.main([-1, 0, 1, 2, 3, 4, 5]), [600, 500, 100, 402, 203, 304, 305])


def test_a_sum_is_reduced_and_crosses_the_boundary_as_a_variant(build):
    program = build("""
        type found = #at(i32, f32) | #nowhere
        def earlier(a: found, b: found) found = match a case #nowhere -> b case _ -> a
        entry find(limit: f32, xs: []f32) found =
          reduce(earlier, #nowhere,
              map2(|i, x| if x > limit then #at(i, x) else #nowhere, indices(xs), xs))
        entry weigh(f: found) f32 = match f case #at(i, x) -> f32(i) * x case #nowhere -> -1.0
    """)
    xs = f32(np.arange(600) / 2)
    hit, miss = program.find(150.0, xs), program.find(999.0, xs)
    assert (hit.tag, tuple(hit.payload)) == ("at", (301, 150.5))
    assert (miss.tag, tuple(miss.payload)) == ("nowhere", ())
    same((program.weigh(wyn.Variant(hit.tag, 4, 1.5)), program.weigh(miss)), (6.0, -1.0))


@cases(
    "line",
    {
        "constructor_left_out": "def f(s: #a | #b(i32)) i32 = match s case #a -> 1",
        "nested_case_left_out": "def f(s: #a | #b(bool)) i32 = "
        "match s case #a -> 1 case #b(true) -> 2",
        "integers_without_a_default": "def f(x: i32) i32 = match x case 0 -> 1 case 1 -> 2",
        "unknown_constructor": "def f(x: i32) #a | #b(i32) = #c(x)",
    },
)
def test_bad_matches_and_constructors_are_compile_errors(build, line):
    assert_rejected(build, f"entry main(x: i32) i32 = x\n{line} -- here\n")


# Modules

MONOID = """
module type monoid = { type t  sig zero: t  sig add(a: t, b: t) t }
module plus: (monoid with t = i32) = { type t = i32  def zero: t = 0  def secret: t = 9
  def add(a: t, b: t) t = a + b }
module sealed: monoid = { type t = i32  def zero: t = 0  def add(a: t, b: t) t = a + b }
module tools = { local def base: i32 = 40  def answer: i32 = base + 2
  def (+)(a: i32, b: i32) i32 = a * b }
"""


def test_one_functor_serves_several_modules(build):
    program = build(
        MONOID
        + """
        module type scaled = { include monoid  sig factor: i32 }
        module peak: (scaled with t = f32) = {
          type t = f32  def zero: t = f32.lowest  def add(a: t, b: t) t = f32.max(a, b)
            def factor: i32 = 3
        }
        functor Fold(M: monoid) = { def all<[n]>(xs: [n]M.t) M.t = reduce(M.add, M.zero, xs) }
        functor Twice(N: numeric) = { def of(x) = N.(+)(x, x) }
        module total = Fold(plus)
        module highest = Fold(peak)
        module twice = Twice(u8)
        open total
        entry main(xs: []i32, ys: []f32) (i32, f32, i32, i32, u8) =
          (all(xs), highest.all(ys), tools.(+)(peak.factor, 5), tools.answer, twice.of(200))
    """
    )
    same(program.main([1, 2, 3], [-5.0, -2.0, -9.0]), (6, -2.0, 15, 42, 144))


@cases(
    "line",
    {
        "unlisted_member": "def f: i32 = plus.secret",
        "abstract_type": "def f: i32 = sealed.zero + 1",
        "local_member": "def f: i32 = tools.base",
        "module_lacks_a_member": "module m: monoid = { type t = i32  def zero: t = 0 }",
    },
)
def test_signatures_and_local_hide_what_they_should(build, line):
    assert_rejected(build, f"{MONOID}{line} -- here\nentry main(x: i32) i32 = x\n")


@pytest.fixture
def load(tmp_path, backend):
    """Load a main file that sits above a small library."""
    (tmp_path / "lib").mkdir()
    for name, source in {
        "base": "def triple(x: i32) i32 = 3 * x",
        "private": 'local import "base"\ndef ninefold(x: i32) i32 = triple(triple(x))',
        "public": 'import "base"\ndef sixfold(x: i32) i32 = 2 * triple(x)',
        "ping": 'import "pong"\ndef ping: i32 = 1',
        "pong": 'import "ping"\ndef pong: i32 = 2',
    }.items():
        (tmp_path / "lib" / f"{name}.wyn").write_text(source + "\n")

    def call(header, body):
        (tmp_path / "main.wyn").write_text(f"{header}\nentry main(x: i32) i32 = {body}\n")
        return wyn.load(str(tmp_path / "main.wyn"), backend=backend)

    return call


@cases(
    "header, body, expected",
    {
        "beside_the_importing_file": ('import "lib/private"', "ninefold(x)", 18),
        "import_passes_names_on": ('import "lib/public"', "sixfold(x) + triple(x)", 18),
        "qualified": ('module m = import "lib/base"', "m.triple(x)", 6),
        "one_file_by_two_routes": (
            'import "lib/private" import "lib/public"',
            "ninefold(x) + sixfold(x)",
            30,
        ),
    },
)
def test_imports(load, header, body, expected):
    same(load(header, body).main(2), expected)


def test_imports_that_must_fail(load):
    for header, body, line in [
        ('import "lib/private"', "triple(x)", 2),  # not re-exported
        ('module m = import "lib/base"', "triple(x)", 2),  # only qualified
        ('import "lib/absent"', "x", 1),
        ('import "lib/ping"', "x", 1),  # a cycle; every import in it is on line 1
    ]:
        with pytest.raises(wyn.CompileError) as caught:
            load(header, body)
        assert caught.value.line == line, header


def test_a_user_operator_binds_like_the_built_in_one_it_starts_with(build):
    program = build("""
        def (+^)((a: i32, b: i32), (c: i32, d: i32)) = (a + c, b + d)
        def (*^)(k: i32, (a: i32, b: i32)) = (k * a, k * b)
        def (**!)(a: i32, b: i32) i32 = a - b
        entry main(xs: []i32) ((i32, i32), (i32, i32), i32) =
          ((1, 2) +^ xs[0] *^ (3, 4), reduce((+^), (0, 0), map(|x| (x, 1), xs)),
           xs[0] * 7 **! 2 **! 1)
    """)
    same(program.main([10, 20, 30]), ((31, 42), (60, 3), 40))


# Vectors and matrices


def test_arrays_of_three_component_vectors_keep_their_layout(build, rng):
    program = build("""
        entry main(a: []vec3f32, b: []vec3f32) ([](vec3f32, f32, vec3f32, f32, vec3f32), vec3f32) =
          (map2(|p, q| (2.0 * p - q * p + 1.0, dot(p, q), cross(p, q), distance(p, q),
           normalize(p)), a, b),
           reduce((+), @[0.0, 0.0, 0.0], a))
    """)
    a, b = f32(rng.normal(size=(2, 257, 3)))
    norm = np.linalg.norm
    rows = (
        2 * a - b * a + 1,
        (a * b).sum(1),
        np.cross(a, b),
        norm(a - b, axis=1),
        a / norm(a, axis=1, keepdims=True),
    )
    same(program.main(a, b), (rows, a.sum(0)))


@cases(
    "result, text, expected",
    {
        "reorder": ("vec3f32", "v.xzy", [1.5, 3.0, -2.5]),
        "colour_names": ("vec3f32", "v.bgr", [3.0, -2.5, 1.5]),
        "component": ("f32", "v.wz.y + v.a", 7.0),
        "assign": ("vec4f32", "v with .wx = v.xw", [4.0, -2.5, 3.0, 1.5]),
        "scale": ("vec4f32", "v with .yz *= 2.0", [1.5, -5.0, 6.0, 4.0]),
        "times_a_matrix": (
            "vec4f32",
            "v with .yz *= @[[0.0, 1.0], [-1.0, 0.0]]",
            [1.5, 3.0, 2.5, 4.0],
        ),
        "math_per_component": ("vec4f32", "max(vec.floor(v), -v)", [1.0, 2.5, 3.0, 4.0]),
        "integer_vectors_round_down": ("vec4i32", "vec4i32(v) * 3 / 4", [0, -2, 2, 3]),
        "magnitude": ("f32", "magnitude(v.zw)", 5.0),
        "reflect": ("vec2f32", "reflect(v.xy, @[0.0, 1.0])", [1.5, 2.5]),
    },
)
def test_swizzles_and_vector_arithmetic(build, result, text, expected):
    same(build(f"entry main(v: vec4f32) {result} = {text}").main(f32([1.5, -2.5, 3, 4])), expected)


def test_matrices_are_stored_by_column_and_multiply_as_in_linear_algebra(build, rng):
    program = build("""
        entry square(ms: []mat3f32, b: mat3f32, v: vec3f32) [](mat3f32, vec3f32, vec3f32, vec3f32,
            f32, mat3f32) =
          map(|m: mat3f32| (m * b, m * v, v * m, m[1], determinant(m), inverse(m)), ms)
        entry tall(m: mat2x4f32, v: vec2f32) (vec4f32, vec2f32) =
          (m * v, @[[1.0, 2.0], [3.0, 4.0]] * v)
    """)
    ms, b, v = (
        f32(rng.random((5, 3, 3)) + 3 * np.eye(3)),
        f32(rng.random((3, 3))),
        f32(rng.random(3)),
    )

    def flip(m):  # between NumPy's (row, column) and Wyn's (column, row)
        return m.swapaxes(-1, -2)

    want = flip(ms @ b), ms @ v, v @ ms, ms[:, :, 1], np.linalg.det(ms), flip(np.linalg.inv(ms))
    same(program.square(flip(ms), flip(b), v), want)
    m = f32(rng.random((4, 2)))
    same(program.tall(flip(m), [1.0, 10.0]), (m @ f32([1, 10]), [31.0, 42.0]))


# Every scalar type


@pytest.mark.parametrize("kind", ["i8", "u8", "i16", "u16", "i64", "u64"])
def test_integers_of_every_width_wrap_divide_shift_and_compare(build, rng, kind):
    program = build(
        """
        entry main(a: []T, b: []T) ([](T, T, T, T, T, T, T, bool), T, []T) =
          (map2(|x, y| (x + y, x - y, x * y, x / y, x % y, x << y, x >> y, x < y), a, b), sum(a),
           scan((+), 0, a))
    """.replace("T", kind)
    )
    bits = int(kind[1:])
    dtype = np.dtype(f"{kind[0]}{bits // 8}")
    limits = np.iinfo(dtype)
    a, b = rng.integers(limits.min, limits.max, (2, 301), dtype=dtype, endpoint=True)
    b >>= rng.integers(0, bits - 1, 301).astype(dtype)  # divisors of every magnitude
    a[:2], b[:2], b[b == 0] = (limits.min, limits.max), 3, 1
    count = b % bits
    got = program.main(a, b)
    rows = a + b, a - b, a * b, a // b, a % b, a << count, a >> count, a < b
    same(got, (rows, a.sum(dtype=dtype), a.cumsum(dtype=dtype)))
    assert got[2].dtype == dtype


def test_conversions_between_widths(build):
    program = build("""
        entry main(x: i32, y: f32, xs: []i8) (i64, i64, u8, i8, i64, f32, f32, i8) =
          (i64(x) * 5_000_000_000, i64(u32.highest), u8.f32(y), i8(-y), i64(y * 1073741824.0),
           f32(i64(x) << 40),
           f32.bool(x < 0), xs[1u64] + xs[0i8])
    """)
    same(
        program.main(-3, 1024.0, [100, 100]),
        (-15 * 10**9, 2**32 - 1, 255, -128, 2**40, -3.0 * 2**40, 1.0, -56),
    )


@pytest.mark.parametrize(
    "kind, dtype, small", [("f16", np.float16, 2.0**-8), ("f64", np.float64, 2.0**-45)]
)
def test_optional_floats_work_or_name_the_missing_feature(build, backend, kind, dtype, small):
    try:
        got = build(f"entry main(xs: []{kind}) []{kind} = map(|x| x * 2.0 + 1.0, xs)").main(
            np.array([small, 3], dtype)
        )
    except (wyn.CompileError, wyn.DeviceError) as error:
        assert backend == "gpu" and kind in str(error)
    else:
        same(got, [1 + 2 * small, 7.0], tol=0)
        assert got.dtype == dtype


def test_type_modules_hold_constants_and_bit_functions(build):
    program = build("""
        entry bits(xs: []u32) [](i32, i32, i32, u32) =
          map(|x| (i32(u32.popc(x)), i32(u32.clz(x)), i32(u32.ctz(x)), u32.mul_hi(x, 0xDEADBEEF)),
              xs)
        entry floats(xs: []f32) [](u32, f32, f32, bool, bool) =
          map(|x| (f32.to_bits(x), f32.from_bits(f32.to_bits(x) ^ 0x80000000), f32.copysign(2.0, x),
              isinf(x), isnan(x)), xs)
        entry constants(x: f32) (f32, f32, f32, i32, i16, i32, bool, bool) =
          (f32.pi, f32.e, f32.epsilon * 8388608.0, i32.highest, i16.lowest, i32(u64.num_bits),
           x < f32.inf, f32.isnan(x))
    """)
    ks = [1, 0x80000000, 0x00F0FF00, 0xFFFFFFFF]
    want = [
        (k.bit_count(), 32 - k.bit_length(), (k & -k).bit_length() - 1, k * 0xDEADBEEF >> 32)
        for k in ks
    ]
    same(program.bits(ks), tuple(np.array(want).T))
    xs = f32([1.5, -3.0, -np.inf, np.inf])
    same(
        program.floats(xs),
        (xs.view(np.uint32), -xs, np.copysign(2, xs), np.isinf(xs), np.isnan(xs)),
    )
    same(program.constants(3e38), (math.pi, math.e, 1.0, 2**31 - 1, -(2**15), 64, True, False))
    assert program.constants(np.nan)[7]


# Consumption

BUMP = "def bump<[n]>(a: *[n]i32, i: i32) *[n]i32 = a with [i] = a[i] + 1\n"


def test_consuming_functions_chain_and_the_callers_array_survives(build):
    program = build(
        BUMP
        + """
        entry main(a: *[]i32, is: []i32) ([]i32, []i32) =
          let spare = bump(copy(a), 0)
          in (spare, loop a for i in is do bump(a, i))
    """
    )
    xs = i32([10, 20, 30])
    same((program.main(xs, [2, 2, 1]), xs), (([11, 20, 30], [10, 21, 32]), [10, 20, 30]))


@cases(
    "use",
    {"read": "a[0]", "consumed_again": "bump(a, 1)[0]", "captured": "sum(map(|i| a[i], iota(n)))"},
)
def test_using_a_consumed_array_is_a_compile_error(build, use):
    assert_rejected(
        build,
        BUMP
        + f"""
        entry main(n: i32) i32 =
          let a = replicate(n, 0)
          let b = bump(a, 0)
          in b[0] + {use} -- here
    """,
    )


# The array library


@cases(
    "result, text, reference",
    {
        "partition": (
            "([]i32, []i32)",
            "partition(|x| x > 0, xs)",
            lambda xs: (xs[xs > 0], xs[xs <= 0]),
        ),
        "concat": (
            "[]i32",
            "concat(xs, [7]) ++ reverse(xs)",
            lambda xs: np.concatenate([xs, [7], xs[::-1]]),
        ),
        "rotate": (
            "([]i32, []i32)",
            "(rotate(1, xs), rotate(-3, xs))",
            lambda xs: (np.roll(xs, -1), np.roll(xs, 3)),
        ),
        "take_and_drop": (
            "([]i32, []i32)",
            "(take(n / 2, xs), drop(n / 2, xs))",
            lambda xs: tuple(np.split(xs, [len(xs) // 2])),
        ),
        "tabulate": (
            "[]i32",
            "map2((+), indices(xs), tabulate(n, |i| xs[i] * i))",
            lambda xs: (xs + 1) * np.arange(len(xs)),
        ),
        "spread": (
            "[]i32",
            "spread(n, -1, map((* 2), iota(n)), xs)",
            lambda xs: np.where(np.arange(len(xs)) % 2, -1, xs[np.arange(len(xs)) // 2]),
        ),
        "hist": (
            "[]i32",
            "hist(replicate(4, 0), (+), 0, xs, replicate(n, 1))",
            lambda xs: [(xs == k).sum() for k in range(4)],
        ),
        "map3_to_map5": (
            "[]i32",
            "map5(|a, b, c, d, e| a - b * c + d * e, map3(|a, b, c| a * b - c, xs, xs, xs), xs, "
            "xs, xs, iota(n))",
            lambda xs: xs * (np.arange(len(xs)) - 1),
        ),
        "zip3_and_unzip3": (
            "([]i32, []i32, []bool)",
            "unzip3(zip3(xs, iota(n), map((> 0), xs)))",
            lambda xs: (xs, np.arange(len(xs)), xs > 0),
        ),
        "sum_and_product": (
            "(i32, i32, i32)",
            "(sum(xs), product(map(|x| x | 1, xs)), reduce_comm((^), 0, xs))",
            lambda xs: (xs.sum(), (xs | 1).prod(dtype=np.int32), np.bitwise_xor.reduce(xs)),
        ),
        "all_and_any": (
            "(bool, bool)",
            "(all(|x| x < 9, xs), any(|x| x == 9, xs))",
            lambda xs: ((xs < 9).all(), (xs == 9).any()),
        ),
        "cumulative": (
            "([]i32, []i32, []i32, []i32)",
            "(cumsum(xs), cumprod(map(|x| x | 1, xs)), cummax(xs), cummin(xs))",
            lambda xs: (
                xs.cumsum(),
                (xs | 1).cumprod(dtype=np.int32),
                np.maximum.accumulate(xs),
                np.minimum.accumulate(xs),
            ),
        ),
        "foldl": (
            "i32",
            "foldl(|total, x| x - total, 0, xs)",
            lambda xs: xs[::-1][::2].sum() - xs[::-1][1::2].sum(),
        ),
    },
)
def test_library_operators_on_empty_short_and_long_arrays(build, rng, result, text, reference):
    program = build(f"entry main<[n]>(xs: [n]i32) {result} = {text}")
    for n in (0, 1, 515):
        xs = i32(rng.integers(-9, 10, n))
        same(program.main(xs), reference(xs))


def test_extremes_and_the_first_of_equal_positions(build, rng):
    program = build("""
        entry main(xs: []f32) (f32, f32, f32, i32, i32, f32, f32) =
          (maximum(xs), f32.minimum(xs), mean(xs), argmax(xs), argmin(xs), head(xs), last(xs))
    """)
    xs = f32(rng.integers(-90, -10, 1025))
    same(program.main(xs), (xs.max(), xs.min(), xs.mean(), xs.argmax(), xs.argmin(), xs[0], xs[-1]))


@pytest.mark.parametrize(
    "kind, dtype, scale, n",
    [
        ("i32", np.int32, 1, 0),
        ("i32", np.int32, 10**8, 300),
        ("u32", np.uint32, 10**8, 300),
        ("f32", np.float32, 0.37, 300),
        ("i64", np.int64, 2**31 + 1, 70),
        pytest.param("f32", np.float32, 0.37, 300_007, marks=pytest.mark.device),
    ],
)
def test_sorting_is_ascending_and_stable(build, rng, kind, dtype, scale, n):
    program = build(f"""
        entry main(xs: []{kind}) ([]{kind}, []i32, [](i32, {kind})) =
          (sort(xs), argsort(xs), sort_by_key(|(_, x)| x, zip(indices(xs), xs)))
    """)
    xs = (rng.integers(-20, 20, n) * scale).astype(dtype)
    order = np.argsort(xs, kind="stable")
    same(program.main(xs), (xs[order], order, (order, xs[order])), tol=0)


@pytest.mark.parametrize("n", [0, 1, 1025])
def test_segments_start_at_each_flag_and_at_index_zero(build, rng, n):
    program = build("""
        entry main(flags: []bool, xs: []i32) ([]i32, []i32) =
          (segmented_scan((+), 0, flags, xs), segmented_reduce((+), 0, flags, xs))
    """)
    xs, flags = i32(rng.integers(-9, 10, n)), rng.random(n) < 0.05
    flags[:1] = flags[200:600] = False
    segments = np.split(xs, np.flatnonzero(flags)) if n else []
    same(
        program.main(flags, xs),
        ([x for s in segments for x in s.cumsum()], [s.sum() for s in segments]),
    )


def test_linalg_and_nn_are_in_reach_without_an_import(build, rng):
    program = build("""
        entry algebra(a: [][]f32, u: []f32, v: []f32) (f32, []f32, []f32, [][]f32, [][]f32, f32) =
          (linalg.dot(v, v), linalg.matvec(a, v), linalg.vecmat(u, a),
           linalg.matmul(a, transpose(a)),
           linalg.outer(u, v), linalg.norm(v))
        entry scores(v: []f32) ([]f32, []f32, f32) =
          (nn.softmax(v), nn.log_softmax(v), nn.logsumexp(v))
    """)
    a, u, v = f32(rng.normal(size=(3, 5))), f32(rng.normal(size=3)), f32(rng.normal(size=5))
    same(
        program.algebra(a, u, v), (v @ v, a @ v, u @ a, a @ a.T, np.outer(u, v), np.linalg.norm(v))
    )
    total = np.logaddexp.reduce(v)
    same(program.scores(v), (np.exp(v - total), v - total, total), tol=1e-3)


# A whole program


def sha256_source():
    """SHA-256 of eight header words and a nonce. Its constants come from roots of primes."""
    primes = [p for p in range(2, 312) if all(p % d for d in range(2, p))]

    def words(values):
        return ", ".join(hex(int(value % 1 * 2**32)) for value in values)

    return f"""
        def start: [8]u32 = [{words(np.sqrt(primes[:8]))}]
        def rounds: [64]u32 = [{words(np.cbrt(primes))}]
        def rotr(x: u32, k: u32) u32 = (x >> k) | (x << (32 - k))

        def schedule(block: [16]u32) [64]u32 =
          loop w = block ++ replicate(48, 0) for t in 16..<64 do
            let (p, q) = (w[t - 15], w[t - 2])
            let s0 = rotr(p, 7) ^ rotr(p, 18) ^ (p >> 3)
            let s1 = rotr(q, 17) ^ rotr(q, 19) ^ (q >> 10)
            in w with [t] = w[t - 16] + s0 + w[t - 7] + s1

        def compress(s: [8]u32, block: [16]u32) [8]u32 =
          let (a, b, c, d, e, f, g, h) =
            loop (a, b, c, d, e, f, g, h) = (s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7])
            for (k, w) in zip(rounds, schedule(block)) do
              let t1 = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + (g ^ (e & (f ^ g))) + k + w
              let t2 = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) | (c & (a | b)))
              in (t1 + t2, a, b, c, d + t1, e, f, g)
          in map2((+), s, [a, b, c, d, e, f, g, h])

        def digest(header: [8]u32, nonce: u32) [8]u32 =
          compress(start, header ++ [nonce, 0x80000000, 0, 0, 0, 0, 0, 288])

        entry digests(header: [8]u32, first: u32, count: u32) [][8]u32 =
          map(digest(header, _), first..<first + count)
        entry search(header: [8]u32, first: u32, count: u32, target: u32) []u32 =
          filter(|nonce| digest(header, nonce)[0] < target, first..<first + count)
    """


@pytest.mark.parametrize("count", [6, pytest.param(100_003, marks=pytest.mark.device)])
def test_sha256_over_a_range_of_nonces(build, rng, count):
    program, header, first = build(sha256_source()), rng.bytes(32), 4_000_000_000
    hashes = b"".join(
        hashlib.sha256(header + (first + k).to_bytes(4, "big")).digest() for k in range(count)
    )
    want = u32(np.frombuffer(hashes, ">u4")).reshape(count, 8)
    target = np.sort(want[:, 0])[3]
    same(program.digests(np.frombuffer(header, ">u4"), first, count), want)
    same(
        program.search(np.frombuffer(header, ">u4"), first, count, target),
        first + np.flatnonzero(want[:, 0] < target),
    )
