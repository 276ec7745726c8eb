"""A pytest plugin that also simulates each small call on the adapter, in the GPU family.

PYTHONPATH=tests/simulator pytest -p simulated tests/programs
"""

from contextlib import suppress

import pytest

import wyn
from wyn.driver.runner import Runner
from wyn.driver.units import SourceUnit
from wyn.simulator.program import simulate_call
from wyn.target import Target

MOST_ELEMENTS = 1 << 16


@pytest.fixture(autouse=True)
def hazards_fail_the_test(monkeypatch):
    run = Runner.run

    def simulated_too(self, arguments):
        is_plain = isinstance(self.unit, SourceUnit) and not (
            self.unit.links or arguments.on_device
        )
        is_small = is_plain and sum(leaf.size for leaf in arguments.leaves) <= MOST_ELEMENTS
        if is_small and self.backend == "gpu":
            with suppress(wyn.Error):
                simulate_call(self.unit.program(), self.name, arguments, Target())
        return run(self, arguments)

    monkeypatch.setattr(Runner, "run", simulated_too)
