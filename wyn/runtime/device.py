"""Finds adapters, chooses one, and keeps the session that is open on it."""

from __future__ import annotations

import atexit
import functools
import glob
import os
import re
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from wyn import settings
from wyn.errors import DeviceError, Note
from wyn.target import Family, Target

if TYPE_CHECKING:
    from wyn.runtime.gpu.session import Session

# wgpu grants the adapter's own limits unless it is asked for these, WebGPU's defaults.
PORTABLE_LIMITS = {
    "max-bind-groups": 4,
    "max-buffer-size": 256 << 20,
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-compute-workgroup-size-y": 256,
    "max-compute-workgroup-size-z": 64,
    "max-compute-workgroup-storage-size": 16 << 10,
    "max-compute-workgroups-per-dimension": 65535,
    "max-storage-buffer-binding-size": 128 << 20,
    "max-storage-buffers-per-shader-stage": 8,
    "max-uniform-buffer-binding-size": 64 << 10,
    "min-storage-buffer-offset-alignment": 256,
    "min-uniform-buffer-offset-alignment": 256,
}
_MAX_BINDING_BYTES = (2 << 30) - 256  # Byte offsets must fit a signed word.
# Metal has 31 slots, whatever the limit says. The uniforms take one, and wgpu's sizes another.
_MAX_STORAGE_BUFFERS = 29
_OPTIONAL_FEATURES = {
    "shader-f16",
    "shader-f64",
    "shader-int64",
    "shader-float32-atomic",
    "subgroup",
    "timestamp-query",
}
_FASTEST_FIRST = ("DiscreteGPU", "IntegratedGPU", "VirtualGPU", "Unknown", "CPU")
_DISPATCH_WORK = {"DiscreteGPU": 1 << 36, "CPU": 1 << 31}
_ADVICE = "install your GPU's driver, or a software one (Debian: apt install mesa-vulkan-drivers)"

_lock = threading.RLock()
_sessions: dict[tuple[str, bool], Session] = {}
_owner: int | None = None  # the process that loaded the drivers


@dataclass(frozen=True, slots=True)
class AdapterDescription:
    """`description` is the text in which WYN_ADAPTER is sought."""

    description: str
    kind: str
    backend: str
    features: tuple[str, ...]
    limits: dict[str, int]
    in_use: bool


def describe_adapters() -> list[AdapterDescription]:
    """Every adapter, fastest first."""
    chosen = _choose(settings.adapter()) if _matching(settings.adapter()) else None
    return [
        AdapterDescription(
            description=_description(adapter),
            kind=adapter.info["adapter_type"],
            backend=adapter.info["backend_type"],
            features=tuple(sorted(adapter.features)),
            limits={name: adapter.limits[name] for name in PORTABLE_LIMITS},
            in_use=adapter is chosen,
        )
        for adapter in _adapters()
    ]


def available() -> bool:
    """Whether programs go to a device by default. Naming an adapter rules out any fallback."""
    return bool(settings.adapter() or _adapters())


def has_hardware() -> bool:
    """Whether there is a GPU that is no software adapter."""
    return not all(map(_is_software, _adapters()))


@functools.cache
def announce_fallback() -> None:
    print(f"wyn: no GPU adapter, so using the slow interpreter; {_ADVICE}", file=sys.stderr)


def portable_target() -> Target:
    """The target when no adapter is consulted."""
    return Target(settings.schedule() or Family.GPU)


def current_target() -> Target:
    """The target for the adapter in use. Finding it opens no device."""
    return target_of(_choose(settings.adapter()), settings.portable(), settings.schedule())


def target_of(adapter: Any, portable: bool, family: Family | None) -> Target:
    family = family or (Family.CPU if _is_software(adapter) else Family.GPU)
    limits = _limits(adapter, portable)
    largest = min(limits["max-storage-buffer-binding-size"], limits["max-buffer-size"])
    return Target(
        family=family,
        storage_buffers=min(limits["max-storage-buffers-per-shader-stage"], _MAX_STORAGE_BUFFERS),
        binding_bytes=min(largest, _MAX_BINDING_BYTES) // 16 * 16,
        pairs_words=family is Family.CPU and not portable and "shader-int64" in adapter.features,
        subgroups=not portable and "subgroup" in adapter.features,
        float_atomics=not portable and "shader-float32-atomic" in adapter.features,
        probes_loops=_cuts_loops(adapter),
        dispatch_work=_DISPATCH_WORK.get(adapter.info["adapter_type"], Target().dispatch_work),
    )


def session() -> Session:
    """The session for the present settings, opened anew if its device was lost."""
    key = settings.adapter(), settings.portable()
    found = _sessions.get(key)
    if found is not None and not found.lost:
        return found
    with _lock:
        if key not in _sessions or _sessions[key].lost:
            _sessions[key] = _open(_choose(key[0]), portable=key[1])
        return _sessions[key]


def open_sessions() -> list[Session]:
    return [session for session in list(_sessions.values()) if not session.lost]


def refuse_after_fork() -> None:
    if _owner not in (None, os.getpid()):
        raise DeviceError(
            "the device cannot be used in a process forked from one that has used it",
            notes=[Note('start workers with multiprocessing.get_context("spawn")', kind="help")],
        )


