"""Writes the host plan for a scheduled function; docs/plan-format.md describes it."""
