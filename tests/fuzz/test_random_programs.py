"""A short, seeded run of what `tools/fuzz` does at length."""

from dataclasses import replace
from itertools import islice

import pytest
from fuzzing.judge import INTERPRETED, NATIVE, ON_DEVICE, SIMULATED, judge
from fuzzing.mutation import draw_many, judge_mutant, mutants
from fuzzing.programs import distinct_cases
from fuzzing.scope import RULES


def assert_no_fault(cases, ways):
    for case in cases:
        fault = judge(case, ways)
        assert fault is None, f"{case.source}\n{fault.kind}\n{fault.inputs}\n{fault.detail}"


@pytest.mark.parametrize("seed", range(2))
def test_optimizing_changes_no_result(seed):
    assert_no_fault(islice(distinct_cases(seed, longest=2000), 25), INTERPRETED)


@pytest.mark.parametrize("way", NATIVE)
def test_native_code_agrees_with_the_interpreter(way):
    assert_no_fault(islice(distinct_cases(20 + NATIVE.index(way), longest=900), 6), [way])


def test_the_simulator_finds_no_race():
    assert_no_fault(islice(distinct_cases(30, longest=900), 6), [SIMULATED])


@pytest.mark.device
@pytest.mark.parametrize("way", ON_DEVICE)
def test_the_adapter_agrees_with_the_interpreter(way):
    assert_no_fault(islice(distinct_cases(10 + ON_DEVICE.index(way), longest=900), 4), [way])


def test_every_rule_is_used(monkeypatch):
    """A rule that applies to no goal would test nothing, and nobody would notice."""
    unused = {each.write for each in RULES}

    def noting(write):
        return lambda *args: unused.discard(write) or write(*args)

    monkeypatch.setattr("fuzzing.scope.RULES", [replace(r, write=noting(r.write)) for r in RULES])
    list(islice(distinct_cases(0, longest=3000), 400))
    assert not unused


def test_damaged_text_gets_a_proper_error():
    programs = [case.source for case in islice(distinct_cases(0, longest=1200), 10)]
    for mutant in draw_many(mutants(programs), 200, seed=0):
        fault = judge_mutant(mutant)
        assert fault is None, f"{mutant.text}\n{fault.detail}"
