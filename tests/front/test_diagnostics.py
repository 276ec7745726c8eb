"""Whole diagnostics, against the goldens in testfiles/errors."""

from pathlib import Path

import pytest

from wyn.base.source import Source
from wyn.errors import CompileError
from wyn.front import program as front

ERRORS = Path(__file__).parents[2] / "testfiles" / "errors"


@pytest.mark.parametrize("path", sorted(ERRORS.glob("*.wyn")), ids=lambda path: path.stem)
def test_the_diagnostic_is_its_golden(path):
    with pytest.raises(CompileError) as caught:
        front.check(Source(path.name, path.read_text(encoding="utf-8")), ERRORS)
    assert f"{caught.value}\n" == path.with_suffix(".stderr").read_text(encoding="utf-8")
