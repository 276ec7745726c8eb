"""Solves and factorizations against NumPy and SciPy, and their derivatives against differences."""

import jax
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from numpy.testing import assert_allclose

import wyn


def definite(a):
    return a.T @ a + np.eye(a.shape[1])


def eigh(a):
    w, v = np.linalg.eigh((a + a.T) / 2)
    return w, v * v[0]


def svd(a):
    u, s, vt = np.linalg.svd(a, full_matrices=False)
    return u * u[0], s, vt * u[0, :, None]


def lower_solve(a):
    return scipy.linalg.solve_triangular(a, a.T, lower=True)


# An expression in `a`, its reference, and the shapes to try. Free signs are made to cancel.
SQUARE, ANY = [(1, 1), (4, 4), (18, 18)], [(1, 1), (4, 4), (12, 9), (3, 5)]
CASES = {
    "solve": ("linalg.solve(a, a * a)", lambda a: np.linalg.solve(a, a * a), SQUARE),
    "solve_lower": ("linalg.solve_lower(a, transpose(a))", lower_solve, SQUARE[:2]),
    "solve_upper": (
        "linalg.solve_upper(a, a[0])",
        lambda a: scipy.linalg.solve_triangular(a, a[0]),
        SQUARE[:2],
    ),
    "cholesky": (
        "linalg.cholesky(linalg.tril(a @ transpose(a)) + linalg.identity(n))",
        lambda a: np.linalg.cholesky(definite(a.T)),
        SQUARE,
    ),
    "cholesky_solve": (
        "linalg.cholesky_solve(linalg.cholesky(a @ transpose(a) + linalg.identity(n)), a)",
        lambda a: np.linalg.solve(definite(a.T), a),
        ANY[2:],
    ),
    "cg": (
        "linalg.cg(|v: []f64| a @ (v @ a) + v, a[.., 0], 1e-13)",
        lambda a: np.linalg.solve(definite(a.T), a[:, 0]),
        SQUARE[:2],
    ),
    "inv": ("linalg.inv(a)", np.linalg.inv, SQUARE),
    "det": ("linalg.det(a)", np.linalg.det, SQUARE),
    "slogdet": ("linalg.slogdet(a)", np.linalg.slogdet, SQUARE),
    "lu": ("linalg.lu(a)", scipy.linalg.lu, SQUARE),
    "qr": ("linalg.qr(a)", np.linalg.qr, ANY),
    "eigh": ("let (w, v) = linalg.eigh(a) in (w, map(|r| r * v[0], v))", eigh, SQUARE),
    "svd": (
        "let (u, s, vt) = linalg.svd(a) in "
        "(map(|r| r * u[0], u), s, map2(|r: []f64, x: f64| r * x, vt, u[0]))",
        svd,
        ANY,
    ),
    "lstsq": (
        "linalg.lstsq(a, a[.., 0] ** 2)",
        lambda a: np.linalg.lstsq(a, a[:, 0] ** 2)[0],
        ANY,
    ),
    "norm": (
        "linalg.norm(a[0]) * linalg.trace(a)",
        lambda a: np.hypot.reduce(abs(a[0])) * a.trace(),
        ANY,
    ),
}


def flat(tree):
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)])


@pytest.mark.parametrize("name", CASES)
def test_values_and_two_orders_of_derivative(interpret, rng, name):
    expression, reference, shapes = CASES[name]
    main = interpret(f"""
      def f<[n]>(a: [n][]f64) []f64 = tree_flatten({expression})
      entry main(a: [][]f64, d: [][]f64, w: []f64) ([]f64, []f64, ([][]f64, [][]f64)) =
        let (y, dy) = jvp2(f, a, d) in (y, dy, jvp2(vjp(f, _, w), a, d))""")
    for shape in shapes:
        a, d, e = rng.normal(size=(3, *shape))
        a += np.eye(*shape)[::-1]

        def moved(s, t, a=a, d=d, e=e):
            return flat(reference(a + s * d + t * e))

        w, h = rng.normal(size=moved(0, 0).shape), 1e-5
        y, tangent, (gradient, curvature) = main(a, d, w)
        assert_allclose(y, moved(0, 0), rtol=1e-9, atol=1e-11)
        assert_allclose(tangent, (moved(h, 0) - moved(-h, 0)) / (2 * h), rtol=1e-4, atol=1e-6)
        assert_allclose(
            np.vdot(gradient, e), w @ (moved(0, h) - moved(0, -h)) / (2 * h), 1e-4, 1e-6
        )
        mixed = moved(h, h) - moved(h, -h) - moved(-h, h) + moved(-h, -h)
        assert_allclose(np.vdot(curvature, e), w @ mixed / (4 * h * h), rtol=1e-3, atol=1e-3)


