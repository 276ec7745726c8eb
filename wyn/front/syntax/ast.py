"""The syntax tree.

The parser has already turned pipes and backticks into calls, and sections and calls with `_`
arguments into lambdas.
"""

from __future__ import annotations

from collections import deque
from typing import TypeAlias

from wyn.base.scalars import Scalar
from wyn.base.source import Span
from wyn.front.syntax.node import Node as Node


class Path(Node):
    """A name, perhaps inside modules."""

    names: tuple[str, ...]


class Attribute(Node):
    name: str
    arguments: tuple[Node, ...]


# Types


class TypeExpr(Node):
    pass


class Size(Node):
    value: Path | Number | None


class NamedType(TypeExpr):
    path: Path
    arguments: tuple[TypeExpr | Size, ...]


class ArrayType(TypeExpr):
    size: Size
    element: TypeExpr


class TupleType(TypeExpr):
    """With one item, it is that type in parentheses."""

    items: tuple[TypeExpr, ...]


class FieldType(Node):
    name: str
    type: TypeExpr


class RecordType(TypeExpr):
    fields: tuple[FieldType, ...]


class Variant(Node):
    name: str
    payload: tuple[TypeExpr, ...]


class SumType(TypeExpr):
    variants: tuple[Variant, ...]


class FunctionType(TypeExpr):
    parameters: tuple[TypeExpr, ...]
    result: TypeExpr


class UniqueType(TypeExpr):
    type: TypeExpr


class Existential(TypeExpr):
    sizes: tuple[str, ...]
    type: TypeExpr


class TypeParameter(Node):
    name: str
    is_size: bool


# Patterns


class Pattern(Node):
    pass


class NamePattern(Pattern):
    name: str


class Wildcard(Pattern):
    pass


class LiteralPattern(Pattern):
    literal: Number | Boolean


class TuplePattern(Pattern):
    items: tuple[Pattern, ...]


class FieldPattern(Node):
    name: str
    pattern: Pattern


class RecordPattern(Pattern):
    fields: tuple[FieldPattern, ...]


class ConstructorPattern(Pattern):
    name: str
    payload: tuple[Pattern, ...]


class TypedPattern(Pattern):
    pattern: Pattern
    type: TypeExpr


# Expressions


class Expr(Node):
    pass


class Name(Expr):
    name: str


class Number(Expr):
    """A minus sign before a number is part of it. `value` is a float if written as a decimal."""

    value: int | float
    suffix: Scalar | None


class Boolean(Expr):
    value: bool


class String(Expr):
    value: str


class Placeholder(Expr):
    pass


class Hole(Expr):
    pass


class Parenthesized(Expr):
    inner: Expr


class Tuple(Expr):
    items: tuple[Expr, ...]


class Array(Expr):
    items: tuple[Expr, ...]


class Vector(Expr):
    """A matrix if its items are `Array`s."""

    items: tuple[Expr, ...]


class FieldValue(Node):
    name: str
    value: Expr


class Record(Expr):
    fields: tuple[FieldValue, ...]


class Constructor(Expr):
    name: str
    payload: tuple[Expr, ...]


class Field(Expr):
    """A field, a swizzle or a member of a module."""

    subject: Expr
    name: str


class Slice(Expr):
    """Valid only as a subscript."""

    start: Expr | None
    stop: Expr | None
    step: Expr | None = None


class Index(Expr):
    subject: Expr
    subscripts: tuple[Expr, ...]


class Call(Expr):
    function: Expr
    arguments: tuple[Expr, ...]


class Unary(Expr):
    operator: str
    operand: Expr


class Binary(Expr):
    operator: Name
    left: Expr
    right: Expr


class Range(Expr):
    operator: str
    start: Expr
    second: Expr | None
    end: Expr


class Ascription(Expr):
    value: Expr
    type: TypeExpr
    coerces: bool


class Update(Expr):
    subject: Expr
    subscripts: tuple[Expr, ...]
    value: Expr


class FieldUpdate(Expr):
    subject: Expr
    path: tuple[str, ...]
    operator: Name | None
    value: Expr


class Lambda(Expr):
    parameters: tuple[Pattern, ...]
    body: Expr
    result: TypeExpr | None = None
    type_parameters: tuple[TypeParameter, ...] = ()


class Binding(Node):
    pattern: Pattern
    value: Expr


class Let(Expr):
    """A whole chain of `let`s."""

    bindings: deque[Binding]
    body: Expr


class If(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr


class Case(Node):
    pattern: Pattern
    body: Expr


class Match(Expr):
    subject: Expr
    cases: tuple[Case, ...]


class ForCount(Node):
    index: Pattern
    count: Expr


class ForEach(Node):
    element: Pattern
    array: Expr


class While(Node):
    condition: Expr


class Loop(Expr):
    state: Pattern
    initial: Expr | None
    form: ForCount | ForEach | While
    body: Expr


class Hinted(Expr):
    attribute: Attribute
    body: Expr


# Declarations and modules


class Declaration(Node):
    pass


class Parameter(Node):
    attributes: tuple[Attribute, ...]
    pattern: Pattern


class Definition(Declaration):
    """A `def`, `entry`, `extern` or `sig`, spanning its name. A constant has no parameters."""

    keyword: str
    attributes: tuple[Attribute, ...]
    name: str
    type_parameters: tuple[TypeParameter, ...]
    parameters: tuple[Parameter, ...] | None
    result: TypeExpr | None
    body: Expr | None


class TypeDeclaration(Declaration):
    """In a signature, the type may be left abstract."""

    name: str
    parameters: tuple[TypeParameter, ...]
    type: TypeExpr | None


class ModuleSpecification(Node):
    name: str
    signature: SignatureExpr


class Include(Node):
    signature: SignatureExpr


class Signature(Node):
    specifications: tuple[Definition | TypeDeclaration | ModuleSpecification | Include, ...]


class Refinement(Node):
    signature: SignatureExpr
    path: Path
    parameters: tuple[TypeParameter, ...]
    type: TypeExpr


SignatureExpr: TypeAlias = Path | Signature | Refinement


class Structure(Node):
    declarations: tuple[Declaration, ...]


class Import(Node):
    path: str


class Application(Node):
    functor: ModuleExpr
    arguments: tuple[ModuleExpr, ...]


class Sealed(Node):
    module: ModuleExpr
    signature: SignatureExpr


ModuleExpr: TypeAlias = Path | Structure | Import | Application | Sealed


class SignatureDeclaration(Declaration):
    name: str
    signature: SignatureExpr


class ModuleDeclaration(Declaration):
    """With parameters, it declares a functor."""

    name: str
    parameters: tuple[ModuleSpecification, ...]
    module: ModuleExpr


class Open(Declaration):
    module: ModuleExpr


class Local(Declaration):
    declaration: Declaration


def join(first: Span, last: Span) -> Span:
    """The span from the start of one to the end of another."""
    return Span(first.source, first.line, first.column, last.end_line, last.end_column)
