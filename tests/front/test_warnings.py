"""The trial of operators for associativity and for their neutral elements."""

# ruff: noqa: E501 -- a case reads best on one line

import re
from pathlib import Path

import pytest

from wyn.base.source import Source
from wyn.front.types.library import library_scope
from wyn.front.types.modules import Checker
from wyn.front.warnings import find_warnings

HELPERS = """
def blend(s: f32, x: f32) f32 = 0.9 * s + 0.1 * x
def gcd(a: i32, b: i32) i32 = (loop (a, b) while b != 0 do (b, a % b)).0
def segments((a, l, r, s), (b, m, q, u)) = (max(max(a, b), r + m), max(l, s + m), max(q, r + u), s + u)
def moments((n: f32, a: f32), (m: f32, b: f32)) = (n + m, (n * a + m * b) / max(n + m, 1.0))
def two_sum((a: f32, e: f32), (b: f32, f: f32)) = let s = a + b let r = (a - s) + b + e + f in (s + r, r - ((s + r) - s))
"""


def warnings_of(expression, before=HELPERS):
    parameters = "xs: []f32, ks: []i32, m: [][]f32, rate: f32, gs: []F, op: (f32, f32) -> f32"
    checker = Checker(library_scope())
    checker.file(Source("t.wyn", f"{before}def f<F>({parameters}) = {expression}"), Path())
    checker.raise_errors()
    return [str(warning) for warning in find_warnings(checker.definitions)]


@pytest.mark.parametrize(
    "expression",
    [
        "scan(|s, x| 0.9 * s + 0.1 * x, 0.0, xs)",
        "scan(|s, x| 0.999 * s + x, 0.0, xs)",
        "scan(|s, x| rate * s + x, xs[0], xs)",
        "scan(blend, 0.0, xs)",
        "let step(s, x) = tanh(s + x) in xs |> scan(step, 0.0)",
        "reduce((-), 0, ks)",
        "reduce(|total, x| total + x * x, 0.0, gs)",
        "reduce(|n, _| n + 1, 0, ks)",
        "hist(xs, |a, b| (a + b) / 2.0, 0.0, ks, xs)",
        "scan(|h, row| 0.5 * h + row, replicate(length(m[0]), 0.0), m)",
        "reduce(|a, b| {n = a.n + b.n, s = a.s - b.s}, {n = 0, s = 0.0}, map(|s| {n = 1, s}, xs))",
        "reduce(|a, b| !(a && b), true, isnan(xs))",
    ],
)
def test_an_operator_that_is_not_associative_gets_a_warning(expression):
    (warning,) = warnings_of(expression)
    assert "not associative" in warning and "scan_carry" in warning


@pytest.mark.parametrize(
    "expression",
    [
        "reduce((+), 1.0, xs)",
        "scan((*), 0, ks)",
        "reduce(min, 0.0, xs)",
        "let start = 10 in hist(ks, (+), start, ks, ks)",
        "reduce((||), true, isnan(xs))",
        "reduce(|(a, b), (c, d)| (a + c, b * d), (0.0, 0), zip(xs, ks))",
    ],
)
def test_an_element_that_is_not_neutral_gets_a_warning(expression):
    (warning,) = warnings_of(expression)
    assert "not neutral" in warning


@pytest.mark.parametrize(
    "expression",
    [
        "scan(|a, b| a + b - a * b, 0.0, xs)",
        "scan(|a, b| a + b - a * b, 0.0, f16(xs))",
        "reduce(hypot, 0.0, xs)",
        "reduce(|a, b| max(a, b) + log1p(exp(-abs(a - b))), -f32.inf, xs)",
        "reduce(max, 0.0, abs(xs))",
        "reduce(min, 1e30, xs)",
        "reduce((&), 1, ks)",
        "reduce(|a, b| a * b % 7, 1, ks)",
        "reduce(|a, b| min(a + b, 255), 0, ks)",
        "reduce(gcd, 0, ks)",
        "reduce(op, rate, xs)",
        "reduce((+), rate, xs)",
        "reduce(|a, b| assert(a < 0, a - b), 0, ks)",
        "reduce(segments, (0, 0, 0, 0), zip4(ks, ks, ks, ks))",
        "reduce(moments, (0.0, 0.0), zip(xs, xs))",
        "reduce(two_sum, (0.0, 0.0), zip(xs, xs))",
        "scan(|(a, b), (c, d)| (a * c, b * c + d), (1.0, 0.0), zip(xs, xs))",
        "scan(|(f, a), (g, b)| (f | g, if g == 1 then b else a + b), (0, 0), zip(ks, ks))",
        "reduce((@), [[1.0, 0.0], [0.0, 1.0]], map(|x| [[x, 1.0], [1.0, 0.0]], xs))",
        "reduce(|a, b| a ++ b, [], m)",
        "reduce(|a, b| a + b, filter((> 0.0), xs), m)",
        "reduce(|a, b| a + b, replicate(100000, 0.0), m)",
        "reduce(|_, _| (), (), map(|_| (), xs))",
        "reduce(|a, b| grad(|x| x * a, b) * b, 1.0, xs)",
        "reduce(|a, b| if xs[a] < xs[b] then b else a, 0, ks)",
        "reduce(|a, b| a * b, @[[1.0, 0.0], [0.0, 1.0]], map(|x| @[[x, 0.0], [1.0, x]], xs))",
        "reduce(|a, b| match a case #none -> b case _ -> a, #none, map(|x| #some(x), xs))",
        "reduce(|a, _| a, gs[0], gs)",
        "#[associative] scan(blend, 0.0, xs)",
    ],
)
def test_a_lawful_or_unknown_operator_gets_none(expression):
    assert warnings_of(expression) == []


def test_a_functor_is_tried_with_each_module_and_reported_once():
    functor = """
        module type combining = { sig op(a: f32, b: f32) f32 }
        functor Fold(M: combining) = { def all(xs: []f32) = reduce(M.op, 0.0, xs) }
        functor Shift(R: real) = { def all(xs: []f32) = reduce(|a, b| a + b + R.to_f32(0), 0.0, xs) }
        module adding = Fold({ def op(a: f32, b: f32) = a + b })
    """
    wrong = "module wrong = Fold({ def op(a: f32, b: f32) = a - b })\n"
    assert warnings_of("0", functor) == []
    assert len(warnings_of("0", functor + wrong + wrong)) == 1


def test_the_counterexample_is_true():
    (warning,) = warnings_of("reduce((-), 0, ks)")
    found = re.search(r"op\(op\((\d), (\d)\), (\d)\) is (\S+), but .* is (\S+)", warning)
    a, b, c, first, second = map(int, found.groups())
    assert (a - b) - c == first != second == a - (b - c)
