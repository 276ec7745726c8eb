"""Gets values to where they are needed: a register of the host, a slot of the device, or a buffer.

A scalar statement that the host cannot run either floats into the kernels that use it, or waits
with its neighbours for one single-thread kernel.
"""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence

from wyn.base.scalars import I32, storage_words
from wyn.base.source import Site
from wyn.mir.nodes import Block, If, Index, Literal, Prim, Statement
from wyn.mir.queries import is_table, table_elements
from wyn.mir.values import Atom, Var
from wyn.plan.nodes import Operand, Read, Register, Unshare
from wyn.planner.dispatch import Dispatcher
from wyn.planner.places import Places
from wyn.planner.steps import Steps
from wyn.planner.tables import Tables
from wyn.schedule.forecast import Forecast
from wyn.schedule.launch import Account, Launch, Vectors, Worker, Write

MOST_FLOATING = 64  # operations behind one variable, or elements of a table


class Mover:
    def __init__(self, steps: Steps, tables: Tables, forecast: Forecast, site: Site) -> None:
        self.places = Places()
        self.site = site
        self._steps, self._tables, self._forecast = steps, tables, forecast
        self._waiting: list[Statement] = []
        self._cost: dict[Atom, int] = {}

    @property
    def has_waiting_checks(self) -> bool:
        return any(statement.can_fail for statement in self._waiting)

    def new_register(self, var: Var) -> Register:
        make = self._steps.buffer_register if var.shape else self._steps.register
        register = self.places.registers[var] = make(var.name)
        return register

    # Scalars and views that kernels compute

    def defer(self, statement: Statement) -> None:
        cost = 1 + sum(self._cost.get(var, 0) for var in statement.free)
        cost += sum(1 for block in statement.op.blocks() for _ in block.walk())
        is_array = any(result.shape for result in statement.results)
        is_pure = isinstance(statement.op, Prim | Index | If) and not statement.can_fail
        self.places.floating.update(dict.fromkeys(statement.results, statement))
        if is_array or (is_pure and cost <= MOST_FLOATING):
            self._cost.update(dict.fromkeys(statement.results, cost))
        else:
            self._waiting.append(statement)

    def flush(self, moves: Sequence[tuple[Atom, Operand]] = ()) -> None:
        """In one kernel, run the waiting statements and put each atom of `moves` in its slot."""
        waiting, self._waiting = self._waiting, []
        made: list[tuple[Atom, Operand]] = [
            (result, self._tables.new_slot(result.scalar)) for s in waiting for result in s.results
        ]
        stores = [*made, *(move for move in moves if self.places.slots.get(move[0]) != move[1])]
        if waiting or stores:
            values = [value for value, _ in stores]
            results = [Var(value.scalar) for value in values]
            slots = dict(zip(results, (word for _, word in stores), strict=True))
            self._run_inline(waiting, (), values, results, slots)
            self.places.slots.update(made)

    def _run_inline(
        self,
        statements: Sequence[Statement],
        indices: tuple[Var, ...],
        values: Sequence[Atom],
        results: Sequence[Var],
        slots: dict[Var, Operand],
    ) -> None:
        """Launch `statements`, among the floating ones that they and `values` need, in order."""
        ordered: dict[Statement, None] = {}
        for statement in statements:
            needed = [var for var in statement.free if var not in indices]
            ordered.update(dict.fromkeys([*self.places.sources(needed)[1], statement]))
        made = {result for statement in ordered for result in statement.results}
        ordered.update(dict.fromkeys(self.places.sources(v for v in values if v not in made)[1]))
        space = tuple(index.below for index in indices if index.below is not None)
        writes = tuple(Write(k, indices, value) for k, value in enumerate(values))
        account = Account("copy", "a thread for each element") if indices else Account("scalars")
        body = Block(indices, list(ordered), tuple(values))
        launch = Launch(space, Worker.THREAD, body, writes, (None,) * len(results), account)
        if processor := self._tables.target.processor:
            launch.vectors = Vectors(
                processor.lanes, len(space) - 1 if space else None, len(space) > 1
            )
        site = statements[0].site if statements else self.site
        self.launch(Statement(launch, tuple(results), site), slots)

    def read_before_overwriting(self, arrays: Sequence[Atom | None], used: Sequence[Var]) -> None:
        """Settle the floating loads that would keep an array alive, and so force a copy of it."""
        places = self.places
        loads = [
            var
            for var in dict.fromkeys(used)
            if var in places.floating and not (var.shape or var in places.slots)
            if not set(arrays).isdisjoint(places.sources([var])[0])
        ]
        self.to_slots(loads)

    def to_slots(self, atoms: Sequence[Atom]) -> None:
        """Run whatever waits, and make sure that `atoms` are in slots."""
        places = self.places
        waiting = {result for statement in self._waiting for result in statement.results}
        moves = [
            (a, self._tables.new_slot(a.scalar))
            for a in atoms
            if a not in places.slots and a not in waiting
        ]
        self.flush(moves)
        places.slots.update(moves)

    # What the host needs

    def operands(self, atoms: Sequence[Atom]) -> list[Operand]:
        """The scalars as operands, after one readback of any that are on the device."""
        places = self.places
        missing = list({atom: None for atom in atoms if not places.on_host(atom)})
        missing = [atom for atom in missing if atom not in places.registers]
        if missing:
            self.to_slots(missing)
            registers = [self._steps.register() for _ in missing]
            words = [places.slots[atom] for atom in missing]
            self._steps.add(Read(registers, words, [atom.scalar for atom in missing]))
            places.registers.update(zip(missing, registers, strict=True))
        return [places.registers.get(atom) or places.operand(atom) for atom in atoms]

    def buffer(self, array: Atom) -> Register:
        """The register of an array, which is stored first if it is floating."""
        assert isinstance(array, Var)
        places = self.places
        if array not in places.registers:
            self.flush()
            op = places.floating[array].op
            if isinstance(op, Literal) and is_table(op):
                self.upload(array, op)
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
            read = Statement(Index(array, indices), (element,), self.site)
            self._run_inline([read], indices, [element], [result], {})
        self.places.registers[array] = self.places.registers[result]

    def alloc(self, array: Var, data: str | None = None) -> Register:
        shape, location = self.operands(array.shape), self._tables.location(self.site)
        return self._steps.alloc(array.name or "result", array.scalar, shape, location, data)

    def upload(self, array: Var, table: Literal) -> None:
        words = storage_words(array.scalar, [element.value for element in table_elements(table)])
        data = b64encode(words.astype("<u4").tobytes()).decode()
        self.places.registers[array] = self.alloc(array, data)

    def launch(self, statement: Statement, slots: dict[Var, Operand] | None = None) -> None:
        launch, places, steps = statement.op, self.places, self._steps
        assert isinstance(launch, Launch)
        self.operands([*launch.space, *(size for r in statement.results for size in r.shape)])
        arrays = [var for var in places.sources(launch.body.free)[0] if var.shape]
        self.operands([size for array in arrays for size in array.shape])
        starts = [None if init is None else self.buffer(init) for init in launch.inits]
        self.site = statement.site
        for result, start in zip(statement.results, starts, strict=True):
            if start is not None:
                register = self.new_register(result)
                words = steps.product([*self.operands(result.shape), result.scalar.words])
                steps.move([register], [start])
                steps.add(Unshare(register, words))
            elif result.shape:
                places.registers[result] = self.alloc(result)
        slots = slots or {
            r: self._tables.new_slot(r.scalar) for r in statement.results if not r.shape
        }
        places.slots.update(slots.items())
        Dispatcher(statement, places, steps, self._tables).emit(self._forecast)
