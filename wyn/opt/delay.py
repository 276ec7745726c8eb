"""Decides which maps are computed where they are read, and never stored.

A *cheap* array, such as a range or a view, is recomputed at every read. A costly one is delayed
only if that computes each element at most once.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from math import inf

from wyn.mir.analysis import cost
from wyn.mir.folding import is_in_range, prim_of
from wyn.mir.nodes import (
    Atoms,
    Block,
    Check,
    If,
    Index,
    Literal,
    Loop,
    Par,
    Prim,
    Reshape,
    Statement,
)
from wyn.mir.values import Atom, Var
from wyn.opt.reads import Read, Uses, iteration_index

_CHEAP = 7.0
_FREE = cost.LOAD + 1  # no dearer than reading the array, were it stored anyway


@dataclass(frozen=True, slots=True)
class Once:
    """A map whose `positions` are computed together, for the first `rank` indices of a read."""

    positions: tuple[int, ...]
    rank: int


class Delays:
    def __init__(self, body: Block, *, keeps_order: bool = False) -> None:
        self._keeps_order = keeps_order
        self.cheap: set[Var] = set()
        self.once: dict[Statement, Once] = {}
        self.unstored: set[Statement] = set()
        # Reads whose element is computed ahead of a statement that holds them, to be shared.
        self.ahead: defaultdict[Statement, list[tuple[Statement, Read]]] = defaultdict(list)
        self._uses = Uses(body)
        self._element_cost: dict[Atom, float] = {}  # of the delayed arrays
        self._sources: dict[Atom, set[Var]] = {}  # the stored arrays that those read
        self._cost: dict[Atom, float] = {}  # of computing a variable, or one element of it
        self._visit(body, in_map=False)

    def _visit(self, block: Block, *, in_map: bool) -> None:
        for statement in block.statements:
            op = statement.op
            for inner in op.blocks():
                self._visit(inner, in_map=in_map or isinstance(op, Par))
            if isinstance(op, Par) and op.is_map:
                self._decide(statement, op, in_map)
            elif isinstance(op, Reshape) and op.array in self._element_cost:
                self._element_cost[statement.results[0]] = self._element_cost[op.array]
                self._sources[statement.results[0]] = self._sources[op.array]

    def _costs(self, block: Block) -> list[float]:
        """The cost of each result, or of one element of it, with the checks that go with it."""
        costs: dict[Atom, float] = {}
        checks = 0.0
        for statement in block.statements:
            op = statement.op
            base = sum(costs.get(var, 0.0) for var in statement.free)
            own = [inf] * len(statement.results)
            match op:
                case Prim():
                    own = [cost.prim_cost(op)]
                case Index(array):
                    own = [
                        cost.LOAD if array in costs else self._element_cost.get(array, cost.LOAD)
                    ]
                case Reshape():
                    own = [0.0]
                case Check():
                    checks += base + cost.INDEXING
                case If(_, then, otherwise) if not any(r.shape for r in statement.results):
                    pairs = zip(self._costs(then), self._costs(otherwise), strict=True)
                    own = [a + b for a, b in pairs]
                case Par() if op.is_map:
                    own = [self._cost[result] for result in statement.results]
                case Literal():
                    own = [inf]
            costs.update((r, base + c) for r, c in zip(statement.results, own, strict=True))
            costs.update(dict.fromkeys(statement.sizes, inf))
        return [checks + costs.get(result, 0.0) for result in block.results]

    def _decide(self, statement: Statement, par: Par, in_map: bool) -> None:
        uses = self._uses
        costs = dict(zip(statement.results, self._costs(par.body), strict=True))
        self._cost.update(costs.items())
        sources = {s for var in statement.free if var.shape for s in self._sources.get(var, (var,))}
        is_pinned = self._keeps_order and statement.can_fail
        if is_pinned or self._is_overwritten_early(statement, sources):
            return
        delayed = [r for r, c in costs.items() if c <= (_FREE if r in uses.escapes else _CHEAP)]
        self.cheap.update(result for result in delayed if uses.reads[result])
        rest = [result for result in statement.results if result not in delayed]
        if rest and uses.escapes.isdisjoint(rest) and self._delay_once(statement, rest, in_map):
            delayed += rest
        if len(delayed) == len(costs) and uses.escapes.isdisjoint(delayed):
            self.unstored.add(statement)
        for result in delayed:
            self._element_cost[result], self._sources[result] = costs[result], sources

    def _is_overwritten_early(self, statement: Statement, sources: set[Var]) -> bool:
        """Whether delaying would keep an array alive past an update, and so force a copy of it."""
        uses = self._uses
        reads = [read for result in statement.results for read in uses.reads[result]]
        last = max((uses.order[read.path[-1]] for read in reads), default=0)
        return any(
            uses.order[statement] < uses.order[update] <= last
            for source in sources
            for update in uses.overwrites.get(source, ())
        )

    def _delay_once(self, statement: Statement, results: list[Var], in_map: bool) -> bool:
        uses = self._uses
        reads = [read for result in results for read in uses.reads[result]]
        if not reads:
            return False
        positions = tuple(map(statement.results.index, results))
        found = _shared_key(reads, results[0], _perfect_depth(statement, positions))
        if found is None:
            return False
        key, rank = found
        home = uses.depth[results[0]]
        level = _level_for(reads, key, home)
        repeats = [s for s in reads[0].path[home:level] if iteration_index(s) is not None]
        if any(uses.depth.get(index, 0) > level for index in key):
            return False
        if not in_map and any(isinstance(s.op, Loop) for s in repeats):
            return False  # that would make parallel work sequential
        if any(_runs_in_operator(read, home, level) for read in reads):
            return False
        early = [read for read in reads if len(read.path) > level + 1]
        if early and statement.can_fail and not all(map(is_in_range, key, reads[0].through.shape)):
            return False
        for read in early:
            self.ahead[read.path[level]].append((statement, read))
        self.once[statement] = Once(positions, rank)
        return True


def inner_map(par: Par, positions: tuple[int, ...]) -> tuple[Statement, tuple[int, ...]] | None:
    """The one map in `par`'s body that gives all these results, and their positions in it."""
    values = [par.body.results[position] for position in positions]
    makers = {value.definition if isinstance(value, Var) else None for value in values}
    inner = makers.pop()
    if makers or inner is None or inner not in par.body.statements:
        return None
    if not (isinstance(inner.op, Par) and inner.op.is_map):
        return None
    return inner, tuple(map(inner.results.index, values))


