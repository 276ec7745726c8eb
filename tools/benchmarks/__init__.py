"""The benchmarks that tools/bench runs. Start at `main`."""
