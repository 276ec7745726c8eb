"""How each kind of expression is evaluated."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from wyn.base.scalars import F32, I32, Scalar
from wyn.front.specialize import arrays, indexing, ranges, sums, tracing
from wyn.front.specialize import values as v
from wyn.front.specialize.arithmetic import spread
from wyn.front.specialize.bindings import Binder, matches
from wyn.front.specialize.frames import Frame, Machine
from wyn.front.specialize.values import Closure, Group, Value
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.front.types.solver import operation_of
from wyn.mir.nodes import Hints
from wyn.mir.values import ZERO, Atom, Var, const


def _all(m: Machine, nodes: tuple[core.Expr, ...], frame: Frame) -> tuple[Value, ...]:
    return tuple([m.evaluate(node, frame) for node in nodes])


def _scalar(m: Machine, node: core.Expr, frame: Frame) -> Atom:
    return v.atom(m.evaluate(node, frame))


def _optional(m: Machine, node: core.Expr | None, frame: Frame) -> Atom | None:
    return None if node is None else _scalar(m, node, frame)


def _constant(m: Machine, node: core.Constant, frame: Frame) -> Value:
    _, type_ = t.axes(frame.concrete(node.type))  # beside an array, it is broadcast
    if isinstance(type_, t.Abstract):
        written = F32 if isinstance(node.value, float) else I32
        conversion = operation_of(type_, str(written))
        assert conversion is not None
        if not (conversion.span.source.is_library and isinstance(t.exposed(type_), Scalar)):
            function = m.evaluate(core.Reference(node.span, conversion.type, conversion, ()), frame)
            return m.apply(function, [const(written, node.value)])
        type_ = t.exposed(type_)
    scalar = type_.element if isinstance(type_, t.Vector) else type_
    assert isinstance(scalar, Scalar)
    return spread(const(scalar, node.value), type_)


def _aggregate(m: Machine, node: core.Aggregate, frame: Frame) -> Value:
    assert isinstance(node.type, t.Compound)
    items = _all(m, node.items, frame)
    return Group(type(node.type), items, node.type.labels) if items else v.UNIT


def _array(m: Machine, node: core.ArrayLiteral, frame: Frame) -> Value:
    items = _all(m, node.items, frame)
    m.b.site = frame.site(node.span)
    return arrays.literal(m.b, items) if items else sums.blank(m.b, frame.concrete(node.type))


def _construct(m: Machine, node: core.Construct, frame: Frame) -> Value:
    payload = _all(m, node.payload.items, frame)
    m.b.site = frame.site(node.span)
    return sums.construct(m.b, frame.concrete(node.type), node.name, payload)


def _subscripts(
    m: Machine, nodes: tuple[core.Subscript, ...], frame: Frame
) -> list[indexing.Subscript]:
    return [
        indexing.Bounds(*(_optional(m, x, frame) for x in (node.start, node.stop, node.step)))
        if isinstance(node, core.Slice)
        else _scalar(m, node, frame)
        for node in nodes
    ]


def _index(m: Machine, node: core.Index, frame: Frame) -> Value:
    subject, subscripts = m.evaluate(node.subject, frame), _subscripts(m, node.subscripts, frame)
    m.b.site = frame.site(node.span)
    result = indexing.read(m.b, subject, subscripts)
    match subscripts:
        case [indexing.Bounds(start, stop, None), *rest] if stop and start in (None, ZERO):
            part = m.first_part(subject, indexing.saturated(m.b, stop))
            if part is not subject:
                return indexing.read(m.b, part, [indexing.Bounds(None, None, None), *rest])
    return result


def _update(m: Machine, node: core.Update, frame: Frame) -> Value:
    subject, subscripts = m.evaluate(node.subject, frame), _subscripts(m, node.subscripts, frame)
    value = m.evaluate(node.value, frame)
    m.b.site = frame.site(node.span)
    return indexing.write(m.b, subject, subscripts, value)


def _field_update(m: Machine, node: core.FieldUpdate, frame: Frame) -> Value:
    subject, value = _all(m, (node.subject, node.value), frame)
    operator = node.operator and m.evaluate(node.operator, frame)
    m.b.site = frame.site(node.span)
    return indexing.with_field(
        subject, node.path, lambda old: m.apply(operator, [old, value]) if operator else value
    )


def _range(m: Machine, node: core.Range, frame: Frame) -> Value:
    start, second = _scalar(m, node.start, frame), _optional(m, node.second, frame)
    end = _scalar(m, node.end, frame)
    m.b.site = frame.site(node.span)
    return ranges.make_range(m.b, node.operator, start, second, end)


def _annotated(m: Machine, node: core.Annotated, frame: Frame) -> Value:
    value = m.evaluate(node.value, frame)
    m.b.site = frame.site(node.span)
    return Binder(m, frame).conform(value, node.type, "this value")


def _require(m: Machine, node: core.Require, frame: Frame) -> Value:
    condition, *shown = map(v.atom, _all(m, (node.condition, *node.arguments), frame))
    m.b.site = frame.site(node.span)
    message = node.message
    if node.span.source.is_library:
        message = message.replace("{name}", f"`{frame.instance.label or frame.instance.function}`")
    m.b.check(condition, message, *shown)
    return v.UNIT


def _trace(m: Machine, node: core.Trace, frame: Frame) -> Value:
    value = m.evaluate(node.value, frame)
    m.b.site = frame.site(node.span)
    return tracing.trace(m.b, node.label, value)


def _lambda(_: Machine, node: core.Lambda, frame: Frame) -> Value:
    return Closure(node, tuple([frame.values[local] for local in node.captured]), frame.instance)


def _hints(written: dict[str, int], frame: Frame) -> Hints:
    return Hints(**written) if written else frame.hints


def _call(m: Machine, node: core.Call, frame: Frame) -> Value:
    arguments = []
    for argument in node.arguments:  # not `_all`: a long chain of calls needs every stack frame
        arguments.append(m.evaluate(argument, frame))
    function = m.evaluate(node.function, frame)
    m.b.site = frame.site(node.span)
    return m.apply(function, arguments, _hints(node.hints, frame))


def _bind(m: Machine, pattern: core.Pattern, value: Value, frame: Frame) -> None:
    m.b.site = frame.site(pattern.span)
    Binder(m, frame).bind(pattern, value)


def _let(m: Machine, node: core.Let, frame: Frame) -> Value:
    for pattern, value in node.bindings:
        _bind(m, pattern, m.evaluate(value, frame), frame)
    return m.evaluate(node.body, frame)


def _if(m: Machine, node: core.If, frame: Frame) -> Value:
    condition = _scalar(m, node.condition, frame)
    m.b.site = frame.site(node.span)
    then, otherwise = node.then, node.otherwise
    return v.choose(
        m.b, condition, lambda: m.evaluate(then, frame), lambda: m.evaluate(otherwise, frame)
    )


def _match(m: Machine, node: core.Match, frame: Frame) -> Value:
    subject = m.evaluate(node.subject, frame)

    def first_of(position: int) -> Value:
        pattern, body = node.cases[position]

        def taken() -> Value:
            _bind(m, pattern, subject, frame)
            return m.evaluate(body, frame)

        if position == len(node.cases) - 1:
            return taken()
        m.b.site = frame.site(pattern.span)
        fits = matches(m, pattern, subject, frame)
        return v.choose(m.b, fits, taken, lambda: first_of(position + 1))

    return first_of(0)


def _loop(m: Machine, node: core.Loop, frame: Frame) -> Value:
    b, form, hints = m.b, node.form, _hints(node.hints, frame)
    initial = m.evaluate(node.initial, frame)

    def in_state(atoms: list[Atom], body: core.Expr = node.body) -> list[Atom]:
        _bind(m, node.state, v.rebuilt(initial, atoms), frame)
        return v.leaves(m.evaluate(body, frame))

    if isinstance(form, core.While):
        b.site = frame.site(node.span)
        condition = form.condition
        final = b.while_(v.leaves(initial), lambda s: in_state(s, condition)[0], in_state, hints)
        return v.rebuilt(initial, final)
    is_counted = isinstance(form, core.ForCount)
    pattern, written = (
        (form.index, form.count) if isinstance(form, core.ForCount) else (form.element, form.array)
    )
    source = m.evaluate(written, frame)
    b.site = frame.site(node.span)

    def step(index: Var, atoms: list[Atom]) -> list[Atom]:
        item = (
            b.convert(index, v.atom(source).scalar) if is_counted else v.element(b, source, index)
        )
        _bind(m, pattern, item, frame)
        return in_state(atoms)

    count = ranges.count_below(b, v.atom(source)) if is_counted else v.shape_of(source)[0]
    return v.rebuilt(initial, b.loop(count, v.leaves(initial), step, hints=hints))


RULES: dict[type[core.Expr], Callable[[Machine, Any, Frame], Value]] = {
    core.Variable: lambda _, node, frame: frame.values[node.local],
    core.Field: lambda m, node, frame: indexing.field(m.evaluate(node.subject, frame), node.name),
    core.Constant: _constant,
    core.Aggregate: _aggregate,
    core.ArrayLiteral: _array,
    core.Construct: _construct,
    core.Index: _index,
    core.Update: _update,
    core.FieldUpdate: _field_update,
    core.Range: _range,
    core.Annotated: _annotated,
    core.Require: _require,
    core.Trace: _trace,
    core.Lambda: _lambda,
    core.Call: _call,
    core.Let: _let,
    core.If: _if,
    core.Match: _match,
    core.Loop: _loop,
}
