"""Says what a name is: its type with sizes, and the comment above its declaration."""

from __future__ import annotations

import re
from itertools import takewhile
from typing import NamedTuple

from wyn.base.source import Span
from wyn.editor.language.document import Document
from wyn.editor.language.navigation import Hit, declaration_span, uses_of
from wyn.front.syntax import ast
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.front.types.display import TypeWriter, show
from wyn.front.types.scopes import Functor, Module, Signature

_COMMENT = re.compile(r"\s*--(?: \|)? ?(.*)")


class Heading(NamedTuple):
    """`parameters` are parts of `text`."""

    text: str
    parameters: list[str]


class Description(NamedTuple):
    code: str
    documentation: str = ""  # in Markdown


def describe_word(document: Document, hit: Hit) -> Description | None:
    for meaning, type_, _ in uses_of(document, hit)[:1]:
        code, documentation = describe(document, meaning, hit.word.text)
        is_generic = isinstance(meaning, core.Definition) and (
            meaning.type_parameters or meaning.size_parameters
        )
        if is_generic and type_ is not None and type_ is not t.POISON:
            code += f"\n-- here: {show(type_)}"
        return Description(code, documentation)
    return None


def describe(document: Document, meaning: object, name: str) -> Description:
    match meaning:
        case core.Local() | core.Field():
            return Description(f"{name}: {show(meaning.type)}")
        case ast.TypeParameter():
            return Description(f"type {name}")
        case core.Definition():
            code = heading(meaning, name).text
        case t.Abbreviation(parameters, type_):
            written = TypeWriter(use_aliases=False)(type_)
            code = f"type {name}{_generics(parameters)}" + f" = {written}" * (written != name)
        case Module() | Functor():
            code = f"module {name}"
        case Signature():
            code = f"module type {name}"
        case _:
            return Description(f"entry {name}")
    span = declaration_span(document, meaning, name)
    return Description(code, _documentation(document, span) if span else "")


def heading(definition: core.Definition | core.Local, name: str) -> Heading:
    write, type_ = TypeWriter(), t.resolve(definition.type)
    name = name if name[0].isalpha() or name[0] == "_" else f"({name})"
    if isinstance(definition, core.Definition):
        name += _generics((*definition.size_parameters, *definition.type_parameters))
    if not isinstance(type_, t.Function):
        return Heading(f"{name}: {write(type_)}", [])
    body = definition.body if isinstance(definition, core.Definition) else None
    labels = [_label(each) for each in body.parameters] if isinstance(body, core.Lambda) else []
    labels += [""] * len(type_.parameters)
    parameters = [label + write(p) for label, p in zip(labels, type_.parameters, strict=False)]
    return Heading(f"{name}({', '.join(parameters)}) {write(type_.result)}", parameters)


def _generics(parameters: tuple[t.Param | t.Size, ...]) -> str:
    names = [f"[{p.name}]" if isinstance(p, t.Size) else p.name for p in parameters if p.name]
    return f"<{', '.join(names)}>" if names else ""


def _label(pattern: core.Pattern) -> str:
    while isinstance(pattern, core.Checked):
        pattern = pattern.pattern
    return f"{pattern.local.name}: " if isinstance(pattern, core.Bind) else ""


def _documentation(document: Document, span: Span) -> str:
    if span.end_column == 1:  # A whole file, which its first lines describe.
        comments = list(takewhile(_COMMENT.match, span.source.text.split("\n")))
    else:
        above = (x for x in document.lines_above(span) if not re.fullmatch(r"[\w ]*#\[.*\]", x))
        comments = list(takewhile(_COMMENT.match, above))[::-1]
    lines = [_COMMENT.sub(r"\1", line) for line in comments]
    examples = [line[2:] for line in lines if line.startswith("> ")]
    prose = "\n".join(line for line in lines if not line.startswith("> "))
    return "\n".join([prose, "```wyn", *examples, "```"]) if examples else prose
