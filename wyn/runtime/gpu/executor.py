"""Runs an entry's plan on a device."""

from __future__ import annotations

import base64
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from wyn.base.array_names import TOO_LONG
from wyn.base.scalars import U32, Scalar
from wyn.base.signature import leaves
from wyn.errors import CompileError, DeviceError, Location, Note
from wyn.plan.nodes import Alloc, CheckInfo, Compiled, Dispatch, EntryPlan, KernelInfo
from wyn.runtime.arrays import DeviceArray
from wyn.runtime.faults import RECORD_BYTES, check_error, decode, unpack
from wyn.runtime.gpu.commands import BindingLayout
from wyn.runtime.gpu.fault_log import Outcome
from wyn.runtime.gpu.rehearsal import Rehearsal
from wyn.runtime.gpu.session import DRIVER_ERRORS, Contents, Session, Stored
from wyn.runtime.limits import device_bytes, too_large
from wyn.runtime.pool import Lease, PooledBuffer
from wyn.runtime.translate import translate, uniform_layout
from wyn.runtime.values import Arguments
from wyn.target import Target

_FIRST_CAPACITY = 64


@dataclass(slots=True, eq=False)
class LoadedKernel:
    """One of the shader's kernels, as it is used at one place in the source."""

    name: str
    label: str
    location: Location | None
    can_fault: bool
    layout: BindingLayout
    pipeline: Any = None  # found at the first dispatch


class _ScratchTooSmall(Exception):
    """A capacity has been raised, and the call must run again."""


