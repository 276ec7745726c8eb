"""Ties, zeros, marks and errors, and the scalar rules against JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from comparing import build, close

import wyn
from wyn.autodiff.partials import PARTIALS
from wyn.mir.prims import PRIMS

jax.config.update("jax_platforms", "cpu")

EXTERN = '#[linked("soft")] extern soft(x: f32) f32\n'


def interpreted(text):
    return wyn.compile(text, backend="interp")


def test_every_primitive_that_can_give_a_float_has_partials():
    floats = {name for name, prim in PRIMS.items() if "f" in prim.kinds and prim.result is None}
    assert floats == set(PARTIALS)


@pytest.mark.parametrize(
    ("body", "xs", "expected"),
    [
        ("sum(cummax(xs))", [2, 2, 3, 3], [2, 0, 2, 0]),
        ("reduce(|a, b| max(b, a), T.lowest, xs)", [5, 1, 5], [0, 0, 1]),
        ("sum(hist(xs[..2], max, T.lowest, [0, 1, 1], xs[2..]))", [4, 1, 4, 3, 3], [1, 0, 0, 1, 0]),
        ("sum(hist(xs[..1], |a, b| min(b, a), T.highest, [0, 0], xs[1..]))", [4, 1, 2], [0, 1, 0]),
        ("sum(hist([1.0], (*), 1.0, [0, 0, 0], xs))", [2, 0, 3], [0, 6, 0]),
        ("scatter([0.0], [0, 0, 0], xs)[0] ** 2.0", [1, 2, 3], [0, 0, 6]),
        ("hypot(xs[0], xs[1])", [0, 0], [0, 0]),
        ("xs[0] ** 0.0 + xs[0] ** 0i32 + xs[0] ** xs[1]", [0, 2], [0, 0]),
        ("T.from_bits(T.to_bits(xs[0])) * xs[1]", [2, 3], [0, 2]),
        ("T(f32(xs[0]) * f32(xs[1]))", [2, 3], [3, 2]),
        ("let r = sqrt(xs[0]) in if xs[0] > 0.0 then r * r else xs[1]", [-1, 3], [0, 1]),
        ("let r = log(xs[0]) in if xs[0] > 0.0 then exp(r) else 2.0 * xs[1]", [0, 3], [0, 2]),
        ("max(sqrt(xs[0]), xs[1])", [0, 3], [0, 1]),
        ("(loop (a, b) = (xs[0], xs[1]) for i < 2 do (a + a, sqrt(b) * a)).0", [1, -1], [4, 0]),
    ],
)
def test_corners_in_both_modes(body, xs, expected):
    program = build(body)
    np.testing.assert_allclose(program.backward(xs), expected)
    np.testing.assert_allclose([program.forward(xs, v) for v in np.eye(len(xs))], expected)


@pytest.mark.parametrize(
    ("body", "reference", "xs"),
    [
        ("product(xs) + sum(cumprod(xs))", lambda v: v.prod() + v.cumprod().sum(), [0, 2, 0, 3]),
        ("xs[0] ** 2.0 + xs[1] ** 3.0", lambda v: v[0] ** 2 + v[1] ** 3, [0, -2]),
        ("xs[0] ** xs[1]", lambda v: v[0] ** v[1], [1.5, 0]),
        (
            "atan2(xs[0], xs[1]) * hypot(xs[0], xs[1])",
            lambda v: jnp.arctan2(*v) * jnp.hypot(*v),
            [1, -2],
        ),
        (
            "T.copysign(xs[0], xs[1]) * T.ldexp(xs[1], 3)",
            lambda v: jnp.copysign(*v) * v[1] * 8,
            [1, -2],
        ),
        ("(xs[0] % xs[1]) * (xs[0] %% xs[1])", lambda v: jnp.mod(*v) * jnp.fmod(*v), [-7.5, 2]),
        ("nn.logsumexp(xs)", jax.nn.logsumexp, [1, 3, 3, -2]),
    ],
)
def test_hessians_against_jax(body, reference, xs):
    program, expected = build(body), jax.jit(jax.hessian(reference))(np.float32(xs))
    for entry in (program.backward_of_backward, program.forward_of_backward):
        close([entry(xs, v) for v in np.eye(len(xs))], expected, 1e-5)


def test_a_fourth_derivative_passes_through_a_loop():
    program = interpreted("""
        def f(x: f64) f64 = loop y = x for i < 3 do sin(y) * x
        entry main(x: f64) f64 = grad(jvp(grad(grad(f, _), _), _, 1.0), x)""")

    def f(x):
        return jax.lax.fori_loop(0, 3, lambda _, y: jnp.sin(y) * x, x)

    close(program.main(0.8), jax.jit(jax.grad(jax.grad(jax.grad(jax.grad(f)))))(0.8), 1e-4)


def test_an_outer_derivative_obeys_the_marks_inside_an_inner_one():
    program = interpreted("""
        def doubled(x: f32) f32 = custom_vjp(|v| v, |_, dy| 2.0 * dy, x)
        entry main(x: f32) (f32, f32) =
          (grad(grad(|v| v * v * stop_gradient(v), _), x), grad(|v| jvp2(doubled, v, 1.0).0, x))""")
    assert program.main(3.0) == (6.0, 2.0)


def test_custom_vjp_leaves_captured_values_and_forward_mode_to_the_function():
    program = interpreted("""
        def f((x: f32, k: f32)) f32 = custom_vjp(|v| k * v * v, |_, dy| 100.0 * dy, x)
        entry main(x: f32, k: f32) ((f32, f32), f32) = (grad(f, (x, k)), jvp(f, (x, k), (1.0, 0.0)))
    """)
    assert program.main(3.0, 2.0) == ((100.0, 9.0), 12.0)


@pytest.mark.parametrize("call", ["grad(f, x)", "jvp(f, x, 1.0)"])
def test_an_extern_in_a_derivative_is_an_error_at_its_call(call):
    text = f"{EXTERN}def f(x: f32) f32 =\n  2.0 * soft(x)\nentry main(x: f32) f32 = {call}"
    with pytest.raises(wyn.CompileError, match=r"cannot differentiate .* `soft`") as caught:
        interpreted(text).main(1.0)
    assert caught.value.line == 3


def test_an_extern_needs_no_derivative_where_it_has_a_custom_one():
    program = interpreted(f"""{EXTERN}
        entry main(x: f32) f32 = grad(|v| custom_vjp(soft, |_, dy| 5.0 * dy, v), x)""")
    assert program.main(1.0) == 5.0


@pytest.mark.parametrize(
    "body",
    [
        "sum(tabulate(n, |i| xs[i + 1]))",
        "sum(map(|i| xs[i], [0, n]))",
        "loop y = 0.0 for i < 3 do y + (if i > 1 then xs[n * i] else 0.0)",
        "sum(map(|x| assert(x < 2.0, x), xs))",
        "sum(tabulate(2, |i| sum(map2((+), xs, xs[i..]))))",
    ],
)
def test_a_gradient_keeps_the_errors_of_a_value_that_it_does_not_need(body):
    with pytest.raises(wyn.RunError) as caught:
        build(body).backward([1.0, 2.0])
    assert "inside a derivative" not in caught.value.message


def test_a_cotangent_of_the_wrong_size_is_an_error():
    program = interpreted("entry main(xs: []f32, dy: []f32) []f32 = vjp(map(sin, _), xs, dy)")
    with pytest.raises(wyn.RunError, match=r"2\b.*\b3|3\b.*\b2"):
        program.main([1.0, 2.0], [1.0, 2.0, 3.0])
