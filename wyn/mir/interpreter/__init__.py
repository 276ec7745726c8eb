"""Runs MIR with NumPy: the oracle for every pass, and the back end when there is no adapter.

A `Par`'s body runs once for many indices together, each being a *lane*. Start at `values`, which
says how the lanes' values are held, and then read `statements`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from wyn.base.stack import deep_if_needed
from wyn.errors import RunError
from wyn.mir.interpreter.environment import Environment, Failure
from wyn.mir.interpreter.statements import OUT_OF_MEMORY, Preparer
from wyn.mir.interpreter.values import copied
from wyn.mir.nodes import Function

__all__ = ["run"]


@deep_if_needed
def run(function: Function, args: Sequence[Any]) -> list[Any]:
    """The function's results, as NumPy scalars and as arrays that share memory with nothing."""
    values = [
        np.asarray(arg, param.scalar.dtype)[()]
        for param, arg in zip(function.body.params, args, strict=True)
    ]
    try:
        with np.errstate(all="ignore"):
            results = Preparer().function(function).run(Environment(), values)
        return [copied(result) if result.ndim else result for result in results]
    except Failure as failure:
        raise RunError(failure.message, failure.site.user_span) from None
    except MemoryError:
        raise RunError(OUT_OF_MEMORY, function.site.user_span) from None
