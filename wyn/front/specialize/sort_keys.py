"""The order of sort keys: numbers with NaN last, and tuples of keys by their first difference."""

from __future__ import annotations

from wyn.base.scalars import BOOL, U32, U64, Scalar
from wyn.front.specialize import values as v
from wyn.front.specialize.frames import Intrinsics, Use
from wyn.front.specialize.values import Value
from wyn.front.types.needs import integer_range
from wyn.mir.builder import Builder
from wyn.mir.values import Atom, const, i32

_WORD_BITS = 32
_DIGIT_BITS = 4  # a key's width is a whole number of these


def _width(scalar: Scalar) -> int:
    if scalar is BOOL:
        return _DIGIT_BITS
    return max(scalar.bits, _WORD_BITS) if scalar.is_float else scalar.bits


def _places(key: Value) -> list[tuple[Atom, int]]:
    """Each number of a key, the last first, with its lowest bit's place in one long integer."""
    places, place = [], 0
    for leaf in reversed(v.leaves(key)):
        width = _width(leaf.scalar)
        if place % _WORD_BITS + width > _WORD_BITS:
            place += -place % _WORD_BITS
        places.append((leaf, place))
        place += width
    return places


def _key_bits(_: Use, keys: Value) -> Value:
    leaf, place = _places(keys)[-1]
    return i32(place + _width(leaf.scalar))


def _ordered(b: Builder, number: Atom) -> Atom:
    """An unsigned integer that sorts as `number` does."""
    scalar = number.scalar
    unsigned = U64 if scalar.bits == 64 else U32
    if not scalar.is_float:
        lowest = 0 if scalar is BOOL else integer_range(scalar)[0]
        return b.sub(b.convert(number, unsigned), const(unsigned, lowest))
    number = b.convert(b.prim("stop_gradient", number), Scalar(f"f{unsigned.bits}"))
    sign, bits = const(unsigned, 1 << (unsigned.bits - 1)), b.prim("bitcast", number, to=unsigned)
    magnitude = b.prim("and", bits, b.prim("not", sign))
    ordered = b.select(b.prim("le", sign, bits), b.sub(sign, magnitude), b.add(sign, magnitude))
    return b.select(b.prim("isnan", number), const(unsigned, -1), ordered)


def _ordered_word(use: Use, key: Value, index: Atom) -> Value:
    b = use.b
    words: list[Atom] = []
    for leaf, place in _places(key):
        ordered = _ordered(b, leaf)
        if shift := place % _WORD_BITS:
            words[-1] = b.prim("or", words[-1], b.prim("shl", ordered, const(U32, shift)))
            continue
        words.append(b.convert(ordered, U32))
        if ordered.scalar is U64:
            words.append(b.convert(b.prim("shr", ordered, const(U64, _WORD_BITS)), U32))
    chosen = words[0]
    for position, word in enumerate(words[1:], 1):
        chosen = b.select(b.prim("eq", index, i32(position)), word, chosen)
    return chosen


def _number_precedes(b: Builder, x: Atom, y: Atom) -> Atom:
    if not x.scalar.is_float:
        return b.prim("lt", x, y)
    only_second_is_nan = b.prim("and", b.prim("eq", x, x), b.prim("ne", y, y))
    return b.prim("or", b.prim("lt", x, y), only_second_is_nan)


def _precedes(use: Use, first: Value, second: Value) -> Value:
    b = use.b
    *earlier, last = zip(v.leaves(first), v.leaves(second), strict=True)
    result = _number_precedes(b, *last)
    for x, y in reversed(earlier):
        is_not_after = b.prim("not", _number_precedes(b, y, x))
        result = b.prim("or", _number_precedes(b, x, y), b.prim("and", is_not_after, result))
    return result


INTRINSICS: Intrinsics = {
    "key_bits": _key_bits,
    "ordered_word": _ordered_word,
    "precedes": _precedes,
}
