"""Branches and loops, whose conditions may differ between the indices of enclosing levels."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from wyn.base.scalars import BOOL, I32
from wyn.targets.stablehlo.code import Region, integers
from wyn.targets.stablehlo.primitives import Primitives
from wyn.targets.stablehlo.tensors import Tensors, Value, levels_of, sizes

Arm: TypeAlias = Callable[[], list[Value]]


class Control:
    """A condition that varies runs both arms everywhere. `_active` says where each is meant to
    run, so that a loop elsewhere, which might never end, does not start.
    """

    def __init__(self, tensors: Tensors, prim: Primitives) -> None:
        self._tensors, self._code, self._prim = tensors, tensors.code, prim
        self._active: Value | None = None
        self.is_certain = True  # whether what is being printed runs in every call

    @contextmanager
    def only_if(self, condition: Value) -> Iterator[None]:
        saved = self._active, self.is_certain
        self._active = self._where_active(condition) if condition.levels else self._active
        self.is_certain = False
        yield
        self._active, self.is_certain = saved

    def _where_active(self, condition: Value) -> Value:
        return condition if self._active is None else self._prim("and", self._active, condition)

    def branch(self, condition: Value, then: Arm, otherwise: Arm) -> list[Value]:
        """The arms must give values of equal shapes."""
        if condition.known is not None:
            return then() if condition.known else otherwise()
        if condition.levels:
            with self.only_if(condition):
                first = then()
            with self.only_if(self._prim("not", condition)):
                second = otherwise()
            return [self._prim("select", condition, *x) for x in zip(first, second, strict=True)]
        regions, arms = [Region(), Region()], []
        for region, arm in zip(regions, (then, otherwise), strict=True):
            with self._code.inside(region), self.only_if(condition):
                arms.append(arm())
        levels = [levels_of(pair) for pair in zip(*arms, strict=True)]
        for region, values in zip(regions, arms, strict=True):
            with self._code.inside(region):
                region.results = list(map(self._tensors.spread, values, levels))
        results = self._code.like(regions[0].results)
        return list(map(Value, self._code.emit("if", [condition.tensor], results, regions), levels))

    def loop(
        self,
        count: Value | None,
        inits: Sequence[Value],
        step: Callable[[Value, list[Value]], list[Value]],
    ) -> list[Value]:
        """With no `count` it runs while its first carry is true. Carries keep their shapes."""
        code, prim = self._code, self._prim
        inits = [self._tensors.constant(I32, 0), *inits]

        def is_going(state: list[Value]) -> Value:
            going = state[1] if count is None else prim("lt", state[0], count)
            if self._active is None or (count is not None and count.known is not None):
                return going
            return prim("and", going, self._active if going.levels else self._any(self._active))

        def fresh_state() -> list[Value]:
            pairs = zip(inits, levels, strict=True)
            return [Value(code.fresh(x.scalar, (*sizes(at), *x.shape)), at) for x, at in pairs]

        # A carry may come to depend on more levels than its first value, and then it starts again.
        levels = [init.levels for init in inits]
        while True:
            state = fresh_state()
            with code.inside(Region([value.tensor for value in state])) as body:
                going = is_going(state)
                with self.only_if(going):
                    carries = step(state[0], state[1:])
                if going.levels:
                    carries = [
                        prim("select", going, *x) for x in zip(carries, state[1:], strict=True)
                    ]
                following = [prim("add", state[0], 1), *carries]
                needed = [levels_of(pair) for pair in zip(state, following, strict=True)]
                if needed == levels:
                    body.results = list(map(self._tensors.spread, following, levels))
                    break
            levels = needed
        state = fresh_state()
        with code.inside(Region([value.tensor for value in state])) as condition:
            condition.results = [self._any(is_going(state)).tensor]
        starts = list(map(self._tensors.spread, inits, levels))
        results = code.emit("while", starts, code.like(starts), [condition, body])
        return list(map(Value, results, levels))[1:]

    def _any(self, flags: Value) -> Value:
        if not flags.levels:
            return flags
        code = self._code
        with code.inside(Region([code.fresh(BOOL, ()) for _ in range(2)])) as either:
            either.results = [code.one("or", either.params, ())]
        operands, axes = [flags.tensor, code.constant(BOOL, False)], range(len(flags.levels))
        (result,) = code.emit(
            "reduce", operands, [code.fresh(BOOL, ())], [either], dimensions=integers(axes)
        )
        return Value(result)
