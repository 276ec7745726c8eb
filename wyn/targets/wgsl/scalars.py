"""Scalar types, constants and operations in WGSL.

In registers, an 8- or 16-bit integer is an `i32` or `u32` that always lies in its own range, and a
64-bit integer is a `vec2<u32>` with the low word first.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from wyn.base.scalars import BOOL, F16, F32, F64, Scalar
from wyn.mir.values import Const
from wyn.targets.wgsl.shortcuts import shortcut
from wyn.targets.wgsl.support import Support
from wyn.targets.wgsl.templates import is_wide, register_type, template

_LARGEST_F32 = float(np.finfo(np.float32).max)


def type_name(support: Support, scalar: Scalar) -> str:
    """The type in registers."""
    support.note(scalar)
    return register_type(scalar)


def storage_type(support: Support, scalar: Scalar) -> str:
    """The type of a buffer's element."""
    if scalar is BOOL:
        return "u32"
    return type_name(support, F32 if scalar is F16 else scalar)


def from_storage(support: Support, scalar: Scalar, expr: str) -> str:
    support.note(scalar)
    if scalar is BOOL or scalar is F16:
        return f"{scalar}({expr})"
    return expr


def to_storage(support: Support, scalar: Scalar, expr: str) -> str:
    support.note(scalar)
    if scalar is BOOL or scalar is F16:
        return f"{storage_type(support, scalar)}({expr})"
    return expr


def from_words(support: Support, scalar: Scalar, words: Sequence[str]) -> str:
    """The value that a buffer holds as these `u32` words."""
    if scalar.words == 2:
        support.note(scalar)
        pair = f"vec2<u32>({words[0]}, {words[1]})"
        return f"{support.use('wyn_from_bits_f64')}({pair})" if scalar is F64 else pair
    stored = words[0]
    if scalar.is_float:
        stored = f"{support.use('wyn_from_bits_f32')}({stored})"
    elif scalar.is_signed:
        stored = f"i32({stored})"
    return from_storage(support, scalar, stored)


def to_words(support: Support, scalar: Scalar, name: str) -> list[str]:
    """The inverse of `from_words`."""
    if scalar.words == 2:
        support.note(scalar)
        pair = f"{support.use('wyn_to_bits_f64')}({name})" if scalar is F64 else name
        return [f"{pair}.x", f"{pair}.y"]
    stored = to_storage(support, scalar, name)
    if scalar.is_float:
        return [f"bitcast<u32>({stored})"]
    return [f"u32({stored})" if scalar.is_signed else stored]


def literal(support: Support, constant: Const) -> str:
    """A constant, safe as an operand anywhere."""
    scalar, value = constant.scalar, constant.value
    if scalar is BOOL:
        return "true" if value else "false"
    if is_wide(scalar):
        return f"vec2<u32>({value & 0xFFFFFFFF}u, {value >> 32 & 0xFFFFFFFF}u)"
    if scalar.is_float:
        support.note(scalar)
        if not math.isfinite(value):
            return _not_finite(support, scalar, value)
        text = _float_text(scalar, abs(value))
        return f"(-{text})" if math.copysign(1, value) < 0 else text
    if value == -(1 << 31):
        return f"i32({value})"  # with a suffix, the digits alone would overflow
    text = f"{value}{'i' if scalar.is_signed else 'u'}"
    return f"({text})" if value < 0 else text


def _not_finite(support: Support, scalar: Scalar, value: float) -> str:
    bits = 0x7FC00000 if math.isnan(value) else 0x7F800000 if value > 0 else 0xFF800000
    single = f"{support.use('wyn_from_bits_f32')}({bits:#x}u)"
    return single if scalar is F32 else f"{scalar}({single})"


@cache
def _float_text(scalar: Scalar, magnitude: float) -> str:
    if scalar is not F32:
        return f"{magnitude!r}{'h' if scalar is F16 else 'lf'}"
    # A parser may go through a double, and Tint rejects digits above the largest f32.
    short = float(str(np.float32(magnitude)))
    is_safe = short <= _LARGEST_F32 and float(np.float32(short)) == magnitude
    return f"{short if is_safe else magnitude!r}f"


def expression(
    support: Support, name: str, args: Sequence[str | Const], operand: Scalar, result: Scalar
) -> str:
    """A primitive on identifiers and constants, as the whole right side of a `let`.

    `operand` is the type that the primitive works on. Beside the MIR's primitives there are `udiv`
    and `umod`, for `i32` operands that are known not to be negative.
    """
    support.note(operand)
    support.note(result)
    pattern = shortcut(name, args, operand) or template(name, operand, result)
    texts = [arg if isinstance(arg, str) else literal(support, arg) for arg in args]
    return support.use(pattern).format(*texts)
