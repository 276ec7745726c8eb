"""Tuples as sort keys, against NumPy's `lexsort`."""

import numpy as np
import pytest

import wyn

DTYPES = {"bool": "?", "i8": "i1", "u16": "u2", "i32": "i4", "i64": "i8", "f32": "f4", "f64": "f8"}


def column(rng, kind, count):
    floats = [-np.inf, -1.5, -0.0, 0.0, 2.0, np.nan]
    return rng.choice(floats if kind[0] == "f" else [-100, -1, 0, 1], count).astype(DTYPES[kind])


@pytest.mark.parametrize("kinds", ["i32 f32 i32", "bool i8 u16", "i8 i64 bool", "f64 u16 i8"])
def test_tuples_sort_by_their_first_difference(kinds):
    a, b, c = kinds.split()
    text = f"entry main(a: []{a}, b: []{b}, c: []{c}) []i32 = argsort(zip(a, zip(b, c)))"
    program, rng = wyn.compile(text, backend="interp"), np.random.default_rng(0)
    for count in (0, 40, 300):
        columns = [column(rng, kind, count) for kind in (a, b, c)]
        np.testing.assert_array_equal(program.main(*columns), np.lexsort(columns[::-1]))


def test_a_function_may_make_the_tuple():
    text = "entry main(xs: []i32) []i32 = sort_by_key(|x| (x % 2, -x), xs)"
    assert wyn.compile(text, backend="interp").main([1, 2, 3, 4]).tolist() == [4, 2, 3, 1]


def test_a_record_has_no_order():
    with pytest.raises(wyn.CompileError, match="or a tuple of those"):
        wyn.compile("def f(xs: []{a: i32}) = sort(xs)", backend="interp")
