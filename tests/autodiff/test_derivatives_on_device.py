"""The code that only derivatives generate also runs on the adapter."""

import numpy as np
import pytest
from comparing import build, close, point
from differentiable import FUNCTIONS

GRADIENT = "entry main(xs: []T) []T = grad(f, xs)"


@pytest.mark.device
@pytest.mark.parametrize(
    "name", ["clamped", "convolution", "sparse_rows", "recurrent_batch", "table", "checkpoint"]
)
def test_the_adapter_agrees_with_the_interpreter(name):
    xs = np.float32(point()[0])
    on_device, interpreted = (build(FUNCTIONS[name], "f32", b, GRADIENT) for b in ("gpu", "interp"))
    close(on_device.main(xs), interpreted.main(xs), 2e-3)
