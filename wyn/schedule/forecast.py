"""What the sizes of a call will be, so that only the versions that suit them are made."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from wyn.base.scalars import BOOL, I32
from wyn.base.source import Site
from wyn.mir import folding
from wyn.mir.analysis import cost
from wyn.mir.builder import Builder
from wyn.mir.nodes import Function
from wyn.mir.values import FALSE, TRUE, Atom, Const, Var, const, i32
from wyn.plan.nodes import HOST_PRIMS, is_host_type

_Made = TypeVar("_Made")


@dataclass(frozen=True, slots=True)
class Expectation:
    """A value, or None, for each parameter of a function. Only host integers have one.

    If it `is_certain`, a guard keeps out the calls for which the code would differ. Otherwise the
    code must be right for any call. `guess` stands in for every integer that is not known.
    """

    values: Sequence[int | None]
    is_certain: bool = False
    guess: int | None = None


class Forecast:
    """Predicts conditions in one function, and keeps each prediction as a *fact*.

    It restates a condition as a *term*: arithmetic of its own, on its own copy of the parameters.
    """

    def __init__(self, params: Sequence[Var], expected: Expectation, site: Site) -> None:
        self.expected = expected
        self.facts: dict[Atom, bool] = {}
        self._b = Builder(site)
        self._inputs = [Var(p.scalar, name=p.name, is_natural=p.is_natural) for p in params]
        self._terms: dict[Atom, Atom] = dict(zip(params, self._inputs, strict=True))
        self._values: dict[Atom, Const | None] = {
            var: const(var.scalar, value)
            for var, value in zip(self._inputs, expected.values, strict=True)
            if value is not None
        }

    def rename(self, params: Sequence[Var]) -> None:
        """Take these as the parameters too: those of a rewritten copy of the function."""
        self._terms.update(zip(params, self._inputs, strict=True))

    def preferred(self, condition: Atom) -> Atom:
        """The condition for a version that is right for any sizes, and fastest where it holds."""
        verdict = self.predict(condition)
        return condition if verdict is None else const(BOOL, verdict)

    def required(self, condition: Atom) -> Atom:
        """The condition for a version that is right only where it holds."""
        verdict = self.predict(condition)
        if verdict is None or (verdict and not self.expected.is_certain):
            return condition
        return TRUE if verdict else FALSE

    def ensures(self, low: Atom, gap: int, high: Atom) -> bool:
        """Whether the guard can vouch that `low + gap <= high`, for two natural numbers."""
        small, large = self.value(low), self.value(high)
        if small is None or large is None or not self.expected.is_certain or small + gap > large:
            return False
        sides = (
            (low, self.prim("sub", high, i32(gap)))
            if gap > 0
            else (self.prim("add", low, i32(gap)), high)
        )
        return bool(self.predict(self.prim("le", *sides)))

    def predict(self, condition: Atom) -> bool | None:
        term = self._deciding(self._term(condition, self._terms))
        if term is None:
            return None
        verdict = self._value(term) is TRUE
        if isinstance(term, Var):
            self.facts[term] = verdict
        return verdict

    def value(self, atom: Atom) -> int | None:
        """What an integer is expected to be. Nothing may rely on that."""
        found = self._value(self._term(atom, self._terms))
        return None if found is None else int(found.value)

    def roughly(self, size: Atom) -> Atom | None:
        """A size that has a `value`, and that `size` is at most about as large as."""
        return cost.roughly(size, lambda atom: self.value(atom) is not None)

    def prim(self, name: str, *args: Atom) -> Atom:
        """A term, for asking about something that the function does not compute."""
        term = self._b.prim(name, *(self._term(arg, self._terms) for arg in args))
        return self._terms.setdefault(term, term)

    def guard(self) -> Function:
        """A function of the parameters, whose results hold just where every fact does."""
        holding = [t if verdict else self._b.prim("not", t) for t, verdict in self.facts.items()]
        return self._b.finish("guard", self._inputs, holding)

    def of_call(self, function: Function, args: Sequence[Atom]) -> Forecast:
        values = [None if arg.shape else self.value(arg) for arg in args]
        expected = Expectation(values, self.expected.is_certain, self.expected.guess)
        return Forecast(function.body.params, expected, function.site)

    def adopt(self, callee: Forecast, args: Sequence[Atom]) -> bool:
        """Take over a callee's facts, if they are also those of a call with `args`."""
        passed = (self._term(arg, self._terms) for arg in args)
        terms: dict[Atom, Atom] = dict(zip(callee._inputs, passed, strict=True))
        facts = [(self._term(term, terms), verdict) for term, verdict in callee.facts.items()]
        if any(self._value(term) is not const(BOOL, verdict) for term, verdict in facts):
            return False
        self.facts.update(fact for fact in facts if isinstance(fact[0], Var))
        return True

    def _term(self, atom: Atom, terms: dict[Atom, Atom]) -> Atom:
        if isinstance(atom, Const):
            return atom
        if atom not in terms:
            prim = folding.prim_of(atom)
            is_known = prim is not None and prim.name in HOST_PRIMS
            if prim and is_known and all(is_host_type(a.scalar) for a in (atom, *prim.args)):
                args = [self._term(arg, terms) for arg in prim.args]
                terms[atom] = self._b.prim(prim.name, *args, to=atom.scalar)
            else:
                terms[atom] = Var(atom.scalar, is_natural=atom.is_natural)
        return terms[atom]

    def _value(self, term: Atom) -> Const | None:
        if isinstance(term, Const):
            return term
        if term not in self._values:
            prim, guess, found = folding.prim_of(term), self.expected.guess, None
            if prim is not None:
                args = tuple(value for arg in prim.args if (value := self._value(arg)))
                if len(args) == len(prim.args):
                    found = folding.fold(prim.name, args, term.scalar)
            elif guess is not None and term.scalar is I32:
                found = i32(guess)
            self._values[term] = found if isinstance(found, Const) else None
        return self._values[term]

    def _deciding(self, term: Atom) -> Atom | None:
        """A term whose value is known, and is that of the condition `term`."""
        if self._value(term) is not None:
            return term
        prim = folding.prim_of(term)
        if prim is None or prim.name != "and":
            return None
        parts = filter(None, map(self._deciding, prim.args))
        return next((part for part in parts if self._value(part) is FALSE), None)


class PerForecast(Generic[_Made]):
    """What has been made of procedures. Calls whose sizes lead to the same choices share it."""

    def __init__(self) -> None:
        self._made: defaultdict[Hashable, list[tuple[Forecast, _Made]]] = defaultdict(list)

    def get(
        self,
        caller: Forecast,
        function: Function,
        args: Sequence[Atom],
        make: Callable[[Forecast], _Made],
        key: Hashable = None,
    ) -> _Made:
        """`key` holds whatever else the thing made depends on."""
        known = self._made[function, key]
        for callee, made in known:
            if caller.adopt(callee, args):
                return made
        callee = caller.of_call(function, args)
        known.append((callee, make(callee)))
        is_adopted = caller.adopt(callee, args)
        assert is_adopted
        return known[-1][1]
