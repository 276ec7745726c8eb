"""What fusion, check removal and in-place updates leave behind, with the values still right."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from optimizing import Optimized

import wyn
from wyn.base.source import Source
from wyn.driver import pipeline
from wyn.explain.operators import explain_operators
from wyn.mir.nodes import Check, Par
from wyn.runtime import memory_statistics
from wyn.target import Target

XS = np.array([3, -1, 4, 1, -5, 9, 2, 6], np.int32)


def checked(source):
    return pipeline.load(Source("test.wyn", source), Path())


def count(source, kind):
    function = pipeline.mir_for_interpreter(checked(source), "main", optimize=True)
    return sum(isinstance(statement.op, kind) for statement in function.body.walk())


@pytest.mark.parametrize(
    ("result", "body", "operators", "expected"),
    [
        ("(i32, i32)", "(sum(xs), maximum(xs))", 1, (XS.sum(), XS.max())),
        ("i32", "sum(map2((*), reverse(xs), rotate(1, xs)))", 1, XS[::-1] @ np.roll(XS, -1)),
        ("[]i32", "filter((> 9), map(|x| x * x, xs))", 1, (XS**2)[XS**2 > 9]),
        ("[]i32", "cumsum(map(|x| x ** 3, xs))", 1, (XS**3).cumsum()),
        # One nest, with no division to take an index apart.
        ("i32", "sum(flatten(map(|x| map(|y| x ** 2 * y, xs), xs)))", 2, (XS @ XS) * XS.sum()),
        ("i32", "length(filter((> 2), xs))", 1, (XS > 2).sum()),
        (
            "i32",
            "sum(map(|x| 12 / x, filter((!= 0), map((+ 1), xs))))",
            1,
            3 + 2 + 6 - 3 + 1 + 4 + 1,
        ),
        ("(i32, i32)", "let ys = filter((< 4), xs) in (maximum(ys), length(ys))", 1, (3, 5)),
        # A filter whose positions matter is stored.
        ("i32", "let ys = filter((> 4), xs) in sum(map2((*), ys, indices(ys)))", 2, 6),
        # A row that is the whole of a map.
        ("[][]i32", "[unflatten(1, length(xs), map((+ 1), xs))[0]]", 1, [XS + 1]),
        # A costly map that is read twice is stored, not computed twice.
        (
            "[]i32",
            "let ys = map(|x| x ** 3, xs) in map2((+), ys, reverse(ys))",
            2,
            XS**3 + XS[::-1] ** 3,
        ),
        # The inner sum is the same for every element.
        ("[]i32", "map(|x| x + sum(xs), xs)", 2, XS + XS.sum()),
    ],
)
def test_operators_fuse(result, body, operators, expected):
    source = f"entry main(xs: []i32) {result} = {body}"
    assert count(source, Par) == operators
    assert_array_equal(wyn.compile(source, "gpu").main(XS), expected)


@pytest.mark.parametrize(
    ("element", "can_fail"),
    [
        ("xs[n - 1 - i]", False),
        ("if i > 0 && i < n - 1 then xs[i - 1] + xs[i + 1] else 0", False),
        ("if i == 0 || i == n - 1 then 0 else xs[i - 1] + xs[i + 1]", False),
        ("xs[(i + 1) % n]", False),
        ("xs[max(i - 1, 0)] + xs[min(i + 1, n - 1)]", False),
        ("sum(tabulate(max(n - 2, 0), |j| sum(tabulate(6, |k| xs[j + k / 2]))))", False),
        ("sum(tabulate(max(n - 2, 0), |j| sum(tabulate(7, |k| xs[j + k / 2]))))", True),
        ("if i > 0 then xs[i + 1] else 0", True),
        ("if i < n - 1 then xs[i - 1] else 0", True),
        ("if i + 2147483647 < n then xs[i + 2147483647] else 0", True),
    ],
)
def test_only_checks_that_cannot_fail_are_removed(element, can_fail):
    source = f"entry main<[n]>(xs: [n]i32) []i32 = tabulate(n, |i| {element})"
    assert (count(source, Check) > 0) == can_fail
    if can_fail:
        with pytest.raises(wyn.RunError):
            wyn.compile(source, "gpu").main(XS)
    else:
        assert_array_equal(
            wyn.compile(source, "gpu").main(XS), wyn.compile(source, "interp").main(XS)
        )


def test_updates_in_a_host_loop_copy_nothing(build):
    entry = build("""
        entry main(n: i32) []i32 =
          loop xs = iota(n) for t < 5 do xs with [t] = xs[t + 1] + sum(xs) % 7
    """).main
    n = 1 << 20
    before = memory_statistics(reset_peak=True).bytes_in_use
    got, want = entry(wyn.to_device(np.int32(n))), np.arange(n, dtype=np.int32)
    assert memory_statistics().peak_bytes - before < 1.2 * want.nbytes
    for t in range(5):
        want[t] = want[t + 1] + want.sum(dtype=np.int32) % 7
    assert_array_equal(got, want)


def test_explain_owns_up_to_sequential_operators():
    source = """def spread(k: i32) i32 = sum(iota(k))
        entry main(ks: []i32) []i32 = map(spread, ks[1..])"""
    reports = {r.operator: r for r in explain_operators(checked(source), "main", Target())}
    assert reports["map"].inputs == ["entry parameter ks, viewed through slice"]
    assert reports["map"].sequential_because is None
    assert reports["sum"].call_path == ["main", "spread"]
    assert reports["sum"].inputs == ["a range: iota at line 1"]
    assert "differs between the elements" in reports["sum"].sequential_because


@pytest.mark.parametrize("shape", [(3000,), (1000, 3)])
def test_a_large_table_under_a_branch_is_uploaded(build, shape):
    table = np.arange(3000).reshape(shape) * 7 % 1000
    entry = build(f"""
        entry main(ks: []i32) []i32 =
          map(|k| if k < 0 then 0 else {table.tolist()}[k{", 1" * (len(shape) - 1)}], ks)
    """).main
    assert len(entry.wgsl) < 20_000
    assert_array_equal(
        entry([-1, 5, 999]), [0, *(table if table.ndim == 1 else table[:, 1])[[5, 999]]]
    )


def test_merged_operators_do_equal_work_once():
    optimized = Optimized("""
        entry main(m: [][]i32) ([]i32, ([]i32, []i32)) =
          (map(|r| sum(r * r), m), unzip(map(|r| (sum(r * r), maximum(r)), m)))
    """)
    assert [len(par.body.results) for par in optimized.ops(Par)] == [2, 2]
    m = XS.reshape(2, 4)
    squares, (again, tops) = optimized(m)
    assert_array_equal([squares, again, tops], [(m * m).sum(1), (m * m).sum(1), m.max(1)])