def awkward(rng, n):
    """Symmetric matrices that are known to trouble an iteration."""
    q = np.linalg.qr(rng.normal(size=(n, n)))[0]
    wilkinson = np.diag(abs(np.arange(n) - n // 2.0)) + np.eye(n, k=1) + np.eye(n, k=-1)
    grades = np.logspace(-12, 0, n)
    yield from (np.zeros((n, n)), np.eye(n), np.ones((n, n)), np.eye(n)[::-1], wilkinson)
    yield from (scipy.linalg.hilbert(n), q * (np.arange(n) % 2) @ q.T, np.outer(grades, grades))
    yield from (1e30 * wilkinson, 1e-30 * wilkinson)


def test_awkward_matrices_are_rebuilt_from_orthonormal_factors(interpret, rng):
    main = interpret("""type matrix = [][]f32
      entry main(a: matrix, b: matrix)
        (([]f32, matrix), (matrix, []f32, matrix), (matrix, matrix)) =
        (linalg.eigh(a), linalg.svd(b), linalg.qr(b))""")
    for a in awkward(rng, 9):
        b = np.triu(a, -2) * (np.arange(9) % 4 > 0)
        (w, v), (u, s, vt), (q, r) = jax.tree.map(np.float64, main(np.float32(a), np.float32(b)))
        for rebuilt, original in ((v * w @ v.T, a), (u * s @ vt, b), (q @ r, b)):
            assert_allclose(rebuilt, original, atol=5e-6 * abs(original).max())
        for vectors in (v, u, vt, q):
            assert_allclose(vectors.T @ vectors, np.eye(9), atol=5e-6)
        assert (np.diff(w) >= 0).all() and (np.diff(s) <= 0).all() and s[-1] >= 0


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_compiled_code_factors_by_panels(backend, rng):
    source = """entry main(a: [][]f32) []f32 = linalg.solve(reverse(linalg.cholesky(a)), a[0])"""
    a = definite(rng.normal(size=(40, 40)))
    want = np.linalg.solve(np.linalg.cholesky(a)[::-1], a[0])
    assert_allclose(wyn.compile(source, backend=backend).main(a), want, atol=1e-3)


def test_empty_and_spoiled_matrices(interpret):
    main = interpret("""entry main(a: [][]f32, b: []f32)
      (f32, []f32, []f32, []f32, []f32, [][]f32) =
      (linalg.det(a), linalg.solve(a, b), linalg.eigvalsh(a), linalg.svdvals(a), linalg.lstsq(a, b),
       linalg.qr(a).1)""")
    determinant, *others = main(np.zeros((0, 0)), [])
    assert determinant == 1 and flat(others).size == 0
    assert all(np.isnan(each).any() for each in main([[1, np.nan], [np.nan, 2]], [1, 1]))
    assert all(np.isnan(each).any() for each in main([[1, np.inf], [np.inf, 2]], [1, 1])[2:])


def test_singular_matrices_are_told_from_badly_scaled_ones(interpret):
    main = interpret("""entry main(a: [][]f32) ([][]f32, (f32, f32), (f32, [][]f32), [][]f32) =
      (linalg.inv(a), linalg.slogdet(a), value_and_grad(linalg.det, a), linalg.pinv(a))""")
    for a in (np.arange(1.0, 10).reshape(3, 3), np.array([[7.0, 3, 1], [2, 9, 4], [9, 12, 5]])):
        inverse, logarithm, (determinant, cofactors), pseudo = main(a)
        assert not np.isfinite(inverse).all() and logarithm == (0, -np.inf) and determinant == 0
        assert_allclose(cofactors, np.cross(np.roll(a, -1, 0), np.roll(a, -2, 0)), atol=1e-3)
        assert_allclose(pseudo, np.linalg.pinv(a), atol=1e-5)
    a = np.diag([1e15] * 3 + [1e-15] * 3) @ (np.eye(6) + np.eye(6, k=1))
    inverse, _, (determinant, _), _ = main(a)
    assert_allclose(inverse, np.linalg.inv(a), rtol=1e-5)
    assert_allclose(determinant, 1, rtol=1e-5)


def test_equal_eigenvalues_spoil_only_the_derivatives_of_their_vectors(interpret):
    values, vectors = interpret("""entry main(a: [][]f32) ([][]f32, [][]f32) =
      (grad(|a| sum(linalg.eigvalsh(a) ** 2), a), grad(|a| linalg.eigh(a).1[0, 1], a))""")(
        np.eye(2)
    )
    assert_allclose(values, 2 * np.eye(2))
    assert np.isnan(vectors).any()


def test_a_sparse_product_and_its_gradient(interpret, rng):
    a = scipy.sparse.random_array((6, 5), density=0.3, format="csr", dtype=np.float32, rng=rng)
    v, w = rng.normal(size=5), rng.normal(size=6)
    product, gradient = (
        interpret("""entry main(a: linalg.csr<f32>, v: []f32, w: []f32) ([]f32, []f32) =
      vjp2(linalg.csr_matvec(a, _), v, w)""")(
            {"starts": a.indptr, "columns": a.indices, "values": a.data}, v, w
        )
    )
    assert_allclose(product, a @ v, atol=1e-6)
    assert_allclose(gradient, w @ a, atol=1e-6)


def test_conjugate_gradients_that_fail_say_so(interpret):
    main = interpret("entry main(a: [][]f32) []f32 = linalg.cg(linalg.matvec(a, _), [1, 2], 1e-6)")
    with pytest.raises(wyn.RunError, match="did not reach"):
        main([[1, 5], [-5, 1]])
