"""Data frames, dataclasses, `ravel`, and `DeviceArray` as an array."""

import dataclasses
from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wyn

SOURCE = """
entry rows(ps: []{x: f32, n: i32}) f32 = sum(map(|p| p.x * f32(p.n), ps))
entry columns<[k]>(ps: {x: [k]f32, n: [k]i32}) f32 = sum(map2(|x, n| x * f32(n), ps.x, ps.n))
entry nested(ps: []{at: {x: f32}, v: [2]f32}) f32 = sum(map(|p| p.at.x * p.v[1], ps))
entry pair<[n]>(p: {a: [n]f32, b: ([n]f32, u8)}) f32 = sum(p.a) + sum(p.b.0) + f32(p.b.1)
"""


@dataclasses.dataclass(frozen=True)
class Point:
    x: float
    n: int


@pytest.fixture(scope="module")
def program():
    return wyn.compile(SOURCE, "interp")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_data_frame_is_rows_or_columns(program, frame):
    table = frame({"name": ["a", "b"], "x": [1.5, 2.0], "n": [2, 3]})
    assert program.rows(table) == program.columns(table) == 9
    assert program.nested(frame({"at.x": [1, 2], "v": [[0, 1], [0, 4]]})) == 9
    with pytest.raises(wyn.ArgumentError, match="lacks the field `n`"):
        program.rows(frame({"x": [1.0]}))


@pytest.mark.parametrize(
    "frame", [lambda x: pd.DataFrame(x).convert_dtypes(), pl.DataFrame, pa.table]
)
def test_a_null_is_not_read_as_a_number(program, frame):
    with pytest.raises(wyn.ArgumentError, match=r"`ps\.x` has a null in row 1"):
        program.rows(frame({"x": [1.5, None], "n": [2, 3]}))


def test_a_dataclass_is_a_record(program):
    assert program.rows([Point(1.5, 2), Point(2, 3)]) == 9
    assert program.columns(wyn.to_device(Point([1.5, 2], [2, 3]))) == 9


def test_a_call_like_an_earlier_one_is_checked_as_well(program):
    xs = np.float32([1, 2])
    assert [program.pair({"a": xs, "b": (xs, k)}) for k in (1, 2)] == [7, 8]
    for wrong in [{"a": xs, "b": (xs, 256)}, {"a": xs, "b": (xs[:1], 1)}, {"a": xs, "c": (xs, 1)}]:
        with pytest.raises(wyn.ArgumentError):
            program.pair(wrong)


def test_ravel_goes_by_name_and_keeps_containers_and_types():
    pair = namedtuple("Pair", "z a")
    tree = {"p": Point(np.float32([[1, 2]]), np.int32(3)), "b": [4, pair(5.0, np.float16(6))]}
    flat, unravel = wyn.ravel(tree)
    assert flat.dtype == np.float64 and flat.tolist() == [4, 6, 5, 3, 1, 2]
    back = unravel(flat * [1.125, 2, 2, 2, 2, 2])
    assert back["b"] == [4.5, pair(10, 12)] and back["p"].n.dtype == np.int32
    assert_array_equal(back["p"].x, np.float32([[2, 4]]), strict=True)
    with pytest.raises(wyn.ArgumentError, match="6 numbers"):
        unravel([1])


EXPRESSIONS = [
    "2 * x[1] + 1",
    "np.float32(3) - x / [1, 2, 4]",
    "-abs(x - 5) * x[0, :, :1] ** 2",
    "(x > 3) & ~(k == 1) | (k >= 2**40)",
    "(x * (x <= 7)).T[::-1, None, ..., 1]",
    "x[1, -1, 2]",
    "x[:, 4:]",
    "x[x > 4]",
    "x[k[:2]]",
    "k // 2 + k / 2 - k * k",
    "x.sum()",
    "np.mean(x, axis=(0, 2), keepdims=True)",
    "x.max(1) + x.min(-2)",
    "(x == 0).sum() + (x == 0).any() + (x == 0).all(0)",
    "x[0] @ x[1].reshape(3, -1)",
    "[row.tolist() for row in x]",
]


@pytest.mark.parametrize("backend", ["gpu", "cpu"])
def test_a_device_array_behaves_as_numpy_s(backend):
    source = "entry main(x: [][][]f32, k: []i32) ([][][]f32, []i32) = (x, k)"
    plain = np.arange(12, dtype=np.float32).reshape(2, 2, 3), np.int32([1, 0, 3])
    x, k = wyn.compile(source, backend).main(*map(wyn.to_device, plain))
    for text in EXPRESSIONS:
        found, expected = (
            eval(text, {"np": np, "x": x, "k": k}),
            eval(text, {"np": np, "x": plain[0], "k": plain[1]}),
        )
        assert isinstance(found, wyn.DeviceArray) == isinstance(expected, np.ndarray), text
        assert_allclose(found, expected, 1e-6, err_msg=text, strict=True)
    assert (2 * x[0] - x.mean(0)).is_on_host == (backend == "cpu")
    assert repr(k) == "DeviceArray([1, 0, 3], dtype=int32)" and k != "text"
    np.from_dlpack(k)[0] = 9
    assert_array_equal(np.from_dlpack(k), plain[1])
    with pytest.raises(IndexError, match="out of bounds"):
        x[2]
    with pytest.raises(ValueError, match="broadcast"):
        x + k[:2]


def test_what_would_lose_values_is_refused():
    with pytest.raises(wyn.ArgumentError, match="cannot hold exactly"):
        wyn.ravel({"id": np.int64([2**60 + 1])})
    with pytest.raises(wyn.ArgumentError, match="collect"):
        wyn.ravel(pl.LazyFrame({"a": [1.0]}))
