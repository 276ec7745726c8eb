"""The two passes that add checks: one before differentiation, and one after it.

A function that is differentiated runs twice: as it is written, with checks and traces, and then
inside the derivative. Whatever goes wrong only the second time is the derivative's doing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import groupby

from wyn.base import limits
from wyn.base.messages import TRACE
from wyn.base.scalars import F32, I32
from wyn.base.source import Site, Span
from wyn.debug import reports
from wyn.debug.arguments import note_given_nans
from wyn.debug.reports import Level
from wyn.errors import CompileError
from wyn.mir.builder import Builder
from wyn.mir.nodes import (
    Block,
    Call,
    Check,
    CustomVjp,
    Derived,
    Function,
    Jvp,
    Loop,
    Op,
    Par,
    Prim,
    Statement,
    Vjp,
)
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import FALSE, TRUE, ZERO, Atom, Const, Var, const

_NEVER_AT_FAULT = frozenset(
    (
        *("select", "min", "max", "neg", "abs", "sign", "copysign", "floor", "ceil", "trunc"),
        *("round", "bitcast", "stop_gradient"),
    )
)


class _Watcher(Rewriter):
    """Checks the float operations that it `watches`, and adds context to their messages."""

    def __init__(self, site: Site) -> None:
        super().__init__(Builder(site))
        self._levels: list[Level] = []
        self._openers: dict[Block, tuple[Site, str]] = {}

    def watches(self, statement: Statement) -> bool:
        raise NotImplementedError

    def inline(self, block: Block, args: Sequence[Atom] = ()) -> list[Atom]:
        outer = self._levels
        if block in self._openers:
            self._levels = [*outer, Level(args[0], *self._openers[block])]
        self.bind(block.params, args, block.sizes)
        uses = Counter([*block.results, *(var for s in block.statements for var in s.free)])
        for _, run in groupby(block.statements, self._operation):
            statements = list(run)
            self.statements(statements)
            self._check_floats(statements, uses)
        self._levels = outer
        return list(self.atoms(block.results))

    def _operation(self, statement: Statement) -> Statement | Span:
        """What the user sees as one operation is judged by what it gives.

        The library and derivatives may compute an infinity and then choose another value.
        """
        site = self.site(statement)
        is_part = site.span.source.is_library or reports.is_in_derivative(site)
        is_scalar = not (statement.op.blocks() or isinstance(statement.op, Call))
        return site.user_span if is_part and is_scalar else statement

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        match statement.op:
            case Par(body=body, label=label):
                self._openers[body] = self.b.site, label
            case Loop(body=body):
                self._openers[body] = self.b.site, ""
            case Check(condition, message, args) if self.watches(statement):
                self._check(self.atom(condition), message, self.atoms(args))
                return []
        return super().rewrite(statement)

    def _check(self, condition: Atom, message: str, args: Sequence[Atom]) -> None:
        b, levels = self.b, self._levels
        indices = [level.index for level in levels]
        if message.startswith(TRACE):
            b.check(condition, reports.located_trace(message, b.site, levels), *indices, *args)
        else:
            b.check(condition, reports.with_context(message, b.site, levels), *args, *indices)

    def _check_floats(self, statements: list[Statement], uses: Counter[Atom]) -> None:
        suspects = [s for s in statements if _is_suspect(s) and self.watches(s)]
        if not suspects:
            return
        b, site = self.b, self.b.site
        own_uses = Counter(var for statement in statements for var in statement.free)
        given = [r for s in statements for r in s.results if uses[r] > own_uses[r]]
        is_harmless = b.prim("not", self._any_not_finite(self.atoms(given)))
        for statement in suspects:
            assert isinstance(statement.op, Prim)
            b.site = self.site(statement)
            args, result = self.atoms(statement.op.args), self.atom(statement.results[0])
            is_nan = b.prim("isnan", result)
            overflows = b.prim(
                "and", b.prim("isinf", result), b.prim("not", self._any("isinf", args))
            )
            is_new = b.prim(
                "and", b.prim("or", is_nan, overflows), b.prim("not", self._any("isnan", args))
            )
            message = reports.not_finite(statement.op.name, len(args), b.site)
            holds = b.prim("or", is_harmless, b.prim("not", is_new))
            self._check(holds, message, [*args, b.convert(is_nan, I32)])
        b.site = site

    def _any_not_finite(self, atoms: Sequence[Atom]) -> Atom:
        return self.b.prim("or", self._any("isnan", atoms), self._any("isinf", atoms))

    def _any(self, test: str, atoms: Iterable[Atom]) -> Atom:
        floats = (atom for atom in atoms if atom.scalar.is_float and not atom.shape)
        return reduce(partial(self.b.prim, "or"), [FALSE, *(self.b.prim(test, x) for x in floats)])


def _is_suspect(statement: Statement) -> bool:
    op = statement.op
    if not isinstance(op, Prim) or op.name in _NEVER_AT_FAULT:
        return False
    is_the_constant = statement.site.span.source.is_library and statement.site.function == "nan"
    return statement.results[0].scalar.is_float and not is_the_constant


class ProgramWatcher(_Watcher):
    """Inlines every call, so that each site has its whole path, and watches the user's code."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._entry = site
        self._caller: Site | None = None
        self._derivatives = 0  # around the code at hand
        self._backward_rules: set[Block] = set()
        self._keeps_traces = True
        self._traces = self._size = 0

    def watches(self, statement: Statement) -> bool:
        return not self._derivatives

    def parameters(self, function: Function) -> list[Var]:
        params = super().parameters(function)
        note_given_nans(self.b, params)
        return params

    def site(self, statement: Statement) -> Site:
        return statement.site.called_from(self._caller) if self._caller else statement.site

    def inline(self, block: Block, args: Sequence[Atom] = ()) -> list[Atom]:
        """A custom backward rule runs only inside a derivative, so its traces stay there."""
        outer = self._keeps_traces
        self._keeps_traces |= block in self._backward_rules and self._derivatives == 1
        results = super().inline(block, args)
        self._keeps_traces = outer
        return results

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        self._grow()
        b, traces = self.b, self._traces
        match op := statement.op:
            case Call(function, args):
                with self._called_from(b.site):
                    return self.reshaped(statement, self.inline(function.body, self.atoms(args)))
            case Jvp() | Vjp():
                return self._derivative(statement, op)
            case CustomVjp(body, _, args) if not self._derivatives:
                return self.inline(body, self.atoms(args))
            case Derived(values) if not self._derivatives:
                return self.atoms(values)
            case CustomVjp(_, back):
                self._backward_rules.add(back)
            case Check() if _is_trace(op):
                if not self._keeps_traces:
                    return []
                self._traces += not self._derivatives
        results = super().rewrite(statement)
        if self._traces > traces:
            self._keep(results)
        return results

    def _derivative(self, statement: Statement, op: Jvp | Vjp) -> Sequence[Atom]:
        b, keeps_traces = self.b, self._keeps_traces
        if not self._derivatives:
            self._keep(self.inline(op.body, self.atoms(op.primals)))
        marker = Site(b.site.user_span, reports.DERIVATIVE, self._caller)
        self._derivatives, self._keeps_traces = self._derivatives + 1, False
        with self._called_from(marker):
            b.site = self.site(statement)
            results = super().rewrite(statement)
            # Differentiation folds operations on constants, and leaves nothing to watch.
            if all(isinstance(x, Const) for x in self.atoms([*statement.free, *op.primals])):
                is_finite = b.prim("not", self._any_not_finite(results))
                self._check(is_finite, "the derivative at this constant is not finite", [])
        self._derivatives, self._keeps_traces = self._derivatives - 1, keeps_traces
        return results

    @contextmanager
    def _called_from(self, site: Site) -> Iterator[None]:
        outer, self._caller = self._caller, site
        yield
        self._caller = outer

    def _keep(self, values: Iterable[Atom]) -> None:
        """Use values in a check that always holds, so that their code is not dropped as unused."""
        b = self.b
        for value in values:
            is_nan = b.prim("isnan", b.convert(self._first_element(value), F32))
            b.check(b.prim("or", is_nan, b.prim("not", is_nan)), "a value is kept for debugging")

    def _first_element(self, value: Atom) -> Atom:
        b = self.b
        has_one = reduce(
            partial(b.prim, "and"), [TRUE, *(b.prim("lt", ZERO, n) for n in value.shape)]
        )
        at = [ZERO] * len(value.shape)
        return b.if_(has_one, lambda: [b.index(value, *at)], lambda: [const(value.scalar, 0)])[0]

    def _grow(self) -> None:
        self._size += 1
        if self._size > limits.MAX_INLINED_STATEMENTS:
            raise CompileError(
                f"debugging inlines every call, which takes `{self._entry.function}` past the "
                f"limit of {limits.MAX_INLINED_STATEMENTS:,} operations",
                self._entry.span,
            )


class GradientWatcher(_Watcher):
    """Watches the code that differentiation has made."""

    def watches(self, statement: Statement) -> bool:
        return reports.is_in_derivative(statement.site)


def _is_trace(op: Op) -> bool:
    return isinstance(op, Check) and op.message.startswith(TRACE)
