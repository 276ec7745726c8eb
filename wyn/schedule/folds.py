"""Reductions, scans and filters, for every point of a nest at once.

Each is cut into chunks. One launch reduces every chunk, and a second combines those totals in
order. For a scan or a filter, a third runs each chunk again from the total of those before it.
Workgroups never wait for one another, and operands are never swapped unless they commute.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from wyn.base.scalars import I32
from wyn.mir.nodes import Atoms, Filter, Operator, Output, Par, Reduce, Scan, Stack, Statement
from wyn.mir.queries import commutes, has_loops
from wyn.mir.values import ONE, TRUE, ZERO, Atom, Const, Var, i32
from wyn.schedule import shapes
from wyn.schedule.chunks import Chunks, cut
from wyn.schedule.estimates import at_least, ceil_div, product
from wyn.schedule.launch import Account, Worker, Write
from wyn.schedule.nest import Body, Nest, Point
from wyn.schedule.policy import Policy

_SHORTEST_CHUNK = 256
_MOST_THREAD_CHUNKS = 1024  # since one thread combines their totals
_BRIEF = 1 << 21  # elements in all, for which a second launch takes longer than idle threads do
_GROUP_TILE = 4096
_WHY = "the enclosing operator's elements are already shared out"


def enough_points(nest: Nest, statements: Sequence[Statement], policy: Policy) -> int:
    """How many fill the adapter, given that a thread takes several if they share their loads."""
    return policy.enough_threads * policy.points_a_thread[_sharing(nest, statements)]


def _sharing(nest: Nest, statements: Sequence[Statement]) -> int:
    return min(len(shapes.sharing_axes([*nest.recomputed.values(), *statements], nest.indices)), 2)


def schedule(nest: Nest, statement: Statement, policy: Policy) -> Sequence[Atom]:
    par = statement.op
    assert isinstance(par, Par)
    b, size = nest.b, nest.copier.atom(par.size)
    code = [*nest.recomputed.values(), statement]
    has_groups = policy.uses_groups and shapes.suits_a_group([statement])

    def is_within(most: int, count: Atom = size) -> bool:
        """Whether one worker for each point is expected to do, which saves a launch."""
        forecast = nest.forecast
        known = forecast.roughly(count)
        return known is not None and forecast.predict(forecast.prim("le", known, i32(most))) is True

    def by_threads() -> Sequence[Atom]:
        is_heavy = has_loops(par.body) or len(par.body.statements) > 100
        shortest = max(policy.shortest_chunk // (_SHORTEST_CHUNK if is_heavy else 1), 1)
        workers = i32(enough_points(nest, [statement], policy))
        wanted = ceil_div(b, workers, b.prim("max", nest.points, ONE))
        if not has_groups:
            wanted = b.prim("min", wanted, i32(_MOST_THREAD_CHUNKS))
        granule = 1 if shortest == 1 or has_groups else 16
        chunks = cut(b, size, wanted, i32(shortest), granule)
        is_brief = has_groups and not is_heavy and is_within(_SHORTEST_CHUNK)
        is_brief = is_brief and is_within(_BRIEF, product(b, (*nest.space, size)))
        if is_brief or is_within(shortest) or (nest.layouts and is_within(1, chunks.count)):
            return _Fold(nest, statement, par, Chunks(size, ONE, size), Worker.THREAD).whole()
        commute = all(isinstance(out, Reduce) and commutes(out.operator) for out in par.outputs)
        if has_groups and commute and _sharing(nest, [statement]) < 2:
            chunks = replace(chunks, is_dealt=True)
        fold = _Fold(nest, statement, par, chunks, Worker.THREAD)
        if has_groups and not is_within(_SHORTEST_CHUNK // 2, chunks.count):
            is_few = b.prim("lt", nest.points, i32(4 * policy.enough_groups))
            fold.combiner = (
                Worker.THREAD if nest.forecast.predict(is_few) is False else Worker.GROUP
            )
        return fold.chunked()

    def by_groups() -> Sequence[Atom]:
        tile = _SHORTEST_CHUNK if has_loops(par.body) else _GROUP_TILE
        if isinstance(size, Const) and size.value <= 64:
            return _Fold(nest, statement, par, Chunks(size, ONE, size), Worker.GROUP).whole()
        wanted = ceil_div(b, i32(policy.enough_groups), b.prim("max", nest.points, ONE))
        chunks = cut(b, size, wanted, i32(tile), tile, for_groups=True)
        return _Fold(nest, statement, par, chunks, Worker.GROUP).chunked()

    if not has_groups or shapes.coalesces_by_thread(code, nest.indices, nest.stored):
        return by_threads()
    is_long = at_least(b, size, _SHORTEST_CHUNK // 2) if nest.space else TRUE
    return b.if_(nest.forecast.preferred(is_long), by_groups, by_threads)


class _Fold:
    def __init__(
        self, nest: Nest, statement: Statement, par: Par, chunks: Chunks, worker: Worker
    ) -> None:
        self.nest, self.b, self.copier = nest, nest.b, nest.copier
        self.statement, self.par, self.chunks, self.worker = statement, par, chunks, worker
        self.combiner = worker  # of the chunks' totals
        self.groups = list(par.grouped(statement.results))
        self.folds: list[Output] = [
            output for output in par.outputs if not isinstance(output, Stack)
        ]
        self.totals: list[Atom] = [atom for out in self.folds for atom in _total_like(out)]
        self.b.site = statement.site

    def _launch(
        self,
        label: str,
        body: Body,
        results: Sequence[Var],
        before: Atoms = (),
        is_minor: bool = False,
    ) -> list[Atom]:
        worker = self.combiner if is_minor else self.worker
        unit = "workgroup" if worker is Worker.GROUP else "thread"
        schedule = f"{'segmented, ' if self.nest.space else ''}a {unit} for each chunk"
        account = Account(label, schedule, (self.statement.site,), _WHY)
        free = self.statement.free
        return self.nest.launch(
            account, free, body, results, before=before, worker=worker, is_minor=is_minor
        )

    def whole(self) -> Sequence[Atom]:
        """One worker for each point."""
        if self.statement.sizes:
            return self.chunked()

        def body(point: Point) -> list[Write]:
            return [Write(k, point.nest, v) for k, v in enumerate(self.copier.par(self.par))]

        results = list(map(self.nest.result_like, self.statement.results))
        if self.worker is Worker.GROUP:
            return self._launch(self.par.label, body, results)
        account = Account(self.par.label, "a thread for each element", (), shapes.TOO_FEW)
        return self.nest.launch(account, self.statement.free, body, results)

    def chunked(self) -> Sequence[Atom]:
        b, nest = self.b, self.nest

        def is_single() -> Atom:
            return nest.forecast.required(b.prim("eq", self.chunks.count, ONE))

        if all(isinstance(output, Reduce) for output in self.folds):
            partials, stacked = self._reduce_chunks(stacks=True)
            combine = partial(self._combine, partials, scans=False)
            only = lambda: [b.reshape(array, array.shape[1:]) for array in partials]  # noqa: E731
            totals = b.if_(is_single(), only, combine) if nest.space else combine()
            return self._in_order(totals, stacked)

        def prefixes() -> list[Atom]:
            return self._combine(self._reduce_chunks(stacks=False)[0], scans=True)

        count = len(self.totals)
        if all(isinstance(output, Scan) for output in self.folds):
            unused = lambda: [nest.empty(self._prefix_like(atom)) for atom in self.totals]  # noqa: E731
            seeds = b.if_(is_single(), unused, lambda: prefixes()[count:])
            return self._in_order([], self._finish_chunks([], seeds))
        both = prefixes()
        reduced = [
            total
            for output, own in zip(self.folds, self._shares(both[:count]), strict=True)
            for total in own
            if isinstance(output, Reduce)
        ]
        return self._in_order(reduced, self._finish_chunks(both[:count], both[count:]))

    def _in_order(self, totals: Sequence[Atom], arrays: Sequence[Atom]) -> list[Atom]:
        reduced, rest = iter(totals), iter(arrays)
        return [
            next(reduced if isinstance(output, Reduce) else rest)
            for output, results in self.groups
            for _ in results
        ]

    def _shares(self, atoms: Sequence[Atom]) -> list[Atoms]:
        """One atom for each total, grouped by fold."""
        each = iter(atoms)
        return [tuple(next(each) for _ in _total_like(output)) for output in self.folds]

    def _operator(self, output: Output) -> Operator:
        if isinstance(output, Reduce | Scan):
            return self.copier.operator(output.operator)
        return self.b.operator([ZERO], lambda left, right: [self.b.add(left[0], right[0])])

    def _prefix_like(self, total: Atom) -> Var:
        shape = (*self.nest.space, self.chunks.count, *self.copier.atoms(total.shape))
        return Var(total.scalar, shape, "prefixes")

    def _reduce_chunks(self, *, stacks: bool) -> tuple[list[Atom], list[Atom]]:
        """Each chunk's totals and, if `stacks`, the arrays of the plain maps among the outputs."""
        b, copier, chunks = self.b, self.copier, self.chunks
        maps = [(out, rs) for out, rs in self.groups if stacks and isinstance(out, Stack)]

        def contribution(output: Output) -> Atoms:
            if isinstance(output, Filter):
                return (b.select(copier.atom(output.keep), ONE, ZERO),)
            return copier.atoms(output.values)

        def body(point: Point) -> list[Write]:
            operators = list(map(self._operator, self.folds))

            def outputs() -> list[Output]:
                reduced = map(Reduce, map(contribution, self.folds), operators)
                return [*reduced, *(copier.output(output, None) for output, _ in maps)]

            start = chunks.start(b, point.before[0])
            return [
                Write(k, (*point.before, *point.nest), value)
                if k < len(self.totals)
                else Write(k, point.nest, value, start)
                for k, value in enumerate(chunks.over(copier, self.par, point.before[0], outputs))
            ]

        partials = [self.nest.result_like(total, (chunks.count,)) for total in self.totals]
        for array in partials:
            array.name = "partials"
        arrays = [self.nest.result_like(result) for _, results in maps for result in results]
        made = self._launch(f"{self.par.label}_chunks", body, partials + arrays, (chunks.count,))
        return made[: len(partials)], made[len(partials) :]

    def _combine(self, partials: Sequence[Atom], *, scans: bool) -> list[Atom]:
        """The totals over all chunks and then, if `scans`, those up to each chunk."""
        b = self.b

        def body(point: Point) -> list[Write]:
            kinds: list[type[Reduce | Scan]] = [Reduce, Scan] if scans else [Reduce]
            operators = [list(map(self._operator, self.folds)) for _ in kinds]

            def outputs(chunk: Var) -> list[Output]:
                values = self._shares([b.index(array, chunk, *point.nest) for array in partials])
                return [
                    kind(own, operator)
                    for kind, each in zip(kinds, operators, strict=True)
                    for own, operator in zip(values, each, strict=True)
                ]

            combined = b.par(self.chunks.count, outputs, self.par.label)
            return [Write(k, point.nest, value) for k, value in enumerate(combined)]

        results = list(map(self.nest.result_like, self.totals))
        results += map(self._prefix_like, self.totals if scans else ())
        return self._launch(f"{self.par.label}_combine", body, results, is_minor=True)

    def _finish_chunks(self, totals: Sequence[Atom], prefixes: Sequence[Atom]) -> list[Atom]:
        """The arrays of the scans, filters and maps among the outputs."""
        b, copier, chunks = self.b, self.copier, self.chunks
        groups = [group for group in self.groups if not isinstance(group[0], Reduce)]
        prefixes_of = dict(zip(self.folds, self._shares(prefixes), strict=True))
        totals_of = dict(zip(self.folds, self._shares(totals), strict=True)) if totals else {}

        def body(point: Point) -> list[Write]:
            (chunk,) = point.before

            def seeds(output: Output, first: Atoms) -> Atoms:
                def previous() -> list[Atom]:
                    at = (*point.nest, b.sub(chunk, ONE))
                    return [b.index(array, *at) for array in prefixes_of[output]]

                return tuple(b.if_(b.prim("eq", chunk, ZERO), lambda: first, previous))

            operators: list[Operator | None] = []
            offsets: list[Atom] = []
            has_work = length = None
            for output, results in groups:
                offset, operator = chunks.start(b, chunk), None
                if isinstance(output, Scan):
                    operator = self._operator(output)
                    operator = replace(operator, neutral=seeds(output, operator.neutral))
                elif isinstance(output, Filter):
                    (offset,) = seeds(output, (ZERO,))
                    if len(groups) == 1:
                        length = b.sub(b.index(prefixes_of[output][0], chunk), offset)
                        has_work = b.prim("lt", ZERO, length)
                operators.append(operator)
                offsets += [offset] * len(results)

            def outputs() -> list[Output]:
                return list(map(copier.output, [output for output, _ in groups], operators))

            values = chunks.over(copier, self.par, chunk, outputs, has_work)
            return [
                Write(k, point.nest, *pair, length=length)
                for k, pair in enumerate(zip(values, offsets, strict=True))
            ]

        def array_for(output: Output, result: Var) -> Var:
            if not isinstance(output, Filter):
                return self.nest.result_like(result)
            (kept,) = totals_of[output]
            assert isinstance(kept, Var)
            kept.is_natural = True
            return Var(result.scalar, (kept, *copier.atoms(result.shape[1:])), result.name)

        arrays = [array_for(output, result) for output, results in groups for result in results]
        return self._launch(self.par.label, body, arrays, (chunks.count,))


def _total_like(output: Output) -> Atoms:
    """Atoms of the type and shape of what a fold accumulates."""
    return (
        output.operator.neutral if isinstance(output, Reduce | Scan) else (Var(I32, name="kept"),)
    )
