"""The scalar primitives, as elementwise operations on tensors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wyn.base.scalars import BOOL, I32, Scalar
from wyn.mir import prims
from wyn.targets.stablehlo.tensors import Linear, Tensors, Value, levels_of

# CHLO is the dialect that comes with StableHLO, for the functions that it lacks.
_DIRECT = {
    **{x: x for x in ("add", "and", "or", "xor", "not", "floor", "ceil", "sqrt", "rsqrt", "cbrt")},
    **{x: x for x in ("log", "tan", "tanh", "atan2")},
    **{x: f"chlo.{x}" for x in ("asin", "acos", "sinh", "cosh", "asinh", "acosh", "atanh", "erf")},
    "sub": "subtract",
    "mul": "multiply",
    "rem": "remainder",
    "round": "round_nearest_even",
    "exp": "exponential",
    "expm1": "exponential_minus_one",
    "log1p": "log_plus_one",
    "sin": "sine",
    "cos": "cosine",
}


class Primitives:
    """Calling it applies a primitive. A Python number takes the type of the last value."""

    def __init__(self, tensors: Tensors) -> None:
        self._tensors = tensors

    def __call__(self, name: str, *operands: Value | float, to: Scalar | None = None) -> Value:
        args, primitive = self._values(operands), prims.PRIMS[name]
        result = to or primitive.result or args[primitive.operands.index("T")].scalar
        if all(arg.known is not None for arg in args):
            with np.errstate(all="ignore"):
                number = prims.evaluate(name, [arg.known for arg in args], result)
            return self._tensors.constant(result, number)
        linear = _linear(name, args) if result is I32 else None
        if linear is not None and not linear.terms:
            return self._tensors.constant(I32, np.int64(linear.offset).astype(np.int32))
        if name in _DIRECT:
            value = self.op(_DIRECT[name], *args)
        elif name in ("eq", "ne", "lt", "le"):
            direction = f"#stablehlo<comparison_direction {name.upper()}>"
            value = self.op("compare", *args, to=BOOL, comparison_direction=direction)
        else:
            value = _COMPOSED[name](self, *args, *([result] if primitive.is_cast else []))
        if linear is None and name != "mul":
            return value
        return replace(value, linear=linear, factors=tuple(args) if name == "mul" else ())

    def op(
        self, name: str, *operands: Value | float, to: Scalar | None = None, **attributes: str
    ) -> Value:
        """One operation. Scalars among its operands are spread over the arrays' shape."""
        args = self._values(operands)
        levels, shape = levels_of(args), max((arg.shape for arg in args), key=len)
        spread = [self._tensors.spread(arg, levels, shape) for arg in args]
        return Value(self._tensors.code.one(name, spread, spread[0].dims, to, **attributes), levels)

    def number(self, like: Value, number: float) -> Value:
        return self._tensors.constant(like.scalar, number)

    def _values(self, operands: Sequence[Value | float]) -> list[Value]:
        like = [each for each in operands if isinstance(each, Value)][-1]
        return [x if isinstance(x, Value) else self.number(like, x) for x in operands]


def _linear(name: str, args: Sequence[Value]) -> Linear | None:
    if name in ("add", "sub"):
        return args[0].form.plus(args[1].form, 1 if name == "add" else -1)
    if name == "neg":
        return Linear().plus(args[0].form, -1)
    for factor, other in (args, args[::-1]) if name == "mul" else ():
        if factor.known is not None:
            return Linear().plus(other.form, int(factor.known))
    return None


def _is_unsigned(a: Value) -> bool:
    return a.scalar.is_integer and not a.scalar.is_signed


def _with_nans(p: Primitives, result: Value, *operands: Value) -> Value:
    """With its default options, XLA's minimum and maximum may lose a NaN."""
    for operand in operands if result.scalar.is_float else ():
        result = p("select", p("isnan", operand), operand, result)
    return result


def _rounds_up(p: Primitives, remainder: Value, b: Value) -> Value:
    """Whether a quotient that was rounded toward zero is above the true one."""
    return p("and", p("ne", remainder, 0), p("ne", p("lt", remainder, 0), p("lt", b, 0)))


def _div(p: Primitives, a: Value, b: Value) -> Value:
    quotient = p.op("divide", a, b)
    if not a.scalar.is_signed:
        return quotient
    return p("select", _rounds_up(p, p("rem", a, b), b), p("sub", quotient, 1), quotient)


def _mod(p: Primitives, a: Value, b: Value) -> Value:
    remainder = p("rem", a, b)
    if _is_unsigned(a):
        return remainder
    result = p("select", _rounds_up(p, remainder, b), p("add", remainder, b), remainder)
    return p("copysign", result, b) if a.scalar.is_float else result


def _quot(p: Primitives, a: Value, b: Value) -> Value:
    return p("trunc", p.op("divide", a, b)) if a.scalar.is_float else p.op("divide", a, b)


def _pow(p: Primitives, a: Value, b: Value) -> Value:
    """XLA's power of integers ignores the exponent's high bits."""
    if a.scalar.is_float:
        return p.op("power", a, b)
    result = p.number(a, 1)
    for bit in range(b.scalar.bits if b.known is None else int(b.known).bit_length()):
        is_set = p("ne", p("and", p("ushr", b, bit), 1), 0)
        result, a = p("select", is_set, p("mul", result, a), result), p("mul", a, a)
    return result


