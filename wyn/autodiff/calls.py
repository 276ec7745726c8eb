"""The derivatives of functions. Each is made once, however many calls need it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

from wyn.autodiff.activity import Activity
from wyn.autodiff.adjoints import guarded, unguarded
from wyn.autodiff.branches import with_shallow_branches
from wyn.autodiff.checks import keep_checks
from wyn.autodiff.forward import push_forward
from wyn.autodiff.restructure import restructured
from wyn.autodiff.reverse import Sweep
from wyn.autodiff.slices import copy_block
from wyn.autodiff.views import without_views
from wyn.base.scalars import BOOL
from wyn.mir.builder import Builder, like
from wyn.mir.dead_code import pruned, remove_dead_code
from wyn.mir.nodes import Block, Call, Function, Loop, Par, Statement
from wyn.mir.outline import Outlined, outline
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Var

Mask = tuple[bool, ...]

_MOST_RESIDUALS = 64  # beyond which the backward function runs the forward code again


@dataclass(frozen=True, slots=True)
class Pair:
    """The two halves of a reverse derivative.

    `forward` takes `params`, and gives the function's results and then the `residuals`: the costly
    values that `backward` needs. That takes some of those variables, and `seeds`: for each active
    result its cotangent and, if that is a scalar, the guard outside which it is zero. It gives the
    same for each active parameter.
    """

    forward: Function
    backward: Outlined
    params: Sequence[Var]
    results: Sequence[Atom]
    residuals: Sequence[Var]
    seeds: Sequence[Sequence[Var]]


class Derivatives:
    """A derivative is particular to which parameters are `varied`, and which results `wanted`."""

    def __init__(self) -> None:
        self._activity = {mode: Activity(is_reverse=mode) for mode in (False, True)}
        self._forward: dict[tuple[Function, Mask, Mask], Function] = {}
        self._reverse: dict[tuple[Function, Mask, Mask], Pair] = {}

    def prepared(
        self, copier: Rewriter, body: Block, wanted: Mask | None = None, *, is_reverse: bool
    ) -> tuple[Block, set[Atom]]:
        """A copy of a body that the rules can take, and its active variables."""

        def active_in(block: Block) -> set[Atom]:
            results = block.results if wanted is None else [*compress(block.results, wanted)]
            return self._activity[is_reverse].active(block, results)

        body = copy_block(copier, body)
        if is_reverse:
            body = without_views(copier.b, with_shallow_branches(copier.b, body))
        active = active_in(body)
        simpler = restructured(copier.b, body, active, is_reverse=is_reverse)
        return (body, active) if simpler is None else (simpler, active_in(simpler))

    def forward(self, function: Function, varied: Mask, wanted: Mask) -> Function:
        """It takes the arguments and then the varied tangents, and gives the like for results."""
        key = (function, varied, wanted)
        if key not in self._forward:
            b, params, body, active = self._begin(*key, is_reverse=False)
            primals = tuple(compress(params, varied))
            tangents = tuple(map(like, primals))
            both = push_forward(b, self, body, active, primals, tangents)
            results = [*both[: len(wanted)], *compress(both[len(wanted) :], wanted)]
            made = b.finish(f"{function.name}_jvp", [*params, *tangents], results)
            self._forward[key] = _like(function, remove_dead_code(made))
        return self._forward[key]

    def reverse(self, function: Function, varied: Mask, wanted: Mask) -> Pair:
        key = (function, varied, wanted)
        if key not in self._reverse:
            self._reverse[key] = self._pair(*key)
        return self._reverse[key]

    def _begin(
        self, function: Function, varied: Mask, wanted: Mask, *, is_reverse: bool
    ) -> tuple[Builder, list[Var], Block, set[Atom]]:
        """A builder for a derivative, its parameters, and the body as a block of those varied."""
        copier = Rewriter(Builder(function.site))
        params, old = copier.parameters(function), function.body
        block = Block(tuple(compress(old.params, varied)), old.statements, old.results)
        return copier.b, params, *self.prepared(copier, block, wanted, is_reverse=is_reverse)

    def _pair(self, function: Function, varied: Mask, wanted: Mask) -> Pair:
        b, params, body, active = self._begin(function, varied, wanted, is_reverse=True)
        sweep = Sweep(b, self, body, active, is_value_used=True)
        sweep.forward(body, list(compress(params, varied)))
        results = sweep.atoms(body.results)
        ahead = b.outermost(params, results).statements.copy()
        seeds = [[like(r), *([] if r.shape else [Var(BOOL)])] for r in compress(results, wanted)]
        cotangents = iter([guarded(b, *seed) for seed in seeds])
        sweep.backward(body, [next(cotangents) if is_wanted else None for is_wanted in wanted])
        adjoints = list(map(sweep.adjoint_or_zeros, body.params))
        given = tuple(atom for adjoint in adjoints for atom in unguarded(b, adjoint))
        keep_checks(sweep, body, adjoints)
        behind = pruned(Block((), b.outermost((), ()).statements[len(ahead) :], given), given)

        is_procedure = function.traits.is_procedure
        again, needed = _recomputed(ahead, behind, stores=is_procedure)
        if len(needed) > len(params) + _MOST_RESIDUALS:
            again, needed = _recomputed(ahead, behind, stores=False)
        copier = _SizeKeeper(Builder(function.site))
        whole = Block((), [*again, *behind.statements], given)
        backward = outline(
            copier, f"{function.name}_backward", needed, lambda: copier.inline(whole)
        )
        _like(function, backward.function)
        known = {*params, *results, *(var for seed in seeds for var in seed)}
        residuals = [var for var in backward.inputs if var not in known]
        body = Block(tuple(params), ahead, (*results, *residuals))
        forward = Function(f"{function.name}_forward", body, function.site, function.traits)
        forward = remove_dead_code(Rewriter(Builder(function.site)).function(forward))
        return Pair(forward, backward, params, results, residuals, seeds)


class _SizeKeeper(Rewriter):
    """A size that is computed again may be a parameter too. Every array then goes by that."""

    def statement(self, statement: Statement) -> None:
        made = (*statement.results, *statement.sizes)
        params = {var: self.env[var] for var in made if var in self.env and not var.depth}
        super().statement(statement)
        self.env.update(params.items())
        for result in statement.results:
            self.env[result] = self.b.reshape(self.env[result], self.atoms(result.shape))


def _like(original: Function, derivative: Function) -> Function:
    """What a derivative overwrites is found when it is next inlined or kept."""
    derivative.traits = replace(original.traits, overwrites=())
    return derivative


def _recomputed(
    ahead: Sequence[Statement], behind: Block, *, stores: bool
) -> tuple[list[Statement], list[Var]]:
    """The forward statements that the backward code runs again, and all else that it needs."""
    needed = dict.fromkeys(behind.free)
    again: list[Statement] = []
    for statement in reversed(ahead):
        made = [var for var in (*statement.results, *statement.sizes) if var in needed]
        if made and not (stores and _is_costly(statement)):
            again.append(statement)
            needed.update(dict.fromkeys(statement.free))
            for var in made:
                del needed[var]
    return again[::-1], list(needed)


def _is_costly(statement: Statement) -> bool:
    """Whether it is more than scalar code and maps of that, which fuse into their readers."""
    return any(
        isinstance(op, Loop | Call) or (isinstance(op, Par) and not op.is_map)
        for op in (s.op for s in statement.walk())
    )
