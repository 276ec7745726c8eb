"""Large programs compile and run, and those that grow without bound are refused."""

import numpy as np
import pytest

import wyn

XS = np.array([1, 2], np.int32)


def doubling(first, type_, depth):
    lines = [f"def f{k + 1}(x: {type_}) {type_} = f{k}(f{k}(x))" for k in range(depth)]
    last = f"entry main(x: {type_}) {type_} = f{depth}(x)"
    return "\n".join([f"def f0(x: {type_}) {type_} = {first}", *lines, last])


def test_five_thousand_lets():
    lets = "\n".join(f"let x = x ^ {k}" for k in range(5000))
    source = f"entry main(xs: []i32) []i32 = map(|x| {lets} in x * 3, xs)"
    expected = (XS ^ np.bitwise_xor.reduce(np.arange(5000))) * 3
    np.testing.assert_array_equal(wyn.compile(source, "gpu").main(XS), expected)


def test_a_sum_of_five_thousand_terms():
    terms = " + ".join(f"x * {k}" for k in range(5000))
    source = f"entry main(xs: []i32) []i32 = map(|x| {terms}, xs)"
    np.testing.assert_array_equal(wyn.compile(source, "gpu").main(XS), XS * sum(range(5000)))


def test_twenty_thousand_lines():
    lines = [f"def f{k + 1}(x: i32) i32 =\n  f{k}(x) + 1" for k in range(10_000)]
    source = "\n".join(["def f0(x: i32) i32 = x", *lines, "entry main(x: i32) i32 = f10000(x)"])
    assert wyn.compile(source, "gpu").main(5) == 10_005


def test_calls_that_double_stay_functions():
    entry = wyn.compile(doubling("x * 0.5 + 1.0", "f32", 11), "gpu").main
    assert len(entry.wgsl) < 20_000
    assert entry(0) == 2


@pytest.mark.parametrize(
    ("first", "type_", "backend"), [("sin(x)", "f32", "gpu"), ("cumsum(x)", "[]f32", "interp")]
)
def test_exponential_growth_is_refused(first, type_, backend):
    with pytest.raises(wyn.CompileError, match="limit of 500,000 operations") as caught:
        wyn.compile(doubling(first, type_, 40), backend).main([0] if "[" in type_ else 0)
    assert caught.value.line == 42
