"""Arrays of indices and strided slices, against NumPy."""

import numpy as np
import pytest

import wyn

X = np.arange(10, 17, dtype="f4")
T = np.arange(60, dtype="f4").reshape(3, 4, 5)
IDS, GRID = np.array([2, 0, 2], "i4"), np.array([[0, 1], [2, 2]], "u1")
PARAMETERS = "x: []f32, t: [][][]f32, ids: []i32, grid: [][]u8, k: i32"


def run(expression, rank, k=3):
    text = f"entry main({PARAMETERS}) {'[]' * rank}f32 = {expression}"
    return wyn.compile(text, backend="interp").main(X, T, IDS, GRID, k)


def updated(array, subscripts, values):
    array = array.copy()
    array[subscripts] = values
    return array


VALUES = {
    "x[ids]": X[IDS],
    "x[grid]": X[GRID],
    "t[grid]": T[GRID],
    "t[ids, ids + 1]": T[IDS, IDS + 1],
    "t[.., ids]": T[:, IDS],
    "t[ids, 1..3]": T[IDS, 1:3],
    "t[1.., ids, ids]": T[1:, IDS, IDS],
    "t[1, ids, 2]": T[1, IDS, 2],
    "t[ids[..0]]": T[:0],
    "x[1..3..<7]": X[1:7:2],
    "@[1.0, 2.0, 3.0][ids]": [3, 1, 3],
    "let pick(i) = x[i] in pick(ids)": X[IDS],
    "map((.1), zip(x, x + 1.0)[ids])": X[IDS] + 1,
    "grad(|v| sum(v[ids] ** 2), x)": [20, 0, 48, 0, 0, 0, 0],
    "x[..; 2]": X[::2],
    "x[1..6; k]": X[1:6:3],
    "x[..; -1]": X[::-1],
    "x[1..6; -k]": X[1:6][::-3],
    "x[3..3; 2]": X[:0],
    "x[..; -2147483648]": X[-1:],
    "t[..; 2, 1, 1..; 3]": T[::2, 1, 1::3],
    "x with [..; -k] = [1, 2, 3]": updated(X, np.s_[::-3], [1, 2, 3]),
    "t with [0, ..; 2, 1] = [1, 2]": updated(T, np.s_[0, ::2, 1], [1, 2]),
    "grad(|v| v[..; k] @ [1, 2, 3], x)": [1, 0, 0, 2, 0, 0, 3],
}


@pytest.mark.parametrize("expression", VALUES)
def test_the_value_is_numpys(expression):
    expected = np.asarray(VALUES[expression], "f4")
    np.testing.assert_array_equal(run(expression, expected.ndim), expected, strict=True)


FAULTS = {
    "x[ids * k + 1]": (wyn.RunError, "index 7 is out of bounds"),
    "x[ids - 1]": (wyn.RunError, "index -1 is out of bounds"),
    "t[ids, ids[1..], 0]": (wyn.RunError, "differ in size: 3 and 2"),
    "x[..; k - 3]": (wyn.RunError, "step is zero"),
    "[x[-1]]": (wyn.RunError, "`last"),
    "x[x]": (wyn.CompileError, "needs an integer"),
    "x[isnan(x)]": (wyn.CompileError, "`filter"),
    "t[ids, grid, 0]": (wyn.CompileError, "second array of indices"),
    "t[ids, .., ids][0]": (wyn.CompileError, "between arrays"),
    "x with [ids] = x[ids]": (wyn.CompileError, "`scatter"),
    "x[1; 2]": (wyn.CompileError, "only a slice"),
    "x[0..6..2]": (wyn.CompileError, "; 2"),
    "x[::2]": (wyn.CompileError, "; 2"),
}


@pytest.mark.parametrize("expression", FAULTS)
def test_a_bad_subscript_is_explained(expression):
    error, message = FAULTS[expression]
    with pytest.raises(error, match=message):
        run(expression, 1)


def test_an_index_left_open_is_an_integer():
    text = """
        type shape = #circle(f32) | #box
        def radius(all: []shape, i) = match all[i] case #circle(r) -> r case _ -> 0.0
        entry main(k: i32) f32 = radius([#box, #circle(2)], k)
    """
    assert wyn.compile(text, backend="interp").main(1) == 2
