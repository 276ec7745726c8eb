"""Every primitive on every type, on the adapter, against its NumPy meaning."""

import numpy as np
import pytest
import wgpu
from primitive_cases import ROWS, columns, constant_cases, faults, general_cases, shader, to_pairs

from wyn.base.scalars import F16, F64, Scalar

OPTIONAL = {F16: "shader-f16", F64: "shader-f64"}
BATCH = 24  # drivers take more than linear time over one large shader


@pytest.fixture(scope="module")
def device():
    adapter = wgpu.gpu.request_adapter_sync()
    features = [name for name in OPTIONAL.values() if name in adapter.features]
    return adapter.request_device_sync(required_features=features)


def run(device, cases, data):
    usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
    words = np.concatenate([to_pairs(column) for column in data.values()])
    inputs = device.create_buffer_with_data(data=words, usage=usage)
    outputs = device.create_buffer(size=8 * ROWS * len(cases), usage=usage)
    module = device.create_shader_module(code=shader(cases, data))
    pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module})
    entries = [{"binding": k, "resource": {"buffer": b}} for k, b in enumerate((inputs, outputs))]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, group)
    compute.dispatch_workgroups(ROWS // 64)
    compute.end()
    device.queue.submit([encoder.finish()])
    return np.frombuffer(device.queue.read_buffer(outputs), np.uint32)


@pytest.mark.parametrize("scalar", Scalar, ids=str)
@pytest.mark.parametrize("make_cases", [general_cases, constant_cases])
def test_primitives_match_numpy(device, make_cases, scalar):
    missing = {kind for kind, name in OPTIONAL.items() if name not in device.features}
    if scalar in missing:
        pytest.skip(f"the adapter has no {scalar}")
    cases = [case for case in make_cases(scalar) if case.result not in missing]
    data, found = columns(scalar), []
    for start in range(0, len(cases), BATCH):
        batch = cases[start : start + BATCH]
        found += faults(batch, data, run(device, batch, data))
    assert not found, "\n".join(found)
