"""Arrays that are made a chunk at a time: in memory, or in a temporary file if they are huge."""

from __future__ import annotations

import math
import mmap
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from wyn.base.scalars import Scalar
from wyn.errors import DeviceError, Note
from wyn.runtime.conversion import HostArray
from wyn.runtime.unread import Unread

MOST_BYTES_IN_MEMORY = 256 << 20
_COPY_BYTES = 32 << 20


class Sink:
    """Collects the rows of an array of `shape`, or fewer rows unless `is_exact`."""

    def __init__(self, scalar: Scalar, shape: tuple[int, ...], *, is_exact: bool = True) -> None:
        self._dtype, self._row = scalar.dtype, shape[1:]
        self._length = 0
        self._store: HostArray | IO[bytes]
        size = math.prod(shape) * scalar.dtype.itemsize
        if size <= MOST_BYTES_IN_MEMORY:
            self._store = np.empty(shape, scalar.dtype)
            return
        with _reporting_disk():
            if is_exact and size > shutil.disk_usage(tempfile.gettempdir()).free:
                raise OSError(f"there is no room for {size} bytes")
            self._store = tempfile.TemporaryFile(prefix="wyn-")  # noqa: SIM115

    def append(self, rows: HostArray) -> None:
        if isinstance(self._store, np.ndarray):
            self._store[self._length : self._length + len(rows)] = rows
        else:
            with _reporting_disk():  # Through a mapping, a full disk would kill the process.
                self._store.write(np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data)
        self._length += len(rows)

    def finish(self) -> HostArray:
        shape = (self._length, *self._row)
        if isinstance(self._store, np.ndarray):
            is_full = self._length == len(self._store)
            return self._store if is_full else self._store[: self._length].copy()
        with _reporting_disk(), self._store as file:
            file.flush()
            if not self._length:
                return np.empty(shape, self._dtype)
            return np.asarray(np.memmap(file, self._dtype, "r+", shape=shape))

    def close(self) -> None:
        if not isinstance(self._store, np.ndarray):
            self._store.close()


@contextmanager
def _reporting_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DeviceError(
            f"cannot keep a large array in {tempfile.gettempdir()}: {error.strerror or error}",
            notes=[Note("set TMPDIR to a folder with more room", kind="help")],
        ) from None


def copied(array: HostArray | Unread, scalar: Scalar) -> HostArray:
    """A contiguous copy, made with little memory."""
    sink = Sink(scalar, array.shape)
    rows = max(_COPY_BYTES // max(math.prod(array.shape[1:]) * scalar.dtype.itemsize, 1), 1)
    for start in range(0, len(array), rows):
        sink.append(array[start : start + rows])
        release_pages(array)
    return sink.finish()


def release_pages(array: Any) -> None:
    """Let go of the pages of a mapped file that have been read. They come back if used again."""
    owner = array.array if isinstance(array, Unread) else array
    while isinstance(owner, np.ndarray) and not isinstance(owner.base, mmap.mmap):
        owner = owner.base
    # A copy-on-write mapping would lose its changes.
    if isinstance(owner, np.memmap) and owner.mode != "c" and hasattr(mmap, "MADV_DONTNEED"):
        assert isinstance(owner.base, mmap.mmap)
        owner.base.madvise(mmap.MADV_DONTNEED)


class ReleasingFile:
    """A file that `arrays` are written to, with no more than a piece of each in memory."""

    def __init__(self, file: IO[bytes], arrays: Sequence[HostArray]) -> None:
        self._file, self._arrays = file, arrays

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def write(self, data: bytes) -> int:
        for array in self._arrays:
            release_pages(array)
        return self._file.write(data)
