"""Runs the operator of a reduction, scan or histogram on sample values, apart from its program."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wyn.base.scalars import BOOL, F32, Scalar
from wyn.base.source import Site
from wyn.front.specialize import values as v
from wyn.front.specialize.evaluator import Evaluator
from wyn.front.specialize.frames import Frame
from wyn.front.specialize.values import Group, Instance, Value
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.front.types.needs import default_for
from wyn.mir import interpreter
from wyn.mir.builder import Builder
from wyn.mir.nodes import (
    Call,
    Check,
    Function,
    If,
    Index,
    Literal,
    Loop,
    Par,
    Prim,
    Reshape,
    Update,
)
from wyn.mir.queries import reachable
from wyn.mir.values import Atom, Const, Var, const, i32

Samples: TypeAlias = list[NDArray[Any]]
"""Several values of one type: an array for each leaf, with a row for each value."""

_SAMPLE_COUNT = 48
_GUESSES = {"b": True, "i": 3, "u": 3, "f": 0.75}
_LONGEST = 64  # of the arrays and loops that a trial may hold
_QUICK = (Prim, Index, Update, Reshape, Literal, Check, If, Call)
_SPELT_OUT = (core.Constant, core.Lambda, core.Reference, core.Aggregate)


class Untriable(Exception):
    """The operator depends on more than its own definition shows, or may take long."""


class _Evaluator(Evaluator):
    def _body(self, definition: core.Definition, arguments: Sequence[Value], frame: Frame) -> Value:
        if definition.body is None:  # a member of the parameter of a functor that is not applied
            raise Untriable
        return super()._body(definition, arguments, frame)


class _Surroundings(dict[core.Local, Value]):
    """The variables around a call. Those whose values are not spelt out get a guess."""

    def __init__(self, evaluator: Evaluator, instance: Instance) -> None:
        self.evaluator, self.frame = evaluator, Frame(instance, self)
        self.has_guessed = False

    def __missing__(self, local: core.Local) -> Value:
        is_function = isinstance(t.resolve(local.type), t.Function)
        if local.value is not None and (is_function or isinstance(local.value, _SPELT_OUT)):
            self[local] = self.evaluator.evaluate(local.value, self.frame)
        else:
            self[local], self.has_guessed = self._guess(local.type), True
        return self[local]

    def _guess(self, type_: t.Type) -> Value:
        match type_ := t.resolve(type_):
            case Scalar():
                return const(type_, _GUESSES[type_.value[0]])
            case t.Param():
                return self._guess(self.frame.concrete(type_))
            case t.Array(size=size):
                literal = size.value if isinstance(size, t.Size) else None
                shape = (i32(_GUESSES["i"] if literal is None else literal),)
                row = self._guess(type_.element)
                return v.map_leaves(row, lambda leaf: self.evaluator.b.full(shape, leaf))
            case t.Vector((int(count), element)):
                return Group(t.Vector, (self._guess(element),) * count)
            case t.Tuple(parts, labels) | t.Record(parts, labels) if parts:
                return Group(type(type_), tuple(map(self._guess, parts)), labels)
        raise Untriable


@dataclass(frozen=True, slots=True)
class Trial:
    """An operator, ready to run. `like` has the structure of its values."""

    like: Value
    has_guesses: bool
    _function: Function

    @staticmethod
    def of(owner: core.Definition, operator: core.Expr, neutral: core.Expr) -> Trial:
        if _has_hidden_parts(neutral.type):
            raise Untriable
        b = Builder(Site(operator.span, owner.name))
        evaluator = _Evaluator(b)
        types: dict[t.Param, t.Type] = {
            each: default_for(each.needs) or F32 for each in owner.type_parameters
        }
        around = _Surroundings(evaluator, Instance(owner.name, types))
        like = evaluator.evaluate(neutral, around.frame)
        function = evaluator.evaluate(operator, around.frame)
        count, leaves = i32(_SAMPLE_COUNT), v.leaves(like)
        if not all(_is_short(size) for leaf in leaves for size in leaf.shape):
            raise Untriable
        sides = [[Var(leaf.scalar, (count, *leaf.shape)) for leaf in leaves] for _ in range(2)]

        def combined(index: Atom) -> list[Atom]:
            operands = [v.element(b, v.rebuilt(like, side), index) for side in sides]
            result = v.leaves(evaluator.apply(function, operands))
            return [*map(b.coerce, result, (leaf.shape for leaf in leaves)), *leaves]

        made = b.finish(owner.name, [*chain(*sides)], b.map(count, combined, "trial"))
        if not _is_quick(made):
            raise Untriable
        return Trial(like, around.has_guessed, made)

    def samples(self, seed: int) -> Samples:
        """Small positive values, which suit the most operators. Each leaf's first is 1."""
        draw = random.Random(seed).choices
        samples = []
        for param in self._function.body.params[: len(v.leaves(self.like))]:
            shape = [size.value for size in param.shape if isinstance(size, Const)]
            numbers = np.reshape(draw(range(1, 10), k=int(np.prod(shape))), shape)
            numbers[0] = 1
            samples.append(
                (numbers % 2 if param.scalar is BOOL else numbers).astype(param.scalar.dtype)
            )
        return samples

    def run(self, left: Samples, right: Samples) -> tuple[Samples, Samples]:
        """The operator's results, and as many copies of its neutral element."""
        results = interpreter.run(self._function, [*left, *right])
        return results[: len(left)], results[len(left) :]

    def show(self, samples: Samples, row: int) -> str:
        """One of some samples, as source text."""
        leaves = iter(samples)

        def written(value: Value) -> str:
            if not isinstance(value, Group):
                return _numbers(next(leaves)[row])
            parts = [written(item) for item in value.items]
            if value.kind is t.Record:
                return "{" + ", ".join(map("{} = {}".format, value.labels, parts)) + "}"
            return ("({})" if value.kind is t.Tuple else "@[{}]").format(", ".join(parts))

        return written(self.like)


def _has_hidden_parts(type_: t.Type) -> bool:
    """Whether arbitrary leaves may not make a valid value of the type."""
    hiding = (t.Sum, t.Abstract, t.Function)
    return any(isinstance(part, hiding) or part == t.UNIT for part in t.walk(type_))


def _numbers(value: Any) -> str:
    if value.ndim:
        return f"[{', '.join(map(_numbers, value))}]"
    return f"{value:.7g}" if value.dtype.kind == "f" else str(value).lower()


def _is_short(size: Atom | None) -> bool:
    return isinstance(size, Const) and size.value <= _LONGEST


def _is_quick(function: Function) -> bool:
    ops = (statement.op for each in reachable(function) for statement in each.body.walk())
    return all(
        isinstance(op, _QUICK)
        or (isinstance(op, Par) and _is_short(op.size))
        or (isinstance(op, Loop) and _is_short(op.count))
        for op in ops
    )
