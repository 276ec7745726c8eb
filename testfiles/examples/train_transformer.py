"""Trains the transformer in transformer.wyn on a text, and has it write some more."""

import argparse
from pathlib import Path

import numpy as np
from tqdm import trange

import wyn


def train(text: str, steps: int, context: int, width: int, batch: int = 16) -> tuple[float, str]:
    """Returns the loss on the last tenth of the text, which training never saw, and a sample."""
    alphabet, letters = np.unique(list(text), return_inverse=True)
    seen, held = np.split(letters.astype(np.int32), [len(text) * 9 // 10])
    if len(held) <= context:
        raise SystemExit(f"the text must have over {10 * context} characters")
    data, rng = wyn.to_device(seen), np.random.default_rng(0)

    program = wyn.load(Path(__file__).with_name("transformer.wyn"))
    state = wyn.to_device(program.start(0, len(alphabet), context, width, 2))
    for _ in (bar := trange(steps, desc="training")):
        starts = rng.integers(len(seen) - context, size=batch, dtype=np.int32)
        state, loss = program.train(state, data, starts, steps)
        bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
    starts = rng.integers(len(held) - context, size=256, dtype=np.int32)
    written = np.asarray(program.write(state["model"], held[:context], 0, 200))
    return float(program.evaluate(state["model"], held, starts)), "".join(alphabet[written])


def arithmetic(count: int = 20_000) -> str:
    """Sums of two digits, such as `7+8=15`, a line each."""
    pairs = np.random.default_rng(0).integers(10, size=(count, 2))
    return "".join(f"{a}+{b}={a + b}\n" for a, b in pairs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="the text; by default, sums of digits")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--context", type=int, default=16, help="in characters")
    parser.add_argument("--width", type=int, default=32, help="a multiple of 4")
    options = parser.parse_args()
    text = options.file.read_text(encoding="utf-8") if options.file else arithmetic()
    loss, sample = train(text, options.steps, options.context, options.width)
    print(f"{sample}\nheld-out loss: {loss:.3f} nats a character")
