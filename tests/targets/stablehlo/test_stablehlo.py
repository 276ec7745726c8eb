"""Exported modules, run on XLA and compared with the interpreter."""

from itertools import product
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from xla import run_exported, run_text

import wyn
from wyn.base.scalars import BOOL, F32, I8, I32, I64, U32, U64
from wyn.base.source import Site, Source, Span
from wyn.cli import main
from wyn.cli.examples import Returns, find_examples
from wyn.cli.goldens import DIAGNOSTIC
from wyn.front.program import read_source
from wyn.mir.builder import Builder
from wyn.mir.prims import PRIMS, evaluate
from wyn.mir.values import Var, i32
from wyn.targets.stablehlo import print_module

TESTFILES = Path(__file__).parents[3] / "testfiles"
XS = np.float32([0.5, -1.5, 3, 7.25, -2, 9, 1])
KEYS = np.int32([2, 0, -1, 2, 9, 1, 0])
M = np.arange(21, dtype=np.float32).reshape(7, 3) / 5 - 1

BODIES = {
    "scan": ("[]f32", "scan((+), 0.0, xs)"),
    "ordered": (
        "(f32, f32)",
        "reduce(|a, b| (a.0 * b.0, a.1 * b.0 + b.1), (1.0, 0.0), zip(xs, xs))",
    ),
    "argmax": ("[]i32", "map(argmax, m)"),
    "row scan": ("[][]f32", "scan(map2((+), _, _), replicate(3, 0.0), m)"),
    "product": ("[][]f32", "linalg.matmul(m, transpose(m))"),
    "gather": ("[][]f32", "map(|k| m[k % 7], keys)"),
    "windows": ("[]f32", "map(|i| sum(xs[i..i + 3]), iota(5))"),
    "scatter": ("[]f32", "scatter(replicate(4, 0.0), keys, map(f32, keys))"),
    "row scatter": ("[][]i32", "scatter(replicate(4, [0, 0]), keys, map(|k| [k, 2 * k], keys))"),
    "histogram": ("[]f32", "reduce_by_index(replicate(3, 1.0), (+), 0.0, keys, xs)"),
    "captured": (
        "[]f32",
        "reduce_by_index(replicate(3, 0.0), |a, b| min(a + b, xs[3]), 0.0, keys, map(abs, xs))",
    ),
    "guarded": ("[]i32", "map(|k| if k < 0 then 0 else loop j = k while j != 0 do j - 1, keys)"),
    "uneven loops": ("[]f32", "map2(|k, x| loop y = x for i < k do y + xs[i % 7], keys, xs)"),
    "updates": ("[][]f32", "map2(|k, row| row with [k % 3] = 5.0, keys, m)"),
    "branch": ("[]f32", "if xs[0] > 0.0 then reverse(xs) else xs"),
    "counted filter": ("f32", "sum(filter((> 0.0), xs))"),
    "empty": ("(f32, []f32)", "(sum(xs[0..0]), scan((+), 0.0, xs[0..0]))"),
    "triangle": ("[]f32", "map(|i| sum(scan((+), 0.0, xs[0..i])), iota(7))"),
    "solve": ("[]f32", "linalg.solve(m[2..5] with [0, 0] = 4.0, xs[0..3])"),
    "checkpoints": (
        "[]f32",
        "grad(|v| (#[checkpoint(3)] scan_states(|h, x| sin(h + x), 0.0, v)).0, xs)",
    ),
    "gradient": ("[][]f32", "grad(|m| sum(map(|k| sum(map(tanh, m[k % 7])), keys)), m)"),
}  # fmt: skip


def entry_of(result, body):
    text = f"entry main(xs: []f32, keys: []i32, m: [][]f32) {result} =\n  {body}"
    return wyn.compile(text, "interp").main


@pytest.mark.parametrize("name", BODIES)
def test_a_construct_runs_as_it_is_interpreted(name):
    entry = entry_of(*BODIES[name])
    found, expected = run_exported(entry, XS, KEYS, M), entry(XS, KEYS, M)
    jax.tree.map(lambda a, b: assert_allclose(a, b, 1e-5, 1e-6, strict=True), found, expected)


def test_contractions_are_products_and_regular_reads_are_no_gathers():
    text = entry_of(*BODIES["product"]).stablehlo(XS, KEYS, jax.ShapeDtypeStruct((50, 30), "f4"))
    assert text.count("dot_general") == 1 and "50x50x30" not in text and "gather" not in text


