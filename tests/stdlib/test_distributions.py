"""Samplers and log-densities against SciPy."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import wyn

RARE = 1e-3  # the chance that a right sampler fails, were its key drawn anew


@pytest.mark.parametrize("kind", ["f16", "f64"])
def test_uniform_draws_are_those_of_jax(interpret, kind):
    found = interpret(f"entry main() []{kind} = random.uniform(random.key(3), 50)")()
    with jax.enable_x64():
        assert_array_equal(found, jax.random.uniform(jax.random.key(3), (50,), found.dtype))


@pytest.mark.parametrize("kind", ["f32", "f64"])
def test_continuous_samplers(interpret, kind):
    main = interpret(f"""entry main(a: {kind}, b: {kind}) [][]{kind} =
      let (k, n) = (random.key(1), 5000) in
      [random.normal(k, n), random.exponential(k, n), random.gamma(k, n, a),
       random.beta(k, n, a, b)]""")
    for a, b in ((0.2, 3), (1, 1), (7.5, 0.6), (1e6, 2e6)):
        laws = stats.norm, stats.expon, stats.gamma(a), stats.beta(a, b)
        for draws, law in zip(main(a, b), laws, strict=True):
            assert stats.kstest(np.float64(draws), law.cdf).pvalue > RARE
    with pytest.raises(wyn.RunError, match="shape above 0"):
        main(np.nan, 1)


def test_a_gamma_draw_keeps_its_quantile_as_the_shape_moves(interpret):
    main = interpret("""entry main(a: f64) ([]f64, []f64) =
      jvp2(random.gamma(random.key(0), 200, _), a, 1.0)""")
    for a in (0.3, 2, 400):
        draws, slopes = main(a)
        quantiles, h = special.gammainc(a, draws), 1e-5 * a
        above, below = (special.gammaincinv(a + step, quantiles) for step in (h, -h))
        assert_allclose(slopes, (above - below) / (2 * h), rtol=1e-6)


def test_poisson_counts(interpret):
    main = interpret("entry main(rate: f32) []i32 = random.poisson(random.key(2), 10000, rate)")
    for rate in (0.5, 9.5, 10, 300, 1e8):
        law = stats.poisson(rate)
        edges = np.unique(law.ppf(np.linspace(0.01, 0.99, 20)))
        shares = np.diff([0, *law.cdf(edges), 1])
        counts = np.bincount(np.searchsorted(edges, main(rate)), minlength=len(shares))
        assert stats.chisquare(counts, 10000 * shares).pvalue > RARE
    assert not main(0).any()
    with pytest.raises(wyn.RunError, match="rate"):
        main(np.nan)


def test_a_class_of_no_weight_is_never_drawn(interpret):
    main = interpret(
        "entry main(logits: []f32) []i32 = random.categorical(random.key(0), 20000, logits)"
    )
    logits = np.float32([-np.inf, 1000, -np.inf, 1001, 999, -np.inf])
    counts = np.bincount(main(logits), minlength=6)
    assert not counts[[0, 2, 5]].any()
    assert stats.chisquare(counts[[1, 3, 4]], 20000 * special.softmax([0.0, 1, -1])).pvalue > RARE
    for impossible in ([-np.inf], [0, np.nan], []):
        with pytest.raises(wyn.RunError, match="weights"):
            main(impossible)


def test_multivariate_normal(interpret):
    mean, covariance = np.array([1.0, -2]), np.array([[2, -1.2], [-1.2, 1]])
    draws, (density, gradient) = (
        interpret("""entry main(m: []f64, c: [][]f64) ([][]f64, (f64, []f64)) =
      (random.multivariate_normal(random.key(0), 20000, m, c),
       value_and_grad(stats.multivariate_normal_logpdf(_, m, c), [0.0, 0.0]))""")(mean, covariance)
    )
    assert_allclose([draws.mean(0), *np.cov(draws.T)], [mean, *covariance], atol=0.05)
    assert_allclose(density, stats.multivariate_normal(mean, covariance).logpdf([0, 0]))
    assert_allclose(gradient, np.linalg.solve(covariance, mean))


DENSITIES = {
    "normal_logpdf(x, a, b)": stats.norm.logpdf,
    "uniform_logpdf(x, -a, b)": lambda x, a, b: stats.uniform.logpdf(x, -a, a + b),
    "exponential_logpdf(x, a)": lambda x, a, b: stats.expon.logpdf(x, scale=1 / a),
    "gamma_logpdf(x, a, b)": lambda x, a, b: stats.gamma.logpdf(x, a, scale=1 / b),
    "beta_logpdf(x, a, b)": stats.beta.logpdf,
    "poisson_logpmf(i32(round(a)), b)": lambda x, a, b: stats.poisson.logpmf(np.round(a), b),
    "categorical_logpmf(1, [x, a])": lambda x, a, b: -np.logaddexp(x - a, 0),
}


def test_log_densities_and_their_gradients(interpret):
    results = ", ".join(f"value_and_grad(|(x, a, b)| stats.{each}, p)" for each in DENSITIES)
    main = interpret(f"""type point = (f32, f32, f32)
      entry main(p: point) [](f32, point) = [{results}]""")

    def reference(point):
        return np.array([density(*point) for density in DENSITIES.values()])

    inside = [(0.3, 0.7, 2.2), (0.9, 40, 3), (0.01, 2, 90), (0.5, 12, 14), (0.5, 1e4, 1.01e4)]
    for point in np.float64(np.float32(inside)):
        values, slopes = main(tuple(point))
        assert_allclose(values, reference(point), rtol=2e-6, atol=2e-6)
        steps = np.diag(1e-6 * point)
        want = [(reference(point + h) - reference(point - h)) / (2 * h.sum()) for h in steps]
        assert_allclose(slopes, want, rtol=1e-4, atol=1e-5)
    for point in [
        (0, 1, 2),
        (1, 3, 1),
        (0, 0.25, 30),
        (1, 30, 2),
        (0, 30, 2),
        (-1, 2, 2),
        (3, 2, 2),
    ]:
        assert_allclose(main(point)[0], reference(point), rtol=2e-6, atol=2e-6)
    assert np.isnan(main((0.5, -1, -1))[0][:-1]).all()
