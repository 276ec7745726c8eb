"""The programs in testfiles/examples, at small sizes, against answers found another way."""

import hashlib
import runpy
from itertools import count
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import wyn

EXAMPLES = Path(__file__).parents[2] / "testfiles" / "examples"


@pytest.fixture(params=["interp", "gpu"])
def load(request):
    return lambda name: wyn.load(EXAMPLES / f"{name}.wyn", backend=request.param)


def driver(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_sha256_digests(load):
    program = load("sha256")
    for size in (0, 55, 56, 130):
        message = bytes(range(size))
        words = program.digest(np.frombuffer(message, np.uint8))
        assert words.astype(">u4").tobytes() == hashlib.sha256(message).digest()


def test_sha256_finds_the_least_nonce(load):
    search, prefix = load("sha256").main, np.frombuffer(b"wyn", np.uint8)
    least = next(n for n in count(5) if hashlib.sha256(b"wyn" + n.to_bytes(4)).digest()[0] == 0)
    assert search(prefix, 8, 5, least + 500) == wyn.Variant("found", least)
    assert search(prefix, 8, 5, least - 5) == wyn.Variant("none")


def test_mandelbrot(load):
    program = load("mandelbrot")
    rows, columns = np.mgrid[:24, :32]
    c = (columns - 15.5) / 10 - 0.65 + 1j * (rows - 11.5) / 10
    z, steps = np.zeros_like(c), np.zeros(c.shape, int)
    for _ in range(20):
        inside = abs(z) <= 16
        z, steps = np.where(inside, z * z + c, z), steps + inside
    np.testing.assert_array_equal(program.steps(32, 24, 20), steps)
    np.testing.assert_array_equal(program.main(32, 24, 20).sum(axis=2) == 0, steps == 20)


SPHERES = [  # centre, radius, colour, mirror
    ([0, 1, 0], 1, [0.8, 0.8, 0.8], 0.85),
    ([-1.9, 0.7, -0.5], 0.7, [0.9, 0.1, 0.1], 0.15),
    ([1.8, 0.6, -0.7], 0.6, [0.1, 0.3, 0.9], 0.15),
    ([0.6, 0.3, -1.8], 0.3, [1, 0.7, 0.1], 0.3),
]


def unit(v):
    return np.divide(v, np.linalg.norm(v))


def hits(origin, direction):
    if direction[1] < 0:
        t = -origin[1] / direction[1]
        square = np.floor(origin + t * direction)[::2].sum() % 2
        yield t, np.array([0, 1, 0]), 0.45 + 0.7 * (square - 0.5) * np.exp(-0.004 * t * t), 0.2
    for centre, radius, colour, mirror in SPHERES:
        offset = origin - centre
        t = np.roots([1, 2 * offset @ direction, offset @ offset - radius**2]).min()
        if t.imag == 0 and t > 0:
            yield t, unit(offset + t * direction), np.array(colour), mirror


def radiance(origin, direction, depth):
    if depth == 0:
        return 0
    hit = min(hits(origin, direction), key=lambda hit: hit[0], default=None)
    if hit is None:
        height = np.sqrt(max(direction[1], 0))
        return (1 - height) * np.array([0.8, 0.85, 0.9]) + height * np.array([0.15, 0.35, 0.8])
    t, normal, colour, mirror = hit
    point, sun = origin + t * direction + 0.001 * normal, unit([-0.5, 0.8, -0.6])
    onward = direction - 2 * (direction @ normal) * normal
    lit = not list(hits(point, sun))
    diffuse = (1 - mirror) * colour * (0.15 + 0.85 * lit * max(normal @ sun, 0))
    return diffuse + lit * max(onward @ sun, 0) ** 60 + mirror * radiance(point, onward, depth - 1)


def test_raytracer(load):
    want = np.zeros((12, 20, 3))
    for row, column in np.ndindex(12, 20):
        direction = unit([(column - 9.5) / 12, (5.5 - row) / 12 - 0.22, 1.5])
        want[row, column] = radiance(np.array([0, 1.5, -6]), direction, 4)
    got = load("raytracer").main(20, 12, 1)
    np.testing.assert_allclose(got, np.sqrt(np.minimum(want, 1)), atol=1 / 255)


def test_nbody(load):
    program, rng = load("nbody"), np.random.default_rng(0)
    x, v, mass = rng.normal(size=(9, 3)), rng.normal(size=(9, 3)), rng.random(9)
    got = program.simulate({"position": x, "velocity": v, "mass": mass}, 0.01, 10)
    for _ in range(10):
        x = x + 0.005 * v
        offsets = x[None] - x[:, None]
        v = v + 0.01 * np.einsum("ijk,ij->ik", offsets, mass * ((offsets**2).sum(2) + 0.01) ** -1.5)
        x = x + 0.005 * v
    np.testing.assert_allclose([got["position"], got["velocity"]], [x, v], atol=1e-5)
    energy = program.main(32, 20)
    assert energy["after"] == pytest.approx(energy["before"], rel=1e-4)


def test_kmeans(load):
    from sklearn.cluster import KMeans

    points = np.random.default_rng(0).normal(size=(120, 3))
    want = KMeans(4, init=points[:4], n_init=1, tol=0).fit(points)
    got = load("kmeans").main(points, 4, 100)
    np.testing.assert_array_equal(got["labels"], want.labels_)
    np.testing.assert_allclose(got["centres"], want.cluster_centers_, atol=1e-5)


def test_life(load):
    board = np.random.default_rng(0).random((13, 17)) < 0.4
    got = load("life").main(board, 9)
    for _ in range(9):
        block = sum(np.roll(board, (i - 1, j - 1), (0, 1)) for i, j in np.ndindex(3, 3))
        board = (block == 3) | (board & (block == 4))
    assert board.any()
    np.testing.assert_array_equal(got, board)


def check_first_step(step, loss, params, limit=np.inf):
    """After one step of Adam, its running mean is a tenth of the gradient."""
    state, error = step
    want, grads = jax.value_and_grad(loss)(params)
    leaves = np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(grads)])
    leaves *= min(1, limit / np.linalg.norm(leaves))
    got = np.concatenate([10 * leaf.ravel() for leaf in jax.tree.leaves(state["adam"]["mean"])])
    assert error == pytest.approx(float(want), rel=1e-4)
    np.testing.assert_allclose(got, leaves, atol=1e-4 * abs(leaves).max())


