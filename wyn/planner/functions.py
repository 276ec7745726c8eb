"""Walks the host-level code. The host runs control flow, and integer arithmetic on what it has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, TypeAlias

from wyn.base.signature import Signature
from wyn.kernels.frame import Fault
from wyn.mir.analysis.bounds import Bounds
from wyn.mir.nodes import Block, Call, Check, Function, If, Literal, Loop, Prim, Reshape, Statement
from wyn.mir.queries import calls_procedure, is_table, overwritten, table_elements
from wyn.mir.sizes import needed_for
from wyn.mir.values import Atom, Const, Var
from wyn.plan import nodes as plan
from wyn.plan.nodes import ArrayOutput, EntryPlan, Operand, Procedure, Register, Step, Unlinked
from wyn.planner.liveness import with_frees
from wyn.planner.mover import MOST_FLOATING, Mover
from wyn.planner.places import Places
from wyn.planner.steps import Steps
from wyn.planner.tables import Tables
from wyn.schedule.forecast import Forecast, PerForecast
from wyn.schedule.launch import Empty, Launch


class Slot(NamedTuple):
    word: Operand


Home: TypeAlias = Register | Slot


@dataclass(frozen=True, slots=True)
class _Planned:
    """A procedure. It takes its arguments, and then the slot of each result that is `in_slots`.

    For each other result it gives the scalar, or the buffer and then the sizes.
    """

    name: str
    in_slots: Sequence[bool]


def plan_entry(
    function: Function, signature: Signature, tables: Tables, forecast: Forecast
) -> EntryPlan:
    """Its `unlinked` lists every extern, and its `features` none: only a target knows those."""
    steps = Steps()
    planner = _Planner(function, steps, tables, forecast, PerForecast())
    inputs, body, outputs = planner.entry()
    externs = [Unlinked(n, tables.location(site)) for n, site in tables.shared.externs.items()]
    return EntryPlan(
        signature,
        inputs,
        body,
        outputs,
        tables.state_words,
        tables.kernels,
        tables.checks,
        unlinked=externs,
        features=[],
        procedures=tables.procedures,
    )


def plan_guard(guard: Function) -> Procedure:
    steps, places = Steps(), Places()
    places.registers.update((param, steps.register(param.name)) for param in guard.body.params)
    inputs = list(places.registers.values())
    for statement in needed_for(guard.body.statements, guard.body.results):
        op, (result,) = statement.op, statement.results
        assert isinstance(op, Prim)
        args = map(places.operand, op.args)
        places.registers[result] = steps.computed(op.name, *args, scalar=result.scalar)
    return Procedure(inputs, steps.current, list(map(places.operand, guard.body.results)))


class _Planner:
    """Plans one function."""

    def __init__(
        self,
        function: Function,
        steps: Steps,
        tables: Tables,
        forecast: Forecast,
        planned: PerForecast[_Planned],
    ) -> None:
        self._function, self._steps, self._tables = function, steps, tables
        self._forecast, self._planned = forecast, planned
        self._mover = Mover(steps, tables, forecast, function.site)
        if tables.target.processor is not None:
            tables.shared.proven |= Bounds(function, forecast.ensures).proven

    def entry(self) -> tuple[list[Register], list[Step], list[Operand | ArrayOutput]]:
        body, mover = self._function.body, self._mover
        inputs = [mover.new_register(param) for param in body.params]
        self._block(body)
        mover.site = self._function.site
        live = mover.operands([a for result in body.results for a in result.shape or (result,)])
        outputs: list[Operand | ArrayOutput] = [
            ArrayOutput(mover.buffer(result), mover.operands(result.shape))
            if result.shape
            else mover.operands([result])[0]
            for result in body.results
        ]
        live += [output.buffer for output in outputs if isinstance(output, ArrayOutput)]
        return inputs, with_frees(self._steps.current, inputs, live, self._steps.buffers), outputs

    def procedure(self, params_in_slots: Sequence[bool]) -> _Planned:
        body, mover, steps = self._function.body, self._mover, list[Step]()
        inputs = []
        for param, is_in_slot in zip(body.params, params_in_slots, strict=True):
            if is_in_slot:
                inputs.append(self._steps.register(f"{param.name}_at"))
                mover.places.slots[param] = inputs[-1]
            else:
                inputs.append(mover.new_register(param))
        with self._steps.into(steps, is_procedure=True):
            self._block(body, flushes=False)
            mover.site = self._function.site
            in_slots = [not (r.shape or mover.places.on_host(r)) for r in body.results]
            moves = [
                (r, self._steps.register("result_at")) for r in compress(body.results, in_slots)
            ]
            mover.flush(moves)
            outputs: list[Operand] = []
            for result, is_in_slot in zip(body.results, in_slots, strict=True):
                outputs += [mover.buffer(result)] if result.shape else []
                outputs += mover.operands(result.shape or ([] if is_in_slot else [result]))
        inputs += [word for _, word in moves]
        made = Procedure(inputs, with_frees(steps, inputs, outputs, self._steps.buffers), outputs)
        return _Planned(self._tables.add_procedure(made, self._function.name), in_slots)

    def _block(self, block: Block, *, flushes: bool = True) -> None:
        last_use = {var: k for k, s in enumerate(block.statements) for var in s.free}
        last_use.update((r, len(block.statements)) for r in block.results if isinstance(r, Var))
        for position, statement in enumerate(block.statements):
            self._mover.site = statement.site
            op = statement.op
            taken: Sequence[Atom | None] = op.inits if isinstance(op, Launch) else ()
            if any(taken := overwritten(statement) if isinstance(op, Call) else taken):
                later = [var for var, last in last_use.items() if last > position]
                inside = op.body.free if isinstance(op, Launch) else statement.free
                self._mover.read_before_overwriting(taken, [*inside, *later])
            self._statement(statement)
        if flushes:
            self._mover.flush()

    def _statement(self, statement: Statement) -> None:
        op, places, results = statement.op, self._mover.places, statement.results
        on_host = places.host_can_run(statement)
        match op:
            case Launch():
                self._mover.flush()
                self._mover.launch(statement)
            case Call() if calls_procedure(statement):
                self._call(statement, op)
            case Loop():
                self._loop(statement, op)
            case If() if on_host or _needs_host(statement):
                self._if(statement, op)
            case Prim(name, args) if on_host:
                scalar, hint = results[0].scalar, results[0].name
                register = self._steps.computed(
                    name, *self._mover.operands(args), scalar=scalar, name=hint
                )
                places.registers[results[0]] = register
            case Check(condition, message, args) if on_host:
                if self._mover.has_waiting_checks:
                    self._mover.flush()
                fault = Fault("run", message, tuple(arg.scalar for arg in args), statement.site)
                holds, *shown = self._mover.operands([condition, *args])
                self._steps.add(plan.Check(holds, self._tables.first_check([fault]), shown))
            case Reshape(array) if array in places.registers:
                self._steps.move([self._mover.new_register(results[0])], [places.registers[array]])
            case Empty():
                places.registers[results[0]] = self._mover.alloc(results[0])
            case Literal() if is_table(op) and len(table_elements(op)) > MOST_FLOATING:
                self._mover.upload(results[0], op)
            case _:
                self._mover.defer(statement)

    def _call(self, statement: Statement, call: Call) -> None:
        mover, steps, function = self._mover, self._steps, call.function
        mover.operands([size for arg in call.args for size in arg.shape])
        in_slots = tuple(not (arg.shape or mover.places.on_host(arg)) for arg in call.args)
        mover.to_slots(list(dict.fromkeys(compress(call.args, in_slots))))

        def make(forecast: Forecast) -> _Planned:
            planner = _Planner(function, steps, self._tables, forecast, self._planned)
            return planner.procedure(in_slots)

        planned = self._planned.get(self._forecast, function, call.args, make, in_slots)
        places, targets = mover.places, list[Register]()
        args = [
            mover.buffer(arg) if arg.shape else places.slots[arg] if slot else places.operand(arg)
            for arg, slot in zip(call.args, in_slots, strict=True)
        ]
        for result, is_in_slot in zip(statement.results, planned.in_slots, strict=True):
            if is_in_slot:
                args.append(places.slots.setdefault(result, self._tables.new_slot(result.scalar)))
                continue
            targets.append(mover.new_register(result))
            for size in result.shape:
                targets.append(steps.register("size"))
                if not isinstance(size, Const):
                    places.registers.setdefault(size, targets[-1])
        steps.add(plan.Call(planned.name, args, targets))

    # Control

    def _hand_over(self, atoms: Sequence[Atom], homes: Sequence[Home]) -> None:
        """Put each atom in its home, a register or a slot, all at once."""
        pairs = list(zip(atoms, homes, strict=True))
        to_registers = [(atom, home) for atom, home in pairs if isinstance(home, str)]
        self._mover.operands([atom for atom, _ in to_registers if not atom.shape])
        sources = [
            self._mover.buffer(a) if a.shape else self._mover.operands([a])[0]
            for a, _ in to_registers
        ]
        self._mover.flush([(atom, home.word) for atom, home in pairs if isinstance(home, Slot)])
        self._steps.move([home for _, home in to_registers], sources)

    def _settle(self, variables: Sequence[Var], homes: Sequence[Home]) -> None:
        for var, home in zip(variables, homes, strict=True):
            if isinstance(home, str):
                self._mover.places.registers[var] = home
            else:
                self._mover.places.slots[var] = home.word

    def _home(self, var: Var, on_host: bool) -> Home:
        if var.shape:
            return self._steps.buffer_register(var.name)
        return (
            self._steps.register(var.name) if on_host else Slot(self._tables.new_slot(var.scalar))
        )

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
        self._steps.add(plan.If(condition, arms[0][0], arms[1][0]))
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
            assert isinstance(homes[0], str)
            self._steps.add(plan.While(homes[0], steps))
        else:
            self._steps.add(plan.Repeat(index, count, loop.reverse, steps))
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
        isinstance(s.op, Launch | Loop | Empty) or calls_procedure(s) for s in inner
    )


def _with_sizes(
    variables: Sequence[Var], atoms: Sequence[Atom], sizes: Sequence[Var]
) -> list[Atom]:
    """`atoms`, which stand for `variables`, and then what stands for their implicit `sizes`."""
    pairs = zip(variables, atoms, strict=True)
    given = {s: t for var, atom in pairs for s, t in zip(var.shape, atom.shape, strict=True)}
    return [*atoms, *(given[size] for size in sizes)]
