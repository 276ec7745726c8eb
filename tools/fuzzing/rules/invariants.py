"""Work under a branch that does not depend on the operator or loop around it.

Hoisting it must neither raise an error that the branch would avoid, nor lose one.
"""

from __future__ import annotations

from fuzzing.goals import BOOL, I32, Array, Goal
from fuzzing.rules.arrays import is_flat
from fuzzing.rules.control import anything
from fuzzing.scope import Scope, rule


def _guarded(s: Scope, inner: Scope, goal: Goal) -> str:
    """`s` is the scope outside the repeated code, and `inner` the one inside."""
    numbers, k = s.name(), s.name()
    guard, risk = s.pick(
        (f"{k} >= 0 && {k} < length({numbers})", f"{numbers}[{k}]"),
        (f"length({numbers}) > 0", f"sum(map(|x| x - {numbers}[0], {numbers}))"),
        (f"{k} != 0", f"sum(map(|x| x / {k}, {numbers}))"),
        (f"{k} >= 0", f"sum(iota({k}))"),
        (f"{k} > 0", f"assert({k} > 0, maximum(cumsum({numbers})))"),
        (f"{k} >= 0 && {k} <= length({numbers})", f"sum({numbers}[{k}..])"),
    )
    if s.draft.may_fail_anywhere and s.one_in(2):
        guard = "true"
    found, taken = inner.bind(I32)
    work, taken = taken.bind(kind := s.source_type(goal))
    condition = s.pick("{} && {}", "{1} && {0}").format(inner.shallow(BOOL), guard)
    return (
        f"let {numbers} = {s.shallow(Array(I32))} in let {k} = {s.below(9)} - 2 in"
        f" if {condition} then let {found} = {risk} in let {work} = {s.of(kind)} in"
        f" {taken.of(goal)} else {inner.shallow(goal)}"
    )


@rule(is_flat, 3)
def invariant_in_a_map(s: Scope, goal: Array) -> str:
    source = s.source_type(goal)
    x, inner = s.repeated().bind(source)
    # The oracle does not hoist, so even the invariant work must be cheap enough to repeat.
    body = _guarded(s.repeated(), inner, goal.element)
    return f"map(|{x}| {body}, {s.of(Array(source, goal.like))})"


@rule(anything)
def invariant_in_a_loop(s: Scope, goal: Goal) -> str:
    carry, inner = s.bind(goal)
    index, inner = inner.bind(I32)
    return f"loop {carry} = {s.of(goal)} for {index} < {s.below(4)} do {_guarded(s, inner, goal)}"
