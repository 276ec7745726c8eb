"""The same shaders in Chromium, whose validator and arithmetic both differ from wgpu's."""

import base64
import shutil

import numpy as np
import pytest
from primitive_cases import ROWS, columns, constant_cases, faults, general_cases, shader, to_pairs

from wyn.base.scalars import F16, F64, Scalar

CORE = [scalar for scalar in Scalar if scalar not in (F16, F64)]

VALIDATE = """async (code) => {
  const info = await device.createShaderModule({code}).getCompilationInfo();
  return info.messages.filter((m) => m.type == "error")
    .map((m) => `${m.message}: ${code.split("\\n")[m.lineNum - 1]}`);
}"""
RUN = """async ([code, data, size, groups]) => {
  const {STORAGE, COPY_SRC, COPY_DST, MAP_READ} = GPUBufferUsage;
  const bytes = Uint8Array.from(atob(data), (c) => c.charCodeAt(0));
  const inputs = device.createBuffer({size: bytes.length, usage: STORAGE | COPY_DST});
  const outputs = device.createBuffer({size, usage: STORAGE | COPY_SRC});
  const staging = device.createBuffer({size, usage: MAP_READ | COPY_DST});
  device.queue.writeBuffer(inputs, 0, bytes);
  const compute = {module: device.createShaderModule({code})};
  const pipeline = await device.createComputePipelineAsync({layout: "auto", compute});
  const entries = [inputs, outputs].map((buffer, binding) => ({binding, resource: {buffer}}));
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({layout: pipeline.getBindGroupLayout(0), entries}));
  pass.dispatchWorkgroups(groups);
  pass.end();
  encoder.copyBufferToBuffer(outputs, 0, staging, 0, size);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  return new Uint8Array(staging.getMappedRange()).toBase64();
}"""


@pytest.fixture(scope="module")
def page():
    api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    flags = ["--enable-unsafe-webgpu", "--disable-background-networking"]
    with api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
        # WebGPU needs a secure origin. The route answers for it, so no request is sent.
        page.route("**/*", lambda route: route.fulfill(content_type="text/html", body=""))
        page.goto("http://127.0.0.1/")
        page.evaluate(
            "async () => { device = await (await navigator.gpu.requestAdapter()).requestDevice(); }"
        )
        yield page


@pytest.mark.parametrize("scalar", CORE, ids=str)
def test_tint_accepts_constant_operands(page, scalar):
    assert page.evaluate(VALIDATE, shader(constant_cases(scalar), columns(scalar))) == []


@pytest.mark.parametrize("scalar", CORE, ids=str)
def test_primitives_match_numpy(page, scalar):
    cases, data = [case for case in general_cases(scalar) if case.result in CORE], columns(scalar)
    words = base64.b64encode(b"".join(to_pairs(c).tobytes() for c in data.values())).decode()
    output = page.evaluate(RUN, [shader(cases, data), words, 8 * ROWS * len(cases), ROWS // 64])
    found = faults(cases, data, np.frombuffer(base64.b64decode(output), np.uint32))
    assert not found, "\n".join(found)
