"""Keeps the checks of a forward pass that the gradient does not need.

The gradient of `sum(map(|i| xs[i + 1], ...))` needs nothing from the map, and visits only the
valid elements of `xs`. An index out of bounds should still be an error. So the checks that scalar
code decides are run on their own, over just the iterations that they depend on.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wyn.autodiff.arrays import all_of, fold, scalar_operator
from wyn.autodiff.slices import Unchecked, inputs
from wyn.autodiff.views import is_scalar_code
from wyn.base.source import Site
from wyn.mir.builder import Builder
from wyn.mir.nodes import Block, Check, If, Loop, Par, Statement
from wyn.mir.rewriter import Rewriter
from wyn.mir.sizes import needed_for
from wyn.mir.values import TRUE, ZERO, Atom, Var


@dataclass(frozen=True, slots=True)
class _Taken:
    condition: Atom
    is_then: bool


@dataclass(frozen=True, slots=True)
class _Repeated:
    count: Atom
    index: Var | None  # None if it is enough to know that there is an iteration


Path = tuple[_Taken | _Repeated, ...]


def keep_checks(forward: Rewriter, body: Block, used: Sequence[Atom]) -> None:
    """Emit the nested checks of `body` that the code for the `used` values does not make."""
    nests = [s for s in body.statements if s.op.blocks() and s.can_fail]
    made = _checks_behind(used, forward.b.depth) if nests else set()
    for statement in nests:
        _Checker(forward.b, forward.env, made).emit(statement)


def _checks_behind(atoms: Sequence[Atom], depth: int) -> set[tuple[Site, str]]:
    found, pending = set[Statement](), list(atoms)
    while pending:
        atom = pending.pop()
        statement = atom.definition if isinstance(atom, Var) and atom.depth == depth else None
        if statement is not None and statement not in found:
            found.add(statement)
            pending += statement.free
    inner = (s for statement in found for block in statement.op.blocks() for s in block.walk())
    return {(s.site, s.op.message) for s in inner if isinstance(s.op, Check)}


class _Checker:
    def __init__(self, b: Builder, env: dict[Atom, Atom], made: set[tuple[Site, str]]) -> None:
        self._b, self._env, self._made = b, env, made
        self._scalar_code: list[Statement] = []
        self._unknown: set[Atom] = set()

    def emit(self, statement: Statement) -> None:
        b, site = self._b, self._b.site
        groups: defaultdict[Path, list[Statement]] = defaultdict(list)
        for path, check in list(self._find(statement, ())):
            groups[self._shortened(path, check)].append(check)
        for path, checks in groups.items():
            b.site = checks[0].site
            # The inner checks fail first. This one keeps them from being dropped as unused.
            b.check(self._run(path, checks, {}), "a check inside a derivative failed")
        b.site = site

    def _find(self, statement: Statement, path: Path) -> Iterator[tuple[Path, Statement]]:
        op = statement.op
        match op:
            case Check(_, message) if self._unknown.isdisjoint(op.operands()):
                if (statement.site, message) not in self._made:
                    yield path, statement
            case If(condition, then, otherwise) if condition not in self._unknown:
                yield from self._find_in(then, (*path, _Taken(condition, True)))
                yield from self._find_in(otherwise, (*path, _Taken(condition, False)))
            case Par(count, body) | Loop(count, _, body) if count and count not in self._unknown:
                self._unknown.update(body.params[1:], body.sizes)
                yield from self._find_in(body, (*path, _Repeated(count, body.params[0])))

    def _find_in(self, block: Block, path: Path) -> Iterator[tuple[Path, Statement]]:
        for statement in block.statements:
            if statement.can_fail:
                yield from self._find(statement, path)
            if is_scalar_code(statement) and self._unknown.isdisjoint(inputs(statement)):
                self._scalar_code.append(statement)
            else:
                self._unknown.update(statement.results, statement.sizes)

    def _shortened(self, path: Path, check: Statement) -> Path:
        roots = [s.condition if isinstance(s, _Taken) else s.count for s in path]
        roots += check.op.operands()
        used = {*roots, *(v for s in needed_for(self._scalar_code, roots) for v in s.free)}
        return tuple(
            _Repeated(s.count, None) if isinstance(s, _Repeated) and s.index not in used else s
            for s in path
        )

    def _values(self, atoms: Sequence[Atom], indices: dict[Atom, Atom]) -> Sequence[Atom]:
        copier, statements = Unchecked(self._b), needed_for(self._scalar_code, atoms)
        free = [*atoms, *(var for statement in statements for var in statement.free)]
        copier.env = {var: self._env[var] for var in free if var in self._env} | indices
        copier.statements(statements)
        return copier.atoms(atoms)

    def _run(self, path: Path, checks: list[Statement], indices: dict[Atom, Atom]) -> Atom:
        """Emit the checks, and return whether they all hold."""
        b = self._b
        if not path:
            return all_of(b, [self._check(check, indices) for check in checks])
        step, rest = path[0], path[1:]
        if isinstance(step, _Taken):
            (condition,) = self._values([step.condition], indices)
            is_reached = condition if step.is_then else b.prim("not", condition)
        else:
            (count,), index = self._values([step.count], indices), step.index
            if index is not None:
                every = scalar_operator(b, "and", TRUE)
                return fold(
                    b, every, count, lambda i: self._run(rest, checks, indices | {index: i})
                )
            is_reached = b.prim("lt", ZERO, count)
        return b.if_(is_reached, lambda: [self._run(rest, checks, indices)], lambda: [TRUE])[0]

    def _check(self, statement: Statement, indices: dict[Atom, Atom]) -> Atom:
        assert isinstance(statement.op, Check)
        condition, *args = self._values(statement.op.operands(), indices)
        self._b.site = statement.site
        self._b.check(condition, statement.op.message, *args)
        return condition
