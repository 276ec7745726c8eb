"""The GPU family's shapes at awkward sizes: free of races, and right on the adapter too."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

import wyn
from wyn.runtime import device
from wyn.simulator.program import simulate
from wyn.target import Family


def floats(*shape):
    return np.random.default_rng(shape).integers(-8, 9, shape).astype(np.float32)


def wrapped_and_clamped(a):
    return (
        np.roll(a, 1, 1)
        + np.roll(a, -2, 2)
        + a[:, :, :1]
        + np.pad(a, [(0, 0), (0, 1), (0, 0)])[:, 1:]
    )


def row_peaks(starts, xs):
    return [xs[a:b].max(initial=-np.inf) + xs[a:b].sum() for a, b in pairwise(starts)]


CASES = {
    "a batched product with an epilogue": (
        """(a: [][][]f32, b: [][][]f32) [][][]f32 =
          map2(|a, b| map(|r| map(|c| max(sum(map2((*), r, c)), 1.0), transpose(b)), a), a, b)""",
        {"a": floats(2, 37, 21), "b": floats(2, 21, 70)},
        lambda a, b: np.maximum(a @ b, 1),
    ),
    "a long product that is no sum": (
        """(a: [][]f32, b: [][]f32) [][]f32 =
          map(|r| map(|c| minimum(map2(|x, y| x * x + abs(x - y), r, c)), b), a)""",
        {"a": floats(17, 333), "b": floats(9, 333)},
        lambda a, b: (a[:, None] ** 2 + abs(a[:, None] - b)).min(2),
    ),
    "a stencil that wraps, stops and strays": (
        """<[k], [n], [m]>(a: [k][n][m]f32) [][][]f32 = tabulate(k, |p| tabulate_2d(n, m, |i, j|
          a[p, (i + n - 1) % n, j] + a[p, i, (j + 2) % m] + a[p, i, 0]
            + (if i + 1 < n then a[p, i + 1, j] else 0.0)))""",
        {"a": floats(2, 19, 70)},
        wrapped_and_clamped,
    ),
    "a transposition": (
        "(a: [][]f32) [][]f32 = map(map((* 2.0), _), transpose(a))",
        {"a": floats(67, 21)},
        lambda a: 2 * a.T,
    ),
    "scans of a few long columns": (
        "(a: [][]f32) ([]f32, [][]f32) = (map(sum, transpose(a)), map(cumsum, transpose(a)))",
        {"a": floats(9001, 3)},
        lambda a: (a.sum(0), a.cumsum(0).T),
    ),
    "a scan and a filter": (
        "(xs: []f32) ([]f32, []f32) = (cumsum(xs), filter((> 1.0), reverse(xs)))",
        {"xs": floats(9001)},
        lambda xs: (xs.cumsum(), xs[::-1][xs[::-1] > 1]),
    ),
    "rows with a NaN": (
        "(a: [][]f32) [][]f32 = map(|r| let top = maximum(r) in cumsum(map(|x| x - top, r)), a)",
        {"a": np.where(np.eye(300, 301, 299), np.nan, floats(300, 301))},
        lambda a: (a - a.max(1, keepdims=True)).cumsum(1),
    ),
    "uneven rows": (
        """(starts: []i32, xs: []f32) []f32 = tabulate(length(starts) - 1, |r|
          let row = xs[starts[r]..starts[r + 1]] in maximum(row) + sum(row))""",
        {"starts": np.int32([0, 0, 5, 70_000, 70_257, 70_300, 140_001]), "xs": floats(140_001)},
        row_peaks,
    ),
    "long rows that overlap": (
        "(starts: []i32, xs: []f32) []f32 = map(|s| sum(xs[s..length(xs)]), starts)",
        {"starts": np.int32([3, 0, 139_000, 7]), "xs": floats(140_001)},
        lambda starts, xs: [xs[s:].sum() for s in starts],
    ),
}


@pytest.mark.parametrize(("source", "arguments", "expected"), CASES.values(), ids=CASES)
def test_a_shape(source, arguments, expected):
    source, wanted = f"entry main{source}", expected(**arguments)
    target = replace(device.current_target(), family=Family.GPU, pairs_words=False)
    on_adapter = wyn.compile(source, "gpu", target=target).main(**arguments)
    for result in (simulate(source, arguments).result, on_adapter):
        pairs = (
            zip(result, wanted, strict=True) if isinstance(wanted, tuple) else [(result, wanted)]
        )
        for got, want in pairs:
            assert_allclose(got, want)


@pytest.mark.parametrize(("backend", "portable"), [("gpu", "0"), ("gpu", "1"), ("cpu", "0")])
def test_a_crowded_bin_keeps_its_digits(backend, portable, monkeypatch):
    monkeypatch.setenv("WYN_PORTABLE", portable)
    source = "entry main(ks: []i32, vs: []f32) []f32 = hist(replicate(9000, 1.0), (+), 0.0, ks, vs)"
    entry = wyn.compile(source, backend).main
    totals = entry(np.full(500_000, 7, np.int32), np.full(500_000, 0.1, np.float32))
    assert_allclose(totals, np.where(np.arange(9000) == 7, 50_001, 1), rtol=1e-4)


@pytest.mark.parametrize("backend", ["gpu", "cpu"])
def test_a_sum_of_halves_keeps_its_digits(backend):
    source = "entry main(xs: []f16) (f16, []f16) = (reduce((+), 0.0, xs), scan((+), 0.0, xs))"
    total, prefixes = wyn.compile(source, backend).main(np.full(3000, 0.1, np.float16))
    assert_allclose([*prefixes, total], float(np.float16(0.1)) * np.r_[1:3001, 3000], rtol=1e-3)
