"""Shaders that apply many primitives to edge values, and a judge of what they give."""

import itertools
from dataclasses import dataclass

import numpy as np

from wyn.base.scalars import BOOL, F16, F32, F64, I32, Scalar
from wyn.mir.prims import PRIMS, evaluate
from wyn.mir.values import Const, const
from wyn.targets.wgsl import scalars
from wyn.targets.wgsl.support import Support

ROWS = 8192

# The most units in the last place that a float result may be off; any other must be exact.
# docs/numerics.md gives the same bounds.
ULPS = {
    **dict.fromkeys(("sqrt", "rsqrt", "div", "cbrt", "hypot"), 3),
    **dict.fromkeys(("log", "log2", "log10", "log1p", "sin", "cos", "erf"), 3),
    **dict.fromkeys(("tan", "asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh"), 5),
    **dict.fromkeys(("exp", "exp2", "expm1", "sinh", "cosh", "tanh"), 8),
    **dict.fromkeys(("pow", "powi"), 4),
}


@dataclass(frozen=True)
class Case:
    """An operand is a constant, or the name of a column: x, y and z, a bool b, or an i32 n or m."""

    name: str
    args: tuple[str | Const, ...]
    operand: Scalar
    result: Scalar


def _integer_edges(scalar):
    powers = [1 << k for k in (7, 8, 15, 16, 24, 31, 32, 53, 63) if k < scalar.bits]
    near = [sign * power + step for power in powers for sign in (1, -1) for step in (-1, 0, 1)]
    small = [0, 1, 2, 3, 7, 10, 31, 32, 33, 63, 64, -1, -2, -7]
    return sorted({const(scalar, value).value for value in small + near})


def _float_edges(scalar):
    info = np.finfo(scalar.dtype)
    sizes = [0, 1e-20, 1e-4, 0.1, 0.5, 1 - info.epsneg, 1, 1 + info.eps, 1.5, 2, 2.5, 3, np.pi / 2]
    sizes += [np.pi, 10, 31, 89, 100, 128, 710, 1e6, 1e8, 2.0**31, 2.0**32, 2.0**63, 2.0**64, 1e30]
    sizes += [float(info.tiny), float(info.max), np.inf]
    return [sign * float(size) for size in sizes for sign in (1, -1)] + [np.nan]


def _random(scalar, rng):
    if scalar is BOOL:
        return rng.random(ROWS) < 0.5
    if scalar.is_integer:
        bits = np.frombuffer(rng.bytes(ROWS * scalar.dtype.itemsize), scalar.dtype)
        return bits >> rng.integers(0, scalar.bits, ROWS).astype(scalar.dtype)
    info = np.finfo(scalar.dtype)
    anywhere = rng.integers(info.minexp, info.maxexp, ROWS)
    exponents = np.where(rng.random(ROWS) < 0.25, anywhere, rng.integers(-6, 7, ROWS))
    return np.ldexp(rng.uniform(1, 2, ROWS) * rng.choice([-1, 1], ROWS), exponents)


def columns(scalar):
    """Every pair of edge values, and then random ones."""
    rng = np.random.default_rng(0)
    edges = _float_edges(scalar) if scalar.is_float else _integer_edges(scalar)
    with np.errstate(over="ignore"):
        data = {name: _random(scalar, rng).astype(scalar.dtype) for name in "xyz"}
        pairs = np.array(list(itertools.product(edges, edges)), scalar.dtype)
    data["x"][: len(pairs)], data["y"][: len(pairs)] = pairs.T
    counts = [*range(-40, 41), 127, -149, 260, -260, 1023, -1074, 2000, 2**31 - 1, -(2**31)]
    data["n"] = rng.choice(counts, ROWS).astype(np.int32)
    data["m"] = rng.integers(0, 40, ROWS, np.int32)
    data["b"] = _random(BOOL, rng)
    return data


def _primitives(scalar):
    return [prim for prim in PRIMS.values() if str(scalar)[0] in prim.kinds]


def general_cases(scalar):
    cases = [Case("in_range", ("n", "m"), I32, BOOL)]
    for prim in _primitives(scalar):
        names = {"T": iter("xyz"), "i": iter("n"), "b": iter("b")}
        args = tuple(next(names[kind]) for kind in prim.operands)
        results = [prim.result or scalar]
        if prim.is_cast:
            results = [t for t in Scalar if prim.name == "convert" or t.bits == scalar.bits]
        cases += [Case(prim.name, args, scalar, result) for result in results]
    return cases


def constant_cases(scalar):
    """Each binary primitive with the constants that have shortcuts or upset validators."""
    values = [0, 1, 3, 8, -1, 37, 1 << (scalar.bits - 1)]
    if scalar.is_float:
        values = [0, -2, 7, 0.5, np.inf, -np.inf, np.nan, np.finfo(scalar.dtype).max]
    constants = list(dict.fromkeys(const(scalar, value) for value in values))
    cases = []
    for prim in _primitives(scalar):
        operands = []
        if prim.operands == "TT":
            operands = [("x", c) for c in constants] + [(c, "x") for c in constants[:2]]
            operands.append(("x", "x"))
        elif prim.operands == "Ti":
            operands = [("x", const(I32, n)) for n in (0, 2, -3, 300)]
        cases += [Case(prim.name, args, scalar, prim.result or scalar) for args in operands]
    if scalar is I32:
        divisors = ["m", *(c for c in constants if c.is_natural)]
        cases += [Case(name, ("m", d), I32, I32) for name in ("udiv", "umod") for d in divisors]
    return cases


