"""Operators and math functions on whole arrays, products, and arrays of indices."""

from __future__ import annotations

from fuzzing.goals import I32, INTEGERS, REAL, Array, Goal, Integer
from fuzzing.rules.arrays import is_flat
from fuzzing.scope import Scope, rule

_EXACT = (
    *("{a} + {b}", "{b} - {a}", "{a} * {x} ^ {b}", "{x} - {a} * {a}", "{a} / ({b} | 1)"),
    *("max({a}, {x})", "min({b}, {a})", "-{a} >> {b}", "abs({a}) & {b}", "{a} ** 2"),
)
_SMOOTH = (
    *("({a} + {b}) * 0.5", "{a} * {b} * {x}", "tanh({x} - {a})", "sin({b} + {a})", "-{a}"),
    *("{a} / (2.0 + {b})", "exp({a} - 1.0)", "mix({a}, {b}, 0.25)", "{a} ** 2.0"),
)


def _number_in(goal: Goal) -> Goal | None:
    if isinstance(goal, Array):
        return _number_in(goal.element)
    return goal if isinstance(goal, Integer) or goal == REAL else None


@rule(lambda goal: isinstance(goal, Array) and _number_in(goal) is not None, 9)
def elementwise(s: Scope, goal: Array) -> str:
    number = _number_in(goal)
    assert number is not None
    let, a, inner = s.let(goal)
    if is_flat(goal):
        b = inner.of(Array(number, a))
    else:
        b = s.pick(f"reverse({a})", f"map(reverse, {a})", f"rotate({inner.shallow(I32)}, {a})")
    form = s.pick(*_SMOOTH if number == REAL else _EXACT)
    return f"{let} {form.format(a=a, b=b, x=inner.shallow(number))}"


@rule(lambda goal: isinstance(goal, Array) and isinstance(goal.element, Integer))
def converting(s: Scope, goal: Array) -> str:
    assert isinstance(goal.element, Integer)
    return f"{goal.element.name}({s.of(Array(s.pick(*INTEGERS), goal.like))})"


def _scaled(product: str, terms: str, number: Goal) -> str:
    return f"({product}) / f32(max(length({terms}), 1))" if number == REAL else product


@rule(lambda goal: goal in (I32, REAL), 2)
def inner_product(s: Scope, goal: Goal) -> str:
    let, xs, inner = s.let(Array(goal))
    return f"{let} {_scaled(f'{xs} @ {inner.of(Array(goal, xs))}', xs, goal)}"


@rule(lambda goal: goal in (Array(I32), Array(REAL)), 3)
def matrix_times_vector(s: Scope, goal: Array) -> str:
    let, rows, inner = s.let(Array(goal))
    first, column = s.name(), f"map(|_| 0i32, {rows})"
    xs = inner.knowing(first, Array(I32, first)).of(Array(goal.element, first))
    product = s.pick(f"{xs} @ {rows}", f"transpose({rows}) @ {xs}")
    return f"{let} let {first} = {column} in {_scaled(product, rows, goal.element)}"


@rule(lambda goal: goal in (Array(Array(I32)), Array(Array(REAL))), 3)
def matrix_times_matrix(s: Scope, goal: Array) -> str:
    let, rows, _ = s.let(goal)
    number, others = _number_in(goal), rows if s.nesting else f"few({rows})"
    assert number is not None
    return f"{let} {_scaled(f'{rows} @ transpose({others})', f'transpose({rows})', number)}"


@rule(lambda goal: isinstance(goal, Array) and goal.like is None, 3)
def gathering(s: Scope, goal: Array) -> str:
    let, xs, inner = s.let(goal)
    numbers = inner.of(Array(I32)) if is_flat(goal) else f"few({inner.of(Array(I32))})"
    bound = f"(length({xs}) + {int(s.draft.may_fail_anywhere)})"
    return f"{let} if length({xs}) == 0 then {xs} else {xs}[{numbers} % {bound}]"
