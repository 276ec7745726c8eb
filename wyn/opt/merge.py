"""Horizontal fusion: operators over one index space become one `Par` with several outputs.

A member of a group may also read what another member stacks, at its own index. Histograms with
the same keys become one, of all their values.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from wyn.mir.builder import Builder
from wyn.mir.nodes import (
    Block,
    Call,
    Check,
    Function,
    Index,
    Loop,
    Operator,
    Output,
    Par,
    Scatter,
    Stack,
    Statement,
    Update,
)
from wyn.mir.queries import defining_op, is_separable, overwritten, reads_only_own_rows
from wyn.mir.rewriter import Rewriter
from wyn.mir.sizes import needed_for
from wyn.mir.values import Atom, Var
from wyn.opt.record import FusionRecord

_MOST_ARRAYS = 7  # what one kernel can bind on any adapter


@dataclass(slots=True)
class _Group:
    members: list[Statement] = field(default_factory=list)
    arrays: set[Var] = field(default_factory=set)


def merge_operators(function: Function, record: FusionRecord) -> Function | None:
    """The merged function, or None if there is nothing to merge."""
    blocks = [function.body, *(b for s in function.body.walk() for b in s.op.blocks())]
    orders = {block: order for block in blocks if (order := _regrouped(block)) is not None}
    return _Merger(function, orders, record).function(function) if orders else None


def _regrouped(block: Block) -> list[list[Statement]] | None:
    if sum(isinstance(statement.op, Par) for statement in block.statements) < 2:
        return None
    order = [group for run in _runs(block.statements) for group in _schedule(run)]
    return order if len(order) < len(block.statements) else None


def _runs(statements: Sequence[Statement]) -> Iterator[list[Statement]]:
    """Split at anything that may write in place, which a read must not be moved past."""
    run: list[Statement] = []
    for statement in statements:
        if _may_overwrite(statement):
            yield from (run, [statement])
            run = []
        else:
            run.append(statement)
    yield run


def _may_overwrite(statement: Statement) -> bool:
    op = statement.op
    if isinstance(op, Par) and _histogram(op):
        return False
    if isinstance(op, Par | Loop | Update | Call):
        return bool(overwritten(statement))
    return any(_may_overwrite(s) for block in op.blocks() for s in block.statements)


def _histogram(par: Par) -> Hashable:
    """Its bins and the arrays that its keys come from, if it is just a plain, new histogram."""
    output = par.outputs[0]
    if len(par.outputs) > 1 or not isinstance(output, Scatter) or output.operator is None:
        return None
    makers = map(defining_op, output.destinations)
    if not all(isinstance(maker, Par) and not maker.body.free for maker in makers):
        return None
    sources = {
        v for s in needed_for(par.body.statements, output.indices) for v in s.free if v.shape
    }
    return is_separable(output.operator) and (output.destinations[0].shape, frozenset(sources))


def _schedule(run: list[Statement]) -> list[list[Statement]]:
    """Put each statement in the earliest stage that it can run in. A stage's operators run last."""
    stages: list[tuple[list[Statement], list[_Group]]] = []
    ready: dict[Var, int] = {}  # the first stage that can use each variable
    group_of: dict[Var, tuple[int, _Group]] = {}
    floor = 0  # nothing moves ahead of a check
    for statement in run:
        op = statement.op
        stage = max([floor, *(ready.get(var, 0) for var in statement.free)])
        group = None
        if isinstance(op, Par) and stage > floor:
            late = [var for var in statement.free if ready.get(var) == stage]
            group = _producer_to_join(statement, op, late, group_of)
            stage -= group is not None
        stages += [([], []) for _ in range(stage + 1 - len(stages))]
        scalars, groups = stages[stage]
        if isinstance(op, Par):
            group = group or next((g for g in groups if _can_join(g, statement, op)), None)
            if group is None:
                groups.append(group := _Group())
            group.members.append(statement)
            group.arrays.update(_arrays(statement))
            group_of.update(dict.fromkeys(statement.results, (stage, group)))
        else:
            scalars.append(statement)
            floor = stage if isinstance(op, Check) else floor
        made = (*statement.results, *statement.sizes)
        ready.update(dict.fromkeys(made, stage + isinstance(op, Par)))
    return [
        members
        for scalars, groups in stages
        for members in (*([s] for s in scalars), *(group.members for group in groups))
    ]


