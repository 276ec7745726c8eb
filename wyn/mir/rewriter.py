"""Copies MIR through a builder. A pass is a subclass that overrides `rewrite` for some ops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from wyn.base.source import Site
from wyn.errors import InternalError
from wyn.mir.nodes import (
    Atoms,
    Block,
    Call,
    Check,
    CustomVjp,
    Derived,
    Extern,
    Filter,
    Function,
    If,
    Index,
    Jvp,
    Literal,
    Loop,
    Operator,
    Output,
    Par,
    Prim,
    Reduce,
    Reshape,
    Scan,
    Scatter,
    Stack,
    Statement,
    Update,
    Vjp,
    operator_of,
)
from wyn.mir.values import Atom, Var

if TYPE_CHECKING:
    from wyn.mir.builder import Builder


class Rewriter:
    """`env` maps old variables to new atoms. One that it lacks must be in the builder's scope."""

    def __init__(self, b: Builder) -> None:
        self.b = b
        self.env: dict[Atom, Atom] = {}

    def atom(self, atom: Atom) -> Atom:
        return self.env.get(atom, atom)

    def atoms(self, atoms: Iterable[Atom]) -> Atoms:
        find = self.env.get
        return tuple([find(atom, atom) for atom in atoms])

    def bind(self, olds: Sequence[Var], news: Sequence[Atom], sizes: Sequence[Var] = ()) -> None:
        """Map variables, and the implicit `sizes` in their shapes. Names carry over."""
        for old, new in zip(olds, news, strict=True):
            self.env[old] = new
            if isinstance(new, Var) and old.name and new.name in ("", "i"):
                new.name = old.name
            if sizes:
                pairs = zip(old.shape, new.shape, strict=True)
                self.env.update(pair for pair in pairs if pair[0] in sizes)

    def function(self, function: Function) -> Function:
        """Rewrite a whole function, into a builder that is still empty."""
        params = self.parameters(function)
        results = self.inline(function.body, params)
        self.b.site = function.site
        rewritten = self.b.finish(function.name, params, results)
        rewritten.traits = function.traits
        return rewritten

    def parameters(self, function: Function) -> list[Var]:
        """A copy of each of a function's parameters."""
        olds = function.body.params
        params = [Var(old.scalar, (), old.name, is_natural=old.is_natural) for old in olds]
        self.bind(olds, params)
        for old, param in zip(olds, params, strict=True):
            param.shape = self.atoms(old.shape)
        return params

    def inline(self, block: Block, args: Sequence[Atom] = ()) -> list[Atom]:
        """Emit a block's statements into the current one, and return its results."""
        self.bind(block.params, args, block.sizes)
        self.statements(block.statements)
        return list(self.atoms(block.results))

    def statements(self, statements: Sequence[Statement]) -> None:
        site = self.b.site
        for statement in statements:
            self.statement(statement)
        self.b.site = site

    def statement(self, statement: Statement) -> None:
        self.b.site = self.site(statement)
        self.bind(statement.results, self.rewrite(statement), statement.sizes)

    def site(self, statement: Statement) -> Site:
        return statement.site

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        """Emit what stands for `statement`, and return what stands for its results."""
        b, atom, atoms = self.b, self.atom, self.atoms
        match statement.op:
            case Prim(name, args):
                return [b.prim(name, *atoms(args), to=statement.results[0].scalar)]
            case Index(array, indices):
                return [b.index(atom(array), *atoms(indices))]
            case Check(condition, message, args):
                b.check(atom(condition), message, *atoms(args))
                return []
            case Par() as par:
                return self.par(par)
            case Update(array, indices, value):
                return [b.update(atom(array), atoms(indices), atom(value))]
            case Reshape(array, shape):
                return [b.reshape(atom(array), atoms(shape))]
            case Literal(elements):
                return [b.literal(atoms(elements))]
            case If(condition, then, otherwise):
                test = atom(condition)
                return b.if_(
                    test,
                    partial(self.branch, test, then, holds=True),
                    partial(self.branch, test, otherwise, holds=False),
                )
            case Loop() as loop:
                return self.loop(loop)
            case Call(function, args):
                return self.reshaped(statement, b.call(self.callee(function), atoms(args)))
            case Extern(name, args, parameters, result):
                return b.extern(name, atoms(args), parameters, result)
            case Jvp(body, primals, tangents):
                return b.jvp(lambda xs: self.inline(body, xs), atoms(primals), atoms(tangents))
            case Vjp(body, primals, cotangents):
                return b.vjp(lambda xs: self.inline(body, xs), atoms(primals), atoms(cotangents))
            case CustomVjp(body, back, args):
                return b.custom_vjp(
                    lambda xs: self.inline(body, xs), lambda xs: self.inline(back, xs), atoms(args)
                )
            case Derived(values, args, forward, back):
                rules = (partial(self.inline, rule) for rule in (forward, back))
                return b.derived(atoms(values), atoms(args), *rules)
        raise InternalError(f"cannot copy {type(statement.op).__name__}")

    def callee(self, function: Function) -> Function:
        """What a call of `function` is to call."""
        return function

    def reshaped(self, statement: Statement, values: Sequence[Atom]) -> list[Atom]:
        """Values for a call's results, under its names for their sizes, which may be others."""
        self.bind(statement.results, values, statement.sizes)
        pairs = zip(values, statement.results, strict=True)
        return [self.b.reshape(value, self.atoms(old.shape)) for value, old in pairs]

    def branch(self, condition: Atom, block: Block, *, holds: bool) -> list[Atom]:
        return self.inline(block)

    def loop(self, loop: Loop) -> list[Atom]:
        def body(index: Var, carries: list[Atom]) -> list[Atom]:
            return self.inline(loop.body, [index, *carries])

        count = None if loop.count is None else self.atom(loop.count)
        inits = self.atoms(loop.inits)
        return self.b.loop(count, inits, body, reverse=loop.reverse, hints=loop.hints)

    def par(self, par: Par) -> list[Atom]:
        operators = self.operators(par)

        def body(index: Var) -> list[Output]:
            self.inline(par.body, [index])
            return list(map(self.output, par.outputs, operators))

        return self.b.par(self.atom(par.size), body, par.label)

    def operators(self, par: Par) -> list[Operator | None]:
        """A copy of each output's operator, if it has one."""
        return [old and self.operator(old) for old in map(operator_of, par.outputs)]

    def operator(self, operator: Operator) -> Operator:
        return self.b.operator(
            self.atoms(operator.neutral),
            lambda left, right: self.inline(operator.body, [*left, *right]),
            commutes=operator.commutes,
        )

    def output(self, output: Output, operator: Operator | None) -> Output:
        """A copy of `output`, once its body has been copied, given the copy of its operator."""
        values = self.atoms(output.values)
        match output:
            case Stack():
                return Stack(values)
            case Filter(_, keep):
                return Filter(values, self.atom(keep))
            case Reduce() | Scan():
                assert operator is not None
                return type(output)(values, operator)
            case Scatter(_, indices, destinations, _, unique):
                arrays = tuple(a for a in self.atoms(destinations) if isinstance(a, Var))
                return Scatter(values, self.atoms(indices), arrays, operator, unique)