class Executable:
    """An entry, loaded on one device."""

    def __init__(
        self, session: Session, compiled: Compiled, name: str, target: Target | None = None
    ) -> None:
        """No array may be larger than `target` allows, even if the device would take it."""
        entry = compiled.entries[name]
        _refuse_unrunnable(entry, session)
        signature = entry.signature
        self.session, self.checks = session, entry.checks
        self.limit = min(session.binding_bytes, (target or session).binding_bytes)
        self.may_run_again = any(_is_curable(check, session) for check in self.checks)
        self.state_bytes = -(-4 * int(entry.state_words) // 16) * 16
        self.parameters = [
            (f"`{name}`", leaf.scalar)
            for name, type_ in signature.parameters
            for leaf in leaves(type_)
        ]
        self.results = leaves(signature.result)
        self.capacities: dict[int, int] = {}
        self.pipelines: dict[str, Any] = {}
        self._kernels: dict[tuple[str, Location | None], LoadedKernel] = {}
        self.function = session.perform(
            lambda: translate(entry, lambda step: self._kernel(step, entry.kernels[step.kernel]))
        )
        self._rehearsal = Rehearsal(self.parameters, self.limit, session.interrupts)
        self._wgsl = compiled.wgsl
        self._module: Any = None
        self._constants: dict[Alloc, Lease] = {}

    def call(
        self, arguments: Arguments, start: Callable[[Executable], Run] | None = None
    ) -> list[Any]:
        """The result's leaves. `start` makes each attempt's `Run`."""
        session = self.session
        inputs = arguments.leaves
        if arguments.on_device:
            inputs = [
                leaf.stored(session, name) if type(leaf) is DeviceArray else leaf
                for leaf, (name, _) in zip(inputs, self.parameters, strict=True)
            ]

        def work() -> list[Any]:
            self._rehearsal.check(self.function, arguments.sizes, arguments.leaves)
            inherited = bool(self.capacities)
            while True:
                run = (start or Run)(self)
                try:
                    return run.execute(arguments.sizes, inputs, arguments.on_device)
                except _ScratchTooSmall:
                    session.faults.distrust_state()
                except DeviceError:
                    # An earlier call's capacities may be what made an array too large.
                    self.capacities.clear()
                    if not inherited or session.lost:
                        raise
                    inherited = False
                    session.faults.distrust_state()
                finally:
                    run.release()

        return session.perform(work)

    def compile(self, kernel: LoadedKernel) -> Any:
        device = self.session.device
        try:
            if self._module is None:
                self._module = device.create_shader_module(code=self._wgsl)
            if kernel.name not in self.pipelines:
                self.pipelines[kernel.name] = device.create_compute_pipeline(
                    layout=kernel.layout.pipeline,
                    compute={"module": self._module, "entry_point": kernel.name},
                )
        except DRIVER_ERRORS as error:
            self.session.notice(error)
            notes = [Note(str(error).strip())]
            raise DeviceError("the adapter refused the shader", kernel.location, notes) from error
        kernel.pipeline = self.pipelines[kernel.name]
        return kernel.pipeline

    def constant(self, allocation: Alloc, data: str) -> Lease:
        """The block that holds an `alloc` step's data, for every call."""
        if allocation not in self._constants:
            session = self.session
            words = np.frombuffer(base64.b64decode(data), np.uint32)
            session.commands.flush()
            block = session.upload(words, U32, allocation.name)
            lease = Lease(session.pool, block)
            session.commands.flush()
            self._constants[allocation] = lease
        return self._constants[allocation]

    def _kernel(self, step: Dispatch, info: KernelInfo) -> LoadedKernel:
        name, location = step.kernel, step.location or info.location
        if (name, location) not in self._kernels:
            layout = self.session.commands.layout(tuple(info.buffers), uniform_layout(info).size)
            kernel = LoadedKernel(name, info.label or name, location, info.can_fault, layout)
            self._kernels[name, location] = kernel
        return self._kernels[name, location]


def _is_curable(check: CheckInfo, session: Session) -> bool:
    """Whether the call runs again if this fails. Only an old driver can fail the probe for cuts."""
    is_probe = check.kind == "device" and check.message != TOO_LONG
    return session.cuts_loops if is_probe else check.kind != "run"


def _refuse_unrunnable(entry: EntryPlan, session: Session) -> None:
    for extern in entry.unlinked:
        raise CompileError(
            f"the extern `{extern.name}` has no linked body",
            extern.location,
            [Note('supply its WGSL with link=["FILE.wgsl"] or --link FILE.wgsl', kind="help")],
        )
    for feature in entry.features:
        if session.device.features.isdisjoint((feature, f"shader-{feature}")):
            reason = "WYN_PORTABLE rules out" if session.portable else "this adapter lacks"
            raise DeviceError(
                f"the program uses {feature}, which {reason}",
                notes=[Note("use f32, or the interp back end", kind="help")],
            )


class Run:
    """One attempt at a call. The translated plan calls the methods that are named after steps."""

    def __init__(self, executable: Executable) -> None:
        self.executable = executable
        self.session = executable.session
        self.commands = self.session.commands
        self.interrupts = self.session.interrupts
        self._owned: set[PooledBuffer] = set()
        self._leases: dict[PooledBuffer, Lease] = {}
        self._sources: list[Outcome] = []
        self._unchecked = False  # whether a kernel may have faulted since the last look

    def execute(self, sizes: Sequence[int], inputs: Sequence[Any], on_device: bool) -> list[Any]:
        executable, session = self.executable, self.session
        session.pool.begin_call()
        self.commands.begin_call(executable.state_bytes)
        self._sources = [one.outcome for one in inputs if type(one) is Stored and one.outcome]
        session.faults.begin_call(self._sources)
        registers = map(self._input, inputs, executable.parameters)
        outputs = executable.function(self, *sizes, *registers)
        arrays = [
            (output[0], leaf.scalar, output[1])
            for output, leaf in zip(outputs, executable.results, strict=True)
            if leaf.shape
        ]
        results = iter(self._leave_on_device(arrays) if on_device else self._wait(0, arrays)[1])
        return [
            next(results) if leaf.shape else leaf.scalar.dtype.type(output)
            for output, leaf in zip(outputs, executable.results, strict=True)
        ]

    def release(self) -> None:
        while self._owned:
            self.session.pool.give(self._owned.pop())
        self._leases.clear()

    def dispatch(
        self, kernel: LoadedKernel, groups: int, blocks: tuple[PooledBuffer, ...], uniforms: bytes
    ) -> None:
        self.commands.dispatch(self.prepare(kernel), kernel.layout, groups, blocks, uniforms)

    def prepare(self, kernel: LoadedKernel) -> Any:
        """The pipeline of a kernel that is about to run."""
        if kernel.can_fault:
            self._unchecked = True
        return kernel.pipeline or self.executable.compile(kernel)

    def allocate(
        self, step: Alloc, shape: tuple[int, ...], old: PooledBuffer | None, is_written: bool
    ) -> PooledBuffer:
        if device_bytes(step.type, shape) > self.executable.limit:
            self._wait()  # A fault in an earlier kernel may be the cause.
            raise too_large(step.name, step.type, shape, self.executable.limit, step.location)
        self.drop(old)
        source = None
        if step.data is not None:
            source = self._borrow(self.executable.constant(step, step.data))
            if not is_written:
                return source
        try:
            block = self.session.allocate(step.type, shape, step.name)
        except DeviceError as error:
            error.location = step.location
            if not self.session.lost:
                self._wait()  # A fault in an earlier kernel may be the cause.
            raise
        self._owned.add(block)
        if source is not None:
            self.copy(source, block, 0, 0, step.type.words * math.prod(shape))
        return block

    def keep(self, block: PooledBuffer | None) -> None:
        if block is not None:
            block.references += 1

    def drop(self, block: PooledBuffer | None) -> None:
        if block is not None:
            block.references -= 1
            if not block.references:
                self._owned.remove(block)
                self.session.pool.give(block)

    def unshare(self, block: PooledBuffer, words: int) -> PooledBuffer:
        if block.references == 1:
            return block
        duplicate = self.session.allocate(U32, [words], "a copy")
        self._owned.add(duplicate)
        self.copy(block, duplicate, 0, 0, words)
        self.drop(block)
        return duplicate

    def copy(
        self, source: PooledBuffer, to: PooledBuffer, from_word: int, to_word: int, words: int
    ) -> None:
        if words and source is to:  # WebGPU cannot copy within one buffer.
            between = self.session.allocate(U32, [words], "a copy")
            self._owned.add(between)
            self.copy(source, between, from_word, 0, words)
            self.copy(between, to, 0, to_word, words)
            self.drop(between)
        elif words:
            self.commands.copy(source.buffer, 4 * from_word, to.buffer, 4 * to_word, 4 * words)

    def read(self, words: Sequence[int], types: Sequence[Scalar]) -> list[Any]:
        places = list(zip(words, types, strict=True))
        state, _ = self._wait(4 * max((word + scalar.words for word, scalar in places), default=1))
        return [unpack(scalar, state, 4 * word) for word, scalar in places]

    def capacity(self, check: int) -> int:
        return self.executable.capacities.get(check, _FIRST_CAPACITY)

    def fail(self, check: int, args: Sequence[Any]) -> NoReturn:
        self._wait()
        self._raise_check(check, args)

    def _input(self, value: Any, parameter: tuple[str, Any]) -> Any:
        if type(value) is Stored:
            return self._borrow(value.lease)
        if not value.shape:
            return value.item()
        name, scalar = parameter
        # Only the plan refers to this copy, so it may be updated in place and freed early.
        block = self.session.upload(value, scalar, name)
        self._owned.add(block)
        return block

    def _borrow(self, lease: Lease) -> PooledBuffer:
        self._leases[lease.block] = lease
        return lease.block

    def _leave_on_device(self, arrays: Sequence[Contents]) -> list[Any]:
        session = self.session
        if self._unchecked and self.executable.may_run_again:
            self._wait()
        checks = self.executable.checks if self._unchecked else ()
        outcome = session.faults.end_call(checks, self._sources)
        for block, _, _ in arrays:
            if block in self._owned:
                self._owned.remove(block)
                self._borrow(Lease(session.pool, block))
        return [
            DeviceArray(scalar, shape, Stored(session, self._leases[block], outcome))
            for block, scalar, shape in arrays
        ]

    def _wait(
        self, state_bytes: int = 0, arrays: Sequence[Contents] = ()
    ) -> tuple[bytes, list[Any]]:
        """Read from the device, and raise any fault that comes before this point."""
        unchecked, self._unchecked = self._unchecked, False
        state_bytes = max(state_bytes, RECORD_BYTES if unchecked else 0)
        state, results = self.session.download(state_bytes, arrays)
        self.session.faults.raise_from(self._sources)
        if unchecked and (failed := decode(state, self.executable.checks)):
            self._raise_check(*failed)
        self.session.faults.raise_unreported(only_orphans=True)
        return state, results

    def _raise_check(self, number: int, args: Sequence[Any]) -> NoReturn:
        check = self.executable.checks[number]
        if check.kind == "scratch":
            needed = max(args[0], 2 * self.capacity(number))
            if needed > 2**31 - 1:
                message = "an array inside a kernel is too large for the device"
                raise DeviceError(message, check.location)
            self.executable.capacities[number] = needed
            raise _ScratchTooSmall
        raise check_error(check, args)
