"""`debug=True`: where it stops, what it says, and that it changes no result."""

import pickle

import numpy as np
import pytest

import wyn

SPREAD = """def spread(xs: []f32) f32 =
  sqrt(sum(xs * xs))
entry forward(xs: []f32) f32 = spread(xs) * log(xs[0] - 1.0)
entry backward(xs: []f32) []f32 = grad(spread, xs)
entry main(xs: []f32) f32 = spread(xs)"""


@pytest.fixture(params=["interp", "cpu"])
def debugged(request):
    return lambda source: wyn.compile(source, backend=request.param, debug=True)


def failure(entry, *args):
    with pytest.raises(wyn.RunError) as caught:
        entry(*args)
    return caught.value


def test_the_report_has_the_operands_the_indices_and_the_calls(debugged):
    source = """def f(x) = log(x)
def g(row) = map(f, row)
entry main(a: [][]f32) [][]f32 = loop a for k < 3 do map(g, a)"""
    error = failure(debugged(source).main, [[99, 99, 99], [99, 99, 0.5]])
    assert error.line == 1 and error.message.startswith("`log(-0.693147")
    assert [note.message for note in error.notes] == [
        "in trip 1 of the loop, at <source>:3:34",
        "at index 1 of `map`, at <source>:3:54",
        "at index 2 of `map`, at <source>:2:14",
        "in `f`",
        "called from `g`, at <source>:2:14",
        "called from `main`, at <source>:3:54",
    ]
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_a_gradient_is_told_from_the_function(debugged):
    program = debugged(SPREAD)
    for entry in (program.backward, wyn.grad(program.main)):
        error = failure(entry, [0, 0])
        assert error.line == 2 and "gradient" in error.message and "infinity" in error.message
    assert "gradient" not in str(failure(program.forward, [0, 0]))
    np.testing.assert_allclose(program.backward([3, 4]), [0.6, 0.8])
    unused_value = debugged("entry main(x: f32) f32 = grad(|x| log(x), x)")
    assert failure(unused_value.main, -1).message == "`log(-1.0)` gives NaN"
    at_a_constant = debugged("entry main() f32 = grad(|x| sqrt(x), 0.0)")
    assert "derivative" in failure(at_a_constant.main).message


def test_the_first_fault_is_the_first_in_the_program(debugged):
    source = "entry main(a: []f32, b: []f32) []f32 =\nlet p = sqrt(a)\nlet q = 1.0 / b in p + q"
    a, b = np.ones((2, 100_000), np.float32)
    a[[70_000, 90_000]], b[0] = -1, 0
    error = failure(debugged(source).main, a, b)
    assert error.line == 2 and "index 70000" in str(error)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("0.0 / 0.0", "`0.0 / 0.0` gives NaN"),
        ("f32.inf * (x - x)", "`inf * 0.0` gives NaN"),
        ("sum([3e38, 1e38 * x])", "gives an infinity"),
        ("f32(f16(70000.0 * x))", "gives an infinity"),
    ],
)
def test_constants_reductions_and_conversions_are_watched(debugged, body, message):
    assert message in failure(debugged(f"entry main(x: f32) f32 = {body}").main, 1).message


def test_what_is_meant_or_never_chosen_is_no_fault(debugged):
    source = """entry main(x: f32) []f32 = [
      f32.nan + x, f32.inf + x, nn.sigmoid(x - 200.0), grad(|x| max(1.0, sqrt(x)), x),
      if x > 0.0 then log(x) else 1.0]"""
    np.testing.assert_array_equal(debugged(source).main(0), [np.nan, np.inf, 0, 0, 1])


def test_a_nan_in_an_argument_is_pointed_out(debugged, capfd):
    program = debugged("entry main(a: [][]f32) f32 = a[0, 0]")
    assert program.main([[1, 2, 3], [4, 5, 6]]) == 1 and capfd.readouterr().err == ""
    assert program.main([[1, 2, 3], [4, np.nan, np.nan]]) == 1
    assert "`a[1, 1]` is NaN" in capfd.readouterr().err


def test_traces_are_in_order_capped_and_only_for_debugging(debugged, capfd):
    source = 'entry main(n: i32) i32 = loop a = 0 while a < n do trace("a", a + 1)'
    program = debugged(source)
    for _ in range(2):
        assert program.main(1000) == 1000
        *lines, last = capfd.readouterr().err.splitlines()
        assert lines == [f"<source>:1:52 [{k}]: a = {k + 1}" for k in range(100)]
        assert "prints no more" in last
    plain = wyn.compile(source).main
    assert plain.wgsl == wyn.compile(source.replace('trace("a", ', " " * 10 + "(")).main.wgsl


def test_a_trace_shows_any_value_once_even_if_unused_or_differentiated(debugged, capfd):
    source = """entry main(xs: []f32, n: i32) []f32 =
      let _ = trace("{}", {a = [xs, xs], e = iota(0), i = iota(n), s = (#b(true) : #a | #b(bool))})
      let _ = map(|k| trace("unused", k), iota(1)) in
      grad(|xs| trace("loss", custom_vjp(|x| x, |_, g| trace("back", g), sum(xs * xs))), xs)"""
    np.testing.assert_array_equal(debugged(source).main([0.5, 2], 20), [1, 4])
    assert [line.partition(": ")[2] for line in capfd.readouterr().err.splitlines()] == [
        "{ } = {a = [[0.5, 2.0], [0.5, 2.0]], e = [], "
        "i = [0, 1, 2, 3, 4, 5, 6, 7, ...] of shape [20], s = #b(true)}",
        "unused = 0",
        "loss = 4.25",
        "back = 1.0",
    ]
