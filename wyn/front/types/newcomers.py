"""Advice for names and calls that are right in Python, NumPy or JAX."""

from __future__ import annotations

from wyn.base.scalars import Scalar
from wyn.errors import Note
from wyn.front.types import core
from wyn.front.types import model as t

ARRAY_MODULES = ("np", "jnp", "numpy", "jax", "lax", "torch", "math")
ALONG_ONE_AXIS = (
    *("sum", "product", "mean", "maximum", "minimum", "argmax", "argmin", "sort", "argsort"),
    *("cumsum", "cumprod", "cummax", "cummin"),
)
_SPELLINGS = {
    **{"True": "true", "False": "false", "len": "length", "range": "iota", "vmap": "map"},
    **{"int": "i32", "float": "f32", "double": "f64", "float32": "f32", "int32": "i32"},
    **{"float64": "f64", "int64": "i64", "uint32": "u32", "uint8": "u8", "float16": "f16"},
    **{"vec2": "vec2f32", "vec3": "vec3f32", "vec4": "vec4f32", "vec3f": "vec3f32"},
    **{"sorted": "sort", "reversed": "reverse", "flip": "reverse", "not": "!"},
    **{"arange": "iota", "prod": "product", "amax": "maximum", "amin": "minimum"},
    **{"concatenate": "concat", "hstack": "concat", "vstack": "concat", "append": "concat"},
    **{"reshape": "unflatten", "ravel": "flatten", "moveaxis": "move_axis", "clip": "clamp"},
    **{"swapaxes": "transpose", "full": "replicate", "tile": "replicate", "average": "mean"},
    **{"power": "pow", "absolute": "abs", "fabs": "abs", "rint": "round", "ln": "log"},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{"gammaln": "lgamma", "deg2rad": "radians", "rad2deg": "degrees", "eye": "linalg.identity"},
    **{"jacfwd": "jacobian", "jacrev": "jacobian", "associative_scan": "scan", "fold": "foldl"},
    **{"bincount": "hist", "segment_sum": "hist", "histogram": "hist", "PRNGKey": "random.key"},
    **{"matmul": "a @ b", "inner": "a @ b", "vdot": "a @ b", "square": "x * x"},
    **{"roll": "rotate(-k, xs)", "diff": "xs[1..] - xs[..n - 1]", "stack": "[a, b]"},
    **{"ones_like": "zeros_like(xs) + 1.0", "empty": "zeros", "lexsort": "argsort(zip(a, b))"},
    **{"where": "map(|x| if … then … else …, xs)", "cond": "if c then a else b"},
    **{"fori_loop": "loop x = start for i < n do …", "while_loop": "loop x = start while … do …"},
    **{"enumerate": "zip(indices(xs), xs)", "print": 'trace("label", x)', "array": "[1, 2, 3]"},
    **{"nonzero": "filter(|i| xs[i] != 0, indices(xs))", "einsum": "a @ b", "tensordot": "a @ b"},
}
# These names are Wyn's too, for something else.
_FALSE_FRIENDS = {
    **{"max": "maximum", "min": "minimum", "maximum": "max", "minimum": "min", "dot": "a @ b"},
    **{"scan": "scan_carry", "outer": "linalg.outer", "trace": "linalg.trace", "take": "xs[ids]"},
}
_METHODS = {
    **{"shape": "length(xs)", "size": "length(xs)", "length": "length(xs)", "T": "transpose(xs)"},
    **{"at": "xs with [i] = v", "astype": "f32(xs)", "dot": "a @ b", "flatten": "flatten(xs)"},
    **{"reshape": "unflatten(n, m, xs)", "max": "maximum(xs)", "min": "minimum(xs)"},
    **{name: f"{name}(xs)" for name in ("sum", "mean", "argmax", "argmin", "cumsum", "sort")},
}
_WITH_ARGUMENTS = {
    ("max", 1): "the greatest element of an array is `maximum(xs)`",
    ("min", 1): "the least element of an array is `minimum(xs)`",
    ("maximum", 2): "the greater of two values is `max(a, b)`",
    ("minimum", 2): "the lesser of two values is `min(a, b)`",
    ("all", 1): "the test comes first, as in `all(|x| x > 0, xs)`",
    ("any", 1): "the test comes first, as in `any(|x| x > 0, xs)`",
    ("zeros", 2): "a matrix of zeros is `zeros_2d(n, m)`",
    ("ones", 2): "a matrix of ones is `ones_2d(n, m)`",
    ("map", 3): "`map2` takes two arrays",
    ("reduce", 2): "the neutral element comes second, as in `reduce((+), 0, xs)`",
    ("grad", 1): "`grad(f, x)` is the gradient at `x`, and `grad(f, _)` is the function",
}


def _help(text: str | None) -> list[Note]:
    return [Note(text, kind="help")] if text else []


def spelling(name: str, *, is_qualified: bool = False) -> list[Note]:
    """Wyn's name for `name`, which `is_qualified` if it came after one of `ARRAY_MODULES`."""
    ours = (_FALSE_FRIENDS.get(name) if is_qualified else None) or _SPELLINGS.get(name)
    return _help(ours and f"did you mean `{ours}`?")


def for_field_of_array(name: str) -> list[Note]:
    if name in _METHODS:
        return _help(f"an array has no methods or attributes: write `{_METHODS[name]}`")
    return _help(f"`map((.{name}), xs)` gives a field of each element")


def along_an_axis(name: str) -> str:
    return (
        f"`{name}` takes one axis: write `map({name}, m)` for each row, "
        f"`map({name}, transpose(m))` for each column, or `{name}(flatten(m))` for all"
    )


def for_wrong_argument(function: core.Expr, position: int, argument: core.Expr) -> list[Note]:
    given = t.resolve(argument.type)
    if core.library_name(function) == "scan" and isinstance(given, t.Function):
        return _help("for a step that gives `(carry, output)`, as JAX's does, use `scan_carry`")
    if (name := core.library_name(function)) in ("zeros", "ones") and isinstance(given, t.Tuple):
        return for_argument_count(name, 2)
    code = function.definition.body if isinstance(function, core.Reference) else None
    parameter = code.parameters[position] if isinstance(code, core.Lambda) else None
    if isinstance(parameter, core.Bind) and isinstance(given, t.Array):
        name, wanted = parameter.local.name, t.resolve(parameter.local.type)
        if isinstance(wanted, Scalar):
            return _help(
                f"`{name}` has no type written, so it became `{wanted}`: write one, or use a type "
                f"parameter, as in `def f<A>({name}: A)`"
            )
    return []


def for_argument_count(name: str, count: int) -> list[Note]:
    """For a call of the library's `name` with the wrong number of arguments."""
    has_axis = name in ALONG_ONE_AXIS and count > 1
    return _help(_WITH_ARGUMENTS.get((name, count), along_an_axis(name) if has_axis else None))
