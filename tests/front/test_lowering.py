"""The meaning of programs, by running their MIR on the interpreter, and the MIR's structure."""

# ruff: noqa: E501 -- a case reads best on one line

import re
from pathlib import Path

import numpy as np
import pytest

import wyn
from wyn.base.source import Source
from wyn.base.stack import on_deep_stack
from wyn.front import program as front
from wyn.front.specialize import evaluator
from wyn.front.types.library import library_directory
from wyn.mir.nodes import Call, Loop, Par

OPTION = "type option = #some([]i32) | #none\n"
DUAL = """
module type ring = { type t  sig i32(x: i32) t  sig (+)(a: t, b: t) t  sig (*)(a: t, b: t) t }
module tropical = {
  type t = i32  def i32(x: i32) t = x + 100  def (*)(a: t, b: t) t = a + b  def (+)(a: t, b: t) t = max(a, b)
}
def twice<A>(x: A) A = x + x
functor Poly(R: ring) = { def at(a: R.t, b: R.t) = a * b + twice(b)  def lifted(a: R.t) = a * 1 }
module p = Poly(tropical)
module q = Poly(i32)
functor Circle(R: real) = { def area(r: R.t) R.t = 0.5 * sum([R.pi * r * r, r ** 2.0 * R.pi]) }
module c = Circle(f32)
module stack: { type t<A>  sig of<A>(x: A) t<A>  sig top<A>(s: t<A>) A } = {
  type t<A> = []A  def of<A>(x: A) t<A> = [x]  def top<A>(s: t<A>) A = last(s)
}
"""


def run(text, *arguments):
    return wyn.compile(text, backend="interp").main(*arguments)


@on_deep_stack
def lowered(text):
    return front.lower(front.check(Source("test.wyn", text), Path()), "main", {})


@pytest.mark.parametrize(
    ("prelude", "left", "right"),
    [
        # Ranges
        ("", "(250u8 + u8(k))...255", "[253, 254, 255]"),
        ("", "-100i8..(i8(k) - 3)...127", "[-100, 0, 100]"),
        ("", "u32(k)..>0", "[3, 2, 1]"),
        ("", "9..(9 - k)...3", "[9, 6, 3]"),
        ("", "(2147483647 - k)..2147483646..<2147483647", "[2147483644, 2147483646]"),
        ("", "loop total = 0u8 for i < u8(k) do total + i", "3"),
        # Slices and updates
        ("", "tabulate_2d(k, k, |i, j| 10 * i + j)[1.., 2]", "[12, 22]"),
        ("", "tabulate_2d(k, k, |i, j| 10 * i + j)[.., ..1]", "[[0], [10], [20]]"),
        ("", "iota(5) with [1..k] = [8, 9]", "[0, 8, 9, 3, 4]"),
        ("", "replicate(2, iota(k)) with [.., 1] = [7, 8]", "[[0, 7, 2], [0, 8, 2]]"),
        ("", "[@[1, 2, 3, 4]] with [0, k] = 9", "[@[1, 2, 3, 9]]"),
        ("", "@[[1.0, 2.0], [3.0, 4.0]][k - 2, k - 3]", "3.0"),
        ("", "(1, (2, k)) with 1.0 = 7", "(1, (7, 3))"),
        ("", "loop rows = [] for i < k do rows ++ [[i, i]]", "[[0, 0], [1, 1], [2, 2]]"),
        ("", "length(transpose([] : [][3]i32))", "k"),
        ("", "length(replicate(k, ()))", "3"),
        ("", "scatter_2d(replicate(2, [0, 0]), [(0, 1), (k, 0), (0, 2)], [5, 6, 7])", "[[0, 5], [0, 0]]"),
        ("", "reduce_by_index_2d([[1, 1]], (+), 0, [(0, 1), (0, 1)], [k, k])", "[[1, 7]]"),
        ("", "scatter([0, 0], [4294967297i64, 0], [k, k])", "[3, 0]"),
        ("", "expand(|x| x % k, |x, j| 10 * x + j, [0, 2, 3, 1, 6])", "[20, 21, 10]"),
        ("", "map((| 4 -- a | b (\n), iota(2))", "[4, 5]"),
        ("", "map((| 4), filter((!= 1), iota(k)))", "[4, 6]"),
        # Sums whose payloads hold arrays
        (OPTION, "map(|i| if i == 1 then #some(iota(k)) else #none : option, iota(3))", "[#none, #some([0, 1, 2]), #none]"),
        (OPTION, "(replicate(2, #none) : []option) with [1] = #some(iota(k))", "[#none] ++ [#some([0, 1, 2])]"),
        (OPTION, "reduce(|a, b| if a == #none then b else a, #none, [#none, #some([k])])", "#some([3])"),
        ("def none: #some([2]i32) | #none = #none", "[none, #some([k, k])][0]", "#none"),
        # Generic numbers and vectors
        ("", "sum([@[1, k], @[2, k]])", "@[3, 6]"),
        ("", "mean([@[1.0, 2.0], @[f32(k), 4.0]])", "@[2.0, 3.0]"),
        ("", "clamp(@[-1, k, 9], 0, 5)", "@[0, 3, 5]"),
        ("", "step(1.0, @[0.0, f32(k)]) ** k", "@[0.0, 1.0]"),
        ("", "isnan(@[f32.nan, f32(k)])", "@[true, false]"),
        ("", "outer(@[1.0, 2.0, 3.0], @[1.0, f32(k)]) / 0.5", "transpose(@[[2.0, 6.0], [4.0, 12.0], [6.0, 18.0]])"),
        ("", "refract(@[0.0, -1.0], @[0.0, 1.0], 0.5)", "@[0.0, -1.0]"),
        ("", "(u8.set_bit(k, 1, 1), u8.get_bit(k, 8), i16.not(0), bool.i32(k))", "(9, 1, -1, true)"),
        ("", "argmax([1.0, f32.nan, f32(k), f32.nan])", "1"),
        ("def count<T>(xs: []T) T = T(length(xs))", "count(replicate(k, 0.5))", "3.0"),
        # Modules
        (DUAL, "(p.at(k, 5), q.at(k, 5), p.lifted(k))", "(8, 25, 104)"),
        (DUAL, "c.area(1.0)", "f32.pi"),
        (DUAL, "stack.top(stack.of((k, true)))", "(3, true)"),
        # Functions as values, across calls
        ("def make(xs: []i32) = {get = |i: i32| xs[i], size = length(xs)}", "make(iota(k)).get(2)", "2"),
        ("def call(f, x) = f(x)", "call(map(call((+ k), _), _), [1])", "[4]"),
        ("def ramp(n: i32) [n]i32 = iota(n)", "let f(xs: [m]i32) = m in f(ramp(k)) + f([1])", "4"),
        # Trees
        ("", "tree_flatten({b = [@[1.0, 2.0], @[3.0, 4.0]], a = (k, 5.0)})", "[5.0, 1.0, 2.0, 3.0, 4.0]"),
        ("", "tree_unflatten(([@[0.0, 0.0]], k), [1.0, 2.0])", "([@[1.0, 2.0]], 3)"),
        ("", "(tree_size(k), length(tree_flatten(k)))", "(0, 0)"),
    ],
)  # fmt: skip
def test_equal_values(prelude, left, right):
    assert run(f"{prelude}\nentry main(k: i32) bool = ({left}) == ({right})", 3)


