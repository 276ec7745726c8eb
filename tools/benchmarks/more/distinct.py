"""The distinct values of a column of widely spread keys, with their counts."""

import numpy as np

TOLERANCE = 0


def arguments(scale):
    rng = np.random.default_rng(0)
    n = round(2_000_000 * scale)
    return (rng.choice(rng.integers(0, 2**31, n // 10, np.int32), n),)


RIVALS = {"main": {"numpy": lambda keys: np.unique(keys, return_counts=True)}}
