"""Finds what a name stands for, or says why it stands for nothing."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from wyn.base.source import Span
from wyn.errors import CompileError, Note
from wyn.front.syntax import ast
from wyn.front.syntax.actions import GRAPHICS_WORDS, no_graphics
from wyn.front.types.mentions import mention
from wyn.front.types.scopes import Module, Space

_ELSEWHERE = {
    **{"True": "true", "False": "false", "len": "length", "range": "iota", "vmap": "map"},
    **{"int": "i32", "float": "f32", "double": "f64", "float32": "f32", "int32": "i32"},
    **{"vec2": "vec2f32", "vec3": "vec3f32", "vec4": "vec4f32", "vec3f": "vec3f32"},
    **{"sorted": "sort", "reversed": "reverse", "matmul": "linalg.matmul", "relu": "nn.relu"},
    **{"pi": "f32.pi", "inf": "f32.inf", "nan": "f32.nan", "not": "!"},
}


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
    if name in _ELSEWHERE:
        notes = [Note(f"did you mean `{_ELSEWHERE[name]}`?", kind="help")]
    elif space is Space.VALUE and name in scope.names(Space.MODULE):
        notes = [Note(f"`{name}` is a module: name one of its members, as in `{name}.x`")]
    elif space is Space.TYPE and len(name) == 1 and name.isupper():
        notes = [Note(f"declare a type parameter after the name: `def f<{name}>(…)`", kind="help")]
    else:
        notes = did_you_mean(name, [*nearby, *scope.names(space)])
    return CompileError(f"unknown {space.value} `{name}`", span, notes)


def member(module: Any, owner: str, space: Space, name: str, span: Span) -> Any:
    if not isinstance(module, Module):
        raise CompileError(f"`{owner}` is a functor: apply it to get a module", span)
    found = module.get(space, name)
    if found is not None:
        return found
    if module.is_broken:
        raise AlreadyReported
    noun = "member" if space is Space.VALUE else space.value
    notes = did_you_mean(name, module.names(space), f"{owner}.")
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
