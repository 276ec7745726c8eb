import itertools

import numpy as np
import pytest

from wyn.base.scalars import BOOL, F32, I8, I32, I64, U8, U32, U64, Scalar
from wyn.mir.prims import PRIMS, evaluate


def edge_values(scalar):
    if scalar is BOOL:
        return np.array([False, True])
    if scalar.is_float:
        return np.array([0.0, -1.5, 2.0, 60000.0, -np.inf, np.nan], scalar.dtype)
    limits = np.iinfo(scalar.dtype)
    return np.array([0, 1, 7, limits.max, limits.min, -1 if limits.min else 2], scalar.dtype)


@pytest.mark.parametrize("name", PRIMS)
def test_scalars_and_arrays_agree_and_keep_their_type(name):
    prim = PRIMS[name]
    for scalar in (s for s in Scalar if s.dtype.kind in (prim.kinds or "i")):
        types = [{"T": scalar, "b": BOOL, "i": I32}[letter] for letter in prim.operands]
        cases = list(itertools.product(*map(edge_values, types)))
        casts = [s for s in Scalar if name == "convert" or s.bits == scalar.bits]
        for result in casts if prim.is_cast else [prim.result or scalar]:
            with np.errstate(all="ignore"):
                singly = [evaluate(name, list(case), result) for case in cases]
                together = evaluate(name, list(map(np.array, zip(*cases, strict=True))), result)
            assert {type(value) for value in singly} == {result.dtype.type}
            assert together.dtype == result.dtype
            if result.is_float:
                np.testing.assert_allclose(together, singly, rtol=np.finfo(result.dtype).eps)
            else:
                np.testing.assert_array_equal(together, singly)


@pytest.mark.parametrize(
    ("name", "scalar", "args", "result", "expected"),
    [
        ("div", I32, (-7, 2), I32, -4),
        ("mod", I32, (-7, 2), I32, 1),
        ("quot", I32, (-7, 2), I32, -3),
        ("rem", I32, (-7, 2), I32, -1),
        ("div", I32, (-(2**31), -1), I32, -(2**31)),
        ("rem", I64, (-(2**63), -1), I64, 0),
        ("pow", U8, (3, 6), U8, 729 % 256),
        ("shl", I8, (1, 9), I8, 2),
        ("shr", I8, (-128, 7), I8, -1),
        ("ushr", I8, (-128, 7), I8, 1),
        ("clz", U64, (1,), I32, 63),
        ("ctz", U32, (0,), I32, 32),
        ("mul_hi", U32, (2**32 - 1, 2**32 - 1), U32, 2**32 - 2),
        ("mul_hi", I64, (-(2**63), 4), I64, -2),
        ("convert", F32, (1e30,), I64, 2**63 - 1),
        ("convert", F32, (-3.5,), U8, 0),
        ("convert", F32, (np.nan,), I32, 0),
        ("round", F32, (2.5,), F32, 2),
    ],
)
def test_meaning(name, scalar, args, result, expected):
    with np.errstate(all="ignore"):
        assert evaluate(name, list(map(scalar.dtype.type, args)), result) == expected
