"""Makes an entry of a `def`, at the types that a call from the host suggests."""

from __future__ import annotations

from wyn.base import signature as s
from wyn.base.scalars import I32, Scalar
from wyn.base.sketch import Kind, Sketch
from wyn.base.source import Span
from wyn.errors import ArgumentError, CompileError, Location, Note
from wyn.front.syntax import ast
from wyn.front.types import core, names
from wyn.front.types import model as t
from wyn.front.types import needs as n
from wyn.front.types.boundary import CheckedEntry, external_signature
from wyn.front.types.context import Context
from wyn.front.types.definitions import check_definition
from wyn.front.types.scopes import Module, Space


def definitions_in(scope: Module) -> dict[str, core.Definition]:
    """What a file has declared or opened. The members of its modules have dotted names."""
    found = {}
    for space, name in scope.members:
        member = scope.get(space, name)
        if isinstance(member, core.Definition):
            found[name] = member
        elif space is Space.MODULE and isinstance(member, Module):
            found |= {f"{name}.{inner}": x for inner, x in definitions_in(member).items()}
    return found


def parameter_names(definition: core.Definition) -> list[str]:
    """One that is a pattern, or whose name is taken, is known by its position."""
    if not isinstance(definition.type, t.Function):
        return []
    patterns = definition.body.parameters if isinstance(definition.body, core.Lambda) else ()
    found = [f"_{position}" for position in range(len(definition.type.parameters))]
    for position, pattern in enumerate(patterns):
        while isinstance(pattern, core.Checked):
            pattern = pattern.pattern
        if isinstance(pattern, core.Bind) and pattern.local.name not in found:
            found[position] = pattern.local.name
    return found


def instantiate(
    scope: Module, definition: core.Definition, sketches: tuple[Sketch, ...]
) -> CheckedEntry:
    """The sketches settle only what the definition's text leaves open."""
    definition = _retyped(definition, sketches)
    cx, span = Context(scope), definition.span
    body: core.Expr = names.reference(cx, definition, span)
    _name_sizes(definition.type, body.type)
    variables = []
    if isinstance(type_ := t.resolve(body.type), t.Function):
        parts = zip(parameter_names(definition), type_.parameters, sketches, strict=True)
        for name, parameter, sketch in parts:
            _Learner(cx, span, f"the argument `{name}`").learn(parameter, sketch)
            variables.append(core.Variable(span, parameter, core.Local(name, span, parameter)))
        body = core.Call(span, type_.result, body, tuple(variables))
    if not cx.solver.errors:
        cx.solver.finish()
    for error in cx.solver.errors:
        raise ArgumentError(error.message, error.location, error.notes)
    for part in t.walk(type_):
        if isinstance(part, t.Unknown):  # such as the element of an empty list
            part.link = t.ANY_SIZE if part.is_size else I32
    patterns = tuple(core.Bind(span, variable.local) for variable in variables)
    function = core.Lambda(span, type_, patterns, None, body, (), ())
    signature = _signature(definition, variables, body.type)
    hints = (None,) * (len(signature.size_names()) + len(signature.parameter_leaves()))
    entry = core.Definition(definition.name, span, type_, body=function, is_function=True)
    return CheckedEntry(entry, signature, hints)


def _retyped(definition: core.Definition, sketches: tuple[Sketch, ...]) -> core.Definition:
    """A parameter with no type has a default one by now. It takes its argument's, if it can."""
    if definition.origin is None:
        return definition
    node, scope = definition.origin

    def expected(cx: Context) -> t.Function:
        result, *types = (cx.solver.fresh(node.span) for _ in range(len(sketches) + 1))
        for parameter, type_, sketch in zip(node.parameters or (), types, sketches, strict=False):
            if not isinstance(parameter.pattern, ast.TypedPattern):
                _Learner(cx, node.span, "an argument").learn(type_, sketch)
        return t.Function((*types, result))

    retyped, errors = check_definition(node, scope, expected)
    return definition if errors else retyped


def _signature(
    definition: core.Definition, variables: list[core.Variable], result: t.Type
) -> s.Signature:
    parameters = [(each.local.name, each.type, each.span) for each in variables]
    try:
        return external_signature(parameters, result, definition.span)
    except CompileError:
        raise ArgumentError(
            f"`{definition.name}` takes or gives a function, so only Wyn can call it",
            Location.of(definition.span),
            [Note("write a `def` that supplies the function, and call that", kind="help")],
        ) from None


def _name_sizes(declared: t.Type, instance: t.Type) -> None:
    """Give an instance the size parameters of its definition, which arguments must obey."""
    pairs = list(zip(t.walk(declared), t.walk(instance), strict=False))
    for number, (size, unknown) in enumerate(pairs):
        if isinstance(size, t.Size) and isinstance(unknown, t.Unknown) and unknown.link is None:
            unknown.link = t.Size(size.name or f"size'{number}", is_parameter=True)


class _Learner:
    def __init__(self, cx: Context, span: Span, role: str) -> None:
        self._solver, self._span, self._role = cx.solver, span, role

    def learn(self, type_: t.Type, sketch: Sketch) -> None:
        """Where the two differ, nothing is learnt: binding the argument will say what is wrong."""
        unknown = t.exposed(type_)
        if isinstance(unknown, t.Unknown) and (found := self._outline(unknown, sketch)):
            self._solver.expect(found, unknown, self._span, self._role)
        match t.exposed(type_):
            case t.Array() as array:
                for row in sketch.rows():
                    self.learn(array.element, row)
            case t.Tuple(parts) if sketch.kind is Kind.ARRAY:  # a list that stands for a tuple
                for part, item in zip(parts, sketch.parts * len(parts), strict=False):
                    self.learn(part, item)
            case t.Tuple(parts):
                for part, item in zip(parts, sketch.parts, strict=False):
                    self.learn(part, item)
            case t.Record(parts, labels) | t.Sum(parts, labels):
                self._learn_labelled(dict(zip(labels, parts, strict=True)), sketch)
            case t.Unknown(constructors=dict(payloads)):
                self._learn_labelled(payloads, sketch)

    def _learn_labelled(self, parts: dict[str, t.Type], sketch: Sketch) -> None:
        for label, item in zip(sketch.labels, sketch.parts, strict=False):
            if label in parts:
                self.learn(parts[label], item)

    def _outline(self, unknown: t.Unknown, sketch: Sketch) -> t.Type | None:
        """The type that the top of a sketch stands for."""
        fresh, span = self._solver.fresh, self._span
        match sketch.kind:
            case Scalar(is_integer=True) if n.kinds_of(unknown.needs) == {"f"}:
                return None  # A float parameter takes any number.
            case Scalar():
                return sketch.kind
            case Kind.INTEGER:
                return fresh(span, n.INTEGER_LITERAL)
            case Kind.DECIMAL:
                return fresh(span, n.DECIMAL_LITERAL)
            case Kind.ARRAY:
                return t.array(fresh(span))
            case Kind.TUPLE:
                return t.Tuple(tuple(fresh(span) for _ in sketch.parts))
            case Kind.RECORD:
                return t.labelled(t.Record, {label: fresh(span) for label in sketch.labels})
            case Kind.VARIANT:
                open_sum = fresh(span)
                payload = t.Tuple(tuple(fresh(span) for _ in sketch.parts[0].parts))
                open_sum.constructors = {sketch.labels[0]: payload}
                return open_sum
