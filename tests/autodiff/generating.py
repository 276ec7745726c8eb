"""Random well-typed programs over `xs: [n]T` that cannot fail and stay bounded."""

from dataclasses import dataclass, replace
from random import Random

SCALARS = [
    "sin({s} * {s})",
    "({s} - {s})",
    "tanh({s} + {r})",
    "({r} * {s})",
    "(if {c} then {s} else {s})",
    "(let «S» = {s} in {s:S} * {s:S})",
    "(let «A» = {a} in {s:A} + {s:A})",
    "(let «A» = {a} in «A»[{i} % length(«A»)])",
    "mean({a})",
    "sin(weigh({a}))",
    "maximum({a})",
    "sin(product({a}))",
    "sin(sum(tabulate({n}, |«I»| {s:I})))",
    "weigh(filter(|«S»| «S» > 0.654, {a}))",
    "({h} loop «S» = {s} for «I» < {n} do sin({s:SI} + «S»))",
    "({h} loop («S», «I») = ({s}, 0) while «I» < {n} do (sin({s:SI} * «S»), «I» + 1)).0",
    "(let «S» = {r} in sin(reduce(|p, q| p + q + 0.1 * «S» * p * q, 0.0, {a})))",
    "sin(grad(|«S»| {s:S} * «S», {s}))",
    "sin(jvp(|«S»| {s:S} * «S», {s}, {r}))",
]
ARRAYS = [
    "map(|«S»| {s:S}, {a})",
    "tabulate({n} + 1, |«I»| {s:I})",
    "(let «A» = {a} in map(|«I»| {s:AI} * «A»[«I»], indices(«A»)))",
    "reverse({a})",
    "rotate({i}, {a})",
    "({a} ++ {a})",
    "[{s}, {s}]",
    "(let «A» = {a} in «A»[{i} % length(«A»)..])",
    "(if {c} then {a} else {a})",
    "map(sin, cumsum({a}))",
    "map(sin, cumprod({a}))",
    "(let «A» = {a} in («A» with [{i} % length(«A»)] = {s:A}))",
    "scatter({a}, [{i}, {i}], [{s}, {s}])",
    "hist({a}, (+), 0.0, [{i}, {i}], [{s}, {s}])",
    "hist({a}, (*), 1.0, [{i}, {i}], [{s}, {s}])",
    "flatten(transpose(tabulate(2, |«I»| [{s:I}, {s:I}])))",
    "({h} scan_carry(|«S», x| (sin({s:S} + x), «S»), {s}, {a})).1",
    "({h} scan_carry_rev(|«S», x| (sin({s:S} * x), «S»), {s}, {a})).1",
    "({h} loop «A» = {a} for «I» < {n} do map(|«S»| sin({s:ASI}), «A»))",
    "({h} loop «A» = {a} for «I» < {n} do («A» with [«I» % length(«A»)] = sin({s:AI})))",
    "({h} loop «A» = {a} for «I» < {n} do «A» ++ [sin({s:AI})])",
    "map(sin, grad(|«A»| {s:A}, {a}))",
]
INDICES = ["{k}", "{k}", "({k} + {k})", "({k} + 1)", "(2 * {k})", "({k} * {k})", "({k} / 2)"]
READS = [
    "«»[{i} % length(«»)]",
    "«»[min({i}, length(«») - 1)]",
    "«»[clamp({k} - 1, 0, length(«») - 1)]",
    "(let j = {i} in if j < length(«») then «»[j] else 0.3)",
    "(let j = {i} in «»[if j < length(«») then j else 0])",
]


@dataclass(frozen=True)
class Scope:
    """Fills a template. `{s:AI}` is a scalar that sees the template's own array and index."""

    random: Random
    fuel: int
    scalars: tuple = ("0.7",)
    arrays: tuple = ("xs",)
    integers: tuple = ("2",)

    def _recent(self, names):
        return self.random.choice([*names, *names[-2:], names[-1]])

    def _fill(self, template):
        for kind in "SAI":
            template = template.replace(f"«{kind}»", f"{kind.lower()}{self.fuel}")
        return template.format_map({kind: _Hole(self, kind) for kind in "sarcnikh"})

    def make(self, kind, bound=""):
        scope = replace(
            self,
            fuel=self.fuel - 1,
            scalars=self.scalars + (f"s{self.fuel}",) * ("S" in bound),
            arrays=self.arrays + (f"a{self.fuel}",) * ("A" in bound),
            integers=self.integers + (f"i{self.fuel}",) * ("I" in bound),
        )
        choice = self.random.choice
        is_leaf = scope.fuel <= 0 or self.random.random() < 0.1
        match kind:
            case "s" if not is_leaf:
                return scope._fill(choice(SCALARS))
            case "s" if self.random.random() < 0.4:
                return scope._recent(scope.scalars)
            case "s" | "r":
                return scope._fill(choice(READS).replace("«»", scope._recent(scope.arrays)))
            case "a":
                return scope._recent(scope.arrays) if is_leaf else scope._fill(choice(ARRAYS))
            case "c":
                return scope._fill(choice(["{i} % 2 == 0", "{k} > 0", "{r} > 0.876"]))
            case "n":
                return scope._fill(choice(["3", "(n - 9)", "({i} % 4)"]))
            case "i":
                return scope._fill(choice(INDICES))
            case "k":
                return scope._recent(scope.integers)
        return choice(["", "", "#[checkpoint(2)]"])


@dataclass(frozen=True)
class _Hole:
    scope: Scope
    kind: str

    def __format__(self, bound):
        return self.scope.make(self.kind, bound)


def random_function(random, depth=3):
    return f"weigh({Scope(random, depth + 1).make('a')})"
