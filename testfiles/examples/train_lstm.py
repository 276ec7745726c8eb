"""Trains the LSTM in lstm.wyn on the adding problem."""

import argparse
from pathlib import Path

from tqdm import trange

import wyn


def train(rounds: int, length: int, units: int, batch: int = 64) -> float:
    """Returns the mean squared error on sequences that training never saw."""
    program = wyn.load(Path(__file__).with_name("lstm.wyn"))
    state = wyn.to_device(program.start(0, units))
    for seed in (bar := trange(1, rounds + 1, desc="training")):
        state, error = program.train(state, seed, batch, length)
        bar.set_postfix(error=f"{error:.4f}", refresh=False)
    return float(program.evaluate(state["model"], *program.batch(-1, 1024, length)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--length", type=int, default=30, help="of each sequence")
    parser.add_argument("--units", type=int, default=16)
    error = train(**vars(parser.parse_args()))
    print(f"held-out mean squared error: {error:.4f} (guessing gives 0.1667)")
