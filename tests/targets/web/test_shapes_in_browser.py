"""Kernels with workgroup memory, through the browser's check that barriers are uniform."""

from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

from wyn.base.source import Source
from wyn.driver import pipeline
from wyn.target import Target

SOURCE = """
entry product(a: [][]i32, b: [][]i32) [][]i32 = linalg.matmul(a, b)
entry stencil<[n], [m]>(a: [n][m]i32) [][]i32 =
  tabulate_2d(n, m, |i, j| a[(i + 2) % n, j] + a[i, (j + m - 1) % m])
entry sorted(#[size_hint(3000)] xs: []i32) []i32 = sort(filter((> 0), xs))
"""


def test_staged_and_sliced_kernels(site, rng):
    checked = pipeline.load(Source("<source>", SOURCE), Path())
    site.load(
        pipeline.compile_entries(checked, list(checked.entries), Target(dispatch_work=1 << 16))
    )
    a, xs = rng.integers(-9, 9, (70, 70), np.int32), rng.integers(-99, 999, 3000, np.int32)
    for name, args, expected in [
        ("product", [a, a], a @ a),
        ("stencil", [a], np.roll(a, -2, 0) + np.roll(a, 1, 1)),
        ("sorted", [xs], np.sort(xs[xs > 0])),
    ]:
        assert_array_equal(site.call(name, checked.entries[name], args), expected)
