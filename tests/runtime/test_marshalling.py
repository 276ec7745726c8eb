"""Python values to leaves and back."""

import collections
import json

import numpy as np
import pytest
from numpy.testing import assert_equal

import wyn
from wyn import Variant
from wyn.base.scalars import BOOL, F16, F32, I32, I64, U8, U64
from wyn.base.signature import (
    Array,
    Matrix,
    Record,
    Signature,
    Sum,
    Tuple,
    Vector,
    format_signature,
    signature_from_json,
    signature_to_json,
)
from wyn.runtime.values import from_leaves, to_leaves

ITEM = Record((("id", I32), ("mass", F32)))
PAIRS = Array("?0", Tuple((I32, F32)))
SHAPE = Sum((("box", (F32, Array("?1", I32))), ("dot", ())))
GRID = Array("n", Array("m", F32))


def echo(type_, value):
    signature = Signature((("x", type_),), type_)
    return from_leaves(type_, to_leaves(signature, [value], {})[len(signature.size_names()) :])


@pytest.mark.parametrize(
    "type_, value, expected",
    [
        (F32, 0.1, np.float32(0.1)),
        (F32, 2**70, np.float32(2**70)),
        (F32, np.inf, np.inf),
        (U8, 255.0, 255),
        (BOOL, 1, True),
        (Array(2, U64), [2**64 - 1, 1], np.uint64([2**64 - 1, 1])),
        (Array(2, I64), [2**53 + 1, 2.0], np.int64([2**53 + 1, 2])),
        (Array("n", I32), np.arange(4, dtype=">i2")[::-2], [3, 1]),
        (Array("n", I32), range(2), [0, 1]),
        (Array("n", Vector(3, F32)), [], np.zeros((0, 3))),
        (Matrix(2, 3, F32), np.ones((2, 3)), np.ones((2, 3))),
        (PAIRS, ([1, 2], [3, 4]), ([1, 2], [3, 4])),
        (PAIRS, [(1, 2), (3, 4)], ([1, 3], [2, 4])),
        (PAIRS, np.array([(1, 2)], "i8, f8"), ([1], [2])),
        (PAIRS, [], ([], [])),
        (Array("n", ITEM), [{"id": 1, "mass": 2}], {"id": [1], "mass": [2]}),
        (ITEM, collections.namedtuple("Item", "mass id")(2, 1), {"id": 1, "mass": 2}),
        (Tuple(()), (), ()),
        (SHAPE, Variant("dot"), Variant("dot")),
        (Array("n", SHAPE), [], []),
        (
            Array("n", SHAPE),
            [Variant("dot"), Variant("box", 1, [2, 3])],
            [Variant("dot"), Variant("box", 1, [2, 3])],
        ),
    ],
)
def test_accepted_forms(type_, value, expected):
    assert_equal(echo(type_, value), expected)


@pytest.mark.parametrize(
    "type_, value, message",
    [
        (I32, 2**31, "`x` is 2147483648"),
        (I64, 2.0**63, "`x` is 9.2"),
        (I32, np.nan, "`x` is nan"),
        (F32, 1e39, "too large for f32"),
        (F16, 70_000, "too large for f16"),
        (F32, 10**400, "too large for f32"),
        (F32, 1j, "`x` is 1j"),
        (F32, None, "`x` is None"),
        (BOOL, 2, "not True or False"),
        (Array("n", F32), [1, "two"], "`x[1]` is 'two'"),
        (Array("n", U8), np.array([1, -1], np.int8), "`x[1]` is -1"),
        (Array("n", F32), np.ma.masked_equal([1, 2], 2), "masked"),
        (Array("n", F32), np.broadcast_to(np.float32(0), 2**31), "no size may exceed"),
        (GRID, [[1], [2, 3]], "unequal length"),
        (GRID, [1], "rank 2"),
        (Tuple((GRID, GRID)), ([[1]], [[1, 2]]), "`x.1` has length 2 along axis 1, but `x.0`"),
        (PAIRS, ([1], [2, 3]), "of the same array"),
        (Array("n", ITEM), [{"id": 1, "mass": 1}, {"id": 1.5, "mass": 1}], "`x.id[1]` is 1.5"),
        (ITEM, {"id": 1, "mas": 1}, "did you mean `mass`"),
        (ITEM, {"id": 1}, "lacks the field `mass`"),
        (Array("n", SHAPE), [Variant("dot"), "dot"], "`x[1]` must be a wyn.Variant"),
        (SHAPE, Variant("#dot"), "did you mean `dot`"),
        (SHAPE, Variant("box", 1), "`#box` takes 2"),
    ],
)
def test_refused_forms(type_, value, message):
    with pytest.raises(wyn.ArgumentError) as caught:
        echo(type_, value)
    assert message in str(caught.value)


def test_sizes_come_first_and_an_empty_list_takes_them_from_other_arguments():
    signature = Signature((("a", GRID), ("b", Array("m", F32))), F32)
    n, m, a, _ = to_leaves(signature, [[]], {"b": [1, 2, 3]})
    assert (n, m, a.shape) == (0, 3, (0, 3))


def test_unused_payloads_are_zeros():
    signature = Signature((("x", Array("n", SHAPE)),), F32)
    leaves = to_leaves(signature, [[Variant("dot"), Variant("box", 1, [2, 3])]], {})
    assert_equal(leaves, [2, 2, [1, 0], [0, 1], [[0, 0], [2, 3]]])


@pytest.mark.parametrize(
    "args, kwargs, message",
    [
        ([1, 2], {}, "too many"),
        ([], {}, "no argument is given for `rate`"),
        ([1], {"rate": 1}, "twice"),
        ([], {"rte": 1}, "did you mean `rate`"),
    ],
)
def test_wrong_calls(args, kwargs, message):
    with pytest.raises(wyn.ArgumentError, match=message):
        to_leaves(Signature((("rate", F32),), F32), args, kwargs)


def test_signatures_print_and_survive_json():
    parameters = (("a", GRID), ("b", Array("?2", SHAPE)), ("c", Matrix(2, 3, F32)))
    signature = Signature(parameters, Tuple((ITEM, Vector(2, I32))))
    assert signature_from_json(json.loads(json.dumps(signature_to_json(signature)))) == signature
    assert format_signature(signature) == (
        "<[n], [m]>(a: [n][m]f32, b: [](#box(f32, []i32) | #dot), c: mat2x3f32)"
        " ({id: i32, mass: f32}, vec2i32)"
    )
