"""Hides a speed field from wave.wyn, which recovers it from what microphones around it hear."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from tqdm import trange

import wyn

Field = NDArray[np.float32]


def hidden_field(size: int) -> Field:
    """A fast disc and a slow bar."""
    y, x = np.meshgrid(*[np.linspace(-1, 1, size)] * 2, indexing="ij")
    disc = np.exp(-((np.hypot(x + 0.2, y + 0.2) / 0.22) ** 4))
    bar = np.exp(-(((x - 0.1) / 0.35) ** 4) - ((y - 0.28) / 0.12) ** 4)
    return np.asarray(1 + 0.1 * disc - 0.1 * bar, np.float32)


def recover(truth: Field, steps: int, rounds: int) -> Field:
    program = wyn.load(Path(__file__).with_name("wave.wyn"))
    heard = program.listen(wyn.to_device(truth), steps)
    state = wyn.to_device(program.start(len(truth)))
    for _ in (bar := trange(rounds, desc="inverting")):
        state, misfit = program.improve(state, heard)
        bar.set_postfix(misfit=f"{misfit:.3g}", refresh=False)
    return np.asarray(program.speed(state["unknowns"]))


def draw(truth: Field, found: Field, path: Path) -> None:
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    panels = figure.subplots(1, 2)
    for axes, field, title in zip(panels, (truth, found), ("Hidden", "Recovered"), strict=True):
        image = axes.imshow(field, cmap="RdBu_r", vmin=0.88, vmax=1.12)
        axes.set(title=title, xticks=[], yticks=[])
    figure.colorbar(image, ax=panels, label="speed")
    figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=64, help="of the grid")
    parser.add_argument("--steps", type=int, default=2000, help="of each simulation")
    parser.add_argument("--rounds", type=int, default=50, help="of the optimizer")
    parser.add_argument("--output", "-o", type=Path, default=Path("wave.png"))
    options = parser.parse_args()
    truth = hidden_field(options.size)
    found = recover(truth, options.steps, options.rounds)
    draw(truth, found, options.output)
    left = np.linalg.norm(found - truth) / np.linalg.norm(1 - truth)
    print(f"{left:.1%} of the first guess's error is left; see {options.output}")
