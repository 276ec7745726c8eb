"""Each primitive on each type, for scalars and vectors alike. None is ever undefined."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wyn.base.scalars import BOOL, F16, F32, F64, I32, U32, Scalar
from wyn.targets.llvm import elementary
from wyn.targets.llvm.text import Value

_ARITHMETIC = ("add", "sub", "mul")
_INTRINSICS = {name: name for name in ("floor", "ceil", "trunc", "sqrt", "copysign")}
_INTRINSICS |= {"abs": "fabs", "round": "rint", "fma": "fmuladd"}


def primitive(name: str, args: Sequence[Value], result: Scalar) -> Value:
    """The operands have one width. `udiv` is for two `i32`s that are not negative."""
    a = args[0]
    match name:
        case "select":
            return args[1].where(a, args[2])
        case "eq" | "ne" | "lt" | "le":
            return a.compare(name, args[1])
        case "in_range":
            return a.apply("icmp ult", args[1], BOOL)
        case "convert":
            return _converted(a, result)
        case "bitcast":
            return a.cast("bitcast", result)
        case "neg":
            return -a
        case "udiv":
            return _quotient(a.cast("", U32), _nonzero(args[1]).cast("", U32)).cast("", I32)
    if a.scalar is F16:
        wide = [_converted(arg, F32) if arg.scalar is F16 else arg for arg in args]
        if name == "quot":  # the quotient is rounded before it is truncated
            return primitive("trunc", [primitive("div", args, F16)], F16)
        value = _on_floats(name, wide)
        return value if result is BOOL else _converted(value, F16)
    return _on_floats(name, args) if a.scalar.is_float else _on_integers(name, args)


def _on_floats(name: str, args: Sequence[Value]) -> Value:
    a, b = args[0], args[-1]
    if name in _ARITHMETIC:
        return a.apply(f"f{name} contract", b)
    if name in _INTRINSICS:
        return a.call(_INTRINSICS[name], *args[1:])
    match name:
        case "div":
            return a / b
        case "quot":
            return (a / b).call("trunc")
        case "min" | "max":
            a, b = (b, a) if b.constant is not None else (a, b)
            chosen = a.where(a < b if name == "min" else a > b, b)  # `b` if either is NaN
            is_number = a.constant is not None and a.constant == a.constant
            return chosen if is_number else a.where(a.is_nan(), chosen)
        case "sign":
            return a.like(1).where(a > 0, a.like(-1).where(a < 0, a + 0))
        case "isnan":
            return a.is_nan()
        case "isinf":
            return abs(a).equals(np.inf)
    return elementary.FUNCTIONS[name](*args)


def _on_integers(name: str, args: Sequence[Value]) -> Value:
    a, b, scalar = args[0], args[-1], args[0].scalar
    match name:
        case "add" | "sub" | "mul" | "and" | "or" | "xor":
            return a.apply(name, b)
        case "not":
            return ~a
        case "min" | "max":
            return a.call(f"{'s' if scalar.is_signed else 'u'}{name}", b)
        case "abs":
            return a.call("abs", "i1 false") if scalar.is_signed else a
        case "sign":
            return a.call("smin", 1).call("smax", -1) if scalar.is_signed else a.call("umin", 1)
        case "shl" | "shr" | "ushr":
            count = b & (scalar.bits - 1)
            return (
                a >> count if name == "shr" else a.apply("shl" if name == "shl" else "lshr", count)
            )
        case "popc":
            return a.call("ctpop").resized(I32)
        case "clz" | "ctz":
            return a.call("ctlz" if name == "clz" else "cttz", "i1 false").resized(I32)
        case "mul_hi":
            return _high_product(a, b)
        case "pow":
            return _power(a, b)
    return _division(name, a, _nonzero(b))


def _nonzero(divisor: Value) -> Value:
    return divisor if divisor.constant else divisor.where(divisor.compare("ne", 0), 1)


def _quotient(a: Value, b: Value) -> Value:
    """Rounded toward zero. `b` is not zero."""
    if not a.scalar.is_signed or (b.constant or 0) > 0:
        return _safe_quotient(a, b)
    overflows = b.equals(-1)  # which traps, for the least `a`
    return (-a).where(overflows, _safe_quotient(a, b.like(1).where(overflows, b)))


def _safe_quotient(a: Value, b: Value) -> Value:
    sign = "s" if a.scalar.is_signed else "u"
    if a.width == 1 or b.constant is not None or a.scalar.bits == 64:
        return a.apply(f"{sign}div", b)
    # No processor divides vectors of integers, but a `double` is exact enough.
    return (a.cast(f"{sign}itofp", F64) / b.cast(f"{sign}itofp", F64)).cast(
        f"fpto{sign}i", a.scalar
    )


def _division(name: str, a: Value, b: Value) -> Value:
    by: int = b.constant or 0
    if name in ("div", "mod") and by > 0 and by.bit_count() == 1:
        return a >> (by.bit_length() - 1) if name == "div" else a & (by - 1)
    quotient = _quotient(a, b)
    if name in ("div", "mod") and a.scalar.is_signed:
        rest = a - quotient * b
        quotient = (quotient - 1).where(rest.compare("ne", 0) & ((rest ^ b) < 0), quotient)
    return quotient if name in ("div", "quot") else a - quotient * b


def _high_product(a: Value, b: Value) -> Value:
    function, bits = a.function, a.scalar.bits
    wide = f"i{2 * bits}" if a.width == 1 else f"<{a.width} x i{2 * bits}>"
    shift = str(bits) if a.width == 1 else f"splat (i{2 * bits} {bits})"
    extend = "sext" if a.scalar.is_signed else "zext"
    left, right = (function.named(f"{extend} {x} to {wide}") for x in (a, b))
    high = function.named(f"lshr {wide} {function.named(f'mul {wide} {left}, {right}')}, {shift}")
    return function.value(f"trunc {wide} {high} to {a.type}", a.scalar, a.width)


def _power(base: Value, exponent: Value) -> Value:
    """By squaring."""
    if exponent.constant is not None:
        return elementary.whole_power(base, max(exponent.constant, 0))
    function, kind = base.function, base.type
    bits = exponent.call("smax", 0) if base.scalar.is_signed else exponent
    places = [function.reserve(kind) for _ in range(3)]
    for place, value in zip(places, (base.like(1), base, bits), strict=True):
        function.emit(f"store {value}, ptr {place}")
    again, after = function.fresh("loop"), function.fresh("after")
    function.jump(again)
    function.begin(again)
    total, base, bits = (
        function.value(f"load {kind}, ptr {p}", base.scalar, base.width) for p in places
    )
    total, left = (total * base).where((bits & 1).equals(1), total), bits >> 1
    for place, value in zip(places, (total, base * base, left), strict=True):
        function.emit(f"store {value}, ptr {place}")
    function.branch(left.compare("ne", 0).any(), again, after)
    function.begin(after)
    return total


def _converted(a: Value, to: Scalar) -> Value:
    source = a.scalar
    if to is source:
        return a
    if to is BOOL:
        return a.compare("ne", 0)
    if source is F16 and to is not F32:
        return _converted(a.cast("fpext", F32), to)
    if to is F16 and source is not F32:
        return (_rounded_to_odd(a) if source is F64 else _converted(a, F32)).cast("fptrunc", F16)
    if to.is_float and source.is_float:
        return a.cast("fpext" if to.bits > source.bits else "fptrunc", to)
    if to.is_float:
        return a.cast("sitofp" if source.is_signed else "uitofp", to)
    return _saturated(a, to) if source.is_float else a.resized(to)


def _rounded_to_odd(a: Value) -> Value:
    """An `f32` that rounds to the same `f16` as the `f64` does. Few processors do that at once."""
    near = a.cast("fptrunc", F32)
    back, bits = near.cast("fpext", F64), near.cast("bitcast", U32)
    below = (bits - 1).where(abs(back) > abs(a), bits)
    return (below | 1).where(back.apply("fcmp one", a, BOOL), bits).cast("bitcast", F32)


def _saturated(a: Value, to: Scalar) -> Value:
    limits = np.iinfo(to.dtype)
    too_high = a >= float(int(limits.max) + 1)
    low = a.like(float(limits.min))
    fits = low.where(a < low, a.like(0).where(too_high | a.is_nan(), a))
    whole = fits.cast("fptosi" if to.is_signed else "fptoui", to)
    return whole.like(int(limits.max)).where(too_high, whole)
