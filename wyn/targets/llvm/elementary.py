"""The elementary functions of `f32` and `f64`, as arithmetic that suits vectors.

Scalars take the same steps, so a result does not depend on whether its loop was vectorized.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from math import inf, nan

import numpy as np

from wyn.base.scalars import F32, F64, I32, I64, Scalar
from wyn.targets.llvm import series
from wyn.targets.llvm.text import Value

_WORD = {F32: I32, F64: I64}
_DIGITS = {F32: 23, F64: 52}
_BIAS = {F32: 127, F64: 1023}
_LN2, _LOG2E = math.log(2), math.log2(math.e)
_LONGEST_PRODUCT = 8  # factors written out for a constant power

# Constants in parts, of which all but the last are short enough to multiply exactly.
_LN2_PARTS = {F32: (0.693359375, -2.12194440e-4), F64: (0.6931471803691238, 1.9082149292705877e-10)}
_HALF_PI_PARTS = {
    F32: (1.5703125, 4.837512969970703e-4, 7.549533620476723e-8, 2.563344151594519e-12),
    F64: (1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32),
}
_LARGE_ANGLE = {F32: 4096.0, F64: 1048576.0}


def _fma(a: Value, b: Value | float, c: Value | float) -> Value:
    return a.call("fmuladd", b, c)


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = x.like(coefficients[0])
    for coefficient in coefficients[1:]:
        total = _fma(total, x, coefficient)
    return total


def _clamped(x: Value, limit: float) -> Value:
    """A NaN passes through."""
    x = x.like(limit).where(x > limit, x)
    return x.like(-limit).where(x < -limit, x)


def _signed(magnitude: Value, like: Value) -> Value:
    return magnitude.call("copysign", like)


def _nearest(x: Value, factor: float) -> tuple[Value, Value]:
    """`x * factor` rounded, as a float and an integer. A large addend pushes out the fraction."""
    shift = 1.5 * 2.0 ** _DIGITS[x.scalar]
    shifted, word = _fma(x, factor, shift), _WORD[x.scalar]
    return shifted - shift, shifted.cast("bitcast", word) - _bits_of(x.scalar, shift)


def _bits_of(scalar: Scalar, number: float) -> int:
    return int(scalar.dtype.type(number).view(_WORD[scalar].dtype))


def _two_to(n: Value, scalar: Scalar) -> Value:
    return ((n + _BIAS[scalar]) << _DIGITS[scalar]).cast("bitcast", scalar)


def _scaled(x: Value, n: Value) -> Value:
    """x 2^n, in two factors, which reach from the least subnormal to overflow."""
    half = n >> 1
    return x * _two_to(half, x.scalar) * _two_to(n - half, x.scalar)


def _by_library(needs_it: Value, usual: Value, name: str, *args: Value) -> Value:
    """`usual`, but where it `needs_it` the C library's result, for one element after another."""
    function = usual.function

    def exact() -> Value:
        wide = [arg.cast("fpext", F64) for arg in args]
        places = [function.reserve(value.type) for value in wide]
        for value, place in zip(wide, places, strict=True):
            function.emit(f"store {value}, ptr {place}, align 8")
        function.emit(
            f"call void @wyn_{name}(ptr {places[0]}, ptr {places[-1]}, i32 {usual.width})"
        )
        found = function.value(f"load {wide[0].type}, ptr {places[0]}, align 8", F64, usual.width)
        return found.cast("fptrunc", usual.scalar).where(needs_it, usual)

    return function.unless(needs_it.any(), lambda: usual, exact) or usual


# Exponentials and logarithms


def _small_expm1(x: Value) -> Value:
    return _fma(x * x, _polynomial(x, series.EXPM1[x.scalar]), x)


def exp(x: Value) -> Value:
    x = _clamped(x, _BIAS[x.scalar])
    n, whole = _nearest(x, _LOG2E)
    for part in _LN2_PARTS[x.scalar]:
        x = _fma(n, -part, x)
    return _scaled(_small_expm1(x) + 1, whole)