def test_equality_tells_values_apart():
    pairs = [
        ("[k, 1]", "[k, 2]"),
        ("[k]", "[k, k]"),
        ("[[k]]", "[[k, k]]"),
        ("#a(k)", "#b"),
        ("[#a([k]), #b]", "[#a([0]), #b]"),
        ("{v = @[k, 1]}", "{v = @[k, 2]}"),
        ("f32.nan", "f32.nan"),
    ]
    tests = ", ".join(f"{left} == {right}" for left, right in pairs)
    assert not run(f"entry main(k: i32) []bool = [{tests}]", 3).any()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("[xs[u64(k) << 32]]", "index 12884901888 is out of bounds for a size of 2"),
        ("xs[k..1]", r"the slice 3\.\.1 is out of bounds for a size of 2"),
        ("xs with [..1] = iota(k)", "replaces 1 elements with 3"),
        ("map2((+), xs, iota(k))", "`map2` needs equal sizes, but got 3 and 2"),
        ("take(k, xs)", "cannot take 3 elements of 2"),
        ("[head(xs[2..])]", "`head` needs an array that is not empty"),
        ("iota(-k)", "`iota` needs a size of 0 or more, but got -3"),
        ("k..k..<9", "step is zero"),
        ("k..2..<9", "against its direction"),
        ("(-k)..<2147483647", "too many steps"),
        ("[2 ** (-k)]", "negative power -3"),
        ("xs :> [k]i32", "has the size 2, but `k` is 3"),
        ("[@[1, 2][k]]", "index 3"),
        ("[linalg.dot(xs, iota(k))]", "`v` has the size 3, but `n` is 2"),
        ("scan_states(|c, x| {h = c.h ++ [x]}, {h = xs}, xs).0.h", "`carry.h` from 2 to 3"),
    ],
)
def test_run_time_errors_show_their_numbers_at_the_users_line(body, message):
    with pytest.raises(wyn.RunError, match=message) as caught:
        run(f"entry main(xs: []i32, k: i32) []i32 =\n  {body}", [1, 2], 3)
    assert caught.value.line == 2


def test_an_earlier_parameter_may_be_a_size():
    text = "entry main(n: i32, xs: [n]i32) i32 = sum(xs)"
    assert run(text, 2, [1, 2]) == 3
    with pytest.raises(wyn.RunError, match="`n` is 3"):
        run(text, 3, [1, 2])


