"""The typing rules of literals: numbers, tuples, records, arrays, vectors, constructors, ranges."""

from __future__ import annotations

from wyn.base.scalars import BOOL, Scalar
from wyn.errors import CompileError, Note
from wyn.front.syntax import ast
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.front.types import needs as n
from wyn.front.types.context import Context, Rules, check_distinct
from wyn.front.types.mismatches import does_not_fit
from wyn.front.types.model import Type

_RANGE = n.Operation("a range", "iu")


def number(cx: Context, node: ast.Number) -> core.Constant:
    need = n.DECIMAL_LITERAL if isinstance(node.value, float) else n.INTEGER_LITERAL
    constant = core.Constant(node.span, node.suffix or cx.solver.fresh(node.span, need), node.value)
    if not 0 <= node.value < 128:  # every numeric type holds those
        cx.afterwards.append(lambda: _check_fit(cx, constant))
    return constant


def _check_fit(cx: Context, constant: core.Constant) -> None:
    type_ = t.exposed(constant.type)
    if isinstance(type_, t.Param):
        cx.solver.require(type_, n.Holds(constant.value), constant.span)
    elif isinstance(type_, Scalar) and not n.fits(constant.value, type_):
        cx.report(does_not_fit("this literal", type_, constant.span))


def boolean(_: Context, node: ast.Boolean) -> core.Constant:
    return core.Constant(node.span, BOOL, node.value)


def _tuple(cx: Context, node: ast.Tuple) -> core.Aggregate:
    items = tuple([cx.infer(item) for item in node.items])
    return core.Aggregate(node.span, t.Tuple(tuple(item.type for item in items)), items)


def _record(cx: Context, node: ast.Record) -> core.Expr:
    check_distinct(cx, node.fields, "field")
    fields = {field.name: cx.infer(field.value) for field in node.fields}
    type_ = t.labelled(t.Record, {name: value.type for name, value in fields.items()})
    return core.Aggregate(node.span, type_, tuple(fields[name] for name in type_.labels))


def _array(cx: Context, node: ast.Array) -> core.Expr:
    element = cx.solver.fresh(node.span, n.IN_ARRAY)
    items = tuple([cx.check(item, element, "this element") for item in node.items])
    size = t.Size(span=node.span, value=len(items))
    return core.ArrayLiteral(node.span, t.array(element, size), items)


def _vector(cx: Context, node: ast.Vector) -> core.Expr:
    if not (node.items and isinstance(node.items[0], ast.Array)):
        return _components(cx, node, cx.solver.fresh(node.span, n.COMPONENT))
    _check_dimension(node, "a matrix has 2 to 4 columns")
    element = cx.solver.fresh(node.span, n.MATRIX_COMPONENT)
    column_type = t.Vector((len(node.items[0].items), element))
    columns = []
    for item in node.items:
        column = _components(cx, item, element) if isinstance(item, ast.Array) else cx.infer(item)
        cx.solver.expect(column.type, column_type, item.span, "this column")
        columns.append(column)
    return core.Aggregate(node.span, t.Matrix((len(columns), *column_type.parts)), tuple(columns))


def _components(cx: Context, node: ast.Vector | ast.Array, element: Type) -> core.Expr:
    _check_dimension(node, "a vector has 2 to 4 components")
    items = tuple(cx.check(item, element, "this component") for item in node.items)
    return core.Aggregate(node.span, t.Vector((len(items), element)), items)


def _check_dimension(node: ast.Vector | ast.Array, rule: str) -> None:
    if not 2 <= len(node.items) <= 4:
        raise CompileError(f"{rule}, not {len(node.items)}", node.span)


def open_sum(cx: Context, node: ast.Constructor | ast.ConstructorPattern, payload: Type) -> Type:
    """A sum type that has at least this constructor."""
    type_ = cx.solver.fresh(node.span)
    type_.constructors = {node.name: payload}
    return type_


def _constructor(cx: Context, node: ast.Constructor) -> core.Expr:
    payload = _tuple(cx, ast.Tuple(node.span, node.payload))
    cx.solver.require(payload.type, n.IN_SUM, node.span)
    return core.Construct(node.span, open_sum(cx, node, payload.type), node.name, payload)


def _range(cx: Context, node: ast.Range) -> core.Expr:
    element, role = cx.solver.fresh(node.span, _RANGE), "this bound of the range"
    start = cx.check(node.start, element, role)
    second = cx.check(node.second, element, role) if node.second else None
    end = cx.check(node.end, element, role)
    return core.Range(node.span, t.array(element), node.operator, start, second, end)


def _hole(cx: Context, node: ast.Hole) -> core.Expr:
    cx.holes.append(core.Invalid(node.span, cx.solver.fresh(node.span)))
    return cx.holes[-1]


def _misplaced(_: Context, node: ast.Expr) -> core.Expr:
    if isinstance(node, ast.String):
        raise CompileError(
            "there are no strings, but for file names, labels and messages", node.span
        )
    if isinstance(node, ast.Placeholder):
        raise CompileError("`_` can stand only for a whole argument of a call", node.span)
    advice = Note("a range is `a..<b`, or `a...b` to include `b`", kind="help")
    raise CompileError("`..` belongs in a slice, as in `xs[i..j]`", node.span, [advice])


RULES: Rules = {
    ast.Number: number,
    ast.Boolean: boolean,
    ast.Tuple: _tuple,
    ast.Record: _record,
    ast.Array: _array,
    ast.Vector: _vector,
    ast.Constructor: _constructor,
    ast.Range: _range,
    ast.Hole: _hole,
    ast.String: _misplaced,
    ast.Placeholder: _misplaced,
    ast.Slice: _misplaced,
}
