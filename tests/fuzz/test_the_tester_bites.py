"""Faults planted in the compiler must be found by random programs alone."""

import os
import time
from contextlib import closing
from itertools import islice

import pytest
from fuzzing.campaign import Campaign
from fuzzing.judge import ORACLE, judge
from fuzzing.programs import distinct_cases
from fuzzing.shrinking import shrink
from fuzzing.worker import Worker

from wyn import cli
from wyn.mir.values import i32
from wyn.opt import fuse
from wyn.schedule import folds


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    monkeypatch.setenv("WYN_CACHE", "off")


def first_fault(way, mentioning):
    quick = (case for case in distinct_cases(0, longest=900) if not case.has_derivatives)
    cases = (case for case in quick if mentioning in case.source)
    for case in islice(cases, 40):
        if (fault := judge(case, [way])) is not None:
            return case, fault
    pytest.fail("the planted fault was not found")


def plant_fusion_fault(patch):
    """A fused producer's index loses its high bits, which only long arrays can show."""
    elements = fuse._Fuser._elements

    def truncating(self, producer, positions, indices):
        first = self.b.prim("and", indices[0], i32(255))
        return elements(self, producer, positions, (first, *indices[1:]))

    patch.setattr(fuse._Fuser, "_elements", truncating)


def test_a_fusion_fault_is_caught_and_shrunk():
    with pytest.MonkeyPatch.context() as patch:
        plant_fusion_fault(patch)
        case, fault = first_fault("optimized", mentioning="map")
        shrunk, same = shrink(case, fault, judge)
    assert (same.way, same.kind) == ("optimized", "a wrong value")
    assert len(shrunk.source) < len(case.source)
    assert judge(case, ["optimized"]) is judge(shrunk, ["optimized"]) is None


@pytest.mark.device
def test_a_scan_fault_is_caught():
    operator = folds._Fold._operator

    def swapped(self, output):
        """As if every scan's operator commuted."""
        copy = operator(self, output)
        if isinstance(output, folds.Scan):
            params, half = copy.body.params, len(copy.neutral)
            copy.body.params = params[half:] + params[:half]
        return copy

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folds._Fold, "_operator", swapped)
        case, fault = first_fault("gpu:gpu", mentioning="(.1), scan(")
    assert (fault.way, fault.kind) == ("gpu:gpu", "a wrong value")
    assert judge(case, ["gpu:gpu"]) is None


def test_a_saved_failure_can_be_run_again(tmp_path, monkeypatch):
    class InProcess:
        def call(self, function, *args):
            return function(*args)

    plant_fusion_fault(monkeypatch)
    campaign = Campaign(InProcess(), ["optimized"], tmp_path, shrink_seconds=0, saved_per_kind=1)
    campaign.try_program(first_fault("optimized", mentioning="map")[0])
    (folder,) = tmp_path.iterdir()
    monkeypatch.chdir(folder)
    assert cli.main([*(folder / "command.txt").read_text().split()[1:], "--backend=interp"]) == 0


def test_the_worker_outlives_an_abort_and_a_hang():
    with closing(Worker(timeout=60)) as worker:
        assert worker.call(os._exit, 3).kind == "an abort"
        assert worker.call(judge, next(distinct_cases(0, longest=300)), [ORACLE]) is None
    with closing(Worker(timeout=0.1)) as worker:
        assert worker.call(time.sleep, 60).kind == "a hang"
