"""Frees each buffer after its last use, and drops arithmetic that nothing uses."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from wyn.plan.nodes import (
    Call,
    Capacity,
    Compute,
    Free,
    If,
    Operand,
    Register,
    Repeat,
    Step,
    While,
)


def with_frees(
    steps: list[Step],
    inputs: Iterable[Register],
    outputs: Iterable[Operand],
    buffers: set[Register],
) -> list[Step]:
    liveness = _Liveness(buffers)
    body, live = liveness.steps(steps, _registers(outputs))
    return [*liveness.free(set(inputs) - live), *body]


def _registers(operands: Iterable[Operand]) -> set[Register]:
    return {operand for operand in operands if isinstance(operand, str)}


class _Liveness:
    def __init__(self, buffers: set[Register]) -> None:
        self._buffers = buffers

    def free(self, registers: set[Register]) -> list[Step]:
        dead = sorted(registers & self._buffers)
        return [Free(dead)] if dead else []

    def steps(
        self, steps: list[Step], live_after: set[Register]
    ) -> tuple[list[Step], set[Register]]:
        """The steps with their frees, and the registers that are live before them."""
        live = set(live_after)
        backward: list[Step] = []
        for step in reversed(steps):
            if isinstance(step, If):
                step, live = self._branch(step, live)
            elif isinstance(step, Repeat | While):
                step, entering = self._loop(step, live)
                backward += self.free(entering - live)
                live = entering | _registers(step.reads())
            elif isinstance(step, Compute | Capacity) and step.to not in live:
                continue
            else:
                written, read = set(step.writes()), _registers(step.reads())
                dead = (read | written) - live
                if isinstance(step, Call):
                    step, dead = (
                        replace(step, frees=sorted(dead & read & self._buffers)),
                        dead - read,
                    )
                backward += self.free(dead)
                live -= written
                live |= read
            backward.append(step)
        return backward[::-1], live

    def _branch(self, step: If, after: set[Register]) -> tuple[Step, set[Register]]:
        arms = [self.steps(arm, after) for arm in step.bodies()]
        before = arms[0][1] | arms[1][1] | _registers(step.reads())
        then, otherwise = ([*self.free(before - live), *body] for body, live in arms)
        return If(step.condition, then, otherwise), before

    def _loop(self, step: Repeat | While, after: set[Register]) -> tuple[Step, set[Register]]:
        at_top = after | _registers(step.reads() if isinstance(step, While) else ())
        while True:
            body, needed = self.steps(step.steps, at_top)
            needed.difference_update(step.writes())
            if needed <= at_top:
                return replace(step, steps=[*self.free(at_top - needed), *body]), at_top
            at_top |= needed
