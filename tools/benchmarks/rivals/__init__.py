"""The same workloads in other array libraries."""

from importlib import import_module
from importlib.util import find_spec

from .library import Library

NAMES = ("numpy", "numba", "jax", "torch", "cupy")


def installed(names: list[str]) -> list[Library]:
    modules = (import_module(f"{__name__}.with_{name}") for name in names if find_spec(name))
    return [module.LIBRARY for module in modules]
