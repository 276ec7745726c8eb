"""Inlines the calls through which provenance shows that something can be gained.

An array function is inlined if it is light, if its arrays live in registers, or if a map fuses
across the call. Otherwise it becomes a procedure, whose kernels all its callers share. A large
scalar function with several callers stays a function of the shader.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from wyn.base import limits
from wyn.base.source import Site
from wyn.errors import CompileError
from wyn.mir.analysis.provenance import (
    CallUse,
    Kind,
    Origin,
    Origins,
    Provenance,
    Reading,
    Summary,
    seen_from,
)
from wyn.mir.builder import Builder
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import Call, CustomVjp, Derived, Function, Jvp, Loop, Par, Statement, Vjp
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Var
from wyn.opt.invariants import has_costly_invariants, hoist_guarded
from wyn.opt.simplify import simplify
from wyn.opt.tables import with_tables
from wyn.opt.unflatten import unflatten
from wyn.opt.unroll import unroll

_SMALL_FUNCTION = 100  # statements
_LARGE_FUNCTION = 2000
_FEW_PASSES = 8  # in all the copies of a function, beside which one fused map still counts


def inline_calls(entry: Function, *, keeps_procedures: bool = True) -> Function:
    """Unless it `keeps_procedures`, the calls that stay pass only scalars, under no derivative."""
    if not any(isinstance(statement.op, Call | Derived) for statement in entry.body.walk()):
        return _restated(entry) if keeps_procedures else entry
    program = _Program(Provenance(entry), keeps_procedures)
    return program.inlined(entry, is_differentiated=False)


def _restated(function: Function, *, is_differentiated: bool = False) -> Function:
    """Sizes and views have now crossed the calls, and derivatives are yet to obscure them."""
    function = unflatten(unroll(function))
    is_reversed = is_differentiated or any(isinstance(s.op, Vjp) for s in function.body.walk())
    if not is_reversed or not has_costly_invariants(function := with_tables(function)):
        return function
    # Left inside, such work would have a backward sweep for each iteration.
    function = remove_dead_code(simplify(function, None, keeps_slopes=True))
    return hoist_guarded(function, speculates=False)


@dataclass(slots=True)
class _Program:
    provenance: Provenance
    keeps_procedures: bool
    kept: dict[tuple[Function, bool], Function] = field(default_factory=dict)

    def inlined(self, function: Function, *, is_differentiated: bool) -> Function:
        function = _Inliner(self, function, is_differentiated=is_differentiated).function(function)
        if not self.keeps_procedures:
            return function
        return _restated(function, is_differentiated=is_differentiated)


@dataclass(frozen=True, slots=True)
class _Context:
    """Where the statement at hand is."""

    summary: Summary  # of the function that holds it
    is_differentiated: bool
    caller: Site | None = None  # if that function is being inlined
    given: Mapping[Var, Origins] = field(default_factory=dict)  # to that call
    needs_bodies: bool = False  # whether no array function can stay a call here
    is_counted: bool = False  # whether the size so far includes it
    is_streamed: bool = False  # whether what that call gives is read once, element by element
    has_choices: bool = False  # anywhere in the function that is being made

    def streamed(self, call: CallUse) -> Iterator[Origin]:
        """The results of a call that are read once, element by element."""
        ways = [Reading.ONCE, *[Reading.RETURNS] * self.is_streamed]
        for origin in (origin for origins in call.results for origin in origins):
            if any(self.summary.only(how, origin.maker, origin.call) for how in ways):
                yield origin


class _Inliner(Rewriter):
    def __init__(self, program: _Program, function: Function, *, is_differentiated: bool) -> None:
        super().__init__(Builder(function.site))
        self._program = program
        summary, needs_bodies = program.provenance.summaries[function], not program.keeps_procedures
        self._context = _Context(
            summary, is_differentiated, needs_bodies=needs_bodies, has_choices=summary.has_choices
        )
        self._size = 0

    def site(self, statement: Statement) -> Site:
        caller = self._context.caller
        return statement.site if caller is None else statement.site.called_from(caller)

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        outer = self._context
        self._grow(0 if outer.is_counted else 1)
        match statement.op:
            case Call() as call:
                return self._call(statement, call)
            case Derived(values) if not outer.is_differentiated:
                return self.atoms(values)
            case Jvp() | Vjp() | CustomVjp():
                self._context = replace(outer, is_differentiated=True)
            # An operator is scheduled as a whole nest. A call in a differentiated loop would give
            # each step a whole adjoint of every array that it is passed.
            case Par() | Loop() if isinstance(statement.op, Par) or outer.is_differentiated:
                self._context = replace(outer, needs_bodies=True)
        results = super().rewrite(statement)
        self._context = outer
        return results

    def _call(self, statement: Statement, call: Call) -> Sequence[Atom]:
        outer, function = self._context, call.function
        summary, use = self._program.provenance.summaries[function], outer.summary.uses[statement]
        assert isinstance(use, CallUse)
        args = (seen_from(outer.caller, outer.given, origins) for origins in use.args)
        given = dict(zip(function.body.params, args, strict=True))
        # A driver inlines the scalar functions that stay calls, so those count too.
        is_counted = not outer.is_counted and (outer.needs_bodies or not summary.has_arrays)
        self._grow(summary.size if is_counted else 0)
        if not (self._must_inline(function, summary) or self._gains(use, summary, given)):
            return super().rewrite(statement)
        inner = replace(outer, summary=summary, caller=self.b.site, given=given)
        self._context = replace(
            inner, is_counted=is_counted or outer.is_counted, is_streamed=any(outer.streamed(use))
        )
        results = self.inline(function.body, self.atoms(call.args))
        self._context = outer
        return results

    def _grow(self, statements: int) -> None:
        self._size += statements
        if self._size > limits.MAX_INLINED_STATEMENTS:
            entry = self._program.provenance.entry
            raise CompileError(
                f"`{entry.name}` grows past the limit of {limits.MAX_INLINED_STATEMENTS:,} "
                "operations when its calls are inlined; use a loop for repeated steps",
                entry.site.span,
            )

    def callee(self, function: Function) -> Function:
        program, key = self._program, (function, self._context.is_differentiated)
        if key not in program.kept:
            kept = program.inlined(function, is_differentiated=key[1])
            kept.traits = program.provenance.traits(function)
            program.kept[key] = kept
        return program.kept[key]

    def _must_inline(self, function: Function, summary: Summary) -> bool:
        context, can_fail = self._context, function.body.can_fail
        # A fault in the library is reported at the user's call, so each call needs its own code.
        if function.site.span.source.is_library and (can_fail or summary.has_arrays):
            return True
        if summary.has_arrays:
            return context.needs_bodies
        # A derivative keeps only the checks that it can see.
        return context.is_differentiated and (can_fail or not self._program.keeps_procedures)

    def _gains(self, use: CallUse, summary: Summary, given: Mapping[Var, Origins]) -> bool:
        context, calls = self._context, self._program.provenance.call_counts[use.function]
        if calls == 1 or (summary.size <= _SMALL_FUNCTION and summary.passes <= 1):
            return True
        if not summary.has_arrays:
            return summary.size <= _SMALL_FUNCTION
        if summary.size > _LARGE_FUNCTION:
            return False
        if not summary.has_large_arrays:
            return True
        takes_map = any(
            origin.kind is Kind.MAP and summary.only(Reading.ONCE, param)
            for param, origins in given.items()
            for origin in origins
        )
        gives_map = any(origin.kind is Kind.MAP for origin in context.streamed(use))
        # A stored cotangent cannot tell that a branch was not taken, and a fused one can.
        if gives_map and context.is_differentiated and context.has_choices:
            return True
        is_worth_copying = summary.passes <= 1 or summary.passes * calls <= _FEW_PASSES
        return (takes_map or gives_map) and is_worth_copying
