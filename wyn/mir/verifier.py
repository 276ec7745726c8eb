"""The rules that every MIR function obeys, as a checker that tests run after each pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from wyn.base.messages import count_arguments
from wyn.base.scalars import BOOL, I32, Scalar
from wyn.errors import InternalError
from wyn.mir.nodes import (
    Block,
    Call,
    Check,
    CustomVjp,
    Derived,
    Extern,
    Filter,
    Function,
    If,
    Index,
    Jvp,
    Literal,
    Loop,
    Operator,
    Output,
    Par,
    Prim,
    Reduce,
    Reshape,
    Scan,
    Scatter,
    Stack,
    Statement,
    Update,
    Vjp,
    element_atoms,
    operator_of,
)
from wyn.mir.prims import PRIMS
from wyn.mir.queries import reachable
from wyn.mir.values import Atom, Const, Shape, Var, i32, static_size


def verify(function: Function) -> None:
    """Raise `InternalError` at the first broken rule, here or in a function that it calls."""
    for current in reachable(function):
        _Scoping(current).block(current.body)
        for statement in current.body.walk():
            with _blaming(current, statement):
                _check_types(statement)


class _Broken(Exception):
    pass


def _require(condition: object, rule: str, *culprits: object) -> None:
    if not condition:
        raise _Broken(f"{rule}: {', '.join(map(repr, culprits))}" if culprits else rule)


@contextmanager
def _blaming(function: Function, statement: Statement | None) -> Iterator[None]:
    try:
        yield
    except _Broken as broken:
        place = type(statement.op).__name__ if statement else "the signature"
        message = f"invalid MIR in `{function.name}`, at {place}: {broken}"
        raise InternalError(message, (statement or function).site.span) from None


class _Scoping:
    """Each variable is bound once, knows its definition, and is used only in its scope."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._ever_bound: set[Var] = set()
        self._visible: set[Var] = set()

    def block(self, block: Block, owner: Statement | None = None) -> None:
        with _blaming(self._function, owner):
            self._bind(block.params, block.sizes, None)
            for statement in block.statements:
                self._statement(statement)
            self._use(block.results)
        self._visible.difference_update(block.params, block.sizes)
        for statement in block.statements:
            self._visible.difference_update(statement.results, statement.sizes)

    def _statement(self, statement: Statement) -> None:
        with _blaming(self._function, statement):
            self._use(statement.op.operands())
            for block in statement.op.blocks():
                self.block(block, statement)
            self._use(statement.free)
            self._bind(statement.results, statement.sizes, statement)

    def _use(self, atoms: Sequence[Atom]) -> None:
        for atom in atoms:
            _require(isinstance(atom, Const) or atom in self._visible, "not in scope", atom)

    def _bind(
        self, variables: Sequence[Var], implicit: Sequence[Var], definition: Statement | None
    ) -> None:
        for var in (*variables, *implicit):
            _require(var not in self._ever_bound, "bound twice", var)
            _require(var.definition is definition, "does not point at its definition", var)
            self._ever_bound.add(var)
            self._visible.add(var)
        sizes = [size for var in variables for size in var.shape]
        self._use(sizes)
        _scalars(sizes, I32)
        for size in sizes:
            _require(isinstance(size, Var) or size.value >= 0, "a negative size", size)
        for size in implicit:
            _require(size in sizes, "no array binds the implicit size", size)


def _scalars(atoms: Sequence[Atom], scalar: Scalar) -> None:
    for atom in atoms:
        _require(atom.scalar is scalar and not atom.shape, f"expected one {scalar}", atom)


def _shaped(atom: Atom, scalar: Scalar, shape: Shape) -> None:
    _require(atom.scalar is scalar, f"expected elements of {scalar}", atom)
    _require(atom.shape == shape, "wrong shape", atom, atom.shape, shape)


def _same_types(actual: Sequence[Atom], expected: Sequence[Atom]) -> None:
    _require(len(actual) == len(expected), f"expected {len(expected)} values", actual)
    for one, other in zip(actual, expected, strict=True):
        _require(one.type is other.type, "types differ", one, other)


def _same_shapes(
    actual: Sequence[Atom], expected: Sequence[Atom], implicit: Sequence[Var] = ()
) -> None:
    """An `implicit` size in `expected` stands for any one size."""
    _same_types(actual, expected)
    meaning: dict[Atom, Atom] = {}
    for one, other in zip(actual, expected, strict=True):
        pairs = zip(other.shape, one.shape, strict=True)
        shape = tuple(meaning.setdefault(s, found) if s in implicit else s for s, found in pairs)
        _shaped(one, other.scalar, shape)


def _only_result(statement: Statement) -> Var:
    _require(len(statement.results) == 1 and not statement.sizes, "expected one plain result")
    return statement.results[0]


def _indexed(array: Var, indices: Sequence[Atom]) -> Shape:
    _require(0 < len(indices) <= len(array.shape), f"{len(indices)} indices do not suit", array)
    _scalars(indices, I32)
    return array.shape[len(indices) :]


