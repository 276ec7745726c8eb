"""The rules that every plan obeys. Plans read from files are checked, and in tests all are."""

from __future__ import annotations

from collections.abc import Sequence

from wyn.base.signature import leaves
from wyn.plan import nodes
from wyn.plan.nodes import ArrayOutput, EntryPlan, Operand, Register, Step
from wyn.plan.registers import Buffers


def verify(entry: EntryPlan) -> None:
    """Raises ValueError at the first broken rule, or KeyError for a name that is not defined."""
    _require(set(entry.features) <= {"f16", "f64", "int64"}, "a feature is unknown")
    _require(0 <= entry.state_words < 1 << 24, "the size of the state buffer is absurd")
    for check in entry.checks:
        is_known = check.kind in ("run", "device", "scratch") and type(check.message) is str
        _require(is_known, f"{check.message!r} is not a check")
    checker = _Checker(entry)
    for name, procedure in entry.procedures.items():
        checker.body(procedure.inputs, procedure.steps, procedure.outputs)
        checker.callable.add(name)
    operands: list[Operand] = []
    for output, leaf in zip(entry.outputs, leaves(entry.signature.result), strict=True):
        buffers, scalars = (
            ([output.buffer], output.shape) if isinstance(output, ArrayOutput) else ([], [output])
        )
        rank = len(scalars) if buffers else 0
        _require(rank == len(leaf.shape), "an output's rank contradicts the signature")
        checker.kinds(buffers, scalars)
        operands += [*buffers, *scalars]
    checker.body(entry.inputs, entry.steps, operands)


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


class _Checker:
    def __init__(self, entry: EntryPlan) -> None:
        self.callable: set[str] = set()
        self._entry, self._buffers = entry, Buffers(entry)
        self._owned: set[Register] = set()  # by the procedures so far
        for source, to in self._buffers.flows:
            self.kinds([source] if to in self._buffers.registers else [], [])

    def body(
        self, inputs: Sequence[Register], steps: list[Step], outputs: Sequence[Operand]
    ) -> None:
        _require(len(set(inputs)) == len(inputs), "an input register is repeated")
        every = list(nodes.walk(steps))
        own = {*inputs, *(register for step in every for register in step.writes())}
        _require(all(type(register) is str for register in own), "a register is not a name")
        _require(own.isdisjoint(self._owned), "two procedures have one register")
        self._owned |= own
        for operand in (*outputs, *(operand for step in every for operand in step.reads())):
            _require(isinstance(operand, int) or operand in own, f"{operand!r} is never set")
        for step in every:
            self._step(step)

    def kinds(self, buffers: Sequence[Operand], scalars: Sequence[Operand]) -> None:
        known = self._buffers.registers
        for operand in buffers:
            _require(operand in known, f"{operand!r} is not a buffer")
        for operand in scalars:
            _require(operand not in known, f"the buffer {operand!r} is used as a scalar")

    def _step(self, step: Step) -> None:
        entry = self._entry
        buffers: Sequence[Operand] = ()
        match step:
            case nodes.Move():
                return
            case nodes.Call():
                _require(step.procedure in self.callable, f"{step.procedure!r} is called too early")
                return self.kinds(step.frees, ())
            case nodes.Compute():
                _require(nodes.HOST_PRIMS[step.prim] == len(step.args), "an operand is missing")
            case nodes.Check() | nodes.Capacity():
                is_known = type(step.check) is int and 0 <= step.check < len(entry.checks)
                _require(is_known, f"there is no check {step.check!r}")
            case nodes.Alloc():
                buffers = [step.to]
            case nodes.Free():
                buffers = step.buffers
            case nodes.Unshare():
                buffers = [step.buffer]
            case nodes.Copy():
                buffers = [step.from_, step.to]
            case nodes.Dispatch():
                buffers = step.buffers
                is_fitting = len(step.uniforms) == len(entry.kernels[step.kernel].uniforms)
                _require(is_fitting, f"{step.kernel!r} is given the wrong number of uniforms")
            case nodes.Read():
                for _, word, scalar in zip(step.to, step.words, step.types, strict=True):
                    fits = isinstance(word, str) or 0 <= word <= entry.state_words - scalar.words
                    _require(fits, "a read lies outside the state buffer")
        scalars = [*step.reads(), *step.writes()]
        for buffer in buffers:
            scalars.remove(buffer)
        self.kinds(buffers, scalars)
