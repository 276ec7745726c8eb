"""What code costs: to run, in additions or in iterations, and for a driver to compile.

Fusion, scheduling, tiling and `wync explain` all take their estimates from here.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf

from wyn.mir.builder import Builder
from wyn.mir.folding import prim_of
from wyn.mir.nodes import Block, Call, Check, If, Index, Loop, Op, Par, Prim, Reshape, Statement
from wyn.mir.queries import SMALL_ARRAY, calls_procedure
from wyn.mir.sizes import dependents, is_index_arithmetic
from wyn.mir.values import ZERO, Atom, Const, Var, i32

LOAD = 2.0
INDEXING = 0.125
MUCH_WORK = 1 << 15  # iterations, the square of which still fits an `i32`
UNKNOWN_TRIPS = 64  # of a `while` loop
_MATH_FUNCTION = 8.0
_MATH_FUNCTION_CODE = 10  # instructions
_BRANCH_CODE = 8
_BASIC = frozenset(
    (
        *("add", "sub", "mul", "neg", "min", "max", "and", "or", "xor", "not", "shl", "shr"),
        *("ushr", "eq", "ne", "lt", "le", "in_range", "select", "convert"),
    )
)
_AS_FAST_AS_BASIC = frozenset(("abs", "bitcast", "fma", "floor"))


def is_basic(prim: Prim) -> bool:
    """Whether it is one instruction on any device."""
    return prim.name in _BASIC


def is_addressing(statement: Statement) -> bool:
    return isinstance(op := statement.op, Prim) and is_index_arithmetic(op.name, op.args)


def prim_cost(prim: Prim) -> float:
    if is_index_arithmetic(prim.name, prim.args):
        return INDEXING
    if is_basic(prim) or prim.name in _AS_FAST_AS_BASIC:
        return 1.0
    return _MATH_FUNCTION / (2 if prim.name == "div" else 1)


def gathers(par: Par) -> int:
    """Its loads whose addresses come from data, and so are likely to miss the cache."""
    statements = list(par.body.walk())
    loads = [s for s in statements if isinstance(s.op, Index)]
    loaded = dependents(statements, {result for load in loads for result in load.results})
    return sum(not loaded.isdisjoint(load.op.operands()[1:]) for load in loads)


def is_view(par: Par) -> bool:
    """Whether it only rearranges arrays or computes with its index."""
    return par.is_map and _only_moves(par.body)


def _only_moves(block: Block) -> bool:
    return all(_moves(statement.op) for statement in block.statements)


def _moves(op: Op) -> bool:
    match op:
        case Prim(name, args):
            return is_index_arithmetic(name, args) or not args[-1].scalar.is_float
        case Par():
            return is_view(op)
        case If(_, then, otherwise):
            return _only_moves(then) and _only_moves(otherwise)
    return isinstance(op, Index | Reshape | Check)


# Iterations


def static_work(statement: Statement) -> float:
    """The iterations of the operators in it, or infinity if a size is not a constant."""
    if calls_procedure(statement):
        return inf
    inner = sum(static_work(s) for block in statement.op.blocks() for s in block.statements)
    if not isinstance(statement.op, Par):
        return inner
    size = statement.op.size
    return size.value * max(inner, 1) if isinstance(size, Const) and inner < inf else inf


def roughly(size: Atom, is_known: Callable[[Atom], bool], depth: int = 8) -> Atom | None:
    """A known size that `size` is at most about as large as: `n`, for `n - i` or for `i + 1`."""
    if is_known(size):
        return size
    if not (isinstance(size, Var) and depth):
        return None
    prim = prim_of(size)
    candidates: Sequence[Atom | None] = [size.below]
    match prim and (prim.name, prim.args):
        case ("sub" | "div" | "shr", (a, b)) if b.is_natural:
            candidates = [a]
        case ("add" | "max", (a, Const(value=small))) if small <= SMALL_ARRAY:
            candidates = [a]
        case ("select", (_, a, Const(value=0))):
            candidates = [a]
        case ("min", both):
            candidates = both[::-1]
    return next(filter(None, (c and roughly(c, is_known, depth - 1) for c in candidates)), None)


def work(
    b: Builder,
    statements: Sequence[Statement],
    known: Callable[[Atom], Atom | None],
    *,
    counts_loops: bool = False,
) -> Atom:
    """Host arithmetic for roughly the iterations of the operators among `statements`.

    A loop among them counts for one step. `known` gives a size's value on the host, and one that
    has none is taken to be large.
    """
    much = i32(MUCH_WORK)
    total: Atom = ZERO
    for statement in statements:
        op = statement.op
        if not op.blocks():
            continue
        is_par = isinstance(op, Par)
        inner = [s for block in op.blocks() for s in block.statements]
        own = work(b, inner, known, counts_loops=counts_loops or is_par)
        if isinstance(op, Par) or (isinstance(op, Loop) and counts_loops):
            size = op.size if isinstance(op, Par) else op.count
            count = i32(UNKNOWN_TRIPS) if size is None else known(size) or much
            each = b.prim("min", b.add(own, i32(1 + len(inner) // 16)), much)
            own = b.mul(b.prim("min", count, much), each)
        total = b.prim("min", b.add(total, own), much)
    return total


def operations(block: Block, count_of: Callable[[Atom], float]) -> float:
    """The additions that one run of a block is worth, where `count_of` gives each trip count."""
    total = 0.0
    for statement in block.statements:
        inner = [operations(each, count_of) for each in statement.op.blocks()]
        match statement.op:
            case Prim() as prim:
                total += prim_cost(prim)
            case Par(count) | Loop(count):
                total += (UNKNOWN_TRIPS if count is None else count_of(count)) * (LOAD + sum(inner))
            case Call(function):
                total += function.traits.size
            case _:
                total += max(inner, default=LOAD)
    return total


# Code


def unrolled_size(block: Block) -> float:
    """The operations that `block` becomes with every loop unrolled; infinite if one cannot be."""
    return sum(map(statement_size, block.statements))


def statement_size(statement: Statement) -> float:
    op = statement.op
    if isinstance(op, Prim):
        return 1 if is_basic(op) else _MATH_FUNCTION_CODE
    if isinstance(op, Call):
        return op.function.traits.size  # a driver inlines it
    inner = sum(map(unrolled_size, op.blocks()))
    if not isinstance(op, Par | Loop):
        return inner + (_BRANCH_CODE if isinstance(op, If) and _has_loads(op) else 1)
    count = op.size if isinstance(op, Par) else op.count
    if not (isinstance(count, Const) and count.value <= SMALL_ARRAY):
        return inf
    return max(count.value, 1) * (inner + 1)


def _has_loads(branch: If) -> bool:
    return any(isinstance(s.op, Index) for block in branch.blocks() for s in block.statements)
