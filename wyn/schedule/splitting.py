"""Takes a `Par` apart, where its parts need different launches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from wyn.mir.nodes import (
    Block,
    Filter,
    Index,
    Output,
    Par,
    Scatter,
    Stack,
    Statement,
    element_atoms,
)
from wyn.mir.queries import needed_with_checks
from wyn.mir.values import Atom, Var


def _with_outputs(
    statement: Statement, body: Block, outputs: Sequence[Output], results: Sequence[Var]
) -> Statement:
    assert isinstance(statement.op, Par)
    atoms = tuple(atom for output in outputs for atom in element_atoms(output))
    block = Block(body.params, needed_with_checks(body, atoms), atoms)
    par = replace(statement.op, body=block, outputs=tuple(outputs))
    return Statement(par, tuple(results), statement.site, statement.sizes)


def outputs_apart(statement: Statement) -> list[Statement]:
    """A `Par` for each scatter among the outputs, and one for all the rest."""
    par = statement.op
    assert isinstance(par, Par)
    groups = list(par.grouped(statement.results))
    parts = [[group] for group in groups if isinstance(group[0], Scatter)]
    if rest := [group for group in groups if not isinstance(group[0], Scatter)]:
        parts.append(rest)
    return [
        _with_outputs(statement, par.body, [o for o, _ in part], [r for _, rs in part for r in rs])
        for part in parts
    ]


def stored_first(statement: Statement) -> tuple[Statement, Statement]:
    """A map that stores what the body computes, and a `Par` that collects from those arrays."""
    par = statement.op
    assert isinstance(par, Par)
    values = [v for v in dict.fromkeys(par.body.results) if isinstance(v, Var)]
    values = [value for value in values if value is not par.index and value not in par.body.free]
    arrays = [Var(value.scalar, (par.size, *value.shape), value.name) for value in values]
    producer = _with_outputs(statement, par.body, [Stack(tuple(values))], arrays)
    read: dict[Atom, Var] = {value: Var(value.scalar, value.shape, value.name) for value in values}
    reads = [
        Statement(Index(array, (par.index,)), (read[value],), statement.site)
        for value, array in zip(values, arrays, strict=True)
    ]

    def redirected(output: Output) -> Output:
        output = replace(output, values=tuple(read.get(v, v) for v in output.values))
        if isinstance(output, Filter):
            return replace(output, keep=read.get(output.keep, output.keep))
        if isinstance(output, Scatter):
            return replace(output, indices=tuple(read.get(i, i) for i in output.indices))
        return output

    body = Block(par.body.params, reads, ())
    outputs = list(map(redirected, par.outputs))
    return producer, _with_outputs(statement, body, outputs, statement.results)
