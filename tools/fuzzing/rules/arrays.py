"""Arrays of elements: the parallel operators, views and updates."""

from __future__ import annotations

from fuzzing import goals
from fuzzing.goals import BOOL, I32, Array, Goal, Integer, Product
from fuzzing.rules.control import hint
from fuzzing.rules.monoids import affine, monoid
from fuzzing.rules.scalars import exact_type
from fuzzing.scope import Scope, rule


def is_array(goal: Goal) -> bool:
    return isinstance(goal, Array)


def is_free(goal: Goal) -> bool:
    return isinstance(goal, Array) and goal.like is None


def is_flat(goal: Goal) -> bool:
    return isinstance(goal, Array) and goals.rank(goal) == 1


def is_flat_and_free(goal: Goal) -> bool:
    return is_flat(goal) and is_free(goal)


def is_flat_and_exact(goal: Goal) -> bool:
    return is_flat(goal) and goals.is_exact(goal)


def holds_integers(goal: Goal) -> bool:
    return isinstance(goal, Array) and isinstance(goal.element, Integer)


def as_long(s: Scope, goal: Array, element: Goal) -> str:
    return s.of(Array(element, goal.like))


@rule(is_flat, 9)
def mapping(s: Scope, goal: Array) -> str:
    source = s.source_type(goal)
    name = s.pick("map", "map", "apply_all")
    return f"{name}({s.function([source], goal.element)}, {as_long(s, goal, source)})"


@rule(is_flat, 4)
def mapping_two(s: Scope, goal: Array) -> str:
    first, second = s.source_type(goal), s.element_type()
    let, xs, inner = s.let(Array(first, goal.like))
    ys = inner.of(Array(second, xs))
    if s.one_in(3):
        function = inner.function([Product((first, second))], goal.element)
        return f"{let} map({function}, zip({xs}, {ys}))"
    return f"{let} map2({inner.function([first, second], goal.element)}, {xs}, {ys})"


@rule(is_flat)
def unzipping(s: Scope, goal: Array) -> str:
    return f"unzip({as_long(s, goal, Product((s.element_type(), goal.element)))}).1"


@rule(is_flat, 2)
def tabulating(s: Scope, goal: Array) -> str:
    size = f"length({goal.like})" if goal.like else _size(s)
    if s.one_in(3):
        return f"replicate({size}, {s.of(goal.element)})"
    return f"tabulate({size}, {s.function([I32], goal.element)})"


def _size(s: Scope) -> str:
    if s.one_in(2):
        return f"length({s.leaf(Array(I32))})"
    return s.below(7) + " - 1" * (s.draft.may_fail_anywhere and s.one_in(2))


@rule(is_flat, 2)
def stencil(s: Scope, goal: Array) -> str:
    source = s.source_type(goal)
    let, xs, inner = s.let(Array(source, goal.like))
    beside = s.pick("max(i - 1, 0)", f"(i + 1) % length({xs})", "i / 2", f"length({xs}) - 1 - i")
    combine = inner.function([source, source], goal.element)
    return f"{let} let near = {combine} in map(|i| near({xs}[i], {xs}[{beside}]), indices({xs}))"


@rule(is_flat_and_exact, 4)
def scanning(s: Scope, goal: Array) -> str:
    return f"scan({monoid(s, goal.element)}, {s.of(goal)})"


@rule(lambda goal: isinstance(goal, Array) and goal.element == I32, 2)
def running_digest(s: Scope, goal: Array) -> str:
    return f"map((.1), scan({affine(Product((I32, I32)))}, map(|x| (31, x), {s.of(goal)})))"


@rule(holds_integers)
def library_scan(s: Scope, goal: Array) -> str:
    return f"{s.pick('cumsum', 'cumprod', 'cummax', 'cummin', 'sort')}({s.of(goal)})"


@rule(is_flat_and_exact)
def segmented(s: Scope, goal: Array) -> str:
    let, xs, inner = s.let(goal)
    name = "segmented_reduce" if goal.like is None and s.one_in(2) else "segmented_scan"
    return f"{let} {name}({monoid(s, goal.element)}, {inner.shallow(Array(BOOL, xs))}, {xs})"


@rule(is_flat_and_free, 2)
def carry_scan(s: Scope, goal: Array) -> str:
    carry, source = exact_type(s), s.source_type(goal)
    step = s.function([carry, source], Product((carry, goal.element)))
    name = s.pick("scan_carry", "scan_carry_rev")
    return f"({hint(s)}{name}({step}, {s.shallow(carry)}, steps({s.of(Array(source))}))).1"


