"""Keeps an edit inside a function from reaching its callers, unless it changes its type."""

from __future__ import annotations

from dataclasses import fields

from wyn.front.types import core
from wyn.front.types import model as t


def carried_over(old: object, new: object) -> object:
    """`old`, made over into `new`, if no caller could tell the two apart. Otherwise `new`."""
    if not (isinstance(old, core.Definition) and isinstance(new, core.Definition)):
        return new
    # A constant's value may be a size in a caller's type.
    if not (old.is_function and new.is_function) or _interface(old) != _interface(new):
        return new
    for each in fields(new):
        setattr(old, each.name, getattr(new, each.name))
    return old


def _interface(definition: core.Definition) -> list[object]:
    own: list[t.Type] = [*definition.type_parameters, *definition.size_parameters]

    def described(part: t.Type) -> object:
        position = own.index(part) if part in own else None
        match part:
            case t.Param():
                return position, part.name, part.needs, part.sizeless
            case t.Size():
                return position, part.name, part.value, part.is_parameter
            case t.Abstract():
                return part.opaque
            case t.Compound():
                return type(part), part.labels, part.alias, len(part.parts)
        return part

    parts = [*own, *t.walk(definition.type)]
    return [definition.consumes, *(described(part) for part in parts)]
