"""The wgpu runtime, on plans written by hand."""

import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import handwritten
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from wgpu.backends.wgpu_native import _api as native

import wyn
from wyn.base.scalars import Scalar
from wyn.runtime import device, memory_statistics, release_memory

XS = np.array([10, 20, 30], np.int32)
places = pytest.mark.parametrize("move", [np.asarray, wyn.to_device], ids=["host", "device"])


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    return handwritten.load(tmp_path_factory.mktemp("plan"))


@pytest.fixture(params=["0", "1"], ids=["native", "portable"])
def program(loaded, request, monkeypatch):
    monkeypatch.setenv("WYN_PORTABLE", request.param)
    yield loaded
    wyn.synchronize()


def count_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or original(*a, **k))
    return calls


@places
@pytest.mark.parametrize("n", [0, 1, 1000, 40_000, 1_000_003])
def test_arrays_of_any_size_go_there_and_back(program, move, n):
    xs = np.arange(n, dtype=np.int32)
    result = program.add(move(xs), 5)
    assert isinstance(result, np.ndarray) == (move is np.asarray)
    assert_array_equal(result, xs + 5)


@pytest.mark.parametrize("name", handwritten.SCALARS)
@pytest.mark.parametrize("n", [7, 100_001])
def test_every_scalar_type_survives_storage(program, name, n):
    dtype = Scalar(name).dtype
    xs = (np.arange(n) % 200 - 100).astype(dtype)[::-1]
    array, scalar = program[f"identity_{name}"](xs, xs[1])
    assert_array_equal(array, xs, strict=True)
    assert scalar == xs[1] and scalar.dtype == dtype and array.flags.writeable


@pytest.mark.parametrize("prim, scalar, args, expected", handwritten.ARITHMETIC)
def test_host_arithmetic(loaded, prim, scalar, args, expected):
    assert loaded[f"{prim}_{scalar}"](args[0], args[-1]) == expected


@places
def test_loops_branches_and_copies(program, move):
    assert_array_equal(program.count(move(XS), 3000), XS + sum(range(3000)))
    assert_array_equal(program.count(move(XS), 0), XS)
    assert_array_equal(program.until(move(XS), 20), XS + 12)
    assert_array_equal(program.shift(move(XS), 2), [10, 10, 20])
    assert program.digits(move(XS), 4) == 3210
    assert program.deep(move(XS), 1) == 9


@places
def test_an_update_in_place_spares_other_holders(program, move):
    xs = move(XS)
    assert_array_equal(program.bump(xs, 1), (XS + 1, XS, XS + 1))
    assert_array_equal(xs, XS)
    for k in (1, 0, 2):
        assert_array_equal(program.table(xs, k), np.array([5, 6, 7]) + k)


@places
def test_too_little_scratch_runs_the_call_again(program, move):
    assert (np.asarray(program.hungry(move(XS * 100), 0)) >= 3000).all()
    program.hungry(XS * 100_000, 0)
    # That call's capacity would be too large for this many threads.
    assert_array_equal(program.hungry(move(np.ones(5000, np.int32)), 0), np.full(5000, 64))


def test_a_kernel_fault_names_its_place_and_comes_before_a_host_check(program):
    with pytest.raises(wyn.RunError, match="index 5 is out of bounds for 3") as caught:
        program.checked(XS, 5)
    assert (caught.value.line, caught.value.column) == (7, 3)
    with pytest.raises(wyn.RunError, match="index 2 is out of bounds for 2"):
        program.checked(XS, 2)
    assert_array_equal(program.checked(XS, 1), XS + 20)


def test_a_pending_fault_is_raised_once_by_synchronize_and_always_by_its_arrays(program):
    xs = wyn.to_device(XS)
    before, bad = program.offset(xs, 0), program.offset(xs, 3)
    derived, after, also_bad = program.add(bad, 1), program.offset(xs, 1), program.offset(xs, 4)
    assert_array_equal((before, after), (XS + 10, XS + 20))
    with pytest.raises(wyn.RunError, match="index 3"):
        wyn.synchronize()
    wyn.synchronize()
    for array, index in [(bad, 3), (derived, 3), (also_bad, 4)] * 2:
        with pytest.raises(wyn.RunError, match=f"index {index}"):
            np.asarray(array)
        with pytest.raises(wyn.RunError, match=f"index {index}"):
            program.add(array, 1)


def test_a_fault_whose_results_were_dropped_is_raised_by_a_later_read(program):
    program.offset(wyn.to_device(XS), 3)
    with pytest.raises(wyn.RunError, match="index 3"):
        program.add(XS, 1)
    assert_array_equal(program.offset(XS, 0), XS + 10)


def test_a_fault_passes_down_a_long_chain_of_calls(program):
    with pytest.raises(wyn.RunError, match="index 3"):
        xs = program.offset(wyn.to_device(XS), 3)
        for _ in range(200):
            xs = program.offset(xs, 0)
        np.asarray(xs)


