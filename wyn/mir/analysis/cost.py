"""Rough costs of operations, in units of one addition."""

from __future__ import annotations

from wyn.mir.nodes import Block, Check, If, Index, Op, Par, Prim, Reshape
from wyn.mir.sizes import is_index_arithmetic

LOAD = 2.0
INDEXING = 0.125
_MATH_FUNCTION = 8.0
_SIMPLE = frozenset(
    (
        *("add", "sub", "mul", "neg", "abs", "min", "max", "and", "or", "xor", "not", "shl"),
        *("shr", "ushr", "eq", "ne", "lt", "le", "select", "convert", "bitcast", "fma", "floor"),
    )
)


def prim_cost(prim: Prim) -> float:
    if is_index_arithmetic(prim.name, prim.args):
        return INDEXING
    return 1.0 if prim.name in _SIMPLE else _MATH_FUNCTION / (2 if prim.name == "div" else 1)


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