def test_lstm_gradient(load):
    program = load("lstm")
    state, (sequences, sums) = program.start(0, 4), program.batch(1, 5, 6)
    np.testing.assert_allclose(sequences.prod(axis=2).sum(axis=1), sums, rtol=1e-6)

    def loss(model):
        h = c = jnp.zeros((5, 4))
        for x in sequences.swapaxes(0, 1):
            z = {name: x @ p["wx"] + h @ p["wh"] + p["b"] for name, p in model["memory"].items()}
            c = jax.nn.sigmoid(z["forget"]) * c
            c += jax.nn.sigmoid(z["input"]) * jnp.tanh(z["candidate"])
            h = jax.nn.sigmoid(z["output"]) * jnp.tanh(c)
        return jnp.mean(((h @ model["readout"]["w"] + model["readout"]["b"])[:, 0] - sums) ** 2)

    check_first_step(program.train(state, 1, 5, 6), loss, state["model"], limit=1)


def test_digits_gradient(load):
    program, rng = load("digits"), np.random.default_rng(0)
    state, images, labels = program.start(0, 8), rng.random((32, 64)), rng.integers(0, 10, 32)

    def loss(model):
        hidden = jax.nn.relu(images @ model["hidden"]["w"] + model["hidden"]["b"])
        logits = hidden @ model["output"]["w"] + model["output"]["b"]
        return -jax.nn.log_softmax(logits)[np.arange(32), labels].mean()

    check_first_step(program.epoch(state, images, labels, 1), loss, state["model"])


def test_wave_gradient(load):
    n, steps, program = 12, 100, load("wave")
    middle, angles = (n - 1) / 2, 2 * np.pi * (np.arange(32) + 0.5) / 32
    radius = np.hypot(*(np.mgrid[:n, :n] - middle)) / middle
    ring = np.rint(middle * (1 + 0.75 * np.array([np.sin(angles), np.cos(angles)]))).astype(int)
    heard = program.listen(np.full((n, n), 1.1), steps)

    def ramp(low, high):
        t = np.clip((radius - low) / (high - low), 0, 1)
        return t * t * (3 - 2 * t)

    def laplacian(u):
        p = jnp.pad(u, 1)
        return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u

    def loss(u):
        for _ in range(8):
            u = u + 0.2 * laplacian(u)
        speed = 1 + u * (1 - ramp(0.6, 0.7))

        def advance(state, t):
            (before, now), square = state, ((t - 35) / 11) ** 2
            after = now + (1 - 0.15 * ramp(0.78, 1.1)) * (now - before)
            after += (0.35 * speed) ** 2 * laplacian(now)
            after = after.at[*ring[:, 0]].add((1 - 2 * square) * jnp.exp(-square))
            return (now, after), after[*ring]

        _, sounds = jax.lax.scan(advance, (jnp.zeros((n, n)),) * 2, jnp.arange(steps))
        return ((sounds - heard) ** 2).mean(axis=1).sum()

    state = program.start(n)
    check_first_step(program.improve(state, heard), loss, state["unknowns"])


