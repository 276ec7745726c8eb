"""The intrinsics that combine elements: reductions, scans, filters, scatters and carry scans."""

from __future__ import annotations

from functools import partial

from wyn.front.specialize import sums
from wyn.front.specialize import values as v
from wyn.front.specialize.frames import Intrinsics, Use
from wyn.front.specialize.indexing import saturated
from wyn.front.specialize.values import Value
from wyn.mir.builder import as_array
from wyn.mir.folding import prim_of
from wyn.mir.nodes import Filter, Operator, Reduce, Scan, Scatter
from wyn.mir.prims import PRIMS
from wyn.mir.values import Atom, Var


def _row(use: Use, array: Value, index: Atom) -> tuple[Atom, ...]:
    return tuple(v.leaves(v.element(use.b, array, index)))


def _operator(use: Use, function: Value, neutral: Value, *, commutes: bool) -> Operator:
    def combine(left: list[Atom], right: list[Atom]) -> list[Atom]:
        combined = use.call(function, v.rebuilt(neutral, left), v.rebuilt(neutral, right))
        return v.leaves(sums.padded_like(use.b, combined, neutral))

    operator = use.b.operator(v.leaves(neutral), combine, commutes=commutes)
    operator.commutes |= _evidently_commutes(operator)
    return operator


def _evidently_commutes(operator: Operator) -> bool:
    """Whether each result is a commuting primitive of its own two parameters."""
    params, results = operator.body.params, operator.body.results
    return all(
        prim and PRIMS[prim.name].commutes and {*prim.args} == {*params[k :: len(results)]}
        for k, prim in enumerate(map(prim_of, results))
    )


def _combine(
    output: type[Reduce | Scan], commutes: bool, use: Use, op: Value, neutral: Value, array: Value
) -> Value:
    neutral, array = sums.aligned(use.b, neutral, array)
    operator = _operator(use, op, neutral, commutes=commutes)
    size = v.shape_of(array)[0]
    results = use.b.par(size, lambda i: [output(_row(use, array, i), operator)], use.label)
    return v.rebuilt(array, results)


def _filter(use: Use, predicate: Value, array: Value) -> Value:
    def body(index: Atom) -> list[Filter]:
        row = _row(use, array, index)
        return [Filter(row, v.atom(use.call(predicate, v.rebuilt(array, row))))]

    return v.rebuilt(array, use.b.par(v.shape_of(array)[0], body, use.label))


def _scatter(
    use: Use,
    target: Value,
    indices: Value,
    array: Value,
    operator: Operator | None = None,
    *,
    unique: bool = False,
) -> Value:
    b = use.b
    target, array = sums.aligned(b, target, array)
    destinations = tuple(map(as_array, v.leaves(target)))

    def body(index: Atom) -> list[Scatter]:
        place = tuple(saturated(b, each) for each in _row(use, indices, index))
        return [Scatter(_row(use, array, index), place, destinations, operator, unique)]

    return v.rebuilt(target, b.par(v.shape_of(indices)[0], body, use.label))


def _histogram(
    use: Use, target: Value, op: Value, neutral: Value, indices: Value, array: Value
) -> Value:
    target, neutral, array = sums.aligned(use.b, target, neutral, array)
    bins = [leaf.shape[len(v.leaves(indices)) :] for leaf in v.leaves(target)]
    neutral = v.rebuilt(neutral, map(use.b.coerce, v.leaves(neutral), bins))
    return _scatter(use, target, indices, array, _operator(use, op, neutral, commutes=True))


def _same_carry(use: Use, old: Value, new: Value) -> list[Atom]:
    """The new carry's leaves, once they are checked to be shaped like the old."""
    b, new = use.b, sums.padded_like(use.b, new, old)
    atoms = []
    for (before, name), after in zip(v.named_leaves(old, "carry"), v.leaves(new), strict=True):
        for axis, sizes in enumerate(zip(before.shape, after.shape, strict=True)):
            subject = f"axis {axis} of `{name}`" if len(before.shape) > 1 else f"`{name}`"
            message = f"the step changes the size of {subject} from {{}} to {{}}"
            b.check(b.prim("eq", *sizes), message, *sizes)
        atoms.append(b.reshape(after, before.shape))
    return atoms


def _scan_carry(use: Use, step: Value, init: Value, array: Value, *, reverse: bool) -> Value:
    result = v.Template()

    def body(index: Var, carries: list[Atom]) -> list[Atom]:
        carry = v.rebuilt(init, carries)
        stepped = use.call(step, carry, v.element(use.b, array, index))
        following, output = v.group(stepped).items
        checked = _same_carry(use, carry, following)
        # An output that is the carry has the carry's shape, even if there are no steps.
        renamed = dict(zip(v.leaves(following), checked, strict=True))
        output = v.map_leaves(output, lambda leaf: renamed.get(leaf, leaf))
        return result.flatten(v.pair(v.rebuilt(init, checked), output))

    count = v.shape_of(array)[0]
    return result.rebuild(use.b.loop(count, v.leaves(init), body, reverse=reverse, hints=use.hints))


INTRINSICS: Intrinsics = {
    "reduce": partial(_combine, Reduce, False),
    "reduce_comm": partial(_combine, Reduce, True),
    "scan": partial(_combine, Scan, False),
    "filter": _filter,
    "scatter": _scatter,
    "scatter_2d": _scatter,
    "scatter_distinct": partial(_scatter, unique=True),
    "reduce_by_index": _histogram,
    "reduce_by_index_2d": _histogram,
    "scan_carry": partial(_scan_carry, reverse=False),
    "scan_carry_rev": partial(_scan_carry, reverse=True),
}