def _check_types(statement: Statement) -> None:
    op, results = statement.op, statement.results
    match op:
        case Prim():
            _check_prim(op, _only_result(statement))
        case Index(array, indices):
            _shaped(_only_result(statement), array.scalar, _indexed(array, indices))
        case Update(array, indices, value):
            _shaped(value, array.scalar, _indexed(array, indices))
            _shaped(_only_result(statement), array.scalar, array.shape)
        case Reshape(array, shape):
            _require(array.shape and shape, "only arrays are reshaped")
            _shaped(_only_result(statement), array.scalar, shape)
        case Literal(elements):
            _require(elements, "a literal has no elements")
            first = elements[0]
            _same_shapes(elements, [first] * len(elements))
            _shaped(_only_result(statement), first.scalar, (i32(len(elements)), *first.shape))
        case Check(condition, message, args):
            _scalars([condition], BOOL)
            _require(not results, "a check has results")
            _require(count_arguments(message) == len(args), "wrong count", message)
            _require(not any(arg.shape for arg in args), "not scalars", args)
        case If(condition):
            _scalars([condition], BOOL)
            for branch in op.blocks():
                _require(not branch.params, "a branch has parameters")
                _same_types(branch.results, results)
        case Loop():
            _check_loop(statement, op)
        case Par():
            _check_par(statement, op)
        case Call(function, args):
            _same_types(args, function.body.params)
            given: dict[Atom, Atom] = dict(zip(function.body.params, args, strict=True))
            for param, arg in given.items():
                _shaped(arg, param.scalar, tuple(given.get(size, size) for size in param.shape))
            _same_types(results, function.body.results)
        case Extern(_, args, parameters, result):
            for atoms, types in ((args, parameters), (results, [result])):
                _same_types(atoms, [Var(each.scalar) for each in types for _ in range(each.count)])
        case Jvp(body, primals, tangents):
            _same_shapes(primals, body.params, body.sizes)
            _same_shapes(tangents, primals)
            _same_types(results, body.results * 2)
        case Vjp(body, primals, cotangents):
            _same_shapes(primals, body.params, body.sizes)
            _same_types(cotangents, body.results[: len(cotangents)])
            _same_types(results, body.results + primals)
        case Derived(values, args, forward, back):
            _same_types(forward.params + forward.results, values + args + values)
            _same_types(back.params + back.results, values + values + args)
            _same_shapes(results, values)
        case CustomVjp(body, back, args):
            _same_shapes(args, body.params, body.sizes)
            _same_types(back.params, args + body.results)
            _same_types(back.results, args)
            _same_types(results, body.results)


def _check_prim(op: Prim, result: Var) -> None:
    _require(op.name in PRIMS, "no such primitive", op.name)
    primitive = PRIMS[op.name]
    _require(len(op.args) == len(primitive.operands), "wrong number of operands", op.name)
    scalar = op.args[max(primitive.operands.find("T"), 0)].scalar
    if "T" in primitive.operands:
        _require(scalar.dtype.kind in primitive.kinds, f"`{op.name}` does not take {scalar}")
    for arg, letter in zip(op.args, primitive.operands, strict=True):
        _scalars([arg], {"T": scalar, "b": BOOL, "i": I32}[letter])
    _scalars([result], result.scalar if primitive.is_cast else primitive.result or scalar)
    _require(op.name != "bitcast" or result.scalar.bits == scalar.bits, "a bitcast changes width")


def _check_loop(statement: Statement, loop: Loop) -> None:
    body, count = loop.body, len(loop.inits)
    _require(body.params, "a loop has no index")
    _scalars([loop.index], I32)
    _same_shapes(loop.inits, loop.carries, body.sizes)
    _same_shapes(loop.next_carries, loop.carries, body.sizes)
    _same_shapes(statement.results[:count], loop.carries, body.sizes)
    if loop.count is None:
        _require(loop.inits and not loop.reverse, "a while loop needs a flag, and runs forward")
        _require(not loop.rows and len(statement.results) == count, "a while loop has rows")
        _scalars(loop.inits[:1], BOOL)
    else:
        _scalars([loop.count], I32)
        _same_shapes(statement.results[count:], _stacked(loop.count, loop.rows))


def _stacked(size: Atom, rows: Sequence[Atom]) -> list[Var]:
    return [Var(row.scalar, (size, *row.shape)) for row in rows]


def _check_par(statement: Statement, par: Par) -> None:
    _require(len(par.body.params) == 1, "the body takes just the index")
    _scalars([par.size, par.index], I32)
    elements = tuple(atom for output in par.outputs for atom in element_atoms(output))
    _require(elements == par.body.results, "outputs and body differ", elements, par.body.results)
    count = sum(len(output.values) for output in par.outputs)
    _require(len(statement.results) == count, f"expected {count} results")
    for output, results in par.grouped(statement.results):
        _check_output(output, results, par.size, statement.sizes)
        if (operator := operator_of(output)) is not None:
            _check_operator(operator, output.values)


def _check_output(
    output: Output, results: Sequence[Var], size: Atom, implicit: Sequence[Var]
) -> None:
    match output:
        case Stack(values) | Scan(values):
            _same_shapes(results, _stacked(size, values))
        case Reduce(values):
            _same_shapes(results, values)
        case Filter(values, keep):
            _scalars([keep], BOOL)
            _require(results and results[0].shape, "a filter gives no array")
            _require(results[0].shape[0] in implicit, "a filter's size is not implicit")
            _same_shapes(results, _stacked(results[0].shape[0], values))
        case Scatter(values, indices, destinations):
            _require(destinations, "a scatter has no destination")
            _same_shapes(results, destinations)
            _same_shapes(values, [Var(d.scalar, _indexed(d, indices)) for d in destinations])
            extents = {array.shape[: len(indices)] for array in destinations}
            constant = {static_size(extent) for extent in extents} - {None}
            _require(len(constant) <= 1, "destinations differ in size", extents)


def _check_operator(operator: Operator, values: Sequence[Atom]) -> None:
    _same_shapes(values, operator.neutral)
    _same_shapes(operator.body.params, operator.neutral * 2)
    _same_shapes(operator.body.results, operator.neutral)
