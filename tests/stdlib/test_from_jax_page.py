"""Each JAX program in the guide gives what the Wyn program after it gives."""

import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import wyn

PAGE = (Path(__file__).parents[2] / "docs" / "from-jax.md").read_text(encoding="utf-8")
PAIRS = re.findall(r"```python\n(.*?)```\s*```wyn\n(.*?)```", PAGE, re.DOTALL)


def test_every_program_is_in_a_pair():
    assert len(PAIRS) == PAGE.count("```wyn") > 0


@pytest.mark.parametrize("backend", ["interp", "gpu"])
@pytest.mark.parametrize("python, source", PAIRS, ids=range(len(PAIRS)))
def test_pair_agrees(python, source, backend):
    xs, names = np.float32([0.5, -1.25, 2, 0, 3]), {"jax": jax, "jnp": jnp}
    exec(python, names)
    got, want = wyn.compile(source, backend=backend).main(xs), names["main"](jnp.asarray(xs))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-5, 1e-6), got, want)
