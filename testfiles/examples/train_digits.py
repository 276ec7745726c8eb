"""Trains the perceptron in digits.wyn on the digits that come with scikit-learn."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import trange

import wyn


def train(epochs: int, units: int) -> float:
    """Returns the accuracy on a quarter of the pictures, which training never saw."""
    pixels, digits = load_digits(return_X_y=True)
    images, held_images, labels, held_labels = train_test_split(pixels / 16, digits, random_state=0)
    data = wyn.to_device((images.astype(np.float32), labels.astype(np.int32)))

    program = wyn.load(Path(__file__).with_name("digits.wyn"))
    state = wyn.to_device(program.start(0, units))
    for seed in (bar := trange(1, epochs + 1, desc="training")):
        state, loss = program.epoch(state, *data, seed)
        bar.set_postfix(loss=f"{loss:.4f}", refresh=False)
    guesses = np.asarray(program.classify(state["model"], held_images))
    return float(np.mean(guesses == held_labels))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--units", type=int, default=64)
    print(f"held-out accuracy: {train(**vars(parser.parse_args())):.1%}")
