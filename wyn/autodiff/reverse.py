"""Reverse mode: run a block forward, then visit its statements backward.

The backward code of a nested block runs that block forward again first, but for what `tape` kept.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from wyn.autodiff.adjoints import Adjoints, guarded, split_guard, unguarded
from wyn.autodiff.arrays import fresh_index, tabulate, zeros_like
from wyn.autodiff.checks import keep_checks
from wyn.autodiff.contributions import Axis, Contribution
from wyn.autodiff.in_place import versions_in
from wyn.autodiff.keeping import Keeping
from wyn.autodiff.levels import Level, backward_if
from wyn.autodiff.partials import PARTIALS, scaled
from wyn.autodiff.reverse_loop import reverse_loop
from wyn.autodiff.reverse_par import reverse_par
from wyn.autodiff.tape import Log, LogReader, Tape, record, record_operator
from wyn.autodiff.views import COPY, read
from wyn.errors import InternalError
from wyn.mir.builder import Builder
from wyn.mir.folding import prim_of
from wyn.mir.nodes import (
    Atoms,
    Block,
    Call,
    Check,
    CustomVjp,
    Derived,
    If,
    Index,
    Literal,
    Loop,
    Par,
    Prim,
    Reshape,
    Statement,
    Update,
)
from wyn.mir.values import FALSE, Atom, Var, const, i32

if TYPE_CHECKING:
    from wyn.autodiff.calls import Derivatives, Pair

Seeds = Sequence[Atom | None]
"""A cotangent for each of several values. None stands for zero."""

_UNEQUAL_COTANGENT = "the result has size {}, but its cotangent has size {}"


def pull_back(
    b: Builder,
    derivatives: Derivatives,
    body: Block,
    active: set[Atom],
    primals: Atoms,
    cotangents: Atoms,
    *,
    is_value_used: bool,
) -> list[Atom]:
    """Emit `body(*primals)`. Returns its results, and then the adjoints of `primals`."""
    sweep = Sweep(b, derivatives, body, active, is_value_used=is_value_used)
    sweep.forward(body, primals)
    values = sweep.atoms(body.results)
    pairs = zip(cotangents, values, strict=False)
    seeds = [b.coerce(seed, v.shape, _UNEQUAL_COTANGENT) for seed, v in pairs]
    sweep.backward(body, [*seeds, *[None] * (len(values) - len(seeds))])
    adjoints = list(map(sweep.adjoint_or_zeros, body.params))
    keep_checks(sweep, body, [*adjoints, *values] if is_value_used else adjoints)
    return [*values, *adjoints]


class Sweep(LogReader):
    """`env` holds the forward values, and `adjoints` the additions made in the current block."""

    def __init__(
        self,
        b: Builder,
        derivatives: Derivatives,
        body: Block,
        active: set[Atom],
        *,
        is_value_used: bool,
    ) -> None:
        super().__init__(b)
        self.active, self.in_place = active, versions_in(body)
        self._keeping = Keeping(body, active, body.results if is_value_used else ())
        self._kept: dict[Statement, dict[Var, Log]] = {}
        self.adjoints = Adjoints(b)
        self.levels: list[Level] = []
        self._derivatives = derivatives
        self._calls: dict[Statement, tuple[Pair, dict[Atom, Atom]]] = {}
        self._tapes: dict[Statement, Tape] = {}
        self._equal_sizes: dict[Atom, frozenset[Atom]] = {}

    @contextmanager
    def nested(self, *levels: Level) -> Iterator[Adjoints]:
        """Collect additions apart from those made so far."""
        outer = self.adjoints, self.levels, dict(self._equal_sizes)
        self.adjoints, self.levels = Adjoints(self.b), [*self.levels, *levels]
        yield self.adjoints
        self.adjoints, self.levels, self._equal_sizes = outer

    def axis(self, size: Atom) -> Axis:
        return Axis(fresh_index(size), size, aliases=self._equal_sizes.get(size, frozenset()))

    def add(self, olds: Sequence[Atom], seeds: Seeds) -> None:
        for old, seed in zip(olds, seeds, strict=True):
            if seed is not None and old in self.active:
                self.adjoints.add(old, self.b.reshape(seed, self.atom(old).shape))

    def adjoint(self, old: Atom) -> Atom | None:
        """The finished adjoint of a variable, which may be asked for once."""
        return self.adjoints.take(old, self.atom(old).shape, in_place=old in self.in_place)

    def adjoint_or_zeros(self, old: Atom) -> Atom:
        return self.adjoint(old) or zeros_like(self.b, self.atom(old))

    def forward(
        self, block: Block, args: Sequence[Atom], known: Mapping[Atom, Atom] | None = None
    ) -> None:
        """Emit a block, taping its loops. `known` has values that need not be computed again."""
        b, site = self.b, self.b.site
        self.bind(block.params, args, block.sizes)
        for statement in block.statements:
            if isinstance(statement.op, Loop) and not self.active.isdisjoint(statement.results):
                b.site = statement.site
                self._tapes[statement] = record(self, statement, statement.op, self._keeping)
                continue
            if isinstance(statement.op, Call) and not self.active.isdisjoint(statement.results):
                b.site = statement.site
                self._call_forward(statement, statement.op)
            elif isinstance(statement.op, Par) and not self.active.isdisjoint(statement.results):
                self._kept[statement] = record_operator(self, statement, self._keeping)
            else:
                self.statement(statement)
            if isinstance(statement.op, Check):
                self._assume(self.atom(statement.op.condition))
            elif known and not statement.sizes:
                for result in filter(known.__contains__, statement.results):
                    self.env[result] = b.reshape(known[result], self.atom(result).shape)
        b.site = site

    def _call_forward(self, statement: Statement, call: Call) -> None:
        """Call the forward half, and note a value for each variable that the other half takes."""
        results, args = statement.results, self.atoms(call.args)
        varied, wanted = (tuple(a in self.active for a in each) for each in (call.args, results))
        pair = self._derivatives.reverse(call.function, varied, wanted)
        values = self.b.call(pair.forward, args)
        known: dict[Atom, Atom] = {}
        olds = (*pair.results, *pair.residuals, *pair.params)
        for old, value in zip(olds, (*values, *args), strict=True):
            pairs = zip((old, *old.shape), (value, *value.shape), strict=True)
            known.update(pair for pair in pairs if isinstance(pair[0], Var))
        self._calls[statement] = pair, known
        self.bind(results, self.reshaped(statement, values[: len(results)]))

    def _call_backward(self, statement: Statement, call: Call) -> None:
        b, (pair, known) = self.b, self._calls.pop(statement)
        active = (result for result in statement.results if result in self.active)
        for seed, result in zip(pair.seeds, active, strict=True):
            is_zero = result not in self.adjoints
            cotangent, *guard = unguarded(b, self.adjoint_or_zeros(result))
            known.update(zip(seed, [cotangent, *([FALSE] if is_zero else guard)], strict=False))
        args = [known[var] for var in (*pair.backward.sizes, *pair.backward.inputs)]
        values = iter(b.call(pair.backward.function, args))
        for arg in filter(self.active.__contains__, call.args):
            self.add([arg], [guarded(b, next(values), None if arg.shape else next(values))])

    def _assume(self, condition: Atom) -> None:
        if (prim := prim_of(condition)) is not None and prim.name == "eq":
            equal = frozenset(prim.args).union(*(self._equal_sizes.get(a, ()) for a in prim.args))
            self._equal_sizes.update(dict.fromkeys(equal, equal))

    def backward(self, block: Block, seeds: Seeds) -> None:
        """Pull the results' cotangents back through a block that has just been run forward."""
        site = self.b.site
        self.add(block.results, seeds)
        for statement in reversed(block.statements):
            if any(result in self.adjoints for result in statement.results):
                self.b.site = statement.site
                self._reverse(statement)
        self.b.site = site

    def pull(self, block: Block, args: Sequence[Atom], seeds: Seeds) -> list[Atom | None]:
        """Run a block both ways, and return the adjoints of its parameters."""
        self.forward(block, args)
        self.backward(block, seeds)
        return list(map(self.adjoint, block.params))

    def _reverse(self, statement: Statement) -> None:
        b, result = self.b, statement.results[0]
        match statement.op:
            case Prim() as prim:
                self._prim(prim, result)
            case Index(array, indices) if result.shape:
                self.adjoints.forward_to(array, self.atoms(indices), result)
            case Index(array, indices):
                part = Contribution(self.atoms(indices), self.adjoint_or_zeros(result), b.site)
                self.adjoints.contribute(array, part)
            case Reshape(array, shape) if len(shape) == len(array.shape):
                self.adjoints.forward_to(array, (), result)
            case Reshape(array):
                self.add([array], [self.adjoint(result)])
            case Literal(elements):
                whole = self.adjoint_or_zeros(result)
                self.add(elements, [read(b, whole, i32(k)) for k in range(len(elements))])
            case Update() as update:
                self._update(update, self.adjoint_or_zeros(result))
            case If(condition, then, otherwise):
                seeds = list(map(self.adjoint, statement.results))
                bodies = [partial(self._branch, block, seeds) for block in (then, otherwise)]
                backward_if(self, self.atom(condition), bodies)
            case Loop() as loop:
                reverse_loop(self, statement, loop, self._tapes.pop(statement))
            case Par() as par:
                with self.reading(self._kept.pop(statement, {})):
                    reverse_par(self, statement, par)
            case Call() as call:
                self._call_backward(statement, call)
            case Derived(_, args, _, back):
                given = [*self.atoms(statement.results)]
                given += map(self.adjoint_or_zeros, statement.results)
                self.add(args, self.inline(back, given))
            case CustomVjp() as custom:
                self._custom(custom, list(map(self.adjoint_or_zeros, statement.results)))
            case op:
                raise InternalError(f"no reverse rule for {type(op).__name__}")

    def _prim(self, prim: Prim, result: Var) -> None:
        b = self.b
        guard, seed = split_guard(b, self.adjoint_or_zeros(result))
        for k, arg in enumerate(prim.args):
            if arg in self.active and PARTIALS[prim.name][k] is not None:
                term = scaled(b, prim.name, k, seed, self.atom(result), self.atoms(prim.args))
                term = b.select(guard, b.convert(term, arg.scalar), const(arg.scalar, 0))
                self.adjoints.add(arg, term)

    def _update(self, update: Update, after: Atom) -> None:
        b, at = self.b, self.atoms(update.indices)
        # A copy, since a view of the row would keep `after` from being cleared in place.
        part = tabulate(b, after.shape[len(at) :], lambda rest: b.index(after, *at, *rest), COPY)
        self.add([update.value], [part])
        if update.array in self.active:
            self.add([update.array], [b.update(after, at, zeros_like(b, part))])

    def _branch(self, block: Block, seeds: Seeds) -> None:
        self.pull(block, [], seeds)

    def _custom(self, custom: CustomVjp, seeds: list[Atom]) -> None:
        args = self.atoms(custom.args)
        if not self.active.isdisjoint(custom.args):
            self.add(custom.args, self.inline(custom.back, [*args, *seeds]))
        if not self.active.isdisjoint(custom.body.results):  # through what the body captures
            self.pull(custom.body, args, seeds)
