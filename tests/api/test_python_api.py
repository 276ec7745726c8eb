"""Programs from source: entries, back ends, the cache, pickling and check_grad."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from wgpu.backends.wgpu_native import _api as native

import wyn
from wyn.driver import cache, pipeline
from wyn.target import Family, Target

SOURCE = """
entry main(xs: []i32) []i32 = map((+ 1), xs)
entry same(self: []i32) []i32 = self
entry total'(xs: []i32) i32 = sum(xs)
"""
backends = pytest.mark.parametrize("backend", ["interp", "gpu"])


@pytest.fixture
def compilations(monkeypatch, tmp_path):
    """The entries that the compiler is asked for, with an empty cache."""
    monkeypatch.setenv("WYN_CACHE", str(tmp_path / "cache"))
    asked, original = [], pipeline.schedule

    def spy(program, entry, *rest):
        asked.append(entry)
        return original(program, entry, *rest)

    monkeypatch.setattr(pipeline, "schedule", spy)
    return asked


@backends
def test_entries_by_any_name(backend):
    program, xs = wyn.compile(SOURCE, backend), np.int32([1, 2])
    assert list(program) == ["main", "same", "total'"]
    assert program["total'"](xs) == 3
    assert not np.shares_memory(program.same(self=xs), xs)
    assert isinstance(program.main(wyn.to_device(xs)), wyn.DeviceArray)
    assert not hasattr(program, "mian")
    with pytest.raises(wyn.Error, match="did you mean `main`"):
        program["mian"]


@backends
def test_programs_and_entries_pickle(backend):
    program = wyn.compile(SOURCE, backend)
    program.main([1])
    assert_array_equal(pickle.loads(pickle.dumps(program.main))([1]), [2])
    assert pickle.loads(pickle.dumps(program))["total'"]([1, 2]) == 3


def test_the_shader_of_one_entry_needs_nothing_more(compilations, monkeypatch):
    monkeypatch.setattr(native.GPUDevice, "create_shader_module", None)
    assert "@compute" in wyn.compile(SOURCE, "gpu").main.wgsl
    assert compilations == ["main"]


def test_a_dropped_program_leaves_nothing_behind():
    program = wyn.compile(SOURCE, "gpu")
    program.main([1])
    ((_, executable),) = program.main._runner._loaded
    left = weakref.ref(*executable.pipelines.values()), weakref.ref(program.main.unit)
    del program, executable
    gc.collect()
    assert [reference() for reference in left] == [None, None]


def test_the_cache_is_keyed_on_source_imports_and_target(compilations, tmp_path):
    path = tmp_path / "main.wyn"
    path.write_text('import "step"\nentry main(xs: []i32) []i32 = map((+ step_size), xs)')
    for size, count in [(1, 1), (1, 1), (2, 2), (1, 2)]:
        (tmp_path / "step.wyn").write_text(f"def step_size: i32 = {size}")
        assert wyn.load(path, "gpu").main([0]) == [size]
        assert len(compilations) == count
    assert wyn.load(path, "gpu", target=Target(Family.GPU, 7)).main([0]) == [1]
    assert len(compilations) == 3


def test_a_damaged_or_unusable_cache_is_a_miss(compilations, tmp_path, monkeypatch):
    shader = wyn.compile(SOURCE, "interp").main.wgsl
    for damage in (lambda text: text.replace("i32", "u32"), lambda text: text[:50], lambda _: "[]"):
        for file in (tmp_path / "cache").iterdir():
            file.write_text(damage(file.read_text()))
        assert wyn.compile(SOURCE, "interp").main.wgsl == shader
    for setting in ("off", str(file)):
        monkeypatch.setenv("WYN_CACHE", setting)
        assert wyn.compile(SOURCE, "interp").main.wgsl == shader
    assert len(compilations) == 6


def test_the_cache_is_bounded_and_spares_other_files(tmp_path, monkeypatch):
    monkeypatch.setenv("WYN_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MAX_FILES", 3)
    (tmp_path / "notes.json").write_text("mine")
    for number in range(10):
        cache.store(str(number), number)
    assert len(list(tmp_path.iterdir())) == 4 and (tmp_path / "notes.json").exists()


@pytest.mark.parametrize(
    "variable, message",
    [("WYN_ADAPTER", "no adapter matches"), ("WYN_SCHEDULE", "gpu or cpu"), ("WYN_PORTABLE", "1")],
)
def test_a_bad_setting_is_an_error(monkeypatch, variable, message):
    monkeypatch.setenv(variable, "nonsense")
    with pytest.raises(wyn.Error, match=message):
        wyn.compile(SOURCE).main([1])


DERIVATIVES = """
def cube(x: f32) f32 = custom_vjp(|x| x * x * x, |x, dy| 2.9 * x * x * dy, x)
#[compute] -- entry layer
entry layer<[n]>(p: {w: [][n]f32, b: f32}, #[size_hint(4)] xs: [n]f32, vjp: i32) ([]f32, i32) =
  (map(|row| tanh(sum(map2((*), row, xs)) + p.b) * f32(vjp), p.w), n)
entry wrong(a: f32, b: f32) f32 = sin(a) + cube(b)
entry blocked(a: []f32) f32 = sum(map(|x| x * stop_gradient(x), a))
"""


@backends
def test_check_grad_passes_right_derivatives(backend):
    weights = np.random.default_rng(0).normal(size=(3, 2))
    layer = wyn.compile(DERIVATIVES, backend).layer
    slopes = wyn.check_grad(layer, {"w": weights, "b": 0.1}, [0.5, -0.3], 2, directions=1)
    assert [slope.place for slope in slopes] == ["p.b", "p.w", "xs"]


def test_check_grad_names_wrong_derivatives():
    program = wyn.compile(DERIVATIVES, "interp")
    with pytest.raises(wyn.GradientError, match="`b`: reverse") as caught:
        wyn.check_grad(program.wrong, 0.5, 1.5)
    assert "`a`" not in str(caught.value)
    (slope,) = wyn.check_grad(program.wrong, 0.5, 1.5, wrt="a", directions=1)
    assert slope.reverse == pytest.approx(slope.differences, rel=1e-2)
    with pytest.raises(wyn.GradientError):
        wyn.check_grad(program.blocked, [1.0, 2.0])
