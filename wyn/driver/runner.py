"""Runs one entry on its back end, with the code for each call's size class."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from wyn import settings
from wyn.driver.units import (
    CompiledUnit,
    SourceUnit,
    Unit,
    target_from_data,
    target_to_data,
    unit_from_data,
)
from wyn.errors import ArgumentError, LoopCutError
from wyn.plan.nodes import Compiled
from wyn.runtime import device
from wyn.runtime.arrays import DeviceArray
from wyn.runtime.backends import Backend, announce_default, default_backend
from wyn.runtime.cpu import machine
from wyn.runtime.translate import translate_guard
from wyn.runtime.values import Arguments, on_host
from wyn.target import Target

if TYPE_CHECKING:
    from wyn.runtime.cpu.executor import Executable as NativeExecutable
    from wyn.runtime.gpu.executor import Executable as GpuExecutable
    from wyn.runtime.profiling import KernelTime

    Executable: TypeAlias = GpuExecutable | NativeExecutable

__all__ = ["Backend", "Runner"]

_NATIVE = object()  # what an entry's code is loaded for, if not for a session


class Runner:
    """`chosen_backend` and `chosen_target` are what the user asked for, if anything."""

    def __init__(
        self, unit: Unit, name: str, backend: Backend | None, target: Target | None
    ) -> None:
        self.unit, self.name, self.signature = unit, name, unit.signatures[name]
        self.chosen_backend, self.chosen_target = backend, target
        self._loops_cut = 0  # how often a loop in a kernel has proved too long
        self._loaded: list[tuple[Callable[..., bool], Executable]] = []
        self._loaded_for: object = None

    def to_data(self) -> dict[str, Any]:
        target = self.chosen_target and target_to_data(self.chosen_target)
        unit, backend = self.unit.to_data(), self.chosen_backend
        return {"unit": unit, "name": self.name, "backend": backend, "target": target}

    @staticmethod
    def from_data(data: dict[str, Any]) -> Runner:
        target = data["target"] and target_from_data(data["target"])
        return Runner(unit_from_data(data["unit"]), data["name"], data["backend"], target)

    @property
    def backend(self) -> Backend:
        has_wgsl = not isinstance(self.unit, SourceUnit) or bool(self.unit.links)
        wants_adapter = has_wgsl or self.chosen_target is not None
        return self.chosen_backend or default_backend(wants_adapter=wants_adapter)

    @property
    def target(self) -> Target:
        """What its shader is made for."""
        if self.chosen_target is not None:
            return self.chosen_target
        if self.backend == "gpu" and device.available():
            return device.current_target()
        return device.portable_target()

    @property
    def running_target(self) -> Target:
        """What code that only this runtime runs is made for."""
        is_native = self.backend == "cpu"
        return machine.current_target() if is_native else self._shader_target(is_watched=True)

    def ahead_of_time(self) -> Compiled:
        return self.unit.ahead_of_time(self.name, self._shader_target(is_watched=False))

    def _shader_target(self, *, is_watched: bool) -> Target:
        """Each loop that proves too long brings the next remedy."""
        target, cuts = self.target, self._loops_cut
        target = (
            replace(target, watches_loops=True, pauses_loops=cuts > 0) if is_watched else target
        )
        return replace(target, host_loops=True) if cuts > 1 else target

    def run(self, arguments: Arguments) -> list[Any]:
        """The result's leaves."""
        if not self._loaded and self.backend == "interp":
            return self._interpret(arguments)
        return self.with_remedies(lambda: self.executable(arguments).call(arguments))

    def with_remedies(self, attempt: Callable[[], list[Any]]) -> list[Any]:
        """Try again, for another `running_target`, each time that a loop proves too long."""
        while True:
            cuts = self._loops_cut
            try:
                return attempt()
            except LoopCutError:
                if cuts > 1 or isinstance(self.unit, CompiledUnit):
                    raise
                self._loops_cut = max(self._loops_cut, cuts + 1)  # Other threads may be ahead.

    def profile(self, arguments: Arguments) -> list[KernelTime]:
        if self.chosen_backend == "interp":
            raise ArgumentError(
                "the interpreter has no kernels to time; use the gpu or cpu back end"
            )
        executable = self.executable(arguments)
        if self._loaded_for is _NATIVE:
            return cast("NativeExecutable", executable).profile(arguments)
        from wyn.runtime.gpu.profiling import profile

        return profile(cast("GpuExecutable", executable), arguments)

    def executable(self, arguments: Arguments) -> Executable:
        """An entry that has once run natively goes on doing so, and asks no setting again."""
        inputs = (*arguments.sizes, *arguments.leaves)
        if self._loaded_for is not _NATIVE:
            is_native = not self._loaded and self.backend == "cpu"
            state = (
                _NATIVE if is_native else (device.session(), settings.schedule(), self._loops_cut)
            )
            if self._loaded_for != state:
                self._loaded, self._loaded_for = [], state
        loaded = self._loaded
        for admits, executable in loaded:
            if admits(*inputs):
                return executable
        target = (
            machine.current_target()
            if self._loaded_for is _NATIVE
            else self._shader_target(is_watched=True)
        )
        compiled = self.unit.for_call(self.name, target, inputs)
        executable = self.load(compiled, self.name, target)
        loaded.append((translate_guard(compiled.guard), executable))
        return executable

    def load(self, compiled: Compiled, name: str, target: Target) -> Executable:
        if target.processor is None:
            from wyn.runtime.gpu.executor import Executable

            return Executable(device.session(), compiled, name, self.chosen_target)
        from wyn.driver import native

        if self.chosen_backend is None:
            announce_default("cpu")
        return native.load(compiled, name, target.processor)

    def _interpret(self, arguments: Arguments) -> list[Any]:
        from wyn.mir import interpreter

        if self.chosen_backend is None:
            device.announce_fallback()
        results = interpreter.run(self.unit.function(self.name), on_host(arguments))
        # The interpreter may give views of its arguments and constants.
        copies = [np.array(result, order="C")[()] for result in results]
        if arguments.on_device:
            return [DeviceArray.of(copy) if copy.ndim else copy for copy in copies]
        return copies
