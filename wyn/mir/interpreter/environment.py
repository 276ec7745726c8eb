"""The variables' values while a block runs, and blocks made ready to run."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from wyn.base.source import Site
from wyn.errors import InternalError
from wyn.mir.interpreter import values
from wyn.mir.interpreter.values import Array, Dims, Lanes, Value
from wyn.mir.nodes import Block
from wyn.mir.values import Atom, Const, Shape, Var


@dataclass(eq=False)
class Failure(Exception):
    """A run-time error on its way out. Each call that it passes adds itself to `site`."""

    message: str
    site: Site


class Environment(dict[Atom, Value]):
    """A variable leaves at its last use, so an array that nothing else refers to can be reused."""

    __slots__ = ("can_split", "is_batched")

    def __init__(self, is_batched: bool = False, can_split: bool = False) -> None:
        self.is_batched = is_batched  # if not, every value is uniform
        self.can_split = can_split  # whether an enclosing `Par` could take fewer indices at once

    def __missing__(self, atom: Atom) -> Value:
        if not isinstance(atom, Const):
            raise InternalError(f"the interpreter has no value for {atom}")
        value = self[atom] = atom.scalar.dtype.type(atom.value)
        return value

    def dims(self, shape: Shape) -> Dims:
        return tuple([int(self[size]) for size in shape])

    def bind(self, variables: Sequence[Var], found: list[Value], sizes: Sequence[Var]) -> None:
        """Move `found` into `variables`, and read the implicit `sizes` off their shapes."""
        self.update(zip(variables, found, strict=True))
        found.clear()
        for size in sizes:
            array = next(var for var in variables if size in var.shape)
            self[size] = values.size_of(self[array], len(array.shape), array.shape.index(size))

    def release(self, variables: Iterable[Var]) -> None:
        for var in variables:
            self.pop(var, None)

    def batch_of(self, variables: Iterable[Var]) -> Dims:
        batch: Dims = ()
        for var in variables:
            batch = values.join_batches(batch, values.batch_of(self[var], len(var.shape)))
        return batch

    def widened(self, variables: Iterable[Var]) -> Environment:
        inner = Environment(True, self.can_split)
        for var in variables:
            inner[var] = values.widen(self[var], len(var.shape)) if self.is_batched else self[var]
        return inner

    def restricted(self, variables: Iterable[Var], lanes: Lanes) -> Environment:
        inner = Environment(type(lanes[0]) is np.ndarray, self.can_split)
        for var in variables:
            inner[var] = values.restrict(self[var], len(var.shape), lanes)
        return inner

    def claim(self, var: Var, batch: Dims, is_last_use: bool) -> Array:
        """The variable's array for every lane, safe to overwrite: itself if possible, or a copy."""
        holder = [self.pop(var) if is_last_use else self[var]]
        is_shared = _references(holder) > _REFERENCES_IF_UNSHARED
        array: Array = values.spread(holder[0], len(var.shape), batch)
        # A view counts as a reference to its base, so this also rules out aliases.
        if is_shared or array.base is not None or not array.flags.carray:
            return values.copied(array)
        return array


def _references(holder: list[Value]) -> int:
    return sys.getrefcount(holder[0])


_REFERENCES_IF_UNSHARED = _references([np.empty(0)])

Step: TypeAlias = Callable[[Environment], None]
"""Runs a statement and binds its results."""

Compute: TypeAlias = Callable[[Environment, Dims], list[Value]]
"""Gives a statement's results for a batch, in which all its sizes are uniform."""


@dataclass(frozen=True, slots=True)
class Routine:
    """A block's steps, each with the variables that are dead after it."""

    block: Block
    dead_on_entry: tuple[Var, ...]
    steps: tuple[tuple[Step, tuple[Var, ...]], ...]
    dead_on_exit: tuple[Var, ...]

    def run(self, env: Environment, args: list[Value]) -> list[Value]:
        """Empties `args`, so that the caller does not keep them alive."""
        env.bind(self.block.params, args, self.block.sizes)
        env.release(self.dead_on_entry)
        for step, dead in self.steps:
            step(env)
            for var in dead:
                env.pop(var, None)
        results = [env[atom] for atom in self.block.results]
        env.release(self.dead_on_exit)
        return results
