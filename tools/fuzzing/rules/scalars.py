"""Integers, booleans, vectors, sums and products, and what arrays reduce to."""

from __future__ import annotations

from fuzzing import goals
from fuzzing.goals import BOOL, I32, INTEGERS, SUM, VECTOR, Array, Goal, Integer, Product
from fuzzing.rules.monoids import affine, monoid
from fuzzing.scope import Scope, rule


def is_integer(goal: Goal) -> bool:
    return isinstance(goal, Integer)


def is_element(goal: Goal) -> bool:
    return not goals.rank(goal)


def is_exact_element(goal: Goal) -> bool:
    return is_element(goal) and goals.is_exact(goal)


def exact_type(s: Scope) -> Goal:
    element = s.element_type()
    return element if goals.is_exact(element) else I32


@rule(is_integer, 10)
def arithmetic(s: Scope, goal: Integer) -> str:
    operator = s.pick("+", "+", "-", "*", "*", "^", "&", "|", "<<", ">>", ">>>")
    return f"{s.of(goal)} {operator} {s.of(goal)}"


@rule(is_integer, 2)
def division(s: Scope, goal: Integer) -> str:
    divisor = s.of(goal)
    if not (s.draft.may_fail_anywhere and s.one_in(2)):
        divisor = f"({divisor} | 1)"
    return f"{s.of(goal)} {s.pick('/', '%', '//', '%%')} {divisor}"


@rule(is_integer, 3)
def integer_function(s: Scope, goal: Integer) -> str:
    name = goal.name
    form = s.pick(
        *("min({}, {})", "max({}, {})", "abs({})", "-{}", "!{}", "sign({})", "{} ** ({} & 3)"),
        *(f"{name}({name}.{count}({{}}))" for count in ("popc", "clz", "ctz")),
        f"{name}.mul_hi({{}}, {{}})",
    )
    return form.format(*(s.of(goal) for _ in range(form.count("{}"))))


@rule(is_integer, 2)
def conversion(s: Scope, goal: Integer) -> str:
    source = s.pick_type(*INTEGERS, BOOL)
    return f"{goal.name}.{goals.spelled(source)}({s.of(source)})"


@rule(I32)
def exact_floats(s: Scope, _: Goal) -> str:
    x, y = (f"f32({s.of(I32)} % 64 - 32)" for _ in range(2))
    form = s.pick("{} * {}", "floor({} * 0.25) - {}", "round({} * 0.5) + {}", "max({}, abs({}))")
    return f"i32({form.format(x, y)})"


@rule(I32)
def exact_float_sum(s: Scope, _: Goal) -> str:
    return f"i32(sum(map(|x| f32(x % 8), {s.of(Array(I32))})))"


@rule(I32, 2)
def length(s: Scope, _: Goal) -> str:
    return f"length({s.of(Array(s.element_type()))})"


@rule(I32)
def position_of_extreme(s: Scope, _: Goal) -> str:
    let, xs, _inner = s.let(Array(s.pick(*INTEGERS[:4])))
    return f"{let} if length({xs}) == 0 then -1 else {s.pick('argmax', 'argmin')}({xs})"


@rule(I32, 2)
def ordered_digest(s: Scope, _: Goal) -> str:
    return f"reduce({affine(Product((I32, I32)))}, map(|x| (31, x), {s.of(Array(I32))})).1"


@rule(I32)
def component(s: Scope, _: Goal) -> str:
    vector = s.of(VECTOR)
    return s.pick(f"({vector}).y", f"({vector})[{s.below(3)}]", f"dot({vector}, {s.leaf(VECTOR)})")


@rule(is_integer, 2)
def library_reduction(s: Scope, goal: Integer) -> str:
    return f"{s.pick('sum', 'sum', 'product', 'maximum', 'minimum')}({s.of(Array(goal))})"


@rule(I32)
def through_a_functor(s: Scope, _: Goal) -> str:
    return f"totals.all({s.of(Array(I32))})"


@rule(is_exact_element, 4)
def reduction(s: Scope, goal: Goal) -> str:
    operator = monoid(s, goal)
    name = "reduce_comm" if operator.commutes and s.one_in(3) else "reduce"
    return f"{name}({operator}, {s.of(Array(goal))})"


@rule(is_element, 4)
def element(s: Scope, goal: Goal) -> str:
    named = [v.text for v in s.variables if goals.satisfies(v.type, Array(goal))]
    xs = s.pick(*named[-9:]) if named and s.one_in(2) else s.of(Array(goal))
    if s.draft.may_fail_anywhere and s.one_in(2):
        return f"({xs})[{s.below(4)}]"
    return f"element_or({s.leaf(goal)}, {xs}, {s.shallow(I32)})"


@rule(is_element)
def matrix_element(s: Scope, goal: Goal) -> str:
    named = [v.text for v in s.variables if goals.satisfies(v.type, Array(Array(goal)))]
    rows = s.pick(*named[-9:]) if named else s.of(Array(Array(goal)))
    return f"cell_or({s.leaf(goal)}, {rows}, {s.shallow(I32)}, {s.shallow(I32)})"


@rule(BOOL, 12)
def comparison(s: Scope, _: Goal) -> str:
    if s.one_in(2):
        return f"{s.of(I32)} % {s.pick(2, 3, 5)} {s.pick('==', '!=', '<=')} 1"
    goal = s.pick(I32, I32, *INTEGERS)
    return f"{s.of(goal)} {s.pick('<', '<=', '>', '>=', '!=')} {s.of(goal)}"


@rule(BOOL, 2)
def equality(s: Scope, _: Goal) -> str:
    element = exact_type(s)
    goal = s.pick(element, Array(element))
    return f"{s.of(goal)} {s.pick('==', '!=')} {s.of(goal)}"


@rule(BOOL, 3)
def logic(s: Scope, _: Goal) -> str:
    return f"{s.of(BOOL)} {s.pick('&&', '||', '&& !')} {s.of(BOOL)}"


@rule(BOOL, 2)
def quantifier(s: Scope, _: Goal) -> str:
    element = s.element_type()
    return f"{s.pick('all', 'any')}({s.function([element], BOOL)}, {s.of(Array(element))})"


@rule(VECTOR, 12)
def vector(s: Scope, _: Goal) -> str:
    forms: tuple[tuple[str, list[Goal]], ...] = (
        ("@[{}, {}, {}]", [I32, I32, I32]),
        ("{} * {}", [VECTOR, VECTOR]),
        ("{} - {}", [VECTOR, I32]),
        ("max({}, {})", [VECTOR, VECTOR]),
        ("({}).zxx", [VECTOR]),
        ("{} with .zx += ({}).xy", [VECTOR, VECTOR]),
    )
    form, parts = s.pick(*forms)
    return form.format(*map(s.of, parts))


@rule(SUM, 10)
def constructor(s: Scope, _: Goal) -> str:
    if s.one_in(2):
        return f"#line({s.of(I32)}) : shape"
    return f"#box({s.of(I32)}, {s.of(Integer('u8'))}) : shape"


@rule(lambda goal: isinstance(goal, Product), 14)
def product(s: Scope, goal: Product) -> str:
    return goal.of([s.of(part) for part in goal.parts])


@rule(lambda goal: isinstance(goal, Product) and goal.is_record and is_element(goal), 3)
def field_update(s: Scope, goal: Product) -> str:
    return f"{s.of(goal)} with q = {s.of(goal.parts[1])}"
