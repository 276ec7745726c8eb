"""Checking only what an edit reaches finds what checking afresh does."""

import random
from pathlib import Path

from wyn.editor.language.document import Document
from wyn.editor.language.navigation import Hit, declarations

CHOICES = [
    ["type t = f32", "type t = i32", "type t = ", ""],
    ["def k = 2", "def k = 3", "def k = true"],
    [
        "def f(a: t, b: t) = a + b",
        "def f(a: t, b: t) = a - b",
        "def f(a, b) = a",
        "def f(a, b) = (",
    ],
    ["", "\n\n", "def f(a: t, b: t) = max(a, b)", "module m = { def f(a) = a }\nopen m"],
    ["def g(a, b) = f(a, b)", "def g(a: *[]t, b) = f(a[0], b)"],
    ["def h(xs: [k]t) [2]t = scan(g, 0, xs)"],
    ["entry e(x: t) t = h([x, x])[0]", "entry e() t = 1\nentry e() t = 2"],
]


def findings(document):
    problems = [(e.line + c.piece.shift, e.column, e.message) for c, e in document.problems()]
    hits = [Hit(checked, word) for checked in document.checked for word in checked.piece.words]
    return problems, [declarations(document, hit) for hit in hits]


def test_any_series_of_edits():
    draw, document = random.Random(0), Document(Path("a.wyn").absolute())
    lines = [each[0] for each in CHOICES]
    for _ in range(150):
        k = draw.randrange(len(lines))
        lines[k] = draw.choice([CHOICES[k][0], *CHOICES[k]])
        fresh = Document(document.path)
        for each in (document, fresh):
            each.update("\n".join(lines))
        assert findings(document) == findings(fresh), lines


def test_an_edit_that_keeps_a_type_is_all_that_is_checked():
    text = "def f0(x: f32) = x\n" + "".join(f"def f{k + 1}(x) = f{k}(x)\n" for k in range(20))
    document = Document(Path("a.wyn").absolute())
    document.update(text)
    before = set(document.checked)
    document.update(text.replace("= x", "=\n  2 * x", 1))
    assert len(set(document.checked) - before) == 1
