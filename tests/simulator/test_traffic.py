"""The counts that `tools/bench traffic` prints. Each case also checks its result."""

import numpy as np
import pytest
from benchmarks.traffic import count, floats

from wyn.simulator.program import simulate


@pytest.mark.parametrize("name", ["four column sums", "a layer's gradient", "uneven rows"])
def test_few_results_of_much_work_still_fill_the_card(name):
    assert count(name).threads >= 65_536


def test_a_sort_takes_few_dispatches_and_stores_its_keys_in_runs():
    counts = count("sort")
    assert len(counts.dispatches) <= 20 and counts.bytes_moved <= 64 and counts.sector_ratio <= 1.3


@pytest.mark.parametrize("name", ["matrix product", "convolution"])
def test_a_contraction_stages_its_operands(name):
    counts = count(name)
    assert counts.bytes_loaded <= 0.15 and counts.total("bank_conflicts") == 0


@pytest.mark.parametrize(
    ("name", "most_bytes"),
    [
        ("row softmax", 12),
        ("five-point stencil", 10),
        ("scan", 12.1),
        ("filter", 10.1),
        ("transpose", 8),
    ],
)
def test_a_streaming_operator_moves_few_bytes_in_whole_sectors(name, most_bytes):
    counts = count(name)
    assert counts.bytes_moved <= most_bytes and counts.sector_ratio <= 1.3


@pytest.mark.parametrize(("columns", "width"), [(130, 256), (100, 128), (50, 64), (20, 32)])
def test_a_workgroup_is_no_wider_than_its_rows(columns, width):
    source = """entry main<[n]>(m: [n][n]f32, v: [n]f32) []f32 =
        loop v for _ < 3 do map(|x| x / sum(v), rotate(1, v) + m[0])"""
    m, v = floats(columns, columns) + 2, np.ones(columns, np.float32)
    simulation = simulate(source, {"m": m, "v": v})
    for _ in range(3):
        v = (np.roll(v, -1) + m[0]) / v.sum()
    np.testing.assert_allclose(simulation.result, v, rtol=1e-5)
    assert max(dispatch.threads for dispatch in simulation.dispatches) == width
