"""Recognizes the operators that have rules of their own."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from wyn.mir.nodes import Atoms, Index, Operator, Par, Prim
from wyn.mir.queries import defining_op, unwrapped
from wyn.mir.values import Atom, Var


def mapped_value(array: Atom) -> tuple[Par, Atom] | None:
    """If a map makes `array`, that map and the value that its body gives for it."""
    if isinstance(array, Var) and (statement := array.definition) is not None:
        par = statement.op
        if isinstance(par, Par) and par.is_map:
            return par, par.body.results[statement.results.index(array)]
    return None


def active_components(
    operator: Operator, results: Sequence[Var], active: Collection[Atom]
) -> list[int]:
    """The positions in an operator's tuple that carry a derivative."""
    params, count = operator.body.params, len(results)
    return [k for k in range(count) if any(v in active for v in (results[k], *params[k::count]))]


def component_kind(operator: Operator, k: int) -> str | None:
    """The primitive that alone gives the kth result, elementwise, from the kth operands."""
    left, right = operator.body.params[k :: len(operator.neutral)]
    value, position = operator.body.results[k], list[Atom]()
    while (found := mapped_value(unwrapped(value))) is not None:
        position.append(found[0].index)
        value = found[1]
    prim = defining_op(value)
    if not isinstance(prim, Prim):
        return None
    operands = [_array_read_at(arg, tuple(position)) for arg in prim.args]
    is_sum = prim.name == "add" and operands == [right, left]
    return prim.name if is_sum or operands == [left, right] else None


def _array_read_at(element: Atom, position: Atoms) -> Atom | None:
    if not position:
        return element
    op = defining_op(element)
    return op.array if isinstance(op, Index) and op.indices == position else None


def is_sum(operator: Operator, components: Sequence[int]) -> bool:
    return all(component_kind(operator, k) == "add" for k in components)


def is_extremum(operator: Operator, components: Sequence[int]) -> bool:
    """Whether each of these components is a scalar minimum or maximum."""
    return all(
        component_kind(operator, k) in ("min", "max") and not operator.neutral[k].shape
        for k in components
    )
