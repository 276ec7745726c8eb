"""An update of slices writes just their elements."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from optimizing import Optimized

import wyn
from wyn.mir.nodes import Par

A = np.arange(60, dtype=np.int32).reshape(3, 4, 5)


@pytest.mark.parametrize("backend", ["interp", "gpu"])
@pytest.mark.parametrize(
    ("subscripts", "where"),
    [
        ("1..", np.s_[1:]),
        ("1.., 2", np.s_[1:, 2]),
        ("2, 1..3", np.s_[2, 1:3]),
        ("..2, 1.., 2..4", np.s_[:2, 1:, 2:4]),
        ("1.., 3, 1..", np.s_[1:, 3, 1:]),
        ("1.., 2..2", np.s_[1:, 2:2]),
    ],
)
def test_slices_are_replaced(backend, subscripts, where):
    new, expected = -A[where], A.copy()
    expected[where] = new
    kind = "[]" * new.ndim
    source = f"entry main(a: [][][]i32, new: {kind}i32) [][][]i32 = a with [{subscripts}] = new"
    assert_array_equal(wyn.compile(source, backend=backend).main(A, new), expected)


def test_the_size_of_rows_matters_only_if_there_are_some():
    source = "entry main(a: [][]i32, k: i32, new: [][]i32) [][]i32 = a with [k.., 1..] = new"
    main = wyn.compile(source, backend="interp").main
    assert_array_equal(main(A[0], 4, np.zeros((0, 9), np.int32)), A[0])
    with pytest.raises(wyn.RunError, match="replaces 4 elements with 9"):
        main(A[0], 3, np.zeros((1, 9), np.int32))


def test_a_component_of_a_slice_of_vectors():
    source = "entry main(a: []vec2f32) []vec2f32 = a with [1.., 1] = [8.0, 9.0]"
    found = wyn.compile(source, backend="interp").main(np.ones((3, 2), np.float32))
    assert_array_equal(found, [[1, 1], [1, 8], [1, 9]])


@pytest.mark.parametrize(
    ("first", "change", "is_combined"),
    [
        ("a", "x - a[k, j] * a[i, k]", True),
        ("a with [k + 1.., k] = replicate(m, 3)", "(a[k, j] + i) * x", True),
        ("a with [k + 1.., n - 1] = replicate(m, 3)", "x + a[k, j]", False),
        ("a", "x + a[j, i]", False),
        ("a", "a[k, j] - x", False),
    ],
)
def test_a_change_to_a_slice_is_combined_into_it(build, first, change, is_combined):
    source = f"""
        entry main<[n]>(a: [n][n]i32) [n][n]i32 =
          loop a for k < n do
            let m = n - (k + 1)
            let new = tabulate_2d(m, m, |p, q|
              let (i, j) = (k + 1 + p, k + 1 + q) let x = a[i, j] in {change})
            in ({first}) with [k + 1.., k + 1..] = new"""
    a = np.random.default_rng(0).integers(-9, 9, (12, 12), np.int32)
    assert_array_equal(build(source).main(a), wyn.compile(source, backend="interp").main(a))
    last = Optimized(source).ops(Par)[-1].outputs[0]
    assert (last.operator is not None) == is_combined
