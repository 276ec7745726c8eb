"""Templates that beat a primitive's general one when an operand is a known constant.

A few exist for another reason: drivers simplify `x * 0`, `x / 0` and `x - x` to 0.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from wyn.base.scalars import F16, F32, Scalar
from wyn.mir.prims import PRIMS
from wyn.mir.values import Const
from wyn.targets.wgsl.templates import is_wide, through_f32, wrap

_LONGEST_PRODUCT = 8  # factors written out for a constant power


def shortcut(name: str, args: Sequence[str | Const], scalar: Scalar) -> str | None:
    """A template for exactly these operands, if there is a better one than the general."""
    if len(args) != 2:
        return None
    if scalar is F16:
        single = shortcut(name, args, F32)
        return single and through_f32(name, single)
    left, right = args
    if isinstance(right, Const):
        return _with_constant(name, scalar, right.value)
    if isinstance(left, Const):
        if name in ("div", "quot") and scalar.is_float and left.value == 0:
            return f"wyn_zero_over_{scalar}({{0}}, {{1}})"
        if name in PRIMS and PRIMS[name].commutes:
            swapped = _with_constant(name, scalar, left.value)
            return swapped and swapped.format("{1}", "{0}")
    elif left == right and scalar.is_float:
        return _with_itself(name, scalar)
    return None


def _with_itself(name: str, scalar: Scalar) -> str | None:
    match name:
        case "sub":
            return f"wyn_times_zero_{scalar}({{0}}, {{0}})"
        case "eq" | "le":
            return f"!wyn_isnan_{scalar}({{0}})"
        case "ne":
            return f"wyn_isnan_{scalar}({{0}})"
    return None


def _with_constant(name: str, scalar: Scalar, value: float) -> str | None:
    if scalar.is_float:
        return _on_float(name, scalar, value)
    if name in ("udiv", "umod") and value == 0:
        return "{0}"  # both validators reject a constant zero divisor
    if is_wide(scalar):
        return _on_wide(name, scalar, int(value))
    return _on_word(name, scalar, int(value))


def _product(factors: int) -> str:
    """`{0}` multiplied by itself, in halves that a driver computes once."""
    if factors == 1:
        return "{0}"
    if factors % 2:
        return f"{_product(factors - 1)} * {{0}}"
    half = "{0}" if factors == 2 else f"({_product(factors // 2)})"
    return f"{half} * {half}"


def _on_float(name: str, scalar: Scalar, value: float) -> str | None:
    if name in ("mul", "div", "quot") and (value == 0 or math.isinf(value)):
        factor = "zero" if (value == 0) == (name == "mul") else "inf"
        return f"wyn_times_{factor}_{scalar}({{0}}, {{1}})"
    if not math.isfinite(value):
        return None
    match name:
        case "min" | "max":
            beyond = "{0} > {1}" if name == "min" else "{0} < {1}"
            return f"select({{0}}, {{1}}, ({beyond}) & !wyn_isnan_{scalar}({{0}}))"
        case "pow" | "powi" if value == int(value) and 1 <= abs(value) <= _LONGEST_PRODUCT:
            product = _product(int(abs(value)))
            return product if value > 0 else f"1.0 / ({product})"
    return None


def _exact_log2(value: int) -> int | None:
    return value.bit_length() - 1 if value > 0 and value & (value - 1) == 0 else None


def _on_word(name: str, scalar: Scalar, value: int) -> str | None:
    if name == "shl":
        return wrap(scalar, f"{{0}} << {value % scalar.bits}u")
    if name == "shr" or (name == "ushr" and not scalar.is_signed):
        return f"{{0}} >> {value % scalar.bits}u"
    if value <= 0:
        return None
    power = _exact_log2(value)
    match name:
        case "pow" if value <= _LONGEST_PRODUCT:
            return wrap(scalar, _product(value))
        case "div" | "udiv" if power is not None:
            return f"{{0}} >> {power}u"
        case "mod" | "umod" if power is not None:
            return f"{{0}} & {value - 1}"
        case "div" if scalar.is_signed:
            return "wyn_div_by_positive_i32({0}, {1})"
        case "mod" if scalar.is_signed:
            return "{0} - wyn_div_by_positive_i32({0}, {1}) * {1}"
    return None


def _on_wide(name: str, scalar: Scalar, value: int) -> str | None:
    power = _exact_log2(value)
    if name == "div" and power is not None:
        return f"wyn_shr_{scalar}({{0}}, {power}u)"
    if name == "mod" and power is not None:
        return f"{{0}} & vec2<u32>({(value - 1) & 0xFFFFFFFF}u, {(value - 1) >> 32}u)"
    return None
