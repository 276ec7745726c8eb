"""The formatter keeps the tree and the comments of any program, and gives one stable layout."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wyn.base.source import Source
from wyn.editor.formatting import format_source
from wyn.errors import CompileError
from wyn.front.syntax import format_tree, parse_program
from wyn.front.syntax.lexer import tokenize

ROOT = Path(__file__).parents[2]

EVERY_FORM = """\
import "a"
local open m.n
module type s = {
  type t<A, [n]>
  sig (+)<A>(a: A, b: A) A
  sig zero: t<t<i32, [2]>, []>
  module inner: (s with t = i32)
  include other
}
module f(a: s, b: s)(c: s): s = (g(a, import "b"): s)
module empty = {}
type shape = #dot | #box(f32, ?[n]. [n]i32) | #call((i32, f32) -> *[]{x: f32})
#[linked("f")] #[hint(n = 3)]
extern outside(#[size(4)] x: f32) f32
entry constant: i32 = - -1
def forms(xs, {a, b = (c, _), d: i32}, #some(-1)) =
  let sections = ((+ 1), (2 *), (.a.b), (.[0, 1..]), (-), (`f`), (| 1), (-x), f(_, ???), m.(+))
  let slices = (xs[..], xs[..2], xs[i + 1 ..], xs[0..n; 2], 0..2..<n, 1...n, a @ b, t.0.1, 1 .0)
  let local_one<[n]>(x: [n]f32) f32 = #[unroll] loop s = 0 for i < n do s + x[i] in
  match (xs :> [3]i32, !a : bool, @[1, 2], "text")
  case (_, true) -> xs with [0, 1] = 1 with a.b += 2
  case _ -> loop (a, b) while a < b do (| -1: i32, #some(y)| if y then #a else #b(1))
"""


def formatted(text):
    return format_source(Source("test.wyn", text))


def tree(text):
    return re.sub(r"@\d+:\d+", "", format_tree(parse_program(Source("test.wyn", text))))


def declarations():
    """The library's and the test programs', a few lines at a time."""
    paths = sorted([*ROOT.glob("stdlib/**/*.wyn"), *ROOT.glob("testfiles/**/*.wyn")])
    texts = (path.read_text(encoding="utf-8") for path in paths if "errors" not in path.parts)
    return [piece for text in texts for piece in re.split(r"\n\n(?=def|entry|module)", text)]


@st.composite
def scrambled(draw, gaps):
    """A program, and its tokens with other gaps between them."""
    text = draw(st.just(EVERY_FORM) | st.sampled_from(PIECES))
    random = draw(st.randoms(use_true_random=True))
    rate = draw(st.sampled_from([0.02, 0.2, 1.0]))
    words = []
    for number, token in enumerate(tokenize(text)):
        gap = random.choice(gaps) if random.random() < rate else " "
        words += [gap.replace("#", str(number)), token.text]
    return text, "".join(words)


PIECES = declarations()
COMMENTS = [" -- c#\n", "\n-- c#\n", "\n\n  -- c#\n\n", "\n\n\n", "\t", " -- c#\n-- d#\n"]


@settings(max_examples=50, deadline=None, derandomize=True)
@given(scrambled(COMMENTS))
def test_the_tree_and_the_comments_stay_and_the_result_is_stable(case):
    _, text = case
    result = formatted(text)
    assert tree(result) == tree(text)
    assert sorted(re.findall("--.*", result)) == sorted(re.findall("--.*", text))
    assert formatted(result) == result


@settings(max_examples=50, deadline=None, derandomize=True)
@given(scrambled(["\n", "   ", "\n\t"]))
def test_the_layout_does_not_depend_on_the_spacing(case):
    text, other = case
    assert formatted(other) == formatted(" ".join(token.text for token in tokenize(text)))


def test_every_form_has_its_style():
    assert formatted(EVERY_FORM) == EVERY_FORM


def test_long_lines_break_and_comments_keep_their_places():
    text = """\
-- | Documented.
-- | > f(1) == 2
def table: [2][3]f32 = [
  [1.0, 2.0, 3.0],  -- first
  -- The second.
  [4.0, 5.0, 6.0],
]

-- example: main([1,
--     2]) == 3
entry main(
  first_argument: []f32, second_argument: []f32, third_argument: []f32, fourth: i32
) (f32, f32) =
  let a = 1  -- one

  -- Apart.
  let b =
    tabulate(length(first_argument) + length(second_argument) + length(third_argument), |i|
      first_argument[i] * second_argument[i]) in
  if a then b  -- likely
  else c
-- The end.
"""
    assert formatted(text) == text
    assert formatted(re.sub(r"(?m)^ +", "", text)) == text
    numbers = formatted(f"def xs = {list(range(100))}")
    assert numbers.count("\n") == 7 and max(map(len, numbers.splitlines())) <= 100


@pytest.mark.parametrize("text", ["", "-- only this\n"])
def test_a_file_may_have_no_code(text):
    assert formatted(text) == text


def test_a_syntax_error_is_located():
    with pytest.raises(CompileError) as caught:
        formatted("def f = 1\ndef g = (")
    assert caught.value.line == 2


def test_the_command_checks_rewrites_and_leaves_what_it_cannot_parse(tmp_path):
    def fmt(*words, **options):
        command = [sys.executable, "-m", "wyn", "fmt", *words]
        return subprocess.run(command, capture_output=True, text=True, **options)

    good, bad = tmp_path / "good.wyn", tmp_path / "bad.wyn"
    good.write_text("def f=1")
    assert fmt("--check", tmp_path).returncode == 1 and good.read_text() == "def f=1"
    bad.write_text("def f=(")
    done = fmt(tmp_path)
    assert done.returncode == 1 and "bad.wyn:1:" in done.stderr
    assert (good.read_text(), bad.read_text()) == ("def f = 1\n", "def f=(")
    assert fmt("-", input="def g=2").stdout == "def g = 2\n"
