"""The WGSL of each primitive on each type, as a format string over its operands.

An operation that WGSL leaves partial, or that some driver gets wrong, is a call to a support
function. Passing through a parameter also keeps constants from the validators' own evaluation.
"""

from __future__ import annotations

from functools import cache

from wyn.base.scalars import BOOL, F16, F32, F64, I32, U32, Scalar
from wyn.mir.prims import PRIMS

_COMMON = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "eq": "{0} == {1}",
    "ne": "{0} != {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "not": "~{0}",
    "neg": "-{0}",
}
_ON_ANY_TYPE = {
    "select": "select({2}, {1}, {0})",
    "stop_gradient": "{0}",
    "in_range": "u32({0}) < u32({1})",
    "udiv": "i32(u32({0}) / u32({1}))",
    "umod": "i32(u32({0}) % u32({1}))",
}
_BOOL = {**_COMMON, "xor": "{0} != {1}", "not": "!{0}", "lt": "(!{0}) & {1}", "le": "(!{0}) | {1}"}
_INTEGER = {**_COMMON, "min": "min({0}, {1})", "max": "max({0}, {1})"}
_SIGNED = {**_INTEGER, "abs": "abs({0})", "sign": "sign({0})"}
_UNSIGNED = {**_INTEGER, "sign": "min({0}, 1u)", "neg": "0u - {0}", "abs": "{0}"}
_WIDE = {
    **{name: _COMMON[name] for name in ("and", "or", "xor", "not")},
    "eq": "all({0} == {1})",
    "ne": "any({0} != {1})",
    "shl": "wyn_shl_u64({0}, {1}.x)",
    "ushr": "wyn_shr_u64({0}, {1}.x)",
}
_FLOAT = {
    **_COMMON,
    "div": "{0} / {1}",
    "ne": "!({0} == {1})",  # `!=` is false for a NaN under naga
    **{name: f"{name}({{0}})" for name in ("floor", "ceil", "sqrt")},
}
_F32 = {
    **_FLOAT,
    "quot": "trunc({0} / {1})",
    "trunc": "trunc({0})",
    "round": "round({0})",
}
_F64 = {**_FLOAT, "quot": "wyn_trunc_f64({0} / {1})"}

_LEAVES_NARROW_RANGE = frozenset(
    ("add", "sub", "mul", "div", "quot", "pow", "neg", "abs", "not", "shl", "ushr")
)
_IGNORES_SIGN = frozenset(("add", "sub", "mul", "neg", "popc", "clz", "ctz"))
_UNSIGNED_ALIASES = {"div": "quot", "mod": "rem"}


def is_wide(scalar: Scalar) -> bool:
    return scalar.is_integer and scalar.bits == 64


def register_type(scalar: Scalar) -> str:
    if not scalar.is_integer:
        return str(scalar)
    return "vec2<u32>" if scalar.bits == 64 else "i32" if scalar.is_signed else "u32"


def wrap(scalar: Scalar, code: str) -> str:
    """Bring a 32-bit register's value into the range of `scalar`."""
    spare = 32 - scalar.bits
    if not spare:
        return code
    if scalar.is_signed:
        return f"(({code}) << {spare}u) >> {spare}u"
    return f"({code}) & {_mask(scalar)}"


@cache
def template(name: str, operand: Scalar, result: Scalar) -> str:
    if name in _ON_ANY_TYPE:
        return _ON_ANY_TYPE[name]
    if name == "convert":
        return _convert(operand, result)
    if name == "bitcast":
        return _bitcast(operand, result)
    if operand is BOOL:
        return _BOOL[name]
    if operand is F16:
        return through_f32(name, template(name, F32, F32))
    if operand.is_float:
        return (_F32 if operand is F32 else _F64).get(name) or _call(name, str(operand))
    if not operand.is_signed:
        name = _UNSIGNED_ALIASES.get(name, name)
    if is_wide(operand):
        return _on_wide(name, operand)
    code = _on_word(name, operand)
    return wrap(operand, code) if name in _LEAVES_NARROW_RANGE else code


def through_f32(name: str, single: str) -> str:
    """Turn a primitive's `f32` template into its `f16` one."""
    prim = PRIMS[name]
    operands = (
        f"f32({{{i}}})" if kind == "T" else f"{{{i}}}" for i, kind in enumerate(prim.operands)
    )
    code = single.format(*operands)
    if code.startswith("trunc("):  # a quotient is rounded before it is truncated
        return f"trunc(wyn_narrow_f16{code.removeprefix('trunc')})"
    return code if prim.result else f"wyn_narrow_f16({code})"