def test_kalman_likelihood(load):
    program, noise = load("kalman"), {"gust": 0.3, "sighting": 1.2}
    _, ys = program.simulate(noise, 0, 12)
    eye = np.eye(2)
    a, g, h = np.kron([[1, 1], [0, 0.95]], eye), np.kron([[0.5], [1]], eye), np.eye(2, 4)

    def surprise(noise):
        """With no filter: all the sightings together are one normal vector."""
        seen = [h @ np.linalg.matrix_power(a, k) for k in range(13)]
        start = np.vstack(seen[1:])
        gusts = np.block([[seen[i - j] @ g * (j <= i) for j in range(12)] for i in range(12)])
        covariance = start @ start.T + noise["gust"] ** 2 * gusts @ gusts.T
        covariance += noise["sighting"] ** 2 * np.eye(24)
        return (
            -jax.scipy.stats.multivariate_normal.logpdf(ys.ravel(), np.zeros(24), covariance) / 12
        )

    got, want = program.likelihood(noise, ys), jax.jit(jax.value_and_grad(surprise))(noise)
    np.testing.assert_allclose(jax.tree.leaves(got), jax.tree.leaves(want), rtol=1e-3)


def test_kalman_recovers_the_noise():
    found = wyn.load(EXAMPLES / "kalman.wyn", backend="cpu").main(2000)
    assert found["noise"] == pytest.approx({"gust": 0.2, "sighting": 1.5}, rel=0.1)
    assert found["tracked_error"] < 0.7 * found["seen_error"]


def test_transformer_gradient():
    program = wyn.load(EXAMPLES / "transformer.wyn", backend="interp")
    state, text = program.start(0, 5, 6, 8, 2), np.random.default_rng(0).integers(0, 5, 20)

    def dense(p, x):
        return x @ p["w"] + p["b"]

    def norm(x):
        return x / jnp.sqrt((x * x).mean(-1, keepdims=True) + 1e-6)

    def block(x, p):
        q, k, v = (
            dense(p["attention"][name], norm(x)).reshape(2, 6, 4, 2)
            for name in ("query", "key", "value")
        )
        mixed = jax.nn.dot_product_attention(q, k, v, is_causal=True)
        x += dense(p["attention"]["output"], mixed.reshape(x.shape))
        return x + dense(p["down"], jax.nn.gelu(dense(p["up"], norm(x)), approximate=False)), None

    def loss(model):
        windows = text[np.array([[1], [9]]) + np.arange(7)]
        x = model["letters"][windows[:, :-1]] + model["places"]
        x, _ = jax.lax.scan(block, x, model["blocks"])
        scores = jax.nn.log_softmax(dense(model["output"], norm(x)))
        return -jnp.take_along_axis(scores, windows[:, 1:, None], axis=2).mean()

    check_first_step(program.train(state, text, [1, 9], 100), jax.jit(loss), state["model"])


@pytest.mark.device
def test_lstm_learns():
    assert driver("train_lstm")["train"](rounds=300, length=8, units=8) < 0.02


@pytest.mark.device
def test_transformer_learns_a_cycle():
    loss, sample = driver("train_transformer")["train"]("abac" * 50, 150, 4, 8)
    assert loss < 0.15  # after a window's first `a`, either letter may come: log(2) / 8 at best
    assert sample.count("abac") > 40


@pytest.mark.device
def test_digits_are_read():
    assert driver("train_digits")["train"](epochs=10, units=64) >= 0.95


@pytest.mark.device
def test_wave_speed_is_recovered(tmp_path):
    names = driver("invert_wave")
    truth = names["hidden_field"](32)
    found = names["recover"](truth, steps=750, rounds=10)
    assert np.linalg.norm(found - truth) < 0.8 * np.linalg.norm(1 - truth)
    names["draw"](truth, found, tmp_path / "wave.png")
    assert (tmp_path / "wave.png").read_bytes().startswith(b"\x89PNG")