def _perfect_depth(statement: Statement, positions: tuple[int, ...]) -> int:
    """How many maps nest here with next to no work between them."""
    assert isinstance(statement.op, Par)
    found = inner_map(statement.op, positions)
    if found is None:
        return 1
    others = [s for s in statement.op.body.statements if s is not found[0]]
    if len(others) > 8 or not all(isinstance(s.op, Prim | Index | Check) for s in others):
        return 1
    return 1 + _perfect_depth(*found)


def _shared_key(reads: list[Read], result: Var, depth: int) -> tuple[Atoms, int] | None:
    """The leading indices that all the reads share, and how many of the map's axes they fix."""
    direct = [read.through.definition is result.definition for read in reads]
    if all(direct):
        rank = min(depth, *(len(read.indices) for read in reads))
        keys = {read.indices[:rank] for read in reads}
        return (keys.pop(), rank) if len(keys) == 1 else None
    if any(direct) or len({(read.through.shape, read.indices) for read in reads}) > 1:
        return None
    rank = len(result.shape) - (len(reads[0].through.shape) - len(reads[0].indices))
    return (reads[0].indices, rank) if 0 < rank <= depth else None


def _level_for(reads: list[Read], key: Atoms, home: int) -> int:
    """How deep an element can be computed: around all its reads, and once for each key."""
    distinct = {index for atom in key for index in _determined_by(atom)}
    first, level = reads[0], home
    while all(
        len(read.path) > level + 1 and read.blocks[level + 1] is first.blocks[level + 1]
        for read in reads
    ):
        index = iteration_index(first.path[level])
        if index is not None and index not in distinct:
            break
        level += 1
    return level


def _runs_in_operator(read: Read, home: int, level: int) -> bool:
    return any(
        isinstance(statement.op, Par) and block is not statement.op.body
        for statement, block in zip(read.path[home:level], read.blocks[home + 1 :], strict=False)
    )


def _determined_by(atom: Atom) -> list[Var]:
    """The iteration indices that can be recovered from the value of `atom`."""
    prim = prim_of(atom)
    if prim is None:
        return [atom] if isinstance(atom, Var) else []
    if prim.name not in ("add", "sub", "mul"):
        return []
    varying = [arg for arg in prim.args if _varies(arg)]
    if len(varying) == 1:
        return _determined_by(varying[0])
    for row, column in (prim.args, prim.args[::-1]):
        scaled = prim_of(row)
        bound = column.below if isinstance(column, Var) else None
        if prim.name == "add" and scaled and scaled.name == "mul" and bound in scaled.args:
            return [*_determined_by(row), *_determined_by(column)]
    return []


def _varies(atom: Atom, depth: int = 6) -> bool:
    """Whether it may differ between iterations. Index arithmetic on sizes does not."""
    if not isinstance(atom, Var) or atom.depth == 0:
        return False
    prim = prim_of(atom)
    return prim is None or depth == 0 or any(_varies(arg, depth - 1) for arg in prim.args)
