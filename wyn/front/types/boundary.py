"""What may cross into and out of a program: the signatures of entries and externs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from math import prod

from wyn.base import signature as s
from wyn.base.limits import MAX_ENTRY_TYPE_NESTING, MAX_EXTERN_ELEMENTS
from wyn.base.scalars import I32, Scalar
from wyn.base.source import Span
from wyn.errors import CompileError, Note
from wyn.front.syntax import ast
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.front.types.attributes import size_hint
from wyn.front.types.display import show


@dataclass(frozen=True, slots=True)
class CheckedEntry:
    """`hints` has the likely value, or None, of each of the signature's sizes and then leaves."""

    definition: core.Definition
    signature: s.Signature
    hints: tuple[int | None, ...]


def check_entry_form(node: ast.Definition) -> None:
    for generic in node.type_parameters:
        if not generic.is_size:
            advice = Note("make it a `def`, and call that from an entry", kind="help")
            raise CompileError("an entry cannot have type parameters", generic.span, [advice])
    for parameter in node.parameters or ():
        match parameter.pattern:
            case ast.TypedPattern(pattern=ast.NamePattern()):
                continue
        raise CompileError("an entry's parameter is written `name: type`", parameter.pattern.span)
    if node.result is None:
        raise CompileError(f"the entry `{node.name}` needs a result type", node.span)


def entry_of(node: ast.Definition, definition: core.Definition) -> CheckedEntry:
    function = definition.body
    assert isinstance(function, core.Lambda) and function.result_annotation and node.result
    parameters = []
    for pattern in function.parameters:
        assert isinstance(pattern, core.Checked) and isinstance(pattern.pattern, core.Bind)
        parameters.append((pattern.pattern.local.name, pattern.annotation, pattern.span))
    signature = external_signature(parameters, function.result_annotation, node.result.span)
    return CheckedEntry(definition, signature, _hints(node, signature))


def external_signature(
    parameters: Sequence[tuple[str, t.Type, Span]], result: t.Type, result_span: Span
) -> s.Signature:
    names = (f"?{number}" for number in count())
    named = tuple((name, _external(type_, names, span)) for name, type_, span in parameters)
    return s.Signature(named, _external(result, names, result_span))


def _hints(node: ast.Definition, signature: s.Signature) -> tuple[int | None, ...]:
    """A hint gives the lengths of an array's leading axes, or the value of an `i32`."""
    sizes: dict[s.Size, int] = {}
    values: list[int | None] = []
    for parameter, (_, type_) in zip(node.parameters or (), signature.parameters, strict=True):
        counts = size_hint(parameter.attributes)
        for leaf in s.leaves(type_):
            sizes.update(zip(leaf.shape, counts, strict=False))
            values.append(counts[0] if counts and type_ is I32 else None)
    return (*map(sizes.get, signature.size_names()), *values)


def _external(type_: t.Type, names: Iterator[str], span: Span, depth: int = 0) -> s.Type:
    def all_of(parts: tuple[t.Type, ...]) -> tuple[s.Type, ...]:
        return tuple(_external(part, names, span, depth + 1) for part in parts)

    if depth > MAX_ENTRY_TYPE_NESTING:
        raise CompileError(f"an entry's type may nest at most {MAX_ENTRY_TYPE_NESTING} deep", span)
    type_ = t.exposed(type_)
    match type_:
        case Scalar():
            return type_
        case t.Array(size=t.Size() as size):
            name = size.name if size.is_parameter else next(names)
            element = _external(type_.element, names, span, depth + 1)
            return s.Array(name if size.value is None else size.value, element)
        case t.Vector((int(size), Scalar() as scalar)):
            return s.Vector(size, scalar)
        case t.Matrix((int(columns), int(rows), Scalar() as scalar)):
            return s.Matrix(columns, rows, scalar)
        case t.Tuple(parts):
            return s.Tuple(all_of(parts))
        case t.Record(parts, labels):
            return s.Record(tuple(zip(labels, all_of(parts), strict=True)))
        case t.Sum(parts, labels):
            payloads = [each.items for each in all_of(parts) if isinstance(each, s.Tuple)]
            return s.Sum(tuple(zip(labels, payloads, strict=True)))
    raise CompileError(f"a function, `{show(type_)}`, cannot enter or leave an entry", span)


def without_arrays(type_: t.Type) -> tuple[tuple[int, ...], t.Type]:
    """The literal lengths of the arrays around a type, with 0 for any other, and that type."""
    type_ = t.exposed(type_)
    if not isinstance(type_, t.Array):
        return (), type_
    lengths, element = without_arrays(type_.element)
    length = type_.size.value if isinstance(type_.size, t.Size) else None
    return (length or 0, *lengths), element


def check_extern(node: ast.Definition, definition: core.Definition) -> None:
    assert isinstance(definition.type, t.Function)
    for part in definition.type.parts:
        lengths, element = without_arrays(part)
        if not isinstance(element, Scalar | t.Linear):
            rule = "an `extern` takes and gives only scalars, vectors, matrices and arrays of those"
            raise CompileError(f"{rule}, not `{show(part)}`", node.span)
        if not 0 < prod(lengths) <= MAX_EXTERN_ELEMENTS:
            rule = f"an `extern`'s array needs a literal size, from 1 to {MAX_EXTERN_ELEMENTS:,}"
            raise CompileError(f"{rule} elements in all, unlike `{show(part)}`", node.span)
