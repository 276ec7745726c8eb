"""Cuts a failing case down.

A trial costs a compilation, so this works on the program's own expressions, which takes far fewer
trials than shrinking Hypothesis's choices.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from fuzzing import marks
from fuzzing.cases import Case
from fuzzing.judge import Fault

Judge = Callable[[Case, Sequence[str]], Fault | None]


class _Shrinker:
    def __init__(self, case: Case, fault: Fault, judge: Judge, seconds: float) -> None:
        self.case, self.fault, self._judge = case, fault, judge
        self._deadline = time.monotonic() + seconds
        self._tried = {(case.source, case.inputs)}

    def adopt(self, case: Case) -> bool:
        """Take `case` instead if it has the same fault."""
        key = case.source, case.inputs
        if key in self._tried or time.monotonic() > self._deadline:
            return False
        self._tried.add(key)
        fault = self._judge(case, [self.fault.way])
        if fault is None or (fault.way, fault.kind) != (self.fault.way, self.fault.kind):
            return False
        self.case, self.fault = case, fault
        return True

    def shrink_inputs(self) -> None:
        for inputs in [self.fault.inputs] if self.fault.inputs else self.case.inputs:
            if self.adopt(replace(self.case, inputs=(inputs,))):
                break
        for size in "nmrc" if self.fault.inputs else "":
            for smaller in (2, 5, 257):
                inputs = self.case.inputs[0]
                fewer = replace(inputs, **{size: min(smaller, getattr(inputs, size))})
                if self.adopt(replace(self.case, inputs=(fewer,))):
                    break

    def shrink_text(self) -> None:
        """The entry comes first, since cutting it may leave whole helpers unused."""
        for paragraph in reversed(range(self.case.text.count("\n\n") + 1)):
            position = 0
            while position < len(marks.expressions(self.case.text.split("\n\n")[paragraph])):
                self._shrink_expression(paragraph, position)
                position += 1

    def _shrink_expression(self, paragraph: int, position: int) -> None:
        parts = self.case.text.split("\n\n")
        text = parts[paragraph]
        for parts[paragraph] in marks.replacements(text, marks.expressions(text)[position]):
            if self.adopt(replace(self.case, text="\n\n".join(parts))):
                return


def shrink(case: Case, fault: Fault, judge: Judge, seconds: float = 60) -> tuple[Case, Fault]:
    shrinker = _Shrinker(case, fault, judge, seconds)
    shrinker.shrink_inputs()
    before = None
    while shrinker.case != before:
        before = shrinker.case
        shrinker.shrink_text()
    return shrinker.case, shrinker.fault
