"""`save_data` and `load_data`."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

import wyn
from wyn.data.python_values import load_data, save_data

MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)
WEIGHTS = {
    "layer": {"w": MATRIX.T, "b": np.array([1, 2], np.uint8)},
    "pair": (np.float32(7), np.int32(8)),
}


@pytest.fixture
def round_trip(tmp_path):
    def call(suffix, value):
        save_data(tmp_path / f"value{suffix}", value)
        return load_data(tmp_path / f"value{suffix}")

    return call


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".safetensors"])
def test_binary_formats_keep_structure_and_types(round_trip, suffix):
    loaded = round_trip(suffix, WEIGHTS)
    np.testing.assert_equal(loaded, WEIGHTS)
    assert loaded["layer"]["b"].dtype == np.uint8 and type(loaded["pair"][1]) is np.int32
    assert isinstance(loaded["pair"], tuple)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".safetensors", ".json", ".txt", ".csv"])
@pytest.mark.parametrize(
    "value", [MATRIX, np.array([0.1, np.nan, -np.inf]), {"x": MATRIX[0], "y": MATRIX[1]}]
)
def test_every_format_keeps_the_numbers(round_trip, suffix, value):
    np.testing.assert_equal(round_trip(suffix, value), value)


@dataclasses.dataclass
class Point:
    x: float
    y: int


@pytest.mark.parametrize(
    "points",
    [
        [Point(0.5, 1), Point(1.5, 2)],
        [{"x": 0.5, "y": 1}, {"y": 2, "x": 1.5}],
        pd.DataFrame({"x": [0.5, 1.5], "y": [1, 2]}),
        np.array([(0.5, 1), (1.5, 2)], [("x", "f8"), ("y", "i8")]),
    ],
)
def test_many_records_are_saved_as_columns(round_trip, points):
    np.testing.assert_equal(round_trip(".npz", points), {"x": [0.5, 1.5], "y": [1, 2]})


def test_a_list_of_unlike_layers_is_a_tuple(round_trip):
    layers = [{"w": MATRIX}, {"w": MATRIX.T}]
    np.testing.assert_equal(round_trip(".safetensors", layers), tuple(layers))


def test_sums_and_pictures(round_trip):
    assert round_trip(".json", wyn.Variant("some", 2.5)) == wyn.Variant("some", 2.5)
    np.testing.assert_equal(round_trip(".png", MATRIX.astype(np.uint8)), MATRIX)


def test_bfloat16_is_read_as_f32(tmp_path):
    header = json.dumps({"w": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}).encode()
    path = tmp_path / "half.safetensors"
    path.write_bytes(len(header).to_bytes(8, "little") + header + b"\xc0\x3f\x00\xc0")
    assert load_data(path)["w"].tolist() == [1.5, -2.0]
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(wyn.ArgumentError, match="cut short"):
        load_data(path)


@pytest.mark.parametrize(
    "name, value, words",
    [
        ("a.npz", {"name": "text"}, "value.name"),
        ("a.npz", {1: 2}, "not a name"),
        ("a.npz", np.ma.array([1, 2], mask=[0, 1]), "masked"),
        ("a.npz", {"a.b": 1, "a": {"b": 2}}, "`a.b`"),
        ("a.pkl", 1, "must end in"),
        ("a.csv", np.zeros((2, 2, 2)), "cannot hold"),
    ],
)
def test_what_cannot_be_saved_leaves_no_file(tmp_path, name, value, words):
    with pytest.raises(wyn.ArgumentError, match=words):
        save_data(tmp_path / name, value)
    assert not list(tmp_path.iterdir())


def test_a_table_keeps_the_largest_integers(tmp_path):
    wyn.save_data(tmp_path / "ids.csv", np.uint64([2**64 - 1, 1]))
    assert wyn.load_data(tmp_path / "ids.csv").tolist() == [2**64 - 1, 1]
