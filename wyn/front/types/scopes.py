"""Modules and scopes: what names stand for outside of function bodies."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from enum import Enum
from itertools import product
from typing import Any, TypeAlias

from wyn.base.source import Span
from wyn.errors import CompileError
from wyn.front.syntax import ast


class Space(Enum):
    """Each kind of name has a space of its own."""

    VALUE = "name"
    TYPE = "type"
    MODULE = "module"
    SIGNATURE = "module type"

    __hash__ = object.__hash__  # Enum's own hashes the name, in Python


Key: TypeAlias = tuple[Space, str]

# The library's functions that syntax stands for, under names that no program can shadow.
NEGATE, COMPLEMENT, CONVERT = ((Space.VALUE, f"<{name}>") for name in ("neg", "!", "convert"))


@dataclass(slots=True, eq=False)
class Lazy:
    """A member that is checked when it is first used."""

    make: Callable[[], Any]
    value: Any = None
    is_running: bool = False

    def force(self) -> Any:
        if self.value is None:
            if self.is_running:
                raise CompileError("library modules refer to each other in a cycle")
            self.is_running = True
            try:
                self.value = self.make()
            finally:
                self.is_running = False
        return self.value


@dataclass(slots=True, eq=False)
class Module:
    """Its members are `Definition`s, `Abbreviation`s, `Module`s, `Functor`s and `Signature`s.

    With a `parent` it is a scope. If it `is_broken`, an error has cost it some of its members.
    """

    members: dict[Key, Any] = field(default_factory=dict)
    parent: Module | None = None
    is_broken: bool = False

    def get(self, space: Space, name: str) -> Any:
        """One of its own members, or None."""
        member = self.members.get((space, name))
        return member.force() if type(member) is Lazy else member

    def find(self, space: Space, name: str) -> Any:
        """The innermost meaning of a name, or None."""
        for scope in self.chain():
            if (space, name) in scope.members:
                return scope.get(space, name)
        return None

    def chain(self) -> Iterator[Module]:
        scope: Module | None = self
        while scope is not None:
            yield scope
            scope = scope.parent

    def names(self, space: Space) -> list[str]:
        return [name for scope in self.chain() for kind, name in scope.members if kind is space]

    def snapshot(self, names: Collection[str] | None = None) -> Module:
        """The scope as it is now, or just these names in it, unchanged by later declarations."""
        parent = self.parent and self.parent.snapshot(names) if self.is_open else self.parent
        keys = self.members if names is None else product(Space, names)
        members = {key: self.members[key] for key in keys if key in self.members}
        return Module(members, parent, self.is_broken)

    @property
    def is_open(self) -> bool:
        """Whether it is inside a scope that may still grow. The outermost, the library, cannot."""
        return self.parent is not None and self.parent.parent is not None


@dataclass(frozen=True, slots=True)
class Signature:
    """A module type. Each use makes its abstract types anew."""

    expression: ast.SignatureExpr
    scope: Module


@dataclass(frozen=True, slots=True)
class Functor:
    """Its body is checked once on its own, and again for each application."""

    declaration: ast.ModuleDeclaration
    scope: Module


@dataclass(frozen=True, slots=True)
class EntryName:
    """Holds an entry's name in scope, to explain why it cannot be called."""

    span: Span
