"""Wyn: a pure array language, compiled to fused, parallel WGSL.

The API loads on first use, so that tools which need only the front end start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wyn import released
from wyn.errors import (
    ArgumentError,
    CompileError,
    CompileWarning,
    DataWarning,
    DeviceError,
    Error,
    InternalError,
    RunError,
)

if TYPE_CHECKING:
    from wyn.api.bridges import to_jax, to_torch
    from wyn.api.gradients import GradientError, check_grad
    from wyn.api.program import Definition, Entry, Program, compile, load, load_compiled
    from wyn.api.transformations import grad, jacobian, jvp, value_and_grad, vjp, vmap
    from wyn.api.trees import ravel
    from wyn.data.python_values import load_data, save_data
    from wyn.runtime import synchronize
    from wyn.runtime.arrays import DeviceArray, to_device
    from wyn.runtime.variant import Variant

__version__ = "0.1.0"

released.install()

__all__ = [
    "ArgumentError",
    "CompileError",
    "CompileWarning",
    "DataWarning",
    "Definition",
    "DeviceArray",
    "DeviceError",
    "Entry",
    "Error",
    "GradientError",
    "InternalError",
    "Program",
    "RunError",
    "Variant",
    "check_grad",
    "compile",
    "grad",
    "jacobian",
    "jvp",
    "load",
    "load_compiled",
    "load_data",
    "ravel",
    "save_data",
    "synchronize",
    "to_device",
    "to_jax",
    "to_torch",
    "value_and_grad",
    "vjp",
    "vmap",
]

_HOMES = {
    "wyn.api.program": ("Definition", "Entry", "Program", "compile", "load", "load_compiled"),
    "wyn.api.transformations": ("grad", "jacobian", "jvp", "value_and_grad", "vjp", "vmap"),
    "wyn.api.bridges": ("to_jax", "to_torch"),
    "wyn.api.trees": ("ravel",),
    "wyn.data.python_values": ("load_data", "save_data"),
    "wyn.runtime": ("runtime", "synchronize"),
    "wyn.runtime.arrays": ("DeviceArray", "to_device"),
    "wyn.api.gradients": ("GradientError", "check_grad"),
    "wyn.runtime.variant": ("Variant",),
}


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext wyn` calls."""
    from wyn.editor.notebook import install

    install(shell)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                module = import_module(home)
                if name not in globals():  # Importing a subpackage has already bound its name.
                    globals()[name] = getattr(module, name)
                return globals()[name]
        raise AttributeError(f"module 'wyn' has no attribute {name!r}")
