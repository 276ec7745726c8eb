"""Replaces each derivative by ordinary code, innermost first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from wyn.autodiff.calls import Derivatives
from wyn.autodiff.forward import push_forward
from wyn.autodiff.reverse import pull_back
from wyn.mir.builder import Builder
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import Call, CustomVjp, Derived, Function, Jvp, Op, Prim, Statement, Vjp
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom


def differentiate(entry: Function) -> Function:
    """`entry` with no derivatives and no marks that steer them, or itself if it has none."""
    derivatives = Derivatives()

    @cache
    def expanded(function: Function) -> Function:
        if not _holds(function, lambda op: isinstance(op, Jvp | Vjp), expanded):
            return function
        return remove_dead_code(_Expander(function, expanded, derivatives).function(function))

    # Marks outlive an inner derivative, because an outer one must obey them too.
    @cache
    def unmarked(function: Function) -> Function:
        if not _holds(function, _is_mark, unmarked):
            return function
        return remove_dead_code(_MarkRemover(function, unmarked).function(function))

    return unmarked(expanded(entry))


def _holds(
    function: Function, test: Callable[[Op], bool], rewritten: Callable[[Function], Function]
) -> bool:
    ops = (statement.op for statement in function.body.walk())
    return any(
        rewritten(op.function) is not op.function if isinstance(op, Call) else test(op)
        for op in ops
    )


def _is_mark(op: Op) -> bool:
    is_stop = isinstance(op, Prim) and op.name == "stop_gradient"
    return is_stop or isinstance(op, CustomVjp | Derived)


class _Recursive(Rewriter):
    """Rewrites the functions that it calls in the same way."""

    def __init__(self, function: Function, rewritten: Callable[[Function], Function]) -> None:
        super().__init__(Builder(function.site))
        self._rewritten = rewritten

    def callee(self, function: Function) -> Function:
        return self._rewritten(function)


class _Expander(_Recursive):
    def __init__(
        self, function: Function, expanded: Callable[[Function], Function], derivatives: Derivatives
    ) -> None:
        super().__init__(function, expanded)
        self._derivatives = derivatives
        self._used = set(function.body.results)
        for statement in function.body.walk():
            self._used.update(statement.op.operands(), *(x.results for x in statement.op.blocks()))

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        b, op, derivatives = self.b, statement.op, self._derivatives
        if not isinstance(op, Jvp | Vjp):
            return super().rewrite(statement)
        body, active = derivatives.prepared(self, op.body, is_reverse=isinstance(op, Vjp))
        primals = self.atoms(op.primals)
        if isinstance(op, Vjp):
            is_used = self._used.issuperset(statement.results[: len(body.results)])
            seeds = self.atoms(op.cotangents)
            return pull_back(b, derivatives, body, active, primals, seeds, is_value_used=is_used)
        return push_forward(b, derivatives, body, active, primals, self.atoms(op.tangents))


class _MarkRemover(_Recursive):
    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        match statement.op:
            case Prim("stop_gradient", args) | Derived(args):
                return self.atoms(args)
            case CustomVjp(body, _, args):
                return self.inline(body, self.atoms(args))
        return super().rewrite(statement)
