"""Turns each statement into a Python function once, so that long loops pay little for a step."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator
from functools import partial

import numpy as np

from wyn.base import messages
from wyn.base.source import Site
from wyn.errors import InternalError
from wyn.mir.interpreter import arrays, control, values
from wyn.mir.interpreter.environment import Compute, Environment, Failure, Routine, Step
from wyn.mir.interpreter.grouping import Grouper
from wyn.mir.interpreter.parallel import Parallel
from wyn.mir.nodes import (
    Block,
    Call,
    Check,
    Extern,
    Function,
    If,
    Index,
    Literal,
    Loop,
    Par,
    Prim,
    Reshape,
    Statement,
    Update,
)
from wyn.mir.prims import PRIMS
from wyn.mir.values import Atom, Var

OUT_OF_MEMORY = "an array here is too large for the memory available"


class Preparer:
    def __init__(self) -> None:
        self._functions: dict[Function, Routine] = {}

    def function(self, function: Function) -> Routine:
        if function not in self._functions:
            self._functions[function] = self.block(function.body)
        return self._functions[function]

    def block(self, block: Block, inherited: Collection[Var] = ()) -> Routine:
        """`inherited` are outer variables that nothing needs after this block."""
        entering = (*block.params, *block.sizes, *inherited)
        own = {*entering, *(var for s in block.statements for var in (*s.results, *s.sizes))}
        live: set[Atom] = set(block.results)
        steps = []
        for statement in reversed(block.statements):
            dying = tuple(var for var in statement.free if var in own and var not in live)
            unused = (var for var in (*statement.results, *statement.sizes) if var not in live)
            steps.append((self._step(statement, dying), (*dying, *unused)))
            live.update(statement.free)
        return Routine(
            block,
            dead_on_entry=tuple(var for var in entering if var not in live),
            steps=tuple(reversed(steps)),
            dead_on_exit=tuple(own.intersection(block.results)),
        )

    def _step(self, statement: Statement, dying: tuple[Var, ...]) -> Step:
        match statement.op:
            case Prim() as prim:
                return _prim(prim, statement.results[0])
            case Check() as check if check.message.startswith(messages.TRACE):
                return partial(_trace, check, iter(range(1, messages.MAX_TRACES + 1)))
            case Check() as check:
                return partial(_check, check, statement.site)
            case Index() as index:
                return _index(statement, index)
            case Extern(name):
                return partial(_refuse_extern, name, statement.site)
        return _grouped(statement, self._compute(statement, dying))

    def _compute(self, statement: Statement, dying: tuple[Var, ...]) -> Compute:
        op = statement.op
        match op:
            case Par():
                return Parallel(statement, op, self.block, dying)
            case If():
                return control.branch(
                    op, self.block(op.then, dying), self.block(op.otherwise, dying)
                )
            case Loop():
                return control.loop(statement, op, self.block(op.body), dying)
            case Call():
                return control.call(op, statement.site, self.function(op.function), dying)
            case Update():
                return arrays.update(op, dying)
            case Reshape():
                return arrays.reshape(op)
            case Literal():
                return arrays.literal(op)
        raise InternalError(f"the interpreter cannot run {type(op).__name__}")


def _grouped(statement: Statement, compute: Compute) -> Step:
    grouper = Grouper(statement, compute)

    def step(env: Environment) -> None:
        try:
            env.bind(statement.results, grouper.run(env), statement.sizes)
        except MemoryError:
            raise Failure(OUT_OF_MEMORY, statement.site) from None

    return step


def _prim(op: Prim, result: Var) -> Step:
    primitive = PRIMS[op.name]
    evaluate, first, last = primitive.evaluate, op.args[0], op.args[-1]
    if primitive.is_cast:
        evaluate = partial(evaluate, target=result.scalar)

    def unary(env: Environment) -> None:
        env[result] = evaluate(env[first])

    def binary(env: Environment) -> None:
        env[result] = evaluate(env[first], env[last])

    def ternary(env: Environment) -> None:
        env[result] = evaluate(env[first], env[op.args[1]], env[last])

    return (unary, binary, ternary)[len(op.args) - 1]


def _index(statement: Statement, op: Index) -> Step:
    (result,) = statement.results
    by_groups = _grouped(statement, lambda env, _: [arrays.read(op, env)])

    def step(env: Environment) -> None:
        if type(env[op.array]) is values.Ragged:
            by_groups(env)
        else:
            env[result] = arrays.read(op, env)

    return step


def _check(op: Check, site: Site, env: Environment) -> None:
    holds = env[op.condition]
    if holds.all() if type(holds) is np.ndarray else holds:
        return
    holds, *args = np.broadcast_arrays(holds, *(env[arg] for arg in op.args))
    lane = np.argmin(holds)
    raise Failure(messages.fill(op.message, [arg.flat[lane] for arg in args]), site)


def _trace(op: Check, counts: Iterator[int], env: Environment) -> None:
    holds, *values = np.broadcast_arrays(*(env[atom] for atom in op.operands()))
    for lane, count in zip(np.flatnonzero(~holds), counts, strict=False):
        args = [value.flat[lane] for value in values]
        print(messages.trace_line(op.message, args, count), file=sys.stderr)


def _refuse_extern(name: str, site: Site, _: Environment) -> None:
    raise Failure(f"the extern `{name}` is written in WGSL, so it needs the gpu back end", site)
