"""Array functions that stay calls, and the provenance summaries that decide which do."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wyn
from wyn.mir.analysis import provenance
from wyn.runtime import memory_statistics

CHECKSUM = "def checksum(xs: []i32) i32 = reduce((^), 0, cumsum(xs))\n"


def checksum(xs):
    return np.bitwise_xor.reduce(np.cumsum(xs, dtype=np.int32), initial=0)


def plan_of(source):
    return wyn.compile(source, "interp").main.plan["entries"]["main"]


def procedures(source):
    return sorted(name.partition(".")[0] for name in plan_of(source).get("procedures", ()))


def size(source):
    entry = wyn.compile(source, "interp").main
    return len(entry.wgsl) + len(json.dumps(entry.plan))


def extra_bytes(entry, *args):
    """The most device memory that a call takes, beyond its arguments."""
    args = [wyn.to_device(arg) if np.ndim(arg) else arg for arg in args]
    before = memory_statistics(reset_peak=True).bytes_in_use
    result = entry(*args)
    return memory_statistics().peak_bytes - before, result


def test_code_follows_the_source_and_not_the_number_of_calls():
    def source(count):
        names = [f"a{k}" for k in range(count)]
        return f"""
            def middle(xs: []f32) f32 = sort(cumsum(xs))[length(xs) / 2]
            entry main({", ".join(f"{name}: []f32" for name in names)}) f32 =
              {" + ".join(f"middle({name})" for name in names)}
        """

    assert size(source(12)) < 1.2 * size(source(2))


def test_calls_that_double_add_a_procedure_a_level(build):
    def source(depth):
        levels = (f"def f{k + 1}(xs: []i32) []i32 = f{k}(reverse(f{k}(xs)))" for k in range(depth))
        ends = "def f0(xs: []i32) []i32 = cumsum(xs)", f"entry main(xs: []i32) []i32 = f{depth}(xs)"
        return "\n".join([ends[0], *levels, ends[1]])

    def expected(depth, xs):
        if not depth:
            return xs.cumsum(dtype=np.int32)
        return expected(depth - 1, expected(depth - 1, xs)[::-1])

    xs = np.arange(-9, 12, dtype=np.int32)
    assert_array_equal(build(source(7)).main(xs), expected(7, xs))
    assert size(source(40)) < 3 * size(source(4))


VIEWS = {
    "m[2]": lambda m: m[2],
    "m[.., 3]": lambda m: m[:, 3],
    "reverse(m[1])": lambda m: m[1, ::-1],
    "reverse(transpose(m)[4])[2..]": lambda m: m[::-1, 4][2:],
    "flatten(m)[5..]": lambda m: m.ravel()[5:],
    "flatten(transpose(m))": lambda m: m.T.ravel(),
    "tabulate(9, |i| m[i, i])": lambda m: m.diagonal()[:9],
    "m[0, m[1, 1] % 4..]": lambda m: m[0, m[1, 1] % 4 :],
    "rotate(3, m[0])": lambda m: np.roll(m[0], -3),
    "map(|i| m[0, i % 9], m[1])": lambda m: m[0, m[1] % 9],
    "3..<length(m)": lambda m: np.arange(3, len(m)),
    "replicate(length(m), 7)": lambda m: np.full(len(m), 7),
    "m[0, 0..0]": lambda m: m[0, :0],
}


@pytest.mark.parametrize("step", [1, -1])
def test_every_kind_of_array_goes_to_one_procedure(build, rng, step):
    views = list(VIEWS.items())[::step]  # which get variants of their own depends on the order
    calls = ", ".join(f"checksum({text})" for text, _ in views)
    source = f"{CHECKSUM}entry main(m: [][]i32) []i32 = [{calls}]"
    m = rng.integers(0, 99, (30, 41), np.int32)
    assert_array_equal(build(source).main(m), [checksum(view(m)) for _, view in views])
    assert 1 <= len(procedures(source)) <= 6


def test_a_view_of_two_axes_is_not_copied(build, rng):
    entry = build("""
        def spread(m: [][]i32) i32 = maximum(cumsum(map(sum, m)))
        entry main(m: [][]i32) (i32, i32) = (spread(transpose(m)), spread(reverse(m)[1..]))
    """).main
    m = rng.integers(-9, 9, (500, 700), np.int32)
    extra, result = extra_bytes(entry, m)
    assert result == (m.sum(0).cumsum().max(), m[::-1][1:].sum(1).cumsum().max())
    assert extra < m.nbytes / 4


def test_a_procedure_updates_a_dead_argument_in_place_and_copies_a_live_one(build):
    program = build("""
        def bump(xs: []i32, at: i32) []i32 = xs with [at] = sum(xs) + maximum(xs)
        entry main(n: i32) i32 = sum(bump(bump(bump(map(|i| i % 3, 0..<n), 0), 1), 2))
        entry kept(xs: []i32) ([]i32, []i32) = let ys = bump(xs, 0) in (bump(ys, 1), ys)
    """)
    xs = np.arange(100_000, dtype=np.int32) % 3
    for at in range(3):
        xs[at] = xs.sum() + xs.max()
    extra, total = extra_bytes(program.main, len(xs))
    assert total == xs.sum() and extra < 1.5 * xs.nbytes
    ones = [1] * 10
    assert_array_equal(program.kept(ones), ([11, 31, *ones[2:]], [11, *ones[1:]]))


@pytest.mark.parametrize("length", [12, 40_000])
def test_a_loop_around_calls_runs_in_one_kernel_only_if_its_step_is_small(build, length):
    entry = build(f"""{CHECKSUM}
        entry main(xs: []i32, n: i32) []i32 =
          loop xs for i < n do
            let (a, b) = (checksum(xs), checksum(reverse(xs))) in map(|x| (x + a - b) % 9, xs)
    """).main
    want = xs = np.arange(length, dtype=np.int32) % 7
    for _ in range(20):
        want = (want + checksum(want) - checksum(want[::-1])) % 9
    assert_array_equal(entry(xs, 20), want)
    dispatches = sum(kernel.dispatches for kernel in entry.profile(xs, 20))
    assert (dispatches == 1) == (length == 12)


def test_a_fault_in_a_procedure_has_its_line_even_if_the_result_is_unused(build):
    program = build("""
        def pick(xs: []i32, at: i32) i32 =
          cumsum(xs)[at]
        entry main(xs: []i32, a: i32, b: i32) i32 = let _ = pick(xs, b) in pick(xs, a)
    """)
    assert program.main(range(20), 3, 4) == 6
    for places in [(20, 0), (0, 20)]:
        with pytest.raises(wyn.RunError, match="20") as caught:
            program.main(range(20), *places)
        assert caught.value.line == 3


def test_equal_kernels_are_one_and_keep_their_own_faults_and_lines(build):
    entry = build("""
        entry main(xs: []i32, a: []i32, b: []i32) ([]i32, []i32) =
          (map(|i| xs[i], a),
           map(|i| xs[i], b))
    """).main
    assert len(entry.plan["entries"]["main"]["kernels"]) == 1
    good, bad = [0] * 10, [0] * 9 + [50]
    assert [kernel.location.line for kernel in entry.profile(good, good, good)] == [3, 4]
    for line, indices in [(3, (bad, good)), (4, (good, bad))]:
        with pytest.raises(wyn.RunError) as caught:
            entry(good, *indices)
        assert caught.value.line == line


def test_a_large_scalar_function_is_not_repeated_for_each_point_of_a_tile(build):
    steps = "".join(f"let x = x * 0.5 + {k}.0 / (1.0 + x * x)\n" for k in range(60))
    entry = build(f"""
        def long(x: f32) f32 = {steps} in x
        entry main(xs: []f32) []f32 = map(|x| long(x) + long(-x), xs)
    """).main
    assert entry.wgsl.count("long_1(") == 3  # its definition, and the two calls
    xs = np.linspace(-1, 1, 50)
    assert_allclose(entry(xs), entry(-xs), rtol=1e-6)


FED = """
    def running(xs: []f32) []f32 = cumsum(xs)
    entry main(xs: []f32, ys: []f32) ([]f32, []f32) = (running({}), running({}))
