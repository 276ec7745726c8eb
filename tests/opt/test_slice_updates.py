"""An update of slices writes just their elements."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wyn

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
