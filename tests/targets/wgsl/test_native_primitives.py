"""Every primitive on every type, in native code, held to the same bounds as in a shader."""

import ctypes

import numpy as np
import pytest
from primitive_cases import ROWS, columns, constant_cases, faults, general_cases, to_pairs

import wyn
from wyn.base.scalars import I32, Scalar
from wyn.runtime.cpu import machine
from wyn.targets.llvm import memory
from wyn.targets.llvm.module import assembled
from wyn.targets.llvm.scalars import primitive
from wyn.targets.llvm.strides import Ramp
from wyn.targets.llvm.text import Function

SCALARS = {scalar.dtype: scalar for scalar in Scalar}


def run(cases, data, width):
    """One loop over the rows, which reads and writes NumPy's arrays where they lie."""
    function = Function()
    results = [np.zeros(ROWS, case.result.dtype) for case in cases]
    rows = function.constant(I32, ROWS)

    def array(column):
        pointer, scalar = f"inttoptr (i64 {column.ctypes.data} to ptr)", SCALARS[column.dtype]
        return memory.Array(function, pointer, rows, memory.stored_type(scalar), width, True)

    with function.counting(rows.like(0), rows.like(ROWS // width)) as turn:
        ramp = Ramp(turn * width, 1)
        at = memory.Address(ramp, (lambda: ramp.vector(width)) if width > 1 else None)
        loaded = {
            name: memory.from_stored(array(column).load(at, None, True), SCALARS[column.dtype])
            for name, column in data.items()
        }
        for case, result in zip(cases, results, strict=True):
            args = [
                loaded[a] if isinstance(a, str) else function.constant(a.scalar, a.value, width)
                for a in case.args
            ]
            value = primitive(case.name, args, case.result)
            array(result).store(at, memory.to_stored(value), None, True)
    function.emit("ret void")
    printed = assembled("cases", [function.text("define void @f()")], "@f", is_brief=False)
    code = machine.object_code(printed.text, machine.current_target().processor, optimizes=True)
    library = machine.Library([code])
    ctypes.CFUNCTYPE(None)(library.address(printed.symbol))()
    return np.stack(list(map(to_pairs, results)))


@pytest.mark.parametrize("width", [1, 8])
@pytest.mark.parametrize("scalar", Scalar, ids=str)
def test_primitives_match_numpy(scalar, width):
    assert wyn.compile("entry f(x: i32) i32 = x", "cpu").f(1) == 1  # loads the runtime's functions
    cases = [*general_cases(scalar), *constant_cases(scalar)]
    cases = [case for case in cases if case.name not in ("umod", "stop_gradient")]
    data = columns(scalar)
    found = faults(cases, data, run(cases, data, width))
    assert not found, "\n".join(found)
