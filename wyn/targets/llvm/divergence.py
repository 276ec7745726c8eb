"""Finds the values that may differ between the threads of a workgroup."""

from __future__ import annotations

from collections.abc import Iterable

from wyn.kernels import ir


def find_varying(body: ir.Scope, given: Iterable[ir.Temp] = ()) -> set[object]:
    """The varying temporaries and variables, and the branches and loops where threads part."""
    finder = _Finder(set(given))
    while True:
        finder.is_settled = True
        finder.scope(body, None)
        if finder.is_settled:
            return finder.varying


class _Finder:
    def __init__(self, varying: set[object]) -> None:
        self.varying = varying
        self.is_settled = True
        self._declared: dict[ir.Variable, ir.Instruction | None] = {}
        self._read: set[ir.Variable] = set()

    def scope(self, scope: ir.Scope, fork: ir.Instruction | None) -> None:
        """`fork` is the innermost branch or loop around it that not every thread follows."""
        varying = self.varying
        for instruction in scope.instructions:
            varies = not varying.isdisjoint(instruction.args)
            if isinstance(instruction, ir.Temp):
                if self._gives_varying(instruction, varies):
                    varying.add(instruction)
            elif isinstance(instruction, ir.Assign):
                variable = instruction.variable
                if instruction.declares:
                    self._declared[variable] = fork
                if (varies or self._declared[variable] is not fork) and variable not in varying:
                    varying.add(variable)
                    self.is_settled &= variable not in self._read
            elif isinstance(instruction, ir.Branch | ir.Repeat):
                self._control(instruction, varies, fork)

    def _gives_varying(self, temp: ir.Temp, has_varying_args: bool) -> bool:
        match temp:
            case ir.Compute():
                return has_varying_args
            case ir.ReadVariable():
                self._read.add(temp.variable)
                return temp.variable in self.varying
            case ir.Load():
                return has_varying_args or temp.memory.space is ir.Space.PRIVATE
        return isinstance(temp, ir.MemberId) or (
            has_varying_args and not isinstance(temp, ir.Pick | ir.Count)
        )

    def _control(self, control: ir.Instruction, varies: bool, fork: ir.Instruction | None) -> None:
        varying = self.varying
        if varies:
            varying.add(control)
        if isinstance(control, ir.For) and control.args[0] in varying:
            varying.add(control.counter)
        for scope in control.scopes():
            self.scope(scope, control if control in varying else fork)
            exits = (each for each in scope.instructions if isinstance(each, ir.BreakUnless))
            if control not in varying and any(each.args[0] in varying for each in exits):
                varying.add(control)
                self.is_settled = False
