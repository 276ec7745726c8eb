"""Frees each buffer after its last use, and drops arithmetic that nothing uses."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from wyn.plan.steps import Step

_READS = {
    "compute": ("args",),
    "check": ("condition", "args"),
    "alloc": ("shape",),
    "move": ("from",),
    "unshare": ("buffer", "words"),
    "copy": ("from", "from_word", "to", "to_word", "words"),
    "dispatch": ("groups", "buffers", "uniforms"),
    "read": (),
    "capacity": (),
}
_PURE = ("compute", "capacity")


def with_frees(
    steps: list[Step], inputs: Iterable[str], outputs: Iterable[Any], buffers: set[str]
) -> list[Step]:
    liveness = _Liveness(buffers)
    body, live = liveness.steps(steps, _registers(outputs))
    return [*liveness.free(set(inputs) - live), *body]


def _registers(operands: Iterable[Any]) -> set[str]:
    found = set()
    for operand in operands:
        if isinstance(operand, list):
            found |= _registers(operand)
        elif isinstance(operand, str):
            found.add(operand)
    return found


class _Liveness:
    def __init__(self, buffers: set[str]) -> None:
        self._buffers = buffers

    def free(self, registers: set[str]) -> list[Step]:
        dead = sorted(registers & self._buffers)
        return [{"op": "free", "buffers": dead}] if dead else []

    def steps(self, steps: list[Step], live_after: set[str]) -> tuple[list[Step], set[str]]:
        """The steps with their frees, and the registers that are live before them."""
        live = set(live_after)
        backward: list[Step] = []
        for step in reversed(steps):
            op = step["op"]
            if op == "if":
                step, live = self._branch(step, live)
            elif op in ("repeat", "while"):
                step, entering = self._loop(step, live)
                backward += self.free(entering - live)
                live = entering | _registers([step.get("count")])
            elif op in _PURE and step["to"] not in live:
                continue
            else:
                written = set() if op == "copy" else _registers([step.get("to")])
                read = _registers(step[field] for field in _READS[op])
                backward += self.free((read | written) - live)
                live -= written
                live |= read
            backward.append(step)
        return backward[::-1], live

    def _branch(self, step: Step, after: set[str]) -> tuple[Step, set[str]]:
        arms = {arm: self.steps(step[arm], after) for arm in ("then", "else")}
        before = arms["then"][1] | arms["else"][1] | _registers([step["condition"]])
        freed = {arm: [*self.free(before - live), *body] for arm, (body, live) in arms.items()}
        return step | freed, before

    def _loop(self, step: Step, after: set[str]) -> tuple[Step, set[str]]:
        at_top = after | _registers([step.get("condition")])
        while True:
            body, needed = self.steps(step["steps"], at_top)
            needed.discard(step.get("index", ""))
            if needed <= at_top:
                return step | {"steps": [*self.free(at_top - needed), *body]}, at_top
            at_top |= needed
