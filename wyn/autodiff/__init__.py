"""Takes MIR with derivatives, and gives MIR that computes them. Start at `driver`."""

from wyn.autodiff.driver import differentiate

__all__ = ["differentiate"]
