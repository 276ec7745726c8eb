"""What the checker accepts and rejects, and the library as a whole."""

import re
from pathlib import Path

import pytest

from wyn.base import limits, signature
from wyn.base.scalars import F32, I32
from wyn.base.source import Source
from wyn.base.stack import on_deep_stack
from wyn.errors import CompileError
from wyn.front import program as front
from wyn.front.types import library, signatures

BUMP = "def bump(a: *[]i32) *[]i32 = a with [0] = 1\n"


@on_deep_stack
def check(text, directory=Path()):
    return front.check(Source("test.wyn", text), directory)


@pytest.mark.parametrize(
    "text",
    [
        "def f(c: bool, a: [3]i32, b: [4]i32) [3]i32 = if c then a else b",
        "def pick(c, a, b) = if c then a else b\ndef f = pick(true, [1], [1, 2])",
        "def f = let total(xs) = sum(xs) in total([1]) + total([1, 2])",
        "def f = (foldl(|a, x| a ++ [x], [], [1, 2]) : [2]i32)",
        "def f(a: [3]i32, b: [4]i32) = a == b",
        "def f(a: [3]i32) = a :> [4]i32",
        "def f(r: {a: [1]i32}) = r with a = [1, 2]",
        "def f(r) = r.x + (r : {x: i32}).x",
        "def f(s) = match s case #a -> 1 case #b(x) -> x",
        "def f(v) = let x = v[0] in x + magnitude(v : vec2f32)",
        "def f(g: i32 -> (i32 -> i32), h: ((i32, i32)) -> i32) = g(1)(2) + h((1, 2))",
        "def f<T>(rate: f32, t: T) T = tree_map((* rate), t)\ndef g = f(1.0, ([1.0], 2))",
        "def f(t: (f64, f64)) = tree_zip_with((+), t, (1.0, 2.0))",
        "def f(v: vec2f32) = let g(p) = dot(p, p) * p.x in g(v)",
        "def f(stats: {mean: f32}) = stats.mean",
        "def size: i32 = 2\ndef f(xs: [size]i32) ?k. [k]i32 = filter((> 0), xs)",
        "type~ rows<A> = [][]A\ndef f(a: rows<i32>, b: rows<i32>) = a ++ b",
        "def f: u64 = 18446744073709551615\ndef g: i8 = -128",
        BUMP + "def f(c: bool, a: []i32) = if c then bump(a) else a",
        BUMP + "def f(a: []i32) = let a = bump(a) in bump(a)",
    ],
)
def test_accepted(text):
    assert check(f"{text}\nentry main() i32 = 0").entries.keys() == {"main"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def square(x) = x * x\ndef f = square(1.5)", "expected `i32`"),
        ("def f<A, B>(a: A, b: B) A = b", "expected `A`, found `B`"),
        ("def f<A>(a: A) i32 = a", "expected `i32`, found `A`"),
        ("def f: vec2f32 = 1.0", "expected `vec2f32`"),
        ("def f = [[1], [1, 2]]", "wrong size"),
        ("def f(xs: [3]i32) = map(|x| x, xs) : [4]i32", "wrong size"),
        ("def f = replicate(2, |x: i32| x)", "cannot hold functions"),
        ("def f = loop g = (|x: i32| x) for i < 2 do g", "cannot hold functions"),
        ("def f = (|x: i32| x) == (|x: i32| x)", "cannot work on functions"),
        ("def pick(c, a, b) = if c then a else b\ndef f = pick(true, abs, abs)", "branch"),
        ("def f(x: i32) = x ** 0.5", "wrong type"),
        ("def f(x: f32) = x & x", "needs an integer"),
        ("def f(a: vec2f32, b: vec3f32) = a + b", "wrong type"),
        ("def f(a: vec2f32) = a < a", "needs a number"),
        ("def f(m: mat2f32) = sqrt(m)", "needs a float"),
        ("def f(v: vec3f32) = v with .xx = v.yz", "twice"),
        ("def f: u32 = -1", "does not fit"),
        ("def f: f32 = 1e39", "does not fit"),
        ("def f = {a = 1, a = 2}", "twice"),
        ("def f(xs: []i32) = xs[1.0]", "needs an integer"),
        ("def f(xs: []i32) = xs : [k]i32", "unknown name `k`"),
        ("def f = grad(|x: f32| (x, x), 1.0)", "needs a float"),
        ("def f(k: i32, xs: [][]i32) = move_axis(k, xs)", "literal"),
        ("def f = at([1], 0)", "unknown name `at`"),
        ("type t = *[]i32", "signature"),
        ("extern f(x: u32) u32", "linked"),
        ('#[linked("f")] extern f(x: []u32) u32', "a literal size"),
        ('#[linked("f")] extern f(x: [20][20]u32) u32', "from 1 to 256 elements"),
        ('#[linked("f")] extern f(x: [2](u32, u32)) u32', "scalars"),
        ("entry main(x) i32 = x", "name: type"),
        ("entry a() i32 = 0\nentry a() i32 = 1", "two entries"),
        ("module m = { entry a() i32 = 0 }", "inside a module"),
        ("functor F(M: { type t }) = { def f(x: M.t) = x + x }", "needs a number"),
        ("module m: { sig id<A>(x: A) A } = { def id(x: i32) = x }", "wrong type"),
        (BUMP + "def f(c: bool, a: []i32) = (if c then bump(a) else [], a)", "consumed"),
        (BUMP + "def f(a: []i32) = map(|i| bump(a), [0])", "bound outside"),
        ("def g(a: *[]i32, b: []i32) = a\ndef f(a: []i32) = g(a, a)", "consumed"),
    ],
)
def test_rejected(text, message):
    with pytest.raises(CompileError, match=re.escape(message)):
        check(text)


