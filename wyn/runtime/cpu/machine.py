"""This machine's processor, and all use of llvmlite: LLVM IR to object code, and that to memory."""

from __future__ import annotations

import ctypes
import functools
from collections import defaultdict
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

from wyn import settings
from wyn.base.locks import ForkSafeLock
from wyn.errors import DeviceError, InternalError, Note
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


_idle_machines: defaultdict[tuple[str, str, int], list[Any]] = defaultdict(list)


def object_code(text: str, processor: Processor, *, optimizes: bool) -> bytes:
    """Several threads may call this at once: each has a context and a machine of its own."""
    binding, kind = llvm(), (processor.name, processor.features, 2 * optimizes)
    with _lock:
        machine = _idle_machines[kind].pop() if _idle_machines[kind] else _machine(*kind)
        context = binding.create_context()
        module = binding.parse_assembly(text, context)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        if settings.verifies():
            module.verify()
        if optimizes:
            _tidy(module, machine)
    code = _emit(module, machine)
    with _lock:
        module.close()
        context.close()
        _idle_machines[kind].append(machine)
    return code


def _tidy(module: Any, machine: Any) -> None:
    """The printer has shared, hoisted and vectorized already, so few passes are left to run."""
    options = llvm().create_pipeline_tuning_options(speed_level=2)
    with (
        llvm().create_pass_builder(machine, options) as builder,
        llvm().create_new_module_pass_manager() as passes,
    ):
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, builder)


def _emit(module: Any, machine: Any) -> bytes:
    """`emit_object`, which is most of a compile, without llvmlite's lock on all of LLVM."""
    library = llvm().ffi.lib
    with llvm().ffi.OutputString() as problem:
        buffer = library.LLVMPY_TargetMachineEmitToMemory._cfn(machine, module, 1, problem)
        if not buffer:
            raise InternalError(f"LLVM made no code: {problem}")
    with _lock:
        start, size = library.LLVMPY_GetBufferStart(buffer), library.LLVMPY_GetBufferSize(buffer)
        code = ctypes.string_at(start, size)
        library.LLVMPY_DisposeMemoryBuffer(buffer)
    return code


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
