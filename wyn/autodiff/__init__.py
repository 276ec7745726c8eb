"""Forward and reverse derivatives, as passes from MIR to MIR. Start at `driver`."""

from wyn.autodiff.driver import differentiate

__all__ = ["differentiate"]
