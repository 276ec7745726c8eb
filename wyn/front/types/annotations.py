"""Turns written types into types."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

from wyn.base.scalars import I32, Scalar
from wyn.errors import CompileError, Note
from wyn.front.syntax import ast
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.front.types import needs as n
from wyn.front.types.context import Context, check_distinct
from wyn.front.types.lookup import lookup, unknown
from wyn.front.types.mentions import mention
from wyn.front.types.mismatches import count, too_large
from wyn.front.types.model import Type
from wyn.front.types.scopes import Space
from wyn.front.types.solver import is_too_large


@cache
def built_in_types() -> dict[str, Type]:
    types: dict[str, Type] = {str(scalar): scalar for scalar in Scalar}
    for scalar in Scalar:
        for size in (2, 3, 4):
            types[f"vec{size}{scalar}"] = t.Vector((size, scalar))
            if scalar.is_float:
                types[f"mat{size}{scalar}"] = t.Matrix((size, size, scalar))
                for rows in (2, 3, 4):
                    types[f"mat{size}x{rows}{scalar}"] = t.Matrix((size, rows, scalar))
    return types


def declare_size(cx: Context, name: str, node: ast.Node, *, is_parameter: bool) -> t.Size:
    local = cx.declare(name, node.span, I32)
    local.has_value = False  # until it is found in a parameter's type
    size = cx.sizes[local] = t.Size(name, node.span, source=local, is_parameter=is_parameter)
    return size


def declare_generics(cx: Context, nodes: tuple[ast.TypeParameter, ...]) -> list[t.Param | t.Size]:
    check_distinct(cx, nodes, "parameter")
    return [
        declare_size(cx, node.name, node, is_parameter=not cx.captures)
        if node.is_size
        else cx.type_parameters.setdefault(node.name, t.Param(node.name))
        for node in nodes
    ]


def abbreviation(
    cx: Context, generics: tuple[ast.TypeParameter, ...], body: ast.TypeExpr, name: str = ""
) -> t.Abbreviation:
    parameters = tuple(declare_generics(cx, generics))
    type_ = TypeReader(cx).read(body)
    if is_too_large(type_):
        raise too_large(body.span)
    # Each use of the abbreviation may have another value for an existential size.
    sizes = (part for part in t.walk(type_) if isinstance(part, t.Size) and part not in parameters)
    type_ = t.substitute(type_, {s: t.ANY_SIZE for s in sizes if isinstance(s.source, core.Local)})
    if isinstance(type_, t.Record | t.Tuple | t.Sum) and not parameters:
        type_ = replace(type_, alias=name)
    return t.Abbreviation(parameters, type_)


@dataclass(slots=True)
class TypeReader:
    """In a function's signature, an unbound size is a new parameter and `*` is allowed."""

    cx: Context
    in_signature: bool = False
    are_sizes_rigid: bool = False

    def read(self, node: ast.TypeExpr) -> Type:
        try:
            return self._read(node)
        except CompileError as error:
            self.cx.report(error)
            return t.POISON

    def _all(self, nodes: tuple[ast.TypeExpr, ...]) -> tuple[Type, ...]:
        return tuple([self.read(node) for node in nodes])

    def _read(self, node: ast.TypeExpr) -> Type:
        match node:
            case ast.NamedType():
                return self._named(node)
            case ast.ArrayType():
                size, element = self._size(node.size), self.read(node.element)
                self.cx.solver.require(element, n.IN_ARRAY, node.element.span)
                return t.array(element, size)
            case ast.TupleType():
                items = self._all(node.items)
                return items[0] if len(items) == 1 else t.Tuple(items)
            case ast.RecordType():
                check_distinct(self.cx, node.fields, "field")
                return t.labelled(t.Record, {f.name: self.read(f.type) for f in node.fields})
            case ast.SumType():
                check_distinct(self.cx, node.variants, "constructor", "#")
                payloads = {v.name: t.Tuple(self._all(v.payload)) for v in node.variants}
                self.cx.solver.require(t.Tuple(tuple(payloads.values())), n.IN_SUM, node.span)
                return t.labelled(t.Sum, payloads)
            case ast.FunctionType():
                return t.Function(self._all((*node.parameters, node.result)))
            case ast.UniqueType():
                if not self.in_signature:
                    raise CompileError("`*` belongs only in a function's signature", node.span)
                return self.read(node.type)
        assert isinstance(node, ast.Existential)
        with self.cx.nested():
            for name in node.sizes:
                declare_size(self.cx, name, node, is_parameter=False)
            return self.read(node.type)

    def _named(self, node: ast.NamedType) -> Type:
        name = ".".join(node.path.names)
        if name in self.cx.type_parameters:
            meaning = t.Abbreviation((), self.cx.type_parameters[name])
        else:
            meaning = lookup(self.cx.scope, Space.TYPE, node.path)
        parameters, arguments = meaning.parameters, node.arguments
        if meaning.type is t.POISON:
            return t.POISON
        if not arguments and all(isinstance(each, t.Size) for each in parameters):
            return meaning.apply((t.ANY_SIZE,) * len(parameters))
        if len(arguments) != len(parameters):
            wanted = count(len(parameters), "argument")
            raise CompileError(f"the type `{name}` takes {wanted}, not {len(arguments)}", node.span)
        return meaning.apply(tuple(map(self._argument, parameters, arguments)))

    def _argument(self, parameter: t.Param | t.Size, node: ast.TypeExpr | ast.Size) -> Type:
        if isinstance(parameter, t.Size) and isinstance(node, ast.Size):
            return self._size(node)
        if isinstance(parameter, t.Size) or isinstance(node, ast.Size):
            wanted = "a size, such as `[n]`" if isinstance(parameter, t.Size) else "a type"
            raise CompileError(f"the parameter `{parameter.name}` takes {wanted}", node.span)
        type_ = self.read(node)
        for need in parameter.needs:
            self.cx.solver.require(type_, need, node.span)
        return type_

    def _size(self, node: ast.Size) -> t.Size:
        written = node.value
        if written is None:
            return t.ANY_SIZE
        if isinstance(written, ast.Number):
            if written.suffix not in (None, I32) or not n.fits(written.value, I32):
                raise CompileError("a size must be an `i32`", written.span)
            return t.Size(span=written.span, value=int(written.value))
        name = ".".join(written.names)
        if (local := self.cx.locals.get(name)) is not None:
            mention(written.span, local, name)
            if local.has_value:
                self.cx.capture(local)
            self.cx.solver.expect(local.type, I32, written.span, f"the size `{name}`")
            return self.cx.sizes.get(local) or t.Size(name, written.span, source=local)
        if len(written.names) > 1:
            return self._constant_size(lookup(self.cx.scope, Space.VALUE, written), written)
        found = self.cx.scope.find(Space.VALUE, name)
        is_size = isinstance(found, core.Definition) and found.type in (I32, t.POISON)
        if self.in_signature and not is_size:
            return declare_size(self.cx, name, written, is_parameter=self.are_sizes_rigid)
        if found is None:
            error = unknown(self.cx.scope, Space.VALUE, name, written.span, self.cx.locals)
            error.notes.append(Note("`[]` is a size with no name", kind="help"))
            raise error
        return self._constant_size(found, written)

    def _constant_size(self, found: object, path: ast.Path) -> t.Size:
        name = ".".join(path.names)
        if not isinstance(found, core.Definition) or found.type not in (I32, t.POISON):
            raise CompileError(f"`{name}` cannot be a size, since it is not an `i32`", path.span)
        mention(path.span, found, path.names[-1])
        body = found.body.value if isinstance(found.body, core.Annotated) else found.body
        if isinstance(body, core.Constant) and body.value >= 0:
            return t.Size(name, path.span, value=int(body.value))
        return t.Size(name, path.span, source=core.Reference(path.span, I32, found, ()))
