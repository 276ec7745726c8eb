"""The examples and goldens in testfiles/, as `wync test` runs them."""

from pathlib import Path

import pytest

import wyn
from wyn.cli.examples import find_examples
from wyn.cli.goldens import DIAGNOSTIC, goldens_of, verify_golden
from wyn.front.program import read_source

TESTFILES = Path(__file__).parents[2] / "testfiles"
PROGRAMS = sorted(TESTFILES.rglob("*.wyn"))
WITH_EXAMPLES = [
    path
    for path in PROGRAMS
    if not path.with_suffix(DIAGNOSTIC).exists() and find_examples(read_source(path))
]
GOLDENS = [(path, golden) for path in PROGRAMS for golden in goldens_of(path)]


def name(path):
    return path.relative_to(TESTFILES).as_posix()


@pytest.mark.both_families
@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=name)
def test_examples_hold(path, backend):
    program = wyn.load(path, backend)
    for example in find_examples(read_source(path)):
        example.verify(program)


@pytest.mark.parametrize("path, golden", GOLDENS, ids=[name(golden) for _, golden in GOLDENS])
def test_golden_is_current(path, golden):
    verify_golden(path, golden)


def test_there_are_examples_and_goldens_of_every_kind():
    assert TESTFILES / "interprocedural_soac.wyn" in WITH_EXAMPLES
    assert {golden.suffix for _, golden in GOLDENS} == {".mir", ".wgsl", DIAGNOSTIC}
