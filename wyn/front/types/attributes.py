"""Which attributes may stand where.

The library has seven of its own. `#[intrinsic]` marks an `extern` that the compiler implements, and
`#[overloaded]` a function that it types. `#[componentwise]` lifts a function on scalars to vectors
and arrays.
`#[widened]` has a function on data compute in `f32` where it is used at `f16`.
`#[otherwise("f")]` names a plainer function, which serves vectors and abstract types.
`#[prefix("f")]` names one that takes a count first, and gives only that many of the results.
`#[requires("A: float")]` constrains a type parameter: to one of `needs.KINDS`, to `data` (no
functions), to `tree F`, whose floats have the type `F`, or to `array F`: `F` at any rank.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from wyn.errors import CompileError
from wyn.front.syntax import ast
from wyn.front.types import needs as n
from wyn.front.types.context import Context
from wyn.front.types.core import Definition
from wyn.front.types.lookup import did_you_mean
from wyn.front.types.scopes import Space

_PLACES = {
    "compute": "an `entry`",
    "size_hint": "an entry's parameter",
    "linked": "an `extern`",
    "unroll": "a loop",
    "checkpoint": "a loop",
    "associative": "a call, such as of `reduce`",
}
_MOST_AXES = 32
_KEYWORD_PLACES = {"entry": "an `entry`", "extern": "an `extern`"}


def _check_place(attribute: ast.Attribute, place: str) -> None:
    name = attribute.name
    if name not in _PLACES:
        raise CompileError(
            f"unknown attribute `{name}`", attribute.span, did_you_mean(name, _PLACES)
        )
    if _PLACES[name] != place:
        raise CompileError(f"`#[{name}]` belongs before {_PLACES[name]}", attribute.span)


def _counts(attribute: ast.Attribute, least: int, most: int = 1) -> list[int]:
    values = [each.value if isinstance(each, ast.Number) else None for each in attribute.arguments]
    counts = [value for value in values if isinstance(value, int) and least <= value < 2**31]
    if 1 <= len(counts) == len(values) <= most:
        return counts
    example = f"`#[{attribute.name}(4)]`"
    raise CompileError(f"expected a count of at least {least}, as in {example}", attribute.span)


def check_flag(attribute: ast.Attribute) -> None:
    if attribute.arguments:
        raise CompileError(f"`#[{attribute.name}]` takes no arguments", attribute.span)


def loop_hint(attribute: ast.Attribute) -> int:
    _check_place(attribute, "a loop")
    return _counts(attribute, 1)[0]


def size_hint(attributes: Sequence[ast.Attribute]) -> list[int]:
    """The counts that the attributes of an entry's parameter give, if it has any."""
    return _counts(attributes[-1], 0, _MOST_AXES) if attributes else []


def apply_attributes(cx: Context, node: ast.Definition, definition: Definition) -> None:
    for attribute in node.attributes:
        if not (node.span.source.is_library and _apply_library(cx, attribute, definition)):
            _check_place(attribute, _KEYWORD_PLACES.get(node.keyword, ""))
            if attribute.name == "linked":
                definition.linked = _linked_name(attribute)
            else:
                check_flag(attribute)
    for attribute in (each for p in node.parameters or () for each in p.attributes):
        _check_place(attribute, "an entry's parameter" if node.keyword == "entry" else "")
        size_hint([attribute])
    definition.is_intrinsic |= definition.is_overloaded and node.keyword == "extern"
    if node.keyword == "extern" and not (definition.is_intrinsic or definition.linked):
        raise CompileError(f'an `extern` needs `#[linked("{node.name}")]` before it', node.span)


def _linked_name(attribute: ast.Attribute) -> str:
    match attribute.arguments:
        case (ast.String(value=name),) if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            return name
    raise CompileError('expected a WGSL function\'s name, as in `#[linked("f")]`', attribute.span)


def _apply_library(cx: Context, attribute: ast.Attribute, definition: Definition) -> bool:
    match attribute.name:
        case "intrinsic":
            definition.is_intrinsic = True
        case "overloaded":
            definition.is_overloaded = True
        case "componentwise":
            definition.is_componentwise = True
        case "widened":
            definition.is_widened = True
        case "otherwise":
            definition.otherwise = _named(cx, attribute)
        case "prefix":
            definition.prefix = _named(cx, attribute)
        case "requires":
            for text in attribute.arguments:
                assert isinstance(text, ast.String)
                _constrain(cx, definition.name, *text.value.replace(":", " ").split())
        case _:
            return False
    return True


def _named(cx: Context, attribute: ast.Attribute) -> Definition | None:
    (name,) = attribute.arguments
    assert isinstance(name, ast.String)
    named: Definition | None = cx.scope.get(Space.VALUE, name.value)
    return named


def _constrain(cx: Context, owner: str, name: str, kind: str, leaf: str = "") -> None:
    parameter = cx.type_parameters[name]
    if kind in n.KINDS:
        need = n.Operation(owner, n.KINDS[kind], kind == "floats", on_tuples=kind == "key")
        parameter.needs[need] = owner
        return
    parameter.needs[n.Data(f"`{owner}` cannot work on functions")] = owner
    if kind in ("tree", "array", "float_tree"):
        tree = n.Tree(cx.type_parameters[leaf], kind == "array", kind == "float_tree")
        parameter.needs[tree] = owner
    parameter.sizeless |= owner in ("==", "!=")
