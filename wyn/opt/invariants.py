"""Moves costly invariant work out of an operator or loop even where `hoist` must leave it.

That is work which can fail, which relies on a check or a condition for its shapes, or which sits
in a branch. It runs ahead of the operator, but only if some iteration would have reached it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from wyn.base.scalars import I32
from wyn.mir.analysis.cost import is_view, static_work
from wyn.mir.builder import Builder
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import (
    Block,
    Call,
    Check,
    Function,
    If,
    Index,
    Loop,
    Par,
    Prim,
    Reduce,
    Statement,
    Update,
)
from wyn.mir.queries import (
    SMALL_ARRAY,
    calls_procedure,
    has_loops,
    is_small,
    is_total,
    needed_with_checks,
)
from wyn.mir.rewriter import Rewriter
from wyn.mir.sizes import dependents, needed_for
from wyn.mir.values import FALSE, ONE, TRUE, ZERO, Atom, Var


def has_costly_invariants(function: Function) -> bool:
    return any(any(_groups(statement, set())) for statement in function.body.walk())


def hoist_guarded(function: Function, *, speculates: bool) -> Function:
    """If it `speculates`, a little harmless work leaves its branch untested.

    That must wait for derivatives, to which a branch that is not taken adds not even a NaN.
    """
    return remove_dead_code(_Hoister(function, speculates).function(function))


@dataclass(frozen=True, slots=True)
class _Entry:
    """The way into one block of an operator, loop or branch."""

    op: Par | Loop | If
    block: Block
    before: Sequence[Statement] = ()  # in that block, ahead of the next entry

    @property
    def course(self) -> Atom:
        """Its number of iterations, or the condition on which it is entered."""
        op = self.op
        if isinstance(op, Loop):
            return op.count or op.inits[0]
        return op.size if isinstance(op, Par) else op.condition


@dataclass(frozen=True, slots=True)
class _Group:
    """The `costly` invariants of the block at the end of `path`, and all invariants up to them."""

    path: tuple[_Entry, ...]
    costly: list[Statement]
    invariants: list[Statement]


def is_costly(statement: Statement) -> bool:
    match statement.op:
        case Par() as par:
            return not is_view(par)
        case If() as branch:
            return any(is_costly(s) for block in branch.blocks() for s in block.statements)
        case Update():
            return not is_small(statement.results[0])
    return isinstance(statement.op, Loop) or calls_procedure(statement)


def _groups(statement: Statement, moved: set[Statement]) -> Iterator[_Group]:
    """The groups in an operator or loop, each after those of the blocks around its own."""
    varying: set[Var] = set()

    def visit(path: tuple[_Entry, ...], outer: list[Statement]) -> Iterator[_Group]:
        op, block = path[-1].op, path[-1].block
        varying.update(block.params, block.sizes)
        invariants, costly, nests = list(outer), [], []
        for position, each in enumerate(block.statements):
            if each in moved:
                continue
            if varying.isdisjoint(each.free):
                invariants.append(each)
                if is_costly(each):
                    costly.append((each, position, len(invariants)))
            else:
                varying.update(each.results, each.sizes)
                if isinstance(each.op, Par | Loop | If):
                    nests.append((each.op, position, len(invariants)))
        if costly:
            last = _Entry(op, block, block.statements[: costly[0][1]])
            yield _Group((*path[:-1], last), [s for s, *_ in costly], invariants[: costly[-1][2]])
        for inner, position, count in nests:
            entered = (*path[:-1], _Entry(op, block, block.statements[:position]))
            for body in inner.blocks() if isinstance(inner, If) else [inner.body]:
                yield from visit((*entered, _Entry(inner, body)), invariants[:count])

    if isinstance(op := statement.op, Par | Loop):
        yield from visit((_Entry(op, op.body),), [])


class _Way(Enum):
    ANY_ITERATION = auto()  # all are alike
    EVERY_INDEX = auto()
    IN_TURN = auto()  # it depends on a loop's carries


@dataclass(frozen=True, slots=True)
class _Test:
    """How to tell whether an entry leads on, by running `statements` of its block."""

    entry: _Entry
    statements: Sequence[Statement]
    way: _Way


def _tests(path: Sequence[_Entry], moved: set[Statement]) -> list[_Test]:
    tests, wanted, is_plain = list[_Test](), set[Atom](), True
    for entry in reversed(path):
        block = Block(entry.block.params, [s for s in entry.before if s not in moved], ())
        statements = needed_for(block.statements, list(wanted))
        is_plain &= all(isinstance(s.op, Prim | Index) for s in statements)
        if not is_plain:  # it may rely on any check on the way
            statements = needed_with_checks(block, wanted)
        wanted.update(var for statement in statements for var in statement.free)
        way = _Way.ANY_ITERATION if wanted.isdisjoint(block.params) else _Way.EVERY_INDEX
        is_counted = not isinstance(entry.op, Loop) or entry.op.count is not None
        if not wanted.isdisjoint((*block.params[is_counted:], *entry.block.sizes)):
            way, is_plain = _Way.IN_TURN, False
            wanted.update(entry.block.free, entry.op.operands())
        tests.append(_Test(entry, statements, way))
        wanted.add(entry.course)
    return tests[::-1]


class _Hoister(Rewriter):
    def __init__(self, function: Function, speculates: bool) -> None:
        super().__init__(Builder(function.site))
        self._speculates = speculates
        self._moved: set[Statement] = set()
        # Results that are empty unless reached, and so get their shapes back only where they were.
        self._emptied: dict[Statement, Sequence[Atom]] = {}

    def statement(self, statement: Statement) -> None:
        moved, emptied = self._moved, self._emptied
        if statement in emptied:
            values = self.reshaped(statement, emptied[statement])
            self.bind(statement.results, values)
        elif statement not in moved:
            for group in _groups(statement, moved):
                self.b.site = statement.site
                self._hoist(group)
            super().statement(statement)
            self._moved, self._emptied = moved, emptied

    def _hoist(self, group: _Group) -> None:
        costly = [s for s in group.costly if s not in self._emptied]
        is_sure = not any(isinstance(entry.op, If) for entry in group.path)
        if not costly or (not is_sure and all(map(is_tiny, costly))):
            return
        results = [result for statement in costly for result in statement.results]
        invariants = [s for s in group.invariants if s not in self._moved]
        needed, tests = needed_for(invariants, results), _tests(group.path, self._moved)
        is_safe = all(is_total(s) and s not in self._emptied for s in needed)
        loops = [test.entry.block for test in tests if test.way is _Way.IN_TURN]
        is_little = _is_one_pass(needed, None if loops else group.path[0].course)
        if is_safe and (is_sure or (is_little and self._speculates)):
            self.statements(needed)
            self._moved = self._moved.union(needed)
            return
        # A loop is run to find out only if its steps are otherwise little work.
        settled = (
            {s for each in {*group.invariants, *self._moved} for s in each.walk()}
            if loops
            else set()
        )
        if any(
            isinstance(s.op, Par | Loop | Call) and s not in settled
            for b in loops
            for s in b.walk()
        ):
            return
        if (is_reached := self._reaches(tests, costly)) is not FALSE:
            needed = needed_with_checks(Block((), invariants, ()), results)
            self._guarded(is_reached, group.path[0], needed, costly, is_sure=is_sure)

    def _guarded(
        self,
        is_reached: Atom,
        entry: _Entry,
        needed: list[Statement],
        costly: list[Statement],
        *,
        is_sure: bool,
    ) -> None:
        b, results = self.b, [result for statement in costly for result in statement.results]
        # A branch may well be there to avoid an array that is too large.
        large = {r for r in results if not (is_sure or is_small(r) or r.shape == (entry.course,))}

        def computed() -> Sequence[Atom]:
            if any(statement.can_fail for statement in needed):
                self._check_first_iteration(entry)
            self.statements(needed)
            return self.atoms(results)

        def unread(result: Var) -> Atom:
            shape = [size if size.depth < b.depth else ZERO for size in self.atoms(result.shape)]
            return b.zeros(result.scalar, (ZERO, *shape[1:]) if result in large else tuple(shape))

        depth = b.depth
        values = b.if_(is_reached, computed, lambda: list(map(unread, results)))
        sizes = [
            size
            for result in results
            for size in result.shape
            if isinstance(size, Var) and self.atom(size).depth > depth
        ]
        self.bind(results, values, sizes)
        emptied = {s: self.atoms(s.results) for s in costly if not large.isdisjoint(s.results)}
        gone = {*costly, *(size.definition for size in sizes if size.definition)} - emptied.keys()
        self._moved, self._emptied = self._moved | gone, self._emptied | emptied

    def _reaches(self, tests: Sequence[_Test], costly: list[Statement]) -> Atom:
        """Emit whether any iteration gets through all the entries."""
        if not tests:
            return TRUE
        b, test = self.b, tests[0]
        op, course = test.entry.op, self.atom(test.entry.course)

        def onward(index: Atom = ZERO) -> Atom:
            self.env.update(dict.fromkeys(test.entry.block.params[:1], index))
            self.statements(test.statements)
            return self._reaches(tests[1:], costly)

        if test.way is _Way.IN_TURN:
            assert isinstance(op, Loop)
            return self._run_until(op, onward, costly)
        if test.way is _Way.EVERY_INDEX:
            either = b.operator([FALSE], lambda x, y: [b.prim("or", *x, *y)], commutes=True)
            return b.par(course, lambda i: [Reduce((onward(i),), either)], "any")[0]
        if isinstance(op, If) and test.entry.block is op.otherwise:
            course = b.prim("not", course)
        elif course.scalar is I32:
            course = b.prim("lt", ZERO, course)
        return b.if_(course, lambda: [onward()], lambda: [FALSE])[0]

    def _run_until(
        self, loop: Loop, reaches: Callable[[Atom], Atom], costly: list[Statement]
    ) -> Atom:
        """Emit the loop, up to the first step that would get to the costly statements."""
        b, emptied, count = self.b, self._emptied, loop.count and self.atom(loop.count)
        self._emptied = emptied | {
            s: [b.zeros(r.scalar, (ZERO,) * len(r.shape)) for r in s.results] for s in costly
        }

        def goes_on(turn: Atom, carries: Sequence[Atom]) -> Atom:
            return carries[0] if count is None else b.prim("lt", turn, count)

        def step(turn: Var, state: list[Atom]) -> list[Atom]:
            index = b.sub(b.sub(count, ONE), turn) if count and loop.reverse else turn
            carries = state[2:]
            self.bind(loop.carries, carries, loop.body.sizes)
            is_found = reaches(b.size(index) if count else index)

            def taken() -> list[Atom]:
                after = self.inline(loop.body, [self.atom(loop.index), *carries])[: len(carries)]
                return [goes_on(b.add(turn, ONE), after), FALSE, *after]

            return b.if_(is_found, lambda: [FALSE, TRUE, *carries], taken)

        inits = self.atoms(loop.inits)
        is_found = b.loop(None, [goes_on(ZERO, inits), FALSE, *inits], step)[1]
        self._emptied = emptied
        return is_found

    def _check_first_iteration(self, entry: _Entry) -> None:
        """The first iteration's scalar checks keep their turn, so that the same one fails."""
        op, block = entry.op, entry.block
        before = [s for s in entry.before if s not in self._moved]
        costly = [s for s in before if not isinstance(s.op, Prim | Index | Check)]
        unknown = dependents(before, {v for s in costly for v in (*s.results, *s.sizes)})
        scalar = [s for s in before if s not in costly and unknown.isdisjoint(s.free)]
        start: list[Atom] = [ZERO]
        if isinstance(op, Loop):
            last = self.b.sub(self.atom(entry.course), ONE) if op.reverse else ZERO
            start = [last, *self.atoms(op.inits)]
        self.bind(block.params, start, block.sizes)
        self.statements(needed_with_checks(Block((), scalar, ()), ()))


def is_tiny(statement: Statement) -> bool:
    has_loop = any(isinstance(s.op, Loop | Update) for s in statement.walk())
    return not has_loop and static_work(statement) <= SMALL_ARRAY


def _is_one_pass(statements: Sequence[Statement], size: Atom | None) -> bool:
    """Whether each costly one is a single pass, over `size` elements if that is given.

    Doing those in vain costs about as little as finding out that it would be in vain.
    """
    return all(
        isinstance(s.op, Par) and size in (None, s.op.size) and not has_loops(s.op.body)
        for s in statements
        if is_costly(s)
    )