def test_an_entrys_signature_names_its_sizes():
    program = check("entry main(k: i32, a: [n][]f32, b: [k][2]f32, c: [n]f32) i32 = n")
    assert program.entries["main"].size_names() == ["n", "?0", "?1"]
    assert program.entries["main"].parameters[2][1] == signature.Array(
        "?1", signature.Array(2, F32)
    )
    assert program.entries["main"].result is I32


def test_imported_files_are_listed_and_their_errors_name_them(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/a.wyn").write_text('import "b"\nentry hidden() i32 = one')
    (tmp_path / "lib/b.wyn").write_text("def one: i32 = 1")
    program = check('import "lib/a"\nentry main() i32 = one', tmp_path)
    assert [path.name for path in program.imported] == ["a.wyn", "b.wyn"]
    assert list(program.entries) == ["main"]
    (tmp_path / "lib/b.wyn").write_text("def one: i32 = true")
    with pytest.raises(CompileError, match="wrong type") as caught:
        check('import "lib/a"', tmp_path)
    assert Path(caught.value.location.file) == Path("lib/b.wyn")


def test_the_whole_library_checks():
    assert [str(error) for error in signatures.force(library.library_scope())] == []


@pytest.mark.parametrize("path", sorted(library.library_directory().glob("prelude/*.wyn")), ids=str)
def test_every_public_declaration_of_the_prelude_has_a_doc_comment(path):
    text = re.sub(r"(?m)^(local )?#\[.*\]\n", r"\1", path.read_text(encoding="utf-8"))
    assert re.findall(r"(?m)^(?!-- \|).*\n(?:def|extern|module) .*", text) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f(x: i32) = x" + " + x" * (limits.MAX_NESTING + 1), "levels deep"),
        ("def f = " + "(" * 100_000 + "1" + ")" * 100_000, "levels deep"),
        ("def f(a: i32) = " + "let a = (a, a) " * 40 + "in a", "parts"),
        ("def f(a) = (a, a)\n" + "def f(a) = f(f(a))\n" * 8, "parts"),
        ("type t = i32\n" + "type t = (t, t)\n" * 40, "parts"),
    ],
    ids=["sum", "parentheses", "doubling_values", "doubling_functions", "doubling_types"],
)
def test_what_passes_a_limit_is_refused(text, message):
    with pytest.raises(CompileError, match=message):
        check(text)
