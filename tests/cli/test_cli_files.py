"""NumPy files, JSON and pictures, in and out."""

import json
import os
import struct
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from wyn import ArgumentError, load_data, save_data
from wyn.data.array_files import load_arrays
from wyn.plan.files import read_compiled

GREY = np.array([[0, 51], [102, 255]], np.uint8)


@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f8", ">i2"])
@pytest.mark.parametrize("order", "CF")
def test_npy_in_any_layout(echo, dtype, order):
    np.save("in.npy", np.array([[1, 2], [3, 4]], dtype, order=order))
    assert echo("[][]f32", "in.npy") == "[[1.0, 2.0], [3.0, 4.0]]"


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot replace a mapped file")
def test_a_large_npy_is_mapped_and_may_be_its_own_output(echo):
    np.save("big.npy", np.arange(1 << 19, dtype=np.int32))
    assert isinstance(load_arrays(Path("big.npy"))[""], np.memmap)
    echo("[]i32", "big.npy", "-o", "big.npy")
    assert np.array_equal(np.load("big.npy"), np.arange(1 << 19))


@pytest.mark.parametrize("name, save", [("in.npy", np.save), ("in.npz", np.savez)])
def test_nothing_is_unpickled(refusal, name, save):
    save(name, np.array([1, "two"], object))
    assert "pickled" in refusal("[]i32", name)


@pytest.mark.parametrize("name, save", [("in.npy", np.save), ("in.npz", np.savez_compressed)])
def test_a_file_cut_short_anywhere_is_refused(refusal, name, save):
    save(name, np.arange(10))
    data = Path(name).read_bytes()
    for length in range(0, len(data), 17):
        Path(name).write_bytes(data[:length])
        assert name in refusal("[]i32", name)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".safetensors", ".json", ".txt"])
@pytest.mark.parametrize(
    "type_, value",
    [
        ("u64", "18446744073709551615"),
        ("[]{file: i32, p: (bool, vec2f32)}", "[{file = 1, p = (true, @[2.0, 3.0])}]"),
        ("([]i32, [][]f32)", "([1, 2, 3], [[0.5]])"),
    ],
)
def test_a_written_file_reads_back(echo, suffix, type_, value):
    echo(type_, value, "-o", "out" + suffix)
    assert echo(type_, "out" + suffix) == value


def test_npz_keys_are_fields_or_positions(echo, refusal):
    np.savez("in.npz", b=1, w=[2, 3])
    assert echo("{w: []i32, b: f32}", "in.npz") == "{b = 1.0, w = [2, 3]}"
    assert "holds `b`, `w`, but the parameter takes `c`" in refusal("{c: f32}", "in.npz")
    np.savez("in.npz", 1, [2, 3])
    assert echo("(i32, []i32)", "in.npz") == "(1, [2, 3])"


def test_a_record_may_leave_arrays_out_but_a_tuple_may_not(echo, refusal):
    np.savez("in.npz", w=[2], notes=np.array([None]), **{"p.0": 1, "p.1": 2, "p.2": 3})
    assert echo("{w: []i32}", "in.npz") == "{w = [2]}"
    assert "`p.2`" in refusal("{p: (i32, i32)}", "in.npz")


def test_the_columns_of_an_array_fill_a_tuple_but_not_a_record(echo, refusal):
    np.save("in.npy", [[1, 2], [3, 4]])
    assert echo("[](i32, f32)", "in.npy") == "[(1, 2.0), (3, 4.0)]"
    assert "holds one array" in refusal("[]{y: i32, x: i32}", "in.npy")


@pytest.mark.parametrize(
    "text",
    [
        '[{"x": 1, "id": "a"}, {"x": null}]',
        '{"x": [1, "NA"], "id": ["a", "b"]}',
        '{"x": {"0": 1, "7": null}}',
    ],
)
def test_json_records_by_row_or_by_column(echo, text):
    assert echo("[]{x: f32}", text) == "[{x = 1.0}, {x = f32.nan}]"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_in_any_encoding(echo, refusal, encoding):
    Path("in.json").write_bytes('{\r\n  "a": [1, 2],\r\n}'.encode(encoding))
    assert echo("{a: []i32}", "in.json") == "{a = [1, 2]}"
    Path("in.json").write_bytes("[1,\r\n 2 3]".encode(encoding))
    assert refusal("[]i32", "in.json").startswith("in.json:2:4: error:")


