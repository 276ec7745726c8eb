"""Whole random programs and their inputs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from random import Random

import fuzzing.rules  # noqa: F401  (fills the table of rules)
from fuzzing import goals
from fuzzing.cases import PARAMETERS, PRIMALS, Case, Inputs
from fuzzing.goals import I32, REAL, Array, Goal, Product
from fuzzing.scope import Draft, Scope, TooLong

_CHARACTERS_EACH = 15  # fewer than an expression takes on average
_COMMON = Path(__file__).with_name("common.wyn").read_text("utf-8").strip()
_SMALL = (5, 4, 3, 1, 0, 2, 9)
_MEDIUM = (257, 255, 256, 65, 33)
_LARGE = (1025, 4097, 20_011, 65_537)
_SHAPES = {
    _MEDIUM: ((17, 15), (2, 257), (257, 2), (33, 9)),
    _LARGE: ((1, 20_011), (20_011, 1), (3, 5001), (5001, 3), (130, 131), (1025, 5)),
}


def _case(random: Random, room: int) -> Case:
    sizes, nesting = random.choice([(_LARGE, 0), (_SMALL, 4), (_MEDIUM, 1), (_LARGE, 0)])
    kind = random.choice(["exact", "exact", "derivatives", "derivatives", "any", "failing"])
    draft = Draft(
        random,
        room,
        is_small=sizes is _SMALL,
        has_reals=kind in ("derivatives", "any"),
        may_fail_anywhere=kind == "failing" and random.choice([False, True]),
    )
    s = Scope(draft, random.choice([3, 4, 4, 5, 5]), nesting)
    for name, (_, goal) in PARAMETERS.items():
        if goals.is_exact(goal) or (draft.has_reals and name in PRIMALS):
            s = s.knowing(name, goal)
    body, result = _derivatives(s) if kind == "derivatives" else _values(s, kind == "failing")
    return Case(
        "\n\n".join([_COMMON, *(helper.definition for helper in draft.helpers), body]),
        goals.spelled(result),
        (small := _inputs(s, _SMALL), _near(s, small), own := _inputs(s, sizes), _near(s, own)),
        has_derivatives=kind == "derivatives",
        errors_are_live=not draft.may_fail_anywhere,
    )


def _inputs(s: Scope, sizes: tuple[int, ...]) -> Inputs:
    shape = s.pick(*_SHAPES[sizes]) if sizes in _SHAPES else (s.pick(*sizes), s.pick(*sizes))
    return Inputs(s.pick(*sizes), s.pick(*sizes, *_SMALL), *shape, seed=s.pick(*range(99)))


def _near(s: Scope, inputs: Inputs) -> Inputs:
    """Sizes that a guard must either tell from these, or admit to code that suits both."""
    size = s.pick("n", "n", "m", "r", "c")
    old = getattr(inputs, size)
    new = s.pick(old + 1, max(old - 1, 0), old + 4, old // 2, old, inputs.n if size == "m" else 0)
    return replace(inputs, **{size: new}, seed=inputs.seed + 1)


def _values(s: Scope, should_fail: bool) -> tuple[str, Goal]:
    """Some bindings, and results that share them."""
    lines = []
    for _ in range(s.pick(1, 0, 2)):
        let, _name, s = s.let(s.any_type())
        lines.append(let)
    types = [s.any_type() for _ in range(s.pick(1, 2))]
    results = [s.of(each) for each in types]
    if should_fail:
        risk = s.pick("xs[x % 6]", "100 / (x % 29)", "assert(x != 7, x)", "sum(iota(x % 31 - 1))")
        results.append(s.pick("{}", "cumsum({})").format(f"map(|x| {risk}, {s.of(Array(I32))})"))
        types.append(Array(I32))
    if len(types) == 1:
        return "\n  ".join([*lines, *results]), types[0]
    return "\n  ".join([*lines, f"({', '.join(results)})"]), Product(tuple(types))


def _derivatives(s: Scope) -> tuple[str, Goal]:
    result = s.pick_type(Array(REAL), Array(REAL), Array(Array(REAL)), REAL)
    let, _, inner = s.let(s.pick(Array(REAL), Array(REAL), Array(Array(REAL)), s.any_type()))
    primals, tangents = ", ".join(PRIMALS), ", ".join(f"d_{name}" for name in PRIMALS)
    declared = Product(tuple(PARAMETERS[name][1] for name in PRIMALS))
    lines = [
        f"let f = |({primals}): {goals.spelled(declared)}|\n    {let}\n    {inner.of(result)}",
        f"let (y, dy) = jvp2(f, ({primals}), ({tangents}))",
        "let seed = tree_map(|x| cos(3.0 * x + 1.0), y)",
        f"in (y, dy, seed, vjp(f, ({primals}), seed))",
    ]
    return "\n  ".join(lines), Product((result, result, result, declared))


def distinct_cases(seed: int, longest: int) -> Iterator[Case]:
    """An endless stream of programs of at most `longest` characters, with none twice."""
    random, seen = Random(seed), set()
    while True:
        with suppress(TooLong):
            case = _case(random, room=longest // _CHARACTERS_EACH)
            if len(source := case.source) <= longest and (digest := hash(source)) not in seen:
                seen.add(digest)
                yield case
