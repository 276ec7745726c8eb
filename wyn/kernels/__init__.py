"""Turns each launch into a small imperative program, which the WGSL writer prints."""
