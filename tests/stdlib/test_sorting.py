"""Sorts, on either side of each size at which the method changes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

import wyn
from wyn.simulator.program import simulate

SIZES = [0, 1, 16, 17, 33, 100, 256, 257, 1024, 2500]


def awkward_floats(rng, *shape):
    return rng.choice(np.float32([0.0, -0.0, np.nan, np.inf, -np.inf, 1, 1 + 2**-23, -2.5]), shape)


def test_a_sort_is_stable_down_to_the_signs_of_zeros(build, rng):
    entry = build("entry main(xs: []f32) ([]f32, []i32) = (sort(xs), argsort(xs))").main
    for n in SIZES:
        xs = awkward_floats(rng, n)
        ordered, order = entry(xs)
        assert_array_equal(order, np.argsort(xs, kind="stable"))
        assert_array_equal(ordered.view(np.uint32), xs[order].view(np.uint32))


@pytest.mark.parametrize("kind", ["i8", "u16", "i64"])
def test_every_digit_of_a_key_counts(rng, kind):
    entry = wyn.compile(f"entry main(xs: []{kind}) []i32 = argsort(xs)", "interp").main
    limits = np.iinfo(f"{kind[0]}{int(kind[1:]) // 8}")
    for n in [5, 200, 300]:
        xs = rng.integers(limits.min, limits.max, n, limits.dtype) >> rng.integers(0, 8, n, "u1")
        assert_array_equal(entry(xs), np.argsort(xs, kind="stable"))


def test_rows_are_sorted(build, rng):
    entry = build("entry main(rows: [][]f32) [][]f32 = map(sort, rows)").main
    for shape in [(300, 70), (3, 1100)]:
        rows = rng.normal(size=shape).astype(np.float32)
        assert_array_equal(entry(rows), np.sort(rows))


@pytest.mark.parametrize("n", [9, 300])
def test_derivatives_follow_the_stable_order(rng, n):
    entry = wyn.compile(
        """
        entry main<[n]>(xs: [n]f32, ws: [n]f32) ([]f32, []f32) =
          (jvp(sort, xs, ws), grad(|xs| sum(map2((*), sort(xs), ws)), xs))
        """,
        "interp",
    ).main
    xs, ws = rng.integers(0, 5, n).astype(np.float32), np.arange(n, dtype=np.float32)
    order = np.argsort(xs, kind="stable")
    assert_array_equal(entry(xs, ws), (ws[order], np.argsort(order)))


LONG_SORTS = """
entry main<[n]>(xs: [n]f32, wide: [n]i64, small: [n]u8, rows: [][]i32)
  ([]f32, []i32, [](u8, i64), [][]i32) =
  (sort(xs), argsort(xs), sort(zip(small, wide)), map(sort, rows))
"""


def long_sorts(rng, n):
    """Arguments that fill several blocks, the last in part, and what they sort to."""
    xs = np.where(rng.random(n) < 0.3, awkward_floats(rng, n), rng.normal(size=n).astype("f4"))
    wide, small = rng.integers(-(2**62), 2**62, n), rng.integers(0, 256, n, np.uint8)
    rows = rng.integers(-300, 300, (3, n // 8), np.int32)
    order, by_pairs = np.argsort(xs, kind="stable"), np.lexsort((wide, small))
    arguments = {"xs": xs, "wide": wide, "small": small, "rows": rows}
    return arguments, (xs[order], order, (small[by_pairs], wide[by_pairs]), np.sort(rows))


def test_blocks_are_sorted_together(build, rng):
    arguments, expected = long_sorts(rng, 17 * 2048 + 5)
    assert_equal(build(LONG_SORTS).main(**arguments), expected)


def test_blocks_are_sorted_together_natively(rng):
    entry = wyn.compile(LONG_SORTS, "cpu").main
    for n in [2049, 257 * 2048 + 5]:
        arguments, expected = long_sorts(rng, n)
        assert_equal(entry(**arguments), expected)


def test_the_workgroups_of_a_sort_do_not_race(rng):
    arguments, expected = long_sorts(rng, 9 * 2048 + 5)
    assert_equal(simulate(LONG_SORTS, arguments).result, expected)


def test_a_workgroup_of_any_width_keeps_running_counts(build):
    source = """
        entry main(keys: []i32) []i32 = loop keys for _ < 2 do
          let count(counts, key) =
            let seen = counts[key & 7] in (counts with [key & 7] = seen + 1, seen) in
          keys + scan_carry(count, replicate(8, 0), keys).1
        """
    keys = np.arange(100, dtype=np.int32) % 5
    assert_array_equal(build(source).main(keys), wyn.compile(source, "interp").main(keys))
