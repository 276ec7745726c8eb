"""Arrays of arrays. Their rows are made as long as one array, so that they are regular."""

from __future__ import annotations

from fuzzing import goals
from fuzzing.goals import I32, Array, Goal
from fuzzing.rules.arrays import is_flat_and_free, is_free
from fuzzing.rules.monoids import monoid
from fuzzing.scope import Scope, rule


def is_matrix(goal: Goal) -> bool:
    return is_free(goal) and goals.rank(goal) == 2


def cell_of(goal: Array) -> Goal:
    assert isinstance(goal.element, Array)
    return goal.element.element


@rule(is_matrix, 12)
def each_row(s: Scope, goal: Array) -> str:
    source = Array(s.pick(cell_of(goal), s.source_type(goal)))
    row, inner = s.repeated().bind(source)
    inner = inner.knowing(row, Array(source.element, row))
    return f"map(|{row}| {inner.of(Array(cell_of(goal), row))}, {s.of(Array(source))})"


@rule(is_matrix, 4)
def outer_product(s: Scope, goal: Array) -> str:
    source = s.source_type(goal)
    let, columns, inner = s.repeated().let(Array(s.source_type(goal)))
    x, inner = inner.bind(source)
    return f"{let} map(|{x}| {inner.of(Array(cell_of(goal), columns))}, {s.of(Array(source))})"


@rule(is_matrix, 2)
def table(s: Scope, goal: Array) -> str:
    sizes = f"length({s.leaf(Array(I32))})", s.below(4)
    rows, columns = s.pick(sizes, sizes[::-1])
    return f"tabulate_2d({rows}, {columns}, {s.repeated().function([I32, I32], cell_of(goal))})"


@rule(is_matrix, 5)
def transposing(s: Scope, goal: Array) -> str:
    return s.pick("transpose({})", "transpose({})", "move_axis(1, {})").format(s.of(goal))


@rule(is_matrix, 3)
def unflattening(s: Scope, goal: Array) -> str:
    let, xs, _ = s.let(goal.element)
    width = s.pick(1, 2, 3, 16)
    sizes = f"length({xs}) / {width}", str(width)
    return f"{let} unflatten({', '.join(s.pick(sizes, sizes[::-1]))}, {xs}[..{' * '.join(sizes)}])"


@rule(is_matrix, 2)
def stacking(s: Scope, goal: Array) -> str:
    let, xs, inner = s.let(goal.element)
    other = inner.of(Array(cell_of(goal), xs))
    return f"{let} {s.pick(f'[{xs}, {other}]', f'replicate({s.below(4)}, {other})')}"


@rule(is_matrix, 3)
def updating_a_row(s: Scope, goal: Array) -> str:
    let, rows, inner = s.let(goal)
    row, at = s.name(), inner.below(f"length({rows})")
    inner = inner.knowing(row, Array(cell_of(goal), row))
    return (
        f"{let} if length({rows}) == 0 then {rows} else"
        f" let {row} = last({rows}) in {rows} with [{at}] = {inner.of(Array(cell_of(goal), row))}"
    )


@rule(is_matrix, 2)
def loop_over_rows(s: Scope, goal: Array) -> str:
    let, start, inner = s.let(goal.element)
    state = Array(cell_of(goal), start)
    carry, inner = inner.bind(state)
    index, inner = inner.bind(I32)
    return f"{let} scan_states(|{carry}, {index}| {inner.of(state)}, {start}, iota({s.below(4)})).1"


@rule(lambda goal: is_matrix(goal) and goals.is_exact(goal), 2)
def scanning_rows(s: Scope, goal: Array) -> str:
    return _by_columns(s, "scan", cell_of(goal))


@rule(lambda goal: is_flat_and_free(goal) and goals.is_exact(goal))
def reducing_rows(s: Scope, goal: Array) -> str:
    return _by_columns(s, "reduce", goal.element)


