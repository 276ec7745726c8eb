"""Walks the host-level code. The host runs control flow, and integer arithmetic on what it has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from wyn.kernels.frame import Fault
from wyn.mir.nodes import Block, Check, Function, If, Literal, Loop, Prim, Reshape, Statement
from wyn.mir.queries import is_table, table_elements
from wyn.mir.values import Atom, Var
from wyn.plan.dispatch import Dispatcher
from wyn.plan.liveness import with_frees
from wyn.plan.mover import MOST_FLOATING, Mover
from wyn.plan.steps import Step, Steps
from wyn.schedule.launch import Empty, Launch


class Planner:
    def __init__(self, function: Function, dispatcher: Dispatcher) -> None:
        self._function, self._dispatcher = function, dispatcher
        self._steps: Steps = dispatcher.steps
        self._mover = Mover(dispatcher, function.site)

    def plan(self) -> dict[str, Any]:
        body = self._function.body
        inputs = [self._mover.new_register(param) for param in body.params]
        self._block(body)
        self._mover.site = self._function.site
        scalars = [atom for result in body.results for atom in result.shape or (result,)]
        self._mover.operands(scalars)
        outputs: list[dict[str, Any]] = [
            {"buffer": self._mover.buffer(result), "shape": self._mover.operands(result.shape)}
            if result.shape
            else {"value": self._mover.operands([result])[0]}
            for result in body.results
        ]
        live = [value for output in outputs for value in output.values()]
        steps = with_frees(self._steps.current, inputs, live, self._steps.buffers)
        return {
            "inputs": inputs,
            "steps": steps,
            "outputs": outputs,
            "state_words": self._mover.words,
        }

    def _block(self, block: Block) -> None:
        last_use = {var: k for k, s in enumerate(block.statements) for var in s.free}
        last_use.update((r, len(block.statements)) for r in block.results if isinstance(r, Var))
        for position, statement in enumerate(block.statements):
            self._mover.site = statement.site
            if isinstance(statement.op, Launch) and any(statement.op.inits):
                later = [var for var, last in last_use.items() if last > position]
                self._mover.read_before_overwriting(
                    statement.op.inits, [*statement.op.body.free, *later]
                )
            self._statement(statement)
        self._mover.flush()

    def _statement(self, statement: Statement) -> None:
        op, places, results = statement.op, self._mover.places, statement.results
        on_host = places.host_can_run(statement)
        match op:
            case Launch():
                self._mover.flush()
                self._mover.launch(statement)
            case Loop():
                self._loop(statement, op)
            case If() if on_host or _needs_host(statement):
                self._if(statement, op)
            case Prim(name, args) if on_host:
                scalar, hint = results[0].scalar, results[0].name
                register = self._steps.compute(
                    name, *self._mover.operands(args), scalar=scalar, name=hint
                )
                places.registers[results[0]] = register
            case Check(condition, message, args) if on_host:
                if self._mover.has_waiting_checks:
                    self._mover.flush()
                fault = Fault("run", message, tuple(arg.scalar for arg in args), statement.site)
                holds, *shown = self._mover.operands([condition, *args])
                number = self._dispatcher.shared.number(fault)
                self._steps.add("check", condition=holds, check=number, args=shown)
            case Reshape(array) if array in places.registers:
                self._steps.move([self._mover.new_register(results[0])], [places.registers[array]])
            case Empty():
                places.registers[results[0]] = self._mover.alloc(results[0])
            case Literal() if is_table(op) and len(table_elements(op)) > MOST_FLOATING:
                self._mover.upload(results[0], op)
            case _:
                self._mover.defer(statement)

    # Control

    def _hand_over(self, atoms: Sequence[Atom], homes: Sequence[str | int]) -> None:
        """Put each atom in its home, a register or a slot, all at once."""
        pairs = list(zip(atoms, homes, strict=True))
        to_registers = [(atom, home) for atom, home in pairs if isinstance(home, str)]
        self._mover.operands([atom for atom, _ in to_registers if not atom.shape])
        sources = [
            self._mover.buffer(a) if a.shape else self._mover.operands([a])[0]
            for a, _ in to_registers
        ]
        self._mover.flush([(atom, home) for atom, home in pairs if isinstance(home, int)])
        self._steps.move([home for _, home in to_registers], sources)

    def _settle(self, variables: Sequence[Var], homes: Sequence[str | int]) -> None:
        for var, home in zip(variables, homes, strict=True):
            if isinstance(home, str):
                self._mover.places.registers[var] = home
            else:
                self._mover.places.slots[var] = home

    def _home(self, var: Var, on_host: bool) -> str | int:
        if var.shape:
            return self._steps.buffer_register(var.name)
        return self._steps.register(var.name) if on_host else self._mover.new_slot(var)

    def _if(self, statement: Statement, op: If) -> None:
        self._mover.flush()
        sizes = [
            s for result in statement.results for s in result.shape if s not in statement.sizes
        ]
        condition, *_ = self._mover.operands([op.condition, *sizes])
        outer = self._mover.places
        variables = [*statement.results, *statement.sizes]
        arms = []
        for block in op.blocks():
            self._mover.places, steps = outer.copy(), list[Step]()
            with self._steps.into(steps):
                self._block(block)
            atoms = _with_sizes(statement.results, block.results, statement.sizes)
            arms.append((steps, self._mover.places, atoms))
        homes = [
            self._home(var, var in statement.sizes or all(p.on_host(a[k]) for _, p, a in arms))
            for k, var in enumerate(variables)
        ]
        for steps, self._mover.places, atoms in arms:
            with self._steps.into(steps):
                self._hand_over(atoms, homes)
        self._mover.places = outer
        self._steps.add("if", condition=condition, then=arms[0][0], **{"else": arms[1][0]})
        self._settle(variables, homes)

    def _loop(self, statement: Statement, loop: Loop) -> None:
        self._mover.flush()
        body, steps = loop.body, list[Step]()
        count = None if loop.count is None else self._mover.operands([loop.count])[0]
        on_host = self._host_carries(loop)
        variables = [*loop.carries, *body.sizes]
        homes = [self._home(var, var in on_host) for var in variables]
        self._hand_over(_with_sizes(loop.carries, loop.inits, body.sizes), homes)
        outer, self._mover.places = self._mover.places, self._mover.places.copy()
        self._settle(variables, homes)
        index = self._mover.new_register(loop.index)
        with self._steps.into(steps):
            self._block(body)
            self._hand_over(_with_sizes(loop.carries, body.results, body.sizes), homes)
            if count is None:
                self._steps.move([index], [self._steps.compute("add", index, 1)])
        self._mover.places = outer
        if count is None:
            self._steps.move([index], [0])
            self._steps.add("while", condition=homes[0], steps=steps)
        else:
            self._steps.add("repeat", index=index, count=count, reverse=loop.reverse, steps=steps)
        self._settle([*statement.results, *statement.sizes], homes)

    def _host_carries(self, loop: Loop) -> set[Atom]:
        """The scalar carries that the host can keep by itself, and those that it must have."""
        places = self._mover.places
        needed: set[Atom] = {*loop.body.sizes, *(loop.carries[:1] if loop.count is None else ())}
        kept = {c for c, init in zip(loop.carries, loop.inits, strict=True) if places.on_host(init)}
        while True:
            values = places.host_values(loop.body, {loop.index, *needed, *kept})
            pairs = zip(loop.carries, loop.next_carries, strict=True)
            lost = {c for c, after in pairs if not (after in values or places.on_host(after))}
            if kept.isdisjoint(lost):
                return needed | kept
            kept -= lost


def _needs_host(statement: Statement) -> bool:
    inner = [s for block in statement.op.blocks() for s in block.walk()]
    return any(result.shape for result in statement.results) or any(
        isinstance(s.op, Launch | Loop | Empty) for s in inner
    )


def _with_sizes(
    variables: Sequence[Var], atoms: Sequence[Atom], sizes: Sequence[Var]
) -> list[Atom]:
    """`atoms`, which stand for `variables`, and then what stands for their implicit `sizes`."""
    pairs = zip(variables, atoms, strict=True)
    given = {s: t for var, atom in pairs for s, t in zip(var.shape, atom.shape, strict=True)}
    return [*atoms, *(given[size] for size in sizes)]
