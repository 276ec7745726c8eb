"""Floats from -1 to 1, with slopes of about that size, and their derivatives."""

from __future__ import annotations

from fuzzing.goals import REAL, Array, Goal
from fuzzing.rules.arrays import is_flat, targets
from fuzzing.rules.control import hint
from fuzzing.scope import Scope, rule

_SMOOTH = (
    *("({} + {}) * 0.5", "({} - {}) * 0.5", "{} * {}", "sin({} + {})", "tanh({} + {})", "-{}"),
    *("{} / (2.0 + {})", "exp({} - 1.0)", "log(1.5 + {})", "sqrt(2.0 + {}) - 1.0", "{} ** 2.0"),
    *("mix({}, {}, 0.25)", "atan2({}, 2.0 + {})", "dot(@[{}, 0.5], @[0.5, {}])"),
    *("custom_vjp(|x: f32| sin(x), |x, dy| cos(x) * dy, {})", "{} * stop_gradient({})"),
)
# Among many values some would lie so close to a kink that rounding picks the slope.
_KINKED = ("max({}, {})", "min({}, {})", "abs({})")
_COMPOSE = "|f, g| (f.0 * g.0, f.1 * g.0 + g.1), (1.0f32, 0.0f32)"


def holds_reals(goal: Goal) -> bool:
    return is_flat(goal) and isinstance(goal, Array) and goal.element == REAL


@rule(REAL, 22)
def formula(s: Scope, _: Goal) -> str:
    form = s.pick(*_SMOOTH, *_KINKED * s.draft.is_small)
    return form.format(*(s.of(REAL) for _ in range(form.count("{}"))))


@rule(REAL, 9)
def real_reduction(s: Scope, _: Goal) -> str:
    forms = ["average({})", "average({})", f"reduce({_COMPOSE}, contractions({{}})).1"]
    if s.draft.is_small:
        forms += ["product(few({}))", "reduce(f32.max, -1.0, map(|x| x * 0.9, {}))"]
    return s.pick(*forms).format(s.of(Array(REAL)))


@rule(REAL, 2)
def derivative(s: Scope, _: Goal) -> str:
    x, inner = s.bind(REAL)
    form = s.pick("grad({}, {})", "jvp({}, {}, 0.5)", "vjp({}, {}, 0.5)")
    return f"tanh({form.format(f'|{x}: f32| {inner.of(REAL)}', s.of(REAL))})"


@rule(holds_reals, 2)
def gradient(s: Scope, goal: Array) -> str:
    xs, inner = s.bind(goal)
    return f"map(|x| tanh(x), grad(|{xs}| {inner.of(REAL)}, {s.of(goal)}))"


@rule(holds_reals, 4)
def real_scan(s: Scope, goal: Array) -> str:
    if s.one_in(2):
        return f"map((.1), scan({_COMPOSE}, contractions({s.of(goal)})))"
    let, xs, _ = s.let(goal)
    return f"{let} map((/ f32(length({xs}))), cumsum({xs}))"


@rule(Array(REAL), 3)
def recurrence(s: Scope, goal: Array) -> str:
    name, drive = s.pick("scan_carry", "scan_carry_rev"), s.name("f")
    step = f"|h, x| (tanh(0.5 * h + {drive}(x)), h * x)"
    return (
        f"let {drive} = {s.function([REAL], REAL)} in"
        f" ({hint(s)}{name}({step}, {s.shallow(REAL)}, steps({s.of(goal)}))).1"
    )


@rule(holds_reals, 2)
def relaxing_in_place(s: Scope, goal: Array) -> str:
    xs = s.name()
    return (
        f"let {xs} = {s.of(goal)} in {hint(s)}loop {xs} for i < length(steps({xs})) do"
        f" {xs} with [i] = 0.5 * ({xs}[i / 2] * {s.leaf(REAL)} + sin({xs}[i]))"
    )


@rule(holds_reals, 3)
def real_histogram(s: Scope, goal: Array) -> str:
    let, bins, inner = s.let(goal)
    second, vs, inner = inner.let(Array(REAL))
    totals = f"reduce_by_index({bins}, (+), 0.0, {targets(inner, bins, vs)}, {vs})"
    return f"{let} {second} map((/ f32(1 + length({vs}))), {totals})"


@rule(Array(Array(REAL)), 4)
def real_matrix_product(s: Scope, goal: Array) -> str:
    let, rows, _ = s.let(goal)
    others = rows if s.nesting else f"few({rows})"
    return f"{let} map(|one| map(|other| average(map2((*), one, other)), {others}), {rows})"
