"""The environment variables that users set. Each is read when it is needed."""

from __future__ import annotations

import os
from pathlib import Path

from wyn.errors import Error
from wyn.target import Family


def adapter() -> str:
    """Text that the adapter's description must contain."""
    return os.environ.get("WYN_ADAPTER") or os.environ.get("WGPUPY_WGPU_ADAPTER_NAME", "")


def portable() -> bool:
    """Whether to keep to what every browser grants."""
    value = os.environ.get("WYN_PORTABLE", "")
    if value.lower() in ("", "0", "false", "no", "off"):
        return False
    if value.lower() in ("1", "true", "yes", "on"):
        return True
    raise Error(f"WYN_PORTABLE must be 1 or 0, not {value!r}")


def schedule() -> Family | None:
    """The kernel family that the user forces, if any."""
    value = os.environ.get("WYN_SCHEDULE")
    try:
        return Family(value.lower()) if value else None
    except ValueError:
        raise Error(f"WYN_SCHEDULE must be gpu or cpu, not {value!r}") from None


def threads() -> int:
    """How many cores native code may use."""
    if value := os.environ.get("WYN_THREADS"):
        if not (value.isascii() and value.isdigit() and int(value) > 0):
            raise Error(f"WYN_THREADS must be a positive whole number, not {value!r}")
        return int(value)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def names_an_adapter() -> bool:
    """Whether a setting asks for something that only an adapter has."""
    return bool(adapter() or schedule() or portable())


def verifies() -> bool:
    """Whether to check what each pass gives, as the tests do."""
    return os.environ.get("WYN_VERIFY") == "1"


def cache_directory() -> Path | None:
    """Where compiled programs are kept, or None if they are not."""
    if value := os.environ.get("WYN_CACHE"):
        return None if value.lower() == "off" else Path(os.path.expanduser(value))
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    root = Path(base or os.path.expanduser("~/.cache"))
    return root / "wyn" if root.is_absolute() else None