def _by_columns(s: Scope, name: str, cell: Goal) -> str:
    let, rows, _ = s.let(Array(Array(cell)))
    operator = monoid(s, cell)
    combine = f"|above, under| map2(|x, y| {operator.applied('x', 'y')}, above, under)"
    neutral = f"replicate(length(transpose({rows})), {operator.neutral})"
    return f"{let} {name}({combine}, {neutral}, {rows})"


@rule(lambda goal: is_matrix(goal) and goals.is_exact(goal), 2)
def histogram_2d(s: Scope, goal: Array) -> str:
    let, vs, inner = s.let(goal.element)
    places = f"map(|x| (x % 5 - 1, x % 3), {inner.of(Array(I32, vs))})"
    operator = monoid(s, cell_of(goal), must_commute=True)
    return f"{let} reduce_by_index_2d({s.of(goal)}, {operator}, {places}, {vs})"


@rule(Array(Array(I32)), 3)
def matrix_product(s: Scope, goal: Array) -> str:
    let, rows, inner = s.let(goal)
    others = rows if s.nesting else f"few({rows})"
    times = inner.repeated().repeated().function([I32, I32], I32) if s.one_in(3) else "(*)"
    return f"{let} map(|one| map(|other| sum(map2({times}, one, other)), {others}), {rows})"


@rule(is_flat_and_free, 6)
def summarizing_rows(s: Scope, goal: Array) -> str:
    row = Array(s.pick(goal.element, s.source_type(goal)))
    return f"map({s.function([row], goal.element)}, {s.of(Array(row))})"


@rule(is_flat_and_free, 2)
def flattening(s: Scope, goal: Array) -> str:
    let, rows, inner = s.let(Array(goal))
    columns = f"length(transpose({rows}))"
    form = s.pick(
        f"flatten({rows})",
        f"if length({rows}) == 0 then {s.leaf(goal)} else {rows}[{inner.below(f'length({rows})')}]",
        f"if {columns} == 0 then {s.leaf(goal)} else {rows}[.., {inner.below(columns)}]",
    )
    return f"{let} {form}"


@rule(is_matrix, 3)
def updating_a_block(s: Scope, goal: Array) -> str:
    let, rows, inner = s.let(goal)
    height, width = s.name(), s.name()
    sizes = f"let ({height}, {width}) = (length({rows}), length(transpose({rows})))"
    places = ("1..{0} - 1", "2..", "..{0} - 2"), ("..{0} / 2", "{0} - {0} / 2..", "1..{0} / 2 + 1")
    down, across = s.pick(*places), s.pick(*places)
    to, old = (
        f"[{s.pick(*down).format(height)}, {s.pick(*across).format(width)}]" for _ in range(2)
    )
    change = inner.repeated().function([cell_of(goal)], cell_of(goal))
    return (
        f"{let} {sizes} in if min({height}, {width}) < 2 then {rows} else"
        f" {rows} with {to} = map(|row| map({change}, row), {rows}{old})"
    )


@rule(lambda goal: is_matrix(goal) or is_flat_and_free(goal), 3)
def recurrence(s: Scope, goal: Array) -> str:
    """Each element of the state depends only on its own past."""
    cell = cell_of(goal) if is_matrix(goal) else goal.element
    let, start, inner = s.let(Array(cell))
    index, inner = inner.bind(I32)
    state, step = s.name(), inner.function([cell, cell], cell)
    advance = f"|{state}, {index}| map2({step}, {state}, {start})"
    return f"{let} scan_states({advance}, {start}, iota({s.below(4)})).{int(is_matrix(goal))}"


@rule(lambda goal: is_matrix(goal) and goals.is_exact(goal), 2)
def histogram_of_rows(s: Scope, goal: Array) -> str:
    let, rows, inner = s.let(goal)
    operator = monoid(s, cell_of(goal), must_commute=True)
    combine = f"|one, other| map2(|x, y| {operator.applied('x', 'y')}, one, other)"
    neutral = f"replicate(length(transpose({rows})), {operator.neutral})"
    keys = f"map({inner.function([I32], I32)}, indices({rows}))"
    return f"{let} hist({rows}, {combine}, {neutral}, map((% 5), {keys}), {rows})"