def exp2(x: Value) -> Value:
    x = _clamped(x, 1.5 * _BIAS[x.scalar])
    n, whole = _nearest(x, 1)
    return _scaled(_small_expm1((x - n) * _LN2) + 1, whole)


def expm1(x: Value) -> Value:
    return _small_expm1(x).where(abs(x) < 0.5, exp(x) - 1)


def _log_parts(x: Value) -> tuple[Value, Value]:
    """ln(m) and e, where a positive finite x is m 2^e and m is as near to 1 as it can be."""
    scalar, digits = x.scalar, _DIGITS[x.scalar]
    is_subnormal, least = x < float(np.finfo(scalar.dtype).tiny), _bits_of(scalar, math.sqrt(0.5))
    above = (x * 2.0**digits).where(is_subnormal, x).cast("bitcast", _WORD[scalar]) - least
    f = ((above & ((1 << digits) - 1)) + least).cast("bitcast", scalar) - 1
    e = (above >> digits).resized(I32).cast("sitofp", scalar)
    e = (e - digits).where(is_subnormal, e)
    if scalar is F32:
        return _fma(f * f, _polynomial(f, series.LOG1P[F32]), f), e
    s = f / (f + 2)
    return _fma(-s, _fma(-(s * s), _polynomial(s * s, series.LOG1P[F64]), f), f), e


def _logarithm(x: Value, combine: Callable[[Value, Value], Value]) -> Value:
    edge = x.like(-inf).where(x.equals(0), x.like(nan).where(x < 0, x))
    return combine(*_log_parts(x)).where((x > 0) & (x < inf), edge)


def log(x: Value) -> Value:
    return _logarithm(x, lambda m, e: _fma(e, _LN2, m))


def log2(x: Value) -> Value:
    return _logarithm(x, lambda m, e: _fma(m, _LOG2E, e))


def log10(x: Value) -> Value:
    """log10(2) is split so that its upper part times e is exact: powers of ten stay whole."""
    high, low = 0.301025390625, 4.605038981195214e-6
    return _logarithm(x, lambda m, e: _fma(e, high, _fma(m, math.log10(math.e), e * low)))


def log1p(x: Value) -> Value:
    u = x + 1
    lost = ((x - (u - 1)) / u).where((x > -1) & (x < 1e18), 0)
    return x.where(abs(x) < 1e-18, log(u) + lost)


def ldexp(x: Value, n: Value) -> Value:
    most = _BIAS[x.scalar] - 1
    left, parts = n.resized(_WORD[x.scalar]), []
    for _ in range(3):
        parts.append(left.call("smin", most).call("smax", -most))
        left = left - parts[-1]
    for part in reversed(parts):
        x = x * _two_to(part, x.scalar)
    return x


# Powers


