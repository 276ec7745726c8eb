"""Sizes that a program compares get one name, in the calls where they are equal."""

import numpy as np
import pytest

import wyn


def test_a_call_with_unequal_sizes_does_not_take_the_code_for_equal_ones(build):
    main = build(
        "entry main(xs: []i32, ys: []i32, pairs: bool) i32 ="
        "  if pairs then sum(map2((*), xs, ys)) else sum(xs) + sum(ys)"
    ).main
    xs, ys = np.arange(20, dtype=np.int32), np.arange(30, dtype=np.int32)
    assert main(xs, xs, True) == xs @ xs
    assert main(xs, ys, False) == xs.sum() + ys.sum()
    with pytest.raises(wyn.RunError, match="equal sizes"):
        main(xs, ys, True)
