"""Runs a program's optimized MIR on the interpreter."""

from pathlib import Path

from wyn.base.source import Source
from wyn.driver import pipeline
from wyn.mir import interpreter
from wyn.mir.nodes import Loop, Par
from wyn.runtime.values import from_leaves, to_leaves


class Optimized:
    def __init__(self, source):
        self.program = pipeline.load(Source("test.wyn", source), Path())
        self.function = pipeline.mir_for_interpreter(self.program, "main", optimize=True)

    def __call__(self, *args):
        signature = self.program.entries["main"]
        leaves = interpreter.run(self.function, to_leaves(signature, args, {}))
        return from_leaves(signature.result, leaves)

    def ops(self, kind):
        return [s.op for s in self.function.body.walk() if isinstance(s.op, kind)]

    def depth(self, block=None):
        """How deeply its operators and loops nest."""
        return max(
            (
                isinstance(statement.op, Par | Loop) + self.depth(inner)
                for statement in (block or self.function.body).statements
                for inner in statement.op.blocks()
            ),
            default=0,
        )