@pytest.mark.parametrize("n", [7, 300])
@pytest.mark.parametrize("kind", ["i8", "u16", "u32", "i64", "f16", "f32", "f64"])
def test_argsort_is_numpys_stable_one(kind, n):
    dtype = np.dtype(f"{kind[0]}{int(kind[1:]) // 8}")
    keys = np.frombuffer(np.random.default_rng(0).bytes(n * dtype.itemsize), dtype).copy()
    keys[n // 2 :: 2] = keys[0]
    if dtype.kind == "f":
        keys[:6] = [np.nan, 0.0, -0.0, np.inf, -np.nan, -np.inf]
    order = run(f"entry main(xs: []{kind}) []i32 = argsort(xs)", keys)
    np.testing.assert_array_equal(order, np.argsort(keys, kind="stable"))


def test_solve_and_cholesky_agree_with_numpy():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(5, 5)), rng.normal(size=5)
    a[0, 0] = 0  # so that rows must be swapped
    text = """entry main(a: [][]f64, b: []f64) ([]f64, [][]f64, [][]f64) =
      (linalg.solve(a, b), linalg.cholesky(linalg.matmul(a, transpose(a))), linalg.identity(2))"""
    wanted = np.linalg.solve(a, b), np.linalg.cholesky(a @ a.T), np.eye(2)
    for got, want in zip(run(text, a, b), wanted, strict=True):
        np.testing.assert_allclose(got, want, atol=1e-9)


def test_a_definition_has_one_function_for_each_way_that_it_is_used():
    function = lowered("""
        def total<A>(xs: []A) A = sum(xs)
        entry main(a: []i32, b: []i32, c: []f32) (i32, i32, f32) = (total(a), total(b), total(c))
    """)
    first, second, third = (s.op.function for s in function.body.walk() if isinstance(s.op, Call))
    assert first is second is not third


def test_names_labels_and_hints_reach_the_mir():
    function = lowered("""entry main(p: {w: [n]f32, b: f32}) f32 =
        let (last, _) = #[checkpoint(8)] scan_states((+), p.b, reverse(p.w)) in last + sum(p.w[1..])""")
    ops = [statement.op for statement in function.body.statements]
    assert [param.name for param in function.body.params] == ["n", "p.b", "p.w"]
    assert [op.label for op in ops if isinstance(op, Par)] == ["reverse", "slice", "sum"]
    assert [op.hints.checkpoint for op in ops if isinstance(op, Loop)] == [8]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("entry main(x: i32) i32 = " + "let x = x + 1 in\n" * 5000 + "x", 5001),
        ("def f(x) = x" + " + x" * 4999 + "\nentry main(x: i32) i32 = f(x)", 5000),
        ("def f(x: i32) = x\n" + "def f(x: i32) = f(x) + 1\n" * 2000 + "entry main(x: i32) i32 = f(x)", 2001),
    ],
    ids=["lets", "sum", "definitions"],
)  # fmt: skip
def test_long_programs(text, expected):
    assert run(text, 1) == expected


def test_calls_that_double_do_not_double_the_mir():
    text = "def f(x: i32) = x * x\n" + "def f(x: i32) = f(f(x))\n" * 60
    assert len(lowered(text + "entry main(x: i32) i32 = f(x)").body.statements) == 1


@pytest.mark.parametrize("doubling", ["let f(x) = f(f(x)) ", "let f = chain(f, f) "])
def test_growth_by_specialization_is_refused(monkeypatch, doubling):
    monkeypatch.setattr(evaluator, "MAX_SPECIALIZATION_STEPS", 10_000)
    start = "def chain(f, g) = |x| g(f(x))\nentry main(x: i32) i32 = let f(x) = x * x "
    with pytest.raises(wyn.CompileError, match="steps"):
        lowered(start + doubling * 40 + "in f(x)")


def test_every_intrinsic_of_the_prelude_is_implemented():
    text = "".join(
        path.read_text(encoding="utf-8") for path in library_directory().glob("prelude/*")
    )
    declared = {name.strip("()") for name in re.findall(r"(?m)^extern (\w+|\(.*?\))", text)}
    assert declared - evaluator.INTRINSICS.keys() == {"require", "trace"}  # forms of their own


def test_an_assertions_message_comes_before_a_fault_in_its_value():
    text = 'entry main(xs: []i32, i: i32) i32 = assert(i < 2, xs[i], "only {} or {name}")'
    assert run(text, [5, 6], 1) == 6
    with pytest.raises(wyn.RunError, match=r"the assertion failed: only \{ ?\} or \{name\}"):
        run(text, [5, 6], 2)


def test_a_trace_gives_its_value_and_is_silent(capsys):
    assert run('entry main(x: f32) f32 = grad(|x| trace("square", x * x), x)', 3) == 6
    assert capsys.readouterr().err == ""
