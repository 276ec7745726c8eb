"""Inlines the calls through which provenance shows that something can be gained.

Every function that touches an array is inlined, so that its operators meet their producers and
consumers and each array's storage is known. A large scalar function with several callers stays a
function, which keeps the shader short.
"""

from __future__ import annotations

from collections.abc import Sequence

from wyn.base import limits
from wyn.base.source import Site
from wyn.errors import CompileError
from wyn.mir.analysis.provenance import Provenance
from wyn.mir.builder import Builder
from wyn.mir.nodes import Call, CustomVjp, Function, Jvp, Statement, Vjp
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom

_SMALL_FUNCTION = 100  # statements


def inline_calls(entry: Function) -> Function:
    provenance = Provenance(entry)
    # The calls that stay count too, since a driver inlines those.
    if provenance.summaries[entry].size > limits.MAX_INLINED_STATEMENTS:
        raise CompileError(
            f"`{entry.name}` grows past the limit of {limits.MAX_INLINED_STATEMENTS:,} "
            "operations when its calls are inlined; use a loop for repeated steps",
            entry.site.span,
        )
    return _Inliner(provenance, {}, entry).function(entry)


class _Inliner(Rewriter):
    def __init__(
        self, provenance: Provenance, kept: dict[Function, Function], function: Function
    ) -> None:
        super().__init__(Builder(function.site))
        self._provenance, self._kept = provenance, kept
        self._caller: Site | None = None
        self._derivatives = 0  # how many enclose the statement at hand

    def site(self, statement: Statement) -> Site:
        return statement.site if self._caller is None else statement.site.called_from(self._caller)

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        match statement.op:
            case Call(function, args) if self._should_inline(function):
                outer, self._caller = self._caller, self.b.site
                results = self.inline(function.body, self.atoms(args))
                self._caller = outer
                return results
            case Call(function, args):
                if function not in self._kept:
                    inliner = _Inliner(self._provenance, self._kept, function)
                    self._kept[function] = inliner.function(function)
                return self.b.call(self._kept[function], self.atoms(args))
            case Jvp() | Vjp() | CustomVjp():
                self._derivatives += 1
                derived = super().rewrite(statement)
                self._derivatives -= 1
                return derived
        return super().rewrite(statement)

    def _should_inline(self, function: Function) -> bool:
        summary = self._provenance.summaries[function]
        # A fault in the library is reported at the user's call, so each call needs its own check.
        needs_caller = function.site.span.source.is_library and function.body.can_fail
        return (
            summary.has_arrays
            or summary.has_derivatives
            or self._derivatives > 0
            or needs_caller
            or summary.size <= _SMALL_FUNCTION
            or self._provenance.call_counts[function] == 1
        )