def save_raw_png(width, depth, colour_type, rows, clear=None):
    """Pillow writes neither 16-bit colour nor narrow grey."""

    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    chunks = chunk(b"IHDR", struct.pack(">IIBBBBB", width, len(rows), depth, colour_type, 0, 0, 0))
    chunks += b"" if clear is None else chunk(b"tRNS", struct.pack(">H", clear))
    chunks += chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    Path("in.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunks + chunk(b"IEND", b""))


@pytest.mark.parametrize("depth, row", [(1, b"\x40"), (2, b"\x30"), (4, b"\x0f"), (8, b"\0\xff")])
def test_grey_of_any_depth_keeps_its_transparency(echo, depth, row):
    save_raw_png(2, depth, 0, [row], clear=2**depth - 1)
    assert echo("[][][]u8", "in.png") == "[[[0, 255], [255, 0]]]"


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA", "I;16"])
def test_one_picture_in_every_mode(echo, mode):
    deep = Image.fromarray(GREY.astype(np.uint16) * 257)
    (deep if mode == "I;16" else Image.fromarray(GREY).convert(mode)).save("in.png")
    assert echo("[][]u8", "in.png") == "[[0, 51], [102, 255]]"
    assert echo("[][]f32", "in.png") == "[[0.0, 0.2], [0.4, 1.0]]"
    assert echo("[][]vec4u8", "in.png").startswith("[[@[0, 0, 0, 255], @[51, 51, 51, 255]]")


@pytest.mark.parametrize("channels, colour_type", [(1, 0), (2, 4), (3, 2), (4, 6)])
def test_all_sixteen_bits_are_read(echo, refusal, channels, colour_type):
    samples = np.random.default_rng(0).integers(0, 1 << 16, (3, 2, channels))
    save_raw_png(2, 16, colour_type, [row.astype(">u2").tobytes() for row in samples])
    assert echo("[][][]u16", "in.png") == str(samples.tolist())
    assert "needs 16 bits" in refusal("[][][]u8", "in.png")


@pytest.mark.parametrize("name", ["in.png", "in.npz"])
def test_a_changed_byte_is_refused_or_harmless(name):
    save_data(name, GREY)
    data = Path(name).read_bytes()
    for position in range(len(data)):
        Path(name).write_bytes(data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :])
        with suppress(ArgumentError):
            assert np.array_equal(load_data(name), GREY)


def test_colour_and_transparency_are_never_dropped(refusal):
    Image.fromarray(np.array([[[9, 9, 9, 255], [1, 2, 3, 4]]], np.uint8)).save("in.png")
    assert "row 0, column 1 of in.png is in colour" in refusal("[][]f32", "in.png")
    assert "is not opaque" in refusal("[][]vec3f32", "in.png")
    Path("in.png").write_bytes(Path("in.png").read_bytes()[:45])
    assert "in.png" in refusal("[][]vec4f32", "in.png")


@pytest.mark.parametrize(
    "type_, value, samples",
    [
        ("[][]f32", "[[-1, 0.2, 7]]", [[0, 51, 255]]),
        ("[][]bool", "[[true, false]]", [[255, 0]]),
        ("[][]u16", "[[1, 60000]]", [[1, 60000]]),
        ("[][]vec3i32", "[[@[1, 2, 3]]]", [[[1, 2, 3]]]),
    ],
)
def test_pictures_are_written(echo, type_, value, samples):
    echo(type_, value, "-o", "out.png")
    assert np.asarray(Image.open("out.png")).tolist() == samples


@pytest.mark.parametrize(
    "type_, value, name",
    [
        ("[][]f32", "[[f32.nan]]", "out.png"),
        ("[][]i32", "[[-1]]", "out.png"),
        ("[]i32", "[1]", "out.png"),
        ("([]i32, []i32)", "([1], [])", "out.csv"),
        ("#a | #b", "#a", "out.npy"),
        ("[]i32", "[0.5]", "out.npy"),
    ],
)
def test_a_failure_leaves_the_old_output_and_nothing_else(refusal, type_, value, name):
    Path(name).write_text("old")
    refusal(type_, value, "-o", name)
    assert Path(name).read_text() == "old"
    assert {path.name for path in Path().iterdir()} == {name, "echo.wyn"}


@pytest.mark.parametrize(
    "target, name", [("wgsl", "p.json"), ("wgsl", "p.wgsl"), ("web", "p.js"), ("web", "p.html")]
)
def test_compile_replaces_only_what_it_wrote(wync, target, name):
    Path("p.wyn").write_text("entry main(x: i32) i32 = x")
    Path(name).write_text("[1, 2]")
    assert f"{name} exists" in wync("compile", "p.wyn", "--target", target).err
    assert {path.name for path in Path().iterdir()} == {"p.wyn", name}
    assert Path(name).read_text() == "[1, 2]"
    Path(name).unlink()
    assert [wync("compile", "p.wyn", "--target", target).status for _ in range(2)] == [0, 0]


def test_a_def_takes_its_types_from_the_arguments(wync):
    Path("p.wyn").write_text(
        "def twice<A>(x: A) = x + x\ndef mass(p: {m: []f32}, k: f32) = k * sum(p.m)"
    )
    Path("p.csv").write_text("m\n1\n2\n")

    def run(*words):
        return wync("run", "p.wyn", "--backend", "interp", "-e", *words)

    assert [run("twice", x).out for x in ("1", "1.5", "200u8")] == ["2\n", "3.0\n", "144\n"]
    assert run("mass", "p.csv", "2").out == "6.0\n"
    assert run("mass", "{m = [1, 2.5]}", "2").out == "7.0\n"
    assert run("twice").status == 2
    assert "did you mean `twice`" in run("twise", "1").err


def test_a_plan_may_spell_its_integers_as_floats(wync):
    Path("p.wyn").write_text("entry main(xs: []i32) []i32 = xs + 1")
    wync("compile", "p.wyn")
    plan, text = read_compiled(Path("p.json")), Path("p.json").read_text()
    Path("p.json").write_text(json.dumps(json.loads(text, parse_int=float)))
    assert repr(read_compiled(Path("p.json"))) == repr(plan)
    Path("p.json").write_text(text.replace('"line": 1', '"line": NaN'))
    assert "damaged: NaN is not an integer" in wync("run", "p.json", "[1]").err
