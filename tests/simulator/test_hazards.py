"""The simulator finds each kind of hazard, when the compiler is made to emit it."""

from dataclasses import replace

import numpy as np
import pytest

import wyn
from wyn.kernels import code, tuning
from wyn.simulator.program import simulate
from wyn.simulator.races import Hazard
from wyn.target import Family

XS = np.arange(999, dtype=np.int32)
SUM = "entry main(xs: []i32) i32 = sum(xs)"


def test_a_missing_barrier_is_a_race(monkeypatch):
    assert simulate(SUM, {"xs": XS}).result == XS.sum()
    monkeypatch.setattr(code.Code, "barrier", lambda *_, **__: None)
    with pytest.raises(Hazard, match="a load races with a store"):
        simulate(SUM, {"xs": XS})


def test_a_barrier_that_one_thread_reaches(monkeypatch):
    when = code.Code.when

    def with_a_barrier(self, condition, **options):
        with when(self, condition, **options):
            self.barrier(is_essential=True)
        return when(self, condition, **options)

    monkeypatch.setattr(code.Code, "when", with_a_barrier)
    with pytest.raises(Hazard, match="only some threads"):
        simulate(SUM, {"xs": XS})


def test_tiles_that_overlap_may_not_both_store(monkeypatch):
    source = "entry main<[n]>(xs: [n]i32) [][]i32 = tabulate_2d(9, n, |i, j| xs[j] * i)"
    assert (simulate(source, {"xs": XS}).result == np.outer(range(9), XS)).all()
    careless = replace(tuning._TUNINGS[Family.GPU], repeats_stores=True)
    monkeypatch.setitem(tuning._TUNINGS, Family.GPU, careless)
    with pytest.raises(Hazard, match="two stores race"):
        simulate(source, {"xs": XS})


def test_a_scatter_with_duplicates_has_no_race():
    source = "entry main(xs: []i32) []i32 = scatter(replicate(3, 0), map((% 3), xs), xs)"
    assert (simulate(source, {"xs": XS}).result % 3).tolist() == [0, 1, 2]


def test_a_failed_check_is_the_usual_error():
    with pytest.raises(wyn.RunError, match="index 999 is out of bounds"):
        simulate("entry main(xs: []i32) []i32 = map(|x| xs[x + 1], xs)", {"xs": XS})
