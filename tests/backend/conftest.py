"""Compiles for an explicit target, so that each schedule can be reached at a small size."""

import numpy as np
import pytest

import wyn
from wyn.target import Family, Target


@pytest.fixture(params=list(Family))
def family(request):
    return request.param


@pytest.fixture
def build(family):
    return lambda source, **options: wyn.compile(source, "gpu", target=Target(family), **options)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