"""


def test_a_call_is_inlined_just_if_a_map_fuses_into_it():
    assert procedures(FED.format("xs", "ys")) == ["running"]
    assert procedures(FED.format("map(exp, xs)", "map(sin, ys)")) == []


def test_the_code_depends_on_where_arrays_come_from(monkeypatch):
    monkeypatch.setenv("WYN_CACHE", "off")
    monkeypatch.setattr(provenance._Summarizer, "_of", lambda _, atoms: [() for _ in atoms])
    source = FED.format("map(exp, xs)", "map(sin, ys)")
    assert procedures(source) == ["running"]
    xs = np.linspace(0, 1, 20)
    want = np.exp(xs).cumsum(), np.sin(xs).cumsum()
    assert_allclose(wyn.compile(source, "gpu").main(xs, xs), want, rtol=1e-5)


def test_the_code_depends_on_how_arrays_are_read(monkeypatch):
    """An array that is read many times over goes in as a dense copy, and not as a view."""
    monkeypatch.setenv("WYN_CACHE", "off")
    source = """
        def scores(w: [][]f32, x: [][]f32) []f32 = cumsum(map(sum, linalg.matmul(x, w)))
        entry main(w: [][]f32, x: [][]f32) ([]f32, []f32) = (scores(w, x), scores(transpose(w), x))
    """
    assert procedures(source) == ["scores"]
    monkeypatch.setattr(provenance.Summary, "reads", lambda *_: False)
    assert procedures(source) == ["scores", "scores"]
