"""The entries of splittable.wyn, their arguments, and what the interpreter makes of those."""

from functools import cache
from pathlib import Path

import numpy as np

import wyn
from wyn.base.signature import leaves
from wyn.target import Family, Target

PATH = Path(__file__).with_name("splittable.wyn")
REFERENCE = wyn.load(PATH, backend="interp")
ENTRIES = list(REFERENCE)
LIMIT = 1024


def small_target(family=Family.CPU):
    return Target(family, binding_bytes=LIMIT)


@cache
def argument_of(entry):
    ((_, type_),) = REFERENCE[entry].signature.parameters
    shape = (1003, 5)[: len(leaves(type_)[0].shape)]
    array = np.random.default_rng(1).integers(-20, 40, shape, np.int32)
    array.flags.writeable = False
    return array


def assert_right(entry, got):
    assert_same(got, REFERENCE[entry](argument_of(entry)))


def assert_same(got, expected):
    if isinstance(expected, tuple):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(got, expected, strict=True)