@rule(is_array, 3)
def permuting(s: Scope, goal: Array) -> str:
    xs = s.of(goal)
    return s.pick(f"reverse({xs})", f"rotate({s.shallow(I32)}, {xs})", f"copy({xs})")


@rule(is_flat)
def sorting(s: Scope, goal: Array) -> str:
    return f"sort_by_key({s.function([goal.element], I32)}, {s.of(goal)})"


@rule(is_free, 3)
def slicing(s: Scope, goal: Array) -> str:
    let, xs, inner = s.let(goal)
    cut = inner.below(f"(length({xs}) + {1 + s.draft.may_fail_anywhere})")
    form = s.pick(
        "{0}[{1}..]", "{0}[..{1}]", "{0}[{1} / 2..{1}]", "take({1}, {0})", "drop({1}, {0})"
    )
    return f"{let} let cut = {cut} in {form.format(xs, 'cut')}"


@rule(is_free, 3)
def filtering(s: Scope, goal: Array) -> str:
    arguments = f"{s.function([goal.element], BOOL)}, {s.of(goal)}"
    return f"partition({arguments}).{s.pick(0, 1)}" if s.one_in(3) else f"filter({arguments})"


@rule(is_flat_and_free, 2)
def joining(s: Scope, goal: Array) -> str:
    return f"{s.of(goal)} ++ {s.of(goal)}"


@rule(is_flat_and_free)
def listing(s: Scope, goal: Array) -> str:
    return f"[{', '.join(s.shallow(goal.element) for _ in range(s.pick(1, 2, 3, 5)))}]"


@rule(Array(I32))
def counting(s: Scope, goal: Array) -> str:
    form = s.pick("iota({})", "2..<{}", "1...{}", "{}..>0", "0..3..<{}")
    return f"argsort({s.of(goal)})" if s.one_in(4) else form.format(f"({_size(s)})")


@rule(is_flat_and_free)
def expanding(s: Scope, goal: Array) -> str:
    get = s.function([I32, I32], goal.element)
    return f"expand(|x| x % 3, {get}, {s.of(Array(I32))})"


@rule(is_flat, 3)
def updating(s: Scope, goal: Array) -> str:
    """Half the time, the old array is read again afterwards."""
    let, xs, inner = s.let(goal)
    at = inner.below(f"length({xs})")
    new = f"if length({xs}) == 0 then {xs} else {xs} with [{at}] = {inner.of(goal.element)}"
    if s.one_in(4):
        half = f"length({xs}) / 2"
        new = f"{xs} with [0..{half}] = {xs}[length({xs}) - {half}..]"
    return f"{let} {_with_old_value(inner, new, xs, goal.element)}"


def _with_old_value(s: Scope, new: str, old: str, element: Goal) -> str:
    return f"map2({s.function([element] * 2, element)}, ({new}), {old})" if s.one_in(2) else new


@rule(is_flat_and_exact, 2)
def updating_in_a_loop(s: Scope, goal: Array) -> str:
    xs, index, old = s.name(), s.name(), s.name()
    inner = s.knowing(xs, goal).repeated().knowing(index, I32).knowing(old, goal.element)
    place = s.pick(index, inner.below(f"length({xs})"))
    return (
        f"let {xs} = {s.of(goal)} in loop {xs} for {index} < length(steps({xs})) do"
        f" let {old} = {xs}[{index} / 2] in {xs} with [{place}] = {inner.of(goal.element)}"
    )


def targets(s: Scope, destination: str, like: str | None = None) -> str:
    """Indices into `destination`, a few of them out of range."""
    bound = s.pick(f"(length({destination}) + 2)", "5")
    return f"map(|x| x % {bound} - 1, {s.of(Array(I32, like))})"


@rule(is_flat, 3)
def scattering(s: Scope, goal: Array) -> str:
    let, xs, inner = s.let(goal)
    if s.one_in(2):
        second, vs, inner = inner.let(Array(goal.element))
        places = f"map(|i| {s.pick('i + 1', '2 * i - 3', f'length({xs}) - 1 - i')}, indices({vs}))"
        new = f"{second} scatter({xs}, {places}, {vs})"
    else:
        at = s.name()
        values = f"map({inner.function([I32], goal.element)}, {at})"
        new = f"let {at} = {targets(inner, xs)} in scatter({xs}, {at}, {values})"
    return f"{let} {_with_old_value(s, new, xs, goal.element)}"


@rule(is_flat_and_exact, 3)
def histogram(s: Scope, goal: Array) -> str:
    let, bins, inner = s.let(goal)
    second, vs, inner = inner.let(Array(goal.element))
    operator = monoid(s, goal.element, must_commute=True)
    return f"{let} {second} reduce_by_index({bins}, {operator}, {targets(inner, bins, vs)}, {vs})"
