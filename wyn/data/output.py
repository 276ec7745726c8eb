"""Writes files whole or not at all."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from wyn.errors import Error


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` when the block ends without an exception."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise Error(f"cannot write {path}: it is not a plain file")
    if target.exists() and not os.access(target, os.W_OK):
        raise Error(f"cannot write {path}: it is read-only")
    draft = target.with_name(f".wync-{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as file:
            yield file
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.filename not in (None, str(draft)):
            raise
        raise Error(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if draft.exists():
            draft.unlink()


def write_files(directory: Path, files: Mapping[str, str | bytes]) -> None:
    """No file is replaced until all have been written."""
    directory.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for name, content in files.items():
            file = stack.enter_context(replacing(directory / name))
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
