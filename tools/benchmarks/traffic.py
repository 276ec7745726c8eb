"""What the GPU family's kernels ask of a card, counted by the simulator. It needs no adapter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wyn.simulator.program import simulate
from wyn.simulator.traffic import Traffic


@dataclass(frozen=True)
class Case:
    """`units` is what bytes are divided by: the elements, keys or multiply-adds."""

    source: str
    arguments: Callable[[], dict[str, Any]]
    expected: Callable[..., Any]
    units: int


@dataclass(frozen=True)
class Counts:
    dispatches: Sequence[Traffic]
    units: int

    def total(self, field: str) -> int:
        return sum(getattr(each, field) for each in self.dispatches)

    @property
    def threads(self) -> int:
        """Of the kernel that does the most."""
        return max(self.dispatches, key=lambda each: each.instructions).threads

    @property
    def bytes_loaded(self) -> float:
        return self.total("bytes_loaded") / self.units

    @property
    def bytes_moved(self) -> float:
        return self.bytes_loaded + self.total("bytes_stored") / self.units

    @property
    def sector_ratio(self) -> float:
        return self.total("sector_bytes") / self.units / self.bytes_moved


def floats(*shape: int) -> Any:
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


def softmax(rows: Any) -> Any:
    powers = np.exp(rows - rows.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def five_points(grid: Any) -> Any:
    p = np.pad(grid, 1, mode="edge")
    return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * grid


def convolved(image: Any, filters: Any) -> Any:
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (1, 2))
    return np.einsum("cyxij,ocij->oyx", windows, filters, optimize=True)


def layer_gradient(w: Any, xs: Any) -> Any:
    return (1 - np.tanh(xs @ w.T) ** 2).T @ xs


def uneven_rows() -> dict[str, Any]:
    return {"starts": np.int32([*range(0, 3000, 3), 1 << 22]), "xs": floats(1 << 22)}


SOFTMAX = """
def softmax(row: []f32) []f32 =
  let top = maximum(row)
  let powers = map(|x| exp(x - top), row)
  let total = sum(powers) in map((/ total), powers)
def inner<[n]>(a: [n]f32, b: [n]f32) f32 = sum(map2((*), a, b))
"""

CASES = {
    "four column sums": Case(
        "entry main(table: [][]f32) []f32 = map(sum, transpose(table))",
        lambda: {"table": floats(1 << 20, 4)},
        lambda table: table.sum(0, np.float64),
        1 << 22,
    ),
    "a layer's gradient": Case(
        SOFTMAX
        + """entry main<[d]>(w: [][d]f32, xs: [][d]f32) [][]f32 =
          grad(|w| sum(map(|x| sum(map(|row| tanh(inner(row, x)), w)), xs)), w)""",
        lambda: {"w": floats(32, 64), "xs": floats(2048, 64)},
        layer_gradient,
        2 << 22,
    ),
    "matrix product": Case(
        SOFTMAX
        + """entry main<[k]>(a: [][k]f32, b: [k][]f32) [][]f32 =
          map(|row| map(inner(row, _), transpose(b)), a)""",
        lambda: {"a": floats(2048, 16), "b": floats(16, 1024)},
        lambda a, b: a @ b,
        1 << 25,
    ),
    "convolution": Case(
        """entry main<[c], [h], [w], [o]>(image: [c][h][w]f32, filters: [o][c][3][3]f32) [][][]f32 =
          tabulate(o, |f| tabulate_2d(h - 2, w - 2, |y, x| sum(tabulate(c, |k|
            sum(tabulate(3, |i| sum(tabulate(3, |j|
              image[k, y + i, x + j] * filters[f, k, i, j]))))))))""",
        lambda: {"image": floats(4, 130, 130), "filters": floats(64, 4, 3, 3)},
        convolved,
        64 * 128 * 128 * 4 * 9,
    ),
    "attention": Case(
        SOFTMAX
        + """entry main<[n], [d]>(qs: [][d]f32, ks: [n][d]f32, vs: [n][]f32) [][]f32 =
          map(|q| let ws = softmax(map(inner(q, _), ks))
                  in map(inner(ws, _), transpose(vs)), qs)""",
        lambda: {"qs": floats(16384, 128), "ks": floats(128, 128), "vs": floats(128, 128)},
        lambda qs, ks, vs: softmax(qs @ ks.T) @ vs,
        2 * 16384 * 128 * 128,
    ),
    "sort": Case(
        "entry main(xs: []f32) []f32 = sort(xs)",
        lambda: {"xs": floats(1 << 17)},
        np.sort,
        1 << 17,
    ),
    "row softmax": Case(
        SOFTMAX + "entry main(rows: [][]f32) [][]f32 = map(softmax, rows)",
        lambda: {"rows": floats(512, 1024)},
        softmax,
        1 << 19,
    ),
    "five-point stencil": Case(
        """entry main<[n], [m]>(grid: [n][m]f32) [][]f32 = tabulate_2d(n, m, |i, j|
          grid[max(i - 1, 0), j] + grid[min(i + 1, n - 1), j] + grid[i, max(j - 1, 0)]
            + grid[i, min(j + 1, m - 1)] - 4.0 * grid[i, j])""",
        lambda: {"grid": floats(512, 512)},
        five_points,
        1 << 18,
    ),
    "scan": Case(
        "entry main(xs: []f32) []f32 = cumsum(xs)",
        lambda: {"xs": floats(1 << 18)},
        lambda xs: xs.cumsum(dtype=np.float64),
        1 << 18,
    ),
    "filter": Case(
        "entry main(xs: []f32) []f32 = filter((> 0.0), xs)",
        lambda: {"xs": floats(1 << 18)},
        lambda xs: xs[xs > 0],
        1 << 18,
    ),
    "transpose": Case(
        "entry main(grid: [][]f32) [][]f32 = transpose(grid)",
        lambda: {"grid": floats(512, 512)},
        lambda grid: grid.T,
        1 << 18,
    ),
    "uneven rows": Case(
        """entry main(starts: []i32, xs: []f32) []f32 =
          tabulate(length(starts) - 1, |r| sum(xs[starts[r]..starts[r + 1]]))""",
        uneven_rows,
        lambda starts, xs: np.add.reduceat(xs.astype(np.float64), starts[:-1]),
        1 << 22,
    ),
}


def count(name: str) -> Counts:
    """Simulate a case, and check its result."""
    case = CASES[name]
    arguments = case.arguments()
    simulation, expected = simulate(case.source, arguments), case.expected(*arguments.values())
    np.testing.assert_allclose(simulation.result, expected, atol=1e-4 * np.abs(expected).max())
    return Counts(simulation.dispatches, case.units)


def table(_rounds: int = 1) -> None:
    print("\nSimulated. Bytes are for each element, key or multiply-add.\n")
    heads = "Dispatches | Threads in the main kernel | Bytes loaded | Loaded and stored"
    print(f"| GPU family | {heads} | Sectors over bytes | Bank conflicts |\n{'| --- ' * 7}|")
    for name in CASES:
        c = count(name)
        print(
            f"| {name} | {len(c.dispatches)} | {c.threads:,} | {c.bytes_loaded:.3g}"
            f" | {c.bytes_moved:.3g} | {c.sector_ratio:.2f} | {c.total('bank_conflicts'):,} |"
        )