def _powi(p: Primitives, a: Value, n: Value) -> Value:
    """The sign is settled apart, since a large exponent is even once it is a float."""
    if n.known == 2:
        return p("mul", a, a)
    size = p("pow", p("abs", a), p("convert", n, to=a.scalar))
    return p("select", p("eq", p("and", n, 1), 1), p("copysign", size, a), size)


def _select(p: Primitives, condition: Value, a: Value, b: Value) -> Value:
    if condition.known is not None:
        return a if condition.known else b
    if a.linear is not None and a.linear == b.linear and a.known is not None:
        return a
    return p.op("select", condition, a, b)


def _shift(name: str) -> Callable[[Primitives, Value, Value], Value]:
    return lambda p, a, b: p.op(name, a, p("and", b, a.scalar.bits - 1))


def _mul_hi(p: Primitives, a: Value, b: Value) -> Value:
    scalar = a.scalar
    if scalar.bits < 64:
        wide = Scalar(f"{str(scalar)[0]}{2 * scalar.bits}")
        product = p("mul", p("convert", a, to=wide), p("convert", b, to=wide))
        return p("convert", p("shr", product, scalar.bits), to=scalar)
    (a_high, a_low), (b_high, b_low) = ((p("shr", x, 32), p("and", x, 2**32 - 1)) for x in (a, b))
    first = p("add", p("mul", a_high, b_low), p("ushr", p("mul", a_low, b_low), 32))
    second = p("add", p("mul", a_low, b_high), p("and", first, 2**32 - 1))
    return p("add", p("mul", a_high, b_high), p("add", p("shr", first, 32), p("shr", second, 32)))


def _convert(p: Primitives, a: Value, target: Scalar) -> Value:
    if target is BOOL:
        return p("ne", a, 0)
    result = p.op("convert", a, to=target)
    if not (a.scalar.is_float and target.is_integer):
        return result
    limits = np.iinfo(target.dtype)
    with np.errstate(over="ignore"):  # A limit may be infinite as an f16.
        result = p("select", p("le", float(limits.max), a), limits.max, result)
        result = p("select", p("le", a, float(limits.min)), limits.min, result)
    return p("select", p("isnan", a), 0, result)


def _hypot(p: Primitives, a: Value, b: Value) -> Value:
    a, b = p("abs", a), p("abs", b)
    large = p("max", a, b)
    ratio = p("div", p("min", a, b), p("select", p("eq", large, 0), 1, large))
    length = p("mul", large, p("sqrt", p("fma", ratio, ratio, 1)))
    return p("select", p("or", p("isinf", a), p("isinf", b)), math.inf, length)


def _bits_type(a: Value) -> Scalar:
    return Scalar(f"i{a.scalar.bits}")


def _copysign(p: Primitives, a: Value, b: Value) -> Value:
    size = p("abs", a)
    return p("select", p("lt", p("bitcast", b, to=_bits_type(b)), 0), p("neg", size), size)


def _ldexp(p: Primitives, a: Value, n: Value) -> Value:
    """In three steps, since the whole power of two may not be a normal number."""
    info = np.finfo(a.scalar.dtype)
    for _ in range(3):
        step = p("max", p("min", n, info.maxexp - 1), info.minexp)
        biased = p("convert", p("add", step, info.maxexp - 1), to=_bits_type(a))
        a, n = (
            p("mul", a, p("bitcast", p("shl", biased, info.nmant), to=a.scalar)),
            p("sub", n, step),
        )
    return a


_COMPOSED: dict[str, Callable[..., Any]] = {
    "min": lambda p, a, b: _with_nans(p, p.op("minimum", a, b), a, b),
    "max": lambda p, a, b: _with_nans(p, p.op("maximum", a, b), a, b),
    "div": _div,
    "mod": _mod,
    "quot": _quot,
    "pow": _pow,
    "powi": _powi,
    "neg": lambda p, a: p.op("subtract", 0, a) if _is_unsigned(a) else p.op("negate", a),
    "abs": lambda p, a: a if _is_unsigned(a) else p.op("abs", a),
    "sign": lambda p, a: p("min", a, 1) if _is_unsigned(a) else p.op("sign", a),
    "shl": _shift("shift_left"),
    "shr": lambda p, a, b: (
        _shift("shift_right_arithmetic")(p, a, b) if a.scalar.is_signed else p("ushr", a, b)
    ),
    "ushr": _shift("shift_right_logical"),
    "popc": lambda p, a: p("convert", p.op("popcnt", a), to=I32),
    "clz": lambda p, a: p("convert", p.op("count_leading_zeros", a), to=I32),
    "ctz": lambda p, a: p("popc", p("and", p("not", a), p("sub", a, 1))),
    "mul_hi": _mul_hi,
    "in_range": lambda p, i, n: p("and", p("le", 0, i), p("lt", i, n)),
    "select": _select,
    "convert": _convert,
    "bitcast": lambda p, a, target: p.op("bitcast_convert", a, to=target),
    "trunc": lambda p, a: p("select", p("lt", a, 0), p("ceil", a), p("floor", a)),
    "exp2": lambda p, a: p("pow", 2, a),
    "log2": lambda p, a: p("div", p("log", a), math.log(2)),
    "log10": lambda p, a: p("div", p("log", a), math.log(10)),
    "atan": lambda p, a: p("atan2", a, 1),
    "hypot": _hypot,
    "copysign": _copysign,
    "ldexp": _ldexp,
    "fma": lambda p, a, b, c: p("add", p("mul", a, b), c),
    "isnan": lambda p, a: p("ne", a, a),
    "isinf": lambda p, a: p("eq", p("abs", a), math.inf),
}
