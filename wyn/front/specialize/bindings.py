"""Binds and tests patterns, and checks the sizes that annotations state."""

from __future__ import annotations

from dataclasses import dataclass

from wyn.front.specialize import sums
from wyn.front.specialize import values as v
from wyn.front.specialize.frames import Frame, Machine
from wyn.front.specialize.values import Value
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.mir.builder import Builder
from wyn.mir.values import TRUE, ZERO, Atom, Shape, Var, i32


def with_size(b: Builder, value: Value, axis: int, size: Atom) -> Value:
    """The value with one axis renamed to `size`, which is equal unless the array is empty."""
    return v.map_leaves(
        value, lambda x: b.reshape(x, (*x.shape[:axis], size, *x.shape[axis + 1 :]))
    )


def or_empty(b: Builder, condition: Atom, outer: Shape) -> Atom:
    """An array with no rows may claim any size for them."""
    for size in outer:
        condition = b.prim("or", condition, b.prim("eq", size, ZERO))
    return condition


@dataclass(slots=True)
class Binder:
    """If it `binds_sizes`, as a signature does, a size with no value takes the first it meets."""

    machine: Machine
    frame: Frame
    binds_sizes: bool = False

    def bind(self, pattern: core.Pattern, value: Value) -> Value:
        """Bind a pattern that matches. The result is `value`, under the sizes that it states."""
        match pattern:
            case core.Bind():
                self._set(pattern.local, value)
            case core.Checked():
                inner = pattern.pattern
                name = f"`{inner.local.name}`" if isinstance(inner, core.Bind) else "this value"
                return self.bind(inner, self.conform(value, pattern.annotation, name))
            case core.Unpack() if pattern.items:
                whole = v.group(value)
                return whole.with_items(map(self.bind, pattern.items, whole.items))
            case core.Tagged():
                whole = v.group(value)
                self.bind(pattern.payload, whole.items[1 + whole.labels.index(pattern.name)])
        return value

    def _set(self, local: core.Local, value: Value) -> None:
        self.frame.values[local] = value
        if not self.frame.instance.label and "#" not in local.name:
            for leaf, name in v.named_leaves(value, local.name):
                if isinstance(leaf, Var) and leaf.name in ("", "i"):
                    leaf.name = name

    def conform(self, value: Value, type_: t.Type, name: str, axis: int = 0) -> Value:
        """`value`, called `name` in messages, under the sizes that `type_` states."""
        match type_:
            case t.Array():
                if type_.size is not t.ANY_SIZE and isinstance(type_.size, t.Size):
                    value = self._sized(value, type_.size, name, axis)
                return self.conform(value, type_.element, name, axis + 1)
            case t.Tuple(parts) | t.Record(parts) if parts:
                whole = v.group(value)
                pairs = zip(whole.items, parts, strict=True)
                return whole.with_items([self.conform(x, part, name, axis) for x, part in pairs])
            case t.Sum() if any(isinstance(p, t.Size) and p.span for p in t.walk(type_)):
                return self._conform_sum(v.group(value), type_, name, axis)
        return value

    def _conform_sum(self, whole: v.Group, type_: t.Sum, name: str, axis: int) -> Value:
        """Only the payload in use is checked, and it gives no size a value."""
        b, inner = self.machine.b, Binder(self.machine, self.frame)
        if axis:

            def row(index: Atom) -> Value:
                return inner._conform_sum(
                    v.group(v.element(b, whole, index)), type_, name, axis - 1
                )

            return sums.generate(b, v.shape_of(whole)[0], row, "padding")

        def payload(position: int, item: Value) -> Value:
            def checked() -> Value:
                return inner.conform(item, type_.parts[position], name)

            return v.choose(b, sums.holds(b, whole, position), checked, lambda: item)

        return whole.with_items(
            [whole.items[0], *(payload(*p) for p in enumerate(whole.items[1:]))]
        )

    def _sized(self, value: Value, size: t.Size, name: str, axis: int) -> Value:
        b, shape = self.machine.b, v.shape_of(value)
        if size.value is not None:
            wanted: Atom = i32(size.value)
        elif isinstance(size.source, core.Reference):
            site = b.site
            wanted = v.atom(self.machine.evaluate(size.source, self.frame))
            b.site = site
        elif size.source in self.frame.values:
            wanted = v.atom(self.frame.values[size.source])
        else:
            if self.binds_sizes and size.source is not None:
                self._set(size.source, shape[axis])
            return value
        if wanted is shape[axis]:
            return value
        agrees = or_empty(b, b.prim("eq", wanted, shape[axis]), shape[:axis])
        b.check(agrees, self._message(size, name, axis), shape[axis], wanted)
        return with_size(b, value, axis, b.size(wanted))

    def _message(self, size: t.Size, name: str, axis: int) -> str:
        if self.frame.instance.label:
            return f"`{self.frame.instance.label}` needs equal sizes, but got {{}} and {{}}"
        subject = f"axis {axis} of {name}" if axis else name
        expected = f"`{size.name}` is {{}}" if size.name else "its type says {}"
        return f"{subject} has the size {{}}, but {expected}"


def matches(machine: Machine, pattern: core.Pattern, value: Value, frame: Frame) -> Atom:
    """Whether a value fits a pattern. The test cannot fail, so it needs no branches."""
    b = machine.b
    match pattern:
        case core.Checked():
            return matches(machine, pattern.pattern, value, frame)
        case core.Equal():
            constant = machine.evaluate(pattern.constant, frame)
            result: Atom = TRUE
            for left, right in zip(v.leaves(value), v.leaves(constant), strict=True):
                result = b.prim("and", result, b.prim("eq", left, right))
            return result
        case core.Unpack():
            result = TRUE
            for part, item in zip(pattern.items, v.group(value).items, strict=False):
                result = b.prim("and", result, matches(machine, part, item, frame))
            return result
        case core.Tagged():
            whole = v.group(value)
            position = whole.labels.index(pattern.name)
            inside = matches(machine, pattern.payload, whole.items[1 + position], frame)
            return b.prim("and", sums.holds(b, whole, position), inside)
    return TRUE
