"""Arrays inside a kernel: views of memory, and the loads, stores and copies on them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from wyn.kernels import ir, linear
from wyn.kernels.code import Code
from wyn.kernels.ir import Memory, Space
from wyn.kernels.linear import Value
from wyn.mir.values import ONE, TRUE, ZERO, Const, i32

QUAD = 4
SMALL = 64  # the most elements that are copied or visited without a loop


class View(NamedTuple):
    """A row-major array whose consecutive elements lie `stride` apart, from `offset` on.

    Unless it `is_safe`, it may lie outside its memory.
    """

    memory: Memory
    offset: Value
    shape: tuple[Value, ...]
    stride: Value = ONE
    is_safe: bool = True

    def starts_like(self, other: View) -> bool:
        return self.memory is other.memory and self.offset == other.offset


class Put(NamedTuple):
    memory: Memory
    address: Value
    value: Value
    is_safe: bool = False


def element_count(code: Code, shape: Sequence[Value]) -> Value:
    total: Value = ONE
    for size in shape:
        total = code.mul(total, size)
    return total


def address_of(code: Code, view: View, indices: Sequence[Value]) -> Value:
    """Where the element or sub-array at `indices` starts."""
    flat = indices[0] if indices else ZERO
    for axis in range(1, len(view.shape)):
        flat = code.mul(flat, view.shape[axis])
        if axis < len(indices):
            flat = code.add(flat, indices[axis])
    if view.stride is not ONE:
        flat = code.mul(flat, view.stride)
    return flat if view.offset is ZERO else code.add(view.offset, flat)


def part(code: Code, view: View, indices: Sequence[Value], *, is_safe: bool = True) -> View:
    offset, shape = address_of(code, view, indices), view.shape[len(indices) :]
    return View(view.memory, offset, shape, view.stride, is_safe and view.is_safe)


def flattened(code: Code, view: View) -> View:
    return view._replace(shape=(element_count(code, view.shape),))


def _quad_of(code: Code, memory: Memory, address: Value) -> tuple[Value, int] | None:
    """The aligned group of four that holds an address, and the place in it, if that is evident."""
    if (
        not code.has_quads
        or memory.space is not Space.BUFFER
        or memory.scalar.words != 1
        or memory.is_atomic
    ):
        return None
    if isinstance(address, Const):
        return i32(address.value // QUAD), address.value % QUAD
    terms, offset = linear.split(address)
    if linear.common_factor(terms) % QUAD:
        return None
    return linear.join(linear.divided(terms, QUAD), offset // QUAD), offset % QUAD


def read(code: Code, element: View) -> Value:
    return load(code, element.memory, element.offset, is_safe=element.is_safe)


def load(code: Code, memory: Memory, address: Value, *, is_safe: bool = False) -> Value:
    if memory.data and isinstance(address, Const):
        position: int = min(max(address.value, 0), memory.length - 1)
        return memory.data[position]
    key = (memory, address, _version(code, memory))
    if (known := code.recall(key)) is not None:
        return known
    quad = _quad_of(code, memory, address)
    if quad is None:
        single = ir.Load(memory, location(code, memory, address))
        # Hoisted, it may run where its index is not in range. Only native code needs to know.
        single.is_safe = (
            _placed(code, single).scope is code.scope and is_safe and not code.has_quads
        )
        return code.remember(key, single)
    whole = _load_quad(code, memory, quad[0])
    return code.remember(key, code.hoisted(ir.Component(memory.scalar, whole, quad[1])))


def _version(code: Code, memory: Memory) -> tuple[int, int] | None:
    """Changes whenever the contents may have."""
    return (memory.stores, code.epoch) if memory.is_writable else None


def _placed(code: Code, access: ir.Access) -> ir.Temp:
    return code.here(access) if access.memory.is_writable else code.hoisted(access)


def load_quad(code: Code, memory: Memory, address: Value) -> ir.Temp | None:
    """The four elements from `address` on, if they can be had in one load."""
    quad = _quad_of(code, memory, address)
    return _load_quad(code, memory, quad[0]) if quad is not None and quad[1] == 0 else None


def _load_quad(code: Code, memory: Memory, quarter: Value) -> ir.Temp:
    key = ("quad", memory, quarter, _version(code, memory))
    return code.recall(key) or code.remember(
        key, _placed(code, ir.LoadQuad(memory, location(code, memory, quarter)))
    )


def location(code: Code, memory: Memory, address: Value) -> ir.Operand:
    """Validators refuse a constant index out of range, even behind the test that avoids it."""
    if not isinstance(address, Const):
        return code.operand(address)
    is_past = 0 < memory.length <= address.value
    return i32(memory.length - 1 if is_past else max(address.value, 0))


def store(code: Code, memory: Memory, address: Value, value: Value, is_safe: bool = False) -> None:
    memory.stores += 1
    if isinstance(address, Const) and memory.length and address.value >= memory.length:
        return  # only after a failed check
    at, is_safe = location(code, memory, address), is_safe and not code.has_quads
    code.emit(ir.Store(memory, at, code.operand(value), is_safe=is_safe))


def store_all(code: Code, puts: Sequence[Put]) -> None:
    """Do stores to distinct addresses, as vectors where four of them fill an aligned group."""
    quads: dict[tuple[Memory, Value], dict[int, Put]] = {}
    for put in puts:
        quad = _quad_of(code, put.memory, put.address) if len(puts) >= QUAD else None
        if quad is None:
            store(code, *put)
        else:
            quads.setdefault((put.memory, quad[0]), {})[quad[1]] = put
    for (memory, address), members in quads.items():
        if len(members) == QUAD:
            memory.stores += 1
            values = [code.operand(members[place].value) for place in range(QUAD)]
            code.emit(ir.Store(memory, location(code, memory, address), *values))
        else:
            for put in members.values():
                store(code, *put)


def copy(code: Code, source: View, target: View, member: Value = ZERO, members: int = 1) -> None:
    """Copy to a view that does not overlap `source`. Each of `members` threads does a share."""
    if source.starts_like(target):
        return
    source = flattened(code, source)
    target = target._replace(shape=source.shape)

    def moved(index: Value) -> Put:
        value = read(code, part(code, source, [index]))
        return Put(target.memory, address_of(code, target, [index]), value, target.is_safe)

    (count,) = source.shape
    if members == 1 and isinstance(count, Const) and count.value <= SMALL:
        store_all(code, [moved(i32(index)) for index in range(count.value)])
    else:
        with shared_out(code, count, member, members) as index:
            store(code, *moved(index))


@contextmanager
def shared_out(code: Code, count: Value, member: Value, members: int) -> Iterator[Value]:
    """Emit for each index below `count` that falls to `member`, as `members` take turns."""
    if members > 1 and isinstance(count, Const) and count.value <= members:
        with code.when(
            TRUE if count.value == members else code.less(member, count), is_likely=True
        ):
            yield member
    elif members > 1 and not code.has_quads:  # the threads of a SIMD vector loop together
        turns = code.divide_up(count, members)
        with code.counting(ZERO, turns, "turn") as turn:
            first = linear.scale(turn, members)
            with code.when(is_member_below(code, member, members, code.sub(count, first), count)):
                yield code.add(first, member)
    else:
        turns = code.divide(code.sub(linear.shift(count, members - 1), member), i32(members))
        with code.counting(ZERO, turns, "turn") as turn:
            yield code.add(linear.scale(turn, members), member)


def is_member_below(code: Code, member: Value, members: int, left: Value, count: Value) -> Value:
    """Whether a thread has an element, when `left` of `count` remain for a turn of all."""
    is_whole = isinstance(count, Const) and count.value > 0 and count.value % members == 0
    return TRUE if is_whole else code.less(member, left)


def unflattened(code: Code, flat: Value, shape: Sequence[Value]) -> list[Value]:
    """The indices of the element at a row-major position."""
    indices = []
    for size in shape[:0:-1]:
        indices.append(code.remainder(flat, size))
        flat = code.divide(flat, size)
    return [flat, *indices[::-1]] if shape else []
