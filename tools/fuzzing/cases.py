"""A generated program, with the inputs on which to try it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzing.goals import I32, REAL, Array, Goal, Integer
from fuzzing.marks import unmarked

PARAMETERS: dict[str, tuple[str, Goal]] = {
    "bytes": ("[m]u8", Array(Integer("u8"))),
    "grid": ("[r][c]i32", Array(Array(I32))),
    "zs": ("[m]i32", Array(I32)),
    "k": ("i32", I32),
    "ys": ("[n]i32", Array(I32)),
    "xs": ("[n]i32", Array(I32)),
    "weights": ("[r][c]f32", Array(Array(REAL))),
    "t": ("f32", REAL),
    "fs": ("[n]f32", Array(REAL)),
    "d_weights": ("[r][c]f32", Array(Array(REAL))),
    "d_t": ("f32", REAL),
    "d_fs": ("[n]f32", Array(REAL)),
}
PRIMALS = ("weights", "t", "fs")

_DECLARED = re.compile(r"(?:def|type|module type|module|functor) (\w+)")


@dataclass(frozen=True, slots=True)
class Inputs:
    """The sizes in `PARAMETERS`, and a seed for the values."""

    n: int
    m: int
    r: int
    c: int
    seed: int

    @property
    def longest(self) -> int:
        return max(self.n, self.m, self.r * self.c)

    def values(self) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for position, (name, (type_, _)) in enumerate(PARAMETERS.items()):
            random = np.random.default_rng([self.seed, position])
            shape = [getattr(self, size) for size in re.findall(r"\[(\w)\]", type_)]
            if type_.endswith("f32"):
                values[name] = random.uniform(-1, 1, shape).astype(np.float32)[()]
            else:
                bounds = (-(2**31), 2**31) if name == "ys" else (-9, 40)
                dtype = np.uint8 if type_.endswith("u8") else np.int32
                values[name] = random.integers(*bounds, size=shape).astype(dtype)[()]
        return values


@dataclass(frozen=True, slots=True)
class Case:
    """`text` is marked: declarations, and then the entry's body, set apart by blank lines.

    With `has_derivatives`, the result is `(y, jvp, cotangent, vjp)` of a function of `PRIMALS`.
    With `errors_are_live`, nothing that can fail may be dropped as unused.
    """

    text: str
    result_type: str
    inputs: tuple[Inputs, ...]
    has_derivatives: bool = False
    errors_are_live: bool = True

    @property
    def parameters(self) -> list[str]:
        words = _words(self.text.rpartition("\n\n")[2])
        return [name for name in PARAMETERS if name in words]

    @property
    def source(self) -> str:
        """The program, with only the declarations and parameters that it uses."""
        *declarations, body = unmarked(self.text).split("\n\n")
        parameters = ", ".join(f"{name}: {PARAMETERS[name][0]}" for name in self.parameters)
        kept = [f"entry main({parameters}) {self.result_type} =\n  {body}\n"]
        needed = _words(kept[0])
        for declaration in reversed(declarations):
            if (declared := _DECLARED.match(declaration)) and declared[1] in needed:
                kept.append(declaration)
                needed |= _words(declaration)
        return "\n\n".join(reversed(kept))

    def arguments(self, inputs: Inputs) -> dict[str, Any]:
        values = inputs.values()
        return {name: values[name] for name in self.parameters}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", unmarked(text)))
