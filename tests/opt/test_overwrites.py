"""A step that changes a part of an array does not copy the whole, however it is written."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import wyn
from wyn.simulator.program import simulate

STEPS = {
    "a swap of elements": "a with [i, j] = a[j, i] with [j, i] = a[i, j]",
    "a swap of rows": "let (r, s) = (a[i], a[j]) in a with [i] = s with [j] = r",
    "a swap in a branch": "if j > i then a with [i] = a[j] with [j] = a[i] else a",
    "a row from another": "a with [i] = a[j]",
    "a rotation of two rows": """let (u, v) = (a[i], a[j]) in
        a with [i] = 0.8 * u + 0.6 * v with [j] = 0.8 * v - 0.6 * u""",
    "a proposal that may be refused": """let flipped = a with [i, j] = -a[i, j] in
        if a[j, i] < 0.5 then flipped else a""",
}


def source_of(step):
    return f"""entry main<[n]>(a: [n][n]f32, js: []i32) [][]f32 =
        loop a for i < length(js) do let j = js[i] in {step}"""


@pytest.fixture
def arguments(rng):
    return {"a": rng.random((150, 150), np.float32), "js": rng.integers(0, 150, 12, np.int32)}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_a_step_touches_only_its_part(arguments, step):
    expected = wyn.compile(source_of(step), "interp").main(**arguments)
    simulation = simulate(source_of(step), arguments)
    assert_allclose(simulation.result, expected, atol=1e-6)
    assert_allclose(wyn.compile(source_of(step), "cpu").main(**arguments), expected, atol=1e-6)
    assert sum(each.bytes_stored for each in simulation.dispatches) < arguments["a"].nbytes


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_what_needs_both_arrays_still_sees_both(arguments, backend):
    source = source_of("let b = a with [i] = a[j] in if b[i, 0] > a[i, 0] then b else a + b")
    expected = wyn.compile(source, "interp").main(**arguments)
    assert_allclose(wyn.compile(source, backend).main(**arguments), expected, rtol=1e-6)
