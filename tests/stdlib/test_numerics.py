"""Five questions for each function, with `float64` as the judge.

Does it work in `f16` and `f64`? Does a large mean ruin it? Does a step overflow or underflow where
the result would not? Does it keep its digits, and its slope's, in the tails? Is its gradient finite
at zero distance, at zero spread and for a row of impossible events?
"""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import wyn

TYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64}


def unit(x):
    return (x - x.mean()) / x.std()


def first_four(x):
    return x[:4] / np.hypot.reduce(x[:4])


def softmax(x):
    return np.exp(x - special.logsumexp(x))


# An expression in `x` and `y`, its reference, the power of a common scale that it keeps
# (if it has one), and whether it ignores a common shift.
SUMMARIES = {
    "mean(x)": (lambda x, y: x.mean(), 1, False),
    "linalg.norm(x)": (lambda x, y: np.hypot.reduce(x), 1, False),
    "optim.global_norm((x, y))": (lambda x, y: np.hypot.reduce([*x, *y]), 1, False),
    "optim.clip_by_norm(0.0, x)": (lambda x, y: 0 * x, 0, False),
    "magnitude(four(x))": (lambda x, y: np.hypot.reduce(x[:4]), 1, False),
    "distance(four(x), four(y))": (lambda x, y: np.hypot.reduce((x - y)[:4]), 1, True),
    "normalize(four(x))": (lambda x, y: first_four(x), 0, False),
    "stats.std(x)": (lambda x, y: x.std(), 1, True),
    "stats.variance(x)": (lambda x, y: x.var(), None, True),
    "stats.sample_variance(x)": (lambda x, y: x.var(ddof=1), None, True),
    "stats.covariance(x, y)": (lambda x, y: np.cov(x, y, ddof=0)[0, 1], None, True),
    "stats.correlation(x, y)": (lambda x, y: np.corrcoef(x, y)[0, 1], 0, True),
    "stats.standardize(x)": (lambda x, y: unit(x), 0, True),
    "stats.linear_fit(x, y).slope": (lambda x, y: np.cov(x, y)[0, 1] / x.var(ddof=1), 0, True),
    "stats.median(take(5, x))": (lambda x, y: np.median(x[:5]), 1, False),
    "nn.layer_norm(x)": (lambda x, y: (x - x.mean()) / np.sqrt(x.var() + 1e-5), None, True),
    "nn.rms_norm(x)": (lambda x, y: x / np.sqrt(np.mean(x * x) + 1e-6), None, False),
    "nn.mse(x, y)": (lambda x, y: np.mean((x - y) ** 2), None, True),
    "nn.logsumexp(x)": (lambda x, y: special.logsumexp(x), None, False),
    "nn.log_softmax(x)": (lambda x, y: special.log_softmax(x), None, True),
    "nn.softmax(take(9, x))": (lambda x, y: softmax(x[:9]), None, True),
    "nn.cross_entropy(x, 1)": (lambda x, y: -special.log_softmax(x)[1], None, True),
    "linspace(-x[0], x[0], 5)": (lambda x, y: np.linspace(-x[0], x[0], 5), 1, False),
}


@cache
def summaries(kind):
    results = ", ".join(f"tree_flatten({each})" for each in SUMMARIES)
    source = f"""
      def four(x: []{kind}) = @[x[0], x[1], x[2], x[3]]
      entry main(x: []{kind}, y: []{kind})
        ({", ".join([f"[]{kind}"] * len(SUMMARIES))}) = ({results})"""
    main = wyn.compile(source, backend="interp").main
    return lambda x, y: dict(zip(SUMMARIES, main(x, y), strict=True))


def samples(kind, n, scale=1.0, shift=0.0):
    x, noise = np.random.default_rng(0).uniform(-1, 1, (2, n))
    return [(each * scale + shift).astype(TYPES[kind]) for each in (x, (x + noise) / 2)]


def agree(kind, got, want, name):
    """To within a few roundings of the largest element, which is infinite if it does not fit."""
    info, want = np.finfo(TYPES[kind]), np.ravel(want)
    room = (2 if kind == "f16" else 50) * info.eps * abs(want).max() + float(info.tiny)
    with np.errstate(over="ignore"):
        assert_allclose(got, want.astype(TYPES[kind]), rtol=0, atol=float(room), err_msg=name)


@pytest.mark.parametrize("kind", TYPES)
def test_sums_and_counts_are_wide_enough(kind):
    x, y = samples(kind, 70_000, scale=30, shift=10)
    for name, got in summaries(kind)(x, y).items():
        agree(kind, got, SUMMARIES[name][0](np.float64(x), np.float64(y)), name)


