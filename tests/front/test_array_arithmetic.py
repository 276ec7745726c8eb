"""Operators and math functions on whole arrays, and `@`, against NumPy."""

import numpy as np
import pytest

import wyn

RNG = np.random.default_rng(0)
X, Y = RNG.uniform(0.5, 2, (2, 3)).astype("f4")
A, B = RNG.uniform(0.5, 2, (2, 2, 3)).astype("f4")
T = RNG.uniform(0.5, 2, (4, 2, 3)).astype("f4")
PARAMETERS = "x: [3]f32, y: []f32, a: [2][3]f32, b: [][]f32, t: [][][]f32"
HELPERS = """
def soft<F>(v: F) F = max(v, 1.0) * 2.0 + exp(-v)
def scaled<A>(k: A, rows: []A) = k * rows + 1.0
def shifted(k, xs: []f32) = k * xs
functor Line(R: real) = { def of(xs: []R.t, m: [][]R.t) = m @ (2.0 * xs + R.pi) }
module line = Line(f32)
"""


def run(text, *arguments):
    return wyn.compile(text, backend="interp").main(*arguments)


def soft(v):
    return np.maximum(v, 1) * 2 + np.exp(-v)


VALUES = {
    "2.0 * x - exp(y) / 3": 2 * X - np.exp(Y) / 3,
    "-a * b + 1": -A * B + 1,
    "tanh(t) ** 2 + 2.0 ** t": np.tanh(T) ** 2 + 2**T,
    "x ** y + x ** iota(3)": X**Y + X ** np.arange(3),
    "clamp(a, 1.0, b + 1.0)": np.clip(A, 1, B + 1),
    "mix(0.0, x, y)": X * Y,
    "f32((iota(3) * 5 % 3) << 1)": [0, 4, 2],
    "f32(!isnan(sqrt(a - 1.0)))": A >= 1,
    "soft(t)": soft(T),
    "scaled(x, a)": X * A + 1,
    "shifted(2, x)": 2 * X,
    "let f(v) = v * v + 1.0 in f(a)": A * A + 1,
    "map((* 2.0), a)": 2 * A,
    "map(|row| row + x, a)": A + X,
    "reduce((+), 0.0 * b, t)": T.sum(0),
    "loop v = x for i < 3 do v / 2.0 + y": X / 8 + 1.75 * Y,
    "map((.y), map(|v| @[v, 2.0 * v], x) * y + 1.0)": 2 * X * Y + 1,
    "line.of(x, a)": A @ (2 * X + np.pi),
    "grad(|v| sum(v * v * y), x)": 2 * X * Y,
    "x @ y": X @ Y,
    "a @ x + 1.0": A @ X + 1,
    "[1, 2] @ a": np.array([1, 2]) @ A,
    "a@[1, 0, 0]": A[:, 0],
    "2.0 * a @ transpose(b) @ a": 2 * A @ B.T @ A,
    "t @ x": T @ X,
    "t @ transpose(a)": T @ A.T,
    "t @ map(transpose, t)": T @ T.transpose(0, 2, 1),
    "map((@ x), t)": T @ X,
    "let f(m, v) = m @ v in f(a, y)": A @ Y,
    "grad(|m| sum(m @ x), a)": [X, X],
    "@[[1.0, 2.0], [3.0, 4.0]] @ @[1.0, 0.0] @ @[1.0, 10.0]": 21,
}


@pytest.mark.parametrize("expression", VALUES)
def test_the_value_is_numpys(expression):
    expected = np.asarray(VALUES[expression], "f4")
    text = f"{HELPERS} entry main({PARAMETERS}) {'[]' * expected.ndim}f32 = {expression}"
    np.testing.assert_allclose(run(text, X, Y, A, B, T), expected, rtol=1e-5)


REFUSED = {
    "a + x": r"one shape, not `\[2\]\[3\]f32` and `\[3\]f32`(?s:.*)map",
    "t * b": "one shape",
    "x + [1.0, 2.0]": "wrong size",
    "x + iota(3)": "wrong type",
    "map(|v| @[v, v], x) + @[1.0, 2.0]": "one shape",
    "exp(iota(3))": "needs a float",
    "x < y": "to compare each element",
    "sum(a)": r"map\(sum, transpose\(m\)\)",
    "a @ a": "the sizes 3 and 2 must be equal",
    "x @ 2.0": "`\\*` scales",
    "a @ t": "same rank",
    "x @ iota(3)": "wrong type",
}


@pytest.mark.parametrize("expression", REFUSED)
def test_nothing_else_is_broadcast(expression):
    with pytest.raises(wyn.CompileError, match=REFUSED[expression]):
        wyn.compile(f"def f({PARAMETERS}) = {expression}", backend="interp")


def test_a_literal_that_would_have_to_be_an_array_is_refused():
    text = "def one<A>(x: A) A = 1.0 + 2.0\ndef f(xs: []f32) = one(xs)"
    with pytest.raises(wyn.CompileError, match="a literal is not an array"):
        wyn.compile(text, backend="interp")


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("a + b", "`\\+` needs equal sizes, but got 3 and 2"),
        ("a @ b", "inner sizes, but got 3 and 2"),
    ],
)
def test_sizes_that_differ_are_reported_at_the_operator(expression, message):
    with pytest.raises(wyn.RunError, match=message) as caught:
        run(f"entry main(a: [][]f32, b: [][]f32) [][]f32 =\n {expression}", A, B[:, :2])
    assert caught.value.line == 2


def test_empty_arrays_keep_their_shapes():
    text = "entry main(a: [][]f32, b: [][]f32) ([][]f32, [][]f32) = (a @ b, exp(b) + b)"
    product, total = run(text, np.zeros((2, 0), "f4"), np.zeros((0, 3), "f4"))
    assert product.tolist() == [[0] * 3] * 2 and total.shape == (0, 3)


def test_a_product_with_no_rows_has_a_gradient_of_the_other_sides_shape():
    text = "entry main(a: [][]f32, b: [][]f32) [][]f32 = grad(|b| sum(flatten(a @ b)), b)"
    assert run(text, np.zeros((0, 0), "f4"), B).tolist() == [[0] * 3] * 2


def test_equality_still_compares_whole_arrays():
    assert run("entry main(x: []f32) (bool, bool) = (x == x + 0.0, x == x[1..])", X) == (
        True,
        False,
    )
