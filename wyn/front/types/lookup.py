"""Finds what a name stands for, or says why it stands for nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from wyn.base.scalars import F32, Scalar
from wyn.base.source import Span
from wyn.errors import CompileError, Location, Note
from wyn.front.syntax import ast
from wyn.front.syntax.actions import GRAPHICS_WORDS, no_graphics
from wyn.front.types import newcomers
from wyn.front.types.mentions import mention
from wyn.front.types.scopes import Module, Space


class AlreadyReported(CompileError):
    """Follows from an earlier error, so it is not shown."""

    def __init__(self) -> None:
        super().__init__("an earlier error")


def did_you_mean(name: str, candidates: Iterable[str], prefix: str = "") -> list[Note]:
    from difflib import get_close_matches

    close = get_close_matches(name, sorted(set(candidates) - {name}), n=1, cutoff=0.7)
    return [Note(f"did you mean `{prefix}{match}`?", kind="help") for match in close]


def unknown(
    scope: Module, space: Space, name: str, span: Span, nearby: Iterable[str] = ()
) -> CompileError:
    if any(each.is_broken for each in scope.chain()):
        return AlreadyReported()
    if name in GRAPHICS_WORDS:
        return no_graphics(name, span)
    if not (name[0].isalpha() or name[0] == "_"):
        advice = Note("operators are read longest first: put a space between two", kind="help")
        return CompileError(f"unknown operator `{name}`", span, [advice])
    if later := _declared_later(space, name, span):
        advice = Note("a declaration sees only those above it, so move that one up", kind="help")
        notes = [Note("it is declared later, here", Location.of(later)), advice]
    elif space is Space.VALUE and name in scope.names(Space.MODULE):
        notes = [Note(f"`{name}` is a module: name one of its members, as in `{name}.x`")]
    elif space is Space.TYPE and len(name) == 1 and name.isupper():
        notes = [Note(f"declare a type parameter after the name: `def f<{name}>(…)`", kind="help")]
    else:
        notes = suggestions(scope, space, name, nearby)
    return CompileError(f"unknown {space.value} `{name}`", span, notes)


def suggestions(scope: Module, space: Space, name: str, nearby: Iterable[str] = ()) -> list[Note]:
    """What an unknown name may have been meant to be."""
    if known := newcomers.spelling(name):
        return known
    like_f32 = {str(scalar) for scalar in Scalar if scalar is not F32}
    for owner in scope.names(Space.MODULE) if len(name) > 1 else ():
        module = None if owner in like_f32 else scope.find(Space.MODULE, owner)
        if isinstance(module, Module) and (space, name) in module.members:
            return [Note(f"did you mean `{owner}.{name}`?", kind="help")]
    return did_you_mean(name, [*nearby, *scope.names(space)])


def _declared_later(space: Space, name: str, use: Span) -> Span | None:
    keyword = {Space.VALUE: "def|extern", Space.MODULE: "module|functor"}.get(space, space.value)
    declaration = re.compile(rf"\b(?:{keyword}) +({re.escape(name)})(?![\w'])")
    for line, text in enumerate(use.source.text.split("\n")[use.line - 1 :], use.line):
        start = use.column if line == use.line else 0
        if name in text and (found := declaration.search(text.partition("--")[0], start)):
            return Span(use.source, line, found.start(1) + 1, line, found.end(1) + 1)
    return None


def member(module: Any, owner: str, space: Space, name: str, span: Span) -> Any:
    if not isinstance(module, Module):
        raise CompileError(f"`{owner}` is a functor: apply it to get a module", span)
    found = module.get(space, name)
    if found is not None:
        return found
    if module.is_broken:
        raise AlreadyReported
    noun = "member" if space is Space.VALUE else space.value
    notes = did_you_mean(name, module.names(space), f"{owner}.") or newcomers.spelling(name)
    raise CompileError(f"the module `{owner}` has no {noun} `{name}`", span, notes)


def lookup(scope: Module, space: Space, path: ast.Path) -> Any:
    spaces = [Space.MODULE] * (len(path.names) - 1) + [space]
    found = scope.find(spaces[0], path.names[0])
    if found is None:
        raise unknown(scope, spaces[0], path.names[0], path.span)
    mention(path.span, found, path.names[0])
    for k in range(1, len(spaces)):
        found = member(found, ".".join(path.names[:k]), spaces[k], path.names[k], path.span)
        mention(path.span, found, path.names[k])
    return found