def _scalar_of(column):
    return next(scalar for scalar in Scalar if scalar.dtype == column.dtype)


def to_pairs(column):
    """Two words for each value, as a buffer would hold it."""
    scalar = _scalar_of(column)
    pairs = np.zeros((len(column), 2), np.uint32)
    pairs[:, : scalar.words] = column.astype(scalar.storage_dtype)[:, None].view(np.uint32)
    return pairs


def shader(cases, data):
    """Reads the columns as pairs of words from binding 0, and writes a column for each case."""
    support, lines = Support(), []
    for k, (name, column) in enumerate(data.items()):
        words = [f"inputs[{k * ROWS}u + i].{word}" for word in "xy"]
        lines.append(f"let {name} = {scalars.from_words(support, _scalar_of(column), words)};")
    for k, case in enumerate(cases):
        code = scalars.expression(support, case.name, case.args, case.operand, case.result)
        low, high, *_ = *scalars.to_words(support, case.result, f"r{k}"), "0u"
        lines.append(f"let r{k}: {scalars.type_name(support, case.result)} = {code};")
        lines.append(f"outputs[{k * ROWS}u + i] = vec2<u32>({low}, {high});")
    body = "\n".join(lines)
    return f"""{support.directives()}{support.text()}
@group(0) @binding(0) var<storage, read> inputs: array<vec2<u32>>;
@group(0) @binding(1) var<storage, read_write> outputs: array<vec2<u32>>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
let i = id.x;
{body}
}}"""


def _is_subnormal(values):
    if values.dtype.kind != "f" or values.dtype == np.float16:
        return np.zeros(ROWS, bool)
    return (values != 0) & (np.abs(values) < np.finfo(values.dtype).tiny)


def _allowance(case, args, want):
    """In units of the result's last place."""
    if case.name == "fma":  # a driver may round the product first
        product = np.abs(args[0].astype(np.longdouble) * args[1])
        return 1 + product * np.finfo(want.dtype).eps / np.spacing(np.abs(want))
    if case.name not in ULPS:
        return 0
    if case.result is F16:
        return 1
    growth = 0
    if case.name in ("pow", "powi"):
        growth = np.minimum(np.abs(args[1].astype(float)), 32 + 4 * np.abs(np.log2(np.abs(want))))
    elif case.name in ("exp", "expm1", "sinh", "cosh") and case.result is F32:
        growth = 2 * np.abs(args[0])
    return ULPS[case.name] + growth


def compare(case, data, pairs):
    """The operands, both results, the error in ULP, and which rows are wrong."""
    args = [
        data[arg] if isinstance(arg, str) else np.full(ROWS, arg.value, arg.scalar.dtype)
        for arg in case.args
    ]
    name = {"udiv": "div", "umod": "mod"}.get(case.name, case.name)
    got = pairs[:, : case.result.words].copy().view(case.result.storage_dtype)[:, 0]
    wide = name in ULPS and case.operand in (F16, F32)  # NumPy's own f32 functions are looser
    operands = [arg.astype(float) if wide else arg for arg in args]
    want = evaluate(name, operands, case.result).astype(case.result.dtype)
    unspecified = np.any([_is_subnormal(values) for values in (*args, want)], axis=0)
    if case.operand.is_integer and name in ("div", "mod", "quot", "rem"):
        unspecified |= args[1] == 0
    if name == "bitcast" and case.operand in (F16, F64):
        unspecified |= np.isnan(args[0])
    if name in ("pow", "powi") and case.result.is_float:
        unspecified |= _is_subnormal(1 / want)
    if name == "mod":
        unspecified |= _is_subnormal(np.fmod(*args))
    if name == "mul" and case.result.is_float:
        unspecified |= _is_subnormal(np.nextafter(want, 0))
    if name == "fma":
        unspecified |= np.isinf(args[0] * args[1]) | _is_subnormal(args[0] * args[1])
    same = (got == want) | ((got != got) & (want != want)) | unspecified
    if not case.result.is_float:
        return args, got, want, 0.0 + ~same, ~same
    unit = np.spacing(np.minimum(np.abs(want), np.finfo(want.dtype).max / 1.5))
    error = np.where(same, 0, np.abs(got.astype(float) - want) / unit)
    return args, got, want, error, ~same & ~(error <= _allowance(case, args, want))


def faults(cases, data, output):
    """A line for each case that has a wrong row."""
    lines = []
    for case, pairs in zip(cases, output.reshape(-1, ROWS, 2), strict=True):
        with np.errstate(all="ignore"):
            args, got, want, _, wrong = compare(case, data, pairs)
        if wrong.any():
            row = np.argmax(wrong)
            lines.append(
                f"{case.name}{case.args} on {case.operand} to {case.result}: {wrong.sum()} wrong, "
                f"such as {[str(arg[row]) for arg in args]} giving {got[row]!s} for {want[row]!s}"
            )
    return lines
