"""Tells when two operators, loops, branches or calls compute the same."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

from wyn.mir.nodes import (
    Block,
    Call,
    Check,
    Extern,
    Loop,
    Output,
    Par,
    Prim,
    Reduce,
    Scan,
    Scatter,
    Stack,
    Statement,
    operator_of,
)
from wyn.mir.values import Atom, Const, Var


class Patterns:
    """Numbers statements. Two with one number are equal if their free variables are, in order."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._known: dict[Statement, int] = {}

    def of(self, statement: Statement) -> int:
        if statement not in self._known:
            names = _Names((*statement.free, *statement.sizes))
            op = statement.op
            pattern = (
                type(op).__name__,
                _attributes(statement),
                names.of(op.operands()),
                tuple((result.scalar, names.of(result.shape)) for result in statement.results),
                tuple(self._block(block, names) for block in op.blocks()),
            )
            self._known[statement] = self._numbers.setdefault(pattern, len(self._numbers))
        return self._known[statement]

    def distinct_results(self, par: Par, results: tuple[Var, ...]) -> list[Atom]:
        """`results`, with the first in place of each that repeats it, as after merging."""
        firsts: dict[object, Atom] = {}
        distinct: list[Atom] = []
        for output, own in par.grouped(results):
            keys: Sequence[object] = own
            if isinstance(output, Stack):
                keys = output.values
            elif isinstance(output, Reduce | Scan) and len(par.outputs) > 1:
                body, neutral = output.operator.body, output.operator.neutral
                free = tuple(body.free)
                fold = type(output), output.values, neutral, free, self._block(body, _Names(free))
                keys = [(fold, position) for position in range(len(own))]
            distinct += map(firsts.setdefault, keys, own)
        return distinct

    def _block(self, block: Block, names: _Names) -> Hashable:
        names.bind((*block.params, *block.sizes))
        lines = []
        for statement in block.statements:
            lines.append((self.of(statement), names.of(statement.free)))
            names.bind((*statement.results, *statement.sizes))
        shapes = tuple(names.of(param.shape) for param in block.params)
        return shapes, tuple(lines), names.of(block.results)


class _Names:
    """Variables by their order of binding."""

    def __init__(self, variables: Iterable[Atom]) -> None:
        self._positions: dict[Atom, int] = {}
        self.bind(variables)

    def bind(self, variables: Iterable[Atom]) -> None:
        for var in variables:
            self._positions.setdefault(var, len(self._positions))

    def of(self, atoms: Iterable[Atom]) -> tuple[int | Const, ...]:
        return tuple(a if isinstance(a, Const) else self._positions[a] for a in atoms)


def _attributes(statement: Statement) -> Hashable:
    """What it is, apart from its atoms and blocks."""
    match statement.op:
        case Prim(name) | Extern(name) | Check(_, name):
            return name
        case Call(function):
            return function
        case Loop(count, inits, _, reverse, hints):
            return count is None, len(inits), reverse, hints
        case Par(outputs=outputs):
            return tuple(map(_kind, outputs))
    return None


def _kind(output: Output) -> Hashable:
    places = (len(output.indices), output.unique) if isinstance(output, Scatter) else None
    return type(output).__name__, len(output.values), operator_of(output) is None, places