def test_device_calls_neither_wait_nor_repeat_work(program, monkeypatch):
    xs = wyn.to_device(XS)
    program.offset(xs, 0)
    wyn.synchronize()
    reads = count_calls(monkeypatch, native.GPUBuffer, "map_async")
    submits = count_calls(monkeypatch, native.GPUQueue, "submit")
    others = [
        count_calls(monkeypatch, native.GPUQueue, "write_buffer"),
        count_calls(monkeypatch, native.GPUDevice, "_create_buffer"),
        count_calls(monkeypatch, native.GPUDevice, "create_bind_group"),
    ]
    for _ in range(10):
        program.offset(xs, 0)
    assert (len(reads), len(submits), others) == (0, 10, [[], [], []])
    wyn.synchronize()
    assert (len(reads), len(submits)) == (1, 10)


def test_limits_and_features_are_named(program, monkeypatch):
    with pytest.raises(wyn.DeviceError, match=r"the table.*40000000000 bytes.*at most") as caught:
        program.square(XS, 100_000)
    assert caught.value.line == 9
    with pytest.raises(wyn.CompileError, match="`mix` has no linked body"):
        program.external(XS, 0)
    monkeypatch.setenv("WYN_PORTABLE", "1")
    with pytest.raises(wyn.DeviceError, match=r"`xs`.*134217728"):
        program.add(np.broadcast_to(np.int32(1), 2**25 + 1), 0)
    with pytest.raises(wyn.DeviceError, match="f64"):
        program.wide(XS, 0)


def test_memory_is_flat_and_tight(program):
    xs = wyn.to_device(np.arange(100_000, dtype=np.int32))
    release_memory()
    before = memory_statistics(reset_peak=True).bytes_in_use
    for k in range(500):
        program.offset(xs, k)
    after = memory_statistics()
    assert after.bytes_in_use == before
    assert 400_000 <= after.peak_bytes - before == after.idle_bytes <= 450_000


def test_each_thread_gets_its_own_results_and_faults(program):
    start = threading.Barrier(4)

    def work(k):
        start.wait()
        for _ in range(30):
            result = program.offset(wyn.to_device(XS), k)
            if k < 3:
                wyn.synchronize()
                assert_array_equal(result, XS + XS[k])
            else:
                with pytest.raises(wyn.RunError):
                    wyn.synchronize()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_a_failed_allocation_is_an_error_and_the_next_call_works(program, monkeypatch):
    def refuse(*_, **__):
        raise native.GPUValidationError("Not enough memory left.")

    program.add(XS, 1)
    with monkeypatch.context() as patch:
        patch.setattr(native.GPUDevice, "_create_buffer", refuse)
        with pytest.raises(wyn.DeviceError, match="out of memory"):
            program.square(XS, 1234)
    assert_array_equal(program.add(XS, 1), XS + 1)


def test_profile_counts_and_times_each_kernel(program):
    (time,) = program.count.profile(np.arange(10_000), 300)
    assert (time.name, time.label, time.dispatches) == ("add", "add kernel", 300)
    assert time.seconds > 0 and time.location.line == 1
    stamped = "timestamp-query" in device.session().device.features
    assert time.timer == ("timestamps" if stamped else "submits")


def test_loaded_programs_and_device_arrays_pickle(program):
    program.add(XS, 1)
    clone, xs = pickle.loads(pickle.dumps((program, wyn.to_device(XS))))
    assert_array_equal(clone.add(xs, 1), XS + 1)


def test_a_device_array_of_another_type_is_converted_or_refused(program):
    assert_array_equal(program.add(wyn.to_device([1, 2]), wyn.to_device(3)), [4, 5])
    with pytest.raises(wyn.ArgumentError, match=r"xs\[1\]"):
        program.add(wyn.to_device(np.float32([1, 2.5])), 3)


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda plan: plan.update(version=3), "version 3"),
        (lambda plan: plan.pop("format"), "not a plan"),
        (lambda plan: plan["entries"]["add"].pop("steps"), "damaged"),
        (lambda plan: plan["entries"]["add"].pop("features"), "damaged"),
        (lambda plan: plan["entries"]["add"]["steps"][0].update(op="jump"), "damaged"),
        (lambda plan: plan["entries"]["add"]["steps"][0].update(args=["1 + 1", 0]), "damaged"),
    ],
)
def test_an_unknown_or_damaged_plan_is_refused(tmp_path, damage, message):
    plan = copy.deepcopy(handwritten.PLAN)
    damage(plan)
    with pytest.raises(wyn.CompileError, match=message):
        handwritten.load(tmp_path, plan)


def test_a_damaged_shader_is_an_error(tmp_path):
    with pytest.raises(wyn.DeviceError, match="refused the shader"):
        handwritten.load(tmp_path, wgsl="fn (").add(XS, 1)
