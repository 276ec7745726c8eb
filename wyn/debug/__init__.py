"""Makes a program stop at its first NaN, and print its traces, by adding checks to its MIR."""

from __future__ import annotations

from wyn.autodiff import differentiate
from wyn.debug.watchers import GradientWatcher, ProgramWatcher
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import Function

__all__ = ["instrument"]


def instrument(entry: Function) -> Function:
    """Takes MIR as it was specialized for debugging, and gives it without calls or derivatives."""
    watched = remove_dead_code(ProgramWatcher(entry.site).function(entry))
    differentiated = differentiate(watched)
    return remove_dead_code(GradientWatcher(entry.site).function(differentiated))
