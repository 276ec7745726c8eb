"""This machine's processor, and all use of llvmlite: LLVM IR to object code, and that to memory."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

from wyn import settings
from wyn.base.locks import ForkSafeLock
from wyn.errors import DeviceError, Note
from wyn.target import Processor, Target

MOST_CORES = 256
_LARGEST_ARRAY = 1 << 34  # bytes, as an adapter counts them. A limit on elements comes first.

_lock = ForkSafeLock()


@functools.cache
def is_installed() -> bool:
    return find_spec("llvmlite") is not None


@functools.cache
def llvm() -> Any:
    if not is_installed():
        raise DeviceError(
            "the cpu back end needs llvmlite", notes=[Note("pip install llvmlite", kind="help")]
        )
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding


@functools.cache
def _features() -> str:
    return str(llvm().get_host_cpu_features().flatten())


def current_target() -> Target:
    cores = min(settings.threads(), MOST_CORES)
    processor = Processor(
        llvm().get_host_cpu_name(), _features(), llvm().llvm_version_info[0], cores
    )
    return Target(
        storage_buffers=1 << 20,
        binding_bytes=_LARGEST_ARRAY,
        probes_loops=False,
        dispatch_work=0,
        processor=processor,
    )


def description() -> str:
    processor = current_target().processor
    assert processor is not None
    cores = f"{processor.cores} core{'s' * (processor.cores > 1)}"
    return f"this processor ({processor.name}), {cores} with vectors of {32 * processor.lanes} bits"


def _machine(name: str, features: str, level: int) -> Any:
    target = llvm().Target.from_triple(llvm().get_process_triple())
    return target.create_target_machine(name, features, level, jit=True)


_shared_machine = functools.cache(_machine)


def object_code(text: str, processor: Processor, *, optimizes: bool) -> bytes:
    """The printer has shared, hoisted and vectorized already, so few passes are left to run."""
    with _lock:
        binding = llvm()
        machine = _shared_machine(processor.name, processor.features, 2 * optimizes)
        with binding.create_context() as context, binding.parse_assembly(text, context) as module:
            module.triple, module.data_layout = machine.triple, str(machine.target_data)
            if settings.verifies():
                module.verify()
            if optimizes:
                options = binding.create_pipeline_tuning_options(speed_level=2)
                with (
                    binding.create_pass_builder(machine, options) as builder,
                    binding.create_new_module_pass_manager() as passes,
                ):
                    passes.add_sroa_pass()
                    passes.add_simplify_cfg_pass()
                    passes.run(module, builder)
            return bytes(machine.emit_object(module))


class Library:
    """Object code in memory, for as long as this lives."""

    def __init__(self, objects: Iterable[bytes]) -> None:
        with _lock:
            binding = llvm()
            self._engine = binding.create_mcjit_compiler(
                binding.parse_assembly(""), _machine("", "", 0)
            )
            for code in objects:
                self._engine.add_object_file(binding.ObjectFileRef.from_data(code))
            self._engine.finalize_object()

    def address(self, symbol: str) -> int:
        with _lock:
            return int(self._engine.get_global_value_address(symbol))

    def keep_for_ever(self) -> None:
        """Even past the interpreter's shutdown."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))


def define(symbol: str, address: int) -> None:
    with _lock:
        llvm().add_symbol(symbol, address)