def whole_power(x: Value, n: int) -> Value:
    if n < 2:
        return x if n else x.like(1)
    half = whole_power(x, n // 2)
    return half * half * x if n % 2 else half * half


def _positive_power(a: Value, y: Value) -> Value:
    """With a = m 2^e, the product y e is kept exact, so that only y log2(m) brings an error."""
    (m, e), y = _log_parts(a), _clamped(y, 1e20)
    high = (y * 4096).call("rint") / 4096
    exact, rest = high * e, _fma(y - high, e, y * (m * _LOG2E))
    n, whole = _nearest(_clamped(exact + rest, 1.5 * _BIAS[a.scalar]), 1)
    return _scaled(exp2(_clamped(exact - n + rest, 1)), whole)


def _signed_power(x: Value, y: Value, is_odd: Value) -> Value:
    """|x|^y, with the sign of x if `is_odd`. A small whole y multiplies, so that 3^2 is 9."""
    a, size = abs(x), abs(y)
    edge = x.like(inf).where(a.equals(0) ^ (y > 0), 0)
    general = _positive_power(a, y).where((a > 0) & (a < inf), edge)
    count, product, square = _nearest(size, 1)[1], x.like(1), a
    for bit in range(5):
        product = (product * square).where((count & (1 << bit)).compare("ne", 0), product)
        square = square * square
    is_small = (size < 32) & y.equals(y.call("floor")) & (product > 1e-36) & (product < 1e36)
    power = (1 / product).where(y < 0, product).where(is_small, general)
    power = x.like(nan).where(x.is_nan() | y.is_nan(), _signed(power, x).where(is_odd, power))
    return x.like(1).where(y.equals(0) | x.equals(1), power)


def _constant_power(x: Value, y: Value) -> Value | None:
    if y.constant not in range(-_LONGEST_PRODUCT, _LONGEST_PRODUCT + 1):
        return None
    product = whole_power(x, abs(int(y.constant)))
    return 1 / product if y.constant < 0 else product


def power(x: Value, y: Value) -> Value:
    if (product := _constant_power(x, y)) is not None:
        return product
    is_whole, half = y.equals(y.call("floor")), y * 0.5
    found = _signed_power(x, y, is_whole & (half > half.call("floor")))
    return x.like(nan).where((x < 0) & (x > -inf) & ~is_whole, found)


def integer_power(x: Value, n: Value) -> Value:
    return _constant_power(x, n) or _signed_power(x, n.cast("sitofp", x.scalar), (n & 1).equals(1))


def cbrt(x: Value) -> Value:
    """A step of Newton's method finishes the root."""
    a = abs(x)
    y = exp2(log2(a) / 3)
    return _signed(y + (a / (y * y) - y) / 3, x).where((a > 0) & (a < inf), x)


def hypot(a: Value, b: Value) -> Value:
    """Scaling by a power of two keeps the squares in range and rounds nothing."""
    a, b, bias = abs(a), abs(b), _BIAS[a.scalar]
    big, limit, reach = a.where(a > b, b), 2.0 ** (bias // 3), 2.0 ** (bias * 3 // 4)
    scale = a.like(1 / reach).where(big > limit, a.like(reach).where(big < 1 / limit, 1))
    x, y = a * scale, b * scale
    return a.like(inf).where(a.equals(inf) | b.equals(inf), _fma(x, x, y * y).call("sqrt") / scale)


def remainder(a: Value, b: Value) -> Value:
    """Exact: the quotient is at most one too large, and a fused product rounds nothing."""
    x, y = abs(a), abs(b)
    quotient = (x / y).call("trunc")
    rest = (-quotient).call("fma", y, x)
    is_easy = (quotient < 2.0 ** (_DIGITS[a.scalar] - 1)) & (y < inf)
    return _by_library(~is_easy, _signed((rest + y).where(rest < 0, rest), a), "remainders", a, b)


def modulus(a: Value, b: Value) -> Value:
    rest = remainder(a, b)
    return _signed(a.like(0), b).where(rest.equals(0), (rest + b).where((a < 0) ^ (b < 0), rest))


# Hyperbolic functions


def _half_exp(a: Value) -> Value:
    """e^a / 2, which is finite a little beyond where e^a is."""
    root = exp(a * 0.5)
    return root * 0.5 * root


def sinh(x: Value) -> Value:
    t = expm1(a := abs(x))
    return _signed(_half_exp(a).where(a > 20, (t + t / (t + 1)) * 0.5), x)


def cosh(x: Value) -> Value:
    t = exp(a := abs(x))
    return _half_exp(a).where(a > 20, _fma(t, 0.5, 0.5 / t))


def tanh(x: Value) -> Value:
    if x.scalar is F64:
        t = expm1(abs(x) * 2)
        return _signed(x.like(1).where(abs(x) > 20, t / (t + 2)), x)
    y = x * _polynomial(x * x, series.TANH[0]) / _polynomial(x * x, series.TANH[1])
    return _signed(x.like(1), x).where((abs(x) > 9) | (abs(y) > 1), y)


def _log_of_hyperbolic(near: Value, far: Value) -> Value:
    """ln(1 + near), or ln(2 far) where `near` might have overflowed."""
    y = log1p((far - 1).where(far > 1e9, near))
    return (y + _LN2).where(far > 1e9, y)


def asinh(x: Value) -> Value:
    a = abs(x)
    return _signed(_log_of_hyperbolic(a + a * a / (_fma(a, a, 1).call("sqrt") + 1), a), x)


def acosh(x: Value) -> Value:
    t = x - 1
    return _log_of_hyperbolic(t + (t * (t + 2)).call("sqrt"), x).where(x >= 1, nan)


def atanh(x: Value) -> Value:
    a = abs(x)
    return _signed(log1p(a * 2 / (1 - a)) * 0.5, x).where(a <= 1, nan)


def erf(x: Value) -> Value:
    a = _clamped(abs(x), 6)
    tail = exp(-(a * a)) * _polynomial((a - 2) / (a + 2), series.ERFC[x.scalar])
    return _signed((a * _polynomial(a * a, series.ERF[x.scalar])).where(a < 1, 1 - tail), x)


# Circular functions


def _sine(x: Value, quarter_turns: int) -> Value:
    k, quadrant = _nearest(x, 2 / math.pi)
    r, quadrant = x, quadrant + quarter_turns
    for part in _HALF_PI_PARTS[x.scalar]:
        r = _fma(k, -part, r)
    z = r * r
    odd = _fma(r * z, _polynomial(z, series.SIN[x.scalar]), r)
    even = _polynomial(z, (*series.COS[x.scalar], -0.5, 1))
    y = odd.where((quadrant & 1).equals(0), even)
    y = y.where((quadrant & 2).equals(0), -y)
    name = "cosines" if quarter_turns else "sines"
    return _by_library(abs(x) >= _LARGE_ANGLE[x.scalar], y, name, x)


def atan2(y: Value, x: Value) -> Value:
    """The angle within the first octant, mirrored into the right one."""
    is_tall = abs(y) > abs(x)
    low, high = abs(x).where(is_tall, abs(y)), abs(y).where(is_tall, abs(x))
    slope = x.like(0).where(high.equals(0), x.like(1).where(low.equals(high), low / high))
    is_steep = slope > math.tan(math.pi / 8)
    t = ((slope - 1) / (slope + 1)).where(is_steep, slope)
    angle = _fma(t * (t * t), _polynomial(t * t, series.ATAN[x.scalar]), t)
    angle = (angle + math.pi / 4).where(is_steep, angle)
    angle = (math.pi / 2 - angle).where(is_tall, angle)
    angle = (math.pi - angle).where(x.cast("bitcast", _WORD[x.scalar]) < 0, angle)
    return x.like(nan).where(x.is_nan() | y.is_nan(), _signed(angle, y))


def _other_side(x: Value) -> Value:
    return ((1 - x) * (x + 1)).call("sqrt")


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{f.__name__: f for f in (exp, exp2, expm1, log, log2, log10, log1p, cbrt, erf)},
    **{f.__name__: f for f in (sinh, cosh, tanh, asinh, acosh, atanh)},
    **{"ldexp": ldexp, "hypot": hypot, "atan2": atan2, "pow": power, "powi": integer_power},
    **{"rem": remainder, "mod": modulus},
    "rsqrt": lambda x: 1 / x.call("sqrt"),
    "sin": lambda x: _sine(x, 0),
    "cos": lambda x: _sine(x, 1),
    "tan": lambda x: _sine(x, 0) / _sine(x, 1),
    "atan": lambda x: atan2(x, x.like(1)),
    "asin": lambda x: atan2(x, _other_side(x)),
    "acos": lambda x: atan2(_other_side(x), x),
}
