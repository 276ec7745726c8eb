"""`wync explain`, and the stages that `wync compile` prints."""

import json
from pathlib import Path

import numpy as np
import pytest

import wyn

SOURCE = """\
def running(xs: []f32) f32 = sum(cumsum(xs))
entry main(m: [][]f32, xs: []f32, steps: i32) ([][]f32, f32) =
  (loop p = m for i < steps do linalg.matmul(p, m),
   running(xs) + running(m[0]))
"""


@pytest.fixture(autouse=True)
def files(empty_folder):
    Path("p.wyn").write_text(SOURCE)
    np.save("m.npy", np.eye(200, dtype=np.float32))
    np.save("xs.npy", np.ones(100_000, np.float32))


def test_a_call_is_explained_with_the_costliest_first(wync):
    work = json.loads(wync("explain", "p.wyn", "m.npy", "xs.npy", 3, "--json").out)["work"]
    assert (work[0]["operator"], work[0]["location"]["line"]) == ("matmul", 3)
    assert work[0]["operations"] >= 3 * 200**3 > work[1]["operations"]
    ran = wyn.load("p.wyn").main.profile(np.load("m.npy"), np.load("xs.npy"), 3)
    counted = sum(kernel.dispatches for kernel in ran if kernel.label != "scalars")
    assert sum(place["dispatches"] for place in work) == counted
    assert all(place["is_exact"] for place in work)


def test_the_text_is_brief_and_has_one_schedule_for_each_place(wync):
    text = wync("explain", "p.wyn", "m.npy", "xs.npy", 3).out
    assert "p.wyn:3:" in text.splitlines()[1] and "; or " not in text
    assert len(text.splitlines()) < 15


def test_a_count_that_data_decides_is_called_a_guess(wync):
    Path("q.wyn").write_text("entry main(xs: []f32) []f32 = sort(filter(|x| x > 0.0, xs))")
    assert "at a guess" in wync("explain", "q.wyn", "xs.npy").out


def test_the_operators_of_a_procedure_have_their_kernels_and_inputs(wync):
    operators = json.loads(wync("explain", "p.wyn", "--json").out)["operators"]
    (scan,) = (each for each in operators if each["operator"] == "cumsum")
    assert scan["kernels"] and scan["inputs"] == ["entry parameter xs", "entry parameter m"]


@pytest.mark.parametrize(
    ("stage", "words"),
    [("fused", "call running"), ("scheduled", "launch("), ("kernels", "kernel main_")],
)
def test_each_stage_prints(wync, stage, words):
    assert words in wync("compile", "p.wyn", "--emit", stage).out
