"""The core language: what the checker makes of a program, with names resolved and types found."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeAlias

from wyn.base.source import Span
from wyn.front.syntax import ast
from wyn.front.syntax.node import Node
from wyn.front.types.model import Param, Size, Type
from wyn.front.types.scopes import Module


@dataclass(slots=True, eq=False)
class Local:
    """A variable. A size parameter that no argument's shape fixes has no value."""

    name: str
    span: Span
    type: Type
    lambda_depth: int = 0
    repeat_depth: int = 0  # the loops and lambdas around its binding
    has_value: bool = True
    consumes: tuple[int, ...] = ()  # if it is a function, the positions of its `*` parameters
    value: Expr | None = None  # if a `let` binds it alone


@dataclass(slots=True, eq=False)
class Definition:
    """A top-level value, polymorphic in its type and size parameters.

    An intrinsic or linked function's `body` is a lambda that serves only for its parameters.
    """

    name: str
    span: Span
    type: Type
    type_parameters: tuple[Param, ...] = ()
    size_parameters: tuple[Size, ...] = ()
    body: Expr | None = None
    consumes: tuple[int, ...] = ()
    is_function: bool = False  # declared with parameters, so that `body` is a lambda
    is_inline: bool = False  # evaluated at each use, with no function of its own
    is_intrinsic: bool = False
    is_componentwise: bool = False  # declared on scalars, and lifted to vectors and arrays
    is_widened: bool = False  # computed in `f32` where it is used at `f16`
    otherwise: Definition | None = None  # what runs where its first type is no built-in scalar
    prefix: Definition | None = None  # what runs where only its first results are taken
    is_overloaded: bool = False  # typed by a rule of the checker's own
    linked: str | None = None
    folds: tuple[Fold, ...] = ()
    origin: tuple[ast.Definition, Module] | None = None  # kept if a parameter has no type


@dataclass(frozen=True, slots=True)
class Fold:
    """A call that relies on its `operator` being associative, with a `neutral` element."""

    name: str
    span: Span
    operator: Expr
    neutral: Expr


# Patterns


class Pattern(Node):
    pass


class Bind(Pattern):
    local: Local


class Ignore(Pattern):
    pass


class Equal(Pattern):
    constant: Constant


class Unpack(Pattern):
    """A tuple, or a record with its `labels` sorted."""

    items: tuple[Pattern, ...]
    labels: tuple[str, ...] = ()


class Tagged(Pattern):
    name: str
    payload: Unpack
    type: Type


class Checked(Pattern):
    """The sizes written in `annotation` are checked at run time."""

    pattern: Pattern
    annotation: Type


# Expressions


class Expr(Node):
    type: Type


class Invalid(Expr):
    """Stands for an expression that was reported."""


class Variable(Expr):
    local: Local


class Reference(Expr):
    definition: Definition
    type_arguments: tuple[Type, ...]


class Constant(Expr):
    value: bool | int | float


class Require(Expr):
    """A run-time check. Each `{}` in `message` shows one of `arguments`."""

    condition: Expr
    message: str
    arguments: tuple[Expr, ...]


class Trace(Expr):
    label: str
    value: Expr


class Aggregate(Expr):
    """A tuple, record, vector or matrix, as its type says. A matrix's items are its columns."""

    items: tuple[Expr, ...]


class ArrayLiteral(Expr):
    items: tuple[Expr, ...]


class Construct(Expr):
    name: str
    payload: Aggregate


class Field(Expr):
    subject: Expr
    name: str


class Slice(Node):
    start: Expr | None
    stop: Expr | None
    step: Expr | None


Subscript: TypeAlias = Expr | Slice


class Index(Expr):
    subject: Expr
    subscripts: tuple[Subscript, ...]


class Update(Expr):
    subject: Expr
    subscripts: tuple[Subscript, ...]
    value: Expr


class FieldUpdate(Expr):
    """With an `operator`, the new value is that function of the old one and `value`."""

    subject: Expr
    path: tuple[str, ...]
    operator: Expr | None
    value: Expr


class Range(Expr):
    operator: str
    start: Expr
    second: Expr | None
    end: Expr


class Annotated(Expr):
    """The sizes written in its type are checked at run time."""

    value: Expr


class Lambda(Expr):
    parameters: tuple[Pattern, ...]
    result_annotation: Type | None
    body: Expr
    captured: tuple[Local, ...]
    consumes: tuple[int, ...]


class Call(Expr):
    function: Expr
    arguments: tuple[Expr, ...]
    hints: dict[str, int] = field(default_factory=dict)


class Let(Expr):
    bindings: list[tuple[Pattern, Expr]]
    body: Expr


class If(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr


class Match(Expr):
    subject: Expr
    cases: list[tuple[Pattern, Expr]]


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
    initial: Expr
    form: ForCount | ForEach | While
    body: Expr
    hints: dict[str, int]


def library_name(expression: Expr) -> str:
    """The name of the library's definition that an expression is, if it is one."""
    if isinstance(expression, Reference) and expression.definition.span.source.is_library:
        return expression.definition.name
    return ""


def tail_span(expression: Expr) -> Span:
    """Where an expression's value is written, past any `let`s."""
    while isinstance(expression, Let):
        expression = expression.body
    return expression.span
