"""The operations of the MIR, and their meaning.

Values never change. A block sees every variable bound before it in the blocks around it.

Sizes. Every array variable names its sizes. Where a size is known only once the array exists
(a filter's result, branches that differ, a loop carry that grows), it is *implicit*: listed in
`Statement.sizes` or `Block.sizes`, and bound by the first array that has it in its shape.

Errors. Only `Check` fails; every other operation is total. A statement with blocks whose results
are all unused may be dropped with its checks, but a `Check` in a block that runs is never dropped.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from math import prod
from typing import TypeAlias

from wyn.base.scalars import Scalar
from wyn.base.source import Site
from wyn.mir.values import Atom, Shape, Var

Atoms: TypeAlias = tuple[Atom, ...]


class Op:
    """What a statement computes."""

    __slots__ = ()

    def operands(self) -> Atoms:
        """The atoms that it reads outside its blocks."""
        raise NotImplementedError

    def blocks(self) -> tuple[Block, ...]:
        return ()

    def details(self, show: Callable[[Iterable[Atom]], str]) -> Iterator[str]:
        """Lines for the printer, from an operation that only a later stage has."""
        return iter(())


@dataclass(slots=True, eq=False)
class Statement:
    op: Op
    results: tuple[Var, ...]
    site: Site
    sizes: tuple[Var, ...] = ()
    _free: tuple[Var, ...] | None = field(default=None, repr=False)

    @property
    def free(self) -> tuple[Var, ...]:
        """The variables that it needs from outside, in a stable order."""
        if self._free is None:
            atoms = [*self.op.operands()]
            for block in self.op.blocks():
                atoms += block.free
            for result in self.results:
                atoms += [size for size in result.shape if size not in self.sizes]
            self._free = tuple({atom: None for atom in atoms if isinstance(atom, Var)})
        return self._free

    @property
    def can_fail(self) -> bool:
        """Whether it holds a check, or a loop that may not end."""
        match self.op:
            case Check() | Loop(count=None):
                return True
            case Call(function):
                return function.body.can_fail
        return any(block.can_fail for block in self.op.blocks())

    def walk(self) -> Iterator[Statement]:
        """Itself, and every statement that it holds."""
        return Block((), [self], ()).walk()

    def replace_op(self, op: Op, results: tuple[Var, ...]) -> None:
        self.op, self.results, self._free = op, results, None


@dataclass(slots=True, eq=False)
class Block:
    params: tuple[Var, ...]
    statements: list[Statement]
    results: Atoms
    sizes: tuple[Var, ...] = ()
    _free: tuple[Var, ...] | None = field(default=None, repr=False)
    _can_fail: bool | None = field(default=None, repr=False)

    @property
    def free(self) -> tuple[Var, ...]:
        if self._free is None:
            used: list[Atom] = [size for param in self.params for size in param.shape]
            bound = {*self.params, *self.sizes}
            for statement in self.statements:
                used += statement.free
                bound.update(statement.results, statement.sizes)
            used += self.results
            self._free = tuple({a: None for a in used if isinstance(a, Var) and a not in bound})
        return self._free

    @property
    def can_fail(self) -> bool:
        if self._can_fail is None:
            self._can_fail = any(statement.can_fail for statement in self.statements)
        return self._can_fail

    def walk(self) -> Iterator[Statement]:
        """Every statement in it, at any depth, each before those that it holds."""
        pending = self.statements[::-1]  # nested generators would cost their depth at each step
        while pending:
            yield (statement := pending.pop())
            for block in reversed(statement.op.blocks()):
                pending += block.statements[::-1]


@dataclass(frozen=True, slots=True)
class Traits:
    """What later passes need of the provenance summary of a function that inlining has kept.

    A *procedure* has arrays. Its calls are inside no operator, and it has kernels of its own. Any
    other function is scalar code, which kernels call.
    """

    is_procedure: bool = False
    overwrites: tuple[int, ...] = ()  # the parameters that it may update in place
    size: int = 0  # statements, were every call inlined


@dataclass(slots=True, eq=False)
class Function:
    """A closed block. The sizes of its array parameters are constants or other parameters."""

    name: str
    body: Block
    site: Site
    traits: Traits = Traits()


@dataclass(slots=True, eq=False)
class Prim(Op):
    """A scalar operation from `prims.PRIMS`."""

    name: str
    args: Atoms

    def operands(self) -> Atoms:
        return self.args


@dataclass(slots=True, eq=False)
class Index(Op):
    """An element, or a sub-array if there are fewer indices than axes.

    Indices are `i32`. Out of range they give an unspecified value.
    """

    array: Var
    indices: Atoms

    def operands(self) -> Atoms:
        return (self.array, *self.indices)


@dataclass(slots=True, eq=False)
class Update(Op):
    """The array with an element or sub-array replaced; unspecified if an index is out of range."""

    array: Var
    indices: Atoms
    value: Atom

    def operands(self) -> Atoms:
        return (self.array, *self.indices, self.value)


@dataclass(slots=True, eq=False)
class Reshape(Op):
    """The same elements in row-major order, under a shape with as many.

    At the same rank it only renames sizes, each to one of equal value.
    """

    array: Var
    shape: Shape

    def operands(self) -> Atoms:
        return (self.array, *self.shape)


@dataclass(slots=True, eq=False)
class Literal(Op):
    """An array of one or more elements of one shape."""

    elements: Atoms

    def operands(self) -> Atoms:
        return self.elements


@dataclass(slots=True, eq=False)
class Check(Op):
    """Fails unless `condition` holds. Each `{}` in `message` shows one of `args`.

    A shader can report at most `MAX_CHECK_ARGS` of them, all integers. A *trace*, whose message
    starts with `messages.TRACE`, prints it instead of failing.
    """

    condition: Atom
    message: str
    args: Atoms

    def operands(self) -> Atoms:
        return (self.condition, *self.args)


MAX_CHECK_ARGS = 3


@dataclass(slots=True, eq=False)
class If(Op):
    """Runs one branch only."""

    condition: Atom
    then: Block
    otherwise: Block

    def operands(self) -> Atoms:
        return (self.condition,)

    def blocks(self) -> tuple[Block, ...]:
        return (self.then, self.otherwise)


@dataclass(frozen=True, slots=True)
class Hints:
    """Advice on a loop that changes no result.

    Its last `stores` carries are only written, by one statement each, and never twice in one place.
    """

    unroll: int | None = None
    checkpoint: int | None = None
    stores: int = 0


@dataclass(slots=True, eq=False)
class Loop(Op):
    """Sequential iteration.

    The body takes `(index, *carries)` and gives `(*carries, *rows)`. The statement gives the final
    carries, and then the rows of each kind stacked by index. `reverse` counts the index down.
    With no `count` the loop has no rows, and runs while its first carry, a `bool`, is true.
    """

    count: Atom | None
    inits: Atoms
    body: Block
    reverse: bool = False
    hints: Hints = Hints()

    @property
    def index(self) -> Var:
        return self.body.params[0]

    @property
    def carries(self) -> tuple[Var, ...]:
        return self.body.params[1:]

    @property
    def next_carries(self) -> Atoms:
        return self.body.results[: len(self.inits)]

    @property
    def rows(self) -> Atoms:
        return self.body.results[len(self.inits) :]

    def operands(self) -> Atoms:
        return self.inits if self.count is None else (self.count, *self.inits)

    def blocks(self) -> tuple[Block, ...]:
        return (self.body,)


@dataclass(slots=True, eq=False)
class Operator:
    """An associative function from `(*left, *right)` to values shaped like `neutral`."""

    body: Block
    neutral: Atoms
    commutes: bool


@dataclass(slots=True, eq=False)
class Stack:
    """One array for each value, holding it for every index."""

    values: Atoms


@dataclass(slots=True, eq=False)
class Reduce:
    """The values of all indices, combined in order."""

    values: Atoms
    operator: Operator


@dataclass(slots=True, eq=False)
class Scan:
    """At each index, the values up to and including its own, combined in order."""

    values: Atoms
    operator: Operator


@dataclass(slots=True, eq=False)
class Filter:
    """The values of the indices where `keep` holds, in order. The arrays share an implicit size."""

    values: Atoms
    keep: Atom


@dataclass(slots=True, eq=False)
class Scatter:
    """The destinations, with each index's values placed at `indices` if those are in range.

    With an operator, which must commute, the values are combined into what is there: a histogram.
    Without one, all the values of one index win; `unique` promises that none compete.
    """

    values: Atoms
    indices: Atoms
    destinations: tuple[Var, ...]
    operator: Operator | None = None
    unique: bool = False


Output: TypeAlias = Stack | Reduce | Scan | Filter | Scatter


def element_atoms(output: Output) -> Atoms:
    """What an output takes from each run of the body."""
    match output:
        case Filter(values, keep):
            return (*values, keep)
        case Scatter(values, indices):
            return (*values, *indices)
    return output.values


def operator_of(output: Output) -> Operator | None:
    return None if isinstance(output, Stack | Filter) else output.operator


@dataclass(slots=True, eq=False)
class Par(Op):
    """Runs the body for each index below `size`, in any order, and collects what it computes.

    The body's one parameter is the index, and its results are the outputs' `element_atoms`. The
    statement has one result for each value of each output. Operators, neutral elements and
    destinations are bound outside the body. `label` is the operator that the user wrote.
    """

    size: Atom
    body: Block
    outputs: tuple[Output, ...]
    label: str

    @property
    def index(self) -> Var:
        return self.body.params[0]

    @property
    def is_map(self) -> bool:
        return all(isinstance(output, Stack) for output in self.outputs)

    def operands(self) -> Atoms:
        atoms = [self.size]
        for output in self.outputs:
            if (operator := operator_of(output)) is not None:
                atoms += operator.neutral
            if isinstance(output, Scatter):
                atoms += output.destinations
        return tuple(atoms)

    def blocks(self) -> tuple[Block, ...]:
        operators = map(operator_of, self.outputs)
        return (self.body, *(operator.body for operator in operators if operator is not None))

    def grouped(self, results: tuple[Var, ...]) -> Iterator[tuple[Output, tuple[Var, ...]]]:
        """Each output, with its share of the statement's results."""
        start = 0
        for output in self.outputs:
            yield output, results[start : start + len(output.values)]
            start += len(output.values)


