"""Records commands, submits them in batches, and waits for them."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from wyn.runtime.gpu.interrupts import Interrupts
from wyn.runtime.gpu.native import finishes_soon, resolves_within, stop_releasing
from wyn.runtime.pool import PooledBuffer

STORAGE_USAGE = "STORAGE|COPY_SRC|COPY_DST"
_UNIFORM_BYTES = 256 << 10
_STATE_BYTES = 4 << 10
_MAX_BIND_GROUPS = 4096
_FIRST_BATCH, _LARGEST_BATCH = 64, 512  # dispatches and copies
_BATCH_SECONDS = 0.1
_EXIT_SECONDS = 2.0


@dataclass(frozen=True, slots=True, eq=False)
class BindingLayout:
    """The bindings of a kernel. Kernels that agree on them share one, and its bind groups."""

    bind_group: Any
    pipeline: Any
    uniform_bytes: int


class Commands:
    """The open command buffer, and the uniform and state buffers that every kernel binds."""

    def __init__(self, device: Any, interrupts: Interrupts) -> None:
        self.device = device
        self.queue = device.queue
        self.state = device.create_buffer(size=_STATE_BYTES, usage=STORAGE_USAGE)
        self.submitted = 0  # counts command buffers, as does `completed`
        self.completed = 0
        self._interrupts = interrupts
        self._uniforms = _Uniforms(device)
        self._layouts: dict[tuple[tuple[str, ...], int], BindingLayout] = {}
        self._bind_groups: dict[tuple[BindingLayout, tuple[PooledBuffer, ...]], Any] = {}
        self._encoder: Any = None
        self._pass: Any = None
        self._pipeline: Any = None
        self._batch = self._room = _FIRST_BATCH
        self._last_batch = 0
        self._unfinished: tuple[Any, Any] | None = None  # a promise, and the buffer it maps

    def begin_call(self, state_bytes: int) -> None:
        self._batch = self._room = _FIRST_BATCH
        self._last_batch = 0
        if state_bytes > self.state.size:
            self.state = self.device.create_buffer(size=2 * state_bytes, usage=STORAGE_USAGE)
            self._bind_groups.clear()

    def layout(self, kinds: tuple[str, ...], uniform_bytes: int) -> BindingLayout:
        if (kinds, uniform_bytes) not in self._layouts:
            buffers: list[dict[str, Any]] = [{"type": "uniform", "has_dynamic_offset": True}]
            buffers += [{"type": kind} for kind in ("storage", *kinds)]
            group = self.device.create_bind_group_layout(
                entries=[
                    {"binding": binding, "visibility": "COMPUTE", "buffer": buffer}
                    for binding, buffer in enumerate(buffers)
                ]
            )
            pipeline = self.device.create_pipeline_layout(bind_group_layouts=[group])
            self._layouts[kinds, uniform_bytes] = BindingLayout(group, pipeline, uniform_bytes)
        return self._layouts[kinds, uniform_bytes]

    def dispatch(
        self,
        pipeline: Any,
        layout: BindingLayout,
        groups: int,
        blocks: tuple[PooledBuffer, ...],
        uniforms: bytes,
        timestamps: dict[str, Any] | None = None,
    ) -> None:
        """Record a dispatch. With `timestamps`, it begins a pass of its own."""
        if not self._room:
            self._submit_batch()
        self._room -= 1
        offset = self._uniforms.offsets.get(uniforms)
        if offset is None:
            if not self._uniforms.has_room(uniforms):
                self.flush()
                self._uniforms.reset()
            offset = self._uniforms.add(uniforms)
        bind_group = self._bind_groups.get((layout, blocks)) or self._bind(layout, blocks)
        if self._pass is None or timestamps:
            self._pass = self.encoder().begin_compute_pass(timestamp_writes=timestamps)
        if pipeline is not self._pipeline:
            self._pass.set_pipeline(pipeline)
            self._pipeline = pipeline
        self._pass.set_bind_group(0, bind_group, offset)
        self._pass.dispatch_workgroups(groups)

    def copy(self, source: Any, start: int, target: Any, offset: int, size: int) -> None:
        if not self._room:
            self._submit_batch()
        self._room -= 1
        self.encoder().copy_buffer_to_buffer(source, start, target, offset, size)

    def encoder(self) -> Any:
        """The command encoder, outside any pass."""
        if self._pass is not None:
            self._pass.end()
            self._pass = self._pipeline = None
        elif self._encoder is None:
            self._encoder = self.device.create_command_encoder()
        return self._encoder

    def flush(self) -> None:
        if self._encoder is not None:
            finished = self.encoder().finish()
            self._encoder = None
            self._uniforms.write()
            self.queue.submit([finished])
            self.submitted += 1
            self._room = self._batch

    def abandon(self) -> None:
        """Forget whatever has not been submitted."""
        self._encoder = self._pass = self._pipeline = None
        self._uniforms.reset()

    def wait(self) -> None:
        """Wait for all that has been submitted."""
        if self.completed < self.submitted and not finishes_soon(self.device):
            self._await(self.queue.on_submitted_work_done_async(), None)
        self.completed = self.submitted

    @contextmanager
    def mapped(self, buffer: Any, mode: str, size: int) -> Iterator[Any]:
        """Wait for the submitted commands that use `buffer`, and map its first `size` bytes."""
        self._unfinished = buffer.map_async(mode, 0, size), buffer
        finishes_soon(self.device)
        self._await(*self._unfinished)
        try:
            yield buffer
        finally:
            buffer.unmap()

    def recover(self) -> None:
        """Finish a wait that was interrupted, so that its buffer can be used again."""
        if self._unfinished is not None:
            promise, buffer = self._unfinished
            self._await(promise, buffer)
            if buffer is not None:
                buffer.unmap()

    def leave(self) -> None:
        """At exit, give up on work that was interrupted, if it does not end soon."""
        if self._unfinished and not resolves_within(self._unfinished[0], _EXIT_SECONDS):
            stop_releasing()

    def _await(self, promise: Any, buffer: Any) -> None:
        # This also keeps the promise alive: the driver would crash calling back into a dead one.
        self._unfinished = promise, buffer
        self._interrupts.wait(promise)
        self._unfinished = None

    def _submit_batch(self) -> None:
        """Keep one batch running while the next is recorded, short enough for Ctrl-C to stop."""
        if self._last_batch:
            start = time.perf_counter()
            self.wait()
            slow = time.perf_counter() - start > _BATCH_SECONDS
            self._batch = max(self._batch // 2, 1) if slow else min(self._batch * 2, _LARGEST_BATCH)
        self.flush()
        self._room = self._batch
        self._last_batch = self.submitted

    def _bind(self, layout: BindingLayout, blocks: tuple[PooledBuffer, ...]) -> Any:
        if len(self._bind_groups) >= _MAX_BIND_GROUPS:
            self.flush()  # The open pass may still need them.
            self._bind_groups.clear()
        uniforms = {"buffer": self._uniforms.buffer, "offset": 0, "size": layout.uniform_bytes}
        resources = [uniforms, self.state, *(block.buffer for block in blocks)]
        group = self._bind_groups[layout, blocks] = self.device.create_bind_group(
            layout=layout.bind_group,
            entries=[{"binding": slot, "resource": item} for slot, item in enumerate(resources)],
        )
        return group


class _Uniforms:
    """Every recent set of uniforms, each at its own offset, so that repeats need no write."""

    def __init__(self, device: Any) -> None:
        self.buffer = device.create_buffer(size=_UNIFORM_BYTES, usage="UNIFORM|COPY_DST")
        self.offsets: dict[bytes, tuple[int]] = {}
        self._queue = device.queue
        self._alignment: int = device.limits["min-uniform-buffer-offset-alignment"]
        self._written = 0
        self._unwritten = bytearray()

    def has_room(self, data: bytes) -> bool:
        return self._written + len(self._unwritten) + len(data) <= _UNIFORM_BYTES

    def add(self, data: bytes) -> tuple[int]:
        offset = self.offsets[data] = (self._written + len(self._unwritten),)
        self._unwritten += data + bytes(-len(data) % self._alignment)
        return offset

    def write(self) -> None:
        if self._unwritten:
            self._queue.write_buffer(self.buffer, self._written, self._unwritten)
            self._written += len(self._unwritten)
            self._unwritten = bytearray()

    def reset(self) -> None:
        self.offsets.clear()
        self._written = 0
        self._unwritten = bytearray()
