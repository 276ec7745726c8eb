"""The scalar primitives: their types, and their meaning as NumPy functions.

Every primitive is total. Integer division by zero gives an unspecified value, as does a negative
integer exponent: the front end guards both with a `Check`. On NumPy scalars, Python's operators are
many times faster than the ufuncs that they stand for.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from wyn.base.scalars import BOOL, I32, Scalar


@dataclass(frozen=True, slots=True)
class Primitive:
    """`operands` has a letter for each: `T` for the type it works on, `b` for bool, `i` for i32."""

    name: str
    operands: str
    kinds: str  # what T may be: b, i, u, f
    evaluate: Callable[..., Any]  # on NumPy scalars or arrays; a cast also takes the target type
    result: Scalar | None = None  # None for T
    commutes: bool = False
    is_cast: bool = False  # the result type is given, not derived


def _nonzero(divisor: Any) -> Any:
    if not divisor.ndim:
        return divisor or divisor.dtype.type(1)
    return divisor + (divisor == 0).astype(divisor.dtype)


def _is_float(x: Any) -> bool:
    return bool(x.dtype.kind == "f")


def _unsigned(x: Any) -> Any:
    return x.view(f"u{x.dtype.itemsize}")


def _width(x: Any) -> int:
    return int(8 * x.dtype.itemsize)


def _div(a: Any, b: Any) -> Any:
    return a / b if _is_float(a) else a // _nonzero(b)


def _mod(a: Any, b: Any) -> Any:
    return a % (b if _is_float(a) else _nonzero(b))


def _rem(a: Any, b: Any) -> Any:
    return np.fmod(a, b if _is_float(a) else _nonzero(b))


def _quot(a: Any, b: Any) -> Any:
    return np.trunc(a / b) if _is_float(a) else (a - _rem(a, b)) // _nonzero(b)


def _pow(a: Any, b: Any) -> Any:
    return np.power(a, b if _is_float(a) else np.maximum(b, 0))


def _powi(a: Any, n: Any) -> Any:
    return np.power(a.astype(np.float64), n.astype(np.float64)).astype(a.dtype)


def _count(a: Any, b: Any) -> Any:
    return b & (_width(a) - 1)


def _ushr(a: Any, b: Any) -> Any:
    return (_unsigned(a) >> _unsigned(_count(a, b))).view(a.dtype)


def _popc(a: Any) -> Any:
    return np.bitwise_count(_unsigned(a)).astype(np.int32)


def _clz(a: Any) -> Any:
    smeared = _unsigned(a)
    for power in range(_width(a).bit_length() - 1):
        smeared = smeared | (smeared >> (1 << power))
    return _width(a) - _popc(smeared)


def _mul_hi(a: Any, b: Any) -> Any:
    if _width(a) < 64:
        return (a.astype(f"{a.dtype.kind}8") * b >> _width(a)).astype(a.dtype)
    product = np.asarray(a).astype(object) * np.asarray(b).astype(object)
    return np.asarray(product >> _width(a), dtype=a.dtype)[()]


def _erf(a: Any) -> Any:
    return np.vectorize(math.erf, otypes=[np.float64])(a).astype(a.dtype)[()]


def _fma(a: Any, b: Any, c: Any) -> Any:
    return (a.astype(np.float64) * b + c).astype(a.dtype)


def _select(condition: Any, a: Any, b: Any) -> Any:
    if not condition.ndim:
        return a if condition else b
    return np.where(condition, a, b)


def _convert(a: Any, target: Scalar) -> Any:
    if not (_is_float(a) and target.is_integer):
        return a.astype(target.dtype)
    limits, wide = np.iinfo(target.dtype), a.astype(np.float64)
    too_high, too_low = wide >= float(limits.max), wide <= float(limits.min)
    fits = np.where(too_high | too_low | np.isnan(wide), 0, wide).astype(target.dtype)
    kind = target.dtype.type
    return np.where(too_high, kind(limits.max), np.where(too_low, kind(limits.min), fits))[()]


_NUMBER, _INTEGER, _BITS, _ANY = "iuf", "iu", "biu", "biuf"
_FLOAT_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(np, name)
        for name in (
            *("floor", "ceil", "trunc", "sqrt", "cbrt", "exp", "exp2", "expm1"),
            *("log", "log2", "log10", "log1p", "sin", "cos", "tan", "asin", "acos", "atan"),
            *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
        )
    },
    "round": np.rint,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "erf": _erf,
    "stop_gradient": lambda a: a,
}

PRIMS = {
    prim.name: prim
    for prim in (
        Primitive("add", "TT", _NUMBER, operator.add, commutes=True),
        Primitive("sub", "TT", _NUMBER, operator.sub),
        Primitive("mul", "TT", _NUMBER, operator.mul, commutes=True),
        Primitive("div", "TT", _NUMBER, _div),  # integers round down
        Primitive("mod", "TT", _NUMBER, _mod),  # has the divisor's sign
        Primitive("quot", "TT", _NUMBER, _quot),  # rounds toward zero
        Primitive("rem", "TT", _NUMBER, _rem),  # has the dividend's sign
        Primitive("pow", "TT", _NUMBER, _pow),
        Primitive("powi", "Ti", "f", _powi),
        Primitive("neg", "T", _NUMBER, operator.neg),
        Primitive("abs", "T", _NUMBER, np.abs),
        Primitive("sign", "T", _NUMBER, np.sign),
        Primitive("min", "TT", _NUMBER, np.minimum, commutes=True),  # passes a NaN on
        Primitive("max", "TT", _NUMBER, np.maximum, commutes=True),
        Primitive("and", "TT", _BITS, operator.and_, commutes=True),
        Primitive("or", "TT", _BITS, operator.or_, commutes=True),
        Primitive("xor", "TT", _BITS, operator.xor, commutes=True),
        Primitive("not", "T", _BITS, operator.invert),
        Primitive("shl", "TT", _INTEGER, lambda a, b: a << _count(a, b)),
        Primitive("shr", "TT", _INTEGER, lambda a, b: a >> _count(a, b)),
        Primitive("ushr", "TT", _INTEGER, _ushr),
        Primitive("popc", "T", _INTEGER, _popc, I32),
        Primitive("clz", "T", _INTEGER, _clz, I32),
        Primitive("ctz", "T", _INTEGER, lambda a: _popc(~a & (a - 1)), I32),
        Primitive("mul_hi", "TT", _INTEGER, _mul_hi, commutes=True),
        Primitive("eq", "TT", _ANY, operator.eq, BOOL, commutes=True),
        Primitive("ne", "TT", _ANY, operator.ne, BOOL, commutes=True),
        Primitive("lt", "TT", _ANY, operator.lt, BOOL),
        Primitive("le", "TT", _ANY, operator.le, BOOL),
        Primitive("in_range", "ii", "", lambda i, n: (i >= 0) & (i < n), BOOL),  # n is natural
        Primitive("select", "bTT", _ANY, _select),
        Primitive("convert", "T", _ANY, _convert, is_cast=True),
        Primitive("bitcast", "T", _NUMBER, lambda a, target: a.view(target.dtype), is_cast=True),
        *(Primitive(name, "T", "f", function) for name, function in _FLOAT_FUNCTIONS.items()),
        Primitive("atan2", "TT", "f", np.arctan2),
        Primitive("hypot", "TT", "f", np.hypot, commutes=True),
        Primitive("copysign", "TT", "f", np.copysign),
        Primitive("ldexp", "Ti", "f", np.ldexp),
        Primitive("fma", "TTT", "f", _fma),
        Primitive("isnan", "T", "f", np.isnan, BOOL),
        Primitive("isinf", "T", "f", np.isinf, BOOL),
    )
}


def evaluate(name: str, args: list[Any], result: Scalar) -> Any:
    """Apply a primitive to NumPy values. Call it under `np.errstate(all="ignore")`."""
    prim = PRIMS[name]
    return prim.evaluate(*args, result) if prim.is_cast else prim.evaluate(*args)
