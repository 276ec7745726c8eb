"""Arrays larger than one binding, in one process. Most tests make the binding tiny."""

import io
import json
import tracemalloc

import numpy as np
import pytest
from large_cases import ENTRIES, LIMIT, PATH, argument_of, assert_right, assert_same, small_target

import wyn
from wyn.cli import main
from wyn.runtime import device
from wyn.streaming import chunks, storage
from wyn.target import Family, Target

XS = np.arange(1000, dtype=np.int32)


def build(source):
    return wyn.compile(source, backend="gpu", target=small_target())


@pytest.fixture(scope="module")
def program():
    return wyn.load(PATH, backend="gpu", target=small_target())


@pytest.mark.parametrize("entry", ENTRIES)
def test_chunks_give_what_the_interpreter_gives(entry):
    family = list(Family)[ENTRIES.index(entry) % 2]
    program = wyn.load(PATH, backend="gpu", target=small_target(family))
    assert_right(entry, program[entry](argument_of(entry)))


def test_a_hundred_million_elements_pass_through_portable_bindings(monkeypatch):
    monkeypatch.setenv("WYN_PORTABLE", "1")
    program, count = wyn.load(PATH, backend="gpu"), 100_000_003
    xs = np.arange(count, dtype=np.int32)
    before = device.session().memory_statistics(reset_peak=True).bytes_in_use
    assert program.reduced(xs) == xs.sum(dtype=np.int32)
    assert np.array_equal(program.mapped(xs), 3 * xs + 1)
    assert np.array_equal(program.scanned(xs), np.cumsum(xs, dtype=np.int32))
    assert device.session().memory_statistics(reset_peak=False).peak_bytes - before < 128 << 20


def test_records_rows_and_small_arrays_mix():
    program = build("""
        entry main(points: []{at: vec2f32, kind: u8}, weights: []f32) []{score: f32, odd: bool} =
          map(|p| {score = p.at.x * weights[i32(p.kind)] + p.at.y, odd = p.kind % 2 == 1}, points)
    """)
    points = np.zeros(999, [("at", "f8", 2), ("kind", "i8")])
    points["at"], points["kind"] = np.arange(1998).reshape(-1, 2), np.arange(999) % 3
    weights = np.float32([1, 2, 4])
    got = program.main(points, weights=weights)
    score = points["at"][:, 0] * weights[points["kind"]] + points["at"][:, 1]
    assert_same((got["score"], got["odd"]), (np.float32(score), points["kind"] == 1))


def test_gradient_descent_streams_its_data_at_each_step():
    source = """
        def loss(w: []f32, xs: [][]f32, ys: []f32) f32 =
          mean(map2(|x, y| (sum(map2((*), w, x)) - y) ** 2, xs, ys))
        entry main<[k]>(xs: [][k]f32, ys: []f32) []f32 =
          loop w = replicate(k, 0.0) for _ < 3 do
            map2(|a, g| a - 0.1 * g, w, grad(|v| loss(v, xs, ys), w))
    """
    xs = np.random.default_rng(0).normal(size=(500, 4)).astype(np.float32)
    ys = xs @ np.float32([1, -2, 3, 0.5])
    expected = wyn.compile(source, backend="interp").main(xs, ys)
    np.testing.assert_allclose(build(source).main(xs, ys), expected, rtol=1e-4)


def test_a_result_may_be_too_large_when_no_argument_is():
    program = build("entry main(n: i32) []i32 = map(|i| i * i, iota(n))")
    assert_same(program.main(1000), XS * XS)


def test_device_arrays_mix_with_streamed_ones():
    program = build("""
        entry main(xs: []i32, bins: []i32) ([]i32, []i32) =
          (hist(bins, (+), 0, map(|x| x % 2, xs), xs), map(|x| x + bins[0], xs))
    """)
    bins, shifted = program.main(XS, wyn.to_device(np.int32([1, 2])))
    assert isinstance(bins, wyn.DeviceArray)
    assert_same((np.asarray(bins), shifted), (np.int32([249501, 250002]), XS + 1))


def test_results_share_memory_with_nothing(program):
    first, second = program.same(XS)
    assert not np.shares_memory(first, XS) and not np.shares_memory(first, second)


