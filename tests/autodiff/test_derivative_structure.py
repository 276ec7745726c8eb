"""What kind of code a gradient is: where it needs atomics, and what it stores."""

from pathlib import Path

import pytest
from comparing import source_of
from differentiable import FUNCTIONS

from wyn.base.source import Source
from wyn.driver import pipeline
from wyn.mir.nodes import If, Loop, Par, Prim, Scatter
from wyn.mir.values import Const

RNN = """
def cell(wh: [32][32]f32, wx: [16][32]f32, h: [32]f32, x: [16]f32) [32]f32 =
  map2(|a, b| tanh(a + b), linalg.vecmat(h, wh), linalg.vecmat(x, wx))
entry main(xs: [7][100][16]f32, wh: [32][32]f32, wx: [16][32]f32) ([32][32]f32, [16][32]f32) =
  grad(|(wh, wx)| sum(map(|sequence|
    sum((HINT scan_states(cell(wh, wx, _, _), replicate(32, 0.0), sequence)).0), xs)), (wh, wx))
"""
WAVE = """
entry main(c: [50][60]f32, start: [50][60]f32, pulse: [400]f32) [50][60]f32 =
  grad(|c: [50][60]f32| sum(map(|y| y * y, flatten((HINT loop (u, v) = (start, start) for t < 400 do
    let next = tabulate_2d(50, 60, |i, j| 2.0 * u[i, j] - v[i, j] + c[i, j] * c[i, j] *
      (u[(i + 1) % 50, j] + u[(i - 1) % 50, j] + u[i, max(j - 1, 0)] + u[i, min(j + 1, 59)]))
    in (next with [5, 5] = next[5, 5] + pulse[t], u)).0))), c)
"""


def statements(text, entry="main"):
    program = pipeline.load(Source("test", text), Path())
    return list(pipeline.mir_for_interpreter(program, entry).body.walk())


def scatters(code):
    outputs = [output for s in code if isinstance(s.op, Par) for output in s.op.outputs]
    return [output for output in outputs if isinstance(output, Scatter)]


def loops(code):
    return [s for s in code if isinstance(s.op, Loop)]


def largest_array(code):
    """The most elements in an array, among those whose sizes are constants."""
    most = 0
    for var in (var for s in code for var in s.results):
        count = 1
        for size in var.shape:
            count *= size.value if isinstance(size, Const) else 0
        most = max(most, count)
    return most


@pytest.mark.parametrize(
    "name",
    [
        *("matrix_product", "all_pairs", "stencil", "guarded_stencil", "stencil_2d", "views"),
        *("wrapped", "wrapped_many_times", "clamped", "chosen_index", "strided", "upsampled"),
        *("periodic_convolution", "dilated_convolution"),
        *("convolution", "flat_matrix", "flat_stencil", "diagonal", "triangle", "extremes"),
        *("recurrent_batch", "gated", "simulation", "checkpoint", "updates", "table"),
    ],
)
def test_indices_that_do_not_depend_on_data_need_no_scatter(name):
    assert not scatters(statements(source_of(FUNCTIONS[name], "f32"), "backward"))


def test_a_gather_by_data_gives_one_histogram():
    code = statements("""entry main(table: [][]f32, ids: []i32) [][]f32 =
        grad(|t| sum(map(|i| sum(map(sin, t[i])), ids)), table)""")
    (scatter,) = scatters(code)
    assert scatter.operator is not None


def test_a_recurrent_weight_gets_one_contraction_from_stacked_vectors():
    code = statements(RNN.replace("HINT", ""))
    assert not scatters(code)
    assert len(loops(code)) == 2
    assert all(len(carry.shape) == 1 for loop in loops(code) for carry in loop.op.carries)
    assert largest_array(code) == 7 * 100 * 32


def test_a_checkpointed_recurrence_stores_no_array_of_all_steps():
    code = statements(RNN.replace("HINT", "#[checkpoint(10)]"))
    assert not scatters(code)
    assert largest_array(code) == 7 * 32 * 32


@pytest.mark.parametrize(("hint", "grids"), [("", 400), ("#[checkpoint(20)]", 20)])
def test_a_simulation_sums_its_coefficient_in_a_carry(hint, grids):
    code = statements(WAVE.replace("HINT", hint))
    assert not scatters(code)
    assert largest_array(code) == grids * 50 * 60


def test_an_all_pairs_sum_stores_nothing_for_each_pair():
    code = statements("""entry main(xs: [500]f32) [500]f32 =
        grad(|v| sum(map(|x| sum(map(|y| rsqrt(1.0 + (x - y) * (x - y)), v)), v)), xs)""")
    assert largest_array(code) == 500


def test_updates_in_place_tape_only_what_they_read():
    code = statements("""entry main(a: [40][50]f32) [40][50]f32 =
        grad(|a| (loop a for i < 39 do loop a for j < 49 do
          a with [i + 1, j + 1] = sin(a[i, j + 1] * a[i + 1, j]))[39, 49], a)""")
    assert largest_array(code) == 40 * 50


def test_sizes_that_only_a_check_makes_equal_put_no_guard_in_a_contraction():
    code = statements("""entry main(w: [][]f32, xs: [][]f32) [][]f32 =
        grad(|w| sum(map(|x| sum(map(tanh, linalg.vecmat(x, w))), xs)), w)""")
    assert not any(isinstance(s.op, If) and s.results[0].scalar.is_float for s in code)


def test_the_gradient_of_nested_branches_grows_with_their_number():
    def size(depth):
        tests = "".join(f"let x = sin(x) in x * (if x < {k}.0 then x else " for k in range(depth))
        return len(statements(f"entry main(x: f32) f32 = grad(|x| {tests}x{')' * depth}, x)"))

    assert size(45) <= 4 * size(15)


def test_the_inner_sums_of_a_nest_are_computed_once():
    code = statements("""
        entry main<[n]>(a: [n][n]f32, xs: [][n]f32) [n][n]f32 = grad(|a| sum(map(|x|
          sin(sum(map(|row| sin(sum(map2(|p, q| tan(p * q), row, x))), a))), xs)), a)""")
    # Once for the value, and once for the slope.
    assert sum(getattr(s.op, "name", "") == "tan" for s in code) == 2


def test_the_gradient_of_a_mean_does_not_compute_it():
    code = statements("entry main(xs: []f32) []f32 = grad(|xs| mean(map(sin, xs)), xs)")
    names = {statement.op.name for statement in code if isinstance(statement.op, Prim)}
    assert "cos" in names and "sin" not in names


def test_a_sum_of_two_products_is_taped_as_one():
    program = pipeline.load(Source("test", RNN.replace("HINT", "")), Path())
    code = pipeline.mir_for_interpreter(program, "main", optimize=True).body.walk()
    forward = next(s.op for s in code if isinstance(s.op, Loop))
    assert len(forward.rows) == 2  # the state, and the argument of `tanh`
