"""No dispatch does much more work than its target allows, and the answers stay the same."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wyn
from wyn.kernels.tuning import _TUNINGS
from wyn.runtime.gpu.executor import Run
from wyn.simulator.program import simulate
from wyn.target import Family, Target

STEPS = """
def steps(start: i32) i32 =
  (loop (x, n) = (start, 0) while x != 1 do (if x % 2 == 0 then x / 2 else 3 * x + 1, n + 1)).1
"""
LONG = {
    "a while loop in each thread": "map(|x| loop y = 999 * x while y > 7 do y - 7, xs)",
    "loops in branches in loops": """map(|x| loop t = 0 for i < x % 7 do
        if i % 2 == 0 then t + steps(x + i + 1) else t - sum(xs[0..x % 100]), xs)""",
    "an array in each thread": """map(|x| sum(loop a = replicate(5, x) for i < 3 * x do
        a with [i % 5] = a[(i + 2) % 5] * 3 + i), xs)""",
    "one worker's loop": """loop a = xs[0..100] for i < xs[119] do
        let top = maximum(a) in map(|x| (top - x + i) % 1000, rotate(1, a))""",
}


@pytest.mark.parametrize("body", LONG.values(), ids=LONG)
def test_a_long_loop_goes_on_in_later_dispatches(family, body):
    source, xs = f"{STEPS} entry main(xs: []i32) []i32 = {body}", np.arange(120, dtype=np.int32)
    target = Target(family, probes_loops=False, dispatch_work=1 << (17 if family == "gpu" else 12))
    entry = wyn.compile(source, "gpu", target=target).main
    assert_array_equal(entry(xs), wyn.compile(source, "interp").main(xs))
    assert max(kernel.dispatches for kernel in entry.profile(xs)) > 2


def test_a_loop_in_a_function_of_the_shader_pauses_too():
    stirs = "let y = (y * 3) ^ x " * 60
    source = f"""
        def stirred(x: i32) i32 = let y = loop y = 999 * x while y > 7 do y - 7 {stirs} in y
        entry main(xs: []i32) []i32 = map(|x| stirred(x) + stirred(x + 1), xs)
    """
    entry = wyn.compile(
        source, "gpu", target=Target(probes_loops=False, dispatch_work=1 << 19)
    ).main
    xs = np.arange(99, dtype=np.int32)
    assert "fn stirred" in entry.wgsl
    assert_array_equal(entry(xs), wyn.compile(source, "interp").main(xs))
    assert max(kernel.dispatches for kernel in entry.profile(xs)) > 2


def test_a_launch_of_many_points_runs_in_slices(rng):
    source = """entry main(xs: []f32, n: i32) []f32 =
      map(|x| loop x for i < n do 0.5 * x + f32(i), xs)"""
    xs, work = rng.random(20_000).astype(np.float32), 1 << 18
    simulation = simulate(source, {"xs": xs, "n": 9}, Target(dispatch_work=work))
    assert_allclose(simulation.result, wyn.compile(source, "interp").main(xs, 9), rtol=1e-6)
    assert len(simulation.dispatches) > 3
    assert max(each.instructions for each in simulation.dispatches) < 4 * work


def test_only_an_adapter_that_may_cut_loops_is_probed():
    source = "entry main(xs: []f32) f32 = sum(xs)"
    for probes in (False, True):
        entry = wyn.compile(source, "gpu", target=Target(probes_loops=probes)).main
        assert ("wyn_check_loops" in entry.wgsl) == probes


@pytest.mark.parametrize(
    "loop", ["y = 999 * x while y > 7 do y - 7", "y = x for i < n do (y * 3) ^ i"]
)
def test_a_streamed_call_cuts_its_long_loops(monkeypatch, loop):
    monkeypatch.setitem(_TUNINGS, Family.GPU, replace(_TUNINGS[Family.GPU], longest_thread=4096))
    source = f"entry main(xs: []i32, n: i32) []i32 = map(|x| loop {loop}, xs)"
    target = Target(binding_bytes=1 << 14, probes_loops=False)
    entry, xs = wyn.compile(source, "gpu", target=target).main, np.arange(4200, dtype="i4") % 9
    dispatches, dispatch = [], Run.dispatch
    monkeypatch.setattr(Run, "dispatch", lambda *args: dispatches.append(dispatch(*args)))
    assert_array_equal(entry(xs, 2000), wyn.compile(source, "cpu").main(xs, 2000))
    assert len(dispatches) > 10  # for two chunks
