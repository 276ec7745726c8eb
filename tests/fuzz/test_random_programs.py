"""A short, seeded run of what `tools/fuzz` does at length."""

from itertools import islice

import pytest
from fuzzing.judge import INTERPRETED, ON_DEVICE, judge
from fuzzing.mutation import judge_mutant, mutants
from fuzzing.programs import distinct_cases, draw_many


def assert_no_fault(cases, ways):
    for case in cases:
        fault = judge(case, ways)
        assert fault is None, f"{case.source}\n{fault.kind}\n{fault.inputs}\n{fault.detail}"


@pytest.mark.parametrize("seed", range(2))
def test_optimizing_changes_no_result(seed):
    assert_no_fault(islice(distinct_cases(seed, longest=2000), 25), INTERPRETED)


@pytest.mark.device
@pytest.mark.parametrize("way", ON_DEVICE)
def test_the_adapter_agrees_with_the_interpreter(way):
    assert_no_fault(islice(distinct_cases(10 + ON_DEVICE.index(way), longest=900), 6), [way])


def test_damaged_text_gets_a_proper_error():
    programs = [case.source for case in islice(distinct_cases(0, longest=1200), 10)]
    for mutant in draw_many(mutants(programs), 200, seed=0):
        fault = judge_mutant(mutant)
        assert fault is None, f"{mutant.text}\n{fault.detail}"
