"""Unification, and the constraints that wait until enough is known."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import ClassVar

from wyn.base.limits import MAX_TYPE_SIZE
from wyn.base.scalars import BOOL, Scalar
from wyn.base.source import Span
from wyn.errors import CompileError
from wyn.front.types import model as t
from wyn.front.types import needs as n
from wyn.front.types.core import Definition
from wyn.front.types.mismatches import Clash, Cycle, Mismatch, TooLarge, Unmet, explain
from wyn.front.types.model import Type, Unknown, resolve
from wyn.front.types.scopes import Space

_ARITIES = {"clamp": 3, "fma": 3, "lowest": 0, "highest": 0}


@dataclass(slots=True, eq=False)
class Constraint:
    """A rule that can be applied only once some types are known."""

    span: Span
    is_solved: bool = field(default=False, init=False)
    # Those of low rank make their assumptions first, and those below 0 before sums are closed.
    rank: ClassVar[int] = 0

    def attempt(self, solver: Solver) -> list[Type]:
        """Apply the rule and return nothing, or return the types that it waits for."""
        raise NotImplementedError

    def assume(self, solver: Solver) -> None:
        """Nothing more will be learnt: settle on the usual reading."""
        raise NotImplementedError


def operation_of(type_: t.Abstract, name: str) -> Definition | None:
    """The member of an abstract type's module that stands for a built-in operation on it."""
    found = type_.opaque.module.get(Space.VALUE, name)
    if not isinstance(found, Definition) or found.type_parameters or type_.parts:
        return None
    result = BOOL if name in ("==", "!=", "<", "<=", ">", ">=", "isnan", "isinf") else type_
    if name in ("i32", "f32"):
        wanted: list[Type] = [t.Function((Scalar(name), type_))]
    elif _ARITIES.get(name) == 0:
        wanted = [type_]
    else:
        counts = [_ARITIES[name]] if name in _ARITIES else [1, 2] if name.isalnum() else [2]
        wanted = [t.Function((*[type_] * k, result)) for k in ([1] if name == "!" else counts)]
    return found if found.type in wanted else None


