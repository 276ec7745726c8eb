"""The workloads as whole-array code. Each library overrides what it spells or does otherwise."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import gradients
from ..baselines.blackscholes import RATE, VOLATILITY
from ..baselines.harness import Inputs
from ..baselines.histogram import BINS
from ..baselines.nbody import SOFTENING
from ..timing import map_result


class Library:
    """As it stands, this is right for NumPy."""

    def __init__(self, name: str, xp: Any, version: str, device: str = "CPU") -> None:
        self.name, self.xp, self.version, self.device = name, xp, version, device

    def function(self, workload: str) -> Callable[..., Any] | None:
        return getattr(self, workload)

    def upload(self, array):
        return self.xp.asarray(array)

    def download(self, array):
        return np.asarray(array)

    def wait(self, result) -> None:
        pass

    def repeat(self, count, step, state):
        for _ in range(count):
            state = step(state)
        return state

    def fold(self, step, state, xs):
        for x in xs:
            state = step(state, x)
        return state

    def saxpy(self, a, x, y):
        return a * x + y

    def blackscholes(self, spot, strike, years):
        xp = self.xp

        def normal(d):
            k, series = 1 / (1 + 0.2316419 * xp.abs(d)), 0.0
            for term in (1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153):
                series = k * (term + series)
            tail = 0.3989422804 * xp.exp(-0.5 * d * d) * series
            return xp.where(d > 0, 1 - tail, tail)

        width = VOLATILITY * xp.sqrt(years)
        d1 = (xp.log(spot / strike) + (RATE + 0.5 * VOLATILITY**2) * years) / width
        return spot * normal(d1) - strike * xp.exp(-RATE * years) * normal(d1 - width)

    def dot(self, x, y):
        return x @ y

    def prefix(self, x):
        return self.xp.cumsum(x, axis=0, dtype=x.dtype)

    def compact(self, x):
        return x[x > 0.5]

    def histogram(self, keys):
        return self.xp.bincount(keys, minlength=BINS)

    def matmul(self, a, b):
        return a @ b

    def mandelbrot(self, size, limit):
        xp = self.xp
        axis = self.upload(np.arange(size, dtype=np.float32)) * (3 / size)
        cr, ci = axis[None, :] - 2.0, axis[:, None] - 1.5

        def step(state):
            zr, zi, counts = state
            inside = zr * zr + zi * zi <= 4.0
            next_zr, next_zi = zr * zr - zi * zi + cr, 2.0 * zr * zi + ci
            return xp.where(inside, next_zr, zr), xp.where(inside, next_zi, zi), counts + inside

        zero = xp.zeros_like(cr + ci)
        return self.repeat(limit, step, (zero, zero, xp.zeros_like(zero, dtype=xp.int32)))[2]

    def nbody(self, positions, masses):
        deltas = [axis[None, :] - axis[:, None] for axis in positions.T]
        r2 = sum(delta * delta for delta in deltas) + SOFTENING
        weights = masses / (r2 * self.xp.sqrt(r2))
        return self.xp.stack([(delta * weights).sum(1) for delta in deltas], 1)

    def rnn(self, xs, wh, wx):
        start = self.xp.zeros_like(xs[:, 0] @ wx)
        return self.fold(lambda h, x: self.xp.tanh(h @ wh + x @ wx), start, xs.swapaxes(0, 1))

    def sort(self, x):
        return self.xp.sort(x)

    def stencil(self, grid, steps):
        def relax(g):
            return 0.2 * sum((self.xp.roll(g, k, axis) for axis in (0, 1) for k in (1, -1)), g)

        return self.repeat(steps, relax, grid)

    def softmax(self, rows):
        weights = self.xp.exp(rows - rows.max(1, keepdims=True))
        return weights / weights.sum(1, keepdims=True)

    def mlp(self, *inputs):
        return gradients.mlp(*inputs)

    def lstm(self, *inputs):
        return gradients.lstm(*inputs)


class DifferentiatingLibrary(Library):
    def grad(self, loss, *weights):
        raise NotImplementedError

    def mlp(self, xs, ys, w1, w2):
        return self.grad(lambda a, b: ((self.xp.tanh(xs @ a) @ b - ys) ** 2).sum(1).mean(), w1, w2)

    def lstm(self, xs, wh, wx):
        xp, units = self.xp, len(wh)

        def score(wh, wx):
            def advance(state, x):
                z = state[0] @ wh + x @ wx
                i, f, g, o = (z[:, k * units : (k + 1) * units] for k in range(4))
                cell = state[1] / (1 + xp.exp(-f)) + xp.tanh(g) / (1 + xp.exp(-i))
                return xp.tanh(cell) / (1 + xp.exp(-o)), cell

            zero = xp.zeros_like(xs[:, 0] @ wx[:, :units])
            return self.fold(advance, (zero, zero), xs.swapaxes(0, 1))[0].sum()

        return self.grad(score, wh, wx)


class RivalRunner:
    """A library's function, with its arrays already where it computes."""

    def __init__(self, library: Library, function: Callable[..., Any], inputs: Inputs) -> None:
        self._library, self._function = library, function
        self._inputs = [library.upload(x) if np.ndim(x) else np.asarray(x).item() for x in inputs]
        self._result: Any = None
        library.wait(self._inputs)

    def run(self) -> None:
        self._result = None
        self._result = self._function(*self._inputs)
        self._library.wait(self._result)

    def result(self) -> Any:
        return map_result(self._library.download, self._result)
