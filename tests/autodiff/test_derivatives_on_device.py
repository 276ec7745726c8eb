"""The code that only derivatives generate also runs on the adapter."""

import numpy as np
import pytest
from comparing import build, close, point
from differentiable import FUNCTIONS

import wyn

GRADIENT = "entry main(xs: []T) []T = grad(f, xs)"


@pytest.mark.device
@pytest.mark.parametrize(
    "name", ["clamped", "convolution", "sparse_rows", "recurrent_batch", "table", "checkpoint"]
)
def test_the_adapter_agrees_with_the_interpreter(name):
    xs = np.float32(point()[0])
    on_device, interpreted = (build(FUNCTIONS[name], "f32", b, GRADIENT) for b in ("gpu", "interp"))
    close(on_device.main(xs), interpreted.main(xs), 2e-3)


@pytest.mark.parametrize(("size", "period"), [(300_000, 3), (5, 5), (4, 1), (7, 100)])
def test_a_cyclic_read_of_a_prefix_takes_linear_work(size, period):
    entry = wyn.compile(
        """entry main<[n]>(xs: [n]f32, period: i32) [n]f32 =
             grad(|xs| sum(tabulate(n, |i| xs[i % period] ** 2.0)), xs)""",
        "gpu",
    ).main
    xs = np.linspace(1, 2, size, dtype=np.float32)
    reads = np.bincount(np.arange(size) % period, minlength=size)
    np.testing.assert_allclose(entry(xs, period), 2 * xs * reads, rtol=1e-4)