def _open(adapter: Any, portable: bool) -> Session:
    from wyn.runtime.gpu.session import DRIVER_ERRORS, Session

    # A discrete GPU would run slowly from memory that the host can map.
    shared = {"mappable-primary-buffers"} if _is_software(adapter) else set()
    features = set() if portable else (_OPTIONAL_FEATURES | shared) & set(adapter.features)
    try:
        device = adapter.request_device_sync(
            required_features=sorted(features), required_limits=_limits(adapter, portable)
        )
        return Session(device, portable, target_of(adapter, portable, None), _cuts_loops(adapter))
    except DRIVER_ERRORS as error:
        raise DeviceError(f"cannot open {_description(adapter)}: {error}") from error


def _limits(adapter: Any, portable: bool) -> dict[str, int]:
    if not portable:
        return {name: adapter.limits[name] for name in PORTABLE_LIMITS}
    return {
        name: (min if name.startswith("max") else max)(default, adapter.limits[name])
        for name, default in PORTABLE_LIMITS.items()
    }


def _choose(text: str) -> Any:
    if matching := _matching(text):
        twins = [adapter for adapter in matching if _model(adapter) == _model(matching[0])]
        return twins[_worker_number() % len(twins)] if len(twins) > 1 else twins[0]
    if not _adapters():
        raise DeviceError("no GPU adapter was found", notes=[Note(_ADVICE, kind="help")])
    notes = [Note(f"there is {_description(adapter)}") for adapter in _adapters()]
    raise DeviceError(f"no adapter matches WYN_ADAPTER={text}", notes=notes)


def _matching(text: str) -> list[Any]:
    return [adapter for adapter in _adapters() if text.lower() in _description(adapter).lower()]


@functools.cache
def _worker_number() -> int:
    """What spreads the Dask workers of a machine over its identical cards. It is 0 elsewhere."""
    if "distributed" not in sys.modules:
        return 0
    try:
        name = sys.modules["distributed"].get_worker().name
    except ValueError:
        return 0
    return int(re.findall(r"\d+", f"0 {name}")[-1])


def _description(adapter: Any) -> str:
    """Identical cards are numbered, so that each can be chosen."""
    twins = [other for other in _adapters() if _model(other) == _model(adapter)]
    return _model(adapter) + (f" #{twins.index(adapter) + 1}" if len(twins) > 1 else "")


def _model(adapter: Any) -> str:
    driver = adapter.info["description"]
    return f"{adapter.summary}, {driver}" if driver else str(adapter.summary)


def _is_software(adapter: Any) -> bool:
    return bool(adapter.info["adapter_type"] == "CPU")


def _is_opengl(adapter: Any) -> bool:
    return bool(adapter.info["backend_type"].startswith("OpenGL"))


def _cuts_loops(adapter: Any) -> bool:
    """Whether it may abandon a long loop. Lavapipe 22 does, and 26 does not."""
    mesa = re.search(r"Mesa (\d+)", adapter.info["description"])
    return _is_software(adapter) and mesa is not None and int(mesa[1]) < 26


def _rank(adapter: Any) -> tuple[bool, bool, int]:
    """OpenGL comes last among cards, and again among software adapters."""
    kind = adapter.info["adapter_type"]
    speed = _FASTEST_FIRST.index(kind if kind in _FASTEST_FIRST else "Unknown")
    return _is_software(adapter), _is_opengl(adapter), speed


def _adapters() -> list[Any]:
    """Fastest first. On Linux, OpenGL is loaded only where it may be the choice.

    Mesa's OpenGL makes its LLVM visible to the whole process, which crashes other users of LLVM.
    """
    refuse_after_fork()
    text, backend = settings.adapter().lower(), os.environ.get("WGPU_BACKEND_TYPE", "").lower()

    def allowed(adapters: Sequence[Any]) -> list[Any]:
        return [one for one in adapters if backend in ("", one.info["backend_type"].lower())]

    with _lock:
        found = _enumerate("Primary" if sys.platform == "linux" else "All")
        named = [adapter for adapter in allowed(found) if text in _model(adapter).lower()]
        misses_card = all(map(_is_software, found)) and glob.glob("/dev/dri/renderD*")
        has_opengl = any(map(_is_opengl, found))
        if (
            sys.platform == "linux"
            and not has_opengl
            and (misses_card or not (named or "#" in text))
        ):
            found = [*found, *filter(_is_opengl, _enumerate("GL"))]
    return sorted(allowed(found), key=_rank)


@functools.cache
def _enumerate(apis: str) -> list[Any]:
    global _owner
    _owner = os.getpid()
    # Without this variable, Mesa complains on stderr while it looks for a display.
    borrowed = sys.platform == "linux" and not os.environ.get("XDG_RUNTIME_DIR")
    if borrowed:
        os.environ["XDG_RUNTIME_DIR"] = tempfile.gettempdir()
    try:
        import wgpu

        from wyn.runtime.gpu.native import instance_for

        wgpu.logger.setLevel(max(wgpu.logger.level, 40))  # Probing absent drivers logs warnings.
        with instance_for(apis):
            return list(wgpu.gpu.enumerate_adapters_sync())
    finally:
        if borrowed:
            del os.environ["XDG_RUNTIME_DIR"]


def _forget_sessions() -> None:
    """A forked child has none of the driver's threads, so any wait there would hang."""
    global _lock
    _lock = threading.RLock()
    for inherited in _sessions.values():
        inherited.lost = True
    if native := sys.modules.get("wyn.runtime.gpu.native"):
        native.stop_releasing()
        native.skip_exit_handlers()


@atexit.register
def _leave_sessions() -> None:
    for opened in open_sessions():
        opened.commands.leave()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_sessions)