class Solver:
    """Solves the types of one definition, and collects the errors in it."""

    def __init__(self) -> None:
        self.errors: list[CompileError] = []
        self._unknowns: list[tuple[Unknown, Span]] = []
        self._constraints: list[Constraint] = []
        self._woken: deque[Constraint] = deque()
        self._is_settling = False

    def fresh(self, span: Span, need: n.Need | None = None) -> Unknown:
        unknown = Unknown()
        if need is not None:
            unknown.needs[need] = ""
        self._unknowns.append((unknown, span))
        return unknown

    def instantiate(self, definition: Definition, span: Span) -> tuple[Type, tuple[Type, ...]]:
        """The type of one use of a definition, and its type arguments."""
        arguments = tuple(self.fresh(span) for _ in definition.type_parameters)
        mapping: dict[object, Type] = dict(zip(definition.type_parameters, arguments, strict=True))
        for size in definition.size_parameters:
            mapping[size] = Unknown(is_size=True)
        for parameter, argument in zip(definition.type_parameters, arguments, strict=True):
            argument.sizeless = parameter.sizeless
            for need in parameter.needs:
                if isinstance(need, n.Tree):
                    need = replace(need, leaf=t.substitute(need.leaf, mapping))
                argument.needs[need] = definition.name
        return t.substitute(definition.type, mapping), arguments

    # Reporting entry points

    def expect(
        self, found: Type, expected: Type, span: Span, role: str, *, any_size: bool = False
    ) -> bool:
        """Unify two types, or report that `role`, such as "this branch", has the wrong one."""
        try:
            self.unify(found, expected, any_size)
        except Mismatch as fault:
            self.errors.append(explain(fault, found, expected, span, role))
            return False
        self._settle()
        return True

    def require(self, type_: Type, need: n.Need, span: Span, asker: str = "") -> None:
        try:
            self._meet(type_, need, asker)
        except Mismatch as fault:
            self.errors.append(explain(fault, type_, self.fresh(span, need), span, "this"))
        self._settle()

    def constrain(self, constraint: Constraint) -> None:
        self._constraints.append(constraint)
        self._woken.append(constraint)
        self._settle()

    def _settle(self) -> None:
        if self._is_settling or not self._woken:
            return
        self._is_settling = True
        while self._woken:
            constraint = self._woken.popleft()
            if constraint.is_solved:
                continue
            try:
                awaited = constraint.attempt(self)
            except CompileError as error:
                self.errors.append(error)
                awaited = []
            constraint.is_solved = not awaited
            for type_ in map(resolve, awaited):
                if isinstance(type_, Unknown):
                    type_.waiting.append(constraint)
        self._is_settling = False

    def finish(self) -> None:
        """Close open sums, settle what still waits, and give open numbers their default types."""
        self._assume([each for each in self._constraints if each.rank < 0])
        self._close_sums()
        while waiting := [each for each in self._constraints if not each.is_solved]:
            self._constraints = []
            self._assume(sorted(waiting, key=lambda each: each.rank))
        # A float in a tree takes the tree's float type, not the default.
        for unknown, span in self._unknowns:
            for tree in [need for need in unknown.needs if isinstance(need, n.Tree)]:
                is_leaf = tree.only_arrays or tree.prefers_floats
                is_leaf |= n.kinds_of(unknown.needs) == {"f"}
                if unknown.link is None and is_leaf:
                    self.expect(unknown, tree.leaf, span, "this float")
        for unknown, span in self._unknowns:
            if unknown.link is None and (default := n.default_for(unknown.needs)):
                self.expect(unknown, default, span, "this number")

    def _assume(self, constraints: list[Constraint]) -> None:
        for constraint in constraints:
            while not (constraint.is_solved or self.errors):
                constraint.assume(self)
                self._woken.append(constraint)
                self._settle()

    def _close_sums(self) -> None:
        for unknown, span in self._unknowns:
            if unknown.link is None and unknown.constructors is not None:
                self.expect(unknown, t.labelled(t.Sum, unknown.constructors), span, "this")

    # Unification

    def unify(self, found: Type, expected: Type, any_size: bool = False) -> None:
        found, expected = resolve(found), resolve(expected)
        if found is expected:
            return
        if any_size and (_is_size(found) or _is_size(expected)):
            return
        if isinstance(expected, Unknown):
            expected.sizeless |= any_size
            self._bind(expected, found, is_found=False)
        elif isinstance(found, Unknown):
            found.sizeless |= any_size
            self._bind(found, expected, is_found=True)
        elif isinstance(found, t.Compound) and isinstance(expected, t.Compound):
            same = type(found) is type(expected) and found.labels == expected.labels
            if not same or len(found.parts) != len(expected.parts):
                raise Clash(found, expected)
            for left, right in zip(found.parts, expected.parts, strict=True):
                self.unify(left, right, any_size)
        elif isinstance(found, t.Size) and isinstance(expected, t.Size):
            literals = None not in (found.value, expected.value) and found.value != expected.value
            if literals or (found.is_parameter and expected.is_parameter):
                raise Clash(found, expected)
        elif found is t.POISON or expected is t.POISON:
            for part in (*t.walk(found), *t.walk(expected)):
                if isinstance(part, Unknown):
                    self._link(part, t.POISON)
        elif found != expected:
            raise Clash(found, expected)

    def _bind(self, unknown: Unknown, type_: Type, *, is_found: bool) -> None:
        if isinstance(type_, t.Compound):
            _check_occurrence(unknown, type_)
        if unknown.sizeless:
            type_ = t.without_sizes(type_)
        payloads = self._payloads(unknown, type_, is_found)
        trees = [need for need in unknown.needs if isinstance(need, n.Tree)]
        for need, asker in [item for item in unknown.needs.items() if item[0] not in trees]:
            try:
                self._meet(type_, need, asker)
            except Unmet:
                if asker:  # so that the call's other arguments are not reported too
                    self._link(unknown, t.POISON)
                raise
        self._link(unknown, type_)
        for tree in trees:  # only now, since a tree may be its own leaf
            self._meet(type_, tree, unknown.needs[tree])
        for own, other in payloads:
            self.unify(*((own, other) if is_found else (other, own)), unknown.sizeless)

    def _payloads(self, unknown: Unknown, type_: Type, is_found: bool) -> list[tuple[Type, Type]]:
        """The payloads that must agree if `unknown`, which may be an open sum, is `type_`."""
        seen = unknown.constructors
        if seen is None or type_ is t.POISON:
            return []
        if isinstance(type_, t.Sum) and seen.keys() <= set(type_.labels):
            others = dict(zip(type_.labels, type_.parts, strict=True))
        elif isinstance(type_, Unknown) and n.kinds_of(type_.needs) is None:
            others = type_.constructors or {}
            _check_occurrence(type_, t.Tuple(tuple(seen.values())))
            _check_occurrence(unknown, t.Tuple(tuple(others.values())))
            type_.constructors = seen | others
        else:
            raise Clash(unknown, type_) if is_found else Clash(type_, unknown)
        return [(payload, others[name]) for name, payload in seen.items() if name in others]

    def _link(self, unknown: Unknown, type_: Type) -> None:
        unknown.link = type_
        if isinstance(type_, Unknown) and n.kinds_of(type_.needs) is None:
            # Nothing was learnt. Joining the shorter list to the longer keeps this linear.
            shorter, type_.waiting = sorted((unknown.waiting, type_.waiting), key=len)
            type_.waiting += shorter
        else:
            self._wake(unknown)

    def _wake(self, unknown: Unknown) -> None:
        self._woken += unknown.waiting
        unknown.waiting = []

    def _meet(self, type_: Type, need: n.Need, asker: str) -> None:
        type_ = resolve(type_)
        if isinstance(type_, Unknown):
            if need not in type_.needs:
                self._add_need(type_, need, asker)
        elif isinstance(need, n.Tree) and _is_float_parameter(type_):
            self.unify(type_, need.leaf)
        elif isinstance(type_, t.Param):
            if isinstance(need, n.Operation) and need.is_literal:
                need = replace(need, on_vectors=True)  # so that `sum`'s 0 serves vectors too
            if n.kinds_of([need, *type_.needs]) == set():
                raise Unmet(need, asker, type_)
            for other in [*type_.needs]:
                if isinstance(need, n.Tree) and isinstance(other, n.Tree):
                    self.unify(need.leaf, other.leaf)  # a tree has one type of float
            type_.needs.setdefault(need, asker)
        elif isinstance(need, n.Operation):
            self._meet_operation(type_, need, asker)
        elif isinstance(need, n.Tree) and _is_abstract_leaf(type_, need):
            self.unify(type_, need.leaf)
        else:
            self._meet_in_parts(t.exposed(type_), need, asker)

    def _add_need(self, unknown: Unknown, need: n.Need, asker: str) -> None:
        if isinstance(need, n.Operation):
            if unknown.constructors is not None or not n.kinds_of([need, *unknown.needs]):
                raise Unmet(need, asker, unknown)
            self._wake(unknown)
        unknown.needs[need] = asker

    def _meet_operation(self, type_: Type, need: n.Operation, asker: str) -> None:
        match type_:
            case Scalar():
                is_met = type_.value[0] in need.kinds
            case t.Vector() if need.on_vectors:
                return self._meet(type_.element, need, asker)
            case t.Array() if need.on_vectors and need.on_arrays:
                return self._meet(type_.element, need, asker)
            case t.Tuple(parts) if need.on_tuples and parts:
                for part in parts:
                    self._meet(part, need, asker)
                return None
            case t.Matrix():
                columns, rows = type_.dimensions
                is_met = need.on_matrices and (need.name not in ("*", "mul") or columns == rows)
            case t.Abstract():
                is_met = operation_of(type_, need.name) is not None
            case _:
                is_met = type_ is t.POISON
        if not is_met:
            raise Unmet(need, asker, type_)

    def _meet_in_parts(self, type_: Type, need: n.Need, asker: str) -> None:
        match type_, need:
            case t.Function(), _:
                raise Unmet(need if isinstance(need, n.Data) else n.IN_ARRAY, asker, type_)
            case Scalar() as scalar, n.Holds(value) if not n.fits(value, scalar):
                raise Unmet(need, asker, type_)
            case Scalar() as scalar, n.Tree(leaf) if scalar.is_float or need.only_arrays:
                try:
                    self.unify(type_, leaf)
                except Clash:
                    raise Unmet(need, asker, type_) from None
            case t.Compound(), n.Tree(only_arrays=True) if not isinstance(type_, t.Array):
                raise Unmet(need, asker, type_)
            case t.Sum(), n.Tree():
                pass
            case t.Array() | t.Linear() as container, _:
                self._meet(container.element, need, asker)
            case t.Compound(parts), _:
                for part in parts:
                    self._meet(part, need, asker)
            case t.Param() | Unknown(), _:
                self._meet(type_, need, asker)


def _is_abstract_leaf(type_: Type, tree: n.Tree) -> bool:
    return isinstance(type_, t.Abstract) and (tree.only_arrays or resolve(tree.leaf) == type_)


def _is_float_parameter(type_: Type) -> bool:
    if not isinstance(type_, t.Param):
        return False
    return n.only_scalars(type_.needs) and n.kinds_of(type_.needs) == {"f"}


def _is_size(type_: Type) -> bool:
    return isinstance(type_, t.Size) or (isinstance(type_, Unknown) and type_.is_size)


def is_too_large(type_: Type) -> bool:
    return isinstance(type_, t.Compound) and any(
        True for _ in islice(t.walk(type_), MAX_TYPE_SIZE, None)
    )


def _check_occurrence(unknown: Unknown, type_: Type) -> None:
    pending = [type_]
    for _ in range(MAX_TYPE_SIZE):
        if not pending:
            return
        part = resolve(pending.pop())
        if part is unknown:
            raise Cycle
        if isinstance(part, t.Compound):
            pending += part.parts
        elif isinstance(part, Unknown) and part.constructors:
            pending += part.constructors.values()
    raise TooLarge
