"""Walks an entry on the host, leaving it to a subclass to run each job."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from wyn.base.source import Site
from wyn.mir.nodes import Block, Function, If, Loop, Par
from wyn.mir.values import Atom, Const, Var
from wyn.runtime.limits import device_bytes, too_large
from wyn.streaming.split.chunked import Chunked
from wyn.streaming.split.entry import Job, is_stepped
from wyn.streaming.split.obstacles import needs_whole
from wyn.streaming.streamer import Streamer


def value_of(atom: Atom, values: Mapping[Var, Any]) -> Any:
    return atom.scalar.dtype.type(atom.value) if isinstance(atom, Const) else values[atom]


def name_of(array: Var) -> str:
    """What a message calls an array."""
    made = array.definition
    if array.name or made is None:
        return f"`{array.name}`" if array.name else "an array"
    maker = f"`{made.op.label}`" if isinstance(made.op, Par) else "the expression"
    return f"the result of {maker} at line {made.site.user_span.line}"


class Walker(ABC):
    """`values` holds each variable that is still needed, in whatever form the subclass likes."""

    def __init__(self, streamer: Streamer) -> None:
        self.streamer = streamer
        self.split = streamer.split
        self.limit = streamer.limit
        self.values: dict[Var, Any] = {}

    @abstractmethod
    def known(self, value: Any) -> Any:
        """The NumPy scalar that a value stands for."""

    @abstractmethod
    def size_of(self, array: Any, axis: int) -> Any:
        """The length of an axis, as a value."""

    @abstractmethod
    def bulk(self, array: Var) -> float:
        """0 for an array that may as well be taken whole, and otherwise its size."""

    @abstractmethod
    def plain(self, job: Job) -> Sequence[Any]:
        """Run a statement in one go."""

    @abstractmethod
    def operator(self, job: Job, chunked: Chunked) -> Sequence[Any]:
        """Run an operator a chunk at a time."""

    @abstractmethod
    def stacked(self, result: Var, rows: list[Any]) -> Any:
        """The array that has one row from each iteration of a loop."""

    def value(self, atom: Atom) -> Any:
        return value_of(atom, self.values)

    def shape(self, sizes: Iterable[Atom]) -> tuple[int, ...]:
        return tuple(int(self.known(self.value(size))) for size in sizes)

    def require_fit(self, array: Var, site: Site) -> None:
        shape = self.shape(array.shape)
        if device_bytes(array.scalar, shape) > self.limit:
            raise too_large(name_of(array), array.scalar, shape, self.limit, site.user_span)

    def call(self, function: Function, args: Sequence[Any]) -> list[Any]:
        """The last parameters get `args`, and the sizes before them follow from those."""
        params = function.body.params
        first = len(params) - len(args)
        self.bind(params[first:], args, params[:first])
        return self._block(function.body)

    def bind(self, variables: Sequence[Var], values: Sequence[Any], sizes: Sequence[Var]) -> None:
        for var, value in zip(variables, values, strict=True):
            self.values[var] = value
            for axis, size in enumerate(var.shape):
                if isinstance(size, Var) and size in sizes:
                    self.values[size] = self.size_of(value, axis)

    def _block(self, block: Block) -> list[Any]:
        last_user = {var: s for s in block.statements for var in (*s.results, *s.free)}
        own = {var for s in block.statements for var in s.results if var.shape} - {*block.results}
        for statement in block.statements:
            results = self.statement(self.split.jobs[statement])
            self.bind(statement.results, results, statement.sizes)
            for var in own.intersection((*statement.results, *statement.free)):
                if last_user[var] is statement:
                    del self.values[var]
        return list(map(self.value, block.results))

    def statement(self, job: Job) -> Sequence[Any]:
        match job.statement.op:
            case If(condition, then, otherwise):
                return self._block(then if self.known(self.value(condition)) else otherwise)
            case Loop() as loop if is_stepped(loop):
                return self.loop(job, loop)
        if job.chunked is None:
            return self.plain(job)
        if job.interchanged is not None and self._gains_by_interchange(job, job.chunked):
            inputs = list(map(self.value, job.interchanged.inputs))
            return self.call(job.interchanged.function, inputs)
        return self.operator(job, job.chunked)

    def _gains_by_interchange(self, job: Job, chunked: Chunked) -> bool:
        freed = [a for a in chunked.whole if needs_whole(self.split, job.statement, a) is None]
        viewed = [view.window.array for view in chunked.views]
        return max(map(self.bulk, freed), default=0) > max(map(self.bulk, viewed), default=0)

    def require_loop_fits(self, job: Job, loop: Loop) -> None:
        statement = job.statement
        for array in statement.free:
            if array.shape and (site := needs_whole(self.split, statement, array)):
                self.require_fit(array, site)
        for result in statement.results[len(loop.inits) :]:
            self.require_fit(result, statement.site)

    def loop(self, job: Job, loop: Loop) -> Sequence[Any]:
        """Run a loop's iterations one by one."""
        self.require_loop_fits(job, loop)
        results = job.statement.results[len(loop.inits) :]
        carries = list(map(self.value, loop.inits))
        rows: list[list[Any]] = []
        indices = count() if loop.count is None else range(*self.shape([loop.count]))
        for index in reversed(indices) if loop.reverse and isinstance(indices, range) else indices:
            if loop.count is None and not self.goes_on(carries):
                break
            position = loop.index.scalar.dtype.type(index)
            self.bind(loop.body.params, [position, *carries], loop.body.sizes)
            given = self._block(loop.body)
            carries = given[: len(carries)]
            rows.append(given[len(carries) :])
        rows = rows[::-1] if loop.reverse else rows
        return [
            *carries,
            *(self.stacked(r, [row[k] for row in rows]) for k, r in enumerate(results)),
        ]

    def goes_on(self, carries: list[Any]) -> bool:
        """Whether a `while` loop has another iteration."""
        return bool(carries[0])
