"""Prints fused MIR of constant sizes as a StableHLO module. Start at `tensors`, then `walker`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from wyn.base.scalars import I32
from wyn.mir.nodes import Function
from wyn.targets.stablehlo.code import Code, types
from wyn.targets.stablehlo.tensors import Tensors, Value
from wyn.targets.stablehlo.walker import Walker


def print_module(name: str, function: Function, sizes: Sequence[int]) -> str:
    """`main` takes the function's parameters after the first, which are these `sizes`."""
    code = Code()
    tensors = Tensors(code)
    walker, params = Walker(tensors), function.body.params
    constants = [tensors.constant(I32, size) for size in sizes]
    walker.bind(params[: len(sizes)], constants)
    inputs = [code.fresh(leaf.scalar, walker.shape(leaf)) for leaf in params[len(sizes) :]]
    results = [x.tensor for x in walker.block(function.body, [*constants, *map(Value, inputs)])]
    walker.require_unpadded(function.body.results)
    declared = ", ".join(f"{tensor.name}: {tensor.type}" for tensor in inputs)
    return "\n".join(
        [
            "// Written by wync",
            f"module @{re.sub('[^A-Za-z0-9_]', '_', name)} {{",
            f"  func.func public @main({declared}) -> ({types(results)}) {{",
            *code.lines(results, indent="    "),
            "  }",
            "}\n",
        ]
    )
