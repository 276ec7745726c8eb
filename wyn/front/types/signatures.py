"""Module types, and sealing a module with one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from wyn.base.source import Span
from wyn.errors import CompileError, Location, Note
from wyn.front.syntax import ast
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.front.types.annotations import abbreviation, declare_generics
from wyn.front.types.context import Context
from wyn.front.types.definitions import check_definition
from wyn.front.types.lookup import AlreadyReported, did_you_mean, lookup
from wyn.front.types.names import reference
from wyn.front.types.scopes import Lazy, Module, Signature, Space
from wyn.front.types.solver import Solver

Revelation = Mapping[t.Opaque, t.Abbreviation]


@dataclass(slots=True)
class Interface:
    """One use of a module type: the members that it lists, and its abstract types by path."""

    module: Module = field(default_factory=Module)
    abstract: dict[tuple[str, ...], t.Opaque] = field(default_factory=dict)

    @property
    def representations(self) -> Revelation:
        opaques = self.abstract.values()
        return {each: each.representation for each in opaques if each.representation}


def raise_any(errors: list[CompileError]) -> None:
    if errors:
        raise errors[0]


def interface(node: ast.SignatureExpr, scope: Module, owner: str) -> Interface:
    """`owner` is the module that it will describe, after which its abstract types are named."""
    if isinstance(node, ast.Path):
        named: Signature | Module = lookup(scope, Space.SIGNATURE, node)
        if not isinstance(named, Signature):
            raise AlreadyReported
        return interface(named.expression, named.scope, owner)
    if isinstance(node, ast.Refinement):
        return _refined(interface(node.signature, scope, owner), node, scope)
    result = Interface()
    inner = Module(parent=scope.snapshot())
    for specification in node.specifications:
        members = _specified(specification, inner, result, owner)
        result.module.members.update(members)
        types = {key: member for key, member in members.items() if key[0] is not Space.VALUE}
        if types:
            inner = Module(inner.members | types, inner.parent)
    for opaque in (opaque for path, opaque in result.abstract.items() if len(path) == 1):
        opaque.module = result.module
    return result


def _specified(node: ast.Node, scope: Module, result: Interface, owner: str) -> dict[Any, Any]:
    match node:
        case ast.Definition():
            return {(Space.VALUE, node.name): Lazy(partial(_value_specification, node, scope))}
        case ast.TypeDeclaration():
            cx = Context(scope)
            if node.type is None:
                opaque = result.abstract[node.name,] = t.Opaque(f"{owner}.{node.name}", Module())
                parameters = tuple(declare_generics(cx, node.parameters))
                meaning = t.Abbreviation(parameters, t.Abstract(parameters, (opaque,)))
            else:
                meaning = abbreviation(cx, node.parameters, node.type, node.name)
            raise_any(cx.solver.errors)
            return {(Space.TYPE, node.name): meaning}
        case ast.ModuleSpecification():
            nested = interface(node.signature, scope, f"{owner}.{node.name}")
            result.abstract.update({(node.name, *p): o for p, o in nested.abstract.items()})
            return {(Space.MODULE, node.name): nested.module}
    assert isinstance(node, ast.Include)
    included = interface(node.signature, scope, owner)
    result.abstract.update(included.abstract)
    return included.module.members


def _value_specification(node: ast.Definition, scope: Module) -> core.Definition:
    for parameter in node.parameters or ():
        if not isinstance(parameter.pattern, ast.TypedPattern):
            raise CompileError("a `sig`'s parameter is written `name: type`", parameter.span)
    definition, errors = check_definition(node, scope)
    raise_any(errors)
    return replace(definition, body=None, is_function=False)


def _refined(base: Interface, node: ast.Refinement, scope: Module) -> Interface:
    opaque = base.abstract.pop(node.path.names, None)
    if opaque is None:
        name = ".".join(node.path.names)
        raise CompileError(f"the module type has no abstract type `{name}`", node.path.span)
    cx = Context(scope)
    meaning = abbreviation(cx, node.parameters, node.type)
    raise_any(cx.solver.errors)
    _check_arity(lookup(base.module, Space.TYPE, node.path), meaning, opaque.name, node.path.span)
    refined = Interface(revealed(base.module, {opaque: meaning}), base.abstract)
    for path, other in refined.abstract.items():
        other.module = _holder(refined.module, path) or other.module
    return refined


def _holder(module: Module, path: tuple[str, ...]) -> Module | None:
    """The module inside `module` that holds the last name of `path`."""
    for name in path[:-1]:
        module = module.get(Space.MODULE, name)
        if not isinstance(module, Module):
            return None
    return module


def _check_arity(wanted: t.Abbreviation, found: t.Abbreviation, name: str, span: Span) -> None:
    if list(map(type, wanted.parameters)) != list(map(type, found.parameters)):
        raise CompileError(f"the type `{name}` has other parameters in the module type", span)


def _reveal(type_: t.Type, revelation: Revelation) -> t.Type:
    def change(part: t.Type) -> t.Type:
        if isinstance(part, t.Abstract) and part.opaque in revelation:
            return revelation[part.opaque].apply(part.parts)
        return part

    return t.transform(type_, change)


def revealed(module: Module, revelation: Revelation) -> Module:
    """The module, with some abstract types replaced by what they stand for."""

    def member(space: Space, name: str) -> Any:
        found = module.get(space, name)
        if isinstance(found, core.Definition | t.Abbreviation):
            return replace(found, type=_reveal(found.type, revelation))
        return revealed(found, revelation) if isinstance(found, Module) else found

    members = {key: Lazy(partial(member, *key)) for key in module.members}
    return Module(members, is_broken=module.is_broken)


def force(module: Module) -> list[CompileError]:
    """Check every member that has been put off."""
    errors = []
    for key in module.members:
        try:
            if isinstance(found := module.get(*key), Module):
                errors += force(found)
        except CompileError as error:
            errors.append(error)
    return errors


def seal(module: Module, wanted: Interface, span: Span, known: Revelation | None = None) -> Module:
    """Make `wanted.module` stand for `module`. Its values are matched as they are used.

    `known` has the abstract types of a functor's earlier parameters.
    """
    for path, opaque in wanted.abstract.items():
        holder = _holder(module, path) or Module()
        opaque.representation = _provided(holder, Space.TYPE, path[-1], span)
        declared = lookup(wanted.module, Space.TYPE, ast.Path(span, path))
        _check_arity(declared, opaque.representation, path[-1], span)
    _implement(wanted.module, module, {**(known or {}), **wanted.representations}, span)
    return wanted.module


def _provided(module: Module, space: Space, name: str, span: Span) -> Any:
    found = module.get(space, name)
    if found is not None:
        return found
    if module.is_broken:
        raise AlreadyReported
    noun = "" if space is Space.VALUE else f"the {space.value} "
    message = f"the module lacks {noun}`{name}`, which its module type lists"
    raise CompileError(message, span, did_you_mean(name, module.names(space)))


def _implement(target: Module, module: Module, revelation: Revelation, span: Span) -> None:
    listed = Module(dict(target.members))
    for space, name in listed.members:
        if space is Space.VALUE:
            match = partial(_matched_value, listed, module, name, revelation, span)
            target.members[space, name] = Lazy(match)
            continue
        wanted, found = listed.get(space, name), _provided(module, space, name, span)
        if space is Space.TYPE:
            _check_arity(wanted, found, name, span)
            solver, expected = Solver(), _reveal(wanted.type, revelation)
            solver.expect(found.apply(wanted.parameters), expected, span, f"the module's `{name}`")
            raise_any(solver.errors)
        elif isinstance(found, Module):
            _implement(wanted, found, revelation, span)
        else:
            raise CompileError(f"`{name}` is a functor, but must be a module", span)


def _matched_value(
    listed: Module, module: Module, name: str, revelation: Revelation, span: Span
) -> core.Definition:
    """A definition of the listed type that refers to the module's own."""
    wanted, found = listed.get(Space.VALUE, name), _provided(module, Space.VALUE, name, span)
    cx = Context(module)
    body = reference(cx, found, found.span)
    role = f"the module's `{name}`"
    if cx.solver.expect(body.type, _reveal(wanted.type, revelation), span, role):
        cx.solver.finish()
    for error in cx.solver.errors:
        error.notes = [Note("the module type lists it here", Location.of(wanted.span))]
    raise_any(cx.solver.errors)
    return core.Definition(
        name,
        found.span,
        wanted.type,
        wanted.type_parameters,
        wanted.size_parameters,
        body,
        wanted.consumes,
        is_inline=True,
    )
