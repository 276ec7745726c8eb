"""Decides how each nest of operators runs.

A map whose body has operators of its own can run with a thread for each element, with a workgroup
for each, or *distributed*: split into one launch for each inner operator, over the combined index
space, with inner loops turned into host loops. The forecast of the sizes picks one. Where it
cannot tell, each way that may be best is compiled, and the host chooses.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from wyn.mir.analysis import cost
from wyn.mir.builder import Builder, like
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import (
    Block,
    Call,
    Filter,
    Function,
    If,
    Index,
    Literal,
    Loop,
    Par,
    Prim,
    Reshape,
    Scan,
    Statement,
    Update,
)
from wyn.mir.outline import outline
from wyn.mir.queries import calls_procedure, has_loops, is_small, is_table
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import FALSE, TRUE, ZERO, Atom, Var, i32
from wyn.opt.inline import inline_calls
from wyn.schedule import estimates, folds, scatters, shapes
from wyn.schedule.distribution import (
    has_operators,
    is_regular,
    parallel_statements,
    splits_freely,
)
from wyn.schedule.elementwise_loops import ElementwiseLoop, as_elementwise, loop_by_element
from wyn.schedule.forecast import Forecast, PerForecast
from wyn.schedule.launch import Account, Worker, Write
from wyn.schedule.layouts import Layouts
from wyn.schedule.nest import Nest, Point
from wyn.schedule.permutations import fuse_permutations
from wyn.schedule.policy import policy_of
from wyn.schedule.size_branches import decide_size_branches
from wyn.schedule.splitting import outputs_apart, stored_first
from wyn.schedule.uneven import share_long_rows
from wyn.schedule.widening import widen_sums
from wyn.target import Target

_MOST_RECOMPUTED = 32  # operations
_MOST_IN_ONE_KERNEL = 5000  # statements of the procedures that a loop calls

_FILLED = "the enclosing map has elements enough to fill the adapter, or it has few of its own"
_IRREGULAR = "its size, or whether it runs, differs between the elements of the enclosing map"
_SMALL_STEP = "a step of the enclosing loop is less work than a dispatch"

Choice = tuple[Atom, Callable[[], Sequence[Atom]]]


def parallelize(function: Function, target: Target, forecast: Forecast) -> Function:
    """The function as scalar statements, host control flow, launches and calls of procedures."""
    return _Scheduler(function, target, forecast, PerForecast()).function(function)


class _Scheduler(Rewriter):
    """Rewrites the code that is inside no map."""

    def __init__(
        self,
        function: Function,
        target: Target,
        forecast: Forecast,
        procedures: PerForecast[Function],
    ) -> None:
        super().__init__(Builder(function.site))
        self._policy, self._target = policy_of(target), target
        self._forecast, self._procedures = forecast, procedures
        self._layouts = None
        if target.processor is not None:
            is_entry = not function.traits.is_procedure
            self._layouts = Layouts(self.b, forecast, target.processor, is_entry=is_entry)
        self._copier = Rewriter(self.b)
        self._copier.env = self.env

    def function(self, function: Function) -> Function:
        is_native = self._target.processor is not None
        preparations: list[Callable[[Function, Forecast], Function]]
        preparations = [
            decide_size_branches,
            fuse_permutations,
            partial(widen_sums, has_f64=is_native),
        ]
        for prepare in [*preparations, *[share_long_rows] * self._policy.uses_groups]:
            function = prepare(function, self._forecast)
            self._forecast.rename(function.body.params)
        return remove_dead_code(super().function(function))

    def parameters(self, function: Function) -> list[Var]:
        params = super().parameters(function)
        self._forecast.rename(params)
        return params

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        nest = Nest(self._copier, self._forecast, self._layouts)
        match statement.op:
            case Par() | Update() | Loop():
                return self._parallel(nest, statement)
            case Call(function, args) if calls_procedure(statement):
                return self.reshaped(statement, self._call(function, self.atoms(args)))
            case Literal(elements) as literal if not (
                is_table(literal) or is_small(statement.results[0]) or not elements[0].shape
            ):
                array = nest.empty(nest.result_like(statement.results[0]))
                for position, row in enumerate(elements):
                    array = nest.place(like(array), array, (i32(position),), row)
                return [array]
        return super().rewrite(statement)

    def _call(self, function: Function, args: Sequence[Atom]) -> list[Atom]:
        def make(forecast: Forecast) -> Function:
            return _Scheduler(function, self._target, forecast, self._procedures).function(function)

        return self.b.call(self._procedures.get(self._forecast, function, args, make), args)

    def _choose(self, choices: Sequence[Choice]) -> Sequence[Atom]:
        """Run the first whose condition holds."""
        (condition, run), *rest = choices
        if not rest:
            return run()
        return self.b.if_(self._forecast.preferred(condition), run, partial(self._choose, rest))

    def _work(self, nest: Nest, block: Block) -> Atom:
        inner = {v for s in block.walk() for v in (*s.results, *s.sizes)}
        inner.update(v for s in block.walk() for b in s.op.blocks() for v in (*b.params, *b.sizes))
        inner.update(block.params, block.sizes)

        def known(size: Atom) -> Atom | None:
            outer = cost.roughly(size, lambda atom: not (atom in inner or nest.is_local(atom)))
            return outer and self.b.size(self.atom(outer))

        return cost.work(self.b, block.statements, known)

    def _parallel(self, nest: Nest, statement: Statement) -> Sequence[Atom]:
        """The results of a statement for every point of the nest, with its own work shared out."""
        self.b.site = statement.site
        match statement.op:
            case Par() as par if par.is_map:
                return self._map(nest, statement, par)
            case Par() as par:
                return self._fold(nest, statement, par)
            case Update(array, indices, value):
                start = nest.whole(array)
                return [nest.place(like(start), start, indices, value)]
            case Loop() as loop:
                return self._loop(nest, statement, loop)
            case If(condition, then, otherwise):
                first, second = (partial(self._distribute, nest, b) for b in (then, otherwise))
                return self.b.if_(self.atom(condition), first, second)
        raise AssertionError(statement.op)

    # Maps

    def _map(self, outer: Nest, statement: Statement, par: Par) -> Sequence[Atom]:
        b, body = self.b, par.body
        nest = outer.inside(par.index, par.size, statement.site)
        if len(shapes.perfect_nest(par)) > 1 and is_regular(nest, body):
            return self._distribute(nest, body, always=True)
        each = partial(self._each, nest, par.label, body.statements, body.results)
        if not has_operators(body):
            return each(Worker.THREAD, shapes.TOO_FEW)
        can_spread = is_regular(nest, body) and bool(parallel_statements(nest, body))
        if can_spread and splits_freely(body):
            return self._distribute(nest, body)
        policy, work, points = self._policy, self._work(nest, body), nest.points
        has_groups = policy.uses_groups and shapes.suits_a_group(body.statements)
        is_few = b.prim("lt", points, i32(policy.enough_threads))
        is_large = estimates.repays_dispatches(b, work, body.statements, policy.most_for_one_worker)
        in_group: Atom = FALSE
        if has_groups and can_spread and self._suits_threads(nest, body):
            is_large = estimates.at_least(b, work, 4 * shapes.TINY)
            is_few = b.prim("lt", points, i32(folds.enough_points(nest, body.statements, policy)))
        elif has_groups:
            in_group = estimates.at_least(b, work, 4 * shapes.TINY)
            if not can_spread:  # the sizes are a guess, and may well be small
                in_group = b.prim("and", in_group, is_few)
            is_few = b.prim("lt", points, i32(policy.enough_groups // 4))
        elif policy.uses_groups:
            is_large = estimates.at_least(b, work, 4 * shapes.TINY)
        spread: Atom = FALSE
        if can_spread and self._target.host_loops:
            spread = TRUE
        elif can_spread:
            spread = b.prim("and", is_large, self._gains_by_spreading(body, work, is_few))
        why = _FILLED if can_spread else _IRREGULAR
        choices: list[Choice] = [
            (in_group, partial(each, Worker.GROUP, why)),
            (TRUE, partial(each, Worker.THREAD, why)),
        ]
        spread = self._if_fitting(spread, lambda: self._fits(nest, body))
        return b.if_(spread, partial(self._distribute, nest, body), partial(self._choose, choices))

    def _gains_by_spreading(self, body: Block, work: Atom, is_few: Atom) -> Atom:
        """Distributed, the products in a body become tiled kernels that share their loads.

        A processor's lanes share those anyway. It still cuts up a long sum, for its accuracy.
        """
        b, is_deep = self.b, shapes.operator_depth(body) > 1
        if self._layouts is None:
            return TRUE if is_deep else is_few
        return (
            is_few if is_deep else b.prim("or", is_few, estimates.at_least(b, work, cost.MUCH_WORK))
        )

    def _if_fitting(self, is_best: Atom, fits: Callable[[], Atom]) -> Atom:
        """The condition for a version whose arrays may be too large to store."""
        is_best = self._forecast.preferred(is_best)
        if is_best is FALSE:
            return FALSE
        return self.b.prim("and", is_best, self._forecast.required(fits()))

    def _suits_threads(self, nest: Nest, body: Block) -> bool:
        has_arrays = any(
            result.shape and isinstance(statement.op, Par | Loop)
            for statement in body.walk()
            for result in statement.results
        )
        statements = [*nest.recomputed.values(), *body.statements]
        return not has_arrays and shapes.coalesces_by_thread(statements, nest.indices, nest.stored)

    def _fits(self, nest: Nest, body: Block) -> Atom:
        """Whether the body's arrays, kept for every point at once, each fit a binding."""
        b = self.b
        fits: Atom = TRUE
        for result in (r for s in body.statements if s.op.blocks() for r in s.results if r.shape):
            count = estimates.product(b, nest.result_like(result).shape)
            most = i32(min(self._target.binding_bytes // (4 * result.scalar.words), estimates.LOTS))
            fits = b.prim("and", fits, b.prim("le", count, most))
        return fits

    def _each(
        self,
        nest: Nest,
        label: str,
        statements: Sequence[Statement],
        values: Sequence[Atom],
        worker: Worker,
        why: str,
    ) -> list[Atom]:
        """One launch that runs `statements` for each point, and keeps `values`."""
        block = Block((), list(statements), tuple(values))

        def body(point: Point) -> list[Write]:
            return [Write(k, point.nest, v) for k, v in enumerate(self._copier.inline(block))]

        unit = "workgroup" if worker is Worker.GROUP else "thread"
        account = Account(label, f"a {unit} for each element", (), why)
        results = [nest.result_like(value) for value in values]
        return nest.launch(account, block.free, body, results, worker=worker)

    def _distribute(self, outer: Nest, block: Block, *, always: bool = False) -> list[Atom]:
        """Run each parallel statement, and each stretch between them, for all points at once."""
        nest, site = outer.copy(), self.b.site
        parallel = parallel_statements(nest, block)
        if always:
            parallel.add(block.statements[-1])
        pending: list[Statement] = []
        unfinished: set[Atom] = set()
        costs: dict[Atom, int] = {}

        def flush(later: Sequence[Statement], results: Sequence[Atom]) -> None:
            wanted = nest.closure([*results, *(var for s in later for var in s.free)])
            kept = [v for v in wanted if isinstance(v, Var) and v in unfinished]
            kept = [v for v in kept if v not in nest.recomputed or (not later and not v.shape)]
            self.b.site = site
            arrays = self._each(nest, "map", pending, kept, Worker.THREAD, _why_not(pending))
            for var in kept:
                nest.recomputed.pop(var, None)
            nest.keep(kept, arrays)
            pending.clear()
            unfinished.clear()

        for position, statement in enumerate(block.statements):
            if statement in parallel:
                if pending:
                    flush(block.statements[position:], block.results)
                nest.keep(statement.results, self._parallel(nest, statement))
                continue
            total = 1 + sum(costs.get(var, 0) for var in statement.free)
            is_view = isinstance(statement.op, Index | Reshape) and bool(statement.results[0].shape)
            is_cheap = isinstance(statement.op, Prim | Index) and total <= _MOST_RECOMPUTED
            if is_view or is_cheap:
                nest.recomputed[statement.results[0]], costs[statement.results[0]] = (
                    statement,
                    total,
                )
            if not (is_view or is_cheap) or not unfinished.isdisjoint(statement.free):
                pending.append(statement)
                unfinished.update(statement.results)
        if pending:
            flush((), block.results)
        self.b.site = site
        return [nest.whole(result) for result in block.results]

    # Reductions, scans, filters and scatters

    def _fold(self, nest: Nest, statement: Statement, par: Par) -> Sequence[Atom]:
        parts = outputs_apart(statement)
        if len(parts) > 1:
            made = {
                result: value
                for part in parts
                for result, value in zip(part.results, self._parallel(nest, part), strict=True)
            }
            return [made[result] for result in statement.results]
        schedule = scatters.schedule if scatters.is_scatter(par) else folds.schedule
        fused = partial(schedule, nest, statement, self._policy)
        inner = nest.inside(par.index, par.size, statement.site)
        runs_twice = any(isinstance(output, Scan | Filter) for output in par.outputs)
        is_dear = runs_twice and cost.gathers(par) > 1 and not nest.space
        if not (is_dear or has_operators(par.body)):
            return fused()

        def unfused() -> Sequence[Atom]:
            own = nest.copy()
            producer, consumer = stored_first(statement)
            own.keep(producer.results, self._parallel(own, producer))
            return schedule(own, consumer, self._policy)

        if is_dear:
            return unfused()
        # With few elements, or much work in each, it pays to share out the body's own operators.
        b, policy = self.b, self._policy
        work = self._work(inner, par.body)
        is_few = b.prim("lt", inner.points, i32(16 * policy.enough_threads))
        fits = b.prim("le", inner.points, i32(self._target.binding_bytes // 64))
        gains = self._gains_by_spreading(par.body, work, is_few)
        splits = b.prim("and", estimates.at_least(b, work, 4 * shapes.TINY), gains)
        return b.if_(self._if_fitting(splits, lambda: fits), unfused, fused)

    # Loops

    def _loop(self, nest: Nest, statement: Statement, loop: Loop) -> Sequence[Atom]:
        if shapes.has_independent_steps(loop):
            return scatters.by_steps(nest, statement, loop, self._policy)
        run = self._host_loop if nest.space else self._outermost_loop
        by_step, found = partial(run, nest, statement, loop), as_elementwise(statement)
        # A processor is better off taking rows in order than walking down each column.
        if found is None or self._target.host_loops or (self._layouts and found.streams):
            return by_step()
        count = estimates.product(self.b, self.atoms(found.shape))
        has_any = self.b.prim("lt", ZERO, count) if found.can_fail_alone else TRUE
        by_element = partial(self._by_element, nest, found)
        return self.b.if_(self._forecast.required(has_any), by_element, by_step)

    def _by_element(self, nest: Nest, found: ElementwiseLoop) -> list[Atom]:
        arrays, alone = iter(loop_by_element(nest, found)), found.scalar_part()
        scalars = iter(
            self._each(nest, "loop", [alone], alone.results, Worker.THREAD, _SMALL_STEP)
            if alone.results
            else ()
        )
        return [next(arrays if result.shape else scalars) for result in found.statement.results]

    def _outermost_loop(self, nest: Nest, statement: Statement, loop: Loop) -> Sequence[Atom]:
        on_host = partial(self._host_loop, nest, statement, loop)
        if statement.sizes:
            return on_host()
        if self._target.host_loops and has_loops(loop.body):
            return on_host()
        if any(map(calls_procedure, loop.body.walk())):
            if (inlined := self._with_calls_inlined(statement)) is None:
                return on_host()
            statement, loop = inlined
        if not has_operators(loop.body):
            return self._single_loop(nest, statement, loop, Worker.THREAD)
        policy, worker = self._policy, Worker.THREAD
        most = policy.most_for_one_worker
        if self._layouts is None and shapes.suits_a_group(loop.body.statements):
            worker = Worker.GROUP
        elif policy.uses_groups:
            most = 8 * shapes.TINY
        work = self._work(nest, loop.body)
        is_large = estimates.repays_dispatches(self.b, work, [statement], most + 1)
        single = partial(self._single_loop, nest, statement, loop, worker)
        return self._choose([(is_large, on_host), (TRUE, single)])

    def _with_calls_inlined(self, statement: Statement) -> tuple[Statement, Loop] | None:
        """A copy of a loop that one kernel could run, unless that would be too much code."""
        inner = [s.op for block in statement.op.blocks() for s in block.walk()]
        size = sum(op.function.traits.size for op in inner if isinstance(op, Call))
        if size > _MOST_IN_ONE_KERNEL:
            return None
        copier = Rewriter(Builder(statement.site))
        cut_out = outline(copier, "loop", statement.free, lambda: copier.rewrite(statement))
        body = inline_calls(cut_out.function, keeps_procedures=False).body
        *before, last = body.statements
        if not isinstance(last.op, Loop) or last.sizes or last.results != body.results:
            return None
        self.bind(body.params, self.atoms((*cut_out.sizes, *cut_out.inputs)))
        self.statements(before)
        return last, last.op

    def _single_loop(
        self, nest: Nest, statement: Statement, loop: Loop, worker: Worker
    ) -> list[Atom]:
        """The whole loop in one launch. A carry that is not small is updated where it lies."""
        results = [nest.result_like(result) for result in statement.results]
        working = {k: like(results[k]) for k, init in enumerate(loop.inits) if not is_small(init)}
        inits = [self.atom(loop.inits[k]) if k in working else None for k in range(len(results))]

        def body(_: Point) -> list[Write]:
            def step(index: Var, carries: list[Atom]) -> list[Atom]:
                return self._copier.inline(loop.body, [index, *carries])

            starts = [working.get(k) or self.atom(init) for k, init in enumerate(loop.inits)]
            count = None if loop.count is None else self.atom(loop.count)
            values = self.b.loop(count, starts, step, reverse=loop.reverse, hints=loop.hints)
            return [Write(k, (), value) for k, value in enumerate(values)]

        unit = "workgroup" if worker is Worker.GROUP else "thread"
        account = Account("loop", f"one {unit} runs the enclosing loop", (), _SMALL_STEP)
        return nest.launch(
            account, (), body, results, inits=inits, worker=worker, working=list(working.items())
        )

    def _host_loop(self, nest: Nest, statement: Statement, loop: Loop) -> list[Atom]:
        """A loop on the host, each step of which runs for all the points of the nest."""
        count = len(loop.inits)
        stacks = [nest.empty(nest.result_like(result)) for result in statement.results[count:]]

        def step(index: Var, carries: list[Atom]) -> list[Atom]:
            inner = nest.copy()
            self.bind([loop.index], [index])
            inner.keep(loop.carries, carries[:count], loop.body.sizes)
            body = Block((), loop.body.statements, loop.body.results)
            values = self._distribute(inner, body) if nest.space else self.inline(body)
            rows = [like(row) for row in loop.rows]
            inner.keep(rows, values[count:])
            return values[:count] + [
                inner.place(like(stack), stack, (loop.index,), row)
                for stack, row in zip(carries[count:], rows, strict=True)
            ]

        inits = [*map(nest.whole, loop.inits), *stacks]
        trips = None if loop.count is None else self.atom(loop.count)
        return self.b.loop(trips, inits, step, reverse=loop.reverse)


def _why_not(statements: Sequence[Statement]) -> str:
    return (
        _IRREGULAR if any(cost.static_work(s) > shapes.TINY for s in statements) else shapes.TOO_FEW
    )
