"""tools/bench runs and checks its answers. Its times are never asserted."""

import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).parents[2] / "tools" / "bench"


def test_a_workload_is_raced_checked_and_drawn(tmp_path):
    chart = tmp_path / "chart.svg"
    words = ["dot", "overhead", "--rounds", "1", "--against", "none", "--chart", chart]
    printed = subprocess.check_output([sys.executable, BENCH, *words], text=True)
    run_time = next(line for line in printed.splitlines() if line.startswith("| dot |"))
    assert run_time.endswith("| right |") and "## Call overhead" in printed
    assert "<svg" in chart.read_text()
