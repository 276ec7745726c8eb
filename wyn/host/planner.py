"""Walks the host-level code, and decides for each scalar whether the host or a kernel computes it.

The host does integer arithmetic on what it already has. Any other scalar statement either floats
into the kernels that use it, or waits with its neighbours for one single-thread kernel.
"""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from wyn.host.dispatch import Dispatcher
from wyn.host.liveness import with_frees
from wyn.host.places import Places
from wyn.host.steps import Operand, Step, Steps
from wyn.kernels.frame import Fault
from wyn.mir.nodes import Block, Check, Function, If, Index, Literal, Loop, Prim, Reshape, Statement
from wyn.mir.queries import is_table, table_elements
from wyn.mir.values import Atom, Const, Var
from wyn.scalars import I32, storage_words
from wyn.schedule.launch import Account, Empty, Launch, Worker, Write
from wyn.source import Site

_FIRST_SLOT = 8
_MOST_FLOATING = 64  # operations behind one variable, or elements of a table


class Planner:
    def __init__(self, function: Function, dispatcher: Dispatcher) -> None:
        self._function, self._dispatcher = function, dispatcher
        self._steps: Steps = dispatcher.steps
        self._places = Places()
        self._waiting: list[Statement] = []
        self._cost: dict[Atom, int] = {}
        self._site: Site = function.site
        self._words = _FIRST_SLOT

    def plan(self) -> dict[str, Any]:
        body = self._function.body
        inputs = [self._new_register(param) for param in body.params]
        self._block(body)
        self._site = self._function.site
        scalars = [atom for result in body.results for atom in result.shape or (result,)]
        self._operands(scalars)
        outputs: list[dict[str, Any]] = [
            {"buffer": self._buffer(result), "shape": self._operands(result.shape)}
            if result.shape
            else {"value": self._operands([result])[0]}
            for result in body.results
        ]
        live = [value for output in outputs for value in output.values()]
        steps = with_frees(self._steps.current, inputs, live, self._steps.buffers)
        return {"inputs": inputs, "steps": steps, "outputs": outputs, "state_words": self._words}

    def _new_register(self, var: Var) -> str:
        make = self._steps.buffer_register if var.shape else self._steps.register
        register = self._places.registers[var] = make(var.name)
        return register

    def _new_slot(self, var: Atom) -> int:
        self._words += -self._words % var.scalar.words + var.scalar.words
        return self._words - var.scalar.words

    def _block(self, block: Block) -> None:
        last_use = {var: k for k, s in enumerate(block.statements) for var in s.free}
        last_use.update((r, len(block.statements)) for r in block.results if isinstance(r, Var))
        for position, statement in enumerate(block.statements):
            self._site = statement.site
            if isinstance(statement.op, Launch) and any(statement.op.inits):
                later = [var for var, last in last_use.items() if last > position]
                self._read_before_overwriting(statement.op.inits, [*statement.op.body.free, *later])
            self._statement(statement)
        self._flush()

    def _statement(self, statement: Statement) -> None:
        op, places, results = statement.op, self._places, statement.results
        on_host = places.host_can_run(statement)
        match op:
            case Launch():
                self._flush()
                self._launch(statement)
            case Loop():
                self._loop(statement, op)
            case If() if on_host or _needs_host(statement):
                self._if(statement, op)
            case Prim(name, args) if on_host:
                scalar, hint = results[0].scalar, results[0].name
                register = self._steps.compute(
                    name, *self._operands(args), scalar=scalar, name=hint
                )
                places.registers[results[0]] = register
            case Check(condition, message, args) if on_host:
                if any(waiting.can_fail for waiting in self._waiting):
                    self._flush()
                fault = Fault("run", message, tuple(arg.scalar for arg in args), statement.site)
                holds, *shown = self._operands([condition, *args])
                number = self._dispatcher.shared.number(fault)
                self._steps.add("check", condition=holds, check=number, args=shown)
            case Reshape(array) if array in places.registers:
                self._steps.move([self._new_register(results[0])], [places.registers[array]])
            case Empty():
                places.registers[results[0]] = self._alloc(results[0])
            case Literal() if is_table(op) and len(table_elements(op)) > _MOST_FLOATING:
                self._upload(results[0], op)
            case _:
                self._defer(statement)

    # Scalars and views that kernels compute

    def _defer(self, statement: Statement) -> None:
        cost = 1 + sum(self._cost.get(var, 0) for var in statement.free)
        cost += sum(1 for block in statement.op.blocks() for _ in block.walk())
        is_array = any(result.shape for result in statement.results)
        is_pure = isinstance(statement.op, Prim | Index | If) and not statement.can_fail
        self._places.floating.update(dict.fromkeys(statement.results, statement))
        if is_array or (is_pure and cost <= _MOST_FLOATING):
            self._cost.update(dict.fromkeys(statement.results, cost))
        else:
            self._waiting.append(statement)

    def _flush(self, moves: Sequence[tuple[Atom, int]] = ()) -> None:
        """In one kernel, run the waiting statements and put each atom of `moves` in its slot."""
        waiting, self._waiting = self._waiting, []
        made = [(result, self._new_slot(result)) for s in waiting for result in s.results]
        stores = [*made, *(move for move in moves if self._places.slots.get(move[0]) != move[1])]
        if waiting or stores:
            values = [value for value, _ in stores]
            results = [Var(value.scalar) for value in values]
            slots = dict(zip(results, (word for _, word in stores), strict=True))
            self._run_inline(waiting, (), values, results, slots)
            self._places.slots.update(made)

    def _run_inline(
        self,
        statements: Sequence[Statement],
        indices: tuple[Var, ...],
        values: Sequence[Atom],
        results: Sequence[Var],
        slots: dict[Var, int],
    ) -> None:
        """Launch `statements`, among the floating ones that they and `values` need, in order."""
        ordered: dict[Statement, None] = {}
        for statement in statements:
            needed = [var for var in statement.free if var not in indices]
            ordered.update(dict.fromkeys([*self._places.sources(needed)[1], statement]))
        made = {result for statement in ordered for result in statement.results}
        ordered.update(dict.fromkeys(self._places.sources(v for v in values if v not in made)[1]))
        space = tuple(index.below for index in indices if index.below is not None)
        writes = tuple(Write(k, indices, value) for k, value in enumerate(values))
        account = Account("copy", "a thread for each element") if indices else Account("scalars")
        body = Block(indices, list(ordered), tuple(values))
        launch = Launch(space, Worker.THREAD, body, writes, (None,) * len(results), account)
        site = statements[0].site if statements else self._site
        self._launch(Statement(launch, tuple(results), site), slots)

    def _read_before_overwriting(self, arrays: Sequence[Var | None], used: Sequence[Var]) -> None:
        """Settle the floating loads that would keep an array alive, and so force a copy of it."""
        places = self._places
        loads = [
            var
            for var in dict.fromkeys(used)
            if var in places.floating and not (var.shape or var in places.slots)
            if not set(arrays).isdisjoint(places.sources([var])[0])
        ]
        self._to_slots(loads)

    def _to_slots(self, atoms: Sequence[Atom]) -> None:
        """Run whatever waits, and make sure that `atoms` are in slots."""
        places = self._places
        waiting = {result for statement in self._waiting for result in statement.results}
        moves = [
            (a, self._new_slot(a)) for a in atoms if a not in places.slots and a not in waiting
        ]
        self._flush(moves)
        places.slots.update(moves)

    # What the host needs

    def _operands(self, atoms: Sequence[Atom]) -> list[Operand]:
        """The scalars as operands, after one readback of any that are on the device."""
        places = self._places
        missing = list({atom: None for atom in atoms if not places.on_host(atom)})
        missing = [atom for atom in missing if atom not in places.registers]
        if missing:
            self._to_slots(missing)
            registers = [self._steps.register() for _ in missing]
            words, types = [places.slots[a] for a in missing], [str(a.scalar) for a in missing]
            self._steps.add("read", to=registers, words=words, types=types)
            places.registers.update(zip(missing, registers, strict=True))
        return [places.registers.get(atom) or _literal(atom) for atom in atoms]

    def _buffer(self, array: Atom) -> str:
        """The register of an array, which is stored first if it is floating."""
        assert isinstance(array, Var)
        places = self._places
        if array not in places.registers:
            self._flush()
            op = places.floating[array].op
            if isinstance(op, Literal) and is_table(op):
                self._upload(array, op)
            else:
                self._store(array, is_literal=isinstance(op, Literal))
        return places.registers[array]

    def _store(self, array: Var, *, is_literal: bool) -> None:
        result = Var(array.scalar, array.shape, array.name)
        if is_literal:
            self._run_inline([], (), [array], [result], {})
        else:
            indices = tuple(Var(I32, name="i", is_natural=True, below=size) for size in array.shape)
            element = Var(array.scalar)
            read = Statement(Index(array, indices), (element,), self._site)
            self._run_inline([read], indices, [element], [result], {})
        self._places.registers[array] = self._places.registers[result]

    def _alloc(self, array: Var) -> str:
        name = array.name or "result"
        return self._steps.alloc(name, array.scalar, self._operands(array.shape), self._site)

    def _upload(self, array: Var, table: Literal) -> None:
        self._places.registers[array] = self._alloc(array)
        words = storage_words(array.scalar, [element.value for element in table_elements(table)])
        self._steps.current[-1]["data"] = b64encode(words.astype("<u4").tobytes()).decode()

    def _launch(self, statement: Statement, slots: dict[Var, int] | None = None) -> None:
        launch, places, steps = statement.op, self._places, self._steps
        assert isinstance(launch, Launch)
        self._operands([*launch.space, *(size for r in statement.results for size in r.shape)])
        arrays = [var for var in places.sources(launch.body.free)[0] if var.shape]
        self._operands([size for array in arrays for size in array.shape])
        starts = [None if init is None else self._buffer(init) for init in launch.inits]
        self._site = statement.site
        for result, start in zip(statement.results, starts, strict=True):
            if start is not None:
                register = self._new_register(result)
                words = steps.product([*self._operands(result.shape), result.scalar.words])
                steps.move([register], [start])
                steps.add("unshare", buffer=register, words=words)
            elif result.shape:
                places.registers[result] = self._alloc(result)
        slots = slots or {r: self._new_slot(r) for r in statement.results if not r.shape}
        self._dispatcher.dispatch(statement, places, slots, self._operands)
        places.slots.update(slots.items())

    # Control

    def _hand_over(self, atoms: Sequence[Atom], homes: Sequence[str | int]) -> None:
        """Put each atom in its home, a register or a slot, all at once."""
        pairs = list(zip(atoms, homes, strict=True))
        to_registers = [(atom, home) for atom, home in pairs if isinstance(home, str)]
        self._operands([atom for atom, _ in to_registers if not atom.shape])
        sources = [self._buffer(a) if a.shape else self._operands([a])[0] for a, _ in to_registers]
        self._flush([(atom, home) for atom, home in pairs if isinstance(home, int)])
        self._steps.move([home for _, home in to_registers], sources)

    def _settle(self, variables: Sequence[Var], homes: Sequence[str | int]) -> None:
        for var, home in zip(variables, homes, strict=True):
            if isinstance(home, str):
                self._places.registers[var] = home
            else:
                self._places.slots[var] = home

    def _home(self, var: Var, on_host: bool) -> str | int:
        if var.shape:
            return self._steps.buffer_register(var.name)
        return self._steps.register(var.name) if on_host else self._new_slot(var)

    def _if(self, statement: Statement, op: If) -> None:
        self._flush()
        sizes = [
            s for result in statement.results for s in result.shape if s not in statement.sizes
        ]
        condition, *_ = self._operands([op.condition, *sizes])
        outer = self._places
        variables = [*statement.results, *statement.sizes]
        arms = []
        for block in op.blocks():
            self._places, steps = outer.copy(), list[Step]()
            with self._steps.into(steps):
                self._block(block)
            atoms = _with_sizes(statement.results, block.results, statement.sizes)
            arms.append((steps, self._places, atoms))
        homes = [
            self._home(var, var in statement.sizes or all(p.on_host(a[k]) for _, p, a in arms))
            for k, var in enumerate(variables)
        ]
        for steps, self._places, atoms in arms:
            with self._steps.into(steps):
                self._hand_over(atoms, homes)
        self._places = outer
        self._steps.add("if", condition=condition, then=arms[0][0], **{"else": arms[1][0]})
        self._settle(variables, homes)

    def _loop(self, statement: Statement, loop: Loop) -> None:
        self._flush()
        body, steps = loop.body, list[Step]()
        count = None if loop.count is None else self._operands([loop.count])[0]
        on_host = self._host_carries(loop)
        variables = [*loop.carries, *body.sizes]
        homes = [self._home(var, var in on_host) for var in variables]
        self._hand_over(_with_sizes(loop.carries, loop.inits, body.sizes), homes)
        outer, self._places = self._places, self._places.copy()
        self._settle(variables, homes)
        index = self._new_register(loop.index)
        with self._steps.into(steps):
            self._block(body)
            self._hand_over(_with_sizes(loop.carries, body.results, body.sizes), homes)
            if count is None:
                self._steps.move([index], [self._steps.compute("add", index, 1)])
        self._places = outer
        if count is None:
            self._steps.move([index], [0])
            self._steps.add("while", condition=homes[0], steps=steps)
        else:
            self._steps.add("repeat", index=index, count=count, reverse=loop.reverse, steps=steps)
        self._settle([*statement.results, *statement.sizes], homes)

    def _host_carries(self, loop: Loop) -> set[Atom]:
        """The scalar carries that the host can keep by itself, and those that it must have."""
        places = self._places
        needed: set[Atom] = {*loop.body.sizes, *(loop.carries[:1] if loop.count is None else ())}
        kept = {c for c, init in zip(loop.carries, loop.inits, strict=True) if places.on_host(init)}
        while True:
            values = places.host_values(loop.body, {loop.index, *needed, *kept})
            pairs = zip(loop.carries, loop.next_carries, strict=True)
            lost = {c for c, after in pairs if not (after in values or places.on_host(after))}
            if kept.isdisjoint(lost):
                return needed | kept
            kept -= lost


def _literal(atom: Atom) -> Operand:
    assert isinstance(atom, Const)
    value: Operand = atom.value
    return value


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
