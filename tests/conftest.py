"""Settings for every test: passes are verified, and the user's cache is left alone."""

import os
import signal

import numpy as np
import pytest

import wyn
from wyn.target import Family, Target

os.environ["WYN_VERIFY"] = "1"
# A shell's background jobs ignore Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WYN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_addoption(parser):
    parser.addoption(
        "--all-back-ends",
        "--both-families",
        action="store_true",
        help="run every case in tests/programs natively and in both kernel families",
    )


@pytest.fixture(params=list(Family))
def family(request):
    return request.param


@pytest.fixture
def build(family):
    return lambda source, **options: wyn.compile(source, "gpu", target=Target(family), **options)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
