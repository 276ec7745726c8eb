"""Replaces each derivative by ordinary code, innermost first."""

from __future__ import annotations

from collections.abc import Sequence

from wyn.autodiff.activity import active_variables
from wyn.autodiff.forward import push_forward
from wyn.autodiff.restructure import restructured
from wyn.autodiff.reverse import pull_back
from wyn.autodiff.slices import copy_block
from wyn.autodiff.views import without_views
from wyn.mir.builder import Builder
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import Call, CustomVjp, Function, Jvp, Op, Prim, Statement, Vjp
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom


def differentiate(function: Function) -> Function:
    """`function` with no `Jvp`, `Vjp`, `CustomVjp` or `stop_gradient`.

    Calls inside a derivative must have been inlined.
    """
    return _differentiate(function, {})


def _differentiate(function: Function, done: dict[Function, Function]) -> Function:
    if function not in done:
        result = function
        if any(isinstance(statement.op, Jvp | Vjp) for statement in result.body.walk()):
            result = remove_dead_code(_Expander(result).function(result))
        # Marks outlive an inner derivative, because an outer one must obey them too.
        if any(_holds_mark(statement.op, done) for statement in result.body.walk()):
            result = _MarkRemover(Builder(result.site), done).function(result)
        done[function] = result
    return done[function]


def _holds_mark(op: Op, done: dict[Function, Function]) -> bool:
    match op:
        case CustomVjp() | Prim("stop_gradient"):
            return True
        case Call(function):
            return _differentiate(function, done) is not function
    return False


class _Expander(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__(Builder(function.site))
        self._used = set(function.body.results)
        for statement in function.body.walk():
            self._used.update(statement.op.operands(), *(x.results for x in statement.op.blocks()))

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        b, op = self.b, statement.op
        if not isinstance(op, Jvp | Vjp):
            return super().rewrite(statement)
        is_reverse = isinstance(op, Vjp)
        body = copy_block(self, op.body)
        if is_reverse:
            body = without_views(b, body)
        active = active_variables(body, is_reverse=is_reverse)
        if (simpler := restructured(b, body, active, is_reverse=is_reverse)) is not None:
            body, active = simpler, active_variables(simpler, is_reverse=is_reverse)
        primals = self.atoms(op.primals)
        if isinstance(op, Vjp):
            is_used = self._used.issuperset(statement.results[: len(body.results)])
            seeds = self.atoms(op.cotangents)
            return pull_back(b, body, active, primals, seeds, is_value_used=is_used)
        return push_forward(b, body, active, primals, self.atoms(op.tangents))


class _MarkRemover(Rewriter):
    def __init__(self, b: Builder, done: dict[Function, Function]) -> None:
        super().__init__(b)
        self._done = done

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        match statement.op:
            case Prim("stop_gradient", args):
                return self.atoms(args)
            case CustomVjp(body, _, args):
                return self.inline(body, self.atoms(args))
            case Call(function, args):
                return self.b.call(_differentiate(function, self._done), self.atoms(args))
        return super().rewrite(statement)