def _call(name: str, suffix: str) -> str:
    operands = ", ".join(f"{{{i}}}" for i in range(len(PRIMS[name].operands)))
    return f"wyn_{name}_{suffix}({operands})"


def _mask(scalar: Scalar) -> str:
    return f"{(1 << scalar.bits) - 1:#x}u"


def _on_word(name: str, scalar: Scalar) -> str:
    register, spare = register_type(scalar), 32 - scalar.bits
    count = f"(u32({{1}}) & {scalar.bits - 1}u)"
    bits = f"u32({{0}}) & {_mask(scalar)}" if spare else "u32({0})"
    match name:
        case "shl":
            return f"{{0}} << {count}"
        case "shr":
            return f"{{0}} >> {count}"
        case "ushr":
            return f"{register}(({bits}) >> {count})"
        case "popc":
            return f"i32(countOneBits({bits}))"
        case "clz":
            return f"i32(countLeadingZeros({bits}))" + (f" - {spare}i" if spare else "")
        case "ctz":
            return f"i32(min(countTrailingZeros({bits}), {scalar.bits}u))"
        case "mul_hi" if spare:
            return f"({{0}} * {{1}}) >> {scalar.bits}u"
    return (_SIGNED if scalar.is_signed else _UNSIGNED).get(name) or _call(name, register)


def _on_wide(name: str, scalar: Scalar) -> str:
    match name:
        case "shr":
            return f"wyn_shr_{scalar}({{0}}, {{1}}.x)"
        case "le":
            return f"!wyn_lt_{scalar}({{1}}, {{0}})"
        case "min":
            return f"select({{0}}, {{1}}, wyn_lt_{scalar}({{1}}, {{0}}))"
        case "max":
            return f"select({{0}}, {{1}}, wyn_lt_{scalar}({{0}}, {{1}}))"
        case "abs" if not scalar.is_signed:
            return "{0}"
    return _WIDE.get(name) or _call(name, "u64" if name in _IGNORES_SIGN else str(scalar))


def _convert(source: Scalar, target: Scalar) -> str:
    if source is target:
        return "{0}"
    if source is F16:
        return _convert(F32, target).format("f32({0})")
    if target is F16:
        if source is F64:
            return "wyn_narrow_f16(wyn_round_to_odd_f32({0}))"
        return f"wyn_narrow_f16({_convert(source, F32)})"
    if target is BOOL:
        if source.is_float:
            return "!({0} == 0.0)"
        return "any({0} != vec2<u32>())" if is_wide(source) else "bool({0})"
    if source.is_float:
        return _from_float(source, target)
    if target.is_float:
        if is_wide(source) or (source is U32 and target is F32):
            return f"wyn_from_{source}_{target}({{0}})"
        return f"{target}(u32({{0}}))" if source is BOOL else f"{target}({{0}})"
    if is_wide(target):
        high = "u32({0} >> 31u)" if source.is_signed and not is_wide(source) else "0u"
        return "{0}" if is_wide(source) else f"vec2<u32>(u32({{0}}), {high})"
    word = f"{register_type(target)}({{0}}{'.x' if is_wide(source) else ''})"
    fits = source.bits < target.bits and (target.is_signed or not source.is_signed)
    return word if fits else wrap(target, word)


def _from_float(source: Scalar, target: Scalar) -> str:
    if target.is_float:
        return f"{target}({{0}})"
    if target.bits >= 32:
        return f"wyn_to_{target}_{source}({{0}})"
    if target.is_signed:
        limit = 1 << (target.bits - 1)
        return f"clamp({_from_float(source, I32)}, -{limit}i, {limit - 1}i)"
    return f"min({_from_float(source, U32)}, {_mask(target)})"


def _bitcast(source: Scalar, target: Scalar) -> str:
    if source.is_float == target.is_float:
        return _convert(source, target)
    if target.is_float:
        return f"wyn_from_bits_{target}({'{0}' if is_wide(source) else 'u32({0})'})"
    if source is F32:
        return f"bitcast<{target}>({{0}})"
    bits = f"wyn_to_bits_{source}({{0}})"
    return bits if source is F64 else _convert(U32, target).format(bits)