@pytest.mark.parametrize(("kind", "shift"), [("f16", 500), ("f32", 1e6), ("f64", 1e14)])
def test_a_large_mean_costs_no_digits(kind, shift):
    x, y = samples(kind, 3000, scale=4, shift=shift)
    for name, got in summaries(kind)(x, y).items():
        reference, _, ignores_shift = SUMMARIES[name]
        if ignores_shift:
            agree(kind, got, reference(np.float64(x) - shift, np.float64(y) - shift), name)


@pytest.mark.parametrize(
    ("kind", "exponent"),
    [("f16", 11), ("f16", -12), ("f32", 123), ("f32", -110), ("f64", 1019), ("f64", -990)],
)
def test_only_the_result_can_be_out_of_range(kind, exponent):
    x, y = samples(kind, 200, scale=2.0**exponent, shift=2.0 ** (exponent - 1))
    plain = [np.ldexp(np.float64(each), -exponent) for each in (x, y)]
    for name, got in summaries(kind)(x, y).items():
        reference, power, _ = SUMMARIES[name]
        if power is not None:
            agree(kind, got, np.ldexp(reference(*plain), power * exponent), name)
        elif kind != "f64":
            agree(kind, got, reference(np.float64(x), np.float64(y)), name)


def test_a_mean_square_fits_where_one_square_does_not():
    x = np.float32([3e19] + [0] * 99)
    found = summaries("f32")(x, 0 * x)
    for name in ("stats.variance(x)", "nn.mse(x, y)"):
        agree("f32", found[name], SUMMARIES[name][0](np.float64(x), 0), name)


def test_a_small_inverse_fits_where_its_determinant_does_not(interpret):
    main = interpret("entry main(m: mat4f32) mat4f32 = inverse(m)")
    for scale in (1e-15, 1, 1e15, [1e15, 1, 1, 1]):
        m = scale * (np.eye(4) + np.arange(16).reshape(4, 4) / 16)
        agree("f32", np.ravel(main(m)), np.linalg.inv(m), "inverse")


def sech_squared(x):
    return np.cosh(x) ** -2.0


def gelu_slope(x):
    return special.ndtr(x) + x * stats.norm.pdf(x)


WIDE = np.array([-80, -30, -12, -7.5, -3, -0.3, -1e-4, 0, 1e-6, 0.4, 2.5, 6.5, 11, 30, 80])
POSITIVE = np.array([1e-4, 0.3, 0.5, 0.9, 0.99, 1.01, 1.2, 1.99, 2.01, 2.6, 5.5, 9.7, 10, 60, 5e3])
GAMMAS = np.concatenate([POSITIVE, [-1e-3, -0.3, -1.2, -7.9]])
UNIT = np.array([-0.9999999, -0.999, -0.6, -0.11, -1e-20, 0, 1e-4, 0.09, 0.49, 0.51, 0.9, 0.99999])

# An expression in `x`, where to try it, its reference, and that of its slope.
CURVES = {
    "erfc(x)": (WIDE * 0.8, special.erfc, lambda x: -2 / np.sqrt(np.pi) * np.exp(-x * x)),
    "erfinv(x)": (
        UNIT,
        special.erfinv,
        lambda x: np.sqrt(np.pi) / 2 * np.exp(special.erfinv(x) ** 2),
    ),
    "lgamma(x)": (GAMMAS, special.gammaln, special.digamma),
    "digamma(x)": (GAMMAS, special.digamma, lambda x: special.polygamma(1, x)),
    "logaddexp(x, 0.0)": (WIDE, lambda x: np.logaddexp(x, 0), special.expit),
    "tanh(x)": (WIDE / 2, np.tanh, sech_squared),
    "nn.sigmoid(x)": (WIDE, special.expit, lambda x: sech_squared(x / 2) / 4),
    "nn.softplus(x)": (WIDE, lambda x: np.logaddexp(x, 0), special.expit),
    "nn.silu(x)": (
        WIDE,
        lambda x: x * special.expit(x),
        lambda x: special.expit(x) + x * sech_squared(x / 2) / 4,
    ),
    "nn.gelu(x)": (WIDE, lambda x: x * special.ndtr(x), gelu_slope),
    "nn.softmax([x, 0.0])[0]": (WIDE, special.expit, lambda x: sech_squared(x / 2) / 4),
    "nn.logsumexp([x, 0.0])": (WIDE, lambda x: np.logaddexp(x, 0), special.expit),
    "nn.cross_entropy([x, 0.0], 0)": (
        WIDE,
        lambda x: np.logaddexp(-x, 0),
        lambda x: -special.expit(-x),
    ),
    "nn.binary_cross_entropy(x, 1.0)": (
        WIDE,
        lambda x: np.logaddexp(-x, 0),
        lambda x: -special.expit(-x),
    ),
    "stats.normal_cdf(x, 0.0, 1.0)": (WIDE, special.ndtr, stats.norm.pdf),
}


