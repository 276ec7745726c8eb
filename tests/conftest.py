"""Settings for every test: passes are verified, and the user's cache is left alone."""

import os

import pytest

os.environ["WYN_VERIFY"] = "1"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WYN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
