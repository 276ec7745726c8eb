"""Passes over array operators: provenance, inlining, simplification and fusion."""
