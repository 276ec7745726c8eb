"""Views as the arguments of calls, and as the places and values of updates."""

from __future__ import annotations

from fuzzing import goals
from fuzzing.goals import I32, Array, Goal
from fuzzing.marks import unmarked
from fuzzing.rules.arrays import is_flat, is_free
from fuzzing.rules.control import define, has_free_length
from fuzzing.rules.matrices import is_matrix
from fuzzing.scope import Scope, rule


def _stretch(s: Scope, length: str) -> str:
    """A slice of an axis of this length, never out of bounds."""
    cut = s.below(f"({length} + 1)")
    bounds = s.pick("..", f"{cut}..", f"..{cut}", f"{length} / 3..{length} - {length} / 4")
    return bounds + s.pick("", "", "; 2", "; -1", "; 3", "; -2", f"; ({s.below(3)} + 1)")


def _view(s: Scope, xs: str, type_: Array) -> str:
    forms = [f"{xs}[{_stretch(s, f'length({xs})')}]"] * 2 + [f"reverse({xs})", xs]
    if goals.rank(type_) == 2:
        columns = _stretch(s, f"length(transpose({xs}))")
        forms += [f"transpose({xs})", f"transpose({xs}[.., {columns}])", f"{xs}[.., {columns}]"]
    else:
        forms.append(
            f"flatten(transpose(unflatten(2, length({xs}) / 2, {xs}[length({xs}) % 2..])))"
        )
        forms += [f"indices({xs})", f"(3..<length({xs}) + 3)"] * (type_.element == I32)
    return s.pick(*forms)


@rule(is_free, 2)
def viewing(s: Scope, goal: Array) -> str:
    let, xs, inner = s.let(goal)
    return f"{let} {_view(inner, xs, goal)}"


@rule(has_free_length, 3)
def calls_with_views(s: Scope, goal: Goal) -> str:
    """One function gets two views of one array, and its first result with the second."""
    element = s.source_type(goal)
    type_ = s.pick(Array(element), Array(element), Array(Array(element)))
    helper = define(s, (goal, type_), goal)
    let, xs, inner = s.let(type_)
    first = f"{helper.name}({inner.shallow(goal)}, {_view(inner, xs, type_)})"
    return f"{let} {helper.name}({first}, {_view(inner, xs, type_)})"


@rule(is_flat, 4)
def updating_a_slice(s: Scope, goal: Array) -> str:
    """The new elements may be read from the very array, and from the very place."""
    let, xs, inner = s.let(goal)
    place, old = _stretch(inner, f"length({xs})"), s.name()
    inner = inner.knowing(old, Array(goal.element, old))
    new = s.pick(
        inner.of(Array(goal.element, old)),
        f"reverse({old})",
        f"{xs}[..length({old})]",
        f"{xs}[length({xs}) - length({old})..]",
    )
    return f"{let} {_updated(s, xs, old, place, new)}"


@rule(is_matrix, 5)
def updating_a_block(s: Scope, goal: Array) -> str:
    let, rows, inner = s.let(goal)
    lengths, old = (f"length({rows})", f"length(transpose({rows}))"), s.name()
    place = ", ".join(_stretch(inner, length) for length in lengths)
    corner = f"{rows}[..length({old}), ..length(transpose({old}))]"
    new = s.pick(corner, f"reverse({old})", f"map(reverse, {corner})")
    if s.one_in(3):
        place = f"{_stretch(inner, lengths[0])}, {inner.below(lengths[1])}"
        new = s.pick(f"reverse({old})", f"{rows}[..length({old}), 0]")
        return f"{let} if {lengths[1]} == 0 then {rows} else {_updated(s, rows, old, place, new)}"
    return f"{let} {_updated(s, rows, old, place, new)}"


def _updated(s: Scope, xs: str, old: str, place: str, new: str) -> str:
    """The place is written twice, so it is unmarked: shrinking one copy would change its size."""
    place = unmarked(place)
    update = f"let {old} = {xs}[{place}] in {xs} with [{place}] = {new}"
    return f"loop {xs} for _ < {s.below(4)} do {update}" if s.one_in(3) else update
