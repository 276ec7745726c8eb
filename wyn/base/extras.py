"""Optional dependencies."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class MissingExtraError(ImportError):
    """Its message gives the command that installs what is missing."""


@contextmanager
def needing(extra: str, feature: str) -> Iterator[None]:
    """Goes around the imports that one of the package's extras provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        command = f'pip install "wync[{extra}]"'
        message = f"{feature} needs {error.name}; install it with: {command}"
        raise MissingExtraError(message, name=error.name) from None
