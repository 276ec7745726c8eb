"""Which registers of a plan hold buffers, and which of those buffers are written."""

from __future__ import annotations

from collections.abc import Iterable

from wyn.plan.nodes import Alloc, Call, Copy, Dispatch, EntryPlan, Move, Operand


class Buffers:
    def __init__(self, entry: EntryPlan) -> None:
        sized = len(entry.signature.size_names())
        inputs = zip(entry.inputs[sized:], entry.signature.parameter_leaves(), strict=True)
        made: list[Operand] = [register for register, leaf in inputs if leaf.shape]
        targets: list[Operand] = []
        flows: list[tuple[Operand, Operand]] = []
        for step in entry.all_steps():
            match step:
                case Alloc():
                    made.append(step.to)
                case Copy():
                    targets.append(step.to)
                case Dispatch():
                    bound = zip(step.buffers, entry.kernels[step.kernel].buffers, strict=True)
                    targets += [register for register, kind in bound if kind == "storage"]
                case Move():
                    flows += zip(step.from_, step.to, strict=True)
                case Call():
                    procedure = entry.procedures[step.procedure]
                    flows += zip(step.args, procedure.inputs, strict=True)
                    flows += zip(procedure.outputs, step.to, strict=True)
        self.flows = flows
        self.registers = _reached(made, flows)
        self.written = _reached(targets, [(to, source) for source, to in flows])


def _reached(seeds: Iterable[Operand], edges: Iterable[tuple[Operand, Operand]]) -> set[Operand]:
    following: dict[Operand, list[Operand]] = {}
    for start, end in edges:
        following.setdefault(start, []).append(end)
    found, work = set[Operand](), list(seeds)
    while work:
        if (register := work.pop()) not in found:
            found.add(register)
            work += following.get(register, ())
    return found
