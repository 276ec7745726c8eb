"""Associative operators on exact types."""

from __future__ import annotations

from dataclasses import dataclass

from fuzzing.goals import BOOL, I32, VECTOR, Goal, Integer, Product
from fuzzing.scope import Scope


@dataclass(frozen=True, slots=True)
class Monoid:
    """`body` combines `$a` with `$b`."""

    body: str
    neutral: str
    commutes: bool = True

    def applied(self, left: str, right: str) -> str:
        return f"({self.body.replace('$a', left).replace('$b', right)})"

    def __str__(self) -> str:
        return f"|left, right| {self.applied('left', 'right')}, {self.neutral}"


def monoid(s: Scope, goal: Goal, *, must_commute: bool = False) -> Monoid:
    if isinstance(goal, Product):
        if goal.parts == (I32, I32) and not must_commute and s.one_in(2):
            return affine(goal)
        parts = [monoid(s, part, must_commute=must_commute) for part in goal.parts]
        pairs = zip(parts, goal.fields, strict=True)
        body = goal.of([part.applied(f"$a.{field}", f"$b.{field}") for part, field in pairs])
        return Monoid(body, goal.of([p.neutral for p in parts]), all(p.commutes for p in parts))
    return s.pick(*(each for each in _choices(s, goal) if each.commutes or not must_commute))


def affine(pair: Product) -> Monoid:
    """Composes functions `x -> p * x + q`."""
    p, q = tuple(pair.fields)
    body = pair.of([f"$a.{p} * $b.{p}", f"$a.{q} * $b.{p} + $b.{q}"])
    return Monoid(body, pair.of(["1", "0"]), commutes=False)


def _choices(s: Scope, goal: Goal) -> list[Monoid]:
    if isinstance(goal, Integer):
        name, captured = goal.name, s.leaf(goal)
        return [
            *[Monoid("$a + $b", f"0{name}")] * 3,
            Monoid("$a * $b", f"1{name}"),
            Monoid("$a ^ $b", f"0{name}"),
            Monoid("$a | $b", f"0{name}"),
            Monoid("$a & $b", f"(!0{name})"),
            Monoid("min($a, $b)", f"{name}.highest"),
            Monoid("max($a, $b)", f"{name}.lowest"),
            Monoid("$a + $b + 2 * $a * $b", f"0{name}"),
            Monoid(f"$a + $b - {captured}", captured),
            Monoid("if $b == 0 then $a else $b", f"0{name}", commutes=False),
            Monoid("if $a == 0 then $b else $a", f"0{name}", commutes=False),
        ]
    if goal == BOOL:
        return [
            Monoid("$a && $b", "true"),
            Monoid("$a || $b", "false"),
            Monoid("$a != $b", "false"),
        ]
    if goal == VECTOR:
        triangular = "@[$a.x * $b.x, $a.x * $b.y + $a.y * $b.z, $a.z * $b.z]"
        return [Monoid("$a + $b", "@[0i32, 0, 0]"), Monoid(triangular, "@[1i32, 0, 1]", False)]
    return [
        Monoid("merge_shapes($a, $b)", "(#dot : shape)"),
        Monoid("match ($b : shape) case #dot -> $a case _ -> $b", "(#dot : shape)", False),
    ]
