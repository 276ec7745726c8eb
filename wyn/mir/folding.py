"""Scalar simplifications that the builder applies as it goes. Each holds for every value."""

from __future__ import annotations

import numpy as np

from wyn.base.scalars import BOOL, I32, Scalar
from wyn.mir import prims
from wyn.mir.nodes import Atoms, Prim
from wyn.mir.values import FALSE, ONE, TRUE, ZERO, Atom, Const, Var, const, i32

_RIGHT_IDENTITY = {
    **dict.fromkeys(("add", "sub", "or", "xor", "shl", "shr", "ushr"), 0),
    **dict.fromkeys(("mul", "div", "pow", "powi"), 1),
}
_ON_EQUAL_INTEGERS = {"eq": True, "le": True, "ne": False, "lt": False, "sub": 0, "xor": 0}


def prim_of(atom: Atom) -> Prim | None:
    """The primitive that defines `atom`, if one does."""
    definition = atom.definition if isinstance(atom, Var) else None
    return definition.op if definition is not None and isinstance(definition.op, Prim) else None


def is_in_range(index: Atom, size: Atom) -> bool:
    """Whether `0 <= index < size` is evident."""
    if isinstance(index, Const):
        return isinstance(size, Const) and bool(0 <= index.value < size.value)
    bound = index.below
    if isinstance(bound, Const) and isinstance(size, Const):
        return bool(bound.value <= size.value)
    return bound is size


def gives_natural(name: str, args: Atoms) -> bool:
    match name:
        case "max" | "and":
            return args[0].is_natural or args[1].is_natural
        case "min" | "div" | "quot" | "mod" | "rem" | "select":
            return args[-2].is_natural and args[-1].is_natural
    return False


def fold(name: str, args: Atoms, result: Scalar) -> Atom | None:
    """An existing atom equal to the operation's result, if there is an evident one."""
    constants = [arg for arg in args if isinstance(arg, Const)]
    if len(constants) == len(args):
        with np.errstate(all="ignore"):
            values = [arg.scalar.dtype.type(arg.value) for arg in constants]
            value = prims.evaluate(name, values, result)
        # A constant does not keep a NaN's payload.
        return None if name == "bitcast" and value != value else const(result, value)
    match name, args:
        case "select", (condition, a, b):
            if condition is TRUE or a is b:
                return a
            if condition is FALSE:
                return b
            return condition if a is TRUE and b is FALSE else None
        case "convert" | "bitcast", (a,):
            return a if a.scalar is result else None
        case "not" | "neg", (a,):
            inner = prim_of(a)
            return inner.args[0] if inner is not None and inner.name == name else None
        case "in_range", (index, size):
            return TRUE if is_in_range(index, size) else None
        case _, (a, b):
            folded = _fold_binary(name, a, b, result)
            if folded is None and prims.PRIMS[name].commutes:
                return _fold_binary(name, b, a, result)
            return folded
    return None


def _fold_binary(name: str, a: Atom, b: Atom, result: Scalar) -> Atom | None:
    if isinstance(b, Const) and _RIGHT_IDENTITY.get(name) == b.value:
        return a
    if a.scalar.is_float:
        return None
    if a is b:
        if name in _ON_EQUAL_INTEGERS:
            return const(result, _ON_EQUAL_INTEGERS[name])
        return a if name in ("min", "max", "and", "or") else None
    if a.scalar is BOOL and b is TRUE:
        return {"and": a, "eq": a, "or": b}.get(name)
    if isinstance(b, Const) and b.value == 0:
        if name in ("mul", "and"):
            return b
        if a.is_natural:
            return {"max": a, "min": b, "lt": FALSE}.get(name)
    if name == "le" and isinstance(a, Const) and a.value == 0 and b.is_natural:
        return TRUE
    if name == "lt" and is_in_range(a, b):
        return TRUE
    if name in ("div", "mod") and result is I32:
        return _coordinate(name, a, b)
    if name == "add" and (whole := _rejoined(a, b)) is not None:
        return whole
    if name == "sub" and (total := prim_of(a)) is not None and total.name == "add":
        left, right = total.args
        return left if right is b else right if left is b else None
    return None


def _coordinate(name: str, flat: Atom, width: Atom) -> Atom | None:
    """The row or the column of `row * width + column`, for indices of short iterations."""
    if width is ONE:
        return ZERO  # a remainder: a quotient has already been folded
    match prim_of(flat):
        case Prim("add", (start, column)) if is_in_range(column, width):
            match prim_of(start), width:
                case Prim("mul", (row, scale)), Const(value=count) if scale is width:
                    if is_in_range(row, i32((2**31 - 1) // max(count, 1))):
                        return row if name == "div" else column
    return None


def _rejoined(start: Atom, column: Atom) -> Atom | None:
    """The `x` of `x / width * width + x % width`."""
    match prim_of(start), prim_of(column):
        case Prim("mul", (row, width)), Prim("mod", args) if args[1] is width:
            quotient = prim_of(row)
            if quotient is not None and quotient.name == "div" and quotient.args == args:
                return args[0]
    return None
