"""The standard library. A declaration is parsed and checked when it is first used.

To be found without parsing, each top-level declaration of a library file starts in column 1.
An `import` there stands for that file's declarations, `local` ones too. Every module also sees the
prelude's `local` names.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from wyn.base.scalars import BOOL, Scalar
from wyn.base.source import Source
from wyn.front.syntax import ast, parse_program
from wyn.front.types import core, signatures
from wyn.front.types import model as t
from wyn.front.types import needs as n
from wyn.front.types.annotations import built_in_types
from wyn.front.types.modules import Checker
from wyn.front.types.scopes import COMPLEMENT, CONVERT, NEGATE, Key, Lazy, Module, Space

_PRELUDE = (
    *("operators", "math", "vectors", "arrays", "folds", "segments", "sort"),
    *("trees", "derivatives", "special", "grids", "search", "numbers"),
)
_DECLARATION = re.compile(
    r"""^(?P<local>local\s+)?(?:\#\[.*?\]\s*)*
        (?P<keyword>def|extern|type[~^]?|module\s+type|module|functor|import)\s+
        (?:\((?P<operator>[^)]+)\)|(?P<name>[\w']*))""",
    re.MULTILINE | re.VERBOSE,
)
_SPACES = {"def": Space.VALUE, "extern": Space.VALUE, "module": Space.MODULE}


@cache
def library_directory() -> Path:
    package = Path(__file__).parents[2]
    return package / "stdlib" if (package / "stdlib").is_dir() else package.parent / "stdlib"


def library_scope() -> Module:
    """Everything that is in reach of a program before its first declaration."""
    return _prelude()[0]


@cache
def _source(name: str) -> Source:
    text = (library_directory() / f"{name}.wyn").read_text(encoding="utf-8")
    return Source(f"stdlib/{name}.wyn", text, is_library=True)


@cache
def _parsed(source: Source, start: int, end: int) -> tuple[ast.Declaration, ...]:
    return parse_program(source, source.text[start:end], source.text.count("\n", 0, start) + 1)


def _checked(source: Source, start: int, end: int, scope: Module) -> dict[Key, Any]:
    checker = Checker(library_scope(), directories={source: library_directory()})
    members: dict[Key, Any] = {}
    for declaration in _parsed(source, start, end):
        members |= checker.declaration(declaration, scope)
    checker.raise_errors()
    return members


def _member(source: Source, start: int, end: int, scope: Module, key: Key) -> Any:
    member = _checked(source, start, end, scope)[key]
    if isinstance(member, core.Definition):
        member.is_inline = source.name.startswith("stdlib/prelude/")
    return member


def _declare(name: str, scope: Module) -> dict[Key, Any]:
    """Add a file's declarations to `scope`, and return those that are not `local`."""
    source, public = _source(name), {}
    found = list(_DECLARATION.finditer(source.text))
    ends = [each.start() for each in found[1:]] + [len(source.text)]
    for each, end in zip(found, ends, strict=False):
        keyword, before = each["keyword"], scope.snapshot()
        if keyword == "import":
            members = _declare(source.text[each.end() : end].split('"')[1], scope)
        else:
            key = (_space(keyword), each["operator"] or each["name"])
            members = {key: Lazy(partial(_member, source, each.start(), end, before, key))}
        scope.members.update(members)
        if not each["local"]:
            public.update(members)
    return public


def _space(keyword: str) -> Space:
    if keyword.startswith("type"):
        return Space.TYPE
    return Space.SIGNATURE if keyword.endswith("type") else _SPACES.get(keyword, Space.MODULE)


@cache
def _prelude() -> tuple[Module, Module]:
    """The scope that programs start from, and the prelude's own, which has its `local` names."""
    public = Module(dict(_built_in()))
    private = Module(dict(_generic_types()), parent=public)
    files = {name: _declare(f"prelude/{name}", private) for name in _PRELUDE}
    for members in files.values():
        public.members.update(members)
    for key in (NEGATE, COMPLEMENT, CONVERT):
        public.members[key] = private.members[Space.VALUE, key[1].strip("<>")]
    public.members.update(_conversions(private))
    public.members[Space.MODULE, "vec"] = Module(files["math"] | files["vectors"])
    for scalar in Scalar:
        public.members[Space.MODULE, str(scalar)] = Lazy(partial(_type_module, scalar))
    for path in sorted(library_directory().glob("*.wyn")):
        public.members[Space.MODULE, path.stem] = Lazy(partial(_named_module, path.stem))
    return public, private


def _built_in() -> Iterator[tuple[Key, Any]]:
    for name, type_ in built_in_types().items():
        yield (Space.TYPE, name), t.Abbreviation((), type_)


def _generic_types() -> Iterator[tuple[Key, Any]]:
    """The prelude alone can speak of vectors and matrices of any size."""
    columns, rows = t.Param("C"), t.Param("R")
    any_, float_ = t.Param("A", {n.COMPONENT: ""}), t.Param("F", {n.MATRIX_COMPONENT: ""})
    matrix = (columns, rows, float_)
    yield (Space.TYPE, "vector"), t.Abbreviation((rows, any_), t.Vector((rows, any_)))
    yield (Space.TYPE, "vector3"), t.Abbreviation((any_,), t.Vector((3, any_)))
    yield (Space.TYPE, "matrix"), t.Abbreviation(matrix, t.Matrix(matrix))


def _conversions(prelude: Module) -> Iterator[tuple[Key, Any]]:
    """Each built-in type's name is also the function that converts to it."""
    for name, type_ in built_in_types().items():
        yield (Space.VALUE, name), Lazy(partial(_conversion, prelude, name, type_))


def _conversion(prelude: Module, name: str, target: t.Type) -> core.Definition:
    convert = prelude.get(Space.VALUE, "convert")
    scalar = t.Param("A", {n.Operation(name, n.KINDS["scalar"]): name})
    source = type(target)((*target.dimensions, scalar)) if isinstance(target, t.Linear) else scalar
    type_ = t.Function((source, target))
    body = core.Reference(convert.span, type_, convert, (source, target))
    definition = core.Definition(name, convert.span, type_, (scalar,), body=body, is_inline=True)
    definition.is_componentwise = isinstance(target, Scalar)
    return definition


def _type_module(scalar: Scalar) -> Module:
    """The prelude, and a few functions of its own, seen through the type's module type."""
    private = _prelude()[1]
    scope = private.snapshot()
    scope.members[Space.TYPE, "t"] = t.Abbreviation((), scalar)
    scope.members[Space.TYPE, "bits"] = t.Abbreviation((), Scalar(f"u{max(scalar.bits, 8)}"))
    _declare("prelude/type_module", scope)
    name = "convertible" if scalar is BOOL else "float" if scalar.is_float else "integral"
    signature = private.get(Space.SIGNATURE, name)
    listed = signatures.interface(signature.expression, signature.scope, str(scalar))
    sealed = signatures.seal(scope, listed, signature.expression.span)
    return signatures.revealed(sealed, listed.representations)


def _named_module(name: str) -> Module:
    return Module(_declare(name, Module(parent=_prelude()[1])))
