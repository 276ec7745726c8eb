"""The state of checking one declaration."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from wyn.base.limits import MAX_NESTING
from wyn.base.source import Span
from wyn.errors import CompileError
from wyn.front.syntax import ast
from wyn.front.syntax.actions import too_deep
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.front.types.consumption import Consumption
from wyn.front.types.mentions import mention
from wyn.front.types.model import Type
from wyn.front.types.scopes import Module
from wyn.front.types.solver import Solver

Rules: TypeAlias = "Mapping[type[ast.Expr], Callable[[Context, Any], core.Expr]]"


@dataclass(slots=True)
class Context:
    """`rules` has the typing rule of each kind of expression."""

    scope: Module
    rules: Rules = field(default_factory=dict)
    name: str = ""
    solver: Solver = field(default_factory=Solver)
    type_parameters: dict[str, t.Param] = field(default_factory=dict)
    locals: dict[str, core.Local] = field(default_factory=dict)
    sizes: dict[core.Local, t.Size] = field(default_factory=dict)
    captures: list[dict[core.Local, None]] = field(default_factory=list)  # of each open lambda
    repeat_depth: int = 0
    hints: dict[str, int] = field(default_factory=dict)  # waiting for their loop
    afterwards: list[Callable[[], None]] = field(default_factory=list)  # once types are known
    holes: list[core.Expr] = field(default_factory=list)
    folds: list[core.Fold] = field(default_factory=list)
    consumption: Consumption = field(init=False)
    _shadowed: list[tuple[str, core.Local | None]] = field(default_factory=list)
    _depth: int = 0

    def __post_init__(self) -> None:
        self.consumption = Consumption(self.solver.errors)

    def report(self, error: CompileError) -> None:
        self.solver.errors.append(error)

    def infer(self, node: ast.Expr) -> core.Expr:
        self._depth += 1
        try:
            if self._depth > MAX_NESTING:
                raise too_deep(node.span)
            expression = self.rules[type(node)](self, node)
            mention(node.span, expression)
            return expression
        except CompileError as error:
            self.report(error)
            return core.Invalid(node.span, t.POISON)
        finally:
            self._depth -= 1

    def check(self, node: ast.Expr, expected: Type, role: str) -> core.Expr:
        expression = self.infer(node)
        self.solver.expect(expression.type, expected, core.tail_span(expression), role)
        return expression

    def declare(self, name: str, span: Span, type_: Type) -> core.Local:
        local = core.Local(name, span, type_, len(self.captures), self.repeat_depth)
        self._shadowed.append((name, self.locals.get(name)))
        self.locals[name] = local
        mention(span, local, name, declares=True)
        return local

    def capture(self, local: core.Local) -> None:
        for captured in self.captures[local.lambda_depth :]:
            captured[local] = None

    @contextmanager
    def nested(self, *, repeats: bool = False) -> Iterator[None]:
        """A scope for variables. It `repeats` if its code may run more than once."""
        mark = len(self._shadowed)
        self.repeat_depth += repeats
        try:
            yield
        finally:
            self.repeat_depth -= repeats
            while len(self._shadowed) > mark:
                name, outer = self._shadowed.pop()
                if outer is None:
                    del self.locals[name]
                else:
                    self.locals[name] = outer

    def take_hints(self) -> dict[str, int]:
        hints, self.hints = self.hints, {}
        return hints


def check_distinct(cx: Context, named: Any, noun: str, sigil: str = "") -> None:
    """Report each of some nodes, which have names and spans, that repeats an earlier name."""
    seen = set()
    for node in named:
        if node.name in seen:
            cx.report(CompileError(f"the {noun} `{sigil}{node.name}` appears twice", node.span))
        seen.add(node.name)
