"""Loops whose elements never meet, and histograms whose columns never do, are shared out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import wyn
from wyn.simulator.program import simulate

HEAD = "entry main<[t], [d]>(a: [d]f32, rows: [t][d]f32) []f32 ="
RECURRENCE = "scan_carry(|h, u| let h = tanh(a * h + u) in (h, h), zeros(d), rows).1"
BY_ELEMENT = {
    "arithmetic on arrays": "loop x = a for i < t do 0.5 * x + 0.4 * sin(x + f32(i))",
    "a matrix": "flatten(loop m = rows for _ < t do cos(m) * m + rows)",
    "a scalar carry": """let (x, s) = loop (x, s) = (a, 0.0) for _ < t do (cos(x + s), s + 0.1)
        in x ++ [s]""",
    "carries that change places": """let (x, y) = loop (x, y) = (a, -a) for row in rows do
        (y, cos(x) + row) in x ++ y""",
    "rows": f"flatten({RECURRENCE})",
    "a gradient": f"grad(|a| let hs = {RECURRENCE} in sum(flatten(hs * hs)), a)",
    "a check on a scalar": "loop x = a for i < t do 0.5 * x + rows[(i * 7) % t, 0]",
}
ENTANGLED = {
    "a neighbour": "loop x = a for _ < t do cos(rotate(1, x))",
    "one element": "loop x = a for _ < t do cos(x + x[0])",
    "a total": "loop x = a for _ < t do cos(x + mean(x))",
    "a transpose": "flatten(loop m = rows[..9, ..9] for _ < t do cos(transpose(m)))",
}


@pytest.fixture
def arguments(rng):
    return {"a": rng.random(70, np.float32), "rows": rng.random((12, 70), np.float32)}


@pytest.mark.parametrize("name", [*BY_ELEMENT, *ENTANGLED])
def test_a_loop_runs_by_element_only_if_the_elements_never_meet(build, arguments, name):
    source = f"{HEAD} {(BY_ELEMENT | ENTANGLED)[name]}"
    entry, expected = build(source).main, wyn.compile(source, "interp").main(**arguments)
    assert_allclose(entry(**arguments), expected, rtol=1e-4, atol=1e-5)
    assert_allclose(wyn.compile(source, "cpu").main(**arguments), expected, rtol=1e-4, atol=1e-5)
    is_shared_out = "a thread for each element runs" in entry.wgsl
    assert is_shared_out == (name in BY_ELEMENT)


def test_a_few_long_sequences_take_one_dispatch_and_do_not_race(rng):
    source = f"""entry main<[d]>(a: [d]f32, batch: [][][d]f32) [][][]f32 =
        map(|rows| {RECURRENCE}, batch)"""
    arguments = {"a": rng.random(20_000, np.float32), "batch": rng.random((2, 9, 20_000), "f4")}
    simulation = simulate(source, arguments)
    assert_allclose(simulation.result, wyn.compile(source, "interp").main(**arguments), rtol=1e-5)
    assert len(simulation.dispatches) <= 2


def test_a_check_in_a_loop_fails_even_if_there_are_no_elements(build):
    entry = build("entry main(a: []f32, k: []f32) []f32 = loop a for i < 20 do a * k[i]").main
    with pytest.raises(wyn.RunError, match="index 10 is out of bounds"):
        entry(np.ones(0, np.float32), np.ones(10, np.float32))


@pytest.mark.parametrize("shape", [(3,), (40,), (5, 9)])
def test_rows_are_added_into_bins_natively(rng, shape):
    axes = "[]" * len(shape)
    source = f"""
        def add(bins: []{axes}f32, keys: []i32, rows: []{axes}f32) []{axes}f32 =
          hist(bins, (+), zeros_like(bins[0]), keys, rows)
        entry main(bins: [][]{axes}f32, keys: []i32, rows: []{axes}f32) [][]{axes}f32 =
          [add(bins[0], keys, rows)] ++ map(add(_, keys, rows), bins[1..])
        """
    bins, rows = rng.random((3, 500, *shape), "f4"), rng.random((3000, *shape), "f4")
    keys, expected = rng.integers(-5, 505, 3000, np.int32), bins.copy()
    inside = (keys >= 0) & (keys < 500)
    for each in expected:
        np.add.at(each, keys[inside], rows[inside])
    assert_allclose(wyn.compile(source, "cpu").main(bins, keys, rows), expected, rtol=1e-5)


@pytest.mark.parametrize(
    "body",
    [
        "hist(zeros(3), (+), 0.0, map((% -3), iota(12)), v)",
        "grad(|v| sum(hist(zeros(3), (+), 0.0, map((% -3), iota(12)), v) ** 2.0), v)",
        """let larger(a: [2]f32, b: [2]f32) = if sum(a) >= sum(b) then a else b in
           flatten(hist(zeros_2d(3, 2), larger, [0.0, 0.0], map((% 3), iota(12)), rows))""",
    ],
)
def test_a_remainder_for_a_key_need_not_be_a_column(body):
    source = f"entry main(v: [12]f32) []f32 = let rows = map(|x| [x, 1.0], v) in {body}"
    v = np.arange(12, dtype=np.float32)
    assert_allclose(wyn.compile(source, "cpu").main(v), wyn.compile(source, "interp").main(v))
