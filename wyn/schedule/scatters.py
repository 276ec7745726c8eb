"""Scatters and histograms, for every point of a nest at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

from wyn.base.scalars import F32, I32
from wyn.mir.builder import as_array, like
from wyn.mir.dead_code import pruned
from wyn.mir.nodes import Atoms, Loop, Operator, Output, Par, Reduce, Scatter, Statement
from wyn.mir.queries import grid_of, is_separable
from wyn.mir.values import FALSE, ONE, TRUE, ZERO, Atom, Var, const, i32
from wyn.schedule import estimates, shapes, slices
from wyn.schedule.chunks import cut
from wyn.schedule.launch import Account, Worker, Write
from wyn.schedule.nest import Body, Nest, Point
from wyn.schedule.policy import Policy
from wyn.schedule.widening import FEWEST_TO_CROWD, sums_floats

_MOST_COPIES = 512  # of a private histogram
_ELEMENTS_A_BIN = 8  # fewer do not repay the clearing and merging of a copy
_NO_ELEMENT = i32(-1)
_WHY = "the enclosing operator's elements are already shared out"


def is_scatter(par: Par) -> bool:
    return isinstance(par.outputs[0], Scatter)


def schedule(nest: Nest, statement: Statement, policy: Policy) -> Sequence[Atom]:
    scatter = _Scatter(nest, statement, policy)
    operator = scatter.output.operator
    if scatter.output.unique and not (operator and (scatter.has_rows or len(operator.neutral) > 1)):
        return scatter.in_slice() if policy.widens_slices else scatter.direct()
    if not policy.has_atomics:
        return scatter.in_turn() if operator is None else scatter.without_atomics()
    if operator is None:
        return scatter.direct() if shapes.is_stored_whole(scatter.output) else scatter.by_winner()
    b = nest.b
    is_small = b.prim("le", scatter.words, i32(policy.most_private_bins))
    # A few updates to many bins are best made where the bins lie.
    is_dense = b.prim("le", b.div(scatter.words, i32(4)), scatter.size)
    if not is_separable(operator):
        return b.if_(nest.forecast.required(is_small), scatter.privatized, scatter.by_lists)
    is_private = nest.forecast.required(b.prim("and", is_small, is_dense))

    def shared() -> Sequence[Atom]:
        # A second set of bins costs a pass over them, which a few updates would not repay.
        least = b.prim("max", b.div(scatter.words, i32(16)), i32(FEWEST_TO_CROWD))
        sums = sums_floats(scatter.output, F32) and {v.scalar for v in scatter.output.values} == {
            F32
        }
        may_crowd = nest.forecast.preferred(b.prim("le", least, scatter.size)) if sums else FALSE
        return b.if_(may_crowd, scatter.in_stages, scatter.direct)

    return b.if_(is_private, scatter.privatized, shared)


def by_steps(nest: Nest, statement: Statement, loop: Loop, policy: Policy) -> list[Atom]:
    """A worker for each step of a loop whose steps are independent. They all store in place."""
    assert loop.count is not None
    b, copier, starts = nest.b, nest.copier, list(map(nest.whole, loop.inits))
    arrays = list(map(like, starts))

    def body(point: Point) -> list[Write]:
        own = [b.index(array, *point.nest) for array in arrays]
        stored = copier.inline(loop.body, [*point.after, *own])
        return [Write(k, point.nest, array) for k, array in enumerate(stored)]

    in_groups = policy.uses_groups and shapes.suits_a_group(loop.body.statements)
    b.site, unit = statement.site, "workgroup" if in_groups else "thread"
    return nest.launch(
        Account("store", f"a {unit} for each block", (statement.site,), _WHY),
        loop.body.free,
        body,
        list(map(like, starts)),
        inits=starts,
        after=(copier.atom(loop.count),),
        worker=Worker.GROUP if in_groups else Worker.THREAD,
        working=list(enumerate(arrays)),
    )


class _Scatter:
    def __init__(self, nest: Nest, statement: Statement, policy: Policy) -> None:
        assert isinstance(statement.op, Par) and isinstance(statement.op.outputs[0], Scatter)
        self.nest, self.b, self.copier, self.policy = nest, nest.b, nest.copier, policy
        self.statement, self.par, self.output = statement, statement.op, statement.op.outputs[0]
        self.b.site = statement.site
        self.size = self.copier.atom(self.par.size)
        first = self.output.destinations[0]
        self.bins = self.copier.atoms(first.shape[: len(self.output.indices)])
        self.has_rows = any(value.shape for value in self.output.values)
        self.words = estimates.product(self.b, self.copier.atoms(first.shape))
        self.starts = [nest.whole(array) for array in self.output.destinations]
        self.b.site = statement.site
        if nest.space:
            self.b.size_product(nest.points, self.size)

    def _launch(
        self,
        schedule: str,
        body: Body,
        results: Sequence[Var],
        inits: Sequence[Atom | None] = (),
        after: Atoms = (),
    ) -> list[Atom]:
        account = Account(self.par.label, schedule, (self.statement.site,), _WHY)
        return self.nest.launch(
            account, self.statement.free, body, results, inits=inits, after=after
        )

    def _element(
        self, point: Point, grid: Atoms = (), coordinates: Sequence[Atom | None] = ()
    ) -> tuple[Atoms, Atom, Atoms]:
        """Where a point's element goes, whether that is in range, and its values.

        If the elements are launched as a `grid`, `coordinates` are the body's names for its axes.
        """
        b, copier = self.b, self.copier
        given = {var: at for var, at in zip(coordinates, point.after, strict=False) if var}
        flat = b.flat_index(point.after, grid or (self.size,))
        copier.env.update({self.par.index: flat, **given})
        copier.statements(
            [s for s in self.par.body.statements if given.keys().isdisjoint(s.results)]
        )
        indices = copier.atoms(self.output.indices)
        inside: Atom = TRUE
        for index, size in zip(indices, self.bins, strict=True):
            inside = b.prim("and", inside, b.prim("in_range", index, size))
        return (*point.nest, *indices), inside, copier.atoms(self.output.values)

    def direct(self) -> list[Atom]:
        """Each element stores, or atomically combines, its own values."""
        operator, is_alone = self.output.operator, self.output.unique
        # The points of a slice are launched along its axes, so that no index is divided.
        sizes, coordinates = grid_of(self.par) if is_alone else ((self.par.size,), [])
        grid = self.copier.atoms(sizes)

        def body(point: Point) -> list[Write]:
            place, inside, values = self._element(point, grid, coordinates)
            return [
                Write(
                    k,
                    place,
                    value,
                    None,
                    inside,
                    operator and self._component(operator, k),
                    is_alone=is_alone,
                )
                for k, value in enumerate(values)
            ]

        schedule = "a thread for each element" + (
            ", with atomics" if operator and not is_alone else ""
        )
        return self._launch(schedule, body, [*map(like, self.starts)], self.starts, grid)

    def in_slice(self) -> Sequence[Atom]:
        b, nest = self.b, self.nest
        if (corner := slices.corner_of(nest, self.par, self.output)) is None:
            return self.direct()
        is_even = b.prim("eq", b.prim("mod", self.bins[-1], slices.QUAD), ZERO)
        widened = partial(slices.in_quads, nest, self.statement, corner, self.starts)
        return b.if_(nest.forecast.required(is_even), widened, self.direct)

    def in_stages(self) -> list[Atom]:
        """Sums of floats, with a second set of bins for each one's recent terms."""
        b, count, operator = self.b, len(self.starts), self.output.operator
        assert operator is not None
        schedule = "a thread for each element, with atomics in two stages"

        def clear(point: Point) -> list[Write]:
            return [Write(k, (*point.nest, *point.after), const(F32, 0)) for k in range(count)]

        def add(point: Point) -> list[Write]:
            place, inside, values = self._element(point)
            return [
                Write(
                    k, place, value, None, inside, self._component(operator, k), (count + k, place)
                )
                for k, value in enumerate(values)
            ]

        def merge(point: Point) -> list[Write]:
            place = (*point.nest, *point.after)
            parts = [b.index(array, *place) for array in stages]
            return [Write(k, place, b.add(*parts[k::count])) for k in range(count)]

        recent = self._launch(schedule, clear, [*map(like, self.starts)], after=self.bins)
        both = [*recent, *self.starts]
        stages = self._launch(schedule, add, [*map(like, both)], both, (self.size,))
        return self._launch(schedule, merge, [*map(like, self.starts)], after=self.bins)

    def without_atomics(self) -> list[Atom]:
        """Private histograms if there are elements enough for several, and else just one."""
        b, policy = self.b, self.policy
        is_small = b.prim("le", self.words, i32(policy.most_private_bins))
        least = b.prim(
            "max", b.mul(self.words, i32(2 * _ELEMENTS_A_BIN)), i32(4 * policy.shortest_chunk)
        )
        is_private = b.prim("and", is_small, b.prim("le", least, self.size))
        sizes, coordinates = grid_of(self.par)
        if self.has_rows or len(sizes) == 1 or coordinates[-1] is not self.output.indices[-1]:
            return b.if_(self.nest.forecast.preferred(is_private), self.privatized, self.in_turn)
        is_narrow = b.prim("lt", self.copier.atom(sizes[-1]), i32(policy.enough_threads))
        is_private = self.nest.forecast.preferred(b.prim("and", is_private, is_narrow))
        return b.if_(is_private, self.privatized, partial(self.by_column, sizes, coordinates))

    def by_column(self, sizes: Atoms, coordinates: Sequence[Atom | None]) -> list[Atom]:
        """A histogram of rows. Columns never meet, so each has a thread that takes all the rows."""
        b, nest, grid = self.b, self.nest, self.copier.atoms(sizes)
        arrays, rows = list(map(like, self.starts)), reduce(b.size_product, grid[:-1])
        b.size_product(rows, grid[-1])  # which fails if the program's own product wrapped

        def body(point: Point) -> list[Write]:
            (operator,) = self.copier.operators(self.par)

            def outputs(row: Var) -> list[Output]:
                own = replace(point, after=(*b.coordinates(row, grid[:-1]), *point.after))
                place, _, values = self._element(own, grid, coordinates)
                return [Scatter(values, place, tuple(arrays), operator)]

            return [Write(k, (), a) for k, a in enumerate(b.par(rows, outputs, self.par.label))]

        why = "its rows may meet in one place, and must do so in a fixed order"
        account = Account(self.par.label, "a thread for each column", (), why)
        return nest.launch(
            account,
            self.statement.free,
            body,
            list(map(like, self.starts)),
            inits=self.starts,
            after=grid[-1:],
            working=list(enumerate(arrays)),
        )

    def in_turn(self) -> list[Atom]:
        """One worker for each point of the nest. If that is the only one, it works in place."""
        nest, copier, arrays = self.nest, self.copier, self.output.destinations
        working = [] if nest.space else list(enumerate(map(like, self.starts)))

        def body(point: Point) -> list[Write]:
            (operator,) = copier.operators(self.par)

            def outputs(index: Var) -> list[Output]:
                copier.inline(self.par.body, [index])
                values, indices = map(copier.atoms, (self.output.values, self.output.indices))
                own = [array for _, array in working] or map(as_array, copier.atoms(arrays))
                return [Scatter(values, indices, tuple(own), operator, self.output.unique)]

            filled = self.b.par(self.size, outputs, self.par.label)
            return [Write(k, point.nest, array) for k, array in enumerate(filled)]

        why = "its elements may meet in one place, and must do so in a fixed order"
        account = Account(self.par.label, "a thread for each destination", (), why)
        results, inits = list(map(like, self.starts)), self.starts if working else ()
        return nest.launch(
            account, self.statement.free, body, results, inits=inits, working=working
        )

    def _component(self, operator: Operator, position: int) -> Operator:
        neutral = self.copier.atoms(operator.neutral)

        def combine(left: list[Atom], right: list[Atom]) -> list[Atom]:
            args = [*neutral, *neutral]
            args[position :: len(neutral)] = [*left, *right]
            return [self.copier.inline(operator.body, args)[position]]

        alone = self.b.operator([neutral[position]], combine, commutes=True)
        alone.body = pruned(alone.body, alone.body.results)
        return alone

    def by_winner(self) -> list[Atom]:
        """Elements first claim their places, so that all the words in a place come from one."""
        b, schedule = self.b, "a thread for each element, which first claims its place"

        def claim(point: Point) -> list[Write]:
            place, inside, _ = self._element(point)
            return [Write(0, place, point.after[0], guard=inside)]

        table = Var(I32, (*self.nest.space, *self.bins), "winners")
        (winners,) = self._launch(schedule, claim, [table], after=(self.size,))

        def store(point: Point) -> list[Write]:
            place, inside, values = self._element(point)
            won = b.prim("and", inside, b.prim("eq", b.index(winners, *place), point.after[0]))
            return [
                Write(k, place, value, guard=won, is_alone=True) for k, value in enumerate(values)
            ]

        return self._launch(schedule, store, [*map(like, self.starts)], self.starts, (self.size,))

    def privatized(self) -> list[Atom]:
        """Each worker fills a histogram of its own from one chunk, and then they are merged."""
        b, copier, nest, policy = self.b, self.copier, self.nest, self.policy
        source = self.output.operator
        assert source is not None
        in_groups = policy.uses_groups and is_separable(source)
        worker = Worker.GROUP if in_groups else Worker.THREAD
        copies = i32(min(_MOST_COPIES, policy.enough_threads))
        wanted = estimates.ceil_div(b, copies, b.prim("max", nest.points, ONE))
        shortest = b.mul(b.prim("max", self.words, ONE), i32(_ELEMENTS_A_BIN))
        longest = FEWEST_TO_CROWD if in_groups and sums_floats(self.output, F32) else None
        granule = 1024 if in_groups else 16
        chunks = cut(b, self.size, wanted, shortest, granule, for_groups=in_groups, longest=longest)
        bins = self.bins
        if in_groups and len(bins) == 1:  # the same number, but seen to fit workgroup memory
            bins = (b.prim("min", bins[0], i32(policy.most_private_bins)),)

        def fill(point: Point) -> list[Write]:
            operator = copier.operator(source)
            own = tuple(as_array(b.full(bins, neutral)) for neutral in operator.neutral)

            def outputs() -> list[Output]:
                values, indices = map(copier.atoms, (self.output.values, self.output.indices))
                return [Scatter(values, indices, own, operator)]

            filled = chunks.over(copier, self.par, point.before[0], outputs)
            return [Write(k, (*point.before, *point.nest), array) for k, array in enumerate(filled)]

        schedule = f"a private histogram for each {'workgroup' if in_groups else 'thread'}"
        account = Account(f"{self.par.label}_chunks", schedule, (self.statement.site,), _WHY)
        results = [Var(a.scalar, (chunks.count, *a.shape), "histograms") for a in self.starts]
        partials = nest.launch(
            account, self.statement.free, fill, results, before=(chunks.count,), worker=worker
        )

        def merge(point: Point) -> list[Write]:
            place = (*point.nest, *point.after)
            operator = copier.operator(source)
            operator.neutral = tuple(b.index(array, *place) for array in self.starts)

            def outputs(chunk: Var) -> list[Output]:
                return [
                    Reduce(tuple(b.index(array, chunk, *place) for array in partials), operator)
                ]

            totals = b.par(chunks.count, outputs, self.par.label)
            return [Write(k, place, total) for k, total in enumerate(totals)]

        return self._launch(schedule, merge, [*map(like, self.starts)], after=self.bins)

    def by_lists(self) -> list[Atom]:
        """For any operator: elements form a linked list for each bin, which one thread folds."""
        b, copier, nest = self.b, self.copier, self.nest
        schedule = "a thread for each element links it to its bin, and one for each bin folds those"
        source = self.output.operator
        assert source is not None

        def clear(point: Point) -> list[Write]:
            return [Write(0, (*point.nest, *point.after), _NO_ELEMENT)]

        def link(point: Point) -> list[Write]:
            place, inside, _ = self._element(point)
            own = (1, (*point.nest, *point.after))
            return [Write(0, place, point.after[0], guard=inside, displaced=own)]

        table = Var(I32, (*nest.space, *self.bins), "heads")
        (cleared,) = self._launch(schedule, clear, [table], after=self.bins)
        lists = [like(cleared), Var(I32, (*nest.space, self.size), "links")]
        heads, links = self._launch(schedule, link, lists, [cleared, None], (self.size,))

        def fold(point: Point) -> list[Write]:
            place = (*point.nest, *point.after)

            def step(state: list[Atom]) -> list[Atom]:
                index, *totals = state
                copier.inline(self.par.body, [index])
                combined = copier.inline(source.body, [*totals, *copier.atoms(self.output.values)])
                return [b.index(links, *point.nest, index), *combined]

            start = [b.index(array, *place) for array in (heads, *self.starts)]
            _, *totals = b.while_(start, lambda state: b.prim("le", ZERO, state[0]), step)
            return [Write(k, place, total) for k, total in enumerate(totals)]

        return self._launch(schedule, fold, [*map(like, self.starts)], after=self.bins)
