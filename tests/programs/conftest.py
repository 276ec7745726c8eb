"""Runs whole programs on the interpreter, natively and on the adapter.

Every case runs on the first two. To save time, the cases of one test take turns at the two
kernel families, unless --both-families is given. A test with no cases runs in both.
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


def pytest_collection_modifyitems(config, items):
    groups = defaultdict(list)
    for item in items:
        if item.path.is_relative_to(HERE) and "configuration" in item.fixturenames:
            groups[item.function, item.callspec.params["configuration"]].append(item)
    dropped = set()
    for (_, name), cases in groups.items():
        if name == "interp":
            dropped.update(filter(_needs_an_adapter, cases))
        elif name == "native":
            dropped.update(filter(_needs_shaders, cases))
        elif len(cases) > 1 and not config.getoption("--both-families"):
            turns = [case for case in cases if not _runs_in_both(case)]
            dropped.update(turns[name == "gpu-family" :: 2])
    items[:] = [item for item in items if item not in dropped]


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
