"""The library's doc comments are complete and true, and the page made from them is current."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import wyn

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "library-reference"))
ITEMS = {
    f"{path.stem}.{item.name}{'' if item.is_function else '-type'}": item
    for path in TOOL["files"]().values()
    for item in TOOL["items"](path)
}
FUNCTIONS = {name: item for name, item in ITEMS.items() if item.is_function}

# Whether all but the floats are equal, and then the floats of each side.
COMPARISON = """
def compare<T>(a: T, b: T) =
  (tree_map(|_| 0f32, a) == tree_map(|_| 0f32, b), tree_flatten(a), tree_flatten(b))
entry main() (bool, []f32, []f32) = compare({}, {})
"""


def test_page_is_current():
    assert TOOL["PAGE"].read_text(encoding="utf-8") == TOOL["page"](), "run tools/library-reference"


def test_everything_public_is_described():
    assert [name for name, item in ITEMS.items() if not item.description] == []


@pytest.mark.parametrize("item", FUNCTIONS.values(), ids=FUNCTIONS)
def test_examples_hold(item):
    assert any(item.name.strip("()") in example for example in item.examples)
    for example in item.examples:
        source = COMPARISON.format(*example.rsplit(" == ", 1))
        is_alike, got, want = wyn.compile(source, backend="interp").main()
        assert is_alike, example
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, err_msg=example)
