"""The factorizations and solves of a matrix of 500 rows. The scale multiplies its elements."""

from typing import Any

import numpy as np
from scipy import linalg  # type: ignore[import-untyped]

TOLERANCE = 2e-3


def arguments(scale: float) -> tuple[Any, Any]:
    """Two well conditioned matrices: one that needs pivoting, and a positive definite one."""
    rng, n = np.random.default_rng(0), max(4, round(500 * scale**0.5))
    a = rng.standard_normal((n, n)) / np.sqrt(n) + 3 * rng.permutation(np.eye(n))
    return a.astype(np.float32), (a @ a.T).astype(np.float32)


def eigh(_: Any, definite: Any) -> Any:
    w, v = linalg.eigh(definite, driver="evd")
    return w, v**2 @ w


def svd(a: Any, _: Any) -> Any:
    u, s, vt = linalg.svd(a)
    return s, u**2 @ s, s @ vt**2


RIVALS = {
    "cholesky": {"scipy": lambda _, definite: linalg.cholesky(definite, lower=True)},
    "solve": {"scipy": lambda a, definite: linalg.solve(a, definite[0])},
    "inv": {"scipy": lambda a, _: linalg.inv(a)},
    "lu": {"scipy": lambda a, _: linalg.lu(a)},
    "qr": {"scipy": lambda a, _: linalg.qr(a)},
    "lstsq": {"scipy": lambda a, definite: linalg.lstsq(a[:, : len(a) // 2], definite[0])[0]},
    "eigh": {"scipy": eigh},
    "svd": {"scipy": svd},
}
