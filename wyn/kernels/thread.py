"""Code for MIR that one thread runs by itself."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from wyn.base.scalars import BOOL, I32
from wyn.errors import CompileError, InternalError, Note
from wyn.kernels import branches, ir, linear, loops, sequential, views
from wyn.kernels.code import scalar_of
from wyn.kernels.frame import Fault, Frame
from wyn.kernels.fuel import calls_a_loop
from wyn.kernels.ir import Memory, Space
from wyn.kernels.lane import Datum, Lane
from wyn.kernels.linear import Value
from wyn.kernels.ownership import Ownership
from wyn.kernels.usage import Usage
from wyn.kernels.views import SMALL, Put, View
from wyn.mir.nodes import (
    Block,
    Call,
    Check,
    Extern,
    Function,
    If,
    Index,
    Literal,
    Loop,
    Par,
    Prim,
    Reshape,
    Statement,
    Update,
)
from wyn.mir.queries import is_table, is_unwritten, table_elements
from wyn.mir.values import ZERO, Atom, Const, Var, const, i32, static_size


class ThreadCode:
    """Each method takes the lanes that the thread runs in step."""

    space = Space.PRIVATE  # where the arrays that it makes belong

    def __init__(self, frame: Frame, body: Block, owned: Sequence[Var] = ()) -> None:
        self.frame, self.code, self._body = frame, frame.code, body
        self.ownership = Ownership(body, owned)

    @cached_property
    def used(self) -> set[Atom]:
        """The atoms that anything in the body reads."""
        statements = list(self._body.walk())
        blocks = [self._body, *(block for s in statements for block in s.op.blocks())]
        operands = (atom for statement in statements for atom in statement.op.operands())
        return {*operands, *(result for block in blocks for result in block.results)}

    def run(self, statements: Sequence[Statement], lanes: Sequence[Lane]) -> None:
        for statement in statements:
            self.statement(statement, lanes)

    def apply(self, block: Block, lane: Lane, args: Sequence[Datum]) -> list[Datum]:
        lane.bind_all(block.params, args, block.sizes)
        self.run(block.statements, [lane])
        return [lane.datum(result) for result in block.results]

    def statement(self, statement: Statement, lanes: Sequence[Lane]) -> None:
        op = statement.op
        if isinstance(op, Prim):
            return self._prim(op, statement.results[0], lanes)
        if isinstance(op, Index):
            return self._index(statement, op, lanes)
        if isinstance(op, Check) and statement in self.frame.shared.proven:
            return None
        self.frame.site = statement.site
        match op:
            case Par() if not statement.can_fail and all(map(is_unwritten, statement.results)):
                for lane in lanes:
                    rooms = [self.allocate(result, lane) for result in statement.results]
                    lane.bind_all(statement.results, rooms)
            case Par(size):
                for group in _alike(lanes, size):
                    self.par(statement, op, group)
            case Loop(count):
                for group in _alike(lanes, count):
                    loops.run_loop(self, statement, op, group)
            case If(condition):
                for group in _alike(lanes, condition):
                    branches.run_if(self, statement, op, group)
            case _:
                for lane in lanes:
                    lane.bind_all(statement.results, self._simple(statement, lane))

    def par(self, statement: Statement, par: Par, lanes: Sequence[Lane]) -> None:
        sequential.run_par(self, statement, par, lanes)

    def _prim(self, prim: Prim, result: Var, lanes: Sequence[Lane]) -> None:
        for lane in lanes:
            lane.bind(result, self.code.apply(prim, lane.all(prim.args), result.scalar))

    def _index(self, statement: Statement, index: Index, lanes: Sequence[Lane]) -> None:
        code, (result,), is_safe = (
            self.code,
            statement.results,
            statement in self.frame.shared.proven,
        )
        for lane in lanes:
            part = views.part(
                code, lane.view(index.array), lane.all(index.indices), is_safe=is_safe
            )
            lane.bind(result, part if result.shape else views.read(code, part))

    def _simple(self, statement: Statement, lane: Lane) -> Sequence[Datum]:
        code = self.code
        whole: ir.Temp
        match statement.op:
            case Check(condition, message, args):
                fault = Fault("run", message, tuple(arg.scalar for arg in args), statement.site)
                self.frame.check(lane.value(condition), fault, lane.all(args))
                return []
            case Reshape(array, shape):
                return [lane.view(array)._replace(shape=lane.all(shape))]
            case Literal() as literal:
                return [self._literal(literal, statement.results[0], lane)]
            case Update(array, indices, value):
                view = self.own(statement, array, statement.results[0], lane)
                is_safe = statement in self.frame.shared.proven
                place = views.part(code, view, lane.all(indices), is_safe=is_safe)
                self.put_all([(place, lane.datum(value))])
                return [view]
            case Call(function, args) as call if self.frame.meters_loops and calls_a_loop(call):
                return ThreadCode(self.frame, function.body).apply(
                    function.body, Lane(), lane.all(args)
                )
            case Call(function, args):
                callee, faults = self._function(function)
                before = linear.shift(self.frame.faults_before, self.frame.position(callee, faults))
                passed = [*lane.all(args), *[before] * bool(faults)]
                whole = code.here(ir.CallFunction(callee, *map(code.operand, passed)))
                self.frame.has_checks |= function.body.can_fail
                self.frame.trusts_data |= function.body.can_fail
            case Extern(name, args) as extern:
                if self.frame.tuning.is_native:
                    raise _not_native(name, statement)
                self.frame.shared.externs.setdefault(name, statement.site)
                whole = code.here(ir.CallExtern(extern, *map(code.operand, lane.all(args))))
            case op:
                raise InternalError(f"a kernel cannot run {type(op).__name__}")
        return [
            code.here(ir.Component(r.scalar, whole, k)) for k, r in enumerate(statement.results)
        ]

    def _literal(self, literal: Literal, result: Var, lane: Lane) -> View:
        shape = lane.all(result.shape)
        if is_table(literal):
            data = tuple(table_elements(literal))
            memory = Memory(
                result.name or "table", result.scalar, Space.TABLE, False, len(data), data
            )
            return View(memory, ZERO, shape)
        view = self.allocate(result, lane)
        rows = [views.part(self.code, view, [i32(k)]) for k in range(len(literal.elements))]
        self.put_all(list(zip(rows, map(lane.datum, literal.elements), strict=True)))
        return view

    def _function(self, function: Function) -> tuple[ir.Function, list[Fault]]:
        shared = self.frame.shared
        if function not in shared.functions:
            frame = Frame(shared, self.frame.tuning, function.site, set())
            params = [frame.code.here(ir.Input(param)) for param in function.body.params]
            before = frame.code.here(ir.Input(Var(I32, name="faults_before")))
            frame.faults_before, lane = before, Lane()
            ThreadCode(frame, function.body).apply(function.body, lane, params)
            results = list(map(frame.code.operand, lane.all(function.body.results)))
            params += [before] * bool(frame.faults)
            Usage(frame.code.root, results)
            lowered = ir.Function(function.name, params, frame.code.root, results)
            shared.functions[function] = lowered, frame.faults
        return shared.functions[function]

    # Arrays

    def allocate(self, var: Var, lane: Lane, sizes: Sequence[Atom] | None = None) -> View:
        """Room for the array `var`, or for one with the given sizes in its place."""
        sizes = var.shape if sizes is None else sizes
        shape = lane.all(sizes)
        target = lane.targets.pop(var, None)
        # A small array is built in registers even so, where reading it back costs nothing.
        count = static_size(tuple(sizes))
        if target is not None and (count is None or count > SMALL):
            return target._replace(shape=shape)
        return self.frame.allocate(var, shape, sizes, self.space)

    def own(self, statement: Statement, array: Atom, result: Var, lane: Lane) -> View:
        """A view of `array`'s contents that `statement` may overwrite to make `result`."""
        view = lane.view(array)
        if self.ownership.can_take(statement, array):
            return view
        fresh = self.allocate(result, lane, array.shape)
        if not is_unwritten(array):
            self.put_all([(fresh, view)])
        return fresh

    def put_all(self, moves: Sequence[tuple[View, Datum]]) -> None:
        """Store each datum in its view. No view may overlap another move's datum."""
        puts = []
        for target, datum in moves:
            if isinstance(datum, View):
                views.copy(self.code, datum, target)
            else:
                puts.append(Put(target.memory, target.offset, datum, target.is_safe))
        views.store_all(self.code, puts)

    def replace_all(self, moves: Sequence[tuple[View, View, Var]]) -> None:
        """Overwrite views all at once, though a source may lie in another's target."""
        moves = [move for move in moves if not move[0].starts_like(move[1])]
        overwritten = {target.memory for target, _, _ in moves}
        safe: list[tuple[View, Datum]] = []
        for target, source, like in moves:
            if source.memory in overwritten:
                spare = self.frame.allocate(like, source.shape, like.shape, self.space)
                self.put_all([(spare, source)])
                source = spare
            safe.append((target, source))
        self.put_all(safe)

    # Control

    def steer(self, value: Value) -> Value:
        """`value`, fit to decide a branch or a loop at this level."""
        return value

    def trip_count(self, count: Atom, lane: Lane) -> Value:
        """After a fault data is arbitrary, so a loop whose length comes from data is skipped."""
        value = lane.value(count)
        if not isinstance(value, Const) and not self.frame.is_foreseen(count):
            self.frame.trusts_data = True
            value = self.unless_failed(value)
        return self.steer(value)

    def unless_failed(self, value: Value) -> Value:
        """`value`, or zero or false once a check has failed."""
        if self.frame.tuning.is_native or not self.frame.has_checks:
            return value
        nothing = const(scalar_of(value), 0)
        return self.code.select(self.code.here(ir.HasFailed(BOOL)), nothing, value)


def _not_native(name: str, call: Statement) -> CompileError:
    return CompileError(
        f"the extern `{name}` is WGSL, which the cpu back end cannot run",
        call.site.user_span,
        [Note('link its body, and use backend="gpu" or --backend gpu', kind="help")],
    )


def _alike(lanes: Sequence[Lane], atom: Atom | None) -> list[Sequence[Lane]]:
    """The lanes, grouped by their value of `atom`."""
    if atom is None or len(lanes) == 1:
        return [lanes]
    groups: dict[Value, list[Lane]] = {}
    for lane in lanes:
        groups.setdefault(lane.value(atom), []).append(lane)
    return list(groups.values())
