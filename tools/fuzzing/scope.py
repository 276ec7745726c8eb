"""Writes an expression of a given type, from the variables in reach and a table of rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, TypeAlias, TypeVar

from fuzzing import goals
from fuzzing.goals import BOOL, I32, INTEGERS, REAL, SUM, VECTOR, Array, Goal, Product
from fuzzing.marks import mark

T = TypeVar("T")
Write: TypeAlias = Callable[["Scope", Any], str]


@dataclass(frozen=True, slots=True)
class Rule:
    applies: Callable[[Goal], bool]
    write: Write
    weight: int


RULES: list[Rule] = []

_CONSTANTS = ("2i32", "0i32", "1i32", "7i32", "(-3i32)", "i32.highest")
_TO_I32: dict[Goal, str] = {BOOL: "i32.bool({})", VECTOR: "({0}.x - {0}.z)", SUM: "area({})"}
_FROM_I32: dict[Goal, str] = {
    BOOL: "({} % 3 != 1)",
    REAL: "(f32({} % 13) * 0.14 - 0.9)",
    VECTOR: "@[{}, 2, -1]",
    SUM: "shape_of({})",
}


def rule(wanted: Goal | Callable[[Goal], bool], weight: int = 1) -> Callable[[Write], Write]:
    """Add a way to write one goal, or all those that pass a test."""

    def applies(goal: Goal) -> bool:
        return bool(wanted(goal) if callable(wanted) else goal == wanted)

    def register(write: Write) -> Write:
        RULES.append(Rule(applies, write, weight))
        return write

    return register


@dataclass(frozen=True, slots=True)
class Variable:
    text: str
    type: Goal
    is_costly: bool = False  # too long to traverse here, though it may be indexed


@dataclass(frozen=True, slots=True)
class Helper:
    name: str
    parameters: tuple[Goal, ...]
    result: Goal
    nesting: int
    definition: str


class TooLong(Exception):
    """The program has outgrown its room, so there is no point in finishing it."""


@dataclass(slots=True)
class Draft:
    """What all the scopes of one program share."""

    random: Random
    room: int  # for expressions
    is_small: bool
    has_reals: bool
    may_fail_anywhere: bool
    names: int = 0
    helpers: list[Helper] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Scope:
    """`nesting` is how many more repeated bodies may each traverse the arrays around them."""

    draft: Draft
    depth: int
    nesting: int
    variables: tuple[Variable, ...] = ()

    def pick(self, *options: T) -> T:
        return self.draft.random.choice(options)

    def pick_type(self, *options: Goal) -> Goal:
        return self.pick(*options)

    def one_in(self, count: int) -> bool:
        return self.pick(*range(count)) == count - 1

    def name(self, stem: str = "v") -> str:
        self.draft.names += 2 if self.draft.names in (7, 15, 31, 63) else 1  # `f32` is a type
        return f"{stem}{self.draft.names}"

    def knowing(self, text: str, type_: Goal) -> Scope:
        scope = replace(self, variables=(*self.variables, Variable(text, type_)))
        if isinstance(type_, Product):
            for name, part in zip(type_.fields, type_.parts, strict=True):
                scope = scope.knowing(f"{text}.{name}", part)
        return scope

    def bind(self, type_: Goal) -> tuple[str, Scope]:
        name = self.name()
        return name, self.knowing(name, type_)

    def let(self, goal: Goal) -> tuple[str, str, Scope]:
        """The text `let name = … in`, the name, and the scope that follows."""
        name, scope = self.bind(goal)
        return f"let {name} = {self.of(goal)} in", name, scope

    def repeated(self) -> Scope:
        """The scope of code that runs once for each element of an array."""
        if self.nesting:
            return replace(self, nesting=self.nesting - 1)
        kept = (v for v in self.variables if isinstance(v.type, Array) or not goals.rank(v.type))
        return replace(
            self, variables=tuple(replace(v, is_costly=isinstance(v.type, Array)) for v in kept)
        )

    def function(self, parameters: Sequence[Goal], result: Goal) -> str:
        """A lambda to apply to each element of an array."""
        scope, names = self.repeated(), []
        for parameter in parameters:
            name, scope = scope.bind(parameter)
            names.append(name)
        return f"|{', '.join(names)}| {scope.of(result)}"

    def element_type(self) -> Goal:
        """A type with no arrays in it, most often one of which there is an array to hand."""
        known = [v.type.element for v in self.variables if isinstance(v.type, Array)]
        known = [element for element in known if not goals.rank(element)]
        if known and not self.one_in(3):
            return self._recent(known)
        if self.one_in(4):
            parts = tuple(self._scalar_type() for _ in range(self.pick(2, 2, 3)))
            return Product(parts, is_record=self.one_in(2))
        return self._scalar_type()

    def _scalar_type(self) -> Goal:
        reals = [REAL] * 12 * self.draft.has_reals
        return self.pick_type(*[I32] * 8, *INTEGERS, BOOL, BOOL, VECTOR, SUM, *reals)

    def source_type(self, goal: Goal) -> Goal:
        """An element type from which to compute `goal`."""
        return self.element_type() if goals.is_exact(goal) or self.one_in(3) else REAL

    def any_type(self) -> Goal:
        element = self.element_type()
        array = Array(element)
        return self.pick_type(element, array, array, array, Array(array), Product((array, I32)))

    def of(self, goal: Goal) -> str:
        self.draft.room -= 1
        if self.draft.room < 0:
            raise TooLong
        if self.depth <= 0 or (self._matching(goal) and self.one_in(10)):
            text = self.leaf(goal)
        else:
            rules = [each for each in RULES if each.applies(goal) for _ in range(each.weight)]
            inner = replace(self, depth=self.depth - self.pick(1, 1, 2))
            text = f"({self.pick(*rules).write(inner, goal)})"
        return mark(goals.simplest(goal), text)

    def shallow(self, goal: Goal) -> str:
        """An expression that plays a small part, such as an index."""
        return replace(self, depth=min(self.depth, 1)).of(goal)

    def below(self, bound: int | str) -> str:
        return f"({self.shallow(I32)} % {bound})"

    def _matching(self, goal: Goal) -> list[Variable]:
        return [variable for variable in self.variables if goals.satisfies(variable.type, goal)]

    def _recent(self, options: list[T]) -> T:
        return self.pick(*options[-20:], *options[-3:] * 2, *options[-1:] * 4)

    def leaf(self, goal: Goal) -> str:
        """A variable, or little more. It favours recent ones, so that few bindings go unused."""
        if (found := self._matching(goal)) and self.one_in(2):
            return _traversable(self._recent(found))
        if isinstance(goal, Product):
            return goal.of([self.leaf(part) for part in goal.parts])
        if isinstance(goal, Array):
            return self._array_leaf(goal)
        sources = self._sources(goal, self.variables)
        if sources and not self.one_in(8):
            return _converted(self._recent(sources), goal)
        return _converted(Variable(self.pick(*_CONSTANTS), I32), goal)

    def _sources(self, goal: Goal, variables: Sequence[Variable]) -> list[Variable]:
        """Nothing exact may come from reals. Reals mostly do, so that they have derivatives."""
        exact = [v for v in variables if goals.is_exact(v.type)]
        reals = [v for v in variables if not goals.is_exact(v.type)]
        return exact if goals.is_exact(goal) or not reals or self.one_in(6) else reals

    def _array_leaf(self, goal: Array) -> str:
        arrays = [v for v in self.variables if isinstance(v.type, Array)]
        if goal.like is not None:
            arrays = [v for v in arrays if goal.like == v.text and not v.is_costly]
        arrays = self._sources(goal, arrays)
        numbers = f"indices({goal.like})" if goal.like else f"iota({self.leaf(I32)} % 6)"
        source = self._recent(arrays) if arrays else Variable(numbers, Array(I32))
        assert isinstance(source.type, Array)
        if goals.satisfies(source.type, Array(goal.element)):
            return _traversable(source)
        reals = tuple(v for v in self.variables if v.type == REAL)
        x, scope = replace(self, variables=reals).bind(source.type.element)
        if isinstance(goal.element, Array):
            element = f"[{scope.leaf(goal.element.element)}, {scope.leaf(goal.element.element)}]"
        else:
            element = scope.leaf(goal.element)
        return f"map(|{x}| {element}, {_traversable(source)})"


def _traversable(variable: Variable) -> str:
    if not variable.is_costly:
        return variable.text
    few = f"few({variable.text})"
    return few if goals.rank(variable.type) == 1 else f"map(|row| few(row), {few})"


def _converted(variable: Variable, goal: Goal) -> str:
    """A scalar, vector or sum that depends on `variable`."""
    text, type_ = variable.text, variable.type
    if type_ == goal:
        return text
    if isinstance(type_, Product):
        usable = [k for k, part in enumerate(type_.parts) if goals.is_exact(part) or goal == REAL]
        return _converted(
            Variable(f"{text}.{type_.fields[usable[0]]}", type_.parts[usable[0]]), goal
        )
    if isinstance(type_, Array) and goal in (I32, REAL):
        each = _converted(Variable("each", type_.element), goal)
        return (
            f"{'sum' if goal == I32 else 'average'}(map(|each| {each}, {_traversable(variable)}))"
        )
    if goal == I32:
        return _TO_I32.get(type_, "i32({})").format(text)
    return _FROM_I32.get(goal, f"{goals.spelled(goal)}({{}})").format(_converted(variable, I32))
