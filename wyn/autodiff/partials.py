"""The partial derivatives of the scalar primitives, shared by both modes.

A primitive has one rule for each operand. A rule takes a perturbation `g`, the result `y` and the
operands, and gives `g` times the partial derivative. `None` stands for zero.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wyn.mir.builder import Builder
from wyn.mir.values import Atom, const


@dataclass(frozen=True, slots=True)
class Term:
    """A scalar atom with Python's operators, so that the rules read as formulas."""

    b: Builder
    atom: Atom

    def _lift(self, other: Term | float) -> Atom:
        return other.atom if isinstance(other, Term) else const(self.atom.scalar, other)

    def apply(self, name: str, *others: Term | float) -> Term:
        return Term(self.b, self.b.prim(name, self.atom, *map(self._lift, others)))

    def constant(self, value: float) -> Term:
        return Term(self.b, self._lift(value))

    def where(self, condition: Term, otherwise: float = 0) -> Term:
        return Term(self.b, self.b.select(condition.atom, self.atom, self._lift(otherwise)))

    def cast_like(self, other: Term) -> Term:
        return Term(self.b, self.b.convert(self.atom, other.atom.scalar))

    def is_nonzero(self) -> Term:
        return self.apply("ne", 0)

    def __add__(self, other: Term | float) -> Term:
        return self.apply("add", other)

    def __sub__(self, other: Term | float) -> Term:
        return self.apply("sub", other)

    def __rsub__(self, other: float) -> Term:
        return self.constant(other) - self

    def __mul__(self, other: Term | float) -> Term:
        return self.apply("mul", other)

    def __truediv__(self, other: Term | float) -> Term:
        return self.apply("div", other)

    def __neg__(self) -> Term:
        return self.apply("neg")

    def __invert__(self) -> Term:
        return self.apply("not")

    def __lt__(self, other: Term) -> Term:
        return self.apply("lt", other)


def _tanh_slope(g: Term, _: Term, x: Term) -> Term:
    """Unlike `1 - y * y`, this keeps its digits where `y` is nearly 1."""
    decay = (Term(x.b, x.b.select((x < x.constant(0)).atom, x.atom, (-x).atom)) * 2).apply("exp")
    return g * (decay * 4 / ((decay + 1) * (decay + 1)))


def _same(g: Term, *_: Term) -> Term:
    return g


def _negated(g: Term, *_: Term) -> Term:
    return -g


def _power_base(g: Term, y: Term, x: Term, n: Term) -> Term:
    # 0 ** 0 has slope 0 * 0 ** -1 by the formula. Any finite power in its place gives 0.
    exponent = (n - 1).where(n.is_nonzero().apply("or", x.is_nonzero()), 1)
    return g * (n * x.apply("pow", exponent))


def _power_exponent(g: Term, y: Term, x: Term, n: Term) -> Term:
    return g * (y * x.where(x.is_nonzero(), 1).apply("log"))


def _whole_power(g: Term, y: Term, x: Term, n: Term) -> Term:
    return g * (n.cast_like(x) * x.apply("powi", (n - 1).where(n.is_nonzero())))


def _sine_of_arc(x: Term) -> Term:
    return ((1 - x) * (x + 1)).apply("sqrt")


_LN2, _LN10 = math.log(2), math.log(10)

PARTIALS: dict[str, tuple[Callable[..., Term] | None, ...]] = {
    "add": (_same, _same),
    "sub": (_same, _negated),
    "neg": (_negated,),
    "mul": (lambda g, y, a, b: g * b, lambda g, y, a, b: g * a),
    "div": (lambda g, y, a, b: g / b, lambda g, y, a, b: -(g / b * y)),
    "mod": (_same, lambda g, y, a, b: g * ((y - a) / b).apply("round")),
    "rem": (_same, lambda g, y, a, b: g * ((y - a) / b).apply("round")),
    "fma": (lambda g, y, a, b, c: g * b, lambda g, y, a, b, c: g * a, _same),
    "pow": (_power_base, _power_exponent),
    "powi": (_whole_power, None),
    "abs": (lambda g, y, x: g * x.apply("sign"),),
    "min": (lambda g, y, a, b: g.where(~(b < a)), lambda g, y, a, b: g.where(b < a)),
    "max": (lambda g, y, a, b: g.where(~(a < b)), lambda g, y, a, b: g.where(a < b)),
    "select": (None, lambda g, y, c, a, b: g.where(c), lambda g, y, c, a, b: g.where(~c)),
    "convert": (_same,),
    "sqrt": (lambda g, y, x: g * 0.5 / y,),
    "rsqrt": (lambda g, y, x: g * (y * y * y * -0.5),),
    "cbrt": (lambda g, y, x: g / (y * y * 3),),
    "exp": (lambda g, y, x: g * y,),
    "exp2": (lambda g, y, x: g * (y * _LN2),),
    "expm1": (lambda g, y, x: g * x.apply("exp"),),
    "log": (lambda g, y, x: g / x,),
    "log2": (lambda g, y, x: g / (x * _LN2),),
    "log10": (lambda g, y, x: g / (x * _LN10),),
    "log1p": (lambda g, y, x: g / (x + 1),),
    "sin": (lambda g, y, x: g * x.apply("cos"),),
    "cos": (lambda g, y, x: -(g * x.apply("sin")),),
    "tan": (lambda g, y, x: g * (y * y + 1),),
    "asin": (lambda g, y, x: g / _sine_of_arc(x),),
    "acos": (lambda g, y, x: -(g / _sine_of_arc(x)),),
    "atan": (lambda g, y, x: g / (x * x + 1),),
    "sinh": (lambda g, y, x: g * x.apply("cosh"),),
    "cosh": (lambda g, y, x: g * x.apply("sinh"),),
    "tanh": (_tanh_slope,),
    "asinh": (lambda g, y, x: g / x.apply("hypot", 1),),
    "acosh": (lambda g, y, x: g / ((x - 1).apply("sqrt") * (x + 1).apply("sqrt")),),
    "atanh": (lambda g, y, x: g / ((1 - x) * (x + 1)),),
    "erf": (lambda g, y, x: g * ((-(x * x)).apply("exp") * (2 / math.sqrt(math.pi))),),
    "atan2": (
        lambda g, y, a, b: g * (b / a.apply("hypot", b) / a.apply("hypot", b)),
        lambda g, y, a, b: -(g * (a / a.apply("hypot", b) / a.apply("hypot", b))),
    ),
    # Like `abs`, which it generalizes, `hypot` has slope 0 at the origin.
    "hypot": (
        lambda g, y, a, b: g * (a / y.where(y.is_nonzero(), 1)),
        lambda g, y, a, b: g * (b / y.where(y.is_nonzero(), 1)),
    ),
    "copysign": (lambda g, y, a, b: g * (a.apply("sign") * y.apply("sign")), None),
    "ldexp": (lambda g, y, x, n: g.apply("ldexp", n), None),
    "quot": (None, None),
    **dict.fromkeys(("sign", "floor", "ceil", "trunc", "round"), (None,)),
    **dict.fromkeys(("bitcast", "stop_gradient"), (None,)),
}


def scaled(b: Builder, name: str, operand: int, g: Atom, y: Atom, args: Sequence[Atom]) -> Atom:
    """`g` times the derivative of `y = name(*args)` in one operand, in the type of `g`."""
    rule = PARTIALS[name][operand]
    assert rule is not None
    return rule(*(Term(b, atom) for atom in (g, y, *args))).atom
