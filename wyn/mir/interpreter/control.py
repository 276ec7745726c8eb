"""Branches, loops and calls. Code only ever runs in the lanes that reach it."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from wyn.base.source import Site
from wyn.mir.interpreter import values
from wyn.mir.interpreter.environment import Compute, Environment, Failure, Routine
from wyn.mir.interpreter.values import Dims, Lanes, Value
from wyn.mir.nodes import Call, If, Loop, Statement
from wyn.mir.values import Atom, Var


def merge_results(
    parts: Sequence[tuple[Lanes, list[Value]]], like: Sequence[Atom], batch: Dims
) -> list[Value]:
    return [
        values.merge([(lanes, found[position]) for lanes, found in parts], len(atom.shape), batch)
        for position, atom in enumerate(like)
    ]


def branch(op: If, then: Routine, otherwise: Routine) -> Compute:
    def compute(env: Environment, batch: Dims) -> list[Value]:
        condition = env[op.condition]
        if type(condition) is np.ndarray:
            if condition.any() != condition.all():
                parts = []
                for routine, mask in ((then, condition), (otherwise, ~condition)):
                    lanes = values.lanes_where(mask, batch)
                    parts.append(
                        (lanes, routine.run(env.restricted(routine.block.free, lanes), []))
                    )
                return merge_results(parts, op.then.results, batch)
            condition = condition.flat[0]
        return (then if condition else otherwise).run(env, [])

    return compute


def call(op: Call, site: Site, callee: Routine, dying: Collection[Var]) -> Compute:
    def compute(env: Environment, _: Dims) -> list[Value]:
        args = [env[arg] for arg in op.args]
        env.release(dying)
        try:
            return callee.run(Environment(env.is_batched, env.can_split), args)
        except Failure as failure:
            failure.site = failure.site.called_from(site)
            raise

    return compute


def loop(statement: Statement, op: Loop, body: Routine, dying: Collection[Var]) -> Compute:
    handed_over = [var for var in dying if var.shape and var not in op.body.free]

    def compute(env: Environment, batch: Dims) -> list[Value]:
        carries = [env[init] for init in op.inits]
        env.release(handed_over)
        if op.count is None or type(env[op.count]) is np.ndarray:
            return _until_each_lane_ends(op, body, env, batch, carries)
        count, kept = int(env[op.count]), len(carries)
        stacks = [
            values.allocate(batch + env.dims(var.shape), var.scalar.dtype)
            for var in statement.results[kept:]
        ]
        for index in reversed(range(count)) if op.reverse else range(count):
            carries.insert(0, np.int32(index))
            carries = body.run(env, carries)
            for stack in stacks:
                stack[values.along(len(batch), index)] = values.dense(carries.pop(kept))
        return carries + stacks

    return compute


def _until_each_lane_ends(
    op: Loop, body: Routine, env: Environment, batch: Dims, carries: list[Value]
) -> list[Value]:
    """A loop with no rows. The batch shrinks as lanes end."""
    needed = (*op.body.free, *([op.count] if isinstance(op.count, Var) else []))
    ranks = [len(init.shape) for init in op.inits]
    ended: list[tuple[Lanes, list[Value]]] = []
    origins, running = values.grid(batch) if batch else (), batch
    trips, one = np.int32(0), np.int32(1)

    def part(lanes: Lanes) -> tuple[Lanes, list[Value]]:
        places = tuple(values.broadcast(origin, running)[lanes] for origin in origins)
        return places, [values.restrict(c, r, lanes) for c, r in zip(carries, ranks, strict=True)]

    while True:
        going = carries[0] if op.count is None else trips < env[op.count]
        if type(going) is not np.ndarray:
            if not going:
                break
        elif not going.any():
            break
        elif not going.all():
            places, finals = part(values.lanes_where(~going, running))
            ended.append((places, list(map(_detached, finals))))
            lanes = values.lanes_where(going, running)
            origins, carries = part(lanes)
            env, running = env.restricted(needed, lanes), np.shape(lanes[0])
        carries.insert(0, env[op.count] - trips - one if op.count and op.reverse else trips)
        carries = body.run(env, carries)
        trips += one
    return merge_results([*ended, (origins, carries)], op.inits, batch) if ended else carries


def _detached(value: Value) -> Value:
    """A lane's final carry, in a form that does not keep the other lanes' arrays alive."""
    if type(value) is np.ndarray:
        return value.copy()
    return values.dense(value) if type(value) is values.Rows else value
