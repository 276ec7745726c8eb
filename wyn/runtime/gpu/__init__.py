"""Runs plans with wgpu. Start at `executor`."""
