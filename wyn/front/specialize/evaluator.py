"""The evaluator: applies functions, and makes one MIR function for each way a `def` is used."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from wyn.base.limits import MAX_SPECIALIZATION_STEPS
from wyn.base.scalars import I32, Scalar
from wyn.base.source import Site
from wyn.errors import CompileError, Note
from wyn.front.specialize import (
    arithmetic,
    arrays,
    derivatives,
    elementwise,
    externs,
    folds,
    linear,
    sort_keys,
    trees,
)
from wyn.front.specialize import values as v
from wyn.front.specialize.bindings import Binder
from wyn.front.specialize.expressions import RULES
from wyn.front.specialize.frames import NO_HINTS, Frame, Intrinsics, Use
from wyn.front.specialize.values import Closure, Global, Group, Instance, Value
from wyn.front.specialize.widening import apply_widened, needs_widening
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.front.types.solver import operation_of
from wyn.mir.builder import Builder
from wyn.mir.nodes import Function, Hints
from wyn.mir.values import Atom, Var

INTRINSICS: Intrinsics = {
    name: function
    for module in (arithmetic, arrays, derivatives, elementwise, folds, linear, sort_keys, trees)
    for name, function in module.INTRINSICS.items()
}


@dataclass(frozen=True, slots=True)
class _Specialized:
    function: Function
    result: Value  # for its structure


@dataclass(slots=True)
class Evaluator:
    """Lambdas and the prelude's functions are evaluated in line. Any other `def` is called."""

    b: Builder
    _specialized: dict[Hashable, _Specialized] = field(default_factory=dict)
    _prefixes: dict[Hashable, tuple[Global, Sequence[Value]]] = field(default_factory=dict)
    _steps: int = 0

    def evaluate(self, node: core.Expr, frame: Frame) -> Value:
        self._steps += 1
        if type(node) is core.Reference:
            return self._reference(node, frame)
        return RULES[type(node)](self, node, frame)

    def _reference(self, node: core.Reference, frame: Frame) -> Value:
        definition = node.definition
        types = tuple([frame.concrete(each) for each in node.type_arguments])
        used = Global(definition, types, frame.instance.label)
        if definition.is_function:
            return used
        self.b.site = frame.site(node.span)
        return self._in_line(used, ()) if definition.is_inline else self._call(used, ())

    def apply(self, function: Value, arguments: Sequence[Value], hints: Hints = NO_HINTS) -> Value:
        self._spend(1)
        site = self.b.site
        if isinstance(function, Closure):
            frame = Frame(
                function.instance, dict(zip(function.code.captured, function.items, strict=True))
            )
            result = self.run(function.code, arguments, frame)
        else:
            assert isinstance(function, Global)
            definition = function.definition
            if definition.is_componentwise and isinstance(function.types[0], t.Array | t.Linear):
                result = self._componentwise(function, arguments)
            elif definition.otherwise and not isinstance(function.types[0], Scalar):
                result = self.apply(self._plainer(function, definition.otherwise), arguments)
            elif needs_widening(function):
                result = apply_widened(self, function, arguments)
            elif definition.is_inline or definition.is_intrinsic or definition.linked:
                result = self._expand(function, arguments, hints)
            else:
                # Sizes are checked here, so that a fault is the call's.
                assert isinstance(definition.body, core.Lambda)
                checked = self._bind(definition.body, arguments, _frame(function))
                result = self._call(function, checked)
            if definition.prefix:
                key = self.b.depth, *v.leaves(result)
                self._prefixes[key] = replace(function, definition=definition.prefix), arguments
        self.b.site = site
        return result

    def first_part(self, array: Value, count: Atom) -> Value:
        """`array`, or its first `count` elements if those can be made without the rest.

        One from an enclosing block is left alone, since a loop would make its part at each trip.
        """
        leaves = v.leaves(array)
        if not leaves or (found := self._prefixes.get((self.b.depth, *leaves))) is None:
            return array
        function, arguments = found
        return self.apply(function, [self.b.size(count), *arguments])

    def _plainer(self, used: Global, plain: core.Definition) -> Global:
        if any(isinstance(each, t.Array) for each in used.types[1:]):
            message = f"`{used.definition.name}` takes a matrix here only if it is of plain floats"
            raise CompileError(message, self.b.site.user_span)
        return Global(plain, used.types[:1], used.label)

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_SPECIALIZATION_STEPS:
            note = Note("a function is compiled anew for each type, shape and function it is given")
            message = f"specializing this takes more than {MAX_SPECIALIZATION_STEPS} steps"
            raise CompileError(message, self.b.site.user_span, [note])

    def _bind(self, code: core.Lambda, arguments: Sequence[Value], frame: Frame) -> list[Value]:
        binder = Binder(self, frame, binds_sizes=True)
        return [binder.bind(*pair) for pair in zip(code.parameters, arguments, strict=True)]

    def run(self, code: core.Lambda, arguments: Sequence[Value], frame: Frame) -> Value:
        self._bind(code, arguments, frame)
        result = self.evaluate(code.body, frame)
        if not isinstance(code.result_annotation, t.Compound):
            return result
        self.b.site = frame.site(core.tail_span(code.body))
        binder = Binder(self, frame, binds_sizes=True)
        return binder.conform(result, code.result_annotation, "the result")

    def _expand(self, used: Global, arguments: Sequence[Value], hints: Hints) -> Value:
        """Apply a definition that has no MIR function of its own."""
        definition = used.definition
        if definition.is_intrinsic:
            return self._intrinsic(used, arguments, hints)
        if definition.linked is not None:
            return externs.call(self.b, definition, arguments)
        return self._in_line(used, arguments, hints)

    def _componentwise(self, used: Global, arguments: Sequence[Value]) -> Value:
        """Apply a function on scalars to arrays, vectors or matrices."""
        whole, *others = used.types
        if isinstance(whole, t.Linear):
            return self._on_components(replace(used, types=(whole.element, *others)), arguments)
        sizes, element = t.axes(whole)
        function = partial(self.apply, replace(used, types=(element, *others)))
        name = used.label or used.definition.name
        return elementwise.on_each(self.b, function, arguments, len(sizes), name)

    def _on_components(self, used: Global, arguments: Sequence[Value]) -> Value:
        widest = next((each for each in arguments if isinstance(each, Group)), None)
        if widest is None:
            return self.apply(used, arguments)
        if used.definition.name in ("*", "mul") and linear.is_product(arguments):
            return linear.product(self.b, *arguments)
        return widest.with_items(
            self._on_components(
                used, [x.items[k] if isinstance(x, Group) else x for x in arguments]
            )
            for k in range(len(widest.items))
        )

    def _intrinsic(self, used: Global, arguments: Sequence[Value], hints: Hints) -> Value:
        definition, name = used.definition, used.definition.name
        if used.types and isinstance(used.types[0], t.Abstract) and name in arithmetic.OPERATIONS:
            own = operation_of(used.types[0], name)
            if own is not None:
                member = self._in_line(Global(own, ()), ())
                return self.apply(member, arguments) if arguments else member
        if definition.size_parameters and not definition.is_overloaded:
            assert isinstance(definition.body, core.Lambda)
            arguments = self._bind(definition.body, arguments, _frame(used, self.b.site))
        use = Use(self, self.b, used.types, used.label or name, hints)
        return INTRINSICS[name](use, *arguments)

    def _in_line(self, used: Global, arguments: Sequence[Value], hints: Hints = NO_HINTS) -> Value:
        frame = _frame(used, self.b.site)
        frame.hints = hints
        return self._body(used.definition, arguments, frame)

    def _body(self, definition: core.Definition, arguments: Sequence[Value], frame: Frame) -> Value:
        body = definition.body
        assert body is not None
        if definition.is_function and isinstance(body, core.Lambda):
            return self.run(body, arguments, frame)
        return self.evaluate(body, frame)

    def _call(self, used: Global, arguments: Sequence[Value]) -> Value:
        """The function's parameters are the sizes in the arguments' shapes, then their leaves."""
        b, packed = self.b, v.pair(*arguments)
        self._spend(v.count_parts(packed, MAX_SPECIALIZATION_STEPS))
        atoms = v.leaves(packed)
        sizes = {size: None for atom in atoms for size in atom.shape if isinstance(size, Var)}
        numbers: dict[Atom, int] = {size: number for number, size in enumerate(sizes)}
        shapes = tuple([numbers.get(x, tuple([numbers.get(s, s) for s in x.shape])) for x in atoms])
        key = (used.definition, used.types, v.structure(packed), shapes)
        if key not in self._specialized:
            self._specialized[key] = self._specialize(used, packed, list(sizes))
        found = self._specialized[key]
        args = (*sizes, *(atom for atom in atoms if atom not in numbers))
        body = found.function.body
        if not body.statements:
            passed: dict[Atom, Atom] = dict(zip(body.params, args, strict=True))
            return v.rebuilt(found.result, [passed.get(atom, atom) for atom in body.results])
        if (results := b.recall((found.function, args))) is None:
            results = tuple(b.call(found.function, args))
            b.remember((found.function, args), results)
        self._spend(len(results))
        return v.rebuilt(found.result, results)

    def _specialize(self, used: Global, arguments: Group, sizes: list[Var]) -> _Specialized:
        own: dict[Atom, Var] = {size: Var(I32, is_natural=True) for size in sizes}
        params = list(own.values())

        def parameter(atom: Atom) -> Atom:
            if atom in own:
                return own[atom]
            params.append(Var(atom.scalar, tuple([own.get(size, size) for size in atom.shape])))
            return params[-1]

        inside = v.group(v.detached(v.map_leaves(arguments, parameter))).items
        definition, outer = used.definition, self.b
        site = Site(definition.span, definition.name)
        self.b = type(outer)(site)
        result = self._body(definition, inside, _frame(used))
        self.b.site = site
        function = self.b.finish(definition.name, params, v.leaves(result))
        self.b = outer
        return _Specialized(function, v.detached(result))


def _frame(used: Global, caller: Site | None = None) -> Frame:
    definition = used.definition
    types = dict(zip(definition.type_parameters, used.types, strict=False))
    is_prelude = caller is not None and definition.is_function
    label = used.label or definition.name if is_prelude else ""
    return Frame(Instance(definition.name, types, caller, label))
