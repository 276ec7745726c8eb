"""The ways in which unification fails, and the words for each."""

from __future__ import annotations

from dataclasses import dataclass

from wyn.base.limits import MAX_TYPE_SIZE
from wyn.base.scalars import BOOL, Scalar
from wyn.base.source import Span
from wyn.errors import CompileError, Location, Note
from wyn.front.types import model as t
from wyn.front.types import newcomers
from wyn.front.types.display import TypeWriter, show
from wyn.front.types.lookup import did_you_mean
from wyn.front.types.model import Type
from wyn.front.types.needs import Data, Holds, Need, Operation, integer_range


class Mismatch(Exception):
    pass


@dataclass
class Clash(Mismatch):
    """The innermost parts that differ."""

    found: Type
    expected: Type


@dataclass
class Unmet(Mismatch):
    need: Need
    asker: str
    type: Type


class Cycle(Mismatch):
    pass


class TooLarge(Mismatch):
    pass


def explain(fault: Mismatch, found: Type, expected: Type, span: Span, role: str) -> CompileError:
    """The error for `role`, a phrase such as "this branch", whose type is not as expected."""
    if isinstance(fault, TooLarge):
        return too_large(span)
    if isinstance(fault, Unmet) and not _is_literal(fault):
        return unmet(fault, span)
    write = TypeWriter()
    if isinstance(fault, Clash) and isinstance(fault.found, t.Size | t.Record | t.Sum):
        write = TypeWriter(use_aliases=write(found) != write(expected) and _is_whole(fault, found))
    summary = f"expected `{write(expected)}`, found `{write(found)}`"
    if isinstance(fault, Clash) and isinstance(fault.found, t.Size):
        notes = [note for size in (fault.expected, fault.found) for note in _origin(size, span)]
        return CompileError(f"{role} has the wrong size: {summary}", span, notes)
    notes = [Note("the type would have to contain itself")] if isinstance(fault, Cycle) else []
    if isinstance(fault, Unmet) and isinstance(fault.type, Scalar) and fault.type.is_integer:
        notes.append(Note("a decimal is never an integer: convert with `f32(…)`", kind="help"))
    if isinstance(fault, Clash):
        if not _is_whole(fault, found):
            inner = f"`{write(fault.found)}` stands where `{write(fault.expected)}` should"
            notes.append(Note(inner))
        notes += _advice(fault.found, fault.expected)
    return CompileError(f"{role} has the wrong type: {summary}", span, notes)


def too_large(span: Span) -> CompileError:
    return CompileError(f"this type has more than {MAX_TYPE_SIZE} parts", span)


def unmet(fault: Unmet, span: Span) -> CompileError:
    need, shown = fault.need, show(fault.type)
    if isinstance(need, Data):
        return CompileError(f"{need.reason}, but this has the type `{shown}`", span)
    if isinstance(need, Holds):
        assert isinstance(fault.type, Scalar)
        return does_not_fit(f"the literal {need.value} in `{fault.asker}`", fault.type, span)
    if not isinstance(need, Operation):
        if need.only_arrays:
            wanted = f"`{show(need.leaf)}` or arrays of it"
            return CompileError(f"`{fault.asker}` needs {wanted}, not `{shown}`", span)
        both = f"`{show(need.leaf)}` and `{shown}`"
        return CompileError(f"the floats of a tree must share one type, but here are {both}", span)
    asker = fault.asker or need.name
    notes = []
    if isinstance(fault.type, t.Abstract):
        notes = [Note(f"`{shown}` is abstract: it has only what its module's signature lists")]
    elif isinstance(fault.type, t.Array):
        notes = [Note(_for_arrays(asker, need), kind="help")]
    elif need.is_literal:
        notes = [Note(f"`{asker}` uses a literal of that type")]
    elif asker != need.name:
        notes = [Note(f"`{asker}` uses {_quoted(need.name)} on it")]
    return CompileError(f"{_quoted(asker)} needs {need.noun}, not `{shown}`", span, notes)


def _for_arrays(asker: str, need: Operation) -> str:
    if asker in newcomers.ALONG_ONE_AXIS:
        return newcomers.along_an_axis(asker)
    if need.is_literal:
        return f"`{asker}` uses a literal of that type, and a literal is not an array"
    if asker in ("<", "<=", ">", ">="):
        return f"to compare each element, write `map(|x| x {asker} y, xs)`"
    return "to work on each element of an array, use `map`"


def does_not_fit(what: str, scalar: Scalar, span: Span) -> CompileError:
    notes = []
    if scalar.is_integer:
        values = integer_range(scalar)
        notes = [Note(f"`{scalar}` runs from {values[0]} to {values[-1]}")]
    return CompileError(f"{what} does not fit `{scalar}`", span, notes)


def _quoted(name: str) -> str:
    """A name in backticks, or a phrase as it is."""
    return name if " " in name else f"`{name}`"


def _is_literal(fault: Unmet) -> bool:
    """Whether a literal that is in plain sight is at fault, or else a number of open type."""
    return isinstance(fault.need, Operation) and fault.need.is_literal and not fault.asker


def _is_whole(fault: Clash, found: Type) -> bool:
    return fault.found is t.resolve(found)


def _origin(size: Type, span: Span) -> list[Note]:
    if not isinstance(size, t.Size) or size.span in (None, span):
        return []
    assert size.span is not None
    name = size.name if size.value is None else size.value
    return [Note(f"the size `{name}` comes from here", Location.of(size.span))]


def _labels(type_: Type) -> set[str] | None:
    if isinstance(type_, t.Unknown) and type_.constructors is not None:
        return set(type_.constructors)
    return set(type_.labels) if isinstance(type_, t.Record | t.Sum) else None


def _advice(found: Type, expected: Type) -> list[Note]:
    if isinstance(found, t.Abstract) and isinstance(expected, t.Abstract):
        return [Note("each module that is given a module type has abstract types of its own")]
    if isinstance(found, Scalar) and isinstance(expected, Scalar) and BOOL not in (found, expected):
        return [Note(f"nothing converts by itself: write `{expected}(…)`", kind="help")]
    if isinstance(found, t.Function) and isinstance(expected, t.Function):
        wanted, given = len(expected.parameters), len(found.parameters)
        notes = [Note(f"the function must take {count(wanted, 'argument')}, not {given}")]
        if wanted == 1 and isinstance(t.resolve(expected.parts[0]), t.Tuple):
            notes.append(Note("a lambda takes a pair apart as `|(a, b)| …`", kind="help"))
        return notes
    if isinstance(found, t.Array) and isinstance(expected, t.Linear):
        advice = "this is for `vec` and `mat` types: arrays have `a @ b` and the module `linalg`"
        return [Note(advice, kind="help")]
    have, want = _labels(found), _labels(expected)
    is_record = isinstance(found, t.Record)
    if have is None or want is None or is_record != isinstance(expected, t.Record):
        return []
    noun, sigil = ("field", "") if is_record else ("constructor", "#")
    if extra := sorted(have - want):
        note = Note(f"the expected type has no {noun} `{sigil}{extra[0]}`")
        return [note, *did_you_mean(extra[0], want, sigil)]
    return [Note(f"the {noun} `{sigil}{name}` is missing") for name in sorted(want - have)[:1]]


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
