"""Each way to fill a processor's vectors, with lanes left over, with and without masks."""

from dataclasses import replace

import numpy as np
import pytest

import wyn
from wyn.explain.calls import explain_call
from wyn.runtime.cpu import machine
from wyn.runtime.values import bind

ROWS = "m: [h][w]f32"
CASES = {
    "transposed in registers": ("transpose(m)", np.transpose),
    "in tiles of": ("linalg.matmul(m, transpose(m))", lambda m: m @ m.T),
    "lanes share": (
        "map(|r| cumsum(map((* maximum(r)), r)), m)",
        lambda m: (m * m.max(1)[:, None]).cumsum(1),
    ),
    "along axis 1": (
        "tabulate_2d(h, w, |i, j| m[i, max(j - 1, 0)] - m[i, (j + 3) % w])",
        lambda m: np.pad(m, ((0, 0), (1, 0)), "edge")[:, :-1] - np.roll(m, -3, 1),
    ),
    "along axis 0": (
        "map(|r| scan_states(|s, x| 0.5 * s + sin(x), 0.0, r).1, m)",
        lambda m: (
            np.sin(m) @ np.triu(0.5 ** np.abs(np.subtract.outer(*[np.arange(m.shape[1])] * 2)))
        ),
    ),
    "in vectors of": (
        "map(|r| tabulate(length(r) / 2, |j| r[2 * j] + r[length(r) - 1 - j]), m)",
        lambda m: m[:, :-1:2] + m[:, ::-1][:, : m.shape[1] // 2],
    ),
}


@pytest.fixture(params=["as it is", "without AVX-512"])
def target(request, monkeypatch):
    found = machine.current_target()
    if request.param != "as it is":
        if not found.processor.has_masks:
            pytest.skip("this processor has none to leave out")
        features = found.processor.features.replace("+avx512", "-avx512")
        found = replace(found, processor=replace(found.processor, features=features))
        monkeypatch.setattr(machine, "current_target", lambda: found)
    return found


@pytest.mark.parametrize("schedule", CASES)
def test_a_schedule_is_chosen_and_is_right(schedule, target, rng):
    body, expected = CASES[schedule]
    entry = wyn.compile(f"entry main({ROWS}) [][]f32 = {body}", "cpu").main
    m = rng.standard_normal((301, 203), np.float32)
    arguments = bind(entry.signature, [m], {})
    work = explain_call(entry.unit.program(), "main", target, [*arguments.sizes, m])
    assert schedule in work[0].schedule
    for part in (m, m[:67, :17].copy(), m[:1, :13].copy()):
        np.testing.assert_allclose(entry(part), expected(part), rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("length", [0, 1, 15, 16, 17, 4097, 100_003])
def test_filters_scans_and_ordered_reductions(length, target, rng):
    entry = wyn.compile(
        """
        def compose((a, b): (u32, u32), (c, d): (u32, u32)) = (a * c, b * c + d)
        entry main(xs: []u32) ([]u32, []u32, (u32, u32)) =
          (filter(|x| x % 3 == 0, xs), cumsum(xs), reduce(compose, (1, 0), map(|x| (x | 1, x), xs)))
        """,
        "cpu",
    ).main
    xs = rng.integers(0, 2**32, length, np.uint32)
    kept, sums, (_, offset) = entry(xs)
    total = 0
    for x in xs.tolist():
        total = (total * (x | 1) + x) % 2**32
    assert np.array_equal(kept, xs[xs % 3 == 0]) and np.array_equal(
        sums, xs.cumsum(dtype=np.uint32)
    )
    assert offset == total


@pytest.mark.parametrize("width", [3, 16, 37])
def test_histograms_of_rows_and_of_dear_keys(width, target, rng):
    entry = wyn.compile(
        """
        entry main<[w]>(ks: []i32, m: [][w]i32) ([][]i32, []i32) =
          let zero = replicate(w, 0) in
          (hist(replicate(5, zero), |a, b| a + b, zero, ks, m),
           hist(replicate(5, 0), (+), 0, map(|k| i32(round(log(exp(f32(k))))), ks), ks))
        """,
        "cpu",
    ).main
    ks, m = rng.integers(-1, 7, 20_001, np.int32), rng.integers(0, 9, (20_001, width), np.int32)
    rows, totals = entry(ks, m)
    assert np.array_equal(rows, [m[ks == k].sum(0) for k in range(5)])
    assert np.array_equal(totals, [k * (ks == k).sum() for k in range(5)])


def test_the_lanes_of_an_unrolled_loop_take_their_own_remainders():
    source = "entry main(ns: []i32) []i32 = map(|n| #[unroll(3)] loop s = 0 for i < n do s + i, ns)"
    ns = np.arange(-2, 200, dtype=np.int32) % 11
    assert np.array_equal(wyn.compile(source, "cpu").main(ns), ns * (ns - 1) // 2)


def test_a_transposed_row_does_not_ask_for_its_own_twin():
    source = "entry main(m: [][]i32) ([][]i32, []i32) = (transpose(m), map(sum, transpose(m)))"
    m = np.arange(20_011, dtype=np.int32)[None]
    turned, sums = wyn.compile(source, "cpu").main(m)
    assert np.array_equal(turned, m.T) and np.array_equal(sums, m[0])


@pytest.mark.parametrize("scalar", ["i8", "u16", "f16", "f32", "i64", "f64"])
def test_a_filter_of_each_width(scalar, target, rng):
    dtype = np.dtype(f"{scalar[0]}{int(scalar[1:]) // 8}")
    xs = rng.integers(-(2**62), 2**62, 1001)
    xs = (xs / 2**60 if dtype.kind == "f" else xs).astype(dtype)
    source = f"entry main(xs: []{scalar}) []{scalar} = filter((> 1), xs)"
    np.testing.assert_array_equal(wyn.compile(source, backend="cpu").main(xs), xs[xs > 1])
