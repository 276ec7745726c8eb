"""The factorizations and solves of 10,000 matrices of 4 rows."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

TOLERANCE = 1e-4


def arguments(scale: float) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    a = rng.uniform(-0.5, 0.5, (max(1, round(10_000 * scale)), 4, 4)) + 3 * np.eye(4)[::-1]
    return a.astype(np.float32), (a @ a.swapaxes(1, 2)).astype(np.float32)


def eigh(_: Any, definite: Any) -> Any:
    w, v = jnp.linalg.eigh(definite)
    return w, v**2 @ w


def svd(a: Any, _: Any) -> Any:
    u, s, vt = jnp.linalg.svd(a)
    return s, u**2 @ s, s @ vt**2


EACH = {
    "cholesky": lambda _, definite: jnp.linalg.cholesky(definite),
    "solve": lambda a, definite: jnp.linalg.solve(a, definite[0]),
    "inv": lambda a, _: jnp.linalg.inv(a),
    "det": lambda a, _: jnp.linalg.det(a),
    "qr": lambda a, _: jnp.linalg.qr(a),
    "eigh": eigh,
    "svd": svd,
}
RIVALS = {name: {"jax": jax.jit(jax.vmap(function))} for name, function in EACH.items()}
