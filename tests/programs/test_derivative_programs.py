"""Forward and reverse derivatives, against JAX."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from black_box import f32, i32, same
from jax.scipy.special import erf

jax.config.update("jax_platforms", "cpu")

TOL = 2e-3  # WGSL promises little more of sin, cos and atan


def cases(names, table):
    """Parametrize over a dict whose keys name the cases."""
    return pytest.mark.parametrize(names, table.values(), ids=table.keys())


def check(build, body, reference, xs, prelude=""):
    """`body`, from `xs: [n]f32` to a float, must have the value and derivatives of `reference`."""
    program = build(f"""
        {prelude}
        def weigh(ys: []f32) f32 = sum(map2(|i, y| f32(i % 5 + 1) * y * y, indices(ys), ys))
        def f<[n]>(xs: [n]f32) f32 = {body}
        entry main(xs: []f32, dxs: []f32) ((f32, []f32), f32) =
          (value_and_grad(f, xs), jvp(f, xs, dxs))
    """)
    xs = f32(xs)
    dxs = f32(np.linspace(0.5, 1.5, len(xs)))
    value, gradient = jax.value_and_grad(reference)(jnp.asarray(xs))
    same(program.main(xs, dxs), ((value, gradient), gradient @ dxs), TOL)


def weigh(ys):
    """A sum that gives each element its own derivative, so that a misplaced one shows."""
    return ((jnp.arange(len(ys)) % 5 + 1) * ys * ys).sum()


# Scalars

ANYWHERE, POSITIVE, UNIT = (-2.3, 2.6), (0.3, 4.1), (-0.8, 0.7)
UNARY = {
    **{
        name: (getattr(jnp, name), ANYWHERE)
        for name in [
            "abs",
            "sign",
            "floor",
            "ceil",
            "round",
            "trunc",
            "cbrt",
            "exp",
            "exp2",
            "expm1",
            "sin",
            "cos",
            "atan",
            "sinh",
            "cosh",
            "tanh",
            "asinh",
            "radians",
            "degrees",
        ]
    },
    **{name: (getattr(jnp, name), POSITIVE) for name in ["sqrt", "log", "log2", "log10", "log1p"]},
    **{name: (getattr(jnp, name), UNIT) for name in ["tan", "asin", "acos", "atanh"]},
    "acosh": (jnp.acosh, (1.3, 4.1)),
    "rsqrt": (jax.lax.rsqrt, POSITIVE),
    "erf": (erf, ANYWHERE),
    "fract": (lambda x: x - jnp.floor(x), ANYWHERE),
}


@pytest.mark.parametrize("name", UNARY)
def test_functions_of_one_argument(build, name):
    program = build(f"""
        def f(x: f32) f32 = {name}(x)
        entry main(xs: []f32) []((f32, f32), (f32, f32)) =
          map(|x| (value_and_grad(f, x), jvp2(f, x, 2.0)), xs)
    """)
    reference, domain = UNARY[name]
    xs = f32(np.linspace(*domain, 7))
    value, slope = jax.jvp(reference, (xs,), (np.ones_like(xs),))
    same(program.main(xs), ((value, slope), (value, 2 * slope)), TOL)


def smoothstep(lo, hi, x):
    t = jnp.clip((x - lo) / (hi - lo), 0, 1)
    return t * t * (3 - 2 * t)


@cases(
    "text, reference",
    {
        "arithmetic": ("(a - b) * -c / (a + b)", lambda a, b, c: (a - b) * -c / (a + b)),
        "power": ("a ** b + pow(b, c)", lambda a, b, c: a**b + b**c),
        "power_of_a_negative_base": (
            "(-a) ** 3i32 + (-b) ** 2.0",
            lambda a, b, c: (-a) ** 3 + (-b) ** 2,
        ),
        "remainder": ("(-a) % b + mod(c, a)", lambda a, b, c: (-a) % b + c % a),
        "atan2": ("atan2(a - 1.0, b - c)", lambda a, b, c: jnp.arctan2(a - 1, b - c)),
        "hypot": ("hypot(a, b)", lambda a, b, c: jnp.hypot(a, b)),
        "min_and_max": (
            "min(a, b) * max(b, c)",
            lambda a, b, c: jnp.minimum(a, b) * jnp.maximum(b, c),
        ),
        "clamp": ("clamp(2.0 * a, b, b + c)", lambda a, b, c: jnp.clip(2 * a, b, b + c)),
        "fma": ("fma(a, b, c)", lambda a, b, c: a * b + c),
        "mix_and_lerp": (
            "mix(a, b, c) * lerp(c, a, b)",
            lambda a, b, c: (a + (b - a) * c) * (c + (a - c) * b),
        ),
        "step": ("step(a, b) * c", lambda a, b, c: (b >= a) * c),
        "smoothstep": (
            "smoothstep(b, b + c, 2.0 * a)",
            lambda a, b, c: smoothstep(b, b + c, 2 * a),
        ),
        "through_an_integer": ("f32(i32(a * 3.0)) * b", lambda a, b, c: jnp.trunc(a * 3) * b),
    },
)
def test_functions_of_several_arguments(build, rng, text, reference):
    program = build(f"""
        def f((a: f32, b: f32, c: f32)) f32 = {text}
        entry main(ps: [](f32, f32, f32)) []((f32, (f32, f32, f32)), f32) =
          map(|p| (value_and_grad(f, p), jvp(f, p, (1.0, 2.0, 3.0))), ps)
    """)
    points = tuple(f32(rng.uniform(0.3, 2, (3, 16))))
    value, (da, db, dc) = jax.vmap(jax.value_and_grad(reference, (0, 1, 2)))(*points)
    same(program.main(points), ((value, (da, db, dc)), da + 2 * db + 3 * dc), TOL)


@cases(
    "text, xs, expected",
    {
        "abs_at_zero": ("abs(xs[0])", [0], [0]),
        "max_tie": ("max(xs[1], xs[0])", [2, 2], [0, 1]),
        "min_tie": ("min(xs[0], xs[1])", [2, 2], [1, 0]),
        "maximum_tie": ("maximum(xs)", [1, 5, 5, 2, 5], [0, 1, 0, 0, 0]),
        "minimum_tie": ("minimum(xs)", [3, 2, 1, 1], [0, 0, 1, 0]),
        "square_at_zero": ("xs[0] ** 2.0 + xs[1] ** 2i32", [0, 0], [0, 0]),
        "tanh_far_out": ("tanh(xs[0])", [100], [0]),
        "untaken_root": (
            "sum(map(|x| if x > 0.0 then sqrt(x) else x, xs))",
            [-1, 0, 4],
            [1, 1, 0.25],
        ),
        "untaken_division": (
            "if xs[0] == 0.0 then xs[1] else xs[1] / xs[0] + log(xs[0])",
            [0, 3],
            [0, 1],
        ),
        "stop_gradient": (
            "xs[0] * stop_gradient(xs[0] * xs[1]) + sum(stop_gradient(xs))",
            [2, 3],
            [6, 0],
        ),
    },
)
def test_corners_have_the_documented_slope_in_both_modes(build, text, xs, expected):
    program = build(f"""
        def f(xs: []f32) f32 = {text}
        entry main(xs: []f32, directions: [][]f32) ([]f32, []f32) =
          (grad(f, xs), map(jvp(f, xs, _), directions))
    """)
    same(program.main(f32(xs), np.eye(len(xs))), (f32(expected), f32(expected)))


# Array operators


@cases(
    "body, reference",
    {
        "map_reduce": (
            "reduce((+), 0.0, map(|x| x * exp(x), xs))",
            lambda xs: (xs * jnp.exp(xs)).sum(),
        ),
        "one_array_used_twice": (
            "weigh(map2((*), xs, reverse(xs)))",
            lambda xs: weigh(xs * xs[::-1]),
        ),
        "captured_reduction": (
            "let m = mean(xs) in weigh(map(|x| x / m, xs))",
            lambda xs: weigh(xs / xs.mean()),
        ),
        "gather_with_repeats": (
            "weigh(map(|i| xs[i * i % 7], iota(3 * n)))",
            lambda xs: weigh(xs[np.arange(3 * len(xs)) ** 2 % 7]),
        ),
        "slices_and_concat": (
            "weigh(xs[2..9] ++ rotate(3, xs) ++ [xs[0]])",
            lambda xs: weigh(jnp.concatenate([xs[2:9], jnp.roll(xs, -3), xs[:1]])),
        ),
        "replicate": (
            "weigh(flatten(replicate(3, xs)) ++ replicate(n, xs[1]))",
            lambda xs: weigh(jnp.concatenate([xs, xs, xs, jnp.full(len(xs), xs[1])])),
        ),
        "transpose": (
            "weigh(flatten(transpose(unflatten(3, 4, xs))))",
            lambda xs: weigh(xs.reshape(3, 4).T.ravel()),
        ),
        "filter": ("weigh(filter(|x| x > 0.9, xs))", lambda xs: weigh(xs[xs > 0.9])),
        "sort": ("weigh(sort(xs))", lambda xs: weigh(jnp.sort(xs))),
        "scatter": (
            "weigh(scatter(xs, [4, -1, 0, 99], map((* 3.0), xs[5..9])))",
            lambda xs: weigh(xs.at[4].set(3 * xs[5]).at[0].set(3 * xs[7])),
        ),
        "cumsum": ("weigh(scan((+), 0.0, xs))", lambda xs: weigh(jnp.cumsum(xs))),
        "cummax": ("weigh(cummax(xs))", lambda xs: weigh(jax.lax.cummax(xs))),
        "segmented_scan": (
            "weigh(segmented_scan((+), 0.0, map(|i| i % 4 == 0, iota(n)), xs))",
            lambda xs: weigh(xs.reshape(3, 4).cumsum(1).ravel()),
        ),
        "all_pairs": (
            "sum(map(|x| sqrt(sum(map(|y| (x - y) * (x - y), xs))), xs))",
            lambda xs: jnp.sqrt(((xs[:, None] - xs) ** 2).sum(1)).sum(),
        ),
        "branch_between_arrays": (
            "weigh(if xs[0] > xs[1] then xs[..3] else map(|x| x * x, xs))",
            lambda xs: weigh(xs[:3] if xs[0] > xs[1] else xs * xs),
        ),
    },
)
def test_array_operators(build, rng, body, reference):
    check(build, body, reference, rng.uniform(0.5, 1.5, 12))


@cases(
    "op, neutral, combine",
    {
        "add": ("(+)", "0.0", jnp.sum),
        "multiply": ("(*)", "1.0", jnp.prod),
        "max": ("max", "f32.lowest", jnp.max),
        "general": ("|a, b| a + b + a * b", "0.0", lambda xs: jnp.prod(1 + xs) - 1),
    },
)
def test_histograms(build, rng, op, neutral, combine):
    bins = np.array(
        [0, 2, 2, -1, 0, 2, 7, 3, 0]
    )  # bin 1 stays empty, and two indices are out of range

    def reference(xs):
        return weigh(jnp.stack([combine(jnp.append(xs[4:][bins == k], xs[k])) for k in range(4)]))

    check(
        build,
        f"weigh(reduce_by_index(xs[..4], {op}, {neutral}, {bins.tolist()}, xs[4..]))",
        reference,
        rng.uniform(0.5, 1.5, 13),
    )


@pytest.mark.parametrize(
    "xs",
    [[2, 3, 0.5, -1], [2, 0, 3, 4], [2, 0, 3, 0], []],
    ids=["no_zero", "one_zero", "two_zeros", "empty"],
)
def test_products_with_zeros(build, xs):
    body = "product(xs) + 2.0 * reduce((*), 1.0, xs) + sum(cumprod(xs))"
    check(build, body, lambda xs: 3 * jnp.prod(xs) + jnp.cumprod(xs).sum(), xs)


@pytest.mark.parametrize("operator", ["reduce", "scan"])
@pytest.mark.parametrize("n", [1, 300, pytest.param(5001, marks=pytest.mark.device)])
def test_reduce_and_scan_with_a_general_non_commutative_operator(build, rng, operator, n):
    prelude = "def compose((a: f32, b: f32), (c: f32, d: f32)) = (a * c, b * c + d)"
    call = f"{operator}(compose, (1.0, 0.0), zip(xs[..n / 2], xs[n / 2..]))"
    body = (
        f"let (a, b) = {call} in a + b * b"
        if operator == "reduce"
        else f"weigh(map(|(a, b)| a + b, {call}))"
    )

    def reference(xs):
        _, (a, b) = jax.lax.scan(
            lambda f, g: ((f[0] * g[0], f[1] * g[0] + g[1]),) * 2, (1.0, 0.0), (xs[:n], xs[n:])
        )
        return a[-1] + b[-1] ** 2 if operator == "reduce" else weigh(a + b)

    check(
        build,
        body,
        reference,
        np.append(rng.uniform(0.7, 1.0, n), rng.uniform(0.0, 0.2, n)),
        prelude,
    )


@pytest.mark.device
def test_a_large_gather_adds_up_every_repeated_index_in_parallel(build, rng, activity):
    program = build("""
        entry main(table: []f32, is: []i32, ws: []f32) []f32 =
          grad(|t| sum(map2(|i, w| w * t[i] * t[i], is, ws)), table)
    """)
    table, where, ws = (
        f32(rng.random(100)),
        i32(rng.integers(0, 100, 1_000_003)),
        f32(rng.random(1_000_003)),
    )
    same(program.main(table, where, ws), 2 * table * np.bincount(where, ws), 1e-3)
    assert activity.parallel


# Loops and updates


def repeat(step, state, count):
    for i in range(count):
        state = step(state, i)
    return state


def grow(x, rate):
    while x < 10:
        x = x * rate + 0.5
    return x


@cases(
    "body, reference",
    {
        "for_with_scalar_state": (
            "loop y = xs[0] for i < n do tanh(y) * xs[i] + 0.3",
            lambda xs: repeat(lambda y, i: jnp.tanh(y) * xs[i] + 0.3, xs[0], 6),
        ),
        "for_over_an_array": (
            "(loop (a, b) = (1.0, 0.0) for x in xs do (b + x, a * x)).0",
            lambda xs: repeat(lambda s, i: (s[1] + xs[i], s[0] * xs[i]), (1.0, 0.0), 6)[0],
        ),
        "for_with_array_state": (
            "weigh(loop ys = xs for i < 4 do map2(|y, z| tanh(y - z) + xs[i], ys, rotate(1, ys)))",
            lambda xs: weigh(repeat(lambda ys, i: jnp.tanh(ys - jnp.roll(ys, -1)) + xs[i], xs, 4)),
        ),
        "no_iterations": ("weigh(loop ys = xs for i < n - 6 do map(|y| y * y, ys))", weigh),
        "inner_count_depends_on_outer": (
            "loop y = 1.0 for i < n do loop z = y for j < i do z * 0.5 + xs[j] * xs[i]",
            lambda xs: repeat(
                lambda y, i: repeat(lambda z, j: z / 2 + xs[j] * xs[i], y, i), 1.0, 6
            ),
        ),
        "while": (
            "loop y = xs[0] while y < 10.0 do y * xs[1] + 0.5",
            lambda xs: grow(xs[0], xs[1]),
        ),
        "while_inside_a_map": (
            "weigh(map(|x| loop y = xs[0] while y < 10.0 do y * x + 0.5, xs))",
            lambda xs: weigh(jnp.stack([grow(xs[0], x) for x in xs])),
        ),
        "state_that_shrinks": (
            "(loop ys = xs while length(ys) > 1 do "
            "map2(|a, b| sqrt(a * b), ys[1..], ys[..length(ys) - 1]))[0]",
            lambda xs: repeat(lambda ys, i: jnp.sqrt(ys[1:] * ys[:-1]), xs, 5)[0],
        ),
        "update_keeps_the_old_array": (
            "weigh(xs with [2] = xs[0] * xs[2]) + xs[2]",
            lambda xs: weigh(xs.at[2].set(xs[0] * xs[2])) + xs[2],
        ),
        "updates_overwrite_what_reverse_mode_needs": (
            "weigh(loop ys = copy(xs) for i < 2 * n do "
            "ys with [i % n] = sqrt(ys[i % n] * ys[(i + 1) % n]))",
            lambda xs: weigh(
                repeat(
                    lambda ys, i: ys.at[i % 6].set(jnp.sqrt(ys[i % 6] * ys[(i + 1) % 6])), xs, 12
                )
            ),
        ),
        "checkpointed": (
            "#[checkpoint(4)] loop y = 0.1 for i < n do tanh(y) * xs[i]",
            lambda xs: repeat(lambda y, i: jnp.tanh(y) * xs[i], 0.1, 6),
        ),
    },
)
def test_loops_and_updates(build, body, reference):
    check(build, body, reference, [1.1, 1.3, 1.7, 1.05, 2.1, 1.45])


# Shapes of arguments and results


def test_vjp_and_jvp_of_a_matrix_product(build, rng):
    program = build("""
        def f((a: [][]f32, b: [][]f32)) [][]f32 =
          map(|row| map(|column| tanh(sum(map2((*), row, column))), transpose(b)), a)
        entry main(x: ([][]f32, [][]f32), dx: ([][]f32, [][]f32),
            dy: [][]f32) (([][]f32, ([][]f32, [][]f32)), [][]f32) =
          (vjp2(f, x, dy), jvp(f, x, dx))
    """)
    a, b, da, db, dy = (
        f32(rng.normal(size=shape) / 2) for shape in [(3, 5), (5, 4), (3, 5), (5, 4), (3, 4)]
    )

    def f(a, b):
        return jnp.tanh(a @ b)

    y, back = jax.vjp(f, a, b)
    same(program.main((a, b), (da, db), dy), ((y, back(dy)), jax.jvp(f, (a, b), (da, db))[1]), TOL)


def test_a_gradient_has_its_arguments_type_with_zero_for_integers_and_false_for_booleans(build):
    program = build("""
        type input = {v: vec3f32, pair: (f32, i32), on: bool, unused: []f32}
        entry main(p: input) input =
          grad(|q: input| if q.on then f32(q.pair.1) * q.pair.0 * magnitude(cross(q.v, q.v.zxy))
            else 0.0, p)
    """)
    v = f32([1, -2, 0.5])
    dv, dk = jax.grad(lambda v, k: 3 * k * jnp.linalg.norm(jnp.cross(v, jnp.roll(v, 1))), (0, 1))(
        v, 1.5
    )
    got = program.main({"v": v, "pair": (1.5, 3), "on": True, "unused": [7.0, 8.0]})
    same(got, {"v": dv, "pair": (dk, 0), "on": False, "unused": [0.0, 0.0]}, TOL)


def test_free_variables_are_constants_even_when_they_are_the_argument(build, rng):
    program = build("""
        entry main(w: []f32, rows: [][]f32) ([]f32, [][]f32) =
          (grad(|v| sum(map2((*), v, w)), w),
           map(|row| grad(|v| sum(map2((*), v, row)) ** 2.0, w), rows))
    """)
    w, rows = f32(rng.normal(size=4)), f32(rng.normal(size=(70, 4)))
    same(
        program.main(w, rows),
        (w, jax.vmap(lambda row: jax.grad(lambda v: (v @ row) ** 2)(w))(rows)),
        TOL,
    )


def test_gradient_descent_inside_a_loop(build):
    program = build("""
        def cost(xs: []f32) f32 =
          sum(map2(|a, b| (b - a * a) ** 2.0 + (1.0 - a) ** 2.0, xs[..3], xs[1..]))
        entry main(xs: []f32) []f32 =
          loop xs for i < 20 do map2(|x, g| x - 0.05 * g, xs, grad(cost, xs))
    """)
    slope = jax.jit(jax.grad(lambda xs: ((xs[1:] - xs[:3] ** 2) ** 2 + (1 - xs[:3]) ** 2).sum()))
    xs = f32([-0.5, 0.2, 0.9, 0.1])
    same(program.main(xs), repeat(lambda xs, i: xs - 0.05 * slope(xs), xs, 20), TOL)


def test_custom_vjp_replaces_the_reverse_derivative_and_keeps_the_value(build):
    program = build("""
        def clipped(xs: []f32) []f32 =
          custom_vjp(map((* 2.0), _), |v, dy| map2(|x, d| x + clamp(d, -5.0, 5.0), v, dy), xs)
        def rounded(x: f32) f32 = custom_vjp(|v| round(v), |v, dy| dy, x)
        entry main(xs: []f32) ((f32, []f32), []f32) =
          (value_and_grad(|v| sum(map(|y| y * y, clipped(v))), xs),
           vjp(map(|x| rounded(3.0 * x), _), xs, xs))
    """)
    xs = f32([0.4, -2.1, 1.0])
    same(program.main(xs), (((4 * xs * xs).sum(), xs + np.clip(4 * xs, -5, 5)), 3 * xs))


# Higher derivatives


def test_jacobian_and_hessian(build, rng):
    program = build("""
        def wide(xs: []f32) []f32 = [xs[0] * xs[3], sum(map(|x| exp(x), xs))]
        def tall(xs: []f32) []f32 = cumprod(xs) ++ map(|x| x * xs[1], xs)
        def energy(xs: []f32) f32 =
          log(sum(map(|x| exp(x), xs))) + (loop y = 1.0 for x in xs do y * x + 1.0)
        entry main(xs: []f32) ([][]f32, [][]f32, [][]f32, [][]f32, []f32) =
          (jacobian(wide, xs), jacobian(tall, xs), hessian(energy, xs),
           jacobian(grad(energy, _), xs),
           vjp(grad(energy, _), xs, xs))
    """)
    xs = f32(rng.normal(size=4))
    wide = jax.jacobian(lambda xs: jnp.stack([xs[0] * xs[3], jnp.exp(xs).sum()]))(xs)
    tall = jax.jacobian(lambda xs: jnp.concatenate([jnp.cumprod(xs), xs * xs[1]]))(xs)
    curvature = jax.hessian(
        lambda xs: jnp.log(jnp.exp(xs).sum()) + repeat(lambda y, i: y * xs[i] + 1, 1.0, 4)
    )(xs)
    same(program.main(xs), (wide, tall, curvature, curvature, xs @ curvature), TOL)


@pytest.mark.parametrize("outer", ["forward", "backward"])
@pytest.mark.parametrize("inner", ["forward", "backward"])
def test_nested_derivatives_do_not_confuse_their_perturbations(build, outer, inner):
    program = build(f"""
        def forward(f: f32 -> f32, x: f32) f32 = jvp(f, x, 1.0)
        def backward(f: f32 -> f32, x: f32) f32 = grad(f, x)
        entry main(a: f32) (f32, f32, f32) =
          ({outer}(|x| x * {inner}(|y| x + y, 1.0), a),
           {outer}(|x| x * {inner}(|y| x * y * y, x), a),
           {outer}(|x| {inner}(|y| {outer}(|z| z * z * z * z * y, y), x), a))
    """)
    d, a = jax.grad, 1.5
    want = (
        d(lambda x: x * d(lambda y: x + y)(1.0))(a),
        d(lambda x: x * d(lambda y: x * y * y)(x))(a),
        d(d(lambda y: d(lambda z: z**4 * y)(y)))(a),
    )
    same(program.main(a), want)


@pytest.mark.parametrize("function", ["|v| [1.0, 2.0]", "constant"], ids=["lambda", "named"])
def test_the_jacobian_of_a_constant_function_is_zero(build, function):
    program = build(f"""
        def constant(v: []f32) []f32 = [1.0, 2.0]
        entry literal(k: f32) [][]f32 = jacobian({function}, [1.0, 2.0])
        entry main(xs: []f32) [][]f32 = jacobian({function}, xs)
    """)
    same(
        (program.literal(0.0), program.main([1.0, 2.0, 3.0])),
        (np.zeros((2, 2)), np.zeros((2, 3))),
        tol=0,
    )


def test_the_gradient_of_a_constant_function_is_zero(build):
    program = build(
        "entry main(xs: []f32) ([]f32, [][]f32) = (grad(|v| 0.0, xs), hessian(|v| 7.0, xs))"
    )
    same(program.main([1.0, 2.0]), (np.zeros(2), np.zeros((2, 2))), tol=0)


@pytest.mark.device
def test_the_shader_declares_each_struct_type_once(build):
    program = build("""
        type point = {x: f32, y: f32}
        def turn(p: point) {y: f32, x: f32} = {y = p.x * p.y, x = p.x + p.y}
        def both(a: (f32, f32), b: (f32, f32)) (f32, f32) = (a.0 + b.0, a.1 + b.1)
        def field(v: []f32) []f32 = map(|s| let p = turn(turn({x = s, y = v[0]})) in p.x * p.y, v)
        def cost(v: []f32) f32 = let (a, b) = reduce(both, (0.0, 0.0), zip(v, field(v))) in a * b
        entry main(v: []f32) ([]f32, [][]f32, [][]f32) =
          (grad(cost, v), jacobian(field, v), hessian(cost, v))
    """)

    def field(v):
        x, y = v + v[0], v * v[0]
        return (x + y) * x * y

    def cost(v):
        return v.sum() * field(v).sum()

    v = f32([0.5, -1.0, 0.25])
    same(program.main(v), (jax.grad(cost)(v), jax.jacobian(field)(v), jax.hessian(cost)(v)), TOL)
    shader = re.sub(r"//.*", "", program.main.wgsl)
    members = [
        "".join(body.split()).rstrip(",")
        for body in re.findall(r"\bstruct\s+\w+\s*\{([^}]*)\}", shader)
    ]
    assert "@compute" in shader and sorted(members) == sorted(set(members))
