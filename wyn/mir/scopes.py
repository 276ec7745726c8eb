"""The blocks that a builder has open, and the values already computed in them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from wyn.base.source import Site
from wyn.mir.nodes import Atoms, Block, Op, Statement
from wyn.mir.values import Atom, Var


@dataclass(slots=True)
class _Scope:
    is_branch: bool
    statements: list[Statement] = field(default_factory=list)
    remembered: list[Hashable] = field(default_factory=list)


class Scopes:
    """New statements go to the block at `depth`, and are said to come from `site`."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.depth = 0
        self._open = [_Scope(is_branch=False)]
        self._known: dict[Hashable, tuple[Atoms, int]] = {}

    def emit(self, op: Op, results: Sequence[Var], sizes: Sequence[Var] = ()) -> list[Atom]:
        """Append a statement that binds the fresh variables `results` and `sizes`."""
        statement = Statement(op, tuple(results), self.site, tuple(sizes))
        for var in (*results, *sizes):
            var.depth, var.definition = self.depth, statement
        self._open[self.depth].statements.append(statement)
        return list(results)

    def recall(self, key: Hashable) -> Atoms | None:
        """What `remember` stored under `key`, if that is still in scope."""
        known = self._known.get(key)
        return known[0] if known is not None and known[1] <= self.depth else None

    def remember(self, key: Hashable, atoms: Atoms) -> None:
        self._known[key] = (atoms, self.depth)
        self._open[self.depth].remembered.append(key)

    def block(
        self,
        params: Sequence[Var],
        body: Callable[[], Sequence[Atom]],
        sizes: Sequence[Var] = (),
        *,
        is_branch: bool = False,
    ) -> Block:
        """The block that `body` emits, inside the current one, binding fresh `params`."""
        scope, site = _Scope(is_branch), self.site
        self.depth += 1
        self._open.insert(self.depth, scope)
        for var in (*params, *sizes):
            var.depth = self.depth
        try:
            results = tuple(body())
        finally:
            for key in scope.remembered:
                self._known.pop(key, None)
            del self._open[self.depth]
            self.depth -= 1
            self.site = site
        return Block(tuple(params), scope.statements, results, tuple(sizes))

    @contextmanager
    def at(self, depth: int) -> Iterator[None]:
        """Emit into an enclosing block, ahead of the statement being built there."""
        inner, previous = self._open[depth + 1 :], self.depth
        hidden = {
            key: self._known.pop(key)
            for scope in inner
            for key in scope.remembered
            if key in self._known and self._known[key][1] > depth
        }
        del self._open[depth + 1 :]
        self.depth = depth
        try:
            yield
        finally:
            self._open += inner
            self.depth = previous
            for key, known in hidden.items():
                self._known.setdefault(key, known)

    @property
    def branch_depth(self) -> int:
        """The depth of the innermost open branch, out of which costly work must not move."""
        return next((d for d in range(self.depth, 0, -1) if self._open[d].is_branch), 0)

    def outermost(self, params: Sequence[Var], results: Sequence[Atom]) -> Block:
        return Block(tuple(params), self._open[0].statements, tuple(results))
