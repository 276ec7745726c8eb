"""Values written on the command line, and printed."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest

CANONICAL = [
    ("f32", "-2.5"),
    ("f32", "-1e-20"),
    ("f32", "-f32.inf"),
    ("[]f32", "[0.1, -0.0, 1e-45, 3.4028235e+38, 7.0385307e-26, f32.inf, f32.nan]"),
    ("[]f64", "[0.1, 5e-324, 1.7976931348623157e+308, -f64.inf]"),
    ("[]f16", "[0.1, 6e-08, f16.nan]"),
    ("(i64, u64, i8)", "(-9223372036854775808, 18446744073709551615, -128)"),
    ("[]bool", "[true, false]"),
    ("()", "()"),
    ("[]()", "[(), ()]"),
    ("[][]i32", "[[], []]"),
    ("[][3]i32", "[]"),
    ("[]vec2f32", "[@[1.0, 2.0], @[3.0, 4.0]]"),
    ("mat2x3f32", "@[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]"),
    ("[]{a: []u8, b: (bool, f32)}", "[{a = [1, 2], b = (true, 0.5)}]"),
    ("#some(f32) | #none", "#none"),
    ("[](#a | #b([]i32, #c(u8) | #d))", "[#a, #b([1, 2], #c(7)), #b([3, 4], #d)]"),
]


@pytest.mark.parametrize("type_, text", CANONICAL)
def test_a_value_prints_as_it_was_written_and_survives_json(echo, type_, text):
    assert echo(type_, text) == text
    as_json = echo(type_, text, "--json")
    json.loads(as_json, parse_constant=pytest.fail)
    assert echo(type_, as_json) == text


@pytest.mark.parametrize("type_, text", CANONICAL)
def test_what_is_printed_is_a_wyn_expression(wync, type_, text):
    Path("value.wyn").write_text(f"entry main() ({type_}) = {text}")
    assert wync("run", "value.wyn", "--backend", "interp").out.strip() == text


@pytest.mark.parametrize(
    "shape, text",
    [
        ((0, 2, 3), "replicate(0, replicate(2, replicate(3, 0)))"),
        ((1, 0, 3), "[replicate(0, replicate(3, 0))]"),
        ((0, 0, 3), "replicate(0, replicate(0, replicate(3, 0)))"),
        ((0, 0, 0), "[]"),
    ],
)
def test_an_empty_array_keeps_its_shape(echo, shape, text):
    np.save("in.npy", np.zeros(shape, np.int32))
    assert echo("[][][]i32", "in.npy") == text
    echo("[][][]i32", text, "-o", "out.npy")
    assert np.load("out.npy").shape == shape


def test_an_empty_list_takes_inner_sizes_from_other_arguments(wync):
    Path("p.wyn").write_text("entry main(a: [n][m]i32, b: [m]i32) [m][n]i32 = transpose(a)")
    assert wync("run", "p.wyn", "[]", "[1, 2]", "--backend", "interp").out == "[[], []]\n"


def test_random_bit_patterns_survive_printing(echo, monkeypatch):
    xs = np.random.default_rng(0).integers(0, 2**32, 150_000, np.uint32).view(np.float32)
    xs = xs[~np.isnan(xs)]
    np.save("in.npy", xs)
    printed = echo("[]f32", "in.npy")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(printed.encode())))
    echo("[]f32", "-", "-o", "out.npy")
    assert np.load("out.npy").tobytes() == xs.tobytes()


def test_only_a_terminal_gets_long_arrays_elided(echo, monkeypatch):
    np.save("in.npy", np.arange(2000))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert echo("[]i32", "in.npy") == "[0, 1, 2, ..., 1997, 1998, 1999]"
    assert json.loads(echo("[]i32", "in.npy", "--json")) == list(range(2000))


@pytest.mark.parametrize(
    "type_, text, printed",
    [
        ("[]i32", "[0xFF, 0b11, 1_000, -7i32, 2.0, 1e3,]", "[255, 3, 1000, -7, 2, 1000]"),
        ("[]f32", "[.5, 2, 2f32, NaN, -inf]", "[0.5, 2.0, 2.0, f32.nan, -f32.inf]"),
        ("f32", "-.5", "-0.5"),
        ("[][]i8", "[replicate(2, 7), [1, 2]]", "[[7, 7], [1, 2]]"),
        ("{a: i32, b: i32}", "{b = 1, -- why\n a = (2)}", "{a = 2, b = 1}"),
        ("#red | #green", '"red"', "#red"),
    ],
)
def test_other_spellings(echo, type_, text, printed):
    assert echo(type_, text) == printed


@pytest.mark.parametrize(
    "type_, text, words",
    [
        ("[]i32", "[1, 2 3]", "<x>:1:7: error: expected `,` or `]`, found `3`"),
        ("[]i32", "[1, 2", "ends here"),
        ("[]i32", "[1, 2.5]", "x[1] should be of type i32, but is 2.5"),
        ("[]i32", "[1, true]", "x[1] should be of type i32, but is true"),
        ("[]u8", "[1, 256]", "x[1] is 256, which does not fit in u8"),
        ("i32", "7u32", "is the u32 7"),
        ("i64", "9007199254740993.0", "should be of type i64"),
        ("[]f32", "[1e39]", "does not fit in f32"),
        ("f64", "1e999", "no type holds this number"),
        ("bool", "1", "should be of type bool"),
        ("[]i32", "[1, null]", "x[1] should be of type i32, but is null"),
        ("[][]i32", "[[1], [2, 3]]", "x[1] has length 2, but x[0] has 1"),
        ("vec3f32", "[1, 2]", "has length 2, but its type says 3"),
        ("[]{a: i32}", "[{a = 1}, {b = 2}]", "x[1] should be a record with the fields a"),
        ("{a: i32}", '{"a": 1, "a": 2}', "`a` is given twice"),
        ("#a(i32) | #b", "#c", "should be #a or #b, but is #c"),
        ("#a(i32) | #b", "#a", "the payload of #a"),
        pytest.param("i32", "[" * 5000, "nested more than", id="deep"),
        pytest.param("i32", "9" * 5000, "no type holds", id="long"),
        ("i32", "absent.npy", "absent.npy: No such file"),
        ("i32", "echo.wyn", "a data file's name ends in"),
    ],
)
def test_a_faulty_value_is_refused_with_its_place(refusal, type_, text, words):
    assert words in refusal(type_, text)