@pytest.mark.parametrize(("kind", "tolerance"), [("f16", 4e-3), ("f32", 2e-5), ("f64", 3e-13)])
def test_tails_keep_their_digits_and_their_slopes(kind, tolerance):
    results = ", ".join(
        f"map(|x| let f(x) = {each} in [f(x), grad(f, x), jvp(f, x, 1.0)], xs[{k}])"
        for k, each in enumerate(CURVES)
    )
    source = f"entry main(xs: [][]{kind}) [][][]{kind} = [{results}]"
    xs = np.array([np.resize(points, len(GAMMAS)) for points, *_ in CURVES.values()], TYPES[kind])
    found = wyn.compile(source, backend="interp").main(xs)
    for (name, (_, value, slope)), x, got in zip(
        CURVES.items(), np.float64(xs), found, strict=True
    ):
        with np.errstate(over="ignore"):
            want = np.stack([value(x), slope(x), slope(x)], 1).astype(TYPES[kind])
        assert_allclose(got, want, rtol=tolerance, atol=np.finfo(TYPES[kind]).tiny, err_msg=name)


def test_special_functions_at_their_edges(interpret):
    x = np.float32([-np.inf, -2, -1, 0, 1, 2, 1e38, np.inf, np.nan])
    main = interpret("""entry main(x: []f32) [][]f32 =
      [erfc(x), erfinv(x), lgamma(abs(x)), digamma(x), logaddexp(x, x), logaddexp(x, f32.inf)]""")
    with np.errstate(all="ignore"):
        want = [special.erfc(x), special.erfinv(x), special.gammaln(abs(x)), special.digamma(x)]
        want += [np.logaddexp(x, x), np.logaddexp(x, np.inf)]
    assert_allclose(main(x), want, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("value", "expressions"),
    [
        (
            0,
            [
                "linalg.norm(x)",
                "optim.global_norm(x)",
                "optim.clip_by_norm(1.0, x)",
                "nn.rms_norm(x)",
            ],
        ),
        (0, ["normalize(@[x[0], x[1]])", "optim.adam(0.1, x, x, optim.adam_init(x)).0"]),
        (0.1, ["distance(@[x[0], x[1]], @[x[1], x[2]])", "stats.std(x)", "stats.standardize(x)"]),
        (1e30, ["nn.layer_norm(x)", "stats.variance(x)", "stats.median(x)"]),
        (
            -np.inf,
            ["nn.logsumexp(x)", "nn.softmax(x)", "nn.log_softmax(x)", "logaddexp(x[0], x[1])"],
        ),
    ],
)
def test_gradients_are_finite_at_degenerate_points(interpret, value, expressions):
    for expression in expressions:
        main = interpret(f"""def f(x: []f32) []f32 = tree_flatten({expression})
          entry main(x: []f32) ([]f32, []f32, []f32) =
            (f(x), grad(|x| f(x)[0], x), jvp(f, x, [1.0, 2.0, 4.0]))""")
        y, gradient, tangent = main(np.full(3, value, np.float32))
        assert not np.isnan(y).any() and np.isfinite([*gradient, *tangent]).all(), expression


def test_softmax_has_right_second_derivatives(interpret):
    main = interpret("""def f(x: []f32) = log(nn.softmax(x)[0]) + nn.log_softmax(x)[1]
      entry main(x: []f32) [][][]f32 = [hessian(f, x), jacobian(grad(f, _), x)]""")
    for x in np.array([[3, 0.5, 0], [0, 3, 0.5], [0, 0, 0]]):
        p = softmax(x)
        assert_allclose(main(x), [2 * (np.outer(p, p) - np.diag(p))] * 2, atol=1e-6)


@pytest.mark.parametrize("gradient", [1e-3, 1.0, 3000.0])
def test_adam_in_f16_keeps_its_pace_where_squares_are_out_of_range(interpret, gradient):
    main = interpret("""entry main(g: f16) f16 =
      (loop (w, state) = (0.0, optim.adam_init(0.0))
       for _ < 40 do optim.adam(0.125, w, g, state)).0""")
    assert_allclose(main(gradient), -5, rtol=0.05)
