"""Runs whole programs on the interpreter, natively and on the adapter.

Every case runs on the interpreter. To save time, the cases of one test take turns at native code
and the two kernel families, unless --all-back-ends is given. A test with no cases runs on all.
"""

import functools
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from black_box import watch_device

import wyn

HERE = Path(__file__).parent
SETTINGS = {
    "interp": {},
    "native": {},
    "cpu-family": {"WYN_SCHEDULE": "cpu"},
    "gpu-family": {"WYN_SCHEDULE": "gpu", "WYN_PORTABLE": "1"},
}
COMPILED = [name for name in SETTINGS if name != "interp"]


def pytest_collection_modifyitems(config, items):
    groups = defaultdict(list)
    for item in items:
        if item.path.is_relative_to(HERE) and "configuration" in item.fixturenames:
            groups[item.function, item.callspec.params["configuration"]].append(item)
    dropped = set()
    for (_, name), cases in groups.items():
        if name == "interp":
            dropped.update(filter(_needs_an_adapter, cases))
            continue
        if name == "native":
            dropped.update(filter(_needs_shaders, cases))
        if len(cases) > 1 and not config.getoption("--all-back-ends"):
            turns = [case for case in cases if not _runs_in_both(case)]
            own = {turns[turn % len(turns)] for turn in _turns(name, len(turns))}
            dropped.update(set(turns) - own)
    items[:] = [item for item in items if item not in dropped]


def _turns(name, count):
    """Every third, and one at least."""
    first = COMPILED.index(name)
    return range(first, max(count, first + 1), len(COMPILED)) if count else ()


def _needs_an_adapter(item):
    return item.get_closest_marker("device") or "activity" in item.fixturenames


def _needs_shaders(item):
    return item.get_closest_marker("shaders") or "activity" in item.fixturenames


def _runs_in_both(item):
    return item.get_closest_marker("both_families")


@pytest.fixture(params=SETTINGS)
def configuration(request, monkeypatch):
    for name, value in SETTINGS[request.param].items():
        monkeypatch.setenv(name, value)
    return request.param


@pytest.fixture
def backend(configuration):
    return {"interp": "interp", "native": "cpu"}.get(configuration, "gpu")


@pytest.fixture
def build(backend):
    """Compile source text for the back end under test."""
    return functools.partial(wyn.compile, backend=backend)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def activity(monkeypatch):
    return watch_device(monkeypatch)
