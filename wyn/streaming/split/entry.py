"""How each statement of an entry runs when its arrays are too large to bind."""

from __future__ import annotations

from functools import cached_property

from wyn.base.stack import on_deep_stack
from wyn.driver import pipeline
from wyn.errors import blaming
from wyn.mir.nodes import Block, Function, Loop, Par, Statement
from wyn.streaming.split import pieces
from wyn.streaming.split.chunked import Chunked
from wyn.streaming.split.interchange import interchanged
from wyn.streaming.split.pieces import Piece

_MOST_INTERCHANGES = 32


class Job:
    """A statement that is inside no operator. `number` is the same in every process."""

    def __init__(self, statement: Statement, number: int) -> None:
        self.statement = statement
        self.number = number
        self.needed = pieces.with_sizes(statement.free)
        op = statement.op
        self.chunked = Chunked(statement, op) if isinstance(op, Par) else None
        self.interchanged: Piece | None = None

    @cached_property
    def piece(self) -> Piece:
        return pieces.whole(self.statement)


class Split:
    """The jobs of a fused entry."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.jobs: dict[Statement, Job] = {}
        self._add(function.body, 0)
        self.numbered = list(self.jobs.values())

    def _add(self, block: Block, interchanges: int) -> None:
        for statement in block.statements:
            job = self.jobs[statement] = Job(statement, len(self.jobs))
            if job.chunked is None:
                for inner in statement.op.blocks():
                    self._add(inner, interchanges)
            elif interchanges < _MOST_INTERCHANGES:
                whole = set(job.chunked.whole)
                job.interchanged = interchanged(statement, job.chunked.par, whole)
                if job.interchanged is not None:
                    self._add(job.interchanged.function.body, interchanges + 1)


@on_deep_stack
def split_entry(function: Function) -> Split:
    """Fuse an entry that calls no procedure, and find how it runs on arrays of any size."""
    fused = pipeline.fuse_for_streaming(function)
    with blaming("split"):
        return Split(fused)


def is_stepped(loop: Loop) -> bool:
    """Whether the host may take a loop's iterations one by one, to split what is in them."""
    return any(isinstance(statement.op, Par) for statement in loop.body.walk())
