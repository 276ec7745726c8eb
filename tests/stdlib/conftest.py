import pytest

import wyn


@pytest.fixture
def interpret():
    """The entry `main` of some source, on the interpreter."""
    return lambda source: wyn.compile(source, backend="interp").main
