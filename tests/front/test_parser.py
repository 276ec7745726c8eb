"""Tokens, grouping, files as people save them, and the cache of tables."""

import pytest

from wyn.base.source import Source
from wyn.errors import CompileError
from wyn.front import program as front
from wyn.front.syntax import ast, format_tree, parse_expression, parse_program, tables


def shape(text):
    """The tree, without positions or parentheses."""
    lines = format_tree([parse_expression(Source("test", text))]).splitlines()
    words = [line.rpartition(" @")[0].split(": ")[-1].strip() for line in lines]
    return [word for word in words if word != "Parenthesized"]


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("a + b * c ** d", "a + (b * (c ** d))"),
        ("a ** b ** c", "(a ** b) ** c"),
        ("a | b & c == d", "((a | b) & c) == d"),
        ("a || b && !c", "a || (b && (!c))"),
        ("a +^ b *^ c", "a +^ (b *^ c)"),
        ("0..<a + b |> f", "f(0..<(a + b))"),
        ("x |> f(a) `g` y", "g(f(a, x), y)"),
        ("a + if c then x else y + 1", "a + (if c then x else (y + 1))"),
        ("a with [0] = b with [1] = c", "(a with [0] = b) with [1] = c"),
        ("match a case 0 -> match b case 1 -> c case _ -> d",
         "match a case 0 -> (match b case 1 -> c case _ -> d)"),
        ("let a = 1 let b = 2 in a", "let a = 1 in let b = 2 in a"),
        ("t.0.1", "(t.0).1"),
        ("f(.5, (.0))", "f(0.5, (.0))"),
        ("a--b\n-c", "a - c"),
        ("a+--b\nc", "a + c"),
        ("|x|-x", "|x| -x"),
        ("|x| #some(x)", "|x| (#some(x))"),
        ("x : o<o<i32>>", "x : o<o<i32> >"),
        ("0x1f32 + 0b11 + 1_0", "7986 + 3 + 10"),
    ],
)  # fmt: skip
def test_grouping(text, meaning):
    assert shape(text) == shape(meaning)


@pytest.mark.parametrize(
    "text",
    ["", "1.", "1e", "0x", "1.5i32", "7q", "[1, 2", "a b", "-2 ** 2", "é", '"open', "9" * 5000],
)
def test_bad_expressions_are_located_errors(text):
    with pytest.raises(CompileError) as caught:
        parse_expression(Source("test", text))
    assert caught.value.line == 1


def test_spans_cover_whole_nodes():
    call = parse_expression(Source("test", "\n\tf(a,\n  b + 1)"))
    assert (call.span.line, call.span.column, call.span.end_line, call.span.end_column) == (
        2,
        2,
        3,
        9,
    )
    assert (call.arguments[1].span.column, call.arguments[1].span.end_column) == (3, 8)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_byte_order_marks_line_ends_and_other_scripts(tmp_path, encoding):
    path = tmp_path / "файл.wyn"
    path.write_bytes("-- 注释 é\r\ndef\tone: i32 =\r\n\t1\r\n".encode(encoding))
    (definition,) = parse_program(front.read_source(path))
    assert isinstance(definition, ast.Definition)
    assert (definition.name, definition.body.span.line) == ("one", 3)


def test_unreadable_files_are_errors(tmp_path):
    (tmp_path / "latin.wyn").write_bytes(b"def a = 1\n-- caf\xe9\n")
    for name, reason in [
        ("latin.wyn", "line 2"),
        ("absent.wyn", "no such file"),
        ("", "directory"),
    ]:
        with pytest.raises(CompileError, match=reason):
            front.read_source(tmp_path / name)


def test_tables_are_cached_and_a_damaged_or_unwritable_cache_is_only_a_miss(tmp_path, monkeypatch):
    load = tables.load_tables.__wrapped__
    monkeypatch.setenv("WYN_CACHE", str(tmp_path))
    built = load()
    (file,) = tmp_path.iterdir()
    with monkeypatch.context() as patch:
        patch.delattr(tables, "_build")
        assert load() == built
    file.write_bytes(file.read_bytes().replace(b"true", b"false"))
    assert load()["rules"] == built["rules"]
    monkeypatch.setenv("WYN_CACHE", str(file / "not a directory"))
    assert load()["rules"] == built["rules"]
