"""A bounded cache of JSON values on disk. A cache that cannot be used is only ever a miss."""

from __future__ import annotations

import functools
import hashlib
import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import wyn
from wyn import settings
from wyn.base.stack import deep_if_needed

MAX_BYTES = 128 << 20
MAX_FILES = 2000
_SUFFIX = ".wyn-cache.json"  # The directory is the user's choice, and may hold other files.
_COMPILER_SUFFIXES = (".py", ".lark", ".wgsl", ".ll", ".wyn")


def digest(*parts: object) -> str:
    """A hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def is_enabled() -> bool:
    return settings.cache_directory() is not None


def fetch(key: str) -> Any:
    """The value that this very compiler stored under `key`, or None."""
    path = _path(key)
    if path is None:
        return None
    try:
        record = json.loads(path.read_bytes())
        if record["digest"] != digest(path.name, record["value"]):
            return None
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None
    with suppress(OSError):
        os.utime(path)  # Eviction goes by last use.
    return record["value"]


@deep_if_needed
def store(key: str, value: Any, *, evicts: bool = True) -> None:
    """Of several values that are stored together, only the last need make room."""
    path = _path(key)
    if path is None:
        return
    text = json.dumps({"digest": digest(path.name, value), "value": value})
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A file left by a killed writer has the suffix too, so it is evicted in its turn.
        handle, temporary = tempfile.mkstemp(_SUFFIX, dir=path.parent)
        with open(handle, "w", encoding="ascii") as file:
            file.write(text)
        os.replace(temporary, path)
        if evicts:
            _evict(path.parent)


def _path(key: str) -> Path | None:
    directory = settings.cache_directory()
    return directory / (digest(_compiler_digest(), key) + _SUFFIX) if directory else None


def _evict(directory: Path) -> None:
    with os.scandir(directory) as listing:
        files = [(file.stat(), file.path) for file in listing if file.name.endswith(_SUFFIX)]
    files.sort(key=lambda file: file[0].st_mtime_ns, reverse=True)
    total = 0
    for position, (status, path) in enumerate(files):
        total += status.st_size
        if position >= MAX_FILES or total > MAX_BYTES:
            os.unlink(path)


@functools.cache
def _compiler_digest() -> str:
    """Changes with any file of the compiler or its library."""
    package = Path(wyn.__file__).parent
    # A wheel has the library inside the package, and a checkout beside it.
    roots = [package] if (package / "stdlib").is_dir() else [package, package.parent / "stdlib"]
    stamps = []
    for root in roots:
        for folder, _, names in os.walk(root):
            for name in names:
                if name.endswith(_COMPILER_SUFFIXES):
                    status = os.stat(os.path.join(folder, name))
                    stamps.append((folder, name, status.st_size, status.st_mtime_ns))
    return digest(wyn.__version__, sorted(stamps))