@dataclass(slots=True, eq=False)
class Call(Op):
    function: Function
    args: Atoms

    def operands(self) -> Atoms:
        return self.args


@dataclass(frozen=True, slots=True)
class WgslType:
    """Arrays of `lengths`, outermost first, of a scalar or of a vector or matrix with `axes`."""

    scalar: Scalar
    axes: tuple[int, ...] = ()
    lengths: tuple[int, ...] = ()

    @property
    def count(self) -> int:
        return prod(self.axes) * prod(self.lengths)


@dataclass(slots=True, eq=False)
class Extern(Op):
    """A call of a WGSL function that the user links in.

    Arguments and results are scalars, which make up values of the WGSL types in row-major order.
    """

    name: str
    args: Atoms
    parameter_types: tuple[WgslType, ...]
    result_type: WgslType

    def operands(self) -> Atoms:
        return self.args


@dataclass(slots=True, eq=False)
class Jvp(Op):
    """`body(*primals)`, then each of those results' derivative along `tangents`."""

    body: Block
    primals: Atoms
    tangents: Atoms

    def operands(self) -> Atoms:
        return (*self.primals, *self.tangents)

    def blocks(self) -> tuple[Block, ...]:
        return (self.body,)


@dataclass(slots=True, eq=False)
class Vjp(Op):
    """`body(*primals)`, then `cotangents` pulled back to each primal.

    Differentiation checks that the cotangents are shaped like the body's results. Results
    beyond the last cotangent are only passed out.
    """

    body: Block
    primals: Atoms
    cotangents: Atoms

    def operands(self) -> Atoms:
        return (*self.primals, *self.cotangents)

    def blocks(self) -> tuple[Block, ...]:
        return (self.body,)


@dataclass(slots=True, eq=False)
class CustomVjp(Op):
    """`body(*args)`. Reverse mode gets the arguments' adjoints from `back(*args, *cotangents)`."""

    body: Block
    back: Block
    args: Atoms

    def operands(self) -> Atoms:
        return self.args

    def blocks(self) -> tuple[Block, ...]:
        return (self.body, self.back)


@dataclass(slots=True, eq=False)
class Derived(Op):
    """`values`, as a function of `args` alone whose derivatives are known in closed form.

    `forward(*results, *tangents)` gives the results' tangents, and `back(*results, *cotangents)`
    the arguments' adjoints. The code that made `values` is never differentiated. The rules read
    the results, which have these same derivatives, so every higher derivative is right too.
    """

    values: Atoms
    args: Atoms
    forward: Block
    back: Block

    def operands(self) -> Atoms:
        return (*self.values, *self.args)

    def blocks(self) -> tuple[Block, ...]:
        return (self.forward, self.back)