def test_a_mapped_file_of_another_type_is_never_held_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MOST_BYTES_IN_MEMORY", 1 << 16)
    target = Target(Family.CPU, binding_bytes=1 << 16)
    program = wyn.load(PATH, backend="gpu", target=target)
    np.save(tmp_path / "xs.npy", np.arange(1_000_000, dtype=">i8"))
    xs = np.load(tmp_path / "xs.npy", mmap_mode="r")
    program.mapped(xs[:50_000])
    tracemalloc.start()
    try:
        result = program.mapped(xs)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < result.nbytes // 4
    assert_same(result, np.int32(3 * xs + 1))


@pytest.mark.parametrize("name", ["out.npy", "out.npz"])
def test_the_command_streams_from_file_to_file(tmp_path, monkeypatch, name):
    monkeypatch.setattr(storage, "MOST_BYTES_IN_MEMORY", LIMIT)
    monkeypatch.setattr(device, "current_target", lambda: Target(binding_bytes=1 << 18))
    monkeypatch.setattr("wyn.api.program._PORTABLE", Target(binding_bytes=1 << 18))
    xs = np.arange(300_001, dtype=np.int32)
    np.save(tmp_path / "xs.npy", xs)
    paths = [str(tmp_path / "xs.npy"), "-o", str(tmp_path / name)]
    assert main(["run", str(PATH), "-e", "mapped", *paths]) == 0
    written = np.load(tmp_path / name)
    assert_same(written["arr_0"] if name.endswith("z") else written, 3 * xs + 1)


def test_changes_to_a_copy_on_write_mapping_survive(program, tmp_path):
    np.save(tmp_path / "xs.npy", XS)
    xs = np.load(tmp_path / "xs.npy", mmap_mode="c")
    xs[:] = 1
    assert program.reduced(xs) == 1000 == xs.sum()


def test_a_value_that_does_not_convert_is_named_by_its_true_index(program):
    xs = np.float64(XS)
    xs[777] = 0.5
    with pytest.raises(wyn.ArgumentError, match=r"`xs\[777\]` is 0.5"):
        program.reduced(xs)


def test_a_fault_keeps_its_place_and_its_true_index():
    program = build("entry main(xs: []i32, n: i32) i32 =\n  sum(tabulate(n, |i| xs[i + 1]))")
    with pytest.raises(wyn.RunError, match=r"index 1000 .* size of 1000") as caught:
        program.main(XS, 1000)
    assert caught.value.line == 2
    assert program.main(XS, 999) == XS.sum()


@pytest.mark.parametrize(
    "body",
    [
        "map(|x| xs[x], xs)",
        "map(|x| sum(map(|y| x ^ y, xs)), xs)",
        "[loop t = 0 for x in xs do t * 3 + x]",
        "scatter(copy(xs), [1], [2])",
    ],
)
def test_what_cannot_be_split_names_the_array_the_limit_and_the_line(body):
    program = build(f"entry main(xs: []i32) []i32 =\n  {body}")
    pattern = rf"`xs`, a \[1000\]i32, needs 4000 bytes.* {LIMIT} bytes.* needs it whole"
    with pytest.raises(wyn.DeviceError, match=pattern) as caught:
        program.main(XS)
    assert caught.value.line == 2


def test_a_row_that_is_too_large_is_refused(program):
    with pytest.raises(wyn.DeviceError, match=rf"`m`.*at most {LIMIT} bytes"):
        program.row_by_row(np.zeros((2, 1000), np.int32))


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(program, monkeypatch, is_terminal):
    stderr = io.StringIO()
    stderr.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", stderr)
    monkeypatch.setattr(chunks, "QUIET_SECONDS", 0)
    program.reduced(XS)
    assert ("/1.00k" in stderr.getvalue()) if is_terminal else not stderr.getvalue()


def test_explain_says_which_parameters_stream(tmp_path, capsys):
    path = tmp_path / "lookup.wyn"
    path.write_text(
        "def find(table: []f32, key: i32) f32 = table[key]\n"
        "entry main(keys: []i32, table: []f32, others: []f32, k: f32) ([]f32, []f32) =\n"
        "  (map(|key| k * find(table, key), keys),\n"
        "   sort(map(|x| x * k, others)))\n"
    )
    assert main(["explain", str(path), "--json"]) == 0
    parameters = json.loads(capsys.readouterr().out)["parameters"]
    assert [
        (p["parameter"], p["streams"], p["needed_whole_at"] and p["needed_whole_at"]["line"])
        for p in parameters
    ] == [("keys", True, None), ("table", False, 1), ("others", False, 4)]
    main(["explain", str(path)])
    text = capsys.readouterr().out
    assert "keys can be streamed" in text and f"table cannot be streamed: {path}:1:" in text
