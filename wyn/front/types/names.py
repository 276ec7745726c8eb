"""The typing rules of names: variables, definitions and the members of modules."""

from __future__ import annotations

from dataclasses import replace

from wyn.base.scalars import Scalar
from wyn.base.source import Span
from wyn.errors import CompileError, Location, Note
from wyn.front.syntax import ast
from wyn.front.types import broadcasting, core, newcomers, overloads
from wyn.front.types import model as t
from wyn.front.types import needs as n
from wyn.front.types.context import Context
from wyn.front.types.lookup import member, suggestions, unknown
from wyn.front.types.mentions import mention
from wyn.front.types.scopes import CONVERT, EntryName, Functor, Key, Module, Space

_CONVERSION = n.Operation("a conversion", n.KINDS["scalar"])
_ON_MATRICES = ("+", "-", "*", "mul", "neg")


def variable(cx: Context, node: ast.Name) -> core.Expr:
    name, span = node.name, node.span
    if (local := cx.locals.get(name)) is not None:
        if not local.has_value:
            note = Note("only the size of an array parameter can be used as a value")
            raise CompileError(f"the size `{name}` has no value here", span, [note])
        cx.capture(local)
        cx.consumption.use(local, span)
        return core.Variable(span, local.type, local)
    if name in cx.type_parameters:
        return _conversion(cx, cx.type_parameters[name], span)
    found = cx.scope.find(Space.VALUE, name)
    if (
        found is None
        and (named := cx.scope.find(Space.TYPE, name))
        and isinstance(named.type, Scalar)
    ):
        return _conversion(cx, named.type, span)
    if isinstance(found, EntryName):
        notes = [
            Note("it is declared here", Location.of(found.span)),
            Note("move its body to a `def`, and call that from both places", kind="help"),
        ]
        raise CompileError(f"`{name}` is an entry, so only the host can call it", span, notes)
    if found is None and name == cx.name:
        advice = Note("use a `loop`, or an array operator such as `reduce`", kind="help")
        raise CompileError(f"`{name}` cannot use itself: there is no recursion", span, [advice])
    if found is None:
        raise unknown(cx.scope, Space.VALUE, name, span, cx.locals)
    return reference(cx, found, span)


def built_in(cx: Context, key: Key) -> core.Definition:
    *_, library = cx.scope.chain()
    definition: core.Definition = library.get(*key)
    return definition


def _conversion(cx: Context, target: t.Type, span: Span) -> core.Reference:
    """`T(x)`, for a type parameter or an abbreviation of a scalar type."""
    source = cx.solver.fresh(span, replace(_CONVERSION, on_vectors=True, on_arrays=True))
    result = cx.solver.fresh(span)
    cx.solver.require(target, _CONVERSION, span)
    cx.solver.constrain(broadcasting.Conversion(span, source, result, target, _CONVERSION))
    type_ = t.Function((source, result))
    return core.Reference(span, type_, built_in(cx, CONVERT), (source, target))


def module_member(cx: Context, node: ast.Field) -> core.Definition | None:
    """The definition that `a.b.c` names, if `a.b` is a module."""
    path = _module_path(cx, node.subject)
    if path is None:
        _refuse_foreign_module(cx, node)
        return None
    definition: core.Definition = member(*path, Space.VALUE, node.name, node.span)
    return definition


def _refuse_foreign_module(cx: Context, node: ast.Field) -> None:
    """Explain `np.sum` and its kin."""
    root = node.subject
    while isinstance(root, ast.Field):
        root = root.subject
    if not isinstance(root, ast.Name) or root.name not in newcomers.ARRAY_MODULES:
        return
    is_known = any(cx.scope.find(space, root.name) for space in (Space.VALUE, Space.MODULE))
    if is_known or root.name in cx.locals or any(each.is_broken for each in cx.scope.chain()):
        return
    notes = newcomers.spelling(node.name, is_qualified=True)
    if not notes and cx.scope.find(Space.VALUE, node.name):
        notes = [Note(f"the library needs no prefix: write `{node.name}`", kind="help")]
    notes = notes or suggestions(cx.scope, Space.VALUE, node.name)
    raise CompileError(f"unknown name `{root.name}`", root.span, notes)


def _module_path(cx: Context, node: ast.Expr) -> tuple[Module | Functor, str] | None:
    """The module that an expression names, and that name. Inner values shadow outer modules."""
    if isinstance(node, ast.Field):
        outer = _module_path(cx, node.subject)
        if outer is None or not isinstance(outer[0], Module):
            return None
        name, scopes = node.name, [outer[0]]
    elif isinstance(node, ast.Name) and node.name not in cx.locals:
        outer, name, scopes = None, node.name, list(cx.scope.chain())
    else:
        return None
    for scope in scopes:
        is_value = (Space.VALUE, name) in scope.members
        if (module := scope.get(Space.MODULE, name)) is not None:
            mention(node.span, module, name)
            return module, f"{outer[1]}.{name}" if outer else name
        if is_value:
            break
    return None


def reference(cx: Context, definition: core.Definition, span: Span) -> core.Reference:
    if definition.is_componentwise:
        return _componentwise(cx, definition, span)
    if not definition.is_overloaded:
        type_, arguments = cx.solver.instantiate(definition, span)
        return core.Reference(span, type_, definition, arguments)
    if definition.name == "@":
        return _matrix_product(cx, definition, span)
    if definition.name != "transpose":
        raise CompileError(f"`{definition.name}` can only be called directly", span)
    subject, result = cx.solver.fresh(span), cx.solver.fresh(span)
    cx.solver.constrain(overloads.Transposition(span, subject, result))
    return core.Reference(span, t.Function((subject, result)), definition, ())


def _matrix_product(cx: Context, definition: core.Definition, span: Span) -> core.Reference:
    _, arguments = cx.solver.instantiate(definition, span)
    element, left, right, result = arguments
    cx.solver.constrain(broadcasting.MatrixProduct(span, left, right, element, result))
    return core.Reference(span, t.Function((left, right, result)), definition, arguments)


def _componentwise(cx: Context, definition: core.Definition, span: Span) -> core.Reference:
    """A use of a function on scalars, whose type argument is the widest of its arguments."""
    declared, name, solver = definition.type, definition.name, cx.solver
    assert isinstance(declared, t.Function)
    needs = [
        replace(need, on_vectors=True, on_arrays=True, on_matrices=name in _ON_MATRICES)
        if isinstance(need, n.Operation)
        else need
        for need in definition.type_parameters[0].needs
    ]
    widest = result = solver.fresh(span)
    operands: tuple[t.Type, ...] = (widest,)
    if len(declared.parameters) > 1:
        operands = tuple(solver.fresh(span) for _ in declared.parameters)
        rule = broadcasting.Power if definition.is_overloaded else broadcasting.Broadcast
        solver.constrain(rule(span, name, needs, operands, widest))
    else:
        widest.needs = dict.fromkeys(needs, name)
    if isinstance(scalar := declared.result, Scalar):
        result = solver.fresh(span)
        if name == str(scalar):
            (need,) = definition.type_parameters[0].needs
            solver.constrain(broadcasting.Conversion(span, widest, result, scalar, need))
        else:
            solver.constrain(broadcasting.SameShape(span, widest, result, scalar, n.COMPONENT))
    return core.Reference(span, t.Function((*operands, result)), definition, (widest,))
