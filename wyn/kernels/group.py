"""Code for MIR that a workgroup runs together.

Every thread computes every scalar. Arrays are shared, and the threads divide each outermost
operator among them. Barriers fence every write to a shared array from the reads around it.
"""

from __future__ import annotations

from collections.abc import Sequence

from wyn.base.scalars import BOOL
from wyn.kernels import cooperative, ir, views
from wyn.kernels.code import scalar_of
from wyn.kernels.counting import as_counting, run_counting
from wyn.kernels.frame import Frame
from wyn.kernels.ir import Space
from wyn.kernels.lane import Datum, Lane
from wyn.kernels.linear import Value
from wyn.kernels.thread import ThreadCode
from wyn.kernels.views import View
from wyn.mir.nodes import Block, Loop, Par, Statement
from wyn.mir.values import ZERO, Var, const
from wyn.schedule.shapes import is_for_one_thread


class GroupCode(ThreadCode):
    space = Space.WORKGROUP

    def __init__(
        self, frame: Frame, body: Block, owned: Sequence[Var], member_id: Value, width: int
    ) -> None:
        super().__init__(frame, body, owned)
        self.thread = ThreadCode(frame, body, owned)
        self.member_id, self.width = member_id, width
        self._exchange_areas: dict[tuple[object, ...], View] = {}

    def statement(self, statement: Statement, lanes: Sequence[Lane]) -> None:
        may_pause = self.frame.pauses and not isinstance(statement.op, Par)
        if isinstance(loop := statement.op, Loop) and (counting := as_counting(loop)):
            run_counting(self, statement, loop, counting, lanes[0])
        elif statement.op.blocks() and is_for_one_thread(statement) and not may_pause:
            self.thread.statement(statement, lanes)
        else:
            super().statement(statement, lanes)

    def par(self, statement: Statement, par: Par, lanes: Sequence[Lane]) -> None:
        (lane,) = lanes
        cooperative.run_par(self, statement, par, lane)

    def put_all(self, moves: Sequence[tuple[View, Datum]]) -> None:
        moves = [(t, d) for t, d in moves if not (isinstance(d, View) and d.starts_like(t))]
        if moves:
            self.code.barrier()
            self.share_out(moves)
            self.code.barrier()

    def share_out(self, moves: Sequence[tuple[View, Datum]]) -> None:
        """`put_all` without barriers, for memory that no thread is reading."""
        code = self.code
        for target, datum in moves:
            if isinstance(datum, View):
                views.copy(code, datum, target, self.member_id, self.width)
        single = [move for move in moves if not isinstance(move[1], View)]
        if single:
            with code.when(self.is_first()):
                self.thread.put_all(single)

    def exchange_area(self, like: Var, number: int) -> View:
        """Shared memory whose users order their own accesses, and take turns with it."""
        key = (like.name, like.scalar, like.shape, number)
        if key not in self._exchange_areas:
            area = self.frame.allocate(like, Lane().all(like.shape), like.shape, Space.WORKGROUP)
            area.memory.is_exchange = True
            self._exchange_areas[key] = area
        return self._exchange_areas[key]

    def is_first(self) -> Value:
        return self.code.prim("eq", self.member_id, ZERO)

    def steer(self, value: Value) -> Value:
        return self.frame.uniformly(value)

    def unless_failed(self, value: Value) -> Value:
        if not self.frame.has_checks:
            return value
        code = self.code
        code.emit(ir.ReportFault(self.frame.input(self.frame.first_check)))
        code.barrier()
        return code.select(code.here(ir.AnyFault(BOOL)), const(scalar_of(value), 0), value)
