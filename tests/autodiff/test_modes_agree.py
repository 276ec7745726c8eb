"""Every rule, to second order, in double precision."""

from random import Random

import pytest
from comparing import build, check_first_order, check_second_order, point
from differentiable import FUNCTIONS
from generating import random_function


@pytest.mark.parametrize("name", FUNCTIONS)
def test_both_modes_agree_with_finite_differences(name):
    program = build(FUNCTIONS[name])
    check_first_order(program, *point())
    check_second_order(program, *point())


@pytest.mark.parametrize("seed", range(60))
def test_random_programs(seed):
    check_first_order(build(random_function(Random(seed))), *point(seed))