def _arrays(statement: Statement) -> set[Var]:
    return {var for var in (*statement.free, *statement.results) if var.shape}


def _kind(par: Par) -> Hashable:
    """Operators of one kind suit the same schedule."""
    ops = [statement.op for statement in par.body.walk()]
    nested = any(isinstance(op, Par) for op in ops)
    return nested, nested and par.is_map, _histogram(par)


def _can_join(group: _Group, statement: Statement, par: Par) -> bool:
    first = group.members[0].op
    assert isinstance(first, Par)
    return (
        first.size is par.size
        and len(group.arrays | _arrays(statement)) <= _MOST_ARRAYS
        and _kind(first) == _kind(par)
    )


def _producer_to_join(
    statement: Statement, par: Par, late: list[Var], group_of: dict[Var, tuple[int, _Group]]
) -> _Group | None:
    """The group that makes all of `late`, if `par` reads those only at its own index."""
    if not all(var in group_of and _is_stacked(var) for var in late):
        return None
    group = group_of[late[0]][1]
    if any(group_of[var][1] is not group for var in late) or not _can_join(group, statement, par):
        return None
    return group if reads_only_own_rows(par, set(late)) else None


def _is_stacked(var: Var) -> bool:
    assert var.definition is not None and isinstance(var.definition.op, Par)
    grouped = var.definition.op.grouped(var.definition.results)
    return any(isinstance(output, Stack) and var in results for output, results in grouped)


class _Merger(Rewriter):
    def __init__(
        self, function: Function, orders: dict[Block, list[list[Statement]]], record: FusionRecord
    ) -> None:
        super().__init__(Builder(function.site))
        self._orders, self._record = orders, record
        self._elements: dict[Var, Atom] = {}  # of the arrays that the open groups stack

    def inline(self, block: Block, args: Sequence[Atom] = ()) -> list[Atom]:
        if block not in self._orders:
            return super().inline(block, args)
        self.bind(block.params, args, block.sizes)
        for members in self._orders[block]:
            if len(members) == 1:
                self.statements(members)
            else:
                self._merge(members)
        return list(self.atoms(block.results))

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        op = statement.op
        if isinstance(op, Index) and op.array in self._elements:
            return [self.b.index(self._elements[op.array], *self.atoms(op.indices[1:]))]
        return super().rewrite(statement)

    def _merge(self, members: list[Statement]) -> None:
        pars = [member.op for member in members if isinstance(member.op, Par)]
        operators = list(map(self.operators, pars))

        def body(index: Var) -> list[Output]:
            outputs: list[Output] = []
            for member, par, own in zip(members, pars, operators, strict=True):
                self.inline(par.body, [index])
                outputs += map(self.output, par.outputs, own)
                for output, results in par.grouped(member.results):
                    if isinstance(output, Stack):
                        self._elements.update(zip(results, self.atoms(output.values), strict=True))
            return self._joined(outputs)

        outer, self.b.site = self.b.site, members[-1].site
        results = iter(self.b.par(self.atom(pars[-1].size), body, pars[-1].label))
        self.b.site = outer
        for member in members:
            self.bind(member.results, [next(results) for _ in member.results], member.sizes)
            self._record.note(member.site, members[-1].site)
            for result in member.results:
                self._elements.pop(result, None)

    def _joined(self, outputs: list[Output]) -> list[Output]:
        """One histogram for neighbours that have the same keys."""
        joined = outputs[:1]
        for output in outputs[1:]:
            match joined[-1], output:
                case Scatter(xs, at, first, Operator() as f), Scatter(
                    ys, keys, second, Operator() as g
                ) if at == keys:
                    with self.b.at(self.b.depth - 1):
                        both = _side_by_side(self.b, f, g)
                    joined[-1] = Scatter(xs + ys, at, first + second, both)
                case _:
                    joined.append(output)
        return joined


def _side_by_side(b: Builder, first: Operator, second: Operator) -> Operator:
    def combine(left: list[Atom], right: list[Atom]) -> list[Atom]:
        copier, n = Rewriter(b), len(first.neutral)
        ahead = copier.inline(first.body, left[:n] + right[:n])
        return ahead + copier.inline(second.body, left[n:] + right[n:])

    return b.operator(first.neutral + second.neutral, combine, commutes=True)
