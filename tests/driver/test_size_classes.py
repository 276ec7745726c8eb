"""A call gets the code for its size class, and a plan made ahead of time suits any call."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from wgpu.backends.wgpu_native._api import GPUDevice

import wyn
from wyn.driver import pipeline
from wyn.driver.units import CompiledUnit
from wyn.target import Target

PRODUCT = "entry main({}a: [][]i32, {}b: [][]i32) [][]i32 = linalg.matmul(a, b)"
SHAPES = [(20, 8, 132), (19, 7, 133), (3, 5, 2), (8, 1001, 8), (16, 0, 16), (1, 9, 70), (0, 3, 3)]


@pytest.fixture
def shaders(monkeypatch):
    """Each shader that reaches the driver."""
    texts, create = [], GPUDevice.create_shader_module

    def noting(self, *, code, **rest):
        texts.append(code)
        return create(self, code=code, **rest)

    monkeypatch.setattr(GPUDevice, "create_shader_module", noting)
    return texts


def assert_multiplies(entry, rng, shapes=SHAPES):
    for n, k, m in shapes:
        a, b = rng.integers(-9, 9, (n, k), np.int32), rng.integers(-9, 9, (k, m), np.int32)
        assert_array_equal(entry(a, b), a @ b)


def ahead_of_time(entry):
    compiled = entry.unit.ahead_of_time("main", entry.target)
    return entry.like(CompiledUnit("ahead", compiled), "main")


def kernels(entry):
    return set(entry.plan["entries"]["main"]["kernels"])


def test_a_sweep_compiles_a_few_times(build, shaders):
    entry = build("entry main(xs: []i32) i32 = sum(map(|x| x * 41 + 7, xs))").main
    for n in [*range(1, 300), 70_000, *range(300, 0, -1)]:
        assert entry(np.ones(n, np.int32)) == 48 * n
    assert len(shaders) <= 6


def test_the_last_class_takes_every_call(build, rng, shaders, monkeypatch):
    monkeypatch.setattr("wyn.driver.size_classes._MOST_CLASSES", 3)
    assert_multiplies(build(PRODUCT.format("", "")).main, rng)
    assert len(shaders) == 3


@pytest.mark.parametrize("shape", SHAPES[:4])
def test_a_call_gives_the_driver_only_kernels_that_run(build, shaders, shape):
    n, k, m = shape
    ran = build(PRODUCT.format("", "")).main.profile(np.ones((n, k)), np.ones((k, m)))
    assert shaders[0].count("@compute") == len({kernel.name for kernel in ran})


def test_an_integer_that_is_a_size_has_classes_and_any_other_has_none(build, shaders):
    entry = build("""
        entry main(rows: i32, seed: i32) []i32 =
          tabulate(rows, |i| sum(tabulate(5000, |j| (i + j + seed) % 3)))
    """).main
    for rows, count in [(2, 1), (40_000, 2)]:
        for seed in (0, 5, 2**30):
            want = [sum((i + j + seed) % 3 for j in range(5000)) for i in range(2)]
            assert_array_equal(entry(rows, seed)[:2], want)
        assert len(shaders) == count


def test_classes_come_from_the_cache_in_a_new_program(build, rng, monkeypatch, tmp_path):
    monkeypatch.setenv("WYN_CACHE", str(tmp_path))
    assert_multiplies(build(PRODUCT.format("", "")).main, rng, SHAPES[:3])
    monkeypatch.setattr(pipeline, "compile_for_class", None)
    assert_multiplies(build(PRODUCT.format("", "")).main, rng, [(3, 5, 2), (24, 8, 136)])


def test_every_version_of_a_plan_without_hints_is_reached_and_right(build, rng):
    entry = ahead_of_time(build(PRODUCT.format("", "")).main)
    assert_multiplies(entry, rng)
    runs = (entry.profile(np.ones((n, k)), np.ones((k, m))) for n, k, m in SHAPES)
    assert {kernel.name for run in runs for kernel in run} == kernels(entry)


def test_hints_drop_versions_and_change_no_result(build, rng):
    hinted = build(PRODUCT.format("#[size_hint(512, 64)] ", "#[size_hint(64, 512)] ")).main
    assert len(kernels(hinted)) < len(kernels(build(PRODUCT.format("", "")).main))
    assert_multiplies(ahead_of_time(hinted), rng)


def test_a_hint_chooses_the_schedule():
    def shader(rows):
        source = f"""entry main(#[size_hint({rows}, {30_000_000 // rows})] m: [][]f32) [][]f32 =
            map(|row| let top = maximum(row) in map(|x| x / top, row), m)"""
        return wyn.compile(source, target=Target()).main.wgsl

    assert "maximum_chunks" in shader(2) and "maximum_chunks" not in shader(10_000)


def test_a_plan_over_its_budget_has_fewer_kernels_and_is_right(build, rng, monkeypatch):
    monkeypatch.setenv("WYN_CACHE", "off")
    every = kernels(build(PRODUCT.format("", "")).main)
    monkeypatch.setattr("wyn.driver.back_end._MOST_LAUNCHES", 0)
    entry = build(PRODUCT.format("", "")).main
    assert len(kernels(entry)) < len(every)
    assert_multiplies(ahead_of_time(entry), rng)
