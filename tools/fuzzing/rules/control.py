"""Bindings, branches, loops and functions, which can give a value of almost any type."""

from __future__ import annotations

from dataclasses import replace

from fuzzing import goals
from fuzzing.goals import BOOL, I32, SUM, Array, Goal, Integer, Product
from fuzzing.rules.scalars import is_element, is_exact_element
from fuzzing.scope import Helper, Scope, rule


def anything(_: Goal) -> bool:
    return True


def has_free_length(goal: Goal) -> bool:
    return not isinstance(goal, Array) or goal.like is None


def hint(s: Scope) -> str:
    return s.pick("", "", "", "#[unroll(2)] ", "#[unroll(3)] ", "#[checkpoint(2)] ")


@rule(anything, 5)
def binding(s: Scope, goal: Goal) -> str:
    let, _, inner = s.let(s.pick(goal, s.any_type()))
    return f"{let} {inner.of(goal)}"


@rule(anything)
def unpacking(s: Scope, goal: Goal) -> str:
    pair = Product((s.element_type(), s.any_type()), is_record=s.one_in(2))
    first, inner = s.bind(pair.parts[0])
    second, inner = inner.bind(pair.parts[1])
    return f"let {pair.of([first, second])} = {s.of(pair)} in {inner.of(goal)}"


@rule(anything, 3)
def branch(s: Scope, goal: Goal) -> str:
    return f"if {s.shallow(BOOL)} then {s.of(goal)} else {s.of(goal)}"


@rule(anything)
def matching(s: Scope, goal: Goal) -> str:
    (x, line), (y, box) = s.bind(I32), s.bind(Integer("u8"))
    return (
        f"match ({s.shallow(SUM)} : shape) case #line({x}) -> {line.of(goal)}"
        f" case #box({s.pick('_', '1')}, {y}) -> {box.of(goal)} case _ -> {s.shallow(goal)}"
    )


@rule(anything)
def assertion(s: Scope, goal: Goal) -> str:
    doubt = "" if s.draft.may_fail_anywhere else f" || {s.leaf(I32)} % 2 < 2"
    return f"assert({s.shallow(BOOL)}{doubt}, {s.of(goal)})"


@rule(anything, 2)
def short_loop(s: Scope, goal: Goal) -> str:
    carry, inner = s.bind(goal)
    index, inner = inner.bind(I32)
    count = s.pick("2", s.below(4), f"{s.below(5)} - 1")
    return f"{hint(s)}loop {carry} = {s.of(goal)} for {index} < {count} do {inner.of(goal)}"


@rule(anything)
def while_loop(s: Scope, goal: Goal) -> str:
    carry, inner = s.bind(goal)
    fuel, inner = inner.bind(I32)
    return (
        f"(loop ({carry}, {fuel}) = ({s.of(goal)}, {s.below(8)})"
        f" while {fuel} > 0 && {inner.shallow(BOOL)} do ({inner.of(goal)}, {fuel} / 2)).0"
    )


@rule(anything)
def swapping_loop(s: Scope, goal: Goal) -> str:
    first, inner = s.bind(goal)
    second, inner = inner.bind(goal)
    return (
        f"(loop ({first}, {second}) = ({s.of(goal)}, {s.shallow(goal)}) for _ < {s.below(4)}"
        f" do ({second}, {s.pick(first, inner.of(goal))})).{s.pick(0, 1)}"
    )


@rule(is_exact_element, 2)
def fold(s: Scope, goal: Goal) -> str:
    element = s.element_type()
    start, xs = s.shallow(goal), f"steps({s.of(Array(element))})"
    if s.one_in(2):
        return f"foldl({s.function([goal, element], goal)}, {start}, {xs})"
    carry, inner = s.repeated().bind(goal)
    x, inner = inner.bind(element)
    return f"{hint(s)}loop {carry} = {start} for {x} in {xs} do {inner.of(goal)}"


@rule(has_free_length, 3)
def call(s: Scope, goal: Goal) -> str:
    known = [h for h in s.draft.helpers if h.result == goal and h.nesting <= s.nesting]
    if known and not s.one_in(3):
        helper = s.pick(*known[-5:])
    else:
        helper = define(s, (I32, s.pick(goal, s.any_type()), Array(s.source_type(goal))), goal)
    *first, last = (s.of(parameter) for parameter in helper.parameters)
    if s.one_in(4):
        return f"{last} |> {helper.name}({', '.join(first)})"
    return f"{helper.name}({', '.join([*first, last])})"


def define(s: Scope, parameters: tuple[Goal, ...], goal: Goal) -> Helper:
    inner, declared = replace(s, variables=()), []
    for parameter in parameters:
        name, inner = inner.bind(parameter)
        declared.append(f"{name}: {goals.spelled(parameter)}")
    name, result = s.name("helper"), s.pick("", f" {goals.spelled(goal)}")
    definition = f"def {name}({', '.join(declared)}){result} =\n  {inner.of(goal)}"
    s.draft.helpers.append(Helper(name, parameters, goal, s.nesting, definition))
    return s.draft.helpers[-1]


@rule(anything)
def closure(s: Scope, goal: Goal) -> str:
    parameter, name = s.element_type(), s.name("f")
    x, inner = s.bind(parameter)
    calls = [f"{name}({s.shallow(parameter)})" for _ in range(2)]
    return f"let {name}({x}) = {inner.of(goal)} in if {s.leaf(BOOL)} then {' else '.join(calls)}"


@rule(is_element)
def higher_order(s: Scope, goal: Goal) -> str:
    if s.one_in(2):
        return f"twice({s.function([goal], goal)}, {s.of(goal)})"
    middle = s.element_type()
    return f"compose({s.function([middle], goal)}, {s.function([I32], middle)})({s.of(I32)})"
