"""What real cards need, imitated on the adapter at hand."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from wgpu.backends.wgpu_native import _api, _helpers

import wyn
from wyn.runtime import device
from wyn.runtime.gpu import native
from wyn.target import Target


class Adapter:
    def __init__(self, name, kind, backend="Vulkan"):
        self.summary, self.features = name, set()
        self.info = {"adapter_type": kind, "backend_type": backend, "description": ""}
        self.limits = device.PORTABLE_LIMITS | {"max-storage-buffers-per-shader-stage": 31}


def in_use(monkeypatch, *adapters):
    monkeypatch.setattr(device, "_enumerate", lambda _apis: adapters)
    return next(each.description for each in device.describe_adapters() if each.in_use)


def test_a_card_with_only_opengl_ranks_above_a_software_adapter(monkeypatch):
    monkeypatch.delenv("WYN_ADAPTER", raising=False)
    old, soft = Adapter("old", "DiscreteGPU", "OpenGL"), Adapter("soft", "CPU")
    assert in_use(monkeypatch, soft, old) == "old" and device.has_hardware()
    assert in_use(monkeypatch, soft, old, Adapter("small", "IntegratedGPU")) == "small"


def test_identical_cards_are_chosen_by_number_or_by_worker(monkeypatch):
    cards = [Adapter("card", "DiscreteGPU") for _ in range(2)]
    monkeypatch.setenv("WYN_ADAPTER", "#2")
    assert in_use(monkeypatch, *cards) == "card #2"
    monkeypatch.delenv("WYN_ADAPTER")
    monkeypatch.setattr(device, "_worker_number", device._worker_number.__wrapped__)
    for name, chosen in [(0, "card #1"), (1, "card #2"), ("node7-2", "card #1")]:
        dask = SimpleNamespace(get_worker=lambda name=name: SimpleNamespace(name=name))
        monkeypatch.setitem(sys.modules, "distributed", dask)
        assert in_use(monkeypatch, *cards) == chosen


def test_a_kernel_leaves_metal_two_slots():
    target = device.target_of(Adapter("m", "IntegratedGPU", "Metal"), False, None)
    assert target.storage_buffers == 29


def test_a_device_that_is_out_of_memory_streams(monkeypatch):
    create = _api.GPUDevice._create_buffer

    def small(self, label, size, *rest):
        if size > 1 << 20:
            raise _api.GPUValidationError("Not enough memory left.")
        return create(self, label, size, *rest)

    entry = wyn.compile("entry main(xs: []i32) []i32 = map((* 3), xs)", "gpu").main
    entry([1])
    wyn.runtime.release_memory()
    monkeypatch.setattr(_api.GPUDevice, "_create_buffer", small)
    xs = np.arange(1 << 20, dtype=np.int32)
    assert_array_equal(entry(xs), 3 * xs)


def test_an_array_that_is_too_large_is_reported_before_any_work(monkeypatch):
    source = """
        def f(xs: []f32, steps: i32) f32 = sum(loop xs for i < steps do map(sin, rotate(1, xs)))
        entry main(xs: []f32, steps: i32) []f32 = grad(f(_, steps), cumsum(xs))
    """
    entry = wyn.compile(source, "gpu", target=Target(binding_bytes=1 << 20)).main
    monkeypatch.setattr(_api.GPUComputePassEncoder, "dispatch_workgroups", pytest.fail)
    with pytest.raises(wyn.DeviceError, match=r"#\[checkpoint"):
        entry(np.ones(100_000, np.float32), 1000)


def test_wgpu_still_has_the_private_parts_that_the_runtime_uses():
    gpu = device.session().device
    source = gpu.create_buffer_with_data(data=b"wyn!", usage="COPY_SRC")
    target = gpu.create_buffer(size=4, usage="MAP_READ|COPY_DST")
    encoder = gpu.create_command_encoder()
    encoder.copy_buffer_to_buffer(source, 0, target, 0, 4)
    gpu.queue.submit([encoder.finish()])
    promise = target.map_async(native.READ_AS_SUBMITTED)
    assert native.resolves_within(promise, 30)
    promise.sync_wait()
    assert bytes(target.read_mapped()) == b"wyn!"
    assert any(native.finishes_soon(gpu) for _ in range(1000))
    assert _helpers._the_instance is not None
    assert native.tick_seconds(gpu.queue) > 0
    for kind in (_api.GPUObjectBase, _api.GPUDevice, _api.GPUAdapter):
        assert "_release" in vars(kind)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_exits_with_its_own_status():
    script = """if True:
        import os, signal, sys, wyn
        wyn.compile("entry f(xs: []i32) []i32 = map((+ 1), xs)", "gpu").f([1])
        if not os.fork():
            signal.alarm(20)
            sys.exit(3)
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 3
