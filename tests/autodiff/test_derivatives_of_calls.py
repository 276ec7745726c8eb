"""The derivative of a function that stays a call is made once, and equals the inlined one."""

from pathlib import Path

import numpy as np
import pytest
from comparing import ENTRIES, close, point, source_of
from differentiable import FUNCTIONS

import wyn
from wyn.base.source import Source
from wyn.driver import pipeline
from wyn.mir import interpreter
from wyn.mir.queries import reachable
from wyn.runtime.values import to_leaves


@pytest.fixture
def keeping_every_call(monkeypatch):
    monkeypatch.setenv("WYN_CACHE", "off")
    monkeypatch.setattr("wyn.opt.inline._Inliner._gains", lambda *_: False)


def checked(text):
    return pipeline.load(Source("test", text), Path())


def assert_calls_change_nothing(program, entry, *args):
    leaves = to_leaves(program.entries[entry], args, {})
    inlined, kept = (pipeline.mir_for_interpreter(program, entry, each) for each in (False, True))
    assert len(reachable(kept)) > 1
    pairs = zip(interpreter.run(kept, leaves), interpreter.run(inlined, leaves), strict=True)
    for got, want in pairs:
        close(got, want, 1e-9)


@pytest.mark.parametrize(("number", "name"), list(enumerate(FUNCTIONS)))
def test_every_rule_holds_across_calls(keeping_every_call, number, name):
    program, (xs, v) = checked(source_of(FUNCTIONS[name], "f64", ENTRIES)), point()
    assert_calls_change_nothing(program, "backward", xs)
    others = ["forward", "forward_of_backward", "backward_of_backward", "backward_of_forward"]
    assert_calls_change_nothing(program, others[number % 4], xs, v)


def network(depth):
    names = [f"w{k}" for k in range(depth)]
    return f"""
        type weights = {{{", ".join(f"{name}: [][]f32" for name in names)}}}
        def layer(w: [][]f32, x: [][]f32) [][]f32 =
          map(|row| nn.layer_norm(map(tanh, row)), linalg.matmul(x, w))
        def loss(x: [][]f32, p: weights) f32 =
          {"".join(f"let x = layer(p.{name}, x) " for name in names)} in sum(map(|row| row[0], x))
        entry main(p: weights, x: [][]f32) weights = grad(loss(x, _), p)
    """


def test_layers_share_one_derivative(build, rng):
    def functions(depth):
        return len(reachable(pipeline.run_passes(checked(network(depth)), "main")))

    assert 1 < functions(4) == functions(12)
    weights = {f"w{k}": rng.normal(size=(10, 10)) / 3 for k in range(4)}
    args = weights, rng.normal(size=(9, 10))
    want = wyn.compile(network(4), "interp").main(*args)
    for name, got in build(network(4)).main(*args).items():
        close(got, want[name], 1e-4)


def test_the_derivative_of_calls_that_double_does_not():
    def source(depth):
        levels = (f"def f{k + 1}(xs: []f64) []f64 = f{k}(f{k}(xs))\n" for k in range(depth))
        return f"""
            def f0(xs: []f64) []f64 = map(|x| sin(x) / 9.0, cumsum(cumsum(xs)))\n{"".join(levels)}
            entry main(xs: []f64) []f64 = grad(|xs| sum(f{depth}(xs)), xs)
        """

    assert_calls_change_nothing(checked(source(8)), "main", point()[0])
    fused = pipeline.run_passes(checked(source(24)), "main")
    assert sum(1 for function in reachable(fused) for _ in function.body.walk()) < 20_000


def test_a_call_in_a_branch_that_is_not_taken_adds_no_nan(keeping_every_call, build):
    program = build("""
        def root(x: f32) f32 = sqrt(x)
        def roots(xs: []f32) f32 = sqrt(sum(xs))
        def each(xs: []f32) f32 = sum(map(|x| let r = root(x) in if x > 0.0 then r else 0.0, xs))
        def whole(xs: []f32) f32 = let r = roots(xs) in if xs[0] > 0.0 then r else xs[0]
        entry main(xs: []f32) ([]f32, []f32) = (grad(each, xs), grad(whole, xs))
    """)
    each, whole = program.main([-9.0] * 9 + [4.0])
    close(each, np.array([0] * 9 + [0.25]), 1e-6)
    close(whole, np.array([1] + [0] * 9), 1e-6)


def test_marks_inside_a_function_hold_for_its_callers(keeping_every_call):
    program = checked("""
        def held(xs: []f64) f64 = sum(map(|x| x * stop_gradient(x), xs))
        def slope(xs: []f64) f64 = sum(map(sin, grad(held, xs)))
        entry main(xs: []f64) []f64 = grad(|xs| held(xs) + slope(xs) * held(cumsum(xs)), xs)
    """)
    assert_calls_change_nothing(program, "main", point()[0])


def test_a_size_that_is_both_passed_and_computed_again(keeping_every_call):
    program = checked("""
        def pairs(xs: []f64) [][]f64 = map(|x| [x, sin(x)], xs)
        def first(xs: []f64) [][]f64 = pairs(cumsum(xs[..min(length(xs), 7)]))
        entry main(xs: []f64) []f64 = grad(|xs| sum(map(product, first(xs))), xs)
    """)
    assert_calls_change_nothing(program, "main", point()[0])


def test_a_map_that_ends_a_heavy_function_adds_no_nan_where_it_is_not_chosen(build):
    entry = build("""
        def roots(xs: []f32) []f32 = map(sqrt, cumsum(cumsum(cumsum(xs))))
        def again(xs: []f32) []f32 = roots(xs)
        def first(ys: []f32) f32 = sum(map2(|i, y| if i == 0 then y else 0.0, indices(ys), ys))
        def total(xs: []f32) f32 = first(roots(xs)) + first(again(xs))
        entry main(xs: []f32) []f32 = grad(total, xs)
    """).main
    close(entry([4.0] + [-99.0] * 9), np.array([0.5] + [0] * 9), 1e-6)
