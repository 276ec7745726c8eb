"""Sums of products for four lanes at a time, as `vec4` arithmetic.

This is the inner loop of every tiled contraction. Working on vectors makes its code a quarter as
long, for this compiler and for the driver's.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import TypeAlias

from wyn.base.scalars import F32, I32
from wyn.kernels import ir, linear, views
from wyn.kernels.code import Code
from wyn.kernels.lane import Lane
from wyn.kernels.linear import Value
from wyn.kernels.views import QUAD, View
from wyn.mir.folding import prim_of
from wyn.mir.nodes import Block, Index, Op, Par, Prim, Reduce
from wyn.mir.queries import component_prims
from wyn.mir.sizes import needed_for
from wyn.mir.values import ONE, Atom, Const

_ARITHMETIC = frozenset(("add", "sub", "mul"))


@dataclass(frozen=True, slots=True)
class Vector:
    """A temporary that holds a `vec4<f32>`."""

    temp: ir.Temp


@dataclass(frozen=True, slots=True)
class Each:
    """A scalar for each of the four lanes."""

    values: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Ramp:
    """An `i32` that goes up by `step` from one lane to the next."""

    first: Value
    step: Value


_Varying: TypeAlias = Vector | Each | Ramp
Wide: TypeAlias = Value | _Varying
"""A plain value is the same in all four lanes."""


def suits(par: Par, lanes: Sequence[Lane]) -> bool:
    """Whether `par` only sums `f32`s, computed without branches from shared arrays."""
    if len(lanes) % QUAD:
        return False
    for output in par.outputs:
        if not isinstance(output, Reduce) or set(component_prims(output.operator) or "?") != {
            "add"
        }:
            return False
        if any(value.scalar is not F32 for value in output.values):
            return False
    arrays = [var for var in par.body.free if var.shape]
    return all(
        isinstance(s.op, Prim | Index) and not s.results[0].shape for s in par.body.statements
    ) and all(lane.views[array] == lanes[0].views[array] for lane in lanes for array in arrays)


class WideSum:
    """Its state is a `vec4` for each sum and each four lanes."""

    def __init__(self, code: Code, par: Par, lanes: Sequence[Lane]) -> None:
        self._code, self._par, self._views = code, par, lanes[0].views
        self._quads = [lanes[start : start + QUAD] for start in range(0, len(lanes), QUAD)]
        scalars = [var for var in par.body.free if not var.shape]
        self._envs: list[dict[Atom, Wide]] = [
            {var: _gathered([lane.values[var] for lane in quad]) for var in scalars}
            for quad in self._quads
        ]
        self._factors = [_factors(result, par.body) for result in par.body.results]
        needed = needed_for(par.body.statements, [a for own in self._factors for a in own])
        self._steps = [
            (s.op, s.op.indices if isinstance(s.op, Index) else s.op.operands(), s.results[0])
            for s in needed
        ]

    def start(self) -> list[Value]:
        outputs = [output for output in self._par.outputs if isinstance(output, Reduce)]
        return [
            self._pack([lane.value(neutral) for lane in quad])
            for quad in self._quads
            for output in outputs
            for neutral in output.operator.neutral
        ]

    def trip(self, first: Value, length: int, state: list[Value]) -> list[Value]:
        """Each sum takes all of its terms in a row, so a spilled one is fetched once a trip."""
        code, totals = self._code, iter(state)
        indices = [linear.shift(first, offset) for offset in range(length)]
        shared: dict[object, Wide] = {}
        state = []
        for own in [[self._terms(env, index, shared) for index in indices] for env in self._envs]:
            for terms in zip(*own, strict=True):
                total = code.operand(next(totals))
                for start in range(0, length, QUAD):
                    total = code.here(ir.AddProducts(total, terms[start : start + QUAD]))
                state.append(total)
        return state

    def _terms(
        self, env: dict[Atom, Wide], index: Value, shared: dict[object, Wide]
    ) -> list[list[ir.Operand]]:
        """The factors of what one index adds to each sum."""
        env[self._par.index] = index
        for op, operands, result in self._steps:
            args = tuple([a if isinstance(a, Const) else env[a] for a in operands])
            if (value := shared.get((result, args))) is None:
                value = shared[result, args] = self._compute(op, args, result)
            env[result] = value
        terms = []
        for term, atoms in zip(self._par.body.results, self._factors, strict=True):
            factors = [a if isinstance(a, Const) else env[a] for a in atoms]
            if len(factors) == 2 and any(isinstance(factor, Const) for factor in factors):
                factors = [self._compute(Prim("mul", tuple(atoms)), factors, term)]
            terms.append(list(map(self._operand, factors)))
        return terms

    def totals(self, state: Sequence[Value]) -> list[list[Value]]:
        """Each lane's sums."""
        count = len(self._par.body.results)
        vectors = [self._code.operand(value) for value in state]
        return [
            [self._component(vector, position) for vector in vectors[start : start + count]]
            for start in range(0, len(vectors), count)
            for position in range(QUAD)
        ]

    def _compute(self, op: Op, args: Sequence[Wide], result: Atom) -> Wide:
        code = self._code
        if isinstance(op, Index):
            return self._load(self._views[op.array], args)
        assert isinstance(op, Prim)
        plain = [arg for arg in args if not isinstance(arg, _Varying)]
        if len(plain) == len(args):
            return code.apply(op, plain, result.scalar)
        if op.name in _ARITHMETIC and result.scalar is F32 and not _needs_care(op.name, args):
            return Vector(code.vector(op.name, *map(self._operand, args)))
        columns = zip(*map(self._lanes, args), strict=True)
        values = [code.apply(op, column, result.scalar) for column in columns]
        return _gathered(values) if result.scalar is I32 else Each(tuple(values))

    def _load(self, view: View, indices: Sequence[Wide]) -> Wide:
        code, memory = self._code, view.memory
        firsts = [i.first if isinstance(i, Ramp) else i for i in indices]
        plain = [index for index in firsts if not isinstance(index, _Varying)]
        ramps = [index for index in indices if isinstance(index, Ramp)]
        if len(plain) == len(indices):
            address = views.address_of(code, view, plain)
            if not ramps:
                return views.load(code, memory, address)
            is_run = ramps == [indices[-1]] and ramps[0].step is view.stride is ONE
            if is_run and memory.scalar is F32 and (quad := views.load_quad(code, memory, address)):
                return Vector(quad)
            second = views.address_of(code, view, [_second(index) for index in indices])
            if isinstance(step := code.sub(second, address), Const):
                spaced = [linear.shift(address, k * step.value) for k in range(QUAD)]
                return Each(tuple([views.load(code, memory, each) for each in spaced]))
        columns = zip(*map(self._lanes, indices), strict=True)
        addresses = [views.address_of(code, view, column) for column in columns]
        return Each(tuple([views.load(code, memory, address) for address in addresses]))

    def _lanes(self, wide: Wide) -> Sequence[Value]:
        match wide:
            case Each(values):
                return values
            case Ramp(first, step):
                return [linear.add(first, linear.scale(step, k)) for k in range(QUAD)]
            case Vector(temp):
                return [self._component(temp, position) for position in range(QUAD)]
        return [wide] * QUAD

    def _component(self, vector: ir.Operand, position: int) -> Value:
        assert isinstance(vector, ir.Temp)
        return self._code.hoisted(ir.Component(F32, vector, position))

    def _operand(self, wide: Wide) -> ir.Operand:
        """An `f32` as WGSL's arithmetic takes it, which mixes vectors with scalars."""
        if isinstance(wide, Vector):
            return wide.temp
        if isinstance(wide, Each | Ramp):
            return self._pack(self._lanes(wide))
        return self._code.operand(wide)

    def _pack(self, values: Sequence[Value]) -> ir.Temp:
        code, operands = self._code, tuple(map(self._code.operand, values))
        key = ("pack", operands)
        return code.recall(key) or code.remember(key, code.hoisted(ir.Pack(F32, *operands)))


def _factors(term: Atom, body: Block) -> Sequence[Atom]:
    prim = prim_of(term)
    return [term] if prim is None or prim.name != "mul" or term in body.free else prim.args


def _needs_care(name: str, args: Sequence[Wide]) -> bool:
    """Whether a driver might simplify a NaN away. The code that prevents that is for scalars."""
    if name == "sub":
        return args[0] == args[1]
    return name == "mul" and any(isinstance(a, Const) and abs(a.value) in (0, inf) for a in args)


def _second(index: Wide) -> Value:
    assert not isinstance(index, Vector | Each)
    return linear.add(index.first, index.step) if isinstance(index, Ramp) else index


def _gathered(values: Sequence[Value]) -> Wide:
    first = values[0]
    if all(value == first for value in values):
        return first
    if all(isinstance(value, linear.Linear) or value.scalar is I32 for value in values):
        step = linear.add(values[1], linear.scale(first, -1))
        ramp = [linear.add(first, linear.scale(step, k)) for k in range(QUAD)]
        if isinstance(step, Const) and ramp == list(values):
            return Ramp(first, step)
    return Each(tuple(values))
