"""The library's modules against NumPy and JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import wyn


@pytest.fixture(params=["interp", "gpu"])
def build(request):
    return lambda source: wyn.compile(source, backend=request.param).main


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def close(got, want, tolerance=1e-5):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, tolerance, tolerance), got, want)


def test_activations_and_their_slopes_hold_at_extremes(build):
    names = ["relu", "sigmoid", "softplus", "silu", "gelu"]
    fields = ", ".join(f"{name}: [](f32, f32)" for name in names)
    values = ", ".join(f"{name} = map(value_and_grad(nn.{name}, _), xs)" for name in names)
    xs = np.float32([-500, -20, -1, 0, 1e-3, 2, 20, 500])
    functions = {name: getattr(jax.nn, name) for name in names}
    functions["gelu"] = lambda x: jax.nn.gelu(x, approximate=False)
    want = {name: jax.vmap(jax.value_and_grad(f))(xs) for name, f in functions.items()}
    close(build(f"entry main(xs: []f32) {{{fields}}} = {{{values}}}")(xs), want)


def test_softmax_takes_masks_and_large_logits(build):
    main = build("""entry main(xs: []f32) ([]f32, []f32, f32, []f32) =
      (nn.softmax(xs), nn.log_softmax(xs), nn.logsumexp(xs), grad(nn.cross_entropy(_, 0), xs))""")
    xs = np.float32([1000, -np.inf, 1001, 1001, -1000])
    slope = jax.grad(lambda xs: -jax.nn.log_softmax(xs)[0])(xs)
    close(main(xs), (jax.nn.softmax(xs), jax.nn.log_softmax(xs), jax.nn.logsumexp(xs), slope))
    assert main(np.float32([-np.inf, -np.inf]))[2] == -np.inf


def gate(p, h, x):
    return x @ p["wx"] + h @ p["wh"] + p["b"]


def gru(p, h, x):
    reset, update = (jax.nn.sigmoid(gate(p[name], h, x)) for name in ("reset", "update"))
    return update * h + (1 - update) * jnp.tanh(gate(p["candidate"], reset * h, x))


def lstm(p, state, x):
    z = {name: gate(weights, state["hidden"], x) for name, weights in p.items()}
    cell = jax.nn.sigmoid(z["forget"]) * state["cell"]
    cell += jax.nn.sigmoid(z["input"]) * jnp.tanh(z["candidate"])
    return {"hidden": jax.nn.sigmoid(z["output"]) * jnp.tanh(cell), "cell": cell}


@pytest.mark.parametrize(
    "name, weights, cell, start",
    [
        ("rnn", "gate", lambda p, h, x: jnp.tanh(gate(p, h, x)), "h"),
        ("gru", "gru", gru, "h"),
        ("lstm", "lstm", lstm, "{hidden = h, cell = h}"),
    ],
)
def test_cells_and_their_gradients(build, name, weights, cell, start):
    main = build(f"""type weights = nn.{weights}<[], [], f32>
      entry main(h: []f32, xs: [][]f32) (weights, (f32, weights)) =
        let p = nn.{name}_init(random.key(1), 3, 4)
        let total(p) = tree_reduce((+), 0.0, foldl(nn.{name}_cell(p, _, _), {start}, xs)) in
        (p, value_and_grad(total, p))""")
    h, xs = normal(4), normal(5, 3)

    def total(p):
        state = h if start == "h" else {"hidden": h, "cell": h}
        final, _ = jax.lax.scan(lambda state, x: (cell(p, state, x), None), state, xs)
        return sum(leaf.sum() for leaf in jax.tree.leaves(final))

    p, got = main(h, xs)
    close(got, jax.value_and_grad(total)(p))


def test_adam_and_momentum_follow_their_recurrences(build):
    main = build("""entry main(x: []f32, grads: [][]f32) ([]f32, []f32) =
      let adam = loop (p, s) = (x, optim.adam_init(x)) for g in grads do optim.adam(0.1, p, g, s)
      let heavy = loop (p, v) = (x, optim.momentum_init(x)) for g in grads do
        optim.momentum(0.1, 0.8, p, optim.clip_by_norm(2.0, g), v) in
      (adam.0, heavy.0)""")
    x, grads = normal(5), normal(12, 5, seed=1)
    adam, heavy, mean, square, velocity = x, x, 0, 0, 0
    for t, g in enumerate(grads.astype(float), 1):
        mean, square = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g * g
        adam = adam - 0.1 * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
        velocity = 0.8 * velocity + g * min(1, 2 / np.linalg.norm(g))
        heavy = heavy - 0.1 * velocity
    close(main(x, grads), (adam, heavy))


@pytest.mark.parametrize("seed", [0, -5])
def test_keys_give_what_jax_gives(build, seed):
    main = build("""entry main(seed: i32) ([](u32, u32), []u32, []f32) =
      let key = random.fold_in(random.key(seed), 9) in
      (random.split(key, 3), random.bits(key, 7), random.uniform(key, 7))""")
    keys, bits, uniform = main(seed)
    key = jax.random.fold_in(jax.random.key(seed), 9)
    np.testing.assert_array_equal(np.stack(keys, 1), jax.random.key_data(jax.random.split(key, 3)))
    np.testing.assert_array_equal(bits, jax.random.bits(key, (7,)))
    np.testing.assert_array_equal(uniform, jax.random.uniform(key, (7,)))


def test_distributions_have_their_shapes(build):
    from scipy import stats

    main = build("""entry main(n: i32) ([]f32, []i32, []bool, []i32) =
      let keys = random.split(random.key(0), 4) in
      (random.normal(keys[0], n), random.integers(keys[1], n, -3, 4),
       random.bernoulli(keys[2], n, 0.2), random.permutation(keys[3], 100))""")
    gaussian, integers, flips, order = main(20_000)
    assert stats.kstest(gaussian, "norm").pvalue > 0.01
    values, counts = np.unique(integers, return_counts=True)
    assert list(values) == list(range(-3, 4)) and stats.chisquare(counts).pvalue > 0.01
    assert stats.binomtest(int(flips.sum()), len(flips), 0.2).pvalue > 0.01
    assert sorted(order) == list(range(100)) != list(order)


def test_statistics(build):
    main = build("""entry main(xs: []f32, ys: []f32) ([]f32, []f32, []i32) =
      let {slope, intercept} = stats.linear_fit(xs, ys) in
      ([stats.std(xs), stats.sample_variance(xs), stats.correlation(xs, ys), slope, intercept],
       stats.quantiles([0.0, 0.3, 0.5, 1.0], xs), stats.histogram(5, 99.0, 101.0, xs))""")
    xs = normal(200) + 100
    ys = xs + normal(200, seed=1)
    x, y = xs.astype(float), ys.astype(float)
    figures = np.array([x.std(), x.var(ddof=1), np.corrcoef(x, y)[0, 1], *np.polyfit(x, y, 1)])
    want = figures, np.quantile(x, [0, 0.3, 0.5, 1]), np.histogram(x, 5, (99, 101))[0]
    close(main(xs, ys), want, 1e-4)
    for spoiled in (np.float32([]), np.float32([1, np.nan, 2])):
        assert np.isnan(np.concatenate(main(spoiled, spoiled)[:2])).all()


def parts(z):
    return np.float32(z.real), np.float32(z.imag)


def test_fft_of_any_length(build):
    main = build("entry main(xs: [](f32, f32)) [](f32, f32) = fft.fft(xs)")
    for n in (1, 2, 3, 4, 8, 12, 97, 128, 256):
        z = normal(n) + 1j * normal(n, seed=1)
        close(main(parts(z)), parts(np.fft.fft(z)), 1e-4)
    assert main(parts(np.zeros(0)))[0].shape == (0,)


def test_fft_in_two_dimensions(build):
    main = build("entry main(xs: [][](f32, f32)) [][](f32, f32) = fft.ifft2(xs)")
    z = normal(4, 6) + 1j * normal(4, 6, seed=1)
    close(main(parts(z)), parts(np.fft.ifft2(z)))


def test_real_transforms_and_convolution(build):
    main = build("""entry main<[n]>(xs: [n]f32, ys: []f32) ([](f32, f32), []f32, []f32) =
      (fft.rfft(xs), fft.irfft(n, fft.rfft(xs)), fft.convolve(xs, ys))""")
    for n, m in ((1, 1), (2, 1), (7, 3), (12, 5), (16, 17)):
        xs, ys = normal(n), normal(m, seed=1)
        close(main(xs, ys), (parts(np.fft.rfft(xs)), xs, np.convolve(xs, ys)))


def test_gradients_of_transforms(interpret):
    main = interpret("""entry main(xs: []f32) []f32 =
      grad(|xs| sum(map(|(a, b)| a * b * b, fft.rfft(fft.convolve(xs, xs[1..])))), xs)""")

    def reference(xs):
        spectrum = jnp.fft.rfft(jnp.convolve(xs, xs[1:]))
        return (spectrum.real * spectrum.imag**2).sum()

    xs = normal(7) / 2
    close(main(xs), jax.jit(jax.grad(reference))(xs), 1e-4)