def test_a_carry_scan_is_one_loop_and_so_is_its_adjoint():
    entry = entry_of("f32", "sum(scan_carry(|h, x| (tanh(h + x), h), 0.0, xs).1)")
    xs = np.linspace(-1, 1, 300, dtype=np.float32)
    assert entry.stablehlo(xs, KEYS, M).count("stablehlo.while") == 1
    slopes = wyn.grad(entry)
    assert slopes.stablehlo(xs, KEYS, M).count("stablehlo.while") == 2
    assert_allclose(run_exported(slopes, xs, KEYS, M), slopes(xs, KEYS, M), 1e-4)


@pytest.mark.parametrize(
    "body",
    [
        "filter((> 0.0), xs)",
        "replicate(keys[0], 1.0)",
        "if xs[0] > 0.0 then xs else xs[1..]",
        "xs[0..(if xs[0] > 0.0 then 2 else 3)]",
        "loop ys = xs for i < keys[0] do concat(ys, ys)",
    ],
)
def test_a_size_that_depends_on_data_is_refused_at_its_line(body):
    with pytest.raises(wyn.CompileError, match="static shapes") as caught:
        entry_of("[]f32", body).stablehlo(XS, KEYS, M)
    assert caught.value.line == 2


def test_a_check_fails_at_export_if_shapes_decide_it_and_is_otherwise_dropped():
    with pytest.raises(wyn.RunError, match="2 and 7"):
        entry_of("[]f32", "map2(|x, k| x + f32(k), xs, keys)").stablehlo(XS, KEYS[:2], M)
    assert run_exported(entry_of("f32", "xs[keys[4]]"), XS, KEYS, M) == XS[-1]


def samples(scalar):
    if scalar.is_float:
        return np.array([-np.inf, -3e9, -7.5, -2, -0.25, 0, 0.5, 1, 3, 200, np.nan], scalar.dtype)
    top = 1 if scalar is BOOL else np.iinfo(scalar.dtype).max
    return (
        np.array([-7, -1, 1, 2, 3, 70, top // 3, top], object)
        .__mod__(2**64)
        .astype("u8")
        .astype(scalar.dtype)
    )


@pytest.mark.parametrize("scalar", [BOOL, I8, I32, U32, I64, U64, F32], ids=str)
def test_primitives_match_numpy(scalar):
    b, types = (
        Builder(Site(Span(Source("", ""), 1, 1, 1, 1), "")),
        {"T": scalar, "b": BOOL, "i": I32},
    )
    params, inputs, results, expected = [], [], [], []
    for name, prim in PRIMS.items():
        if str(scalar)[0] not in prim.kinds or name == "stop_gradient":
            continue
        kinds = [types[letter] for letter in prim.operands]
        rows = zip(*product(*map(samples, kinds)), strict=True)
        columns = [np.array(row, kind.dtype) for row, kind in zip(rows, kinds, strict=True)]
        if name == "pow" and scalar.is_signed:
            columns[1] = np.maximum(columns[1], 0)
        targets = {"convert": [BOOL, I8, U32, F32], "bitcast": [U32] * (scalar.bits == 32)}
        for to in targets.get(name, [None]):
            arrays = [Var(kind, (i32(len(columns[0])),)) for kind in kinds]

            def element(i, name=name, arrays=arrays, to=to):
                return [b.prim(name, *(b.index(array, i) for array in arrays), to=to)]

            results += b.map(arrays[0].shape[0], element, name)
            params += arrays
            inputs += columns
            with np.errstate(all="ignore"):
                expected.append((name, evaluate(name, columns, to)))
    found = run_text(print_module("all", b.finish("all", params, results), []), *inputs)
    for (name, wanted), got in zip(expected, found, strict=True):
        if wanted.dtype.kind == "f":
            assert_allclose(got, wanted, 1e-5, 1e-30, err_msg=name)
        else:
            assert_array_equal(got, wanted, name)


def test_the_testfiles_that_have_static_shapes_hold_on_xla():
    """One example of each file, since XLA takes most of the time."""
    exported = 0
    for path in sorted(TESTFILES.rglob("*.wyn")):
        if path.with_suffix(DIAGNOSTIC).exists():
            continue
        for example in [x for x in find_examples(read_source(path)) if type(x.outcome) is Returns][
            :1
        ]:
            program = wyn.load(path, "interp")
            entry = program[example.entry]
            try:
                result = run_exported(entry, *example.call_arguments(program))
            except wyn.CompileError as error:
                assert "static shapes" in error.message and error.line
                continue
            example.compare(entry.signature.result, result)
            exported += 1
    assert exported >= 25


def test_the_command_line_exports_for_hints_or_for_example_arguments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.wyn").write_text("entry main(#[size_hint(7)] xs: []f32) f32 = sum(xs)")
    for words, xs in [([], XS), (["[0, 0]"], XS[:2])]:
        assert main(["compile", "p.wyn", *words, "--target", "stablehlo"]) == 0
        assert run_text(Path("p.mlir").read_text(), xs) == [xs.sum()]
