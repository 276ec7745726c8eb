"""Every kernel that the host may choose gives the same answer."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wyn
from wyn.errors import LoopCutError
from wyn.runtime.gpu.executor import Executable


def integers(rng, *shape):
    return rng.integers(-9, 10, shape).astype(np.int32)


def test_a_map_is_right_for_every_remainder_of_its_run(build, rng):
    entry = build("entry main(a: [][]i32) [][]i32 = map(map(|x| 2 * x + 1, _), a)").main
    for shape in [*((1, m) for m in range(35)), (7, 9), (129, 513)]:
        a = integers(rng, *shape)
        assert_array_equal(entry(a), 2 * a + 1)


def test_merged_operators_keep_their_order_across_chunks_and_tiles(build, rng):
    entry = build("""
        def latest(a: i32, b: i32) i32 = if b == 0 then a else b
        entry main(xs: []i32) ([]i32, i32, []i32, []i32) =
          (scan(latest, 0, xs), reduce(latest, 0, xs), filter(|x| x > 3, xs), map((* 3), xs))
    """).main
    for n in [0, 1, 3, 4, 5, 1023, 1024, 1025, 4096, 4099, 70_001]:
        xs = integers(rng, n) * (rng.random(n) < 0.2)
        padded = np.append(0, xs)
        latest = padded[np.maximum.accumulate((padded != 0) * np.arange(n + 1))]
        for got, want in zip(entry(xs), [latest[1:], latest[-1], xs[xs > 3], 3 * xs], strict=True):
            assert_array_equal(got, want)


@pytest.mark.parametrize("kind", ["i32", "f32", "i64"])
def test_histograms_with_few_and_with_many_bins(build, rng, kind):
    entry = build(f"""
        entry main(bins: i32, is: []i32, xs: []{kind}) ([]{kind}, []{kind}) =
          (hist(replicate(bins, 1), (+), 0, is, xs),
           hist(replicate(bins, -99), max, {kind}.lowest, is, xs))
    """).main
    for bins, n in [(0, 9), (5, 20_000), (300, 3), (9000, 20_000)]:
        where, xs = rng.integers(-1, bins + 1, n), integers(rng, n)
        inside = (where >= 0) & (where < bins)
        sums, peaks = np.ones(bins), np.full(bins, -99)
        np.add.at(sums, where[inside], xs[inside])
        np.maximum.at(peaks, where[inside], xs[inside])
        assert_array_equal(entry(bins, where, xs), (sums, peaks))


def test_a_histogram_of_rows(build, rng):
    entry = build("""
        entry main<[d]>(bins: i32, is: []i32, rows: [][d]i32) [][d]i32 =
          let zero = replicate(d, 0) in hist(replicate(bins, zero), map2((+), _, _), zero, is, rows)
    """).main
    for bins, n, d in [(3, 500, 5), (700, 900, 9), (2, 4, 0)]:
        where, rows, want = rng.integers(0, bins, n), integers(rng, n, d), np.zeros((bins, d))
        np.add.at(want, where, rows)
        assert_array_equal(entry(bins, where, rows), want)


def test_a_map_around_a_loop_is_right_for_few_large_and_many_small_elements(build, rng):
    entry = build("""
        entry main(rows: [][]i32) [][]i32 =
          map(|row| loop row for t < 3 do let top = maximum(row) in map(|x| top - x + t, row), rows)
    """).main
    for shape in [(2, 20_000), (300, 200), (500, 3)]:
        want = rows = integers(rng, *shape)
        for t in range(3):
            want = want.max(1, keepdims=True) - want + t
        assert_array_equal(entry(rows), want)


def test_a_local_array_that_outgrows_its_scratch_is_given_more(build):
    entry = build("""
        entry main(ks: []i32) []i32 =
          map(|k| let xs = loop xs = [k] for i < k do xs ++ map((+ 1), xs)
                  in sum(xs) + length(xs), ks)
    """).main
    ks = np.array([0, 3, 10, 1, 7])
    assert_array_equal(entry(ks), (ks + 1) * 2**ks + ks * 2**ks // 2)


def test_packed_bindings_hold_every_width(build, rng):
    kinds = ["i64", "u8", "bool", "f32", "i16", "u64"] * 2
    entry = build(f"""
        entry main({", ".join(f"a{k}: []{kind}" for k, kind in enumerate(kinds))}, is: []i32)
            []({", ".join(kinds)}) =
          map(|i| ({", ".join(f"a{k}[i]" for k in range(len(kinds)))}), is)
    """).main
    dtypes = [np.int64, np.uint8, bool, np.float32, np.int16, np.uint64] * 2
    arrays = [rng.integers(0, 2**62, 5 + k).astype(dtype) for k, dtype in enumerate(dtypes)]
    where = rng.integers(0, 5, 77)
    for got, array in zip(entry(*arrays, where), arrays, strict=True):
        assert_array_equal(got, array[where])


def test_a_long_chain_of_branches_checks_only_the_one_taken(build):
    chain = "".join(f"if k == {k} then xs[k + {k}] else " for k in range(150))
    entry = build(f"entry main(xs: []i32, ks: []i32) []i32 = map(|k| {chain} -1, ks)").main
    xs = np.arange(200)
    assert_array_equal(entry(xs, [0, 40, 99, 500]), [0, 80, 198, -1])
    with pytest.raises(wyn.RunError, match="200"):
        entry(xs, [100])


def test_a_large_scalar_function_is_called_and_not_copied(build):
    levels = "".join(f"def f{k}(x: u32) u32 = f{k - 1}(f{k - 1}(x) + {k})\n" for k in range(1, 9))
    source = f"def f0(x: u32) u32 = (x ^ (x >> 3)) * 5\n{levels}"
    entry = build(f"{source} entry main(xs: []u32) []u32 = map(f8, xs)").main

    def f(k, x):
        return f(k - 1, f(k - 1, x) + np.uint32(k)) if k else (x ^ (x >> 3)) * np.uint32(5)

    xs = np.arange(9, dtype=np.uint32)
    assert_array_equal(entry(xs), f(8, xs))
    assert "fn f7_1(" in entry.wgsl


def test_an_extern_takes_and_gives_vectors(build, tmp_path):
    linked = tmp_path / "turn.wgsl"
    linked.write_text("fn turn(v: vec2f, k: f32) -> vec2f { return vec2f(-v.y, v.x) * k; }")
    source = """
        #[linked("turn")] extern turn(v: vec2f32, k: f32) vec2f32
        entry main(vs: []vec2f32) []vec2f32 = map(turn(_, 2.0), vs)
    """
    assert_array_equal(build(source, link=[linked]).main([[1, 2], [3, 4]]), [[-4, 2], [-8, 6]])
    with pytest.raises(wyn.Error, match="turn"):
        build(source).main([[1, 2]])


def test_a_fault_ends_the_loops_that_its_arbitrary_values_would_keep_running(build):
    entry = build("""
        entry main(xs: []i32, k: i32) ([]i32, []i32) =
          let starts = scan((+), 0, map(|i| xs[i + k], indices(xs)))
          in (starts, map(|x| loop x while x != 1 do (if x > 0 then x - 1 else x), starts))
    """).main
    assert_array_equal(entry([3, 4], 0)[1], [1, 1])
    with pytest.raises(wyn.RunError):
        entry([-3, -4], 1)


@pytest.mark.parametrize("body", ["relax(rows[0])", "flatten(map(relax, rows))"])
def test_a_loop_that_the_driver_cuts_runs_again_on_the_host(build, body, monkeypatch):
    source = f"""
        def relax(xs: []i32) []i32 = loop xs for t < 50 do map2((-), map((* 2), xs), rotate(t, xs))
        entry main(rows: [][]i32) []i32 = {body}
    """
    rows, entry, call = np.arange(120).reshape(3, 40) ** 2, build(source).main, Executable.call

    cuts = [LoopCutError("cut") for _ in range(2)]  # Pausing is the first remedy.

    def cut_twice(*args):
        if cuts:
            raise cuts.pop()
        return call(*args)

    assert max(kernel.dispatches for kernel in entry.profile(rows)) == 1
    monkeypatch.setattr(Executable, "call", cut_twice)
    np.testing.assert_array_equal(entry(rows), wyn.compile(source, "interp").main(rows))
    assert max(kernel.dispatches for kernel in entry.profile(rows)) == 50


@pytest.mark.parametrize("term", ["x * y + y * 0.0", "x * y + (y - y)", "y * 0.0", "y * f32.inf"])
def test_a_tiled_sum_keeps_its_nans(build, rng, term):
    source = f"""
        entry main<[k]>(a: [][k]f32, b: [k][]f32) [][]f32 =
          map(|r| map(|c| sum(map2(|x, y| {term}, r, c)) + r[0], transpose(b)), a)
    """
    a, b = rng.random((32, 8), np.float32), rng.random((8, 32), np.float32)
    b[3, 5], b[2, 9] = np.inf, 0
    expected = wyn.compile(source, "interp").main(a, b)
    np.testing.assert_allclose(build(source).main(a, b), expected, rtol=1e-5)


@pytest.mark.parametrize("key", [-1, 2, 3])
@pytest.mark.parametrize("operator", ["(+)", "max", "|a, b| a + b + a * b"])
def test_a_constant_key_may_be_out_of_range(build, key, operator):
    source = f"""entry main(xs: []i32) []i32 =
        reduce_by_index([0, 0, 0], {operator}, 0, map(|_| {key}, xs), xs)"""
    xs = np.arange(50)
    np.testing.assert_array_equal(build(source).main(xs), wyn.compile(source, "interp").main(xs))


@pytest.mark.parametrize("shape", [(1, 4), (5, 8), (37, 44), (36, 45)])
def test_a_slice_update_leaves_its_neighbours_alone(shape, build, rng):
    entry = build("""
        entry main<[n], [m]>(a: [n][m]i32, ks: [][4]i32) [n][m]i32 =
          loop a for k in ks do
            let a = a with [k[0]..k[1], k[2]..k[3]] = a[k[0]..k[1], k[2]..k[3]] * 3 + 1 in
            a with [k[0].., ..k[2]] = tabulate_2d(n - k[0], k[2], |i, j| i - j)
    """).main
    a = integers(rng, *shape)
    ks = np.hstack([np.sort(rng.integers(0, size + 1, (12, 2), np.int32)) for size in shape])
    expected = a.copy()
    for top, bottom, left, right in ks:
        expected[top:bottom, left:right] = expected[top:bottom, left:right] * 3 + 1
        expected[top:, :left] = np.subtract.outer(np.arange(shape[0] - top), np.arange(left))
    assert_array_equal(entry(a, ks), expected)


def test_elimination_updates_what_is_left_of_a_matrix(build, rng):
    entry = build("""
        entry main<[n]>(a: [n][n]i32) [n][n]i32 =
          loop a for k < n do
            let change = map(|f| map(|p| f * p, a[k, k + 1..]), a[k + 1.., k]) in
            a with [k + 1.., k + 1..] = a[k + 1.., k + 1..] - change
    """).main
    expected = (a := integers(rng, 100, 100)).copy()
    for k in range(100):
        expected[k + 1 :, k + 1 :] -= np.outer(expected[k + 1 :, k], expected[k, k + 1 :])
    assert_array_equal(entry(a), expected)
