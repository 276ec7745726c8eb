"""Invariant work runs once, and only if the program would have run it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from optimizing import Optimized

import wyn

XS = np.array([3, -1, 4, 1, -5], np.int32)
GATHERED = "cumsum(map(|j| xs[j], js))"


def source(body):
    return f"entry main(xs: []i32, js: []i32, ks: []i32) []i32 = {body}"


def outcome(function, *args):
    try:
        return function(*(np.array(arg, np.int32) for arg in args)).tolist()
    except wyn.RunError as error:
        return error.message


@pytest.mark.parametrize(
    "body",
    [
        f"map(|k| {GATHERED}[k], ks)",
        f"map(|k| xs[k / 8 * 8] + sum({GATHERED}), ks)",
        f"map(|k| if k > 1 then sum({GATHERED}) else k, ks)",
        f"map(|k| if k > 1 then k else if length(xs) > 2 then {GATHERED}[k] else 7, ks)",
        "map(|k| if k > 1 then k * sum(xs) else 0, ks)",
        "map(|k| k + sum(xs[1..]), ks)",
        "map(|k| (xs with [4] = 9)[k], ks)",
        "map(|k| sum(filter((> 0), map(|j| xs[j], js))) + k, ks)",
        "map(|k| if k > 1 then cumsum(iota(xs[js[0]] + 6))[k] else 0, ks)",
        "map(|k| if k > 1 then cumsum(map2((*), xs, js))[k] else 0, ks)",
        f"[loop total = 0 for k in ks do total + {GATHERED}[k]]",
        f"[loop total = 0 for k in ks do if k > 1 then total + sum({GATHERED}) else total]",
        "[loop total = 1 for k in ks do if total > 1 then total + sum(xs) else total + k]",
        f"[loop total = 1 for k in ks do if total > 1 then total + sum({GATHERED}) else total + k]",
        f"loop ks for i < 2 do if ks[0] > 1 then ks with [i] = {GATHERED}[i] else ks with [0] = 2",
        f"[loop n = length(ks) while n > 0 do if n == 2 then -abs(sum({GATHERED})) else n - 1]",
        f"[loop total = length(ks) while total > 0 do total - 1 - abs(sum({GATHERED}))]",
    ],
)
def test_invariant_work_leaves_with_its_errors_unchanged(body):
    optimized, plain = Optimized(source(body)), wyn.compile(source(body), backend="interp").main
    for xs in (XS, XS[:2], []):
        for js in ([0, 1, 1, 0, 1], [0, 9, 1], []):
            for ks in ([0, 2, 1], [0, 1], [8], []):
                assert outcome(optimized, xs, js, ks) == outcome(plain, xs, js, ks), (xs, js, ks)
    assert optimized.depth() == 1


def test_an_array_that_a_branch_avoids_is_not_made():
    body = "map(|k| if k > 0 then tabulate_2d(n, n, |i, j| xs[i] ** j)[k, k] else 0, xs)"
    assert_array_equal(
        Optimized(f"entry main(xs: []i32, n: i32) []i32 = {body}")(-abs(XS), 10**6), 0 * XS
    )


def test_guarded_work_on_the_device(build):
    main = build(source(f"map(|k| if k > 1 then {GATHERED}[k] else k, ks)")).main
    assert outcome(main, XS, [0, 2, 2], [1, 2]) == [1, 11]
    assert outcome(main, XS, [0, 9, 2], [1, 0]) == [1, 0]
    assert "index 9" in outcome(main, XS, [0, 9, 2], [1, 2])


@pytest.mark.parametrize(
    "term",
    [
        "cumsum(map(|j| ws[j] * ws[j], js))[k]",
        "if k > 1 then ws[k] * sum(map(|w| sqrt(w), ws)) else ws[k]",
    ],
)
def test_a_gradient_does_invariant_work_once(term):
    text = f"""entry main(ws: []f64, js: []i32, ks: []i32) []f64 =
      grad(|ws| sum(map(|k| {term}, ks)), ws)"""
    optimized, plain = Optimized(text), wyn.compile(text, backend="interp").main
    for ws, ks in (([1.0, 2.0, 3.0], [0, 2, 2]), ([1.0, -2.0, 3.0], [0, 1])):
        assert_allclose(optimized(ws, [2, 0, 2], ks), plain(ws, [2, 0, 2], ks), equal_nan=False)
    assert optimized.depth() == 1


def test_work_that_follows_only_the_inner_index_is_done_once_for_each():
    text = source("map(|k| sum(map(|j| (k - j) * sum(map(|x| x * xs[j], xs)), js)), ks)")
    optimized, plain = Optimized(text), wyn.compile(text, backend="interp").main
    for js in ([0, 1, 4], [0, 9], []):
        for ks in ([3, 7], []):
            assert outcome(optimized, XS, js, ks) == outcome(plain, XS, js, ks)
    assert optimized.depth() == 2
