import numpy as np
import pytest
from mir_samples import (
    SAMPLES,
    affine,
    at_depth,
    collect,
    each,
    function_of,
    iota,
    is_odd,
    over_matrix,
    over_vector,
    plus,
    site,
)
from plain_evaluator import evaluate

from wyn.base.scalars import F32, I32
from wyn.base.stack import on_deep_stack
from wyn.errors import RunError
from wyn.mir import interpreter
from wyn.mir.interpreter import grouping, parallel, values
from wyn.mir.nodes import Reduce, Scan, Scatter, WgslType
from wyn.mir.values import ZERO, Var, const, i32
from wyn.mir.verifier import verify


def run(function, array):
    verify(function)
    return interpreter.run(function, [*map(np.int32, array.shape), array])


@pytest.mark.parametrize("depth", [0, 1, 2])
@pytest.mark.parametrize("name", SAMPLES)
def test_batches_agree_with_plain_evaluation(name, depth, monkeypatch):
    function = at_depth(SAMPLES[name], depth)
    usual = (parallel.LANES, parallel.ROOM, grouping.LARGE_CARRY)
    for shape in [(0, 3), (3, 0), (1, 1), (2, 1), (5, 7)]:
        a = np.random.default_rng(depth).integers(-2, 9, shape, np.int32)
        expected = evaluate(function, [*map(np.int32, shape), a])
        for lanes, room, carry in [usual, (4, *usual[1:]), (64, 20, 3)]:
            monkeypatch.setattr(parallel, "LANES", lanes)
            monkeypatch.setattr(parallel, "ROOM", room)
            monkeypatch.setattr(grouping, "LARGE_CARRY", carry)
            given = a.copy()
            for actual, wanted in zip(run(function, given), expected, strict=True):
                np.testing.assert_array_equal(actual, wanted, strict=True)
            np.testing.assert_array_equal(given, a)


def test_results_share_no_memory():
    a = np.ones((2, 3), np.int32)
    whole, again, row = run(over_matrix(lambda b, a: [a, a, b.index(a, ZERO)]), a)
    assert not any(np.shares_memory(x, y) for x, y in [(whole, a), (whole, again), (row, a)])


def test_order_is_kept_across_chunks():
    xs = np.random.default_rng(0).integers(0, 1000, 3 * parallel.LANES + 5, np.int32)

    def hashes(b, xs):
        return [
            collect(b, xs, kind, affine(b), lambda x: (i32(31), x))[1] for kind in (Reduce, Scan)
        ]

    expected = [0]
    for x in xs.tolist():
        expected.append((expected[-1] * 31 + x) % 2**32)
    total, prefixes = run(over_vector(hashes), xs)
    assert prefixes.view(np.uint32).tolist() == expected[1:]
    assert total == prefixes[-1]


def test_long_float_sums_stay_accurate():
    xs = np.random.default_rng(0).random(3_000_000, np.float32)

    def sums(b, xs):
        add, bins = plus(b, const(F32, 0)), b.zeros(F32, (i32(1),))
        binned = b.par(
            xs.shape[0], lambda i: [Scatter((b.index(xs, i),), (ZERO,), (bins,), add)], ""
        )
        return [*collect(b, xs, Reduce, add), *collect(b, xs, Scan, add), *binned]

    add_each_time = over_vector(sums, F32)
    exact = np.cumsum(xs, dtype=np.float64)
    found = interpreter.run(add_each_time, [len(xs), xs])
    for actual, wanted in zip(found, [exact[-1], exact, exact[-1]], strict=True):
        assert actual.dtype == np.float32
        np.testing.assert_allclose(actual, wanted, rtol=1e-6)


@pytest.mark.parametrize("how", ["plainly", "in a branch", "in a call", "by a scatter"])
def test_a_loop_updates_its_carry_in_place(how, monkeypatch):
    copies, copied = [], values.copied
    monkeypatch.setattr(values, "copied", lambda array: copies.append(1) or copied(array))
    n, at = Var(I32), Var(I32)
    put = function_of(lambda b, _, ys, i: [b.update(ys, [i], i)], n, Var(I32, (n,)), at)

    def fill(b, xs):
        def step(i, carries):
            (ys,) = carries
            if how == "in a branch":
                return b.if_(is_odd(b, i), lambda: [b.update(ys, [i], i)], lambda: [ys])
            if how == "by a scatter":
                return b.par(i32(1), lambda _: [Scatter((i,), (i,), (ys,))], "scatter")
            return [b.update(ys, [i], i)] if how == "plainly" else b.call(put, [*ys.shape, ys, i])

        return b.loop(xs.shape[0], [xs], step)

    (filled,) = run(over_vector(fill), np.zeros(50, np.int32))
    assert filled[1::2].tolist() == list(range(1, 50, 2))
    assert len(copies) == 1


def test_a_replicated_array_is_not_stored():
    huge = i32(1_000_000)
    function = over_vector(lambda b, xs: [b.index(b.full((huge, huge), xs), huge, i32(5))])
    assert run(function, np.arange(3, dtype=np.int32))[0].tolist() == [0, 1, 2]


@pytest.mark.parametrize("axes", [1, 2])
def test_an_absurd_size_is_a_located_error(axes):
    def absurd(b, xs):
        b.site, top = site(2), i32(2**31 - 1)
        return b.map(top, lambda i: [b.full((top,) * axes, i)], "map")

    with pytest.raises(RunError, match="too large") as caught:
        run(over_vector(absurd), np.zeros(1, np.int32))
    assert caught.value.line in (1, 2)


def test_a_failure_in_the_library_shows_the_lane_and_the_users_call():
    def bounded(b, x):
        b.check(b.prim("lt", x, i32(7)), "{} is not below {}", x, i32(7))
        return [x]

    library = function_of(bounded, Var(I32), at=site(3, is_library=True))

    def main(b, xs):
        b.site = site(2)
        return [each(b, iota(b, xs.shape[0]), lambda x: b.call(library, [b.add(x, x)])[0])]

    with pytest.raises(RunError, match=r"test\.wyn:2:1: error: 8 is not below 7"):
        run(over_vector(main), np.zeros(9, np.int32))


def test_an_extern_asks_for_the_gpu():
    function = over_vector(lambda b, xs: b.extern("f", xs.shape, [WgslType(I32)], WgslType(I32)))
    with pytest.raises(RunError, match=r"1:1: error: .*`f`.* gpu back end"):
        run(function, np.zeros(1, np.int32))


def test_deep_nesting_does_not_overflow_the_stack():
    def chain(b, x, level=0):
        if level == 600:
            return [x]
        found = b.prim("eq", x, i32(level))
        return b.if_(found, lambda: [b.mul(x, x)], lambda: chain(b, x, level + 1))

    function = on_deep_stack(function_of)(chain, Var(I32))
    assert interpreter.run(function, [599]) == [599 * 599]
