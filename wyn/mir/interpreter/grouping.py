"""Splits a batch into groups of lanes that agree on a statement's sizes, and runs it on each."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

import numpy as np

from wyn.mir.interpreter import values
from wyn.mir.interpreter.control import merge_results
from wyn.mir.interpreter.environment import Compute, Environment
from wyn.mir.interpreter.parallel import require_room
from wyn.mir.interpreter.values import Array, Dims, Lanes, Ragged, Value
from wyn.mir.nodes import Loop, Par, Statement
from wyn.mir.values import Var

LARGE_CARRY = 1 << 13
"""Lanes with larger carries loop one by one, since a branch that divides a batch copies them."""


class Grouper:
    def __init__(self, statement: Statement, compute: Compute) -> None:
        self._statement, self._compute = statement, compute
        op = statement.op
        self._shapes = [
            tuple(size for size in var.shape if size not in statement.sizes)
            for var in statement.results
            if var.shape
        ]
        sizes = [size for shape in self._shapes for size in shape]
        if isinstance(op, Par):
            sizes.append(op.size)
        self._sizes = [size for size in dict.fromkeys(sizes) if isinstance(size, Var)]
        self._arrays = [var for var in statement.free if var.shape]
        self._carries = [a for a in op.inits if a.shape] if isinstance(op, Loop) else []

    def run(self, env: Environment) -> list[Value]:
        batch = env.batch_of(self._statement.free) if env.is_batched else ()
        if not batch:
            return self._compute(env, batch)
        keys = self._differing_sizes(env)
        if not keys:
            require_room(env, batch, sum(prod(env.dims(shape)) for shape in self._shapes))
            if not self._has_large_carry(env):
                return self._compute(env, batch)
            keys = list(values.grid(batch))
        parts = [
            (lanes, self.run(env.restricted(self._statement.free, lanes)))
            for lanes in _groups(keys, batch)
        ]
        return merge_results(parts, self._statement.results, batch)

    def _differing_sizes(self, env: Environment) -> list[Array]:
        """The sizes that differ between lanes. It makes the others uniform in `env`."""
        keys = []
        for size in self._sizes:
            if type(found := env[size]) is np.ndarray:
                if _varies(found):
                    keys.append(found)
                else:
                    env[size] = found.flat[0]
        for var in self._arrays:
            if type(array := env[var]) is Ragged:
                own = list(filter(_varies, map(array.sizes, range(len(var.shape)))))
                keys += own
                if not own:
                    env[var] = values.dense(array)
        return keys

    def _has_large_carry(self, env: Environment) -> bool:
        dims = (values.dims_of(env[init], len(init.shape)) for init in self._carries)
        return any(prod(each) > LARGE_CARRY for each in dims)


def _varies(key: Array) -> bool:
    return bool(key.min() != key.max())


def _groups(keys: list[Array], batch: Dims) -> Iterator[Lanes]:
    table = np.stack([values.broadcast(key, batch).reshape(-1) for key in keys])
    order = np.lexsort(table)
    starts = np.flatnonzero(np.diff(table[:, order]).any(axis=0)) + 1
    for members in np.split(order, starts):
        yield values.simplest(np.unravel_index(members, batch))
