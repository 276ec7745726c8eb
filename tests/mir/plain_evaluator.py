"""MIR evaluated one element at a time, in the plainest way, to judge the batched interpreter."""

import numpy as np

from wyn.mir import nodes, prims
from wyn.mir.values import Const


class CheckFailed(Exception):
    pass


def evaluate(function, args):
    with np.errstate(all="ignore"):
        return _Evaluator().block(function.body, args)


def _clamped(indices, array):
    return tuple(min(max(i, 0), size - 1) for i, size in zip(indices, array.shape, strict=False))


class _Evaluator:
    def __init__(self):
        self.env = {}

    def get(self, atom):
        return atom.scalar.dtype.type(atom.value) if isinstance(atom, Const) else self.env[atom]

    def all(self, atoms):
        return [self.get(atom) for atom in atoms]

    def bind(self, variables, values, implicit):
        self.env.update(zip(variables, values, strict=True))
        for var in variables:
            for size, actual in zip(var.shape, self.env[var].shape, strict=True):
                if size in implicit:
                    self.env[size] = np.int32(actual)
                assert self.get(size) == actual

    def block(self, block, args=()):
        self.bind(block.params, args, block.sizes)
        for statement in block.statements:
            self.bind(statement.results, self.op(statement.op, statement.results), statement.sizes)
        return self.all(block.results)

    def stack(self, rows, results):
        return [
            np.array([row[k] for row in rows], var.scalar.dtype).reshape(
                len(rows), *self.all(var.shape[1:])
            )
            for k, var in enumerate(results)
        ]

    def op(self, op, results):
        match op:
            case nodes.Prim(name, args):
                return [prims.evaluate(name, self.all(args), results[0].scalar)]
            case nodes.Index(array, indices):
                array = self.get(array)
                if array.size == 0:
                    return [np.zeros(array.shape[len(indices) :], array.dtype)[()]]
                return [array[_clamped(self.all(indices), array)]]
            case nodes.Update(array, indices, value):
                array = self.get(array).copy()
                if array.size:
                    array[_clamped(self.all(indices), array)] = self.get(value)
                return [array]
            case nodes.Reshape(array, shape):
                return [self.get(array).reshape(self.all(shape))]
            case nodes.Literal(elements):
                return [np.array(self.all(elements))]
            case nodes.Check(condition):
                if not self.get(condition):
                    raise CheckFailed
                return []
            case nodes.If(condition, then, otherwise):
                return self.block(then if self.get(condition) else otherwise)
            case nodes.Call(function, args):
                return _Evaluator().block(function.body, self.all(args))
            case nodes.Loop():
                return self.loop(op, results)
        return [
            value
            for output, own in op.grouped(results)
            for value in self.output(output, self.elements(op, output), own)
        ]

    def loop(self, loop, results):
        carries, kept, rows = self.all(loop.inits), len(loop.inits), {}
        if loop.count is None:
            index = 0
            while carries[0]:
                carries = self.block(loop.body, [np.int32(index), *carries])
                index += 1
            return carries
        for index in range(self.get(loop.count))[:: -1 if loop.reverse else 1]:
            found = self.block(loop.body, [np.int32(index), *carries])
            carries, rows[index] = found[:kept], found[kept:]
        return carries + self.stack([rows[index] for index in sorted(rows)], results[kept:])

    def elements(self, par, output):
        rows = []
        for index in range(self.get(par.size)):
            self.block(par.body, [np.int32(index)])
            rows.append(self.all(nodes.element_atoms(output)))
        return rows

    def output(self, output, rows, results):
        match output:
            case nodes.Stack():
                return self.stack(rows, results)
            case nodes.Filter():
                return self.stack([row for row in rows if row[-1]], results)
            case nodes.Scatter():
                return self.scatter(output, rows)
        totals = [self.all(output.operator.neutral)]
        for row in rows:
            totals.append(self.block(output.operator.body, [*totals[-1], *row]))
        return totals[-1] if isinstance(output, nodes.Reduce) else self.stack(totals[1:], results)

    def scatter(self, output, rows):
        arrays = [array.copy() for array in self.all(output.destinations)]
        for row in rows:
            items, at = row[: len(arrays)], tuple(row[len(arrays) :])
            if at != _clamped(at, arrays[0]) or 0 in arrays[0].shape[: len(at)]:
                continue
            if output.operator:
                items = self.block(output.operator.body, [*(a[at] for a in arrays), *items])
            for array, item in zip(arrays, items, strict=True):
                array[at] = item
        return arrays
